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
mod selecting;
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
use std::sync::atomic::AtomicBool;

pub use engine::{Engine, TemplateFile};
pub use lint::{KindTypes, PackTypes, Reads, Survey};
pub use provenance::Links;
pub use scope::{Globals, Run, RunReport, Scope, StatusLine};
pub use stop::{Stop, WaitCause};

use opless_kubernetes::schema::Ty;
use smol_str::SmolStr;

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

    /// The project's own objects that match.
    fn declared(&self, cluster: &str, query: &Query) -> Result<Found<Declaration>, Stop>;

    /// Whether a template may give an inner resource of the kind that `query` asks for.
    fn may_be_inner(&self, _query: &Query) -> bool {
        false
    }

    /// The pack's name, if `query` asks for one of its kinds and some object of that passes through.
    fn bypassed_pack(&self, _query: &Query) -> Option<&str> {
        None
    }
}

/// A group and a kind.
pub type KindName = (SmolStr, SmolStr);

/// What is known of one of the project's own objects.
#[derive(Clone)]
pub struct Declaration {
    pub ty: Option<Ty>,
    /// Whether it passes through, though opless did not render it.
    pub is_plain: bool,
    /// Of a resource that is only there to be looked up. It is set once a template has found it.
    pub was_read: Option<Arc<AtomicBool>>,
}

/// A question that a template asked of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lookup {
    pub cluster: SmolStr,
    pub query: Query,
    /// The index of the pack that asked, which whoever runs the template sets.
    pub pack: usize,
}
