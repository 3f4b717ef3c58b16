//! A new object as an API server shows it to a policy: stored, and with what the server assigns.
//!
//! opless cannot know an assigned value, so it is null here. So is a list that the server itself
//! shows as null. [`is_assigned`] tells the two apart.

use opless_data::node::Node;

use super::assigned::{JOB_NAME_LABELS, JOB_UID_LABELS};
use super::defaults::items_mut;
use super::stored::{is_builtin, stored, type_of};
use super::table::Behaviour;
use crate::schema::{Schema, Ty};

const OF_METADATA: [&str; 2] = ["creationTimestamp", "uid"];
const OF_SERVICE: [&str; 3] = ["clusterIP", "clusterIPs", "ipFamilies"];
/// The admission plugins that every cluster has set these.
pub(super) const OF_POD: [&str; 5] =
    ["preemptionPolicy", "priority", "serviceAccount", "serviceAccountName", "tolerations"];

/// Whether a null under `key`, in a built-in kind, stands for a value that the server assigns.
pub fn is_assigned(key: &str) -> bool {
    let others = ["nodePort", "selector", "status"];
    [&OF_METADATA[..], &OF_SERVICE, &OF_POD, &JOB_UID_LABELS, &others]
        .iter()
        .any(|keys| keys.contains(&key))
}

/// `known` is the project's schema for the kind.
pub fn object(written: &Node, known: Option<&Ty>) -> Node {
    let mut object = stored(written, known);
    let Some(ty) = type_of(written, known).filter(|ty| is_builtin(ty)) else { return object };
    add_nulls(&mut object, written, &ty);
    if let Some(metadata) = object.get_mut("metadata") {
        assign(metadata, &OF_METADATA);
        if ty.property("spec").is_some() {
            metadata.set("generation", 1.into());
        }
    }
    if ty.property("status").is_some() {
        object.set("status", Node::default());
    }
    match (ty.short_name(), object.get_mut("spec")) {
        ("Pod", Some(spec)) => assign(spec, &OF_POD),
        ("Service", Some(spec)) => service(spec),
        ("Job", _) => job(&mut object, written),
        _ => {}
    }
    object
}

fn assign(parent: &mut Node, keys: &[&str]) {
    for key in keys {
        if !parent.has(key) {
            parent.set(key, Node::default());
        }
    }
}

/// Adds the fields that the server shows even when they are empty: as null, or as a written `[]`.
fn add_nulls(node: &mut Node, written: &Node, schema: &Schema) {
    if !node.is_map() {
        return;
    }
    for entry in node.clone().entries() {
        let Some(ty) = schema.property(&entry.key) else { continue };
        let written = &written[entry.key.as_str()];
        if let Some(item_ty) = &ty.items {
            for (item, written) in items_mut(node, &entry.key).iter_mut().zip(written.items()) {
                add_nulls(item, written, item_ty);
            }
        } else if entry.node.is_map()
            && let Some(part) = node.get_mut(&entry.key)
        {
            add_nulls(part, written, ty);
        }
    }
    for key in &Behaviour::of(schema).nulls {
        if !node.has(key) {
            node.set(key, written[key.as_str()].clone());
        }
    }
}

fn service(spec: &mut Node) {
    if spec["type"].text() != "ExternalName" {
        assign(spec, &OF_SERVICE);
    }
    let has_node_ports = matches!(spec["type"].text(), "NodePort" | "LoadBalancer")
        && spec["allocateLoadBalancerNodePorts"].as_bool() != Some(false);
    if has_node_ports {
        for port in items_mut(spec, "ports") {
            assign(port, &["nodePort"]);
        }
    }
}

fn job(job: &mut Node, written: &Node) {
    let name = job["metadata"]["name"].clone();
    let Some(spec) = job.get_mut("spec") else { return };
    assign(spec, &["selector"]);
    if spec["manualSelector"].as_bool() == Some(true) {
        return;
    }
    let mut labels = spec["template"]["metadata"]["labels"].clone();
    for key in JOB_NAME_LABELS {
        if !labels.has(key) {
            labels.set(key, name.clone());
        }
    }
    assign(&mut labels, &JOB_UID_LABELS);
    spec.set_at(&["template", "metadata", "labels"], labels.clone());
    if written["metadata"]["labels"].is_empty() {
        job.set_at(&["metadata", "labels"], labels);
    }
}
