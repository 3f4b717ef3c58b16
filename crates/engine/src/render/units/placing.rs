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
            let has_entries = || page.entries.values().any(|entry| entry.unit == *unit);
            wanted.contains_key(unit) || !self.may_change(unit, [object, &None]) || has_entries()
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
        let has_entries = |name: &SmolStr| page.entries.values().any(|entry| entry.unit == *name);
        let is_described = self.project.describes(self.cluster);
        let names = settings.units_in(self.cluster).map(|(_, unit)| &unit.name);
        names
            .filter(|name| is_described || has_entries(name))
            .map(|name| (name.clone(), settings.sync.object_for(self.cluster, name)))
            .collect()
    }

    /// Those, and the units that the ledger has. One that has manifests keeps its sync object.
    pub fn folders(&self, page: &Page) -> UnitFolders {
        let mut folders = self.wanted(page);
        for (unit, stored) in &self.old.units {
            let has_entries = || self.old.entries.values().any(|entry| entry.unit == *unit);
            let takes_wanted = folders.get(unit).is_some_and(|wanted| {
                wanted == stored || (self.may_change(unit, [stored, wanted]) && !has_entries())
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
        let before = old.map_or(&declared, |old| &old.unit);
        let selected = [before, &declared].map(|unit| settings.selects_named(unit));
        let object_of = |unit: &str| sides.folders.get(unit).cloned().flatten();
        let keeps_its_object = object_of(before) == object_of(&declared);
        if !keeps_its_object || selected != [true, true] {
            entry.unit = before.clone();
        }
        let from = SyncSide { unit: entry.unit.clone(), object: object_of(&entry.unit) };
        let wanted = sides.wanted.get(&declared).cloned();
        let object = wanted.unwrap_or_else(|| object_of(&declared));
        let to = SyncSide { unit: declared.clone(), object };
        let old_step = old.and_then(|old| old.step.clone());
        let is_marked = old_step.is_some() || (old.is_none() && sides.marking.contains(&declared));
        entry.step = if from == to {
            old_step.filter(|step| matches!(**step, HandoverStep::Moved { .. }))
        } else {
            is_marked.then(|| Box::new(HandoverStep::Marked { to: declared.clone() }))
        };
        if entry.unit != *settings.units.name(settings.units.id(&declared)) {
            out.displaced.push((key.clone(), entry.unit.clone()));
        }
        if let Some(step) = &entry.step {
            out.marked.push((key.clone(), self.tools_of(step, [&from, &to])));
        }
        if from != to && selected != [false, false] {
            let state = match (is_marked, selected == [true, true]) {
                (true, true) => MoveState::Marked,
                (false, is_whole) if is_whole || from.object != to.object => MoveState::Unmarked,
                _ => MoveState::HalfSelected,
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
