//! Reads a project from the outside world: its settings, packs, schemas, resources and snapshots.

mod finder;
mod fleet;
mod included;
mod lone_pack;
mod non_resources;
mod packs;
mod parts;
mod policies;
mod resources;
mod schemas;
mod settings;
mod snapshots;

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

pub use lone_pack::{Used, settings as settings_of_pack};
pub use packs::{gather as gather_packs, local as local_packs, without_values as packs_without_values};
pub use parts::settings_in;
pub use settings::{Overrides, read_settings, settings};
pub use snapshots::{read_snapshots, read_whole_snapshot};

use crate::data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::data::node::Node;
use crate::data::source::{Role, Source};
use crate::data::yaml;
use crate::engine::ledger::Ledger;
use crate::engine::pack::Pack;
use crate::engine::project::fleet::{for_templates, only_name};
use crate::engine::project::settings::{Named, SnapshotPath};
use crate::engine::project::{LedgerState, Project, Settings};
use crate::engine::snapshot::Observed;
use crate::io::files::Files;
pub use crate::io::files::project_file;
use crate::io::ledger;
use crate::io::walk::data_files;
use crate::kubernetes::policy::Policies;
use crate::kubernetes::schema::{Registry, is_crd};

/// Reads all that `settings` names. The errors of independent parts come together.
pub fn project(settings: Settings, files: &Files) -> Result<Project, Diagnostics> {
    project_with(settings, files, Vec::new())
}

/// As [`project`], with objects that come from no file.
pub fn project_with(settings: Settings, files: &Files, given: Vec<Node>) -> Result<Project, Diagnostics> {
    read_project(settings, files, given, None)
}

/// As [`project`], for a caller that has the packs of `settings` from [`packs_without_values`], and uses them many times.
pub fn project_of_packs(settings: Settings, files: &Files, packs: Option<&[Pack]>) -> Result<Project, Diagnostics> {
    read_project(settings, files, Vec::new(), packs)
}

fn read_project(
    settings: Settings,
    files: &Files,
    given: Vec<Node>,
    loaded: Option<&[Pack]>,
) -> Result<Project, Diagnostics> {
    if let Some(fleet) = settings.fleet.clone().filter(|_| !settings.describes_only) {
        return fleet::load(settings, &fleet, files, given);
    }
    let parts = settings.parts_of(&settings.cluster).into_iter().collect();
    let (memory, (packs, reads)) = rayon::join(
        || Memory::read(&settings, false, files),
        || (packs::load(&settings, loaded, files), resources::load(&settings, &parts, files)),
    );
    let mut project = without_objects(settings, files);
    for read in reads {
        project.objects.extend(read.objects);
        project.remarks.extend(read.remarks);
    }
    project.objects.extend(given);
    let mut remarks = std::mem::take(&mut project.remarks);
    remarks.extend(packs.iter().flatten().flat_map(Pack::unused_files));
    let (registry, policies) = judges(&project, files, &mut remarks);
    let memory = memory.map_err(|errors| remarks.extend(errors));
    match (packs.map_err(|errors| remarks.extend(errors)), memory) {
        (Ok(packs), Ok(memory)) if !has_errors(&remarks) => Ok(Project {
            own_packs: 0..packs.len(),
            packs: packs.into_iter().map(Arc::new).collect(),
            registry,
            policies,
            remarks,
            ..memory.given_to(project)
        }),
        _ => Err(remarks),
    }
}

/// A project with nothing but its settings.
fn without_objects(settings: Settings, files: &Files) -> Project {
    let alone = || {
        let own = for_templates(&only_name(&settings.cluster), Some(settings.rules.release.to_string().into()));
        Node::object([(settings.cluster.clone(), own)])
    };
    Project {
        clusters: settings.fleet.as_ref().map_or_else(alone, |fleet| fleet.for_templates.clone()),
        sources: files.sources.clone(),
        packs: Arc::default(),
        own_packs: 0..0,
        registry: Arc::new(Registry::new(settings.rules.release)),
        policies: Arc::default(),
        objects: Vec::new(),
        observed: Arc::default(),
        remarks: Vec::new(),
        errors_elsewhere: Vec::new(),
        ledger: Arc::default(),
        ledger_state: LedgerState::Absent,
        members: Arc::default(),
        clusters_digest: Arc::default(),
        settings,
    }
}

