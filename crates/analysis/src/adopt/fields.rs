//! The fields that an object's old managers own and its manifest lacks. An apply removes only what
//! it applied before, so they would stay for ever.
//!
//! The script hands them to a manager whose fields every sync tool takes as its own.

use std::collections::BTreeSet;

use opless_data::diagnostic::quote;
use opless_data::node::{Entry, FieldPath, Node};
use opless_kubernetes::object::{LAST_APPLIED, ObjectId};
use opless_kubernetes::schema::Ty;
use opless_kubernetes::server::managers::{self, Manager};
use opless_kubernetes::server::{stored, with_encoded_data};
use opless_kubernetes::sync::Tool;
use smol_str::SmolStr;

use super::live::LiveCluster;
use super::report::{Findings, HazardClass, some_of};
use super::steps::{MARKER, RECEIVER, ScriptAction};
use super::unstated::{self, Compared, FieldRecord, Unstated, empty};

/// A sync removes what these own.
const SYNCS: [&str; 3] = [RECEIVER, Tool::ArgoCd.field_manager(), Tool::Flux.field_manager()];
const KUBERNETES: [&str; 5] = [
    "clusterrole-aggregation-controller",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubelet",
];

fn is_sync(manager: Manager) -> bool {
    SYNCS.contains(&manager.name()) || manager.wrote_a_manifest()
}

fn set_an_owner(live: &LiveCluster, object: &Node, manager: Manager) -> bool {
    let references = manager.fields_at(&["metadata", "ownerReferences"]);
    let has = |uid: &str| references.entries().iter().any(|reference| reference.key.contains(uid));
    live.foreign_owners(object).iter().any(|(_, uid)| has(uid))
}

/// Whether the manager that gave `object` an owner gave it `finalizer` too.
pub fn came_with_owner(live: &LiveCluster, object: &Node, finalizer: &Node) -> bool {
    let key = format!("v:{}", finalizer.json_text());
    Manager::all(object).any(|manager| {
        manager.fields_at(&["metadata", "finalizers"]).has(&key)
            && set_an_owner(live, object, manager)
    })
}

/// What the old managers of an object own.
pub struct OldFields {
    /// The fields that the manifest lacks.
    pub surviving: Vec<FieldPath>,
    pub record: FieldRecord,
    managers: Vec<SmolStr>,
}

impl OldFields {
    /// Reports the surviving fields, and has the script make the next sync remove them.
    pub fn hand_over(self, object: &Node, findings: &mut Findings) {
        if !self.surviving.is_empty() {
            let names =
                self.managers.iter().map(|name| quote(name)).collect::<Vec<_>>().join(" and ");
            let message = format!(
                "these fields of {names} would survive the sync: {}",
                some_of(&self.surviving)
            );
            findings.hazard(HazardClass::Fields, Some(&ObjectId::of(object)), message, None);
        }
        let FieldRecord { mut fields, mut outline } = self.record;
        fields.set_at(&["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")], empty());
        outline.set("apiVersion", object["apiVersion"].clone());
        outline.set("kind", object["kind"].clone());
        outline.set_at(&["metadata", "name"], object["metadata"]["name"].clone());
        findings.step(object, ScriptAction::HandOver { managers: self.managers, fields, outline });
    }
}

/// `None` if `object` has no old manager.
pub fn find(
    live: &LiveCluster,
    manifest: &Node,
    object: &Node,
    ty: &Ty,
    findings: &mut Findings,
) -> Option<OldFields> {
    let id = ObjectId::of(object);
    if !object["metadata"].has("managedFields") {
        let message =
            "nothing says who manages its fields, so none can tell which would survive".to_owned();
        findings.hazard(
            HazardClass::Unread,
            Some(&id),
            message,
            Some("make the dump with `--show-managed-fields`"),
        );
        return None;
    }
    let objects = Compared {
        live: object,
        stated: &with_encoded_data(manifest),
        stored: &stored(manifest, Some(ty)),
    };
    let unstated = |fields: &Node| unstated::find(fields, objects, ty);
    let old: Vec<Manager> = Manager::all(object)
        .filter(|manager| is_old(live, object, *manager, &unstated(manager.fields())))
        .collect();
    if loses_replicas(manifest, object, !old.is_empty()) {
        let message =
            "its replicas were applied, and the manifest has none, so the sync would scale it to 1";
        let hint = "take `spec.replicas` out of its record first, as with `kubectl apply \
             edit-last-applied`";
        findings.hazard(HazardClass::Serving, Some(&id), message.to_owned(), Some(hint));
    }
    if old.is_empty() {
        return None;
    }

    let names: BTreeSet<&str> = old.iter().map(|manager| manager.name()).collect();
    let mut all = old.iter().fold(Node::default(), |all, manager| union(all, manager.fields()));
    let surviving = unstated(&all).paths;
    // The script replaces the receiver's record, which must still name what it was to remove.
    for receiver in Manager::all(object).filter(|manager| manager.name() == RECEIVER) {
        all = union(all, receiver.fields());
    }
    Some(OldFields {
        surviving,
        record: unstated(&all).record,
        managers: names.into_iter().map(Into::into).collect(),
    })
}

/// A manager that has nothing in common with the manifest, such as one that injects a CA, is not
/// old: it goes on as before.
fn is_old(live: &LiveCluster, object: &Node, manager: Manager, unstated: &Unstated) -> bool {
    match manager.name() {
        name if is_sync(manager) || KUBERNETES.contains(&name) => false,
        "kubectl" => !unstated.paths.is_empty(),
        "helm" | "helm-controller" | MARKER => true,
        _ => unstated.overlaps || set_an_owner(live, object, manager),
    }
}

fn loses_replicas(manifest: &Node, object: &Node, is_handed_over: bool) -> bool {
    let applies_them = |manager: Manager| {
        let is_replaced = is_handed_over && manager.name() == RECEIVER;
        let is_next = is_sync(manager) || (manager.name() == "kubectl" && !is_handed_over);
        is_next && !is_replaced && !manager.fields_at(&["spec", "replicas"]).is_null()
    };
    let is_recorded = !is_handed_over && managers::applied(object)["spec"].has("replicas");
    !manifest["spec"].has("replicas")
        && object["spec"]["replicas"].as_i64().is_some_and(|replicas| replicas > 1)
        && (is_recorded || Manager::all(object).any(applies_them))
}

/// The fields of two field sets.
fn union(all: Node, more: &Node) -> Node {
    if more.entries().is_empty() {
        return all;
    }
    let unite = |entry: &Entry| {
        entry.with(union(all.get(&entry.key).map_or_else(empty, Node::clone), &entry.node))
    };
    Node::map(all.entries().iter().cloned().chain(more.entries().iter().map(unite)), all.origin)
}
