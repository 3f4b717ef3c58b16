//! Reads what an output folder holds.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::key::ObjectKey;
use opless_engine::render::Rendering;
use opless_kubernetes::object::ObjectId;

use super::{Folder, relative_path};
use crate::output::layout;

impl Folder<'_> {
    /// The manifest in the file that `key` has in the folder of `unit`, if there is such a file.
    pub fn manifest(&self, key: &ObjectKey, unit: &str) -> Result<Option<Node>, Diagnostic> {
        let path = relative_path(key, unit);
        if self.files.is_missing(&self.join(&path)) {
            return Ok(None);
        }
        match self.manifest_at(&path)? {
            manifest if ObjectId::of(&manifest) == key.id => Ok(Some(manifest)),
            _ => Err(self.damaged(&path, "holds another object")),
        }
    }

    /// The manifest at a path relative to the root.
    pub fn manifest_at(&self, path: &str) -> Result<Node, Diagnostic> {
        let mut steps = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
        if let Some(link) = steps.find(|step| self.join(step).is_symlink()) {
            let error = Diagnostic::error(format!(
                "{} is a link, and hides a manifest to hold",
                self.name(link)
            ));
            return Err(error.hint("opless follows no link in its output folder; move it away"));
        }
        let source = self.files.source(&self.join(path), Role::Output, Origin::NONE)?;
        let manifest =
            yaml::read_one(&source.text, source.start).map_err(|error| error.hint(RESTORE))?;
        if layout::is_cut_short(&source.text) || !manifest["metadata"].has("name") {
            return Err(self.damaged(path, "is cut short"));
        }
        Ok(manifest)
    }

    fn damaged(&self, path: &str, what: &str) -> Diagnostic {
        Diagnostic::error(format!("{} {what}", self.name(path))).hint(RESTORE)
    }

    /// The project's own clusters that have a folder, each with the text of its kustomization.
    pub fn own_clusters(&self, rendering: &Rendering) -> Result<Vec<(String, String)>, Diagnostic> {
        let own = self.scan_for(rendering)?.owners.own;
        Ok(own.into_iter().filter_map(|(cluster, text)| Some((cluster, text?))).collect())
    }

    /// A note for each cluster's folder of which nothing says whose it is.
    pub fn notes(&self, rendering: &Rendering) -> Diagnostics {
        let listing = self.mark().and_then(|_| self.scan_for(rendering).ok());
        let note = |cluster: String| {
            let message = format!(
                "{} is left alone: nothing says that it is this project's",
                self.name(&cluster)
            );
            Diagnostic::note(message).hint("if it is, and its cluster is gone, delete it")
        };
        listing.into_iter().flat_map(|listing| listing.owners.unclaimed).map(note).collect()
    }
}

const RESTORE: &str = "it is a manifest to hold: restore it from git";
