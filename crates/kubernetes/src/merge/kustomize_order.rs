//! kustomize puts the entries that a patch names first in their list, and opless keeps the base's
//! order. So after a merge, an index may mean one entry there and another here.

use opless_data::node::{Entry, Node};

use crate::schema::Schema;
use crate::server::lists::{identity, is_keyed};

/// `merged`, which `patch` was merged into, with its lists as kustomize would have them.
pub fn reordered(merged: &Node, patch: &Node, schema: &Schema) -> Node {
    if merged.is_map() && patch.is_map() {
        let field = |entry: &Entry| match schema.field(&entry.key) {
            Some(ty) => entry.with(reordered(&entry.node, &patch[entry.key.as_str()], ty)),
            None => entry.clone(),
        };
        return Node::map(merged.entries().iter().map(field), merged.origin);
    }
    let (Some(item_ty), true) = (&schema.items, merged.is_list() && is_keyed(schema)) else {
        return merged.clone();
    };
    let mut rest: Vec<&Node> = merged.items().iter().collect();
    let mut first = Vec::new();
    for stated in patch.items() {
        let key = identity(schema, stated);
        if let Some(at) = rest.iter().position(|item| identity(schema, item) == key) {
            first.push(reordered(rest.remove(at), stated, item_ty));
        }
    }
    Node::list(first.into_iter().chain(rest.into_iter().cloned()), merged.origin)
}

/// Whether the two differ at most in the order of lists that have keys.
pub fn is_same_but_for_order(a: &Node, b: &Node, schema: &Schema) -> bool {
    reordered(a, b, schema) == *b
}
