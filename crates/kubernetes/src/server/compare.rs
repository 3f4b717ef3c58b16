//! The fields in which two versions of one object differ, as narrowly as they can be named.
//!
//! A field differs only if it is written differently and also stored differently. What is reported
//! is the written value, which a reader knows, and which has no defaults in it.

use std::collections::BTreeSet;

use opless_data::node::{FieldPath, Node, Step, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use smol_str::SmolStr;

use super::lists::{self, Matches};
use super::stored::is_builtin;
use crate::quantity::Quantity;
use crate::schema::{Schema, Shape, Ty};

/// The lists with keys whose order has an effect: the first run in turn, and an entry of the second
/// can refer only to those before it.
const ORDERED: [&str; 2] = ["initContainers", "env"];

pub struct FieldChange {
    pub path: FieldPath,
    /// `None` where the field does not exist.
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// Whether `old` and `new` are not the list, but the names of its entries in their two orders.
    pub is_order: bool,
    pub ty: Option<Ty>,
}

/// What the old version is. That decides how the entries of two lists are paired.
#[derive(Clone, Copy, PartialEq)]
pub enum Baseline {
    /// Entries are paired as a reader would: by name, or else as in a diff of lines.
    Manifest,
    /// Entries are paired as the server does: by their keys, or else by position.
    Live,
}

/// Which changes to a live object count.
#[derive(Clone, Copy, PartialEq)]
pub enum Reported {
    WithEffect,
    All,
}

/// One place in one version.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub written: Option<&'a Node>,
    pub stored: Option<&'a Node>,
}

const ABSENT: Version = Version { written: None, stored: None };

impl<'a> Version<'a> {
    fn field(self, key: &str) -> Version<'a> {
        let get = |node: Option<&'a Node>| node?.get(key);
        Version { written: get(self.written), stored: get(self.stored) }
    }

    /// Storing never reorders a list.
    fn item(self, index: usize) -> Version<'a> {
        let get = |node: Option<&'a Node>| node?.items().get(index);
        Version { written: get(self.written), stored: get(self.stored) }
    }

    fn items(self) -> &'a [Node] {
        self.written.map_or(&[], Node::items)
    }

    fn keys(self) -> impl Iterator<Item = &'a SmolStr> {
        self.written.into_iter().flat_map(Node::entries).map(|entry| &entry.key)
    }
}

/// Whether two stored values of the type `schema` mean the same. `1Ki` and `1024` do.
pub fn is_same(a: &Node, b: &Node, schema: Option<&Schema>) -> bool {
    let Some(schema) = schema else { return a == b };
    match (&a.value, &b.value) {
        (Value::Map(a), Value::Map(b)) => {
            let field = |key: &str| schema.field(key).map(|ty| &**ty);
            a.len() == b.len()
                && a.iter()
                    .zip(b.iter())
                    .all(|(a, b)| a.key == b.key && is_same(&a.node, &b.node, field(&a.key)))
        }
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len()
                && a.iter().zip(b.iter()).all(|(a, b)| is_same(a, b, schema.items.as_deref()))
        }
        _ if a == b => true,
        _ => {
            schema.shape == Shape::Quantity
                && Quantity::of(a).is_some_and(|a| Some(a) == Quantity::of(b))
        }
    }
}

pub fn changes(
    old: Version,
    new: Version,
    ty: Option<&Ty>,
    baseline: Baseline,
    reported: Reported,
) -> Vec<FieldChange> {
    let mut walk = Walk { baseline, reported, path: Vec::new(), found: Vec::new() };
    walk.value(old, new, ty);
    walk.found
}

struct Walk {
    baseline: Baseline,
    reported: Reported,
    path: Vec<Step>,
    found: Vec<FieldChange>,
}

impl Walk {
    fn under(&mut self, step: Step, old: Version, new: Version, ty: Option<&Ty>) {
        self.path.push(step);
        self.value(old, new, ty);
        self.path.pop();
    }

    fn value(&mut self, old: Version, new: Version, ty: Option<&Ty>) {
        let is_stored_alike = match (old.stored, new.stored) {
            (Some(old), Some(new)) => is_same(old, new, ty.map(|ty| &**ty)),
            (old, new) => old == new,
        };
        if old.written == new.written || is_stored_alike {
            return;
        }
        let is_live = self.baseline == Baseline::Live;
        let both = |test: fn(&Node) -> bool| {
            old.written.is_some_and(test) && new.written.is_some_and(test)
        };
        let each =
            |test: fn(&Node) -> bool| old.written.is_none_or(test) && new.written.is_none_or(test);
        // A server drops an empty map of labels or an empty list, so only the entries can differ.
        let is_dictionary = is_live && ty.is_some_and(|ty| ty.additional.is_some());
        let keyed = ty.filter(|ty| lists::is_keyed(ty));
        let item_ty = ty.and_then(|ty| ty.items.as_ref());

        if both(Node::is_map) || (is_dictionary && each(Node::is_map)) {
            self.map(old, new, ty);
        } else if !is_live && both(Node::is_list) {
            self.as_a_reader_would(old, new, item_ty);
        } else if is_live
            && each(Node::is_list)
            && let Some(ty) = keyed
        {
            self.by_keys(old, new, ty);
        } else if both(Node::is_list) && old.items().len() == new.items().len() {
            for index in 0..old.items().len() {
                self.under(Step::Index(index), old.item(index), new.item(index), item_ty);
            }
        } else {
            self.add(old.written.cloned(), new.written.cloned(), false, ty);
        }
    }

