//! Reads what stands around the rendered objects, often in other namespaces: Helm's revisions, the
//! sync objects with all that they list, and what serves the webhooks.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::owners;
use smol_str::SmolStr;

use super::{FIELDS, IfUnanswered, Reading, keep, request, within};
use crate::adopt::helm::{self, HelmRelease};
use crate::adopt::tracking::Tracker;
use crate::adopt::webhooks;
use crate::observe::{Kind, ListScope};

/// The kinds in which Helm stores a revision.
const STORES: [(&str, &str); 2] = [("v1", "ConfigMap"), ("v1", "Secret")];
/// What a Helm release may have outside any namespace, besides webhooks.
const CLUSTER_WIDE: [(&str, &str); 2] = [
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
];
const CALLERS: [(&str, &str); 3] = [
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io/v1", "APIService"),
];
const SERVICES: (&str, &str) = ("v1", "Service");
const SLICES: (&str, &str) = ("discovery.k8s.io/v1", "EndpointSlice");

impl Reading<'_, '_, '_> {
    pub(super) fn releases(&mut self) -> Result<(), Diagnostic> {
        let made = self.live.changing_hands().filter_map(|(_, object)| HelmRelease::of(object));
        let mut releases: BTreeSet<HelmRelease> = made.collect();
        if releases.is_empty() {
            return Ok(());
        }
        let keep = &keep(&FIELDS);
        let homes: BTreeSet<&SmolStr> = releases.iter().flat_map(HelmRelease::homes).collect();
        let unread = homes.into_iter().filter(|home| !self.namespaces.contains(*home));
        let requests = unread.flat_map(|home| STORES.map(|kind| request(kind, within(home), keep)));
        self.ask(requests.collect(), IfUnanswered::HazardIfRefused)?;
        let helms = labelled("app.kubernetes.io/managed-by", "Helm");
        let requests = CLUSTER_WIDE.map(|kind| request(kind, helms.clone(), keep));
        self.ask(requests.into(), IfUnanswered::Warning)?;

        let stored = revisions(self.live.objects.values());
        releases.retain(|release| {
            let in_home = |home: &SmolStr| stored.get(&(release.name().clone(), home.clone()));
            let Some(revisions) = release.homes().find_map(in_home) else { return true };
            self.live.revisions.extend(revisions.iter().map(|id| (id.clone(), release.clone())));
            false
        });
        if releases.is_empty() {
            return Ok(());
        }
        let requests = STORES.map(|kind| request(kind, labelled("owner", "helm"), keep));
        let elsewhere = self.fetch(requests.into(), IfUnanswered::Warning)?;
        for ((name, _), revisions) in revisions(elsewhere.iter()) {
            if let Some(release) = releases.iter().find(|release| *release.name() == name) {
                let found = revisions.into_iter().map(|id| (id, release.clone()));
                self.live.possible_revisions.extend(found);
            }
        }
        Ok(())
    }

    /// Only its sync object knows of each kind and namespace that it has objects in.
    pub(super) fn trackers(&mut self) -> Result<(), Diagnostic> {
        let live = &mut self.live;
        let page = live.project.ledger.pages.get(self.findings.cluster);
        let recorded = page.into_iter().flat_map(|page| page.entries.keys());
        let recorded = recorded.filter(|id| !live.of_other_units.contains(id));
        let ours = live.manifests.keys().chain(live.resources.keys()).chain(recorded);
        let now = ours.filter_map(|id| live.objects.get(id)).flat_map(Tracker::of);
        let tool = live.project.settings.sync.tool;
        let next = live.sync_objects.values().filter_map(|id| Some(Tracker::new(tool?, id)));
        live.trackers = now.chain(next).collect();

        let version = |it: &Tracker| (it.id.clone(), it.tool.sync_api_version().into());
        let mut unread: BTreeMap<_, _> = live.trackers.iter().map(version).collect();
        unread.retain(|id, _| !live.manifests.contains_key(id));
        // Of a neighbour, `status` was not kept.
        unread.keys().for_each(|id| _ = live.objects.remove(id));
        self.named(unread, IfUnanswered::Warning)?;

        let live = &self.live;
        let inventory = |it: &Tracker| Some(owners::inventory(live.objects.get(&it.id)?, it.tool));
        let mut listed: Vec<_> = live.trackers.iter().filter_map(inventory).flatten().collect();
        listed.retain(|(id, _)| !live.objects.contains_key(id) && !live.manifests.contains_key(id));
        let (secrets, others): (Vec<_>, Vec<_>) =
            listed.into_iter().partition(|it| it.0.is_secret());
        let keep = keep(&FIELDS);
        let namespaces: BTreeSet<&SmolStr> = secrets.iter().map(|(id, _)| &id.namespace).collect();
        let requests =
            namespaces.into_iter().map(|it| request(("v1", "Secret"), within(it), &keep));
        self.ask(requests.collect(), IfUnanswered::HazardIfRefused)?;
        let others = others.into_iter().map(|(id, api_version)| (id, api_version.into()));
        self.named(others.collect(), IfUnanswered::HazardIfRefused)
    }

    pub(super) fn webhooks(&mut self) -> Result<(), Diagnostic> {
        let keep = keep(&["metadata", "endpoints", "spec.service", "spec.type", "webhooks"]);
        let requests = CALLERS.map(|kind| request(kind, ListScope::default(), &keep));
        self.ask(requests.into(), IfUnanswered::Warning)?;

        let callees = self.live.objects.iter().flat_map(|(id, it)| webhooks::callees(id, it));
        let mut idle: BTreeSet<ObjectId> = callees.map(|callee| callee.service).collect();
        let namespaces: BTreeSet<&SmolStr> = idle.iter().map(|id| &id.namespace).collect();
        let of_namespace = |it| [SERVICES, SLICES].map(|kind| request(kind, within(it), &keep));
        let requests = namespaces.into_iter().flat_map(of_namespace).collect();
        for object in self.fetch(requests, IfUnanswered::Warning)? {
            idle.remove(&served_by(&object));
        }
        let live = &mut self.live;
        idle.retain(|id| {
            live.has_read(Kind::new(SLICES.0, SLICES.1), &id.namespace)
                && !live.unseen.contains(&id.namespace)
        });
        live.idle_services = idle;
        Ok(())
    }
}

fn labelled(key: &str, value: &str) -> ListScope {
    ListScope { labels: vec![(key.into(), value.into())], ..ListScope::default() }
}

/// By a release's name and a namespace, the revisions there that Helm still sees.
fn revisions<'a>(
    objects: impl Iterator<Item = &'a Node>,
) -> BTreeMap<(SmolStr, SmolStr), Vec<ObjectId>> {
    let mut all = BTreeMap::<_, Vec<ObjectId>>::new();
    for object in objects {
        if let Some((name, is_seen)) = helm::revision_in(object) {
            let id = ObjectId::of(object);
            all.entry((name.into(), id.namespace.clone()))
                .or_default()
                .extend(is_seen.then_some(id));
        }
    }
    all
}

/// The Service that a Service or an EndpointSlice shows to be served. It has no name if there is
/// none.
fn served_by(object: &Node) -> ObjectId {
    let metadata = &object["metadata"];
    let is_ready = |endpoint: &Node| endpoint["conditions"]["ready"].as_bool() != Some(false);
    let name = if object["spec"]["type"].text() == "ExternalName" {
        metadata["name"].text()
    } else if object["endpoints"].items().iter().any(is_ready) {
        metadata["labels"]["kubernetes.io/service-name"].text()
    } else {
        ""
    };
    ObjectId::core("Service", metadata["namespace"].text(), name)
}
