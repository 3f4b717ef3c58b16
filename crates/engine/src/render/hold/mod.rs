//! Carries out what `engine::removal` decides about each ledger entry that is not rendered.
//!
//! To hold a manifest, its template's last output is finished again, with today's patches and
//! images. Inner resources come first, since expanding one may give the manifests, or new waits.
//!
//! A *gate* is a call of `wait()`. What a gate holds keeps its images until its template finishes.

mod heirs;
mod inner;
mod manifest;
pub mod past;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_kubernetes::image;
use rustc_hash::{FxHashMap, FxHashSet};

use self::heirs::Heirs;
use self::past::{CopyKey, LastOutput, Past};
use super::{Expansion, Held, HeldFrom, Options, Prepared, Resource, images};
use crate::key::ObjectKey;
use crate::ledger::{CopyId, HeldCopy, Hold, Ledger, LedgerEntry};
use crate::project::{Project, UnitId};
use crate::removal::{self, Decision, Removal, RemovalStage, ResourceProgress, protection};

impl Held {
    fn of(output: &LastOutput, is_waiting: bool) -> Arc<Held> {
        let from = if output.holds_secret { HeldFrom::History } else { HeldFrom::Ledger };
        Arc::new(Held {
            from,
            is_waiting,
            inputs: output.inputs.clone(),
            images: output.images.clone(),
        })
    }
}

/// What became of the entries that are not rendered.
#[derive(Default)]
pub struct Holds {
    /// Those that stay in the ledger, but for the ones that a held inner resource gives.
    pub entries: BTreeMap<ObjectKey, LedgerEntry>,
    pub copies: BTreeMap<CopyKey, HeldCopy>,
    pub removals: Vec<Removal>,
    pub diagnostics: Diagnostics,
}

/// An entry that is not rendered, with today's protection.
struct Missing {
    key: ObjectKey,
    entry: LedgerEntry,
}

struct Holder<'a> {
    project: &'a Project,
    prepared: &'a Prepared,
    options: &'a Options,
    ledger: &'a Ledger,
    past: &'a dyn Past,
    /// All that is in the output so far.
    given: FxHashSet<ObjectKey>,
    holds: Holds,
}

/// Adds to `expansion` the manifests that are held.
pub fn hold(
    project: &Project,
    prepared: &Prepared,
    options: &Options,
    (ledger, past): (&Ledger, &dyn Past),
    expansion: &mut Expansion,
) -> Holds {
    let heirs = Heirs::new(project, prepared, expansion);
    let mut missing = missing(project, prepared, options, ledger, &heirs, expansion);
    if missing.is_empty() {
        return Holds::default();
    }
    let diagnostics = missing.iter().filter_map(|it| heirs.doubt(&it.key, &it.entry)).collect();
    let holds = Holds { diagnostics, ..Holds::default() };
    let given = expansion.manifests.iter().map(|manifest| manifest.key.clone()).collect();
    let mut holder = Holder { project, prepared, options, ledger, past, given, holds };
    while holder.hold_inner_resources(&missing, expansion) {
        missing.retain(|missing| !holder.given.contains(&missing.key));
    }
    holder.settle(missing, expansion);
    holder.holds
}

/// A generated sync object is none of them: it stays for as long as its unit does.
fn missing(
    project: &Project,
    prepared: &Prepared,
    options: &Options,
    ledger: &Ledger,
    heirs: &Heirs,
    expansion: &Expansion,
) -> Vec<Missing> {
    let rendered: FxHashSet<_> =
        expansion.manifests.iter().map(|it| (&it.key.cluster, &it.key.id)).collect();
    let mut missing = Vec::new();
    for (cluster, page) in
        ledger.pages.iter().filter(|(cluster, _)| options.covers(project, cluster))
    {
        let settings = &project.settings;
        for (id, entry) in page.entries.iter().filter(|(id, _)| !rendered.contains(&(cluster, id)))
        {
            let inherited = heirs.inherit(&ObjectKey::new(cluster, id), entry);
            let entry = inherited.as_ref().unwrap_or(entry);
            // It goes where its resource is now.
            let maker = entry.maker.as_ref().and_then(|maker| prepared.find(&maker.resource));
            let unit =
                maker.map_or(&entry.unit, |it| settings.units.name(prepared.resources[it].unit));
            let is_selected = settings.selects_named(&entry.unit) || settings.selects_named(unit);
            if !is_selected || entry.synced_cluster().is_some() {
                continue;
            }
            let guards = &project.of(cluster).unit(settings.units.id(unit)).settings.removal;
            let protection = protection::of_entry(guards, cluster, id, entry);
            missing.push(Missing {
                key: ObjectKey::new(cluster, id),
                entry: LedgerEntry { protection, unit: unit.clone(), ..entry.clone() },
            });
        }
    }
    missing
}

