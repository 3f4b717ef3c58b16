//! Follows a traced value back to the fields that it came from.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::ValueKind;
use opless_data::node::{FieldPath, Node, Step};

use super::placed::PlacedValues;
use super::traced::{How, Traced};
use crate::template::value::{node_of, scalar_text};

/// Values that one question may look at.
const STEPS: usize = 20_000;

pub struct ValueHistory<'a> {
    placed: &'a PlacedValues,
    steps: usize,
}

fn step(key: &Value) -> Option<Step> {
    match key.as_usize() {
        Some(index) if key.is_number() => Some(Step::Index(index)),
        _ => scalar_text(key).map(Step::Key),
    }
}

fn child<'a>(holder: &'a Node, key: &Value) -> Option<&'a Node> {
    match key.as_i64() {
        // A negative index counts from the end.
        Some(index) if holder.is_list() => {
            let items = holder.items();
            items.get(index.rem_euclid(items.len().max(1) as i64) as usize)
        }
        _ => holder.get(&scalar_text(key)?),
    }
}

fn has_parts(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Map | ValueKind::Seq | ValueKind::Iterable)
}

/// The path to `target` itself, and not to something that looks like it.
fn find(root: &Node, target: &Node) -> Option<Vec<Step>> {
    let is_shared = match target.items().len() + target.entries().len() {
        0 => root.origin == target.origin && root.origin.is_known() && root == target,
        _ if target.is_list() => std::ptr::eq(root.items(), target.items()),
        _ => std::ptr::eq(root.entries(), target.entries()),
    };
    if is_shared {
        return Some(Vec::new());
    }
    let fields = root.entries().iter().map(|entry| (Step::Key(entry.key.clone()), &entry.node));
    let items = root.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    fields.chain(items).find_map(|(step, node)| Some([vec![step], find(node, target)?].concat()))
}

/// The part at `key` of a map or list that a template wrote out.
fn written_part(parts: &[(Value, Arc<Traced>)], key: &Value) -> Option<Arc<Traced>> {
    let in_list =
        key.as_usize().and_then(|index| parts.get(index)).filter(|(known, _)| known == key);
    let (_, part) = in_list.or_else(|| parts.iter().rfind(|(known, _)| known == key))?;
    Some(part.clone())
}

/// Where a filter such as `merge` took the `value` that its result has at `key`. The last input
/// wins.
fn part_of_an_input(inputs: &[Arc<Traced>], key: &Value, value: &Value) -> Option<Arc<Traced>> {
    let holders =
        inputs.iter().filter(|input| has_parts(&input.value) || input.value.is_undefined());
    let mut parts = holders.map(|input| input.part(key));
    if value.is_undefined() { parts.next() } else { parts.rfind(|part| part.value == *value) }
}

