//! Finds the projects below a folder, for `check`.

use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, count};
use opless_engine::project::Settings;
use opless_engine::render::{Rendering, Resource};
use opless_io::files::{Files, project_file};
use opless_io::load::{read_settings, with_units};
use opless_io::locked::holds_copies;
use opless_io::walk::walk;

pub struct FoundProject {
    pub folder: PathBuf,
    /// `None` if they have an error.
    settings: Option<Settings>,
}

/// The projects at and below `paths`. A test case is none, and neither is a layer or a base that
/// only others render.
pub fn below(paths: &[PathBuf], files: &Files) -> Result<Vec<FoundProject>, Diagnostic> {
    let is_case = |folder: &Path| folder.ends_with("fixtures");
    let is_project =
        |file: &Path| file.parent().and_then(project_file).is_some_and(|own| own == file);
    let mut found = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    for path in paths {
        let all = walk(
            files,
            path,
            &[],
            &mut |folder| !holds_copies(folder) && !is_case(folder),
            &is_project,
        )?;
        for file in
            all.into_iter().filter(|file| is_project(&file.path) && seen.insert(file.real.clone()))
        {
            let folder = file
                .path
                .parent()
                .filter(|it| *it != Path::new(""))
                .unwrap_or(Path::new("."))
                .to_owned();
            found.push(FoundProject {
                folder,
                settings: read_settings(&file.path, files).ok().map(|it| with_units(it, files)),
            });
        }
    }
    let parts = found.iter().flat_map(|it| &it.settings).flat_map(|settings| settings.parts.iter());
    let used = parts
        .filter(|part| !part.name.is_empty())
        .map(|it| project_file(&it.path).unwrap_or(it.path.clone()));
    let used: Vec<PathBuf> = used.filter_map(|file| files.real(&file).ok()).collect();
    found.retain(|FoundProject { folder, settings }| {
        // These two are never inherited, so whoever sets one renders the project by itself.
        settings.as_ref().is_some_and(|it| it.output.is_some() || !it.observed.is_empty())
            || !project_file(folder)
                .and_then(|file| files.real(&file).ok())
                .is_some_and(|file| used.contains(&file))
    });
    Ok(found)
}

/// An error if `paths`, which are no project, hold projects, and `rendering` expanded no resource
/// but theirs.
pub fn passed_over(paths: &[PathBuf], rendering: &Rendering, files: &Files) -> Option<Diagnostic> {
    let folders: Vec<PathBuf> = paths.iter().filter(|path| path.is_dir()).cloned().collect();
    let found = below(&folders, files).ok()?;
    let first = files.name(&found.first()?.folder);
    let settings = || found.iter().flat_map(|it| &it.settings);
    let of_parts = settings().flat_map(|it| it.parts.iter()).flat_map(|part| &part.resources);
    let listed = settings().flat_map(|it| &it.resources).chain(of_parts);
    let theirs: Vec<PathBuf> = listed.filter_map(|named| files.real(&named.path).ok()).collect();
    let is_theirs = |resource: &Resource| {
        let file = files
            .sources
            .get(resource.origin())
            .and_then(|source| files.real(Path::new(&source.name)).ok());
        file.is_some_and(|file| theirs.iter().any(|path| file.starts_with(path)))
    };
    rendering.resources.iter().all(is_theirs).then(|| {
        let projects = count(found.len(), "project");
        let error = Diagnostic::error(format!(
            "no project was checked: this folder is none, and holds {projects}"
        ));
        error.hint(format!(
            "pass `--recursive` to check each, or name one, as in `opless check {first}`"
        ))
    })
}
