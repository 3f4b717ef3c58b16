//! Updates that are valid field by field, and still stop a service: those that give `replicas` to an
//! autoscaler or take it back, and one that takes a node port or an IP from another Service.

use opless_data::diagnostic::{Fault, Report};
use opless_data::node::Node;
use opless_engine::key::ObjectKey;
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
    let replicas = old["spec"]["replicas"].as_i64().unwrap_or(1);
    let is_handed_over = |object: &Node| {
        object["metadata"]["annotations"][HANDED_OVER].text() == replicas.to_string()
    };
    if !is_workload(id) || replicas <= 1 || new["spec"].has("replicas") {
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

fn is_workload(id: &ObjectId) -> bool {
    matches!(
        (id.group.as_str(), id.kind.as_str()),
        ("apps", "Deployment" | "ReplicaSet" | "StatefulSet") | ("", "ReplicationController")
    )
}

/// The `minReplicas` of each autoscaler before the change, by the cluster, namespace, kind and name
/// of its target.
#[derive(Default)]
pub struct Autoscalers<'a>(FxHashMap<[&'a str; 4], i64>);

impl<'a> Autoscalers<'a> {
    /// An autoscaler of any kind is known by its `scaleTargetRef`. KEDA's has another name for the
    /// least number, and takes a Deployment unless told otherwise.
    pub fn add(&mut self, key: &'a ObjectKey, object: &'a Node) {
        let spec = &object["spec"];
        let Some(target) = spec.get("scaleTargetRef") else { return };
        let fewest = spec["minReplicas"].as_i64().or(spec["minReplicaCount"].as_i64());
        let kind = target["kind"].as_str().unwrap_or("Deployment");
        let target = [&*key.cluster, &*key.id.namespace, kind, target["name"].text()];
        self.0.insert(target, fewest.unwrap_or(1));
    }

    /// A pack states its default number of pods when autoscaling is turned off. No file shows how
    /// many pods run, but there are at least `minReplicas`.
    pub fn taken_back(&self, key: &'a ObjectKey, old: &Node, new: &Node) -> Vec<Fault> {
        let field = &new["spec"]["replicas"];
        let target = [&*key.cluster, &*key.id.namespace, &*key.id.kind, &*key.id.name];
        let mut report = Report::new(new);
        if let Some(fewest) = self.0.get(&target)
            && let Some(replicas) = field.as_i64()
            && replicas < *fewest
            && is_workload(&key.id)
            && !old["spec"].has("replicas")
        {
            let predicate =
                format!("is {replicas}, but an autoscaler keeps at least {fewest} pods running");
            report.error(field, predicate).hint(
                "state as many replicas as run now, and sync. Lower the number in a later change",
            );
        }
        report.into_faults()
    }
}

/// Once a sync states `replicas` again, it may be the field's only manager. An annotation that stays
/// would pass the next change that drops the field.
pub fn stale_handover(
    id: &ObjectId,
    old: &Node,
    new: &Node,
    resource: Option<&Node>,
) -> Vec<Fault> {
    let is_annotated = |object: &Node| object["metadata"]["annotations"].has(HANDED_OVER);
    let is_taken_back =
        is_workload(id) && !old["spec"].has("replicas") && new["spec"].has("replicas");
    let mut report = Report::new(new);
    if is_taken_back && (is_annotated(new) || resource.is_some_and(is_annotated)) {
        report
            .error(&new["spec"]["replicas"], "is stated again, so it is no longer handed over")
            .hint(format!("remove the annotation `{HANDED_OVER}`"));
    }
    report.into_faults()
}

/// The Services that state each node port and each IP of each cluster, before the change.
#[derive(Default)]
pub struct Addresses<'a>(FxHashMap<(&'a SmolStr, SmolStr), Vec<&'a ObjectId>>);

impl<'a> Addresses<'a> {
    pub fn add(&mut self, key: &'a ObjectKey, service: &Node) {
        for (address, _) in addresses(service) {
            self.0.entry((&key.cluster, address)).or_default().push(&key.id);
        }
    }

    /// The addresses of `object` that another Service has until this change is synced. Sync tools
    /// prune only after an apply that succeeded, and apply in no order that frees an address first.
    pub fn taken(&self, key: &'a ObjectKey, object: &Node) -> Vec<Fault> {
        if !key.id.is_service() {
            return Vec::new();
        }
        let mut report = Report::new(object);
        for (address, field) in addresses(object) {
            let holders = self.0.get(&(&key.cluster, address.clone()));
            let holders = holders.map_or(&[][..], Vec::as_slice);
            if let Some(holder) = holders.first()
                && !holders.contains(&&key.id)
            {
                report
                    .error(field, format!("is {address}, which {holder} still has in the cluster"))
                    .hint(format!(
                        "move it in two changes. First remove {holder}, or state another port \
                         for it, and sync. Then take {address}"
                    ));
            }
        }
        report.into_faults()
    }
}

/// Each node port and each IP that `service` states, with its field.
fn addresses(service: &Node) -> impl Iterator<Item = (SmolStr, &Node)> {
    let spec = &service["spec"];
    let ports = spec["ports"].items().iter().map(|port| &port["nodePort"]);
    let ips = spec["clusterIPs"].items().iter().chain([&spec["clusterIP"]]);
    let fields = ports.chain([&spec["healthCheckNodePort"]]).chain(ips);
    let stated = fields.filter_map(|field| Some((field.scalar_text()?, field)));
    stated.filter(|(address, _)| !["", "0", "None"].contains(&address.as_str()))
}
