//! The project's patches. One whose target names a pack's kind applies to resources; any other, to
//! manifests.

use std::sync::atomic::{AtomicBool, Ordering};

use opless_data::diagnostic::{Fault, Report};
use opless_data::node::{FieldPath, Node};
use opless_data::source::Origin;
use opless_kubernetes::merge::merge;
use opless_kubernetes::object::{ObjectId, is_encrypted};
use opless_kubernetes::schema::{ListKind, Schema};
use opless_kubernetes::server::lists::identity;
use rustc_hash::FxHashMap;

use super::images::Images;
use crate::project::{ByCluster, ClusterProject, Target, TargetIndex};

struct Patch {
    target: Node,
    /// Null if it deletes.
    patch: Node,
    is_for_resources: bool,
    matched_resource: AtomicBool,
    matched_manifest: AtomicBool,
}

pub struct Patches {
    list: Vec<Patch>,
    index: TargetIndex,
    pub(super) images: Images,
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
}

impl Patches {
    /// `pins_anywhere` are those of all clusters.
    pub fn new(own: ClusterProject, pins_anywhere: &Node) -> Patches {
        let patch = |entry: &Node| {
            let target = &entry["target"];
            let mut kinds = own.packs().flat_map(|(_, pack)| &pack.kinds);
            let is_for_resources = kinds.any(|known| {
                known.kind == target["kind"].text()
                    && target["group"].as_str().is_none_or(|group| known.group == group)
            });
            Patch {
                target: target.clone(),
                patch: entry["patch"].clone(),
                is_for_resources,
                matched_resource: false.into(),
                matched_manifest: false.into(),
            }
        };
        let settings = own.settings;
        let list: Vec<Patch> = settings.patches.items().iter().map(patch).collect();
        let index = TargetIndex::new(list.iter().map(|patch| Target(&patch.target)).enumerate());
        Patches { list, index, images: Images::new(own, pins_anywhere) }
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
            Stage::Passed => true,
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
        }
        if matching.iter().any(|patch| patch.patch.is_null()) {
            return Patched::Deleted;
        }
        for patch in &matching {
            let mut report = Report::new(&patch.patch);
            if patch.patch["$patch"].text() == "delete" {
                let hint = "switch it off in its resource, or leave its file out of `resources`";
                report.error(&patch.patch["$patch"], "cannot remove a whole object").hint(hint);
            } else if let Some(entry) = patch
                .patch
                .entries()
                .iter()
                .find(|entry| is_encrypted(object) && entry.key != "metadata")
            {
                report
                    .error(&entry.node, "cannot be patched, since SOPS encrypted the object")
                    .hint("only its `metadata` can");
            } else {
                let mut patched =
                    merge(object, &patch.patch, Some(schema), FieldPath::default(), faults);
                for key in ["apiVersion", "kind"] {
                    if let Some(changed) =
                        patch.patch.get(key).filter(|stated| **stated != object[key])
                    {
                        report.error(changed, "cannot be changed by a patch");
                    }
                    patched.set(key, object[key].clone());
                }
                keep_blame(&mut patched, object, schema);
                *object = patched;
            }
            faults.extend(report.into_faults());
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
