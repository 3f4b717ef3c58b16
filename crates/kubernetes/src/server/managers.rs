//! Who set which field of a live object, from its `managedFields` and its last-applied annotation.

use opless_data::node::{Entry, FieldPath, ListIndex, Node, Step};
use opless_data::source::Origin;

use crate::object::{self, LAST_APPLIED, SOURCE_ANNOTATION};
use crate::schema::Schema;
use crate::sync::{Tool, apply, owners};

/// One entry of `managedFields`.
#[derive(Clone, Copy)]
pub struct Manager<'a>(&'a Node);

impl<'a> Manager<'a> {
    /// The managers of `live`, but for those of `status` and `scale`.
    pub fn all(live: &'a Node) -> impl Iterator<Item = Manager<'a>> {
        let entries = live["metadata"]["managedFields"].items().iter();
        entries.filter(|entry| !entry.has("subresource")).map(Manager)
    }

    pub fn name(self) -> &'a str {
        self.0["manager"].text()
    }

    /// The set of fields that it owns. [`members`] reads one.
    pub fn fields(self) -> &'a Node {
        &self.0["fieldsV1"]
    }

    /// What it owns below a path of keys; null if nothing.
    pub fn fields_at(self, path: &[&str]) -> &'a Node {
        path.iter().fold(self.fields(), |fields, key| &fields[format!("f:{key}").as_str()])
    }

    /// Whether it wrote a manifest that opless rendered.
    pub fn wrote_a_manifest(self) -> bool {
        !self.fields_at(&["metadata", "annotations", SOURCE_ANNOTATION]).is_null()
    }

    pub(super) fn applies(self) -> bool {
        self.0["operation"].text() == "Apply"
    }

    pub(super) fn has_version_of(self, live: &Node) -> bool {
        self.0["apiVersion"] == live["apiVersion"]
    }
}

/// The set of the fields that any of `managers` owns.
pub fn union<'a>(managers: impl Iterator<Item = Manager<'a>>) -> Node {
    fn unite(all: Node, more: &Node) -> Node {
        if more.entries().is_empty() {
            return all;
        }
        let united = more.entries().iter().map(|entry| {
            entry.with(unite(all.get(&entry.key).unwrap_or(&entry.node).clone(), &entry.node))
        });
        Node::map(all.entries().iter().cloned().chain(united), all.origin)
    }
    managers.fold(Node::default(), |all, manager| unite(all, manager.fields()))
}

/// The members of the set `fields` that go when it is given up, though `others` stays.
pub(super) fn difference(fields: &Node, others: &Node) -> Node {
    let rest = |entry: &Entry| {
        let Some(shared) = others.get(&entry.key) else { return Some(entry.clone()) };
        let is_item = !entry.key.starts_with("f:");
        if entry.node.is_empty() || (is_item && (shared.has(".") || shared.is_empty())) {
            return None;
        }
        Some(entry.with(difference(&entry.node, shared))).filter(|rest| !rest.node.is_empty())
    };
    Node::map(fields.entries().iter().filter_map(rest), fields.origin)
}

/// `tree`, less the fields that no apply of `manifest` decides.
pub fn comparable(mut tree: Node, manifest: &Node) -> Node {
    tree.remove("status");
    tree.remove_at(&["metadata", "namespace"]);
    // A controller writes the rules of an aggregated role.
    if manifest.has("aggregationRule") {
        tree.remove("rules");
    }
    tree
}

/// The part of a value that one member of a field set names.
pub enum Member<'a> {
    Field(&'a str),
    /// An entry of a list: a map of its keys, or in a set the value itself.
    Item(Node),
}

/// The members of a field set. Each comes with its entry, whose value is the set below it.
pub fn members(fields: &Node) -> impl Iterator<Item = (Member<'_>, &Entry)> {
    fields.entries().iter().filter_map(|entry| {
        // `f:name` is a field, `k:{"name":"web"}` an entry by its keys, and `v:"x"` one by its
        // value.
        let member = match entry.key.split_once(':')? {
            ("f", key) => Member::Field(key),
            (_, json) => {
                Member::Item(Node::from_json(&serde_json::from_str(json).ok()?, Origin::NONE))
            }
        };
        Some((member, entry))
    })
}

