//! `opless resolve`.

use std::path::PathBuf;

use clap::Args;
use opless_data::diagnostic::Diagnostics;
use opless_io::ledger::LedgerFolder;
use opless_io::request::Purpose;
use opless_io::upgrade;

use super::flags::Flags;
use super::{Console, Exit, render};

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
            for cluster in folder.resolve_conflicts()? {
                console.say(&format!("resolved {}", folder.name(&cluster)));
            }
        }
        let project = request.open(settings, files)?;
        upgrade::require_current(&project, &request.next_step(&project, files))?;
        let rendering = request.render(&project, files)?;
        let changes = request.writer(&project, files).write(&rendering)?;
        console.report(rendering.remarks);
        render::list_changes(console, &changes);
        Ok(Exit::Fine)
    }
}
