//! Writes what follows from a rendering: the ledger, and then the output folder.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::ledger::Ledger;
use opless_engine::project::Project;
use opless_engine::render::{Rendering, for_folder};

use super::committed;
use super::files::Files;
use super::ledger::{self, LedgerFolder, PageChange};
use super::load::Overrides;
use super::output::folder::{Action, Change, Folder};

/// A file that changes. Its path is its name in messages.
pub type FileChange = Change;

pub struct Writer<'a> {
    pub project: &'a Project,
    pub overrides: &'a Overrides,
    pub files: &'a Files,
    /// The ledger as it is on disk; `None` if it is to be left alone.
    pub stored: Option<&'a Ledger>,
    pub folder: Option<Folder<'a>>,
}

impl Writer<'_> {
    /// What [`Writer::write`] would change.
    pub fn plan(&self, rendering: &Rendering) -> Result<Vec<FileChange>, Diagnostics> {
        let mut changes = self.of_pages(&self.pages(&rendering.settlement.ledger));
        if let Some(folder) = &self.folder {
            self.check(folder, rendering)?;
            changes.extend(named(folder, folder.plan(rendering)?));
        }
        Ok(changes)
    }

    /// The ledger goes first, so that the folder never has a manifest which the ledger lacks.
    pub fn write(&self, rendering: &Rendering) -> Result<Vec<FileChange>, Diagnostics> {
        let ledger = &rendering.settlement.ledger;
        let Some(folder) = &self.folder else { return Ok(self.write_ledger(ledger)?) };
        committed::require_no_flags(self.project, self.overrides, folder.root, self.files)?;
        self.check(folder, rendering)?;
        let pages = self.pages(ledger);
        let written = folder.sync(rendering, &|| self.write_pages(&pages))?;
        Ok(self.of_pages(&pages).into_iter().chain(named(folder, written)).collect())
    }

    /// As [`Writer::write`], for a rendering that has kept the files of what it refuses. Nothing
    /// stands in for a lost layer, so the folder then stays as it is.
    pub fn write_unless_layer_lost(
        &self,
        rendering: &Rendering,
    ) -> Result<Vec<FileChange>, Diagnostics> {
        if rendering.settlement.lost_layers.is_empty() {
            self.write(rendering)
        } else {
            Ok(self.write_ledger(&rendering.settlement.ledger)?)
        }
    }

    pub fn write_ledger(&self, ledger: &Ledger) -> Result<Vec<FileChange>, Diagnostic> {
        let pages = self.pages(ledger);
        self.write_pages(&pages)?;
        Ok(self.of_pages(&pages))
    }

    fn check(&self, folder: &Folder, rendering: &Rendering) -> Result<(), Diagnostics> {
        committed::require_no_ignored_input(self.project, folder.root, self.files)?;
        for_folder::check(self.project, rendering)
    }

    fn pages<'l>(&'l self, new: &'l Ledger) -> Vec<PageChange<'l>> {
        self.stored.map(|stored| ledger::changes(self.project, stored, new)).unwrap_or_default()
    }

    fn write_pages(&self, pages: &[PageChange]) -> Result<(), Diagnostic> {
        LedgerFolder::of(&self.project.settings, self.files)
            .map_or(Ok(()), |folder| folder.write(pages))
    }

    fn of_pages(&self, pages: &[PageChange]) -> Vec<FileChange> {
        let Some(folder) = LedgerFolder::of(&self.project.settings, self.files) else {
            return Vec::new();
        };
        let change = |page: &PageChange| {
            let [old, new] = page.texts();
            FileChange { action: page.action(), path: folder.name(&page.name), old, new }
        };
        pages.iter().map(change).collect()
    }
}

fn named<'a>(folder: &'a Folder, changes: Vec<Change>) -> impl Iterator<Item = FileChange> + 'a {
    changes.into_iter().map(|change| FileChange { path: folder.name(&change.path), ..change })
}

impl Action {
    pub fn past_tense(self) -> &'static str {
        match self {
            Action::Create => "created",
            Action::Update => "updated",
            Action::Remove => "removed",
        }
    }
}
