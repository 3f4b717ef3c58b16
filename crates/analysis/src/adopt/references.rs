//! The Secrets, ConfigMaps, claims, accounts and classes that manifests refer to.

use opless_data::node::Node;
use opless_engine::render::Manifest;
use opless_kubernetes::object::{ObjectId, group_of};

const CLAIM: &str = "PersistentVolumeClaim";

/// By the key of a reference in a pod: the kind that it refers to, and the field with the name.
const REFERENCES: [(&str, &str, &str); 8] = [
    ("configMap", "ConfigMap", "name"),
    ("configMapKeyRef", "ConfigMap", "name"),
    ("configMapRef", "ConfigMap", "name"),
    ("persistentVolumeClaim", CLAIM, "claimName"),
    ("secret", "Secret", "name"),
    ("secret", "Secret", "secretName"),
    ("secretKeyRef", "Secret", "name"),
    ("secretRef", "Secret", "name"),
];

/// The kinds without a namespace that a pod names, each with its `apiVersion` and the pod's field.
pub const CLASSES: [(&str, &str, &str); 2] = [
    ("scheduling.k8s.io/v1", "PriorityClass", "priorityClassName"),
    ("node.k8s.io/v1", "RuntimeClass", "runtimeClassName"),
];

pub struct Need {
    pub id: ObjectId,
    pub by: ObjectId,
    /// Pods start without it.
    pub is_optional: bool,
}

pub fn core(kind: &str, manifest: &Manifest, name: &str) -> ObjectId {
    ObjectId {
        group: "".into(),
        kind: kind.into(),
        namespace: manifest.key.id.namespace.clone(),
        name: name.into(),
    }
}

pub fn of(manifest: &Manifest) -> Vec<Need> {
    let spec = &manifest.node()["spec"];
    let mut needs = Vec::new();
    let mut classes = Vec::new();
    let mut add = |kind: &str, name: &str, is_optional: bool| {
        if !name.is_empty() {
            needs.push(Need {
                id: core(kind, manifest, name),
                by: manifest.key.id.clone(),
                is_optional,
            });
        }
    };
    let pods = [spec, &spec["template"]["spec"], &spec["jobTemplate"]["spec"]["template"]["spec"]];
    for pod in pods.into_iter().filter(|pod| pod.has("containers")) {
        references(pod, &mut add);
        pod["imagePullSecrets"]
            .items()
            .iter()
            .for_each(|secret| add("Secret", secret["name"].text(), true));
        // Kubernetes makes the account `default` and the classes `system-*`.
        let account = pod["serviceAccountName"].as_str().unwrap_or(pod["serviceAccount"].text());
        if account != "default" {
            add("ServiceAccount", account, false);
        }
        for (version, kind, field) in CLASSES {
            let name =
                pod[field].as_str().filter(|name| !name.is_empty() && !name.starts_with("system-"));
            classes.extend(name.map(|name| ObjectId {
                group: group_of(version).into(),
                kind: kind.into(),
                namespace: "".into(),
                name: name.into(),
            }));
        }
    }
    for template in spec["volumeClaimTemplates"].items() {
        for ordinal in 0..spec["replicas"].as_i64().unwrap_or(1).min(1000) {
            add(
                CLAIM,
                &format!(
                    "{}-{}-{ordinal}",
                    template["metadata"]["name"].text(),
                    manifest.key.id.name
                ),
                true,
            );
        }
    }
    spec["tls"].items().iter().for_each(|tls| add("Secret", tls["secretName"].text(), true));
    if let Some(name) = made_secret(manifest) {
        add("Secret", name, true);
    }
    needs.extend(classes.into_iter().map(|id| Need {
        id,
        by: manifest.key.id.clone(),
        is_optional: false,
    }));
    needs
}

fn references(node: &Node, add: &mut dyn FnMut(&str, &str, bool)) {
    for entry in node.entries() {
        for (_, kind, field) in REFERENCES.iter().filter(|(key, ..)| entry.key == *key) {
            add(kind, entry.node[*field].text(), entry.node["optional"].as_bool() == Some(true));
        }
        references(&entry.node, add);
    }
    node.items().iter().for_each(|item| references(item, add));
}

/// The Secret that a custom resource asks its controller for, by the conventions of cert-manager,
/// External Secrets and Sealed Secrets.
pub fn made_secret(manifest: &Manifest) -> Option<&str> {
    let id = &manifest.key.id;
    let spec = &manifest.node()["spec"];
    if !id.group.contains('.') {
        return None;
    }
    let by_kind =
        id.kind.ends_with("Secret").then(|| spec["target"]["name"].as_str().unwrap_or(&id.name));
    spec["secretName"].as_str().or(by_kind)
}
