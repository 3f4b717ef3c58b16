//! opless does the work of Kubernetes operators without running one. It renders custom resources and a snapshot of
//! observed cluster state into the manifests that Argo CD or Flux then sync. Start at [`Renderer`].
//!
//! The code has six layers. Each imports only those to its right, and only the first two touch the outside:
//!
//! ```text
//! cli → io → analysis → engine → kubernetes → data
//! ```

#![warn(missing_docs)]

mod analysis;
mod api;
mod cli;
mod data;
mod engine;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod invariants;
mod io;
mod kubernetes;

pub use api::{Diagnostic, Error, Rendered, Renderer, Severity};
pub use cli::main;
