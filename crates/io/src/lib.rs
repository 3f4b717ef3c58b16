//! All contact with the outside: files, the output folder, git, registries, clusters, Helm,
//! kustomize and threads.

mod charts;
pub mod checkout;
#[cfg(feature = "cluster")]
pub mod cluster;
mod committed;
pub mod fetch;
pub mod files;
pub mod git;
pub mod history;
mod kustomize;
pub mod ledger;
pub mod lint;
pub mod load;
pub mod locked;
#[cfg(any(feature = "cluster", feature = "registry"))]
mod net;
pub mod output;
mod program;
pub mod project_file;
mod reach;
pub mod replace;
pub mod request;
pub mod threads;
pub mod tracked;
pub mod upgrade;
pub mod walk;
pub mod writer;
