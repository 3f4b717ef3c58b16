//! The project's patches. One whose target names a pack's kind applies to resources; any other, to manifests.

use std::sync::atomic::{AtomicBool, Ordering};

use super::prospect::{Address, Prospect};
use super::{Expansion, Resource, Wait};
use crate::data::diagnostic::{Diagnostic, Diagnostics, Fault, Report, nearest};
use crate::data::node::{FieldPath, Node};
use crate::engine::project::{PartlyKnown, Project, Target};
use crate::kubernetes::merge::merge;
use crate::kubernetes::object::{CLUSTER_ANNOTATION, ObjectId, PACK_LABEL, is_encrypted};
use crate::kubernetes::schema::{ListKind, Schema};

struct Patch {
    target: Node,
    patch: Node,
    is_for_resources: bool,
    matched_resource: AtomicBool,
    matched_manifest: AtomicBool,
}

pub struct Patches(Vec<Patch>);

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    Resource,
    Rendered,
    Passed,
    /// With the object that it stands for.
    Held(&'a Prospect),
}

impl Patches {
    pub fn new(project: &Project) -> Patches {
        let patch = |entry: &Node| {
            let target = &entry["target"];
            let mut kinds = project.packs.iter().flat_map(|pack| &pack.kinds);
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
        Patches(project.settings.patches.items().iter().map(patch).collect())
    }

    /// Merges the patches that target the object into it, in order. Targets see it as it was before any. True if any did.
    pub fn apply(
        &self,
        object: &mut Node,
        id: &ObjectId,
        cluster: &str,
        schema: &Schema,
        stage: Stage,
        faults: &mut Vec<Fault>,
    ) -> bool {
        let applies = |patch: &&Patch| {
            let target = Target(&patch.target);
            match stage {
                Stage::Resource => patch.is_for_resources && target.matches(id, cluster, object),
                Stage::Passed => target.matches(id, cluster, object),
                // A pack may render its own kind, which has then been patched already.
                _ if patch.matched_resource.load(Ordering::Relaxed) => false,
                Stage::Rendered => target.matches(id, cluster, object),
                Stage::Held(prospect) => self.reaches_held(target, prospect, id, cluster, object),
            }
        };
        let matching: Vec<&Patch> = self.0.iter().filter(applies).collect();
        for patch in &matching {
            let matched =
                if matches!(stage, Stage::Resource) { &patch.matched_resource } else { &patch.matched_manifest };
            matched.store(true, Ordering::Relaxed);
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
        !matching.is_empty()
    }

    /// Whether `target` would pick the rendered object for which `held` stands. Where that is not known, `held` is asked,
    /// except about what a patch sets: it was patched before.
    fn reaches_held(&self, target: Target, prospect: &Prospect, id: &ObjectId, cluster: &str, held: &Node) -> bool {
        let is_untouched = |path: &[&str]| {
            let sets =
                |patch: &Patch| path.iter().try_fold(&patch.patch["metadata"], |node, key| node.get(key)).is_some();
            !self.0.iter().any(|patch| !patch.is_for_resources && sets(patch))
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
    pub fn moved(&self, prospect: &Prospect) -> Option<Prospect> {
        let (from, mut to) = (&prospect.address, prospect.address.clone());
        let object = PartlyKnown {
            group: &prospect.group,
            kind: &prospect.kind,
            namespace: from.namespace.as_deref(),
            name: from.name.as_deref(),
            cluster: from.cluster.as_deref(),
            label: &|key| prospect.outline.label(key).filter(|_| key != PACK_LABEL).cloned(),
        };
        let patches = self
            .0
            .iter()
            .filter(|patch| patch.patch.has("metadata") && !patch.matched_resource.load(Ordering::Relaxed));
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

    /// An error for each patch that matched nothing. While something waits, its target may be yet to come.
    pub fn unmatched(&self, resources: &[Resource], expansion: &Expansion) -> Diagnostics {
        let is_unmatched = |patch: &&Patch| {
            !patch.matched_resource.load(Ordering::Relaxed) && !patch.matched_manifest.load(Ordering::Relaxed)
        };
        let remark = |patch: &Patch| {
            let message = format!("the patch for {} matches nothing", Target(&patch.target));
            if expansion.waits.iter().any(Wait::holds) {
                return Diagnostic::note(message + " yet; its target may be waiting");
            }
            let ids = || {
                resources
                    .iter()
                    .map(|resource| &resource.id)
                    .chain(expansion.manifests.iter().map(|manifest| &manifest.id))
            };
            let (kind, name) = (patch.target["kind"].text(), patch.target["name"].text());
            let near_kind = nearest(kind, ids().map(|id| id.kind.as_str())).filter(|near| *near != kind);
            let near_name = || {
                nearest(name, ids().filter(|id| id.kind == kind).map(|id| id.name.as_str()))
                    .filter(|near| *near != name)
            };
            let hint = near_kind
                .or_else(near_name)
                .map_or("correct its target, or remove it".to_owned(), |near| format!("did you mean `{near}`?"));
            Diagnostic::error(message).at(patch.target.origin).hint(hint)
        };
        self.0.iter().filter(is_unmatched).map(remark).collect()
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
