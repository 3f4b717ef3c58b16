//! Follows a traced value back to the fields that it came from.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::traced::{How, Traced};
use super::value::{node_of, scalar_text};
use crate::data::node::{FieldPath, Node, Step};
use crate::data::source::Origin;

/// Values that one question may look at.
const STEPS: usize = 20_000;

/// The values that a traced scope has placed, each with the origin that it would have had. In a tree, the origin of such a
/// value is in no source, and its offset is the value's number here, from 1.
#[derive(Default)]
pub struct Placed(Vec<(Origin, Arc<Traced>)>);

impl Placed {
    pub fn add(&mut self, origin: Origin, value: Arc<Traced>) -> Origin {
        self.0.push((origin, value));
        Origin::NONE.at(self.0.len())
    }

    pub fn get(&self, origin: Origin) -> Option<&(Origin, Arc<Traced>)> {
        self.0.get(origin.offset().checked_sub(1)?).filter(|_| !origin.is_known())
    }
}

pub struct History<'a> {
    placed: &'a Placed,
    steps: usize,
}

fn step(key: &Value) -> Option<Step> {
    key.as_usize().filter(|_| key.is_number()).map(Step::Index).or_else(|| scalar_text(key).map(Step::Key))
}

fn child<'a>(holder: &'a Node, key: &Value) -> Option<&'a Node> {
    match key.as_i64().filter(|_| holder.is_list()) {
        Some(index) => holder.items().get(index.rem_euclid(holder.items().len().max(1) as i64) as usize),
        None => holder.get(&scalar_text(key)?),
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

impl<'a> History<'a> {
    pub fn new(placed: &'a Placed) -> History<'a> {
        History { placed, steps: STEPS }
    }

    fn is_spent(&mut self) -> bool {
        self.steps = self.steps.saturating_sub(1);
        self.steps == 0
    }

    /// The same value where it was first met: before it went into a fragment's result, a literal or a filter's list.
    fn settled(&mut self, traced: &Arc<Traced>) -> Arc<Traced> {
        let How::Part(whole, key) = &traced.how else { return traced.clone() };
        if let Some(holder) = node_of(&whole.value) {
            let own = child(holder, key).filter(|node| node.origin != holder.origin);
            if let Some((_, placed)) = own.and_then(|node| self.placed.get(node.origin)) {
                return self.settled(placed);
            } else if holder.origin.is_known() {
                return traced.clone();
            }
        }
        if self.is_spent() {
            return traced.clone();
        }
        let earlier = self.settled(whole);
        let same = match &earlier.how {
            How::Literal(parts) => {
                let in_list = key.as_usize().and_then(|index| parts.get(index)).filter(|(known, _)| known == key);
                in_list.or_else(|| parts.iter().rfind(|(known, _)| known == key)).map(|(_, part)| part.clone())
            }
            How::Made(inputs) => {
                let mut beside =
                    inputs.iter().filter(|it| has_parts(&it.value) || it.value.is_undefined()).map(|it| it.part(key));
                match traced.value.is_undefined() {
                    true => beside.next(),
                    false => beside.rfind(|part| part.value == traced.value),
                }
            }
            _ if Arc::ptr_eq(&earlier, whole) => return traced.clone(),
            _ => Some(earlier.part(key)),
        };
        match same.filter(|same| has_parts(&same.value) || same.value == traced.value) {
            Some(same) => self.settled(&same),
            None => Traced::new(traced.value.clone(), How::Made(vec![earlier])),
        }
    }

    /// The scalars in `whole`.
    fn scalars(&mut self, whole: &Arc<Traced>, found: &mut Vec<Arc<Traced>>) {
        if !has_parts(&whole.value) {
            return found.push(whole.clone());
        }
        let earlier = if node_of(&whole.value).is_some() { whole.clone() } else { self.settled(whole) };
        match &earlier.how {
            _ if self.is_spent() => {}
            How::Made(inputs) if node_of(&earlier.value).is_none() => {
                inputs.iter().for_each(|it| self.scalars(it, found))
            }
            _ if earlier.value.kind() == ValueKind::Map => {
                earlier.items().iter().for_each(|key| self.scalars(&earlier.part(&key.value), found))
            }
            _ => earlier.items().iter().for_each(|item| self.scalars(item, found)),
        }
    }

    /// What a scalar was computed from. One that was picked from a list comes from that item alone.
    fn inputs(&mut self, value: &Value, inputs: &[Arc<Traced>]) -> Vec<Arc<Traced>> {
        let mut scalars = Vec::new();
        inputs.iter().for_each(|input| self.scalars(input, &mut scalars));
        if inputs.iter().any(|input| has_parts(&input.value)) && scalars.iter().any(|it| it.value == *value) {
            scalars.retain(|scalar| scalar.value == *value);
        }
        scalars
    }

    /// The scalars of files that went into `traced`.
    pub fn sources(&mut self, traced: &Arc<Traced>, found: &mut Vec<Node>) {
        let traced = self.settled(traced);
        match &traced.how {
            _ if self.is_spent() => {}
            How::Part(whole, key) => found.extend(node_of(&whole.value).and_then(|it| child(it, key)).cloned()),
            How::Key(map) => {
                let entry = node_of(&map.value).zip(traced.value.as_str()).and_then(|(map, key)| map.entry(key));
                found.extend(entry.map(|entry| Node::string(entry.key.clone(), entry.origin)));
            }
            How::Made(inputs) => self.inputs(&traced.value, inputs).iter().for_each(|it| self.sources(it, found)),
            How::Given | How::Literal(_) => {}
        }
    }

    /// The field of the resource that `traced` is, set or not, or else the first that it was computed from. `roots` are
    /// the forms of the resource.
    pub fn field(&mut self, traced: &Arc<Traced>, roots: &[&Node]) -> Option<FieldPath> {
        let path_of = |node: &Node| roots.iter().find_map(|root| find(root, node)).map(FieldPath);
        if let Some(path) = node_of(&traced.value).filter(|node| !node.is_empty()).and_then(path_of) {
            return Some(path);
        }
        let traced = self.settled(traced);
        let (whole, key) = match &traced.how {
            _ if self.is_spent() => return None,
            How::Part(whole, key) => (whole, key),
            How::Key(map) => return self.field(&map.part(&traced.value), roots),
            How::Made(inputs) => {
                let mut picked = if has_parts(&traced.value) { Vec::new() } else { self.inputs(&traced.value, inputs) };
                picked.retain(|it| it.value == traced.value && has_parts(&inputs[0].value));
                return picked.iter().chain(inputs).find_map(|input| self.field(input, roots));
            }
            How::Given => return node_of(&traced.value).and_then(path_of),
            How::Literal(parts) => return parts.iter().find_map(|(_, part)| self.field(part, roots)),
        };
        let (mut path, key) = match node_of(&whole.value) {
            Some(holder) if let Some(path) = path_of(holder) => match key.as_i64().filter(|index| *index < 0) {
                Some(back) => (path, Value::from(holder.items().len() as i64 + back)),
                None => (path, key.clone()),
            },
            // A copy of one of the resource's maps, as `<<` makes.
            Some(holder) => return child(holder, key).and_then(path_of),
            None => (self.field(whole, roots)?, key.clone()),
        };
        path.0.extend(step(&key));
        Some(path)
    }
}
