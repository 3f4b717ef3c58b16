//! Kubernetes' own kinds and types, from the tables that `scripts/generate-schema-table` writes.
//!
//! Start-up only finds the lines of the default release. A type is parsed when something first
//! walks it, and another release is indexed when something first asks for it.

use std::fmt;
use std::sync::OnceLock;

use opless_data::node::Node;
use opless_data::source::Origin;

use super::{Release, Schema, Ty};
use crate::object::group_of;

const TABLE: &str = include_str!("kubernetes.tsv");
/// Lines like those of [`TABLE`], each after the first and the last release that it holds for.
const RELEASES: &str = include_str!("releases.tsv");

#[derive(Clone, Copy)]
pub struct TypeIndex(&'static Type);

impl TypeIndex {
    pub(super) fn release(self) -> Release {
        self.0.release
    }
}

impl fmt::Debug for TypeIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name)
    }
}

/// A kind that an API server serves without any CRD.
#[derive(Debug)]
pub struct BuiltinKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    type_name: &'static str,
    release: Release,
}

impl BuiltinKind {
    pub fn ty(&self) -> Option<Ty> {
        named_in(self.release, self.type_name)
    }
}

struct Type {
    name: &'static str,
    json: &'static str,
    release: Release,
    parsed: OnceLock<Box<Schema>>,
}

#[derive(Default)]
struct Table {
    kinds: Vec<BuiltinKind>,
    /// Sorted by name.
    types: Vec<Type>,
}

fn lines(text: &'static str) -> impl Iterator<Item = &'static str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes())
        .map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim_end_matches('\r'))
}

impl Table {
    fn of(release: Release) -> &'static Table {
        static TABLES: [OnceLock<Table>; Release::COUNT] =
            [const { OnceLock::new() }; Release::COUNT];
        TABLES[release.index()].get_or_init(|| {
            if release == Release::DEFAULT {
                return Table::read(lines(TABLE), release);
            }
            let dated = || {
                lines(RELEASES).filter_map(|line| {
                    let (first, (last, line)) =
                        line.split_once('\t').and_then(|(a, b)| Some((a, b.split_once('\t')?)))?;
                    Some((first.parse::<u8>().ok()?..=last.parse().ok()?, line))
                })
            };
            let own =
                dated().filter(|(range, _)| range.contains(&release.minor())).map(|(_, line)| line);
            let not_everywhere: Vec<_> =
                dated().map(|(_, line)| line).filter(|line| line.starts_with("kind")).collect();
            let mut table = Table::read(
                own.chain(lines(TABLE).filter(|line| !not_everywhere.contains(line))),
                release,
            );
            table.types.sort_by_key(|known| known.name);
            table.types.dedup_by_key(|known| known.name);
            table
        })
    }

    fn read(lines: impl Iterator<Item = &'static str>, release: Release) -> Table {
        let mut table = Table::default();
        for line in lines {
            if let Some((name, json)) =
                line.strip_prefix("type\t").and_then(|rest| rest.split_once('\t'))
            {
                table.types.push(Type { name, json, release, parsed: OnceLock::new() });
            } else if let ["kind", api_version, kind, plural, scope, type_name] =
                line.split('\t').collect::<Vec<_>>()[..]
            {
                let namespaced = scope == "Namespaced";
                table.kinds.push(BuiltinKind {
                    api_version,
                    kind,
                    plural,
                    namespaced,
                    type_name,
                    release,
                });
            }
        }
        table
    }
}

/// The patch release that the default table describes, such as `v1.34.3`.
pub fn version() -> &'static str {
    TABLE.split([' ', ',']).nth(2).unwrap_or("")
}

/// Those of the default release, whichever one a project sets. So nothing that is named after them
/// depends on it.
pub fn kinds() -> &'static [BuiltinKind] {
    kinds_in(Release::DEFAULT)
}

pub fn kinds_in(release: Release) -> &'static [BuiltinKind] {
    &Table::of(release).kinds
}

pub fn kind(api_version: &str, kind: &str) -> Option<&'static BuiltinKind> {
    kind_in(Release::DEFAULT, api_version, kind)
}

pub fn kind_in(release: Release, api_version: &str, kind: &str) -> Option<&'static BuiltinKind> {
    kinds_in(release).iter().find(|known| known.kind == kind && known.api_version == api_version)
}

/// The kind in any version of `group`.
pub fn kind_in_group(group: &str, kind: &str) -> Option<&'static BuiltinKind> {
    kinds().iter().find(|known| known.kind == kind && group_of(known.api_version) == group)
}

/// The type called `name`, such as `io.k8s.api.core.v1.EnvVar`. The types of another release refer
/// to each other with that release in front: `1.29@io.k8s.api.core.v1.EnvVar`.
pub fn named(name: &str) -> Option<Ty> {
    match name.split_once('@') {
        Some((release, name)) => named_in(Release::parse(release)?, name),
        None => named_in(Release::DEFAULT, name),
    }
}

pub fn named_in(release: Release, name: &str) -> Option<Ty> {
    let types = &Table::of(release).types;
    types
        .binary_search_by(|known| known.name.cmp(name))
        .ok()
        .map(|index| Ty::Builtin(TypeIndex(&types[index])))
}

pub fn type_names() -> impl Iterator<Item = &'static str> {
    Table::of(Release::DEFAULT).types.iter().map(|known| known.name)
}

pub fn object_meta() -> Ty {
    named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")
        .unwrap_or_else(|| Schema::default().into())
}

pub(super) fn schema(TypeIndex(known): TypeIndex) -> &'static Schema {
    known.parsed.get_or_init(|| {
        Box::new(Schema { name: known.name, ..parse(known, false).unwrap_or_default() })
    })
}

fn parse(known: &Type, strict: bool) -> Option<Schema> {
    const REFERENCE: &str = r#""$ref":""#;
    let json = match known.release {
        Release::DEFAULT => serde_json::from_str(known.json),
        release => {
            serde_json::from_str(&known.json.replace(REFERENCE, &format!("{REFERENCE}{release}@")))
        }
    };
    let node = Node::from_json(&json.ok()?, Origin::NONE);
    Some((*super::compile(&node, &node, strict).ok()?).clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_and_kind_of_each_release_loads() {
        for release in Release::all() {
            let table = Table::of(release);
            assert!(table.types.len() > 400 && table.types.is_sorted_by_key(|known| known.name));
            for known in &table.types {
                assert!(parse(known, true).is_some(), "{} in {release}", known.name);
            }
            assert!(table.kinds.len() > 50 && table.kinds.iter().all(|kind| kind.ty().is_some()));
        }
        assert!(version().starts_with(&format!("v{}.", Release::DEFAULT)));
        let listed = RELEASES.lines().next().unwrap().matches("v1.").count();
        assert_eq!(listed, Release::COUNT);
    }
}
