//! Keeps an output folder equal to a rendering.
//!
//! Only files with opless's header are ever overwritten or removed, and no link below the folder is
//! followed.

mod index;
mod owner;
mod plan;
mod scan;
mod write;
mod written;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_engine::key::ObjectKey;
use opless_engine::project::{Project, UnitScope, units};
use opless_kubernetes::sync::Tool;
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
    /// The same, for units.
    pub units: Option<&'a UnitScope>,
    pub tool: Option<Tool>,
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

    fn selects_unit(&self, unit: &str) -> bool {
        self.units.is_none_or(|scope| scope.selected.contains(unit))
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

fn relative_path(key: &ObjectKey, unit: &str) -> String {
    [&units::folder(&key.cluster, unit), "/", &layout::path(&key.id)].concat()
}

/// The unit in whose folder a path relative to the root lies.
fn unit_of(path: &str) -> &str {
    let mut names = path.split('/').skip(1);
    if names.next() == Some(units::FOLDER) { names.next().unwrap_or_default() } else { units::ROOT }
}
