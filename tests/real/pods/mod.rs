//! The packs, the observer and a take-over on real pods. These tests need root and cgroup v1.
//!
//! Their nodes are on a network that leads nowhere, so no image is pulled. The images are made of
//! Debian's and conda-forge's programs.

mod helm;
mod images;
mod kamaji;
pub mod kubeslice;
pub mod network;
mod node;
pub mod observer;
mod prometheus;

use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(300);

/// Polls until `done`. A node prints its state when a panic drops it.
#[track_caller]
fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "waited {PATIENCE:?} in vain until {what}");
        thread::sleep(Duration::from_secs(2));
    }
    println!("after {:.0?}, {what}", start.elapsed());
}
