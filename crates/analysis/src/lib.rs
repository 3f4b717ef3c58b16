//! What is computed from a project or a rendering, for the commands that report. All of it is pure.

pub mod adopt;
pub mod breaking;
pub mod catalog;
pub mod diff;
pub mod drift;
pub mod explain;
pub mod handover;
pub mod next_step;
pub mod object_name;
pub mod observe;
pub mod prune;
pub mod refusals;
pub mod status;
pub mod units;
