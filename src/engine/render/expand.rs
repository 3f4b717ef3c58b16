//! Runs each resource's templates, in parallel, and finishes what they give.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use smol_str::SmolStr;

use super::finish::{self, Placement, Stamp};
use super::host::PackHost;
use super::inner::{self, Fate};
use super::output_budget::OutputBudget;
use super::patches::Stage;
use super::recall::Facts;
use super::waiting::{EACH, Waiting, item_names};
use super::{Manifest, Options, Prepared, Resource, Wait, blame};
use crate::data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::data::limits;
use crate::data::node::Node;
use crate::engine::project::Project;
use crate::engine::snapshot::last_known::Extent;
use crate::engine::snapshot::{Observed, RunId};
use crate::engine::template::{Lookup, Run, Scope, Stop, Traces};
use crate::kubernetes::object::{self, ObjectId};

/// What the templates gave, before anything is held. It has the manifests of the runs that succeeded even if others failed.
#[derive(Default)]
pub struct Expansion {
    /// Those that pass through are among them. Not sorted.
    pub manifests: Vec<Manifest>,
    pub waits: Vec<Wait>,
    /// By resource.
    pub lookups: Vec<(usize, Lookup)>,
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
    pub(super) raw: Vec<Raw>,
    finished: Vec<FinishedRun>,
    buffer: String,
}

/// A manifest that another pack would expand, if the pack that gave it used that one.
pub(super) struct Raw {
    pub resource: usize,
    pub id: ObjectId,
    /// `None` if the project has no such pack.
    pub expander: Option<usize>,
}

/// A run that finished, with the facts that it rendered from.
pub struct FinishedRun {
    pub run: RunId,
    pub facts: Facts,
    pub manifests: Vec<(SmolStr, ObjectId)>,
}

pub fn expand(project: &Project, prepared: &Prepared, observed: &Arc<Observed>, options: &Options) -> Expansion {
    expand_some(project, prepared, observed, options, None)
}

/// The runs of `resources` that finish on the project's snapshots.
pub fn finished_runs(project: &Project, prepared: &Prepared, resources: &BTreeSet<usize>) -> Vec<FinishedRun> {
    expand_some(project, prepared, &project.observed, &Options::default(), Some(resources)).finished
}

/// With `traced`, only those resources, and each run in a scope of its own, so that no memo hides what it looks up.
fn expand_some(
    project: &Project,
    prepared: &Prepared,
    observed: &Arc<Observed>,
    options: &Options,
    traced: Option<&BTreeSet<usize>>,
) -> Expansion {
    let mut all = Expansion::default();
    all.hosts.resize(project.packs.len(), None);
    // Of a cluster that is not selected, only what can reach another one runs.
    let runs =
        |resource: &Resource| project.settings.is_selected(&resource.cluster) || !project.confines(resource.pack);
    for resource in &prepared.resources {
        let is_new = all.hosts[resource.pack].is_none() && runs(resource);
        for index in is_new.then(|| project.with_used(resource.pack)).into_iter().flatten() {
            let (pack, host) = (&project.packs[index], &mut all.hosts[index]);
            if let (None, Ok(compiled)) = (&host, pack.compiled(&project.sources)) {
                let own = project.owner_of(index);
                *host = Some(Arc::new(PackHost::new(
                    own,
                    pack,
                    compiled,
                    observed,
                    &prepared.declared,
                    &mut all.diagnostics,
                )));
            }
        }
    }
    let valid = prepared
        .resources
        .par_iter()
        .enumerate()
        .filter(|(index, resource)| resource.is_valid && traced.is_none_or(|traced| traced.contains(index)));
    let budget = &OutputBudget::new(prepared.resources.len());
    let parts: Vec<Expansion> = valid
        .fold(Expansion::default, |mut part, (index, resource)| {
            if let Some(host) = all.hosts[resource.pack].as_ref().filter(|_| !budget.stops(index)) {
                let room = &mut Room { weight: limits::RESOURCE_WEIGHT, steps: limits::RESOURCE_STEPS };
                let (is_traced, traces) = (traced.is_some(), Vec::new());
                Expander {
                    project,
                    prepared,
                    options,
                    hosts: &all.hosts,
                    host,
                    index,
                    resource,
                    inner: None,
                    budget,
                    room,
                    is_traced,
                    traces,
                    out: &mut part,
                }
                .resource();
            }
            part
        })
        .collect();
    if let Some(error) = budget.error() {
        all.diagnostics.push(error);
        all.failed.extend(0..prepared.resources.len());
        return all;
    }
    all.manifests.reserve_exact(prepared.passed.len() + parts.iter().map(|part| part.manifests.len()).sum::<usize>());
    all.manifests.extend(prepared.passed.iter().filter(|it| project.settings.is_selected(&it.cluster)).cloned());
    for mut part in parts {
        all.manifests.append(&mut part.manifests);
        all.waits.append(&mut part.waits);
        all.raw.append(&mut part.raw);
        all.lookups.append(&mut part.lookups);
        all.finished.append(&mut part.finished);
        all.failures.append(&mut part.failures);
        all.failed.append(&mut part.failed);
        all.faulty.append(&mut part.faulty);
        all.diagnostics.append(&mut part.diagnostics);
    }
    all
}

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
    budget: &'a OutputBudget,
    room: &'a mut Room,
    is_traced: bool,
    /// What its runs on last known facts left behind.
    traces: Vec<Traces>,
    out: &'a mut Expansion,
}

