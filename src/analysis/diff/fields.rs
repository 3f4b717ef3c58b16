//! The fields in which two versions of one object differ, as narrowly as they can be named.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use smol_str::SmolStr;

use super::IsSecret;
use super::effect::{Effect, effects};
use crate::data::memory::{Forecast, Shortage};
use crate::data::node::{FieldPath, Node, Step, Value};
use crate::kubernetes::object::ObjectId;
use crate::kubernetes::schema::{Ty, table};
use crate::kubernetes::stored;

/// What stands for a secret value.
const HIDDEN: &str = "(hidden)";

pub struct Field {
    pub path: FieldPath,
    /// `None` where the field does not exist.
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// Whether `old` and `new` are not the list, but the names of its entries in their two orders.
    pub is_order: bool,
    pub effect: Option<Effect>,
}

/// Two ways to write what a server stores alike are no difference.
pub fn compare(
    id: &ObjectId,
    old: &Node,
    new: &Node,
    is_secret: IsSecret,
    forecast: &Forecast,
) -> Result<Vec<Field>, Shortage> {
    let ty = table::kind(new["apiVersion"].text(), new["kind"].text()).and_then(|kind| kind.ty());
    if ty.as_ref().is_some_and(|ty| stored::is_same(&stored::as_stored(old), &stored::as_stored(new), ty)) {
        return Ok(Vec::new());
    }
    let mut walk = Walk { path: Vec::new(), ty, found: Ok(Vec::new()), forecast };
    walk.values(Some(old), Some(new));
    let mut found = walk.found?;
    let effects = effects(id, found.iter().map(|field| &field.path), old, new);
    for (field, effect) in found.iter_mut().zip(effects) {
        field.effect = effect;
        // If either side is a secret, the other is too.
        let is_hidden = (id.is_secret() && field.path.0.first().is_some_and(is_data))
            || [&field.old, &field.new].into_iter().flatten().any(|value| is_scalar(value) && is_secret(value.origin));
        for value in [&mut field.old, &mut field.new].into_iter().flatten() {
            *value = hidden(value, &|origin| is_hidden || is_secret(origin));
        }
    }
    Ok(found)
}

pub fn without_secrets(id: &ObjectId, object: &Node, is_secret: IsSecret) -> Node {
    let entries = object.entries().iter().map(|entry| {
        let is_hidden = id.is_secret() && is_data(&Step::Key(entry.key.clone()));
        entry.with(hidden(&entry.node, &|origin| is_hidden || is_secret(origin)))
    });
    Node::map(entries, object.origin)
}

fn is_data(step: &Step) -> bool {
    matches!(step, Step::Key(key) if key == "data" || key == "stringData")
}

fn is_scalar(node: &Node) -> bool {
    !node.is_map() && !node.is_list()
}

fn hidden(node: &Node, is_secret: IsSecret) -> Node {
    match &node.value {
        Value::Map(map) => Node::map(map.iter().map(|entry| entry.with(hidden(&entry.node, is_secret))), node.origin),
        Value::List(items) => Node::list(items.iter().map(|item| hidden(item, is_secret)), node.origin),
        _ if is_secret(node.origin) => HIDDEN.into(),
        _ => node.clone(),
    }
}

struct Walk<'a> {
    path: Vec<Step>,
    /// The type at `path`, if it is one of Kubernetes' own. A custom kind is stored as it is written.
    ty: Option<Ty>,
    found: Result<Vec<Field>, Shortage>,
    forecast: &'a Forecast,
}

impl Walk<'_> {
    fn values(&mut self, old: Option<&Node>, new: Option<&Node>) {
        match (old, new) {
            _ if self.found.is_err() || old == new => {}
            (Some(old), Some(new)) if old.is_map() && new.is_map() => {
                let keys: BTreeSet<&SmolStr> =
                    old.entries().iter().chain(new.entries()).map(|entry| &entry.key).collect();
                keys.into_iter().for_each(|key| self.under(Step::Key(key.clone()), old.get(key), new.get(key)));
            }
            (Some(old), Some(new)) if old.is_list() && new.is_list() => match names(old).zip(names(new)) {
                Some((old, new)) => self.named(&old, &new),
                None => self.sequence(old.items(), new.items()),
            },
            _ => self.add(old.cloned(), new.cloned(), false),
        }
    }

    fn under(&mut self, step: Step, old: Option<&Node>, new: Option<&Node>) {
        let (parent, null) = (self.ty.take(), Node::default());
        let [a, b] = [old, new].map(|node| node.unwrap_or(&null));
        let is_same = parent.as_ref().is_some_and(|parent| match &step {
            Step::Key(key) => stored::is_same_field(parent, key, a, b),
            _ => parent.items.as_ref().is_some_and(|ty| stored::is_same(a, b, ty)),
        });
        if !is_same {
            self.ty = parent.as_ref().and_then(|parent| match &step {
                Step::Key(key) => parent.field(key).cloned(),
                _ => parent.items.clone(),
            });
            self.path.push(step);
            self.values(old, new);
            self.path.pop();
        }
        self.ty = parent;
    }

    fn add(&mut self, old: Option<Node>, new: Option<Node>, is_order: bool) {
        let path = FieldPath(self.path.clone());
        match self.forecast.add_shown(&path, old.iter().chain(&new)) {
            Ok(()) if let Ok(found) = &mut self.found => found.push(Field { path, old, new, is_order, effect: None }),
            _ => self.found = Err(Shortage),
        }
    }

    fn named(&mut self, old: &[(Name, &Node)], new: &[(Name, &Node)]) {
        let [in_old, in_new] =
            [old, new].map(|list| list.iter().map(|(name, item)| (name, *item)).collect::<FxHashMap<_, _>>());
        for (name, _) in old.iter().chain(new.iter().filter(|(name, _)| !in_old.contains_key(name))) {
            let step = Step::Named { key: name.0.clone(), value: name.1.clone(), index: None };
            self.under(step, in_old.get(name).copied(), in_new.get(name).copied());
        }
        let [old, new] = [old, new].map(|list| {
            let kept = list.iter().filter(|(name, _)| in_old.contains_key(name) && in_new.contains_key(name));
            Node::list(kept.map(|((key, _), item)| item[key.as_str()].clone()), Default::default())
        });
        if old != new {
            self.add(Some(old), Some(new), true);
        }
    }

    /// An entry that was removed has its old index; any other has its new one.
    fn sequence(&mut self, old: &[Node], new: &[Node]) {
        let [old_texts, new_texts] = [old, new].map(|items| items.iter().map(Node::json_text).collect::<Vec<_>>());
        for operation in capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
            let (tag, from, to) = operation.as_tag_tuple();
            for offset in (0..from.len().max(to.len())).filter(|_| tag != DiffTag::Equal) {
                let (before, after) = (old[from.clone()].get(offset), new[to.clone()].get(offset));
                self.under(Step::Index(if after.is_some() { to.start } else { from.start } + offset), before, after);
            }
        }
    }
}

/// The field that identifies a list entry, and its value.
type Name = (SmolStr, SmolStr);

/// The list's entries with their names, if each has one of its own.
fn names(list: &Node) -> Option<Vec<(Name, &Node)>> {
    let mut seen = FxHashSet::default();
    let named = list.items().iter().map(|item| match Step::to_item(item, 0) {
        Step::Named { key, value, .. } if seen.insert(value.clone()) => Some(((key, value), item)),
        _ => None,
    });
    named.collect()
}
