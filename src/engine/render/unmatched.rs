//! The patches and images that match nothing. That is judged over the whole fleet, and never for what was inherited.

use rustc_hash::FxHashSet;

use super::{Expansion, Prepared, Wait};
use crate::data::diagnostic::{Diagnostic, Diagnostics, nearest, quote};
use crate::data::node::Node;
use crate::engine::project::{Project, Target};

/// An error for each. While something waits, what it would match may be yet to come.
pub fn unmatched(project: &Project, prepared: &Prepared, expansion: &Expansion) -> Diagnostics {
    let settings = &project.settings;
    if settings.selected.is_some() {
        return Vec::new();
    }
    let own = settings
        .parts
        .iter()
        .filter(|part| !part.is_inherited)
        .map(|part| (&part.document["patches"], &part.document["images"]));
    let stated: Vec<(&Node, &Node)> =
        own.chain(settings.parts.is_empty().then_some((&settings.patches, &settings.images))).collect();
    let targets: FxHashSet<_> = prepared.patches.all().flat_map(|patches| patches.matched()).collect();
    let images: FxHashSet<&str> = prepared.patches.all().flat_map(|patches| patches.images.matched()).collect();

    let waits = expansion.waits.iter().any(Wait::holds);
    let ids = || prepared.resources.iter().map(|it| &it.id).chain(expansion.manifests.iter().map(|it| &it.id));
    let mut remarks = Vec::new();
    for target in stated.iter().flat_map(|(patches, _)| patches.items()).map(|patch| &patch["target"]) {
        if targets.contains(&target.origin) {
            continue;
        }
        let message = format!("the patch for {} matches nothing", Target(target));
        if waits {
            remarks.push(Diagnostic::note(message + " yet; its target may be waiting"));
            continue;
        }
        let (kind, name) = (target["kind"].text(), target["name"].text());
        let near_kind = nearest(kind, ids().map(|id| id.kind.as_str())).filter(|near| *near != kind);
        let near_name = || {
            nearest(name, ids().filter(|id| id.kind == kind).map(|id| id.name.as_str())).filter(|near| *near != name)
        };
        let hint = near_kind
            .or_else(near_name)
            .map_or("correct its target, or remove it".to_owned(), |near| format!("did you mean `{near}`?"));
        remarks.push(Diagnostic::error(message).at(target.origin).hint(hint));
    }
    for image in
        stated.iter().flat_map(|(_, images)| images.entries()).filter(|image| !images.contains(image.key.as_str()))
    {
        let message = format!("no container runs the image {}", quote(&image.key));
        remarks.push(match waits {
            true => Diagnostic::note(message + " yet; its container may be waiting"),
            false => Diagnostic::error(message)
                .at(image.origin)
                .hint("write the name as the container does, without its tag; or remove the entry"),
        });
    }
    remarks
}
