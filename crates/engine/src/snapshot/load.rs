//! Builds the observed state from parsed dumps and snapshots.

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::secrets;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::kept_keys::KeptKeys;
use super::large_dump::Unread;
use super::{
    Body, ClusterState, Item, Kept, LastKnown, Mask, ObjectIndex, Observed, Query, object_index,
};
use crate::formats;

/// The documents of one file that `observed` names.
#[derive(Clone)]
pub struct SnapshotFile {
    /// The cluster in `CLUSTER=PATH`.
    pub cluster: Option<SmolStr>,
    pub documents: Vec<Node>,
    /// The objects of a large dump. They are not in its `documents`.
    pub unread: Arc<Unread>,
    /// Whether its documents were converted from the form that an earlier release wrote.
    pub is_outdated: bool,
}

pub fn is_snapshot(document: &Node) -> bool {
    formats::SNAPSHOT.describes(document)
}

impl SnapshotFile {
    pub fn new(cluster: Option<SmolStr>, documents: Vec<Node>) -> SnapshotFile {
        SnapshotFile { cluster, documents, unread: Arc::default(), is_outdated: false }
    }

    /// The cluster that the file describes: the one it is given to, or else the one it names, or
    /// else the default.
    pub fn cluster_or(&self, default: &str) -> SmolStr {
        let named = || {
            self.documents.iter().find(|document| is_snapshot(document))?["cluster"].scalar_text()
        };
        self.cluster.clone().or_else(named).unwrap_or_else(|| default.into())
    }
}

impl Observed {
    pub fn new(files: &[SnapshotFile], default_cluster: &str) -> Result<Observed, Diagnostics> {
        let mut loaders = BTreeMap::<SmolStr, Loader>::new();
        let mut errors = Vec::new();
        for file in files {
            let cluster = file.cluster_or(default_cluster);
            let loader = loaders.entry(cluster.clone()).or_default();
            for document in &file.documents {
                match is_snapshot(document).then(|| formats::SNAPSHOT.check(document)) {
                    Some(Ok(snapshot)) => loader.snapshot(&snapshot, &cluster),
                    Some(Err(faults)) => errors.extend(faults),
                    None => loader.dump(document),
                }
            }
            loader.large_dump(&file.unread);
        }
        let clusters = loaders
            .into_iter()
            .map(|(cluster, loader)| (cluster, loader.finish(&mut errors)))
            .collect();
        let is_outdated = files.iter().any(|file| file.is_outdated);
        if errors.is_empty() { Ok(Observed { clusters, is_outdated }) } else { Err(errors) }
    }
}

#[derive(Default)]
struct Loader {
    state: ClusterState,
    items: FxHashMap<(SmolStr, SmolStr), Vec<Item<Kept>>>,
    errors: Diagnostics,
}

pub(super) fn kind_key(object: &Node) -> (SmolStr, SmolStr) {
    (object["apiVersion"].text().into(), object["kind"].text().into())
}

/// Whether `object` has a type and a name.
pub(super) fn is_object(object: &Node) -> bool {
    [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]]
        .iter()
        .all(|node| !node.text().is_empty())
}

impl Loader {
    /// As [`is_object`], with an error if it is not.
    fn is_object(&mut self, object: &Node) -> bool {
        let is_object = is_object(object);
        if !is_object {
            let error = Diagnostic::error(
                "this is not a Kubernetes object: it needs `apiVersion`, `kind` and \
                 `metadata.name`, each a string",
            );
            self.errors.push(
                error.at(object.origin).hint(
                    "a snapshot is the output of `kubectl get -o yaml` or of `opless observe`",
                ),
            );
        }
        is_object
    }

    fn add(&mut self, mut object: Node, kept: Kept) {
        secrets::remove_data(&mut object);
        self.items.entry(kind_key(&object)).or_default().push(Item::new(object, kept));
    }

    fn dump(&mut self, document: &Node) {
        let mut objects = Vec::new();
        let mut last_kind = None;
        object::flatten_lists(document.clone(), &mut objects);
        if document["metadata"]["continue"].as_str().is_some_and(|token| !token.is_empty()) {
            let error = Diagnostic::error(
                "this is only one page of a list, so it cannot say what is absent",
            );
            self.errors.push(
                error
                    .at(document["metadata"]["continue"].origin)
                    .hint("make the dump with `kubectl get`, which reads every page"),
            );
        }
        for object in objects {
            if !self.is_object(&object) {
                continue;
            }
            let key = kind_key(&object);
            if last_kind.replace(key.clone()).as_ref() != Some(&key) {
                self.state.kinds.entry(key).or_default().covers.add(&Query::default());
            }
            self.add(object, None);
        }
    }

    fn large_dump(&mut self, unread: &Unread) {
        for (key, items) in unread {
            self.state.kinds.entry(key.clone()).or_default().covers.add(&Query::default());
            let own = items
                .iter()
                .map(|item| Item { body: item.body.clone().without_secrets(), ..item.with(None) });
            self.items.entry(key.clone()).or_default().extend(own);
        }
    }

