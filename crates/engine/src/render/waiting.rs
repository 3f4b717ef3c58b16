//! What becomes of a run that waits: it may run again, on last known facts.

use std::sync::Arc;

use opless_data::node::Node;
use opless_data::passwords::Passwords;
use opless_data::words::hex;
use opless_kubernetes::object::ObjectId;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use smol_str::SmolStr;

use super::Resource;
use super::host::PackHost;
use super::recall::{Answered, LastKnownHost, LastKnownItems};
use crate::pack::Compiled;
use crate::project::Project;
use crate::snapshot::last_known::Extent;
use crate::snapshot::{LastKnown, RunId};
use crate::template::{Run, RunReport, Scope, Stop, WaitCause};

/// The item of the run that is a template's `each` expression.
pub const EACH: &str = "(each)";

/// Runs a template, or its `each` expression, in a scope.
pub type Work<'a, T> = &'a dyn Fn(&Arc<Scope>) -> Result<T, Stop>;

/// What a run gives.
pub trait RunOutput: PartialEq {
    /// Whether it has one of the manifests that `entry` was kept for.
    fn has_one_of(&self, entry: &LastKnown) -> bool;
}

impl RunOutput for Vec<Node> {
    fn has_one_of(&self, entry: &LastKnown) -> bool {
        let mut given = self.iter().map(ObjectId::of);
        given.any(|id| {
            entry.manifests.iter().any(|old| old.id.kind == id.kind && old.id.name == id.name)
        })
    }
}

impl RunOutput for Vec<Run> {
    fn has_one_of(&self, _: &LastKnown) -> bool {
        false
    }
}

/// The parts of one resource's expansion that its waits need.
pub struct Waiting<'a> {
    pub project: &'a Project,
    pub resource: &'a Resource,
    pub compiled: &'a Compiled,
    pub host: &'a Arc<PackHost>,
    pub scope: Arc<Scope>,
    pub records_lookups: bool,
}

