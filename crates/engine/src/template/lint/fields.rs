//! Reading a field or an item of a type, and noting which inputs are read.

use std::rc::Rc;

use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::source::Origin;
use opless_kubernetes::schema::Shape;
use smol_str::{SmolStr, format_smolstr};

use super::types::{Input, InputSource, TypeKind, ValueType, id};
use super::{Checker, Miss};
use crate::template::value;

/// What the alternatives of a type say of one key.
#[derive(Default)]
struct Search {
    found: Vec<ValueType>,
    /// Whether some alternative always has the key, or is not known well enough to say.
    is_sure: bool,
    is_optional: bool,
    miss: Option<Miss>,
    names: Vec<SmolStr>,
}

impl Checker<'_> {
    /// The field `key` of `whole`. `at` is where the key is written, if it is.
    pub(super) fn field(&mut self, whole: &ValueType, key: &str, at: Option<Origin>) -> ValueType {
        let mut search = Search::default();
        self.keys.read.insert(key.into());
        for kind in &whole.kinds {
            self.search(kind, key, &mut search);
        }
        match (at, search.miss) {
            (Some(at), Some(mut miss)) if search.found.is_empty() => {
                if miss.error.hints.is_empty() {
                    search.names.sort();
                    search.names.dedup();
                    miss.error.hints.extend(suggest(key, search.names.iter().map(SmolStr::as_str)));
                }
                self.miss(at, key, miss);
                return ValueType::any();
            }
            (Some(at), _) if !search.found.is_empty() => self.hit(at, key),
            _ => {}
        }
        let mut field = if search.found.is_empty() {
            TypeKind::Unset.into()
        } else {
            ValueType::union(search.found)
        };
        if field.id == 0 || whole.kinds.iter().any(|kind| !matches!(kind, TypeKind::Record(_))) {
            field.id = id((whole.id, key));
        }
        if search.is_optional && !search.is_sure {
            field.needs.push(field.id);
        }
        field.needs.extend(&whole.needs);
        field.needs.retain(|id| !whole.selected.contains(id));
        field.if_true.extend(&whole.if_true);
        field.selected.extend(&whole.selected);
        field
    }

    fn search(&mut self, kind: &TypeKind, key: &str, search: &mut Search) {
        let unknown = |stops_run| Miss { error: value::unknown_field(key), stops_run };
        match kind {
            TypeKind::Unset | TypeKind::Null | TypeKind::Bool(_) => {}
            TypeKind::Any => {
                search.found.push(ValueType::any());
                search.is_sure = true;
            }
            TypeKind::Record(record) => {
                let own = record.field(key).or(record.rest.as_ref());
                search.is_sure |= own.is_some();
                search.found.extend(own.cloned());
                search.names.extend(record.fields.iter().map(|(name, ..)| name.clone()));
                // `{}` stands in for any map.
                if !record.fields.is_empty() {
                    search.miss = Some(unknown(true));
                }
                for kind in &record.merged {
                    self.search(kind, key, search);
                }
            }
            TypeKind::Input(input) => match self.input_field(input, key) {
                Ok((field, is_optional)) => {
                    search.is_optional |= is_optional;
                    search.is_sure |= !is_optional;
                    search.found.push(TypeKind::Input(field).into());
                }
                Err(miss) => {
                    search.names.extend(
                        input.ty.iter().flat_map(|ty| ty.property_names()).map(SmolStr::from),
                    );
                    search.miss = Some(miss);
                }
            },
            TypeKind::Number | TypeKind::Text(_) | TypeKind::List(_) | TypeKind::Tuple(_) => {
                let error =
                    Diagnostic::error(format!("{} has no field {}", kind.name(), quote(key)));
                search.miss.get_or_insert(Miss { error, stops_run: false });
            }
        }
    }

    /// The field, and whether it is optional.
    fn input_field(&mut self, input: &Input, key: &str) -> Result<(Rc<Input>, bool), Miss> {
        let readable = input.readable.as_ref().map(|readable| readable.child(key).cloned());
        if readable.as_ref().is_some_and(Option::is_none) {
            return Err(Miss { error: value::unobserved_field(key), stops_run: true });
        }
        let ty = input.ty.as_deref();
        let is_observed = input.source == InputSource::Observed;
        if ty.is_some_and(|ty| !ty.allows(key) && key != "$patch") {
            return Err(Miss { error: value::unknown_field(key), stops_run: !is_observed });
        }
        let field = ty.and_then(|ty| ty.field(key));
        let is_named = ty.is_some_and(|ty| ty.property(key).is_some());
        let step = if is_named || is_observed || ty.is_none() { key } else { "*" };
        let path = format_smolstr!("{}.{step}", input.path);
        self.reads.parts.insert(path.clone());
        let source = if field.is_some_and(|field| field.partial) && !is_observed {
            InputSource::Overlay
        } else {
            input.source
        };
        let readable = readable.flatten().filter(|readable| !readable.is_whole());
        Ok((Rc::new(Input { ty: field.cloned(), readable, source, path }), input.may_lack(key)))
    }

    /// The value at a dotted path, as a filter such as `selectattr` reads it.
    pub(super) fn path(&mut self, whole: &ValueType, path: &str, at: Origin) -> ValueType {
        path.split('.').fold(whole.clone(), |whole, key| match key.parse() {
            Ok(index) => self.item(&whole, Some(index)),
            Err(_) => self.field(&whole, key, Some(at)),
        })
    }

    /// The field `key` of `whole`; or of its items, if it is a list.
    pub(super) fn field_through_list(
        &mut self,
        whole: &ValueType,
        key: &str,
        at: Origin,
    ) -> ValueType {
        let is_list = |kind: &TypeKind| match kind {
            TypeKind::Input(input) => input.shape() == Shape::Array,
            _ => false,
        };
        if whole.kinds.iter().any(is_list) {
            let item = self.item(whole, None);
            return self.field(&item, key, Some(at));
        }
        self.field(whole, key, Some(at))
    }

    /// An item of a list: the one at `index`, or any. Of a map it is a key, as in a loop.
    pub(super) fn item(&mut self, list: &ValueType, index: Option<usize>) -> ValueType {
        let own = |kind| ValueType { id: id((list.id, "[]")), ..ValueType::from(kind) };
        let items = list.kinds.iter().flat_map(|kind| match kind {
            TypeKind::List(item) => vec![ValueType::clone(item)],
            TypeKind::Tuple(items) if let Some(index) = index => {
                Vec::from_iter(items.get(index).cloned())
            }
            TypeKind::Tuple(items) => items.to_vec(),
            TypeKind::Record(record) => {
                let others =
                    (record.rest.is_some() || !record.merged.is_empty()).then(ValueType::text);
                record
                    .fields
                    .iter()
                    .map(|(key, ..)| TypeKind::Text(Some(key.clone())).into())
                    .chain(others)
                    .collect()
            }
            TypeKind::Input(input) if matches!(input.shape(), Shape::Array | Shape::Any) => {
                vec![own(TypeKind::Input(input.item()))]
            }
            TypeKind::Input(_) | TypeKind::Text(_) => vec![ValueType::text()],
            TypeKind::Any => vec![own(TypeKind::Any)],
            TypeKind::Unset | TypeKind::Null | TypeKind::Bool(_) | TypeKind::Number => Vec::new(),
        });
        ValueType::union(items)
    }

    /// What a map holds under any key.
    pub(super) fn values(&mut self, map: &ValueType) -> ValueType {
        let mut values = Vec::new();
        let mut pending = map.kinds.clone();
        while let Some(kind) = pending.pop() {
            match &kind {
                TypeKind::Record(record) => {
                    values.extend(
                        record.fields.iter().map(|(.., ty)| ty).chain(&record.rest).cloned(),
                    );
                    self.keys.used.extend(record.fields.iter().map(|(key, ..)| key.clone()));
                    pending.extend(record.merged.iter().cloned());
                }
                TypeKind::Input(input)
                    if input.readable.is_none()
                        && let Some(ty) = &input.ty =>
                {
                    for key in ty.property_names().chain(["*"]) {
                        values.extend(
                            self.input_field(input, key)
                                .ok()
                                .map(|(field, _)| TypeKind::Input(field).into()),
                        );
                    }
                }
                TypeKind::Any | TypeKind::Input(_) => {
                    self.use_whole(&kind.clone().into());
                    values.push(ValueType::any());
                }
                _ => {}
            }
        }
        ValueType { id: id((map.id, "*")), needs: Vec::new(), ..ValueType::union(values) }
    }

    /// Notes that a template sees which keys `map` has.
    pub(super) fn use_keys(&mut self, map: &ValueType) {
        let is_map = |kind: &&TypeKind| kind.shape() == Shape::Object;
        let kinds = map.kinds.iter().filter(is_map).flat_map(|kind| match kind {
            TypeKind::Record(record) => record.merged.clone(),
            _ => vec![kind.clone()],
        });
        self.values(&ValueType { kinds: kinds.collect(), ..ValueType::default() });
    }

    /// Notes that all of `value` is used, or that it goes where it cannot be followed.
    pub(super) fn use_whole(&mut self, value: &ValueType) {
        let mut pending: Vec<&TypeKind> = value.kinds.iter().collect();
        while let Some(kind) = pending.pop()
            && self.spend()
        {
            match kind {
                TypeKind::Input(input) => _ = self.reads.wholes.insert(input.path.clone()),
                TypeKind::List(item) => pending.extend(&item.kinds),
                TypeKind::Tuple(items) => pending.extend(items.iter().flat_map(|item| &item.kinds)),
                TypeKind::Record(record) => {
                    self.keys.used.extend(record.fields.iter().map(|(key, ..)| key.clone()));
                    let values = record.fields.iter().map(|(.., ty)| ty).chain(&record.rest);
                    pending.extend(values.flat_map(|ty| &ty.kinds).chain(&record.merged));
                }
                _ => {}
            }
        }
    }
}

