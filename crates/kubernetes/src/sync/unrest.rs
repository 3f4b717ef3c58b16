//! Manifests that never come to rest: a tool applies them, something undoes that, and the tool
//! applies them again.

use opless_data::node::Node;

use super::apply::{self, SyncScope};
use super::{SYNC_OPTIONS, Tool, hooks, tells_argo};

/// Why a tool makes a Job again after it has finished.
#[derive(Clone, Copy)]
pub enum Rerun<'a> {
    /// Argo CD deletes and makes it in each sync. With the annotation that says so.
    Hook(&'a Node),
    /// The same, for its sync options. With their annotation.
    Replaced(&'a Node),
    /// Kubernetes deletes it, and the tool finds it missing. With `ttlSecondsAfterFinished`.
    Expiry(&'a Node),
}

/// Whether `tool` makes `job` again with no change to it.
pub fn rerun(job: &Node, tool: Tool) -> Option<Rerun<'_>> {
    if hooks::runs_in_each_sync(job, tool) {
        let annotations = &job["metadata"]["annotations"];
        let named = annotations.get(hooks::ARGO_HOOK).unwrap_or(&annotations[hooks::HELM_HOOK]);
        return Some(Rerun::Hook(named));
    }
    if apply::scope(job, None, tool) == SyncScope::Nothing {
        return None;
    }
    let is_replaced = tool == Tool::ArgoCd
        && ["Force=true", "Replace=true"].iter().all(|it| tells_argo(job, SYNC_OPTIONS, it));
    let replaced = || Rerun::Replaced(&job["metadata"]["annotations"][SYNC_OPTIONS]);
    job["spec"].get("ttlSecondsAfterFinished").map(Rerun::Expiry).or(is_replaced.then(replaced))
}

/// Whether one of `tools` puts back each field of `manifest` that something else changes.
pub fn is_healed(manifest: &Node, tools: &[Tool]) -> bool {
    tools.iter().any(|tool| apply::scope(manifest, None, *tool) == SyncScope::Fields)
}

/// Whether `autoscaler` may choose another number of pods than `workload` states.
pub fn overrules_replicas(autoscaler: &Node, workload: &Node) -> bool {
    let Some(stated) = workload["spec"].get("replicas") else { return false };
    let limits = &autoscaler["spec"];
    let fewest = limits["minReplicas"].as_i64().unwrap_or(1);
    match stated.as_i64() {
        // An autoscaler leaves a workload with no pods alone.
        Some(0) => fewest == 0,
        Some(stated) => fewest != stated || limits["maxReplicas"].as_i64() != Some(stated),
        None => true,
    }
}

/// The `rules` of a ClusterRole, if a controller writes them from other roles.
pub fn aggregated_rules(role: &Node) -> Option<&Node> {
    if role.has("aggregationRule") { role.get("rules") } else { None }
}

/// Whether a controller writes the Endpoints that have the name of `service`.
pub fn writes_endpoints(service: &Node) -> bool {
    !service["spec"]["selector"].is_empty() && service["spec"]["type"].text() != "ExternalName"
}
