//! Makes manifests of the documents that a run gives, or hands them to a used pack.

use std::sync::Arc;

use super::{Expander, Raw, Room};
use crate::data::diagnostic::Diagnostic;
use crate::data::limits;
use crate::data::node::Node;
use crate::engine::render::finish::{self, Placement};
use crate::engine::render::inner::{self, Fate, THROUGH_ANNOTATION};
use crate::engine::render::patches::Stage;
use crate::engine::render::{Manifest, verdict};
use crate::kubernetes::object;

impl Expander<'_> {
    pub(super) fn documents(&mut self, documents: Vec<Node>, placement: &Placement) {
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
            Fate::Manifest => {}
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
            self.options.text_only.then_some(&mut self.out.stencils),
        )?;
        let Some((mut manifest, faults)) = finished else { return Ok(()) };
        if manifest.cluster != self.resource.cluster && self.project.confines(self.resource.pack) {
            return Err(finish::leaves_its_cluster(&manifest.cluster).at(manifest.node["kind"].origin));
        } else if !self.project.settings.is_selected(&manifest.cluster) {
            return Ok(());
        }
        if let Some(inner) = &self.inner {
            manifest.node.set_at(&["metadata", "annotations", THROUGH_ANNOTATION], inner.through().as_str().into());
        }
        let copied = self.out.stencils.take(&manifest.node).filter(|(_, weight)| *weight < self.room.weight);
        match copied {
            Some((_, weight)) => self.room.weight -= weight,
            None => self.room.weigh(&manifest.node)?,
        }
        if let Fate::Unused(expander, _) = renderable.fate {
            self.out.raw.push(Raw { resource: self.index, id: manifest.id.clone(), expander });
        }
        self.out.diagnostics.extend(verdict::explain(
            self.project.of(&manifest.cluster),
            faults,
            &manifest.node,
            Some(self.resource),
        ));
        self.out.pod_references.note(&manifest, self.inner.as_ref());
        if self.options.text_only {
            manifest.keep_only_text(copied.map(|(text, _)| text), &mut self.out.buffer);
        }
        self.out.manifests.push(Manifest { resource: Some(self.index), inner: self.inner.clone(), ..manifest });
        Ok(())
    }

    /// Expands `document` by the used pack, kind and version with these `indexes`.
    fn inner(
        &mut self,
        document: Node,
        indexes: (usize, usize, usize),
        placement: &Placement,
    ) -> Result<(), Diagnostic> {
        let (project, origin) = (self.project, document["kind"].origin);
        self.room.weigh(&document)?;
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
}

impl Room {
    fn weigh(&mut self, object: &Node) -> Result<(), Diagnostic> {
        if object.weight(&mut self.weight, usize::MAX) {
            return Ok(());
        }
        let most = limits::RESOURCE_WEIGHT >> 20;
        Err(Diagnostic::runaway(format!("this resource's manifests come to more than {most} MiB"))
            .at(object["kind"].origin))
    }
}
