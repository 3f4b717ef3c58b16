//! Checks the document of a project file.

use std::path::Path;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_kubernetes::selector::Selector;

use super::names::checked_namespace;
use super::{blanks, patch_entry, pins};
use crate::chart::ChartEntry;
use crate::formats;
use crate::pack::release::check_requires;

/// The lists in a project file whose entries are targets, or have one.
pub const TARGETS: [&[&str]; 4] =
    [&["patches"], &["removal", "protect"], &["removal", "free"], &["drift", "ignore"]];

/// The targets in a project file, or in one cluster's own settings.
pub fn targets_in(settings: &Node) -> impl Iterator<Item = &Node> {
    let lists = TARGETS.iter().map(move |path| path.iter().fold(settings, |node, key| &node[*key]));
    lists.flat_map(Node::items).map(|entry| entry.get("target").unwrap_or(entry))
}

/// A valid Project document.
pub fn checked(document: &Node) -> Result<Node, Diagnostics> {
    check_requires(document)?;
    let clusters = document["clusters"].entries().iter().map(|cluster| &cluster.node);
    let mut errors = Vec::new();
    for settings in clusters.chain([document]) {
        errors.extend(settings["patches"].items().iter().filter_map(patch_entry::path_for_file));
        errors.extend(targets_in(settings).flat_map(blanks::in_target));
    }
    if errors.is_empty() && formats::PROJECT.describes(document) {
        errors = blanks::in_settings(document, formats::PROJECT.ty());
    }
    if errors.is_empty() { formats::PROJECT.check(document) } else { Err(errors) }
}

/// The faults in the images, charts, patches and targets of a project file that its schema cannot find.
pub fn faults_in(document: &Node) -> Diagnostics {
    let mut errors = pins::faults_in(document);
    let patches = document["patches"].items().iter();
    errors.extend(patches.filter_map(|entry| patch_entry::check(entry).err()));
    let charts = document["charts"].entries().iter();
    errors.extend(charts.filter_map(|entry| ChartEntry::new(entry, Path::new("")).err()));
    let selectors = targets_in(document).filter_map(|target| target.get("clusters"));
    errors.extend(selectors.filter_map(|written| Selector::of(written).err()));
    if let Some(namespace) = document.get("namespace")
        && let Err(error) = checked_namespace(namespace.text())
    {
        errors.push(error.at(namespace.origin));
    }
    errors
}
