//! Whatever names a Service or a port that the sync would take away.

use std::collections::BTreeSet;

use opless_data::diagnostic::quote;
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::{label_selector, rules};

use super::accept::Consent;
use super::live::{LiveCluster, SyncedCluster};
use super::report::{Findings, HazardClass};

/// Accepted of an object, it lets that lose the ports which it names.
const PORTS: &str = "$ports";
/// The groups whose kinds send requests to Services.
const CALLERS: [&str; 4] = [
    "admissionregistration.k8s.io",
    "apiregistration.k8s.io",
    "gateway.networking.k8s.io",
    "networking.k8s.io",
];

pub fn find(live: &LiveCluster, synced: &SyncedCluster, findings: &mut Findings) {
    let renamed: Vec<Renamed> =
        live.taken_over().filter_map(|(id, now)| Renamed::new(id, now, synced.of(id)?)).collect();
    let services: Vec<_> = live.taken_over().filter(|(id, _)| id.is_service()).collect();
    let created = live.manifests.keys().filter(|id| !live.objects.contains_key(id));
    for id in live.objects.keys().chain(created) {
        let Some(then) = synced.of(id) else { continue };
        let mut lost = Vec::new();
        for (service, port) in named_services(id, then, &services) {
            lost.extend(lost_service(live, synced, &service, port));
        }
        for workload in renamed.iter().filter(|it| it.id.namespace == id.namespace) {
            lost.extend(workload.lost_by(id, live.objects.get(id), then));
        }
        for message in lost {
            findings
                .hazard(HazardClass::Serving, Some(id), message)
                .by_hand("keep the name with a patch, or first make this object use the number")
                .passes_with(Consent::to_fields(id, [PORTS]));
        }
    }
}

/// Each Service that `object` sends requests to, with the port's name or number. `services` are
/// those that a selector may pick.
fn named_services<'a>(
    id: &ObjectId,
    object: &'a Node,
    services: &[(&ObjectId, &Node)],
) -> Vec<(ObjectId, &'a Node)> {
    let mut found = Vec::new();
    if CALLERS.contains(&id.group.as_str()) {
        add_backends(&object["spec"], &id.namespace, &mut found);
        add_backends(&object["webhooks"], &id.namespace, &mut found);
    } else if id.kind == "ServiceMonitor" {
        let is_picked = |(service, now): &&(&ObjectId, &Node)| {
            service.namespace == id.namespace
                && label_selector::selects(&object["spec"]["selector"], &now["metadata"]["labels"])
        };
        for (service, _) in services.iter().filter(is_picked) {
            let endpoints = object["spec"]["endpoints"].items().iter();
            found.extend(endpoints.map(|endpoint| ((*service).clone(), &endpoint["port"])));
        }
    }
    found
}

fn add_backends<'a>(node: &'a Node, namespace: &str, found: &mut Vec<(ObjectId, &'a Node)>) {
    let routed = node["backendRefs"].items().iter().chain(node.get("backendRef"));
    let services = routed.filter(|it| it["kind"].as_str().is_none_or(|kind| kind == "Service"));
    for backend in services.chain(node.get("service")) {
        let namespace = backend["namespace"].as_str().unwrap_or(namespace);
        let port = &backend["port"];
        let port = port.get("name").or(port.get("number")).unwrap_or(port);
        found.push((ObjectId::core("Service", namespace, backend["name"].text()), port));
    }
    node.children().for_each(|child| add_backends(child, namespace, found));
}

fn lost_service(
    live: &LiveCluster,
    synced: &SyncedCluster,
    service: &ObjectId,
    port: &Node,
) -> Option<String> {
    let has_port = |service: &Node| {
        let mut ports = service["spec"]["ports"].items().iter();
        !port.is_null() && ports.any(|own| own["name"] == *port || own["port"] == *port)
    };
    let now = live.objects.get(service)?;
    let Some(then) = synced.of(service) else {
        return Some(format!("it names {service}, which the sync would prune"));
    };
    (has_port(now) && !has_port(then))
        .then(|| format!("it names the port {} of {service}, which would be gone", port.quoted()))
}

/// A workload whose pods get other names for their ports.
struct Renamed<'a> {
    id: &'a ObjectId,
    labels: &'a Node,
    now: BTreeSet<&'a str>,
    then: BTreeSet<&'a str>,
}

impl<'a> Renamed<'a> {
    fn new(id: &'a ObjectId, now: &'a Node, then: &'a Node) -> Option<Renamed<'a>> {
        let pods = [rules::pod_of(now)?, rules::pod_of(then)?];
        let [now, then] = pods.map(|pod| {
            let ports = rules::containers(&pod["spec"]).flat_map(|it| it["ports"].items());
            ports.filter_map(|port| port["name"].as_str()).collect::<BTreeSet<_>>()
        });
        (now != then).then(|| Renamed { id, labels: &pods[0]["metadata"]["labels"], now, then })
    }

    /// What the object `id` loses, when it goes from `now` to `then`.
    fn lost_by(&self, id: &ObjectId, now: Option<&Node>, then: &Node) -> Vec<String> {
        let used_now = now.map(|now| self.names_used_by(id, now)).unwrap_or_default();
        let lost = |name: &str| {
            let pods = match (self.now.contains(name), self.then.contains(name)) {
                (true, false) => "the new",
                (false, true) if used_now.iter().any(|it| !self.then.contains(it)) => "the running",
                _ => return None,
            };
            Some(format!(
                "it names the port {}, which {pods} pods of {} lack",
                quote(name),
                self.id
            ))
        };
        self.names_used_by(id, then).into_iter().filter_map(lost).collect()
    }

    /// The ports of these pods that `object` names.
    fn names_used_by<'n>(&self, id: &ObjectId, object: &'n Node) -> BTreeSet<&'n str> {
        let spec = &object["spec"];
        let selects = |key: &str| label_selector::selects(&spec[key], self.labels);
        let (ports, key): (Vec<&Node>, _) = match id.kind.as_str() {
            "Service"
                if !spec["selector"].is_empty()
                    && label_selector::has_all(&spec["selector"], self.labels) =>
            {
                (spec["ports"].items().iter().collect(), "targetPort")
            }
            "NetworkPolicy" if selects("podSelector") => (
                spec["ingress"].items().iter().flat_map(|it| it["ports"].items()).collect(),
                "port",
            ),
            "PodMonitor" if selects("selector") => {
                (spec["podMetricsEndpoints"].items().iter().collect(), "port")
            }
            _ => return BTreeSet::new(),
        };
        ports.into_iter().filter_map(|port| port[key].as_str()).collect()
    }
}
