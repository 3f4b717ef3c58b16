//! Expands all resources, in parallel. `runs` runs one resource's templates, and `documents`
//! finishes what a run gives. `chart_release` does both for a chart.

mod chart_release;
mod documents;
mod runs;
mod shared;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opless_data::diagnostic::Diagnostics;
use opless_data::limits;
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use rayon::prelude::*;
use smol_str::SmolStr;

use super::charts::repeats;
use super::charts::usage::ChartUsage;
use super::cross_checks::PodReferences;
use super::given::{self, Dependencies, GivenLog, InnerIndex};
use super::host::PackHost;
use super::output_budget::OutputBudget;
use super::recall::Seen;
use super::stencil::Stencils;
use super::{Manifest, Options, Prepared, Resource, Wait};
use crate::key::ObjectKey;
use crate::project::{Depth, Project, UnitId};
use crate::snapshot::kept_keys::KeysRead;
use crate::snapshot::{Observed, RunId};
use crate::template::{Lookup, RunReport, StatusLine};

/// What the templates gave, before anything is held. It has the manifests of the runs that
/// succeeded even if others failed.
#[derive(Default)]
pub struct Expansion {
    /// Those that pass through are among them. Not sorted.
    pub manifests: Vec<Manifest>,
    pub waits: Vec<Wait>,
    /// By resource.
    pub lookups: Vec<(usize, Lookup)>,
    /// Recorded with the lookups.
    pub keys_read: KeysRead,
    /// What templates refused with `fail`.
    pub failures: Diagnostics,
    /// The resources of which some run ended in an error.
    pub failed: Vec<usize>,
    /// The resources that have an error among `diagnostics`, in order.
    pub faulty: Vec<usize>,
    /// All other errors, and warnings.
    pub diagnostics: Diagnostics,
    /// By pack, for the packs in use.
    pub(super) hosts: Vec<Option<Arc<PackHost>>>,
    /// The inner resources that were given, each after the index of the user's resource.
    pub(super) inner_resources: Vec<(usize, ObjectId)>,
    pub(super) given: GivenLog,
    pub(super) inner_index: Arc<InnerIndex>,
    /// Each after the index of the resource that reported it.
    pub(super) status_lines: Vec<(usize, StatusLine)>,
    pub(super) charts: ChartUsage,
    /// The manifests of the units that are not selected, once they are set aside. By cluster.
    pub(super) of_other_units: Vec<Manifest>,
    has_shared: bool,
    finished: Vec<FinishedRun>,
    pod_references: PodReferences,
    stencils: Stencils,
    buffer: String,
}

impl Expansion {
    /// Grows with each run that waits, fails or gives a manifest with an error.
    fn unfinished_runs(&self) -> usize {
        self.waits.len() + self.failed.len() + self.failures.len() + self.faulty.len()
    }

    pub(super) fn append(&mut self, mut part: Expansion) {
        // Most of the time goes to the system's new pages, which each thread gets for itself.
        self.manifests.par_extend(part.manifests);
        self.waits.append(&mut part.waits);
        self.inner_resources.append(&mut part.inner_resources);
        self.given.append(part.given);
        self.status_lines.append(&mut part.status_lines);
        self.has_shared |= part.has_shared;
        self.charts.append(part.charts);
        self.lookups.append(&mut part.lookups);
        self.keys_read.merge(part.keys_read);
        self.finished.append(&mut part.finished);
        self.failures.append(&mut part.failures);
        self.failed.append(&mut part.failed);
        self.faulty.append(&mut part.faulty);
        self.diagnostics.append(&mut part.diagnostics);
    }

    pub(super) fn move_diagnostics(&mut self, to: &mut Diagnostics) {
        to.append(&mut self.diagnostics);
        to.append(&mut self.failures);
    }

    /// `waits` are indexes.
    pub(super) fn has_gate_among(&self, waits: &[usize]) -> bool {
        waits.iter().any(|index| self.waits[*index].is_gate)
    }

    /// Whether a template of one of `packs` has looked at the project's other objects.
    pub fn has_read_declared(&self, packs: &[usize]) -> bool {
        let mut hosts = packs.iter().flat_map(|pack| &self.hosts[*pack]);
        hosts.any(|host| host.has_read_declared.load(Relaxed))
    }
}

/// A run that finished, with the facts that it rendered from.
pub struct FinishedRun {
    pub run: RunId,
    pub facts: Vec<Seen>,
    pub manifests: Vec<ObjectKey>,
}

