//! The costly part of a pack: its schemas and templates, compiled.

use std::sync::{Arc, OnceLock};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::node::Node;
use opless_data::source::{Origin, Role, Source, Sources};
use opless_data::yaml;
use opless_kubernetes::object::split_api_version;
use opless_kubernetes::schema::{Crd, KindSchema, is_crd};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Pack, PackKind, Written, unread};
use crate::template::{Engine, Survey, TemplateFile};

pub struct Compiled {
    pub engine: Arc<Engine>,
    /// In the order of the pack's kinds.
    pub kinds: Vec<CompiledKind>,
    /// In the order of `renders`: the schema that the entry names, if any.
    pub renders: Vec<Option<Arc<KindSchema>>>,
    /// The numbers of the templates that have `inner: true`.
    pub inner_templates: Vec<usize>,
    /// See [`Pack::survey`].
    pub(super) survey: OnceLock<Survey>,
}

#[derive(Clone)]
pub struct CompiledKind {
    /// In the order of the kind's versions.
    pub schemas: Vec<Arc<KindSchema>>,
    /// The engine's number of each template, and of its `each` expression.
    pub templates: Vec<(usize, Option<usize>)>,
    /// The numbers of those that have `shared: true`.
    pub shared: Vec<usize>,
    /// Whether its schema is a CRD, which may have far more fields than the pack reads.
    pub(super) is_from_crd: bool,
    /// In the order of the kind's versions: the template that converts it, if one does.
    pub converters: Vec<Option<(usize, Option<usize>)>>,
}

impl Compiled {
    pub(super) fn new(pack: &Pack, sources: &Sources) -> Result<Compiled, Diagnostics> {
        let mut compiler = Compiler {
            pack,
            sources,
            schema_files: FxHashMap::default(),
            templates: Vec::new(),
            inner_templates: Vec::new(),
            errors: Vec::new(),
        };
        for name in pack.files.templates() {
            compiler.template(&Written { text: name.into(), origin: Origin::NONE });
        }
        let kinds: Vec<_> = pack.kinds.iter().map(|kind| compiler.kind(kind)).collect();
        let renders = pack.renders.iter().map(|entry| {
            compiler.schema(
                entry.schema.as_ref()?,
                &entry.api_version.text,
                &entry.kind.text,
                entry.namespaced,
            )
        });
        let renders = renders.collect();
        let Compiler { mut templates, mut errors, inner_templates, .. } = compiler;
        pack.add_used_templates(&mut templates, sources);
        let mut engine = match Engine::new(templates) {
            Ok(engine) if errors.is_empty() => engine,
            Ok(_) => return Err(errors),
            Err(more) => {
                errors.extend(more);
                return Err(errors);
            }
        };
        // A built-in pack is linted by the tests, and not again at every start.
        let mut survey = OnceLock::new();
        if !pack.is_builtin {
            let type_of = |api_version: &str, kind: &str| pack.own_type(&kinds, api_version, kind);
            let (checked, found) = engine.refusing_misspelt(&pack.types(&kinds, &type_of))?;
            (engine, survey) = (checked, found.into());
        }
        engine.passwords = sources.passwords.clone();
        Ok(Compiled { engine: Arc::new(engine), kinds, renders, inner_templates, survey })
    }
}

struct Compiler<'a> {
    pack: &'a Pack,
    sources: &'a Sources,
    /// The documents of each file; `None` if it could not be read.
    schema_files: FxHashMap<SmolStr, Option<Vec<Node>>>,
    templates: Vec<TemplateFile>,
    inner_templates: Vec<usize>,
    errors: Diagnostics,
}

