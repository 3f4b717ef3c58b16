//! Fields that exclude each other. A server's OpenAPI states almost none of this, so these tables
//! are kept by hand.

use opless_data::node::{Entry, FieldPath, Node, Step};
use rustc_hash::FxHashSet;

use super::lists;
use super::table::is_atomic_field;
use crate::schema::Schema;

/// Entries that are known by their number, and whose names must differ too.
const NAMED_PORTS: [&str; 2] = ["ContainerPort", "ServicePort"];

/// Whether `key` is among the fields of which a value of this type may have only one.
fn is_member(type_name: &str, key: &str) -> bool {
    let members: &[&str] = match type_name {
        "Volume" => return key != "name" && !key.starts_with('$'),
        "VolumeProjection" => return !key.starts_with('$'),
        "EnvVar" => &["value", "valueFrom"],
        "EnvVarSource" => {
            &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]
        }
        "EnvFromSource" => &["configMapRef", "secretRef"],
        "DownwardAPIVolumeFile" => &["fieldRef", "resourceFieldRef"],
        "IngressBackend" => &["resource", "service"],
        "Probe" => &["exec", "httpGet", "tcpSocket", "grpc"],
        "LifecycleHandler" => &["exec", "httpGet", "tcpSocket", "sleep"],
        "VolumeMount" => &["subPath", "subPathExpr"],
        "PodResourceClaim" => &["resourceClaimName", "resourceClaimTemplateName"],
        "PodDisruptionBudgetSpec" => &["minAvailable", "maxUnavailable"],
        _ => &[],
    };
    members.contains(&key)
}

/// The members that `overlay` sets.
fn chosen<'a>(type_name: &str, overlay: &'a Node) -> impl Iterator<Item = &'a Entry> {
    let is_set = |entry: &Entry| !entry.node.is_null() && entry.node["$patch"].text() != "delete";
    overlay.entries().iter().filter(move |entry| is_member(type_name, &entry.key) && is_set(entry))
}

/// Two members that `overlay` sets at once.
pub fn clash<'a>(type_name: &str, overlay: &'a Node) -> Option<(&'a Entry, &'a Entry)> {
    let mut chosen = chosen(type_name, overlay);
    chosen.next().zip(chosen.next())
}

/// The only `type` beside which `key` has a meaning.
fn needed_type(type_name: &str, key: &str) -> Option<&'static str> {
    match (type_name, key) {
        ("SeccompProfile" | "AppArmorProfile", "localhostProfile") => Some("Localhost"),
        (
            "DeploymentStrategy" | "StatefulSetUpdateStrategy" | "DaemonSetUpdateStrategy",
            "rollingUpdate",
        ) => Some("RollingUpdate"),
        _ => None,
    }
}

/// Whether the base's `key` must go, because `overlay` chose another member or another `type`.
pub fn is_displaced(type_name: &str, key: &str, overlay: &Node) -> bool {
    match needed_type(type_name, key) {
        Some(needed) => overlay["type"].as_str().is_some_and(|chosen| chosen != needed),
        None => is_member(type_name, key) && chosen(type_name, overlay).next().is_some(),
    }
}

/// The fields of `kept` that `stated` lacks, and that a server refuses beside those of `stated`.
/// Both are of the built-in type `schema`.
pub fn leftovers(stated: &Node, kept: &Node, schema: &Schema) -> Vec<FieldPath> {
    let mut walk = Walk::default();
    walk.map(stated, kept, schema);
    walk.found
}

#[derive(Default)]
struct Walk {
    path: FieldPath,
    found: Vec<FieldPath>,
}

impl Walk {
    fn map(&mut self, stated: &Node, kept: &Node, schema: &Schema) {
        for entry in kept.entries().iter().filter(|entry| !entry.node.is_null()) {
            let key = entry.key.as_str();
            let Some(ty) = schema.property(key) else { continue };
            self.path.0.push(Step::Key(entry.key.clone()));
            if !stated.has(key) {
                if is_refused_beside(schema.short_name(), entry, stated) {
                    self.found.push(self.path.clone());
                }
            } else if lists::is_keyed(ty) {
                self.list(stated[key].items(), entry.node.items(), ty);
            } else if !is_atomic_field(schema, key) {
                self.map(&stated[key], &entry.node, ty);
            }
            self.path.0.pop();
        }
    }

    fn list(&mut self, stated: &[Node], kept: &[Node], schema: &Schema) {
        let Some(item_ty) = schema.items.as_deref() else { return };
        let is_port = NAMED_PORTS.contains(&item_ty.short_name());
        let names: FxHashSet<&str> =
            stated.iter().filter_map(|item| item["name"].as_str()).collect();
        let positions = lists::matches(schema, kept, stated).positions;
        for (index, (item, position)) in kept.iter().zip(positions).enumerate() {
            self.path.0.push(Step::to_item(item, index));
            match position {
                Some(position) => self.map(&stated[position], item, item_ty),
                None if is_port && names.contains(item["name"].text()) => {
                    self.found.push(self.path.clone())
                }
                None => {}
            }
            self.path.0.pop();
        }
    }
}

fn is_refused_beside(type_name: &str, kept: &Entry, stated: &Node) -> bool {
    // A DaemonSet ignores a `rollingUpdate` that it has no use for.
    if type_name == "DaemonSetUpdateStrategy" {
        return false;
    }
    // To a server, an empty string chooses nothing.
    let set = stated.entries().iter().filter(|entry| entry.node.as_str() != Some(""));
    let stated = Node::map(set.cloned(), stated.origin);
    let needs_another_type = |entry: &Entry| {
        !entry.node.is_null()
            && needed_type(type_name, &entry.key).is_some_and(|needed| needed != kept.node.text())
    };
    is_displaced(type_name, &kept.key, &stated)
        || (kept.key == "type" && stated.entries().iter().any(needs_another_type))
}
