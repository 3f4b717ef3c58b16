//! The files of the packs that are built into opless.

/// Each file's path, which starts with its pack's name, and its text.
pub static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/packs.rs"));
