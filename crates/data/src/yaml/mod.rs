//! YAML and JSON in, YAML out, in kubectl's dialect.
//!
//! Reading differs from kubectl's in two ways: a key stays as it was typed, and a repeated key is
//! an error.

mod cause;
mod emit;
pub mod events;
pub mod outline;
pub mod pieces;
mod quick;
mod read;
pub mod scalar;
pub mod testing;

pub use cause::is_conflict_marker;
pub use emit::{Position, emit, emit_at, emit_noting, start_item, to_string};
pub use read::{plain, read, read_leniently, read_one, read_with, written_nulls};

#[cfg(test)]
mod tests;
