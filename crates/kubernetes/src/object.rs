//! What every Kubernetes object has: an identity, and the keys that opless and API servers keep on
//! it.

use std::fmt;

use opless_data::node::Node;
use smol_str::SmolStr;

/// The label that names the pack which rendered a manifest.
pub const PACK_LABEL: &str = "opless.dev/pack";
/// The annotation that names the resource which a manifest was rendered from.
pub const SOURCE_ANNOTATION: &str = "opless.dev/source";
/// The annotation that sends a resource or a manifest to a cluster.
pub const CLUSTER_ANNOTATION: &str = "opless.dev/cluster";
/// Where client-side apply keeps what it applied.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The `apiVersion` of opless's own files.
pub const OWN_API_VERSION: &str = "opless.dev/v1";

/// An object's identity within one cluster. The version is no part of it. Displays as `Deployment
/// retail/shop`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub group: SmolStr,
    pub kind: SmolStr,
    /// Empty if the object has none.
    pub namespace: SmolStr,
    pub name: SmolStr,
}

impl ObjectId {
    pub fn of(object: &Node) -> ObjectId {
        let metadata = &object["metadata"];
        let text = |node: &Node| node.scalar_text().unwrap_or_default();
        ObjectId {
            group: group_of(object["apiVersion"].text()).into(),
            kind: text(&object["kind"]),
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"]),
        }
    }

    /// An object of the core group.
    pub fn core(kind: &str, namespace: &str, name: &str) -> ObjectId {
        let [kind, namespace, name] = [kind, namespace, name].map(SmolStr::from);
        ObjectId { group: SmolStr::default(), kind, namespace, name }
    }

    /// `GROUP/KIND/NAMESPACE/NAME`, as in the source annotation and in the ledger.
    pub fn key(&self) -> String {
        [&self.group, &self.kind, &self.namespace, &self.name].map(SmolStr::as_str).join("/")
    }

    /// The reverse of [`ObjectId::key`].
    pub fn parse(key: &str) -> Option<ObjectId> {
        let mut parts = key.splitn(4, '/').map(SmolStr::from);
        let id = ObjectId {
            group: parts.next()?,
            kind: parts.next()?,
            namespace: parts.next()?,
            name: parts.next()?,
        };
        (!id.kind.is_empty() && !id.name.is_empty()).then_some(id)
    }

    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }

    pub fn is_namespace(&self) -> bool {
        self.kind == "Namespace" && self.group.is_empty()
    }

    pub fn is_crd(&self) -> bool {
        self.kind == "CustomResourceDefinition" && self.group == "apiextensions.k8s.io"
    }

    /// For a CRD, the group of the kind that it defines.
    pub fn defined_group(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, group)| group)
    }

    pub fn is_service(&self) -> bool {
        self.group.is_empty() && self.kind == "Service"
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind.escape_debug();
        let name = self.name[..self.name.floor_char_boundary(260)].escape_debug();
        match self.namespace.as_str() {
            _ if self.name.is_empty() => write!(f, "{kind} without a name"),
            "" => write!(f, "{kind} {name}"),
            namespace => write!(f, "{kind} {}/{name}", namespace.escape_debug()),
        }
    }
}

/// `apps` of `apps/v1`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    split_api_version(api_version).0
}

pub fn split_api_version(api_version: &str) -> (&str, &str) {
    let slash = api_version.bytes().position(|byte| byte == b'/');
    slash.map_or(("", api_version), |at| (&api_version[..at], &api_version[at + 1..]))
}

pub fn is_secret(object: &Node) -> bool {
    object["kind"].text() == "Secret" && group_of(object["apiVersion"].text()).is_empty()
}

/// The resource that `object` was rendered from, if opless rendered it.
pub fn source_of(object: &Node) -> Option<&str> {
    object["metadata"]["annotations"][SOURCE_ANNOTATION].as_str()
}

/// Whether SOPS encrypted it. Its values are then ciphertext, and a checksum covers them all.
pub fn is_encrypted(object: &Node) -> bool {
    object["sops"].has("mac")
}

/// Removes what an API server adds, so that `kubectl get` output reads like the file that was
/// applied.
pub fn strip_server_fields(object: &mut Node) {
    const SERVER_METADATA: [&str; 8] = [
        "creationTimestamp",
        "deletionGracePeriodSeconds",
        "deletionTimestamp",
        "generation",
        "managedFields",
        "resourceVersion",
        "selfLink",
        "uid",
    ];
    object.remove("status");
    if object["metadata"]
        .entries()
        .iter()
        .any(|entry| SERVER_METADATA.contains(&entry.key.as_str()))
    {
        SERVER_METADATA.iter().for_each(|key| _ = object.remove_at(&["metadata", key]));
    }
    for key in [LAST_APPLIED, "deployment.kubernetes.io/revision"] {
        object.remove_at(&["metadata", "annotations", key]);
    }
}

/// The objects in a document: the items of a `List` (of lists too), or else the document itself.
///
/// An API server's own lists, such as a `ServiceList`, leave the type off their items; they get it
/// back.
pub fn flatten_lists(document: Node, objects: &mut Vec<Node>) {
    let item_kind = document["kind"].text().strip_suffix("List");
    let is_list = |kind: &&str| match document.get("items") {
        Some(items) => {
            (items.is_list() || items.is_null())
                && (kind.is_empty() || !document["metadata"].has("name"))
        }
        None => false,
    };
    let Some(item_kind) = item_kind.filter(is_list) else { return objects.push(document) };
    for item in document["items"].items() {
        let mut item = item.clone();
        if item.is_map() && !item_kind.is_empty() && !item.has("kind") {
            item.set("apiVersion", document["apiVersion"].clone());
            item.set("kind", Node::string(item_kind, document["kind"].origin));
        }
        flatten_lists(item, objects);
    }
}
