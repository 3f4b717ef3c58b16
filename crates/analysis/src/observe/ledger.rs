//! What `observe` does to the ledger. It renders the same repo on the old facts and on the new, so
//! all that differs between the two is the facts' doing, and needs no person.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::key::ObjectKey;
use opless_engine::ledger::{Hold, Ledger, Page};
use opless_engine::project::Project;
use opless_engine::removal::{Removal, RemovalStage};
use opless_engine::render::past::{self, CopyKey, LastOutput};
use opless_engine::render::{self, Expansion, Manifest, Options, Past, Prepared, Settlement};
use opless_engine::snapshot::Observed;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// What the project gives on one set of facts.
pub struct Side {
    pub expansion: Expansion,
    pub settlement: Settlement,
}

pub struct Bookkeeper<'a> {
    project: &'a Project,
    prepared: &'a Prepared,
    /// As the command line selects clusters.
    selection: &'a Options,
    /// The same, but for every cluster that the facts may reach.
    options: Options,
    history: &'a dyn Past,
    pub before: Side,
    /// The selected clusters whose output is refused even on the old facts. Their files may have a
    /// mistake, so nothing is concluded from what those give.
    refused: BTreeSet<SmolStr>,
    /// What the new facts are compared with.
    ledger: Ledger,
    /// What the new facts no longer give, and whether it was taken out or else held.
    lapsed: BTreeMap<ObjectKey, bool>,
}

impl<'a> Bookkeeper<'a> {
    pub fn new(
        project: &'a Project,
        prepared: &'a Prepared,
        selection: &'a Options,
        history: &'a dyn Past,
    ) -> Self {
        let options =
            Options { record_lookups: true, covers_unselected: true, ..selection.clone() };
        let before =
            render_side(project, prepared, &options, &project.observed, (&project.ledger, history));
        let mut refused: BTreeSet<SmolStr> =
            before.settlement.refused_clusters().into_iter().cloned().collect();
        refused.retain(|cluster| selection.covers(project, cluster));
        // A stored page can be out of date, as after a merge. What the old facts give is what the
        // cluster has now.
        let mut ledger = (*project.ledger).clone();
        for (cluster, page) in &before.settlement.ledger.pages {
            if !refused.contains(cluster) || !ledger.pages.contains_key(cluster) {
                ledger.pages.insert(cluster.clone(), page.clone());
            }
        }
        let lapsed = BTreeMap::new();
        Bookkeeper {
            project,
            prepared,
            selection,
            options,
            history,
            before,
            refused,
            ledger,
            lapsed,
        }
    }

    /// Names what the new facts take away, since no person confirms that.
    pub fn notes(&self) -> impl Iterator<Item = Diagnostic> {
        self.lapsed.iter().map(|(key, is_removed)| {
            let name = self.project.name_of(key);
            let result = if *is_removed { "removed" } else { "held until `opless prune`" };
            Diagnostic::note(format!("the new facts do not give {name}, so it is {result}"))
        })
    }

    pub fn render(&self, observed: &Arc<Observed>) -> Side {
        render_side(self.project, self.prepared, &self.options, observed, (&self.ledger, self))
    }

    /// Takes out or holds each entry that the new facts no longer give. False if there is none.
    pub fn follow_facts(&mut self, after: &Side) -> bool {
        let listed = after
            .settlement
            .removals
            .iter()
            .filter(|removal| removal.stage == RemovalStage::Listed);
        let listed: Vec<&Removal> = listed.collect();
        if listed.is_empty() {
            return false;
        }
        let given: FxHashMap<_, _> = self
            .before
            .expansion
            .manifests
            .iter()
            .map(|it| ((&it.key.cluster, &it.key.id), it))
            .collect();
        let mut changes = Vec::new();
        for same in listed.chunk_by(|a, b| a.key.cluster == b.key.cluster) {
            let lapsed = same
                .iter()
                .filter_map(|it| Some((*it, *given.get(&(&it.key.cluster, &it.key.id))?)));
            changes.extend(self.judge(&lapsed.collect::<Vec<_>>(), after));
        }
        let mut has_changed = false;
        for (key, may_go) in changes {
            self.lapsed.insert(key.clone(), may_go);
            let page = self.ledger.pages.entry(key.cluster).or_default();
            if may_go {
                has_changed |= page.remove(&key.id).is_some();
            } else if let Some(entry) = page.entries.get_mut(&key.id) {
                has_changed |= entry.hold.replace(Hold::UntilPrune) != Some(Hold::UntilPrune);
            }
        }
        has_changed
    }

