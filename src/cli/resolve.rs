//! `opless resolve`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use opless_data::diagnostic::Diagnostics;
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_io::git::Repository;
use opless_io::ledger::LedgerFolder;
use opless_io::request::{Purpose, Request};
use opless_io::upgrade;

use super::base::Base;
use super::flags::Flags;
use super::{Console, Exit, change, render};

/// After a merge conflict in the ledger: join its two sides, and write the output folder again
///
/// Resolve the conflicts in your own files first.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless resolve")]
pub struct Resolve {
    /// A folder with an opless.yaml, or files and folders of resources
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// The output folder [default: the project's `output`]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    flags: Flags,
}

impl Resolve {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let mut request = self.flags.request(Purpose::Write);
        request.overrides.output = self.output.clone();
        let settings = request.settings(&self.paths, files)?;
        if let Some(folder) = LedgerFolder::of(&settings, files) {
            for page in folder.resolve_conflicts()? {
                console.say(&format!("resolved {}", folder.name(&page)));
            }
        }
        let project = request.open(settings, files)?;
        upgrade::require_current(&project, &request.next_step(&project, files))?;
        let rendering = self.with_newest_copies(&request, &project, console)?;
        let changes = request.writer(&project, files).write(&rendering)?;
        console.report(rendering.remarks);
        render::list_changes(console, &changes);
        Ok(Exit::Fine)
    }

    /// Renders `project`. Where one side of a merge holds a manifest in an older form than the
    /// other gave it, the newer one is held.
    fn with_newest_copies(
        &self,
        request: &Request,
        project: &Project,
        console: &Console,
    ) -> Result<Rendering, Diagnostics> {
        let mut project = project.clone();
        let mut rendering = request.render(&project, &console.files)?;
        let has_copies = project.ledger.pages.values().any(|page| !page.copies.is_empty());
        let is_merging = || {
            Repository::holding(&self.paths[0]).is_ok_and(|it| it.commit("MERGE_HEAD").is_some())
        };
        if !has_copies || !is_merging() {
            return Ok(rendering);
        }
        for name in ["MERGE_HEAD", "HEAD"] {
            let new = (&project, &rendering);
            let base = Base { name, paths: &self.paths, request, cluster: None, new };
            let judgement = change::judge(&base, console)?;
            if !judgement.newer_outputs.is_empty() {
                project.ledger = Arc::new(judgement.repaired(&project.ledger));
                rendering = request.render(&project, &console.files)?;
            }
        }
        Ok(rendering)
    }
}
