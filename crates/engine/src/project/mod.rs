//! A project as plain data: all that rendering depends on. `io::load` reads one from files.
//!
//! Every project is a fleet; one without `clusters` is a fleet of one. What may differ between
//! clusters is reached only through [`Project::of`].

pub mod blanks;
mod by_cluster;
mod cluster_settings;
mod compose;
pub mod document;
pub mod fleet;
pub mod names;
pub mod namespaces;
pub mod part;
pub mod patch_entry;
pub mod paths;
pub mod pins;
pub mod placement;
mod removal;
mod settings;
mod sync;
mod target;
mod target_index;
mod unit_guards;
mod unit_scope;
mod unit_settings;
pub mod units;
mod wait_notice;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_data::source::Sources;
use opless_kubernetes::policy::Policies;
use opless_kubernetes::schema::Registry;
use smol_str::SmolStr;

pub use by_cluster::ByCluster;
pub use cluster_settings::ClusterSettings;
pub use part::Part;
pub use removal::Guards;
pub use settings::{DEFAULT_CLUSTER, Settings};
pub use sync::SyncSettings;
pub use target::Target;
pub use target_index::TargetIndex;
pub use unit_guards::refuse_fleet_keys;
pub use unit_scope::{Depth, UnitScope};
pub use units::UnitId;
pub use wait_notice::WaitNotice;

use crate::chart::Charts;
use crate::key::ObjectKey;
use crate::ledger::{Ledger, Page};
use crate::pack::Pack;
use crate::snapshot::Observed;

#[derive(Clone)]
pub struct Project {
    pub settings: Settings,
    pub sources: Arc<Sources>,
    /// Those of every cluster, each cluster's sorted by name.
    pub packs: Arc<[Arc<Pack>]>,
    /// For each of `packs`, the cluster and the unit whose values it has.
    pub pack_owners: Arc<[(SmolStr, UnitId)]>,
    /// Of the selected clusters, and of those from which a pack may reach them.
    pub inputs: Arc<ByCluster<ClusterInputs>>,
    pub observed: Arc<Observed>,
    /// Notes and warnings about its files.
    pub remarks: Diagnostics,
    /// The errors in the files of clusters that are not selected. They stop nothing by themselves.
    pub errors_elsewhere: Diagnostics,
    /// The same for the units that are not selected.
    pub errors_of_units: BTreeMap<UnitId, Diagnostics>,
    /// The pages of the selected clusters, and of those that a pack may reach from there.
    pub ledger: Arc<Ledger>,
    pub ledger_state: LedgerState,
}

/// What was read for one cluster, or for one unit in it.
#[derive(Clone)]
pub struct ClusterInputs {
    pub name: SmolStr,
    pub settings: ClusterSettings,
    /// Which of the project's packs have this cluster's values.
    pub packs: Range<usize>,
    pub charts: Charts,
    pub registry: Arc<Registry>,
    pub policies: Arc<Policies>,
    /// As written, in no meaningful order. Those of the units are not among them.
    pub objects: Arc<[Node]>,
    pub unit: UnitId,
    /// Sorted. A unit has none.
    pub units: Vec<ClusterInputs>,
}

/// A project as one cluster has it, or one unit there. The fields are those of [`ClusterInputs`].
#[derive(Clone, Copy)]
pub struct ClusterProject<'a> {
    pub project: &'a Project,
    pub name: &'a SmolStr,
    pub settings: &'a ClusterSettings,
    packs: &'a Range<usize>,
    pub charts: &'a Charts,
    pub registry: &'a Arc<Registry>,
    pub policies: &'a Policies,
    pub objects: &'a [Node],
    pub unit: UnitId,
    units: &'a Vec<ClusterInputs>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LedgerState {
    #[default]
    Absent,
    Stored,
    /// It was made in memory, of what an earlier release wrote.
    Converted,
}

