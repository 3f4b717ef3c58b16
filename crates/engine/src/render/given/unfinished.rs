//! The inner resources that are missing because a template waits or fails.

use std::collections::BTreeSet;

use opless_data::source::Origin;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{GivenLog, asked_kind};
use crate::pack::Pack;
use crate::project::{Project, UnitId};
use crate::render::declared::Gap;
use crate::render::{Prepared, Resource};
use crate::snapshot::Query;
use crate::template::{KindName, Stop, WaitCause};

/// A template that did not give all that it would.
#[derive(Clone)]
pub struct Unfinished {
    pub pack: usize,
    pub template: usize,
    cluster: SmolStr,
    unit: UnitId,
    /// The title of its resource, if it only waits.
    waiter: Option<String>,
}

impl Unfinished {
    pub fn new(resource: &Resource, template: usize, is_waiting: bool) -> Unfinished {
        Unfinished {
            pack: resource.pack,
            template,
            cluster: resource.cluster.clone(),
            unit: resource.unit,
            waiter: is_waiting.then(|| resource.title()),
        }
    }

    /// Each template of a resource that is not valid.
    pub fn all_of(project: &Project, resource: &Resource) -> Vec<Unfinished> {
        let compiled = project.packs[resource.pack].compiled(&project.sources);
        let templates = compiled.iter().flat_map(|it| &it.kinds[resource.kind].templates);
        templates.map(|(file, _)| Unfinished::new(resource, *file, false)).collect()
    }

    /// The kinds of the inner resources that it may give, directly or through others.
    pub fn kinds(&self, project: &Project) -> BTreeSet<KindName> {
        let mut kinds = BTreeSet::new();
        add_kinds(project, &project.packs[self.pack], self.template, &mut kinds);
        kinds
    }
}

fn add_kinds(project: &Project, pack: &Pack, template: usize, kinds: &mut BTreeSet<KindName>) {
    let sources = &project.sources;
    let Ok(compiled) = pack.compiled(sources) else { return };
    for entry in &pack.renders {
        let Some(taker) = pack.taker_of(entry, compiled.inner_templates.contains(&template)) else {
            continue;
        };
        if pack.survey(sources).is_none_or(|survey| survey.may_give(template, &entry.kind.text))
            && kinds.insert(entry.kind_name())
            && let Some((kind, _)) = taker.serves(&entry.api_version.text, &entry.kind.text)
            && let Ok(compiled) = taker.compiled(sources)
        {
            for (template, _) in &compiled.kinds[kind].templates {
                add_kinds(project, taker, *template, kinds);
            }
        }
    }
}

/// A place where a resource of one kind may be missing.
pub struct Pending {
    pub kind: KindName,
    /// `None` if it may be in any.
    cluster: Option<SmolStr>,
    gap: Gap,
    /// Why a lookup waits. Without one, an error elsewhere says all.
    reason: Option<String>,
}

impl PartialEq for Pending {
    fn eq(&self, other: &Pending) -> bool {
        (&self.kind, &self.cluster, &self.reason) == (&other.kind, &other.cluster, &other.reason)
    }
}

impl Pending {
    pub fn stops(&self, cluster: &str, query: &Query) -> Option<Stop> {
        let is_near = cluster == "*" || self.cluster.as_ref().is_none_or(|own| own == cluster);
        let is_asked = asked_kind(query) == (&self.kind.0, &self.kind.1);
        (is_near && is_asked && self.gap.may_hide(cluster, query)).then(|| match &self.reason {
            Some(reason) => Stop::Wait {
                reason: reason.clone(),
                origin: Origin::NONE,
                cause: WaitCause::Missing,
            },
            None => Stop::Quiet,
        })
    }
}

/// One for each of `kinds` in each cluster and unit where it may be missing.
pub fn pending(
    project: &Project,
    prepared: &Prepared,
    log: &GivenLog,
    kinds: &BTreeSet<KindName>,
) -> Vec<Pending> {
    let invalid = prepared.resources.iter().filter(|resource| !resource.is_valid);
    let invalid: Vec<_> = invalid.flat_map(|it| Unfinished::all_of(project, it)).collect();
    let mut by_template = FxHashMap::default();
    let mut seen = BTreeSet::new();
    let mut all = Vec::new();
    for run in invalid.iter().chain(&log.unfinished) {
        let pack = &project.packs[run.pack];
        let own = by_template.entry((run.pack, run.template)).or_insert_with(|| run.kinds(project));
        for kind in own.intersection(kinds) {
            let cluster = (!pack.is_cross_cluster).then(|| run.cluster.clone());
            if seen.insert((kind.clone(), cluster.clone(), run.unit, run.waiter.is_some())) {
                let reason = (run.waiter.as_ref())
                    .map(|waiter| format!("{waiter} waits, and may still give a {}", kind.1));
                let gap = Gap::of(run.unit, project);
                all.push(Pending { kind: kind.clone(), cluster, gap, reason });
            }
        }
    }
    all
}
