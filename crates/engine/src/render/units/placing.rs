//! Decides in whose folder each manifest of one cluster lies, and what syncs each folder.

use std::collections::BTreeSet;

use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::Tool;
use smol_str::SmolStr;

use super::{Move, MoveState, SyncSide, UnitFolders};
use crate::key::ObjectKey;
use crate::ledger::{HandoverStep, LedgerEntry, Page};
use crate::project::Project;
use crate::project::units::ROOT;
use crate::removal::Removal;
use crate::render::{Options, Prepared};

#[derive(Default)]
pub struct PlacedUnits {
    pub folders: UnitFolders,
    pub moves: Vec<Move>,
    pub displaced: Vec<(ObjectKey, SmolStr)>,
    pub marked: Vec<(ObjectKey, Vec<Tool>)>,
}

pub struct Placer<'a> {
    pub project: &'a Project,
    pub options: &'a Options,
    pub cluster: &'a SmolStr,
    pub old: &'a Page,
}

/// What one cluster's entries are placed by.
struct Sides<'a> {
    /// As the settings have them.
    wanted: UnitFolders,
    /// As they are for now.
    folders: &'a UnitFolders,
    /// The units of which a handover has marked some manifests. A new one is marked at once.
    marking: BTreeSet<&'a SmolStr>,
}

impl Sides<'_> {
    fn as_it_is(&self, unit: &SmolStr) -> SyncSide {
        SyncSide { unit: unit.clone(), object: self.folders.get(unit).cloned().flatten() }
    }

    fn as_wanted(&self, unit: &SmolStr) -> SyncSide {
        let wanted =
            |object: &Option<ObjectKey>| SyncSide { unit: unit.clone(), object: object.clone() };
        self.wanted.get(unit).map_or_else(|| self.as_it_is(unit), wanted)
    }

    /// The step of a manifest that had the entry `old`. If its move is undone, it loses its mark.
    fn step_of(
        &self,
        old: Option<&LedgerEntry>,
        from: &SyncSide,
        to: &SyncSide,
    ) -> Option<HandoverStep> {
        let old_step = old.and_then(|old| old.step.as_deref());
        if from == to {
            return old_step.filter(|step| matches!(step, HandoverStep::Moved { .. })).cloned();
        }
        let joins_others = old.is_none() && self.marking.contains(&to.unit);
        (old_step.is_some() || joins_others).then(|| HandoverStep::Marked { to: to.unit.clone() })
    }
}

