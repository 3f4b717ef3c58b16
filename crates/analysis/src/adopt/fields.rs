//! The fields that an object's old managers own and its manifest lacks. An apply removes only what
//! it applied before, so they would stay for ever.
//!
//! The script hands them to a manager whose fields every sync tool takes as its own.

use std::collections::BTreeSet;

use opless_data::diagnostic::quote;
use opless_data::node::{FieldPath, Node};
use opless_kubernetes::object::{LAST_APPLIED, ObjectId};
use opless_kubernetes::schema::Ty;
use opless_kubernetes::server::managers::{self, Manager};
use opless_kubernetes::server::{is_cleared_by, stored, with_encoded_data};
use opless_kubernetes::sync::Tool;
use opless_kubernetes::sync::applier::Applier;
use smol_str::SmolStr;

use super::live::LiveCluster;
use super::report::{Findings, HazardClass, some_of};
use super::steps::{self, MARKER, RECEIVER, ScriptAction};
use super::unstated::{self, Compared, FieldRecord, Unstated, empty};

/// If the project names no tool, one of these may be its sync.
const SYNCS: [&str; 3] = [RECEIVER, Tool::ArgoCd.field_manager(), Tool::Flux.field_manager()];
const KUBERNETES: [&str; 5] = [
    "clusterrole-aggregation-controller",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubelet",
];

/// Whether the sync itself removes the fields of `manager` that the manifest lacks.
fn is_sync(live: &LiveCluster, manager: Manager, manifest: &Node, object: &Node) -> bool {
    match live.project.settings.sync.tool {
        Some(tool) => is_cleared_by(Applier::Tool(tool), manager, manifest, object),
        None => SYNCS.contains(&manager.name()) || manager.wrote_a_manifest(),
    }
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
    /// As the script records them.
    record: FieldRecord,
    managers: Vec<SmolStr>,
}

impl OldFields {
    /// `object`, once the script has run.
    pub fn handed_over(&self, object: &Node) -> Node {
        let stays = |entry: &&Node| {
            let name = entry["manager"].text();
            name != RECEIVER && !self.managers.iter().any(|old| old == name)
        };
        let others = object["metadata"]["managedFields"].items().iter().filter(stays).cloned();
        let receiver = steps::receiver(object["apiVersion"].text(), &self.record.fields);
        let mut object = object.clone();
        object.set_at(
            &["metadata", "managedFields"],
            Node::list(others.chain([receiver]), object.origin),
        );
        let outline = self.record.outline.json_text();
        object.set_at(&["metadata", "annotations", LAST_APPLIED], outline.as_str().into());
        object
    }

    /// Reports the surviving fields. The script makes the next sync remove them, unless one is among
    /// the `open` changes, which are not accepted.
    pub fn hand_over(self, object: &Node, open: &[&str], findings: &mut Findings) {
        let surviving: BTreeSet<String> = self.surviving.iter().map(ToString::to_string).collect();
        // Their hazards say all that there is to say, until they are accepted.
        if open.iter().any(|field| overlaps_any(field, &surviving)) {
            return;
        }
        if !self.surviving.is_empty() {
            let names =
                self.managers.iter().map(|name| quote(name)).collect::<Vec<_>>().join(" and ");
            let message = format!(
                "these fields of {names} would survive the sync: {}",
                some_of(&self.surviving)
            );
            findings.hazard(HazardClass::Fields, Some(&ObjectId::of(object)), message);
        }
        let FieldRecord { fields, outline } = self.record;
        findings.step(object, ScriptAction::HandOver { managers: self.managers, fields, outline });
    }
}

/// Whether `field` lies within one of `others`, or one of them within it.
fn overlaps_any(field: &str, others: &BTreeSet<String>) -> bool {
    let mut ends = field.match_indices(['.', '[']).map(|(at, _)| at).chain([field.len()]);
    let has_part = |mark: char| {
        let start = format!("{field}{mark}");
        others.range(start.clone()..).next().is_some_and(|other| other.starts_with(&start))
    };
    ends.any(|end| others.contains(&field[..end])) || has_part('.') || has_part('[')
}

/// `None` if `object` has no old manager.
pub fn find(live: &LiveCluster, manifest: &Node, object: &Node, ty: &Ty) -> Option<OldFields> {
    let objects = Compared {
        live: object,
        stated: &with_encoded_data(manifest),
        stored: &stored(manifest, Some(ty)),
    };
    let unstated = |fields: &Node| unstated::find(fields, objects, ty);
    let old: Vec<Manager> = Manager::all(object)
        .filter(|manager| !is_sync(live, *manager, manifest, object))
        .filter(|manager| is_old(live, object, *manager, &unstated(manager.fields())))
        .collect();
    if old.is_empty() {
        return None;
    }
    let names: BTreeSet<&str> = old.iter().map(|manager| manager.name()).collect();
    // The script replaces the receiver's record, which must still name what it was to remove.
    let receivers = Manager::all(object).filter(|manager| manager.name() == RECEIVER);
    let mut record = unstated(&managers::union(old.iter().copied().chain(receivers))).record;
    record.fields.set_at(&["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")], empty());
    record.outline.set("apiVersion", object["apiVersion"].clone());
    record.outline.set("kind", object["kind"].clone());
    record.outline.set_at(&["metadata", "name"], object["metadata"]["name"].clone());
    Some(OldFields {
        surviving: unstated(&managers::union(old.into_iter())).paths,
        record,
        managers: names.into_iter().map(Into::into).collect(),
    })
}

/// A manager that has nothing in common with the manifest, such as one that injects a CA, is not
/// old: it goes on as before.
fn is_old(live: &LiveCluster, object: &Node, manager: Manager, unstated: &Unstated) -> bool {
    match manager.name() {
        name if name == RECEIVER || KUBERNETES.contains(&name) => false,
        "kubectl" => !unstated.paths.is_empty(),
        "helm" | "helm-controller" | MARKER => true,
        _ => unstated.overlaps || set_an_owner(live, object, manager),
    }
}