/// The entry of `list` that a [`Member::Item`] names, with its position.
pub fn find_item<'a>(
    list: &mut ListIndex<'a>,
    keys: &Node,
    item_ty: Option<&Schema>,
) -> Option<(usize, &'a Node)> {
    if !keys.is_map() {
        return list.with(None, keys).next();
    }
    // A manifest may leave out a key that has its default.
    let is_default = |key: &Entry| match item_ty.and_then(|ty| ty.property(&key.key)) {
        _ if key.node.as_str() == Some("") => true,
        Some(ty) => ty.default.as_ref() == Some(&key.node),
        None => key.key == "protocol" && key.node.text() == "TCP",
    };
    let has = |item: &Node, key: &Entry| {
        item.get(&key.key).map_or_else(|| is_default(key), |own| *own == key.node)
    };
    let is_it = |(_, item): &(usize, &Node)| keys.entries().iter().all(|key| has(item, key));
    match keys.entries().iter().find(|key| !is_default(key)) {
        Some(key) => list.with(Some(&key.key), &key.node).find(is_it),
        None => list.items.iter().enumerate().find(is_it),
    }
}

/// A tree with the fields of the manifest that was last applied to `live`; null if that is not
/// known. What a manager owns as one value is left empty.
pub fn applied(live: &Node) -> Node {
    let applier = applier(live);
    let from_fields = || {
        let applier = applier.filter(|applier| applier.has_version_of(live))?;
        Some(outline(applier.fields(), live))
    };
    // No edit changes the annotation, so it is the better record. But of server-side appliers, only
    // kubectl keeps it current.
    let found = if applier.is_none_or(|applier| applier.name() == "kubectl") {
        last_applied(live).or_else(from_fields)
    } else {
        from_fields()
    };
    let mut applied = found.unwrap_or_default();
    object::strip_server_fields(&mut applied);
    if applier.is_some_and(|applier| applier.name() == Tool::Flux.field_manager()) {
        apply::remove_what_flux_adds(&mut applied);
    }
    for (section, key) in owners::ADDED_KEYS {
        applied.remove_at(&["metadata", section, key]);
    }
    applied
}

pub(super) fn last_applied(live: &Node) -> Option<Node> {
    let annotation = &live["metadata"]["annotations"][LAST_APPLIED];
    let manifest =
        Node::from_json(&serde_json::from_str(annotation.as_str()?).ok()?, annotation.origin);
    // A controller may have copied it from another object.
    let is_own = manifest["kind"] == live["kind"]
        && manifest["metadata"]["name"] == live["metadata"]["name"];
    is_own.then_some(manifest)
}

/// The manager that last applied the source annotation. For an object without one, the manager that
/// applied the most fields.
fn applier(live: &Node) -> Option<Manager<'_>> {
    let appliers = Manager::all(live).filter(|manager| manager.applies());
    if object::source_of(live).is_none() {
        return appliers.max_by_key(|manager| manager.fields().json_text().len());
    }
    appliers
        .filter(|manager| manager.wrote_a_manifest())
        .max_by_key(|manager| manager.0["time"].text())
}

/// The part of `live` that the field set `fields` names.
pub(super) fn outline(fields: &Node, live: &Node) -> Node {
    if !live.is_map() && !live.is_list() {
        return live.clone();
    }
    let mut list = ListIndex::new(live);
    let mut entries = Vec::new();
    let mut items = Vec::new();
    for (member, below) in members(fields) {
        match member {
            Member::Field(key) => {
                entries.extend(
                    live.entry(key).map(|entry| entry.with(outline(&below.node, &entry.node))),
                );
            }
            Member::Item(keys) => {
                let Some((_, item)) = find_item(&mut list, &keys, None) else { continue };
                let mut owned = outline(&below.node, item);
                for key in keys.entries() {
                    owned.set(&key.key, key.node.clone());
                }
                items.push(owned);
            }
        }
    }
    if live.is_list() { Node::list(items, live.origin) } else { Node::map(entries, live.origin) }
}

/// Whether the field `key` below `path` must stay even if no manifest states it: a server
/// allocates it, or a controller sets it.
pub fn is_left_to_the_cluster(path: &FieldPath, key: &str) -> bool {
    let keys = path
        .0
        .iter()
        .filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
    let kept: &[&str] = match keys.collect::<Vec<_>>()[..] {
        [] => &["secrets", "status"],
        ["metadata"] => &["finalizers", "generateName", "ownerReferences"],
        ["metadata", "annotations"] => &[
            LAST_APPLIED,
            "deployment.kubernetes.io/revision",
            "deprecated.daemonset.template.generation",
        ],
        ["metadata", "labels"] => &["kubernetes.io/metadata.name"],
        ["spec"] => &[
            "clusterIP",
            "clusterIPs",
            "healthCheckNodePort",
            "ipFamilies",
            "ipFamilyPolicy",
            "replicas",
            "storageClassName",
            "volumeName",
        ],
        ["spec", "ports"] => &["nodePort"],
        [.., "clientConfig"] => &["caBundle"],
        _ => &[],
    };
    kept.contains(&key)
}
