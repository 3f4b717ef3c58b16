//! Which units one run is about, and how much it needs of the others.

use std::collections::{BTreeMap, BTreeSet};

use opless_kubernetes::object::ObjectId;
use opless_kubernetes::policy::is_policy_or_binding;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Settings;
use super::units::{ROOT, UnitId};
use crate::ledger::{HandoverStep, Ledger, LedgerEntry, Page};

#[derive(Clone, Debug, Default)]
pub struct UnitScope {
    /// Only these are judged, recorded and written.
    pub selected: BTreeSet<SmolStr>,
    /// A *glimpse* takes the ledger's word for the other units, and reads only those that bear on
    /// the selected ones. It counts only if it finds the ledger up to date.
    pub is_glimpse: bool,
    /// In a glimpse, the units that are read.
    others: BTreeMap<SmolStr, Depth>,
}

/// How far a run goes with a unit. A fault in one that is not selected stops nothing by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Unread,
    /// Its files are read.
    Objects,
    /// Its templates run too.
    Manifests,
    Selected,
}

impl UnitScope {
    pub fn of(selected: impl IntoIterator<Item = SmolStr>) -> UnitScope {
        UnitScope { selected: selected.into_iter().collect(), ..UnitScope::default() }
    }

    /// Adds the units that cannot be rendered apart from the selected ones.
    pub fn complete(&mut self, settings: &Settings, ledger: &Ledger) {
        let mut pairs = BTreeSet::new();
        for entry in ledger.pages.values().flat_map(|page| page.entries.values()) {
            if let Some(HandoverStep::Marked { to }) = entry.step.as_deref() {
                pairs.extend([(&entry.unit, to), (to, &entry.unit)]);
            }
        }
        let with_root = synced_with_root(settings, ledger);
        let root = SmolStr::new_inline(ROOT);
        pairs.extend(with_root.iter().map(|unit| (&root, unit)));
        loop {
            let mut open = pairs.iter().filter(|(_, other)| !self.selected.contains(*other));
            let Some((_, other)) = open.find(|(own, _)| self.selected.contains(*own)) else {
                break;
            };
            self.selected.insert((*other).clone());
        }
        if self.is_glimpse {
            for (cluster, page) in &ledger.pages {
                self.add_bearers(page);
                for (_, unit) in settings.units_in(cluster) {
                    if !page.units.contains_key(&unit.name) {
                        self.others.insert(unit.name.clone(), Depth::Manifests);
                    }
                }
            }
        }
    }

    /// Adds each unit that gives a schema, a Namespace or a policy to the selected ones.
    fn add_bearers(&mut self, page: &Page) {
        let own = page.entries.iter().filter(|(_, entry)| self.selected.contains(&entry.unit));
        // A chart may ask for any kind.
        let has_chart = own.clone().any(|(_, entry)| entry.is_from_chart());
        let (namespaces, groups): (FxHashSet<_>, FxHashSet<_>) =
            own.map(|(id, _)| (id.namespace.as_str(), id.group.as_str())).unzip();
        let bears = |id: &ObjectId, entry: &LedgerEntry| {
            (id.is_namespace() && namespaces.contains(id.name.as_str()))
                || (id.is_crd()
                    && (groups.contains(id.defined_group())
                        || (has_chart && entry.maker.is_none())))
                || is_policy_or_binding(&id.group, &id.kind)
        };
        for (_, entry) in page.entries.iter().filter(|(id, entry)| bears(id, entry)) {
            let depth = if entry.maker.is_some() { Depth::Manifests } else { Depth::Objects };
            let known = self.others.entry(entry.unit.clone()).or_insert(depth);
            *known = depth.max(*known);
        }
    }

    fn depth_of(&self, name: &str) -> Depth {
        // The root's files decide the default namespace.
        let least = if name == ROOT { Depth::Objects } else { Depth::Unread };
        if self.selected.contains(name) {
            Depth::Selected
        } else if self.is_glimpse {
            self.others.get(name).copied().unwrap_or(least)
        } else {
            Depth::Manifests
        }
    }
}

/// The units of the selected clusters for which the ledger has no sync object.
fn synced_with_root(settings: &Settings, ledger: &Ledger) -> BTreeSet<SmolStr> {
    let mut names = BTreeSet::new();
    let empty = Page::default();
    let clusters = settings.fleet.clusters.keys().chain(ledger.pages.keys());
    for cluster in clusters.filter(|cluster| settings.is_selected(cluster)) {
        let page = ledger.pages.get(cluster).unwrap_or(&empty);
        let units = settings.units_in(cluster).map(|(_, unit)| &unit.name).chain(page.units.keys());
        names.extend(units.filter(|unit| page.sync_object_of(unit).is_none()).cloned());
    }
    names
}

impl Settings {
    pub fn depth_of(&self, unit: UnitId) -> Depth {
        let scope = self.run.units.as_ref();
        scope.map_or(Depth::Selected, |scope| scope.depth_of(self.units.name(unit)))
    }

    pub fn selects(&self, unit: UnitId) -> bool {
        self.depth_of(unit) == Depth::Selected
    }

    /// The same by name, for a unit that only the ledger may have.
    pub fn selects_named(&self, unit: &str) -> bool {
        self.run.units.as_ref().is_none_or(|scope| scope.selected.contains(unit))
    }

    pub fn is_glimpse(&self) -> bool {
        self.run.units.as_ref().is_some_and(|scope| scope.is_glimpse)
    }

    /// Whether this run has all the units' manifests that the settings of `unit` reach. Those of
    /// the root reach every unit, and the sync objects.
    pub fn sees_all_of(&self, unit: UnitId) -> bool {
        if unit != UnitId::ROOT {
            return self.selects(unit);
        }
        self.run.units.is_none() && (self.run.preview.is_none() || self.sync.source.is_none())
    }
}
