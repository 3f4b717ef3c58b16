//! What is known of a value before any resource exists.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;

use opless_data::node::{Node, Value};
use opless_data::source::Origin;
use opless_kubernetes::schema::{Shape, Ty};
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use crate::snapshot::Mask;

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
pub struct ValueType {
    /// What it may be. With none, as for the result of `fail`, no check applies to it.
    pub kinds: Vec<TypeKind>,
    pub id: Id,
    /// The optional values that must all be set for this one to be.
    pub needs: Vec<Id>,
    /// The values that are set if this one is true, and those that are if it is false.
    pub if_true: Vec<Id>,
    pub if_false: Vec<Id>,
    /// Its own fields that are set, since `selectattr` or a lookup chose it by them.
    pub selected: Vec<Id>,
    /// Whether it is a list that a test may have left empty.
    pub is_filtered: bool,
}

#[derive(Clone)]
pub enum TypeKind {
    Any,
    Unset,
    Null,
    Bool(Option<bool>),
    Number,
    Text(Option<SmolStr>),
    List(Rc<ValueType>),
    /// A list whose items are known one by one.
    Tuple(Rc<[ValueType]>),
    Record(Rc<Record>),
    Input(Rc<Input>),
}

/// A map that a template writes.
#[derive(Clone, Default)]
pub struct Record {
    pub origin: Origin,
    /// Each with the place of its key.
    pub fields: Vec<(SmolStr, Origin, ValueType)>,
    /// The values under keys that are computed.
    pub rest: Option<ValueType>,
    /// The inputs, and the maps that are not known, whose entries it has too.
    pub merged: Vec<TypeKind>,
}

/// Part of a resource, of the pack's values or of an object that was looked up.
#[derive(Clone)]
pub struct Input {
    pub ty: Option<Ty>,
    /// Of an observed object: the fields that the pack may read, unless it may read all.
    pub readable: Option<Arc<Mask>>,
    pub source: InputSource,
    /// The kind or `values`, and then the keys, with dots. A list adds nothing, and any key of a
    /// map is `*`.
    pub path: SmolStr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InputSource {
    /// A resource, with the schema's defaults.
    Defaulted,
    /// Without the schema's defaults.
    Written,
    Overlay,
    Observed,
    Values,
}

impl From<TypeKind> for ValueType {
    fn from(kind: TypeKind) -> ValueType {
        let id = if let TypeKind::Text(Some(text)) = &kind { id(text) } else { 0 };
        ValueType { kinds: vec![kind], id, ..ValueType::default() }
    }
}

impl ValueType {
    pub fn any() -> ValueType {
        TypeKind::Any.into()
    }

    pub fn text() -> ValueType {
        TypeKind::Text(None).into()
    }

    pub fn list(item: ValueType) -> ValueType {
        TypeKind::List(Rc::new(item)).into()
    }

    pub fn record(record: Record) -> ValueType {
        TypeKind::Record(Rc::new(record)).into()
    }

    /// A value that is called `name`, and that nothing sets.
    pub fn unset(name: &str) -> ValueType {
        ValueType { id: id(name), needs: vec![id(name)], ..TypeKind::Unset.into() }
    }

    pub fn of(node: &Node) -> ValueType {
        match &node.value {
            Value::Null => TypeKind::Null.into(),
            Value::Bool(value) => TypeKind::Bool(Some(*value)).into(),
            Value::Int(_) | Value::Float(_) => TypeKind::Number.into(),
            Value::String(text) => TypeKind::Text(Some(text.clone())).into(),
            Value::List(items) => {
                ValueType::list(ValueType::union(items.iter().map(ValueType::of)))
            }
            Value::Map(map) => {
                let fields = map
                    .iter()
                    .map(|entry| (entry.key.clone(), entry.origin, ValueType::of(&entry.node)))
                    .collect();
                ValueType::record(Record { origin: node.origin, fields, ..Record::default() })
            }
        }
    }

    /// Stands for its being true, so that a value which is set only then can need that.
    pub fn truth_id(&self) -> Option<Id> {
        (self.id != 0).then(|| id(("true", self.id)))
    }

    /// What is set, or true, if it is true.
    pub fn implied(&self) -> Vec<Id> {
        self.needs.iter().chain(&self.if_true).copied().chain(self.truth_id()).collect()
    }

    /// The same value, known to be set.
    pub fn set(mut self) -> ValueType {
        self.kinds.retain(|kind| !matches!(kind, TypeKind::Unset));
        self.if_true.append(&mut self.needs);
        self
    }

    pub fn union(types: impl IntoIterator<Item = ValueType>) -> ValueType {
        types.into_iter().reduce(|a, b| a.or(b, 0)).unwrap_or_default()
    }

