//! An object as an API server holds it when policies see it: with its defaults, without empty values, and with each
//! quantity in its shortest form. Parts that do not change are shared.

use super::defaults;
use crate::data::node::{Entry, Node, Value};
use crate::kubernetes::cel::{Typing, Val};
use crate::kubernetes::object::group_of;
use crate::kubernetes::quantity::Quantity;
use crate::kubernetes::schema::{self, Dialect, KindSchema, Schema, Shape, table};

/// The fields whose `false` or `0` a server drops. It keeps them in the others, which are pointers in Go.
const PLAIN_SCALARS: [&str; 20] = [
    "failureThreshold",
    "healthCheckNodePort",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "minReadySeconds",
    "nodePort",
    "paused",
    "periodSeconds",
    "publishNotReadyAddresses",
    "readOnly",
    "stdin",
    "stdinOnce",
    "successThreshold",
    "targetPort",
    "timeoutSeconds",
    "tty",
    "unschedulable",
];

/// The fields whose `""` a server keeps.
const POINTER_STRINGS: [&str; 4] =
    ["ingressClassName", "runtimeClassName", "storageClassName", "volumeAttributesClassName"];

pub fn stored(object: &Node, schema: Option<&KindSchema>) -> Node {
    let Some(ty) = schema.map(KindSchema::ty) else { return object.clone() };
    let mut object = match ty.dialect {
        Dialect::Plain => rewrite(object, ty).unwrap_or_else(|| object.clone()),
        _ => schema::with_defaults(object, ty),
    };
    if ty.dialect == Dialect::Plain {
        defaults::of_kind(&mut object, ty);
    }
    object
}

/// A stored object for CEL. In one of Kubernetes' own kinds, a null stands for what the server will assign.
pub fn value(stored: &Node) -> Val<'_> {
    let is_builtin = table::kind_in_group(group_of(stored["apiVersion"].text()), stored["kind"].text()).is_some();
    Val::of(stored, if is_builtin { Typing::Partly(&"a value that the server assigns") } else { Typing::Free })
}

/// `None` if nothing changes.
pub(super) fn rewrite(node: &Node, schema: &Schema) -> Option<Node> {
    match &node.value {
        _ if schema.shape == Shape::Quantity => {
            let shortest = Quantity::shortest(&node.scalar_text()?)?;
            (node.text() != shortest).then(|| Node::string(shortest, node.origin))
        }
        Value::List(items) => {
            let ty = schema.items.as_ref()?;
            let (index, first) =
                items.iter().enumerate().find_map(|(index, item)| Some((index, rewrite(item, ty)?)))?;
            let rest = items[index + 1..].iter().map(|item| rewrite(item, ty).unwrap_or_else(|| item.clone()));
            Some(Node::list(items[..index].iter().cloned().chain([first]).chain(rest), node.origin))
        }
        Value::Map(map) => {
            let (mut changes, mut dropped) = (Vec::new(), Vec::new());
            for entry in map.iter() {
                match schema.field(&entry.key) {
                    Some(ty) if is_dropped(entry, ty, schema) => dropped.push(&entry.key),
                    Some(ty) => changes.extend(rewrite(&entry.node, ty).map(|node| entry.with(node))),
                    None => {}
                }
            }
            let is_unset = |key: &str| node.get(key).is_none() || dropped.iter().any(|dropped| *dropped == key);
            defaults::of_type(node, schema, &mut |key, default| {
                if let Some(ty) = schema.property(key).filter(|_| is_unset(key)) {
                    changes.push(Entry::new(key, rewrite(&default, ty).unwrap_or(default)));
                }
            });
            let kept = map.iter().filter(|entry| !dropped.contains(&&entry.key)).cloned();
            (!changes.is_empty() || !dropped.is_empty()).then(|| Node::map(kept.chain(changes), node.origin))
        }
        _ => None,
    }
}

fn is_dropped(entry: &Entry, ty: &Schema, parent: &Schema) -> bool {
    let key = entry.key.as_str();
    let is_empty = match &entry.node.value {
        Value::Null => return true,
        Value::String(text) => text.is_empty() && !POINTER_STRINGS.contains(&key),
        Value::Bool(false) | Value::Int(0) => PLAIN_SCALARS.contains(&key),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty() && ty.additional.is_some(),
        _ => false,
    };
    is_empty && parent.additional.is_none() && !parent.required.contains(&entry.key)
}
