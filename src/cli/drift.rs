//! `opless drift`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use smol_str::SmolStr;

use super::clusters::{Choice, ClusterFlags, Session};
use super::flags::Flags;
use super::progress::Progress;
use super::{Console, Exit, Format};
use crate::analysis::drift;
use crate::data::diagnostic::{Diagnostics, Severity, count, has_errors};
use crate::io::files::Files;

const EXAMPLES: &str = "Examples:
  opless drift
  opless drift --context west=prod-west --format json
  kubectl get deployments,services -A -o yaml --show-managed-fields | opless drift --from -";

/// Compare the manifests with a cluster, field by field
///
/// Reports objects that are changed, missing, or stray (no longer rendered), and exits with 1 if there are any. Server
/// defaults, other managers' fields and equal quantities are no drift. Secret data is compared, and never shown.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Drift {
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

impl Drift {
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
        if self.format == Format::Text {
            console.report(drift.remarks);
            console.print(&drift::text(&drift.findings, &default_cluster))?;
            let verdict = if drift.findings.is_empty() {
                "no drift".to_owned()
            } else {
                format!("drift in {}", count(drift.findings.len(), "object"))
            };
            console.say(&format!("{verdict}; {} compared", count(drift.compared, "manifest")));
        }
        Ok(if drift.findings.is_empty() { Exit::Fine } else { Exit::Differences })
    }

    /// The drift, and the name of the default cluster.
    fn find(&self, files: &Files) -> Result<(drift::Drift, SmolStr), Diagnostics> {
        let request = self.flags.request();
        let project = request.load(&self.paths, files)?;
        let rendering = request.render(&project, files)?;
        let default = &project.settings.cluster;
        let (places, mut remarks) = self.clusters.places(&Choice {
            known: rendering.clusters.iter().map(SmolStr::as_str).collect(),
            default,
            selected: self.flags.cluster.as_deref(),
            lack: "manifests",
            optional: &|cluster| rendering.of_cluster(cluster).is_empty(),
        })?;
        let (session, progress, mut drift) = (Session::new()?, Progress::default(), drift::Drift::default());
        let readers =
            places.iter().map(|(cluster, place)| self.clusters.open(cluster, place, &session, files, &progress));
        for (cluster, reader) in places.keys().zip(readers.collect::<Result<Vec<_>, _>>()?) {
            drift.add(&project, &rendering, cluster, &*reader)?;
        }
        remarks.append(&mut drift.remarks);
        for remark in remarks.iter_mut().filter(|_| self.flags.strict) {
            remark.severity = Severity::Error;
        }
        if has_errors(&remarks) {
            return Err(remarks);
        }
        drift.remarks = rendering.remarks.iter().cloned().chain(remarks).collect();
        Ok((drift, default.clone()))
    }
}
