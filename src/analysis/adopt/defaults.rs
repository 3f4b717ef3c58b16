//! The fields that a manager owns without having asked for them, since it owns whatever the server fills in.
//!
//! A default that is missing here does no harm: it is reported, the sync removes it, and the server puts it back.

use crate::data::node::{FieldPath, Node, Step};
use crate::kubernetes::object::LAST_APPLIED;
use crate::kubernetes::schema::Schema;

/// By the name of a field, as JSON.
#[rustfmt::skip]
const DEFAULTS: [(&str, &[&str]); 24] = [
    ("0", &["minReadySeconds", "partition"]),
    ("1", &["completions", "failedJobsHistoryLimit", "minReplicas", "parallelism", "successThreshold", "timeoutSeconds"]),
    ("3", &["failureThreshold", "successfulJobsHistoryLimit"]),
    ("6", &["backoffLimit"]),
    ("10", &["periodSeconds", "revisionHistoryLimit"]),
    ("30", &["terminationGracePeriodSeconds"]),
    ("420", &["defaultMode"]),
    ("600", &["progressDeadlineSeconds"]),
    ("3600", &["expirationSeconds"]),
    ("true", &["allocateLoadBalancerNodePorts", "enableServiceLinks"]),
    ("false", &["manualSelector", "suspend"]),
    ("{}", &["metadata", "resources", "securityContext", "strategy"]),
    (r#""""#, &["type"]),
    (r#""25%""#, &["maxSurge", "maxUnavailable"]),
    (r#""Cluster""#, &["externalTrafficPolicy", "internalTrafficPolicy"]),
    (r#""ClusterFirst""#, &["dnsPolicy"]),
    (r#""/dev/termination-log""#, &["terminationMessagePath"]),
    (r#""File""#, &["terminationMessagePolicy"]),
    (r#""HTTP""#, &["scheme"]),
    (r#""None""#, &["sessionAffinity"]),
    (r#""PersistentVolumeClaim""#, &["kind"]),
    (r#""Retain""#, &["whenDeleted", "whenScaled"]),
    (r#""TCP""#, &["protocol"]),
    (r#""v1""#, &["apiVersion"]),
];

/// Whether `parent[key]` is what the server would put there. `schema` is the field's.
pub fn is_default(key: &str, parent: &Node, schema: Option<&Schema>) -> bool {
    let (value, text) = (&parent[key], parent[key].text());
    let json = value.json_text();
    match key {
        _ if schema.and_then(|schema| schema.default.as_ref()) == Some(value) && !value.is_map() => true,
        _ if DEFAULTS.iter().any(|(default, keys)| *default == json && keys.contains(&key)) => true,
        "completionMode" => text == "NonIndexed",
        "concurrencyPolicy" => text == "Allow",
        "imagePullPolicy" => {
            let name = parent["image"].text().rsplit('/').next().unwrap_or_default();
            text == if name.ends_with(":latest") || !name.contains(':') { "Always" } else { "IfNotPresent" }
        }
        "metrics" => {
            json == r#"[{"resource":{"name":"cpu","target":{"averageUtilization":80,"type":"Utilization"}},"type":"Resource"}]"#
        }
        "podManagementPolicy" => text == "OrderedReady",
        "restartPolicy" => text == "Always" && parent.has("containers"),
        "schedulerName" => text == "default-scheduler",
        "targetPort" => *value == parent["port"],
        "type" => ["ClusterIP", "Opaque", "RollingUpdate"].contains(&text),
        "volumeMode" => text == "Filesystem",
        _ => false,
    }
}

/// Whether the field `key` below `path` must stay even if no manifest states it: it was allocated, is another
/// controller's to set, or has a hazard of its own.
pub fn stays(path: &FieldPath, key: &str) -> bool {
    let keys = path.0.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
    #[rustfmt::skip]
    let kept: &[&str] = match keys.collect::<Vec<_>>()[..] {
        [] => &["secrets", "status"],
        ["metadata"] => &["finalizers", "generateName", "ownerReferences"],
        ["metadata", "annotations"] => &[LAST_APPLIED, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"],
        ["metadata", "labels"] => &["kubernetes.io/metadata.name"],
        ["spec"] => &[
            "clusterIP", "clusterIPs", "healthCheckNodePort", "ipFamilies", "ipFamilyPolicy", "replicas",
            "storageClassName", "volumeName",
        ],
        ["spec", "ports"] => &["nodePort"],
        [.., "clientConfig"] => &["caBundle"],
        _ => &[],
    };
    kept.contains(&key)
}
