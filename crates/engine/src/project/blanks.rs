//! Keys with no value in opless's own files. Read as unset, such a key would widen a target, or put
//! a default in the place of what the user meant to write.

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::node::{Entry, Node};
use opless_kubernetes::schema::{Schema, Shape};

/// An error for each key with no value where `ty` has a string, a number or a switch. A list or a
/// map may be left empty.
pub fn in_settings(node: &Node, ty: &Schema) -> Diagnostics {
    let mut errors = Vec::new();
    if let Some(item_ty) = &ty.items {
        errors.extend(node.items().iter().flat_map(|item| in_settings(item, item_ty)));
    }
    for entry in node.entries() {
        let Some(field) = ty.field(&entry.key) else { continue };
        let is_scalar = !matches!(field.shape, Shape::Object | Shape::Array | Shape::Any);
        if is_scalar && entry.node.is_null() {
            errors.push(no_value(entry).hint("give it one, or remove the key"));
        }
        errors.extend(in_settings(&entry.node, field));
    }
    errors
}

/// An error for each key of `target` that asks for nothing.
pub fn in_target(target: &Node) -> Diagnostics {
    let is_blank = |entry: &&Entry| match entry.node.as_str() {
        // The core group has no name, and a cluster-wide object no namespace.
        Some("") => entry.key != "group" && entry.key != "namespace",
        _ => entry.node.is_null() || (entry.node.is_map() && entry.node.is_empty()),
    };
    let error = |entry| no_value(entry).hint("give it one; or, to pick all, remove the key");
    target.entries().iter().filter(is_blank).map(error).collect()
}

pub fn no_value(entry: &Entry) -> Diagnostic {
    Diagnostic::error(format!("{} has no value", quote(&entry.key))).at(entry.origin)
}
