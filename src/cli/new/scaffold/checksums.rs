//! A chart puts a checksum of its config on its pods, so that new config restarts them. In a
//! template it would be a constant, and restart nothing.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{Entry, Node};
use opless_engine::render::config_maps_of;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::own_keys::RESTART_ANNOTATION;

const POD_ANNOTATIONS: [&str; 4] = ["spec", "template", "metadata", "annotations"];

/// Takes the checksums off the workloads among `objects`. One that uses a ConfigMap among them asks
/// opless for a digest in their place.
pub fn replace(objects: &mut [Node]) -> Diagnostics {
    let ids = objects.iter().map(ObjectId::of).filter(|id| id.kind == "ConfigMap");
    let config_maps: BTreeSet<_> = ids.map(|id| id.name).collect();
    let mut remarks = Vec::new();
    for workload in objects.iter_mut().filter(|object| replaces_pods(object)) {
        let pod = workload["spec"]["template"].clone();
        let checksums =
            pod["metadata"]["annotations"].entries().iter().filter(|it| is_checksum(it));
        let keys: Vec<&str> = checksums.map(|entry| entry.key.as_str()).collect();
        if keys.is_empty() {
            continue;
        }
        for key in &keys {
            workload.remove_at(&[&POD_ANNOTATIONS[..], &[key]].concat());
        }
        let id = ObjectId::of(workload);
        let mut message = format!("{id} loses {}, which would never change", keys.join(", "));
        if config_maps_of(&pod["spec"]).iter().any(|name| config_maps.contains(*name)) {
            workload.set_at(&["metadata", "annotations", RESTART_ANNOTATION], "true".into());
            message += &format!("; `{RESTART_ANNOTATION}` restarts it when its ConfigMaps change");
        }
        let hint = "the first sync restarts its pods; a change to a Secret does not";
        remarks.push(Diagnostic::note(message).hint(hint));
    }
    remarks
}

fn replaces_pods(object: &Node) -> bool {
    matches!(object["kind"].text(), "Deployment" | "StatefulSet" | "DaemonSet")
}

/// Charts make it with `sha256sum`. A shorter digest counts by its key, since a commit has one too.
fn is_checksum(annotation: &Entry) -> bool {
    let text = annotation.node.text();
    let is_named = annotation.key.to_ascii_lowercase().contains("checksum");
    text.bytes().all(|byte| byte.is_ascii_hexdigit()) && (text.len() == 64 || is_named)
}
