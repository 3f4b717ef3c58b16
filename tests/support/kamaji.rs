//! What the tests of the `kamaji` pack share.

use serde_json::{Value, json};

/// A tenant `acme` in the namespace `tenants`, with `spec` laid over its required fields.
pub fn tenant(spec: Value) -> Value {
    let mut tenant = json!({
        "apiVersion": "kamaji.clastix.io/v1alpha1",
        "kind": "TenantControlPlane",
        "metadata": {"name": "acme", "namespace": "tenants"},
        "spec": {
            "kubernetes": {"version": "v1.34.3", "kubelet": {}},
            "controlPlane": {"service": {"serviceType": "ClusterIP"}},
        },
    });
    for (key, value) in spec.as_object().expect("a spec is a map") {
        tenant["spec"][key] = value.clone();
    }
    tenant
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
