//! The loop on the real controllers of Argo CD and Flux. `scripts/test-controllers` runs these
//! tests; `cargo test` and CI do not, since no package has those programs.
//!
//! A cluster takes long to start. So a test starts one, and plays many cases in it side by side.

#[path = "../support/mod.rs"]
mod support;

#[path = "../real/pods/mod.rs"]
#[allow(dead_code)]
mod pods;

mod adopt;
mod argocd;
mod examples;
mod flux;
mod harness;
mod histories;
mod promises;
mod slice;
mod units;
