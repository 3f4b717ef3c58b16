//! What units add to a render: the folder of each manifest, the units' order, and their sync
//! objects.
//!
//! The ledger decides the folder, and not the files. A manifest that changes its sync object is
//! deleted on the way, so it stays where it was until `opless handover` has marked it.

pub(super) mod checks;
pub(super) mod missing;
pub(super) mod others;
mod placing;
mod sync_objects;

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_kubernetes::sync::{Tool, objects};
use rayon::prelude::*;
use smol_str::SmolStr;

pub use super::unit_layout::{Move, MoveState, SyncSide, UnitFolders, UnitLayout};
pub use super::unit_order::OrderReason;

use self::placing::{PlacedUnits, Placer};
use super::{Expansion, Manifest, Options, Past, Prepared, Rendering, Settlement, unit_order};
use crate::ledger::{EntryRole, Ledger, Page, Protection};
use crate::project::Project;
use crate::project::units::ROOT;
use crate::removal::{Removal, RemovalStage};

impl Rendering {
    pub fn layout(&self) -> &UnitLayout {
        &self.settlement.layout
    }

    /// The unit of the resource with this index.
    pub fn unit_of_resource(&self, index: usize) -> &SmolStr {
        self.layout().units.name(self.resources[index].unit)
    }

    /// Keeps what one sync object applies: the manifests of `unit`, or else those of the root and
    /// of the units that it syncs itself.
    pub fn keep_one_stream(&mut self, unit: Option<&str>) {
        let layout = &self.settlement.layout;
        if layout.folders.is_empty() {
            return;
        }
        let takes = |cluster: &str, own: &str| match unit {
            Some(unit) => own == unit,
            None => layout.sync_object_of(cluster, own).is_none(),
        };
        self.manifests.retain(|manifest| takes(&manifest.key.cluster, layout.unit_of(manifest)));
        let ledger = &self.settlement.ledger;
        let left_live = &mut self.settlement.left_live;
        left_live.retain(|key| ledger.entry(key).is_none_or(|it| takes(&key.cluster, &it.unit)));
        let present: BTreeSet<usize> =
            self.manifests.iter().filter_map(Manifest::resource).collect();
        self.waits.retain(|wait| {
            let resource = &self.resources[wait.resource];
            present.contains(&wait.resource)
                || takes(&resource.cluster, layout.units.name(resource.unit))
        });
    }
}

/// If one left the output, its tool would delete it, and with it all that it syncs.
pub(super) fn protect_self_managed(project: &Project, manifests: &mut [Manifest]) {
    let settings = &project.settings;
    for manifest in manifests.iter_mut().filter(|it| Tool::of_sync_object(&it.key.id).is_some()) {
        let own = [ROOT, settings.units.name(manifest.unit)];
        let mut folders =
            own.iter().filter_map(|unit| settings.sync.content_of(&manifest.key.cluster, unit));
        if folders.any(|content| objects::syncs(manifest.node(), &content)) {
            manifest.protection = Protection::Protected;
        }
    }
}

/// Completes a settlement whose pages have each entry in the unit that declares it.
pub(super) fn settle(
    project: &Project,
    prepared: &Prepared,
    options: &Options,
    (old, past): (&Ledger, &dyn Past),
    expansion: &mut Expansion,
    settlement: &mut Settlement,
) {
    settlement
        .diagnostics
        .extend(settlement.removals.iter().filter_map(|it| stays_live(it, project)));
    let mut pages = std::mem::take(&mut settlement.ledger.pages);
    note_kinds(&mut pages, &expansion.manifests);
    let empty = Page::default();
    let placer = |cluster| Placer {
        project,
        options,
        cluster,
        old: old.pages.get(cluster).unwrap_or(&empty),
    };
    let settled: Vec<(&SmolStr, PlacedUnits)> = pages
        .par_iter_mut()
        .map(|(cluster, page)| {
            (cluster, placer(cluster).place(page, prepared, &settlement.removals))
        })
        .collect();
    let layout = &mut settlement.layout;
    for (cluster, placed) in settled {
        layout.folders.insert(cluster.clone(), placed.folders);
        layout.moves.extend(placed.moves);
        layout.displaced.extend(placed.displaced);
        layout.marked.extend(placed.marked);
    }
    let mut members = layout.folders.clone();
    for cluster in project.settings.fleet.clusters.keys().chain(old.pages.keys()) {
        if !members.contains_key(cluster) && placer(cluster).has_covered_hub() {
            members.insert(cluster.clone(), placer(cluster).folders(&empty));
        }
    }
    if !project.settings.is_glimpse() {
        let page_of = |cluster| pages.get(cluster).or(old.pages.get(cluster)).unwrap_or(&empty);
        let of_cluster = |cluster| {
            unit_order::of_cluster(project, cluster, page_of(cluster), &settlement.removals)
        };
        for (cluster, (order, errors)) in members
            .par_iter()
            .map(|(cluster, _)| (cluster, of_cluster(cluster)))
            .collect::<Vec<_>>()
        {
            layout.orders.insert(cluster.clone(), order);
            settlement.diagnostics.extend(errors);
        }
    }
    settlement.ledger.pages = pages;
    others::set_aside(project, &settlement.layout, expansion);
    if project.settings.run.preview.is_none() {
        let generator = sync_objects::Generator { project, prepared, options, old, past };
        generator.add_all(&members, expansion, settlement);
    } else {
        // A preview is one stream, whatever units it has.
        let syncs = settlement.layout.folders.values_mut().flat_map(BTreeMap::values_mut);
        syncs.for_each(|object| *object = None);
    }
}

/// A note for a manifest that leaves with no `prune`, while a handover has marked it.
fn stays_live(removal: &Removal, project: &Project) -> Option<Diagnostic> {
    let entry = project.ledger.entry(&removal.key)?;
    (removal.stage == RemovalStage::Freed && entry.step.is_some()).then(|| {
        let name = project.name_of(&removal.key);
        Diagnostic::note(format!("{name} leaves during a handover, so no sync deletes it"))
            .hint("delete it with kubectl, once this commit has synced")
    })
}

/// The order of units is found from the ledger alone, which must then say what each CRD is for.
fn note_kinds(pages: &mut BTreeMap<SmolStr, Page>, manifests: &[Manifest]) {
    for crd in manifests.iter().filter(|manifest| manifest.key.id.is_crd()) {
        let entry = pages.get_mut(&crd.key.cluster).and_then(|it| it.entries.get_mut(&crd.key.id));
        if let (Some(entry), Some(kind)) =
            (entry, crd.node()["spec"]["names"]["kind"].scalar_text())
        {
            entry.role = Some(Box::new(EntryRole::Defines(kind)));
        }
    }
}
