//! `opless diff`.

use std::io;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::base::Base;
use super::console::has_colour;
use super::flags::Flags;
use super::{Console, Exit};
use crate::analysis::diff::{self, Report};
use crate::data::diagnostic::Diagnostics;

/// Show what changes in each manifest, against a git revision or another folder
///
/// Renders both sides, and touches neither the work tree nor the index. Exits with 1 if they differ.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless diff --base ./\n  opless diff --base ./ --format markdown")]
pub struct Diff {
    /// A folder with an opless.yaml, or files and folders of resources
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// What to compare with: a git revision such as origin/main, or the folder that takes the place of PATH
    #[arg(long, value_name = "REV|DIR", default_value = "HEAD")]
    base: String,
    /// The form of the report; markdown is for a comment on a pull request
    #[arg(long, value_enum, default_value = "text")]
    format: Form,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    Text,
    Json,
    Markdown,
}

impl Diff {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let (files, request) = (&console.files, self.flags.request());
        let new = request.render(&request.load(&self.paths, files)?, files)?;
        let base = Base { name: &self.base, paths: &self.paths, flags: &self.flags };
        let mut base = base.find(console)?.transpose()?;
        let mut old = base.as_mut().map(|base| std::mem::take(&mut base.manifests)).unwrap_or_default();
        old.retain(|manifest| self.flags.cluster.as_ref().is_none_or(|cluster| manifest.cluster == cluster));

        let report = Report::new(&old, &new, &|origin| files.sources.is_secret(origin));
        let report = base.iter().fold(report, |report, base| report.with_versions(base, &new));
        console.report(new.remarks.clone());
        match self.format {
            Form::Text => console.print(&diff::text(&report, has_colour(&io::stdout())))?,
            Form::Json => console.print_json(&diff::json(&report))?,
            Form::Markdown => console.print(&diff::markdown(&report))?,
        }
        Ok(if report.objects.is_empty() { Exit::Fine } else { Exit::Differences })
    }
}
