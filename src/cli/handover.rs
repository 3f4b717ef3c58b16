//! `opless handover`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use opless_analysis::handover::{self, Batch, Handover, InHandover};
use opless_analysis::refusals;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::project::units::ROOT;
use opless_engine::project::{LedgerState, Project, UnitScope};
use opless_engine::render::{Options, Rendering};
use opless_io::files::Files;
use opless_io::request::{Purpose, Request};
use opless_io::upgrade;
use smol_str::SmolStr;

use super::cluster_flags::{Choice, ClusterFlags, Session};
use super::flags::Flags;
use super::progress::Progress;
use super::{Console, Exit, Format, render};

const EXAMPLES: &str = "Examples:
  opless handover
  opless handover --now";

/// Take the next step in moving manifests to another unit or sync object, so that none is deleted
///
/// The steps are mark, move and unmark. Commit each, and let it sync. Before the second and the
/// third, this reads the cluster; it exits with 1 if it must wait. It changes only your files.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct HandoverCommand {
    /// A folder with an opless.yaml
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
    /// Take all steps at once, and read no cluster. Only for a cluster that was never synced
    #[arg(long, conflicts_with_all = ["context", "from"])]
    now: bool,
    /// The output folder [default: the project's `output`]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    flags: Flags,
}

impl HandoverCommand {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let mut request = self.flags.request(Purpose::Write);
        request.overrides.output = self.output.clone();
        let project = request.load(std::slice::from_ref(&self.path), files)?;
        upgrade::require_current(&project, &request.next_step(&project, files))?;
        if project.ledger_state != LedgerState::Stored || !request.keeps_ledger(&project) {
            let error = Diagnostic::error(
                "there is no ledger that this run may change, so nothing can move",
            );
            return Err(error
                .hint("name a project's folder, and pass no flag that overrides it")
                .into());
        }
        let rendering = request.rendering(&project, files)?;
        let asked = handover::pending(&project, &rendering);
        let (request, project, rendering) =
            self.with_both_sides(&asked, (request, project, rendering), files)?;
        require_no_removals(&request, &project, &rendering, files)?;

        let asked = BTreeSet::from_iter(asked.into_iter().map(|it| it.key));
        let mut batches = handover::batches(handover::pending(&project, &rendering), &rendering);
        batches.retain(|batch| batch.manifests.iter().any(|it| asked.contains(&it.key)));
        if self.flags.unit.is_some() && batches.iter().any(|batch| batch.changes_sync_objects) {
            let error =
                Diagnostic::error("the units' own sync objects change, and do so all together");
            return Err(error.hint("leave out `--unit`").into());
        }
        let mut handover = Handover::new(&project, &rendering);
        if self.now {
            batches.into_iter().for_each(|batch| handover.finish_at_once(batch));
        } else {
            self.take_steps(&mut handover, batches, (&project, &rendering), files)?;
        }

        let changed = Project { ledger: Arc::new(handover.ledger.clone()), ..project.clone() };
        let after = request.rendering(&changed, files)?;
        require_no_removals(&request, &changed, &after, files)?;
        render::list_changes(console, &request.writer(&project, files).write(&after)?);
        match self.format {
            Format::Text => console.print(&handover::text(&handover))?,
            Format::Json => console.print_json(&handover::json(&handover))?,
        }
        Ok(if handover.waits() { Exit::Differences } else { Exit::Fine })
    }

    /// If flags narrow the run, widens it to all that the moves of `asked` touch: the other unit,
    /// the root, and the clusters that have the sync objects.
    fn with_both_sides(
        &self,
        asked: &[InHandover],
        (request, project, rendering): (Request, Project, Rendering),
        files: &Files,
    ) -> Result<(Request, Project, Rendering), Diagnostics> {
        let Options { cluster, clusters, unit, .. } = &request.options;
        if asked.is_empty() || (cluster.is_none() && clusters.is_none() && unit.is_none()) {
            return Ok((request, project, rendering));
        }
        let sides = || asked.iter().flat_map(|it| [&it.from, &it.to]);
        let mut settings = request.settings(std::slice::from_ref(&self.path), files)?;
        if let Some(selected) = settings.run.selected.clone() {
            let hubs = sides().filter_map(|side| Some(&side.object.as_ref()?.cluster));
            settings.narrow_to(hubs.chain(&*selected).cloned().collect());
        }
        if unit.is_some() {
            settings.run.units =
                Some(UnitScope::of(sides().map(|it| it.unit.clone()).chain([ROOT.into()])));
        }
        let options = Options { cluster: None, clusters: None, unit: None, ..request.options };
        let request = Request { options, ..request };
        let project = request.open(settings, files)?;
        let rendering = request.rendering(&project, files)?;
        Ok((request, project, rendering))
    }

    fn take_steps(
        &self,
        handover: &mut Handover,
        batches: Vec<Batch>,
        (project, rendering): (&Project, &Rendering),
        files: &Files,
    ) -> Result<(), Diagnostics> {
        let needed: BTreeSet<SmolStr> =
            batches.iter().flat_map(Batch::clusters_to_read).cloned().collect();
        if needed.is_empty() {
            return Ok(batches
                .into_iter()
                .try_for_each(|it| handover.step(it, &BTreeMap::new()))?);
        }
        let selected = self
            .flags
            .cluster
            .as_deref()
            .filter(|it| needed.iter().eq([project.settings.own_name(it)]));
        let (mut places, _) = self.clusters.places(&Choice {
            known: rendering
                .selection
                .clusters
                .iter()
                .chain(&needed)
                .map(SmolStr::as_str)
                .collect(),
            settings: &project.settings,
            selected,
            lack: "manifests",
            optional: &|_| true,
        })?;
        places.retain(|cluster, _| needed.contains(cluster));
        if let Some(cluster) = needed.iter().find(|cluster| !places.contains_key(*cluster)) {
            let error =
                Diagnostic::error(format!("nothing says where to read the cluster {cluster}"));
            let hint = format!(
                "pass `--context {cluster}=NAME` or `--from {cluster}=FILE`; or select others with `--cluster`"
            );
            return Err(error.hint(hint).into());
        }
        let session = Session::new()?;
        let progress = Progress::default();
        let readers =
            self.clusters.open_all(&places, &project.settings, &session, files, &progress)?;
        if !readers.errors.is_empty() {
            return Err(readers.errors);
        }
        let open = readers.by_cluster();
        Ok(batches.into_iter().try_for_each(|batch| handover.step(batch, &open))?)
    }
}

/// What awaits `prune` must go first, or the output would be written without it.
fn require_no_removals(
    request: &Request,
    project: &Project,
    rendering: &Rendering,
    files: &Files,
) -> Result<(), Diagnostics> {
    let errors = refusals::removals(project, rendering, &request.next_step(project, files));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
