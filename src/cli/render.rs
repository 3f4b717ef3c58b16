//! `opless render`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::flags::Flags;
use super::{Console, Exit};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::render::{Destination, Rendering};
use crate::io::output::folder::{Action, Change, Folder};
use crate::io::output::stream;

/// Print one cluster's manifests, or write every cluster's to a folder
#[derive(Args)]
#[command(after_help = "Examples:\n  opless render\n  opless render -o rendered\n  opless render -o - --format json")]
pub struct Render {
    /// A folder with an opless.yaml, or files and folders of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Write DIR/CLUSTER/ for each cluster; - prints [default: the project's `output`, or else print]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print a YAML stream, or a JSON List
    #[arg(long, value_enum, default_value = "yaml")]
    format: Form,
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
        // Even when it prints, the project's output folder is where held manifests come from.
        let folder_flag = self.output.as_deref().filter(|output| *output != Path::new("-"));
        let prints =
            self.output.is_some() != folder_flag.is_some() || (self.format == Form::Json && folder_flag.is_none());
        if self.format == Form::Json && folder_flag.is_some() {
            return Err(Diagnostic::error("`--format json` prints, and an output folder is always YAML")
                .hint("leave out one of the two flags")
                .into());
        }
        let (files, mut request) = (&console.files, self.flags.request());
        request.options.text_only = self.format == Form::Yaml;
        request.overrides.output = folder_flag.map(Path::to_owned);
        let project = request.load(&self.paths, files)?;
        if prints || project.settings.output.is_none() {
            request.options.destination = Destination::Stream;
        }
        let mut rendering = request.render(&project, files)?;
        let mut remarks = std::mem::take(&mut rendering.remarks);
        match request.folder(&project, files).filter(|_| !prints) {
            Some(folder) => {
                let changes = folder.sync(&rendering)?;
                console.report(remarks);
                list_changes(console, &folder, &changes);
            }
            None => {
                let cluster = rendering.streamed_cluster()?;
                remarks.extend(other_clusters(&rendering, cluster));
                console.report(remarks);
                let write = if self.format == Form::Json { stream::write_json } else { stream::write_yaml };
                console.write(|out| write(rendering.of_cluster(cluster), out))?;
            }
        }
        // The process ends now, and freeing millions of nodes one by one would take a tenth of its time.
        std::mem::forget((project, rendering));
        Ok(Exit::Fine)
    }
}

/// A note that the manifests of the clusters besides `printed` are not in the stream.
pub(super) fn other_clusters(rendering: &Rendering, printed: &str) -> Option<Diagnostic> {
    let others: Vec<&str> = rendering.occupied_clusters().into_iter().filter(|cluster| *cluster != printed).collect();
    (!others.is_empty()).then(|| {
        Diagnostic::note(format!("this is the cluster {printed}; `--cluster` or `-o DIR` gives {}", others.join(", ")))
    })
}

/// One line for each file that was changed.
pub(super) fn list_changes(console: &Console, folder: &Folder, changes: &[Change]) {
    let line = |change: &Change| {
        let verb = match change.action {
            Action::Create => "created",
            Action::Update => "updated",
            Action::Remove => "removed",
        };
        format!("{verb} {}", folder.name(&change.path))
    };
    if !changes.is_empty() {
        console.say(&changes.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
}
