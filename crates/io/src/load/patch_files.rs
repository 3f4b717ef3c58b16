//! Reads the files that a project file names under `patches`.

use std::path::Path;

use opless_data::diagnostic::Diagnostics;
use opless_data::node::Node;
use opless_data::source::Role;
use opless_data::yaml;
use opless_engine::project::patch_entry;

use super::parts::name_of;
use crate::files::Files;
use crate::project_file::require_written_nulls_in;

/// The patch files of one project file, which lies in `folder` as seen from `top`.
pub struct PatchFiles<'a> {
    pub top: &'a Path,
    pub folder: &'a Path,
    pub files: &'a Files,
}

impl PatchFiles<'_> {
    /// Puts what each file says in its entry, whose `file` then starts at the top.
    pub fn read_into(&self, document: &mut Node) -> Result<(), Diagnostics> {
        self.read_list(document)?;
        for cluster in document["clusters"].clone().entries() {
            let own = document.get_mut("clusters").and_then(|all| all.get_mut(&cluster.key));
            own.map_or(Ok(()), |own| self.read_list(own))?;
        }
        Ok(())
    }

    fn read_list(&self, settings: &mut Node) -> Result<(), Diagnostics> {
        let list = &settings["patches"];
        if !list.items().iter().any(|entry| entry.has("file")) {
            return Ok(());
        }
        let mut entries = Vec::new();
        for entry in list.items() {
            entries.extend(self.read_entry(entry)?);
        }
        let list = Node::list(entries, list.origin);
        settings.set("patches", list);
        Ok(())
    }

    fn read_entry(&self, entry: &Node) -> Result<Vec<Node>, Diagnostics> {
        let file = &entry["file"];
        if file.text().is_empty() {
            return Ok(vec![entry.clone()]);
        }
        let relative = self.folder.join(file.text());
        let source = self.files.source(&self.top.join(&relative), Role::Project, file.origin)?;
        let documents = yaml::read(&source.text, source.start)?;
        require_written_nulls_in(&documents, &source)?;
        let mut entry = entry.clone();
        if relative.is_relative() {
            entry.set("file", Node::string(name_of(&relative), file.origin));
        }
        patch_entry::of_file(&entry, &documents)
    }
}
