//! What Kubernetes itself defines: identity, quantities, schemas, merging and the API server's
//! rules. It knows no pack.

pub mod cel;
pub mod formats;
pub mod image;
pub mod image_fields;
pub mod json_patch;
pub mod kustomize;
pub mod label_selector;
pub mod merge;
pub mod nulls;
pub mod object;
pub mod own_keys;
pub mod plural;
pub mod pod_references;
pub mod pod_security;
pub mod policy;
pub mod quantity;
pub mod re2;
pub mod rules;
pub mod schema;
pub mod secrets;
pub mod selector;
pub mod server;
pub mod sync;
pub mod syntax;
