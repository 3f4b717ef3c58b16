//! Reads the document of a project file.

use std::cell::Cell;
use std::path::Path;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;

use super::files::Files;

/// The document of a project file, which is named at `origin`.
pub fn read_document(file: &Path, origin: Origin, files: &Files) -> Result<Node, Diagnostic> {
    let source = files.source(file, Role::Project, origin)?;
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
