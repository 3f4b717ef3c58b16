//! Picks what `pack push` publishes of a folder. Only what is known to belong to the pack goes out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Origin, Sources};
use opless_data::yaml;
use opless_engine::pack::{MANIFEST, Pack};

use super::Content;
use super::content::{is_published, relative};
use crate::files::Files;
use crate::git;
use crate::walk::{is_data_file, walk};

/// At the top of the folder, with or without an ending.
const DOCUMENTS: [&str; 5] = ["README", "LICENSE", "LICENCE", "COPYING", "NOTICE"];
const SCHEMA_TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

impl Content {
    /// The files that the pack in `folder` uses, with its README and licence. Also gives warnings
    /// about the files that its author may think it uses.
    pub fn to_publish(folder: &Path, files: &Files) -> Result<(Content, Diagnostics), Diagnostics> {
        let (mut content, mut withheld) = candidates(folder, files)?;
        let warning = |(path, why): (String, &str)| {
            let name = files.name(&folder.join(path));
            Diagnostic::warning(format!("{name} is not published, since {why}"))
        };
        // The caller loads what is left, and reports any fault of the pack. Any file that is
        // withheld may be its cause.
        let Ok(pack) = content.pack(&files.name(folder), &Sources::default()) else {
            return Ok((content, withheld.into_iter().map(warning).collect()));
        };
        let used: BTreeSet<&str> = pack.read_files().collect();
        withheld.retain(|(path, _)| used.contains(path.as_str()) || is_wanted_by_name(path));
        let mut warnings = pack.unused_files();
        warnings.extend(withheld.into_iter().map(warning));
        content.files.retain(|path, text| {
            is_wanted_by_name(path)
                || (used.contains(path.as_str()) && is_of_use(&pack, path, text))
        });
        Ok((content, warnings))
    }
}

/// Files that never go out, each with the reason.
type Withheld = Vec<(String, &'static str)>;

/// The files that lie in `folder` itself, and that git does not ignore.
fn candidates(folder: &Path, files: &Files) -> Result<(Content, Withheld), Diagnostic> {
    let root = files.real(folder).map_err(|why| files.cannot_read(folder, &why))?;
    let is_inside = |real: &Path| real.starts_with(&root) && is_published(&relative(real, &root));
    let mut ignored: BTreeSet<PathBuf> = git::ignored(&root)?.into_iter().collect();
    // Then the whole folder is ignored, as one that a build makes.
    if ignored.contains(&root.join(MANIFEST)) {
        ignored.clear();
    }
    let wants = |path: &Path| is_published(&relative(path, folder));
    let enters = &mut |path: &Path| wants(path) && files.real(path).is_ok_and(|it| is_inside(&it));
    let mut content = Content::default();
    let mut withheld = Vec::new();
    for file in walk(files, folder, &[], enters, &wants)? {
        let path = relative(&file.path, folder);
        if !is_inside(&file.real) {
            withheld.push((path, "it is a link out of the pack"));
        } else if ignored.contains(&file.real) || ignored.contains(&root.join(&path)) {
            withheld.push((path, "git ignores it"));
        } else {
            content
                .add(path, files.text(&file.path))
                .map_err(|why| files.cannot_read(folder, &why))?;
        }
    }
    Ok((content, withheld))
}

/// Any template may be called, by a computed name or by another pack.
fn is_wanted_by_name(path: &str) -> bool {
    let stem = path.split(['.', '-']).next().unwrap_or(path);
    let is_document = DOCUMENTS.iter().any(|name| stem.eq_ignore_ascii_case(name))
        && !path.contains('/')
        && is_prose(path);
    path == MANIFEST || path.ends_with(".j2") || is_document
}

/// By its ending, so that `license.key` is not. In `LICENSE-APACHE-2.0`, that is a version.
fn is_prose(path: &str) -> bool {
    let Some((_, ending)) = path.rsplit_once('.') else { return true };
    ["md", "txt", "rst"].contains(&ending) || ending.parse::<u8>().is_ok()
}

/// A library names none of its schemas, so it reads every data file.
fn is_of_use(pack: &Pack, path: &str, text: &str) -> bool {
    !pack.kinds.is_empty()
        || !is_data_file(Path::new(path))
        || yaml::read_one(text, Origin::NONE).is_ok_and(|document| has_schema(&document))
}

fn has_schema(node: &Node) -> bool {
    SCHEMA_TYPES.contains(&node["type"].text())
        || ["$ref", "enum", "properties", "x-kubernetes-int-or-string"]
            .iter()
            .any(|it| node.has(it))
        || node.children().any(has_schema)
}
