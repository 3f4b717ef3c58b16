//! Units: the folders of a project that are synced by themselves.
//!
//! What is in no unit is in the *root*, which has the empty name. Most code treats it as one more.

use std::collections::BTreeMap;
use std::path::PathBuf;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::selector::Selector;
use opless_kubernetes::syntax::Syntax;
use smol_str::SmolStr;

pub use crate::ledger::ROOT;

use super::fleet::{Fleet, picks_nothing};

/// The folder, in a cluster's output folder, that has one for each unit.
pub const FOLDER: &str = "_units";

/// A unit of one project, in a form that adds nothing to the size of a manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(u16);

#[derive(Clone, Debug)]
pub struct Unit {
    pub name: SmolStr,
    /// The path from the project, with `/`.
    pub folder: String,
    /// With links resolved.
    pub real: PathBuf,
    /// Its entry of `units`, which a pattern shares among many.
    pub entry: Node,
    pub selector: Option<Selector>,
    /// What is wrong with its entry. That stops only this unit and the root.
    pub errors: Diagnostics,
}

#[derive(Debug, Default)]
pub struct Units {
    /// Sorted by name.
    all: Vec<Unit>,
    /// What is wrong with the patterns that gave no unit. That stops only the root.
    pub errors: Diagnostics,
}

impl UnitId {
    pub const ROOT: UnitId = UnitId(0);
}

impl Unit {
    /// Where the project names it.
    pub fn origin(&self) -> Origin {
        self.entry.get("name").unwrap_or(&self.entry["path"]).origin
    }

    /// The only namespaces that it may use; `None` if it may use any, and the whole cluster.
    pub fn namespaces(&self) -> Option<&Node> {
        self.entry.get("namespaces")
    }

    pub fn may_use(&self, namespace: &str) -> bool {
        self.namespaces().is_none_or(|all| all.items().iter().any(|it| it.text() == namespace))
    }

    /// The names of the units that it is stated to come after. A pattern may name one of its own.
    pub fn after(&self) -> impl Iterator<Item = &Node> {
        let is_shared = self.entry["path"].text().contains('*');
        let stated = self.entry["after"].items().iter();
        stated.filter(move |other| !(is_shared && other.text() == self.name))
    }

    /// How the ledger knows its part at `path`. That starts at the unit, so that its folder can move.
    pub fn layer_name(&self, path: &str) -> SmolStr {
        let within = path.strip_prefix(&self.folder).unwrap_or(path).trim_start_matches('/');
        crate::ledger::layer_of_unit(
            &self.name,
            if within.is_empty() { "opless.yaml" } else { within },
        )
    }

    /// `labels` are a cluster's.
    pub fn is_in(&self, labels: &Node) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.picks(labels))
    }
}

impl Units {
    /// Notes on each of `all` what is wrong with it.
    pub fn new(
        mut all: Vec<Unit>,
        of_patterns: Diagnostics,
        fleet: &Fleet,
    ) -> Result<Units, Diagnostic> {
        if let Some(extra) = all.get(usize::from(u16::MAX)) {
            let message = format!("a project can have at most {} units", u16::MAX);
            return Err(Diagnostic::error(message).at(extra.origin()));
        }
        all.sort_by(|a, b| (&a.name, &a.folder).cmp(&(&b.name, &b.folder)));
        let mut units = Units { all, errors: of_patterns };
        let mut errors = units.overlaps();
        units.all.dedup_by(|again, first| again.name == first.name);
        for unit in &units.all {
            let found = units.faults_of(unit, fleet);
            errors.entry(unit.name.clone()).or_default().extend(found);
        }
        for unit in &mut units.all {
            unit.errors.extend(errors.remove(&unit.name).unwrap_or_default());
        }
        Ok(units)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (UnitId, &Unit)> {
        (1..=u16::MAX).map(UnitId).zip(&self.all)
    }

    /// `None` for the root.
    pub fn get(&self, id: UnitId) -> Option<&Unit> {
        self.all.get(usize::from(id.0.checked_sub(1)?))
    }

    pub fn name(&self, id: UnitId) -> &SmolStr {
        static NAME_OF_ROOT: SmolStr = SmolStr::new_inline(ROOT);
        self.get(id).map_or(&NAME_OF_ROOT, |unit| &unit.name)
    }

    /// The root for its own name, and for that of a unit which the project no longer has.
    pub fn id(&self, name: &str) -> UnitId {
        let index = self.all.binary_search_by(|unit| unit.name.as_str().cmp(name));
        index.map_or(UnitId::ROOT, |index| UnitId(index as u16 + 1))
    }

    pub fn find(&self, name: &str) -> Option<&Unit> {
        self.get(self.id(name))
    }

    pub fn unknown(&self, name: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("the project has no unit {}", quote(name)));
        let hint = suggest(name, self.all.iter().map(|unit| unit.name.as_str()));
        error.hint(hint.unwrap_or("`opless units` lists them".to_owned()))
    }

