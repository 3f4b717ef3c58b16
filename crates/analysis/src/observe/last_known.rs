//! Keeps the snapshots' `lastKnown`: takes the facts that a run last rendered from, and drops them
//! once they are of no use.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_engine::ledger::Ledger;
use opless_engine::pack::Pack;
use opless_engine::project::Project;
use opless_engine::render::{self, Expansion, FinishedRun, Prepared, Seen};
use opless_engine::snapshot::last_known::{Extent, fill, needed};
use opless_engine::snapshot::{ClusterState, Item, LastKnown, Mask, RunId};
use opless_kubernetes::object::{ObjectId, group_of};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::observer::Observer;

pub struct LastKnownFacts<'a> {
    project: &'a Project,
    prepared: &'a Prepared,
    /// By the cluster that the facts are of. Only the clusters that may remember are here.
    entries: BTreeMap<SmolStr, Vec<LastKnown>>,
    /// The resources that were run on the old facts.
    traced: BTreeSet<usize>,
}

/// What tells which entries are still of use.
pub struct InUse<'a> {
    waiting: FxHashSet<&'a RunId>,
    rendered: FxHashSet<(&'a SmolStr, &'a ObjectId)>,
    ledger: &'a Ledger,
}

impl<'a> InUse<'a> {
    pub fn new(expansion: &'a Expansion, ledger: &'a Ledger) -> InUse<'a> {
        let waiting = expansion.waits.iter().map(|wait| &wait.run).collect();
        let rendered = expansion.manifests.iter().filter(|manifest| manifest.held.is_none());
        InUse {
            waiting,
            rendered: rendered.map(|manifest| (&manifest.key.cluster, &manifest.key.id)).collect(),
            ledger,
        }
    }

    /// A run that this checkout does not have keeps its facts for as long as the ledger has its
    /// manifests.
    fn has(&self, entry: &LastKnown) -> bool {
        let is_absent = !entry.manifests.is_empty()
            && entry.manifests.iter().all(|key| !self.rendered.contains(&(&key.cluster, &key.id)))
            && entry.manifests.iter().any(|key| self.ledger.entry(key).is_some());
        is_absent || (self.waiting.contains(&entry.run) && entry.is_in(self.ledger))
    }
}

impl<'a> LastKnownFacts<'a> {
    /// Starts from what the old snapshots of `clusters` have.
    pub fn new(
        project: &'a Project,
        prepared: &'a Prepared,
        clusters: impl Iterator<Item = &'a SmolStr>,
    ) -> Self {
        let entries = clusters.map(|cluster| {
            let old = project
                .observed
                .clusters
                .get(cluster)
                .into_iter()
                .flat_map(|state| state.last_known.values());
            (
                cluster.clone(),
                old.flatten().filter(|entry| entry.is_in(&project.ledger)).cloned().collect(),
            )
        });
        LastKnownFacts { project, prepared, entries: entries.collect(), traced: BTreeSet::new() }
    }

    pub fn of(&self, cluster: &str) -> &[LastKnown] {
        self.entries.get(cluster).map_or(&[], Vec::as_slice)
    }

    /// Takes what the resources that wait in `expansion` rendered from before. False if that adds
    /// nothing.
    pub fn recall(
        &mut self,
        expansion: &Expansion,
        observers: &[Observer],
    ) -> Result<bool, Diagnostics> {
        let remembers = |index: &usize| {
            let packs = self.project.with_used(self.prepared.resources[*index].pack);
            packs
                .iter()
                .flat_map(|pack| &self.project.packs[*pack].observes)
                .any(|kind| !kind.last_known.is_empty())
        };
        let waiting = expansion.waits.iter().map(|wait| wait.resource);
        let new: BTreeSet<usize> =
            waiting.filter(|index| !self.traced.contains(index)).filter(remembers).collect();
        if new.is_empty() || self.entries.is_empty() {
            return Ok(false);
        }
        let runs = render::finished_runs(self.project, self.prepared, &new);
        self.traced.extend(new);
        let mut by_cluster = FxHashMap::<&SmolStr, Vec<&FinishedRun>>::default();
        for run in &runs {
            for cluster in run.facts.iter().map(|seen| &seen.cluster).collect::<BTreeSet<_>>() {
                by_cluster.entry(cluster).or_default().push(run);
            }
        }
        for observer in observers {
            if let Some(entries) = self.entries.get_mut(observer.cluster())
                && let Some(runs) = by_cluster.get(observer.cluster())
            {
                renew(entries, runs, observer)?;
            }
        }
        Ok(!runs.is_empty())
    }

    /// The entries of a cluster to write: of each, only what `today` lacks.
    pub fn lapsed(
        &self,
        observer: &Observer,
        today: Option<&ClusterState>,
        in_use: &InUse,
    ) -> Vec<LastKnown> {
        let lapsed = |entry: &LastKnown| {
            let items = entry.items.iter().filter_map(|old| {
                let id = ObjectId::of(old);
                let Some(fields) = fields(&observer.reach.packs, &id) else {
                    // The resource is missing from this checkout, and its pack may be too.
                    return (!in_use.waiting.contains(&entry.run)).then(|| old.clone());
                };
                match today.and_then(|state| state.get(&id)).map(Item::node) {
                    Some(today) => (fill(&today, old, &fields, Extent::Whole) != today)
                        .then(|| needed(old, &fields)),
                    None => Some(fill(&Default::default(), old, &fields, Extent::Whole))
                        .filter(|old| !old.is_null()),
                }
            });
            LastKnown { items: items.collect(), ..entry.clone() }
        };
        let entries = self.of(observer.cluster()).iter().filter(|entry| in_use.has(entry));
        let mut kept: Vec<LastKnown> =
            entries.map(lapsed).filter(|entry| !entry.items.is_empty()).collect();
        kept.sort_by(|a, b| a.run.cmp(&b.run));
        kept
    }
}

/// Gives each of `runs` an entry with what it saw of the observer's cluster.
fn renew(
    entries: &mut Vec<LastKnown>,
    runs: &[&FinishedRun],
    observer: &Observer,
) -> Result<(), Diagnostics> {
    let cluster = observer.cluster();
    let today = observer.today()?;
    let mut sieve = Sieve {
        packs: &observer.reach.packs,
        today: today.clusters.get(cluster),
        sifted: FxHashMap::default(),
    };
    // An item that was edited has a new name, and takes over the entry under its old one.
    let names: FxHashSet<&RunId> = runs.iter().map(|finished| &finished.run).collect();
    let given: FxHashSet<_> =
        runs.iter().flat_map(|it| it.manifests.iter().map(|key| (&it.run.template, key))).collect();
    entries.retain(|entry| {
        let is_given =
            || entry.manifests.iter().any(|key| given.contains(&(&entry.run.template, key)));
        !names.contains(&entry.run) && (entry.run.item == render::EACH || !is_given())
    });
    for finished in runs {
        let own = finished.facts.iter().filter(|seen| seen.cluster == *cluster);
        let items: BTreeMap<ObjectId, Node> = own
            .flat_map(|seen| sieve.of_use(seen))
            .map(|item| (ObjectId::of(&item), item))
            .collect();
        if !items.is_empty() {
            let manifests = finished.manifests.iter().cloned().collect();
            entries.push(LastKnown {
                run: finished.run.clone(),
                manifests,
                items: items.into_values().collect(),
            });
        }
    }
    Ok(())
}

/// Leaves out of what runs saw the objects that the cluster still has as they were. Each run may
/// have seen a whole kind.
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