impl Project {
    pub fn of(&self, cluster: &str) -> ClusterProject<'_> {
        self.with(self.inputs.get(cluster))
    }

    /// `inputs` must be among the project's own.
    pub fn with<'a>(&'a self, inputs: &'a ClusterInputs) -> ClusterProject<'a> {
        let ClusterInputs {
            name,
            settings,
            packs,
            charts,
            registry,
            policies,
            objects,
            unit,
            units,
        } = inputs;
        ClusterProject {
            project: self,
            name,
            settings,
            packs,
            charts,
            registry,
            policies,
            objects,
            unit: *unit,
            units,
        }
    }

    /// The clusters that the project describes, and that were read.
    pub fn each(&self) -> impl Iterator<Item = ClusterProject<'_>> {
        self.inputs.described().into_iter().map(|inputs| self.with(inputs))
    }

    /// The same, and each unit of those that was read.
    pub fn each_with_units(&self) -> impl Iterator<Item = ClusterProject<'_>> {
        self.each().flat_map(|own| std::iter::once(own).chain(own.units()))
    }

    /// Whether it has units, or its ledger still does.
    pub fn has_units(&self) -> bool {
        !self.settings.units.is_empty() || self.ledger.pages.values().any(Page::knows_units)
    }

    /// The project, with no policy and no Pod Security Standard judging it.
    pub fn without_policies(mut self) -> Project {
        self.settings.run.skips_policies = true;
        self
    }

    pub fn describes(&self, cluster: &str) -> bool {
        self.settings.fleet.clusters.contains_key(cluster)
    }

    /// The paths of the layers and the extended projects that apply to `cluster`.
    pub fn layers_of(&self, cluster: &str) -> BTreeSet<SmolStr> {
        let settings = &self.settings;
        let home = settings.fleet.home_of(cluster);
        let parts = home.map(|home| settings.parts_of(home)).unwrap_or_default();
        let mut layers =
            BTreeSet::from_iter(parts.into_iter().flat_map(|it| settings.parts[it].paths()));
        if !settings.units.is_empty() && self.describes(cluster) {
            layers.append(&mut settings.unit_layers_of(cluster));
        }
        layers
    }

    /// Whether `opless upgrade` is due.
    pub fn is_outdated(&self) -> bool {
        self.settings.is_outdated
    }

    /// An object in a message.
    pub fn name_of(&self, ObjectKey { cluster, id }: &ObjectKey) -> String {
        if *cluster == self.settings.default_cluster {
            id.to_string()
        } else {
            format!("{id} in cluster {cluster}")
        }
    }

    /// The cluster that has `pack` among its own.
    pub fn owner_of(&self, pack: usize) -> ClusterProject<'_> {
        let (cluster, unit) = &self.pack_owners[pack];
        self.of(cluster).unit(*unit)
    }

    /// `pack`, and the packs that it uses, directly or through others.
    pub fn with_used(&self, pack: usize) -> Vec<usize> {
        let mut all = vec![pack];
        let mut done = 0;
        while let Some(user) = all.get(done).map(|index| &self.packs[*index]) {
            for (index, other) in self.owner_of(pack).packs() {
                if user.used.iter().any(|used| used.name == other.name) && !all.contains(&index) {
                    all.push(index);
                }
            }
            done += 1;
        }
        all
    }

    /// Whether the templates of a pack must keep to the cluster of their resource.
    pub fn confines(&self, pack: usize) -> bool {
        self.settings.fleet.is_listed && !self.packs[pack].is_cross_cluster
    }
}

impl<'a> ClusterProject<'a> {
    /// The project as one of its units has it; or as it has it itself, if there is no such unit.
    #[inline]
    pub fn unit(self, id: UnitId) -> ClusterProject<'a> {
        match self.units.binary_search_by_key(&id, |own| own.unit) {
            Ok(index) => self.project.with(&self.units[index]),
            Err(_) => self,
        }
    }

    pub fn units(self) -> impl Iterator<Item = ClusterProject<'a>> {
        self.units.iter().map(move |own| self.project.with(own))
    }

    /// Its packs, each with its index in the project.
    pub fn packs(self) -> impl Iterator<Item = (usize, &'a Arc<Pack>)> {
        self.packs.clone().map(move |index| (index, &self.project.packs[index]))
    }

    /// Whether its files and settings are those of `cluster`.
    pub fn serves(self, cluster: &str) -> bool {
        self.name == cluster || self.project.settings.fleet.home_of(cluster) == Some(self.name)
    }

    /// The namespace that an object of the project's files gets, if it states none.
    pub fn namespace_for(self, object: &Node) -> &'a SmolStr {
        self.settings.file_namespaces.get(object).unwrap_or(&self.settings.namespace)
    }

    /// The namespace of what comes from no file.
    pub fn default_namespace(self) -> &'a SmolStr {
        self.project.settings.run.preview.as_ref().unwrap_or(&self.settings.namespace)
    }
}
