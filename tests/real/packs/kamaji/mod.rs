//! What real programs make of the `kamaji` pack's manifests.

mod control_plane;
mod issuer;
mod management;
mod pod;

use crate::support::kamaji::{items, tenant, text};
use serde_json::{Value, json};

/// cert-manager's record of having issued the CA of the tenant `acme`. `certificate` is in base64.
fn ca_request(certificate: &str) -> Value {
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

/// The manifests of the tenant's own cluster, or of the management cluster.
const TENANT: [&str; 3] = ["render", "--cluster", "acme.tenants"];
const MANAGEMENT: [&str; 4] = ["render", "--cluster", "local", "--allow-prune"];
