//! `opless lint` for one pack: its templates against its schemas, and its schemas against its
//! templates.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::node::Node;
use opless_data::source::Sources;
use opless_kubernetes::object::{group_of, split_api_version};
use opless_kubernetes::schema::{KindSchema, Registry, Schema, Ty, table};

use super::compiled::CompiledKind;
use super::unread::needs_no_reader;
use super::{MANIFEST, Pack, PackKind};
use crate::template::{KindTypes, PackTypes, Reads, Survey};

impl Pack {
    /// The schema of one of its own kinds.
    pub(super) fn own_type(
        &self,
        kinds: &[CompiledKind],
        api_version: &str,
        kind: &str,
    ) -> Option<Ty> {
        let (group, version) = split_api_version(api_version);
        let (own, compiled) = self.kinds.iter().zip(kinds).find(|(own, _)| {
            own.kind == kind
                && own.group == group
                && own.versions.iter().any(|known| known == version)
        })?;
        // A lookup finds a resource as it is once converted.
        let index = own
            .conversion(version)
            .map_or(own.versions.iter().position(|known| known == version), |_| own.current());
        Some(compiled.schemas.get(index?)?.ty().clone())
    }

    /// The types that its templates see. `renders` is left empty, since only `lint` needs it.
    pub(super) fn types<'a>(
        &self,
        kinds: &'a [CompiledKind],
        type_of: &'a dyn Fn(&str, &str) -> Option<Ty>,
    ) -> PackTypes<'a> {
        let versions = self.kinds.iter().zip(kinds).flat_map(|(own, compiled)| {
            let typed = |(schema, converter): (&Arc<KindSchema>, &'a Option<_>)| KindTypes {
                kind: own.kind.clone(),
                ty: schema.ty().clone(),
                templates: if converter.is_some() {
                    converter.as_slice()
                } else {
                    &compiled.templates
                },
                converts: converter.is_some(),
            };
            let mut versions: Vec<_> = compiled.schemas.iter().zip(&compiled.converters).collect();
            versions.dedup_by(|again, first| Arc::ptr_eq(again.0, first.0));
            versions.into_iter().map(typed).collect::<Vec<_>>()
        });
        let observes = |all: &[super::Observes]| {
            all.iter()
                .map(|it| (it.api_version.clone(), it.kind.clone(), it.readable.clone()))
                .collect()
        };
        PackTypes {
            kinds: versions.collect(),
            // A library's fragments read the values of the pack that calls them.
            values: if self.kinds.is_empty() {
                KindSchema::unknown(None).ty().clone()
            } else {
                self.values_ty.clone()
            },
            observes: observes(&self.observes),
            others_observe: observes(&self.hazards_observe),
            renders: Vec::new(),
            type_of,
            slip: &|_, _| None,
        }
    }

    /// What its templates may read and give; `None` if they have errors.
    pub fn survey(&self, sources: &Sources) -> Option<&Survey> {
        let compiled = self.compiled(sources).ok()?;
        Some(compiled.survey.get_or_init(|| {
            let type_of = |version: &str, kind: &str| self.own_type(&compiled.kinds, version, kind);
            compiled.engine.survey(&self.types(&compiled.kinds, &type_of))
        }))
    }

    /// The kind that a lookup of this one is surely meant for.
    fn slip(&self, api_version: &str, kind: &str) -> Option<Diagnostic> {
        let group = group_of(api_version);
        let packs = [self].into_iter().chain(self.used.iter().map(|used| &**used));
        let expanded = packs.flat_map(|pack| &pack.kinds).map(|it| (&*it.group, &*it.kind));
        let rendered = self.renders.iter().map(|it| (&*it.api_version.text, &*it.kind.text));
        let observed = self.observes.iter().map(|it| (&*it.api_version, &*it.kind));
        let builtin = table::kinds().iter().map(|it| (it.api_version, it.kind));
        let others = rendered.chain(observed).chain(builtin);
        let known: Vec<_> =
            expanded.chain(others.map(|(version, kind)| (group_of(version), kind))).collect();
        if known.contains(&(group, kind)) {
            return None;
        }
        let distance =
            |a: &str, b: &str| strsim::osa_distance(&a.to_lowercase(), &b.to_lowercase());
        let (meant_group, meant) =
            known.iter().find(|known| distance(group, known.0) + distance(kind, known.1) <= 1)?;
        let message = format!("there is no kind {} in {}", quote(kind), quote(api_version));
        let meant =
            if *meant == kind { format!("the group `{meant_group}`") } else { quote(meant) };
        Some(
            Diagnostic::error(message)
                .hint(format!("did you mean {meant}?"))
                .hint("if it is a kind of its own, list its CRD under `schemas` in opless.yaml"),
        )
    }

    /// All that is wrong with the pack. `registry` has the schemas that its project knows.
    pub fn lint(&self, sources: &Sources, registry: &Registry) -> Diagnostics {
        let compiled = match self.compiled(sources) {
            Ok(compiled) => compiled,
            Err(errors) => return errors.clone(),
        };
        let known = |api_version: &str, kind: &str| {
            let used = self.used_schema(api_version, kind, sources);
            used.or_else(|| registry.get(api_version, kind)).map(|schema| schema.ty().clone())
        };
        let type_of = |api_version: &str, kind: &str| {
            self.own_type(&compiled.kinds, api_version, kind).or_else(|| known(api_version, kind))
        };
        let slip = |api_version: &str, kind: &str| {
            type_of(api_version, kind).is_none().then(|| self.slip(api_version, kind))?
        };
        let mut types = PackTypes { slip: &slip, ..self.types(&compiled.kinds, &type_of) };
        for (entry, own) in self.renders.iter().zip(&compiled.renders) {
            let api_version = entry.api_version.text.clone();
            let kind = entry.kind.text.clone();
            let ty = known(&api_version, &kind).or_else(|| Some(own.as_ref()?.ty().clone()));
            let has_inner = !compiled.inner_templates.is_empty();
            let ty = ty.or_else(|| has_inner.then(|| type_of(&api_version, &kind))?);
            types.renders.push((
                api_version,
                kind,
                ty.unwrap_or_else(|| KindSchema::unknown(None).ty().clone()),
            ));
        }
        let (mut found, reads) = compiled.engine.lint(&types);
        // After an error, a field may be unread only because a template misspells it.
        if found.is_empty()
            && let Some(reads) = reads
        {
            let mut unread = Unread { reads: &reads, found: &mut found };
            for (own, kind) in self.kinds.iter().zip(&compiled.kinds) {
                // A kind with no template is there to be looked up, also by other packs. One with
                // `when` goes to the cluster too. Of a CRD, a pack may support a part.
                if own.templates.is_empty() || own.is_conditional() || kind.is_from_crd {
                    continue;
                }
                for schema in distinct(&kind.schemas) {
                    unread.fields(own, schema.ty(), &schema.written, &schema.document, &own.kind);
                }
            }
            unread.values(&self.defaults, "values");
        }
        found.extend(self.unused_files());
        found
    }
}

