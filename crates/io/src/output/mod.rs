//! Where manifests go: a stream, or a folder for a sync tool to read.

pub mod folder;
pub mod layout;
pub mod stream;
