//! Reads what stands around the rendered objects, often in other namespaces: Helm's revisions, the
//! sync objects with all that they list, and what serves the webhooks.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::applier::Applier;
use opless_kubernetes::sync::{Tool, apply, owners};
use smol_str::SmolStr;

use super::{FIELDS, IfUnanswered, Reading, keep, request, within};
use crate::adopt::helm::{self, HelmRelease};
use crate::adopt::tracking::{Sought, Tracker};
use crate::adopt::webhooks;
use crate::observe::{Kind, ListScope, whole_objects};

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
        self.seek_all()?;
        let live = &mut self.live;
        let mut listed = Vec::new();
        let mut is_replaced = false;
        for (tracker, sought) in &live.trackers {
            if let Sought::Found(object) = sought {
                listed.extend(owners::inventory(object, tracker.tool));
                is_replaced |= tracker.may_sync(live) && apply::replaces_all(object);
            }
        }
        for applier in &mut live.appliers {
            if is_replaced && applier.tool() == Some(Tool::ArgoCd) {
                *applier = Applier::ReplacingArgoCd;
            }
        }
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

    fn seek_all(&mut self) -> Result<(), Diagnostic> {
        let live = &self.live;
        let page = live.project.ledger.pages.get(self.findings.cluster);
        let recorded = page.into_iter().flat_map(|page| page.entries.keys());
        let recorded = recorded.filter(|id| !live.of_other_units.contains(id));
        let ours = live.manifests.keys().chain(live.resources.keys()).chain(recorded);
        let now: BTreeSet<Tracker> =
            ours.filter_map(|id| live.objects.get(id)).flat_map(Tracker::of).collect();
        let tool = live.project.settings.sync.tool;
        let next = live.sync_objects.values().filter_map(|id| Some(Tracker::new(tool?, id)));
        let all: BTreeSet<Tracker> = next.chain(now.iter().cloned()).collect();
        for tracker in all {
            let sought = self.seek(&tracker)?;
            if sought == Sought::Unknown && now.contains(&tracker) {
                let warning = Diagnostic::warning(format!("{} was not found", tracker.id));
                let hint =
                    "of what it would prune, only the kinds and namespaces nearby are judged";
                self.findings.all.remarks.push(warning.hint(hint));
            }
            self.live.trackers.insert(tracker, sought);
        }
        Ok(())
    }

    /// An object names no namespace for an Application in Argo CD's own, which may be any.
    fn seek(&mut self, Tracker { tool, id, .. }: &Tracker) -> Result<Sought, Diagnostic> {
        let api_version = tool.sync_api_version();
        let anywhere = ObjectId { namespace: "".into(), ..id.clone() };
        let places = if *tool == Tool::ArgoCd { vec![id, &anywhere] } else { vec![id] };
        for place in &places {
            let requests = whole_objects([(*place, api_version.as_str())].into_iter());
            if let Some(found) = self.fetch(requests, IfUnanswered::Nothing)?.pop() {
                return Ok(Sought::Found(found));
            }
        }
        let live = &self.live;
        let is_gone = places.iter().all(|place| live.is_known(place))
            && !live.unserved.contains(&(api_version.into(), id.kind.clone()))
            && !live.unseen.contains(&id.namespace);
        Ok(if is_gone { Sought::Gone } else { Sought::Unknown })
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
