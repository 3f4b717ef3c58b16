//! What is known of a value before any resource exists.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use crate::data::node::{Node, Value};
use crate::data::source::Origin;
use crate::engine::snapshot::Mask;
use crate::kubernetes::schema::{Shape, Ty};

/// A type with more alternatives than this counts as unknown.
const ALTERNATIVES: usize = 64;
/// Levels to which two maps or lists are merged into one alternative.
const MERGE_DEPTH: usize = 16;

/// Stands for a value, so that a guard on `spec.x` also counts for a variable that holds `spec.x`.
/// 0 is for a value that has none yet.
pub type Id = u64;

pub fn id(of: impl Hash) -> Id {
    FxBuildHasher.hash_one(of)
}

#[derive(Clone, Default)]
pub struct Type {
    /// What it may be. With none, as for the result of `fail`, no check applies to it.
    pub kinds: Vec<Kind>,
    pub id: Id,
    /// The optional values that must all be set for this one to be.
    pub needs: Vec<Id>,
    /// The values that are set if this one is true, and those that are if it is false.
    pub if_true: Vec<Id>,
    pub if_false: Vec<Id>,
    /// Its own fields that are set, since `selectattr` or a lookup chose it by them.
    pub selected: Vec<Id>,
}

#[derive(Clone)]
pub enum Kind {
    Any,
    Unset,
    Null,
    Bool(Option<bool>),
    Number,
    Text(Option<SmolStr>),
    List(Rc<Type>),
    /// A list whose items are known one by one.
    Tuple(Rc<[Type]>),
    Record(Rc<Record>),
    Input(Rc<Input>),
}

/// A map that a template writes.
#[derive(Clone, Default)]
pub struct Record {
    pub origin: Origin,
    /// Each with the place of its key.
    pub fields: Vec<(SmolStr, Origin, Type)>,
    /// The values under keys that are computed.
    pub rest: Option<Type>,
    /// The inputs, and the maps that are not known, whose entries it has too.
    pub merged: Vec<Kind>,
}

/// Part of a resource, of the pack's values or of an object that was looked up.
#[derive(Clone)]
pub struct Input {
    pub ty: Option<Ty>,
    /// Of an observed object: the fields that the pack may read, unless it may read all.
    pub readable: Option<Arc<Mask>>,
    pub source: Source,
    /// The kind or `values`, and then the keys, with dots. A list adds nothing, and any key of a
    /// map is `*`.
    pub path: SmolStr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// A resource, with the schema's defaults.
    Defaulted,
    /// Without the schema's defaults.
    Written,
    Overlay,
    Observed,
    Values,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Type {
        let id = if let Kind::Text(Some(text)) = &kind { id(text) } else { 0 };
        Type { kinds: vec![kind], id, ..Type::default() }
    }
}

impl Type {
    pub fn any() -> Type {
        Kind::Any.into()
    }

    pub fn text() -> Type {
        Kind::Text(None).into()
    }

    pub fn list(item: Type) -> Type {
        Kind::List(Rc::new(item)).into()
    }

    pub fn record(record: Record) -> Type {
        Kind::Record(Rc::new(record)).into()
    }

    /// A value that is called `name`, and that nothing sets.
    pub fn unset(name: &str) -> Type {
        Type { id: id(name), needs: vec![id(name)], ..Kind::Unset.into() }
    }

    pub fn of(node: &Node) -> Type {
        match &node.value {
            Value::Null => Kind::Null.into(),
            Value::Bool(value) => Kind::Bool(Some(*value)).into(),
            Value::Int(_) | Value::Float(_) => Kind::Number.into(),
            Value::String(text) => Kind::Text(Some(text.clone())).into(),
            Value::List(items) => Type::list(Type::union(items.iter().map(Type::of))),
            Value::Map(map) => {
                let fields = map.iter().map(|entry| (entry.key.clone(), entry.origin, Type::of(&entry.node))).collect();
                Type::record(Record { origin: node.origin, fields, ..Record::default() })
            }
        }
    }

    /// The same value, known to be set.
    pub fn set(mut self) -> Type {
        self.kinds.retain(|kind| !matches!(kind, Kind::Unset));
        self.if_true.append(&mut self.needs);
        self
    }

    pub fn union(types: impl IntoIterator<Item = Type>) -> Type {
        types.into_iter().reduce(|a, b| a.or(b, 0)).unwrap_or_default()
    }

    fn or(mut self, other: Type, depth: usize) -> Type {
        for kind in other.kinds {
            self.add(kind, depth);
        }
        if self.id != other.id {
            self.id = id((self.id, other.id));
        }
        let pairs = [
            (&mut self.needs, other.needs),
            (&mut self.if_true, other.if_true),
            (&mut self.if_false, other.if_false),
            (&mut self.selected, other.selected),
        ];
        for (own, mut theirs) in pairs {
            theirs.retain(|id| !own.contains(id));
            own.append(&mut theirs);
        }
        self
    }

