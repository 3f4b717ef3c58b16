//! The project's patches. One whose target names a pack's kind applies to resources; any other, to manifests.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::images::Images;
use super::prospect::{Address, Prospect};
use crate::data::diagnostic::{Fault, Report};
use crate::data::node::{FieldPath, Node};
use crate::data::source::Origin;
use crate::engine::project::{PartlyKnown, Project, Target, TargetIndex};
use crate::kubernetes::merge::merge;
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId, PACK_LABEL, is_encrypted};
use crate::kubernetes::schema::{ListKind, Schema};
use crate::kubernetes::server::lists::identity;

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
    /// Of those that set a name, a namespace or a cluster.
    moving: TargetIndex,
    /// What the patches of manifests set in `metadata`.
    set: Set,
    pub images: Images,
}

#[derive(Default)]
struct Set {
    name: bool,
    namespace: bool,
    cluster: bool,
    labels: FxHashSet<SmolStr>,
}

/// The patches of each cluster.
pub struct AllPatches {
    members: BTreeMap<SmolStr, Patches>,
    rest: Patches,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Untouched,
    Patched,
    Deleted,
}

impl AllPatches {
    pub fn new(project: &Project) -> AllPatches {
        let members = project.members.iter().map(|(name, member)| (name.clone(), Patches::new(member)));
        AllPatches { members: members.collect(), rest: Patches::new(project) }
    }

    pub fn of(&self, cluster: &str) -> &Patches {
        self.members.get(cluster).unwrap_or(&self.rest)
    }

    pub fn all(&self) -> impl Iterator<Item = &Patches> {
        self.members.values().chain([&self.rest])
    }
}

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    Resource,
    /// A resource that a pack gives to one that it uses.
    Inner,
    Rendered,
    Passed,
    /// With the object that it stands for.
    Held(&'a Prospect),
}

impl Patches {
    fn new(project: &Project) -> Patches {
        let patch = |entry: &Node| {
            let target = &entry["target"];
            let mut kinds = project.own_packs().flat_map(|(_, pack)| &pack.kinds);
            let is_for_resources = kinds.any(|known| {
                known.kind == target["kind"].text() && target["group"].as_str().is_none_or(|group| known.group == group)
            });
            Patch {
                target: target.clone(),
                patch: entry["patch"].clone(),
                is_for_resources,
                matched_resource: false.into(),
                matched_manifest: false.into(),
            }
        };
        let (list, mut set): (Vec<Patch>, _) =
            (project.settings.patches.items().iter().map(patch).collect(), Set::default());
        for metadata in list.iter().filter(|it| !it.is_for_resources).map(|it| &it.patch["metadata"]) {
            set.name |= metadata.get("name").is_some();
            set.namespace |= metadata.get("namespace").is_some();
            set.cluster |= metadata["annotations"].get(CLUSTER_ANNOTATION).is_some();
            set.labels.extend(metadata["labels"].entries().iter().map(|label| label.key.clone()));
        }
        let moves = |(number, _): &(usize, Target)| {
            let metadata = &list[*number].patch["metadata"];
            metadata.has("name") || metadata.has("namespace") || metadata["annotations"].has(CLUSTER_ANNOTATION)
        };
        let targets = list.iter().map(|patch| Target(&patch.target)).enumerate();
        let (index, moving) = (TargetIndex::new(targets.clone()), TargetIndex::new(targets.filter(moves)));
        Patches { list, index, moving, set, images: Images::new(&project.settings.images) }
    }

    /// In order, those whose targets surely pick `object`, which has its labels in the maps `labels`.
    fn picking(&self, object: &PartlyKnown, labels: &[&Node]) -> Vec<&Patch> {
        let near = self.index.for_sure(object, labels).into_iter().map(|number| &self.list[number]);
        near.filter(|patch| Target(&patch.target).judge(object) == Some(true)).collect()
    }

