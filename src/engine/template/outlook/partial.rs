//! Values of which some part depends on a fact.
//!
//! In a tree, such a part is one reserved string. A map that has that string as a key may have any other key too.

use std::sync::{Arc, LazyLock};

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Error, Value};

use crate::data::node::{Entry, Node};
use crate::engine::template::skeleton::{MapPart, Span, YamlPart};
use crate::engine::template::value::{self, Guard};
use crate::engine::template::{Stop, record};

/// No template can spell it, and data that does only makes less known.
const UNKNOWN: &str = "\u{FDD0}?";

pub fn unknown_node() -> &'static Node {
    static NODE: LazyLock<Node> = LazyLock::new(|| UNKNOWN.into());
    &NODE
}

pub fn is_unknown(node: &Node) -> bool {
    node.text() == UNKNOWN
}

fn has_unknown(node: &Node) -> bool {
    is_unknown(node) || node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)).any(has_unknown)
}

pub fn field<'a>(node: &'a Node, key: &str) -> &'a Node {
    match node.get(key) {
        None if is_unknown(node) || node.has(UNKNOWN) => unknown_node(),
        _ => &node[key],
    }
}

/// What is sure of a value that is either `a` or `b`.
pub fn either(a: &Node, b: &Node) -> Node {
    if a == b {
        a.clone()
    } else if a.is_map() && b.is_map() {
        let entries = a.entries().iter().chain(b.entries());
        Node::map(entries.map(|entry| entry.with(either(field(a, &entry.key), field(b, &entry.key)))), a.origin)
    } else {
        unknown_node().clone()
    }
}

/// A tree with an unknown part, as a template value. An expression that looks at that part stops.
#[derive(Debug)]
pub struct Partial(pub Node);

pub fn wrap(node: &Node) -> Value {
    if has_unknown(node) { Value::from_object(Partial(node.clone())) } else { value::wrap(node, Guard::Free) }
}

pub fn unknown() -> Value {
    wrap(unknown_node())
}

/// `value` for an expression to read, which ends that expression if it is unknown as a whole.
pub fn read(value: Value) -> Value {
    match value.downcast_object_ref::<Partial>() {
        Some(partial) if is_unknown(&partial.0) => Error::from(record::note_stop(Stop::Quiet)).into(),
        _ => value,
    }
}

impl Object for Partial {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.0.is_list() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let part = key.as_str().filter(|_| self.0.is_map()).map_or(unknown_node(), |key| field(&self.0, key));
        (!part.is_null()).then(|| read(wrap(part)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        record::note_stop(Stop::Quiet);
        Enumerator::Empty
    }
}

/// Null for a value that is not set.
pub fn to_node(value: &Value) -> Node {
    match value.downcast_object_ref::<Partial>() {
        Some(partial) => partial.0.clone(),
        None if value::is_unset(value) => Node::default(),
        None => record::unless_stopped(|| value::to_node(value, Default::default()).ok())
            .flatten()
            .unwrap_or_else(|| unknown_node().clone()),
    }
}

/// `part` of a skeleton with `holes` placed in it. Null if it comes out empty.
pub fn fill(part: &YamlPart, holes: &[Node]) -> Node {
    match part {
        YamlPart::Fixed(node) => node.clone(),
        YamlPart::Nothing => Node::default(),
        YamlPart::Hole(hole) => holes[*hole].clone(),
        YamlPart::Text(spans, origin) => {
            let text = |span: &Span| match span {
                Span::Literal(text) => Some(text.to_string()),
                Span::Hole(hole) => Some(holes[*hole].scalar_text().filter(|text| text != UNKNOWN)?.to_string()),
            };
            Node::string(spans.iter().map(text).collect::<Option<String>>().as_deref().unwrap_or(UNKNOWN), *origin)
        }
        YamlPart::List(list) => {
            Node::list(list.items.iter().map(|item| fill(item, holes)).filter(|item| !item.is_null()), list.origin)
        }
        YamlPart::Map(map) => fill_map(map, holes),
    }
}

fn fill_map(map: &MapPart, holes: &[Node]) -> Node {
    let maps = |parts: &[(_, YamlPart)]| -> Vec<Node> {
        let filled = parts.iter().map(|(_, part)| fill(part, holes)).filter(|node| !node.is_null());
        filled.flat_map(|node| if node.is_list() { node.items().to_vec() } else { vec![node] }).collect()
    };
    let mut entries = Vec::new();
    for spread in maps(&map.spreads) {
        if is_unknown(field(&spread, UNKNOWN)) {
            // It may replace any entry before it.
            entries = vec![Entry::new(UNKNOWN, unknown_node().clone())];
        }
        entries.extend(spread.entries().iter().cloned());
    }
    entries.extend(map.entries.iter().map(|(key, _, part)| Entry::new(key.clone(), fill(part, holes))));
    for (key, _, part) in &map.computed {
        let key = fill(key, holes);
        entries.push(Entry::new(key.text(), if is_unknown(&key) { key.clone() } else { fill(part, holes) }));
    }
    let own = Node::map(entries.into_iter().filter(|entry| !entry.node.is_null()), map.origin);
    maps(&map.overlays).iter().fold(own, |base, overlay| match is_unknown(field(overlay, UNKNOWN)) {
        true => unknown_node().clone(),
        false => overlaid(&base, overlay),
    })
}

/// Without the type, which a merge needs for lists, only maps and scalars are sure.
fn overlaid(base: &Node, overlay: &Node) -> Node {
    if base.is_map() && overlay.is_map() && !overlay.has("$patch") && !overlay.has(UNKNOWN) {
        let merged = overlay.entries().iter().map(|entry| entry.with(overlaid(field(base, &entry.key), &entry.node)));
        Node::map(base.entries().iter().cloned().chain(merged), base.origin)
    } else if overlay.is_list() || (overlay.is_map() && !base.is_null()) {
        unknown_node().clone()
    } else {
        overlay.clone()
    }
}
