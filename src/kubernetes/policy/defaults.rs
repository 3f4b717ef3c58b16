//! What an API server fills in, for the common kinds. A null stands for a value that only the server can choose.

use std::sync::LazyLock;

use base64::Engine as _;

use super::matching::NAME_LABEL;
use crate::data::node::{Entry, Node, Value};
use crate::data::source::Origin;
use crate::data::yaml;
use crate::kubernetes::schema::Schema;

static FIXED: LazyLock<Node> = LazyLock::new(|| {
    yaml::read_one(include_str!("defaults.yaml"), Origin::NONE).map(|table| unplaced(&table)).unwrap_or_default()
});

fn unplaced(node: &Node) -> Node {
    Node::from_json(&node.to_json(), Origin::NONE)
}

fn empty() -> Node {
    Node::map([], Origin::NONE)
}

/// Offers each default of `node`, wherever a value of its type stands.
pub fn of_type(node: &Node, schema: &Schema, offer: &mut dyn FnMut(&str, Node)) {
    let name = schema.short_name();
    FIXED[name].entries().iter().for_each(|entry| offer(&entry.key, entry.node.clone()));
    match name {
        "Container" => {
            let (name, digest) = node["image"].text().split_once('@').unwrap_or((node["image"].text(), ""));
            let tag = name.rsplit_once(':').map(|(_, tag)| tag).filter(|tag| !tag.contains('/'));
            let is_latest = tag.map_or(digest.is_empty(), |tag| tag == "latest");
            offer("imagePullPolicy", if is_latest { "Always" } else { "IfNotPresent" }.into());
        }
        "PodSpec" => {
            for (from, to) in [("serviceAccount", "serviceAccountName"), ("serviceAccountName", "serviceAccount")] {
                if !node[from].text().is_empty() {
                    offer(to, node[from].clone());
                }
            }
        }
        "Volume" if node.entries().len() == 1 => offer("emptyDir", empty()),
        "DeploymentStrategy" | "DaemonSetUpdateStrategy" if matches!(node["type"].text(), "" | "RollingUpdate") => {
            offer("rollingUpdate", empty())
        }
        "StatefulSetUpdateStrategy" if node["type"].text().is_empty() => offer("rollingUpdate", empty()),
        "ServicePort" => offer("targetPort", node["port"].clone()),
        "ServiceSpec" => service(node, offer),
        "NetworkPolicySpec" => {
            let types = if node["egress"].is_empty() { &["Ingress"][..] } else { &["Ingress", "Egress"] };
            offer("policyTypes", Node::list(types.iter().map(|name| Node::from(*name)), Origin::NONE));
        }
        "Subject" if matches!(node["kind"].text(), "User" | "Group") => {
            offer("apiGroup", "rbac.authorization.k8s.io".into())
        }
        _ => {}
    }
}

fn service(spec: &Node, offer: &mut dyn FnMut(&str, Node)) {
    let sort = spec["type"].text();
    if sort != "ExternalName" {
        offer("internalTrafficPolicy", "Cluster".into());
        ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]
            .into_iter()
            .for_each(|key| offer(key, Node::default()));
    }
    if matches!(sort, "NodePort" | "LoadBalancer") || (sort != "ExternalName" && !spec["externalIPs"].is_empty()) {
        offer("externalTrafficPolicy", "Cluster".into());
    }
    if sort == "LoadBalancer" {
        offer("allocateLoadBalancerNodePorts", true.into());
    }
    if spec["sessionAffinity"].text() == "ClientIP" {
        offer("sessionAffinityConfig", Node::object([("clientIP", Node::object([("timeoutSeconds", 10_800.into())]))]));
    }
}

/// Sets the value at `path`, unless there is one.
fn fill(node: &mut Node, path: &[&str], value: Node) {
    if path.iter().try_fold(&*node, |node, key| node.get(key)).is_none() {
        node.set_at(path, value);
    }
}

fn each_item(parent: &mut Node, key: &str, change: impl Fn(&mut Node)) {
    if let Some(Node { value: Value::List(items), .. }) = parent.get_mut(key) {
        std::sync::Arc::make_mut(items).iter_mut().for_each(change);
    }
}

