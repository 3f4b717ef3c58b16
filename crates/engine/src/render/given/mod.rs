//! Lets `declared` find the inner resources that templates give.
//!
//! They are known only once the templates have run. So if a template has asked for a kind that a
//! pack may give, all run again with what was given, until the answers stay the same. A project in
//! which none asks is expanded once.
//!
//! A template that waits or fails may have given one. A lookup that it could answer then stops too,
//! so that no list is ever short.

mod cycle;
mod unfinished;

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_kubernetes::object::group_of;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

pub use self::cycle::{Asker, Dependencies};
pub use self::unfinished::Unfinished;

use self::unfinished::Pending;
use super::declared::Declared;
use super::{Prepared, Resource};
use crate::key::ObjectKey;
use crate::project::Project;
use crate::snapshot::{Answers, Found, Query};
use crate::template::{Declaration, KindName, Stop};

/// What one round of templates gave and asked.
#[derive(Default)]
pub struct GivenLog {
    /// Each after the index of the user's resource.
    pub resources: Vec<(usize, Arc<Resource>)>,
    pub unfinished: Vec<Unfinished>,
    /// The kinds that were looked up, of those that may be inner resources.
    pub asked: BTreeSet<KindName>,
    pub askers: Vec<Asker>,
}

impl GivenLog {
    pub fn append(&mut self, mut other: GivenLog) {
        self.resources.append(&mut other.resources);
        self.unfinished.append(&mut other.unfinished);
        self.asked.append(&mut other.asked);
        self.askers.append(&mut other.askers);
    }
}

/// Answers the lookups of the kinds that may be inner resources. All packs share one.
#[derive(Default)]
pub struct InnerIndex {
    kinds: BTreeSet<KindName>,
    known: RwLock<Option<Arc<Known>>>,
}

/// What the last round gave.
struct Known {
    resources: Vec<Arc<Resource>>,
    pending: Vec<Pending>,
    /// With the objects of these kinds that the user wrote.
    declared: Declared,
    answers: Answers<Declaration>,
}

pub fn kind_of(resource: &Resource) -> KindName {
    (resource.id.group.clone(), resource.id.kind.clone())
}

impl InnerIndex {
    pub fn new(project: &Project, resources: &[Resource]) -> InnerIndex {
        let mut kinds = BTreeSet::new();
        let mut seen = FxHashSet::default();
        for same in resources.chunk_by(|a, b| (a.pack, a.kind) == (b.pack, b.kind)) {
            let Resource { pack: outer, kind, .. } = same[0];
            if !seen.insert((outer, kind)) {
                continue;
            }
            for index in project.with_used(outer) {
                let pack = &project.packs[index];
                let givers = if index == outer { &pack.kinds[kind..=kind] } else { &pack.kinds };
                let gives_own = givers.iter().any(|kind| kind.has_inner_template());
                let inner = pack.renders.iter().filter(|it| pack.taker_of(it, gives_own).is_some());
                kinds.extend(inner.map(|entry| entry.kind_name()));
            }
        }
        InnerIndex { kinds, known: RwLock::default() }
    }

    /// Whether no template can give an inner resource.
    pub fn is_idle(&self) -> bool {
        self.kinds.is_empty()
    }

    pub fn may_have(&self, api_version: &str, kind: &str) -> bool {
        self.kinds.iter().any(|(group, known)| known == kind && group == group_of(api_version))
    }

    fn known(&self) -> Option<Arc<Known>> {
        self.known.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        let known = self.may_have(api_version, kind).then(|| self.known())??;
        known.declared.is_namespaced(api_version, kind)
    }

    /// `None` in the first round, when only what the user wrote is known.
    pub fn find(&self, cluster: &str, query: &Query) -> Option<Result<Found<Declaration>, Stop>> {
        let known = self.known()?;
        let find = || known.declared.find(cluster, query);
        let found =
            if query.name.is_some() { find() } else { known.answers.to(cluster, query, find) };
        let Some(found) = found else { return Some(Err(Stop::Quiet)) };
        let is_complete = query.name.is_some() && found.count() > 0;
        let mut pending = known.pending.iter().filter(|_| !is_complete);
        Some(pending.find_map(|it| it.stops(cluster, query)).map_or(Ok(found), Err))
    }

    /// Takes in what a round gave. True if that changes what it was told, so that it must run again.
    pub fn learn(&self, project: &Project, prepared: &Prepared, log: &GivenLog) -> bool {
        if log.asked.is_empty() {
            return false;
        }
        let resources = without_shared_copies(log);
        let pending = unfinished::pending(project, prepared, log, &self.kinds);
        let old = self.known();
        let (old_resources, old_pending) =
            old.as_ref().map_or((&[][..], &[][..]), |old| (&old.resources, &old.pending));
        let asked_resources = |all: &[Arc<Resource>]| -> Vec<_> {
            let asked = all.iter().filter(|it| log.asked.contains(&kind_of(it)));
            asked.map(|it| (it.cluster.clone(), it.node.clone(), it.is_valid)).collect()
        };
        let is_asked = |it: &&Pending| log.asked.contains(&it.kind);
        if asked_resources(old_resources) == asked_resources(&resources)
            && old_pending.iter().filter(is_asked).eq(pending.iter().filter(is_asked))
        {
            return false;
        }
        let declared = prepared.declared.with_inner(project, &self.kinds, &resources);
        let known = Known { resources, pending, declared, answers: Answers::default() };
        *self.known.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(known));
        true
    }

    /// The inner resources that a lookup has found.
    pub fn keys_read(&self) -> FxHashSet<ObjectKey> {
        let known = self.known();
        let resources = known.iter().flat_map(|known| &known.resources);
        resources.filter(|it| it.was_read()).map(|it| it.key()).collect()
    }
}

fn without_shared_copies(log: &GivenLog) -> Vec<Arc<Resource>> {
    let mut first = FxHashMap::default();
    let mut all = Vec::new();
    for (_, resource) in &log.resources {
        let first = *first.entry(resource.key()).or_insert(resource);
        if Arc::ptr_eq(first, resource) || !is_shared_copy(first, resource) {
            all.push(resource.clone());
        }
    }
    all
}

fn is_shared_copy(a: &Resource, b: &Resource) -> bool {
    a.provenance.is_shared && b.provenance.is_shared && a.node == b.node
}

/// An error for each inner resource that has the identity of another resource, if a lookup would
/// find both.
pub fn given_twice(project: &Project, prepared: &Prepared, log: &GivenLog) -> Diagnostics {
    let mut first = FxHashMap::<ObjectKey, &Resource>::default();
    let mut errors = Vec::new();
    for (_, again) in log.resources.iter().filter(|(_, it)| log.asked.contains(&kind_of(it))) {
        let written = prepared.find(&again.key()).map(|index| &prepared.resources[index]);
        let Some(other) = written.or_else(|| first.insert(again.key(), again)) else { continue };
        let is_judged = [other.unit, again.unit].iter().any(|it| project.settings.selects(*it));
        if is_judged && !is_shared_copy(other, again) {
            let error = Diagnostic::error(format!("{} is declared twice", again.id))
                .at(again.origin())
                .labelled(other.origin(), "also here")
                .hint(format!("they are {} and {}; rename one", again.title(), other.title()));
            errors.push(project.settings.in_cluster(error, &again.cluster));
        }
    }
    errors
}

/// The group and the kind that `query` asks for.
fn asked_kind(query: &Query) -> (&str, &SmolStr) {
    (group_of(&query.api_version), &query.kind)
}