impl Waiting<'_> {
    pub fn run_id(&self, file: usize, item: SmolStr) -> RunId {
        let chain = self.resource.chain();
        // The run of an inner resource belongs to the user's, and is known by the way to its
        // template.
        let way: String = chain[1..].iter().map(|inner| format!("{} → ", inner.id)).collect();
        let template = (way + self.compiled.engine.name(file)).into();
        RunId {
            cluster: chain[0].cluster.clone(),
            resource: chain[0].id.key().into(),
            template,
            item,
        }
    }

    /// Whether `wait()` stops `work`. A gate often looks up an object that is new, and so not
    /// observed yet. Such a run is tried again as if the object were absent.
    pub fn is_gate<T>(&self, cause: WaitCause, work: Work<T>) -> bool {
        if cause != WaitCause::NotObserved {
            return cause == WaitCause::Gate;
        }
        let host = LastKnownHost::assuming_absence(self.host);
        let scope =
            Scope::new(self.compiled.engine.clone(), host, self.scope.globals.clone(), false);
        let result = work(&scope);
        scope.finish();
        matches!(result, Err(Stop::Wait { cause: WaitCause::Gate | WaitCause::NotObserved, .. }))
    }

    /// Runs `work` in a scope of its own, in which lookups find `stored` where today's facts lack
    /// it.
    pub fn recalling<T>(
        &self,
        stored: LastKnownItems,
        extent: Extent,
        work: Work<T>,
    ) -> (Result<T, Stop>, Answered, RunReport) {
        let host = LastKnownHost::new(self.host, stored, extent);
        let engine = self.compiled.engine.clone();
        let scope =
            Scope::new(engine, host.clone(), self.scope.globals.clone(), self.records_lookups);
        let result = work(&scope);
        (result, host.take_answered(), scope.finish())
    }

    /// The result of `work` on the last known facts of `run`, if it has such facts and they are
    /// enough. What it looks up on the way is added to `traces`.
    pub fn again<T: RunOutput>(
        &self,
        run: &RunId,
        work: Work<T>,
        traces: &mut Vec<RunReport>,
    ) -> Option<(T, Answered)> {
        let stored = facts(&self.entries_of(run, work));
        if stored.is_empty() {
            return None;
        }
        let (result, answered, left) = self.recalling(stored.clone(), Extent::Whole, work);
        // An object that comes back whole brings fields that are not last known. The result must
        // not rest on those.
        let is_sure = |result: &T| {
            !answered.has_more
                || self
                    .recalling(stored, Extent::LastKnown, work)
                    .0
                    .is_ok_and(|other| other == *result)
        };
        let result = result.ok().filter(|result| !answered.filled.is_empty() && is_sure(result));
        traces.push(if result.is_some() {
            left
        } else {
            RunReport { warnings: Vec::new(), faults: Vec::new(), ..left }
        });
        Some((result?, answered))
    }

    /// The entries of `lastKnown` that belong to `run`, each with the cluster of its facts.
    fn entries_of<T: RunOutput>(&self, run: &RunId, work: Work<T>) -> Vec<(&SmolStr, &LastKnown)> {
        let mut entries = self.entries_of_template(run);
        if entries.iter().any(|(_, entry)| entry.run.item == run.item) {
            entries.retain(|(_, entry)| entry.run.item == run.item);
            return entries;
        }
        // An item that was edited may have a new name. It is still known by the manifests it gives.
        entries.retain(|(_, entry)| entry.run.item != EACH && run.item != EACH);
        if !entries.is_empty() {
            let (result, ..) = self.recalling(facts(&entries), Extent::Whole, work);
            entries
                .retain(|(_, entry)| result.as_ref().is_ok_and(|output| output.has_one_of(entry)));
        }
        entries
    }

    fn entries_of_template(&self, run: &RunId) -> Vec<(&SmolStr, &LastKnown)> {
        let clusters = &self.host.observed.clusters;
        let own = self.resource.cluster.clone();
        let states = if self.scope.globals.is_confined {
            clusters.range(own.clone()..=own)
        } else {
            clusters.range::<SmolStr, _>(..)
        };
        let mut entries = Vec::new();
        for (cluster, state) in states {
            let of_resource = state.last_known.get(&run.resource).into_iter().flatten();
            let of_template = of_resource.filter(|entry| entry.run.is_of_same_template(run));
            entries.extend(
                of_template
                    .filter(|entry| entry.is_in(&self.project.ledger))
                    .map(|entry| (cluster, entry)),
            );
        }
        entries
    }
}

fn facts(entries: &[(&SmolStr, &LastKnown)]) -> LastKnownItems {
    let mut facts = LastKnownItems::new();
    for (cluster, entry) in entries {
        facts.extend(
            entry.items.iter().map(|item| (((*cluster).clone(), ObjectId::of(item)), item.clone())),
        );
    }
    facts
}

/// A name for each of `runs` that stays the same when other items come and go, and if it can, when
/// the item is edited.
pub fn item_names(runs: &[Run], passwords: &Passwords) -> Vec<SmolStr> {
    let items: Vec<Node> = runs.iter().map(Run::item).collect();
    let mut counts = FxHashMap::<SmolStr, usize>::default();
    for item in &items {
        *counts.entry(stated_name(item)).or_default() += 1;
    }
    let name = |item: &Node| match stated_name(item) {
        name if !name.is_empty() && counts[&name] == 1 && !passwords.is_in(&name) => name,
        _ => hex(&Sha256::digest(item.json_text())[..8]).into(),
    };
    items.iter().map(name).collect()
}

/// Empty if the item has none, or a long one.
fn stated_name(item: &Node) -> SmolStr {
    let named = if item.has("metadata") { &item["metadata"] } else { item };
    let parts = [
        &named["cluster"],
        &named["namespace"],
        &named["name"],
        item.items().first().unwrap_or(item),
    ];
    let name = parts.iter().filter_map(|part| part.scalar_text()).collect::<Vec<_>>().join("/");
    SmolStr::from(if name.len() <= 200 { &name } else { "" })
}
