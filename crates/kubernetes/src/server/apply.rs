//! What a server-side apply makes of a live object and a manifest, before defaults are filled in.
//!
//! The manifest's fields win. A field that was applied earlier and is no longer stated goes. Any
//! other field stays, since it is another manager's, or a default that the server once filled in.

use opless_data::node::{Entry, Node, Value};
use opless_data::source::Origin;

use super::assigned;
use super::lists::{self, Matches};
use super::stored::{is_builtin, is_default};
use super::table::{self, Behaviour};
use crate::schema::Schema;

pub static NOTHING: Node = Node { value: Value::Null, origin: Origin::NONE };

/// One place in each of the three trees. Null stands for a field that a tree lacks.
#[derive(Clone, Copy)]
pub struct Trees<'a> {
    pub live: &'a Node,
    /// What the same manager applied before. Only its shape and the keys of its lists matter.
    pub applied: &'a Node,
    pub stated: &'a Node,
}

pub fn apply(trees: Trees, schema: Option<&Schema>) -> Node {
    let mut merged = merge(trees, schema);
    let kind = schema.map_or("", Schema::short_name);
    assigned::keep(&mut merged, trees.live, kind);
    if kind == "Job" {
        assigned::lose_job_labels(&mut merged, trees.applied, trees.stated);
    }
    merged
}

impl<'a> Trees<'a> {
    fn field(self, key: &str) -> Trees<'a> {
        Trees { live: &self.live[key], applied: &self.applied[key], stated: &self.stated[key] }
    }
}

/// Null if nothing is left.
fn merge(trees: Trees, schema: Option<&Schema>) -> Node {
    let Trees { live, applied, stated } = trees;
    let keyed = schema.filter(|ty| lists::is_keyed(ty));
    match (&stated.value, &live.value, keyed) {
        (Value::Null, ..) if applied.is_null() => live.clone(),
        (Value::Null, Value::Map(_), _) => without_applied(trees, schema),
        (Value::Map(_), Value::Map(_), _) if !schema.is_some_and(|ty| Behaviour::of(ty).atomic) => {
            merge_map(trees, schema)
        }
        (Value::List(_) | Value::Null, Value::List(_), Some(ty)) => merge_keyed(trees, ty),
        _ => stated.clone(),
    }
}

fn merge_map(trees: Trees, schema: Option<&Schema>) -> Node {
    let only_live =
        trees.live.entries().iter().filter(|entry| trees.stated.get(&entry.key).is_none());
    let entries = trees.stated.entries().iter().chain(only_live);
    let merged = entries.map(|entry| entry.with(merge_field(trees, &entry.key, schema)));
    Node::map(merged.filter(|entry| !entry.node.is_null()), trees.stated.origin)
}

fn merge_field(parent: Trees, key: &str, schema: Option<&Schema>) -> Node {
    let field = parent.field(key);
    let ty = schema.and_then(|schema| schema.field(key)).map(|ty| &**ty);
    let is_touched = !field.stated.is_null() || !field.applied.is_null();
    if is_touched && schema.is_some_and(|schema| table::is_atomic_field(schema, key)) {
        return field.stated.clone();
    }
    let has_known_defaults = schema.is_some_and(is_builtin);
    if !has_known_defaults && !ty.is_some_and(lists::is_keyed) && field.stated.is_list() {
        return merge_custom_list(field, ty);
    }
    merge(field, ty)
}

/// A map that is no longer stated. It goes whole, unless another manager has a field in it.
fn without_applied(trees: Trees, schema: Option<&Schema>) -> Node {
    let builtin = schema.filter(|ty| is_builtin(ty));
    let is_dictionary = schema.is_some_and(|ty| ty.additional.is_some());
    // A manager that owns no part of a map owns it as one value.
    if trees.applied.is_empty() && builtin.is_none() && !is_dictionary {
        return Node::default();
    }
    let rest = merge_map(trees, schema);
    let is_servers =
        |entry: &Entry| builtin.is_some_and(|ty| is_default(trees.live, &entry.key, ty));
    if rest.entries().iter().all(is_servers) { Node::default() } else { rest }
}

/// The stated entries in their order. Those of other managers keep their places among them.
fn merge_keyed(trees: Trees, schema: &Schema) -> Node {
    let live = trees.live.items();
    let applied = lists::matches(schema, live, trees.applied.items()).positions;
    let Matches { positions, unmatched } = lists::matches(schema, trees.stated.items(), live);
    let own = trees.stated.items().iter().zip(&positions).map(|(stated, position)| {
        let Some(position) = *position else { return stated.clone() };
        let applied = applied[position].map_or(&NOTHING, |at| &trees.applied.items()[at]);
        merge(Trees { live: &live[position], applied, stated }, schema.items.as_deref())
    });
    let others = unmatched.into_iter().filter(|position| applied[*position].is_none());
    let others = others.map(|position| (position, live[position].clone()));
    let mut placed: Vec<(usize, Node)> = places(&positions).zip(own).chain(others).collect();
    placed.sort_by_key(|(place, _)| *place);
    let merged = Node::list(placed.into_iter().map(|(_, entry)| entry), trees.stated.origin);
    if merged.is_empty() && trees.stated.is_null() { Node::default() } else { merged }
}

/// The stated entries take the places that they have in the live list, in their new order. An entry
/// that is not there follows the one before it.
fn places(positions: &[Option<usize>]) -> impl Iterator<Item = usize> {
    let mut taken: Vec<usize> = positions.iter().flatten().copied().collect();
    taken.sort_unstable();
    let mut taken = taken.into_iter();
    positions.iter().scan(0, move |place, position| {
        if position.is_some() {
            *place = taken.next()?;
        }
        Some(*place)
    })
}

/// A server replaces a list without keys. But a custom resource may have defaults that opless does
/// not know, and the server would put them back. So each entry keeps the live entry's other fields.
fn merge_custom_list(trees: Trees, schema: Option<&Schema>) -> Node {
    let stated = trees.stated.items();
    if stated.len() != trees.live.items().len() {
        return trees.stated.clone();
    }
    let item_ty = schema.and_then(|ty| ty.items.as_deref());
    let pairs = stated.iter().zip(trees.live.items());
    let items = pairs.map(|(stated, live)| match stated.value {
        Value::Map(_) => merge(Trees { live, applied: &NOTHING, stated }, item_ty),
        _ => stated.clone(),
    });
    Node::list(items, trees.stated.origin)
}
