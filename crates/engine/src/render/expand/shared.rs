//! The manifests of templates with `shared: true`. Several resources may give one, if they agree.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{FieldPath, Node, Step};
use rustc_hash::FxHashMap;

use super::Expansion;
use crate::key::ObjectKey;
use crate::project::Project;
use crate::render::manifest::unstamped;
use crate::render::{Manifest, Resource, cross_checks};
use crate::template::StatusLine;

/// Keeps one of each shared manifest, and gives an error for each that differs from it.
pub fn merge(project: &Project, resources: &[Resource], expansion: &mut Expansion) -> Diagnostics {
    let mut copies = FxHashMap::<ObjectKey, Vec<Manifest>>::default();
    let mut keys = Vec::new();
    let is_shared = |it: &mut Manifest| it.is_shared && !it.key.id.name.is_empty();
    for manifest in expansion.manifests.extract_if(.., is_shared) {
        let same = copies.entry(manifest.key.clone()).or_default();
        keys.extend(same.is_empty().then(|| manifest.key.clone()));
        same.push(manifest);
    }
    let mut errors = Vec::new();
    for mut others in keys.iter().filter_map(|key| copies.remove(key)) {
        let mut kept = others.remove(keeper(project, resources, &others));
        let content = unstamped(kept.node());
        for other in others {
            let is_judged = [&kept, &other].iter().any(|it| project.settings.selects(it.unit));
            let path = difference(&content, &unstamped(other.node())).filter(|_| is_judged);
            errors.extend(path.map(|path| disagreement(project, resources, [&kept, &other], path)));
            kept.protection = kept.protection.max(other.protection);
            expansion.status_lines.extend(sharing(resources, &kept, &other));
        }
        expansion.manifests.push(kept);
    }
    errors
}

/// The position of the copy that goes into the output. It stays with the resource that the ledger
/// names, or at least in that unit, so that a new resource changes nothing.
fn keeper(project: &Project, resources: &[Resource], copies: &[Manifest]) -> usize {
    let Some(entry) = project.ledger.entry(&copies[0].key) else { return 0 };
    let is_maker = |copy: &Manifest| {
        let maker = entry.maker.as_ref().map(|maker| &maker.resource);
        copy.resource().map(|index| resources[index].key()).as_ref() == maker
    };
    let is_in_unit = |copy: &Manifest| *project.settings.units.name(copy.unit) == entry.unit;
    (copies.iter().position(|copy| is_in_unit(copy) && is_maker(copy)))
        .or_else(|| copies.iter().position(is_in_unit))
        .unwrap_or(0)
}

fn sharing(
    resources: &[Resource],
    kept: &Manifest,
    other: &Manifest,
) -> Option<(usize, StatusLine)> {
    let (owner, sharer) = kept.resource().zip(other.resource()).filter(|(a, b)| a != b)?;
    let text = format!("shares {} with {}", kept.key.id, resources[owner].id);
    Some((sharer, StatusLine { about: resources[sharer].key(), text }))
}

/// The first field in which `a` and `b` differ.
fn difference(a: &Node, b: &Node) -> Option<FieldPath> {
    if a == b {
        return None;
    }
    let below = |step: Step, a, b| Some([vec![step], difference(a, b)?.0].concat());
    let mut keys = a.entries().iter().chain(b.entries()).map(|entry| &entry.key);
    let mut items = a.items().iter().zip(b.items()).enumerate();
    let steps = (keys.find_map(|key| below(Step::Key(key.clone()), &a[&**key], &b[&**key])))
        .or_else(|| items.find_map(|(index, (a, b))| below(Step::Index(index), a, b)));
    Some(FieldPath(steps.unwrap_or_default()))
}

/// It shows no value, since one may be a secret.
fn disagreement(
    project: &Project,
    resources: &[Resource],
    both: [&Manifest; 2],
    path: FieldPath,
) -> Diagnostic {
    let [first, second] =
        both.map(|it| it.maker(resources).map(Resource::title).unwrap_or_default());
    let [here, there] = both.map(|it| cross_checks::declared_at(it, resources));
    let key = &both[0].key;
    let message = format!("{first} and {second} share {}, and differ in its `{path}`", key.id);
    let error = Diagnostic::error(message).at(there).labelled(here, "the other");
    let hint = "make the two resources agree, or set the field for both with a patch";
    project.settings.in_cluster(error.hint(hint), &key.cluster)
}
