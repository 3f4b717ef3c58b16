//! What to render and how. The command line, the Argo CD plugin and the library each fill one in.

use std::path::PathBuf;

use super::files::Files;
use super::load::{self, Overrides};
use super::output::folder::Folder;
use crate::data::diagnostic::Diagnostics;
use crate::engine::project::Project;
use crate::engine::render::{self, NoOutput, Options, Rendering};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub overrides: Overrides,
    pub options: Options,
}

impl Request {
    /// Reads the project at `paths`.
    pub fn load(&self, paths: &[PathBuf], files: &Files) -> Result<Project, Diagnostics> {
        load::project(load::settings(paths, &self.overrides, files)?, files)
    }

    /// The project's output folder, if it has one.
    pub fn folder<'a>(&'a self, project: &'a Project, files: &'a Files) -> Option<Folder<'a>> {
        let (cluster, settings) = (self.options.cluster.as_deref(), &project.settings);
        let notice = settings.wait_notice.as_deref().map(|name| (name, settings.namespace.as_str()));
        settings.output.as_deref().map(|root| Folder {
            root,
            cluster,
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
