//! Checks the document of a project file.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{Entry, Node};
use opless_kubernetes::selector::Selector;

use super::{patch_entry, pins};
use crate::formats;
use crate::pack::release::check_requires;

/// The lists in a project file whose entries are targets, or have one.
pub const TARGETS: [&[&str]; 4] =
    [&["patches"], &["removal", "protect"], &["removal", "free"], &["drift", "ignore"]];

/// A valid Project document. Elsewhere a key with no value is unset; where that would pick
/// everything, it is an error.
pub fn checked(document: &Node) -> Result<Node, Diagnostics> {
    check_requires(document)?;
    let own = document["clusters"].entries().iter().map(|cluster| &cluster.node).chain([document]);
    let listed = own.flat_map(|own| {
        TARGETS.iter().flat_map(move |path| path.iter().fold(own, |node, key| &node[*key]).items())
    });
    let blanks = listed.chain(document["layers"].items()).flat_map(|entry| {
        let keys = entry.get("target").unwrap_or(entry).entries().iter();
        keys.filter(|key| key.node.is_null() && (key.key == "clusters" || entry.has("delete")))
    });
    let error = |key: &Entry| {
        Diagnostic::error(format!("`{}` has no value", key.key))
            .at(key.origin)
            .hint("give it one; or, to pick all, remove the key")
    };
    match blanks.map(error).collect::<Diagnostics>() {
        errors if errors.is_empty() => formats::PROJECT.check(document),
        errors => Err(errors),
    }
}

/// The faults in the images, patches and targets of a project file that its schema cannot find.
pub fn faults_in(document: &Node) -> Diagnostics {
    let mut errors = pins::faults_in(document);
    let patches = document["patches"].items().iter();
    errors.extend(patches.filter_map(|entry| patch_entry::check(entry).err()));
    for path in TARGETS {
        let entries = path.iter().fold(document, |node, key| &node[*key]).items().iter();
        let selectors =
            entries.filter_map(|entry| entry.get("target").unwrap_or(entry).get("clusters"));
        errors.extend(selectors.filter_map(|written| Selector::of(written).err()));
    }
    errors
}
