//! What real programs make of the `kamaji` pack's manifests.

mod control_plane;
mod management;
mod pod;

use crate::support::kamaji::{ca_request, items, tenant, text};

/// The manifests of the tenant's own cluster, or of the management cluster.
const TENANT: [&str; 3] = ["render", "--cluster", "acme.tenants"];
const MANAGEMENT: [&str; 4] = ["render", "--cluster", "local", "--allow-prune"];
