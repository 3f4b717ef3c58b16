//! Charts and kustomizations, with the real `helm` and `kustomize`.

mod errors;
mod examples;
mod fetch;
mod holds;
mod hooks;
mod kustomizations;
mod output;
mod random;
mod units;
mod ways_out;

use serde_json::Value;

use crate::support::{Run, Scratch, command, repo};

/// Runs opless with Helm 3, and then with the Helm on PATH.
fn with_each_helm(project: &Scratch, args: &[&str]) -> [Run; 2] {
    let folder = repo().join(".tools/helm-3/bin");
    assert!(folder.join("helm").exists(), "this test needs Helm 3; run scripts/install-tools");
    [Run::of(command(project.path()).env("PATH", folder).args(args)), project.opless(args)]
}

#[track_caller]
fn rendered(project: &Scratch) -> Vec<Value> {
    project.opless(&["render", "--strict"]).success().objects()
}
