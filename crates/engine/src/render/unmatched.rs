//! The patches and image paths that match nothing. Each is judged if all the clusters that it is
//! for are selected, and never if it was inherited.

use std::cell::LazyCell;

use opless_data::diagnostic::{Diagnostic, Diagnostics, SHOWN, nearest};
use opless_data::node::Node;
use opless_kubernetes::selector::Selector;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{Expansion, Prepared, Settlement, Wait, unmatched_pins};
use crate::project::{Part, Project, Settings, Target};

/// An error for each. While something waits, what it would match may be yet to come.
pub fn unmatched(
    project: &Project,
    prepared: &Prepared,
    expansion: &Expansion,
    settlement: &Settlement,
) -> Diagnostics {
    let settings = &project.settings;
    // If a manifest is missing by mistake, that is the one thing to say.
    let is_partial_base = settings.run.is_base && settings.run.selected.is_some();
    if is_partial_base || !settlement.refused_clusters().is_empty() {
        return Vec::new();
    }
    let stated: Vec<Stated> = stated(settings).into_iter().filter(|it| !it.is_inherited).collect();
    let targets: FxHashSet<_> =
        prepared.patches.all().into_iter().flat_map(|patches| patches.matched()).collect();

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
    let all = stated.iter().flat_map(|part| {
        let targets = part.patches.items().iter().map(|patch| &patch["target"]);
        targets.filter(|target| part.is_judged(target, settings)).map(move |target| (target, part))
    });
    let mut idle: Vec<_> = all.filter(|(target, _)| !targets.contains(&target.origin)).collect();
    // The search for a slip reads every name, so it is made only for the errors that are shown.
    idle.sort_by_cached_key(|(it, _)| {
        (project.sources.get(it.origin).map(|file| file.name.clone()), it.origin.offset())
    });
    idle.dedup_by(|(a, _), (b, _)| a.origin == b.origin && a == b);
    let mut remarks = Vec::new();
    for (index, (target, part)) in idle.into_iter().enumerate() {
        let message = format!("the patch for {} matches nothing", Target(target));
        if part.has_wait(settings, expansion) {
            remarks.push(Diagnostic::note(message + " yet; its target may be waiting"));
            continue;
        }
        let hint = (index < SHOWN).then(|| near(target)).flatten();
        let hint = hint.map_or("correct its target, or remove it".to_owned(), |near| {
            format!("did you mean `{near}`?")
        });
        remarks.push(Diagnostic::error(message).at(target.origin).hint(hint));
    }
    let waits = expansion.waits.iter().any(Wait::holds);
    remarks.extend(idle_image_paths(settings, prepared, &stated, waits));
    remarks.extend(unmatched_pins::check(project, prepared, expansion));
    remarks
}

/// What one part of the project states.
pub(super) struct Stated<'a> {
    /// `None` in a project that has no parts.
    part: Option<&'a Part>,
    patches: &'a Node,
    image_paths: Vec<&'a Node>,
    pub images: &'a Node,
    pub is_inherited: bool,
    /// The described clusters that it applies to. They are listed only if some are selected.
    pub clusters: Vec<&'a SmolStr>,
}

pub(super) fn stated(settings: &Settings) -> Vec<Stated<'_>> {
    if settings.parts.is_empty() {
        let all = &settings.stated_for_all;
        return vec![Stated {
            part: None,
            patches: &all.patches,
            image_paths: all.image_paths.iter().map(|path| &path.written).collect(),
            images: &all.images,
            is_inherited: false,
            clusters: Vec::new(),
        }];
    }
    let mut all = Vec::new();
    for part in settings.parts.iter() {
        let mut clusters = Vec::new();
        if settings.run.selected.is_some() {
            let own = settings.fleet.clusters.iter().filter(|(_, it)| part.applies_to(&it.labels));
            clusters.extend(own.map(|(name, _)| name));
        }
        all.push(Stated {
            part: Some(part),
            patches: &part.document["patches"],
            image_paths: part.document["imagePaths"].items().iter().collect(),
            images: &part.document["images"],
            is_inherited: part.is_inherited,
            clusters,
        });
    }
    all
}

impl Stated<'_> {
    /// Whether a template waits that may give one of its clusters a manifest.
    pub fn has_wait(&self, settings: &Settings, expansion: &Expansion) -> bool {
        let mut waits = expansion.waits.iter().filter(|wait| wait.holds());
        let Some(part) = self.part.filter(|part| !part.is_for_all()) else {
            return waits.next().is_some();
        };
        let clusters = settings.fleet.clusters.iter();
        let own: Vec<_> = clusters.filter(|(_, it)| part.applies_to(&it.labels)).collect();
        waits.any(|wait| own.is_empty() || own.iter().any(|(name, _)| wait.reaches(name)))
    }

    /// Whether this rendering has all that `target` could match.
    fn is_judged(&self, target: &Node, settings: &Settings) -> bool {
        if settings.run.selected.is_none() {
            return true;
        }
        let selector = target.get("clusters").and_then(|written| Selector::of(written).ok());
        let named = target["cluster"].as_str().map(|name| settings.own_name(name));
        let is_picked = |cluster: &&&SmolStr| {
            named.is_none_or(|name| name == cluster.as_str())
                && selector.as_ref().is_none_or(|it| it.picks(&settings.labels_of(cluster)))
        };
        let mut picked = self.clusters.iter().filter(is_picked).peekable();
        picked.peek().is_some() && picked.all(|cluster| settings.is_selected(cluster))
    }
}

fn idle_image_paths(
    settings: &Settings,
    prepared: &Prepared,
    stated: &[Stated],
    waits: bool,
) -> Diagnostics {
    let all = prepared.patches.all();
    let matched: FxHashSet<_> = all.iter().flat_map(|it| it.images.matched_paths()).collect();
    let judged = stated.iter().filter(|part| part.is_judged(&Node::default(), settings));
    let entries = judged.flat_map(|part| &part.image_paths);
    let remark = |entry: &&Node| {
        let message =
            format!("no {} has a string at {}", entry["kind"].quoted(), entry["path"].quoted());
        if waits {
            return Diagnostic::note(message + " yet; its manifest may be waiting");
        }
        Diagnostic::error(message).at(entry.origin).hint("correct the entry, or remove it")
    };
    entries.filter(|entry| !matched.contains(&entry.origin)).map(remark).collect()
}
