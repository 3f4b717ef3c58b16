//! Nodes as template values, and back.
//!
//! A map or list is wrapped, not copied, so it keeps its origins on the way through. The wrapper
//! also knows which fields may be read: any other is an error, where an unset one is merely
//! undefined.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, State, Value};
use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::limits;
use opless_data::node::{self, Entry, Node};
use opless_data::source::Origin;
use opless_kubernetes::schema::Ty;
use smol_str::SmolStr;

use super::observed_part::ObservedPart;
use super::record;
use super::stop::{NO_METHODS_HINT, Stop, UNSET_HINT, refuse_with};

/// Which fields of a value may be read.
#[derive(Clone, Default)]
pub enum Guard {
    #[default]
    Free,
    Schema(Ty),
    Observed(ObservedPart),
}

struct Tree {
    node: Node,
    guard: Guard,
}

/// What `optional` gives for an unset value: it drops the key or list item that it is placed in.
#[derive(Debug)]
pub struct Dropped;

impl Object for Dropped {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        false
    }
}

pub fn is_dropped(value: &Value) -> bool {
    value.downcast_object_ref::<Dropped>().is_some()
}

pub fn is_unset(value: &Value) -> bool {
    value.is_undefined() || is_dropped(value)
}

pub fn wrap(node: &Node, guard: Guard) -> Value {
    match &node.value {
        node::Value::Null => Value::from(()),
        node::Value::Bool(value) => Value::from(*value),
        node::Value::Int(value) => Value::from(*value),
        node::Value::Float(value) => Value::from(*value),
        // Shared and not copied: reading a field is one step, so copies could use memory without
        // limit.
        node::Value::String(text) if text.is_heap_allocated() => {
            Value::from(Arc::<str>::from(text.clone()))
        }
        node::Value::String(text) => Value::from(text.as_str()),
        node::Value::List(_) | node::Value::Map(_) => {
            Value::from_object(Tree { node: node.clone(), guard })
        }
    }
}

pub fn unknown_field(key: &str) -> Diagnostic {
    Diagnostic::error(format!("{} is not a known field here", quote(key)))
}

pub fn unobserved_field(key: &str) -> Diagnostic {
    Diagnostic::error(format!("the pack does not observe the field {}", quote(key)))
        .hint("add its path to the kind's `fields` under `observes` in pack.yaml")
}

impl Tree {
    /// The guard of the field `key`, or why it cannot be read.
    fn guard_of(&self, key: &str) -> Result<Guard, Stop> {
        match &self.guard {
            Guard::Free => Ok(Guard::Free),
            Guard::Schema(ty) => match ty.field(key) {
                Some(field) => Ok(Guard::Schema(field.clone())),
                None if ty.allows(key) || key == "$patch" || self.node.get(key).is_some() => {
                    Ok(Guard::Free)
                }
                None => {
                    Err(unknown_field(key).maybe_hint(suggest(key, ty.property_names())).into())
                }
            },
            Guard::Observed(part) => {
                Ok(part.below(key, self.node.get(key))?.map_or(Guard::Free, Guard::Observed))
            }
        }
    }

    fn field(&self, key: &str) -> Result<Option<Value>, Stop> {
        let found = self.node.get(key);
        // Under a schema, what is there may be read, and a scalar needs no guard.
        if let (Some(node), Guard::Schema(_)) =
            (found.filter(|node| !node.is_map() && !node.is_list()), &self.guard)
        {
            return Ok(Some(wrap(node, Guard::Free)));
        }
        let guard = self.guard_of(key)?;
        Ok(found.map(|node| wrap(node, guard)))
    }

    fn read_whole(&self) -> Result<(), Stop> {
        if let Guard::Observed(part) = &self.guard { part.read_whole() } else { Ok(()) }
    }

    /// The names of a map's keys, if it is observed and the snapshot lacks the values of some.
    fn observed_names(&self) -> Option<&[SmolStr]> {
        let Guard::Observed(part) = &self.guard else { return None };
        part.read_names().map_err(record::note_stop).ok()?
    }

    /// As [`Tree::read_whole`], where minijinja takes no error.
    fn note_whole_read(&self) {
        if let Err(stop) = self.read_whole() {
            record::note_stop(stop);
        }
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.node.type_name())
    }
}

