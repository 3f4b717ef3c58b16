//! Finds the packs that `opless lint` is given, with the schemas of their project.

#[cfg(test)]
mod mistakes;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::pack::{MANIFEST, Pack};
use opless_engine::project::Settings;
use opless_engine::project::paths::PackPath;
use rayon::prelude::*;

use super::files::Files;
use super::load::{self, Overrides};

/// The names of the packs at `paths`, and all that is wrong with them.
pub fn lint(paths: &[String], files: &Files) -> (Vec<String>, Diagnostics) {
    let mut names = Vec::new();
    let mut found = Vec::new();
    for path in paths {
        let loaded = settings(path, files).and_then(|mut settings| {
            settings.resources.clear();
            settings.kustomizations.clear();
            settings.observed.clear();
            load::project(settings, files)
        });
        let Ok(project) = loaded.map_err(|errors| found.extend(errors)) else { continue };
        let registry = project.of(&project.settings.default_cluster).registry;
        let packs: Vec<_> = project
            .packs
            .iter()
            .filter(|pack| !pack.is_builtin || path.starts_with("builtin:"))
            .collect();
        // Each cluster of a fleet has its own copy of a pack.
        let mut seen = BTreeSet::new();
        let distinct = packs.iter().filter(|pack| seen.insert((&pack.name, pack.digest())));
        names.extend(distinct.map(|pack| pack.name.to_string()));
        let of_pack = |pack: &&Arc<Pack>| {
            let mut found = pack.lint(&files.sources, registry);
            if is_only_used(pack, &packs, path) {
                found.retain(Diagnostic::is_error);
            }
            found
        };
        found.extend(packs.par_iter().flat_map_iter(of_pack).collect::<Vec<_>>());
    }
    (names, found)
}

/// Whether `pack` is someone else's to tidy: a published one, or one that the pack at `path` uses.
fn is_only_used(pack: &Pack, all: &[&Arc<Pack>], path: &str) -> bool {
    let folder = Path::new(path);
    let is_one_pack = folder.join(MANIFEST).exists() && load::project_file(folder).is_none();
    let is_used = || all.iter().flat_map(|user| &user.used).any(|used| used.name == pack.name);
    pack.release.fetched_by.is_some() || (is_one_pack && is_used())
}

/// As for `opless test`: a project's packs, or the folder itself, or else those in its `templates`.
fn settings(path: &str, files: &Files) -> Result<Settings, Diagnostics> {
    let folder = Path::new(path);
    let templates = Path::new(path).join("templates");
    match load::project_file(folder) {
        Some(file) => load::read_settings(&file, files),
        None if templates.is_dir() && !folder.join(MANIFEST).exists() => {
            Ok(Settings::of_packs(vec![PackPath::Folder(templates.into())]))
        }
        None if folder.join(MANIFEST).exists() => load::settings_of_pack(folder, files),
        None => Overrides { packs: vec![path.to_owned()], ..Overrides::default() }
            .apply(Settings::default(), files),
    }
}
