//! Hooks: objects that Argo CD makes at some moment of a sync, and does not keep true. Flux knows
//! none, and applies one as it does any object.

use opless_data::node::Node;

use super::{Tool, listed};

pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
pub const HELM_HOOK: &str = "helm.sh/hook";
/// With this as its only hook, Argo CD lists an object and never applies it.
pub const SKIP: &str = "Skip";

const PHASES: [&str; 4] = ["PreSync", "Sync", "PostSync", "SyncFail"];
/// Argo CD does not tell an install from an upgrade.
const HELM_PHASES: [&str; 4] = ["pre-install", "pre-upgrade", "post-install", "post-upgrade"];

/// Whether it has Argo CD's or Helm's annotation, with any value.
pub fn is_annotated(object: &Node) -> bool {
    let annotations = &object["metadata"]["annotations"];
    annotations.has(ARGO_HOOK) || annotations.has(HELM_HOOK)
}

/// The events that Helm's annotation names, such as `pre-install`.
pub fn helm_events(object: &Node) -> impl Iterator<Item = &str> {
    listed(object, HELM_HOOK)
}

/// Whether `tool` leaves it out of the objects that it keeps true.
pub fn is_hook(object: &Node, tool: Tool) -> bool {
    let annotations = &object["metadata"]["annotations"];
    let is_helms = annotations[HELM_HOOK].as_str().is_some_and(|events| events != "crd-install");
    tool == Tool::ArgoCd && (annotations.has(ARGO_HOOK) || is_helms)
}

/// Whether `tool` runs it as a part of its syncs. Argo CD's own annotation wins over Helm's.
pub fn runs_in_each_sync(object: &Node, tool: Tool) -> bool {
    let own = || listed(object, ARGO_HOOK);
    let by_argo = own().any(|phase| PHASES.contains(&phase));
    let by_helm = helm_events(object).any(|event| HELM_PHASES.contains(&event));
    tool == Tool::ArgoCd && (by_argo || (by_helm && own().all(|phase| phase != SKIP)))
}

/// Whether Argo CD deletes the hook's last run, if that succeeded, before it makes the next.
pub(super) fn is_deleted_between_runs(hook: &Node) -> bool {
    let own = listed(hook, "argocd.argoproj.io/hook-delete-policy");
    let mut policies = own.chain(listed(hook, "helm.sh/hook-delete-policy")).peekable();
    policies.peek().is_none() || policies.any(|it| !matches!(it, "HookFailed" | "hook-failed"))
}