/// What is left to one of the user's resources.
struct Room {
    /// For its further manifests.
    weight: usize,
    /// For its further inner resources.
    steps: u64,
}

/// A template is at fault, so that its other runs would only say the same.
struct Broken;

impl Expander<'_> {
    fn resource(&mut self) {
        let (failures, diagnostics, lookups) =
            (self.out.failures.len(), self.out.diagnostics.len(), self.out.lookups.len());
        self.templates();
        self.budget.add(limits::RESOURCE_WEIGHT - self.room.weight);
        if has_errors(&self.out.diagnostics[diagnostics..]) {
            self.out.faulty.push(self.index);
        }
        for diagnostic in self.out.diagnostics[diagnostics..].iter_mut().chain(&mut self.out.failures[failures..]) {
            *diagnostic = self.project.settings.in_cluster(diagnostic.clone(), &self.resource.cluster);
        }
        let mut lookups = self.out.lookups.split_off(lookups);
        lookups.sort();
        lookups.dedup();
        self.out.lookups.append(&mut lookups);
    }

    /// Runs all that `self.resource` has, and gives the steps that they took.
    fn templates(&mut self) -> u64 {
        let (project, resource) = (self.project, self.resource);
        let Ok(compiled) = project.packs[resource.pack].compiled(&project.sources) else { return 0 };
        let (globals, records_lookups) = (resource.globals(project), self.options.record_lookups);
        let namespace = &globals.namespace.clone();
        resource.provenance.host.get_or_init(|| self.host.clone());
        let waiting = Waiting {
            project,
            hosts: self.hosts,
            resource,
            compiled,
            host: self.host,
            patches: &self.prepared.patches,
            scope: Scope::new(compiled.engine.clone(), self.host.clone(), globals.clone(), records_lookups),
            globals,
            records_lookups,
            outlook: OnceCell::new(),
        };
        let declared = &self.prepared.resources[self.index];
        let stamp = Stamp::new(&project.packs[declared.pack].name, &declared.id.key());
        let placement = Placement { cluster: &resource.cluster, namespace, namespaced: None, stamp: Some(&stamp) };
        for (file, each) in &compiled.kinds[resource.kind].templates {
            if !self.budget.stops(self.index) {
                self.template(&waiting, *file, *each, &placement);
            }
        }

        let steps = waiting.scope.steps();
        for traces in std::mem::take(&mut self.traces).into_iter().chain([waiting.scope.finish()]) {
            let blamed =
                traces.faults.iter().map(|fault| blame::in_manifest(project, fault, &Node::default(), resource));
            let warnings =
                traces.warnings.into_iter().map(|it| blame::outwards(project, it, resource).about(resource.title()));
            self.out.diagnostics.extend(warnings.chain(blamed));
            let lookups = traces.lookups.into_iter().map(|lookup| Lookup { pack: resource.pack, ..lookup });
            self.out.lookups.extend(lookups.map(|lookup| (self.index, lookup)));
        }
        steps
    }

    /// Expands `document` by the used pack, kind and version with these `indexes`.
    fn inner(
        &mut self,
        document: Node,
        indexes: (usize, usize, usize),
        placement: &Placement,
    ) -> Result<(), Diagnostic> {
        let (project, origin) = (self.project, document["kind"].origin);
        self.weigh(&document)?;
        let outer = self.inner.clone().unwrap_or_else(|| Arc::new(self.resource.clone()));
        let (patches, diagnostics) = (&self.prepared.patches, &mut self.out.diagnostics);
        let inner = inner::resource(project, patches, document, &outer, indexes, placement.namespace, diagnostics)?;
        let Some(resource) = inner.map(Arc::new) else { return Ok(()) };
        let Some(host) = self.hosts[resource.pack].as_ref().filter(|_| resource.is_valid) else {
            self.out.failed.push(self.index);
            return Ok(());
        };
        let (inner, traces, room, out) = (Some(resource.clone()), Vec::new(), &mut *self.room, &mut *self.out);
        let steps = Expander { host, resource: &resource, inner, traces, room, out, ..*self }.templates();
        // Each costs something, even if its templates are empty.
        self.room.steps = self.room.steps.saturating_sub(steps + limits::RESOURCE_STEPS / limits::RUNS as u64 / 10);
        let message = || format!("the inner resources of this one take more than {} steps", limits::RESOURCE_STEPS);
        if self.room.steps == 0 { Err(Diagnostic::runaway(message()).at(origin)) } else { Ok(()) }
    }

    fn weigh(&mut self, object: &Node) -> Result<(), Diagnostic> {
        if object.weight(&mut self.room.weight, usize::MAX) {
            return Ok(());
        }
        let most = limits::RESOURCE_WEIGHT >> 20;
        Err(Diagnostic::runaway(format!("this resource's manifests come to more than {most} MiB"))
            .at(object["kind"].origin))
    }

    /// Runs the template numbered `file`: once, or for each item of the expression numbered `each`.
    fn template(&mut self, waiting: &Waiting, file: usize, each: Option<usize>, placement: &Placement) {
        let Some(each) = each else {
            _ = self.run(waiting, file, None, &SmolStr::default, placement);
            return;
        };
        let start = self.out.manifests.len();
        let Ok(Some((runs, facts))) = self.attempt(waiting, file, None, &|| EACH.into(), &|scope| scope.runs(each))
        else {
            return;
        };
        let names = OnceCell::new();
        for (index, run) in runs.iter().enumerate() {
            let name = || names.get_or_init(|| item_names(&runs))[index].clone();
            if self.run(waiting, file, Some(run), &name, placement).is_err() || self.budget.stops(self.index) {
                break;
            }
        }
        self.note_finished(waiting, file, &|| EACH.into(), facts, start);
    }

    fn run(
        &mut self,
        waiting: &Waiting,
        file: usize,
        run: Option<&Run>,
        item: &dyn Fn() -> SmolStr,
        placement: &Placement,
    ) -> Result<(), Broken> {
        let start = self.out.manifests.len();
        if let Some((documents, facts)) =
            self.attempt(waiting, file, run, item, &|scope| scope.run(file, run.cloned()))?
        {
            self.documents(documents, placement);
            self.note_finished(waiting, file, item, facts, start);
        }
        Ok(())
    }

    /// The result of `work`, on today's facts or else on last known ones. Without a result, it notes why.
    fn attempt<T: PartialEq>(
        &mut self,
        waiting: &Waiting,
        file: usize,
        run: Option<&Run>,
        item: &dyn Fn() -> SmolStr,
        work: &dyn Fn(&Arc<Scope>) -> Result<T, Stop>,
    ) -> Result<Option<(T, Facts)>, Broken> {
        let (result, facts) = if self.is_traced {
            let (result, answered, _) = waiting.recalling(Facts::new(), Extent::Whole, work);
            (result, answered.facts)
        } else {
            (work(&waiting.scope), Facts::new())
        };
        let is_broken = matches!(result, Err(Stop::Broken(_)));
        match result {
            Ok(result) => return Ok(Some((result, facts))),
            Err(Stop::Wait { reason, origin, is_gate }) => {
                let (run_id, prospects) = (waiting.run_id(file, item()), waiting.prospects(file, run));
                let again = (!is_gate).then(|| waiting.again(&run_id, &prospects, work, &mut self.traces)).flatten();
                let last_known = again.iter().flat_map(|(_, answered)| answered.filled.iter().cloned()).collect();
                let (resource, inner) = (self.index, self.inner.clone());
                self.out.waits.push(Wait { resource, inner, run: run_id, reason, origin, prospects, last_known });
                return Ok(again.map(|(result, answered)| (result, answered.facts)));
            }
            Err(Stop::Fail(error)) => {
                self.out.failures.push(blame::outwards(self.project, error, self.resource).about(self.resource.title()))
            }
            Err(Stop::Broken(errors)) => errors.into_iter().for_each(|error| self.broken(error)),
            Err(Stop::Quiet) => {}
        }
        self.out.failed.push(self.index);
        if is_broken { Err(Broken) } else { Ok(None) }
    }

    /// `start` is the index of the run's first manifest.
    fn note_finished(
        &mut self,
        waiting: &Waiting,
        file: usize,
        item: &dyn Fn() -> SmolStr,
        facts: Facts,
        start: usize,
    ) {
        if self.is_traced && !facts.is_empty() {
            let manifests = self.out.manifests[start..].iter().map(|it| (it.cluster.clone(), it.id.clone())).collect();
            self.out.finished.push(FinishedRun { run: waiting.run_id(file, item()), facts, manifests });
        }
    }

    fn broken(&mut self, error: Diagnostic) {
        let error =
            error.labelled(self.resource.origin(), "while rendering this resource").about(self.resource.title());
        if error.is_runaway { self.budget.stop_at(self.index, error) } else { self.out.diagnostics.push(error) }
    }

    fn documents(&mut self, documents: Vec<Node>, placement: &Placement) {
        for document in documents.into_iter().filter(|document| !document.is_null()) {
            if document.is_list() {
                self.documents(document.items().to_vec(), placement);
            } else if document["kind"].text() == "List" {
                self.documents(document["items"].items().to_vec(), placement);
            } else if let Err(error) = self.manifest(document, placement) {
                self.broken(error);
            }
        }
    }

    fn manifest(&mut self, document: Node, placement: &Placement) -> Result<(), Diagnostic> {
        finish::require_type(&document)?;
        let (api_version, kind) = (document["apiVersion"].text(), document["kind"].text());
        let Some(renderable) = self.host.renderable(api_version, kind) else {
            let error = Diagnostic::error(format!("the pack does not list {api_version} {kind} under `renders`"))
                .at(document["kind"].origin);
            return Err(
                error.hint(format!("add `{{apiVersion: {api_version}, kind: {kind}}}` to `renders` in pack.yaml"))
            );
        };
        if object::is_encrypted(&document) {
            return Err(
                Diagnostic::error("a template cannot render an object that SOPS encrypted").at(document["sops"].origin)
            );
        }
        match &renderable.fate {
            Fate::Manifest | Fate::Undefined => {}
            Fate::Expanded(pack, kind, version) => return self.inner(document, (*pack, *kind, *version), placement),
            Fate::Unused(_, warning) => self.out.diagnostics.push(warning.clone()),
            Fate::Refused(error) => {
                self.out.failed.push(self.index);
                return Err(error.clone());
            }
        }
        let placement = Placement { namespaced: Some(renderable.namespaced), ..*placement };
        let finished = finish::finish(
            self.project,
            &self.prepared.patches,
            document,
            &renderable.schema,
            &placement,
            Stage::Rendered,
        )?;
        let Some((mut manifest, faults)) = finished else { return Ok(()) };
        if manifest.cluster != self.resource.cluster && self.project.confines(self.resource.pack) {
            return Err(finish::leaves_its_cluster(&manifest.cluster).at(manifest.node["kind"].origin));
        } else if !self.project.settings.is_selected(&manifest.cluster) {
            return Ok(());
        }
        self.weigh(&manifest.node)?;
        if let Fate::Unused(..) | Fate::Undefined = renderable.fate {
            let expander = if let Fate::Unused(pack, _) = renderable.fate { Some(pack) } else { None };
            self.out.raw.push(Raw { resource: self.index, id: manifest.id.clone(), expander });
        }
        self.out.diagnostics.extend(super::verdict::explain(
            self.project.of(&manifest.cluster),
            faults,
            &manifest.node,
            Some(self.resource),
        ));
        if self.options.text_only {
            manifest.keep_only_text(&mut self.out.buffer);
        }
        self.out.manifests.push(Manifest { resource: Some(self.index), inner: self.inner.clone(), ..manifest });
        Ok(())
    }
}