    fn picking_whole(&self, id: &ObjectId, cluster: &str, object: Option<&Node>) -> Vec<&Patch> {
        let labels = object.map(|object| &object["metadata"]["labels"]);
        self.picking(&PartlyKnown::of(id, cluster, &|key| Some(labels?[key].clone())), labels.as_slice())
    }

    /// Merges the patches that target the object into it, in order. Targets see it as it was before any.
    pub fn apply(
        &self,
        object: &mut Node,
        id: &ObjectId,
        cluster: &str,
        schema: &Schema,
        stage: Stage,
        faults: &mut Vec<Fault>,
    ) -> Outcome {
        if self.list.is_empty() {
            return Outcome::Untouched;
        }
        let mut matching = match stage {
            Stage::Held(prospect) => self.picking_held(prospect, id, cluster, object),
            _ => self.picking_whole(id, cluster, Some(object)),
        };
        matching.retain(|patch| match stage {
            Stage::Resource | Stage::Inner => patch.is_for_resources,
            Stage::Passed => true,
            // A pack may render its own kind, which has then been patched already.
            _ if patch.matched_resource.load(Ordering::Relaxed) => false,
            Stage::Rendered => true,
            Stage::Held(_) => !patch.patch.is_null(),
        });
        for patch in &matching {
            let matched =
                if matches!(stage, Stage::Resource) { &patch.matched_resource } else { &patch.matched_manifest };
            matched.store(true, Ordering::Relaxed);
        }
        if matching.iter().any(|patch| patch.patch.is_null()) {
            return Outcome::Deleted;
        }
        for patch in &matching {
            let mut report = Report::new(&patch.patch);
            if patch.patch["$patch"].text() == "delete" {
                let hint = "switch it off in its resource, or leave its file out of `resources`";
                report.error(&patch.patch["$patch"], "cannot remove a whole object").hint(hint);
            } else if let Some(entry) =
                patch.patch.entries().iter().find(|entry| is_encrypted(object) && entry.key != "metadata")
            {
                report
                    .error(&entry.node, "cannot be patched, since SOPS encrypted the object")
                    .hint("only its `metadata` can");
            } else {
                let mut patched = merge(object, &patch.patch, Some(schema), FieldPath::default(), faults);
                for key in ["apiVersion", "kind"] {
                    if let Some(changed) = patch.patch.get(key).filter(|stated| **stated != object[key]) {
                        report.error(changed, "cannot be changed by a patch");
                    }
                    patched.set(key, object[key].clone());
                }
                keep_blame(&mut patched, object, schema);
                *object = patched;
            }
            faults.extend(report.into_faults());
        }
        if matching.is_empty() { Outcome::Untouched } else { Outcome::Patched }
    }

    /// The targets of the patches that delete a manifest, or the resource that made it.
    pub fn deleting(&self, id: &ObjectId, cluster: &str, node: Option<&Node>, source: Option<&ObjectId>) -> Vec<&Node> {
        let of_source = source.map(|source| self.picking_whole(source, cluster, None)).unwrap_or_default();
        let patches = self.picking_whole(id, cluster, node).into_iter().chain(of_source);
        patches.filter(|patch| patch.patch.is_null()).map(|patch| &patch.target).collect()
    }

    /// Whether a patch would surely delete the rendered object for which `held` stands.
    pub fn deletes_held(&self, prospect: &Prospect, id: &ObjectId, cluster: &str, held: Option<&Node>) -> bool {
        let patches = self.picking_held(prospect, id, cluster, held.unwrap_or(&Node::default()));
        patches.iter().any(|patch| patch.patch.is_null() && !patch.matched_resource.load(Ordering::Relaxed))
    }

