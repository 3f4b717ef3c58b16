//! What applying a changed field does, for the kinds that are built into Kubernetes.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::data::node::{FieldPath, Node, Step};
use crate::kubernetes::object::ObjectId;
use crate::kubernetes::quantity::Quantity;

/// The graver first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The API server refuses the update: the object must be deleted and created again.
    Immutable,
    RestartsPods,
}

const RBAC: &str = "rbac.authorization.k8s.io";

/// By group and kind, the fields that no update may change.
const IMMUTABLE: &[(&str, &str, &[&str])] = &[
    ("", "PersistentVolume", &["spec.csi", "spec.hostPath", "spec.local", "spec.nfs", "spec.volumeMode"]),
    (
        "",
        "PersistentVolumeClaim",
        &[
            "spec.accessModes",
            "spec.dataSource",
            "spec.dataSourceRef",
            "spec.selector",
            "spec.storageClassName",
            "spec.volumeMode",
        ],
    ),
    ("", "ResourceQuota", &["spec.scopes"]),
    ("", "Secret", &["type"]),
    ("", "Service", &["spec.clusterIP", "spec.loadBalancerClass"]),
    ("apiextensions.k8s.io", "CustomResourceDefinition", &["spec.names.kind", "spec.scope"]),
    ("apps", "DaemonSet", &["spec.selector"]),
    ("apps", "Deployment", &["spec.selector"]),
    ("apps", "ReplicaSet", &["spec.selector"]),
    (
        "apps",
        "StatefulSet",
        &["spec.podManagementPolicy", "spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"],
    ),
    (
        "batch",
        "Job",
        &["spec.completionMode", "spec.completions", "spec.podFailurePolicy", "spec.selector", "spec.template"],
    ),
    ("discovery.k8s.io", "EndpointSlice", &["addressType"]),
    ("networking.k8s.io", "IngressClass", &["spec.controller"]),
    ("node.k8s.io", "RuntimeClass", &["handler"]),
    (RBAC, "ClusterRoleBinding", &["roleRef"]),
    (RBAC, "RoleBinding", &["roleRef"]),
    ("scheduling.k8s.io", "PriorityClass", &["preemptionPolicy", "value"]),
    ("storage.k8s.io", "StorageClass", &["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"]),
];

/// What the API server puts in those fields, so that spelling it out is no change.
const DEFAULTS: [(&str, &str); 7] = [
    ("preemptionPolicy", "PreemptLowerPriority"),
    ("reclaimPolicy", "Delete"),
    ("spec.completionMode", "NonIndexed"),
    ("spec.podManagementPolicy", "OrderedReady"),
    ("spec.volumeMode", "Filesystem"),
    ("type", "Opaque"),
    ("volumeBindingMode", "Immediate"),
];

/// The effect of the change at each of `paths` between the objects `old` and `new`.
pub fn effects<'a>(
    id: &ObjectId,
    paths: impl Iterator<Item = &'a FieldPath>,
    old: &Node,
    new: &Node,
) -> Vec<Option<Effect>> {
    let known = RefCell::new(FxHashMap::default());
    let differs = |field| *known.borrow_mut().entry(field).or_insert_with(|| value(old, field) != value(new, field));
    paths.map(|path| effect(id, path, old, new, &differs)).collect()
}

fn effect(
    id: &ObjectId,
    path: &FieldPath,
    old: &Node,
    new: &Node,
    differs: &dyn Fn(&'static str) -> bool,
) -> Option<Effect> {
    // `path` may lie within the field, or above it.
    let touches = |field: &&'static str| {
        path.0.iter().zip(field.split('.')).all(|(step, key)| *step == Step::Key(key.into())) && differs(field)
    };
    let listed = IMMUTABLE.iter().filter(|(group, kind, _)| id.group == *group && id.kind == *kind);
    let is_listed = listed.flat_map(|(.., fields)| *fields).any(|field| touches(field) && !is_exempt(field, old, new));
    match (id.group.as_str(), id.kind.as_str()) {
        _ if is_listed => Some(Effect::Immutable),
        ("", "ConfigMap" | "Secret") if old["immutable"].as_bool() == Some(true) => {
            ["binaryData", "data", "immutable", "stringData"].iter().any(touches).then_some(Effect::Immutable)
        }
        ("", "PersistentVolumeClaim") if touches(&"spec.resources.requests.storage") => {
            (!can_resize(old, new)).then_some(Effect::Immutable)
        }
        // A headless Service stays so, and these types need a cluster IP.
        ("", "Service") if old["spec"]["clusterIP"].text() == "None" && touches(&"spec.type") => {
            ["LoadBalancer", "NodePort"].contains(&new["spec"]["type"].text()).then_some(Effect::Immutable)
        }
        ("", "Pod") if touches(&"spec") => match &path.0[..] {
            [_, _, _, Step::Key(key)] if key == "image" => Some(Effect::RestartsPods),
            [_, Step::Key(key), ..] if key == "tolerations" || key == "activeDeadlineSeconds" => None,
            _ => Some(Effect::Immutable),
        },
        ("apps", "DaemonSet" | "Deployment" | "StatefulSet") => {
            let rolls = new["spec"]["updateStrategy"]["type"].text() != "OnDelete";
            (rolls && touches(&"spec.template")).then_some(Effect::RestartsPods)
        }
        _ => None,
    }
}

fn value(object: &Node, field: &str) -> Node {
    let value = field.split('.').fold(object, |node, key| &node[key]);
    let default = DEFAULTS.iter().find(|(known, _)| value.is_null() && *known == field);
    default.map_or_else(|| value.clone(), |(_, default)| (*default).into())
}

/// A claim can only grow beyond what it has, and only if it is bound and has a class. A live one tells the last two.
fn can_resize(old: &Node, new: &Node) -> bool {
    let [before, after] = [old, new].map(|claim| Quantity::of(&claim["spec"]["resources"]["requests"]["storage"]));
    let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) else { return true };
    let has = Quantity::of(&old["status"]["capacity"]["storage"]).map_or(before, |capacity| capacity.min(before));
    let is_fixed =
        |phase: &str| phase != "Bound" || (after > before && old["spec"]["storageClassName"].text().is_empty());
    after > has && !old["status"]["phase"].as_str().is_some_and(is_fixed)
}

/// The cases in which a listed field may change after all.
fn is_exempt(field: &str, old: &Node, new: &Node) -> bool {
    let types = [old, new].map(|object| object["spec"]["type"].text());
    match field {
        // Left out, it keeps the address that it has.
        "spec.clusterIP" => types.contains(&"ExternalName") || !new["spec"].has("clusterIP"),
        "spec.loadBalancerClass" => types != ["LoadBalancer"; 2],
        "spec.completions" => old["spec"]["completionMode"].text() == "Indexed",
        _ => false,
    }
}
