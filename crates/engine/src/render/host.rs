//! What one pack's templates can learn of the project, and the kinds that they may render.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_kubernetes::schema::{KindSchema, Registry, Ty};

use super::declared::Declared;
use super::inner::OutputHandling;
use crate::pack::{Compiled, Pack, Renders};
use crate::project::ClusterProject;
use crate::snapshot::{Answers, Body, Found, Item, Kept, Mask, Observed, Query};
use crate::template::{Host, Stop};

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
    observed_answers: Answers<Kept>,
    declared_answers: Answers<Option<Ty>>,
    /// Whether a template has looked at the project's other objects.
    pub has_read_declared: AtomicBool,
}

impl PackHost {
    pub fn new(
        own: ClusterProject,
        pack: &Arc<Pack>,
        compiled: &Compiled,
        observed: &Arc<Observed>,
        declared: &Arc<Declared>,
        diagnostics: &mut Diagnostics,
    ) -> PackHost {
        let renders = pack.renders.iter().zip(&compiled.renders).map(|(entry, stated)| {
            let api_version = &entry.api_version.text;
            let kind = &entry.kind.text;
            let known = pack
                .used_schema(api_version, kind, &own.project.sources)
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
        PackHost {
            pack: pack.clone(),
            renders: renders.collect(),
            registry: own.registry.clone(),
            observed: observed.clone(),
            declared: declared.clone(),
            observed_answers: Answers::default(),
            declared_answers: Answers::default(),
            has_read_declared: false.into(),
        }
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

    fn declared(&self, cluster: &str, query: &Query) -> Result<Found<Option<Ty>>, Stop> {
        if !self.has_read_declared.load(Relaxed) {
            self.has_read_declared.store(true, Relaxed);
        }
        let Query { api_version, kind, .. } = query;
        if self.declared.is_namespaced(api_version, kind).is_none()
            && self.type_of(api_version, kind).is_none()
            && let Some(slip) = super::classify::misspelt(&self.pack, api_version, kind)
        {
            return Err(slip.into());
        }
        let find = || self.declared.find(cluster, query);
        if query.name.is_some() { find() } else { self.declared_answers.to(cluster, query, find) }
            .ok_or(Stop::Quiet)
    }
}
