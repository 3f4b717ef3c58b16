//! The changes that a server refuses, though it would take each version as a new object.
//!
//! `table.tsv` lists the immutable fields of each kind. Here are the exceptions to it, and the
//! rules that depend on the object's state, which no table can hold.

use opless_data::node::{FieldPath, Node, Step};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::admitted;
use super::assigned::{has_health_check, has_node_ports};
use super::compare::is_same;
use super::table::Behaviour;
use crate::quantity::Quantity;
use crate::schema::Schema;

pub struct UpdateRefusal {
    pub path: FieldPath,
    pub objection: Objection,
}

#[derive(Clone, PartialEq)]
pub enum Objection {
    Immutable,
    /// The field was left to the cluster and is now stated. That passes only if the cluster chose
    /// the same value, or none.
    MayBeAssigned,
    /// An apply keeps this field beside the one that replaces it, since no manifest ever stated it.
    KeptBeside(SmolStr),
    /// A CRD no longer has this version, in which objects may be stored.
    StoredVersion(SmolStr),
}

/// What may change in the template of a Job that is suspended.
const OF_SUSPENDED_JOB: [&[&str]; 6] = [
    &["metadata", "annotations"],
    &["metadata", "labels"],
    &["spec", "affinity", "nodeAffinity"],
    &["spec", "nodeSelector"],
    &["spec", "schedulingGates"],
    &["spec", "tolerations"],
];

/// `before` and `after` are as a server stores them, and `schema` is their built-in type.
pub fn refusals(before: &Node, after: &Node, schema: &Schema) -> Vec<UpdateRefusal> {
    let mut check = Check { before, after, schema, found: Vec::new() };
    match schema.short_name() {
        "ConfigMap" | "Secret" => check.data(),
        "CustomResourceDefinition" => check.crd(),
        "PersistentVolumeClaim" => check.claim(),
        "Pod" => check.pod(),
        "Service" => check.service(),
        _ => {}
    }
    let behaviour = Behaviour::of(schema);
    for field in &behaviour.immutable {
        if !check.is_exempt(field) {
            check.fixed(field);
        }
    }
    for field in &behaviour.set_once {
        if !at(before, field).is_null() {
            check.fixed(field);
        }
    }
    check.found
}

fn at<'a>(object: &'a Node, field: &str) -> &'a Node {
    field.split('.').fold(object, |node, key| &node[key])
}

struct Check<'a> {
    before: &'a Node,
    after: &'a Node,
    schema: &'a Schema,
    found: Vec<UpdateRefusal>,
}

impl<'a> Check<'a> {
    fn values(&self, field: &str) -> (&'a Node, &'a Node) {
        (at(self.before, field), at(self.after, field))
    }

