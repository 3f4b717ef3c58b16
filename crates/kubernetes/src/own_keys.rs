//! opless's own annotations. One that is misspelt or misplaced would do nothing, so it is an error.

use opless_data::diagnostic::{Report, nearest};
use opless_data::node::Entry;
use opless_data::words::is_slip;

use crate::object::SOURCE_ANNOTATION;

/// By this a workload asks to restart when one of its ConfigMaps changes.
pub const RESTART_ANNOTATION: &str = "opless.dev/restart-on-config";

const PREFIX: &str = "opless.dev";

/// The name of each annotation that opless reads or writes.
const NAMES: &[&str] = &[
    "cluster",
    "clusters",
    "config",
    "left-by",
    "plain",
    "pods",
    "rendered",
    "replicas-handed-over",
    "restart-on-config",
    "source",
    "through",
    "validate",
];

/// Checks an annotation of the report's object, or of a template in it.
#[inline]
pub(crate) fn check_annotation(entry: &Entry, report: &mut Report) {
    // Every manifest has the second.
    if entry.key.starts_with('o') && entry.key != SOURCE_ANNOTATION {
        check_name(entry, report);
    }
}

#[cold]
fn check_name(entry: &Entry, report: &mut Report) {
    let Some((prefix, name)) = entry.key.split_once('/') else { return };
    let is_known = NAMES.contains(&name);
    if prefix == PREFIX && is_known {
        check_place(entry, report);
    } else if prefix == PREFIX || (is_known && looks_like_ours(prefix)) {
        let hint = match nearest(name, NAMES.iter().copied()) {
            Some(near) => format!("did you mean `{PREFIX}/{near}`?"),
            None => "give an annotation of your own another prefix".to_owned(),
        };
        report.error(&entry.node, "is not an annotation of opless").hint(hint).origin =
            entry.origin;
    }
}

fn looks_like_ours(prefix: &str) -> bool {
    let owner = prefix.split('.').next().unwrap_or(prefix);
    owner == "opless" || is_slip(owner, "opless")
}

/// Checks an annotation or a label anywhere in the report's object. A pack may copy the object's
/// annotations to its pods, so a copy is no fault.
pub(crate) fn check_place(entry: &Entry, report: &mut Report) {
    if entry.key == RESTART_ANNOTATION
        && !report.root()["metadata"]["annotations"].has(RESTART_ANNOTATION)
    {
        let hint = "move it to the workload's own `metadata.annotations`";
        report.error(&entry.node, "restarts nothing here").hint(hint).origin = entry.origin;
    }
}
