//! Which two ways to write a value an API server stores alike. `drift` and `diff` both compare by this.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::data::node::{Entry, Node, Value};
use crate::kubernetes::object;
use crate::kubernetes::quantity::Quantity;
use crate::kubernetes::schema::{Schema, Shape};

/// By type, fields whose `false`, `0` or `""` is the same as none. Of others, such as `replicas`, that is not so.
const PLAIN: [(&str, &[&str]); 5] = [
    ("Container", &["stdin", "stdinOnce", "tty", "workingDir"]),
    ("EnvVar", &["value"]),
    ("PodSpec", &["hostIPC", "hostNetwork", "hostPID"]),
    ("Probe", &["initialDelaySeconds"]),
    ("VolumeMount", &["readOnly", "subPath"]),
];

/// A Secret's `stringData` is stored as `data`.
pub fn as_stored(manifest: &Node) -> Node {
    let mut stored = manifest.clone();
    let plain = object::is_secret(manifest).then(|| stored.remove("stringData")).flatten().unwrap_or_default();
    let encoded =
        plain.entries().iter().map(|it| Entry::new(it.key.clone(), STANDARD.encode(it.node.text()).as_str().into()));
    if !plain.entries().is_empty() {
        let data = &manifest["data"];
        stored.set_at(&["data"], Node::map(data.entries().iter().cloned().chain(encoded), data.origin));
    }
    stored
}

/// Whether `a` and `b` are one value of the type `schema`, which must be one of Kubernetes' own.
pub fn is_same(a: &Node, b: &Node, schema: &Schema) -> bool {
    match (&a.value, &b.value) {
        _ if a == b => true,
        (Value::Map(_), Value::Map(_)) => {
            let mut keys = a.entries().iter().chain(b.entries().iter().filter(|entry| a.get(&entry.key).is_none()));
            keys.all(|entry| is_same_field(schema, &entry.key, &a[entry.key.as_str()], &b[entry.key.as_str()]))
        }
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            schema.items.as_ref().is_some_and(|ty| a.iter().zip(b.iter()).all(|(a, b)| is_same(a, b, ty)))
        }
        (Value::String(a), Value::String(b)) if schema.format == "byte" => unwrapped(a).eq(unwrapped(b)),
        _ => is_same_amount(a, b, schema),
    }
}

/// The same for the field `key` of `parent`. Null stands for a field that is left out.
pub fn is_same_field(parent: &Schema, key: &str, a: &Node, b: &Node) -> bool {
    let Some(ty) = parent.field(key) else { return a == b };
    if parent.property(key).is_none() {
        // A map of quantities, such as `requests`, is rounded up to thousandths.
        let rounded = |node: &Node| Quantity::of(node).filter(|_| ty.shape == Shape::Quantity).map(thousandths);
        return is_same(a, b, ty) || rounded(a).is_some_and(|a| Some(a) == rounded(b));
    }
    let is_plain = || PLAIN.iter().any(|(name, keys)| *name == parent.short_name() && keys.contains(&key));
    let is_unset = |node: &Node| match &node.value {
        Value::Null => true,
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty() && ty.additional.is_some(),
        Value::Bool(false) | Value::Int(0) => is_plain(),
        Value::String(text) if text.is_empty() => is_plain(),
        _ => ty.default.as_ref() == Some(node),
    };
    is_same(a, b, ty) || (is_unset(a) && is_unset(b))
}

pub fn is_same_amount(a: &Node, b: &Node, schema: &Schema) -> bool {
    schema.shape == Shape::Quantity && Quantity::of(a).is_some_and(|a| Some(a) == Quantity::of(b))
}

fn unwrapped(base64: &str) -> impl Iterator<Item = u8> {
    base64.bytes().filter(|byte| !b"\r\n".contains(byte))
}

fn thousandths(amount: Quantity) -> f64 {
    ((amount.as_f64() * 1e9).round() / 1e6).ceil()
}
