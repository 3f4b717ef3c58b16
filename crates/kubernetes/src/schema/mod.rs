//! Schemas in the form that validating and merging walk: Kubernetes' own types, and those of packs
//! and CRDs.

mod compile;
mod constraints;
mod crd;
mod defaults;
pub mod export;
mod keywords;
pub mod openapi;
mod registry;
mod release;
mod served;
pub mod table;
mod validate;
mod validations;

use std::ops::Deref;
use std::sync::Arc;

use opless_data::node::Node;
use smol_str::SmolStr;

pub use compile::compile;
pub use compile::local_target;
pub use constraints::Constraints;
pub use crd::{Crd, is_crd};
pub use defaults::{with_defaults, without_nulls};
pub use registry::{KindSchema, Registry};
pub use release::Release;
pub use validate::{Mode, Validated, has_repeats, is_free_text, judges_parts_alone, validate};

/// A handle to a [`Schema`]. Kubernetes' types refer to each other in cycles, and are parsed on
/// first use.
#[derive(Clone, Debug)]
pub enum Ty {
    Builtin(table::TypeIndex),
    Own(Arc<Schema>),
}

impl Deref for Ty {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        match self {
            Ty::Builtin(index) => table::schema(*index),
            Ty::Own(schema) => schema,
        }
    }
}

impl Ty {
    /// Whether it or a part of it has CEL rules. Kubernetes' own types have none.
    fn has_validations(&self) -> bool {
        matches!(self, Ty::Own(schema) if schema.has_validations)
    }
}

impl From<Schema> for Ty {
    fn from(mut schema: Schema) -> Ty {
        schema.has_validations = !schema.partial
            && (!schema.validations.is_empty() || schema.parts().any(Ty::has_validations));
        Ty::Own(Arc::new(schema))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shape {
    #[default]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
    Quantity,
}

/// Whose schema it is. An API server judges custom resources by other rules than its own kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Dialect {
    /// Kubernetes' own, or that of a file of opless.
    #[default]
    Plain,
    /// Of a kind that a pack expands: a CRD's rules, but for a few that are only a server's quirks.
    Pack,
    Crd,
}

/// How a list's entries are identified.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ListKind {
    /// Not at all: the list is one value.
    #[default]
    Atomic,
    Set,
    /// By these fields.
    Keyed(Vec<SmolStr>),
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// Such as `io.k8s.api.core.v1.EnvVar`; empty for a type that is not Kubernetes' own.
    pub name: &'static str,
    pub description: Option<SmolStr>,
    pub shape: Shape,
    pub format: SmolStr,
    /// Sorted by name.
    pub properties: Vec<(SmolStr, Ty)>,
    /// The type of the values under keys that `properties` lacks.
    pub additional: Option<Ty>,
    /// Whether keys that `properties` lacks are taken as they are.
    pub open: bool,
    pub required: Vec<SmolStr>,
    pub items: Option<Ty>,
    pub list: ListKind,
    pub default: Option<Node>,
    pub nullable: bool,
    /// `x-opless-overlay`: nothing in it is required or defaulted, and nulls and `$patch` survive.
    pub partial: bool,
    pub constraints: Option<Box<Constraints>>,
    pub dialect: Dialect,
    /// `x-kubernetes-embedded-resource`.
    pub is_embedded: bool,
    pub validations: Vec<Arc<validations::Validation>>,
    /// Set when it becomes a [`Ty`].
    pub has_validations: bool,
}

impl Schema {
    pub fn property(&self, name: &str) -> Option<&Ty> {
        if self.properties.len() > 64
            && let Ok(at) = self.properties.binary_search_by(|(known, _)| known.as_str().cmp(name))
        {
            return Some(&self.properties[at].1);
        }
        // Among a few, a scan rejects most names by their length alone, which beats a search that
        // must compare their bytes.
        self.properties.iter().find(|(known, _)| known.as_str() == name).map(|(_, ty)| ty)
    }

    /// The type of the value under `key`, where one is known.
    pub fn field(&self, key: &str) -> Option<&Ty> {
        self.property(key).or(self.additional.as_ref())
    }

    /// The schemas that every value of this one, or a part of it, must fit.
    fn parts(&self) -> impl Iterator<Item = &Ty> {
        let fields = self.properties.iter().map(|(_, ty)| ty).chain(&self.additional);
        fields
            .chain(&self.items)
            .chain(self.constraints.iter().flat_map(|constraints| &constraints.all_of))
    }

    /// Whether a null under `key` counts as unset.
    fn drops_null(&self, key: &str) -> bool {
        let is_pruned = |ty: &&Ty| self.dialect != Dialect::Plain && ty.shape != Shape::Any;
        self.property(key)
            .or(self.additional.as_ref().filter(is_pruned))
            .is_some_and(|ty| !ty.nullable)
    }

    /// Whether a map of this type can hold `key`.
    pub fn allows(&self, key: &str) -> bool {
        self.open
            || self.field(key).is_some()
            || (self.shape == Shape::Any && self.properties.is_empty())
    }

    pub fn property_names(&self) -> impl Iterator<Item = &str> {
        self.properties.iter().map(|(name, _)| name.as_str())
    }

    /// `EnvVar` of `io.k8s.api.core.v1.EnvVar`.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or("")
    }

    /// The identity of `item` in a keyed list of this type: each key's value, or its default, or
    /// else null.
    pub fn key_of<'a>(&'a self, item: &'a Node) -> impl Iterator<Item = &'a Node> + Clone {
        let keys = if let ListKind::Keyed(keys) = &self.list { keys.as_slice() } else { &[] };
        keys.iter().map(move |key| {
            let default = || self.items.as_ref()?.property(key)?.default.as_ref();
            Some(&item[key.as_str()])
                .filter(|value| !value.is_null())
                .or_else(default)
                .unwrap_or(&item[key.as_str()])
        })
    }
}
