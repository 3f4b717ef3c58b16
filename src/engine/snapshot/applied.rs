//! Recovers from a live object the manifest that was applied, without the server's defaults or other people's edits.

use crate::data::node::{ListIndex, Node, Value};
use crate::kubernetes::object::{self, LAST_APPLIED, SOURCE_ANNOTATION};
use crate::kubernetes::schema::{Schema, table};

/// Labels and annotations that sync tools add to what they apply.
const SYNC_KEYS: [(&str, &str); 7] = [
    ("annotations", "argocd.argoproj.io/tracking-id"),
    ("annotations", "argocd.argoproj.io/installation-id"),
    ("labels", "argocd.argoproj.io/instance"),
    ("labels", "kustomize.toolkit.fluxcd.io/name"),
    ("labels", "kustomize.toolkit.fluxcd.io/namespace"),
    ("labels", "applyset.kubernetes.io/part-of"),
    ("annotations", "config.k8s.io/owning-inventory"),
];

/// Fields that no schema requires, though their type means nothing without them.
const ESSENTIAL: [(&str, &str); 3] = [("Container", "image"), ("EnvVar", "value"), ("EnvVar", "valueFrom")];

/// The manifest behind `live`: the fields of the manager that applied it, or else its last-applied annotation.
/// `None` if it has neither, and for a Secret.
///
/// Whoever edits a field takes it from that manager, and the applied value is lost. Such a field is left out, which
/// leaves the edit alone, unless the manifest would be invalid without it.
pub fn manifest_of(live: &Node) -> Option<Node> {
    let mut manifest = recover(live, Detail::Values).filter(|_| !object::is_secret(live))?;
    if object::source_of(&manifest) != object::source_of(live) {
        return None;
    }
    for key in ["name", "namespace"].into_iter().filter(|key| live["metadata"].has(key)) {
        manifest.set_at(&["metadata", key], live["metadata"][key].clone());
    }
    Some(manifest)
}

/// Whether [`manifest_of`] gives exactly what was applied.
pub fn is_exact(live: &Node) -> bool {
    applier(live).is_none_or(|manager| manager["manager"].text() == "kubectl") && from_annotation(live).is_some()
}

/// A tree that has only fields which were applied to `live`; null if that is not known.
pub fn outline_of(live: &Node) -> Node {
    recover(live, Detail::Outline).unwrap_or_default()
}

/// Whether `live` is a manifest to keep. It is not if it is being deleted, or if a controller
/// copied the annotation to it, as from a Deployment to its ReplicaSets. Its metadata is enough to tell.
pub fn is_manifest(live: &Node) -> bool {
    let metadata = &live["metadata"];
    let is_controlled =
        metadata["ownerReferences"].items().iter().any(|owner| owner["controller"].as_bool() == Some(true));
    !metadata.has("deletionTimestamp") && (!is_controlled || applier(live).is_some() || from_annotation(live).is_some())
}

/// Whether a sync tool or kubectl applied `live`, as opposed to a controller making it. Its metadata is enough to tell.
pub fn was_applied(live: &Node) -> bool {
    let is_tracked = SYNC_KEYS.iter().any(|(section, key)| live["metadata"][*section].has(key));
    let is_owned = !live["metadata"]["ownerReferences"].is_empty();
    !is_owned && is_manifest(live) && (is_tracked || applier(live).is_some() || from_annotation(live).is_some())
}

/// Whether `live` tells Argo CD or Flux not to prune it.
pub fn is_exempt(live: &Node) -> bool {
    let metadata = &live["metadata"];
    let options = metadata["annotations"]["argocd.argoproj.io/sync-options"].text();
    options.split(',').any(|option| option.trim() == "Prune=false")
        || ["labels", "annotations"]
            .iter()
            .any(|it| metadata[*it]["kustomize.toolkit.fluxcd.io/prune"].text() == "disabled")
}

/// The `apiVersion` in which the manager that applied `live` names its fields, or else its own.
pub fn version_of(live: &Node) -> &str {
    applier(live).unwrap_or(live)["apiVersion"].text()
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Values,
    /// What a manager owns as a whole is left empty, since the server's defaults are in it.
    Outline,
}