impl<'a> ValueHistory<'a> {
    pub fn new(placed: &'a PlacedValues) -> ValueHistory<'a> {
        ValueHistory { placed, steps: STEPS }
    }

    fn is_spent(&mut self) -> bool {
        self.steps = self.steps.saturating_sub(1);
        self.steps == 0
    }

    /// The same value where it was first met: before it went into a fragment's result, a literal or
    /// a filter's list.
    fn earliest(&mut self, traced: &Arc<Traced>) -> Arc<Traced> {
        let How::Part(whole, key) = &traced.how else { return traced.clone() };
        if let Some(holder) = node_of(&whole.value) {
            let own = child(holder, key).filter(|node| node.origin != holder.origin);
            if let Some((_, placed)) = own.and_then(|node| self.placed.get(node.origin)) {
                return self.earliest(placed);
            } else if holder.origin.is_known() {
                return traced.clone();
            }
        }
        if self.is_spent() {
            return traced.clone();
        }
        let earlier = self.earliest(whole);
        let same = match &earlier.how {
            How::Literal(parts) => written_part(parts, key),
            How::Made(inputs) => part_of_an_input(inputs, key, &traced.value),
            _ if Arc::ptr_eq(&earlier, whole) => return traced.clone(),
            _ => Some(earlier.part(key)),
        };
        match same.filter(|same| has_parts(&same.value) || same.value == traced.value) {
            Some(same) => self.earliest(&same),
            None => Traced::new(traced.value.clone(), How::Made(vec![earlier])),
        }
    }

    /// The scalars in `whole`.
    fn scalars(&mut self, whole: &Arc<Traced>, found: &mut Vec<Arc<Traced>>) {
        if !has_parts(&whole.value) {
            return found.push(whole.clone());
        }
        let earlier =
            if node_of(&whole.value).is_some() { whole.clone() } else { self.earliest(whole) };
        match &earlier.how {
            _ if self.is_spent() => {}
            How::Made(inputs) if node_of(&earlier.value).is_none() => {
                inputs.iter().for_each(|it| self.scalars(it, found))
            }
            _ if earlier.value.kind() == ValueKind::Map => earlier
                .items()
                .iter()
                .for_each(|key| self.scalars(&earlier.part(&key.value), found)),
            _ => earlier.items().iter().for_each(|item| self.scalars(item, found)),
        }
    }

    /// What a scalar was computed from. One that was picked from a list comes from that item alone.
    fn inputs(&mut self, value: &Value, inputs: &[Arc<Traced>]) -> Vec<Arc<Traced>> {
        let mut scalars = Vec::new();
        for input in inputs {
            self.scalars(input, &mut scalars);
        }
        if inputs.iter().any(|input| has_parts(&input.value))
            && scalars.iter().any(|it| it.value == *value)
        {
            scalars.retain(|scalar| scalar.value == *value);
        }
        scalars
    }

    /// The scalars of files that went into `traced`.
    pub fn sources(&mut self, traced: &Arc<Traced>, found: &mut Vec<Node>) {
        let traced = self.earliest(traced);
        match &traced.how {
            _ if self.is_spent() => {}
            How::Part(whole, key) => {
                found.extend(node_of(&whole.value).and_then(|it| child(it, key)).cloned())
            }
            How::Key(map) => {
                let entry = node_of(&map.value)
                    .zip(traced.value.as_str())
                    .and_then(|(map, key)| map.entry(key));
                found.extend(entry.map(|entry| Node::string(entry.key.clone(), entry.origin)));
            }
            How::Made(inputs) => {
                self.inputs(&traced.value, inputs).iter().for_each(|it| self.sources(it, found))
            }
            How::Given | How::Literal(_) => {}
        }
    }

    /// The field of the resource that `traced` is, set or not, or else the first that it was
    /// computed from. `roots` are the forms of the resource.
    pub fn field(&mut self, traced: &Arc<Traced>, roots: &[&Node]) -> Option<FieldPath> {
        if let Some(node) = node_of(&traced.value)
            && !node.is_empty()
            && let Some(path) = path_in(roots, node)
        {
            return Some(path);
        }
        let traced = self.earliest(traced);
        match &traced.how {
            _ if self.is_spent() => None,
            How::Part(whole, key) => self.field_of_part(whole, key, roots),
            How::Key(map) => self.field(&map.part(&traced.value), roots),
            How::Made(inputs) => {
                // An item that was picked from a list, as by `max`, is more exact than the list.
                let mut picked = if has_parts(&traced.value) {
                    Vec::new()
                } else {
                    self.inputs(&traced.value, inputs)
                };
                picked.retain(|it| it.value == traced.value && has_parts(&inputs[0].value));
                picked.iter().chain(inputs).find_map(|input| self.field(input, roots))
            }
            How::Given => path_in(roots, node_of(&traced.value)?),
            How::Literal(parts) => parts.iter().find_map(|(_, part)| self.field(part, roots)),
        }
    }

    fn field_of_part(
        &mut self,
        whole: &Arc<Traced>,
        key: &Value,
        roots: &[&Node],
    ) -> Option<FieldPath> {
        let Some(holder) = node_of(&whole.value) else {
            let mut path = self.field(whole, roots)?;
            path.0.extend(step(key));
            return Some(path);
        };
        let Some(mut path) = path_in(roots, holder) else {
            // The holder is a copy of one of the resource's maps, as `<<` makes.
            return path_in(roots, child(holder, key)?);
        };
        path.0.extend(match key.as_i64() {
            Some(index) if index < 0 => step(&Value::from(holder.items().len() as i64 + index)),
            _ => step(key),
        });
        Some(path)
    }
}

fn path_in(roots: &[&Node], node: &Node) -> Option<FieldPath> {
    roots.iter().find_map(|root| find(root, node)).map(FieldPath)
}
