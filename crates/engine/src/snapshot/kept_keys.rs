//! Of an observed map, a snapshot keeps only the keys that templates read: another may hold a
//! password. It lists those keys, so that one which is left out never passes for unset.

use std::collections::BTreeMap;

use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::Mask;
use crate::key::ObjectKey;

/// What templates read of each object that has an observed map. A key in a mask was asked for,
/// whether or not it is set. A whole part was read as one value.
#[derive(Default)]
pub struct KeysRead(pub BTreeMap<ObjectKey, Mask>);

impl KeysRead {
    pub fn merge(&mut self, other: KeysRead) {
        for (object, mask) in other.0 {
            self.0.entry(object).or_default().extend(&mask);
        }
    }
}

/// An entry of a snapshot's `keptKeys`: a map from which a key was left out.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeptKeys {
    pub object: ObjectId,
    /// The keys that lead to the map.
    pub map: Vec<SmolStr>,
    /// The keys that are known. One that the map lacks is not set.
    pub keys: Vec<SmolStr>,
    /// The names of all its keys, if a template lists or counts them.
    pub names: Option<Vec<SmolStr>>,
}

impl KeptKeys {
    pub fn from_node(entry: &Node) -> Option<KeptKeys> {
        let texts = |key: &str| entry[key].items().iter().filter_map(Node::scalar_text).collect();
        let object = ObjectId::parse(entry["object"].text())?;
        let names = entry.has("names").then(|| texts("names"));
        Some(KeptKeys { object, map: texts("map"), keys: texts("keys"), names })
    }

    pub fn to_node(&self) -> Node {
        let list =
            |texts: &[SmolStr]| Node::list(texts.iter().map(|it| it.as_str().into()), Origin::NONE);
        let always = [
            ("object", self.object.key().as_str().into()),
            ("map", list(&self.map)),
            ("keys", list(&self.keys)),
        ];
        Node::object(always.into_iter().chain(self.names.as_ref().map(|it| ("names", list(it)))))
    }
}

/// Whether `node` has a map among the `observed` fields, besides the labels that are always kept.
pub fn has_map(node: &Node, observed: &Mask) -> bool {
    let has_below = |entry: &Entry| {
        let Some(below) = observed.child(&entry.key) else { return false };
        if entry.key == "metadata" && !below.is_whole() {
            return below.child("annotations").is_some() && entry.node.has("annotations");
        }
        has_map(&entry.node, below)
    };
    node.is_map() && (observed.is_whole() || node.entries().iter().any(has_below))
}

/// `object` with only the keys in `read` left in the maps among its `observed` fields, and an entry
/// for each map that lost one. A list is one value, and stays as it is.
pub fn narrowed(object: &Node, observed: &Mask, read: &Mask) -> (Node, Vec<KeptKeys>) {
    let mut narrower = Narrower { object: ObjectId::of(object), path: Vec::new(), cut: Vec::new() };
    (narrower.part(object, observed, read), narrower.cut)
}

struct Narrower {
    object: ObjectId,
    path: Vec<SmolStr>,
    cut: Vec<KeptKeys>,
}

impl Narrower {
    fn part(&mut self, node: &Node, observed: &Mask, read: &Mask) -> Node {
        if read.is_whole() || !node.is_map() {
            return node.clone();
        }
        let nothing = &Mask::default();
        let cut_before = self.cut.len();
        let mut kept = Vec::new();
        for entry in node.entries() {
            let read = read.below(&entry.key);
            if read.is_some() || !observed.is_whole() {
                let observed = observed.below(&entry.key).unwrap_or(nothing);
                self.path.push(entry.key.clone());
                kept.push(entry.with(self.part(&entry.node, observed, read.unwrap_or(nothing))));
                self.path.pop();
            }
        }
        // With no entry, it would pass for whole, and so would the maps in it.
        let has_cut_part = observed.is_whole() && self.cut.len() > cut_before;
        if kept.len() < node.entries().len() || has_cut_part {
            let all = || node.entries().iter().map(|entry| entry.key.clone()).collect();
            self.cut.push(KeptKeys {
                object: self.object.clone(),
                map: self.path.clone(),
                keys: read.keys().cloned().collect(),
                names: read.names().is_some().then(all),
            });
        }
        Node::map(kept, node.origin)
    }
}
