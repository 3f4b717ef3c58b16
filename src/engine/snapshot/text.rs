//! The text of a snapshot that `observe` writes. It shows where it ends, so that a file which is cut short is noticed.

use crate::data::node::Node;
use crate::data::source::Origin;
use crate::data::yaml;

const HEADER: &str = "# Written by `opless observe`. Commit it; the next observe overwrites edits.\n";
/// A file ends in `held: []`, or else it has these two lines.
const END_FOLLOWS: &str = "# If its last line is not a comment, it was cut short.\n";
const END: &str = "# This is the last line.";
/// The keys in the order that reads best.
const ORDER: [&str; 11] = [
    "apiVersion",
    "kind",
    "cluster",
    "clusterId",
    "covers",
    "fields",
    "items",
    "lastKnown",
    "pickedBy",
    "inventory",
    "held",
];

pub fn yaml_text(snapshot: &Node) -> String {
    let holds = !snapshot["held"].is_empty();
    let mut text = [HEADER, if holds { END_FOLLOWS } else { "" }].concat();
    for entry in ORDER.into_iter().filter_map(|key| snapshot.entry(key)) {
        yaml::emit(&Node::map([entry.clone()], Origin::NONE), &mut text);
    }
    if holds { text + END + "\n" } else { text }
}

pub fn is_from_observe(text: &str) -> bool {
    text.starts_with(HEADER)
}

/// Whether `observe` wrote `text`, which reads as `documents`, and its end is missing.
pub fn is_cut_short(text: &str, documents: &[Node]) -> bool {
    let Some(rest) = text.strip_prefix(HEADER) else { return false };
    match documents.first() {
        Some(first) if rest.starts_with(END_FOLLOWS) => !first.has("held") || !rest.contains(END),
        Some(first) => !first.has("held"),
        None => false,
    }
}