pub fn expand(
    project: &Project,
    prepared: &Prepared,
    observed: &Arc<Observed>,
    options: &Options,
) -> Expansion {
    expand_some(project, prepared, observed, options, None)
}

/// The runs of `resources` that finish on the project's snapshots.
pub fn finished_runs(
    project: &Project,
    prepared: &Prepared,
    resources: &BTreeSet<usize>,
) -> Vec<FinishedRun> {
    expand_some(project, prepared, &project.observed, &Options::default(), Some(resources)).finished
}

/// With `traced`, only those resources, and each run in a scope of its own, so that no memo hides
/// what it looks up.
fn expand_some(
    project: &Project,
    prepared: &Prepared,
    observed: &Arc<Observed>,
    options: &Options,
    traced: Option<&BTreeSet<usize>>,
) -> Expansion {
    let inner_index = Arc::new(InnerIndex::new(project, &prepared.resources));
    let mut of_packs = Vec::new();
    let hosts = hosts(project, prepared, observed, &inner_index, &mut of_packs);
    let round = |traced| {
        let (hosts, diagnostics) = (hosts.clone(), of_packs.clone());
        let inner_index = inner_index.clone();
        let empty = Expansion { hosts, diagnostics, inner_index, ..Expansion::default() };
        round(project, prepared, options, traced, empty)
    };
    let mut all = if inner_index.is_idle() {
        round(traced)
    } else {
        let all = until_settled(project, prepared, || round(None));
        if traced.is_some() { round(traced) } else { all }
    };
    if all.has_shared {
        let errors = shared::merge(project, &prepared.resources, &mut all);
        all.diagnostics.extend(errors);
    }
    all
}

/// Repeats `round` until `declared` has found the inner resources that it gives. Without a cycle,
/// each round settles at least one more kind.
fn until_settled(
    project: &Project,
    prepared: &Prepared,
    round: impl Fn() -> Expansion,
) -> Expansion {
    let mut dependencies = Dependencies::default();
    loop {
        let mut all = round();
        dependencies.add(project, &all.given.askers);
        if let Some(error) = dependencies.cycle() {
            let failed = (0..prepared.resources.len()).collect();
            let hosts = all.hosts;
            return Expansion { hosts, failed, diagnostics: vec![error], ..Expansion::default() };
        }
        if !all.inner_index.learn(project, prepared, &all.given) {
            all.diagnostics.extend(given::given_twice(project, prepared, &all.given));
            return all;
        }
    }
}

/// By pack, for those whose templates run.
fn hosts(
    project: &Project,
    prepared: &Prepared,
    observed: &Arc<Observed>,
    inner_index: &Arc<InnerIndex>,
    diagnostics: &mut Diagnostics,
) -> Vec<Option<Arc<PackHost>>> {
    let mut hosts = vec![None; project.packs.len()];
    // Of a cluster that is not selected, only what can reach another one runs, and what may give
    // that an inner resource to look up.
    let may_be_asked =
        !inner_index.is_idle() && prepared.resources.iter().any(|it| !project.confines(it.pack));
    let gives_inner = |Resource { pack, kind, .. }: &Resource| {
        let pack = &project.packs[*pack];
        !pack.used.is_empty() || pack.kinds[*kind].has_inner_template()
    };
    let runs = |resource: &Resource| {
        (project.settings.is_selected(&resource.cluster)
            || !project.confines(resource.pack)
            || (may_be_asked && gives_inner(resource)))
            && project.settings.depth_of(resource.unit) >= Depth::Manifests
    };
    for resource in &prepared.resources {
        let is_new = hosts[resource.pack].is_none() && runs(resource);
        for index in is_new.then(|| project.with_used(resource.pack)).into_iter().flatten() {
            let pack = &project.packs[index];
            if let (None, Ok(compiled)) = (&hosts[index], pack.compiled(&project.sources)) {
                let own = project.owner_of(index);
                let is_judged = own.unit == UnitId::ROOT || project.settings.selects(own.unit);
                let mut unheard = Vec::new();
                hosts[index] = Some(Arc::new(PackHost::new(
                    own,
                    pack,
                    compiled,
                    observed,
                    (&prepared.declared, inner_index),
                    if is_judged { &mut *diagnostics } else { &mut unheard },
                )));
            }
        }
    }
    hosts
}

