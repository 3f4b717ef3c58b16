//! The parts that a project's settings are put together from, and how one is laid over another.

use std::path::PathBuf;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::object::CLUSTER_ANNOTATION;
use opless_kubernetes::selector::Selector;
use smol_str::SmolStr;

use super::UnitId;
use super::paths::Named;

/// For what is inherited, and looks like a slip though it may be none.
pub const INHERITED_HINT: &str =
    "if it is for another project that extends this file, move it there";

/// A project that is extended, the project's own file, a layer, one cluster's own settings, or a
/// unit's folder.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// The path from the project, with `/`. Empty for the project's own file.
    pub name: String,
    /// The file or folder that it was read from.
    pub path: PathBuf,
    /// Where `extends` or `layers` names it.
    pub named: Origin,
    /// The folder of its file, if it has one.
    pub root: Option<PathBuf>,
    /// Its keys of a project file, less `resources`. Paths start at the project's folder.
    pub document: Node,
    pub resources: Vec<Named>,
    /// The folders that its `resources` give to kustomize.
    pub kustomizations: Vec<Named>,
    /// Its file's `namespace`; or else that of the layer or extended project which names it; or
    /// else null.
    pub namespace: Node,
    /// It applies to the clusters that all of these pick.
    pub selectors: Vec<Selector>,
    /// If set, it applies to this cluster alone.
    pub cluster: Option<SmolStr>,
    /// Unless this is the root, it reaches that unit alone.
    pub unit: UnitId,
    pub is_layer: bool,
    /// Whether it came through `extends`, so that what matches nothing in it may be for another
    /// project. Only a plain slip is a fault then.
    pub is_inherited: bool,
    /// Why a layer cannot be read. That stops only the clusters that it applies to.
    pub errors: Diagnostics,
}

impl Part {
    /// `labels` are a cluster's, with its name among them.
    pub fn applies_to(&self, labels: &Node) -> bool {
        self.cluster.as_ref().is_none_or(|name| labels[CLUSTER_ANNOTATION].text() == name)
            && self.selectors.iter().all(|selector| selector.picks(labels))
    }

    /// What the ledger knows it by. A folder's project file counts by itself, since the folder is
    /// still a layer without it. The project's own settings have no path.
    pub fn paths(&self) -> Vec<SmolStr> {
        if self.name.is_empty() || self.cluster.is_some() {
            Vec::new()
        } else if self.is_layer && self.root.as_ref() == Some(&self.path) {
            vec![self.name.as_str().into(), format!("{}/opless.yaml", self.name).into()]
        } else {
            vec![self.name.as_str().into()]
        }
    }

    pub fn is_for_all(&self) -> bool {
        self.cluster.is_none() && self.selectors.is_empty()
    }
}

/// One project document that says what `parts` do, the later over the earlier.
pub fn compose<'a>(parts: impl Iterator<Item = &'a Part>) -> Node {
    let documents = parts.map(|part| &part.document).filter(|document| document.is_map());
    documents.fold(Node::default(), |base, document| laid_over(&base, document, true))
}

/// Maps merge. Lists add up if `adds`; within `values`, a list is one value. A null stays, so that
/// it can remove a pack's default too.
pub fn laid_over(base: &Node, over: &Node, adds: bool) -> Node {
    if base.is_map() && over.is_map() {
        let lay = |key: &str, node| laid_over(&base[key], node, adds && key != "values");
        let entries = over.entries().iter().map(|entry| entry.with(lay(&entry.key, &entry.node)));
        Node::map(base.entries().iter().cloned().chain(entries), over.origin)
    } else if adds && base.is_list() && over.is_list() {
        Node::list(base.items().iter().chain(over.items()).cloned(), over.origin)
    } else {
        over.clone()
    }
}
