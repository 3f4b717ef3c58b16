//! The fields that an object's old managers own and its manifest lacks. An apply removes only what it applied before,
//! so they would stay for ever.
//!
//! The script hands them to the manager of `kubectl apply`, whose fields kubectl, Argo CD and Flux all take as their own.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::live::Live;
use super::script::{Action, MARKER};
use super::{Class, Findings, defaults, owners, show};
use crate::data::diagnostic::quote;
use crate::data::node::{Entry, FieldPath, ListIndex, Node, Step, Value};
use crate::data::source::Origin;
use crate::engine::snapshot::applied;
use crate::kubernetes::object::{LAST_APPLIED, ObjectId, SOURCE_ANNOTATION};
use crate::kubernetes::schema::Schema;
use crate::kubernetes::stored;

pub const RECEIVER: &str = "kubectl-client-side-apply";
/// A sync removes what these own.
const SYNCS: [&str; 3] = [RECEIVER, "argocd-controller", "kustomize-controller"];
const KUBERNETES: [&str; 5] =
    ["clusterrole-aggregation-controller", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"];

/// The entries of `managedFields`, but for those of `status` and `scale`.
fn entries(object: &Node) -> impl Iterator<Item = &Node> {
    object["metadata"]["managedFields"].items().iter().filter(|entry| !entry.has("subresource"))
}

fn is_sync(entry: &Node) -> bool {
    SYNCS.contains(&entry["manager"].text())
        || entry["fieldsV1"]["f:metadata"]["f:annotations"].has(&format!("f:{SOURCE_ANNOTATION}"))
}

fn set_an_owner(live: &Live, object: &Node, entry: &Node) -> bool {
    let references = &entry["fieldsV1"]["f:metadata"]["f:ownerReferences"];
    let has = |uid: &str| references.entries().iter().any(|reference| reference.key.contains(uid));
    owners::foreign_owners(live, object).iter().any(|(_, uid)| has(uid))
}

/// Whether the manager that gave `object` an owner gave it `finalizer` too.
pub fn came_with_owner(live: &Live, object: &Node, finalizer: &Node) -> bool {
    let key = format!("v:{}", finalizer.json_text());
    entries(object)
        .any(|entry| entry["fieldsV1"]["f:metadata"]["f:finalizers"].has(&key) && set_an_owner(live, object, entry))
}

/// What the old managers of an object own.
pub struct Old {
    /// The fields that the manifest lacks.
    pub surviving: Vec<FieldPath>,
    managers: Vec<SmolStr>,
    rest: Rest,
}

impl Old {
    /// Reports the surviving fields, and has the script make the next sync remove them.
    pub fn hand_over(self, object: &Node, findings: &mut Findings) {
        let Old { surviving, managers, rest: Rest { fields, outline } } = self;
        if !surviving.is_empty() {
            let names = managers.iter().map(|name| quote(name)).collect::<Vec<_>>().join(" and ");
            let message = format!("these fields of {names} would survive the sync: {}", show::some_of(&surviving));
            findings.hazard(Class::Fields, Some(&ObjectId::of(object)), message, None);
        }
        findings.step(object, Action::HandOver { managers, fields, outline });
    }
}

/// `None` if `object` has no old manager.
pub fn find(live: &Live, manifest: &Node, object: &Node, schema: &Schema, findings: &mut Findings) -> Option<Old> {
    let (id, manifest) = (ObjectId::of(object), stored::as_stored(manifest));
    if !object["metadata"].has("managedFields") {
        let message = "nothing says who manages its fields, so none can tell which would survive".to_owned();
        findings.hazard(Class::Unread, Some(&id), message, Some("make the dump with `--show-managed-fields`"));
        return None;
    }
    let walk = |fields: &Node| {
        let mut walk = Walk::default();
        let rest = walk.below(fields, object, &manifest, Some(schema));
        (walk, rest)
    };

    // A manager that has nothing in common with the manifest, such as one that injects a CA, goes on as before.
    let is_old = |entry: &&Node| {
        let (manager, (own, _)) = (entry["manager"].text(), walk(&entry["fieldsV1"]));
        match manager {
            _ if is_sync(entry) || KUBERNETES.contains(&manager) => false,
            "kubectl" => !own.found.is_empty(),
            "helm" | "helm-controller" | MARKER => true,
            _ => own.overlaps || set_an_owner(live, object, entry),
        }
    };
    let old: Vec<&Node> = entries(object).filter(is_old).collect();
    if loses_replicas(&manifest, object, !old.is_empty()) {
        let message =
            "its replicas were applied, and the manifest has none, so the sync would scale it to 1".to_owned();
        let hint = "take `spec.replicas` out of its record first, as with `kubectl apply edit-last-applied`";
        findings.hazard(Class::Serving, Some(&id), message, Some(hint));
    }
    if old.is_empty() {
        return None;
    }

    let managers: BTreeSet<&str> = old.iter().map(|entry| entry["manager"].text()).collect();
    let mut all = old.iter().fold(Node::default(), |all, entry| union(all, &entry["fieldsV1"]));
    let surviving = walk(&all).0.found;
    // The script replaces the receiver's record, which must still name what it was to remove.
    for entry in entries(object).filter(|entry| entry["manager"].text() == RECEIVER) {
        all = union(all, &entry["fieldsV1"]);
    }
    let Rest { mut fields, mut outline } = walk(&all).1.unwrap_or_default();
    fields.set_at(&["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")], empty());
    for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
        outline.set_at(path, path.iter().fold(object, |node, key| &node[*key]).clone());
    }
    Some(Old { surviving, managers: managers.into_iter().map(Into::into).collect(), rest: Rest { fields, outline } })
}

