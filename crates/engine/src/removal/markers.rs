//! The annotations that keep Argo CD and Flux from deleting an object.
//!
//! A rollback of the repo takes the ledger back too. Only a marker on the live object guards
//! against that.

use opless_data::node::Node;

const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";

/// The annotations that [`add`] sets.
pub const KEYS: [&str; 3] = [FLUX_PRUNE, SYNC_OPTIONS, COMPARE_OPTIONS];

/// Metadata of a wrong type is left as it is, for validation to report.
pub fn add(manifest: &mut Node) {
    let annotations = &manifest["metadata"]["annotations"];
    if !manifest["metadata"].is_map() || !(annotations.is_map() || annotations.is_null()) {
        return;
    }
    let markers = [
        (FLUX_PRUNE, "disabled".to_owned()),
        // The first covers leaving git, and the second the deletion of the Application.
        (
            SYNC_OPTIONS,
            with_options(annotations[SYNC_OPTIONS].text(), &["Prune=false", "Delete=false"]),
        ),
        // Without this, an object that is kept leaves its Application OutOfSync for ever.
        (COMPARE_OPTIONS, with_options(annotations[COMPARE_OPTIONS].text(), &["IgnoreExtraneous"])),
    ];
    for (key, value) in markers {
        manifest.set_at(&["metadata", "annotations", key], value.as_str().into());
    }
}

/// The user's `options` and then `added`. One of the user's that an added one contradicts gives
/// way.
fn with_options(options: &str, added: &[&str]) -> String {
    let name = |option: &str| option.split('=').next().map(str::to_owned);
    let own = options.split(',').map(str::trim);
    let kept =
        own.filter(|own| !own.is_empty() && added.iter().all(|added| name(added) != name(own)));
    kept.chain(added.iter().copied()).collect::<Vec<_>>().join(",")
}
