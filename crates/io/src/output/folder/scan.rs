//! Lists what an output folder holds, down to the depth at which opless writes.

use std::{fs, io};

use opless_data::diagnostic::Diagnostic;
use opless_engine::ledger;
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

impl Folder<'_> {
    /// `is_used` takes the clusters that the project renders for.
    pub(super) fn scan(
        &self,
        is_used: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<FolderListing, Diagnostic> {
        if self.files.confine.is_some() && self.root.symlink_metadata().is_ok() {
            self.files.real(self.root).map_err(|why| self.files.cannot_read(self.root, &why))?;
        }
        let mut listing = self.list("", 0, is_used)?;
        listing.files.par_sort_unstable();
        listing.obstacles.sort();
        Ok(listing)
    }

    /// `folder` is empty or ends with `/`. At depth 0 are clusters, at 1 namespaces and at 2
    /// manifests.
    fn list(
        &self,
        folder: &str,
        depth: usize,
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
            } else if name.starts_with('.')
                || (depth == 0
                    && (name == ledger::FOLDER || (!kind.is_dir() && !self.is_selected(&name))))
            {
                continue;
            } else if kind.is_dir() && (depth == 0 || (depth == 1 && name != KUSTOMIZATION)) {
                folders.push(path + "/");
            } else if kind.is_file()
                && ((depth == 1 && name == KUSTOMIZATION)
                    || (depth == 2 && is_manifest_name(&name)))
            {
                listing.files.push(path);
            } else {
                listing.obstacles.push(path);
            }
        }
        if depth == 0 {
            listing.owners =
                self.owners(folders.iter().map(|folder| folder.trim_end_matches('/')), is_used);
            folders.retain(|folder| listing.owners.own.contains_key(folder.trim_end_matches('/')));
        }
        for inner in folders
            .par_iter()
            .map(|folder| self.list(folder, depth + 1, is_used))
            .collect::<Vec<_>>()
        {
            let mut inner = inner?;
            listing.files.append(&mut inner.files);
            listing.obstacles.append(&mut inner.obstacles);
            listing.temporary.append(&mut inner.temporary);
            listing.empty.append(&mut inner.empty);
        }
        if depth == 2 && listing.files.is_empty() {
            listing.empty.push(folder.to_owned());
        }
        Ok(listing)
    }
}