fn loses_replicas(manifest: &Node, object: &Node, is_handed_over: bool) -> bool {
    let applies_them = |entry: &Node| {
        let is_replaced = is_handed_over && entry["manager"].text() == RECEIVER;
        let is_next = is_sync(entry) || (entry["manager"].text() == "kubectl" && !is_handed_over);
        is_next && !is_replaced && entry["fieldsV1"]["f:spec"].has("f:replicas")
    };
    let is_recorded = !is_handed_over && applied::outline_of(object)["spec"].has("replicas");
    !manifest["spec"].has("replicas")
        && object["spec"]["replicas"].as_i64().is_some_and(|replicas| replicas > 1)
        && (is_recorded || entries(object).any(applies_them))
}

fn union(all: Node, more: &Node) -> Node {
    if more.entries().is_empty() {
        return all;
    }
    let united =
        more.entries().iter().map(|it| it.with(union(all.get(&it.key).map_or_else(empty, Node::clone), &it.node)));
    Node::map(all.entries().iter().cloned().chain(united), all.origin)
}

fn empty() -> Node {
    Node::object::<&str>([])
}

/// The fields that a manifest lacks, in the two forms in which an apply remembers what to remove.
#[derive(Default)]
struct Rest {
    /// As in `managedFields`.
    fields: Node,
    /// As an object, in which only the keys of list entries have their values.
    outline: Node,
}

#[derive(Default)]
struct Walk {
    path: FieldPath,
    found: Vec<FieldPath>,
    /// Whether the manifest states some field of the set.
    overlaps: bool,
}

impl Walk {
    /// What `manifest` lacks of the field set `fields` of `live`.
    fn below(&mut self, fields: &Node, live: &Node, manifest: &Node, schema: Option<&Schema>) -> Option<Rest> {
        let (mut lacking, mut entries, mut items) = (Vec::new(), Vec::new(), Vec::new());
        let mut lists = [live, manifest].map(ListIndex::new);
        for entry in fields.entries() {
            let found = match entry.key.split_once(':') {
                Some(("f", key)) => self.field(key, &entry.node, live, manifest, schema).map(|found| {
                    entries.push(Entry::new(key, found.outline));
                    found.fields
                }),
                Some((_, json)) => self.item(json, &entry.node, &mut lists, schema).map(|found| {
                    items.push(found.outline);
                    found.fields
                }),
                None => None,
            };
            lacking.extend(found.map(|found| entry.with(found)));
        }
        let outline = if items.is_empty() { Node::map(entries, Origin::NONE) } else { Node::list(items, Origin::NONE) };
        (!lacking.is_empty()).then(|| Rest { fields: Node::map(lacking, Origin::NONE), outline })
    }