    /// By the names of both units, an error for each two that share a name or a folder.
    fn overlaps(&self) -> BTreeMap<SmolStr, Diagnostics> {
        let mut errors = BTreeMap::<_, Diagnostics>::new();
        let mut add = |pair: [&Unit; 2], message: String, hint: &str| {
            let error = Diagnostic::error(message).at(pair[1].origin());
            let error = error.labelled(pair[0].origin(), "the other").hint(hint);
            for unit in pair {
                errors.entry(unit.name.clone()).or_default().push(error.clone());
            }
        };
        for [first, again] in self.all.array_windows().filter(|[a, b]| a.name == b.name) {
            let name = quote(&first.name);
            let message =
                format!("two units are called {name}: {} and {}", first.folder, again.folder);
            add([first, again], message, "give one an entry of its own, with another `name`");
        }
        let by_path: BTreeMap<_, _> = self.all.iter().map(|it| (it.real.as_path(), it)).collect();
        for unit in &self.all {
            let above = unit.real.ancestors().filter_map(|folder| by_path.get(folder));
            for outer in above.filter(|outer| outer.name != unit.name) {
                let how = if outer.real == unit.real { "has the folder of" } else { "lies inside" };
                let message = format!("the unit {} {how} the unit {}", unit.name, outer.name);
                add([outer, unit], message, "a file can be in only one unit: move one folder");
            }
        }
        errors
    }

    fn faults_of(&self, unit: &Unit, fleet: &Fleet) -> Diagnostics {
        let mut errors = Vec::new();
        if !Syntax::Label.accepts(&unit.name) {
            let message = format!("{} cannot be a unit's name", quote(&unit.name));
            let error =
                Diagnostic::error(message).at(unit.origin()).hint(Syntax::Label.explain().1);
            errors.push(error.hint("rename the folder, or give it an entry with a `name`"));
        }
        for namespace in unit.entry["namespaces"].items() {
            let checked = super::names::checked_namespace(namespace.text());
            errors.extend(checked.err().map(|error| error.at(namespace.origin)));
        }
        if let Some(selector) = &unit.selector {
            let is_idle = fleet.picked_by(selector).next().is_none();
            let fault = fleet.require_labels(selector).err();
            errors.extend(fault.or_else(|| is_idle.then(|| picks_nothing(selector))));
        }
        errors.extend(unit.after().filter_map(|name| self.fault_of_after(unit, name, fleet)));
        errors
    }

    fn fault_of_after(&self, unit: &Unit, name: &Node, fleet: &Fleet) -> Option<Diagnostic> {
        let Some(other) = self.find(name.text()) else {
            return Some(self.unknown(name.text()).at(name.origin));
        };
        let mut clusters = fleet.clusters.iter();
        let (cluster, _) =
            clusters.find(|(_, it)| !other.is_in(&it.labels) && unit.is_in(&it.labels))?;
        let message = format!(
            "the unit {} comes after {}, which the cluster {cluster} does not have",
            unit.name, other.name
        );
        let error = Diagnostic::error(message).at(name.origin);
        let error = error.labelled(other.entry["clusters"].origin, "its clusters");
        Some(error.hint("change the `clusters` of one of the two, or take it out of `after`"))
    }
}

/// A unit in a message: `the unit shop`, or `the root`.
pub fn title(name: &str) -> String {
    if name == ROOT { "the root".to_owned() } else { format!("the unit {name}") }
}

/// The folder of a unit's manifests, from the top of the output folder.
pub fn folder(cluster: &str, unit: &str) -> String {
    if unit == ROOT { cluster.to_owned() } else { format!("{cluster}/{FOLDER}/{unit}") }
}

/// What follows an object's name in a report, to say which unit has it.
pub fn in_unit(name: &str) -> String {
    if name == ROOT { String::new() } else { format!(" (unit {name})") }
}
