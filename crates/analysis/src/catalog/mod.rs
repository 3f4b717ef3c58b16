//! What a project's packs offer: their kinds, fields and values, for people, for editors and for
//! API servers.

pub mod export;
pub mod listing;

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::source::Sources;
use opless_engine::pack::{Builtin, Pack, PackKind};
use opless_kubernetes::schema::KindSchema;

/// A kind that a pack expands.
pub struct OfferedKind<'a> {
    pub pack: &'a Pack,
    pub stated: &'a PackKind,
    /// In the order of its versions.
    pub schemas: &'a [Arc<KindSchema>],
}

impl OfferedKind<'_> {
    /// Each version with its schema.
    pub fn versions(&self) -> impl Iterator<Item = (&str, &Arc<KindSchema>)> {
        self.stated.versions.iter().map(|version| version.as_str()).zip(self.schemas)
    }

    pub fn is_namespaced(&self) -> bool {
        self.schemas.iter().all(|schema| schema.namespaced != Some(false))
    }
}

/// The kinds that `name` selects: one as `KIND` or `KIND.GROUP` in any letter case, or else all of
/// a pack's. Without a name, every kind.
pub fn select<'a>(
    packs: &'a [Arc<Pack>],
    sources: &Arc<Sources>,
    name: Option<&str>,
) -> Result<Vec<OfferedKind<'a>>, Diagnostics> {
    let is_called = |kind: &PackKind, name: &str| {
        name.eq_ignore_ascii_case(&kind.kind)
            || name.eq_ignore_ascii_case(&format!("{}.{}", kind.kind, kind.group))
    };
    let all = || {
        packs.iter().flat_map(|pack| pack.kinds.iter().enumerate().map(move |kind| (&**pack, kind)))
    };
    let names_a_kind = name.is_some_and(|name| all().any(|(_, (_, kind))| is_called(kind, name)));
    let mut kinds = Vec::new();
    for (pack, (index, stated)) in all() {
        if name.is_none_or(
            |name| if names_a_kind { is_called(stated, name) } else { pack.name == name },
        ) {
            let compiled = pack.compiled(sources).map_err(Clone::clone)?;
            kinds.push(OfferedKind { pack, stated, schemas: &compiled.kinds[index].schemas });
        }
    }
    match name {
        Some(name) if kinds.is_empty() => Err(unknown_name(packs, name).into()),
        _ => Ok(kinds),
    }
}

fn unknown_name(packs: &[Arc<Pack>], name: &str) -> Diagnostic {
    let known = packs.iter().flat_map(|pack| &pack.kinds).map(|kind| kind.kind.as_str());
    let error = Diagnostic::error(format!("the project has no kind or pack {}", quote(name)))
        .maybe_hint(suggest(name, known));
    if Builtin::all().any(|builtin| packs.iter().all(|pack| pack.name != builtin.name())) {
        return error
            .hint("for a built-in pack that the project leaves out, pass `--packs builtin:NAME`");
    }
    error
}
