//! The tests against real programs, which `scripts/install-tools` installs. Each module is one
//! subject.
//!
//! Every test here is marked `#[ignore]`, and fails if its program is missing: `cargo test --
//! --ignored` runs them.

#[path = "../support/mod.rs"]
mod support;

#[cfg(all(unix, feature = "cluster"))]
mod adopt;
mod authoring;
#[cfg(all(unix, feature = "registry"))]
mod charts;
mod cluster;
mod differential;
mod examples;
mod integrations;
mod kustomize;
mod packs;
#[cfg(all(target_os = "linux", feature = "cluster"))]
mod pods;
#[cfg(feature = "registry")]
mod registry;
#[cfg(all(unix, feature = "cluster"))]
mod sync_loop;
mod yaml;
