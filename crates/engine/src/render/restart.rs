//! Restarts the workloads that ask for it when one of their ConfigMaps changes, by a digest in
//! their pod templates.
//!
//! It runs after holding. A held ConfigMap has its last content, so a wait restarts nothing.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::words::hex;
use opless_kubernetes::own_keys::RESTART_ANNOTATION;
use opless_kubernetes::{object, rules};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::{Expansion, HeldFrom, Manifest, Resource};
use crate::project::Project;

const DIGEST: [&str; 5] = ["spec", "template", "metadata", "annotations", "opless.dev/config"];

/// By cluster, namespace and name.
type ConfigMaps<'a> = FxHashMap<[&'a str; 3], &'a Manifest>;

/// Unless `is_whole`, some manifest is missing by mistake.
pub(super) fn add_digests(
    project: &Project,
    expansion: &mut Expansion,
    is_whole: bool,
) -> Diagnostics {
    let manifests = &expansion.manifests;
    let asking = Vec::from_iter(manifests.iter().enumerate().filter(|(_, it)| may_ask(it)));
    if asking.is_empty() {
        return Vec::new();
    }
    let config_maps = config_maps(manifests);
    let mut diagnostics = Vec::new();
    let mut digests = Vec::new();
    for (index, workload) in asking {
        let mut waits = expansion.waits.iter().filter(|wait| wait.holds());
        let may_lack_some = !is_whole || waits.any(|wait| wait.reaches(&workload.key.cluster));
        match digest_for(workload, &config_maps, may_lack_some) {
            Ok(digest) => digests.extend(digest.map(|digest| (index, digest))),
            Err(remark) => {
                let remark = remark.about(&workload.key.id);
                diagnostics.push(project.settings.in_cluster(remark, &workload.key.cluster));
            }
        }
    }
    for (index, digest) in digests {
        expansion.manifests[index].edit(|workload| workload.set_at(&DIGEST, digest));
    }
    diagnostics
}

/// An error for each resource that has the annotation, and whose pack passes it to no manifest.
pub(super) fn not_passed_on(
    project: &Project,
    resources: &[Resource],
    expansion: &Expansion,
) -> Diagnostics {
    fn annotation(resource: &Resource) -> &Node {
        &resource.node["metadata"]["annotations"][RESTART_ANNOTATION]
    }
    let asking = resources.par_iter().enumerate().filter(|(_, it)| annotation(it).text() == "true");
    let mut idle: BTreeSet<usize> = asking.map(|(index, _)| index).collect();
    idle.retain(|index| project.settings.selects(resources[*index].unit));
    if idle.is_empty() {
        return Vec::new();
    }
    let passed = expansion.manifests.iter().filter(|it| it.has_restart_annotation());
    let waiting = expansion.waits.iter().filter(|wait| wait.holds()).map(|wait| wait.resource);
    for index in passed.filter_map(Manifest::resource).chain(waiting) {
        idle.remove(&index);
    }
    let error = |resource: &Resource| {
        Diagnostic::error(format!("the pack passes `{RESTART_ANNOTATION}` to no workload"))
            .at(annotation(resource).origin)
            .about(&resource.id)
            .hint("put it on the workload, by a patch or in the template")
    };
    idle.into_iter().map(|index| error(&resources[index])).collect()
}

/// What is held from the output folder stays as it is.
fn may_ask(manifest: &Manifest) -> bool {
    let is_as_written = manifest.held.as_ref().is_some_and(|held| held.from == HeldFrom::Output);
    !is_as_written && manifest.has_restart_annotation()
}

fn config_maps(manifests: &[Manifest]) -> ConfigMaps<'_> {
    let mut all = ConfigMaps::default();
    for manifest in manifests {
        let id = &manifest.key.id;
        if id.kind == "ConfigMap" && id.group.is_empty() {
            all.insert([&manifest.key.cluster, &id.namespace, &id.name], manifest);
        }
    }
    all
}

fn digest_for(
    workload: &Manifest,
    config_maps: &ConfigMaps,
    may_lack_some: bool,
) -> Result<Option<Node>, Diagnostic> {
    let node = workload.node();
    let annotation = &node["metadata"]["annotations"][RESTART_ANNOTATION];
    if !is_switched_on(node, annotation)? {
        return Ok(None);
    }
    let names = config_maps_of(&node["spec"]["template"]["spec"]);
    let key = &workload.key;
    let place = |name| [key.cluster.as_str(), key.id.namespace.as_str(), name];
    // One unit's edit never changes another's files.
    let find = |name| config_maps.get(&place(name)).copied().filter(|it| it.unit == workload.unit);
    let rendered: Vec<&Manifest> = names.iter().copied().filter_map(find).collect();
    if !rendered.is_empty() {
        return Ok(Some(Node::string(digest_of(&rendered), annotation.origin)));
    } else if names.is_empty() || may_lack_some {
        return Ok(None);
    }
    let message = "the project renders none of this workload's ConfigMaps, so none restarts it";
    let mut hint = "check their names and namespaces, or remove the annotation";
    if names.iter().any(|name| config_maps.contains_key(&place(name))) {
        hint = "only a ConfigMap of its own unit counts: move one there, or remove the annotation";
    }
    Err(Diagnostic::error(message).at(annotation.origin).hint(hint))
}

fn is_switched_on(workload: &Node, annotation: &Node) -> Result<bool, Diagnostic> {
    let error = |predicate: &str| {
        Err(Diagnostic::error(format!("`{RESTART_ANNOTATION}` {predicate}")).at(annotation.origin))
    };
    match annotation.text() {
        "false" => Ok(false),
        "true" if object::is_encrypted(workload) => error("cannot change what SOPS encrypted"),
        "true" if rolls_out(workload) => Ok(true),
        "true" => error("is for a workload that replaces its pods, such as a Deployment"),
        _ => error("must be \"true\" or \"false\""),
    }
}

/// Whether a new pod template replaces the pods. A custom workload is taken at its word.
fn rolls_out(workload: &Node) -> bool {
    let is_built_in = rules::pod_of(workload).is_some();
    let rolls = matches!(workload["kind"].text(), "Deployment" | "StatefulSet" | "DaemonSet");
    (rolls || !is_built_in) && workload["spec"]["template"]["spec"].has("containers")
}

/// The names of the ConfigMaps that a pod's `spec` refers to.
pub fn config_maps_of(spec: &Node) -> BTreeSet<&str> {
    let mut references = Vec::new();
    for volume in spec["volumes"].items() {
        references.push(&volume["configMap"]);
        references.extend(volume["projected"]["sources"].items().iter().map(|it| &it["configMap"]));
    }
    for container in rules::containers(spec) {
        references.extend(container["envFrom"].items().iter().map(|it| &it["configMapRef"]));
        let variables = container["env"].items().iter();
        references.extend(variables.map(|it| &it["valueFrom"]["configMapKeyRef"]));
    }
    references.into_iter().filter_map(|reference| reference["name"].as_str()).collect()
}

/// Only the data counts, so a new label restarts nothing.
fn digest_of(config_maps: &[&Manifest]) -> String {
    let mut digest = Sha256::new();
    for config_map in config_maps.iter().map(|manifest| manifest.node()) {
        digest.update(config_map["metadata"]["name"].json_text());
        for data in [&config_map["data"], &config_map["binaryData"]] {
            digest.update(if data.is_empty() { "{}".to_owned() } else { data.json_text() });
        }
    }
    hex(&digest.finalize()[..8])
}
