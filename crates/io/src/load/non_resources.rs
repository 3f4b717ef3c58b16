//! Judges the files that live beside resources: which to pass over, and which to speak up about,
//! because the user expects them to count.

use std::io::Read;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, nearest, quote};
use opless_data::node::Node;
use opless_engine::formats;

use super::project_file;
use crate::files::Files;
use crate::output::layout::{KUSTOMIZATION, is_ours};
use crate::walk::is_data_file;

/// Bytes read of a file to tell what it is.
const HEAD: u64 = 8192;

/// For a text that is not valid YAML.
pub fn may_hold_objects(text: &str) -> bool {
    let starts_object = |line: &str| {
        let key = line.strip_prefix("- ").unwrap_or(line).trim_start_matches(['"', '{']);
        key.starts_with("kind") || key.starts_with("metadata")
    };
    text.to_ascii_lowercase().contains("apiversion")
        || text.lines().any(starts_object)
        || text.contains("\n<<<<<<< ")
}

/// Whether `document` is meant as an object, even if it lacks or misspells part of one.
pub fn looks_like_object(document: &Node) -> bool {
    let has = |name: &str| {
        document.get(name).is_some()
            || nearest(name, document.entries().iter().map(|entry| entry.key.as_str())).is_some()
    };
    let has_body = || has("metadata") || document.has("spec");
    (has("apiVersion") && (has("kind") || has_body()))
        || (document.has("kind") && has_body())
        || (document["metadata"].has("name") && document.has("spec"))
        || document["items"].items().iter().any(looks_like_object)
}

/// Whether a name is almost a data file's: Notepad's `.txt`, a mistake, or no extension at all.
pub fn is_misnamed(path: &Path) -> bool {
    path.extension().is_none_or(|extension| {
        let extension = extension.to_string_lossy();
        extension.eq_ignore_ascii_case("txt")
            || (!extension.ends_with('~') && nearest(&extension, ["yaml"]).is_some())
    })
}

fn head(path: &Path, files: &Files) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(real) = files.real(path).ok().filter(|real| real.is_file()) {
        _ = std::fs::File::open(real).and_then(|file| file.take(HEAD).read_to_end(&mut bytes));
    }
    bytes
}

pub fn misnamed_warning(path: &Path, files: &Files) -> Option<Diagnostic> {
    // Without its zero bytes and byte-order mark, UTF-16 reads well enough.
    let text: String = head(path, files)
        .into_iter()
        .filter(|byte| (1..128).contains(byte))
        .map(char::from)
        .collect();
    let is_content = |line: &&str| !line.trim().is_empty() && !line.starts_with(['#', '-']);
    let mut keys =
        text.lines().filter(is_content).map(|line| line.split(':').next().unwrap_or(line));
    (matches!(keys.next()?, "apiVersion" | "kind") && keys.any(|key| key == "metadata")).then(
        || {
            Diagnostic::warning(format!(
                "{} holds a Kubernetes object, but is not read",
                files.name(path)
            ))
            .hint("end its name in `.yaml`, or name it under `resources` in opless.yaml")
        },
    )
}

/// For a file with opless's header that lies in no output folder, so that someone copied it to make
/// it a resource.
pub fn stray_output_warning(path: &Path, files: &Files) -> Option<Diagnostic> {
    let has_index = |folder: &Path| is_ours(&head(&folder.join(KUSTOMIZATION), files));
    (!path.ancestors().skip(1).take(2).any(has_index)).then(|| {
        Diagnostic::warning(format!(
            "{} was written by opless, so it is not read as a resource",
            files.name(path)
        ))
        .hint("to make it one, delete its first line")
    })
}

/// For a Project in a file that is not its folder's project file. One with `metadata` is a KRM
/// function's configuration.
pub fn unread_project_warning(document: &Node, path: &Path, files: &Files) -> Option<Diagnostic> {
    let is_read =
        || project_file(path.parent()?).filter(|file| files.real(file) == files.real(path));
    (formats::PROJECT.describes(document) && !document.has("metadata") && is_read().is_none()).then(
        || {
            let warning =
                Diagnostic::warning("these settings have no effect").at(document["kind"].origin);
            warning.hint("a folder has one project file, called opless.yaml")
        },
    )
}

/// Where it cannot make links, git writes a file that holds the link's target.
pub fn link_stub_error(document: &Node) -> Option<Diagnostic> {
    is_data_file(Path::new(document.as_str()?)).then(|| {
        let error = Diagnostic::error(
            "this file holds only a path, as a link does that git checked out as text",
        );
        error
            .at(document.origin)
            .hint("set `git config core.symlinks true`, and check the file out again")
    })
}

/// A kustomization that only lists files which are read anyway does what opless does. Anything more
/// would be lost. `seen` takes the real path of each file that is read, and of each folder above
/// one.
pub fn unbuilt_kustomization(
    document: &Node,
    path: &Path,
    files: &Files,
    seen: &dyn Fn(&Path) -> bool,
) -> Option<Diagnostic> {
    let is_read = |listed: &&Node| {
        let real = files.real(&path.with_file_name(listed.text()));
        real.is_ok_and(|real| seen(&real))
    };
    let is_plain = |key: &str| ["apiVersion", "kind", "metadata", "resources"].contains(&key);
    let (lost, origin) = match document.entries().iter().find(|entry| !is_plain(&entry.key)) {
        Some(entry) => (quote(&entry.key), entry.origin),
        None => document["resources"]
            .items()
            .iter()
            .find(|listed| !is_read(listed))
            .map(|it| (it.quoted(), it.origin))?,
    };
    let message = format!("this kustomization is not built, so {lost} would have no effect");
    Some(Diagnostic::error(message).at(origin))
}

/// The real paths of the files that the kustomization at `path` lists as patches.
pub fn patch_files(document: &Node, path: &Path, files: &Files) -> Vec<PathBuf> {
    let listed = ["patches", "patchesStrategicMerge", "patchesJson6902"]
        .into_iter()
        .flat_map(|key| document[key].items());
    let names = listed.filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
    names.filter_map(|name| files.real(&path.with_file_name(".").join(name)).ok()).collect()
}
