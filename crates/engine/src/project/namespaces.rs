//! Decides which objects each `namespace` of a cluster's project files is for.
//!
//! A file with resources keeps its namespace to those. A file with none sets the cluster's default.

use opless_data::node::Node;
use opless_data::source::Origin;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Part;

pub const DEFAULT_NAMESPACE: &str = "default";

/// The namespaces that one cluster gives to objects which state none.
pub struct Namespaces {
    pub default: SmolStr,
    /// By the index of a part, the one that its objects get in place of the default.
    pub of_parts: FxHashMap<usize, SmolStr>,
}

/// One of a cluster's parts.
pub struct PartInUse<'a> {
    pub index: usize,
    pub part: &'a Part,
    pub has_resources: bool,
}

/// The objects of one cluster whose project file has a namespace of its own. Each is known by where
/// its `kind` is written, which no patch changes.
#[derive(Debug, Default)]
pub struct FileNamespaces(FxHashMap<Origin, SmolStr>);

impl FileNamespaces {
    pub fn add(&mut self, object: &Node, namespace: &SmolStr) {
        self.0.insert(object["kind"].origin, namespace.clone());
    }

    pub fn get(&self, object: &Node) -> Option<&SmolStr> {
        self.0.get(&object["kind"].origin)
    }
}

impl Namespaces {
    /// `otherwise` is the default if none of `parts` sets one.
    pub fn new(parts: &[PartInUse], otherwise: &str) -> Namespaces {
        let mut kept = kept_to_resources(parts);
        if let Some(main) = of_the_project(parts, &kept) {
            kept.remove(&main);
        }
        let mut stated = parts.iter().filter_map(|it| it.part.document.get("namespace"));
        let default = stated.rfind(|name| !kept.contains(&name.origin));
        let keeping = parts.iter().filter(|it| keeps(it, &kept));
        Namespaces {
            default: default.map_or(otherwise, Node::text).into(),
            of_parts: keeping.map(|it| (it.index, it.part.namespace.text().into())).collect(),
        }
    }
}

/// Where the namespaces that have resources of their own are written.
fn kept_to_resources(parts: &[PartInUse]) -> FxHashSet<Origin> {
    let listing = parts.iter().filter(|it| it.has_resources && !it.part.namespace.is_null());
    listing.map(|it| it.part.namespace.origin).collect()
}

/// The one among `kept` that is the project's, and so the default until a later file sets another.
/// A project without one has that of the project which it extends, unless there are several.
fn of_the_project(parts: &[PartInUse], kept: &FxHashSet<Origin>) -> Option<Origin> {
    let projects = parts.iter().filter(|it| !it.part.is_layer && keeps(it, kept));
    if let Some(own) = projects.clone().find(|it| it.part.name.is_empty()) {
        return Some(own.part.namespace.origin);
    }
    let mut extended = projects.map(|it| it.part.namespace.origin);
    let first = extended.next()?;
    extended.all(|other| other == first).then_some(first)
}

fn keeps(used: &PartInUse, kept: &FxHashSet<Origin>) -> bool {
    kept.contains(&used.part.namespace.origin)
}
