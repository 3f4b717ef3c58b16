//! The one step that decides what may leave a cluster, for every way out. It keeps unless it has a reason.
//!
//! Each manifest that exists and is not rendered now is held, removed with a reason, or an error. `docs/loop.md` has
//! the table.

mod existing;
mod fleet;
mod guards;
mod hold;
mod reasons;
mod unexpanded;
mod unknown;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

pub use existing::{
    HeldFrom, NoOutput, Previous, PreviousManifest, PreviousOutput, Wanted, in_snapshots, is_namesake, is_predecessor,
};
pub use guards::picks;
pub use reasons::{Reasons, declared};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
pub use unexpanded::{unexpanded, unexpanded_in};

use super::prospect::Prospects;
use super::{Destination, Expansion, Manifest, Options, Prepared, Resource, Wait};
use crate::data::diagnostic::{Diagnostic, Diagnostics, count};
use crate::data::node::Node;
use crate::engine::project::{Project, Target};
use crate::kubernetes::object::{self, ObjectId};

const WAY_OUT: &str = "name it under `removal.allow` in opless.yaml, or pass `--allow-prune`";

/// A manifest that exists and leaves the output.
#[derive(Clone)]
pub struct Removal {
    pub cluster: SmolStr,
    pub id: ObjectId,
    /// Completes "it is removed, since".
    pub reason: String,
    previous: PreviousManifest,
}

#[derive(Default)]
pub struct Decision {
    pub held: Vec<Manifest>,
    /// Sorted by cluster and identity.
    pub removals: Vec<Removal>,
    /// What the output folder must go on remembering of the clusters in which something is held.
    pub picked_by: BTreeMap<SmolStr, Vec<String>>,
    pub diagnostics: Diagnostics,
}

pub struct Step<'a> {
    pub project: &'a Project,
    pub prepared: &'a Prepared,
    pub expansion: &'a Expansion,
    pub options: &'a Options,
    /// The clusters that have a resource or a manifest, or that a waiting run could give one to.
    pub clusters: &'a BTreeSet<SmolStr>,
}

type Existing = BTreeMap<(SmolStr, ObjectId), PreviousManifest>;

