//! The one tree type: JSON's values, each with the position where it was written.
//!
//! Cloning shares children, and maps are sorted by key, so the order in which keys were written
//! cannot show.

mod json;
mod list_index;
mod map;
mod path;

use std::hash::{Hash, Hasher};
use std::ops::Index;
use std::sync::Arc;

use smol_str::SmolStr;

pub use list_index::ListIndex;
pub use map::{Entry, Map};
pub use path::{FieldPath, Step};

use crate::source::{Origin, Sources};

/// A value and its origin. Equality ignores origins.
///
/// `node["a"]["b"]` chains: a missing key gives a null node.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Finite, and never a whole number that `Int` could hold.
    Float(f64),
    String(SmolStr),
    List(Arc<[Node]>),
    Map(Map),
}

static NULL: Node = Node { value: Value::Null, origin: Origin::NONE };

impl Value {
    /// A number as JSON has it: `1.0` is `1`. Infinity and NaN give `None`.
    pub fn number(number: f64) -> Option<Value> {
        let whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
        number.is_finite().then_some(if whole {
            Value::Int(number as i64)
        } else {
            Value::Float(number)
        })
    }
}

impl Node {
    pub fn new(value: Value, origin: Origin) -> Node {
        Node { value, origin }
    }

    pub fn string(text: impl Into<SmolStr>, origin: Origin) -> Node {
        Node::new(Value::String(text.into()), origin)
    }

    pub fn list(items: impl IntoIterator<Item = Node>, origin: Origin) -> Node {
        Node::new(Value::List(items.into_iter().collect()), origin)
    }

    /// A map of `entries` in any order; of two with one key, the later stays.
    pub fn map(entries: impl IntoIterator<Item = Entry>, origin: Origin) -> Node {
        Node::new(Value::Map(entries.into_iter().collect()), origin)
    }

