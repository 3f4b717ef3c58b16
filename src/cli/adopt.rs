//! `opless adopt`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use opless_analysis::adopt::{self, Accepted, Adopter, Adoption};
use opless_data::diagnostic::{self, Diagnostics, has_errors};
use opless_io::files::Files;
use opless_io::output::folder::Action;
use opless_io::request::Purpose;
use opless_io::threads;
use opless_io::writer::Writer;
use serde_json::json;
use smol_str::SmolStr;

use super::cluster_flags::{
    Choice, ClusterFlags, ClusterSource, Session, servers, unnamed_cluster,
};
use super::flags::Flags;
use super::progress::Progress;
use super::{Console, Exit};

const EXAMPLES: &str = "Examples:
  opless adopt
  opless adopt --format patches
  opless adopt --accept Deployment/shop:spec.replicas --format script > take-over.sh
  kubectl get all,cm,secrets,sa,pvc,ing,netpol -n shop -o yaml --show-managed-fields |
    opless adopt --from -";

/// Say what the first sync would do to objects that an operator, Helm or kubectl made
///
/// Lists each object's fate and every hazard, and exits with 1 while any hazard is left. Each change
/// to a live object is one, until it is accepted. It changes nothing itself.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Adopt {
    /// A folder with an opless.yaml, or files and folders of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Let the sync create, change or prune this object, or only change this field; `*:FIELD` is
    /// for every object
    #[arg(long, value_name = "KIND/[NAMESPACE/]NAME[:FIELD]")]
    accept: Vec<String>,
    /// The form of the report; `script` frees the objects from their old owner, and `patches` keep
    /// their live values
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Script,
    Patches,
}

struct Found {
    adoption: Adoption,
    places: BTreeMap<SmolStr, ClusterSource>,
    default_cluster: SmolStr,
}

impl Adopt {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let found = self.find(&console.files);
        if self.format == Format::Json {
            let (mut report, remarks) = match &found {
                Ok(Found { adoption, .. }) => (adopt::json(adoption), &adoption.remarks),
                Err(errors) => (json!({}), errors),
            };
            report["diagnostics"] = console.json(remarks);
            console.print_json(&report)?;
        }
        let Found { adoption, places, default_cluster } = found?;
        let report = match self.format {
            Format::Text => Some(adopt::text(&adoption, &default_cluster)),
            Format::Script => {
                let contexts = places.iter().map(|(cluster, place)| match place {
                    ClusterSource::Context(name) => (cluster, name.as_deref()),
                    ClusterSource::Dumps(_) => (cluster, None),
                });
                Some(adopt::script(&adoption, &contexts.collect())?)
            }
            Format::Patches => Some(adopt::patches(&adoption, &default_cluster)),
            Format::Json => None,
        };
        if let Some(report) = report {
            console.report(adoption.remarks.clone());
            console.print(&report)?;
            console.say(&adopt::summary(&adoption));
        }
        Ok(if adoption.is_safe() { Exit::Fine } else { Exit::Differences })
    }

    fn find(&self, files: &Files) -> Result<Found, Diagnostics> {
        let accepted = &Accepted::parse(&self.accept)?;
        let request = self.flags.request(Purpose::Report);
        let project = request.load(&self.paths, files)?;
        let rendering = request.render(&project, files)?;
        let settings = &project.settings;
        // A cluster that has no place is a hazard, so it needs no warning.
        let (places, _) = self.clusters.places(&Choice {
            known: rendering.selection.clusters.iter().map(SmolStr::as_str).collect(),
            settings,
            selected: self.flags.cluster.as_deref(),
            lack: "manifests",
            optional: &|_| true,
        })?;
        let session = Session::new()?;
        let progress = Progress::default();
        let readers = self.clusters.open_all(&places, settings, &session, files, &progress)?;
        // A script for only some of the clusters could be taken for the whole.
        if !readers.errors.is_empty() {
            return Err(readers.errors);
        }
        let open = readers.by_cluster();
        let wants_patches = self.format == Format::Patches;
        // A folder that was never rendered has only files to create.
        let plan = Writer { stored: None, ..request.writer(&project, files) }.plan(&rendering);
        let is_folder_stale =
            !plan.is_ok_and(|all| all.iter().all(|it| matches!(it.action, Action::Create)));
        let adopter = Adopter {
            project: &project,
            rendering: &rendering,
            accepted,
            wants_patches,
            is_folder_stale,
        };
        let mut adoption = threads::for_clusters(servers(&places), || adopter.run(&open))?;
        drop(readers);
        if self.flags.strict {
            diagnostic::make_strict(&mut adoption.remarks);
        }
        if has_errors(&adoption.remarks) {
            return Err(adoption.remarks);
        }
        adoption.remarks.extend(rendering.remarks.iter().cloned());
        Ok(Found { adoption, places, default_cluster: unnamed_cluster(settings) })
    }
}
