//! A snapshot as a document. Equal content gives equal bytes.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::snapshot::kept_keys::{self, KeptKeys};
use opless_engine::snapshot::{LastKnown, Mask, Query, SnapshotFile, is_snapshot};
use opless_kubernetes::object::{self, OWN_API_VERSION, ObjectId};
use smol_str::{SmolStr, format_smolstr};

use super::facts::Masks;
use super::reader::Kind;
use super::wanted_keys::WantedKeys;

/// A snapshot's `covers`, `fields`, `keptKeys` and `items`.
#[derive(Clone, Default)]
pub struct Facts {
    pub covers: BTreeSet<Query>,
    fields: BTreeMap<SmolStr, Node>,
    kept_keys: BTreeSet<KeptKeys>,
    items: BTreeMap<(ObjectId, SmolStr), Node>,
}

impl Facts {
    pub fn cover(&mut self, query: Query, kept: &Mask) {
        self.fields.entry(format_smolstr!("{}/{}", query.api_version, query.kind)).or_insert_with(
            || Node::list(kept.paths().iter().map(|path| path.as_str().into()), Origin::NONE),
        );
        self.covers.insert(query);
    }

    pub fn add(&mut self, item: &Node) {
        self.items.insert((ObjectId::of(item), item["apiVersion"].text().into()), item.clone());
    }

    /// Takes out of the items' maps each key that is not wanted.
    pub fn narrow(&mut self, observed: &Masks, wanted: &WantedKeys) {
        for ((id, _), item) in &mut self.items {
            let observed = &observed[&Kind::of_id(id)];
            if kept_keys::has_map(item, observed) {
                let (narrowed, maps) = kept_keys::narrowed(item, observed, &wanted.of(id));
                *item = narrowed;
                self.kept_keys.extend(maps);
            }
        }
    }

    /// Adds all that `documents`, of a snapshot or a dump, say of `kinds`.
    pub fn carry_over(&mut self, documents: &[Node], kinds: &BTreeSet<Kind>) {
        let is_wanted = |node: &&Node| kinds.contains(&Kind::of(node));
        if !kinds.is_empty() {
            for document in documents.iter() {
                if is_snapshot(document) {
                    self.covers.extend(
                        document["covers"].items().iter().filter(is_wanted).map(Query::from_node),
                    );
                    document["items"]
                        .items()
                        .iter()
                        .filter(is_wanted)
                        .for_each(|item| self.add(item));
                    let fields = document["fields"].entries().iter().filter(|entry| {
                        entry.key.rsplit_once('/').is_some_and(|(version, kind)| {
                            kinds.contains(&Kind::new(version, kind))
                        })
                    });
                    self.fields.extend(fields.map(|entry| (entry.key.clone(), entry.node.clone())));
                    let maps = document["keptKeys"].items().iter().filter_map(KeptKeys::from_node);
                    self.kept_keys
                        .extend(maps.filter(|map| kinds.contains(&Kind::of_id(&map.object))));
                } else {
                    let mut objects = Vec::new();
                    object::flatten_lists(document.clone(), &mut objects);
                    for object in objects.iter().filter(is_wanted) {
                        let api_version = object["apiVersion"].text().into();
                        let kind = object["kind"].text().into();
                        self.covers.insert(Query { api_version, kind, ..Query::default() });
                        self.add(object);
                    }
                }
            }
        }
    }

    pub fn document(&self, cluster: &str, last_known: &[LastKnown]) -> Node {
        let mut document = Node::object([
            ("apiVersion", OWN_API_VERSION.into()),
            ("kind", "Snapshot".into()),
            ("cluster", cluster.into()),
            ("covers", Node::list(self.covers.iter().map(Query::to_node), Origin::NONE)),
            ("fields", Node::object(self.fields.clone())),
            ("items", Node::list(self.items.values().cloned(), Origin::NONE)),
        ]);
        if !self.kept_keys.is_empty() {
            let maps = self.kept_keys.iter().map(KeptKeys::to_node);
            document.set("keptKeys", Node::list(maps, Origin::NONE));
        }
        if !last_known.is_empty() {
            document.set(
                "lastKnown",
                Node::list(last_known.iter().map(LastKnown::to_node), Origin::NONE),
            );
        }
        document
    }

    /// As a file to render from.
    pub fn file(&self, cluster: &SmolStr, last_known: &[LastKnown]) -> SnapshotFile {
        SnapshotFile::new(Some(cluster.clone()), vec![self.document(cluster, last_known)])
    }
}
