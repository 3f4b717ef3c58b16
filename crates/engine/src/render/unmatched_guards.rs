//! The targets under `removal.protect` that name objects, and protect none.

use std::cell::LazyCell;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;

use super::Settlement;
use super::unmatched::{KnownNames, Matching};
use crate::ledger::Protection;
use crate::project::Target;

/// An error for a plain slip. Any other is a warning, since a guard may come before its object.
pub(super) fn check(matching: &Matching, settlement: &Settlement) -> Diagnostics {
    let settings = &matching.project.settings;
    let mut remarks = Vec::new();
    if settings.run.is_base || settings.run.preview.is_some() {
        return remarks;
    }
    let names = LazyCell::new(|| KnownNames::new(matching));
    for part in &matching.stated {
        for target in part.guards.iter().filter(|target| part.is_judged(target, settings)) {
            let names_objects = !target["labels"].is_empty()
                || ["name", "namespace"].iter().any(|key| !target[*key].text().is_empty());
            if !names_objects || picks_any(target, matching, settlement) {
                continue;
            }
            let message = format!("the target {} protects nothing", Target(target));
            let remark = match names.meant(target) {
                Some(meant) => Diagnostic::error(message).hint(format!("did you mean `{meant}`?")),
                None if part.is_inherited || matching.has_wait_for(part) => continue,
                None => Diagnostic::warning(message).hint("correct it, or remove it"),
            };
            remarks.push(remark.at(target.origin));
        }
    }
    remarks
}

/// Whether it picks, in any cluster, a manifest, a resource, or what `prune` took out.
fn picks_any(target: &Node, matching: &Matching, settlement: &Settlement) -> bool {
    let Matching { prepared, expansion, .. } = matching;
    let mut anywhere = target.clone();
    anywhere.remove("cluster");
    anywhere.remove("clusters");
    let picks = |id: &ObjectId, node| Target(&anywhere).picks(id, "", node) != Some(false);
    let picks_maker = |id: &ObjectId, node| id.kind == target["kind"].text() && picks(id, node);
    let mut protected =
        expansion.manifests.iter().filter(|it| it.protection == Protection::Protected);
    let mut pruned = settlement.ledger.pages.values().flat_map(|page| page.pruned.keys());
    protected.any(|manifest| picks(&manifest.key.id, Some(manifest.node())))
        || prepared.resources.iter().any(|it| picks_maker(&it.id, Some(&it.node)))
        || expansion.inner_resources.iter().any(|(_, id)| picks_maker(id, None))
        || pruned.any(|id| picks(id, None))
}
