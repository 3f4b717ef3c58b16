//! Compares what the templates gave with the ledger: holds what must stay, and records the rest.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, quote};
use opless_kubernetes::object::ObjectId;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::hold::past::Past;
use super::hold::{self, Holds};
use super::units::{self, UnitLayout};
use super::{Expansion, Manifest, Options, Owner, Prepared, Settlement, Wait, widened_layers};
use crate::ledger::{Ledger, LedgerEntry, Maker, Page, WaitHistory};
use crate::project::Project;
use crate::project::units::ROOT;
use crate::removal::LostLayer;

/// Adds the held manifests to `expansion`.
pub fn settle(
    project: &Project,
    prepared: &Prepared,
    options: &Options,
    (ledger, past): (&Ledger, &dyn Past),
    expansion: &mut Expansion,
) -> Settlement {
    let has_units = project.has_units();
    if has_units {
        units::protect_self_managed(project, &mut expansion.manifests);
    }
    let mut holds = hold::hold(project, prepared, options, (ledger, past), expansion);
    let mut settlement = Settlement {
        removals: std::mem::take(&mut holds.removals),
        diagnostics: std::mem::take(&mut holds.diagnostics),
        layout: UnitLayout::new(project),
        ..Settlement::default()
    };
    let mut recorder = Recorder { project, prepared, options, old: ledger, pages: BTreeMap::new() };
    recorder.add_held(holds);
    recorder.add_manifests(&expansion.manifests);
    settlement.diagnostics.extend(expansion.manifests.iter().filter_map(slash_in_identity));
    recorder.add_waits(&expansion.waits);
    recorder.add_clusters();
    settlement.removals.sort_by(|a, b| a.key.cmp(&b.key));
    for (cluster, mut page) in recorder.pages {
        settlement.lost_layers.extend(carry_over(project, &cluster, &mut page, ledger));
        settlement.ledger.pages.insert(cluster, page);
    }
    settlement.diagnostics.extend(widened_layers::refuse(project, ledger, &mut settlement.ledger));
    if has_units {
        units::settle(project, prepared, options, (ledger, past), expansion, &mut settlement);
    }
    settlement
}

/// Validation refuses such an object too, but it does not see one that is encrypted.
fn slash_in_identity(manifest: &Manifest) -> Option<Diagnostic> {
    let ObjectId { group, kind, namespace, .. } = &manifest.key.id;
    let part = [group, kind, namespace].into_iter().find(|part| part.contains('/'))?;
    Some(
        Diagnostic::error(format!("{} cannot be a group, a kind or a namespace", quote(part)))
            .at(manifest.origin()),
    )
}

/// Fills the new pages.
struct Recorder<'a> {
    project: &'a Project,
    prepared: &'a Prepared,
    options: &'a Options,
    old: &'a Ledger,
    pages: BTreeMap<SmolStr, Page>,
}

impl Recorder<'_> {
    fn page(&mut self, cluster: &SmolStr) -> &mut Page {
        self.pages.entry(cluster.clone()).or_default()
    }

    fn add_held(&mut self, holds: Holds) {
        for (key, entry) in holds.entries {
            self.page(&key.cluster).entries.insert(key.id, entry);
        }
        for ((cluster, id), copy) in holds.copies {
            self.page(&cluster).copies.insert(id, copy);
        }
    }

    /// An object with no name is a new one at each sync, so there is nothing to record of it.
    fn add_manifests(&mut self, manifests: &[Manifest]) {
        let project = self.project;
        let resources = &self.prepared.resources;
        for manifest in manifests {
            if manifest.key.id.name.is_empty()
                || !self.options.covers(project, &manifest.key.cluster)
            {
                continue;
            }
            let life = self
                .old
                .pages
                .get(&manifest.key.cluster)
                .map_or(1, |page| page.life_of(&manifest.key.id));
            self.page(&manifest.key.cluster).entries.entry(manifest.key.id.clone()).or_insert_with(
                || LedgerEntry {
                    maker: match &manifest.owner {
                        Owner::Template { resource, inner, template } => Some(
                            inner
                                .as_deref()
                                .unwrap_or(&resources[*resource])
                                .maker_of(project, *template),
                        ),
                        // What is held has its entry already.
                        Owner::Files | Owner::HeldFor { .. } => None,
                    },
                    protection: manifest.protection,
                    life,
                    hold: None,
                    unit: project.settings.units.name(manifest.unit).clone(),
                    step: None,
                    role: None,
                },
            );
        }
    }

    fn add_waits(&mut self, waits: &[Wait]) {
        if waits.is_empty() {
            return;
        }
        let finished = finished_templates(self.old);
        for wait in waits.iter().filter(|wait| wait.holds()) {
            let cluster = &wait.maker.resource.cluster;
            if !self.options.covers(self.project, cluster) {
                continue;
            }
            let template = wait.maker.without_inner();
            let recorded = self.old.pages.get(cluster).and_then(|page| page.waits.get(&template));
            let history = match recorded {
                Some(history) => *history,
                None if finished.contains(&template) => WaitHistory::FinishedBefore,
                None => WaitHistory::NeverFinished,
            };
            self.page(cluster).waits.insert(template, history);
        }
    }

    /// Each cluster that the project describes has a page, and so has each that had one.
    fn add_clusters(&mut self) {
        let described = self.project.each().map(|own| own.name);
        for cluster in described.chain(self.old.pages.keys()) {
            if self.options.covers(self.project, cluster) {
                self.page(cluster);
            }
        }
    }
}

/// Each template that gave one of the ledger's entries, or an inner resource on the way to one.
fn finished_templates(ledger: &Ledger) -> FxHashSet<Maker> {
    let mut finished = FxHashSet::default();
    let entries = ledger.pages.values().flat_map(|page| page.entries.values());
    for maker in entries.filter_map(|entry| entry.maker.as_ref()) {
        let mut template = maker.without_inner();
        while !template.templates.is_empty() && finished.insert(template.clone()) {
            template.templates.pop();
        }
    }
    finished
}

/// Gives `page` its layers, and what its old page says that no rendering can. Returns the layers
/// that it has lost.
fn carry_over(
    project: &Project,
    cluster: &SmolStr,
    page: &mut Page,
    old: &Ledger,
) -> Vec<LostLayer> {
    let layers = project.layers_of(cluster);
    let mut lost = Vec::new();
    if let Some(old) = old.pages.get(cluster) {
        // For a unit that has left the cluster, its manifests say all.
        let is_judged = |layer: &&SmolStr| {
            let (settings, unit) = (&project.settings, old.unit_of_layer(layer));
            let is_here = || settings.units_in(cluster).any(|(_, it)| it.name == unit);
            settings.selects_named(unit) && (unit == ROOT || is_here())
        };
        let gone = old.layers.difference(&layers).filter(is_judged);
        lost.extend(gone.map(|path| LostLayer { cluster: cluster.clone(), path: path.clone() }));
        page.moves_at_once = old.moves_at_once.clone();
        page.pruned = old.pruned.clone();
        page.pruned.retain(|id, _| !page.entries.contains_key(id));
        page.is_observed = old.is_observed
            && (project.describes(cluster) || project.observed.clusters.contains_key(cluster));
    }
    if project.describes(cluster) || *page != Page::default() {
        page.layers = layers;
    }
    page.layers.extend(lost.iter().map(|layer| layer.path.clone()));
    lost
}