/// Runs the templates once, and adds what they give to `all`.
fn round(
    project: &Project,
    prepared: &Prepared,
    options: &Options,
    traced: Option<&BTreeSet<usize>>,
    mut all: Expansion,
) -> Expansion {
    let valid = prepared
        .resources
        .par_iter()
        .enumerate()
        // The lists of a small part grow in memory that the part before it has freed.
        .with_max_len(512)
        .filter(|(index, resource)| {
            resource.is_valid && traced.is_none_or(|traced| traced.contains(index))
        });
    let budget = &OutputBudget::new(prepared.resources.len());
    let parts: Vec<Expansion> = valid
        .fold(Expansion::default, |mut part, (index, resource)| {
            if let Some(host) = all.hosts[resource.pack].as_ref()
                && !budget.stops(index)
                && project.settings.depth_of(resource.unit) >= Depth::Manifests
            {
                let room = &mut ResourceBudget::default();
                let records_facts = traced.is_some();
                let traces = Vec::new();
                let unfinished = part.unfinished_runs();
                let remarks = (part.diagnostics.len(), part.failures.len());
                Expander {
                    project,
                    prepared,
                    options,
                    hosts: &all.hosts,
                    host,
                    index,
                    resource,
                    inner: None,
                    pins: None,
                    budget,
                    room,
                    records_facts,
                    traces,
                    out: &mut part,
                }
                .resource();
                let is_complete = part.unfinished_runs() == unfinished;
                part.diagnostics.extend(part.pod_references.finish(resource, is_complete, project));
                if !project.settings.selects(resource.unit) {
                    part.diagnostics.truncate(remarks.0);
                    part.failures.truncate(remarks.1);
                }
            }
            part
        })
        .collect();
    if let Some(error) = budget.error() {
        all.diagnostics.push(error);
        all.failed.extend(0..prepared.resources.len());
        return all;
    }
    all.manifests.reserve_exact(
        prepared.passed.len() + parts.iter().map(|part| part.manifests.len()).sum::<usize>(),
    );
    all.manifests.extend(
        prepared.passed.iter().filter(|it| project.settings.is_selected(&it.key.cluster)).cloned(),
    );
    for part in parts {
        all.append(part);
    }
    if !all.charts.versions.is_empty() {
        repeats::drop_crds(&mut all.manifests, &prepared.resources, project);
    }
    all
}

/// An inner resource that a template gave before it came to wait.
pub(super) struct Again<'a> {
    pub wait: &'a Wait,
    pub document: Node,
    /// As in [`Placement`](super::finish::Placement).
    pub pins: &'a BTreeMap<SmolStr, Node>,
}

/// What follows from the document of `again`, if a used pack still expands it.
pub(super) fn again(
    project: &Project,
    prepared: &Prepared,
    options: &Options,
    hosts: &[Option<Arc<PackHost>>],
    Again { wait, document, pins }: Again,
) -> Expansion {
    let mut out = Expansion::default();
    let resource = wait.waiter(&prepared.resources);
    let Some(host) = &hosts[resource.pack] else { return out };
    let budget = &OutputBudget::new(1);
    let mut expander = Expander {
        project,
        prepared,
        options,
        hosts,
        host,
        index: wait.resource,
        resource,
        inner: wait.inner.clone(),
        pins: Some(pins),
        budget,
        room: &mut ResourceBudget::default(),
        records_facts: false,
        traces: Vec::new(),
        out: &mut out,
    };
    expander.inner_again(document, wait.template);
    out.diagnostics.extend(budget.error());
    out
}

/// The work on one resource.
struct Expander<'a> {
    project: &'a Project,
    prepared: &'a Prepared,
    options: &'a Options,
    hosts: &'a [Option<Arc<PackHost>>],
    host: &'a Arc<PackHost>,
    /// Of the user's resource.
    index: usize,
    /// The one whose templates run. If a pack gave it, it is `inner`.
    resource: &'a Resource,
    inner: Option<Arc<Resource>>,
    /// By cluster, the pins that a gate keeps in place of today's.
    pins: Option<&'a BTreeMap<SmolStr, Node>>,
    budget: &'a OutputBudget,
    room: &'a mut ResourceBudget,
    records_facts: bool,
    /// What its runs on last known facts left behind.
    traces: Vec<RunReport>,
    out: &'a mut Expansion,
}

/// What is left to one of the user's resources.
struct ResourceBudget {
    /// For its further manifests.
    weight: usize,
    /// For its further inner resources.
    steps: u64,
}

impl Default for ResourceBudget {
    fn default() -> ResourceBudget {
        ResourceBudget { weight: limits::RESOURCE_WEIGHT, steps: limits::RESOURCE_STEPS }
    }
}
