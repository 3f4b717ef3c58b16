//! Finds the parameters that a binding gives to its policy.

use opless_data::node::Node;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::label_selector::selects;

/// The known objects of one policy's `paramKind`.
pub struct Parameters {
    /// `None` if no schema says whether the kind has namespaces.
    is_namespaced: Option<bool>,
    by_namespace: FxHashMap<SmolStr, Vec<Node>>,
}

impl Parameters {
    pub fn new<'o>(
        objects: impl Iterator<Item = &'o Node>,
        is_namespaced: Option<bool>,
    ) -> Parameters {
        let mut by_namespace: FxHashMap<SmolStr, Vec<Node>> = FxHashMap::default();
        for object in objects {
            by_namespace
                .entry(object["metadata"]["namespace"].text().into())
                .or_default()
                .push(object.clone());
        }
        Parameters { is_namespaced, by_namespace }
    }

    /// Those that the `paramRef` `reference` means, for an object in `namespace`. The error says
    /// why a server cannot even look for them.
    pub fn find(&self, reference: &Node, namespace: &str) -> Result<Vec<&Node>, &'static str> {
        let stated = reference["namespace"].text();
        let namespace = if stated.is_empty() { namespace } else { stated };
        let candidates = match self.is_namespaced {
            Some(false) if !stated.is_empty() => {
                return Err("`paramRef` has a `namespace`, but the `paramKind` is cluster-wide");
            }
            Some(true) if namespace.is_empty() => {
                return Err("it is cluster-wide, and `paramRef` has no `namespace` to find the \
                     parameters in");
            }
            _ => self.by_namespace.get(namespace).or(self.by_namespace.get("")),
        };
        let is_meant = |object: &&Node| match reference["name"].text() {
            "" => selects(&reference["selector"], &object["metadata"]["labels"]),
            name => object["metadata"]["name"].text() == name,
        };
        Ok(candidates.into_iter().flatten().filter(is_meant).collect())
    }
}
