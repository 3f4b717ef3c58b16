//! The commands that report on a fleet, or edit one.

mod diff;
mod pin;
mod projects;
mod reports;
mod slips;

use crate::support::Scratch;

const HEAD: &str = "apiVersion: opless.dev/v1\nkind: Project\n";

/// The example as `new`, and again as `old`.
fn two_sides() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("examples/fleet", "old").copy("examples/fleet", "new");
    scratch
}

#[track_caller]
fn shows(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "expected {part:?} in:\n{text}"));
}
