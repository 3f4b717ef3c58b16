//! The ways into opless from other tools, as far as they can be tested with only git and sh.

mod argocd;
mod argocd_fleet;
mod argocd_sync;
mod cases;
mod diff;
mod function;
mod github;
mod hooks;
#[cfg(unix)]
mod observer;
#[cfg(unix)]
mod observer_branch;
mod tracked;
