//! A second opinion on the built-in packs: k8s-openapi's types read every manifest of every case,
//! and lose none of it.

use k8s_openapi::api::{admissionregistration, apps, autoscaling, core, networking, policy, rbac};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::support::{files, objects, repo};

fn through<T: Serialize + DeserializeOwned>(object: &Value) -> Value {
    let typed: T =
        serde_json::from_value(object.clone()).unwrap_or_else(|error| panic!("{error}: {object}"));
    serde_json::to_value(typed).unwrap()
}

/// Whether all of `part` is in `whole`. The types write a quantity as a string.
fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), _) => part.iter().all(|(key, value)| is_within(value, &whole[key])),
        (Value::Array(part), _) => {
            part.iter().enumerate().all(|(index, value)| is_within(value, &whole[index]))
        }
        (Value::Number(number), Value::String(text)) => number.to_string() == *text,
        _ => part == whole,
    }
}

#[test]
fn every_manifest_of_a_built_in_kind_fits_its_type() {
    let mut checked = 0;
    for path in files(repo().join("snapshots")) {
        let text = std::fs::read_to_string(&path).unwrap();
        for object in objects(&text).iter().filter(|document| document["kind"].is_string()) {
            let typed = match object["kind"].as_str().unwrap() {
                "ClusterRole" => through::<rbac::v1::ClusterRole>(object),
                "ClusterRoleBinding" => through::<rbac::v1::ClusterRoleBinding>(object),
                "ConfigMap" => through::<core::v1::ConfigMap>(object),
                "DaemonSet" => through::<apps::v1::DaemonSet>(object),
                "Deployment" => through::<apps::v1::Deployment>(object),
                "Endpoints" => through::<core::v1::Endpoints>(object),
                "HorizontalPodAutoscaler" => {
                    through::<autoscaling::v2::HorizontalPodAutoscaler>(object)
                }
                "Ingress" => through::<networking::v1::Ingress>(object),
                "NetworkPolicy" => through::<networking::v1::NetworkPolicy>(object),
                "PodDisruptionBudget" => through::<policy::v1::PodDisruptionBudget>(object),
                "Role" => through::<rbac::v1::Role>(object),
                "RoleBinding" => through::<rbac::v1::RoleBinding>(object),
                "Service" => through::<core::v1::Service>(object),
                "ServiceAccount" => through::<core::v1::ServiceAccount>(object),
                "Namespace" => through::<core::v1::Namespace>(object),
                "StatefulSet" => through::<apps::v1::StatefulSet>(object),
                "ValidatingWebhookConfiguration" => {
                    through::<admissionregistration::v1::ValidatingWebhookConfiguration>(object)
                }
                kind => {
                    let api_version = object["apiVersion"].as_str().unwrap();
                    let is_custom = ["cert-manager.io/", "gateway.", "x-k8s.io/"]
                        .iter()
                        .any(|sign| api_version.contains(sign));
                    assert!(is_custom, "{}: add {api_version} {kind} to this test", path.display());
                    continue;
                }
            };
            assert!(is_within(object, &typed), "{}: {object} came back as {typed}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 1000, "only {checked} manifests were checked");
}
