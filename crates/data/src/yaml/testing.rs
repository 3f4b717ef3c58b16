//! For the tests of every layer, and for fuzzing.

use super::{quick, read};
use crate::node::Node;
use crate::source::Origin;

/// The one document in `text`. Panics if there is none.
pub fn node(text: &str) -> Node {
    read::read_one(text, Origin::NONE).unwrap()
}

/// What the quick reader, if it answers, and the full parser make of `text`. They must agree.
pub fn read_both_ways(text: &str) -> (Option<Vec<Node>>, Option<Vec<Node>>) {
    (quick::read(text, Origin::NONE), read::read_fully(text, Origin::NONE, None).ok())
}
