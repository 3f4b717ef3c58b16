//! What the first apply does to the fields that only the live object has, whoever manages them.
//!
//! It drops those in a list that is replaced as a whole. It keeps all others beside the manifest's, since a server-side
//! apply may take over the old fields only once it has passed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::defaults;
use crate::data::node::{FieldPath, Node, Step};
use crate::kubernetes::merge::identity;
use crate::kubernetes::schema::{ListKind, Schema};

/// By type, the fields of which an object may have only one. None stands for all but `name`.
const ONE_OF: [(&str, &[&str]); 8] = [
    ("EnvVar", &["value", "valueFrom"]),
    ("EnvVarSource", &[]),
    ("IngressBackend", &[]),
    ("LifecycleHandler", &[]),
    ("PodDisruptionBudgetSpec", &["maxUnavailable", "minAvailable"]),
    ("Probe", &["exec", "grpc", "httpGet", "tcpSocket"]),
    ("Volume", &[]),
    ("VolumeMount", &["subPath", "subPathExpr"]),
];
/// By type, a field and the only `type` that it may stand beside.
const NEEDS_TYPE: [(&str, &str, &str); 4] = [
    ("AppArmorProfile", "localhostProfile", "Localhost"),
    ("DeploymentStrategy", "rollingUpdate", "RollingUpdate"),
    ("SeccompProfile", "localhostProfile", "Localhost"),
    ("StatefulSetUpdateStrategy", "rollingUpdate", "RollingUpdate"),
];
/// Entries that are known by their number, and whose names must differ too.
const NAMED: [&str; 2] = ["ContainerPort", "ServicePort"];

#[derive(Default)]
pub struct Merged {
    /// The live fields that go with their list, but for defaults.
    pub dropped: Vec<FieldPath>,
    /// The live fields that a server refuses beside the manifest's.
    pub clashes: Vec<FieldPath>,
    path: FieldPath,
}

impl Merged {
    /// `schema` is that of one of Kubernetes' own kinds.
    pub fn new(manifest: &Node, live: &Node, schema: &Schema) -> Merged {
        let mut merged = Merged::default();
        merged.value(manifest, live, schema, false);
        merged
    }

    fn value(&mut self, stated: &Node, live: &Node, ty: &Schema, is_replaced: bool) {
        for entry in live.entries().iter().filter(|entry| entry.key != "status" && !entry.node.is_null()) {
            let (key, value) = (entry.key.as_str(), &entry.node);
            let Some(field) = ty.field(key) else { continue };
            self.path.0.push(Step::Key(entry.key.clone()));
            if !is_replaced && clashes(key, stated, live, ty) {
                self.clashes.push(self.path.clone());
            } else if stated.has(key) || (is_replaced && value.is_map()) {
                self.value(&stated[key], value, field, is_replaced);
            } else if is_replaced && !value.is_empty() && !defaults::is_default(key, live, Some(field)) {
                self.dropped.push(self.path.clone());
            }
            self.path.0.pop();
        }
        let Some(item_ty) = ty.items.as_deref() else { return };
        let (stated, is_atomic) = (stated.items(), ty.list == ListKind::Atomic);
        let by_key: FxHashMap<_, _> = stated.iter().map(|item| (identity(ty, item), item)).collect();
        let names: FxHashSet<&str> = stated.iter().filter_map(|item| item["name"].as_str()).collect();
        for (index, item) in live.items().iter().enumerate() {
            let own = if is_atomic { stated.get(index) } else { by_key.get(&identity(ty, item)).copied() };
            self.path.0.push(if is_atomic { Step::Index(index) } else { Step::to_item(item, index) });
            match own {
                Some(own) => self.value(own, item, item_ty, is_replaced || is_atomic),
                None if is_replaced && !is_atomic => self.dropped.push(self.path.clone()),
                None if NAMED.contains(&item_ty.short_name()) && names.contains(item["name"].text()) => {
                    self.clashes.push(self.path.clone());
                }
                None => {}
            }
            self.path.0.pop();
        }
    }
}

/// Whether `live[key]` cannot stand beside what is `stated`. Both are of the type `ty`.
fn clashes(key: &str, stated: &Node, live: &Node, ty: &Schema) -> bool {
    if stated.has(key) {
        return false;
    }
    let is_set = |node: &Node| !node.is_null() && node.as_str() != Some("");
    let has_rival = |members: &[&str]| {
        let is_member = |key: &str| if members.is_empty() { key != "name" } else { members.contains(&key) };
        is_member(key) && stated.entries().iter().any(|entry| is_member(&entry.key) && is_set(&entry.node))
    };
    let lacks_type = |member: &str, needed: &str| match key {
        "type" => stated.has(member) && live[key].text() != needed,
        _ => key == member && is_set(&stated["type"]) && stated["type"].text() != needed,
    };
    ONE_OF.iter().any(|(name, members)| *name == ty.short_name() && has_rival(members))
        || NEEDS_TYPE.iter().any(|(name, member, needed)| *name == ty.short_name() && lacks_type(member, needed))
}
