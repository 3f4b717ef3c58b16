//! Which other clusters' output new facts change, through packs that cross clusters.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::node::Node;
use opless_engine::key::ObjectKey;
use opless_engine::render::{Expansion, Wait};
use smol_str::SmolStr;

use super::ledger::Side;

/// The clusters that `is_other` takes, and whose manifests or waits differ between two sides.
pub(super) fn clusters(
    before: &Side,
    after: &Side,
    is_other: &dyn Fn(&str) -> bool,
) -> BTreeSet<SmolStr> {
    let old = manifests(&before.expansion, is_other);
    let new = manifests(&after.expansion, is_other);
    let changed = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
    let mut reached: BTreeSet<SmolStr> = changed.map(|key| key.cluster.clone()).collect();

    // The notice of waits is part of the output.
    let waits = changed_waits(&before.expansion, &after.expansion);
    let others = after.settlement.ledger.pages.keys().filter(|cluster| is_other(cluster));
    reached.extend(others.filter(|it| waits.iter().any(|wait| wait.reaches(it))).cloned());
    reached
}

fn manifests<'a>(
    expansion: &'a Expansion,
    is_other: &dyn Fn(&str) -> bool,
) -> BTreeMap<&'a ObjectKey, &'a Node> {
    let others = expansion.manifests.iter().filter(|manifest| is_other(&manifest.key.cluster));
    others.map(|manifest| (&manifest.key, manifest.node())).collect()
}

/// The waits that only one of the two has.
fn changed_waits<'a>(before: &'a Expansion, after: &'a Expansion) -> Vec<&'a Wait> {
    let only_in = |own: &'a Expansion, other: &'a Expansion| {
        let shared: BTreeSet<_> = other.waits.iter().map(|it| (&it.run, it.describe())).collect();
        own.waits.iter().filter(move |it| !shared.contains(&(&it.run, it.describe())))
    };
    only_in(before, after).chain(only_in(after, before)).collect()
}
