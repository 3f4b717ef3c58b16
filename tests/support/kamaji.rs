//! What the tests of the `kamaji` pack share.

use serde_json::{Value, json};

/// What the etcd's administrator has: its CA as the pack's default issuer, and a certificate for
/// the server and root.
pub const ETCD_PKI: &str = "
{kind: ClusterIssuer, metadata: {name: root}, spec: {selfSigned: {}}}
---
{kind: ClusterIssuer, metadata: {name: kamaji-etcd}, spec: {ca: {secretName: etcd-ca}}}
---
kind: Certificate
spec: {secretName: etcd-ca, commonName: etcd, isCA: true, usages: [cert sign], duration: 24h,
  issuerRef: {kind: ClusterIssuer, name: root}, privateKey: {algorithm: RSA, size: 2048, encoding: PKCS1}}
---
kind: Certificate
spec: {secretName: etcd, commonName: root, ipAddresses: [127.0.0.1], usages: [server auth, client auth], duration: 24h,
  issuerRef: {kind: ClusterIssuer, name: kamaji-etcd}, privateKey: {algorithm: RSA, size: 2048, encoding: PKCS1}}
";

/// cert-manager's record of having issued the CA of the tenant `acme`. `certificate` is in base64.
pub fn ca_request(certificate: &str) -> Value {
    let annotations = json!({
        "cert-manager.io/certificate-name": "acme-ca",
        "cert-manager.io/certificate-revision": "1",
    });
    json!({
        "apiVersion": "cert-manager.io/v1",
        "kind": "CertificateRequest",
        "metadata": {"name": "acme-ca-1", "namespace": "tenants", "annotations": annotations},
        "status": {"certificate": certificate},
    })
}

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
