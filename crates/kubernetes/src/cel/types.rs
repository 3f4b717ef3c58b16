//! What CEL needs to know of a schema.

use smol_str::SmolStr;

pub trait Type: std::fmt::Debug {
    fn sort(&self) -> Sort;
    /// The type of the value under `key`.
    fn field(&self, key: &str) -> Option<&dyn Type>;
    fn item(&self) -> Option<&dyn Type>;
    /// The names of an object's fields, if it can have no others.
    fn only_fields(&self) -> Option<Vec<&str>>;
    /// The keys of a keyed list, or none for a set. `None` for a list whose order counts.
    fn identity(&self) -> Option<&[SmolStr]>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// Whatever the value is.
    Any,
    /// Unlike a map, it has escaped names, and a null field is absent.
    Object,
    Bool,
    Int,
    Double,
    String,
    Bytes,
    Duration,
    Date,
    Timestamp,
}
