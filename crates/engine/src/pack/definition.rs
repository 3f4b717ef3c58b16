//! The entries of `pack.yaml`, as types. Each is made from a tree that fits the format.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use opless_kubernetes::object::group_of;
use opless_kubernetes::schema::table;
use smol_str::SmolStr;

use super::condition::Condition;
use crate::snapshot::Mask;
use crate::template::KindName;

/// A string, and where it was written.
#[derive(Clone)]
pub struct Written {
    pub text: SmolStr,
    pub origin: Origin,
}

/// An entry of `kinds`.
#[derive(Clone)]
pub struct PackKind {
    pub group: SmolStr,
    pub kind: SmolStr,
    pub versions: Vec<SmolStr>,
    pub description: Option<SmolStr>,
    /// What its `scope` says, if it has one.
    pub namespaced: Option<bool>,
    pub schema: Written,
    pub templates: Vec<TemplateEntry>,
    /// The templates that only `opless adopt` runs.
    pub hazards: Vec<TemplateEntry>,
    pub conversions: Vec<Conversion>,
    /// The fields that a resource may set, though no template reads them.
    pub ignored: Vec<Written>,
    /// If there are any, the pack takes only the plain manifests that meet them all.
    pub when: Vec<Condition>,
    /// What those manifests get.
    pub annotations: Node,
    /// Where it names the release of the operator that its schema follows.
    pub follows: Origin,
    pub origin: Origin,
}

/// An entry of a kind's `convert`: a version with a schema of its own, and the template that brings
/// it up to date.
#[derive(Clone)]
pub struct Conversion {
    pub version: Written,
    pub schema: Written,
    pub template: Written,
}

/// An entry of a kind's `templates`.
#[derive(Clone)]
pub struct TemplateEntry {
    pub file: Written,
    /// The expression that gives the items, one run for each.
    pub each: Option<Written>,
    /// Whether several resources may give the same manifest by it.
    pub is_shared: bool,
    /// Whether the pack expands the objects of its own kinds that it gives.
    pub is_inner: bool,
}

/// An entry of `renders`: a kind that templates may give.
#[derive(Clone)]
pub struct Renders {
    pub api_version: Written,
    pub kind: Written,
    /// What its `scope` says, if it has one.
    pub namespaced: Option<bool>,
    pub schema: Option<Written>,
    /// Whether its manifests may be removed without `prune`.
    pub is_disposable: bool,
}

/// A kind that templates may look up in snapshots.
#[derive(Clone)]
pub struct Observes {
    pub api_version: SmolStr,
    pub kind: SmolStr,
    /// `None` if neither Kubernetes nor the pack says.
    pub namespaced: Option<bool>,
    /// No API server serves it: a script puts its items in the snapshot.
    pub external: bool,
    pub readable: Arc<Mask>,
    /// The fields whose last value is better than none.
    pub last_known: Mask,
}

impl Written {
    fn new(node: &Node) -> Written {
        Written { text: node.text().into(), origin: node.origin }
    }

    /// The text as the path of one of the pack's files.
    pub fn file(&self) -> &str {
        self.text.trim_start_matches("./")
    }
}

impl PackKind {
    pub(super) fn new(entry: &Node) -> PackKind {
        let template = |entry: &Node| TemplateEntry {
            file: Written::new(entry.get("file").unwrap_or(entry)),
            each: entry.get("each").map(Written::new),
            is_shared: entry["shared"].as_bool() == Some(true),
            is_inner: entry["inner"].as_bool() == Some(true),
        };
        let conversion = |entry: &Entry| Conversion {
            version: Written { text: entry.key.clone(), origin: entry.origin },
            schema: Written::new(&entry.node["schema"]),
            template: Written::new(&entry.node["template"]),
        };
        PackKind {
            group: entry["group"].text().into(),
            kind: entry["kind"].text().into(),
            versions: entry["versions"]
                .items()
                .iter()
                .map(|version| version.text().into())
                .collect(),
            description: entry["description"].scalar_text(),
            namespaced: stated_scope(entry),
            schema: Written::new(&entry["schema"]),
            templates: entry["templates"].items().iter().map(template).collect(),
            hazards: entry["hazards"].items().iter().map(template).collect(),
            follows: entry["follows"].origin,
            conversions: entry["convert"].entries().iter().map(conversion).collect(),
            ignored: entry["ignored"].items().iter().map(Written::new).collect(),
            when: entry["when"].items().iter().map(Condition::new).collect(),
            annotations: entry["annotations"].clone(),
            origin: entry.origin,
        }
    }