/// The defaults that only a whole object gets, and no template of one.
pub fn of_kind(object: &mut Node, schema: &Schema) {
    let name = object["metadata"]["name"].clone();
    if let Some(metadata) = object.get_mut("metadata") {
        let assigned = ["creationTimestamp", "uid"].map(|key| Entry::new(key, Node::default()));
        let first = schema.property("spec").map(|_| Entry::new("generation", 1.into()));
        *metadata = Node::map(metadata.entries().iter().cloned().chain(assigned).chain(first), metadata.origin);
    }
    match schema.short_name() {
        "Namespace" => object.set_at(&["metadata", "labels", NAME_LABEL], name),
        "Secret" => {
            for entry in object.remove("stringData").unwrap_or_default().entries() {
                let encoded = base64::prelude::BASE64_STANDARD.encode(entry.node.text());
                object.set_at(&["data", &entry.key], Node::string(encoded, entry.node.origin));
            }
        }
        "Job" => job(object, name),
        "Pod" => object.get_mut("spec").into_iter().for_each(pod),
        "Service" if matches!(object["spec"]["type"].text(), "NodePort" | "LoadBalancer") => {
            let spec =
                object.get_mut("spec").filter(|spec| spec["allocateLoadBalancerNodePorts"].as_bool() != Some(false));
            spec.into_iter()
                .for_each(|spec| each_item(spec, "ports", |port| fill(port, &["nodePort"], Node::default())));
        }
        _ => {}
    }
    if schema.property("status").is_some() {
        object.set("status", Node::default());
    }
}

fn job(object: &mut Node, name: Node) {
    let Some(spec) = object.get_mut("spec") else { return };
    if !spec.has("parallelism") {
        fill(spec, &["completions"], 1.into());
    }
    let retries = if spec.has("backoffLimitPerIndex") { i32::MAX.into() } else { 6 };
    let replacement = if spec.has("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" };
    for (key, value) in [
        ("backoffLimit", Node::from(retries)),
        ("completionMode", "NonIndexed".into()),
        ("manualSelector", false.into()),
        ("parallelism", 1.into()),
        ("podReplacementPolicy", replacement.into()),
        ("selector", Node::default()),
        ("suspend", false.into()),
    ] {
        fill(spec, &[key], value);
    }
    let is_manual = spec["manualSelector"].as_bool() == Some(true);
    for prefix in ["", "batch.kubernetes.io/"].into_iter().filter(|_| !is_manual) {
        fill(spec, &["template", "metadata", "labels", &format!("{prefix}job-name")], name.clone());
        fill(spec, &["template", "metadata", "labels", &format!("{prefix}controller-uid")], Node::default());
    }
    let labels = spec["template"]["metadata"]["labels"].clone();
    if labels.is_map() {
        fill(object, &["metadata", "labels"], labels);
    }
}

fn pod(spec: &mut Node) {
    let is_on_host = spec["hostNetwork"].as_bool() == Some(true);
    for key in ["containers", "initContainers"] {
        each_item(spec, key, |container| {
            for limit in container["resources"]["limits"].clone().entries() {
                fill(container, &["resources", "requests", &limit.key], limit.node.clone());
            }
            if is_on_host {
                each_item(container, "ports", |port| fill(port, &["hostPort"], port["containerPort"].clone()));
            }
        });
    }
    fill(spec, &["enableServiceLinks"], true.into());
    // The admission plugins that every cluster has set these.
    for key in ["preemptionPolicy", "priority", "serviceAccount", "serviceAccountName", "tolerations"] {
        fill(spec, &[key], Node::default());
    }
}

#[cfg(test)]
mod tests {
    use crate::kubernetes::schema::table;

    #[test]
    fn each_fixed_default_is_for_a_field_that_exists() {
        assert!(super::FIXED.entries().len() > 30);
        for entry in super::FIXED.entries() {
            let types = table::type_names().filter(|name| name.ends_with(&format!(".{}", entry.key)));
            let has_all = |ty: crate::kubernetes::schema::Ty| {
                entry.node.entries().iter().all(|field| ty.property(&field.key).is_some())
            };
            assert!(types.filter_map(table::named).any(has_all), "{}", entry.key);
        }
    }
}
