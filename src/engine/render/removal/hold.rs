//! Outputs an existing manifest again, in place of the one that a waiting run cannot give yet.

use std::sync::Arc;

use smol_str::SmolStr;

use super::{HeldFrom, Step};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::engine::render::finish::{self, Placement, Stamp};
use crate::engine::render::patches::Stage;
use crate::engine::render::prospect::Candidate;
use crate::engine::render::verdict;
use crate::engine::render::{Manifest, blame};
use crate::kubernetes::object::{self, ObjectId};
use crate::kubernetes::schema::KindSchema;

impl Step<'_> {
    /// Patches and checks `node` as a manifest of the resource that waits.
    pub(super) fn hold(
        &self,
        candidate: Candidate,
        cluster: &SmolStr,
        (from, mut node): (HeldFrom, Node),
        diagnostics: &mut Diagnostics,
    ) -> Option<Manifest> {
        let (project, index) = (self.project, candidate.wait.resource);
        let resource = &self.prepared.resources[index];
        let (api_version, kind) = (node["apiVersion"].text(), node["kind"].text());
        let mut hosts = project.with_used(resource.pack).into_iter().flat_map(|pack| &self.expansion.hosts[pack]);
        let own = hosts.find_map(|host| host.renderable(api_version, kind));
        let schema =
            own.map(|known| &known.schema).or_else(|| project.of(cluster).registry.get(api_version, kind)).cloned();
        let schema = schema.unwrap_or_else(|| Arc::new(KindSchema::unknown(None)));
        let stamp = Stamp::new(&project.packs[resource.pack].name, &resource.id.key());
        let placement = Placement { cluster, namespace: &resource.id.namespace, namespaced: None, stamp: Some(&stamp) };
        if !object::is_encrypted(&node) {
            finish::place(&mut node, &placement);
        }
        let (name, what) = (self.name(cluster, &ObjectId::of(&node)), from.describe());
        diagnostics.push(Diagnostic::note(format!(
            "{name} is held from {what}, while {} waits",
            candidate.wait.waiter(&self.prepared.resources).title()
        )));

        let stage = Stage::Held(candidate.prospect);
        let finished = finish::finish(project, &self.prepared.patches, node.clone(), &schema, &placement, stage, None);
        let (manifest, mut faults) = finished.map_err(|error| diagnostics.push(error)).ok()??;
        verdict::waive(&mut faults, &manifest.node, Some(resource));
        diagnostics.extend(faults.iter().map(|fault| {
            blame::in_object(project.of(cluster), fault, &manifest.node)
                .about(format!("{}, held for {}", manifest.id, resource.id))
        }));
        let unpatched = (manifest.node != node).then(|| Box::new(node));
        Some(Manifest { resource: Some(index), held: Some(from), unpatched, ..manifest })
    }

    /// The error for a manifest that must be held, and whose content is not known.
    pub(super) fn cannot_hold(&self, candidate: Candidate, cluster: &str, id: &ObjectId) -> Diagnostic {
        let (name, why) = (self.name(cluster, id), self.why(candidate.wait));
        let error =
            Diagnostic::error(format!("{name} would be pruned: {why}, and there is no earlier manifest to hold"));
        error.at(self.prepared.resources[candidate.wait.resource].origin()).hint(match id.is_secret() {
            true => "no snapshot stores a Secret: hold it from an output folder; or pass `--allow-prune`",
            false => "run `opless observe`, which stores the manifests to hold; or pass `--allow-prune`",
        })
    }
}
