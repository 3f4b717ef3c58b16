//! The order in which the units of one cluster are created.
//!
//! It follows from the ledger's page, so it needs no other unit's files, and a wait changes nothing.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::source::Origin;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::Tool;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::ledger::{EntryRole, LedgerEntry, Page};
use crate::project::Project;
use crate::project::units::ROOT;
use crate::removal::Removal;

/// By unit, the units that come before it, each with the first reason.
type Needs = BTreeMap<SmolStr, BTreeMap<SmolStr, OrderReason>>;

#[derive(Default)]
pub struct UnitOrder {
    needs: Needs,
    /// By unit, the length of the longest chain of units before it.
    waves: FxHashMap<SmolStr, usize>,
}

#[derive(Clone, Debug)]
pub enum OrderReason {
    /// By `after`.
    Stated(Origin),
    /// This manifest is in a Namespace that the other unit gives.
    Namespace(ObjectId),
    /// The other unit gives the CRD of this manifest.
    Kind(ObjectId),
}

impl UnitOrder {
    pub fn before(&self, unit: &str) -> impl Iterator<Item = (&SmolStr, &OrderReason)> {
        self.needs.get(unit).into_iter().flatten()
    }

    pub fn wave_of(&self, unit: &str) -> usize {
        self.waves.get(unit).copied().unwrap_or(0)
    }

    /// Finds the wave of `unit`. The error is a cycle, from a unit back to itself.
    fn visit(&mut self, unit: &SmolStr, route: &mut Vec<SmolStr>) -> Result<usize, Vec<SmolStr>> {
        if let Some(wave) = self.waves.get(unit) {
            return Ok(*wave);
        } else if let Some(start) = route.iter().position(|earlier| earlier == unit) {
            return Err(route[start..].iter().chain([unit]).cloned().collect());
        }
        route.push(unit.clone());
        let mut wave = 0;
        for other in Vec::from_iter(self.before(unit).map(|(other, _)| other.clone())) {
            wave = wave.max(self.visit(&other, route)? + 1);
        }
        route.pop();
        self.waves.insert(unit.clone(), wave);
        Ok(wave)
    }

    fn cycle_error(&self, route: &[SmolStr]) -> Diagnostic {
        let mut error = Diagnostic::error(format!("the units make a cycle: {}", route.join(" → ")));
        for [unit, other] in route.array_windows() {
            let reason = &self.needs[unit][other];
            if let OrderReason::Stated(origin) = reason {
                error = error.at(*origin);
            }
            error = error.hint(format!("{unit} comes after {other}: {reason}"));
        }
        error.hint("take out an `after`, or move the CRD or Namespace to a unit of its own")
    }
}

impl std::fmt::Display for OrderReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            OrderReason::Stated(_) => f.write_str("`after` says so"),
            OrderReason::Namespace(user) => write!(f, "{user} needs its Namespace"),
            OrderReason::Kind(user) => write!(f, "{user} needs its CRD"),
        }
    }
}

/// The order, and the errors that concern the selected units.
pub(super) fn of_cluster(
    project: &Project,
    cluster: &SmolStr,
    page: &Page,
    removals: &[Removal],
) -> (UnitOrder, Diagnostics) {
    let settings = &project.settings;
    let start = removals.partition_point(|removal| removal.key.cluster < *cluster);
    let here = removals[start..].iter().take_while(|removal| removal.key.cluster == *cluster);
    let leaving: FxHashSet<_> = here.filter(|it| it.is_refused()).map(|it| &it.key.id).collect();
    let entries = page.entries.iter().filter(|(id, entry)| {
        let counts =
            entry.declared_in() != ROOT || gives(id) || may_block_the_root(project, cluster, id);
        counts && !leaving.contains(id)
    });
    let mut order = UnitOrder { needs: inferred(entries), ..UnitOrder::default() };
    for (_, unit) in settings.units_in(cluster) {
        for other in unit.after().filter(|other| settings.units.find(other.text()).is_some()) {
            let reason = OrderReason::Stated(other.origin);
            order.needs.entry(unit.name.clone()).or_default().insert(other.text().into(), reason);
        }
    }
    let mut errors = Vec::new();
    let of_root = order.needs.remove(ROOT).unwrap_or_default();
    errors.extend(of_root.iter().map(|(unit, reason)| root_comes_first(unit, reason)));
    for unit in Vec::from_iter(order.needs.keys().cloned()) {
        // The cycle is cut, so that the other units still get their waves.
        while let Err(route) = order.visit(&unit, &mut Vec::new()) {
            if route.iter().map(SmolStr::as_str).chain([ROOT]).any(|it| settings.selects_named(it))
            {
                errors.push(order.cycle_error(&route));
            }
            order.needs.entry(route[0].clone()).or_default().remove(&route[1]);
        }
    }
    (order, errors.into_iter().map(|error| settings.in_cluster(error, cluster)).collect())
}

fn gives(id: &ObjectId) -> bool {
    id.is_namespace() || id.is_crd()
}

/// Whether the root could never sync if a unit gave what `id`, one of its manifests, needs. That
/// takes a root that creates the units. The sync tool's own namespace and kinds are always there.
fn may_block_the_root(project: &Project, cluster: &SmolStr, id: &ObjectId) -> bool {
    let sync = &project.settings.sync;
    project.settings.selects_named(ROOT)
        && sync.hub.as_ref().is_none_or(|hub| hub == cluster)
        && sync.namespace().is_some_and(|own| own != id.namespace)
        && Tool::of_sync_object(id).is_none()
}

fn inferred<'a>(entries: impl Iterator<Item = (&'a ObjectId, &'a LedgerEntry)> + Clone) -> Needs {
    let mut namespaces = FxHashMap::default();
    let mut kinds = FxHashMap::default();
    for (id, entry) in entries.clone().filter(|(id, it)| gives(id) && it.declared_in() != ROOT) {
        if let Some(EntryRole::Defines(kind)) = entry.role.as_deref() {
            kinds.insert((id.defined_group(), kind.as_str()), entry.declared_in());
        } else if id.is_namespace() {
            namespaces.insert(id.name.as_str(), entry.declared_in());
        }
    }
    let mut needs = Needs::new();
    for (id, entry) in entries {
        let unit = entry.declared_in();
        let mut add = |giver: Option<&&SmolStr>, reason: fn(ObjectId) -> OrderReason| {
            if let Some(giver) = giver.filter(|giver| **giver != unit) {
                let own = needs.entry(unit.clone()).or_default();
                own.entry((*giver).clone()).or_insert_with(|| reason(id.clone()));
            }
        };
        add(kinds.get(&(id.group.as_str(), id.kind.as_str())), OrderReason::Kind);
        add(namespaces.get(id.namespace.as_str()), OrderReason::Namespace);
    }
    needs
}

/// The root would fail on an empty cluster, and never create that unit's sync object.
fn root_comes_first(unit: &str, reason: &OrderReason) -> Diagnostic {
    Diagnostic::error(format!("{reason} from the unit {unit}, and is in no unit itself")).hint(
        "the root creates the units, so it cannot wait for one: move the manifest into a unit",
    )
}
