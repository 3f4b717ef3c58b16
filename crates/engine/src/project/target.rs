//! Picks objects by identity and labels, for a patch or a test's expectation.

use opless_data::node::{Entry, Node};
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::selector::Selector;

use super::fleet::only_name;

/// A map with any of `group`, `kind`, `namespace`, `name`, `cluster`, `clusters` and `labels`.
#[derive(Clone, Copy)]
pub struct Target<'a>(pub &'a Node);

impl Target<'_> {
    pub fn matches(&self, id: &ObjectId, cluster: &str, object: &Node) -> bool {
        self.picks(id, cluster, Some(object)) == Some(true)
    }

    /// `None` if that depends on the labels of an object whose content is not known.
    pub fn picks(&self, id: &ObjectId, cluster: &str, object: Option<&Node>) -> Option<bool> {
        let fits = |entry: &Entry| match entry.key.as_str() {
            "group" => entry.node.text() == id.group,
            "kind" => entry.node.text() == id.kind,
            "namespace" => entry.node.text() == id.namespace,
            "name" => entry.node.text() == id.name,
            "cluster" => entry.node.text() == cluster,
            // For a cluster that the project describes, this was settled with its settings.
            "clusters" => {
                Selector::of(&entry.node).is_ok_and(|selector| selector.picks(&only_name(cluster)))
            }
            _ => true,
        };
        if !self.0.entries().iter().all(fits) {
            return Some(false);
        }
        for label in self.0["labels"].entries() {
            if object?["metadata"]["labels"][label.key.as_str()] != label.node {
                return Some(false);
            }
        }
        Some(true)
    }
}

impl std::fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let pair = |entry: &Entry| {
            format!(
                "{}: {}",
                entry.key,
                entry.node.as_str().map_or_else(|| entry.node.json_text(), str::to_owned)
            )
        };
        write!(f, "{{{}}}", self.0.entries().iter().map(pair).collect::<Vec<_>>().join(", "))
    }
}
