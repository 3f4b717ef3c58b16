//! What a tool writes on a live object, to say which Application or Kustomization has it.

use opless_data::node::Node;

use super::Tool;
use crate::object::ObjectId;

const ARGO_TRACKING: &str = "argocd.argoproj.io/tracking-id";
const FLUX_NAME: &str = "kustomize.toolkit.fluxcd.io/name";
const FLUX_NAMESPACE: &str = "kustomize.toolkit.fluxcd.io/namespace";

/// Argo CD sets this label to the Application's name, if it tracks by label. Many manifests have it
/// for reasons of their own.
pub const TRACKING_LABEL: &str = "app.kubernetes.io/instance";
/// Its Helm chart makes it use this one instead.
const OWN_TRACKING_LABEL: &str = "argocd.argoproj.io/instance";

/// The labels and annotations that these tools and others add to what they apply, each with its
/// section of `metadata`.
pub const ADDED_KEYS: [(&str, &str); 7] = [
    ("annotations", ARGO_TRACKING),
    ("annotations", "argocd.argoproj.io/installation-id"),
    ("labels", OWN_TRACKING_LABEL),
    ("labels", FLUX_NAME),
    ("labels", FLUX_NAMESPACE),
    ("labels", "applyset.kubernetes.io/part-of"),
    ("annotations", "config.k8s.io/owning-inventory"),
];

/// An Application or a Kustomization.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SyncOwner<'a> {
    /// Empty for an Application in Argo CD's own namespace.
    pub namespace: &'a str,
    pub name: &'a str,
}

/// The sync object of `tool` that last applied `live`. Argo CD names none on a CRD, and none that
/// can be told from a user's label if it tracks by label.
pub fn owner_of(live: &Node, tool: Tool) -> Option<SyncOwner<'_>> {
    let labels = &live["metadata"]["labels"];
    match tool {
        Tool::ArgoCd => application_of(live),
        Tool::Flux => Some(SyncOwner {
            namespace: labels[FLUX_NAMESPACE].text(),
            name: labels[FLUX_NAME].as_str()?,
        }),
    }
}

/// The annotation is `[NAMESPACE_]APPLICATION:GROUP/KIND:NAMESPACE/NAME`.
fn application_of(live: &Node) -> Option<SyncOwner<'_>> {
    let tracking = live["metadata"]["annotations"][ARGO_TRACKING].as_str()?;
    let (application, object) = tracking.split_once(':')?;
    let (kind, place) = object.split_once(':')?;
    let id = ObjectId::of(live);
    // A controller may have copied the annotation from another object.
    let is_own = kind.split_once('/') == Some((&id.group, &id.kind))
        && place.split_once('/').is_some_and(|(_, name)| name == id.name);
    let (namespace, name) = application.split_once('_').unwrap_or(("", application));
    is_own.then_some(SyncOwner { namespace, name })
}

/// The Application that tracks `live` by label, if one does. Any object may have that label for a
/// reason of its own.
pub fn application_by_label(live: &Node) -> Option<SyncOwner<'_>> {
    let labels = &live["metadata"]["labels"];
    let name = labels[OWN_TRACKING_LABEL].as_str().or(labels[TRACKING_LABEL].as_str())?;
    let (namespace, name) = name.split_once('_').unwrap_or(("", name));
    (!live["metadata"]["annotations"].has(ARGO_TRACKING)).then_some(SyncOwner { namespace, name })
}

/// Whether `tool` is among the field managers of `live`.
pub fn has_written(live: &Node, tool: Tool) -> bool {
    // Argo CD's manager had other names before.
    let start = if tool == Tool::ArgoCd { "argocd" } else { tool.field_manager() };
    let managers = live["metadata"]["managedFields"].items();
    managers.iter().any(|entry| entry["manager"].text().starts_with(start))
}

/// The objects that a live Application or Kustomization lists as its own, each with its
/// `apiVersion`.
pub fn inventory(sync_object: &Node, tool: Tool) -> Vec<(ObjectId, String)> {
    let status = &sync_object["status"];
    let entries = match tool {
        Tool::ArgoCd => &status["resources"],
        Tool::Flux => &status["inventory"]["entries"],
    };
    let read = |entry: &Node| {
        let (id, version) = match tool {
            Tool::ArgoCd => {
                let [group, kind, namespace, name] =
                    ["group", "kind", "namespace", "name"].map(|key| entry[key].text().into());
                (ObjectId { group, kind, namespace, name }, entry["version"].text())
            }
            Tool::Flux => (inventory_id(entry["id"].text())?, entry["v"].text()),
        };
        let slash = if id.group.is_empty() { "" } else { "/" };
        let api_version = format!("{}{slash}{version}", id.group);
        Some((id, api_version))
    };
    entries.items().iter().filter_map(read).collect()
}

/// Flux writes `NAMESPACE_NAME_GROUP_KIND`, with `__` for each colon in the name.
fn inventory_id(text: &str) -> Option<ObjectId> {
    let (namespace, rest) = text.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    let name = name.replace("__", ":").into();
    Some(ObjectId { group: group.into(), kind: kind.into(), namespace: namespace.into(), name })
}
