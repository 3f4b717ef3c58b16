//! The rules that an API server applies and no schema states.
//!
//! A rule refuses only what every server of the release refuses: what depends on a cluster's flags
//! passes. The rules see every manifest, so a valid one costs a walk over the fields that it has,
//! and no allocation.

mod address;
mod admission;
mod admission_expressions;
mod by_release;
mod config;
mod container;
mod env;
mod field;
mod ingress;
mod job;
mod meta;
mod network_policy;
mod pod;
mod probe;
mod rbac;
mod required;
mod resources;
mod scaling;
mod schedule;
mod scheduling;
mod security;
mod selector;
mod service;
mod volume;
mod workload;

use std::ops::RangeInclusive;

pub use by_release::relax;

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use self::field::FieldChecks;
use crate::object::split_api_version;
use crate::schema::Release;

/// What the rules need to know of the cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Rules {
    pub node_ports: RangeInclusive<i64>,
    pub release: Release,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules { node_ports: 30000..=32767, release: Release::DEFAULT }
    }
}

/// Checks the name, namespace, labels and annotations of any object, custom resources included.
pub fn metadata(object: &Node, report: &mut Report) {
    meta::object(object, Release::DEFAULT, report);
}

/// Checks a manifest whose types fit its schema, metadata included.
pub fn manifest(object: &Node, rules: &Rules, report: &mut Report) {
    meta::object(object, rules.release, report);
    by_release::check(object, rules.release, report);
    let spec_rule = match (split_api_version(object["apiVersion"].text()), object["kind"].text()) {
        (("", "v1"), "ConfigMap") => return config::config_map(object, report),
        (("", "v1"), "Secret") => return config::secret(object, report),
        (("", "v1"), "Endpoints") => return service::endpoints(object, report),
        (("", "v1"), "Service") => return service::check(object, rules, report),
        (("networking.k8s.io", "v1"), "NetworkPolicy") => {
            return network_policy::check(&object["spec"], report);
        }
        (("policy", "v1"), "PodDisruptionBudget") => {
            return scaling::disruption_budget(&object["spec"], report);
        }
        (("rbac.authorization.k8s.io", "v1"), "Role" | "ClusterRole") => {
            return rbac::role(object, report);
        }
        (("rbac.authorization.k8s.io", "v1"), "RoleBinding" | "ClusterRoleBinding") => {
            return rbac::binding(object, report);
        }
        (("admissionregistration.k8s.io", _), "ValidatingAdmissionPolicy") => {
            return admission::policy(object, rules.release, report);
        }
        (("admissionregistration.k8s.io", _), "ValidatingAdmissionPolicyBinding") => {
            return admission::binding(object, report);
        }
        (("", "v1"), "PodTemplate") => {
            return pod::template(report.require(object, "template"), &Node::default(), report);
        }
        (("", "v1"), "Pod") => pod::bare,
        (("", "v1"), "ReplicationController") => workload::replication_controller,
        (("", "v1"), "PersistentVolume") => volume::persistent,
        (("", "v1"), "PersistentVolumeClaim") => volume::claim,
        (("apps", "v1"), "Deployment") => workload::deployment,
        (("apps", "v1"), "StatefulSet") => workload::stateful_set,
        (("apps", "v1"), "DaemonSet") => workload::daemon_set,
        (("apps", "v1"), "ReplicaSet") => workload::replica_set,
        (("batch", "v1"), "Job") => job::job,
        (("batch", "v1"), "CronJob") => job::cron_job,
        (("autoscaling", "v1" | "v2"), "HorizontalPodAutoscaler") => scaling::autoscaler,
        (("networking.k8s.io", "v1"), "Ingress") => {
            return ingress::check(object, rules.release, report);
        }
        ((group, _), kind) => return required::check(object, group, kind, report),
    };
    if !report.require(object, "spec").is_null() {
        spec_rule(object, report);
    }
}

/// The map that holds the `metadata` and `spec` of the pods which `object` makes, if it is of a
/// built-in kind that does.
pub fn pod_of(object: &Node) -> Option<&Node> {
    let pod = match (object["apiVersion"].text(), object["kind"].text()) {
        ("v1", "Pod") => object,
        ("v1", "PodTemplate") => &object["template"],
        ("v1", "ReplicationController")
        | ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch/v1", "Job") => &object["spec"]["template"],
        ("batch/v1", "CronJob") => &object["spec"]["jobTemplate"]["spec"]["template"],
        _ => return None,
    };
    pod["spec"].is_map().then_some(pod)
}

/// A pod's containers of every sort.
pub fn containers(spec: &Node) -> impl Iterator<Item = &Node> + Clone {
    ["initContainers", "containers", "ephemeralContainers"]
        .into_iter()
        .flat_map(|key| spec[key].items())
}

/// The NodePorts that `object` pins, each with its node. No other Service in the cluster may claim
/// one.
pub fn claimed_node_ports(object: &Node) -> Vec<(i64, &Node)> {
    let mut claimed = Vec::new();
    if object["kind"].text() == "Service" && object["apiVersion"].text() == "v1" {
        claimed.extend(service::node_ports(&object["spec"]));
        // One Service may use a number for both TCP and UDP.
        claimed.sort_by_key(|(number, _)| *number);
        claimed.dedup_by_key(|(number, _)| *number);
    }
    claimed
}
