//! A project as plain data: all that rendering depends on. `io::load` reads one from files.

mod compose;
pub mod fleet;
pub mod part;
pub mod placement;
mod removal;
pub mod settings;
mod target;
mod target_index;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use smol_str::SmolStr;

pub use part::Part;
pub use removal::Guards;
pub use settings::Settings;
pub use target::{PartlyKnown, Target};
pub use target_index::TargetIndex;

use crate::data::diagnostic::Diagnostics;
use crate::data::node::Node;
use crate::data::source::Sources;
use crate::engine::gap::Gap;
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
    /// The files and folders of resources that may be hiding some.
    pub gaps: Vec<Gap>,
    /// In a fleet, a project for each cluster that is needed. They have the objects, and this one has the snapshots.
    pub members: Arc<BTreeMap<SmolStr, Project>>,
    /// The names of the packs that cross clusters, in all of a fleet.
    pub crossing: Vec<SmolStr>,
    pub standing: placement::Standing,
    /// What templates see as `clusters`.
    pub clusters: Node,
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
