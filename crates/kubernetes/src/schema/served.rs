//! What one cluster serves of Kubernetes' own kinds: by its own OpenAPI document if there is one,
//! or else by its release.
//!
//! Only the verdict on a manifest asks here. Merging and lookups keep to the default release, so
//! that no byte of the output depends on the cluster's.

use std::sync::OnceLock;

use opless_data::diagnostic::{FaultKind, Report, quote};
use opless_data::node::{Entry, Node};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Release, Ty, compile, openapi, table};
use crate::object::group_of;

#[derive(Default)]
pub struct Served {
    release: Release,
    /// By `apiVersion` and `kind`.
    stated: FxHashMap<(SmolStr, SmolStr), Stated>,
}

struct Stated {
    document: Node,
    type_name: SmolStr,
    ty: OnceLock<Option<Ty>>,
}

impl Served {
    pub fn new(release: Release) -> Served {
        Served { release, ..Served::default() }
    }

    /// Notes that `document` defines a kind as `type_name`. Of two documents, the first counts.
    pub(super) fn state(&mut self, key: (SmolStr, SmolStr), document: &Node, type_name: &SmolStr) {
        let stated = || Stated {
            document: document.clone(),
            type_name: type_name.clone(),
            ty: OnceLock::new(),
        };
        self.stated.entry(key).or_insert_with(stated);
    }

    /// The type to judge `object` by, unless the default release's will do. If the cluster lacks
    /// the kind, that is reported. `object` must be of a kind that some release has.
    pub(super) fn ty(&self, object: &Node, report: &mut Report) -> Option<Ty> {
        let api_version = object["apiVersion"].text();
        let kind = object["kind"].text();
        if let Some(stated) = self.stated.get(&(api_version.into(), kind.into())) {
            return stated.ty.get_or_init(|| stated.compile()).clone();
        }
        if let Some(known) = table::kind_in(self.release, api_version, kind) {
            return known.ty();
        }
        let history =
            self.release.history(|release| table::kind_in(release, api_version, kind).is_some())?;
        let predicate = format!(
            "is {}, in which Kubernetes {} has no {kind}: it was {history}",
            quote(api_version),
            self.release
        );
        let mut others = table::kinds_in(self.release).iter();
        let other = others.find(|known| {
            known.kind == kind && group_of(known.api_version) == group_of(api_version)
        });
        report.add(FaultKind::UnknownField, &object["apiVersion"], predicate).hint(
            other.map_or(Release::HINT.to_owned(), |other| {
                format!("did you mean `{}`?", other.api_version)
            }),
        );
        None
    }

    /// Whether every kind of the default release is judged as the default table has it.
    pub(super) fn is_default(&self) -> bool {
        self.release == Release::DEFAULT && self.stated.is_empty()
    }
}

impl Stated {
    fn compile(&self) -> Option<Ty> {
        let types = openapi::types_from(&self.document, [self.type_name.as_str()]);
        let own = types.iter().map(|entry| {
            Entry::new(format!("own.{}", entry.key), as_enforced(&entry.key, &entry.node))
        });
        let document = Node::map(own, Default::default());
        compile(&document[format!("own.{}", self.type_name).as_str()], &document, false).ok()
    }
}

/// A type of a cluster's document, as its server enforces it. The document requires fields, and
/// refuses empty strings, that the server lets pass; the table knows which.
fn as_enforced(name: &str, written: &Node) -> Node {
    let mut schema = openapi::rewritten(written, &|schema| {
        // The table's own types would win over the document's. They should only for quantities,
        // times and metadata.
        let target = openapi::target(schema).filter(|name| {
            !name.starts_with("io.k8s.apimachinery.") || table::named(name).is_none()
        });
        if let Some(name) = target {
            let reference = format!("#/own.{name}");
            schema.set("$ref", reference.as_str().into());
        }
        // A zero default is an artefact of Go, and would make a required field optional.
        let default = &schema["default"];
        if default.is_empty() || [Node::from(""), 0.into(), false.into()].contains(default) {
            schema.remove("default");
        }
    });
    let Some(known) = table::named(name) else { return schema };
    let is_required = |field: &&Node| {
        known.property(field.text()).is_none() || known.required.iter().any(|it| it == field.text())
    };
    schema.set(
        "required",
        Node::list(written["required"].items().iter().filter(is_required).cloned(), written.origin),
    );
    for field in written["properties"].entries().iter().filter(|field| field.node.has("enum")) {
        let empty = Node::from("");
        let choices = &field.node["enum"];
        let mut report = Report::new(&empty);
        known
            .property(&field.key)
            .map(|ty| super::validate(&empty, ty, Default::default(), &mut report));
        if !report.has(FaultKind::Error) {
            let choices =
                Node::list(choices.items().iter().cloned().chain([empty.clone()]), choices.origin);
            schema.set_at(&["properties", &field.key, "enum"], choices);
        }
    }
    schema
}
