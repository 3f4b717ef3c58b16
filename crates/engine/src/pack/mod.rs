//! A pack: the schemas and templates that expand some kinds of resource.
//!
//! Loading parses only `pack.yaml`. The rest is compiled when first needed, so unused built-in
//! packs cost next to nothing.

mod builtin;
mod chart_release;
mod compiled;
mod condition;
mod definition;
mod files;
mod hazards;
mod lint;
pub mod release;
pub mod remote;
mod shared;
mod unread;
mod unused;
pub mod uses;
mod values;
mod values_schema;

use std::sync::{Arc, OnceLock};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Origin, Role, Sources};
use opless_data::yaml;
use opless_kubernetes::object::group_of;
use opless_kubernetes::schema::Ty;
use sha2::{Digest, Sha256};
use smol_str::SmolStr;

pub use builtin::Builtin;
pub use chart_release::{is_chart_release, names_chart_release};
pub use compiled::Compiled;
pub use definition::{Observes, PackKind, Renders, Written};
pub use files::PackFolder;
pub use remote::{Location, Pick, Remote};
pub use unread::{FieldReaders, UnreadFields};
pub use uses::Misfit;
pub use values::type_of as type_of_value;

use self::files::PackFiles;
use crate::formats;
use crate::snapshot::Query;

pub const MANIFEST: &str = "pack.yaml";

/// A copy shares the files and what is compiled of them, and has values of its own.
#[derive(Clone)]
pub struct Pack {
    pub name: SmolStr,
    pub is_builtin: bool,
    /// Whether, in a fleet, its templates may render into other clusters and look into them.
    pub is_cross_cluster: bool,
    /// Where its name is written.
    pub origin: Origin,
    pub description: Option<SmolStr>,
    pub release: release::PackRelease,
    /// The packs that `release.uses` names, without the project's values; and the one for charts, if
    /// it gives a ChartRelease.
    pub used: Vec<Arc<Pack>>,
    pub kinds: Vec<PackKind>,
    pub observes: Vec<Observes>,
    /// What its `hazards` may look up: `observes`, and `hazardsObserve` too.
    hazards_observe: Vec<Observes>,
    pub renders: Vec<Renders>,
    /// The `values` of `pack.yaml`.
    pub defaults: Node,
    /// The defaults, with what the project sets.
    pub values: Node,
    /// The type that `values_schema` states, or else that the defaults imply.
    pub values_ty: Ty,
    /// The `valuesSchema`, as written.
    pub values_schema: Option<Node>,
    files: Arc<PackFiles>,
    compiled: Arc<OnceLock<Result<Compiled, Diagnostics>>>,
    digest: Arc<OnceLock<[u8; 32]>>,
}

impl Pack {
    pub fn load(folder: &dyn PackFolder, sources: &Sources) -> Result<Pack, Diagnostics> {
        let label = files::label(&folder.name(), MANIFEST);
        let text = folder
            .read(MANIFEST)
            .map_err(|why| Diagnostic::error(format!("cannot read {label}: {why}")))?;
        let source = sources.add(label, Role::Pack, text);
        let mut manifest = yaml::read_one(&source.text, source.start)?;
        release::check_requires(&manifest)?;
        // A built-in pack's format is checked by the tests, and not again at every start.
        let is_builtin = folder.is_builtin();
        if !is_builtin || cfg!(debug_assertions) {
            manifest = formats::PACK.check(&manifest)?;
        }
        let mut errors = Vec::new();
        let name = &manifest["name"];
        if !is_pack_name(name.text()) {
            let error = Diagnostic::error(format!("{} cannot be a pack's name", name.quoted()))
                .at(name.origin);
            errors.push(error.hint("use up to 63 lower-case letters, digits and dashes"));
        }
        let kinds: Vec<PackKind> = manifest["kinds"].items().iter().map(PackKind::new).collect();
        let renders: Vec<Renders> = manifest["renders"].items().iter().map(Renders::new).collect();
        let named = (kinds.iter())
            .flat_map(|kind| {
                kind.templates
                    .iter()
                    .chain(&kind.hazards)
                    .map(|entry| &entry.file)
                    .chain([&kind.schema])
            })
            .chain(
                kinds
                    .iter()
                    .flat_map(|kind| &kind.conversions)
                    .flat_map(|it| [&it.schema, &it.template]),
            )
            .chain(renders.iter().flat_map(|entry| &entry.schema));
        for (index, kind) in kinds.iter().enumerate() {
            kind.check_conversions(&mut errors);
            kind.check_conditions(&kinds[..index], &mut errors);
        }
        if kinds.is_empty() && !(renders.is_empty() && manifest["observes"].is_empty()) {
            let error = Diagnostic::error(
                "a pack with no `kinds` is a library, which renders and observes nothing",
            );
            errors.push(
                error
                    .at(name.origin)
                    .hint("add `kinds`; or move `renders` and `observes` to the packs that use it"),
            );
        }
        let files = PackFiles::read(
            folder,
            named.map(Written::file).chain(values_schema::file(&manifest)),
            kinds.is_empty(),
        )
        .map_err(|why| Diagnostic::error(format!("cannot read {}: {why}", folder.name())))?;
        let defaults =
            manifest.get("values").cloned().unwrap_or_else(|| Node::map([], manifest.origin));
        let for_hazards = ["observes", "hazardsObserve"].map(|key| manifest[key].items());
        let mut pack = Pack {
            name: name.text().into(),
            origin: name.origin,
            description: manifest["description"].scalar_text(),
            release: release::PackRelease::new(&manifest, &mut errors),
            used: Vec::new(),
            is_builtin,
            is_cross_cluster: manifest["crossCluster"].as_bool() == Some(true),
            kinds,
            observes: definition::observes(&manifest["observes"], &mut errors),
            hazards_observe: definition::observes(
                &Node::list(for_hazards.concat(), manifest.origin),
                &mut errors,
            ),
            renders,
            values: defaults.clone(),
            values_ty: values::type_of(&defaults),
            values_schema: None,
            defaults,
            files: Arc::new(files),
            compiled: Arc::default(),
            digest: Arc::default(),
        };
        if pack.gives_chart_releases() {
            pack.used.push(Arc::new(Pack::for_charts(sources)?));
        }
        if errors.is_empty() { pack.with_values_schema(&manifest, sources) } else { Err(errors) }
    }

