//! The project's patches. One whose target names a pack's kind applies to resources; any other, to
//! manifests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use opless_data::diagnostic::{Diagnostic, Fault, Report};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::json_patch;
use opless_kubernetes::merge::{kustomize_order, merge_patch};
use opless_kubernetes::object::{ObjectId, is_encrypted};
use opless_kubernetes::schema::{ListKind, Schema};
use opless_kubernetes::server::lists::identity;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::images::Images;
use crate::chart::values::keep_nulls;
use crate::pack::is_chart_release;
use crate::project::{ByCluster, ClusterProject, Target, TargetIndex, UnitId, patch_entry};

/// Each is a cluster, with a namespace.
type Places = BTreeSet<(SmolStr, SmolStr)>;

struct Patch {
    target: Node,
    change: Change,
    /// For a file that names one object but no namespace, where it found one.
    found_in: Option<Arc<Mutex<Places>>>,
    renames: bool,
    is_for_resources: bool,
    matched_resource: AtomicBool,
    matched_manifest: AtomicBool,
}

enum Change {
    Merge(Node),
    Operations(Node),
    Delete,
}

pub struct Patches {
    list: Vec<Patch>,
    index: TargetIndex,
    /// A base may be from before a patch had to be plain about what it does.
    is_base: bool,
    pub(super) images: Images,
    pub(super) unit: UnitId,
    /// Those of a cluster's units, sorted. Each starts with the cluster's own.
    units: Vec<Patches>,
}

/// The patches of each cluster.
pub type AllPatches = ByCluster<Patches>;

#[derive(Clone, Copy, PartialEq)]
pub enum Patched {
    No,
    Yes,
    Deleted,
}

#[derive(Clone, Copy)]
pub enum Stage {
    Resource,
    /// A resource that a pack gives to one that it uses.
    Inner,
    Rendered,
    Passed,
    /// An object of a chart. It is patched like one that passes through, and judged by the caller.
    Chart,
}

impl Patches {
    /// `pins_anywhere` are those of all clusters, and `of_units` the same with a unit's own.
    pub fn new(
        own: ClusterProject,
        pins_anywhere: &Node,
        of_units: &BTreeMap<UnitId, Node>,
    ) -> Patches {
        let common = Patches::of_one(own, pins_anywhere);
        let of_unit = |own: ClusterProject| {
            let mut patches =
                Patches::of_one(own, of_units.get(&own.unit).unwrap_or(pins_anywhere));
            for (patch, same) in patches.list.iter_mut().zip(&common.list) {
                patch.found_in.clone_from(&same.found_in);
            }
            patches
        };
        let units = Vec::from_iter(own.units()).into_par_iter().map(of_unit).collect();
        Patches { units, ..common }
    }

    /// Those that reach the objects of `unit`.
    #[inline]
    pub fn of(&self, unit: UnitId) -> &Patches {
        self.units.binary_search_by_key(&unit, |it| it.unit).map_or(self, |it| &self.units[it])
    }

    pub(super) fn with_units(&self) -> impl Iterator<Item = &Patches> {
        std::iter::once(self).chain(&self.units)
    }

    fn of_one(own: ClusterProject, pins_anywhere: &Node) -> Patches {
        let is_base = own.project.settings.run.is_base;
        let patch = |entry: &Node| {
            let target = &entry["target"];
            let mut kinds = own.packs().flat_map(|(_, pack)| pack.own_kinds());
            let is_for_resources = kinds.any(|known| {
                known.kind == target["kind"].text()
                    && target["group"].as_str().is_none_or(|group| known.group == group)
            });
            let is_open = patch_entry::is_named_by_file(entry) && !target.has("namespace");
            Patch {
                target: target.clone(),
                change: Change::of(entry),
                renames: entry["rename"].as_bool() == Some(true) || is_base,
                found_in: is_open.then(Arc::default),
                is_for_resources,
                matched_resource: false.into(),
                matched_manifest: false.into(),
            }
        };
        let settings = own.settings;
        let list: Vec<Patch> = settings.patches.items().iter().map(patch).collect();
        let index = TargetIndex::new(list.iter().map(|patch| Target(&patch.target)).enumerate());
        let images = Images::new(own, pins_anywhere);
        Patches { list, index, is_base, images, unit: own.unit, units: Vec::new() }
    }

    /// In order, those whose targets pick the object.
    fn picking(&self, id: &ObjectId, cluster: &str, object: &Node) -> Vec<&Patch> {
        let candidates = self.index.candidates(id, cluster, &object["metadata"]["labels"]);
        let patches = candidates.into_iter().map(|number| &self.list[number]);
        patches.filter(|patch| Target(&patch.target).matches(id, cluster, object)).collect()
    }

