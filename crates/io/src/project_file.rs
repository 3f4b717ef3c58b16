//! Reads the document of a project file.

use std::cell::Cell;
use std::path::Path;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::{Entry, Node};
use opless_data::source::{Origin, Role, Source};
use opless_data::yaml;
use opless_engine::project::blanks::no_value;

use super::files::Files;

/// The document of a project file, which is named at `origin`.
pub fn read_document(file: &Path, origin: Origin, files: &Files) -> Result<Node, Diagnostic> {
    let source = files.source(file, Role::Project, origin)?;
    let document = parse(&source)?;
    require_written_nulls(&document, &source)?;
    Ok(document)
}

/// In `values` and in a patch, a null removes. That must not come of a key whose value was lost.
fn require_written_nulls(document: &Node, source: &Source) -> Result<(), Diagnostic> {
    let clusters = document["clusters"].entries().iter().map(|cluster| &cluster.node);
    let mut nulls = Vec::new();
    for own in clusters.chain([document]) {
        nulls.extend(own["values"].entries().iter().flat_map(|pack| nulls_in(&pack.node)));
        for entry in own["patches"].items() {
            nulls.extend(["patch", "operations"].iter().flat_map(|key| nulls_in(&entry[*key])));
        }
    }
    require_written(nulls, source)
}

/// The same for the documents of a patch file.
pub fn require_written_nulls_in(patches: &[Node], source: &Source) -> Result<(), Diagnostic> {
    require_written(patches.iter().flat_map(nulls_in).collect(), source)
}

fn require_written(nulls: Vec<&Entry>, source: &Source) -> Result<(), Diagnostic> {
    if nulls.is_empty() {
        return Ok(());
    }
    let written = yaml::written_nulls(&source.text, source.start);
    match nulls.into_iter().find(|entry| !written.contains(&entry.node.origin)) {
        Some(entry) => {
            Err(no_value(entry).hint("give it one; or, to remove the value, write `null`"))
        }
        None => Ok(()),
    }
}

fn nulls_in(node: &Node) -> Vec<&Entry> {
    let mut nulls: Vec<&Entry> = node.items().iter().flat_map(nulls_in).collect();
    for entry in node.entries() {
        if entry.node.is_null() {
            nulls.push(entry);
        }
        nulls.extend(nulls_in(&entry.node));
    }
    nulls
}

fn parse(source: &Source) -> Result<Node, Diagnostic> {
    yaml::read_one(&source.text, source.start).map_err(|error| {
        let has_file_tag = Cell::new(false);
        let include = |_: &str| {
            has_file_tag.set(true);
            Err(String::new())
        };
        match yaml::read_with(&source.text, source.start, Some(&include)) {
            Err(tag) if has_file_tag.get() => Diagnostic::error(
                "`!file` works only in a resource, and not in a project file or its patches",
            )
            .at(tag.places.first().map_or(source.start, |place| place.origin))
            .hint("write the text here as a block (`|`), or put the `!file` in a resource"),
            _ => error,
        }
    })
}
