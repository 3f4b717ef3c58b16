//! The annotations that keep Argo CD and Flux from deleting an object.
//!
//! A rollback of the repo takes the ledger back too. Only a marker on the live object guards
//! against that.

use opless_data::node::Node;

use super::{COMPARE_OPTIONS, SYNC_OPTIONS, Tool, apply, listed, objects, tells_argo, tells_flux};

const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
/// The first covers leaving git, and the second the deletion of the Application.
const KEEP: [&str; 2] = ["Prune=false", "Delete=false"];

/// The annotations that [`add`] may set.
pub const KEYS: [&str; 3] = [FLUX_PRUNE, SYNC_OPTIONS, COMPARE_OPTIONS];

/// Metadata of a wrong type is left as it is, for validation to report.
pub fn add(manifest: &mut Node, tools: &[Tool]) {
    let annotations = &manifest["metadata"]["annotations"];
    if !manifest["metadata"].is_map() || !(annotations.is_map() || annotations.is_null()) {
        return;
    }
    if tools.contains(&Tool::Flux) {
        manifest.set_at(&["metadata", "annotations", FLUX_PRUNE], "disabled".into());
    }
    if tools.contains(&Tool::ArgoCd) {
        add_options(manifest, SYNC_OPTIONS, &KEEP);
        // Without this, an object that is kept leaves its Application OutOfSync for ever.
        add_options(manifest, COMPARE_OPTIONS, &["IgnoreExtraneous"]);
    }
}

/// Whether `tool` keeps the live `object` when it leaves git, and when its sync object is deleted.
pub fn is_marked(object: &Node, tool: Tool) -> bool {
    match tool {
        Tool::ArgoCd => KEEP.iter().all(|option| tells_argo(object, SYNC_OPTIONS, option)),
        Tool::Flux => tells_flux(object, FLUX_PRUNE, "disabled"),
    }
}

/// Whether `tool` deletes the live `object`, which it has applied, when that leaves git.
pub fn is_pruned(object: &Node, tool: Tool) -> bool {
    let is_kept = match tool {
        Tool::ArgoCd => tells_argo(object, SYNC_OPTIONS, KEEP[0]),
        Tool::Flux => is_marked(object, tool) || apply::is_left_alone_by_flux(object),
    };
    !is_kept && objects::is_tracked(object, tool)
}

/// The marker of `tool`, as `kubectl annotate` takes it.
pub fn as_argument(tool: Tool) -> String {
    match tool {
        Tool::ArgoCd => format!("{SYNC_OPTIONS}={}", KEEP.join(",")),
        Tool::Flux => format!("{FLUX_PRUNE}=disabled"),
    }
}

/// Puts `added` after the user's options. One of the user's that an added one contradicts gives
/// way.
fn add_options(manifest: &mut Node, key: &str, added: &[&str]) {
    let name = |option: &str| option.split('=').next().map(str::to_owned);
    let kept = listed(manifest, key).filter(|own| added.iter().all(|it| name(it) != name(own)));
    let options = kept.chain(added.iter().copied()).collect::<Vec<_>>().join(",");
    manifest.set_at(&["metadata", "annotations", key], options.as_str().into());
}
