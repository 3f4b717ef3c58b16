//! The labels and layers that an output folder remembers of a fleet's clusters. They lie beside the clusters' folders,
//! where no sync tool reads.

use super::scan::Listing;
use super::{Change, Folder};
use crate::data::diagnostic::Diagnostic;
use crate::engine::render::Rendering;
use crate::io::output::layout::{HEADER, is_ours};

const FOLDER: &str = ".opless";

fn path(cluster: &str) -> String {
    format!("{FOLDER}/{cluster}.txt")
}

impl Folder<'_> {
    pub(super) fn picked_by(&self, cluster: &str) -> Option<Vec<String>> {
        let text = self.files.text(&self.join(&path(cluster))).ok().filter(|text| is_ours(text.as_bytes()))?;
        Some(text.lines().skip(1).map(str::to_owned).collect())
    }

    pub(super) fn plan_picked_by(&self, rendering: &Rendering, listing: &Listing) -> Result<Vec<Change>, Diagnostic> {
        if !rendering.picked_by.is_empty() && self.join(FOLDER).is_symlink() {
            let error = Diagnostic::error(format!("{} is a link", self.name(FOLDER)));
            return Err(error.hint("opless never writes through a link in its output folder; move it away"));
        }
        let mut changes = Vec::new();
        for (cluster, entries) in
            rendering.picked_by.iter().filter(|(it, _)| !listing.owners.others.contains_key(it.as_str()))
        {
            let (path, text) =
                (path(cluster), entries.iter().fold(HEADER.to_owned(), |text, entry| text + entry + "\n"));
            changes.extend(self.compare(&path, &text, self.join(&path).is_file(), &mut Vec::new())?);
        }
        let left = listing.owners.own.keys().filter(|cluster| !rendering.picked_by.contains_key(cluster.as_str()));
        for path in left
            .map(|cluster| path(cluster))
            .filter(|path| self.join(path).is_file() && !self.join(FOLDER).is_symlink())
        {
            changes.extend(self.removal(&path)?);
        }
        Ok(changes)
    }
}
