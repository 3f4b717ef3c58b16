//! The schemas of whole kinds, and the lookup from `apiVersion` and `kind` to one.

use std::sync::{Arc, OnceLock};

use opless_data::diagnostic::{Diagnostics, Report};
use opless_data::node::Node;
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::compile::{add_object_fields, compile_as};
use super::served::Served;
use super::{Constraints, Crd, Dialect, Release, Schema, Ty, is_crd, openapi, table, validations};
use crate::object::group_of;

/// The schema of one version of a kind. It is compiled on first use.
pub struct KindSchema {
    /// `None` where nothing says.
    pub namespaced: Option<bool>,
    /// `None` unless a CRD says.
    pub plural: Option<SmolStr>,
    /// The schema as written, and the document that its `$ref`s point into. Both are null for
    /// Kubernetes' own kinds.
    pub written: Node,
    pub document: Node,
    ty: OnceLock<Ty>,
}

impl KindSchema {
    fn new(written: &Node, document: &Node, namespaced: Option<bool>) -> KindSchema {
        KindSchema {
            namespaced,
            plural: None,
            written: written.clone(),
            document: document.clone(),
            ty: OnceLock::new(),
        }
    }

    /// A kind of which only the metadata is known.
    pub fn unknown(namespaced: Option<bool>) -> KindSchema {
        KindSchema::new(&Node::default(), &Node::default(), namespaced)
    }

    /// A pack's schema, whose every mistake is an error.
    pub fn strict(
        written: &Node,
        document: &Node,
        namespaced: bool,
    ) -> Result<KindSchema, Diagnostics> {
        let schema = KindSchema::new(written, document, Some(namespaced));
        let ty = compile_as(Dialect::Pack, written, document, true)?;
        let mut errors = Vec::new();
        validations::mistakes(schema.ty.get_or_init(|| whole_object(&ty)), &mut errors);
        if errors.is_empty() { Ok(schema) } else { Err(errors) }
    }

    pub fn ty(&self) -> &Ty {
        self.ty.get_or_init(|| {
            let is_builtin = |id: &Node| {
                id["group"].text().is_empty()
                    || table::kind_in_group(id["group"].text(), id["kind"].text()).is_some()
            };
            let is_custom =
                !self.written["x-kubernetes-group-version-kind"].items().iter().any(is_builtin);
            let dialect = if is_custom { Dialect::Crd } else { Dialect::Plain };
            whole_object(&compile_as(dialect, &self.written, &self.document, false).unwrap_or_else(
                |errors| {
                    let constraints =
                        errors.first().map(|error| Constraints::refusing(&error.message));
                    Schema { open: true, constraints, ..Schema::default() }.into()
                },
            ))
        })
    }

    /// Whether it is one of Kubernetes' own, in a version that some release has.
    pub fn is_builtin(&self) -> bool {
        matches!(self.ty.get(), Some(Ty::Builtin(_)))
    }

    /// Runs the CEL rules on `object`, the root of `report`.
    pub fn check_rules(&self, object: &Node, report: &mut Report) {
        self.run_rules(object, None, report);
    }

    /// Runs the rules that read `oldSelf` on the change from `old` to `new`, which is the root of
    /// `report`.
    pub fn check_change(&self, old: &Node, new: &Node, report: &mut Report) {
        self.run_rules(new, Some(old), report);
    }

    fn run_rules(&self, object: &Node, old: Option<&Node>, report: &mut Report) {
        if self.ty().has_validations() {
            // A rule may read any field that has a default, as it can on a server.
            let defaulted = super::with_defaults(object, self.ty());
            let old = old.map(|old| super::with_defaults(old, self.ty()));
            let mut own = Report::new(&defaulted);
            validations::check(self.ty(), &defaulted, old.as_ref(), &mut own);
            report.adopt(own);
        }
    }
}

fn whole_object(ty: &Ty) -> Ty {
    let mut schema = (**ty).clone();
    add_object_fields(&mut schema);
    schema.into()
}

