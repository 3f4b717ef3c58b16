//! The project's patches. One whose target names a pack's kind applies to resources; any other, to manifests.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use smol_str::SmolStr;

use super::images::Images;
use super::prospect::{Address, Prospect};
use crate::data::diagnostic::{Fault, Report};
use crate::data::node::{FieldPath, Node};
use crate::data::source::Origin;
use crate::engine::project::{PartlyKnown, Project, Target};
use crate::kubernetes::merge::merge;
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId, PACK_LABEL, is_encrypted};
use crate::kubernetes::schema::{ListKind, Schema};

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
    pub images: Images,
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
        Patches {
            list: project.settings.patches.items().iter().map(patch).collect(),
            images: Images::new(&project.settings.images),
        }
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
        let applies = |patch: &&Patch| {
            let target = Target(&patch.target);
            match stage {
                Stage::Resource | Stage::Inner => patch.is_for_resources && target.matches(id, cluster, object),
                Stage::Passed => target.matches(id, cluster, object),
                // A pack may render its own kind, which has then been patched already.
                _ if patch.matched_resource.load(Ordering::Relaxed) => false,
                Stage::Rendered => target.matches(id, cluster, object),
                Stage::Held(prospect) => {
                    !patch.patch.is_null() && self.reaches_held(target, prospect, id, cluster, object)
                }
            }
        };
        let matching: Vec<&Patch> = self.list.iter().filter(applies).collect();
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

    /// The targets of the patches that delete.
    pub fn deleting(&self) -> impl Iterator<Item = &Node> {
        self.list.iter().filter(|patch| patch.patch.is_null()).map(|patch| &patch.target)
    }

    /// Whether a patch would surely delete the rendered object for which `held` stands.
    pub fn deletes_held(&self, prospect: &Prospect, id: &ObjectId, cluster: &str, held: Option<&Node>) -> bool {
        let mut patches =
            self.list.iter().filter(|patch| patch.patch.is_null() && !patch.matched_resource.load(Ordering::Relaxed));
        patches.any(|patch| {
            self.reaches_held(Target(&patch.target), prospect, id, cluster, held.unwrap_or(&Node::default()))
        })
    }

    /// Whether `target` would pick the rendered object for which `held` stands. Where that is not known, `held` is asked,
    /// except about what a patch sets: it was patched before.
    fn reaches_held(&self, target: Target, prospect: &Prospect, id: &ObjectId, cluster: &str, held: &Node) -> bool {
        let is_untouched = |path: &[&str]| {
            let sets =
                |patch: &Patch| path.iter().try_fold(&patch.patch["metadata"], |node, key| node.get(key)).is_some();
            !self.list.iter().any(|patch| !patch.is_for_resources && sets(patch))
        };
        let label = |key: &str| match prospect.outline.label(key).filter(|_| key != PACK_LABEL) {
            Some(label) => Some(label.clone()),
            None => is_untouched(&["labels", key]).then(|| held["metadata"]["labels"][key].clone()),
        };
        let Address { cluster: its_cluster, namespace, name } = &prospect.unpatched;
        let object = PartlyKnown {
            group: &id.group,
            kind: &id.kind,
            namespace: namespace.as_deref().or_else(|| is_untouched(&["namespace"]).then_some(&id.namespace)),
            name: name.as_deref().or_else(|| is_untouched(&["name"]).then_some(&id.name)),
            cluster: its_cluster
                .as_deref()
                .or_else(|| is_untouched(&["annotations", CLUSTER_ANNOTATION]).then_some(cluster)),
            label: &label,
        };
        target.judge(&object) == Some(true)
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
        let patches = self.list.iter().filter(|patch| {
            patch.patch.has("metadata") && (is_resource || !patch.matched_resource.load(Ordering::Relaxed))
        });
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
        let items = patched.items().iter().cloned().map(|mut item| {
            if let Some(old) = before.items().iter().find(|old| ty.key_of(old).eq(ty.key_of(&item))) {
                keep_blame(&mut item, old, item_ty);
            }
            item
        });
        *patched = Node::list(items, patched.origin);
    }
}
