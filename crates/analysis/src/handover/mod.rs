//! Takes manifests from one sync object to another, in three commits: mark, move, unmark.
//!
//! A commit is not a sync, so a step is taken only when the live objects show the one before. This
//! module only edits the ledger. The next render gives the markers and the folders that it says.

pub mod base;
mod live;
mod show;

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_engine::key::ObjectKey;
use opless_engine::ledger::{HandoverStep, Ledger, LedgerEntry};
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_engine::render::units::{MoveState, SyncSide};
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

pub use show::{json, route, text};

use self::live::LiveObjects;
use crate::observe::Reader;

/// A manifest that a handover has yet to finish with.
#[derive(Clone)]
pub struct InHandover {
    pub key: ObjectKey,
    /// Once it has moved, only the sync object is known of this side.
    pub from: SyncSide,
    pub to: SyncSide,
    pub stage: HandoverStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HandoverStage {
    Unmarked,
    Marked,
    Moved,
}

/// The manifests of one cluster that take their steps together.
pub struct Batch {
    pub cluster: SmolStr,
    pub manifests: Vec<InHandover>,
    /// Whether the units' own sync objects change. All of a cluster's moves are then one batch,
    /// since a folder has one sync object at a time.
    pub changes_sync_objects: bool,
    /// Those that the cluster was found not to have.
    pub skipped: Vec<ObjectId>,
}

/// What one run does with a batch.
pub enum StepResult {
    Marked,
    Moved,
    /// The markers are gone again.
    Finished,
    MovedAtOnce,
    /// With all that it waits for.
    Waits(Vec<String>),
}

pub struct Handover<'a> {
    project: &'a Project,
    rendering: &'a Rendering,
    /// The project's ledger after the steps.
    pub ledger: Ledger,
    pub done: Vec<(Batch, StepResult)>,
}

/// All that is in a handover or needs one, in the clusters and units of `rendering`.
pub fn pending(project: &Project, rendering: &Rendering) -> Vec<InHandover> {
    let layout = rendering.layout();
    let mut all = Vec::new();
    for it in &layout.moves {
        let is_marked =
            rendering.settlement.ledger.entry(&it.key).is_some_and(LedgerEntry::is_marked);
        let stage = if is_marked { HandoverStage::Marked } else { HandoverStage::Unmarked };
        if is_marked || it.state == MoveState::Unmarked {
            all.push(InHandover {
                key: it.key.clone(),
                from: it.from.clone(),
                to: it.to.clone(),
                stage,
            });
        }
    }
    let pages = rendering.settlement.ledger.pages.iter();
    for (cluster, page) in pages.filter(|(cluster, _)| layout.folders.contains_key(*cluster)) {
        for (id, entry) in
            page.entries.iter().filter(|(_, it)| project.settings.selects_named(&it.unit))
        {
            if let Some(HandoverStep::Moved { from }) = entry.step.as_deref() {
                let object = page.sync_object_of(&entry.unit).cloned();
                all.push(InHandover {
                    key: ObjectKey::new(cluster, id),
                    from: SyncSide { unit: SmolStr::default(), object: from.clone() },
                    to: SyncSide { unit: entry.unit.clone(), object },
                    stage: HandoverStage::Moved,
                });
            }
        }
    }
    all
}

/// Apart from each other, so that one team's move does not wait for another's.
pub fn batches(pending: Vec<InHandover>, rendering: &Rendering) -> Vec<Batch> {
    let layout = rendering.layout();
    let is_switch = |it: &&InHandover| {
        it.stage != HandoverStage::Moved
            && it.to.object.as_ref() != layout.sync_object_of(&it.key.cluster, &it.to.unit)
    };
    let switching =
        BTreeSet::from_iter(pending.iter().filter(is_switch).map(|it| it.key.cluster.clone()));
    let mut all = BTreeMap::<_, Vec<InHandover>>::new();
    for it in pending {
        let has_moved = it.stage == HandoverStage::Moved;
        let is_together = !has_moved && switching.contains(&it.key.cluster);
        let sides = (!is_together).then(|| (it.from.clone(), it.to.clone()));
        all.entry((it.key.cluster.clone(), has_moved, sides)).or_default().push(it);
    }
    let batch = |((cluster, _, sides), manifests): ((SmolStr, bool, Option<_>), _)| Batch {
        cluster,
        manifests,
        changes_sync_objects: sides.is_none(),
        skipped: Vec::new(),
    };
    all.into_iter().map(batch).collect()
}

