//! Lists what an output folder holds, down to the depth at which opless writes.

use std::{fs, io};

use opless_data::diagnostic::Diagnostic;
use opless_engine::ledger;
use opless_engine::project::units;
use rayon::prelude::*;

use super::Folder;
use super::owner::Owners;
use crate::output::layout::KUSTOMIZATION;
use crate::replace::TEMPORARY;

/// Paths relative to the root, sorted.
#[derive(Default)]
pub struct FolderListing {
    /// Regular files where opless puts its own.
    pub files: Vec<String>,
    /// Links, and whatever else can be neither written through nor replaced.
    pub obstacles: Vec<String>,
    /// What an interrupted run left.
    pub temporary: Vec<String>,
    /// Namespaces' folders that hold no manifest.
    pub empty: Vec<String>,
    /// Only the project's own clusters are listed.
    pub owners: Owners,
}

/// A kustomization at this depth is another project's, whose output folder lies inside this one.
fn is_manifest_name(name: &str) -> bool {
    name.ends_with(".yaml") && name != KUSTOMIZATION
}

/// What a folder is for.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    Cluster,
    /// A cluster's `_units`.
    Units,
    Unit,
    Namespace,
}

impl Level {
    /// That of a folder called `name` in this one, if opless makes such folders.
    fn of_inner(self, name: &str) -> Option<Level> {
        match self {
            Level::Top => Some(Level::Cluster),
            Level::Cluster if name == units::FOLDER => Some(Level::Units),
            Level::Units => Some(Level::Unit),
            Level::Cluster | Level::Unit if name != KUSTOMIZATION => Some(Level::Namespace),
            Level::Cluster | Level::Unit | Level::Namespace => None,
        }
    }

    /// Whether opless may write a file called `name` here.
    fn takes_file(self, name: &str) -> bool {
        match self {
            Level::Cluster | Level::Unit => name == KUSTOMIZATION,
            Level::Namespace => is_manifest_name(name),
            Level::Top | Level::Units => false,
        }
    }
}

impl Folder<'_> {
    /// `is_used` takes the clusters that the project renders for.
    pub(super) fn scan(
        &self,
        is_used: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<FolderListing, Diagnostic> {
        if self.files.confine.is_some() && self.root.symlink_metadata().is_ok() {
            self.files.real(self.root).map_err(|why| self.files.cannot_read(self.root, &why))?;
        }
        let mut listing = self.list("", Level::Top, is_used)?;
        listing.files.par_sort_unstable();
        listing.obstacles.sort();
        Ok(listing)
    }

    /// Whether this run has nothing to do with what is called `name` at `level`.
    fn skips(&self, level: Level, name: &str, is_folder: bool) -> bool {
        let is_elsewhere = match level {
            Level::Top => name == ledger::FOLDER || (!is_folder && !self.is_selected(name)),
            // Otherwise the selected unit's sync object may be written, which lies in the root.
            Level::Cluster => name != units::FOLDER && self.units.is_some_and(|it| it.is_glimpse),
            Level::Units => !self.selects_unit(name),
            Level::Unit | Level::Namespace => false,
        };
        is_elsewhere || name.starts_with('.')
    }

    /// `folder` is empty or ends with `/`.
    fn list(
        &self,
        folder: &str,
        level: Level,
        is_used: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<FolderListing, Diagnostic> {
        let mut listing = FolderListing::default();
        let mut folders = Vec::new();
        let unreadable = |error: io::Error| self.error("read", folder, &error);
        let entries = match fs::read_dir(self.join(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(listing),
            entries => entries.map_err(unreadable)?,
        };
        for entry in entries {
            let entry = entry.map_err(unreadable)?;
            let (kind, Ok(name)) =
                (entry.file_type().map_err(unreadable)?, entry.file_name().into_string())
            else {
                continue;
            };
            let path = [folder, &name].concat();
            if kind.is_file() && name.starts_with(TEMPORARY) {
                listing.temporary.push(path);
            } else if self.skips(level, &name, kind.is_dir()) {
                continue;
            } else if let (true, Some(inner)) = (kind.is_dir(), level.of_inner(&name)) {
                folders.push((path + "/", inner));
            } else if kind.is_file() && level.takes_file(&name) {
                listing.files.push(path);
            } else {
                listing.obstacles.push(path);
            }
        }
        if level == Level::Top {
            listing.owners =
                self.owners(folders.iter().map(|(it, _)| it.trim_end_matches('/')), is_used);
            folders.retain(|(it, _)| listing.owners.own.contains_key(it.trim_end_matches('/')));
        }
        for inner in folders
            .par_iter()
            .map(|(folder, level)| self.list(folder, *level, is_used))
            .collect::<Vec<_>>()
        {
            let mut inner = inner?;
            listing.files.append(&mut inner.files);
            listing.obstacles.append(&mut inner.obstacles);
            listing.temporary.append(&mut inner.temporary);
            listing.empty.append(&mut inner.empty);
        }
        if level == Level::Namespace && listing.files.is_empty() {
            listing.empty.push(folder.to_owned());
        }
        Ok(listing)
    }
}
