//! YAML and JSON in, YAML out, in kubectl's dialect.
//!
//! Reading differs from kubectl's in two ways: a key stays as it was typed, and a repeated key is an error.

mod cause;
mod emit;
pub mod events;
pub mod outline;
pub mod pieces;
mod quick;
mod read;
pub mod scalar;

pub use emit::{Place, emit, emit_at, emit_noting, to_string};
pub use read::{plain, read, read_one, read_with};

/// What the quick reader, if it answers, and the full parser make of `text`. They must agree.
#[cfg(any(test, fuzzing))]
pub fn read_both_ways(text: &str) -> (Option<Vec<crate::data::node::Node>>, Option<Vec<crate::data::node::Node>>) {
    let start = crate::data::source::Origin::NONE;
    (quick::read(text, start), read::read_fully(text, start, None).ok())
}

#[cfg(test)]
pub mod tests;
