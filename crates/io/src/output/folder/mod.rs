//! Keeps an output folder equal to a rendering.
//!
//! Only files with opless's header are ever overwritten or removed, and no link below the folder is
//! followed.

mod owner;
mod plan;
mod scan;
mod write;
mod written;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_engine::project::Project;
use opless_engine::render::Manifest;
use smol_str::SmolStr;

pub use plan::{Action, Change};

use super::layout;
use crate::files::Files;

pub struct Folder<'a> {
    pub root: &'a Path,
    /// If set, the other clusters' folders are left alone.
    pub cluster: Option<&'a str>,
    /// The same, for several clusters of a fleet.
    pub among: Option<&'a BTreeSet<SmolStr>>,
    /// The folder of the project file, if there is one.
    pub project: Option<&'a Path>,
    /// The project, if its folder is to have the notice of waits.
    pub notice: Option<&'a Project>,
    pub files: &'a Files,
}

impl Folder<'_> {
    pub fn is_selected(&self, cluster: &str) -> bool {
        self.cluster.is_none_or(|selected| selected == cluster)
            && self.among.is_none_or(|among| among.contains(cluster))
    }

    /// A path relative to the root, with `/`, as a real one.
    pub fn join(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// The name of a path relative to the root, in messages.
    pub fn name(&self, relative: &str) -> String {
        self.files.name(&self.join(relative))
    }

    fn error(&self, verb: &str, relative: &str, error: &std::io::Error) -> Diagnostic {
        Diagnostic::error(format!(
            "cannot {verb} {}: {}",
            self.name(relative),
            crate::files::describe(error)
        ))
    }
}

fn relative_path(manifest: &Manifest) -> String {
    [manifest.key.cluster.as_str(), "/", &layout::path(&manifest.key.id)].concat()
}