impl Compiler<'_> {
    fn read(&self, name: &Written, role: Role) -> Result<Arc<Source>, Diagnostic> {
        let file = name.file();
        let label = self.pack.files.label(file);
        match self.pack.files.text(file) {
            Ok(text) => Ok(self.sources.add(label, role, text)),
            Err(why) => {
                Err(Diagnostic::error(format!("cannot read {label}: {why}")).at(name.origin))
            }
        }
    }

    fn kind(&mut self, kind: &PackKind) -> CompiledKind {
        let mut converters = Vec::new();
        for version in &kind.versions {
            let file = kind
                .conversion(version)
                .and_then(|conversion| self.entry_template(&conversion.template));
            converters.push(file.map(|file| (file, None)));
        }
        let schemas = self.schemas(kind);
        for entry in kind.ignored.iter().filter(|_| !schemas.is_empty()) {
            let types = schemas.iter().map(|schema| &**schema.ty());
            self.errors.extend(unread::check_ignored(entry, types).err());
        }
        let mut templates = Vec::new();
        let mut shared = Vec::new();
        for entry in &kind.templates {
            let Some(file) = self.entry_template(&entry.file) else { continue };
            templates.push((file, entry.each.as_ref().map(|each| self.expression(each))));
            shared.extend(entry.is_shared.then_some(file));
            self.inner_templates.extend(entry.is_inner.then_some(file));
        }
        let is_from_crd = self.holds_crd(&kind.schema);
        CompiledKind { schemas, converters, templates, shared, is_from_crd }
    }

    /// The schema of each version of `kind`.
    fn schemas(&mut self, kind: &PackKind) -> Vec<Arc<KindSchema>> {
        let mut schemas = Vec::new();
        let mut current = None;
        for version in &kind.versions {
            let api_version = format!("{}/{version}", kind.group);
            if let Some(conversion) = kind.conversion(version) {
                schemas.extend(self.schema(
                    &conversion.schema,
                    &api_version,
                    &kind.kind,
                    kind.namespaced,
                ));
                continue;
            }
            // A CRD has a schema for each version. A plain schema serves them all, and is compiled
            // once.
            if current.is_none() || self.holds_crd(&kind.schema) {
                current = self.schema(&kind.schema, &api_version, &kind.kind, kind.namespaced);
            }
            schemas.extend(current.clone());
        }
        if !kind.conversions.is_empty()
            && schemas.iter().any(|schema| schema.namespaced != schemas[0].namespaced)
        {
            let error = Diagnostic::error(format!("the versions of {} differ in scope", kind.kind));
            self.errors.push(error.at(kind.origin).hint("state the kind's `scope`"));
        }
        schemas
    }

    fn holds_crd(&mut self, file: &Written) -> bool {
        self.documents(file).is_some_and(|documents| documents.iter().any(is_crd))
    }

    /// The number of a template that `pack.yaml` names.
    fn entry_template(&mut self, name: &Written) -> Option<usize> {
        let file = self.template(name)?;
        self.templates[file].is_entry = true;
        Some(file)
    }

    /// The number of a new template that gives the value of `expression`.
    fn expression(&mut self, expression: &Written) -> usize {
        let number = self.templates.len();
        self.templates.push(TemplateFile::expression(&expression.text, expression.origin, number));
        number
    }

    /// The number of the template called `name`, which must be among the pack's files.
    fn template(&mut self, name: &Written) -> Option<usize> {
        let file = name.file();
        if let Some(known) = self.templates.iter().position(|template| template.name == file) {
            return Some(known);
        }
        let source = if self.pack.files.names.iter().any(|known| known == file) {
            self.read(name, Role::Template)
        } else {
            let error =
                Diagnostic::error(format!("the pack has no template {}", quote(&name.text)))
                    .at(name.origin);
            Err(error.maybe_hint(suggest(file, self.pack.files.templates())))
        };
        let source = source.map_err(|error| self.errors.push(error)).ok()?;
        self.templates.push(TemplateFile::new(file, &source.text, source.start));
        Some(self.templates.len() - 1)
    }

    fn documents(&mut self, name: &Written) -> Option<Vec<Node>> {
        if !self.schema_files.contains_key(&name.text) {
            let documents = self
                .read(name, Role::Pack)
                .and_then(|source| yaml::read(&source.text, source.start));
            let with_used = |document| self.pack.with_used_schemas(document, self.sources);
            let documents = documents
                .and_then(|all| all.into_iter().map(with_used).collect::<Result<Vec<_>, _>>());
            let documents = documents.map_err(|error| self.errors.push(error)).ok();
            self.schema_files.insert(name.text.clone(), documents);
        }
        self.schema_files.get(&name.text)?.clone()
    }

    /// The schema in `file` for one version of a kind. `scope` is whether `pack.yaml` calls the
    /// kind namespaced.
    fn schema(
        &mut self,
        file: &Written,
        api_version: &str,
        kind: &str,
        scope: Option<bool>,
    ) -> Option<Arc<KindSchema>> {
        let (group, version) = split_api_version(api_version);
        let documents = self.documents(file)?;
        let schema = match documents.as_slice() {
            [written] if !is_crd(written) => {
                KindSchema::strict(written, written, scope.unwrap_or(true))
            }
            _ => match served(&documents, group, version, kind) {
                Some((namespaced, written)) => {
                    KindSchema::strict(written, written, scope.unwrap_or(namespaced))
                }
                None => {
                    let name = quote(&file.text);
                    let message = format!(
                        "{name} holds neither one schema nor a CRD that serves \
                             {group}/{version} {kind}"
                    );
                    Err(Diagnostic::error(message).at(file.origin).into())
                }
            },
        };
        schema.map(Arc::new).map_err(|errors| self.errors.extend(errors)).ok()
    }
}

/// From the CRDs among `documents`: whether the kind is namespaced, and the schema of that version.
fn served<'a>(
    documents: &'a [Node],
    group: &str,
    version: &str,
    kind: &str,
) -> Option<(bool, &'a Node)> {
    let crds = documents.iter().filter(|document| is_crd(document)).map(Crd);
    crds.filter(|crd| crd.group() == group && crd.kind() == kind).find_map(|crd| {
        let (_, written) = crd.versions().find(|(name, _)| *name == version)?;
        Some((crd.namespaced(), written))
    })
}
