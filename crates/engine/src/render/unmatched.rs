//! The patches and images that match nothing. That is judged over the whole fleet, and never for
//! what was inherited.

use std::cell::LazyCell;

use opless_data::diagnostic::{Diagnostic, Diagnostics, SHOWN, nearest, quote};
use opless_data::node::Node;
use opless_kubernetes::plural::guess_plural;
use opless_kubernetes::schema::table;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Expansion, Prepared, Settlement, Wait};
use crate::project::{ClusterProject, Project, Target};

/// An error for each. While something waits, what it would match may be yet to come.
pub fn unmatched(
    project: &Project,
    prepared: &Prepared,
    expansion: &Expansion,
    settlement: &Settlement,
) -> Diagnostics {
    let settings = &project.settings;
    // If a manifest is missing by mistake, that is the one thing to say.
    if settings.run.selected.is_some() || !settlement.refused_clusters().is_empty() {
        return misspelt_guards(project).collect();
    }
    let own = settings
        .parts
        .iter()
        .filter(|part| !part.is_inherited)
        .map(|part| (&part.document["patches"], &part.document["images"]));
    let stated: Vec<(&Node, &Node)> = own
        .chain(
            settings
                .parts
                .is_empty()
                .then_some((&settings.stated_for_all.patches, &settings.stated_for_all.images)),
        )
        .collect();
    let targets: FxHashSet<_> =
        prepared.patches.all().into_iter().flat_map(|patches| patches.matched()).collect();
    let images: FxHashSet<&str> =
        prepared.patches.all().into_iter().flat_map(|patches| patches.images.matched()).collect();

    let waits = expansion.waits.iter().any(Wait::holds);
    let ids = prepared
        .resources
        .iter()
        .map(|it| &it.id)
        .chain(expansion.manifests.iter().map(|it| &it.key.id));
    let names = LazyCell::new(|| {
        let mut names = FxHashMap::<&str, FxHashSet<&str>>::default();
        ids.for_each(|id| _ = names.entry(&id.kind).or_default().insert(&id.name));
        names
    });
    let near = |target: &Node| {
        let kind = target["kind"].text();
        let name = target["name"].text();
        let near_name =
            || nearest(name, names.get(kind)?.iter().copied()).filter(|near| *near != name);
        nearest(kind, names.keys().copied()).filter(|near| *near != kind).or_else(near_name)
    };
    let all = stated.iter().flat_map(|(patches, _)| patches.items()).map(|patch| &patch["target"]);
    let mut idle: Vec<&Node> = all.filter(|target| !targets.contains(&target.origin)).collect();
    // The search for a slip reads every name, so it is made only for the errors that are shown.
    idle.sort_by_cached_key(|it| {
        (project.sources.get(it.origin).map(|file| file.name.clone()), it.origin.offset())
    });
    idle.dedup_by(|a, b| a.origin == b.origin && a == b);
    let mut remarks: Diagnostics = misspelt_guards(project).collect();
    for (index, target) in idle.into_iter().enumerate() {
        let message = format!("the patch for {} matches nothing", Target(target));
        if waits {
            remarks.push(Diagnostic::note(message + " yet; its target may be waiting"));
            continue;
        }
        let hint = (index < SHOWN).then(|| near(target)).flatten();
        let hint = hint.map_or("correct its target, or remove it".to_owned(), |near| {
            format!("did you mean `{near}`?")
        });
        remarks.push(Diagnostic::error(message).at(target.origin).hint(hint));
    }
    for image in stated
        .iter()
        .flat_map(|(_, images)| images.entries())
        .filter(|image| !images.contains(image.key.as_str()))
    {
        let message = format!("no container runs the image {}", quote(&image.key));
        remarks.push(if waits {
            Diagnostic::note(message + " yet; its container may be waiting")
        } else {
            Diagnostic::error(message)
                .at(image.origin)
                .hint("write the name as the container does, without its tag; or remove the entry")
        });
    }
    remarks
}

/// An error for each target of `removal.protect` whose kind is a mistyped one, and so protects
/// nothing.
fn misspelt_guards(project: &Project) -> impl Iterator<Item = Diagnostic> {
    let error = move |own: ClusterProject, written: &Node| {
        let packs = || own.packs().map(|(_, pack)| pack);
        let expanded = packs().flat_map(|pack| &pack.kinds).map(|known| known.kind.as_str());
        let rendered = packs().flat_map(|pack| &pack.renders).map(|entry| entry.kind.text.as_str());
        let declared = own.objects.iter().map(|object| object["kind"].text());
        let built_in = table::kinds().iter().map(|known| known.kind);
        let kinds: Vec<&str> = built_in.chain(expanded).chain(rendered).chain(declared).collect();
        if kinds.contains(&written.text()) {
            return None;
        }
        let is_near = |form: &str| strsim::osa_distance(form, &written.text().to_lowercase()) <= 1;
        let meant = kinds
            .into_iter()
            .find(|kind| is_near(&kind.to_lowercase()) || is_near(&guess_plural(kind)))?;
        let error = Diagnostic::error(format!(
            "there is no kind {}, so this protects nothing",
            written.quoted()
        ));
        Some(error.at(written.origin).hint(format!("did you mean `{meant}`?")))
    };
    let selected = project.each().filter(|own| project.settings.is_selected(own.name));
    selected.flat_map(move |own| {
        own.settings.removal.protect.iter().filter_map(move |it| error(own, it.get("kind")?))
    })
}