    /// Merges the patches that target the object into it, in order. Targets see it as it was before
    /// any.
    pub fn apply(
        &self,
        object: &mut Node,
        id: &ObjectId,
        cluster: &str,
        schema: &Schema,
        stage: Stage,
        faults: &mut Vec<Fault>,
    ) -> Patched {
        if self.list.is_empty() {
            return Patched::No;
        }
        let mut matching = self.picking(id, cluster, object);
        matching.retain(|patch| match stage {
            Stage::Resource | Stage::Inner => patch.is_for_resources,
            Stage::Passed | Stage::Chart => true,
            // A pack may render its own kind, which has then been patched already.
            Stage::Rendered => !patch.matched_resource.load(Ordering::Relaxed),
        });
        for patch in &matching {
            let matched = if matches!(stage, Stage::Resource) {
                &patch.matched_resource
            } else {
                &patch.matched_manifest
            };
            matched.store(true, Ordering::Relaxed);
            if let Some(found_in) = &patch.found_in {
                found_in
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert((cluster.into(), id.namespace.clone()));
            }
        }
        if matching.iter().any(|patch| matches!(patch.change, Change::Delete)) {
            return Patched::Deleted;
        }
        for (index, patch) in matching.iter().enumerate() {
            let patched = match &patch.change {
                Change::Merge(partial) => merged(object, partial, patch.renames, schema, faults),
                Change::Operations(operations) => {
                    if !self.is_base {
                        faults.extend(unclear_index(
                            object,
                            operations,
                            &matching[..index],
                            schema,
                        ));
                    }
                    operated(object, operations, patch.renames, faults)
                }
                Change::Delete => None,
            };
            if let Some(patched) = patched {
                *object = patched;
            }
        }
        if matching.is_empty() { Patched::No } else { Patched::Yes }
    }

    /// Where the targets that picked something are written.
    pub fn matched(&self) -> impl Iterator<Item = Origin> {
        let has_matched = |patch: &&Patch| {
            [&patch.matched_resource, &patch.matched_manifest]
                .iter()
                .any(|it| it.load(Ordering::Relaxed))
        };
        self.list.iter().filter(has_matched).map(|patch| patch.target.origin)
    }

    /// An error for each patch file that names one object, and has found several.
    pub fn ambiguous(&self) -> impl Iterator<Item = Diagnostic> {
        self.list.iter().filter_map(|patch| {
            let found_in = patch.found_in.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
            let mut neighbours = found_in.iter().zip(found_in.iter().skip(1));
            let ((_, first), (_, second)) = neighbours.find(|(a, b)| a.0 == b.0)?;
            let message = format!("this patch fits an object in both `{first}` and `{second}`");
            let hint = "state its `metadata.namespace`; to patch all, give its entry a `target`";
            Some(Diagnostic::error(message).at(patch.target["name"].origin).hint(hint))
        })
    }
}

impl Change {
    fn of(entry: &Node) -> Change {
        match entry.get("operations") {
            _ if entry["delete"].as_bool() == Some(true) => Change::Delete,
            Some(operations) => Change::Operations(operations.clone()),
            None => Change::Merge(entry["patch"].clone()),
        }
    }
}

/// `None` if the patch is refused.
fn merged(
    object: &Node,
    patch: &Node,
    renames: bool,
    schema: &Schema,
    faults: &mut Vec<Fault>,
) -> Option<Node> {
    let mut report = Report::new(patch);
    if patch["$patch"].text() == "delete" {
        let hint = "write `delete: true` in place of `patch`";
        report.error(&patch["$patch"], "cannot remove a whole object").hint(hint);
    }
    for entry in patch.entries() {
        if let Some(why) = why_fixed(object, &entry.key, &entry.node) {
            report.error(&entry.node, why);
        }
    }
    let name = &patch["metadata"]["name"];
    if !renames && !name.is_null() && *name != object["metadata"]["name"] {
        let hint = "remove the name from the patch; or, to rename, add `rename: true` to its entry";
        report.error(name, "would rename the object").hint(hint);
    }
    if !report.is_empty() {
        faults.extend(report.into_faults());
        return None;
    }
    let mut patched = merge_patch(object, patch, schema, faults);
    keep_type(&mut patched, object);
    keep_blame(&mut patched, object, schema);
    if is_chart_release(object["apiVersion"].text(), object["kind"].text())
        && let Some(values) = patched.get_mut("spec").and_then(|spec| spec.get_mut("values"))
    {
        keep_nulls(values, &patch["spec"]["values"]);
    }
    Some(patched)
}

