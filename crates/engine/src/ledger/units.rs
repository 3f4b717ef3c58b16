//! A page's lines by unit. In memory a cluster has one page. On disk each unit has a file of its
//! own, so that two teams never change the same one.

use std::collections::BTreeSet;

use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::{CopyId, HandoverStep, LedgerEntry, Page};
use crate::key::ObjectKey;

/// The name of the root, which has all that is in no unit.
pub const ROOT: &str = "";

/// An entry of [`Page::layers`] that is a unit's.
pub fn layer_of_unit(unit: &str, path: &str) -> SmolStr {
    format!("{unit}:{path}").into()
}

impl LedgerEntry {
    /// Whether a handover has marked it, and not moved it yet.
    pub fn is_marked(&self) -> bool {
        matches!(self.step.as_deref(), Some(HandoverStep::Marked { .. }))
    }

    pub fn is_from_chart(&self) -> bool {
        let mut makers = self.maker.iter().flat_map(|it| it.inner.iter().chain([&it.resource.id]));
        makers.any(|id| id.kind == "ChartRelease" && id.group == "opless.dev")
    }

    /// The unit whose files give it. During a handover, another may still have it in its folder.
    pub fn declared_in(&self) -> &SmolStr {
        match self.step.as_deref() {
            Some(HandoverStep::Marked { to }) => to,
            _ => &self.unit,
        }
    }
}

impl Page {
    /// Whether it has a unit, or what is left of the last one.
    pub fn knows_units(&self) -> bool {
        !self.units.is_empty()
            || self.entries.values().any(|it| it.step.is_some() || it.role.is_some())
    }

    pub fn has_entries_in(&self, unit: &str) -> bool {
        self.entries.values().any(|entry| entry.unit == unit)
    }

    /// `None` if the root syncs that unit, or is it.
    pub fn sync_object_of(&self, unit: &str) -> Option<&ObjectKey> {
        self.units.get(unit)?.as_ref()
    }

    /// The root and the units.
    pub fn file_names(&self) -> BTreeSet<&str> {
        self.units.keys().map(SmolStr::as_str).chain([ROOT]).collect()
    }

    pub fn unit_of_layer<'a>(&self, layer: &'a str) -> &'a str {
        let named = layer.split_once(':').filter(|(unit, _)| self.units.contains_key(*unit));
        named.map_or(ROOT, |(unit, _)| unit)
    }

    pub fn unit_of_copy(&self, copy: &CopyId) -> &str {
        match (&copy.owner, self.entries.get(&copy.id)) {
            (Some(owner), _) => self.home_of(&owner.id),
            (None, Some(entry)) => &entry.unit,
            (None, None) => self.home_of(&copy.id),
        }
    }

    fn home_of(&self, id: &ObjectId) -> &str {
        self.homes.get(id).filter(|unit| self.units.contains_key(*unit)).map_or(ROOT, |unit| unit)
    }

    /// The objects that need a line in [`Page::homes`].
    pub fn without_entries(&self) -> Vec<ObjectId> {
        let waiting = self.waits.keys().map(|maker| &maker.resource.id);
        let copies = self.copies.keys().filter_map(|copy| match &copy.owner {
            Some(owner) => Some(&owner.id),
            None => Some(&copy.id).filter(|id| !self.entries.contains_key(id)),
        });
        waiting.chain(copies).chain(self.pruned.keys()).cloned().collect()
    }

    /// The lines of the units that `takes` picks by name.
    pub fn of_units(&self, takes: impl Fn(&str) -> bool) -> Page {
        fn picked<K: Clone + Ord, V: Clone>(
            all: &std::collections::BTreeMap<K, V>,
            takes: impl Fn(&K, &V) -> bool,
        ) -> std::collections::BTreeMap<K, V> {
            let own = all.iter().filter(|(key, value)| takes(key, value));
            own.map(|(key, value)| (key.clone(), value.clone())).collect()
        }
        let layers = self.layers.iter().filter(|layer| takes(self.unit_of_layer(layer)));
        Page {
            layers: layers.cloned().collect(),
            is_observed: self.is_observed && takes(ROOT),
            waits: picked(&self.waits, |maker, _| takes(self.home_of(&maker.resource.id))),
            entries: picked(&self.entries, |_, entry| takes(&entry.unit)),
            copies: picked(&self.copies, |id, _| takes(self.unit_of_copy(id))),
            pruned: picked(&self.pruned, |id, _| takes(self.home_of(id))),
            units: picked(&self.units, |unit, _| takes(unit)),
            moves_at_once: picked(&self.moves_at_once, |unit, _| takes(unit)),
            homes: picked(&self.homes, |_, unit| takes(unit) && self.units.contains_key(unit)),
        }
    }

    /// One page with the lines of all. Of two entries for one manifest, the later stays.
    pub fn joined(pages: impl IntoIterator<Item = Page>) -> Page {
        let mut all = Page::default();
        let mut entries = Vec::new();
        for page in pages {
            all.layers.extend(page.layers);
            all.is_observed |= page.is_observed;
            all.waits.extend(page.waits);
            entries.extend(page.entries);
            all.copies.extend(page.copies);
            all.pruned.extend(page.pruned);
            all.units.extend(page.units);
            all.moves_at_once.extend(page.moves_at_once);
            all.homes.extend(page.homes);
        }
        Page { entries: entries.into_iter().collect(), ..all }
    }
}