impl Batch {
    /// That of the manifest which is furthest behind.
    pub fn stage(&self) -> HandoverStage {
        self.manifests.iter().map(|it| it.stage).min().unwrap_or(HandoverStage::Moved)
    }

    /// The clusters that must be read for its next step.
    pub fn clusters_to_read(&self) -> BTreeSet<&SmolStr> {
        let old_sides =
            self.manifests.iter().filter_map(|it| Some(&it.from.object.as_ref()?.cluster));
        match self.stage() {
            HandoverStage::Unmarked => BTreeSet::new(),
            HandoverStage::Marked => [&self.cluster].into(),
            HandoverStage::Moved => old_sides.chain([&self.cluster]).collect(),
        }
    }
}

impl<'a> Handover<'a> {
    pub fn new(project: &'a Project, rendering: &'a Rendering) -> Handover<'a> {
        let mut ledger = (*project.ledger).clone();
        ledger.pages.extend(rendering.settlement.ledger.pages.clone());
        Handover { project, rendering, ledger, done: Vec::new() }
    }

    /// Takes the next step, if the clusters show the last one.
    pub fn step(
        &mut self,
        mut batch: Batch,
        readers: &BTreeMap<&SmolStr, &dyn Reader>,
    ) -> Result<(), Diagnostic> {
        let stage = batch.stage();
        let progress = if stage == HandoverStage::Unmarked {
            self.edit(&batch, |it, entry| {
                entry.step = Some(Box::new(HandoverStep::Marked { to: it.to.unit.clone() }))
            });
            StepResult::Marked
        } else {
            let live = LiveObjects::read(self.project, self.rendering, &batch, readers)?;
            batch.skipped = live.skipped(&batch);
            match live.awaited(&batch) {
                awaited if !awaited.is_empty() => StepResult::Waits(awaited),
                _ if stage == HandoverStage::Marked => {
                    self.relocate(&batch, |it| {
                        Some(HandoverStep::Moved { from: live.old_side(it) })
                    });
                    StepResult::Moved
                }
                _ => {
                    self.edit(&batch, |_, entry| entry.step = None);
                    StepResult::Finished
                }
            }
        };
        self.done.push((batch, progress));
        Ok(())
    }

    /// Takes all steps that are left, for a cluster that was never synced.
    pub fn finish_at_once(&mut self, batch: Batch) {
        self.relocate(&batch, |_| None);
        let page = self.ledger.pages.entry(batch.cluster.clone()).or_default();
        for unit in BTreeSet::from_iter(batch.manifests.iter().map(|it| &it.to.unit)) {
            let times = page.moves_at_once.entry(unit.clone()).or_default();
            *times = times.saturating_add(1);
        }
        self.done.push((batch, StepResult::MovedAtOnce));
    }

    fn edit(&mut self, batch: &Batch, change: impl Fn(&InHandover, &mut LedgerEntry)) {
        let page = self.ledger.pages.entry(batch.cluster.clone()).or_default();
        for it in &batch.manifests {
            page.entries.get_mut(&it.key.id).into_iter().for_each(|entry| change(it, entry));
        }
    }

    /// Puts each manifest on its new side, where it has the step that `step` gives.
    fn relocate(&mut self, batch: &Batch, step: impl Fn(&InHandover) -> Option<HandoverStep>) {
        self.edit(batch, |it, entry| {
            entry.unit = it.to.unit.clone();
            entry.step = step(it).map(Box::new);
        });
        if !batch.changes_sync_objects {
            return;
        }
        let settings = &self.project.settings;
        let page = self.ledger.pages.entry(batch.cluster.clone()).or_default();
        let mut replaced = Vec::new();
        for (_, unit) in settings.units_in(&batch.cluster) {
            let wanted = settings.sync.object_for(&batch.cluster, &unit.name);
            if let Some(object) = page.units.get_mut(&unit.name).filter(|it| **it != wanted) {
                replaced.extend(std::mem::replace(object, wanted));
            }
        }
        for ObjectKey { cluster, id } in replaced {
            self.ledger.pages.entry(cluster).or_default().remove(&id);
        }
    }

    pub fn waits(&self) -> bool {
        self.done.iter().any(|(_, progress)| matches!(progress, StepResult::Waits(_)))
    }
}