/// `None` if an operation fails or is refused.
fn operated(
    object: &Node,
    operations: &Node,
    renames: bool,
    faults: &mut Vec<Fault>,
) -> Option<Node> {
    let applied = json_patch::apply(object, operations);
    let mut patched = applied.map_err(|fault| faults.push(*fault)).ok()?;
    let mut report = Report::new(object);
    for key in object.entries().iter().chain(patched.entries()).map(|entry| entry.key.as_str()) {
        if patched[key] != object[key]
            && let Some(why) = why_fixed(object, key, &patched[key])
        {
            report.error(object.get(key).unwrap_or(object), why).origin = operations.origin;
            faults.extend(report.into_faults());
            return None;
        }
    }
    let name = &object["metadata"]["name"];
    if !renames && patched["metadata"]["name"] != *name {
        let hint = "to rename, add `rename: true` to the patch's entry";
        report.error(name, "would change, and so rename the object").hint(hint).origin =
            operations.origin;
        faults.extend(report.into_faults());
        return None;
    }
    keep_type(&mut patched, object);
    Some(patched)
}

/// A fault if `operations` would reach other entries of a list in kustomize, after the `earlier`
/// patches. If they would fail there, as by a `test`, they can have only one meaning.
fn unclear_index(
    object: &Node,
    operations: &Node,
    earlier: &[&Patch],
    schema: &Schema,
) -> Option<Fault> {
    let mut theirs = object.clone();
    for patch in earlier {
        if let Change::Merge(partial) = &patch.change {
            theirs = kustomize_order::reordered(&theirs, partial, schema);
        }
    }
    if theirs == *object {
        return None;
    }
    let ours = json_patch::apply(object, operations).ok()?;
    let theirs = json_patch::apply(&theirs, operations).ok()?;
    if kustomize_order::is_same_but_for_order(&ours, &theirs, schema) {
        return None;
    }
    let mut report = Report::new(object);
    let predicate = "has a list that an earlier patch merged, so an index in this JSON patch \
                     means another entry than in kustomize";
    let hint = "opless puts new entries last: check the index, and first `test` the entry's name";
    report.error(object, predicate).hint(hint).origin = operations.origin;
    report.into_faults().pop()
}

/// Why no patch may give `value` to the field `key` of `object`.
fn why_fixed(object: &Node, key: &str, value: &Node) -> Option<&'static str> {
    match key {
        "metadata" => None,
        "apiVersion" | "kind" if *value == object[key] => None,
        "apiVersion" | "kind" => Some("cannot be changed by a patch"),
        _ if is_encrypted(object) => {
            Some("cannot be patched, since SOPS encrypted the object; only its `metadata` can")
        }
        _ => None,
    }
}

/// An object is known by where its `kind` is written.
fn keep_type(patched: &mut Node, before: &Node) {
    for key in ["apiVersion", "kind"] {
        patched.set(key, before[key].clone());
    }
}

/// A merged map has the patch's origin. One that lacked a required field before the patch, and
/// still does, gets its own back.
fn keep_blame(patched: &mut Node, before: &Node, ty: &Schema) {
    if patched.origin == before.origin {
        return;
    }
    if patched.is_map() && before.is_map() {
        let is_lacking = ty.required.iter().any(|key| !before.has(key) && !patched.has(key));
        let entries = patched.entries().iter().cloned().map(|mut entry| {
            if let (Some(old), Some(ty)) = (before.entry(&entry.key), ty.field(&entry.key)) {
                keep_blame(&mut entry.node, &old.node, ty);
                entry.origin =
                    if entry.node.origin == old.node.origin { old.origin } else { entry.origin };
            }
            entry
        });
        *patched = Node::map(entries, if is_lacking { before.origin } else { patched.origin });
    } else if let (Some(item_ty), ListKind::Keyed(_), true) =
        (&ty.items, &ty.list, patched.is_list())
    {
        let earlier: FxHashMap<_, _> =
            before.items().iter().rev().map(|old| (identity(ty, old), old)).collect();
        let items = patched.items().iter().map(|item| {
            let old = earlier.get(&identity(ty, item));
            let mut item = item.clone();
            if let Some(old) = old {
                keep_blame(&mut item, old, item_ty);
            }
            item
        });
        *patched = Node::list(items, patched.origin);
    }
}
