//! `opless diff`.

use std::io;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use opless_analysis::diff::{self, DiffReport};
use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity, count};
use opless_engine::render::Rendering;
use opless_io::request::Purpose;
use serde_json::json;

use super::base::Base;
use super::console::has_colour;
use super::flags::Flags;
use super::{Console, Exit};

/// Show what changes in each manifest, against a git revision or another folder
///
/// Renders both sides, and touches neither the work tree nor the index. Exits with 1 if they
/// differ.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless diff --base ./\n  opless diff --base ./ --format markdown"
)]
pub struct Diff {
    /// A folder with an opless.yaml, or files and folders of resources
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// What to compare with: a git revision such as origin/main, or the folder that takes the place
    /// of PATH [default: HEAD; with --base-cluster, PATH itself]
    #[arg(long, value_name = "REV|DIR")]
    base: Option<String>,
    /// Compare the cluster that --cluster selects with this one
    #[arg(long, value_name = "NAME")]
    base_cluster: Option<String>,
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
        let files = &console.files;
        let request = self.flags.request(Purpose::Report);
        let project = request.load(&self.paths, files)?;
        let new = request.render(&project, files)?;
        let cluster = self.base_cluster.as_deref();
        if cluster.is_some() && new.selection.clusters.len() > 1 {
            let clusters = count(new.selection.clusters.len(), "cluster");
            let error = Diagnostic::error(format!(
                "`--base-cluster` compares two clusters, and this side has {clusters}"
            ));
            return Err(error.hint("choose one with `--cluster NAME`").into());
        }
        let name = self.base.as_deref().or(cluster).unwrap_or("HEAD");
        let base =
            Base { name, paths: &self.paths, request: &request, cluster, new: (&project, &new) };
        let old = match (&self.base, cluster) {
            (None, Some(_)) => Some(base.at(&self.paths, files)),
            _ => base.find(console)?,
        };
        let mut base = match old.map(|side| side.rendered).transpose() {
            Ok(old) => old.map(|(_, rendering)| rendering),
            Err(errors) if self.flags.strict || cluster.is_some() => return Err(errors),
            Err(errors) => return self.without_base(errors, &new, console),
        };
        // The base's own name for the cluster, if that has taken another.
        let paired = base.as_ref().and_then(|old| {
            let [name] = Vec::from_iter(&old.selection.clusters)[..] else { return None };
            old.manifests
                .first()
                .is_some_and(|manifest| manifest.key.cluster != *name)
                .then(|| name.clone())
        });
        let mut old =
            base.as_mut().map(|base| std::mem::take(&mut base.manifests)).unwrap_or_default();
        old.retain(|manifest| {
            self.flags.cluster.is_none() || new.selection.clusters.contains(&manifest.key.cluster)
        });

        let tools = project.settings.sync.tools();
        let layout = base.as_mut().map(|base| std::mem::take(&mut base.settlement.layout));
        let report = DiffReport::new(
            (&old, &layout.unwrap_or_default()),
            &new,
            paired.as_deref(),
            tools,
            &|value| value.is_secret(&files.sources),
        );
        let report = base.iter().fold(report, |report, base| report.with_versions(base, &new));
        let pairing =
            if cluster.is_none() { paired.zip(new.selection.clusters.first()) } else { None };
        let note = pairing.map(|(old, new)| {
            Diagnostic::note(format!("{new} is compared with the base's cluster {old}"))
        });
        console.report(new.remarks.iter().cloned().chain(note).collect());
        match self.format {
            Form::Text => console.print(&diff::text(&report, has_colour(&io::stdout())))?,
            Form::Json => console.print_json(&diff::json(&report))?,
            Form::Markdown => console.print(&diff::markdown(&report))?,
        }
        Ok(if report.objects.is_empty() { Exit::Fine } else { Exit::Differences })
    }

    /// To fail here would block the very change that repairs the base.
    fn without_base(
        &self,
        errors: Diagnostics,
        new: &Rendering,
        console: &Console,
    ) -> Result<Exit, Diagnostics> {
        let mut remarks = new.remarks.clone();
        remarks.extend(
            errors.iter().map(|error| Diagnostic { severity: Severity::Warning, ..error.clone() }),
        );
        console.report(remarks);
        let manifests = count(new.manifests.len(), "manifest");
        let summary = format!(
            "the base does not render, so nothing is compared; the new side renders {manifests}"
        );
        match self.format {
            Form::Text => console.print(&format!("{summary}\n"))?,
            Form::Json => console
                .print_json(&json!({"objects": null, "baseErrors": console.json(&errors)}))?,
            Form::Markdown => console.print(&format!("### opless diff\n\n**{summary}**\n"))?,
        }
        Ok(Exit::Differences)
    }
}
