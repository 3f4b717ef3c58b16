//! What opless does about charts and kustomizations before it needs `helm` or `kustomize`.
//! `tests/real/charts` has the rest.

mod files;
mod kustomizations;
#[cfg(unix)]
mod runs;
mod settings;

use crate::support::{Run, Scratch, command};

/// Runs opless with only the project's own `.bin` on its PATH.
fn without_programs(project: &Scratch, args: &[&str]) -> Run {
    Run::of(command(project.path()).env("PATH", project.path().join(".bin")).args(args))
}
