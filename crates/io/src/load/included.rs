//! `!file`: the text of another file, as a value in a resource.

use std::path::{Path, PathBuf};

use opless_data::node::Node;
use opless_data::source::Origin;
use opless_data::yaml;

use super::resources::FileRead;
use crate::files::{Files, STDIN};
use crate::git;
use crate::reach::real_within;

/// The real path and the text of the file that `resource` names as `name`. Git may have given it
/// CRLF, which is undone.
pub fn read(
    name: &str,
    resource: &Path,
    reach: &[PathBuf],
    files: &Files,
) -> Result<(PathBuf, String), String> {
    let path = if resource == Path::new(STDIN) {
        files.base.join(".").join(name)
    } else {
        resource.with_file_name(".").join(name)
    };
    let failed = |why: String| files.cannot_read(&path, &why).message;
    let real = real_within(&path, reach, files).map_err(failed)?;
    let text = files.text(&real).map_err(failed)?.replace("\r\n", "\n");
    let name = files.name(&path);
    if text.trim().is_empty() {
        return Err(format!(
            "{name} is empty; restore it, or write `\"\"` here for an empty value"
        ));
    }
    if let Some(index) = text.lines().position(yaml::is_conflict_marker) {
        return Err(format!("{name} has a merge conflict at line {}; finish the merge", index + 1));
    }
    Ok((real, text))
}

/// Makes a password of the text of each included file that git ignores. So no message shows it, and
/// the ledger keeps no copy. A confined run has a clean checkout.
pub fn hide_ignored(reads: &[FileRead], files: &Files) {
    let including = || reads.iter().filter(|read| !read.included.is_empty());
    if files.confine.is_some() {
        return;
    }
    let paths = including().flat_map(|read| &read.included).map(|(path, _)| path.as_path());
    let ignored = git::ignored_among(paths);
    for read in including() {
        let mut found = Vec::new();
        for (path, text) in read.included.iter().filter(|(path, _)| ignored.contains(path)) {
            files.sources.passwords.add(text);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            for origin in read.objects.iter().flat_map(|object| places_of(text, object)) {
                files.sources.mark_secret(origin);
                found.push((name.to_string(), origin));
            }
        }
        if let Some(source) = found.first().and_then(|(_, origin)| files.sources.get(*origin)) {
            _ = source.ignored_includes.set(found);
        }
    }
}

fn places_of(text: &str, node: &Node) -> Vec<Origin> {
    let own = (node.text() == text).then_some(node.origin);
    own.into_iter().chain(node.children().flat_map(|child| places_of(text, child))).collect()
}
