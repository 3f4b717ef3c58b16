//! Keeps the snapshots' `lastKnown`: takes the facts that a run last rendered from, and drops them once they are of no use.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::census::Census;
use super::observer::Observer;
use super::reaches;
use crate::data::diagnostic::Diagnostics;
use crate::data::node::Node;
use crate::engine::pack::Pack;
use crate::engine::project::Project;
use crate::engine::render::{self, Expansion, Prepared, Seen, Wait};
use crate::engine::snapshot::last_known::{Extent, fill, needed};
use crate::engine::snapshot::{ClusterState, Item, LastKnown, Mask};
use crate::kubernetes::object::{ObjectId, group_of};

pub struct Memory<'a> {
    project: &'a Project,
    prepared: &'a Prepared,
    /// By the cluster that the facts are of. Only the clusters that may remember are here.
    entries: BTreeMap<SmolStr, Vec<LastKnown>>,
    /// The resources that were run on the old facts.
    traced: BTreeSet<usize>,
}

impl<'a> Memory<'a> {
    /// Starts from what the old snapshots of `clusters` have.
    pub fn new(
        project: &'a Project,
        prepared: &'a Prepared,
        clusters: impl Iterator<Item = &'a SmolStr>,
    ) -> Memory<'a> {
        let entries = clusters.map(|cluster| {
            let old = project.observed.clusters.get(cluster).into_iter().flat_map(|state| state.last_known.values());
            (cluster.clone(), old.flatten().cloned().collect())
        });
        Memory { project, prepared, entries: entries.collect(), traced: BTreeSet::new() }
    }

    pub fn of(&self, cluster: &str) -> &[LastKnown] {
        self.entries.get(cluster).map_or(&[], Vec::as_slice)
    }

    /// Takes what the resources that wait in `expansion` rendered from before. False if that adds nothing.
    pub fn recall(&mut self, expansion: &Expansion, observers: &[Observer]) -> Result<bool, Diagnostics> {
        let remembers = |index: &usize| {
            let packs = self.project.with_used(self.prepared.resources[*index].pack);
            packs.iter().flat_map(|pack| &self.project.packs[*pack].observes).any(|kind| !kind.last_known.is_empty())
        };
        let waiting = expansion.waits.iter().map(|wait| wait.resource);
        let new: BTreeSet<usize> = waiting.filter(|index| !self.traced.contains(index)).filter(remembers).collect();
        if new.is_empty() || self.entries.is_empty() {
            return Ok(false);
        }
        let runs = render::finished_runs(self.project, self.prepared, &new);
        self.traced.extend(new);
        for observer in observers {
            let cluster = observer.cluster();
            let Some(entries) = self.entries.get_mut(cluster) else { continue };
            let today = observer.today()?;
            let mut sieve = Sieve {
                packs: &observer.reach.packs,
                today: today.clusters.get(cluster),
                sifted: FxHashMap::default(),
            };
            let mut by_run: BTreeMap<_, _> = entries.drain(..).map(|entry| (entry.run.clone(), entry)).collect();
            let uids: FxHashMap<_, _> = by_run.values().flat_map(|entry| entry.manifests.clone()).collect();
            for finished in &runs {
                let own = finished.facts.iter().filter(|seen| seen.cluster == *cluster);
                let items: BTreeMap<ObjectId, Node> =
                    own.flat_map(|seen| sieve.of_use(seen)).map(|item| (ObjectId::of(&item), item)).collect();
                let manifests = finished.manifests.iter().map(|it| (it.clone(), uids.get(it).cloned().flatten()));
                let items = items.into_values().collect();
                by_run.insert(
                    finished.run.clone(),
                    LastKnown { run: finished.run.clone(), manifests: manifests.collect(), items },
                );
            }
            // An item that was edited has a new name, and the entry under its old one has been taken over.
            let renewed: FxHashSet<_> =
                runs.iter().flat_map(|it| it.manifests.iter().map(move |own| (&it.run.template, own))).collect();
            let is_new: BTreeSet<_> = runs.iter().map(|finished| &finished.run).collect();
            let is_replaced = |entry: &LastKnown| {
                !is_new.contains(&entry.run)
                    && entry.run.item != render::EACH
                    && entry.manifests.keys().any(|own| renewed.contains(&(&entry.run.template, own)))
            };
            entries.extend(by_run.into_values().filter(|entry| !entry.items.is_empty() && !is_replaced(entry)));
        }
        Ok(!runs.is_empty())
    }

    /// Drops the entries of the runs whose manifests are all gone, or were created again. False if there are none.
    pub fn drop_gone(&mut self, censuses: &BTreeMap<&SmolStr, Census>) -> bool {
        let is_alive = |(cluster, id): &(SmolStr, ObjectId), uid: &mut Option<SmolStr>| match censuses.get(cluster) {
            Some(census) => match census.manifests.get(id).and_then(|sighting| sighting.uid.as_ref()) {
                Some(seen) => uid.get_or_insert_with(|| seen.clone()) == seen,
                None => !census.lacks(id),
            },
            None => {
                let inventory = self.project.observed.clusters.get(cluster).and_then(|state| state.inventory.as_ref());
                inventory.is_none_or(|inventory| inventory.entries().any(|(own, _)| own == id))
            }
        };
        let before: usize = self.entries.values().map(Vec::len).sum();
        for entries in self.entries.values_mut() {
            entries.retain_mut(|entry| {
                let alive = entry.manifests.iter_mut().map(|(it, uid)| usize::from(is_alive(it, uid))).sum::<usize>();
                alive > 0 || entry.manifests.is_empty()
            });
        }
        self.entries.values().map(Vec::len).sum::<usize>() < before
    }

    /// The entries of `cluster` to write: of each, only what `today` lacks. `packs` are those that reach it.
    pub fn lapsed(
        &self,
        cluster: &str,
        packs: &[&Pack],
        today: Option<&ClusterState>,
        expansion: &Expansion,
    ) -> Vec<LastKnown> {
        let entries = self.of(cluster);
        if entries.is_empty() {
            return Vec::new();
        }
        let mut waits = FxHashMap::<&SmolStr, Vec<&Wait>>::default();
        expansion.waits.iter().for_each(|wait| waits.entry(&wait.run.resource).or_default().push(wait));
        let rendered: FxHashSet<_> = expansion.manifests.iter().map(|it| (&it.cluster, &it.id)).collect();
        let is_wanted = |entry: &&LastKnown| {
            let mut own = waits.get(&entry.run.resource).into_iter().flatten();
            // A run that this checkout does not have keeps its values for as long as its manifests exist.
            let is_absent =
                !entry.manifests.is_empty() && !entry.manifests.keys().any(|(it, id)| rendered.contains(&(it, id)));
            is_absent || own.any(|wait| render::belongs_to(entry, &wait.run, &wait.prospects))
        };
        let lapsed = |entry: &LastKnown| {
            let items = entry.items.iter().filter_map(|old| {
                let id = ObjectId::of(old);
                let Some(fields) = fields(packs, &id) else {
                    return self.is_foreign(entry, cluster).then(|| old.clone());
                };
                match today.and_then(|state| state.get(&id)).map(Item::node) {
                    Some(today) => (fill(&today, old, &fields, Extent::Whole) != today).then(|| needed(old, &fields)),
                    None => Some(fill(&Default::default(), old, &fields, Extent::Whole)).filter(|old| !old.is_null()),
                }
            });
            Some(LastKnown { items: items.collect(), ..entry.clone() }).filter(|entry| !entry.items.is_empty())
        };
        let mut kept: Vec<LastKnown> = entries.iter().filter(is_wanted).filter_map(lapsed).collect();
        kept.sort_by(|a, b| a.run.cmp(&b.run));
        kept
    }

    /// Whether this checkout gives `cluster` no resource of `entry`, and so perhaps not its pack.
    fn is_foreign(&self, entry: &LastKnown, cluster: &str) -> bool {
        ObjectId::parse(&entry.run.resource).is_none_or(|id| {
            !render::removal::declared(&self.prepared.resources, &id)
                .iter()
                .any(|it| reaches(self.project, it, cluster))
        })
    }
}

