//! Picks objects by identity and labels, for a patch or a test's expectation.

use super::fleet::only_name;
use crate::data::node::Node;
use crate::kubernetes::object::ObjectId;
use crate::kubernetes::selector::Selector;

/// A map with any of `group`, `kind`, `namespace`, `name`, `cluster`, `clusters` and `labels`.
#[derive(Clone, Copy)]
pub struct Target<'a>(pub &'a Node);

/// An object of which any part but its kind may be unknown.
pub struct PartlyKnown<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    pub cluster: Option<&'a str>,
    /// Null for a label that it lacks.
    pub label: &'a dyn Fn(&str) -> Option<Node>,
}

impl<'a> PartlyKnown<'a> {
    /// One of which only the labels may be unknown.
    pub fn of(id: &'a ObjectId, cluster: &'a str, label: &'a dyn Fn(&str) -> Option<Node>) -> PartlyKnown<'a> {
        let (namespace, name) = (Some(id.namespace.as_str()), Some(id.name.as_str()));
        PartlyKnown { group: &id.group, kind: &id.kind, namespace, name, cluster: Some(cluster), label }
    }
}

impl Target<'_> {
    pub fn matches(&self, id: &ObjectId, cluster: &str, object: &Node) -> bool {
        self.picks(id, cluster, Some(object)) == Some(true)
    }

    /// `None` if that depends on the labels of an object whose content is not known.
    pub fn picks(&self, id: &ObjectId, cluster: &str, object: Option<&Node>) -> Option<bool> {
        self.judge(&PartlyKnown::of(id, cluster, &|key| Some(object?["metadata"]["labels"][key].clone())))
    }

    /// Whether it picks `object`; `None` if that depends on an unknown part.
    pub fn judge(&self, object: &PartlyKnown) -> Option<bool> {
        let mut is_sure = true;
        let mut fits = |verdict: Option<bool>| {
            is_sure &= verdict.is_some();
            verdict != Some(false)
        };
        let may_pick = self.0.entries().iter().all(|entry| {
            let is = |own: Option<&str>| own.map(|own| entry.node.text() == own);
            match entry.key.as_str() {
                "group" => fits(is(Some(object.group))),
                "kind" => fits(is(Some(object.kind))),
                "namespace" => fits(is(object.namespace)),
                "name" => fits(is(object.name)),
                "cluster" => fits(is(object.cluster)),
                // For a cluster that the project describes, this was settled when its settings were put together.
                "clusters" => fits(
                    object.cluster.map(|name| Selector::of(&entry.node).is_ok_and(|it| it.picks(&only_name(name)))),
                ),
                _ => entry.node.entries().iter().all(|it| fits((object.label)(&it.key).map(|own| own == it.node))),
            }
        });
        (is_sure || !may_pick).then_some(may_pick)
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
