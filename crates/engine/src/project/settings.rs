//! What a project's files say of the whole project, and what the flags of one run add.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_kubernetes::schema::Release;
use smol_str::SmolStr;

use super::document::{checked, faults_in};
use super::fleet::Fleet;
use super::names::{bad_cluster_name, is_cluster_name};
use super::paths::{Named, PackPath, SnapshotPath};
use super::unit_scope::UnitScope;
use super::units::{UnitId, Units};
use super::{ClusterSettings, Part, SyncSettings, WaitNotice};
use crate::ledger;

/// The default cluster of a project that names none.
pub const DEFAULT_CLUSTER: &str = "local";

/// What may differ between clusters is in [`ClusterSettings`].
#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder of the project file, if there is one.
    pub root: Option<PathBuf>,
    /// Its `metadata.name`, or null.
    pub name: Node,
    pub resources: Vec<Named>,
    /// The folders that `resources` gives to kustomize. With `parts`, each has its own.
    pub kustomizations: Vec<Named>,
    pub observed: Vec<SnapshotPath>,
    /// Where `opless.lock` and `opless-packs/` are. `None` for the working directory.
    pub lock_folder: Option<PathBuf>,
    /// The unit whose list of packs these settings have. What it adds is locked in its own folder.
    pub unit_of_packs: UnitId,
    pub output: Option<PathBuf>,
    pub sync: SyncSettings,
    pub wait_notice: WaitNotice,
    /// The ledger's folder, whether or not it exists; `None` if there is no place for one.
    pub ledger: Option<PathBuf>,
    /// Whether a file of the project is as an earlier release had it, so that `opless upgrade` is
    /// due.
    pub is_outdated: bool,
    /// What it is put together from; none if it is one file, with no `clusters` or `units`.
    pub parts: Arc<[Part]>,
    pub fleet: Arc<Fleet>,
    /// Their own parts come after the others, once they are read.
    pub units: Arc<Units>,
    pub default_cluster: SmolStr,
    /// What the files state for every cluster. [`Settings::of_cluster`] adds one cluster's layers,
    /// and the flags.
    pub(crate) stated_for_all: ClusterSettings,
    pub run: RunOptions,
}

/// What the flags of a command say, or the command itself.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// In place of every cluster's.
    pub packs: Option<Vec<PackPath>>,
    pub namespace: Option<SmolStr>,
    /// Values, each as `PACK.KEY=VALUE`.
    pub set: Vec<String>,
    /// Pins that count over every cluster's.
    pub images: Node,
    /// Whether this is an earlier state of the project. It may have the mistakes that a change
    /// corrects, and lacks the pins of this run.
    pub is_base: bool,
    /// The namespace that all goes to, if this is a preview.
    pub preview: Option<SmolStr>,
    /// The clusters that a project with `clusters` is narrowed to.
    pub selected: Option<Arc<BTreeSet<SmolStr>>>,
    /// The units that it is narrowed to.
    pub units: Option<UnitScope>,
    /// Snapshots and output that a flag replaced. They are still no resources.
    pub replaced: Vec<PathBuf>,
    /// Whether a snapshot may lack its end, as one that was shortened for a test case does.
    pub takes_short_snapshots: bool,
    /// Whether no policy and no Pod Security Standard judges the manifests.
    pub skips_policies: bool,
}

impl Settings {
    /// The settings in a Project document whose paths are relative to `root`.
    pub fn from_document(document: &Node, root: &Path) -> Result<Settings, Diagnostics> {
        let project = checked(document)?;
        let mut errors = faults_in(&project);
        let stated_for_all = ClusterSettings::new(&project, root, &mut errors);
        let sync = SyncSettings::new(&project, &mut errors);
        let default_cluster = project["cluster"].as_str().unwrap_or(DEFAULT_CLUSTER);
        if !is_cluster_name(default_cluster) {
            errors.push(bad_cluster_name(&project["cluster"]));
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let snapshot = |path: &Node| SnapshotPath::parse(path.text(), root, path.origin);
        Ok(Settings {
            root: Some(root.to_owned()),
            name: project["metadata"]["name"].clone(),
            resources: match project.get("resources") {
                Some(list) => Named::all(list, root),
                None => vec![root.join(".").into()],
            },
            kustomizations: Named::kustomizations(&project["resources"], root),
            observed: project["observed"].items().iter().map(snapshot).collect(),
            lock_folder: Some(root.to_owned()),
            unit_of_packs: UnitId::ROOT,
            output: project["output"].as_str().map(|output| root.join(output)),
            sync,
            wait_notice: WaitNotice::new(&project["waitNotice"]),
            ledger: Some(root.join(ledger::FOLDER)),
            is_outdated: false,
            parts: Arc::default(),
            fleet: Arc::new(Fleet::of_one(default_cluster, stated_for_all.rules.release)),
            units: Arc::default(),
            default_cluster: default_cluster.into(),
            stated_for_all,
            run: RunOptions::default(),
        })
    }

    /// The settings of no project but these packs.
    pub fn of_packs(packs: Vec<PackPath>) -> Settings {
        let stated_for_all = ClusterSettings { packs: Some(packs), ..ClusterSettings::default() };
        Settings { stated_for_all, ..Settings::default() }
    }

    /// The settings of files that no project file lists.
    pub fn of_resources(resources: Vec<Named>) -> Settings {
        Settings { resources, ..Settings::default() }
    }

    /// What a case of `opless test` takes from its suite, if it has no project file.
    pub fn take_checks_and_values(&mut self, suite: &Settings) {
        let own = &mut self.stated_for_all;
        own.values = suite.stated_for_all.values.clone();
        own.charts = suite.stated_for_all.charts.clone();
        own.schemas = suite.stated_for_all.schemas.clone();
        own.policies = suite.stated_for_all.policies.clone();
    }

    /// The packs that the files list for every cluster, whatever the flags say.
    pub fn listed_packs(&self) -> Option<&[PackPath]> {
        self.stated_for_all.packs.as_deref()
    }

    pub fn take_packs(&mut self, other: &Settings) {
        self.stated_for_all.packs = other.stated_for_all.packs.clone();
        self.run.packs = other.run.packs.clone();
        self.lock_folder = other.lock_folder.clone();
    }

    /// Leaves every cluster without the files under `schemas`.
    pub fn drop_schemas(&mut self) {
        self.stated_for_all.schemas.clear();
        for part in Arc::make_mut(&mut self.parts) {
            part.document.remove("schemas");
        }
    }

    /// What a command is given to render this: the project's folder, or else its resources.
    pub fn paths(&self) -> Vec<PathBuf> {
        match &self.root {
            Some(root) => vec![Path::new(".").join(root)],
            None => self.resources.iter().map(|named| named.path.clone()).collect(),
        }
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            root: None,
            name: Node::default(),
            resources: Vec::new(),
            kustomizations: Vec::new(),
            observed: Vec::new(),
            lock_folder: None,
            unit_of_packs: UnitId::ROOT,
            output: None,
            sync: SyncSettings::default(),
            wait_notice: WaitNotice::default(),
            ledger: None,
            is_outdated: false,
            parts: Arc::default(),
            fleet: Arc::new(Fleet::of_one(DEFAULT_CLUSTER, Release::default())),
            units: Arc::default(),
            default_cluster: DEFAULT_CLUSTER.into(),
            stated_for_all: ClusterSettings::default(),
            run: RunOptions::default(),
        }
    }
}
