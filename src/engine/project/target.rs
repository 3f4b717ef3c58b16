//! Picks objects by identity and labels, for a patch or a test's expectation.

use crate::data::node::Node;
use crate::kubernetes::object::ObjectId;

/// A map with any of `group`, `kind`, `namespace`, `name`, `cluster` and `labels`.
#[derive(Clone, Copy)]
pub struct Target<'a>(pub &'a Node);

impl Target<'_> {
    pub fn matches(&self, id: &ObjectId, cluster: &str, object: &Node) -> bool {
        self.0.entries().iter().all(|entry| match entry.key.as_str() {
            "group" => entry.node.text() == id.group,
            "kind" => entry.node.text() == id.kind,
            "namespace" => entry.node.text() == id.namespace,
            "name" => entry.node.text() == id.name,
            "cluster" => entry.node.text() == cluster,
            _ => {
                entry.node.entries().iter().all(|label| object["metadata"]["labels"][label.key.as_str()] == label.node)
            }
        })
    }
}

impl std::fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let pair = |entry: &crate::data::node::Entry| {
            format!("{}: {}", entry.key, entry.node.as_str().map_or_else(|| entry.node.json_text(), str::to_owned))
        };
        write!(f, "{{{}}}", self.0.entries().iter().map(pair).collect::<Vec<_>>().join(", "))
    }
}
