//! `opless prune`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use opless_analysis::prune::{self, PruneScope, Pruning, Timing};
use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity};
use opless_engine::project::{LedgerState, Project};
use opless_engine::render::Rendering;
use opless_io::request::{Purpose, Request};
use opless_io::upgrade;

use super::base::Base;
use super::flags::Flags;
use super::{Console, Exit, Format, render};

const EXAMPLES: &str = "Examples:
  opless prune
  opless prune --all
  opless prune --later";

/// Take out of the ledger the manifests that nothing gives any more, and write the output folder
///
/// With no names, it takes out what `opless render` lists, except what is protected. Exits
/// with 1 if a render is still refused afterwards.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Prune {
    /// The project's folder or its resources [default: .]; then the manifests to take out, which
    /// may be protected or held
    #[arg(value_name = "[PATH] KIND/[NAMESPACE/]NAME")]
    arguments: Vec<String>,

    /// Take out all that `opless render` lists, also what is protected
    #[arg(long)]
    all: bool,

    /// Take them out even though a new resource, which may replace them, still waits. It also ends
    /// a hold by `--later`
    #[arg(long)]
    now: bool,

    /// Hold them until the new resources that wait have finished
    #[arg(long, conflicts_with = "now")]
    later: bool,

    /// Confirm the removal of a manifest that this revision's ledger has, and that is gone already
    #[arg(long, value_name = "REV|DIR", conflicts_with = "later")]
    base: Option<String>,

    /// The output folder [default: the project's `output`]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    #[command(flatten)]
    flags: Flags,
}

impl Prune {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let (paths, names) = self.paths_and_names()?;
        let mut request = self.flags.request(Purpose::Write);
        request.overrides.output = self.output.clone();
        let project = request.load(&paths, files)?;
        let next = request.next_step(&project, files);
        upgrade::require_current(&project, &next)?;
        require_ledger(&request, &project)?;

        let before = request.rendering(&project, files)?;
        let mut pruning = Pruning::new(&project, &before);
        match &self.base {
            Some(name) => {
                let base = Base {
                    name,
                    paths: &paths,
                    request: &request,
                    cluster: None,
                    new: (&project, &before),
                };
                let ledger = base.find(console)?.map(|found| found.ledger).unwrap_or_default();
                pruning.confirm(&ledger, base.departed(&ledger), names)?;
            }
            None => pruning.choose(&project, &before, &self.scope(names), self.timing(), &next)?,
        }

        // What is left for another `prune` keeps its file.
        request.options.keeps_listed_files = true;
        let pruned = Project { ledger: Arc::new(pruning.ledger.clone()), ..project.clone() };
        let after = request.rendering(&pruned, files)?;
        pruning.check(&project, &after)?;
        render::list_changes(
            console,
            &request.writer(&project, files).write_unless_layer_lost(&after)?,
        );
        self.report(&pruning, &project, &after, console)?;
        let left = request.refusals(&pruned, &after, files);
        if left.is_empty() {
            return Ok(Exit::Fine);
        }
        let warning = |refusal| Diagnostic { severity: Severity::Warning, ..refusal };
        console.report(left.into_iter().map(warning).collect());
        Ok(Exit::Differences)
    }

    /// The arguments that exist on disk are paths, up to the first that does not.
    fn paths_and_names(&self) -> Result<(Vec<PathBuf>, &[String]), Diagnostic> {
        let count =
            self.arguments.iter().take_while(|argument| Path::new(argument).exists()).count();
        let (paths, names) = self.arguments.split_at(count);
        if self.all && !names.is_empty() {
            return Err(
                Diagnostic::error("`--all` takes no names").hint("leave out one or the other")
            );
        } else if self.base.is_some() && !self.all && names.is_empty() {
            let error = Diagnostic::error("`--base` needs the names of the manifests, or `--all`");
            return Err(error.hint("`opless check --base` lists them"));
        }
        let paths = if paths.is_empty() {
            vec![".".into()]
        } else {
            paths.iter().map(PathBuf::from).collect()
        };
        Ok((paths, names))
    }

    fn scope<'a>(&self, names: &'a [String]) -> PruneScope<'a> {
        match names {
            [] if self.all => PruneScope::All,
            [] => PruneScope::Unprotected,
            names => PruneScope::Named(names),
        }
    }

    fn timing(&self) -> Timing {
        match (self.now, self.later) {
            (true, _) => Timing::Now,
            (_, true) => Timing::Later,
            _ => Timing::Unstated,
        }
    }

    fn report(
        &self,
        pruning: &Pruning,
        project: &Project,
        after: &Rendering,
        console: &Console,
    ) -> Result<(), Diagnostic> {
        match self.format {
            Format::Text => console.print(&prune::text(pruning, project, after)),
            Format::Json => console.print_json(&prune::json(pruning, project, after)),
        }
    }
}

fn require_ledger(request: &Request, project: &Project) -> Result<(), Diagnostic> {
    if project.ledger_state != LedgerState::Stored {
        let error = Diagnostic::error("there is no ledger to take anything out of");
        return Err(error.hint(
            "name the project's folder; or with no opless.yaml, pass the output folder with `-o`",
        ));
    } else if !request.keeps_ledger(project) {
        let error = Diagnostic::error("flags that override the project do not reach its ledger");
        return Err(
            error.hint("leave them out, or pass the output folder that they are for with `-o`")
        );
    }
    Ok(())
}