    fn or(mut self, other: ValueType, depth: usize) -> ValueType {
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

    fn add(&mut self, kind: TypeKind, depth: usize) {
        for known in &mut self.kinds {
            match (known, &kind) {
                (TypeKind::Any, TypeKind::Any)
                | (TypeKind::Unset, TypeKind::Unset)
                | (TypeKind::Null, TypeKind::Null) => {}
                (TypeKind::Number, TypeKind::Number) => {}
                (TypeKind::Bool(a), TypeKind::Bool(b)) if a == b => {}
                (TypeKind::Text(a), TypeKind::Text(b)) if a == b => {}
                (TypeKind::Input(a), TypeKind::Input(b))
                    if a.path == b.path && a.source == b.source => {}
                (TypeKind::Tuple(a), TypeKind::Tuple(b)) if Rc::ptr_eq(a, b) => {}
                (TypeKind::List(a), TypeKind::List(b)) if Rc::ptr_eq(a, b) => {}
                (TypeKind::Record(a), TypeKind::Record(b)) if Rc::ptr_eq(a, b) => {}
                (TypeKind::List(a), TypeKind::List(b)) if depth < MERGE_DEPTH => {
                    *a = Rc::new(ValueType::clone(a).or(ValueType::clone(b), depth + 1))
                }
                (TypeKind::Record(a), TypeKind::Record(b))
                    if a.origin == b.origin && depth < MERGE_DEPTH =>
                {
                    Rc::make_mut(a).include(b, depth + 1)
                }
                _ => continue,
            }
            return;
        }
        match self.kinds.len() {
            ..ALTERNATIVES => return self.kinds.push(kind),
            ALTERNATIVES => self.kinds.push(TypeKind::Any),
            _ => {}
        }
        // An input that was lost here would pass for unread.
        if let TypeKind::Input(_) = kind {
            self.kinds.push(kind);
        }
    }

    /// The strings that it may be, if they are all known.
    pub fn texts(&self) -> Option<Vec<SmolStr>> {
        let mut texts = Vec::new();
        for kind in &self.kinds {
            match kind {
                TypeKind::Text(Some(text)) => texts.push(text.clone()),
                TypeKind::Input(input) => {
                    let choices = &input
                        .ty
                        .as_ref()?
                        .constraints
                        .as_ref()
                        .filter(|it| !it.choices.is_empty())?
                        .choices;
                    texts.extend(choices.iter().map(Node::scalar_text).collect::<Option<Vec<_>>>()?)
                }
                TypeKind::Unset => {}
                _ => return None,
            }
        }
        if texts.is_empty() { None } else { Some(texts) }
    }

    /// Whether it is `[]` or `{}`.
    pub fn is_empty_literal(&self) -> bool {
        self.kinds.iter().all(|kind| match kind {
            TypeKind::Record(record) => record.fields.is_empty(),
            TypeKind::Tuple(items) => items.is_empty(),
            _ => false,
        })
    }

    /// The one string that it is.
    pub fn constant(&self) -> Option<&SmolStr> {
        if let [TypeKind::Text(Some(text))] = &self.kinds[..] { Some(text) } else { None }
    }

    /// What a condition makes of it, if that is always the same.
    pub fn truth(&self) -> Option<bool> {
        match &self.kinds[..] {
            [TypeKind::Bool(value)] => *value,
            [TypeKind::Unset | TypeKind::Null] => Some(false),
            _ => None,
        }
    }
}

impl Record {
    pub fn field(&self, key: &str) -> Option<&ValueType> {
        self.fields.iter().find(|(known, ..)| known == key).map(|(.., ty)| ty)
    }

    pub fn lacks(&self, key: &str) -> bool {
        self.field(key).is_none() && self.rest.is_none() && self.merged.is_empty()
    }

    pub fn add(&mut self, key: &SmolStr, origin: Origin, ty: ValueType) {
        self.add_at(key, origin, ty, 0)
    }

    fn add_at(&mut self, key: &SmolStr, origin: Origin, ty: ValueType, depth: usize) {
        match self.fields.iter_mut().find(|(known, ..)| known == key) {
            Some((.., known)) => *known = std::mem::take(known).or(ty, depth),
            None => self.fields.push((key.clone(), origin, ty)),
        }
    }

    /// An entry whose key is computed.
    pub fn add_computed(&mut self, key: &ValueType, origin: Origin, ty: ValueType) {
        match key.texts() {
            Some(keys) => keys.iter().for_each(|key| self.add(key, origin, ty.clone())),
            None => self.rest = Some(ValueType::union(self.rest.take().into_iter().chain([ty]))),
        }
    }

    fn include(&mut self, other: &Record, depth: usize) {
        for (key, origin, ty) in &other.fields {
            self.add_at(key, *origin, ty.clone(), depth);
        }
        self.rest =
            self.rest.take().into_iter().chain(other.rest.clone()).reduce(|a, b| a.or(b, depth));
        for kind in &other.merged {
            self.merge_whole(kind);
        }
    }

    fn merge_whole(&mut self, kind: &TypeKind) {
        let mut merged =
            ValueType { kinds: std::mem::take(&mut self.merged), ..ValueType::default() };
        merged.add(kind.clone(), 0);
        self.merged = merged.kinds;
    }

    /// Takes in the entries of a map, or of a list of maps, as `<<` does.
    pub fn merge(&mut self, maps: &ValueType) {
        for kind in &maps.kinds {
            match kind {
                TypeKind::Record(other) => self.include(other, 0),
                TypeKind::List(item) => self.merge(item),
                TypeKind::Tuple(items) => items.iter().for_each(|item| self.merge(item)),
                TypeKind::Input(input) if input.shape() == Shape::Array => {
                    self.merge_whole(&TypeKind::Input(input.item()))
                }
                TypeKind::Any | TypeKind::Input(_) => self.merge_whole(kind),
                _ => {}
            }
        }
    }
}

impl Input {
    pub fn shape(&self) -> Shape {
        self.ty.as_ref().map_or(Shape::Any, |ty| ty.shape)
    }

    pub fn has_pattern(&self) -> bool {
        let constraints = self.ty.as_ref().and_then(|ty| ty.constraints.as_ref());
        constraints.is_some_and(|constraints| constraints.pattern.is_some())
    }

    pub fn item(&self) -> Rc<Input> {
        Rc::new(Input { ty: self.ty.as_ref().and_then(|ty| ty.items.clone()), ..self.clone() })
    }
}
