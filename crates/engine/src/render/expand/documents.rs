//! Makes manifests of the documents that a run gives, or hands them to a used pack.

use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::limits;
use opless_data::node::Node;
use opless_kubernetes::object;

use super::{Expander, ResourceBudget};
use crate::ledger::Protection;
use crate::pack::Renders;
use crate::project::Guards;
use crate::removal::protection;
use crate::render::blame::Given;
use crate::render::finish::{self, Placement};
use crate::render::given::Unfinished;
use crate::render::host::Renderable;
use crate::render::inner::{self, OutputHandling};
use crate::render::patches::Stage;
use crate::render::{Manifest, Owner, verdict};

impl Expander<'_> {
    /// `template` is the number of the template that gave them.
    pub(super) fn documents(
        &mut self,
        documents: Vec<Node>,
        template: usize,
        placement: &Placement,
    ) {
        for document in documents.into_iter().filter(|document| !document.is_null()) {
            if document.is_list() {
                self.documents(document.items().to_vec(), template, placement);
            } else if document["kind"].text() == "List" {
                self.documents(document["items"].items().to_vec(), template, placement);
            } else if let Err(error) = self.document(document, template, placement) {
                self.note_unfinished(template, false);
                self.broken(error);
            }
        }
    }

    /// Takes `document` as if its template had given it, unless that would not make it an inner
    /// resource.
    pub(super) fn inner_again(&mut self, document: Node, template: usize) {
        let renderable =
            self.host.renderable(document["apiVersion"].text(), document["kind"].text());
        if renderable.is_some_and(|it| self.expander(it, template).is_some()) {
            let namespace = self.resource.globals(self.project).namespace;
            let placement = Placement::new(&self.resource.cluster, &namespace);
            let placement = Placement { unit: self.resource.unit, ..placement };
            self.documents(vec![document], template, &placement);
        }
    }

    /// The indexes of the pack, kind and version that expand what `template` gives of this kind.
    fn expander(&self, renderable: &Renderable, template: usize) -> Option<(usize, usize, usize)> {
        if let OutputHandling::Expanded(pack, kind, version) = renderable.handling {
            return Some((pack, kind, version));
        }
        let pack = &self.host.pack;
        let compiled = pack.compiled(&self.project.sources).ok()?;
        let Renders { api_version, kind, .. } = &renderable.entry;
        let is_inner = compiled.inner_templates.contains(&template);
        let (kind, version) = is_inner.then(|| pack.serves(&api_version.text, &kind.text))??;
        Some((self.resource.pack, kind, version))
    }

    /// Whether other resources may give what `template` does.
    pub(super) fn is_shared(&self, template: usize) -> bool {
        let compiled = self.host.pack.compiled(&self.project.sources);
        self.resource.provenance.is_shared
            || compiled.is_ok_and(|it| it.kinds[self.resource.kind].shared.contains(&template))
    }

    fn document(
        &mut self,
        document: Node,
        template: usize,
        placement: &Placement,
    ) -> Result<(), Diagnostic> {
        finish::require_type(&document)?;
        let api_version = document["apiVersion"].text();
        let kind = document["kind"].text();
        let Some(renderable) = self.host.renderable(api_version, kind) else {
            let error = Diagnostic::error(format!(
                "the pack does not list {api_version} {kind} under `renders`"
            ))
            .at(document["kind"].origin);
            return Err(error.hint(format!(
                "add `{{apiVersion: {api_version}, kind: {kind}}}` to `renders` in pack.yaml"
            )));
        };
        if object::is_encrypted(&document) {
            return Err(Diagnostic::error(
                "a template cannot render an object that SOPS encrypted",
            )
            .at(document["sops"].origin));
        }
        if let Some(indexes) = self.expander(renderable, template) {
            return self.inner(Given { template, document }, indexes, placement);
        }
        match &renderable.handling {
            OutputHandling::Manifest | OutputHandling::Expanded(..) => {}
            OutputHandling::Unused(warning) => self.out.diagnostics.push(warning.clone()),
            OutputHandling::Refused(error) => {
                self.out.failed.push(self.index);
                return Err(error.clone());
            }
        }
        self.manifest(document, renderable, template, placement)
    }

    fn manifest(
        &mut self,
        document: Node,
        renderable: &Renderable,
        template: usize,
        placement: &Placement,
    ) -> Result<(), Diagnostic> {
        let project = self.project;
        let placement = Placement { namespaced: Some(renderable.namespaced), ..*placement };
        let stencils = self.options.text_only.then_some(&mut self.out.stencils);
        let patches = &self.prepared.patches;
        let schema = &renderable.schema;
        let finished = finish::finish(
            project,
            patches,
            document,
            schema,
            &placement,
            Stage::Rendered,
            stencils,
        )?;
        let Some((mut manifest, faults)) = finished else { return Ok(()) };
        if manifest.key.cluster != self.resource.cluster && project.confines(self.resource.pack) {
            return Err(finish::leaves_its_cluster(&manifest.key.cluster)
                .at(manifest.node()["kind"].origin));
        }
        let own = project.of(&manifest.key.cluster).unit(manifest.unit);
        if project.settings.is_selected(&manifest.key.cluster) {
            self.out.diagnostics.extend(verdict::explain(
                own,
                faults,
                manifest.node(),
                Some(self.resource),
            ));
        } else if !self.options.covers_unselected {
            return Ok(());
        }
        manifest.owner =
            Owner::Template { resource: self.index, inner: self.inner.clone(), template };
        manifest.protection =
            self.protection(&own.settings.removal, &manifest, renderable.entry.is_disposable);
        manifest.is_shared = self.is_shared(template);
        self.out.has_shared |= manifest.is_shared;
        let copied = self
            .out
            .stencils
            .take(manifest.node())
            .filter(|(_, weight)| *weight < self.room.weight);
        match copied {
            Some((_, weight)) => self.room.weight -= weight,
            None => self.room.weigh(manifest.node())?,
        }
        self.out.pod_references.note(&manifest, self.inner.as_ref());
        if self.options.text_only {
            let text = copied.map(|(text, _)| text);
            manifest.keep_only_text(text, &mut self.out.buffer, self.options.is_printed);
        }
        self.out.manifests.push(manifest);
        Ok(())
    }

    pub(super) fn protection(
        &self,
        guards: &Guards,
        manifest: &Manifest,
        is_disposable: bool,
    ) -> Protection {
        let mut makers = Vec::new();
        if !guards.protect.is_empty() || !guards.free.is_empty() {
            makers.extend(
                self.resource.chain().into_iter().map(|maker| (&maker.id, Some(&maker.node))),
            );
        }
        let known = (&manifest.key.id, manifest.node());
        protection::of_manifest(guards, &manifest.key.cluster, known, &makers, is_disposable)
    }

    /// Expands what a template gave by the used pack, kind and version with these `indexes`.
    fn inner(
        &mut self,
        given: Given,
        indexes: (usize, usize, usize),
        placement: &Placement,
    ) -> Result<(), Diagnostic> {
        let origin = given.document["kind"].origin;
        self.room.weigh(&given.document)?;
        let outer = self.inner.clone().unwrap_or_else(|| Arc::new(self.resource.clone()));
        if outer.lineage().any(|it| (it.pack, it.kind) == (indexes.0, indexes.1)) {
            let kind = given.document["kind"].text();
            let message = format!("inner resources form a cycle: {} → {kind}", outer.title());
            self.out.failed.push(self.index);
            return Err(Diagnostic::error(message).at(origin));
        }
        let diagnostics = &mut self.out.diagnostics;
        let document = given.document.clone();
        let inner = inner::resource(
            self.project,
            self.prepared,
            document,
            &outer,
            indexes,
            placement,
            diagnostics,
        )?;
        let Some(mut resource) = inner else { return Ok(()) };
        resource.provenance.is_shared = self.is_shared(given.template);
        resource.provenance.given = Some(Box::new(given));
        self.out.inner_resources.push((self.index, resource.id.clone()));
        let resource = Arc::new(resource);
        self.out.given.resources.push((self.index, resource.clone()));
        let host = if resource.is_valid { self.hosts[resource.pack].as_ref() } else { None };
        let Some(host) = host else {
            self.out.given.unfinished.extend(Unfinished::all_of(self.project, &resource));
            self.out.failed.push(self.index);
            return Ok(());
        };
        let inner = Some(resource.clone());
        let traces = Vec::new();
        let room = &mut *self.room;
        let out = &mut *self.out;
        let steps =
            Expander { host, resource: &resource, inner, traces, room, out, ..*self }.templates();
        // Each costs something, even if its templates are empty.
        self.room.steps = self
            .room
            .steps
            .saturating_sub(steps + limits::RESOURCE_STEPS / limits::RUNS as u64 / 10);
        let message = || {
            format!(
                "the inner resources of this one take more than {} steps",
                limits::RESOURCE_STEPS
            )
        };
        if self.room.steps == 0 { Err(Diagnostic::runaway(message()).at(origin)) } else { Ok(()) }
    }
}

impl ResourceBudget {
    fn weigh(&mut self, object: &Node) -> Result<(), Diagnostic> {
        if object.weight(&mut self.weight, usize::MAX) {
            return Ok(());
        }
        let most = limits::RESOURCE_WEIGHT >> 20;
        Err(Diagnostic::runaway(format!("this resource's manifests come to more than {most} MiB"))
            .at(object["kind"].origin))
    }
}
