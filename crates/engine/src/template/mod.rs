//! Templates that insert values, not text.
//!
//! A run of a minijinja template yields the template's own text with a hole for each `{{ }}`, and
//! the holes' values. That text, the *skeleton*, is parsed as YAML, once for each distinct path
//! through the template. The values are placed in the parsed tree afterwards, so no input can alter
//! a manifest's structure or change its own type.

mod compile;
mod edits;
mod empty_selectors;
mod engine;
mod fill;
pub mod filters;
mod functions;
mod globals;
mod helm_hints;
mod lint;
mod long_lists;
mod lookups;
mod observed_part;
mod provenance;
mod record;
mod scope;
mod signature;
mod skeleton;
mod stop;
mod syntax;
pub mod testing;
#[cfg(test)]
mod tests;
mod trail;
mod value;

use std::sync::Arc;

pub use engine::{Engine, TemplateFile};
pub use lint::{KindTypes, PackTypes, Reads};
pub use provenance::Links;
pub use scope::{Globals, Run, RunReport, Scope};
pub use stop::{Stop, WaitCause};

use opless_kubernetes::schema::Ty;

use crate::snapshot::{Found, Kept, Mask, Query};

/// All that a template can learn beyond its own resource.
pub trait Host: Send + Sync {
    /// The type to merge an overlay by.
    fn type_of(&self, api_version: &str, kind: &str) -> Option<Ty>;

    /// Whether objects of the kind have a namespace; `None` if nothing says.
    fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool>;

    /// The fields that the pack may read of an observed kind; `None` if it does not observe the
    /// kind.
    fn readable(&self, api_version: &str, kind: &str) -> Option<Arc<Mask>>;

    /// The observed objects that match; `None` if the snapshots cannot say.
    fn observed(&self, cluster: &str, query: &Query) -> Option<Found<Kept>>;

    /// The project's own objects that match, with their types.
    fn declared(&self, cluster: &str, query: &Query) -> Result<Found<Option<Ty>>, Stop>;
}

/// A question that a template asked of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lookup {
    pub cluster: smol_str::SmolStr,
    pub query: Query,
    /// The index of the pack that asked, which whoever runs the template sets.
    pub pack: usize,
}
