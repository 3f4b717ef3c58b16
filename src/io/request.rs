//! What to render and how. The command line, the Argo CD plugin and the library each fill one in.

use std::path::PathBuf;

use super::files::Files;
use super::load::{self, Overrides};
use super::output::folder::Folder;
use crate::data::diagnostic::Diagnostics;
use crate::engine::project::settings::SnapshotPath;
use crate::engine::project::{Project, Settings};
use crate::engine::render::{self, NoOutput, Options, Rendering};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub overrides: Overrides,
    pub options: Options,
}

impl Request {
    /// Reads the project at `paths`.
    pub fn load(&self, paths: &[PathBuf], files: &Files) -> Result<Project, Diagnostics> {
        load::project(self.settings(paths, files)?, files)
    }

    pub fn settings(&self, paths: &[PathBuf], files: &Files) -> Result<Settings, Diagnostics> {
        self.apply(load::settings(paths, &Overrides::default(), files)?, files)
    }

    /// `settings` with the flags applied, and a fleet narrowed to the clusters that they select.
    pub fn apply(&self, settings: Settings, files: &Files) -> Result<Settings, Diagnostics> {
        let mut settings = self.overrides.apply(settings, files)?;
        settings.select(self.options.cluster.as_deref(), self.options.clusters.as_deref())?;
        let selected = settings.only_selected().filter(|_| !self.overrides.observed.is_empty());
        let owner = |path: &SnapshotPath| {
            path.cluster.as_deref().map(|name| settings.own_name(name).into()).or(selected.cloned())
        };
        settings.observed =
            settings.observed.iter().map(|path| SnapshotPath { cluster: owner(path), ..path.clone() }).collect();
        Ok(settings)
    }

    /// The project's output folder, if it has one.
    pub fn folder<'a>(&'a self, project: &'a Project, files: &'a Files) -> Option<Folder<'a>> {
        let settings = &project.settings;
        let (cluster, among) =
            (self.options.cluster.as_deref().map(|name| settings.own_name(name)), settings.selected.as_deref());
        let notice = settings.wait_notice.as_deref().map(|name| (name, settings.namespace.as_str()));
        settings.output.as_deref().map(|root| Folder {
            root,
            cluster,
            among,
            project: settings.root.as_deref(),
            notice,
            files,
        })
    }

    /// Renders `project`, holding from its output folder if it has one.
    pub fn render(&self, project: &Project, files: &Files) -> Result<Rendering, Diagnostics> {
        match self.folder(project, files) {
            Some(folder) => render::render(project, &self.options, &folder),
            None => render::render(project, &self.options, &NoOutput),
        }
    }
}