impl Object for Tree {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.node.is_list() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        if self.node.is_list() {
            None
        } else {
            self.field(key)
                .unwrap_or_else(|stop| Some(Value::from(Error::from(record::note_stop(stop)))))
        }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        if self.node.is_list() {
            let guard = match &self.guard {
                Guard::Schema(ty) => ty.items.clone().map_or(Guard::Free, Guard::Schema),
                other => other.clone(),
            };
            return Some(wrap(self.node.items().get(key.as_usize()?)?, guard));
        }
        self.get_value_by_str(&scalar_text(key)?)
    }

    /// Without this, minijinja would look the method up as a field.
    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        _: &[Value],
    ) -> Result<Value, Error> {
        Err(refuse_with(
            format!("{} has no method {}", self.node.type_name(), quote(method)),
            NO_METHODS_HINT,
        ))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.node.value {
            node::Value::List(items) => Enumerator::Seq(items.len()),
            _ if let Some(names) = self.observed_names() => {
                Enumerator::Values(names.iter().map(|name| Value::from(name.as_str())).collect())
            }
            _ => Enumerator::Values(
                self.node.entries().iter().map(|entry| Value::from(entry.key.as_str())).collect(),
            ),
        }
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !self.node.is_empty() || matches!(&self.guard, Guard::Observed(part) if part.is_narrowed())
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        if self.node.is_map()
            && let Some(names) = self.observed_names()
        {
            return Some(names.len());
        }
        Some(self.node.items().len() + self.node.entries().len())
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note_whole_read();
        f.write_str(&self.node.json_text())
    }
}

/// A string, number or boolean as it reads inside a string.
pub fn scalar_text(value: &Value) -> Option<SmolStr> {
    match value.kind() {
        ValueKind::String => value.as_str().map(SmolStr::from),
        ValueKind::Bool | ValueKind::Number => to_node(value, Origin::NONE).ok()?.scalar_text(),
        _ => None,
    }
}

/// Each string in `value`, at any depth.
pub fn strings_in(value: &Value) -> Vec<SmolStr> {
    fn of_node(node: &Node) -> Vec<SmolStr> {
        let own = node.as_str().map(SmolStr::from);
        own.into_iter().chain(node.children().flat_map(of_node)).collect()
    }
    of_node(&to_node(value, Origin::NONE).unwrap_or_default())
}

/// What kind of value this is, to follow "is" in a message.
pub fn describe(value: &Value) -> &'static str {
    match value.kind() {
        _ if is_unset(value) => "not set",
        ValueKind::None => "null",
        ValueKind::Bool => "a boolean",
        ValueKind::Number => "a number",
        ValueKind::String => "a string",
        ValueKind::Map => "a map",
        ValueKind::Seq | ValueKind::Iterable => "a list",
        _ => "not data",
    }
}

/// The items of a list that came from a node, if every field of theirs may be read.
pub fn unguarded_items(value: &Value) -> Option<&[Node]> {
    let tree = value.downcast_object_ref::<Tree>()?;
    (tree.node.is_list() && matches!(tree.guard, Guard::Free)).then(|| tree.node.items())
}

/// The node of a map or list that came from one.
pub fn node_of(value: &Value) -> Option<&Node> {
    value.downcast_object_ref::<Tree>().map(|tree| &tree.node)
}

/// Where a map or list is written, if it is part of a resource or of the pack's values.
pub fn origin_in_input(value: &Value) -> Option<Origin> {
    let tree = value.downcast_object_ref::<Tree>()?;
    matches!(tree.guard, Guard::Schema(_)).then_some(tree.node.origin)
}

/// Whether `value` is a map or list that came from a node.
pub fn is_tree(value: &Value) -> bool {
    value.downcast_object_ref::<Tree>().is_some()
}

/// Whether `value` is an observed map of which a snapshot keeps only the keys that are read.
pub fn is_read_by_key(value: &Value) -> bool {
    value.downcast_object_ref::<Tree>().is_some_and(|tree| {
        tree.node.is_map() && matches!(&tree.guard, Guard::Observed(part) if part.takes_any_key())
    })
}

