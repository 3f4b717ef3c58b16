//! `opless upgrade`.

use std::path::PathBuf;

use clap::Args;
use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_engine::project::LedgerState;
use opless_io::ledger;
use opless_io::request::Purpose;
use opless_io::upgrade::Rewrites;
use opless_io::writer::Writer;

use super::flags::Flags;
use super::{Console, Exit, render};

/// Convert what an earlier release of opless wrote: start the ledger, and rewrite the snapshots and
/// the project file
///
/// Earlier releases refuse the project afterwards. It is safe to run again.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless upgrade")]
pub struct Upgrade {
    /// A folder with an opless.yaml, or files and folders of resources
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// The output folder [default: the project's `output`]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    flags: Flags,
}

impl Upgrade {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        if self.flags.cluster.is_some() || self.flags.clusters.is_some() {
            let error = Diagnostic::error("a project is upgraded with all its clusters");
            return Err(error.hint("leave out `--cluster` and `--clusters`").into());
        }
        let files = &console.files;
        let mut request = self.flags.request(Purpose::Write);
        request.overrides.output = self.output.clone();
        request.options.keeps_listed_files = true;
        let mut project = request.load(&self.paths, files)?;
        let (stored, _) = ledger::load(&project.settings, true, files)?;

        // From here on it counts as upgraded.
        project.settings.is_outdated = false;
        project.ledger_state = LedgerState::Stored;
        if !request.keeps_ledger(&project) {
            let error = Diagnostic::error(
                "there is no place for a ledger, or a flag overrides the project",
            );
            return Err(error
                .hint("name a folder with an opless.yaml, or pass the output folder with `-o`")
                .into());
        }
        let rendering = request.rendering(&project, files)?;
        let writer = Writer { stored: Some(&stored), ..request.writer(&project, files) };
        let rewrites = Rewrites::plan(&project, writer.folder.as_ref(), &rendering, files)?;

        // The old memory goes only once the new one is written.
        render::list_changes(console, &writer.write_unless_layer_lost(&rendering)?);
        for (action, name) in rewrites.write(files)? {
            console.say(&format!("{} {name}", action.past_tense()));
        }
        let refusals = request.refusals(&project, &rendering, files).into_iter();
        let warnings =
            refusals.map(|refusal| Diagnostic { severity: Severity::Warning, ..refusal });
        console.report(rendering.remarks.iter().cloned().chain(warnings).collect());
        Ok(Exit::Fine)
    }
}