    fn field(&mut self, key: &str, fields: &Node, live: &Node, manifest: &Node, ty: Option<&Schema>) -> Option<Rest> {
        let (value, stated) = (&live[key], &manifest[key]);
        // The server keeps the two equal.
        let is_alias = key == "serviceAccount" && manifest.has("serviceAccountName");
        if value.is_null() || is_alias || defaults::stays(&self.path, key) {
            return None;
        }
        let is_field = ty.is_some_and(|ty| ty.property(key).is_some());
        let schema = ty.and_then(|ty| ty.field(key)).map(|ty| &**ty);
        self.path.0.push(Step::Key(key.into()));
        let before = self.found.len();
        let rest = if fields.entries().iter().any(|entry| entry.key != ".") {
            self.below(fields, value, stated, schema)
        } else if !stated.is_null() {
            self.overlaps |= !value.is_map() || !value.is_empty();
            None
        } else if fields.has(".") && !value.is_empty() {
            // It made the map, and all that is in it is another's.
            None
        } else if is_field && defaults::is_default(key, live, schema) {
            None
        } else {
            self.found.push(self.path.clone());
            Some(Rest { fields: empty(), outline: blank(value) })
        };
        // Of a probe that is to go, its name says enough.
        let is_struct = value.is_map() && schema.is_some_and(|ty| ty.additional.is_none() && !ty.properties.is_empty());
        if rest.is_some() && stated.is_null() && is_struct {
            self.found.truncate(before);
            self.found.push(self.path.clone());
        }
        self.path.0.pop();
        rest
    }

    /// `json` is the entry's keys, or its value. `lists` are the live one and the manifest's.
    fn item(&mut self, json: &str, fields: &Node, lists: &mut [ListIndex; 2], ty: Option<&Schema>) -> Option<Rest> {
        let keys = Node::from_json(&serde_json::from_str(json).ok()?, Origin::NONE);
        let schema = ty.and_then(|ty| ty.items.as_deref());
        let is_it = |item: &Node| {
            let has = |key: &str| item[key] == keys[key] || (!item.has(key) && defaults::is_default(key, &keys, None));
            if keys.is_map() { keys.entries().iter().all(|entry| has(&entry.key)) } else { *item == keys }
        };
        // A key that has its default may be left out of an entry.
        let sure = keys.entries().iter().find(|key| !defaults::is_default(&key.key, &keys, None));
        let [live, stated] = lists.each_mut().map(|list| match sure {
            None if keys.is_map() => list.items.iter().enumerate().find(|(_, item)| is_it(item)),
            _ => list.with(sure.map(|it| it.key.as_str()), sure.map_or(&keys, |it| &it.node)).find(|(_, it)| is_it(it)),
        });
        let (index, item) = live?;
        self.path.0.push(Step::to_item(item, index));
        let rest = match stated {
            Some((_, stated)) => self.below(fields, item, stated, schema).map(|mut rest| {
                keys.entries().iter().for_each(|entry| rest.outline.set(&entry.key, entry.node.clone()));
                rest
            }),
            None => {
                self.found.push(self.path.clone());
                Some(Rest { fields: empty(), outline: keys.clone() })
            }
        };
        self.path.0.pop();
        rest
    }
}

/// A value of the same type that says nothing.
fn blank(value: &Node) -> Node {
    match value.value {
        Value::Map(_) => empty(),
        Value::List(_) => Node::list([], Origin::NONE),
        Value::String(_) => "".into(),
        Value::Bool(_) => false.into(),
        _ => 0.into(),
    }
}
