//! Kubernetes' own kinds and types, from the table that `scripts/generate-schema-table` writes.
//!
//! Start-up only finds the table's lines. A type is parsed when something first walks it.

use std::sync::{LazyLock, OnceLock};

use super::{Schema, Ty};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::kubernetes::object::group_of;

const TABLE: &str = include_str!("kubernetes.tsv");

#[derive(Clone, Copy, Debug)]
pub struct TypeIndex(usize);

/// A kind that an API server serves without any CRD.
#[derive(Debug)]
pub struct BuiltinKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    type_name: &'static str,
}

impl BuiltinKind {
    pub fn ty(&self) -> Option<Ty> {
        named(self.type_name)
    }
}

struct Type {
    name: &'static str,
    json: &'static str,
    parsed: OnceLock<Box<Schema>>,
}

#[derive(Default)]
struct Table {
    kinds: Vec<BuiltinKind>,
    /// Sorted by name.
    types: Vec<Type>,
}

static INDEX: LazyLock<Table> = LazyLock::new(|| {
    let (mut table, mut start) = (Table::default(), 0);
    for end in memchr::memchr_iter(b'\n', TABLE.as_bytes()) {
        let line = TABLE[std::mem::replace(&mut start, end + 1)..end].trim_end_matches('\r');
        if let Some((name, json)) = line.strip_prefix("type\t").and_then(|rest| rest.split_once('\t')) {
            table.types.push(Type { name, json, parsed: OnceLock::new() });
        } else if let ["kind", api_version, kind, plural, scope, type_name] = line.split('\t').collect::<Vec<_>>()[..] {
            table.kinds.push(BuiltinKind { api_version, kind, plural, namespaced: scope == "Namespaced", type_name });
        }
    }
    table
});

/// The Kubernetes release that the table describes, such as `v1.34.3`.
pub fn version() -> &'static str {
    TABLE.split([' ', ',']).nth(2).unwrap_or("")
}

pub fn kinds() -> &'static [BuiltinKind] {
    &INDEX.kinds
}

pub fn kind(api_version: &str, kind: &str) -> Option<&'static BuiltinKind> {
    kinds().iter().find(|known| known.kind == kind && known.api_version == api_version)
}

/// The kind in any version of `group`.
pub fn kind_in_group(group: &str, kind: &str) -> Option<&'static BuiltinKind> {
    kinds().iter().find(|known| known.kind == kind && group_of(known.api_version) == group)
}

/// The type called `name`, such as `io.k8s.api.core.v1.EnvVar`.
pub fn named(name: &str) -> Option<Ty> {
    INDEX.types.binary_search_by(|known| known.name.cmp(name)).ok().map(|index| Ty::Builtin(TypeIndex(index)))
}

pub fn type_names() -> impl Iterator<Item = &'static str> {
    INDEX.types.iter().map(|known| known.name)
}

pub fn object_meta() -> Ty {
    named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta").unwrap_or_else(|| Schema::default().into())
}

pub(super) fn schema(index: TypeIndex) -> &'static Schema {
    let known = &INDEX.types[index.0];
    known.parsed.get_or_init(|| Box::new(Schema { name: known.name, ..parse(known.json).unwrap_or_default() }))
}

fn parse(json: &str) -> Option<Schema> {
    let node = Node::from_json(&serde_json::from_str(json).ok()?, Origin::NONE);
    Some((*super::compile(&node, &node, false).ok()?).clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_and_kind_of_the_table_loads() {
        assert!(INDEX.types.len() > 400 && INDEX.types.is_sorted_by_key(|known| known.name));
        for known in &INDEX.types {
            assert!(parse(known.json).is_some(), "{}", known.name);
        }
        assert!(kinds().iter().all(|kind| kind.ty().is_some()));
        assert!(version().starts_with("v1."));
    }
}