    pub fn compiled(&self, sources: &Sources) -> Result<&Compiled, &Diagnostics> {
        self.compiled.get_or_init(|| Compiled::new(self, sources)).as_ref()
    }

    /// A digest of its templates, and of which run for what.
    pub fn digest(&self) -> &[u8; 32] {
        self.digest.get_or_init(|| {
            let mut digest = Sha256::new();
            for entry in self.kinds.iter().flat_map(|kind| &kind.templates) {
                digest.update(entry.file.file());
                digest.update(entry.each.as_ref().map_or("", |each| &each.text));
            }
            let schemas = self.kinds.iter().map(|kind| kind.schema.file());
            for file in self.files.templates().chain(schemas) {
                digest.update(self.files.text(file).unwrap_or_default().as_bytes());
            }
            for used in &self.used {
                digest.update(used.digest());
            }
            digest.finalize().into()
        })
    }

    /// Whether one of its schemas, or of a pack that it uses, has a field with `format: password`.
    pub fn takes_passwords(&self, sources: &Sources) -> bool {
        fn has_password(schema: &Node) -> bool {
            schema["format"].text() == "password" || schema.children().any(has_password)
        }
        let kinds = self.compiled(sources).into_iter().flat_map(|compiled| &compiled.kinds);
        let documents = kinds.flat_map(|kind| &kind.schemas).map(|schema| &schema.document);
        documents.chain(&self.values_schema).any(has_password)
            || self.used.iter().any(|used| used.takes_passwords(sources))
    }

    /// The files that it read when it loaded, besides its `pack.yaml`.
    pub fn read_files(&self) -> impl Iterator<Item = &str> {
        self.files.read_names()
    }

    /// Its kinds, but for those of which it takes only some objects.
    pub fn own_kinds(&self) -> impl Iterator<Item = &PackKind> + Clone {
        self.kinds.iter().filter(|kind| !kind.is_conditional())
    }

    /// Whether it expands the kind, in any version.
    pub fn expands(&self, api_version: &str, kind: &str) -> bool {
        self.own_kinds().any(|known| known.kind == kind && known.group == group_of(api_version))
    }

    /// Whether one of its files has `word` as a string, as a lookup has a kind.
    pub fn quotes(&self, word: &str) -> bool {
        let forms = [format!("\"{word}\""), format!("'{word}'")];
        self.files
            .templates()
            .filter_map(|file| self.files.text(file).ok())
            .any(|text| forms.iter().any(|form| text.contains(form.as_str())))
    }

    /// Whether an object may be meant as one of its resources.
    pub fn is_near(&self, api_version: &str, kind: &str) -> bool {
        self.own_kinds().any(|known| known.kind == kind || known.group == group_of(api_version))
    }

    /// The other `apiVersion`s in which it observes the kind that `query` asks about.
    pub fn other_versions<'a>(&'a self, query: &'a Query) -> impl Iterator<Item = &'a SmolStr> {
        let versions = self
            .observes
            .iter()
            .filter(|other| other.kind == query.kind)
            .map(|other| &other.api_version);
        versions.filter(|other| {
            **other != query.api_version && group_of(other) == group_of(&query.api_version)
        })
    }

    pub fn observed_kind(&self, api_version: &str, kind: &str) -> Option<&Observes> {
        self.observes
            .iter()
            .find(|observes| observes.kind == kind && observes.api_version == api_version)
    }
}

pub fn is_pack_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=63).contains(&name.len())
        && name.bytes().all(is_allowed)
        && !name.starts_with('-')
        && !name.ends_with('-')
}
