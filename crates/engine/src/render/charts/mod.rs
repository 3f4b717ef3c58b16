//! What rendering asks of charts' objects, beyond what it asks of any manifest.
//! `expand::chart_release` runs the charts.

pub mod hooks;
pub mod repeats;
pub mod secrecy;
pub mod steadiness;
pub mod usage;
pub mod verdicts;
