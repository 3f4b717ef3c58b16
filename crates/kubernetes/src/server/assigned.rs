//! What a server gives an object by itself, beyond defaults, and what an update does to that.

use opless_data::node::Node;
use serde_json::json;

use super::defaults::{fill, items_mut};
use super::table;

/// A server counts a DaemonSet's templates in this annotation, whatever an update states.
const GENERATION: [&str; 3] =
    ["metadata", "annotations", "deprecated.daemonset.template.generation"];
const NODE_TROUBLES: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
pub const JOB_UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
pub const JOB_NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

/// Adds to a manifest what a cluster with the usual settings gives it when it is created.
pub fn add(object: &mut Node, kind: &str) {
    let name = object["metadata"]["name"].clone();
    match (kind, object.get_mut("spec")) {
        ("Job", Some(spec)) => add_to_job(spec, &name),
        ("Pod", Some(spec)) => add_to_pod(spec),
        ("Service", Some(spec)) => share_node_ports(spec),
        _ => {}
    }
}

fn add_to_job(spec: &mut Node, name: &Node) {
    if spec["manualSelector"].as_bool() != Some(true) {
        for key in JOB_NAME_LABELS {
            fill(spec, &["template", "metadata", "labels", key], name.clone());
        }
    }
}

fn add_to_pod(spec: &mut Node) {
    if spec["priorityClassName"].text().is_empty() {
        fill(spec, &["preemptionPolicy"], "PreemptLowerPriority".into());
        fill(spec, &["priority"], 0.into());
    }
    let usual = NODE_TROUBLES.map(|key| {
        json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
    });
    keep_default_tolerations(spec, &table::node(&json!(usual)));
}

/// In a new Service, the protocols of one port share the node port that is stated for any of them.
fn share_node_ports(spec: &mut Node) {
    let has_node_port = |port: &Node| port["nodePort"].as_i64().is_some_and(|number| number != 0);
    let ports = spec["ports"].clone();
    for port in items_mut(spec, "ports").iter_mut().filter(|port| !has_node_port(port)) {
        let is_twin = |other: &&Node| other["port"] == port["port"] && has_node_port(other);
        if let Some(twin) = ports.items().iter().find(is_twin) {
            port.set("nodePort", twin["nodePort"].clone());
        }
    }
}

/// Puts back in `merged`, the result of an apply, what the server carries over from `live`.
pub fn keep(merged: &mut Node, live: &Node, kind: &str) {
    match (kind, merged.get_mut("spec")) {
        ("DaemonSet", _) => keep_generation(merged, live),
        // Only a request of its own changes a Namespace's finalizers.
        ("Namespace", Some(spec)) => *spec = live["spec"].clone(),
        ("Pod", Some(spec)) => keep_admitted(spec, &live["spec"]),
        ("Service", Some(spec)) => keep_allocated(spec, &live["spec"]),
        _ => {}
    }
}

/// No manager owns the labels that a server gives a Job's pods. So they go with a map that an apply
/// no longer states.
pub fn lose_job_labels(merged: &mut Node, applied: &Node, stated: &Node) {
    let applied = &applied["spec"]["template"]["metadata"];
    let stated = &stated["spec"]["template"]["metadata"];
    let is_given_up = |applied: &Node, stated: &Node| !applied.is_null() && stated.is_null();
    if is_given_up(applied, stated) || is_given_up(&applied["labels"], &stated["labels"]) {
        merged.remove_at(&["spec", "template", "metadata", "labels"]);
    }
}

fn keep_generation(merged: &mut Node, live: &Node) {
    merged.remove_at(&GENERATION);
    fill(merged, &GENERATION, GENERATION.iter().fold(live, |node, key| &node[*key]).clone());
}

fn keep_admitted(spec: &mut Node, live: &Node) {
    for key in ["preemptionPolicy", "priority"] {
        fill(spec, &[key], live[key].clone());
    }
    keep_default_tolerations(spec, &live["tolerations"]);
}

/// At each write, admission makes a Pod tolerate the troubles of a node for a while, unless it has
/// its own rule for them. `earlier` are the tolerations that show for how long.
fn keep_default_tolerations(spec: &mut Node, earlier: &Node) {
    let own = spec["tolerations"].clone();
    let is_added = |toleration: &&Node| {
        let key = toleration["key"].text();
        let covers = |own: &Node| {
            ["", key].contains(&own["key"].text())
                && ["", "NoExecute"].contains(&own["effect"].text())
        };
        NODE_TROUBLES.contains(&key)
            && toleration["operator"].text() == "Exists"
            && toleration["effect"].text() == "NoExecute"
            && toleration.has("tolerationSeconds")
            && !own.items().iter().any(covers)
    };
    let added: Vec<&Node> = earlier.items().iter().filter(is_added).collect();
    if !added.is_empty() {
        spec.set("tolerations", Node::list(own.items().iter().chain(added).cloned(), own.origin));
    }
}

pub fn has_node_ports(service_spec: &Node) -> bool {
    matches!(service_spec["type"].text(), "NodePort" | "LoadBalancer")
}

pub fn has_health_check(service_spec: &Node) -> bool {
    service_spec["type"].text() == "LoadBalancer"
        && service_spec["externalTrafficPolicy"].text() == "Local"
}

/// A Service of a new type loses what only its old type had, unless the apply changes that too.
pub fn drop_for_new_type(merged: &mut Node, live: &Node) {
    let Some(spec) = merged.get_mut("spec") else { return };
    let live = &live["spec"];
    type Needs = fn(&Node) -> bool;
    let is_balancer: Needs = |spec| spec["type"].text() == "LoadBalancer";
    let fields: [(&str, Needs); 4] = [
        ("allocateLoadBalancerNodePorts", is_balancer),
        ("loadBalancerClass", is_balancer),
        ("healthCheckNodePort", has_health_check),
        ("externalTrafficPolicy", |spec| has_node_ports(spec) || !spec["externalIPs"].is_empty()),
    ];
    for (key, needs) in fields {
        if needs(live) && !needs(spec) && spec[key] == live[key] {
            spec.remove(key);
        }
    }
    if has_node_ports(live) && !has_node_ports(spec) {
        for port in items_mut(spec, "ports") {
            if live["ports"].items().iter().any(|old| old["nodePort"] == port["nodePort"]) {
                port.remove("nodePort");
            }
        }
    }
}

/// A Service keeps each address and node port that it still needs, if none is stated.
fn keep_allocated(spec: &mut Node, live: &Node) {
    let keep = |parent: &mut Node, key: &str, value: &Node| {
        let is_zero = parent[key].as_str() == Some("") || parent[key].as_i64() == Some(0);
        if is_zero || parent[key].is_empty() {
            parent.remove(key);
        }
        fill(parent, &[key], value.clone());
    };
    if spec["type"].text() != "ExternalName" {
        for key in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            keep(spec, key, &live[key]);
        }
    }
    if has_health_check(spec) {
        keep(spec, "healthCheckNodePort", &live["healthCheckNodePort"]);
    }
    if has_node_ports(spec) {
        let taken: Vec<Node> =
            spec["ports"].items().iter().map(|port| port["nodePort"].clone()).collect();
        for port in items_mut(spec, "ports") {
            let namesake =
                live["ports"].items().iter().find(|old| old["name"].text() == port["name"].text());
            if let Some(old) = namesake.filter(|old| !taken.contains(&old["nodePort"])) {
                keep(port, "nodePort", &old["nodePort"]);
            }
        }
    }
}
