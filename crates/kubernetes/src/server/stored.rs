//! An object as an API server keeps it: with its defaults, without empty values, and with each
//! quantity in its shortest form. Every value that was written keeps its position in its file.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use opless_data::node::{Entry, Node, Value};

use super::defaults;
use super::table::Behaviour;
use crate::object;
use crate::quantity::Quantity;
use crate::schema::{self, Schema, Shape, Ty, table};

/// The type by which a server stores `object`. `known` is the project's schema for its kind.
pub fn type_of(object: &Node, known: Option<&Ty>) -> Option<Ty> {
    let builtin = table::kind(object["apiVersion"].text(), object["kind"].text());
    builtin.and_then(|kind| kind.ty()).or_else(|| known.cloned())
}

pub fn is_builtin(schema: &Schema) -> bool {
    !schema.name.is_empty()
}

/// `known` is the project's schema for the kind, which gives a custom resource its defaults.
/// The result lacks what only a cluster can choose, such as an address.
pub fn stored(object: &Node, known: Option<&Ty>) -> Node {
    let mut object = match type_of(object, known) {
        Some(ty) if is_builtin(&ty) => return stored_builtin(object, &ty),
        Some(ty) => schema::with_defaults(object, &ty),
        None => object.clone(),
    };
    if let Some(metadata) = object.get_mut("metadata") {
        *metadata = normalized(metadata, &table::object_meta());
    }
    object
}

fn stored_builtin(object: &Node, schema: &Schema) -> Node {
    let mut object = normalized(&with_encoded_data(object), schema);
    if schema.short_name() == "PersistentVolumeClaim" {
        defaults::add_to_claim(&mut object);
    }
    object
}

/// `manifest`, with a Secret's `stringData` moved to `data`.
pub fn with_encoded_data(manifest: &Node) -> Node {
    let mut encoded = manifest.clone();
    if !object::is_secret(manifest) {
        return encoded;
    }
    let plain = encoded.remove("stringData").unwrap_or_default();
    if !plain.is_empty() {
        let encode = |entry: &Entry| {
            entry.with(Node::string(STANDARD.encode(entry.node.text()), entry.node.origin))
        };
        let entries =
            manifest["data"].entries().iter().cloned().chain(plain.entries().iter().map(encode));
        encoded.set("data", Node::map(entries, plain.origin));
    }
    encoded
}

/// A value of the built-in type `schema`, as a server stores it.
pub(super) fn normalized(node: &Node, schema: &Schema) -> Node {
    match (&node.value, &schema.items, &schema.additional) {
        _ if schema.shape == Shape::Quantity => shortest(node),
        (Value::String(text), ..) if schema.format == "byte" => {
            Node::string(text.replace(['\r', '\n'], ""), node.origin)
        }
        (Value::List(items), Some(ty), _) => {
            Node::list(items.iter().map(|item| normalized(item, ty)), node.origin)
        }
        (Value::Map(map), _, Some(ty)) => {
            let value = |node: &Node| match ty.shape {
                Shape::Quantity => shortest(&in_thousandths(node)),
                _ => normalized(node, ty),
            };
            Node::map(map.iter().map(|entry| entry.with(value(&entry.node))), node.origin)
        }
        (Value::Map(_), ..) if !schema.properties.is_empty() => {
            let filled = with_own_defaults(node, schema);
            let field = |entry: &Entry| match schema.property(&entry.key) {
                Some(ty) => entry.with(normalized(&entry.node, ty)),
                None => entry.clone(),
            };
            Node::map(filled.entries().iter().map(field), node.origin)
        }
        _ => node.clone(),
    }
}

/// `node` with its own empty fields dropped and its own defaults added. Its parts are as they were.
fn with_own_defaults(node: &Node, schema: &Schema) -> Node {
    let kept = node.entries().iter().filter(|entry| !is_unset(entry, schema));
    let mut filled = Node::map(kept.cloned(), node.origin);
    defaults::add(&mut filled, schema);
    filled
}

/// Whether a server reads `field` of a value of the type `parent` as if it were left out.
fn is_unset(field: &Entry, parent: &Schema) -> bool {
    let Some(ty) = parent.property(&field.key) else { return field.node.is_null() };
    let drops_zero = || Behaviour::of(parent).drops_zero(&field.key);
    match &field.node.value {
        Value::Null => true,
        Value::List(items) => items.is_empty() && ty.items.is_some(),
        Value::Map(map) => map.is_empty() && ty.additional.is_some(),
        Value::Bool(false) | Value::Int(0) => drops_zero(),
        Value::String(text) => text.is_empty() && drops_zero(),
        _ => false,
    }
}

/// Whether a server would put `parent[key]` there by itself. `schema` is the type of `parent`.
pub(super) fn is_default(parent: &Node, key: &str, schema: &Schema) -> bool {
    let Some(ty) = schema.property(key) else { return false };
    let mut without = parent.clone();
    without.remove(key);
    normalized(&with_own_defaults(&without, schema)[key], ty) == normalized(&parent[key], ty)
}

fn shortest(quantity: &Node) -> Node {
    match quantity.scalar_text().and_then(|text| Quantity::shortest(&text)) {
        Some(text) => Node::string(text, quantity.origin),
        None => quantity.clone(),
    }
}

/// A server rounds up the quantities in a map, such as `requests`.
fn in_thousandths(quantity: &Node) -> Node {
    let Some(amount) = Quantity::of(quantity).filter(|amount| !amount.is_whole()) else {
        return quantity.clone();
    };
    let thousandths = (amount.as_f64() * 1e9).round() / 1e6;
    if thousandths.fract() == 0.0 {
        return quantity.clone();
    }
    Node::string(format!("{}m", thousandths.ceil()), quantity.origin)
}
