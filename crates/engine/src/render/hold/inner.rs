//! Holds an inner resource whose own template waits: its copy is patched and expanded as if that
//! template had given it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::past::{CopyKey, LastOutput};
use super::{Held, Holder, Missing};
use crate::ledger::{CopyId, HeldCopy, Maker};
use crate::pack::names_chart_release;
use crate::removal::Decision;
use crate::render::{Expansion, Wait, expand};

/// An inner resource to hold.
struct Wanted {
    /// The index of the wait that keeps it from being given.
    wait: usize,
    /// Its copy on each page that lists a manifest of it, with whether that is gated.
    copies: BTreeMap<CopyKey, bool>,
    /// Whether a gate holds it and it leads to a chart, whose new version or values would bring new
    /// images past the gate.
    is_gated_chart: bool,
}

impl Holder<'_> {
    /// Holds the inner resources that led to `missing`. False if there is none left to hold.
    pub(super) fn hold_inner_resources(
        &mut self,
        missing: &[Missing],
        expansion: &mut Expansion,
    ) -> bool {
        let wanted = self.wanted(missing, expansion);
        for inner in wanted.values().filter(|it| it.is_gated_chart) {
            let mark = HeldCopy::default();
            self.holds.copies.extend(inner.copies.keys().map(|key| (key.clone(), mark.clone())));
        }
        let to_expand = wanted.values().filter(|it| !it.is_gated_chart);
        let mut outputs = self.copyable(to_expand.flat_map(|it| it.copies.clone()).collect());
        let has_any = !outputs.is_empty();
        for (id, Wanted { wait, copies, .. }) in wanted {
            let own = copies.keys().filter_map(|key| outputs.remove_entry(key)).collect();
            expansion.inner_resources.push((expansion.waits[wait].resource, id.id));
            self.expand_again(wait, own, expansion);
        }
        has_any
    }

    /// The last outputs of those of `wanted` that the ledger may copy. It only marks the others,
    /// and their manifests are held one by one.
    fn copyable(&mut self, mut wanted: BTreeMap<CopyKey, bool>) -> BTreeMap<CopyKey, LastOutput> {
        let mut marks = Vec::new();
        wanted.retain(|key, _| {
            let mark = self.stored(key).filter(|copy| copy.document.is_none());
            marks.extend(mark.map(|mark| (key.clone(), mark.clone())));
            mark.is_none()
        });
        self.holds.copies.extend(marks);
        let mut outputs = self.last_outputs(wanted);
        for (key, output) in outputs.extract_if(.., |_, output| output.holds_secret) {
            self.keep_copy(key, &output);
        }
        outputs
    }

    fn wanted(&self, missing: &[Missing], expansion: &Expansion) -> BTreeMap<CopyId, Wanted> {
        let mut wanted = BTreeMap::new();
        let given: FxHashSet<_> =
            expansion.inner_resources.iter().map(|(resource, id)| (*resource, id)).collect();
        for (Missing { key, entry }, decision) in
            missing.iter().zip(self.decide(missing, expansion))
        {
            let (Some(maker), Decision::HeldByWaits(waits)) = (&entry.maker, decision) else {
                continue;
            };
            let is_gated = expansion.has_gate_among(&waits);
            for index in waits {
                let wait = &expansion.waits[index];
                let Some(id) = held_by(wait, maker) else { continue };
                if !given.contains(&(wait.resource, &id.id)) {
                    let inner = wanted.entry(id.clone()).or_insert(Wanted {
                        wait: index,
                        copies: BTreeMap::new(),
                        is_gated_chart: false,
                    });
                    inner.is_gated_chart |= is_gated && maker.inner.iter().any(names_chart_release);
                    *inner.copies.entry((key.cluster.clone(), id)).or_default() |= is_gated;
                }
            }
        }
        wanted
    }

    /// `outputs` are the copies of one inner resource. They differ at most in their pins.
    fn expand_again(
        &mut self,
        wait: usize,
        outputs: Vec<(CopyKey, LastOutput)>,
        expansion: &mut Expansion,
    ) {
        let Some((_, first)) = outputs.first() else { return };
        let pins = outputs
            .iter()
            .filter_map(|((cluster, _), it)| Some((cluster.clone(), it.images.clone()?)))
            .collect();
        let again = expand::Again {
            wait: &expansion.waits[wait],
            document: first.document.clone(),
            pins: &pins,
        };
        let mut part =
            expand::again(self.project, self.prepared, self.options, &expansion.hosts, again);
        // Another resource may have taken a manifest over.
        part.manifests.retain(|manifest| self.given.insert(manifest.key.clone()));
        for manifest in &mut part.manifests {
            let own = outputs.iter().find(|((cluster, _), _)| *cluster == manifest.key.cluster);
            manifest.held = Some(Held::of(own.map_or(first, |(_, output)| output), true));
            let why = expansion.waits[wait].while_it_waits(&self.prepared.resources);
            self.note_held(manifest, &why);
        }
        expansion.append(part);
        for (key, output) in outputs {
            self.warn_of_pins(
                &key,
                self.prepared.resources[expansion.waits[wait].resource].unit,
                &output,
            );
            self.keep_copy(key, &output);
        }
    }
}

/// The inner resource on the way to `maker` that the template of `wait` gives, if there is one.
fn held_by(wait: &Wait, maker: &Maker) -> Option<CopyId> {
    if !wait.maker.leads_to(maker) {
        return None;
    }
    let id = maker.inner.strip_prefix(wait.maker.inner.as_slice())?.first()?;
    Some(CopyId { id: id.clone(), owner: Some(maker.resource.clone()) })
}
