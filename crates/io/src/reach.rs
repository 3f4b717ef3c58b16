//! Which files one file of a project may name, as with `!file` or in a kustomization.

use std::path::{Path, PathBuf};

use opless_engine::project::Settings;

use crate::files::Files;
use crate::git;

/// The real paths of the project's folders, and of its git checkout.
pub fn of(settings: &Settings, files: &Files) -> Vec<PathBuf> {
    let parts = settings.parts.iter().filter(|part| part.cluster.is_none());
    let roots = settings.root.iter().chain(parts.filter_map(|part| part.root.as_ref()));
    let folders = roots.chain(settings.resources.iter().map(|it| &it.path)).chain([&files.base]);
    let mut reach: Vec<PathBuf> = folders.filter_map(|folder| files.real(folder).ok()).collect();
    let checkout = reach.first().and_then(|first| git::top(first));
    let checkout = files.confine.clone().or(checkout.map(Path::to_owned));
    reach.extend(checkout);
    reach
}

/// The real path of `path`, if that lies below one of `reach` and is none of git's own.
pub fn real_within(path: &Path, reach: &[PathBuf], files: &Files) -> Result<PathBuf, String> {
    let real = files.real(path)?;
    let is_git = real.components().any(|part| part.as_os_str() == ".git");
    if is_git || !reach.iter().any(|folder| real.starts_with(folder)) {
        return Err("it lies outside the project and its checkout".to_owned());
    }
    Ok(real)
}