    /// Whether each of `lapsed`, which are of one cluster, may go. Each comes with its old
    /// manifest.
    fn judge(&self, lapsed: &[(&Removal, &Manifest)], after: &Side) -> Vec<(ObjectKey, bool)> {
        let Some((first, _)) = lapsed.first() else { return Vec::new() };
        let cluster = &first.key.cluster;
        let existing = self.ledger.pages.get(cluster).map_or(0, |page| page.entries.len());
        let limit = self.project.of(cluster).settings.removal.limit;
        let is_open = !self.refused.contains(cluster)
            && !limit.is_some_and(|it| it.is_exceeded(lapsed.len(), existing));
        let may_go = |removal: &Removal, old| {
            is_open && !removal.is_protected() && self.left_by_facts(old, after)
        };
        lapsed.iter().map(|(removal, old)| (removal.key.clone(), may_go(removal, old))).collect()
    }

    /// Whether the repo as it is now gave `old`. If that was held, an edit during the wait may be
    /// what takes it away, and only a person can confirm an edit.
    fn left_by_facts(&self, old: &Manifest, after: &Side) -> bool {
        let Some(held) = &old.held else { return true };
        let Some(resource) = old.resource().map(|index| &self.prepared.resources[index]) else {
            return false;
        };
        held.is_waiting
            && held.inputs == Some(past::inputs_digest(self.project, Some(resource)))
            && !after.expansion.has_read_declared(&self.project.with_used(resource.pack))
    }

    /// The pages to write. A cluster that is not selected, or that is refused, gets only what the
    /// facts change. `observed` are the clusters whose snapshots are written.
    pub fn finish<'c>(
        &self,
        after: Settlement,
        observed: impl Iterator<Item = &'c SmolStr>,
    ) -> Ledger {
        let empty = Page::default();
        let mut ledger = after.ledger;
        for (cluster, page) in &mut ledger.pages {
            if self.refused.contains(cluster) || !self.selection.covers(self.project, cluster) {
                let stored = self.project.ledger.pages.get(cluster).unwrap_or(&empty);
                *page = stored.merged(
                    self.before.settlement.ledger.pages.get(cluster).unwrap_or(&empty),
                    page,
                );
            }
        }
        let is_wanted = |cluster: &SmolStr, page: &Page| {
            self.selection.covers(self.project, cluster) || *page != empty
        };
        ledger.pages.retain(|cluster, page| {
            is_wanted(cluster, page) || self.project.ledger.pages.contains_key(cluster)
        });
        for cluster in observed {
            let page = ledger.pages.entry(cluster.clone()).or_default();
            page.is_observed = true;
            if !self.refused.contains(cluster) {
                page.layers.extend(self.project.layers_of(cluster));
            }
        }
        ledger
    }

    fn outputs_on_old_facts(&self, wanted: &BTreeSet<CopyKey>) -> BTreeMap<CopyKey, LastOutput> {
        let old = &self.before.expansion;
        let is_valid = |manifest: &&Manifest| {
            manifest.resource().is_none_or(|index| !old.faulty.contains(&index))
        };
        past::last_outputs(
            self.project,
            &self.prepared.resources,
            old.manifests.iter().filter(is_valid),
            wanted,
        )
    }
}

/// The facts that are being replaced come before git's history, unless the files may say something
/// that no cluster was given.
impl Past for Bookkeeper<'_> {
    fn last_outputs(&self, wanted: &BTreeSet<CopyKey>) -> BTreeMap<CopyKey, LastOutput> {
        let mut found = self.outputs_on_old_facts(wanted);
        let is_edited = self.history.has_uncommitted_edits();
        let unsure = wanted
            .iter()
            .filter(|key| is_edited || !found.contains_key(key) || self.refused.contains(&key.0));
        found.append(&mut self.history.last_outputs(&unsure.cloned().collect()));
        found
    }

    fn written(&self, key: &ObjectKey) -> Result<Option<Node>, Diagnostic> {
        self.history.written(key)
    }
}

fn render_side(
    project: &Project,
    prepared: &Prepared,
    options: &Options,
    observed: &Arc<Observed>,
    memory: (&Ledger, &dyn Past),
) -> Side {
    let mut expansion = render::expand(project, prepared, observed, options);
    let mut settlement = Settlement::default();
    if options.has_ledger {
        settlement = render::settle(project, prepared, options, memory, &mut expansion);
    }
    Side { expansion, settlement }
}
