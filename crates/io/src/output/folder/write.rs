//! Carries out a plan, so that every file is whole at every moment and the next run can finish an
//! interrupted one.

use std::collections::BTreeSet;
use std::fs;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::project::units::ROOT;
use opless_engine::render::Rendering;
use rayon::prelude::*;

use super::{Action, Change, Folder, unit_of};
use crate::output::layout::KUSTOMIZATION;
use crate::replace::{lock_folder, write_without_flush};

impl Folder<'_> {
    /// Makes the folder match `rendering`, and gives what changed. `first` runs once the plan is
    /// known to be sound.
    pub fn sync(
        &self,
        rendering: &Rendering,
        first: &dyn Fn() -> Result<(), Diagnostic>,
    ) -> Result<Vec<Change>, Diagnostics> {
        fs::create_dir_all(self.root).map_err(|error| self.error("create", "", &error))?;
        let _turn = lock_folder(self.root).map_err(|error| self.error("lock", "", &error))?;
        let listing = self.scan_for(rendering)?;
        let changes = self.plan_from(rendering, &listing)?;

        first()?;
        let created = changes.iter().filter(|change| change.action == Action::Create);
        for folder in created
            .filter_map(|change| Some(change.path.rsplit_once('/')?.0))
            .collect::<BTreeSet<_>>()
        {
            fs::create_dir_all(self.join(folder))
                .map_err(|error| self.error("create", folder, &error))?;
        }
        // In this order, a kustomization never lists a file that is not there.
        let phase = |change: &Change| {
            let is_index = change.path.rsplit('/').next() == Some(KUSTOMIZATION);
            match (is_index, change.action) {
                (true, _) if unit_of(&change.path) == ROOT => 2,
                (false, Action::Create | Action::Update) => 0,
                (true, Action::Create | Action::Update) => 1,
                (true, Action::Remove) => 3,
                (false, Action::Remove) => 4,
            }
        };
        for turn in 0..5 {
            let failure = changes
                .par_iter()
                .filter(|change| phase(change) == turn)
                .find_map_first(|change| self.apply(change).err());
            if let Some(error) = failure {
                return Err(error
                    .hint(
                        "every file is whole, but the folder is not up to date: run this again \
                         once that is fixed",
                    )
                    .into());
            }
        }
        for path in &listing.temporary {
            _ = fs::remove_file(self.join(path));
        }
        // Only an empty folder can be removed, so this takes none that holds anything.
        let removed = changes
            .iter()
            .filter(|change| change.action == Action::Remove)
            .map(|change| &change.path);
        let emptied = removed
            .chain(&listing.temporary)
            .flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]));
        let bare = listing.empty.iter().map(|folder| folder.trim_end_matches('/'));
        for folder in emptied.chain(bare).collect::<BTreeSet<_>>().into_iter().rev() {
            _ = fs::remove_dir(self.join(folder));
        }
        Ok(changes)
    }

    fn apply(&self, change: &Change) -> Result<(), Diagnostic> {
        let path = self.join(&change.path);
        match change.action {
            Action::Remove => {
                fs::remove_file(path).map_err(|error| self.error("remove", &change.path, &error))
            }
            _ => write_without_flush(&path, change.new.as_bytes())
                .map_err(|error| self.error("write", &change.path, &error)),
        }
    }
}
