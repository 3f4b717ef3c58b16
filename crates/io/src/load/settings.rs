//! Finds and reads the project file, and applies the flags that replace parts of it.

use std::path::{Path, PathBuf};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::source::Origin;
use opless_engine::ledger;
use opless_engine::project::names::checked_namespace;
use opless_engine::project::paths::{Named, PackPath, SnapshotPath, resolve};
use opless_engine::project::{Settings, pins};

use crate::files::{Files, PROJECT_FILES, STDIN, project_file};
use crate::project_file::read_document;

/// The flags that replace settings. Their paths are relative to [`Files::base`].
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub observed: Vec<String>,
    pub packs: Vec<String>,
    /// Each as `PACK.KEY=VALUE`.
    pub set: Vec<String>,
    /// Each as `NAME:TAG`.
    pub images: Vec<String>,
    pub namespace: Option<String>,
    /// `-` for none.
    pub output: Option<PathBuf>,
    /// The namespace of a preview.
    pub preview: Option<String>,
}

/// The settings for `paths`: one project, or any files and folders of resources.
pub fn settings(
    paths: &[PathBuf],
    overrides: &Overrides,
    files: &Files,
) -> Result<Settings, Diagnostics> {
    let paths: Vec<PathBuf> = if paths.is_empty() {
        vec![files.base.join(".")]
    } else {
        paths.iter().map(|path| resolve(&files.base, path)).collect()
    };
    let is_project_file = |path: &Path| {
        path.file_name().is_some_and(|name| PROJECT_FILES.iter().any(|known| name == *known))
    };
    let mut projects = paths.iter().filter_map(|path| {
        if is_project_file(path) { Some(path.clone()) } else { project_file(path) }
    });
    let settings = match projects.next() {
        Some(file) if paths.len() == 1 => read_settings(&file, files)?,
        Some(file) => {
            let error = Diagnostic::error(format!(
                "{} makes a project, which cannot be combined with other paths",
                files.name(&file)
            ));
            return Err(error
                .hint("render the project by itself, or list the other paths under its `resources`")
                .into());
        }
        None => Settings::of_resources(paths.into_iter().map(Named::from).collect()),
    };
    overrides.apply(settings, files)
}

pub fn read_settings(file: &Path, files: &Files) -> Result<Settings, Diagnostics> {
    super::settings_in(
        &read_document(file, Origin::NONE, files)?,
        file.parent().unwrap_or(Path::new("")),
        files,
    )
}

impl Overrides {
    /// Whether they make the manifests other than the project's own.
    pub fn change_the_project(&self) -> bool {
        self.change_templates() || !self.observed.is_empty() || !self.images.is_empty()
    }

    /// Whether a template may give something else with them, on the same facts.
    pub fn change_templates(&self) -> bool {
        !self.packs.is_empty()
            || !self.set.is_empty()
            || self.namespace.is_some()
            || self.preview.is_some()
    }

    /// `settings` with the flags applied.
    pub fn apply(&self, mut settings: Settings, files: &Files) -> Result<Settings, Diagnostics> {
        if !self.observed.is_empty() {
            let given = self
                .observed
                .iter()
                .map(|path| SnapshotPath::parse(path, &files.base, Origin::NONE))
                .collect();
            settings.run.replaced.extend(
                std::mem::replace(&mut settings.observed, given)
                    .into_iter()
                    .map(|snapshot| snapshot.file.path),
            );
        }
        if !self.packs.is_empty() {
            let packs =
                self.packs.iter().map(|pack| PackPath::parse(pack, &files.base, Origin::NONE));
            settings.run.packs = Some(packs.collect());
        }
        if let Some(output) = &self.output {
            let given = (output != Path::new(STDIN)).then(|| files.base.join(output));
            settings.run.replaced.extend(std::mem::replace(&mut settings.output, given));
            if settings.root.is_none() {
                settings.ledger =
                    settings.output.as_ref().map(|output| output.join(ledger::FOLDER));
            }
        }
        if let Some(preview) = &self.preview {
            settings.run.preview = Some(checked_namespace(preview)?);
        }
        if let Some(namespace) = &self.namespace {
            settings.run.namespace = Some(checked_namespace(namespace)?);
        }
        settings.run.set.extend(self.set.iter().cloned());
        settings.run.images = pins::given(&self.images)?;
        Ok(settings)
    }
}
