//! The tests that need only cargo, git and a shell. Each module is one subject.

#[path = "../support/mod.rs"]
mod support;

mod authoring;
mod charts;
mod checks;
mod examples;
mod fleet;
mod integrations;
mod kamaji;
mod layering;
mod layers;
mod observe;
mod operators;
mod released;
mod removal;
mod render;
#[cfg(unix)]
mod robustness;
mod units;
