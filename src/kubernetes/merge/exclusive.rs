//! Fields that exclude each other. Kubernetes' OpenAPI states almost none of this, so the table is kept by hand.

use crate::data::node::{Entry, Node};

fn is_member(type_name: &str, key: &str) -> bool {
    let members: &[&str] = match type_name {
        "Volume" => return key != "name" && !key.starts_with('$'),
        "VolumeProjection" => return !key.starts_with('$'),
        "EnvVar" => &["value", "valueFrom"],
        "EnvVarSource" => &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"],
        "EnvFromSource" => &["configMapRef", "secretRef"],
        "DownwardAPIVolumeFile" => &["fieldRef", "resourceFieldRef"],
        "Probe" => &["exec", "httpGet", "tcpSocket", "grpc"],
        "LifecycleHandler" => &["exec", "httpGet", "tcpSocket", "sleep"],
        "VolumeMount" => &["subPath", "subPathExpr"],
        "PodResourceClaim" => &["resourceClaimName", "resourceClaimTemplateName"],
        "PodDisruptionBudgetSpec" => &["minAvailable", "maxUnavailable"],
        _ => &[],
    };
    members.contains(&key)
}

/// The members that `overlay` sets.
fn chosen<'a>(type_name: &str, overlay: &'a Node) -> impl Iterator<Item = &'a Entry> {
    let is_set = |entry: &Entry| !entry.node.is_null() && entry.node["$patch"].text() != "delete";
    overlay.entries().iter().filter(move |entry| is_member(type_name, &entry.key) && is_set(entry))
}

/// Two members that `overlay` sets at once.
pub fn clash<'a>(type_name: &str, overlay: &'a Node) -> Option<(&'a Entry, &'a Entry)> {
    let mut chosen = chosen(type_name, overlay);
    chosen.next().zip(chosen.next())
}

/// Whether the base's `key` must go, because `overlay` chose another member or another `type`.
pub fn is_displaced(type_name: &str, key: &str, overlay: &Node) -> bool {
    let belongs_to = match (type_name, key) {
        ("SeccompProfile" | "AppArmorProfile", "localhostProfile") => "Localhost",
        ("DeploymentStrategy" | "StatefulSetUpdateStrategy" | "DaemonSetUpdateStrategy", "rollingUpdate") => {
            "RollingUpdate"
        }
        _ => return is_member(type_name, key) && chosen(type_name, overlay).next().is_some(),
    };
    overlay["type"].as_str().is_some_and(|chosen| chosen != belongs_to)
}

/// Small references are replaced, since merging one by field would keep the base's `optional: true` or `divisor`.
pub fn is_replaced_whole(type_name: &str, overlay: &Node) -> bool {
    const REFERENCES: [&str; 5] = [
        "SecretKeySelector",
        "ConfigMapKeySelector",
        "ObjectFieldSelector",
        "ResourceFieldSelector",
        "FileKeySelector",
    ];
    REFERENCES.contains(&type_name) && !overlay.is_empty()
}