    fn add(&mut self, old: Option<Node>, new: Option<Node>, is_order: bool, ty: Option<&Ty>) {
        let path = FieldPath(self.path.clone());
        self.found.push(FieldChange { path, old, new, is_order, ty: ty.cloned() });
    }

    fn map(&mut self, old: Version, new: Version, ty: Option<&Ty>) {
        let keys: BTreeSet<&SmolStr> = old.keys().chain(new.keys()).collect();
        for key in keys {
            let field_ty = ty.and_then(|ty| ty.field(key));
            // A newer server may fill in a field that opless does not know.
            let is_unknown = field_ty.is_none()
                && self.reported == Reported::WithEffect
                && ty.is_some_and(|ty| is_builtin(ty) && !ty.properties.is_empty());
            if self.baseline == Baseline::Live && is_unknown && new.field(key).written.is_none() {
                continue;
            }
            self.under(Step::Key(key.clone()), old.field(key), new.field(key), field_ty);
        }
    }

    fn by_keys(&mut self, old: Version, new: Version, ty: &Ty) {
        let Matches { positions, unmatched } = lists::matches(ty, new.items(), old.items());
        let is_ordered =
            matches!(self.path.last(), Some(Step::Key(key)) if ORDERED.contains(&key.as_str()));
        let counts = is_ordered || self.reported == Reported::All;
        if counts && !positions.iter().flatten().is_sorted() {
            let name =
                |item: &Node| lists::identity(ty, item).first().map_or(item, |it| it).clone();
            let names =
                |list: Version| Node::list(list.items().iter().map(name), Default::default());
            self.add(Some(names(old)), Some(names(new)), true, None);
        }
        for (index, position) in positions.into_iter().enumerate() {
            let before = position.map_or(ABSENT, |position| old.item(position));
            self.under(
                Step::to_item(&new.items()[index], index),
                before,
                new.item(index),
                ty.items.as_ref(),
            );
        }
        for index in unmatched {
            self.under(
                Step::to_item(&old.items()[index], index),
                old.item(index),
                ABSENT,
                ty.items.as_ref(),
            );
        }
    }

    fn as_a_reader_would(&mut self, old: Version, new: Version, item_ty: Option<&Ty>) {
        match names(old.items()).zip(names(new.items())) {
            Some((old_names, new_names)) => {
                self.by_names((old, &old_names), (new, &new_names), item_ty)
            }
            None => self.as_lines(old, new, item_ty),
        }
    }

    fn by_names(&mut self, old: (Version, &[Name]), new: (Version, &[Name]), item_ty: Option<&Ty>) {
        let (old, old_names) = old;
        let (new, new_names) = new;
        let in_old: FxHashMap<&Name, usize> = old_names.iter().zip(0..).collect();
        let in_new: FxHashMap<&Name, usize> = new_names.iter().zip(0..).collect();
        let added = new_names.iter().filter(|name| !in_old.contains_key(name));
        for name in old_names.iter().chain(added) {
            let step =
                Step::Named { key: name.key.clone(), value: name.value.clone(), index: None };
            let before = in_old.get(name).map_or(ABSENT, |index| old.item(*index));
            let after = in_new.get(name).map_or(ABSENT, |index| new.item(*index));
            self.under(step, before, after, item_ty);
        }

        let order = |names: &[Name], items: &[Node]| {
            let is_kept = |name: &Name| in_old.contains_key(name) && in_new.contains_key(name);
            let kept = names.iter().zip(items).filter(|(name, _)| is_kept(name));
            Node::list(kept.map(|(name, item)| item[name.key.as_str()].clone()), Default::default())
        };
        let before = order(old_names, old.items());
        let after = order(new_names, new.items());
        if before != after {
            self.add(Some(before), Some(after), true, None);
        }
    }

    /// An entry that was removed has its old index; any other has its new one.
    fn as_lines(&mut self, old: Version, new: Version, item_ty: Option<&Ty>) {
        let lines = |list: Version| -> Vec<Option<String>> {
            (0..list.items().len())
                .map(|index| list.item(index).stored.map(Node::json_text))
                .collect()
        };
        for operation in capture_diff_slices(Algorithm::Myers, &lines(old), &lines(new)) {
            let (tag, mut from, mut to) = operation.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            loop {
                let before = from.next();
                let after = to.next();
                let Some(index) = after.or(before) else { break };
                let before = before.map_or(ABSENT, |index| old.item(index));
                let after = after.map_or(ABSENT, |index| new.item(index));
                self.under(Step::Index(index), before, after, item_ty);
            }
        }
    }
}

/// The field that identifies a list entry to a reader, and its value.
#[derive(PartialEq, Eq, Hash)]
struct Name {
    key: SmolStr,
    value: SmolStr,
}

/// The names of `items`, if each has one of its own.
fn names(items: &[Node]) -> Option<Vec<Name>> {
    let mut seen = FxHashSet::default();
    let named = items.iter().map(|item| match Step::to_item(item, 0) {
        Step::Named { key, value, .. } if seen.insert(value.clone()) => Some(Name { key, value }),
        _ => None,
    });
    named.collect()
}