impl Placer<'_> {
    /// Moves each entry of `page` from the unit that declares it to the one that must have it.
    pub fn place(&self, page: &mut Page, prepared: &Prepared, removals: &[Removal]) -> PlacedUnits {
        let mut folders = self.folders(page);
        let marked = self.old.entries.values().filter(|entry| entry.is_marked());
        let marking = marked.map(|entry| &entry.unit).collect();
        let sides = Sides { wanted: self.wanted(page), folders: &folders, marking };
        let is_settled = sides.wanted == folders;
        let mut placed = PlacedUnits::default();
        for (id, entry) in &mut page.entries {
            let old = self.old.entries.get(id);
            if !is_settled || old.is_some_and(|old| old.unit != entry.unit || old.step.is_some()) {
                self.place_entry(id, entry, &sides, &mut placed);
            }
        }
        let is_refused = |key: &ObjectKey| {
            let found = removals.binary_search_by(|removal| removal.key.cmp(key));
            found.is_ok_and(|index| removals[index].is_refused())
        };
        placed.moves.retain(|it| !is_refused(&it.key));

        let wanted = sides.wanted;
        folders.retain(|unit, object| {
            wanted.contains_key(unit)
                || !self.may_change(unit, [object, &None])
                || page.has_entries_in(unit)
        });
        page.units = folders.clone();
        self.find_homes(page, prepared);
        self.keep_unselected(page);
        PlacedUnits { folders, ..placed }
    }

    /// The units that the settings give this cluster. One that only an annotation names has those
    /// that give it something.
    fn wanted(&self, page: &Page) -> UnitFolders {
        let settings = &self.project.settings;
        let is_described = self.project.describes(self.cluster);
        let names = settings.units_in(self.cluster).map(|(_, unit)| &unit.name);
        names
            .filter(|name| is_described || page.has_entries_in(name))
            .map(|name| (name.clone(), settings.sync.object_for(self.cluster, name)))
            .collect()
    }

    /// Those, and the units that the ledger has. One that has manifests keeps its sync object.
    pub fn folders(&self, page: &Page) -> UnitFolders {
        let mut folders = self.wanted(page);
        for (unit, stored) in &self.old.units {
            let takes_wanted = folders.get(unit).is_some_and(|wanted| {
                wanted == stored
                    || (self.may_change(unit, [stored, wanted]) && !self.old.has_entries_in(unit))
            });
            if !takes_wanted {
                folders.insert(unit.clone(), stored.clone());
            }
        }
        folders
    }

    /// Whether this run gives a cluster that has, or is to have, one of this cluster's sync objects.
    pub fn has_covered_hub(&self) -> bool {
        let stored = self.old.units.values().flatten().map(|object| &object.cluster);
        let mut hubs = stored.chain(&self.project.settings.sync.hub);
        hubs.any(|hub| self.options.gives(self.project, hub))
    }

    /// Whether this run writes all that refers to the folder of `unit`.
    fn may_change(&self, unit: &str, objects: [&Option<ObjectKey>; 2]) -> bool {
        let settings = &self.project.settings;
        let hubs = objects.into_iter().flatten().map(|object| &object.cluster);
        settings.selects_named(ROOT)
            && settings.selects_named(unit)
            && hubs.chain([self.cluster]).all(|it| self.options.gives(self.project, it))
    }

    /// `entry` comes with the unit that declares it. It leaves with that of its folder, and with
    /// its step.
    fn place_entry(
        &self,
        id: &ObjectId,
        entry: &mut LedgerEntry,
        sides: &Sides,
        out: &mut PlacedUnits,
    ) {
        let settings = &self.project.settings;
        let key = ObjectKey::new(self.cluster, id);
        let old = self.old.entries.get(id);
        let declared = entry.unit.clone();
        let recorded = sides.as_it_is(old.map_or(&declared, |old| &old.unit));
        let selected = [&recorded.unit, &declared].map(|unit| settings.selects_named(unit));
        let has_both_units = !selected.contains(&false);

        // Between two folders of one sync object, it moves at once.
        let next = sides.as_it_is(&declared);
        let from = if has_both_units && next.object == recorded.object { next } else { recorded };
        let to = sides.as_wanted(&declared);
        entry.unit = from.unit.clone();
        entry.step = sides.step_of(old, &from, &to).map(Box::new);

        // A held manifest of a unit that is gone has the root's settings.
        let unit_of_settings = settings.units.find(&declared).map_or(ROOT, |unit| &unit.name);
        if entry.unit != unit_of_settings {
            out.displaced.push((key.clone(), entry.unit.clone()));
        }
        if let Some(step) = &entry.step {
            out.marked.push((key.clone(), self.tools_of(step, [&from, &to])));
        }
        if from != to && selected.contains(&true) {
            let state = if entry.step.is_none() && from.object != to.object {
                MoveState::Unmarked
            } else if has_both_units {
                MoveState::Marked
            } else {
                MoveState::HalfSelected
            };
            out.moves.push(Move { key, from, to, state });
        }
    }

    /// The tools that may touch a manifest during its handover.
    fn tools_of(&self, step: &HandoverStep, sides: [&SyncSide; 2]) -> Vec<Tool> {
        let earlier = if let HandoverStep::Moved { from } = step { from.as_ref() } else { None };
        let objects = sides.into_iter().flat_map(|side| &side.object).chain(earlier);
        let tools = objects.filter_map(|object| Tool::of_sync_object(&object.id));
        tools.chain(self.project.settings.sync.tools().iter().copied()).collect()
    }

    fn find_homes(&self, page: &mut Page, prepared: &Prepared) {
        let units = &self.project.settings.units;
        for id in page.without_entries() {
            let key = ObjectKey { cluster: self.cluster.clone(), id };
            let declared = prepared.find(&key).map(|it| units.name(prepared.resources[it].unit));
            let home = declared.or(self.old.homes.get(&key.id));
            if let Some(home) = home.filter(|unit| page.units.contains_key(*unit)) {
                page.homes.insert(key.id, home.clone());
            }
        }
        page.moves_at_once.retain(|unit, _| unit == ROOT || page.units.contains_key(unit));
    }

    /// The lines of a unit that is not selected stay as they are.
    fn keep_unselected(&self, page: &mut Page) {
        let settings = &self.project.settings;
        if settings.run.units.is_some() && self.options.has_ledger {
            let own = page.of_units(|unit| settings.selects_named(unit));
            *page = Page::joined([self.old.of_units(|unit| !settings.selects_named(unit)), own]);
        }
    }
}