fn recover(live: &Node, detail: Detail) -> Option<Node> {
    let manager = applier(live);
    let from_fields = || {
        let manager = manager.filter(|manager| manager["apiVersion"] == live["apiVersion"])?;
        let ty = table::kind(live["apiVersion"].text(), live["kind"].text()).and_then(|kind| kind.ty());
        let mut manifest = owned(live, &manager["fieldsV1"], ty.as_deref(), detail);
        for key in ["apiVersion", "kind"] {
            manifest.set(key, live[key].clone());
        }
        Some(manifest)
    };
    // No edit changes the annotation, so it is the better record. But of server-side appliers only kubectl keeps it
    // current.
    let mut manifest = match manager.is_none_or(|manager| manager["manager"].text() == "kubectl") {
        true => from_annotation(live).or_else(from_fields),
        false => from_fields(),
    }?;
    object::strip_server_fields(&mut manifest);
    for (section, key) in SYNC_KEYS {
        manifest.remove_at(&["metadata", section, key]);
    }
    Some(manifest)
}

fn from_annotation(live: &Node) -> Option<Node> {
    let annotation = &live["metadata"]["annotations"][LAST_APPLIED];
    let manifest = Node::from_json(&serde_json::from_str(annotation.as_str()?).ok()?, annotation.origin);
    // A controller may have copied it from another object.
    (manifest["kind"] == live["kind"] && manifest["metadata"]["name"] == live["metadata"]["name"]).then_some(manifest)
}

/// The manager that last applied the source annotation; for an object without one, the one that applied most fields.
fn applier(live: &Node) -> Option<&Node> {
    let source_key = format!("f:{SOURCE_ANNOTATION}");
    let applied_it = |manager: &&Node| {
        manager["operation"].text() == "Apply" && manager["fieldsV1"]["f:metadata"]["f:annotations"].has(&source_key)
    };
    let managers = live["metadata"]["managedFields"].items().iter();
    if object::source_of(live).is_none() {
        let appliers = managers.filter(|manager| manager["operation"].text() == "Apply" && !manager.has("subresource"));
        return appliers.max_by_key(|manager| manager["fieldsV1"].json_text().len());
    }
    managers.filter(applied_it).max_by_key(|manager| manager["time"].text())
}

/// The part of `node` that the field set `fields` names. An empty set names all of a scalar or an atomic value.
fn owned(node: &Node, fields: &Node, schema: Option<&Schema>, detail: Detail) -> Node {
    match &node.value {
        _ if fields.is_empty() && detail == Detail::Values => node.clone(),
        Value::Map(map) => {
            let is_needed = |key: &str| {
                let needs = |ty: &Schema| {
                    ty.required.iter().any(|own| own == key) || ESSENTIAL.contains(&(ty.short_name(), key))
                };
                detail == Detail::Values && schema.is_some_and(needs)
            };
            let entries = map.iter().filter_map(|entry| match fields.get(&format!("f:{}", entry.key)) {
                Some(fields) => {
                    let schema = schema.and_then(|schema| schema.field(&entry.key)).map(|ty| &**ty);
                    Some(entry.with(owned(&entry.node, fields, schema, detail)))
                }
                None => is_needed(&entry.key).then(|| entry.clone()),
            });
            Node::map(entries, node.origin)
        }
        Value::List(items) => {
            // `k:{"name":"web"}` picks an entry by its keys, and `v:"x"` by its value.
            let selectors: Vec<(bool, Node, &Node)> = (fields.entries().iter())
                .filter_map(|entry| {
                    let (class, json) = entry.key.split_once(':')?;
                    Some((class == "k", Node::from_json(&serde_json::from_str(json).ok()?, node.origin), &entry.node))
                })
                .collect();
            // For each entry, the first selector that picks it.
            let (mut index, mut picked) = (ListIndex::new(node), vec![None; items.len()]);
            for selector @ (by_keys, keys, _) in selectors.iter().rev() {
                let has_keys = |item: &Node| keys.entries().iter().all(|key| item[key.key.as_str()] == key.node);
                match keys.entries().first().filter(|_| *by_keys) {
                    None if *by_keys => picked.fill(Some(selector)),
                    first => index
                        .with(first.map(|it| it.key.as_str()), first.map_or(keys, |it| &it.node))
                        .filter(|(_, item)| has_keys(item))
                        .for_each(|(at, _)| picked[at] = Some(selector)),
                }
            }
            let schema = schema.and_then(|schema| schema.items.as_deref());
            let items = items.iter().zip(picked).filter_map(|(item, selector)| {
                let (_, keys, fields) = selector?;
                let mut kept = owned(item, fields, schema, detail);
                // An entry that is owned as a whole is still known by its keys.
                for key in keys.entries().iter().filter(|_| fields.is_empty()) {
                    kept.set(&key.key, key.node.clone());
                }
                Some(kept)
            });
            Node::list(items, node.origin)
        }
        _ => node.clone(),
    }
}