/// Leaves out of what runs saw the objects that the cluster still has as they were. Each run may have seen a whole kind.
struct Sieve<'a> {
    packs: &'a [&'a Pack],
    today: Option<&'a ClusterState>,
    /// What is left of each shared answer, by its address.
    sifted: FxHashMap<usize, Vec<Node>>,
}

impl Sieve<'_> {
    fn of_use(&mut self, seen: &Seen) -> Vec<Node> {
        let has_lapsed = |old: &Node| {
            let id = ObjectId::of(old);
            let today = self.today.and_then(|state| state.get(&id)).map(Item::node);
            today.zip(fields(self.packs, &id)).is_none_or(|(today, fields)| {
                !seen.query.matches(&today) || fill(&today, old, &fields, Extent::Whole) != today
            })
        };
        let shared = seen.found.shared();
        let sift = || shared.iter().map(|hit| hit.item.node()).filter(has_lapsed).collect();
        let sifted = self.sifted.entry(shared.as_ptr().addr()).or_insert_with(sift);
        sifted.iter().cloned().chain(seen.found.changed().map(Item::node)).collect()
    }
}

/// The last known fields that any of `packs` names for the kind of `id`.
fn fields(packs: &[&Pack], id: &ObjectId) -> Option<Mask> {
    let mut fields = Mask::default();
    let kinds = packs.iter().flat_map(|pack| &pack.observes);
    kinds
        .filter(|it| it.kind == id.kind && group_of(&it.api_version) == id.group)
        .for_each(|it| fields.extend(&it.last_known));
    Some(fields).filter(|fields| !fields.is_empty())
}
