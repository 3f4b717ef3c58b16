//! Finds the files below a folder, through links, in a fixed order.

use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_engine::project::paths::Named;
use walkdir::WalkDir;

use crate::files::{Files, describe};

const LOOP: &str = "it is a link to a folder that holds it, which makes a loop";

pub struct FoundFile {
    pub path: PathBuf,
    /// With links resolved, so that a file reached in two ways is read once.
    pub real: PathBuf,
}

/// Whether `path` ends in `.yaml`, `.yml` or `.json`, in any letter case.
pub fn is_data_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// The files below `root` that `wants` takes, less hidden ones, those at or below the real paths in
/// `excluded`, and those in folders that `enters` declines.
pub fn walk(
    files: &Files,
    root: &Path,
    excluded: &[PathBuf],
    enters: &mut dyn FnMut(&Path) -> bool,
    wants: &dyn Fn(&Path) -> bool,
) -> Result<Vec<FoundFile>, Diagnostic> {
    let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let mut found = Vec::new();
    let mut folders = Vec::<PathBuf>::new();
    let mut seen = rustc_hash::FxHashSet::default();
    let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => continue,
            Err(error) => {
                let why = error.io_error().map_or_else(|| LOOP.to_owned(), describe);
                return Err(files.cannot_read(error.path().unwrap_or(root), &why));
            }
        };
        let path = entry.path();
        let is_folder = entry.file_type().is_dir();
        let is_wanted = entry.depth() == 0
            || (!is_hidden(path) && (is_folder || (entry.file_type().is_file() && wants(path))));
        folders.truncate(entry.depth());
        let real = match folders.last() {
            _ if !is_wanted => None,
            Some(parent) if !entry.path_is_symlink() => Some(parent.join(entry.file_name())),
            _ => Some(files.real(path).map_err(|why| files.cannot_read(path, &why))?),
        };
        match real.filter(|real| entry.depth() == 0 || !excluded.contains(real)) {
            Some(real) if !is_folder => found.push(FoundFile { path: entry.into_path(), real }),
            Some(real)
                if entry.path_is_symlink()
                    && folders.iter().any(|above| above.starts_with(&real)) =>
            {
                return Err(files.cannot_read(path, LOOP));
            }
            // Links can reach one folder in exponentially many ways.
            Some(real) if seen.insert(real.clone()) && (entry.depth() == 0 || enters(path)) => {
                folders.push(real)
            }
            _ if is_folder => entries.skip_current_dir(),
            _ => {}
        }
    }
    Ok(found)
}

/// The file at `named`, or the data files below it.
pub fn data_files(named: &Named, files: &Files) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut paths = vec![named.path.clone()];
    if named.path.is_dir() {
        paths = walk(files, &named.path, &[], &mut |_| true, &is_data_file)?
            .into_iter()
            .map(|file| file.path)
            .collect();
    }
    if paths.is_empty() {
        return Err(Diagnostic::error(format!(
            "{} holds no YAML or JSON file",
            files.name(&named.path)
        ))
        .at(named.origin));
    }
    Ok(paths)
}
