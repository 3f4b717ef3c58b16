//! A question about a cluster, and the set of questions that a snapshot answers in full.

use opless_data::node::{Node, Value};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::mask::keys_of;

/// The objects of a kind that meet every constraint.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query {
    pub api_version: SmolStr,
    pub kind: SmolStr,
    pub namespace: Option<SmolStr>,
    pub name: Option<SmolStr>,
    /// Sorted by key.
    pub labels: Vec<(SmolStr, SmolStr)>,
    /// Dotted paths, sorted, each with the text of a scalar. A path passes through lists: any entry
    /// may match.
    pub fields: Vec<(SmolStr, SmolStr)>,
}

impl Query {
    pub fn is_for_jobs(&self) -> bool {
        self.kind == "Job" && self.api_version == "batch/v1"
    }

    /// Whether `object`, which is of the right kind, meets the constraints.
    pub fn matches(&self, object: &Node) -> bool {
        let metadata = &object["metadata"];
        self.namespace.as_ref().is_none_or(|namespace| metadata["namespace"].text() == namespace)
            && self.name.as_ref().is_none_or(|name| metadata["name"].text() == name)
            && self.labels.iter().all(|(key, value)| {
                metadata["labels"][key.as_str()].scalar_text().as_ref() == Some(value)
            })
            && self.fields.iter().all(|(path, value)| {
                values_at(object, &keys_of(path).unwrap_or_default()).contains(value)
            })
    }

    /// As an entry of a snapshot's `covers`.
    pub fn to_node(&self) -> Node {
        let pairs = |pairs: &[(SmolStr, SmolStr)]| {
            (!pairs.is_empty()).then(|| {
                Node::object(pairs.iter().map(|(key, value)| (key.clone(), value.as_str().into())))
            })
        };
        let entries = [
            ("apiVersion", Some(self.api_version.as_str().into())),
            ("kind", Some(self.kind.as_str().into())),
            ("namespace", self.namespace.as_deref().map(Node::from)),
            ("name", self.name.as_deref().map(Node::from)),
            ("labels", pairs(&self.labels)),
            ("fields", pairs(&self.fields)),
        ];
        Node::object(entries.into_iter().filter_map(|(key, node)| Some((key, node?))))
    }

    /// From an entry of a snapshot's `covers`.
    pub fn from_node(node: &Node) -> Query {
        let pairs = |map: &Node| {
            map.entries()
                .iter()
                .map(|entry| (entry.key.clone(), entry.node.scalar_text().unwrap_or_default()))
                .collect()
        };
        Query {
            api_version: node["apiVersion"].text().into(),
            kind: node["kind"].text().into(),
            namespace: node["namespace"].scalar_text(),
            name: node["name"].scalar_text(),
            labels: pairs(&node["labels"]),
            fields: pairs(&node["fields"]),
        }
    }

    fn constraints(&self) -> Vec<Constraint> {
        let identity = [(0, &self.namespace), (1, &self.name)]
            .into_iter()
            .filter_map(|(class, value)| Some((class, SmolStr::default(), value.clone()?)));
        let pairs = [(2, &self.labels), (3, &self.fields)];
        identity
            .chain(pairs.into_iter().flat_map(|(class, pairs)| {
                pairs.iter().map(move |(key, value)| (class, key.clone(), value.clone()))
            }))
            .collect()
    }
}

impl std::fmt::Display for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.namespace, &self.name) {
            (Some(namespace), Some(name)) => write!(f, "{} {namespace}/{name}", self.kind)?,
            (None, Some(name)) => write!(f, "{} {name}", self.kind)?,
            (Some(namespace), None) => write!(f, "every {} in {namespace}", self.kind)?,
            (None, None) => write!(f, "every {}", self.kind)?,
        }
        for (index, (key, value)) in self.labels.iter().chain(&self.fields).enumerate() {
            write!(f, "{} {key}={value}", if index == 0 { " with" } else { "," })?;
        }
        Ok(())
    }
}

/// The text of each scalar at `keys` below `node`, through lists.
pub(super) fn values_at(node: &Node, keys: &[SmolStr]) -> Vec<SmolStr> {
    match (&node.value, keys.split_first()) {
        (Value::List(items), _) => items.iter().flat_map(|item| values_at(item, keys)).collect(),
        (_, Some((key, rest))) => {
            node.get(key).map(|child| values_at(child, rest)).unwrap_or_default()
        }
        (_, None) => node.scalar_text().into_iter().collect(),
    }
}

/// A class (namespace, name, label, field), a key and a value.
type Constraint = (u8, SmolStr, SmolStr);

/// Questions about one kind. Each answers itself and every narrower one.
#[derive(Default)]
pub struct Covers {
    whole: bool,
    sets: FxHashSet<Vec<Constraint>>,
}

impl Covers {
    pub fn add(&mut self, query: &Query) {
        let constraints = query.constraints();
        self.whole |= constraints.is_empty();
        self.sets.insert(constraints);
    }

    pub fn answers(&self, query: &Query) -> bool {
        if self.whole {
            return true;
        }
        let asked = query.constraints();
        if asked.len() > 8 {
            return self
                .sets
                .iter()
                .any(|set| set.iter().all(|constraint| asked.contains(constraint)));
        }
        // Trying each subset of a few constraints beats scanning ten thousand covers.
        (1..1u32 << asked.len()).rev().any(|subset| {
            let chosen = asked.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
            self.sets
                .contains(&chosen.map(|(_, constraint)| constraint.clone()).collect::<Vec<_>>())
        })
    }
}
