//! What connections to clusters and to registries share.

pub mod proxy;
pub mod tls;
