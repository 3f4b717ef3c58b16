//! The patches and image paths that match nothing. Each is judged if all the clusters that it is
//! for are selected.
//!
//! Two things excuse one: it is inherited, and so may be for another project; or a template waits
//! that has never finished, and so may give its target. Neither excuses a plain slip.

use std::cell::LazyCell;

use opless_data::diagnostic::{Diagnostic, Diagnostics, SHOWN, nearest};
use opless_data::node::Node;
use opless_data::words::is_slip;
use opless_kubernetes::selector::Selector;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{Expansion, Owner, Prepared, Settlement, Wait, unmatched_guards, unmatched_pins};
use crate::project::part::INHERITED_HINT;
use crate::project::{Part, Project, Settings, Target, UnitId};

/// What the settings are matched against.
pub(super) struct Matching<'a> {
    pub project: &'a Project,
    pub prepared: &'a Prepared,
    pub expansion: &'a Expansion,
    pub stated: Vec<Stated<'a>>,
    /// Those whose manifests are not known. What a template gave before is held, and so is matched.
    pub waits: Vec<&'a Wait>,
}

/// An error for each, or a note while what it would match may be yet to come.
pub fn unmatched(
    project: &Project,
    prepared: &Prepared,
    expansion: &Expansion,
    settlement: &Settlement,
) -> Diagnostics {
    let run = &project.settings.run;
    // If a manifest is missing by mistake, that is the one thing to say.
    let is_partial_base = run.is_base && run.selected.is_some();
    if is_partial_base || !settlement.refused_clusters().is_empty() {
        return Vec::new();
    }
    let waits = excusing_waits(project, expansion, settlement);
    let stated = stated(&project.settings);
    let matching = Matching { project, prepared, expansion, stated, waits };
    let mut remarks = matching.idle_patches();
    remarks.extend(matching.idle_image_paths());
    remarks.extend(unmatched_pins::check(&matching));
    remarks.extend(unmatched_guards::check(&matching, settlement));
    remarks
}

/// The waits of templates that may give more than is held for them.
fn excusing_waits<'a>(
    project: &Project,
    expansion: &'a Expansion,
    settlement: &Settlement,
) -> Vec<&'a Wait> {
    let mut waits: Vec<&Wait> = expansion.waits.iter().filter(|wait| wait.holds()).collect();
    if waits.is_empty() || project.settings.run.is_base {
        return waits;
    }
    let unexpanded = with_unexpanded_holds(project, expansion);
    // `prune` can take out a manifest while its template waits.
    let has_pruned = |wait: &Wait| {
        let page = settlement.ledger.pages.get(&wait.maker.resource.cluster);
        page.is_some_and(|page| !page.pruned.is_empty())
    };
    waits.retain(|wait| {
        !settlement.has_finished_before(wait)
            || unexpanded.contains(&wait.resource)
            || has_pruned(wait)
    });
    waits
}

/// The resources with a manifest that is held without its inner resource, which no patch then
/// meets.
fn with_unexpanded_holds(project: &Project, expansion: &Expansion) -> FxHashSet<usize> {
    let held = expansion.manifests.iter().filter_map(|manifest| {
        let Owner::HeldFor { resource } = manifest.owner else { return None };
        let maker = project.ledger.entry(&manifest.key)?.maker.as_ref()?;
        (!maker.inner.is_empty()).then_some(resource)
    });
    held.collect()
}

/// The names and the namespaces of all resources and manifests.
pub(super) struct KnownNames<'a> {
    by_kind: FxHashMap<&'a str, FxHashSet<&'a str>>,
    namespaces: FxHashSet<&'a str>,
}

impl<'a> KnownNames<'a> {
    pub fn new(matching: &Matching<'a>) -> KnownNames<'a> {
        let mut names =
            KnownNames { by_kind: FxHashMap::default(), namespaces: FxHashSet::default() };
        let resources = matching.prepared.resources.iter().map(|it| &it.id);
        for id in resources.chain(matching.expansion.manifests.iter().map(|it| &it.key.id)) {
            names.by_kind.entry(&id.kind).or_default().insert(&id.name);
            names.namespaces.insert(&id.namespace);
        }
        names
    }

    /// What the kind or the name of `target` may stand for.
    fn near(&self, target: &Node) -> Option<&'a str> {
        let kind = target["kind"].text();
        let name = target["name"].text();
        let near_name =
            || nearest(name, self.by_kind.get(kind)?.iter().copied()).filter(|near| *near != name);
        nearest(kind, self.by_kind.keys().copied()).filter(|near| *near != kind).or_else(near_name)
    }

    /// The name or the namespace that the one in `target` is a plain slip for.
    pub fn meant(&self, target: &Node) -> Option<&'a str> {
        let [name, namespace] = ["name", "namespace"].map(|key| target[key].text());
        if !namespace.is_empty() && !self.namespaces.contains(namespace) {
            return self.namespaces.iter().copied().filter(|it| is_slip(namespace, it)).min();
        } else if name.is_empty() || self.by_kind.values().any(|names| names.contains(name)) {
            return None;
        }
        let is_its_kind = |kind: &str| target["kind"].as_str().is_none_or(|own| own == kind);
        let of_kind = self.by_kind.iter().filter(|(kind, _)| is_its_kind(kind));
        of_kind.flat_map(|(_, names)| names).copied().filter(|it| is_slip(name, it)).min()
    }
}