impl Input {
    /// Whether a valid input can be without the field `key`.
    fn may_lack(&self, key: &str) -> bool {
        let parent = self.path.split_once('.').map(|(_, below)| below);
        if let (None, "apiVersion" | "kind" | "metadata" | "spec")
        | (Some("metadata"), "name" | "namespace") = (parent, key)
        {
            return false;
        }
        let Some(ty) = &self.ty else { return false };
        let is_named = ty.property(key).is_some();
        if self.source == InputSource::Values {
            return !is_named && ty.shape == Shape::Object;
        }
        let Some(field) = ty.field(key) else { return false };
        // opless fills in the defaults of a pack's schema, but not those of Kubernetes' named
        // types.
        let has_default = is_named && ty.name.is_empty() && field.default.is_some();
        match self.source {
            InputSource::Defaulted if has_default => false,
            InputSource::Overlay => true,
            _ => ty.required.iter().all(|name| name != key),
        }
    }
}

impl TypeKind {
    /// `Any` if it may be anything.
    pub fn shape(&self) -> Shape {
        match self {
            TypeKind::Any | TypeKind::Unset | TypeKind::Null => Shape::Any,
            TypeKind::Bool(_) => Shape::Boolean,
            TypeKind::Number => Shape::Number,
            TypeKind::Text(_) => Shape::String,
            TypeKind::List(_) | TypeKind::Tuple(_) => Shape::Array,
            TypeKind::Record(_) => Shape::Object,
            TypeKind::Input(input) => input.shape(),
        }
    }

    pub fn name(&self) -> &'static str {
        name(self.shape())
    }
}

pub fn name(shape: Shape) -> &'static str {
    match shape {
        Shape::Any => "anything",
        Shape::Object => "a map",
        Shape::Array => "a list",
        Shape::String => "a string",
        Shape::Integer => "an integer",
        Shape::Number => "a number",
        Shape::Boolean => "a boolean",
        Shape::IntOrString => "an integer or a string",
        Shape::Quantity => "a quantity",
    }
}
