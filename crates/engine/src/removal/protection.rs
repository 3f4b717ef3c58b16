//! Says which manifests are free, and which are protected.

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::hooks;

use crate::ledger::{LedgerEntry, Protection};
use crate::project::{Guards, Target};

/// An object, with its content if that is known.
pub type Known<'a> = (&'a ObjectId, Option<&'a Node>);

/// Of a manifest that is given now. `makers` are the resources that led to it.
pub fn of_manifest(
    guards: &Guards,
    cluster: &str,
    (id, node): (&ObjectId, &Node),
    makers: &[Known],
    is_disposable: bool,
) -> Protection {
    let picks = |target: &Node| picks(target, cluster, (id, Some(node)), makers);
    if holds_data(id, Some(node))
        || guards.protect.iter().any(|target| picks(target) != Some(false))
    {
        Protection::Protected
    } else if is_disposable
        || runs_once(id, node)
        || guards.free.iter().any(|target| picks(target) == Some(true))
    {
        Protection::Free
    } else {
        Protection::Plain
    }
}

/// Of an entry whose manifest is not given now: what was recorded, or what a new target says. To
/// delete a target together with the manifest lifts no protection.
pub fn of_entry(guards: &Guards, cluster: &str, id: &ObjectId, entry: &LedgerEntry) -> Protection {
    let makers = makers_of(entry);
    let picks = |target: &Node| picks(target, cluster, (id, None), &makers) == Some(true);
    if entry.protection == Protection::Protected || guards.protect.iter().any(picks) {
        Protection::Protected
    } else if guards.free.iter().any(picks) {
        Protection::Free
    } else {
        entry.protection
    }
}

pub fn makers_of(entry: &LedgerEntry) -> Vec<Known<'_>> {
    let ids = entry
        .maker
        .iter()
        .flat_map(|maker| std::iter::once(&maker.resource.id).chain(&maker.inner));
    ids.map(|id| (id, None)).collect()
}

/// Whether deleting the object deletes data, or other objects. Without its content, whether it may.
pub fn holds_data(id: &ObjectId, node: Option<&Node>) -> bool {
    match (id.group.as_str(), id.kind.as_str()) {
        ("", "PersistentVolumeClaim" | "PersistentVolume" | "Namespace") => true,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => true,
        ("apps", "StatefulSet") => {
            node.is_none_or(|node| !node["spec"]["volumeClaimTemplates"].is_empty())
        }
        _ => false,
    }
}

/// Whether it is a Job or a hook.
pub fn runs_once(id: &ObjectId, node: &Node) -> bool {
    (id.kind == "Job" && id.group == "batch") || hooks::is_annotated(node)
}

/// Whether `target` picks a manifest, or a resource that led to it. `None` if that depends on
/// labels that are not known.
pub fn picks(target: &Node, cluster: &str, manifest: Known, makers: &[Known]) -> Option<bool> {
    let kind = target["kind"].text();
    let named = makers.iter().filter(|(maker, _)| maker.kind == kind);
    let mut verdict = Some(false);
    for (id, node) in named.chain([&manifest]) {
        match Target(target).picks(id, cluster, *node) {
            Some(true) => return Some(true),
            Some(false) => {}
            None => verdict = None,
        }
    }
    verdict
}