impl Step<'_> {
    pub fn decide(&self, output: &dyn PreviousOutput) -> Result<Decision, Diagnostics> {
        let (prospects, unexpanded) =
            (Prospects::new(&self.expansion.waits, &self.prepared.resources), unexpanded(self.project, self.prepared));
        let (mut previous, existing) = self.existing(output, &unexpanded)?;
        let mut decision = Decision { diagnostics: std::mem::take(&mut previous.remarks), ..Decision::default() };
        let (mut accounted, mut used, mut guarded) = (BTreeSet::new(), FxHashSet::default(), Vec::new());
        let mut orphans = BTreeMap::<&ObjectId, Vec<&ObjectId>>::new();
        let exists = |cluster: &SmolStr, id: &ObjectId| existing.contains_key(&(cluster.clone(), id.clone()));

        for ((cluster, id), old) in &existing {
            let source = old.source.as_ref();
            let (allow, patches) =
                (self.project.of(cluster).settings.removal.allow.iter(), self.prepared.patches.of(cluster));
            let allowing: Vec<&Node> =
                allow.filter(|it| picks(it, cluster, id, old.makers(), old.node()) == Some(true)).collect();
            used.extend(allowing.iter().map(|target| target.origin));
            let is_allowed = self.options.allow_prune || !allowing.is_empty();
            let is_here = |source: &ObjectId| self.declared(source).iter().any(|resource| resource.cluster == *cluster);
            let lost_its_pack = source.filter(|source| unexpanded.contains_key(source) && !is_here(source));
            let candidate = prospects.holder(cluster, id, old.makers(), &exists);
            accounted.extend(candidate.map(|candidate| candidate.wait.resource));
            let candidate = candidate.filter(|it| !patches.deletes_held(it.prospect, id, cluster, old.node()));
            let reason = match (candidate, &old.content, lost_its_pack) {
                (Some(candidate), Some(content), _) => {
                    decision.held.extend(self.hold(candidate, cluster, content.clone(), &mut decision.diagnostics));
                    continue;
                }
                (Some(candidate), None, _) if !is_allowed => {
                    decision
                        .diagnostics
                        .push(old.damage.clone().unwrap_or_else(|| self.cannot_hold(candidate, cluster, id)));
                    continue;
                }
                (Some(candidate), None, _) => {
                    let note = format!("{} is left out, and will be pruned", self.name(cluster, id));
                    decision.diagnostics.push(Diagnostic::note(note));
                    format!("{}, and its removal is allowed", self.why(candidate.wait))
                }
                (None, _, Some(source)) => {
                    if !is_allowed && self.leaves_now(cluster, old, &previous) {
                        orphans.entry(source).or_default().push(id);
                    }
                    format!("no pack expands {source} any more")
                }
                (None, ..) => {
                    guarded.extend(
                        (!is_allowed && self.leaves_now(cluster, old, &previous)).then_some(decision.removals.len()),
                    );
                    let deleting = patches.deleting(id, cluster, old.node(), source);
                    match deleting
                        .iter()
                        .any(|target| picks(target, cluster, id, old.makers(), old.node()) == Some(true))
                    {
                        true => "a patch deletes it".to_owned(),
                        false => reasons::reason(&self.prepared.resources, cluster, source),
                    }
                }
            };
            decision.removals.push(Removal { cluster: cluster.clone(), id: id.clone(), reason, previous: old.clone() });
        }
        // A patch that moves a held manifest may find it in both places, until the old one is pruned.
        let mut seen = FxHashSet::default();
        decision.held.sort_by_key(|held| held.held);
        decision.held.retain(|held| seen.insert((held.cluster.clone(), held.id.clone())));

        let errors = &mut decision.diagnostics;
        errors.extend(orphans.into_iter().map(|(source, ids)| lost_its_pack(unexpanded[source], &ids)));
        let guarded: Vec<&Removal> = guarded.into_iter().map(|index| &decision.removals[index]).collect();
        errors.extend(self.guard(&guarded, &decision.held, &|cluster| self.count(cluster, &previous, &existing)));
        let by_cluster = guarded.chunk_by(|a, b| a.cluster == b.cluster);
        errors.extend(by_cluster.filter_map(|same| self.left_behind(same, &previous, &decision.held)));
        if !self.options.allow_prune {
            errors.extend(self.renamed_cluster(output, &previous, &prospects)?);
            errors.extend(self.unknown_waits(&previous, &accounted));
            errors.extend(self.unobserved_waits(&existing, &accounted));
            errors.extend(self.unknown_inputs(&previous));
        }
        let unused = self.project.settings.removal.allow.iter().filter(|target| !used.contains(&target.origin));
        errors.extend(
            unused.filter(|_| self.options.cluster.is_none() && self.project.settings.selected.is_none()).map(
                |target| {
                    let message =
                        format!("`removal.allow` names {}, and nothing of that kind is being removed", Target(target));
                    Diagnostic::note(message).at(target.origin).hint("the entry can be deleted")
                },
            ),
        );
        let holds =
            |cluster: &SmolStr| !self.options.allow_prune && decision.held.iter().any(|it| it.cluster == *cluster);
        decision.picked_by = previous.picked_by.into_iter().filter(|(cluster, _)| holds(cluster)).collect();
        Ok(decision)
    }

    /// The previous output, and what exists anywhere and is not rendered now.
    fn existing(
        &self,
        output: &dyn PreviousOutput,
        unexpanded: &FxHashMap<ObjectId, &Node>,
    ) -> Result<(Previous, Existing), Diagnostics> {
        let (project, waits) = (self.project, || self.expansion.waits.iter().filter(|wait| wait.holds()));
        // A resource that passes through takes the place even of a manifest with its own identity, so that one is lost too.
        let is_bare = |it: &Manifest| {
            it.resource.is_none() && unexpanded.contains_key(&it.id) && object::source_of(&it.node).is_none()
        };
        let rendered: Vec<&Manifest> = self.expansion.manifests.iter().filter(|manifest| !is_bare(manifest)).collect();
        let mut previous = output.read(&Wanted {
            project,
            clusters: self.clusters,
            selected: self.options.cluster.as_deref(),
            is_everywhere: false,
            rendered: &rendered,
            must_be_whole: waits().next().is_some() || !unexpanded.is_empty(),
        })?;
        let mut existing = std::mem::take(&mut previous.manifests);
        if existing.is_empty() && project.observed.clusters.is_empty() {
            return Ok((previous, existing));
        }
        let is_rendered: LazyCell<FxHashSet<(&str, &ObjectId)>, _> =
            LazyCell::new(|| rendered.iter().map(|it| (it.cluster.as_str(), &it.id)).collect());
        // The folder was not written with the values of `--set`, so it is not what this output synced.
        let distrusts_folder = self.options.destination != Destination::Folder && !project.settings.set.is_empty();
        for old in existing.values_mut().filter(|_| distrusts_folder && self.options.destination == Destination::Plugin)
        {
            old.content = None;
        }
        for (cluster, state) in project.observed.clusters.iter().filter(|(cluster, _)| self.is_selected(cluster)) {
            let is_wanted = |id: &ObjectId| !is_rendered.contains(&(cluster.as_str(), id));
            let is_declared = |source: &ObjectId| !self.declared(source).is_empty() || unexpanded.contains_key(source);
            for (id, old) in in_snapshots(state, &is_wanted, &is_declared) {
                let known = existing.entry((cluster.clone(), id)).or_default();
                known.content.take_if(|_| distrusts_folder && old.content.is_some());
                known.complete(old);
            }
        }
        for wait in waits() {
            for ((cluster, id), prospect) in wait.prospects.iter().filter_map(|it| Some((it.exact()?, it))) {
                let live = project.observed.clusters.get(&cluster).and_then(|state| state.get(&id));
                let live = live.filter(|live| live.extra.is_none() && self.is_selected(&cluster)).map(|it| it.node());
                let makers = || std::iter::once(&self.prepared.resources[wait.resource].id).chain(&prospect.through);
                if let Some(live) = live.filter(|live| makers().any(|maker| is_predecessor(live, maker))) {
                    existing.entry((cluster, id)).or_default().complete(PreviousManifest::of_live(&live));
                }
            }
        }
        let bare: FxHashSet<_> =
            self.expansion.manifests.iter().filter(|it| is_bare(it)).map(|it| (&it.cluster, &it.id)).collect();
        existing.retain(|(cluster, id), old| {
            let lost_its_pack = old.source.as_ref().is_some_and(|source| unexpanded.contains_key(source));
            !is_rendered.contains(&(cluster.as_str(), id)) && (lost_its_pack || !bare.contains(&(cluster, id)))
        });
        Ok((previous, existing))
    }

    /// False for a manifest that has left the output folder already, and that only an inventory still lists.
    fn leaves_now(&self, cluster: &str, old: &PreviousManifest, previous: &Previous) -> bool {
        old.is_in_output || self.options.destination != Destination::Folder || !previous.counts.contains_key(cluster)
    }

    /// How many manifests `cluster` is known to have.
    fn count(&self, cluster: &str, previous: &Previous, existing: &Existing) -> usize {
        let inventory = self.project.observed.clusters.get(cluster).and_then(|state| state.inventory.as_ref());
        let rendered = || self.expansion.manifests.iter().filter(|it| it.cluster == cluster).count();
        let known = previous.counts.get(cluster).copied().or(inventory.map(|inventory| inventory.entries().count()));
        known.unwrap_or_else(|| rendered() + existing.keys().filter(|(own, _)| own == cluster).count())
    }

    fn is_selected(&self, cluster: &str) -> bool {
        self.options.cluster.as_ref().is_none_or(|selected| selected == cluster)
            && self.project.settings.is_selected(cluster)
    }

    fn declared(&self, id: &ObjectId) -> &[Resource] {
        declared(&self.prepared.resources, id)
    }

    /// An object in a message.
    fn name(&self, cluster: &str, id: &ObjectId) -> String {
        if cluster == self.project.settings.cluster { id.to_string() } else { format!("{id} in cluster {cluster}") }
    }

    fn why(&self, wait: &Wait) -> String {
        format!("{} waits ({})", wait.waiter(&self.prepared.resources).title(), wait.reason)
    }
}

fn lost_its_pack(object: &Node, ids: &[&ObjectId]) -> Diagnostic {
    let (id, manifests, first) = (ObjectId::of(object), count(ids.len(), "manifest"), ids[0]);
    let message = format!("no pack expands {id} any more, so its {manifests} would be pruned, {first} among them");
    let hint = "add its pack to `packs`; or pass `--allow-prune` to hand it over to an operator";
    Diagnostic::error(message).at(object["kind"].origin).hint(hint)
}
