//! The project's patches. One whose target names a pack's kind applies to resources; any other, to manifests.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Expansion, Resource};
use crate::data::diagnostic::{Diagnostic, Diagnostics, Fault, Report, nearest};
use crate::data::node::{FieldPath, Node};
use crate::engine::project::{Project, Target};
use crate::kubernetes::merge::merge;
use crate::kubernetes::object::{ObjectId, is_encrypted};
use crate::kubernetes::schema::Schema;

struct Patch {
    target: Node,
    patch: Node,
    is_for_resources: bool,
    matched_resource: AtomicBool,
    matched_manifest: AtomicBool,
}

pub struct Patches(Vec<Patch>);

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Resource,
    Rendered,
    Passed,
    Held,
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
            let is_its_turn = match stage {
                Stage::Resource => patch.is_for_resources,
                // A pack may render its own kind, which has then been patched already.
                Stage::Rendered => !patch.matched_resource.load(Ordering::Relaxed),
                Stage::Passed => true,
                // It was patched before, so a label that a patch sets says nothing of whether this one is for it.
                Stage::Held => !patch.target["labels"].entries().iter().any(|label| self.set_label(&label.key)),
            };
            is_its_turn && Target(&patch.target).matches(id, cluster, object)
        };
        let matching: Vec<&Patch> = self.0.iter().filter(applies).collect();
        for patch in &matching {
            let matched = if stage == Stage::Resource { &patch.matched_resource } else { &patch.matched_manifest };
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
                *object = patched;
            }
            faults.extend(report.into_faults());
        }
        !matching.is_empty()
    }

    fn set_label(&self, key: &str) -> bool {
        self.0.iter().any(|patch| !patch.is_for_resources && patch.patch["metadata"]["labels"].get(key).is_some())
    }

    /// An error for each patch that matched nothing. While something waits, its target may be yet to come.
    pub fn unmatched(&self, resources: &[Resource], expansion: &Expansion) -> Diagnostics {
        let is_unmatched = |patch: &&Patch| {
            !patch.matched_resource.load(Ordering::Relaxed) && !patch.matched_manifest.load(Ordering::Relaxed)
        };
        let remark = |patch: &Patch| {
            let message = format!("the patch for {} matches nothing", Target(&patch.target));
            if !expansion.waits.is_empty() {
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
