//! `opless units`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use opless_analysis::units::UnitList;
use opless_data::diagnostic::{Diagnostics, Severity};
use opless_io::request::Purpose;

use super::flags::Flags;
use super::{Console, Exit};

/// List the project's units in the order in which they are created, with the reason for each order
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless units\n  opless units --format json\n  opless units --format mermaid"
)]
pub struct UnitsCommand {
    /// A folder with an opless.yaml
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
    /// The form of the list; mermaid is a graph for a Markdown page
    #[arg(long, value_enum, default_value = "text")]
    format: Form,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    Text,
    Json,
    Mermaid,
}

impl UnitsCommand {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let mut request = self.flags.request(Purpose::Report);
        request.options.text_only = true;
        let project = request.load(&[self.path], &console.files)?;
        let mut rendering = request.render(&project, &console.files)?;
        rendering.remarks.retain(|remark| remark.severity != Severity::Note);
        console.report(std::mem::take(&mut rendering.remarks));
        let list = UnitList::new(&project, &rendering);
        match self.format {
            Form::Text if list.is_empty() => {
                console.say("there are no units here; `units` in opless.yaml lists them")
            }
            Form::Text => console.print(&list.text())?,
            Form::Json => console.print_json(&list.json())?,
            Form::Mermaid => console.print(&list.mermaid())?,
        }
        Ok(Exit::Fine)
    }
}
