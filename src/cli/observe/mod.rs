//! `opless observe`.

mod output;
mod schemas;
mod snapshots;
#[cfg(feature = "cluster")]
mod watch;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use opless_analysis::observe::{self, ObserveOptions, ObservedCluster, Observing};
use opless_data::diagnostic::{Diagnostic, Diagnostics, count, has_errors, make_strict, quote};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_data::yaml;
use opless_engine::project::{Project, Settings};
use opless_engine::render::{self, Prepared};
use opless_engine::snapshot::Observed;
use opless_io::files::Files;
use opless_io::history::History;
use opless_io::output::folder::Action;
use opless_io::request::Purpose;
use opless_io::writer::FileChange;
use opless_io::{load, threads, upgrade};
use serde_json::json;
use smol_str::SmolStr;

use self::snapshots::Snapshots;
use super::cluster_flags::{Choice, ClusterFlags, Session, servers};
use super::flags::Flags;
use super::progress::Progress;
use super::{Console, Exit, Format};

const ROLE: &str = "opless-observe";

const EXAMPLES: &str = "Examples:
  opless observe --rbac
  opless observe
  opless observe --clusters env=prod
  opless observe --context west=prod-west --context east=prod-east
  kubectl get services -A -o yaml | opless observe --from -
  opless observe --watch --exec 'git add -A && git commit -m \"Update the snapshot\" && git push'";

/// Write each cluster's snapshot: the facts that the templates look up
///
/// The first path under `observed` for each cluster is written, and only if it changes. If a
/// request fails, no file is; but in a project with `clusters`, those of the other clusters are.
/// The ledger follows the facts.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Observe {
    /// A folder with an opless.yaml, or files and folders of resources
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Keep every object of the kinds that the packs observe [default: only what templates look up]
    #[arg(long)]
    all: bool,
    /// Overwrite a snapshot that is damaged, or that was taken from another cluster
    #[arg(long)]
    replace: bool,
    /// Drop every last known fact, so that whatever rests on one is held
    #[arg(long, conflicts_with_all = ["rbac", "watch"])]
    forget: bool,
    /// Also update the output folder, for the selected clusters and for what their facts change in
    /// others; exits with 1 if the facts are written, but a cluster cannot be read or rendered
    #[arg(long, conflicts_with_all = ["rbac", "schemas"])]
    render: bool,
    /// Print the ClusterRole that observing needs, or with --only-namespaces the Roles, and read no
    /// cluster
    #[arg(long, conflicts_with_all = ["from", "replace", "watch"])]
    rbac: bool,
    /// With --rbac: the role's name [default: opless-observe, and then -NAME if the project has a
    /// `metadata.name`]
    #[arg(long, value_name = "NAME", requires = "rbac")]
    role_name: Option<String>,
    /// Save each cluster's own schemas as DIR/CLUSTER.yaml, for the setting `schemas`, and write no
    /// snapshot
    #[arg(long, value_name = "DIR", conflicts_with_all = ["from", "rbac", "replace", "watch"])]
    schemas: Option<PathBuf>,
    /// Keep running, and observe again after each change; SIGTERM or Ctrl-C ends it
    #[arg(long, conflicts_with = "from")]
    watch: bool,
    /// With --watch: run this in a shell after a snapshot changes, and again until it succeeds
    #[arg(long, value_name = "COMMAND", requires = "watch")]
    exec: Option<String>,
    /// With --watch: write no snapshot, and exit as soon as one would change
    #[arg(long, requires = "watch", conflicts_with_all = ["exec", "render"])]
    until_change: bool,
    /// With --watch: keep this file only while every cluster can be read, for a readiness probe
    #[arg(long, value_name = "FILE", requires = "watch")]
    ready_file: Option<PathBuf>,
    /// With --watch: read the project and the clusters at least this often
    #[arg(
        long,
        value_name = "SECONDS",
        default_value = "60",
        requires = "watch",
        value_parser = clap::value_parser!(u32).range(1..),
    )]
    interval: u32,
    /// The form of the report; with --watch, json prints a line for each round that changes
    /// something
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    flags: Flags,
}

/// One cluster's snapshot, after a round.
struct Written {
    cluster: SmolStr,
    /// The file's name in messages.
    name: String,
    action: Option<Action>,
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    snapshot: Node,
}

struct Round {
    files: Vec<Written>,
    ledger: Vec<FileChange>,
    /// What `--render` changed.
    output: Vec<FileChange>,
    waiting: usize,
    /// Whether the facts differ from those in the old snapshots.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    has_news: bool,
    /// Whether some of a fleet's clusters could not be read. Their errors are among the remarks.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    is_partial: bool,
    remarks: Diagnostics,
}

