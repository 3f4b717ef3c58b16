//! Objects that the first sync creates. Beside running pods, a new policy, quota, autoscaler or Job
//! changes as much as an edit does.

use opless_engine::render::Manifest;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::applier::Applier;
use opless_kubernetes::sync::apply::SyncScope;
use opless_kubernetes::sync::{UNIT_LABEL, hooks};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::accept::Consent;
use super::live::LiveCluster;
use super::report::{Findings, HazardClass, SyncResult};
use crate::observe::Kind;

/// The core kinds that do nothing until something refers to them.
const INERT: [&str; 5] = ["ConfigMap", "Namespace", "Secret", "Service", "ServiceAccount"];
const OCCUPANTS: [&str; 2] = ["PersistentVolumeClaim", "Pod"];

pub struct Creations<'a> {
    live: &'a LiveCluster<'a>,
    /// The namespaces with a pod or a claim, or with something that makes pods.
    occupied: FxHashSet<&'a SmolStr>,
}

impl<'a> Creations<'a> {
    pub fn new(live: &'a LiveCluster) -> Creations<'a> {
        let occupants = live.objects.iter().filter(|(id, _)| {
            matches!(id.group.as_str(), "apps" | "batch")
                || (id.group.is_empty() && OCCUPANTS.contains(&id.kind.as_str()))
        });
        Creations { live, occupied: occupants.map(|(id, _)| &id.namespace).collect() }
    }

    /// True if it is a hazard that is not accepted, and a patch may leave it out.
    pub fn judge(&self, manifest: &Manifest, findings: &mut Findings) -> bool {
        let id = &manifest.key.id;
        findings.object(id, SyncResult::Created, Vec::new());
        let applies = |applier: &Applier| {
            applier.scope(manifest.node(), None) != SyncScope::Nothing
                || applier.tool().is_some_and(|it| hooks::runs_in_each_sync(manifest.node(), it))
        };
        let Some(message) = self.danger(id).filter(|_| self.live.appliers.iter().any(applies))
        else {
            return false;
        };
        findings.hazard(HazardClass::New, Some(id), message).passes_with(Consent::to_object(id));
        let syncs_a_unit = manifest.node()["metadata"]["labels"].has(UNIT_LABEL);
        !findings.accepted.covers(id, "") && !syncs_a_unit
    }

    fn danger(&self, id: &ObjectId) -> Option<&'static str> {
        let is_read = |kind: &&str| self.live.has_read(Kind::new("v1", kind), &id.namespace);
        if self.live.unseen.contains(&id.namespace) {
            Some("the sync may create it, but the dump has nothing of its namespace")
        } else if id.group.is_empty() && INERT.contains(&id.kind.as_str()) {
            None
        } else if id.namespace.is_empty() {
            Some("the sync would create it, for the whole cluster")
        } else if self.occupied.contains(&id.namespace) {
            Some("the sync would create it, in a namespace that has pods or claims")
        } else if !OCCUPANTS.iter().all(is_read) {
            Some("the sync would create it, in a namespace that may have pods or claims")
        } else {
            None
        }
    }
}
