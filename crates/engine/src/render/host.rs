//! What one pack's templates can learn of the project, and the kinds that they may render.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_kubernetes::object::group_of;
use opless_kubernetes::schema::{KindSchema, Registry, Ty};

use super::declared::Declared;
use super::given::InnerIndex;
use super::inner::OutputHandling;
use crate::pack::{Compiled, Pack, Renders};
use crate::project::ClusterProject;
use crate::snapshot::{Answers, Body, Found, Item, Kept, Mask, Observed, Query};
use crate::template::{Declaration, Host, KindName, Stop};

/// An entry of the pack's `renders`.
pub struct Renderable {
    pub entry: Renders,
    pub schema: Arc<KindSchema>,
    pub namespaced: bool,
    pub handling: OutputHandling,
}

pub struct PackHost {
    pub pack: Arc<Pack>,
    pub renders: Vec<Renderable>,
    registry: Arc<Registry>,
    pub observed: Arc<Observed>,
    declared: Arc<Declared>,
    inner: Arc<InnerIndex>,
    /// Its own kinds of which some object passes through, since that object's unit lacks the pack.
    bypassed: Vec<KindName>,
    observed_answers: Answers<Kept>,
    declared_answers: Answers<Declaration>,
    /// Whether a template has looked at the project's other objects.
    pub has_read_declared: AtomicBool,
}

impl PackHost {
    pub fn new(
        own: ClusterProject,
        pack: &Arc<Pack>,
        compiled: &Compiled,
        observed: &Arc<Observed>,
        (declared, inner): (&Arc<Declared>, &Arc<InnerIndex>),
        diagnostics: &mut Diagnostics,
    ) -> PackHost {
        let renders = pack.renders.iter().zip(&compiled.renders).map(|(entry, stated)| {
            let api_version = &entry.api_version.text;
            let kind = &entry.kind.text;
            let own_kind = pack.serves(api_version, kind);
            let own_kind = own_kind.filter(|_| !compiled.inner_templates.is_empty());
            let known = pack
                .used_schema(api_version, kind, &own.project.sources)
                .or(own_kind.map(|(kind, version)| &compiled.kinds[kind].schemas[version]))
                .or(own.registry.get(api_version, kind));
            let schema = known.or(stated.as_ref()).cloned().unwrap_or_else(|| {
                if let Some(miss) = super::classify::unserved(own, api_version, kind) {
                    let severity =
                        if own.settings.lenient { Severity::Warning } else { Severity::Error };
                    let written =
                        if miss.field == "kind" { &entry.kind } else { &entry.api_version };
                    diagnostics.push(Diagnostic { severity, ..miss.diagnostic }.at(written.origin));
                }
                Arc::new(KindSchema::unknown(None))
            });
            Renderable {
                entry: entry.clone(),
                handling: OutputHandling::of(own, pack, entry),
                namespaced: schema.namespaced.or(entry.namespaced).unwrap_or(true),
                schema,
            }
        });
        let kinds = pack.own_kinds().map(|kind| (kind.group.clone(), kind.kind.clone()));
        PackHost {
            bypassed: kinds.filter(|kind| declared.has_plain(kind)).collect(),
            pack: pack.clone(),
            renders: renders.collect(),
            registry: own.registry.clone(),
            observed: observed.clone(),
            declared: declared.clone(),
            inner: inner.clone(),
            observed_answers: Answers::default(),
            declared_answers: Answers::default(),
            has_read_declared: false.into(),
        }
    }

    /// Whether no template of any pack can give one.
    pub fn has_no_inner_resources(&self) -> bool {
        self.inner.is_idle()
    }

    pub fn renderable(&self, api_version: &str, kind: &str) -> Option<&Renderable> {
        self.renders.iter().find(|known| known.entry.is(api_version, kind))
    }

    /// An object is the same in every version, and a cluster may serve only some. So each version
    /// that the pack observes can answer, the one that was asked for first.
    fn in_any_version(&self, cluster: &str, query: &Query) -> Option<Vec<&Item<Kept>>> {
        let mut found = self.observed.answer(cluster, query);
        for other in self.pack.other_versions(query) {
            let query = Query { api_version: other.clone(), ..query.clone() };
            if let Some(more) = self.observed.answer(cluster, &query) {
                let all = found.get_or_insert_default();
                all.extend(more);
                all.sort_by(|a, b| a.key().cmp(&b.key()));
                all.dedup_by(|again, first| again.key() == first.key());
            }
        }
        found
    }
}

impl Host for PackHost {
    fn type_of(&self, api_version: &str, kind: &str) -> Option<Ty> {
        let own = self.renderable(api_version, kind).map(|known| &known.schema);
        own.or_else(|| self.registry.get(api_version, kind)).map(|schema| schema.ty().clone())
    }

    fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        (self.pack.observed_kind(api_version, kind).and_then(|observes| observes.namespaced))
            .or_else(|| self.registry.get(api_version, kind)?.namespaced)
            .or_else(|| Some(self.renderable(api_version, kind)?.namespaced))
            .or_else(|| {
                let is_only_observed = self.pack.observed_kind(api_version, kind).is_some()
                    && !self.pack.expands(api_version, kind);
                if is_only_observed { None } else { self.declared.is_namespaced(api_version, kind) }
            })
            .or_else(|| self.inner.is_namespaced(api_version, kind))
    }

    fn readable(&self, api_version: &str, kind: &str) -> Option<Arc<Mask>> {
        self.pack.observed_kind(api_version, kind).map(|observes| observes.readable.clone())
    }

    fn observed(&self, cluster: &str, query: &Query) -> Option<Found<Kept>> {
        let shared = |items: Vec<&Item<Kept>>| items.into_iter().cloned().collect();
        if query.name.is_some() {
            let items = self.in_any_version(cluster, query)?;
            if items.iter().all(|item| matches!(item.body, Body::Tree(_))) {
                return Some(shared(items));
            }
        }
        self.observed_answers.to(cluster, query, || self.in_any_version(cluster, query).map(shared))
    }

    fn declared(&self, cluster: &str, query: &Query) -> Result<Found<Declaration>, Stop> {
        if !self.has_read_declared.load(Relaxed) {
            self.has_read_declared.store(true, Relaxed);
        }
        let Query { api_version, kind, .. } = query;
        if self.may_be_inner(query) {
            if let Some(found) = self.inner.find(cluster, query) {
                return found;
            }
        } else if self.declared.is_namespaced(api_version, kind).is_none()
            && self.type_of(api_version, kind).is_none()
            && let Some(slip) = super::classify::misspelt(&self.pack, api_version, kind)
        {
            return Err(slip.into());
        }
        let find = || self.declared.find(cluster, query);
        if query.name.is_some() { find() } else { self.declared_answers.to(cluster, query, find) }
            .ok_or(Stop::Quiet)
    }

    fn bypassed_pack(&self, query: &Query) -> Option<&str> {
        let is_asked =
            |(group, kind): &KindName| *kind == query.kind && group == group_of(&query.api_version);
        self.bypassed.iter().any(is_asked).then_some(&self.pack.name)
    }

    fn may_be_inner(&self, query: &Query) -> bool {
        self.inner.may_have(&query.api_version, &query.kind)
    }
}
