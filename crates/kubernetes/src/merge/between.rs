//! The reverse of a merge: the patch that makes one object of another.

use opless_data::node::{Entry, Node, Value};
use opless_data::source::Origin;

use super::is_replaced_whole;
use crate::schema::{ListKind, Schema};
use crate::server::lists::{self, Matches};

/// Whether a patch may state a value of this type.
pub type MayState<'a> = &'a dyn Fn(&Node, Option<&Schema>) -> bool;

/// The smallest patch that turns `base` into `wanted`; `None` if none is needed. A difference that
/// would take a value which the patch may not state is left out.
pub fn patch_between(
    base: &Node,
    wanted: &Node,
    schema: Option<&Schema>,
    may_state: MayState,
) -> Option<Node> {
    let whole = |value: Node| may_state(wanted, schema).then_some(value);
    match (&base.value, &wanted.value) {
        _ if base == wanted => None,
        (Value::Map(_), Value::Map(_))
            if !is_replaced_whole(schema.map_or("", Schema::short_name), wanted) =>
        {
            of_maps(base, wanted, schema, may_state)
        }
        (Value::List(_), Value::List(_)) => match schema.map(|ty| (ty, &ty.list)) {
            Some((ty, ListKind::Keyed(_))) => of_keyed_lists(base, wanted, ty, may_state),
            Some((ty, ListKind::Atomic)) if ty.items.is_some() => whole(wanted.clone()),
            _ => whole(replacing(wanted)),
        },
        _ => whole(wanted.clone()),
    }
}

fn of_maps(base: &Node, wanted: &Node, ty: Option<&Schema>, may_state: MayState) -> Option<Node> {
    let added = wanted.entries().iter().filter(|entry| base.get(&entry.key).is_none());
    let entries = base.entries().iter().chain(added).filter_map(|Entry { key, .. }| {
        let ty = ty.and_then(|ty| ty.field(key)).map(|ty| &**ty);
        let patch = patch_between(&base[key.as_str()], &wanted[key.as_str()], ty, may_state)?;
        Some(Entry::new(key.clone(), patch))
    });
    Some(Node::map(entries, Origin::NONE)).filter(|patch| !patch.is_empty())
}

fn of_keyed_lists(base: &Node, wanted: &Node, ty: &Schema, may_state: MayState) -> Option<Node> {
    let Matches { positions, unmatched } = lists::matches(ty, wanted.items(), base.items());
    // A merge keeps the base's order, and puts new entries last.
    let is_in_order = positions.iter().map(|position| position.unwrap_or(usize::MAX)).is_sorted();
    if !is_in_order && may_state(wanted, Some(ty)) {
        return Some(replacing(wanted));
    }
    let item_ty = ty.items.as_deref();
    let with_keys = |mut patch: Node, item: &Node| {
        let keys = if let ListKind::Keyed(keys) = &ty.list { keys.as_slice() } else { &[] };
        for key in keys.iter().filter(|key| item.has(key)) {
            patch.set(key, item[key.as_str()].clone());
        }
        patch
    };
    let nothing = Node::default();
    let changed = wanted.items().iter().zip(positions).filter_map(|(item, position)| {
        let old = position.map_or(&nothing, |position| &base.items()[position]);
        Some(with_keys(patch_between(old, item, item_ty, may_state)?, item))
    });
    let deleted = unmatched.into_iter().map(|at| with_keys(directive("delete"), &base.items()[at]));
    Some(Node::list(changed.chain(deleted), Origin::NONE)).filter(|patch| !patch.is_empty())
}

fn replacing(list: &Node) -> Node {
    Node::list([directive("replace")].into_iter().chain(list.items().iter().cloned()), Origin::NONE)
}

fn directive(name: &str) -> Node {
    Node::object([("$patch", name.into())])
}
