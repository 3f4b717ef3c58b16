//! The fields of a kind that no template can read. A resource that sets one would lose it in
//! silence, so that is an error.

use opless_data::diagnostic::{Diagnostic, FaultKind, Report, quote, suggest};
use opless_data::node::Node;
use opless_kubernetes::schema::{Schema, with_defaults};
use smol_str::SmolStr;

use super::{PackKind, Written};
use crate::template::Reads;

/// As an entry of `ignored`, every field.
pub(super) const ALL: &str = "*";

/// What is unread in a map, or in each item of a list. Most kinds have nothing.
#[derive(Default)]
pub struct UnreadFields {
    /// Each with its default, as written and with the defaults inside it filled in.
    whole: Vec<(SmolStr, Vec<Node>)>,
    /// The fields that are read in part.
    within: Vec<(SmolStr, UnreadFields)>,
    /// The same for the values of a map that takes any key.
    values: Option<Box<UnreadFields>>,
}

/// Whether the schema itself says why no template needs to read a field.
pub(super) fn needs_no_reader(ty: &Schema) -> bool {
    if let Some(rules) = &ty.constraints {
        let is_marked = rules.is_unread || rules.ignored.is_some() || rules.unsupported.is_some();
        let has_one_value = rules.choices.len() == 1 || rules.max_size == Some(0);
        if is_marked || has_one_value {
            return true;
        }
    }
    // Kubernetes' own types have no marks, and some of them contain themselves.
    let is_closed = !ty.open && ty.additional.is_none() && !ty.properties.is_empty();
    ty.items.as_ref().is_some_and(|item| needs_no_reader(item))
        || (is_closed
            && ty.name.is_empty()
            && ty.properties.iter().all(|(_, field)| needs_no_reader(field)))
}

impl PackKind {
    /// Whether the field at `path`, which starts with the kind, is a part of every object or is
    /// listed under `ignored`.
    pub(super) fn excuses(&self, path: &str) -> bool {
        let field = path.split_once('.').map_or("", |(_, field)| field);
        matches!(field, "apiVersion" | "kind" | "metadata" | "status")
            || self.ignored.iter().any(|ignored| ignored.text == field || ignored.text == ALL)
    }
}

/// An error unless one of `schemas` has the field that an entry of `ignored` names.
pub(super) fn check_ignored<'a>(
    entry: &Written,
    schemas: impl Iterator<Item = &'a Schema>,
) -> Result<(), Diagnostic> {
    if entry.text == ALL {
        return Ok(());
    }
    let mut types: Vec<&Schema> = schemas.collect();
    for key in entry.text.split('.') {
        let holders: Vec<&Schema> = types.iter().map(|ty| item_of(ty)).collect();
        let field =
            |ty: &&'a Schema| if key == "*" { ty.additional.as_ref() } else { ty.property(key) };
        types = holders.iter().filter_map(field).map(|ty| &**ty).collect();
        if types.is_empty() {
            let error =
                Diagnostic::error(format!("the schema has no field {}", quote(&entry.text)));
            let near = suggest(key, holders.iter().flat_map(|ty| ty.property_names()));
            let form =
                || "write a path such as `spec.ports.name`, which passes through lists".into();
            return Err(error.at(entry.origin).hint(near.unwrap_or_else(form)));
        }
    }
    Ok(())
}

fn item_of(ty: &Schema) -> &Schema {
    ty.items.as_ref().map_or(ty, |item| item_of(item))
}

/// What templates read of one kind.
pub struct FieldReaders<'a> {
    pub kind: &'a PackKind,
    /// Those of its own pack.
    pub own: &'a Reads,
    /// Those of other packs, which look it up and do not know its schema.
    pub others: Vec<&'a Reads>,
}

impl FieldReaders<'_> {
    fn any(&self, test: impl Fn(&Reads) -> bool) -> bool {
        test(self.own) || self.others.iter().any(|reads| test(reads))
    }

    /// Empty for a kind that nothing reads at all. Its resources get a warning instead.
    pub fn unread(&self, ty: &Schema) -> UnreadFields {
        let name = &self.kind.kind;
        let is_read = !self.kind.templates.is_empty() || self.any(|it| it.kinds.contains(name));
        if !is_read || self.any(|reads| reads.has_any_kind) {
            return UnreadFields::default();
        }
        self.below(ty, name)
    }

    /// Whether a map that nothing reads may still be set, as with only an ignored field in it.
    fn is_judged_by_part(&self, ty: &Schema, path: &str) -> bool {
        let field = path.split_once('.').map_or("", |(_, field)| field);
        let is_below = |ignored: &Written| ignored.text.starts_with(&format!("{field}."));
        let mut parts = item_of(ty).properties.iter();
        !needs_no_reader(ty)
            && (field == "spec"
                || self.kind.ignored.iter().any(is_below)
                || parts.any(|(_, part)| part.name.is_empty() && needs_no_reader(part)))
    }

    fn below(&self, ty: &Schema, path: &str) -> UnreadFields {
        let mut unread = UnreadFields::default();
        if self.any(|reads| reads.wholes.contains(path)) {
            return unread;
        }
        let ty = item_of(ty);
        for (key, field) in &ty.properties {
            let path = format!("{path}.{key}");
            if self.kind.excuses(&path) {
                continue;
            } else if self.any(|reads| reads.parts.contains(path.as_str()))
                || self.is_judged_by_part(field, &path)
            {
                let within = Some(self.below(field, &path)).filter(|it| !it.is_empty());
                unread.within.extend(within.map(|within| (key.clone(), within)));
            } else if !needs_no_reader(field) {
                let filled = field.default.as_ref().map(|default| with_defaults(default, field));
                unread
                    .whole
                    .push((key.clone(), field.default.iter().cloned().chain(filled).collect()));
            }
        }
        let any_key = format!("{path}.*");
        if let (Some(value), []) = (&ty.additional, &ty.properties[..])
            && self.own.parts.contains(any_key.as_str())
            && !self.others.iter().any(|reads| reads.parts.contains(path))
            && !self.kind.excuses(&any_key)
        {
            unread.values = Some(Box::new(self.below(value, &any_key))).filter(|it| !it.is_empty());
        }
        unread
    }
}

impl UnreadFields {
    pub fn is_empty(&self) -> bool {
        self.whole.is_empty() && self.within.is_empty() && self.values.is_none()
    }

    /// Reports each that `node` sets. An export from a cluster states the defaults, so a field at
    /// its default says nothing; nor does an empty list.
    pub fn check(&self, node: &Node, pack: &str, report: &mut Report) {
        for item in node.items() {
            self.check(item, pack, report);
        }
        for entry in node.entries() {
            let value = &entry.node;
            if let Some((_, defaults)) = self.whole.iter().find(|(key, _)| *key == entry.key) {
                let is_empty = value.is_null() || (value.is_list() && value.is_empty());
                if !is_empty && !defaults.contains(value) {
                    let predicate =
                        format!("would have no effect: the pack `{pack}` never reads it");
                    let fault = report.add(FaultKind::UnknownField, value, predicate);
                    fault.hint("remove it; or if that is harmless, list it under the kind's `ignored` in pack.yaml");
                }
            }
            let within = self.within.iter().find(|(key, _)| *key == entry.key);
            if let Some(within) = within.map(|(_, it)| it).or(self.values.as_deref()) {
                within.check(value, pack, report);
            }
        }
    }
}