    /// Those that would pick the rendered object for which `held` stands. Where that is not known, `held` is asked,
    /// except about what a patch sets: it was patched before.
    fn picking_held(&self, prospect: &Prospect, id: &ObjectId, cluster: &str, held: &Node) -> Vec<&Patch> {
        let (set, labels) = (&self.set, &held["metadata"]["labels"]);
        let label = |key: &str| match prospect.outline.label(key).filter(|_| key != PACK_LABEL) {
            Some(label) => Some(label.clone()),
            None => (!set.labels.contains(key)).then(|| labels[key].clone()),
        };
        let Address { cluster: its_cluster, namespace, name } = &prospect.unpatched;
        let object = PartlyKnown {
            group: &id.group,
            kind: &id.kind,
            namespace: namespace.as_deref().or((!set.namespace).then_some(&id.namespace)),
            name: name.as_deref().or((!set.name).then_some(&id.name)),
            cluster: its_cluster.as_deref().or((!set.cluster).then_some(cluster)),
            label: &label,
        };
        self.picking(&object, &[&prospect.outline.labels, labels])
    }

    /// `prospect` where the patches that may pick it would put it, if that is somewhere else.
    pub fn moved(&self, prospect: &Prospect, is_resource: bool) -> Option<Prospect> {
        let (from, mut to) = (&prospect.address, prospect.address.clone());
        let object = PartlyKnown {
            group: &prospect.group,
            kind: &prospect.kind,
            namespace: from.namespace.as_deref(),
            name: from.name.as_deref(),
            cluster: from.cluster.as_deref(),
            label: &|key| prospect.outline.label(key).filter(|_| key != PACK_LABEL).cloned(),
        };
        let patches = self.moving.for_possible(&object).into_iter().map(|number| &self.list[number]);
        let patches = patches.filter(|patch| is_resource || !patch.matched_resource.load(Ordering::Relaxed));
        for patch in patches.filter(|patch| Target(&patch.target).judge(&object) != Some(false)) {
            let metadata = &patch.patch["metadata"];
            to.name = metadata["name"].scalar_text().or(to.name);
            to.cluster = metadata["annotations"][CLUSTER_ANNOTATION].scalar_text().or(to.cluster);
            if to.namespace.as_deref() != Some("") {
                to.namespace = metadata["namespace"].scalar_text().or(to.namespace);
            }
        }
        (to != *from).then(|| Prospect { address: to, ..prospect.clone() })
    }

    /// Where the targets that picked something are written.
    pub fn matched(&self) -> impl Iterator<Item = Origin> {
        let has_matched = |patch: &&Patch| {
            [&patch.matched_resource, &patch.matched_manifest].iter().any(|it| it.load(Ordering::Relaxed))
        };
        self.list.iter().filter(has_matched).map(|patch| patch.target.origin)
    }
}

/// A merged map has the patch's origin. One that lacked a required field before the patch, and still does, gets its own back.
fn keep_blame(patched: &mut Node, before: &Node, ty: &Schema) {
    if patched.origin == before.origin {
        return;
    }
    if patched.is_map() && before.is_map() {
        let is_lacking = ty.required.iter().any(|key| !before.has(key) && !patched.has(key));
        let entries = patched.entries().iter().cloned().map(|mut entry| {
            if let (Some(old), Some(ty)) = (before.entry(&entry.key), ty.field(&entry.key)) {
                keep_blame(&mut entry.node, &old.node, ty);
                entry.origin = if entry.node.origin == old.node.origin { old.origin } else { entry.origin };
            }
            entry
        });
        *patched = Node::map(entries, if is_lacking { before.origin } else { patched.origin });
    } else if let (Some(item_ty), ListKind::Keyed(_), true) = (&ty.items, &ty.list, patched.is_list()) {
        let earlier: FxHashMap<_, _> = before.items().iter().rev().map(|old| (identity(ty, old), old)).collect();
        let items = patched.items().iter().map(|item| {
            let (old, mut item) = (earlier.get(&identity(ty, item)), item.clone());
            if let Some(old) = old {
                keep_blame(&mut item, old, item_ty);
            }
            item
        });
        *patched = Node::list(items, patched.origin);
    }
}