    fn snapshot(&mut self, snapshot: &Node, cluster: &str) {
        if let Some(named) = snapshot.get("cluster").filter(|named| named.text() != cluster) {
            let error = Diagnostic::error(format!(
                "this snapshot describes the cluster {}, but is given as `{cluster}`",
                named.quoted()
            ));
            self.errors.push(
                error.at(named.origin).hint("correct CLUSTER=PATH, or the snapshot's `cluster`"),
            );
        }
        if let Some(id) = snapshot["clusterId"].scalar_text()
            && self.state.cluster_id.replace(id.clone()).is_some_and(|other| other != id)
        {
            let error = Diagnostic::error(format!(
                "two snapshots of the cluster `{cluster}` were taken from different clusters"
            ));
            self.errors.push(error.at(snapshot["clusterId"].origin));
        }
        let trims = self.trims(&snapshot["fields"]);
        for cover in snapshot["covers"].items() {
            self.state
                .kinds
                .entry(kind_key(cover))
                .or_default()
                .covers
                .add(&Query::from_node(cover));
        }
        let mut maps: Vec<_> =
            snapshot["keptKeys"].items().iter().filter_map(KeptKeys::from_node).collect();
        maps.sort();
        for item in snapshot["items"].items() {
            if self.is_object(item) {
                let kept = trims.get(&kind_key(item)).map(|kept| self.narrow(kept, item, &maps));
                self.add(item.clone(), kept);
            }
        }
        for entry in snapshot["lastKnown"].items().iter().map(LastKnown::from_node) {
            self.state.last_known.entry(entry.run.resource.clone()).or_default().push(entry);
        }
    }

    /// What was kept of `item`, given what was kept of its kind. `maps` are sorted.
    fn narrow(&mut self, of_kind: &Arc<Mask>, item: &Node, maps: &[KeptKeys]) -> Arc<Mask> {
        let id = ObjectId::of(item);
        let start = maps.partition_point(|map| map.object < id);
        let mut kept = of_kind.clone();
        for map in maps[start..].iter().take_while(|map| map.object == id) {
            Arc::make_mut(&mut kept).narrow(&map.map, &map.keys, map.names.clone());
        }
        let trims = &mut self.state.kinds.entry(kind_key(item)).or_default().trims;
        if !Arc::ptr_eq(&kept, of_kind) && trims.last() != Some(&kept) {
            trims.push(kept.clone());
        }
        kept
    }

    fn trims(&mut self, fields: &Node) -> FxHashMap<(SmolStr, SmolStr), Arc<Mask>> {
        let mut trims = FxHashMap::default();
        for entry in fields.entries() {
            let Some((api_version, kind)) = entry.key.rsplit_once('/') else {
                self.errors.push(
                    Diagnostic::error(
                        "a key of `fields` must be APIVERSION/KIND, such as `v1/Service`",
                    )
                    .at(entry.origin),
                );
                continue;
            };
            let mut mask = Mask::identity();
            for path in entry.node.items().iter().filter(|path| !mask.add(path.text())) {
                self.errors.push(
                    Diagnostic::error(format!("{} is not a dotted path", path.quoted()))
                        .at(path.origin),
                );
            }
            let key = (SmolStr::from(api_version), SmolStr::from(kind));
            let mask = Arc::new(mask);
            self.state.kinds.entry(key.clone()).or_default().trims.push(mask.clone());
            trims.insert(key, mask);
        }
        trims
    }

    fn finish(mut self, errors: &mut Diagnostics) -> ClusterState {
        for (key, mut items) in self.items {
            object_index::sort(&mut items);
            items.dedup_by(|again, first| {
                let is_same_object = again.key() == first.key();
                if is_same_object && !unite(first, again) {
                    let error = Diagnostic::error(format!(
                        "two snapshots disagree on {}",
                        ObjectId::of(&first.node())
                    ));
                    let error =
                        error.at(again.node().origin).labelled(first.node().origin, "the other");
                    self.errors.push(
                        error.hint(
                            "keep the newer one, or give each file its cluster as CLUSTER=PATH",
                        ),
                    );
                }
                is_same_object
            });
            self.state.kinds.entry(key).or_default().index = ObjectIndex::new(items);
        }
        errors.append(&mut self.errors);
        self.state
    }
}

/// Makes `first` say all that the two say of one object. False if they differ where both speak.
fn unite(first: &mut Item<Kept>, again: &Item<Kept>) -> bool {
    let ours = first.node();
    let theirs = again.node();
    let common = |node: &Node| {
        let mut node = [&first.extra, &again.extra]
            .into_iter()
            .flatten()
            .fold(node.clone(), |node, mask| mask.trim(&node));
        for volatile in ["resourceVersion", "managedFields"] {
            node.remove_at(&["metadata", volatile]);
        }
        node
    };
    let agree = common(&ours) == common(&theirs);
    if ours != theirs {
        first.body = Body::Tree(union(&ours, &theirs));
    }
    first.extra = first.extra.as_ref().zip(again.extra.as_ref()).map(|(ours, theirs)| {
        let mut both = (**ours).clone();
        both.extend(theirs);
        Arc::new(both)
    });
    agree
}

fn union(a: &Node, b: &Node) -> Node {
    if a.is_map() && b.is_map() {
        let merged = b
            .entries()
            .iter()
            .map(|entry| entry.with(union(a.get(&entry.key).unwrap_or(&entry.node), &entry.node)));
        Node::map(a.entries().iter().cloned().chain(merged), a.origin)
    } else if a.is_list() && a.items().len() == b.items().len() {
        Node::list(a.items().iter().zip(b.items()).map(|(a, b)| union(a, b)), a.origin)
    } else {
        a.clone()
    }
}
