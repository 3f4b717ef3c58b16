//! Fills in a schema's defaults and drops null fields, as an API server does before it validates.
//!
//! A partial object is left alone, and so is a default of Kubernetes' own types: the server will
//! apply that.

use opless_data::node::{Entry, Node, Value};

use super::{Dialect, Schema};

pub fn with_defaults(node: &Node, schema: &Schema) -> Node {
    rewrite(node, schema, true).unwrap_or_else(|| node.clone())
}

pub fn without_nulls(node: &Node, schema: &Schema) -> Node {
    rewrite(node, schema, false).unwrap_or_else(|| node.clone())
}

/// `None` if nothing changes, so that unchanged parts stay shared.
pub(super) fn rewrite(node: &Node, schema: &Schema, defaults: bool) -> Option<Node> {
    let defaults = defaults && schema.name.is_empty();
    match &node.value {
        _ if schema.partial => None,
        Value::Null if defaults && !schema.nullable && schema.dialect != Dialect::Plain => {
            schema.default.as_ref().map(|default| with_defaults(default, schema))
        }
        Value::List(items) => {
            let ty = schema.items.as_ref()?;
            let (index, first) = items
                .iter()
                .enumerate()
                .find_map(|(index, item)| Some((index, rewrite(item, ty, defaults)?)))?;
            let rest = items[index + 1..]
                .iter()
                .map(|item| rewrite(item, ty, defaults).unwrap_or_else(|| item.clone()));
            Some(Node::list(items[..index].iter().cloned().chain([first]).chain(rest), node.origin))
        }
        Value::Map(map) => {
            let is_unset = |entry: &Entry| entry.node.is_null() && schema.drops_null(&entry.key);
            let mut changes: Vec<Entry> = map
                .iter()
                .filter(|entry| {
                    matches!(entry.node.value, Value::Null | Value::List(_) | Value::Map(_))
                })
                .filter_map(|entry| {
                    Some(entry.with(rewrite(&entry.node, schema.field(&entry.key)?, defaults)?))
                })
                .collect();
            if defaults {
                for (name, ty) in schema.properties.iter() {
                    if let Some(default) = ty.default.as_ref()
                        && node.entry(name).is_none_or(is_unset)
                    {
                        changes.push(Entry::new(name.clone(), with_defaults(default, ty)));
                    }
                }
            }
            (!changes.is_empty() || map.iter().any(is_unset)).then(|| {
                Node::map(
                    map.iter().filter(|entry| !is_unset(entry)).cloned().chain(changes),
                    node.origin,
                )
            })
        }
        _ => None,
    }
}
