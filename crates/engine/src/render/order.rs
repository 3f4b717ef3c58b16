//! Apply order: what others depend on comes first, and webhooks last, so that they cannot block
//! their own backends.

use opless_kubernetes::object::ObjectId;
use rayon::prelude::*;

use super::Manifest;

const FIRST: [&str; 31] = [
    "Namespace",
    "CustomResourceDefinition",
    "PriorityClass",
    "StorageClass",
    "RuntimeClass",
    "IngressClass",
    "ResourceQuota",
    "LimitRange",
    "NetworkPolicy",
    "ServiceAccount",
    "ClusterRole",
    "Role",
    "ClusterRoleBinding",
    "RoleBinding",
    "Secret",
    "ConfigMap",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Service",
    "Endpoints",
    "EndpointSlice",
    "DaemonSet",
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "Pod",
    "Job",
    "CronJob",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
    "Ingress",
];

const LAST: [&str; 5] = [
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
];

pub fn rank(id: &ObjectId) -> u8 {
    let is_builtin = !id.group.contains('.') || id.group.ends_with(".k8s.io");
    let first = FIRST.iter().position(|kind| *kind == id.kind);
    let last =
        || LAST.iter().position(|kind| *kind == id.kind).map(|index| FIRST.len() + 1 + index);
    let known = if is_builtin { first.or_else(last) } else { None };
    known.unwrap_or(FIRST.len()) as u8
}

/// By cluster, kind, namespace and name. Ties are errors; they keep their order so that the message
/// is always the same.
pub fn sort(manifests: &mut [Manifest]) {
    fn key(manifest: &Manifest) -> (&str, u8, [&str; 4]) {
        let id = &manifest.key.id;
        (&manifest.key.cluster, manifest.rank, [&id.kind, &id.group, &id.namespace, &id.name])
    }
    // They come in their resources' order, so this cheap pass often leaves the costly one nothing
    // to do.
    manifests.par_sort_by_cached_key(|manifest| manifest.rank);
    if !manifests.par_windows(2).all(|pair| key(&pair[0]) <= key(&pair[1])) {
        manifests.par_sort_by(|a, b| key(a).cmp(&key(b)));
    }
}