    fn type_at(&self, field: &str) -> Option<&'a Schema> {
        field.split('.').try_fold(self.schema, |ty, key| ty.field(key).map(|ty| &**ty))
    }

    fn changes(&self, field: &str) -> bool {
        let (before, after) = self.values(field);
        !is_same(before, after, self.type_at(field))
    }

    /// Whether `field` changes in more than the parts at `paths`.
    fn changes_beyond(&self, field: &str, paths: &[&[&str]]) -> bool {
        let rest = |value: &Node| {
            let mut rest = value.clone();
            for path in paths {
                // Setting it first leaves the same maps behind on both sides.
                rest.set_at(path, true.into());
                rest.remove_at(path);
            }
            rest
        };
        let (before, after) = self.values(field);
        !is_same(&rest(before), &rest(after), self.type_at(field))
    }

    fn refuse(&mut self, field: &str, objection: Objection) {
        let path = FieldPath(field.split('.').map(|key| Step::Key(key.into())).collect());
        self.found.push(UpdateRefusal { path, objection });
    }

    fn fixed(&mut self, field: &str) {
        if self.changes(field) {
            self.refuse(field, Objection::Immutable);
        }
    }

    /// A field that is fixed once it has a value, which the cluster may have given it.
    fn fixed_once_assigned(&mut self, field: &str) {
        if !at(self.before, field).is_null() {
            self.fixed(field);
        } else if self.changes(field) {
            self.refuse(field, Objection::MayBeAssigned);
        }
    }

    /// The fields of `spec` that either version has.
    fn spec_keys(&self) -> Vec<&'a str> {
        let (before, after) = self.values("spec");
        let added = after.entries().iter().filter(|entry| !before.has(&entry.key));
        before.entries().iter().chain(added).map(|entry| entry.key.as_str()).collect()
    }

    /// Whether a field that the table lists may change after all.
    fn is_exempt(&self, field: &str) -> bool {
        let (before, after) = self.values("spec");
        match (self.schema.short_name(), field) {
            ("Job", "spec.completions") => {
                after["completionMode"].text() == "Indexed"
                    && after["completions"] == after["parallelism"]
            }
            ("Job", "spec.template") => {
                before["suspend"].as_bool() == Some(true)
                    && !self.before["status"].has("startTime")
                    && !self.changes_beyond(field, &OF_SUSPENDED_JOB)
            }
            ("PersistentVolume", "spec.csi") => {
                !before["csi"].has("controllerExpandSecretRef")
                    && !self.changes_beyond(field, &[&["controllerExpandSecretRef"]])
            }
            // `claim` judges each of its fields.
            ("PersistentVolumeClaim", "spec") => true,
            ("ResourceQuota", "spec.scopes") => {
                is_subset(&before["scopes"], &after["scopes"])
                    && is_subset(&after["scopes"], &before["scopes"])
            }
            _ => false,
        }
    }

    fn data(&mut self) {
        if self.before["immutable"].as_bool() == Some(true) {
            for field in ["binaryData", "data", "immutable"] {
                self.fixed(field);
            }
        }
    }

    /// The rules for a CRD that is established, as each soon is.
    fn crd(&mut self) {
        self.fixed("spec.names.kind");
        self.fixed("spec.scope");
        let (before, after) = self.values("spec.versions");
        let storage =
            before.items().iter().filter(|version| version["storage"].as_bool() == Some(true));
        let mut stored: Vec<&Node> =
            self.before["status"]["storedVersions"].items().iter().collect();
        if stored.is_empty() {
            stored.extend(storage.map(|version| &version["name"]));
        }
        for name in stored {
            if after.items().iter().all(|version| version["name"] != *name) {
                self.refuse("spec.versions", Objection::StoredVersion(name.text().into()));
            }
        }
    }

    fn claim(&mut self) {
        for key in self.spec_keys() {
            let field = format!("spec.{key}");
            match key {
                "resources" => self.claim_resources(),
                "storageClassName" | "volumeName" => self.fixed_once_assigned(&field),
                "volumeAttributesClassName" => {}
                _ => self.fixed(&field),
            }
        }
    }

    /// A claim can only grow beyond what it has, and only if it is bound and has a class. Only a
    /// live claim tells the last two.
    fn claim_resources(&mut self) {
        const SIZE: &str = "spec.resources.requests.storage";
        self.fixed("spec.resources.limits");
        if self.changes_beyond("spec.resources.requests", &[&["storage"]]) {
            self.refuse("spec.resources.requests", Objection::Immutable);
        }
        let (before, after) = self.values(SIZE);
        let Some((before, after)) = Quantity::of(before).zip(Quantity::of(after)) else { return };
        let status = &self.before["status"];
        let capacity =
            Quantity::of(&status["capacity"]["storage"]).map_or(before, |has| has.min(before));
        let class = &self.before["spec"]["storageClassName"];
        let lacks_class = class.text().is_empty() && (status.has("phase") || !class.is_null());
        let is_unbound = status["phase"].as_str().is_some_and(|phase| phase != "Bound");
        if after <= capacity || is_unbound || (after > before && lacks_class) {
            self.fixed(SIZE);
        }
    }

    fn service(&mut self) {
        let (before, after) = self.values("spec");
        let both = |test: fn(&Node) -> bool| test(before) && test(after);
        if both(|spec| spec["type"].text() != "ExternalName") {
            match after["clusterIP"].text() {
                "None" if has_node_ports(after) && !self.changes("spec.clusterIP") => {
                    self.fixed("spec.type")
                }
                "None" => self.fixed("spec.clusterIP"),
                _ => self.fixed_once_assigned("spec.clusterIP"),
            }
            // A second address or family may come and go.
            let is_headless_without_pods =
                after["clusterIP"].text() == "None" && !after.has("selector");
            for key in ["clusterIPs", "ipFamilies"] {
                let first = before[key].items().first().zip(after[key].items().first());
                if first.is_some_and(|(before, after)| before != after) && !is_headless_without_pods
                {
                    self.refuse(&format!("spec.{key}"), Objection::Immutable);
                }
            }
        }
        if both(|spec| spec["type"].text() == "LoadBalancer") {
            self.fixed("spec.loadBalancerClass");
        }
        if both(has_health_check) {
            self.fixed_once_assigned("spec.healthCheckNodePort");
        }
    }

    fn pod(&mut self) {
        let is_gated = self.before["spec"].has("schedulingGates");
        for key in self.spec_keys() {
            let field = format!("spec.{key}");
            let (before, after) = self.values(&field);
            let may_change = match key {
                "activeDeadlineSeconds" => {
                    before.is_null() || (!after.is_null() && after.as_i64() <= before.as_i64())
                }
                "affinity" | "nodeSelector" => is_gated,
                "containers" | "initContainers" => {
                    self.containers(key);
                    true
                }
                "schedulingGates" => is_subset(after, before),
                "tolerations" => is_subset(
                    &without(before, "tolerationSeconds"),
                    &without(after, "tolerationSeconds"),
                ),
                _ if admitted::OF_POD.contains(&key) => {
                    self.fixed_once_assigned(&field);
                    true
                }
                _ => false,
            };
            if !may_change {
                self.fixed(&field);
            }
        }
    }

    /// Only the images of a Pod's containers may change.
    fn containers(&mut self, key: &str) {
        let field = format!("spec.{key}");
        let (before, after) = self.values(&field);
        if !is_same(&without(before, "image"), &without(after, "image"), self.type_at(&field)) {
            self.refuse(&field, Objection::Immutable);
        }
    }
}

fn is_subset(part: &Node, whole: &Node) -> bool {
    let whole: FxHashSet<&Node> = whole.items().iter().collect();
    part.items().iter().all(|item| whole.contains(item))
}

/// `list`, with no `key` in any of its entries.
fn without(list: &Node, key: &str) -> Node {
    let items = list.items().iter().cloned().map(|mut item| {
        item.remove(key);
        item
    });
    Node::list(items, list.origin)
}