    /// A map that opless itself makes.
    pub fn object<K: Into<SmolStr>>(pairs: impl IntoIterator<Item = (K, Node)>) -> Node {
        Node::map(pairs.into_iter().map(|(key, node)| Entry::new(key, node)), Origin::NONE)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// Null, `{}` or `[]`.
    pub fn is_empty(&self) -> bool {
        match &self.value {
            Value::Null => true,
            Value::List(items) => items.is_empty(),
            Value::Map(map) => map.is_empty(),
            _ => false,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The string, or `""` for anything else.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or("")
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.value {
            Value::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self.value {
            Value::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self.value {
            Value::Int(value) => Some(value as f64),
            Value::Float(value) => Some(value),
            _ => None,
        }
    }

    /// A string, number or boolean as text.
    pub fn scalar_text(&self) -> Option<SmolStr> {
        match &self.value {
            Value::String(text) => Some(text.clone()),
            Value::Bool(value) => Some(SmolStr::new_static(if *value { "true" } else { "false" })),
            Value::Int(value) => Some(itoa::Buffer::new().format(*value).into()),
            Value::Float(value) => Some(value.to_string().into()),
            Value::Null | Value::List(_) | Value::Map(_) => None,
        }
    }

    /// Whether it is a scalar that was written as a secret, or that holds a password.
    pub fn is_secret(&self, sources: &Sources) -> bool {
        sources.is_secret(self.origin) || sources.passwords.is_in(self.text())
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// A map's entries in key order; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(map) => map,
            _ => &[],
        }
    }

    /// A list's items, or a map's values.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.items().iter().chain(self.entries().iter().map(|entry| &entry.node))
    }

    /// A render looks up keys in hundreds of places. With a copy of the scan in each, its code
    /// would not stay in the processor's cache.
    #[inline(never)]
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        map::find(self.entries(), key)
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    /// Whether `key` is there and not null.
    #[inline]
    pub fn has(&self, key: &str) -> bool {
        !self[key].is_null()
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        match &mut self.value {
            Value::Map(map) => map.get_mut(key),
            _ => None,
        }
    }

    pub fn item_mut(&mut self, index: usize) -> Option<&mut Node> {
        match &mut self.value {
            Value::List(items) => Arc::make_mut(items).get_mut(index),
            _ => None,
        }
    }

    /// Sets `key`. A node that is no map becomes one.
    pub fn set(&mut self, key: &str, node: Node) {
        match &mut self.value {
            Value::Map(map) => map.insert(Entry::new(key, node)),
            other => *other = Value::Map([Entry::new(key, node)].into_iter().collect()),
        }
    }

    /// Sets the value at a path of keys, making the maps on the way.
    pub fn set_at(&mut self, path: &[&str], node: Node) {
        let Some((first, rest)) = path.split_first() else { return *self = node };
        match self.get_mut(first) {
            Some(child) => child.set_at(rest, node),
            None => {
                let mut child = Node::new(Value::Null, node.origin);
                child.set_at(rest, node);
                self.set(first, child);
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        match &mut self.value {
            Value::Map(map) => map.remove(key),
            _ => None,
        }
    }

    /// Removes the value at a path of keys, and each map that this leaves empty.
    pub fn remove_at(&mut self, path: &[&str]) -> Option<Node> {
        path.iter().try_fold(&*self, |node, key| node.get(key))?;
        match path {
            [] => None,
            [key] => self.remove(key),
            [first, rest @ ..] => {
                let removed = self.get_mut(first)?.remove_at(rest);
                if self[*first].is_empty() {
                    self.remove(first);
                }
                removed
            }
        }
    }

    /// Its type, to follow "is" or "not" in a message.
    pub fn type_name(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Int(_) => "an integer",
            Value::Float(_) => "a decimal number",
            Value::String(_) => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }

    /// The value for a message: a scalar in backticks, cut if it is long, or else its type.
    pub fn quoted(&self) -> String {
        self.scalar_text()
            .map_or_else(|| self.type_name().to_owned(), |text| crate::words::quote(&text))
    }

    /// Takes from `budget` about the bytes that the tree would fill if nothing in it were shared.
    /// Gives false as soon as the budget is spent or the tree is deeper than `depth`, so it is
    /// quick even on a tree of exponential size.
    #[inline]
    pub fn weight(&self, budget: &mut usize, depth: usize) -> bool {
        let Some(left) = budget.checked_sub(32 + self.text().len()) else { return false };
        *budget = left;
        !matches!(self.value, Value::List(_) | Value::Map(_)) || self.weight_of_parts(budget, depth)
    }

    #[inline(never)]
    fn weight_of_parts(&self, budget: &mut usize, depth: usize) -> bool {
        depth > 0
            && self.items().iter().all(|item| item.weight(budget, depth - 1))
            && self.entries().iter().all(|entry| {
                *budget = budget.saturating_sub(entry.key.len());
                entry.node.weight(budget, depth - 1)
            })
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        self.value == other.value
    }
}

/// No value is NaN.
impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.value {
            Value::Null => {}
            Value::Bool(value) => value.hash(state),
            Value::Int(value) => value.hash(state),
            Value::Float(value) => value.to_bits().hash(state),
            Value::String(text) => text.hash(state),
            Value::List(items) => items.hash(state),
            Value::Map(map) => map.iter().for_each(|entry| (&entry.key, &entry.node).hash(state)),
        }
    }
}

impl Index<&str> for Node {
    type Output = Node;

    /// Not inlined, as [`Node::entry`] is not.
    #[inline(never)]
    fn index(&self, key: &str) -> &Node {
        map::find(self.entries(), key).map_or(&NULL, |entry| &entry.node)
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Node {
        Node::string(text, Origin::NONE)
    }
}

impl From<i64> for Node {
    fn from(number: i64) -> Node {
        Node::new(Value::Int(number), Origin::NONE)
    }
}

impl From<bool> for Node {
    fn from(value: bool) -> Node {
        Node::new(Value::Bool(value), Origin::NONE)
    }
}
