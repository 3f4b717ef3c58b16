//! How a tool applies one object, as the object's labels and annotations tell it to.

use opless_data::node::Node;

use super::{SYNC_OPTIONS, Tool, hooks, tells_argo, tells_flux};

/// With `enabled`, Flux deletes an object whose immutable field changes, and makes it again.
pub const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force";
/// With `disabled`, Flux's `postBuild` leaves an object as it is.
pub const FLUX_SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
pub(super) const FLUX_SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
pub(super) const REPLACE: &str = "Replace=true";
const FLUX_RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";

/// How much of a manifest a sync keeps true, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncScope {
    Nothing,
    Existence,
    Fields,
}

/// Flux takes these orders from the live object too.
pub fn scope(manifest: &Node, live: Option<&Node>, tool: Tool) -> SyncScope {
    let tells = |key, value| {
        let mut objects = live.into_iter().chain([manifest]);
        tool == Tool::Flux && objects.any(|object| tells_flux(object, key, value))
    };
    let is_left_alone =
        tool == Tool::Flux && live.into_iter().chain([manifest]).any(is_left_alone_by_flux);
    if is_left_alone || hooks::is_hook(manifest, tool) {
        SyncScope::Nothing
    } else if tells(FLUX_SSA, "IfNotPresent") {
        SyncScope::Existence
    } else {
        SyncScope::Fields
    }
}

/// Whether Flux neither applies nor prunes it.
pub(super) fn is_left_alone_by_flux(object: &Node) -> bool {
    tells_flux(object, FLUX_SSA, "Ignore") || tells_flux(object, FLUX_RECONCILE, "disabled")
}

/// Whether `tool` deletes the object and creates it again, where an update would be refused.
pub fn is_made_anew(object: &Node, tool: Tool) -> bool {
    match tool {
        Tool::ArgoCd if hooks::runs_in_each_sync(object, tool) => {
            hooks::is_deleted_between_runs(object) || is_forced_by_argo(object)
        }
        // It is never updated, since no sync applies it.
        Tool::ArgoCd if hooks::is_hook(object, tool) => true,
        Tool::ArgoCd => is_forced_by_argo(object),
        Tool::Flux => tells_flux(object, FLUX_FORCE, "enabled"),
    }
}

/// Whether `tool` deletes the object and creates it again in each sync, even with no change.
pub fn is_always_made_anew(object: &Node, tool: Tool) -> bool {
    let is_forced = is_forced_by_argo(object) && tells_argo(object, SYNC_OPTIONS, REPLACE);
    hooks::runs_in_each_sync(object, tool) || (tool == Tool::ArgoCd && is_forced)
}

/// Whether an Application puts each manifest in the place of its whole live object.
pub fn replaces_all(application: &Node) -> bool {
    application["spec"]["syncPolicy"]["syncOptions"].items().iter().any(|it| it.text() == REPLACE)
}

fn is_forced_by_argo(object: &Node) -> bool {
    tells_argo(object, SYNC_OPTIONS, "Force=true")
}

/// The annotation that makes [`is_made_anew`] true, as a user writes it.
pub fn annotation_to_make_anew(tool: Tool) -> String {
    match tool {
        Tool::ArgoCd => format!("{SYNC_OPTIONS}: Force=true,Replace=true"),
        Tool::Flux => format!("{FLUX_FORCE}: enabled"),
    }
}

/// Whether Argo CD keeps no copy of the object in an annotation, whatever its Application says.
pub fn avoids_client_side_apply(object: &Node) -> bool {
    ["ServerSideApply=true", REPLACE].iter().any(|it| tells_argo(object, SYNC_OPTIONS, it))
}

/// Flux passes a built-in kind through its Go type, so it applies an empty map for some that a
/// manifest lacks. That matters only where the server then adds fields which it cannot add again:
/// the labels of a Job's pods. `applied` has the fields that Flux's manager owns.
pub fn remove_what_flux_adds(applied: &mut Node) {
    let metadata = &applied["spec"]["template"]["metadata"];
    if metadata.is_map() && metadata.is_empty() {
        applied.remove_at(&["spec", "template", "metadata"]);
    }
}

/// Whether Flux's `postBuild` leaves `${NAME}` in the object as it is. Unlike its other orders,
/// Flux takes this one only in lower case.
pub fn is_never_substituted(object: &Node) -> bool {
    let opts_out = |section| object["metadata"][section][FLUX_SUBSTITUTE].text() == "disabled";
    opts_out("labels") || opts_out("annotations")
}