impl Observe {
    pub(super) fn run(mut self, console: &Console) -> Result<Exit, Diagnostics> {
        // A cluster's one snapshot serves all its units.
        self.flags.widen_unit(&self.paths, &console.files)?;
        if self.rbac {
            return self.print_role(console);
        }
        if let Some(folder) = &self.schemas {
            return self.save_schemas(folder, console);
        }
        if self.watch {
            #[cfg(feature = "cluster")]
            return watch::run(&self);
            #[cfg(not(feature = "cluster"))]
            return Err(super::cluster_flags::no_access().into());
        }
        let round = self.round(&Session::new()?, &console.files, self.replace);
        if self.format == Format::Json {
            console.print_json(&match &round {
                Ok(round) => round.json(console),
                Err(errors) => json!({"snapshots": [], "diagnostics": console.json(errors)}),
            })?;
        }
        let round = round?;
        if self.format == Format::Text {
            console.report(round.remarks.clone());
            round.list_changes(console);
        }
        Ok(match (has_errors(&round.remarks), self.render) {
            (false, _) => Exit::Fine,
            (true, true) => Exit::Differences,
            (true, false) => Exit::Error,
        })
    }

    fn print_role(&self, console: &Console) -> Result<Exit, Diagnostics> {
        let settings = self.flags.request(Purpose::Report).settings(&self.paths, &console.files)?;
        let name = self.role_name(&settings)?;
        let mut snapshots = Snapshots::read(&settings, &console.files)?;
        let (project, prepared) = self.load(settings, &mut snapshots, &console.files)?;
        let (roles, warning) =
            observe::roles(&project, &prepared, &name, &self.clusters.only_namespaces);
        console.report(warning.into_iter().collect());
        match (self.format, &roles[..]) {
            (Format::Text, _) => console
                .print(&roles.iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n"))?,
            (Format::Json, [role]) => console.print_json(&role.to_json())?,
            (Format::Json, _) => {
                console.print_json(&json!({"apiVersion": "v1", "kind": "List", "items": roles}))?
            }
        }
        Ok(Exit::Fine)
    }

    fn role_name(&self, settings: &Settings) -> Result<String, Diagnostic> {
        let (name, origin) = match (&self.role_name, settings.name.scalar_text()) {
            (Some(name), _) => (name.clone(), Origin::NONE),
            (None, Some(project)) => (format!("{ROLE}-{project}"), settings.name.origin),
            (None, None) => return Ok(ROLE.to_owned()),
        };
        // The API server's rule for the names of roles.
        if ["", ".", ".."].contains(&name.as_str()) || name.contains(['/', '%']) {
            let error = Diagnostic::error(format!("{} cannot be the name of a role", quote(&name)))
                .at(origin);
            return Err(error.hint("give `--role-name` a name without `/` or `%`"));
        }
        Ok(name)
    }

    /// The project with its old snapshots, which may be missing. It is an error unless every
    /// resource is valid.
    fn load(
        &self,
        mut settings: Settings,
        snapshots: &mut Snapshots,
        files: &Files,
    ) -> Result<(Project, Prepared), Diagnostics> {
        let mut observed = Observed::new(&snapshots.files(&|_| true)?, &settings.default_cluster)?;
        settings.run.replaced.extend(settings.observed.drain(..).map(|listed| listed.file.path));
        let project = load::project(settings, files)?;
        if project.each().any(|own| !project.settings.is_selected(own.name)) {
            snapshots.add_unselected(&project.settings, files);
            observed =
                Observed::new(&snapshots.files(&|_| true)?, &project.settings.default_cluster)?;
        }
        let project = Project { observed: Arc::new(observed), ..project };
        let prepared = render::prepare(&project, self.flags.allow_empty);
        if has_errors(&prepared.diagnostics) {
            Err(prepared.diagnostics)
        } else {
            Ok((project, prepared))
        }
    }

    /// Reads the project and the clusters, and only then writes the files that have changed.
    fn round(&self, session: &Session, files: &Files, replace: bool) -> Result<Round, Diagnostics> {
        let request = self.flags.request(Purpose::Write);
        let settings = request.settings(&self.paths, files)?;
        require_snapshot_paths(&settings)?;
        let mut snapshots = Snapshots::read(&settings, files)?;
        let (places, mut remarks) = self.clusters.places(&Choice {
            known: snapshots.own.keys().map(SmolStr::as_str).collect(),
            settings: &settings,
            selected: self.flags.cluster.as_deref(),
            lack: "path under `observed`",
            optional: &|_| false,
        })?;
        for (_, file) in
            snapshots.own.iter_mut().filter(|(cluster, _)| replace && places.contains_key(*cluster))
        {
            file.old = Ok(file.documents().to_vec());
        }
        let (project, prepared) = self.load(settings, &mut snapshots, files)?;
        let project = request.with_ledger(project, files)?;
        upgrade::require_current(&project, &request.next_step(&project, files))?;

        let progress = Progress::default();
        let readers =
            self.clusters.open_all(&places, &project.settings, session, files, &progress)?;
        progress.show(&format!("expanding {}", count(prepared.resources.len(), "resource")));
        let target = |(cluster, reader): (&SmolStr, _)| ObservedCluster {
            cluster: cluster.clone(),
            reader,
            old: snapshots.own[cluster].documents(),
        };
        let mut targets: Vec<ObservedCluster> =
            readers.by_cluster().into_iter().map(target).collect();
        let observing = Observing {
            project: &project,
            prepared: &prepared,
            rendering: &request.options(&project),
            history: &History::new(&request, &project, files),
            options: ObserveOptions { all: self.all, replace, forget: self.forget },
        };
        let mut errors = readers.errors.clone();
        // When a cluster fails, the others start again: what they look up in it must come from its
        // old snapshot.
        let observation = loop {
            session.forget();
            let read: BTreeSet<&str> =
                targets.iter().map(|target| target.cluster.as_str()).collect();
            let others = snapshots.files(&|cluster| !read.contains(cluster))?;
            let failure = match threads::for_clusters(servers(&places), || {
                observing.observe(&targets, &others)
            }) {
                Ok(observation) => break observation,
                Err(failure) => failure,
            };
            errors.extend(failure.errors);
            targets.retain(|target| !failure.clusters.contains(&target.cluster));
            if failure.clusters.is_empty() || targets.is_empty() {
                return Err(errors);
            }
        };
        let is_partial = !errors.is_empty();
        remarks.extend(errors.into_iter().chain(observation.remarks));
        self.make_strict(&mut remarks, observation.waiting);
        let has_news = (targets.iter().zip(&observation.snapshots))
            .any(|(target, new)| target.old != std::slice::from_ref(new));
        let due = if self.render {
            self.due_renders(&observation.reached, &mut remarks, files)
        } else {
            Vec::new()
        };

        // The ledger goes first: once a snapshot is replaced, nothing has the facts that a hold is
        // made from.
        let ledger = if self.until_change || request.overrides.change_the_project() {
            Vec::new()
        } else {
            request.require_pages(&project, &observation.ledger, false, files)?;
            request.writer(&project, files).write_ledger(&observation.ledger)?
        };
        let write = |(target, snapshot): (&ObservedCluster, Node)| {
            let file = &snapshots.own[&target.cluster];
            let action = if self.until_change { None } else { file.write(&snapshot, files)? };
            Ok(Written {
                cluster: target.cluster.clone(),
                name: files.name(&file.path),
                action,
                snapshot,
            })
        };
        let written = targets
            .iter()
            .zip(observation.snapshots)
            .map(write)
            .collect::<Result<_, Diagnostic>>()?;
        let output = self.write_output(&due, &mut remarks, files)?;
        let waiting = observation.waiting;
        Ok(Round { files: written, ledger, output, waiting, has_news, is_partial, remarks })
    }

    fn make_strict(&self, remarks: &mut Diagnostics, waiting: usize) {
        if !self.flags.strict {
            return;
        }
        make_strict(remarks);
        if waiting > 0 {
            let error = Diagnostic::error(format!("{} waiting", count(waiting, "resource")));
            remarks.push(
                error.hint("with `--strict`, nothing may wait; `opless status` says why they do"),
            );
        }
    }
}

fn require_snapshot_paths(settings: &Settings) -> Result<(), Diagnostic> {
    if !settings.observed.is_empty() {
        return Ok(());
    }
    let hint = match settings.fleet.unnamed() {
        Some(_) => "add `observed: [observed.yaml]` to opless.yaml, or pass `--observed PATH`",
        None => "give each of the `clusters` a file, as in `observed: [observed/NAME.yaml]`",
    };
    Err(Diagnostic::error("the project names no snapshot to write").hint(hint))
}

impl Round {
    /// The name of each file that has changed, after what was done to it.
    fn changed(&self) -> impl Iterator<Item = (Action, &String)> {
        let snapshots = self.files.iter().filter_map(|file| Some((file.action?, &file.name)));
        let others = self.ledger.iter().chain(&self.output);
        snapshots.chain(others.map(|change| (change.action, &change.path)))
    }

    fn list_changes(&self, console: &Console) {
        for (action, name) in self.changed() {
            console.say(&format!("{} {name}", action.past_tense()));
        }
        if self.waiting > 0 && self.changed().next().is_some() {
            console.say(&format!(
                "{} waiting; `opless status` says why",
                count(self.waiting, "resource")
            ));
        }
    }

    fn json(&self, console: &Console) -> serde_json::Value {
        let snapshot = |file: &Written| {
            json!({
                "cluster": *file.cluster,
                "file": file.name,
                "result": file.action.map_or("unchanged", Action::past_tense),
            })
        };
        let page = |change: &FileChange| {
            json!({
                "file": change.path,
                "result": change.action.past_tense(),
            })
        };
        let mut report = json!({
            "snapshots": self.files.iter().map(snapshot).collect::<Vec<_>>(),
            "ledger": self.ledger.iter().map(page).collect::<Vec<_>>(),
            "waiting": self.waiting,
            "diagnostics": console.json(&self.remarks),
        });
        if !self.output.is_empty() {
            report["output"] = self.output.iter().map(page).collect();
        }
        report
    }
}