/// The schemas and the policies that `project` lists. A CRD that it applies is a schema too.
fn judges(project: &Project, files: &Files, remarks: &mut Diagnostics) -> (Arc<Registry>, Arc<Policies>) {
    let mut registry = Registry::new(project.settings.rules.release);
    remarks.extend(
        project
            .settings
            .schemas
            .iter()
            .filter_map(|named| schemas::add(&mut registry, named, &project.settings, files).err()),
    );
    project.objects.iter().filter(|object| is_crd(object)).for_each(|crd| _ = registry.add(crd));
    let policies = policies::load(&project.settings, files, &mut registry, remarks);
    (Arc::new(registry), Arc::new(policies))
}

/// What a project knows of its clusters: what each was given, and what was observed there.
struct Memory {
    ledger: Ledger,
    ledger_state: LedgerState,
    observed: Observed,
}

impl Memory {
    /// Of the selected clusters. `with_others` adds the rest, where it can be read.
    fn read(settings: &Settings, with_others: bool, files: &Files) -> Result<Memory, Diagnostics> {
        let (ledger, ledger_state) = match settings.describes_only {
            true => (Ledger::default(), LedgerState::Absent),
            false => ledger::load(settings, with_others, files)?,
        };
        let observed = observed_in(settings, &ledger, with_others, files)?;
        Ok(Memory { ledger, ledger_state, observed })
    }

    fn given_to(self, project: Project) -> Project {
        let Memory { ledger, ledger_state, observed } = self;
        Project { ledger: Arc::new(ledger), ledger_state, observed: Arc::new(observed), ..project }
    }
}

/// A lookup into another cluster whose snapshot cannot be read waits.
fn observed_in(
    settings: &Settings,
    ledger: &Ledger,
    with_others: bool,
    files: &Files,
) -> Result<Observed, Diagnostics> {
    let is_selected = |path: &SnapshotPath| path.cluster.as_ref().is_none_or(|cluster| settings.is_selected(cluster));
    let (mut own, others): (Vec<_>, Vec<_>) = settings.observed.iter().cloned().partition(is_selected);
    // A new cluster has no snapshot yet. One that a flag names is expected to be there.
    own.retain(|SnapshotPath { cluster, file }| {
        let page = ledger.pages.get(cluster.as_ref().unwrap_or(&settings.cluster));
        let is_expected = !file.origin.is_known() || page.is_some_and(|page| page.is_observed);
        is_expected || !files.is_missing(&file.path)
    });
    let mut snapshots = snapshots::read(&own, settings.takes_short_snapshots, files)?;
    let read = |path| {
        read_snapshots(std::slice::from_ref(path), files).ok().filter(|it| Observed::new(it, &settings.cluster).is_ok())
    };
    snapshots.extend(others.par_iter().filter(|_| with_others).filter_map(read).flatten().collect::<Vec<_>>());
    Observed::new(&snapshots, &settings.cluster)
}

/// A file, and its documents.
type Parsed = (Arc<Source>, Vec<Node>);

/// The file at `named`, or the data files below it.
fn read_all(named: &Named, role: Role, files: &Files) -> Result<Vec<Parsed>, Diagnostic> {
    read_each(&data_files(named, files)?, named, role, files)
}

fn read_each(paths: &[PathBuf], named: &Named, role: Role, files: &Files) -> Result<Vec<Parsed>, Diagnostic> {
    let read = |path: &PathBuf| {
        let source = files.source(path, role, named.origin)?;
        Ok((source.clone(), yaml::read(&source.text, source.start)?))
    };
    paths.par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}
