//! Reads a project from the outside world: its settings, packs, schemas, resources and snapshots.

mod charts;
mod finder;
mod included;
mod lone_pack;
mod memory;
mod non_resources;
mod objects;
mod packs;
mod parts;
mod patch_files;
mod policies;
mod project;
mod resources;
mod schemas;
mod settings;
mod snapshots;
mod unit_folders;
mod units;
mod values;

use std::path::PathBuf;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Role, Source};
use opless_data::yaml;
use opless_engine::pack::Pack;
use opless_engine::project::paths::Named;
use opless_engine::project::{Project, Settings};
use rayon::prelude::*;

pub use lone_pack::{Used, settings as settings_of_pack};
pub use packs::{
    gather as gather_packs, local as local_packs, without_values as packs_without_values,
};
pub use parts::settings_in;
pub use settings::{Overrides, read_settings, settings};
pub use snapshots::{read_snapshots, read_whole_snapshot};
pub use units::{refuse_lone_unit, with_units};
pub use values::to_describe as packs_to_describe;

use crate::files::Files;
pub use crate::files::project_file;
use crate::walk::data_files;

/// Reads all that `settings` names. The errors of independent parts come together.
pub fn project(settings: Settings, files: &Files) -> Result<Project, Diagnostics> {
    project_with(settings, files, Vec::new())
}

/// As [`project`], with objects that come from no file.
pub fn project_with(
    settings: Settings,
    files: &Files,
    given: Vec<Node>,
) -> Result<Project, Diagnostics> {
    project::load(settings, files, given, None)
}

/// As [`project`], for a caller that has the packs of `settings` from [`packs_without_values`], and
/// uses them many times.
pub fn project_of_packs(
    settings: Settings,
    files: &Files,
    packs: Option<&[Pack]>,
) -> Result<Project, Diagnostics> {
    project::load(settings, files, Vec::new(), packs)
}

/// A file, and its documents.
type Parsed = (Arc<Source>, Vec<Node>);

/// The file at `named`, or the data files below it.
fn read_all(named: &Named, role: Role, files: &Files) -> Result<Vec<Parsed>, Diagnostic> {
    read_each(&data_files(named, files)?, named, role, files)
}

fn read_each(
    paths: &[PathBuf],
    named: &Named,
    role: Role,
    files: &Files,
) -> Result<Vec<Parsed>, Diagnostic> {
    let read = |path: &PathBuf| {
        let source = files.source(path, role, named.origin)?;
        Ok((source.clone(), yaml::read(&source.text, source.start)?))
    };
    paths.par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}