    fn add(&mut self, kind: Kind, depth: usize) {
        for known in &mut self.kinds {
            match (known, &kind) {
                (Kind::Any, Kind::Any) | (Kind::Unset, Kind::Unset) | (Kind::Null, Kind::Null) => {}
                (Kind::Number, Kind::Number) => {}
                (Kind::Bool(a), Kind::Bool(b)) if a == b => {}
                (Kind::Text(a), Kind::Text(b)) if a == b => {}
                (Kind::Input(a), Kind::Input(b)) if a.path == b.path && a.source == b.source => {}
                (Kind::Tuple(a), Kind::Tuple(b)) if Rc::ptr_eq(a, b) => {}
                (Kind::List(a), Kind::List(b)) if Rc::ptr_eq(a, b) => {}
                (Kind::Record(a), Kind::Record(b)) if Rc::ptr_eq(a, b) => {}
                (Kind::List(a), Kind::List(b)) if depth < MERGE_DEPTH => {
                    *a = Rc::new(Type::clone(a).or(Type::clone(b), depth + 1))
                }
                (Kind::Record(a), Kind::Record(b)) if a.origin == b.origin && depth < MERGE_DEPTH => {
                    Rc::make_mut(a).include(b, depth + 1)
                }
                _ => continue,
            }
            return;
        }
        match self.kinds.len() {
            ALTERNATIVES => self.kinds.push(Kind::Any),
            ..ALTERNATIVES => self.kinds.push(kind),
            _ => {}
        }
    }

    /// The strings that it may be, if they are all known.
    pub fn texts(&self) -> Option<Vec<SmolStr>> {
        let mut texts = Vec::new();
        for kind in &self.kinds {
            match kind {
                Kind::Text(Some(text)) => texts.push(text.clone()),
                Kind::Input(input) => {
                    let choices = &input.ty.as_ref()?.constraints.as_ref().filter(|it| !it.choices.is_empty())?.choices;
                    texts.extend(choices.iter().map(Node::scalar_text).collect::<Option<Vec<_>>>()?)
                }
                Kind::Unset => {}
                _ => return None,
            }
        }
        if texts.is_empty() { None } else { Some(texts) }
    }

    /// Whether it is `[]` or `{}`.
    pub fn is_empty_literal(&self) -> bool {
        self.kinds.iter().all(|kind| match kind {
            Kind::Record(record) => record.fields.is_empty(),
            Kind::Tuple(items) => items.is_empty(),
            _ => false,
        })
    }

    /// The one string that it is.
    pub fn constant(&self) -> Option<&SmolStr> {
        if let [Kind::Text(Some(text))] = &self.kinds[..] { Some(text) } else { None }
    }

    /// What a condition makes of it, if that is always the same.
    pub fn truth(&self) -> Option<bool> {
        match &self.kinds[..] {
            [Kind::Bool(value)] => *value,
            [Kind::Unset | Kind::Null] => Some(false),
            _ => None,
        }
    }
}

impl Record {
    pub fn field(&self, key: &str) -> Option<&Type> {
        self.fields.iter().find(|(known, ..)| known == key).map(|(.., ty)| ty)
    }

    pub fn lacks(&self, key: &str) -> bool {
        self.field(key).is_none() && self.rest.is_none() && self.merged.is_empty()
    }

    pub fn add(&mut self, key: &SmolStr, origin: Origin, ty: Type) {
        self.add_at(key, origin, ty, 0)
    }

    fn add_at(&mut self, key: &SmolStr, origin: Origin, ty: Type, depth: usize) {
        match self.fields.iter_mut().find(|(known, ..)| known == key) {
            Some((.., known)) => *known = std::mem::take(known).or(ty, depth),
            None => self.fields.push((key.clone(), origin, ty)),
        }
    }

    /// An entry whose key is computed.
    pub fn add_computed(&mut self, key: &Type, origin: Origin, ty: Type) {
        match key.texts() {
            Some(keys) => keys.iter().for_each(|key| self.add(key, origin, ty.clone())),
            None => self.rest = Some(Type::union(self.rest.take().into_iter().chain([ty]))),
        }
    }

    fn include(&mut self, other: &Record, depth: usize) {
        for (key, origin, ty) in &other.fields {
            self.add_at(key, *origin, ty.clone(), depth);
        }
        self.rest = self.rest.take().into_iter().chain(other.rest.clone()).reduce(|a, b| a.or(b, depth));
        for kind in &other.merged {
            self.merge_whole(kind);
        }
    }

    fn merge_whole(&mut self, kind: &Kind) {
        let mut merged = Type { kinds: std::mem::take(&mut self.merged), ..Type::default() };
        merged.add(kind.clone(), 0);
        self.merged = merged.kinds;
    }

    /// Takes in the entries of a map, or of a list of maps, as `<<` does.
    pub fn merge(&mut self, maps: &Type) {
        for kind in &maps.kinds {
            match kind {
                Kind::Record(other) => self.include(other, 0),
                Kind::List(item) => self.merge(item),
                Kind::Tuple(items) => items.iter().for_each(|item| self.merge(item)),
                Kind::Input(input) if input.shape() == Shape::Array => self.merge_whole(&Kind::Input(input.item())),
                Kind::Any | Kind::Input(_) => self.merge_whole(kind),
                _ => {}
            }
        }
    }
}

impl Input {
    pub fn shape(&self) -> Shape {
        self.ty.as_ref().map_or(Shape::Any, |ty| ty.shape)
    }

    pub fn item(&self) -> Rc<Input> {
        Rc::new(Input { ty: self.ty.as_ref().and_then(|ty| ty.items.clone()), ..self.clone() })
    }
}
