//! All contact with the outside: files, the output folder, git, registries, clusters and threads.

#[cfg(feature = "cluster")]
pub mod cluster;
pub mod fetch;
pub mod files;
pub mod git;
pub mod lint;
pub mod load;
pub mod locked;
pub mod output;
pub mod request;
pub mod threads;
pub mod walk;
