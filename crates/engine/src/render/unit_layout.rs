//! In whose folder each manifest lies, and which ones are on their way to another.

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_kubernetes::sync::Tool;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Manifest;
use super::unit_order::UnitOrder;
use crate::key::ObjectKey;
use crate::project::Project;
use crate::project::units::Units;

/// The units that have a folder in one cluster, each with its sync object unless the root syncs it.
pub type UnitFolders = BTreeMap<SmolStr, Option<ObjectKey>>;

/// Where the manifests of a rendering go within their clusters.
#[derive(Default)]
pub struct UnitLayout {
    pub units: Arc<Units>,
    /// By cluster.
    pub folders: BTreeMap<SmolStr, UnitFolders>,
    pub orders: BTreeMap<SmolStr, UnitOrder>,
    /// The manifests that are not yet where the files want them, sorted.
    pub moves: Vec<Move>,
    /// The folder of each manifest that is not in that of its unit.
    pub(super) displaced: FxHashMap<ObjectKey, SmolStr>,
    /// The manifests in a handover, with the tools that must not delete them.
    pub(super) marked: FxHashMap<ObjectKey, Vec<Tool>>,
}

impl UnitLayout {
    pub fn new(project: &Project) -> UnitLayout {
        UnitLayout { units: project.settings.units.clone(), ..UnitLayout::default() }
    }

    /// The name of the unit in whose folder `manifest` lies.
    pub fn unit_of(&self, manifest: &Manifest) -> &SmolStr {
        let displaced =
            if self.displaced.is_empty() { None } else { self.displaced.get(&manifest.key) };
        displaced.unwrap_or(self.units.name(manifest.unit))
    }

    /// `None` if the root syncs that unit, or is it.
    pub fn sync_object_of(&self, cluster: &str, unit: &str) -> Option<&ObjectKey> {
        self.folders.get(cluster)?.get(unit)?.as_ref()
    }

    pub fn units_in(&self, cluster: &str) -> impl Iterator<Item = &SmolStr> {
        self.folders.get(cluster).into_iter().flat_map(BTreeMap::keys)
    }
}

/// A manifest that is in one place, and that the files want in another.
#[derive(Clone, Debug)]
pub struct Move {
    pub key: ObjectKey,
    pub from: SyncSide,
    pub to: SyncSide,
    pub state: MoveState,
}

/// A unit or the root, with its sync object unless that is the root's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SyncSide {
    pub unit: SmolStr,
    pub object: Option<ObjectKey>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MoveState {
    /// Its output is refused until `handover`.
    Unmarked,
    Marked,
    /// Only one of its two units is selected, so its output is refused.
    HalfSelected,
}
