//! Two updates that are valid field by field, and still stop a service: one that drops `replicas`,
//! and one that takes a node port from another Service.

use opless_data::diagnostic::{Fault, Report};
use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use rustc_hash::FxHashMap;
use serde_json::json;
use smol_str::SmolStr;

/// A person's word that another field manager now shares `replicas`, which no file can show. Its
/// value is the number of replicas, so that an old one does not pass a later change unnoticed.
const HANDED_OVER: &str = "opless.dev/replicas-handed-over";

/// A server sets a field that its last manager gives up to the default, which for `replicas` is 1.
/// It does so before any autoscaler can act. `resource` is the one that gave the manifest.
pub fn lost_pods(id: &ObjectId, old: &Node, new: &Node, resource: Option<&Node>) -> Vec<Fault> {
    let is_workload = matches!(
        (id.group.as_str(), id.kind.as_str()),
        ("apps", "Deployment" | "ReplicaSet" | "StatefulSet") | ("", "ReplicationController")
    );
    let replicas = old["spec"]["replicas"].as_i64().unwrap_or(1);
    let is_handed_over = |object: &Node| {
        object["metadata"]["annotations"][HANDED_OVER].text() == replicas.to_string()
    };
    if !is_workload || replicas <= 1 || new["spec"].has("replicas") {
        return Vec::new();
    }
    if is_handed_over(new) || resource.is_some_and(is_handed_over) {
        return Vec::new();
    }

    let share = json!({
        "apiVersion": new["apiVersion"],
        "kind": *id.kind,
        "metadata": {"name": *id.name, "namespace": *id.namespace},
        "spec": {"replicas": replicas},
    });
    let owner = if resource.is_some() { "resource" } else { "object" };
    let mut report = Report::new(new);
    let predicate =
        format!("no longer has `replicas`, so the sync would scale it from {replicas} pods to 1");
    report.error(&new["spec"], predicate).hint(format!(
        "to keep the pods for an autoscaler, first hand the field over in the cluster: \
         `echo '{share}' | kubectl apply --server-side --field-manager=handover -f -`. If \
         the sync applies client-side, take it out with `kubectl apply edit-last-applied` \
         instead. Then annotate the {owner} with `{HANDED_OVER}: \"{replicas}\"`. For one \
         pod, state `replicas: 1`"
    ));
    report.into_faults()
}

pub fn is_service(id: &ObjectId) -> bool {
    id.group.is_empty() && id.kind == "Service"
}

/// The Services that state each node port of each cluster, before the change.
#[derive(Default)]
pub struct NodePorts<'a>(FxHashMap<(&'a SmolStr, i64), Vec<&'a ObjectId>>);

impl<'a> NodePorts<'a> {
    pub fn add(&mut self, cluster: &'a SmolStr, id: &'a ObjectId, service: &Node) {
        for (number, _) in node_ports(service) {
            self.0.entry((cluster, number)).or_default().push(id);
        }
    }

    /// The ports of `object` that another Service has until this change is synced. Sync tools prune
    /// only after an apply that succeeded, and apply in no order that frees a port first.
    pub fn taken(&self, cluster: &'a SmolStr, id: &ObjectId, object: &Node) -> Vec<Fault> {
        if !is_service(id) {
            return Vec::new();
        }
        let mut report = Report::new(object);
        for (number, field) in node_ports(object) {
            let holders = self.0.get(&(cluster, number)).map_or(&[][..], Vec::as_slice);
            if let Some(holder) = holders.first()
                && !holders.contains(&id)
            {
                report
                    .error(field, format!("is {number}, which {holder} still has in the cluster"))
                    .hint(format!(
                        "move a port in two changes. First remove {holder}, or state another \
                     number for it, and sync. Then take the port"
                    ));
            }
        }
        report.into_faults()
    }
}

/// Each node port that `service` states, with its field.
fn node_ports(service: &Node) -> impl Iterator<Item = (i64, &Node)> {
    let spec = &service["spec"];
    let fields = spec["ports"]
        .items()
        .iter()
        .map(|port| &port["nodePort"])
        .chain([&spec["healthCheckNodePort"]]);
    fields.filter_map(|field| Some((field.as_i64().filter(|number| *number != 0)?, field)))
}
