//! What a unit's own project files may not say.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_kubernetes::pod_security::Standard;

use super::ClusterSettings;

/// All that can reach one unit alone, and that loosens nothing.
const OWN_KEYS: [&str; 18] = [
    "apiVersion",
    "kind",
    "metadata",
    "requires",
    "extends",
    "layers",
    "resources",
    "namespace",
    "values",
    "images",
    "imagePaths",
    "patches",
    "packs",
    "charts",
    "drift",
    "removal",
    "podSecurity",
    "validate",
];
const OWN_REMOVAL_KEYS: [&str; 2] = ["protect", "free"];

const ASK: &str = "remove it here; only the project's own files can say that";

/// An error for each key of a unit's `document` that holds for a whole cluster.
pub fn refuse_fleet_keys(document: &Node) -> Result<(), Diagnostics> {
    let mut errors = Vec::new();
    let sections =
        [("", document, &OWN_KEYS[..]), ("removal.", &document["removal"], &OWN_REMOVAL_KEYS)];
    for (prefix, section, own) in sections {
        for entry in section.entries().iter().filter(|entry| !own.contains(&entry.key.as_str())) {
            let message = format!("a unit cannot set `{prefix}{}`", entry.key);
            errors.push(Diagnostic::error(message).at(entry.origin).hint(ASK));
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// An error for each guard of the cluster that a unit's `document` would loosen.
pub(super) fn loosened(document: &Node, cluster: &ClusterSettings) -> Diagnostics {
    let error = |key: &str| {
        let message = format!("a unit cannot loosen `{key}` to {}", document[key].quoted());
        Diagnostic::error(message).at(document[key].origin).hint(ASK)
    };
    let mut errors = Vec::new();
    if document["validate"].text() == "warn" && !cluster.lenient {
        errors.push(error("validate"));
    }
    let own = Standard::new(&document["podSecurity"], cluster.rules.release);
    if let (Some(least), Some(own)) = (cluster.pod_security, own)
        && least.is_stricter_than(&own)
    {
        errors.push(error("podSecurity").labelled(least.origin, "the project asks for this"));
    }
    errors
}
