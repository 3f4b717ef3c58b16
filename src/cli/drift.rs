//! `opless drift`.

use std::path::PathBuf;

use clap::Args;
use opless_analysis::drift;
use opless_data::diagnostic::{Diagnostics, Severity, count, has_errors};
use opless_io::files::Files;
use opless_io::request::Purpose;
use opless_io::threads;
use serde_json::json;
use smol_str::SmolStr;

use super::cluster_flags::{Choice, ClusterFlags, Session, servers, unnamed_cluster};
use super::flags::Flags;
use super::progress::Progress;
use super::{Console, Exit, Format};

const EXAMPLES: &str = "Examples:
  opless drift
  opless drift --clusters env=prod
  opless drift --context west=prod-west --format json
  kubectl get deployments,services -A -o yaml --show-managed-fields | opless drift --from -";

/// Compare the manifests with a cluster, field by field
///
/// Reports objects that are changed, missing, or stray (no longer rendered), and exits with 1 if
/// there are any. Server defaults, other managers' fields and equal quantities are no drift. Secret
/// data is compared, and never shown.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct DriftCommand {
    /// A folder with an opless.yaml, or files and folders of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    flags: Flags,
}

impl DriftCommand {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let found = self.find(&console.files);
        if self.format == Format::Json {
            console.print_json(&match &found {
                Ok((drift, _)) => json!({
                    "drift": drift::json(&drift.findings),
                    "compared": drift.compared,
                    "diagnostics": console.json(&drift.remarks),
                }),
                Err(errors) => json!({"diagnostics": console.json(errors)}),
            })?;
        }
        let (drift, default_cluster) = found?;
        let is_partial = has_errors(&drift.remarks);
        if self.format == Format::Text {
            console.report(drift.remarks);
            console.print(&drift::text(&drift.findings, &default_cluster))?;
            let verdict = if drift.findings.is_empty() {
                "no drift".to_owned()
            } else {
                format!("drift in {}", count(drift.findings.len(), "object"))
            };
            let scope = if is_partial { " in the clusters that were read" } else { "" };
            console
                .say(&format!("{verdict}{scope}; {} compared", count(drift.compared, "manifest")));
        }
        Ok(if is_partial {
            Exit::Error
        } else if drift.findings.is_empty() {
            Exit::Fine
        } else {
            Exit::Differences
        })
    }

    /// The drift, and the cluster that goes unnamed. The errors of a fleet's clusters that cannot
    /// be read are remarks.
    fn find(&self, files: &Files) -> Result<(drift::Drift, SmolStr), Diagnostics> {
        let request = self.flags.request(Purpose::Report);
        let project = request.load(&self.paths, files)?;
        let rendering = request.render(&project, files)?;
        let settings = &project.settings;
        let (places, mut remarks) = self.clusters.places(&Choice {
            known: rendering.selection.clusters.iter().map(SmolStr::as_str).collect(),
            settings,
            selected: self.flags.cluster.as_deref(),
            lack: "manifests",
            optional: &|cluster| rendering.of_cluster(cluster).is_empty(),
        })?;
        let session = Session::new()?;
        let progress = Progress::default();
        let readers = self.clusters.open_all(&places, settings, &session, files, &progress)?;
        let open = readers.by_cluster();
        let (mut drift, errors) = threads::for_clusters(servers(&places), || {
            drift::Drift::find(&project, &rendering, &open)
        });
        let is_fatal = !errors.is_empty() && errors.len() >= open.len();
        let errors: Diagnostics = readers.errors.iter().cloned().chain(errors).collect();
        if is_fatal {
            return Err(errors);
        }
        remarks.append(&mut drift.remarks);
        if self.flags.strict {
            for remark in remarks.iter_mut() {
                remark.severity = Severity::Error;
            }
        }
        if has_errors(&remarks) {
            return Err([errors, remarks].concat());
        }
        drift.remarks = rendering.remarks.iter().cloned().chain(remarks).chain(errors).collect();
        Ok((drift, unnamed_cluster(settings)))
    }
}