/// `value` as a node. Whatever in it did not come from a node gets `origin`.
pub fn to_node(value: &Value, origin: Origin) -> Result<Node, Stop> {
    let mut budget = limits::RUN_WEIGHT;
    convert(value, origin, &mut budget, limits::NESTING)
}

/// `value` as a node for a filter to work on, at the price of a step for each of its parts.
pub fn to_paid_node(state: &State, value: &Value) -> Result<Node, Error> {
    let mut budget = limits::RUN_WEIGHT;
    let node = convert(value, Origin::NONE, &mut budget, limits::NESTING)?;
    state.consume_fuel((limits::RUN_WEIGHT - budget) as u64 / 32).map(|()| node)
}

pub fn within_string_limit(length: usize) -> Result<(), Diagnostic> {
    if length > limits::STRING_BYTES {
        Err(Diagnostic::runaway(format!(
            "this makes a string of more than {} MiB",
            limits::STRING_BYTES >> 20
        )))
    } else {
        Ok(())
    }
}

pub fn too_large() -> Diagnostic {
    Diagnostic::runaway(format!(
        "this template gives more than {} MiB, or more than {} levels",
        limits::RUN_WEIGHT >> 20,
        limits::NESTING
    ))
}

/// As [`to_node`], taking the result's weight from `budget`, with at most `depth` levels.
pub fn convert(
    value: &Value,
    origin: Origin,
    budget: &mut usize,
    depth: usize,
) -> Result<Node, Stop> {
    let broken = |message: &str| Stop::from(Diagnostic::error(message).at(origin));
    let node = match value.kind() {
        ValueKind::String => {
            let text = value.as_str().unwrap_or("");
            within_string_limit(text.len()).map_err(|error| error.at(origin))?;
            Node::string(text, origin)
        }
        ValueKind::None => Node::new(node::Value::Null, origin),
        ValueKind::Bool => Node::new(node::Value::Bool(value.is_true()), origin),
        ValueKind::Number => {
            let number = if value.is_integer() {
                value.as_i64().map(node::Value::Int)
            } else {
                f64::try_from(value.clone()).ok().and_then(node::Value::number)
            };
            Node::new(
                number.ok_or_else(|| broken("this number is too large, or not a number"))?,
                origin,
            )
        }
        ValueKind::Undefined => {
            return Err(Diagnostic::error("part of this value is not set")
                .at(origin)
                .hint(UNSET_HINT)
                .into());
        }
        _ if let Some(tree) = value.downcast_object_ref::<Tree>() => {
            tree.read_whole().map_err(|stop| stop.passing(origin))?;
            tree.node.clone()
        }
        ValueKind::Map | ValueKind::Seq | ValueKind::Iterable => {
            return convert_built(value, origin, budget, depth);
        }
        _ => {
            return Err(broken(
                "this value is not data; a fragment with `$overlay` can only be inserted as it is",
            ));
        }
    };
    if super::long_lists::weigh(&node, budget, depth) {
        Ok(node)
    } else {
        Err(too_large().at(origin).into())
    }
}

/// As [`convert`], for a map or a list that the template built. What `optional` dropped is left
/// out.
fn convert_built(
    value: &Value,
    origin: Origin,
    budget: &mut usize,
    depth: usize,
) -> Result<Node, Stop> {
    let broken = |message: &str| Stop::from(Diagnostic::error(message).at(origin));
    if depth == 0 || *budget < 32 {
        return Err(too_large().at(origin).into());
    }
    *budget -= 32;
    let parts = value.try_iter().map_err(|_| broken("this value is not data"))?;
    if value.kind() != ValueKind::Map {
        let items = parts
            .filter(|item| !is_dropped(item))
            .map(|item| convert(&item, origin, budget, depth - 1));
        return Ok(Node::list(items.collect::<Result<Vec<_>, _>>()?, origin));
    }
    let mut entries = Vec::new();
    for key in parts {
        let item = value.get_item(&key).unwrap_or_default();
        if is_dropped(&item) {
            continue;
        }
        let key = scalar_text(&key).ok_or_else(|| broken("a key of this map is not a string"))?;
        *budget = budget.saturating_sub(key.len());
        entries.push(Entry::new(key, convert(&item, origin, budget, depth - 1)?));
    }
    Ok(Node::map(entries, origin))
}