    pub fn is_conditional(&self) -> bool {
        !self.when.is_empty()
    }

    pub fn has_inner_template(&self) -> bool {
        self.templates.iter().any(|entry| entry.is_inner)
    }

    /// `earlier` are the kinds that the pack lists before it.
    pub(super) fn check_conditions(&self, earlier: &[PackKind], errors: &mut Diagnostics) {
        self.when.iter().for_each(|condition| condition.check(earlier, errors));
        if self.is_conditional() && !self.conversions.is_empty() {
            errors.push(Diagnostic::error("a kind with `when` cannot `convert`").at(self.origin));
        } else if !self.is_conditional() && !self.annotations.is_null() {
            errors
                .push(Diagnostic::error("`annotations` needs `when`").at(self.annotations.origin));
        }
    }

    pub(super) fn conversion(&self, version: &str) -> Option<&Conversion> {
        self.conversions.iter().find(|it| it.version.text == version)
    }

    /// The index of the version that older ones are converted to: the last that needs no
    /// conversion.
    pub fn current(&self) -> Option<usize> {
        self.versions.iter().rposition(|version| self.conversion(version).is_none())
    }

    pub(super) fn check_conversions(&self, errors: &mut Diagnostics) {
        for Conversion { version, .. } in
            self.conversions.iter().filter(|it| !self.versions.contains(&it.version.text))
        {
            let error = Diagnostic::error(format!(
                "`{}` is not among the `versions` of {}",
                version.text, self.kind
            ));
            errors.push(
                error.at(version.origin).hint("`versions` lists those that are converted too"),
            );
        }
        if self.current().is_none() {
            let error = Diagnostic::error(format!("every version of {} is converted", self.kind))
                .at(self.origin);
            errors.push(error.hint("leave the one that the templates read out of `convert`"));
        }
    }
}

impl Renders {
    pub(super) fn new(entry: &Node) -> Renders {
        Renders {
            api_version: Written::new(&entry["apiVersion"]),
            kind: Written::new(&entry["kind"]),
            namespaced: stated_scope(entry),
            schema: entry.get("schema").map(Written::new),
            is_disposable: entry["disposable"].as_bool() == Some(true),
        }
    }

    pub fn kind_name(&self) -> KindName {
        (group_of(&self.api_version.text).into(), self.kind.text.clone())
    }

    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind.text == kind && self.api_version.text == api_version
    }
}

fn stated_scope(entry: &Node) -> Option<bool> {
    entry["scope"].as_str().map(|scope| scope != "Cluster")
}

/// The entries of `observes`. Two of one kind count as one.
pub(super) fn observes(entries: &Node, errors: &mut Diagnostics) -> Vec<Observes> {
    let mut all: Vec<Observes> = Vec::new();
    for entry in entries.items() {
        let api_version = entry["apiVersion"].text();
        let kind = entry["kind"].text();
        let mut readable = Mask::identity();
        for path in entry["fields"].items() {
            if !readable.add(path.text()) {
                let error = Diagnostic::error(format!("{} is not a dotted path", path.quoted()))
                    .at(path.origin);
                errors.push(error.hint(
                    "a path passes through lists without naming entries: `spec.ports.nodePort`",
                ));
            } else if (api_version, kind) == ("v1", "Secret")
                && (readable.child("data").is_some() || readable.child("stringData").is_some())
            {
                errors.push(
                    Diagnostic::error("a Secret's data can never be observed")
                        .at(path.origin)
                        .hint("refer to the Secret by name instead"),
                );
                break;
            }
        }
        let mut last_known = Mask::default();
        for path in entry["lastKnown"].items() {
            let mut field = Mask::default();
            if field.add(path.text()) && field.overlaps(&readable) {
                last_known.extend(&field);
            } else {
                let error = Diagnostic::error(format!(
                    "{} is not among this entry's `fields`",
                    path.quoted()
                ));
                errors.push(
                    error.at(path.origin).hint("`lastKnown` names fields that the pack observes"),
                );
            }
        }
        match all.iter_mut().find(|known| known.api_version == api_version && known.kind == kind) {
            Some(known) => {
                Arc::make_mut(&mut known.readable).extend(&readable);
                known.last_known.extend(&last_known);
            }
            None => all.push(Observes {
                api_version: api_version.into(),
                kind: kind.into(),
                namespaced: table::kind(api_version, kind)
                    .map(|builtin| builtin.namespaced)
                    .or(stated_scope(entry)),
                external: entry["external"].as_bool() == Some(true),
                readable: Arc::new(readable),
                last_known,
            }),
        }
    }
    all
}
