//! The text of a snapshot that `observe` writes. It shows where it ends, so that a file which is
//! cut short is noticed.

use std::path::Path;

use opless_data::node::Node;
use opless_data::source::Origin;
use opless_data::yaml;

const HEADER: &str =
    "# Written by `opless observe`. Commit it; the next observe overwrites edits.\n";
const END_FOLLOWS: &str = "# If its last line is not a comment, it was cut short.\n";
const END: &str = "# This is the last line.";
/// The keys in the order that reads best.
const ORDER: [&str; 9] = [
    "apiVersion",
    "kind",
    "cluster",
    "clusterId",
    "covers",
    "fields",
    "keptKeys",
    "items",
    "lastKnown",
];

/// JSON for a name that ends in `.json`, and otherwise YAML.
pub fn of_file(snapshot: &Node, path: &Path) -> String {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return format!("{:#}\n", snapshot.to_json());
    }
    let mut text = [HEADER, END_FOLLOWS].concat();
    for entry in ORDER.into_iter().filter_map(|key| snapshot.entry(key)) {
        yaml::emit(&Node::map([entry.clone()], Origin::NONE), &mut text);
    }
    text + END + "\n"
}

pub fn is_from_observe(text: &str) -> bool {
    text.starts_with(HEADER)
}

/// Whether `text` has its end; `None` if it does not say how it ends.
pub fn is_whole(text: &str) -> Option<bool> {
    Some(text.strip_prefix(HEADER)?.strip_prefix(END_FOLLOWS)?.contains(END))
}
