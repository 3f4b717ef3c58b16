//! opless does the work of Kubernetes operators without running one. It renders custom resources
//! and a snapshot of observed cluster state into the manifests that Argo CD or Flux then sync.
//! Start at [`Renderer`].
//!
//! The code has six layers. This crate is the first, and each of the others is a crate of its own.
//! Each imports only those to its right, and only the first two touch the outside:
//!
//! ```text
//! cli → io → analysis → engine → kubernetes → data
//! ```

#![warn(missing_docs)]

mod api;
mod cli;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod invariants;

pub use api::{Diagnostic, Error, Rendered, Renderer, Severity};
pub use cli::main;
