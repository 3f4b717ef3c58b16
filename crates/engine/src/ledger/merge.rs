//! Joins two pages that were made from one, line by line.

use std::collections::{BTreeMap, BTreeSet};

use super::Page;

impl Page {
    /// This page, with the changes that lead from `base` to `theirs`. Where both sides changed a
    /// line, it stays rather than goes, and this page's version counts.
    pub fn merged(&self, base: &Page, theirs: &Page) -> Page {
        let as_map = |page: &Page| page.layers.iter().map(|layer| (layer.clone(), ())).collect();
        let layers = merge(&as_map(base), &as_map(self), &as_map(theirs));
        Page {
            layers: layers.into_keys().collect(),
            is_observed: self.is_observed || theirs.is_observed,
            waits: merge(&base.waits, &self.waits, &theirs.waits),
            entries: merge(&base.entries, &self.entries, &theirs.entries),
            copies: merge(&base.copies, &self.copies, &theirs.copies),
            pruned: merge(&base.pruned, &self.pruned, &theirs.pruned),
            units: merge(&base.units, &self.units, &theirs.units),
            moves_at_once: merge(&base.moves_at_once, &self.moves_at_once, &theirs.moves_at_once),
            homes: merge(&base.homes, &self.homes, &theirs.homes),
        }
    }
}

fn merge<K: Ord + Clone, V: PartialEq + Clone>(
    base: &BTreeMap<K, V>,
    ours: &BTreeMap<K, V>,
    theirs: &BTreeMap<K, V>,
) -> BTreeMap<K, V> {
    let keys: BTreeSet<&K> = ours.keys().chain(theirs.keys()).collect();
    let line = |key: &K| {
        let value = if theirs.get(key) == base.get(key) {
            ours.get(key)
        } else if ours.get(key) == base.get(key) {
            theirs.get(key)
        } else {
            ours.get(key).or(theirs.get(key))
        };
        Some((key.clone(), value?.clone()))
    };
    keys.into_iter().filter_map(line).collect()
}
