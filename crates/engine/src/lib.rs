//! From a project to its manifests: packs, templates, snapshots, expansion and removal. All of it
//! is pure.

pub mod chart;
pub mod formats;
pub mod key;
pub mod ledger;
pub mod pack;
pub mod project;
pub mod removal;
pub mod render;
pub mod snapshot;
pub mod template;
