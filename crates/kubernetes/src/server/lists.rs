//! How a server tells the entries of a list apart.

use std::collections::VecDeque;

use opless_data::node::Node;
use rustc_hash::FxHashMap;

use super::apply::NOTHING;
use crate::schema::{ListKind, Schema};

/// Whether entries are matched one by one. Any other list is replaced whole.
pub fn is_keyed(schema: &Schema) -> bool {
    schema.list != ListKind::Atomic
}

/// What tells an entry of a keyed list, or of a set, from the others.
pub fn identity<'a>(schema: &'a Schema, item: &'a Node) -> Vec<&'a Node> {
    match schema.list {
        // A server drops a key that is `""`, such as the name of a pull secret.
        ListKind::Keyed(_) => schema
            .key_of(item)
            .map(|key| if key.as_str() == Some("") { &NOTHING } else { key })
            .collect(),
        _ => vec![item],
    }
}

/// How the entries of one keyed list are found in another.
pub struct Matches {
    /// For each entry of the first list, its position in the second.
    pub positions: Vec<Option<usize>>,
    /// The positions that only the second list has, in order.
    pub unmatched: Vec<usize>,
}

/// Entries that share an identity are matched in their order.
pub fn matches(schema: &Schema, first: &[Node], second: &[Node]) -> Matches {
    let mut free = FxHashMap::<_, VecDeque<usize>>::default();
    for (position, item) in second.iter().enumerate() {
        free.entry(identity(schema, item)).or_default().push_back(position);
    }
    let positions =
        first.iter().map(|item| free.get_mut(&identity(schema, item))?.pop_front()).collect();
    let mut unmatched: Vec<usize> = free.into_values().flatten().collect();
    unmatched.sort_unstable();
    Matches { positions, unmatched }
}
