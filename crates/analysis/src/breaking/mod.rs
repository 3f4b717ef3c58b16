//! What a new version of a pack refuses that the old one took: resources, and values.

mod schema;

use std::sync::Arc;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_data::source::Sources;
use opless_engine::pack::Pack;
use opless_kubernetes::schema::{KindSchema, Schema, Shape};

use self::schema::SchemaSide;

pub struct Break {
    /// `example.com/v1 App`, `values` or `pack`.
    pub subject: String,
    /// Empty for the subject as a whole.
    pub field: String,
    /// Completes a sentence that starts with the field.
    pub change: String,
}

/// Each `GROUP/VERSION KIND` that a pack takes, with the schema of a resource that is written in
/// that version.
fn served<'a>(
    pack: &'a Pack,
    sources: &Sources,
) -> Result<Vec<(String, &'a Arc<KindSchema>)>, Diagnostics> {
    let compiled = pack.compiled(sources).map_err(Clone::clone)?;
    let kinds = pack.kinds.iter().zip(&compiled.kinds).flat_map(|(kind, compiled)| {
        let names =
            kind.versions.iter().map(|version| format!("{}/{version} {}", kind.group, kind.kind));
        names.zip(&compiled.schemas)
    });
    Ok(kinds.collect())
}

/// Each version of a kind is compared with itself, so a new version beside it breaks nothing.
pub fn between(old: &Pack, new: &Pack, sources: &Sources) -> Result<Vec<Break>, Diagnostics> {
    let mut breaks = Vec::new();
    let mut add = |subject: &str, changes: Vec<(String, String)>| {
        breaks.extend(changes.into_iter().map(|(field, change)| Break {
            subject: subject.to_owned(),
            field,
            change,
        }));
    };
    let whole = |change: &str| vec![(String::new(), change.to_owned())];
    if old.name != new.name {
        add("pack", whole(&format!("is now called `{}`, and no longer `{}`", new.name, old.name)));
    }
    let now = served(new, sources)?;
    for (subject, before) in served(old, sources)? {
        let Some((_, after)) = now.iter().find(|(name, _)| *name == subject) else {
            add(&subject, whole("is gone"));
            continue;
        };
        if before.namespaced != after.namespaced {
            add(&subject, whole("has another scope"));
        }
        let [before, after] =
            [before, *after].map(|kind| SchemaSide::new(kind.ty(), &kind.written, Node::default()));
        add(&subject, schema::compare(&before, &after));
    }
    let none = Schema { shape: Shape::Object, ..Schema::default() };
    let unwritten = Node::default();
    let [before, after] = [old, new].map(|pack| match &pack.values_schema {
        Some(written) => SchemaSide::new(&pack.values_ty, written, pack.defaults.clone()),
        None if pack.defaults.is_empty() => SchemaSide::new(&none, &unwritten, Node::default()),
        None => SchemaSide::new(&pack.values_ty, &unwritten, pack.defaults.clone()),
    });
    add("values", schema::compare(&before, &after));
    Ok(breaks)
}
