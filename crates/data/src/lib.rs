//! Text and trees: sources, the one tree type, YAML, diagnostics and limits. It knows nothing of
//! Kubernetes.

pub mod byte_set;
pub mod diagnostic;
pub mod limits;
pub mod node;
pub mod passwords;
pub mod pattern;
pub mod source;
pub mod words;
pub mod yaml;