impl Holder<'_> {
    /// The decision on each of `missing`.
    fn decide(&self, missing: &[Missing], expansion: &Expansion) -> Vec<Decision> {
        let mut waits = FxHashMap::<_, Vec<_>>::default();
        for (index, wait) in expansion.waits.iter().enumerate().filter(|(_, wait)| wait.holds()) {
            waits.entry(&wait.maker.resource).or_default().push((index, &wait.maker));
        }
        let failed: FxHashSet<ObjectKey> =
            expansion.failed.iter().map(|index| self.prepared.resources[*index].key()).collect();
        let progress = ResourceProgress {
            waits,
            has_failed: &|resource| failed.contains(resource),
            is_declared: &|resource| self.prepared.find(resource).is_some(),
        };
        missing.iter().map(|missing| removal::decide(&missing.entry, &progress)).collect()
    }

    /// Holds each of `missing` that must stay, and notes the others as removals.
    fn settle(&mut self, missing: Vec<Missing>, expansion: &mut Expansion) {
        let decisions = self.decide(&missing, expansion);
        let mut wanted = BTreeMap::new();
        for (Missing { key, .. }, decision) in missing.iter().zip(&decisions) {
            match decision {
                Decision::HeldByWaits(waits) => {
                    _ = wanted.insert(copy_key(key), expansion.has_gate_among(waits))
                }
                Decision::Held(_) => _ = wanted.insert(copy_key(key), false),
                Decision::Freed | Decision::Listed => {}
            }
        }
        let mut outputs = self.last_outputs(wanted);
        for (mut missing, decision) in missing.into_iter().zip(decisions) {
            let output = outputs.remove(&copy_key(&missing.key));
            match decision {
                Decision::HeldByWaits(waits) => {
                    missing.entry.hold = None;
                    self.hold_manifest(missing, output, waits.first().copied(), expansion);
                }
                Decision::Held(hold) => {
                    missing.entry.hold = Some(hold);
                    self.hold_manifest(missing, output, None, expansion);
                }
                Decision::Freed => {
                    self.note_removal(&missing, RemovalStage::Freed, self.reason(&missing))
                }
                Decision::Listed => {
                    let reason = self.reason(&missing);
                    self.list(missing, reason, expansion);
                }
            }
        }
    }

    /// From the ledger, or else from the past. `wanted` says of each whether it is gated.
    fn last_outputs(&self, wanted: BTreeMap<CopyKey, bool>) -> BTreeMap<CopyKey, LastOutput> {
        let mut found = BTreeMap::new();
        let mut lacking = BTreeSet::new();
        for (key, is_gated) in &wanted {
            match self.stored(key).and_then(LastOutput::of_copy) {
                Some(output) if !is_gated || output.images.is_some() => {
                    _ = found.insert(key.clone(), output)
                }
                _ => _ = lacking.insert(key.clone()),
            }
        }
        if !lacking.is_empty() {
            for (key, mut output) in self.past.last_outputs(&lacking) {
                // The ledger keeps the pins even of what it may not copy.
                let kept = self.stored(&key).and_then(|copy| copy.images.clone());
                output.images = kept.or(output.images);
                found.insert(key, output);
            }
        }
        let gated = |(key, output): (CopyKey, LastOutput)| {
            // Only a run that finishes has passed the gate. One that stops earlier has not.
            let was_gated = self.stored(&key).is_some_and(|copy| copy.images.is_some());
            let is_gated = wanted[&key] || was_gated || self.would_lose_tag(&key, &output);
            (key, output.gated(is_gated))
        };
        found.into_iter().map(gated).collect()
    }

    /// Whether `prune --later` holds a manifest whose only tag is a pin that was dropped with its
    /// app.
    fn would_lose_tag(&self, (cluster, copy): &CopyKey, output: &LastOutput) -> bool {
        let entry = self.ledger.pages.get(cluster).and_then(|page| page.entries.get(&copy.id));
        let is_replaced = entry.is_some_and(|it| matches!(it.hold, Some(Hold::UntilFinished(_))));
        let (Some(pins), true) = (&output.images, is_replaced) else { return false };
        let settings = self.project.of(cluster).settings;
        images::of(&output.document, settings).iter().any(|(name, version)| {
            version.is_empty()
                && image::entry(pins, name).is_some_and(|pin| !pin.node.is_null())
                && image::entry(&settings.images, name).is_none()
        })
    }

    fn stored(&self, (cluster, id): &CopyKey) -> Option<&HeldCopy> {
        self.ledger.pages.get(cluster)?.copies.get(id)
    }

    fn keep_copy(&mut self, key: CopyKey, output: &LastOutput) {
        self.holds.copies.insert(key, output.to_copy());
    }

    /// Warns of each pin that `output` does not get.
    fn warn_of_pins(&mut self, key: &CopyKey, unit: UnitId, output: &LastOutput) {
        let (cluster, CopyId { id, .. }) = key;
        let settings = &self.project.of(cluster).unit(unit).settings;
        for pin in output.images.iter().flat_map(|kept| images::withheld(&settings.images, kept)) {
            let warning = images::withheld_warning(pin, id);
            self.warn_of_wait(self.project.settings.in_cluster(warning, cluster));
        }
    }

    /// For what follows from a wait, and ends with it.
    fn warn_of_wait(&mut self, warning: Diagnostic) {
        let is_spared = self.options.strict && self.options.lets_waits_be;
        let severity = if is_spared { Severity::Note } else { Severity::Warning };
        self.holds.diagnostics.push(Diagnostic { severity, ..warning });
    }

    /// Keeps an entry in the ledger as it is, with the copies that may yet be needed to hold it.
    fn keep_entry(&mut self, Missing { key, entry }: Missing) {
        let maker = entry.maker.iter();
        let inner = maker.flat_map(|maker| {
            maker
                .inner
                .iter()
                .map(|id| CopyId { id: id.clone(), owner: Some(maker.resource.clone()) })
        });
        for id in inner.chain([CopyId::of_manifest(&key.id)]) {
            if let Some(copy) = self.ledger.pages[&key.cluster].copies.get(&id) {
                self.holds.copies.entry((key.cluster.clone(), id)).or_insert_with(|| copy.clone());
            }
        }
        self.holds.entries.insert(key, entry);
    }

    fn list(&mut self, missing: Missing, reason: String, expansion: &mut Expansion) {
        self.note_removal(&missing, RemovalStage::Listed, reason);
        if self.options.keeps_listed_files {
            self.hold_file(&missing, expansion);
        }
        self.keep_entry(missing);
    }

    fn note_removal(&mut self, missing: &Missing, stage: RemovalStage, reason: String) {
        let protection = missing.entry.protection;
        self.holds.removals.push(Removal { key: missing.key.clone(), stage, protection, reason });
    }

    fn reason(&self, missing: &Missing) -> String {
        match &missing.entry.hold {
            Some(Hold::UntilFinished(awaited))
                if awaited.iter().all(|it| self.prepared.find(it).is_some()) =>
            {
                "the resources that replace it have finished".to_owned()
            }
            _ => self.why_missing(missing),
        }
    }

    fn why_missing(&self, Missing { key, entry }: &Missing) -> String {
        let resource = entry.maker.as_ref().map(|maker| &maker.resource.id);
        super::why_missing(&self.prepared.resources, &key.cluster, resource)
    }

    /// The resource that gave an entry, if it is still declared.
    fn resource_of(&self, entry: &LedgerEntry) -> Option<(usize, &Resource)> {
        let index = self.prepared.find(&entry.maker.as_ref()?.resource)?;
        Some((index, &self.prepared.resources[index]))
    }
}

fn copy_key(manifest: &ObjectKey) -> CopyKey {
    (manifest.cluster.clone(), CopyId::of_manifest(&manifest.id))
}
