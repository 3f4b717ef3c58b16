//! Checks what a template gives against the types of the kinds that its pack renders.

use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::limits;
use opless_data::source::Origin;
use opless_kubernetes::schema::{Schema, Shape};
use smol_str::SmolStr;

use super::Checker;
use super::fields::name;
use super::types::{Record, TypeKind, ValueType};

fn fits(given: Shape, wanted: Shape) -> bool {
    use Shape::*;
    match (given, wanted) {
        (Any, _) | (_, Any) => true,
        (Integer | Number | IntOrString | Quantity, Integer | Number | IntOrString | Quantity) => {
            true
        }
        (String, IntOrString | Quantity) | (IntOrString | Quantity, String) => true,
        _ => given == wanted,
    }
}

/// The kinds of the manifests in `documents`, if they are all known.
fn kinds_in(documents: &ValueType) -> Option<Vec<SmolStr>> {
    let of_one = |kind: &TypeKind| match kind {
        TypeKind::List(item) => kinds_in(item),
        TypeKind::Record(manifest) if manifest.merged.is_empty() => {
            manifest.field("kind")?.texts().filter(|kinds| kinds.iter().all(|it| it != "List"))
        }
        TypeKind::Unset | TypeKind::Null => Some(Vec::new()),
        _ => None,
    };
    Some(documents.kinds.iter().map(of_one).collect::<Option<Vec<_>>>()?.concat())
}

impl Checker<'_> {
    /// Notes which kinds the template numbered `file` gives.
    pub(super) fn note_kinds(&mut self, file: usize, documents: &ValueType) {
        let known = self.gives.entry(file).or_insert_with(|| Some(Default::default()));
        match (known.as_mut(), kinds_in(documents)) {
            (Some(known), Some(kinds)) => known.extend(kinds),
            _ => *known = None,
        }
    }

    /// `documents` is the type of a manifest, or of a list of them.
    pub(super) fn documents(&mut self, documents: &ValueType) {
        self.use_whole(documents);
        if !self.is_thorough {
            return;
        }
        let mut pending: Vec<&TypeKind> = documents.kinds.iter().collect();
        while let Some(kind) = pending.pop()
            && self.spend()
        {
            match kind {
                TypeKind::List(item) => pending.extend(&item.kinds),
                TypeKind::Tuple(items) => pending.extend(items.iter().flat_map(|item| &item.kinds)),
                TypeKind::Record(list)
                    if list
                        .field("kind")
                        .and_then(ValueType::constant)
                        .is_some_and(|kind| kind == "List") =>
                {
                    pending.extend(list.field("items").iter().flat_map(|items| &items.kinds));
                }
                TypeKind::Record(manifest) => self.manifest(manifest),
                _ => {}
            }
        }
    }

    fn manifest(&mut self, manifest: &Record) {
        let version = manifest.field("apiVersion");
        let kind = manifest.field("kind");
        if (version.is_some() && manifest.lacks("kind"))
            || (kind.is_some() && manifest.lacks("apiVersion"))
        {
            let lacking = if kind.is_none() { "kind" } else { "apiVersion" };
            return self.judge(
                manifest.origin,
                "kind",
                Some(Diagnostic::error(format!("this manifest has no `{lacking}`"))),
            );
        }
        self.hit(manifest.origin, "kind");
        let at = manifest
            .fields
            .iter()
            .find(|(key, ..)| key == "kind")
            .map_or(manifest.origin, |(_, at, _)| *at);
        let pack = self.pack;
        let versions = version.and_then(ValueType::texts);
        for kind in kind.and_then(ValueType::texts).into_iter().flatten() {
            let is_meant =
                |version| versions.as_ref().is_none_or(|versions| versions.contains(version));
            let listed: Vec<_> = pack
                .renders
                .iter()
                .filter(|(version, known, _)| *known == kind && is_meant(version))
                .collect();
            let version =
                versions.iter().flatten().next().map_or("…", |version| version.as_str());
            let error = Diagnostic::error(format!(
                "the pack does not list {version} {kind} under `renders`"
            ));
            let error = error.hint(format!(
                "add `{{apiVersion: {version}, kind: {kind}}}` to `renders` in pack.yaml"
            ));
            self.judge(at, &kind, listed.is_empty().then_some(error));
            for (.., ty) in listed {
                self.record(manifest, ty, 0);
            }
        }
    }

    fn record(&mut self, record: &Record, ty: &Schema, depth: usize) {
        for (key, at, value) in record.fields.iter().filter(|(key, ..)| !key.starts_with('$')) {
            let error = (!ty.allows(key)).then(|| {
                let holder = if ty.name.is_empty() {
                    "here".to_owned()
                } else {
                    format!("of {}", ty.short_name())
                };
                Diagnostic::error(format!("{} is not a field {holder}", quote(key)))
                    .maybe_hint(suggest(key, ty.property_names()))
            });
            self.judge(*at, "key", error);
            if let Some(field) = ty.field(key) {
                self.value(value, field, &quote(key), *at, depth + 1);
            }
        }
        if let (Some(rest), Some(field), []) = (&record.rest, &ty.additional, &ty.properties[..]) {
            self.value(rest, field, "each value", record.origin, depth + 1);
        }
    }

    /// A value is wrong only if nothing that it may be fits.
    fn value(&mut self, value: &ValueType, ty: &Schema, what: &str, at: Origin, depth: usize) {
        let kinds: Vec<&TypeKind> = value
            .kinds
            .iter()
            .filter(|kind| !matches!(kind, TypeKind::Unset | TypeKind::Null))
            .collect();
        let Some(first) = kinds.first() else { return };
        if depth >= limits::NESTING || !self.spend() {
            return;
        }
        let choices = ty.constraints.as_ref().map_or(&[][..], |constraints| &constraints.choices);
        let is_choice = |text: &str| {
            choices.is_empty() || text.is_empty() || choices.iter().any(|it| it.text() == text)
        };
        let error = match value.constant() {
            _ if !kinds.iter().any(|kind| fits(kind.shape(), ty.shape)) => {
                let error = Diagnostic::error(format!(
                    "{what} must be {}, and this is {}",
                    name(ty.shape),
                    first.name()
                ));
                let is_scalar = !matches!(first.shape(), Shape::Object | Shape::Array);
                Some(error.maybe_hint(
                    (ty.shape == Shape::String && is_scalar).then(|| "put it in quotes".to_owned()),
                ))
            }
            Some(text) if !is_choice(text) => {
                let error = Diagnostic::error(format!("{what} cannot be {}", quote(text)));
                Some(error.maybe_hint(suggest(text, choices.iter().map(|choice| choice.text()))))
            }
            _ => None,
        };
        self.judge(at, what, error);
        for kind in kinds.iter().filter(|kind| fits(kind.shape(), ty.shape)) {
            match (kind, &ty.items) {
                (TypeKind::Record(record), _) => self.record(record, ty, depth),
                (TypeKind::List(_) | TypeKind::Tuple(_) | TypeKind::Input(_), Some(items)) => {
                    let item = self.item(&ValueType::from(TypeKind::clone(kind)), None);
                    self.value(&item, items, &format!("an item of {what}"), at, depth + 1);
                }
                _ => {}
            }
        }
    }
}