impl<'a> Matching<'a> {
    /// The targets of the patches that are judged and picked nothing, in the order of their files.
    fn idle_targets(&self) -> Vec<(&'a Node, &Stated<'a>)> {
        let Project { settings, sources, .. } = self.project;
        let all = self.prepared.selected_patches(self.project);
        let matched: FxHashSet<_> = all.flat_map(|it| it.matched()).collect();
        let mut idle = Vec::new();
        for part in &self.stated {
            let targets = part.patches.items().iter().map(|patch| &patch["target"]);
            let own =
                targets.filter(|it| !matched.contains(&it.origin) && part.is_judged(it, settings));
            idle.extend(own.map(|target| (target, part)));
        }
        idle.sort_by_cached_key(|(it, _)| {
            (sources.get(it.origin).map(|file| file.name.clone()), it.origin.offset())
        });
        idle.dedup_by(|(a, _), (b, _)| a.origin == b.origin && a == b);
        idle
    }

    /// What a patch deletes is not held. So while its template waits, no patch meets it.
    fn may_delete_what_waits(&self, idle: &[(&Node, &Stated)]) -> bool {
        let idle: FxHashSet<_> = idle.iter().map(|(target, _)| target.origin).collect();
        let deletes = |patch: &Node| {
            patch["delete"].as_bool() == Some(true) && idle.contains(&patch["target"].origin)
        };
        self.expansion.waits.iter().any(Wait::holds)
            && self.stated.iter().flat_map(|part| part.patches.items()).any(deletes)
    }

    fn idle_patches(&self) -> Diagnostics {
        let names = LazyCell::new(|| KnownNames::new(self));
        let mut remarks = Vec::new();
        let idle = self.idle_targets();
        let may_be_deleted = self.may_delete_what_waits(&idle);
        for (target, part) in idle {
            let message = format!("the patch for {} matches nothing", Target(target));
            // Each search reads every name, so it is made only for the remarks that are shown.
            let is_shown = remarks.len() < SHOWN && !self.project.settings.run.is_base;
            let meant = is_shown.then(|| names.meant(target)).flatten();
            if meant.is_none() && part.is_inherited {
                continue;
            } else if meant.is_none() && (may_be_deleted || self.has_wait_for(part)) {
                remarks.push(Diagnostic::note(message + " yet; its target may be waiting"));
                continue;
            }
            let hint = match meant.or_else(|| is_shown.then(|| names.near(target)).flatten()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "correct its target, or remove it".to_owned(),
            };
            let error = Diagnostic::error(message).at(target.origin).hint(hint);
            remarks.push(error.maybe_hint(part.is_inherited.then(|| INHERITED_HINT.to_owned())));
        }
        remarks
    }

    fn idle_image_paths(&self) -> Diagnostics {
        let all = self.prepared.selected_patches(self.project);
        let matched: FxHashSet<_> = all.flat_map(|it| it.images.matched_paths()).collect();
        let is_judged = |part: &&Stated| {
            !part.is_inherited && part.is_judged(&Node::default(), &self.project.settings)
        };
        let entries = self.stated.iter().filter(is_judged).flat_map(|part| &part.image_paths);
        let remark = |entry: &&Node| {
            let message =
                format!("no {} has a string at {}", entry["kind"].quoted(), entry["path"].quoted());
            if !self.waits.is_empty() {
                return Diagnostic::note(message + " yet; its manifest may be waiting");
            }
            Diagnostic::error(message).at(entry.origin).hint("correct the entry, or remove it")
        };
        entries.filter(|entry| !matched.contains(&entry.origin)).map(remark).collect()
    }

    /// Whether one of the waits may give a manifest to a cluster of `stated`.
    pub fn has_wait_for(&self, stated: &Stated) -> bool {
        let is_near = |wait: &&&Wait| {
            [UnitId::ROOT, self.prepared.resources[wait.resource].unit].contains(&stated.unit())
        };
        let mut waits = self.waits.iter().filter(is_near);
        let Some(part) = stated.part.filter(|part| !part.is_for_all()) else {
            return waits.next().is_some();
        };
        let clusters = self.project.settings.fleet.clusters.iter();
        let own: Vec<_> = clusters.filter(|(_, it)| part.applies_to(&it.labels)).collect();
        let reaches =
            |wait: &&Wait| own.is_empty() || own.iter().any(|(name, _)| wait.reaches(name));
        waits.any(reaches)
    }
}

/// What one part of the project states.
pub(super) struct Stated<'a> {
    /// `None` in a project that has no parts.
    part: Option<&'a Part>,
    patches: &'a Node,
    image_paths: Vec<&'a Node>,
    pub images: &'a Node,
    /// The targets under `removal.protect`.
    pub guards: &'a [Node],
    pub is_inherited: bool,
    /// The described clusters that it applies to. They are listed only if some are selected.
    pub clusters: Vec<&'a SmolStr>,
}

/// Those of which this rendering has every unit that they reach.
pub(super) fn stated(settings: &Settings) -> Vec<Stated<'_>> {
    if settings.parts.is_empty() {
        let all = &settings.stated_for_all;
        return vec![Stated {
            part: None,
            patches: &all.patches,
            image_paths: all.image_paths.iter().map(|path| &path.written).collect(),
            images: &all.images,
            guards: &all.removal.protect,
            is_inherited: false,
            clusters: Vec::new(),
        }];
    }
    let mut all = Vec::new();
    for part in settings.parts.iter().filter(|part| settings.sees_all_of(part.unit)) {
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
            guards: part.document["removal"]["protect"].items(),
            is_inherited: part.is_inherited,
            clusters,
        });
    }
    all
}

impl Stated<'_> {
    pub fn unit(&self) -> UnitId {
        self.part.map_or(UnitId::ROOT, |part| part.unit)
    }

    /// Whether this rendering has all that `target` could match.
    pub fn is_judged(&self, target: &Node, settings: &Settings) -> bool {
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