fn distinct(schemas: &[Arc<KindSchema>]) -> impl Iterator<Item = &Arc<KindSchema>> {
    schemas.chunk_by(Arc::ptr_eq).map(|same| &same[0])
}

struct Unread<'a> {
    reads: &'a Reads,
    found: &'a mut Diagnostics,
}

const UNREAD_HINT: &str = "use it or remove it; or mark it with `x-opless-unread: true` if \
    setting it is harmless, or with `x-opless-ignored: WHY` to warn each user who sets it";

impl Unread<'_> {
    /// `written` is the text of `ty`, in `document`.
    fn fields(
        &mut self,
        kind: &PackKind,
        ty: &Schema,
        written: &Node,
        document: &Node,
        path: &str,
    ) {
        if self.reads.wholes.contains(path) || !ty.name.is_empty() {
            return;
        }
        let written = match written["$ref"].text().strip_prefix("#/") {
            Some(pointer) => pointer.split('/').fold(document, |node, key| &node[key]),
            None => written,
        };
        if let Some(item) = &ty.items {
            self.fields(kind, item, &written["items"], document, path);
        }
        let any_key = format!("{path}.*");
        if let Some(value) = &ty.additional
            && self.reads.parts.contains(any_key.as_str())
        {
            self.fields(kind, value, &written["additionalProperties"], document, &any_key);
        }
        for (key, field) in &ty.properties {
            let below = format!("{path}.{key}");
            if kind.excuses(&below) || needs_no_reader(field) {
                continue;
            }
            if self.reads.parts.contains(below.as_str()) {
                self.fields(kind, field, &written["properties"][key.as_str()], document, &below);
            } else if let Some((kind, name)) = below.split_once('.') {
                let at =
                    written["properties"].entry(key).map_or(written.origin, |entry| entry.origin);
                let warning =
                    Diagnostic::warning(format!("no template reads `{name}` of {kind}")).at(at);
                self.found.push(warning.hint(UNREAD_HINT));
            }
        }
    }

    fn values(&mut self, defaults: &Node, path: &str) {
        if self.reads.wholes.contains(path) {
            return;
        }
        for entry in defaults.entries() {
            let below = format!("{path}.{}", entry.key);
            if self.reads.parts.contains(below.as_str()) {
                self.values(&entry.node, &below);
            } else {
                let warning =
                    Diagnostic::warning(format!("no template reads `{below}`")).at(entry.origin);
                self.found.push(warning.hint(format!("use it, or remove it from {MANIFEST}")));
            }
        }
    }
}