/// Every kind whose schema a project knows, but for those that packs expand.
#[derive(Default)]
pub struct Registry {
    added: FxHashMap<(SmolStr, SmolStr), Arc<KindSchema>>,
    /// For each release, one slot for each of its kinds.
    builtin: [OnceLock<Vec<OnceLock<Arc<KindSchema>>>>; Release::COUNT],
    served: Served,
}

impl Registry {
    pub fn new(release: Release) -> Registry {
        Registry { served: Served::new(release), ..Registry::default() }
    }

    /// Adds the kinds of a CRD or an OpenAPI v3 document. False if `document` is neither.
    pub fn add(&mut self, document: &Node) -> bool {
        if is_crd(document) {
            let crd = Crd(document);
            for (version, written) in crd.versions() {
                let key = (format_smolstr!("{}/{version}", crd.group()), crd.kind().into());
                self.added.entry(key).or_insert_with(|| {
                    Arc::new(KindSchema {
                        plural: document["spec"]["names"]["plural"].scalar_text(),
                        ..KindSchema::new(written, written, Some(crd.namespaced()))
                    })
                });
            }
            return true;
        }
        for entry in document["components"]["schemas"].entries() {
            let Some(key) = openapi::kind_of(&entry.node) else { continue };
            if table::kind(&key.0, &key.1).is_some() {
                self.served.state(key.clone(), document, &entry.key);
            }
            self.added.entry(key).or_insert_with(|| {
                let path = openapi::path_of(document, &entry.node);
                let namespaced = path.map(|path| path.key.contains("/namespaces/{namespace}/"));
                Arc::new(KindSchema::new(&entry.node, document, namespaced))
            });
        }
        document.has("openapi")
    }

    /// A kind of Kubernetes' own is known if any release has it. Whether the cluster does is for
    /// [`Registry::served`].
    pub fn get(&self, api_version: &str, kind: &str) -> Option<&Arc<KindSchema>> {
        let in_release = |release: Release| {
            let kinds = table::kinds_in(release);
            let index = kinds
                .iter()
                .position(|known| known.kind == kind && known.api_version == api_version)?;
            let slots = self.builtin[release.index()]
                .get_or_init(|| kinds.iter().map(|_| OnceLock::new()).collect());
            Some(slots[index].get_or_init(|| {
                let schema = KindSchema::unknown(Some(kinds[index].namespaced));
                kinds[index].ty().map(|ty| schema.ty.set(ty));
                Arc::new(schema)
            }))
        };
        in_release(Release::DEFAULT)
            .or_else(|| self.added.get(&(api_version.into(), kind.into())))
            .or_else(|| {
                let group = group_of(api_version);
                (group.ends_with(".k8s.io") || !group.contains('.'))
                    .then(|| Release::all().rev().find_map(in_release))?
            })
    }

    /// The type that the cluster judges `object` by, if that is not the one of its `schema`. If the
    /// cluster lacks the kind, that is reported.
    pub fn served(&self, object: &Node, schema: &KindSchema, report: &mut Report) -> Option<Ty> {
        match schema.ty() {
            Ty::Builtin(index)
                if index.release() != Release::DEFAULT || !self.served.is_default() =>
            {
                self.served.ty(object, report)
            }
            _ => None,
        }
    }

    /// The `apiVersion` and `kind` of all that a CRD or an OpenAPI document defines.
    pub fn added_kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        self.added.keys().map(|(api_version, kind)| (api_version.as_str(), kind.as_str()))
    }

    /// The `apiVersion`s in which a CRD or OpenAPI document defines `kind` of `group`, sorted.
    pub fn versions_of(&self, group: &str, kind: &str) -> Vec<&str> {
        let same = self
            .added
            .keys()
            .filter(|(api_version, known)| known == kind && group_of(api_version) == group);
        let mut versions: Vec<&str> = same.map(|(api_version, _)| api_version.as_str()).collect();
        versions.sort_unstable();
        versions
    }
}
