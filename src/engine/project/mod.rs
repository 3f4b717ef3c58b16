//! A project as plain data: all that rendering depends on. `io::load` reads one from files.

mod compose;
pub mod fleet;
pub mod part;
pub mod placement;
mod removal;
pub mod settings;
mod target;
mod target_index;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};
use smol_str::SmolStr;

pub use part::Part;
pub use removal::Guards;
pub use settings::Settings;
pub use target::Target;
pub use target_index::TargetIndex;

use crate::data::diagnostic::Diagnostics;
use crate::data::node::Node;
use crate::data::source::Sources;
use crate::engine::key::ObjectKey;
use crate::engine::ledger::Ledger;
use crate::engine::pack::Pack;
use crate::engine::snapshot::Observed;
use crate::kubernetes::policy::Policies;
use crate::kubernetes::schema::Registry;

#[derive(Clone)]
pub struct Project {
    pub settings: Settings,
    pub sources: Arc<Sources>,
    /// Those of every cluster, each cluster's sorted by name.
    pub packs: Arc<[Arc<Pack>]>,
    /// Which of `packs` have this project's values.
    pub own_packs: Range<usize>,
    pub registry: Arc<Registry>,
    pub policies: Arc<Policies>,
    /// As written, in no meaningful order.
    pub objects: Vec<Node>,
    pub observed: Arc<Observed>,
    /// Notes and warnings about its files.
    pub remarks: Diagnostics,
    /// The errors in the files of clusters that are not selected. They stop nothing by themselves.
    pub errors_elsewhere: Diagnostics,
    /// The pages of the selected clusters, and of those that a pack may reach from there.
    pub ledger: Arc<Ledger>,
    pub ledger_state: LedgerState,
    /// In a fleet, a project for each cluster that is needed. They have the objects, and this one has the snapshots.
    pub members: Arc<BTreeMap<SmolStr, Project>>,
    /// What templates see as `clusters`.
    pub clusters: Node,
    /// A digest of `clusters`, which a fleet's members share.
    pub clusters_digest: Arc<OnceLock<[u8; 32]>>,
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
    /// The project whose settings count in `cluster`.
    pub fn of(&self, cluster: &str) -> &Project {
        self.members.get(cluster).unwrap_or(self)
    }

    /// The projects that have objects: a fleet's members, or else this one.
    pub fn each(&self) -> impl Iterator<Item = &Project> {
        self.members.values().chain(self.members.is_empty().then_some(self))
    }

    pub fn own_packs(&self) -> impl Iterator<Item = (usize, &Arc<Pack>)> {
        self.own_packs.clone().map(|index| (index, &self.packs[index]))
    }

    /// Whether `cluster` is one of the fleet's, or the default one of a project that is no fleet.
    pub fn describes(&self, cluster: &str) -> bool {
        match &self.settings.fleet {
            Some(fleet) => fleet.clusters.contains_key(cluster),
            None => self.settings.cluster == cluster,
        }
    }

    /// The paths of the layers and the extended projects that apply to `cluster`.
    pub fn layers_of(&self, cluster: &str) -> BTreeSet<SmolStr> {
        let settings = &self.settings;
        let parts = match &settings.fleet {
            Some(_) if !self.describes(cluster) => Vec::new(),
            Some(_) => settings.parts_of(cluster),
            None => settings.parts_of(&settings.cluster),
        };
        parts.into_iter().flat_map(|index| settings.parts[index].paths()).collect()
    }

    /// Whether `opless upgrade` is due.
    pub fn is_outdated(&self) -> bool {
        self.settings.is_outdated
    }

    /// An object in a message.
    pub fn name_of(&self, ObjectKey { cluster, id }: &ObjectKey) -> String {
        if *cluster == self.settings.cluster { id.to_string() } else { format!("{id} in cluster {cluster}") }
    }

    pub fn clusters_digest(&self) -> &[u8; 32] {
        self.clusters_digest.get_or_init(|| Sha256::digest(self.clusters.json_text()).into())
    }

    /// The project that has `pack` among its own.
    pub fn owner_of(&self, pack: usize) -> &Project {
        self.each().find(|own| own.own_packs.contains(&pack)).unwrap_or(self)
    }

    /// `pack`, and the packs that it uses, directly or through others.
    pub fn with_used(&self, pack: usize) -> Vec<usize> {
        let (mut all, mut done) = (vec![pack], 0);
        if self.packs[pack].used.is_empty() {
            return all;
        }
        let own = self.owner_of(pack);
        while let Some(user) = all.get(done).map(|index| &self.packs[*index]) {
            let used = own.own_packs().filter(|(_, it)| user.used.iter().any(|used| used.name == it.name));
            let new: Vec<usize> = used.map(|(index, _)| index).filter(|index| !all.contains(index)).collect();
            all.extend(new);
            done += 1;
        }
        all
    }

    /// Whether the templates of a pack must keep to the cluster of their resource.
    pub fn confines(&self, pack: usize) -> bool {
        self.settings.fleet.is_some() && !self.packs[pack].is_cross_cluster
    }
}
