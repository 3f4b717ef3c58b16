//! Which objects a run that waits could give, whatever the facts turn out to be.
//!
//! `walk` follows the template with every observed fact unknown, down each branch that an unknown value decides.
//! What is left is the objects, with holes where they depend on facts: `partial` represents those. Where a hole is
//! a kind or a cluster, `sources` says what could fill it.

mod partial;
mod sources;
mod walk;

use std::sync::{Arc, Mutex, PoisonError};

use smol_str::SmolStr;

use self::partial::{field, is_unknown};
use super::{Host, Run, Scope, Stop};
use crate::data::node::Node;
use crate::engine::snapshot::{Found, Kept, Mask, Query};
use crate::kubernetes::object::CLUSTER_ANNOTATION;
use crate::kubernetes::schema::Ty;

/// An object that a run could give. A part is `None` if it depends on a fact, and empty if the object states none.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub api_version: Option<SmolStr>,
    pub kind: Option<SmolStr>,
    pub namespace: Option<SmolStr>,
    pub name: Option<SmolStr>,
    pub cluster: Option<SmolStr>,
    /// Some may depend on a fact: [`Outline::label`] tells.
    pub labels: Node,
}

impl Outline {
    /// An object of which nothing is known.
    pub fn unknown() -> Outline {
        Outline::new(partial::unknown_node())
    }

    fn new(object: &Node) -> Outline {
        let text = |node: &Node| (!is_unknown(node)).then(|| node.scalar_text().unwrap_or_default());
        let metadata = field(object, "metadata");
        Outline {
            api_version: text(field(object, "apiVersion")),
            kind: text(field(object, "kind")),
            namespace: text(field(metadata, "namespace")),
            name: text(field(metadata, "name")),
            cluster: text(field(field(metadata, "annotations"), CLUSTER_ANNOTATION)),
            labels: field(metadata, "labels").clone(),
        }
    }

    /// Null if the object lacks the label; `None` if that depends on a fact.
    pub fn label(&self, key: &str) -> Option<&Node> {
        Some(field(&self.labels, key)).filter(|value| !is_unknown(value))
    }
}

/// One resource's templates, with no fact in reach.
pub struct Outlook(Arc<Scope>, Arc<Blind>);

impl Outlook {
    pub fn new(scope: &Scope) -> Outlook {
        let host = Arc::new(Blind(scope.host.clone(), Mutex::default()));
        Outlook(Scope::new(scope.engine.clone(), host.clone(), scope.globals.clone(), false), host)
    }

    /// What the template numbered `file` could give for `run`, or without one for any item. Never empty: where the
    /// template cannot be followed, one outline has nothing known.
    pub fn of(&self, file: usize, run: Option<&Run>) -> Vec<Outline> {
        let (paths, mut outlines) = (walk::follow(&self.0, file, run), Vec::new());
        paths.documents.iter().flatten().for_each(|document| collect(document, &mut outlines));
        if outlines.is_empty() || !paths.is_complete {
            collect(partial::unknown_node(), &mut outlines);
        }
        if outlines.iter().any(|outline| outline.kind.is_none() || outline.cluster.is_none()) {
            let (globals, item) = (&self.0.globals, run.map(Run::item));
            let declared = self.1.1.lock().unwrap_or_else(PoisonError::into_inner);
            let declared: Vec<Node> = declared.iter().flat_map(Found::shared).map(|hit| hit.item.node()).collect();
            let objects = declared.iter().chain([&globals.resource]).flat_map(Node::entries);
            let bodies = objects.filter(|it| !["kind", "metadata"].contains(&it.key.as_str())).map(|it| &it.node);
            sources::widen(&mut outlines, bodies.chain([&globals.values]).chain(&item));
        }
        outlines
    }
}

impl Drop for Outlook {
    fn drop(&mut self) {
        self.0.finish();
    }
}

fn collect(document: &Node, outlines: &mut Vec<Outline>) {
    if document.is_list() {
        document.items().iter().for_each(|item| collect(item, outlines));
    } else if document["kind"].text() == "List" {
        collect(field(document, "items"), outlines);
    } else if !document.is_null() {
        let outline = Outline::new(document);
        if outlines.iter().rev().take(64).all(|known| *known != outline) {
            outlines.push(outline);
        }
    }
}

/// A host that refuses every lookup in a snapshot, and keeps the declared objects that were read.
struct Blind(Arc<dyn Host>, Mutex<Vec<Found<Option<Ty>>>>);

impl Host for Blind {
    fn type_of(&self, api_version: &str, kind: &str) -> Option<Ty> {
        self.0.type_of(api_version, kind)
    }

    fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        self.0.is_namespaced(api_version, kind)
    }

    fn readable(&self, _: &str, _: &str) -> Option<Arc<Mask>> {
        None
    }

    fn observed(&self, _: &str, _: &Query) -> Option<Found<Kept>> {
        None
    }

    fn declared(&self, cluster: &str, query: &Query) -> Result<Found<Option<Ty>>, Stop> {
        let found = self.0.declared(cluster, query)?;
        self.1.lock().unwrap_or_else(PoisonError::into_inner).push(found.clone());
        Ok(found)
    }
}
