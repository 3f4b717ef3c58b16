//! Runs each resource's templates, in parallel, and finishes what they give.

use std::sync::Arc;

use rayon::prelude::*;

use super::finish::{self, Placement, Stamp};
use super::host::PackHost;
use super::output_budget::OutputBudget;
use super::patches::Stage;
use super::{Manifest, Options, Prepared, Resource, Wait, blame};
use crate::data::diagnostic::{Diagnostic, Diagnostics, has_errors};
use crate::data::limits;
use crate::data::node::Node;
use crate::engine::project::Project;
use crate::engine::snapshot::Observed;
use crate::engine::template::{Globals, Lookup, Scope, Stop};
use crate::kubernetes::object;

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
    buffer: String,
}

pub fn expand(project: &Project, prepared: &Prepared, observed: &Arc<Observed>, options: &Options) -> Expansion {
    let mut all = Expansion::default();
    for (index, pack) in project.packs.iter().enumerate() {
        let is_used = prepared.resources.iter().any(|resource| resource.pack == index);
        let compiled = is_used.then(|| pack.compiled(&project.sources).ok()).flatten();
        all.hosts.push(compiled.map(|compiled| {
            Arc::new(PackHost::new(project, pack, compiled, observed, &prepared.declared, &mut all.diagnostics))
        }));
    }
    let valid = prepared.resources.par_iter().enumerate().filter(|(_, resource)| resource.is_valid);
    let budget = &OutputBudget::new(prepared.resources.len());
    let parts: Vec<Expansion> = valid
        .fold(Expansion::default, |mut part, (index, resource)| {
            if let Some(host) = all.hosts[resource.pack].as_ref().filter(|_| !budget.stops(index)) {
                let room = limits::RESOURCE_WEIGHT;
                Expander { project, prepared, options, host, index, resource, budget, room, out: &mut part }.resource();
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
    all.manifests.extend_from_slice(&prepared.passed);
    for mut part in parts {
        all.manifests.append(&mut part.manifests);
        all.waits.append(&mut part.waits);
        all.lookups.append(&mut part.lookups);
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
    host: &'a Arc<PackHost>,
    index: usize,
    resource: &'a Resource,
    budget: &'a OutputBudget,
    /// The weight that its further manifests may have.
    room: usize,
    out: &'a mut Expansion,
}

impl Expander<'_> {
    fn resource(&mut self) {
        let (project, resource) = (self.project, self.resource);
        let pack = &project.packs[resource.pack];
        let Ok(compiled) = pack.compiled(&project.sources) else { return };
        let namespace =
            if resource.id.namespace.is_empty() { &project.settings.namespace } else { &resource.id.namespace };
        let globals = Globals {
            resource: resource.node.clone(),
            written: resource.written.clone(),
            ty: resource.schema.ty().clone(),
            values: pack.values.clone(),
            values_ty: pack.values_ty.clone(),
            cluster: resource.cluster.clone(),
            namespace: namespace.clone(),
        };
        let earlier_diagnostics = self.out.diagnostics.len();
        let scope = Scope::new(compiled.engine.clone(), self.host.clone(), globals, self.options.record_lookups);
        let stamp = Stamp::new(&pack.name, &resource.id.key());
        let placement = Placement { cluster: &resource.cluster, namespace, namespaced: None, stamp: Some(&stamp) };

        for (file, each) in &compiled.kinds[resource.kind].templates {
            if self.budget.stops(self.index) {
                break;
            }
            let mut run = |run| match scope.run(*file, run) {
                Ok(documents) => {
                    self.documents(documents, &placement);
                    !self.budget.stops(self.index)
                }
                Err(stop) => self.stopped(stop, compiled.engine.name(*file)),
            };
            match each.map(|each| scope.runs(each)) {
                None => _ = run(None),
                Some(Ok(runs)) => _ = runs.into_iter().all(|item| run(Some(item))),
                Some(Err(stop)) => _ = self.stopped(stop, compiled.engine.name(*file)),
            }
        }

        self.budget.add(limits::RESOURCE_WEIGHT - self.room);
        let mut traces = scope.finish();
        self.out.diagnostics.extend(traces.warnings.into_iter().map(|warning| warning.about(&resource.id)));
        self.out
            .diagnostics
            .extend(traces.faults.iter().map(|fault| blame::in_manifest(project, fault, &Node::default(), resource)));
        if has_errors(&self.out.diagnostics[earlier_diagnostics..]) {
            self.out.faulty.push(self.index);
        }
        traces.lookups.sort();
        traces.lookups.dedup();
        self.out.lookups.extend(traces.lookups.into_iter().map(|lookup| (self.index, lookup)));
    }

    /// Notes why a run ended. False if the template is broken, so that its other runs would only say the same.
    fn stopped(&mut self, stop: Stop, template: &str) -> bool {
        let (resource, is_broken) = (self.resource, matches!(stop, Stop::Broken(_)));
        match stop {
            Stop::Wait { reason, origin, .. } => {
                self.out.waits.push(Wait { resource: self.index, template: template.to_owned(), reason, origin });
                return true;
            }
            Stop::Fail(error) => self.out.failures.push(error.about(&resource.id)),
            Stop::Broken(errors) => errors.into_iter().for_each(|error| self.broken(error)),
            Stop::Quiet => {}
        }
        self.out.failed.push(self.index);
        !is_broken
    }

    fn broken(&mut self, error: Diagnostic) {
        let error = error.labelled(self.resource.origin(), "while rendering this resource").about(&self.resource.id);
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
        let placement = Placement { namespaced: Some(renderable.namespaced), ..*placement };
        let (mut manifest, faults) = finish::finish(
            self.project,
            &self.prepared.patches,
            document,
            &renderable.schema,
            &placement,
            Stage::Rendered,
        )?;
        if !manifest.node.weight(&mut self.room, usize::MAX) {
            let most = limits::RESOURCE_WEIGHT >> 20;
            let error = Diagnostic::runaway(format!("this resource's manifests come to more than {most} MiB"));
            return Err(error.at(manifest.node["kind"].origin));
        }
        self.out
            .diagnostics
            .extend(faults.iter().map(|fault| blame::in_manifest(self.project, fault, &manifest.node, self.resource)));
        if self.options.text_only {
            manifest.keep_only_text(&mut self.out.buffer);
        }
        self.out.manifests.push(Manifest { resource: Some(self.index), ..manifest });
        Ok(())
    }
}
