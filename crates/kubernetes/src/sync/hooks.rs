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
    // Helm 2 marked CRDs so, and Argo CD applies them as plain objects.
    let is_helms = annotations[HELM_HOOK].as_str().is_some_and(|events| events != "crd-install");
    tool == Tool::ArgoCd && (annotations.has(ARGO_HOOK) || is_helms)
}

/// Whether `tool` runs it as a part of its syncs. Argo CD's own annotation wins over Helm's. Unlike
/// Helm, Argo CD minds the letter case of an event.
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

pub fn is_helm_hook(object: &Node) -> bool {
    helm_events(object).next().is_some()
}

/// Whether only `helm test` runs it.
pub fn is_helm_test(object: &Node) -> bool {
    let is_test = |event: &str| event.to_ascii_lowercase().starts_with("test");
    is_helm_hook(object) && helm_events(object).all(is_test)
}

/// How `tool` would run one of Helm's hooks at a time that it is not meant for. That completes a
/// sentence which starts with the tool.
pub fn wrong_time(hook: &Node, tool: Tool) -> Option<&'static str> {
    let is_for = |event: &str| helm_events(hook).any(|own| own.to_lowercase().ends_with(event));
    match (tool, is_for("install"), is_for("upgrade")) {
        (Tool::Flux, true, _) | (Tool::ArgoCd, true, true) => None,
        (Tool::Flux, false, _) => Some("would apply it at the first sync"),
        (Tool::ArgoCd, ..) if listed(hook, ARGO_HOOK).next().is_some() => None,
        (Tool::ArgoCd, true, false) => Some("would run it at each upgrade too"),
        (Tool::ArgoCd, false, true) => Some("would run it at the first install too"),
        (Tool::ArgoCd, false, false) => {
            Some("would run it never, or only when the whole Application is deleted")
        }
    }
}
