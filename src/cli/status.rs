//! `opless status`.

use std::path::PathBuf;

use clap::Args;
use opless_analysis::status::{self, Shown};
use opless_data::diagnostic::{Diagnostics, Severity};
use opless_io::request::Purpose;
use serde_json::json;

use super::flags::Flags;
use super::{Console, Exit, Format};

/// Show each resource with its manifests, what waits or is held, and why
///
/// It reads the snapshots, and no cluster.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless status\n  opless status --waiting\n  opless status --summary \
         --format json"
)]
pub struct StatusCommand {
    /// A folder with an opless.yaml, or files and folders of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Show only the resources that wait or have a held manifest
    #[arg(long)]
    waiting: bool,
    /// Show only the numbers for each cluster
    #[arg(long, conflicts_with = "waiting")]
    summary: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

impl StatusCommand {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let request = self.flags.request(Purpose::Report);
        let rendered = request.load(&self.paths, files).and_then(|project| {
            request.render(&project, files).map(|rendering| (project, rendering))
        });
        if let (Format::Json, Err(errors)) = (self.format, &rendered) {
            console.print_json(&json!({"diagnostics": console.json(errors)}))?;
        }
        let (project, mut rendering) = rendered?;
        // The tree says what the notes would.
        rendering.remarks.retain(|remark| remark.severity != Severity::Note);
        let selected = self.flags.cluster.as_deref().map(|name| project.settings.own_name(name));
        let shown = match (self.summary, self.waiting) {
            (true, _) => Shown::Summary,
            (_, true) => Shown::Waiting,
            _ => Shown::All,
        };
        let status = status::Status::new(&project, &rendering, selected, shown);
        match self.format {
            Format::Text => {
                console.report(rendering.remarks.clone());
                console.print(&status.text())?;
            }
            Format::Json => {
                let mut json = status.json();
                json["diagnostics"] = console.json(&rendering.remarks);
                console.print_json(&json)?;
            }
        }
        Ok(Exit::Fine)
    }
}
