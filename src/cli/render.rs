//! `opless render`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use opless_analysis::refusals;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::project::LedgerState;
use opless_engine::render::Rendering;
use opless_io::output::stream;
use opless_io::request::Purpose;
use opless_io::upgrade;
use opless_io::writer::FileChange;

use super::flags::Flags;
use super::{Console, Exit};

/// Print one cluster's manifests, or write every cluster's to a folder
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless render\n  opless render -o rendered\n  opless render -o - \
         --format json"
)]
pub struct Render {
    /// A folder with an opless.yaml, or files and folders of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Write DIR/CLUSTER/ for each cluster; - prints [default: the project's `output`, or else
    /// print]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print a YAML stream, or a JSON List
    #[arg(long, value_enum, default_value = "yaml")]
    format: Form,
    /// Do not write the ledger, and refuse whatever it lacks
    #[arg(long)]
    locked: bool,

    /// Print a copy into this namespace, which the project does not use, with nothing cluster-wide
    #[arg(long, value_name = "NAMESPACE", conflicts_with = "locked")]
    preview: Option<String>,

    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    #[value(alias = "text")]
    Yaml,
    Json,
}

impl Render {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let mut request = self.flags.request(Purpose::Print);
        request.options.text_only = self.format == Form::Yaml;
        request.overrides.preview = self.preview.clone();
        // Even when it prints, a manifest may be held from the project's output folder.
        request.overrides.output = self.folder_flag()?.map(Path::to_owned);
        let settings = request.settings(&self.paths, files)?;
        let prints = self.must_print() || settings.output.is_none();
        request.purpose = match (self.locked, prints) {
            (true, _) => Purpose::Locked,
            (false, true) => Purpose::Print,
            (false, false) => Purpose::Write,
        };
        request.options.is_printed = prints;
        let (project, mut rendering) = request.open_and_render(settings, files, |project| {
            let next = request.next_step(project, files);
            if !prints {
                upgrade::require_current(project, &next)?;
            }
            if !prints && self.locked && project.ledger_state == LedgerState::Absent {
                return Err(refusals::no_ledger(&next).into());
            }
            request.render(project, files)
        })?;
        let mut remarks = std::mem::take(&mut rendering.remarks);
        let writer = request.writer(&project, files);
        if prints {
            rendering.keep_one_stream(self.flags.unit.as_deref());
            let cluster = rendering.streamed_cluster()?;
            let changes = writer.write_ledger(&rendering.settlement.ledger)?;
            remarks.extend(other_clusters(&rendering, cluster));
            if self.flags.unit.is_none() {
                remarks.extend(other_units(&rendering, cluster));
            }
            console.report(remarks);
            list_changes(console, &changes);
            let write =
                if self.format == Form::Json { stream::write_json } else { stream::write_yaml };
            console.write(|out| write(rendering.of_cluster(cluster), out))?;
        } else {
            let changes = writer.write(&rendering)?;
            console.report(remarks);
            list_changes(console, &changes);
        }
        // The process ends now, and freeing millions of nodes one by one would take a tenth of its
        // time.
        std::mem::forget((project, rendering));
        Ok(Exit::Fine)
    }

    /// The folder that `-o` names.
    fn folder_flag(&self) -> Result<Option<&Path>, Diagnostic> {
        let folder = self.output.as_deref().filter(|output| *output != Path::new("-"));
        if folder.is_some() && (self.format == Form::Json || self.preview.is_some()) {
            let flag = if self.preview.is_some() { "`--preview`" } else { "`--format json`" };
            let error =
                Diagnostic::error(format!("{flag} prints, and cannot write an output folder"));
            return Err(error.hint("leave out one of the two flags"));
        }
        Ok(folder)
    }

    fn must_print(&self) -> bool {
        self.output.as_deref() == Some(Path::new("-"))
            || self.format == Form::Json
            || self.preview.is_some()
    }
}

/// A note that the manifests of the clusters besides `printed` are not in the stream.
pub(super) fn other_clusters(rendering: &Rendering, printed: &str) -> Option<Diagnostic> {
    let others: Vec<&str> =
        rendering.occupied_clusters().into_iter().filter(|cluster| *cluster != printed).collect();
    (!others.is_empty()).then(|| {
        Diagnostic::note(format!(
            "this is the cluster {printed}; `--cluster` or `-o DIR` gives {}",
            others.join(", ")
        ))
    })
}

/// A note that the units which have sync objects are not in the stream.
pub(super) fn other_units(rendering: &Rendering, cluster: &str) -> Option<Diagnostic> {
    let layout = rendering.layout();
    let others = layout.units_in(cluster).filter(|it| layout.sync_object_of(cluster, it).is_some());
    let others = Vec::from_iter(others.map(|unit| unit.as_str())).join(", ");
    (!others.is_empty()).then(|| {
        Diagnostic::note(format!(
            "this is the root, with the units' sync objects; `--unit` gives {others}"
        ))
    })
}

/// One line for each file that was changed.
pub(super) fn list_changes(console: &Console, changes: &[FileChange]) {
    let lines: Vec<String> = changes
        .iter()
        .map(|change| format!("{} {}", change.action.past_tense(), change.path))
        .collect();
    if !lines.is_empty() {
        console.say(&lines.join("\n"));
    }
}
