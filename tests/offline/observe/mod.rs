//! `observe`, `drift`, `adopt` and `status`, on dumps and against a mock API server on loopback.

mod adopt;
mod drift;
#[cfg(feature = "cluster")]
mod fleet;
#[cfg(feature = "cluster")]
mod live;
mod maps;
#[cfg(feature = "cluster")]
mod mock;
#[cfg(all(unix, feature = "cluster"))]
mod observer;
mod snapshots;
mod status;
#[cfg(all(unix, feature = "cluster"))]
mod watch;

use crate::support::cluster::list;
use crate::support::{Run, Scratch};
use serde_json::Value;

/// Runs `opless observe` on a dump of `objects`.
fn observe(project: &Scratch, objects: &[Value], flags: &[&str]) -> Run {
    project.opless_with(&[&["observe", "--from", "-"], flags].concat(), list(objects))
}
