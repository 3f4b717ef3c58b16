//! The `ResourceList` of a KRM function. The caller's bookkeeping never reaches a template, and
//! goes back unchanged.

use opless_data::diagnostic::{Diagnostic, Severity};
use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use opless_engine::formats;
use opless_engine::render::{Manifest, Rendering};
use opless_kubernetes::object::ObjectId;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

const API_VERSION: &str = "config.kubernetes.io/v1";
/// Marks configuration for other functions, which is never applied.
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

fn is_callers(key: &str) -> bool {
    const DOMAINS: [&str; 5] = [
        "config.kubernetes.io",
        "internal.config.kubernetes.io",
        "alpha.config.kubernetes.io",
        "config.k8s.io",
        "kustomize.config.k8s.io",
    ];
    // These are the author's, and mean something to whoever applies the object.
    ![LOCAL_CONFIG, "config.kubernetes.io/depends-on", "config.kubernetes.io/apply-time-mutation"]
        .contains(&key)
        && key.split_once('/').is_some_and(|(domain, _)| DOMAINS.contains(&domain))
}

pub struct ResourceList {
    /// The `functionConfig`.
    pub config: Node,
    /// The items to render, without the caller's annotations.
    pub objects: Vec<Node>,
    annotations: FxHashMap<ObjectId, Vec<Entry>>,
    /// The items that are local configuration, as they came.
    local: Vec<Node>,
}

impl ResourceList {
    pub fn read(list: &Node) -> Result<ResourceList, Diagnostic> {
        if list["kind"].text() != "ResourceList"
            || !(list["items"].is_list() || list["items"].is_null())
        {
            return Err(Diagnostic::error("standard input is not a ResourceList").hint(
                "`opless fn` is for kustomize to call; to render plain objects, use `opless \
                     render -`",
            ));
        }
        let mut read = ResourceList {
            config: list["functionConfig"].clone(),
            objects: Vec::new(),
            annotations: FxHashMap::default(),
            local: Vec::new(),
        };
        if read.config.is_empty() {
            return Err(Diagnostic::error("the ResourceList has no `functionConfig`")
                .hint("give the function an opless Project as its config"));
        }
        for item in list["items"].items() {
            let annotations = &item["metadata"]["annotations"];
            if annotations[LOCAL_CONFIG].text() == "true" {
                read.local.push(item.clone());
            }
            // A generator gets its own config as an item.
            if formats::ALL.iter().any(|format| format.describes(item)) {
                continue;
            }
            let callers: Vec<Entry> = annotations
                .entries()
                .iter()
                .filter(|entry| is_callers(&entry.key))
                .cloned()
                .collect();
            let mut object = item.clone();
            for entry in &callers {
                object.remove_at(&["metadata", "annotations", &entry.key]);
            }
            read.annotations.insert(ObjectId::of(item), callers);
            read.objects.push(object);
        }
        Ok(read)
    }

    /// The reply: the manifests in place of the resources, with notes and warnings as results.
    pub fn answer(&self, rendering: &Rendering) -> Node {
        let expanded: FxHashSet<ObjectId> =
            rendering.resources.iter().map(|resource| ObjectId::of(&resource.written)).collect();
        let local =
            self.local.iter().filter(|item| !expanded.contains(&ObjectId::of(item))).cloned();
        let items = rendering.manifests.iter().map(|manifest| self.item(manifest)).chain(local);
        let mut list = Node::object([
            ("apiVersion", API_VERSION.into()),
            ("kind", "ResourceList".into()),
            ("items", Node::list(items, Origin::NONE)),
        ]);
        if !rendering.remarks.is_empty() {
            list.set("results", Node::list(rendering.remarks.iter().map(result), Origin::NONE));
        }
        list
    }

    fn item(&self, manifest: &Manifest) -> Node {
        let mut node = manifest.node().clone();
        // It may have been given a namespace on its way through.
        let unplaced =
            || self.annotations.get(&ObjectId { namespace: "".into(), ..manifest.key.id.clone() });
        let callers = manifest
            .resource()
            .is_none()
            .then(|| self.annotations.get(&manifest.key.id).or_else(unplaced));
        for entry in callers.flatten().into_iter().flatten() {
            node.set_at(&["metadata", "annotations", &entry.key], entry.node.clone());
        }
        node
    }
}

fn result(remark: &Diagnostic) -> Node {
    let severity = if remark.severity == Severity::Note { "info" } else { remark.severity.name() };
    let message = match &remark.subject {
        Some(subject) => format!("{subject}: {}", remark.message),
        None => remark.message.clone(),
    };
    let mut result = json!({"severity": severity, "message": message});
    if let Some(field) = &remark.field {
        result["field"] = json!({"path": field.by_index().to_string()});
    }
    Node::from_json(&result, Origin::NONE)
}
