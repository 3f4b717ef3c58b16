//! What to render and how. The command line, the Argo CD plugin and the library each fill one in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opless_analysis::next_step::NextStep;
use opless_analysis::refusals;
use opless_data::diagnostic::{self, Diagnostic, Diagnostics, Severity, has_errors};
use opless_data::node::Node;
use opless_data::words::shell_word;
use opless_engine::ledger::{Ledger, Page, ROOT};
use opless_engine::project::paths::SnapshotPath;
use opless_engine::project::{LedgerState, Project, Settings, UnitScope};
use opless_engine::render::{self, Options, Rendering};
use smol_str::SmolStr;

use super::files::{Files, STDIN};
use super::history::History;
use super::ledger::{self, LedgerFolder};
use super::load::{self, Overrides};
use super::output::folder::Folder;
use super::upgrade;
use super::writer::Writer;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub overrides: Overrides,
    pub options: Options,
    pub purpose: Purpose,
    /// Passes what the ledger refuses.
    pub allow_prune: bool,
}

/// What the manifests are for.
///
/// | Purpose | Writes the ledger | Reads git's history | What the ledger lacks | A removal |
/// |---|---|---|---|---|
/// | `Report` | No | Yes | Passes | A warning |
/// | `Base`, `Case` | No | No | Passes | An error |
/// | `Check` | Only compares | Yes | A difference | An error |
/// | `Write`, `Print` | Yes | Yes | Is recorded | An error |
/// | `Locked`, `Plugin` | No | No | An error | An error |
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Purpose {
    /// A report, such as `status`. What the ledger refuses is only a warning.
    #[default]
    Report,
    /// The other side of a change, or an earlier commit.
    Base,
    /// A case of `opless test`.
    Case,
    /// To see whether the ledger and the output folder are up to date.
    Check,
    /// To write the ledger and the output folder. It starts a ledger if there is none.
    Write,
    /// A stream. It writes the ledger if there is one, and if no flag changes the project.
    Print,
    /// Output that writes no ledger, and so may give nothing that the ledger lacks.
    Locked,
    /// The same, for Argo CD, which must have a ledger.
    Plugin,
}

impl Request {
    pub fn of_base() -> Request {
        Request { purpose: Purpose::Base, ..Request::default() }
    }

    /// Reads the project at `paths`.
    pub fn load(&self, paths: &[PathBuf], files: &Files) -> Result<Project, Diagnostics> {
        self.open(self.settings(paths, files)?, files)
    }

    pub fn settings(&self, paths: &[PathBuf], files: &Files) -> Result<Settings, Diagnostics> {
        if paths.len() < 2 && !matches!(self.purpose, Purpose::Base | Purpose::Case) {
            let path = paths.first().map_or(Path::new("."), PathBuf::as_path);
            load::refuse_lone_unit(&files.base.join(path), files)?;
        }
        self.apply(load::settings(paths, &Overrides::default(), files)?, files)
    }

    /// `settings` with the flags applied, and a fleet narrowed to the clusters that they select.
    pub fn apply(&self, settings: Settings, files: &Files) -> Result<Settings, Diagnostics> {
        let mut settings = self.overrides.apply(settings, files)?;
        if self.purpose == Purpose::Base {
            settings.run.is_base = true;
            settings.run.images = Node::default();
        }
        settings.select(self.options.cluster.as_deref(), self.options.clusters.as_deref())?;
        settings.run.units = self.options.unit.clone().map(|unit| UnitScope::of([unit]));
        let selected =
            if self.overrides.observed.is_empty() { None } else { settings.only_selected() };
        let owner = |path: &SnapshotPath| {
            path.cluster.as_deref().map(|name| settings.own_name(name).into()).or(selected.cloned())
        };
        settings.observed = settings
            .observed
            .iter()
            .map(|path| SnapshotPath { cluster: owner(path), ..path.clone() })
            .collect();
        Ok(settings)
    }

    /// Reads the project that has `settings`.
    pub fn open(&self, settings: Settings, files: &Files) -> Result<Project, Diagnostics> {
        self.with_ledger(load::project(settings, files)?, files)
    }

    /// Reads the project that has `settings`, and gives it to `render`.
    ///
    /// If a unit is selected, that is first tried with a glimpse of the others. That gives the
    /// unit's own manifests. If something fails or the ledger changes, all units are read, and the
    /// order and the unit's sync object are made anew too.
    pub fn open_and_render(
        &self,
        settings: Settings,
        files: &Files,
        render: impl Fn(&Project) -> Result<Rendering, Diagnostics>,
    ) -> Result<(Project, Rendering), Diagnostics> {
        let open_and_render = |settings| {
            let project = self.open(settings, files)?;
            render(&project).map(|rendering| (project, rendering))
        };
        if self.options.unit.is_some() && settings.run.preview.is_none() {
            let mut quick = settings.clone();
            quick.run.units.iter_mut().for_each(|scope| scope.is_glimpse = true);
            if let Ok((project, rendering)) = open_and_render(quick)
                && (!project.settings.is_glimpse() || is_as_recorded(&project, &rendering))
            {
                return Ok((project, rendering));
            }
        }
        open_and_render(settings)
    }

    /// `project` as it was read, with the ledger that counts for this request.
    pub fn with_ledger(&self, mut project: Project, files: &Files) -> Result<Project, Diagnostics> {
        if project.ledger_state == LedgerState::Absent {
            self.require_committed(&project, &|_| true, files)?;
        }
        project.settings.is_outdated |= project.observed.is_outdated;
        let folder = self.folder(&project, files);
        if let Some(ledger) = upgrade::remembered(&project, &self.options, folder.as_ref(), files)?
        {
            project.ledger = Arc::new(ledger);
            project.settings.is_outdated = true;
            if project.ledger_state == LedgerState::Absent {
                project.ledger_state = LedgerState::Converted;
            }
        }
        if let Some(preview) = &project.settings.run.preview {
            refusals::of_preview(&project, preview)?;
            project.ledger = Arc::default();
            project.ledger_state = LedgerState::Absent;
        }
        Ok(project)
    }

    /// An error if the page of a cluster that `is_missing` takes was deleted.
    fn require_committed(
        &self,
        project: &Project,
        is_missing: &dyn Fn(&str) -> bool,
        files: &Files,
    ) -> Result<(), Diagnostic> {
        match LedgerFolder::of(&project.settings, files) {
            Some(folder) if self.may_ask_git() => folder.require_committed(&|it| is_missing(it)),
            _ => Ok(()),
        }
    }

    fn may_ask_git(&self) -> bool {
        !matches!(self.purpose, Purpose::Base | Purpose::Case | Purpose::Plugin)
    }

    /// An error if `new` starts a page that was deleted, or that may lie in another place or under
    /// the cluster's old name. `refuses_removals` is whether the run fails for a cluster that has
    /// left the project.
    pub fn require_pages(
        &self,
        project: &Project,
        new: &Ledger,
        refuses_removals: bool,
        files: &Files,
    ) -> Result<(), Diagnostic> {
        let is_missing = |cluster: &str| {
            new.pages.contains_key(cluster) && !project.ledger.pages.contains_key(cluster)
        };
        if let Some(folder) = LedgerFolder::of(&project.settings, files)
            && project
                .ledger
                .pages
                .iter()
                .any(|(cluster, old)| may_start_a_file(old, new.pages.get(cluster)))
            && self.may_ask_git()
        {
            folder.require_committed_files(&ledger::changes(project, &project.ledger, new))?;
        }
        let started = new.pages.keys().find(|cluster| is_missing(cluster));
        let (Some(started), Some(folder)) = (started, LedgerFolder::of(&project.settings, files))
        else {
            return Ok(());
        };
        if project.ledger_state != LedgerState::Stored {
            let may_have_moved = self.keeps_ledger(project) && project.settings.root.is_some();
            return if may_have_moved { folder.require_none_left_behind(new) } else { Ok(()) };
        }
        self.require_committed(project, &is_missing, files)?;
        if !refuses_removals && self.keeps_ledger(project) && project.describes(started) {
            folder.require_described(project, started, &self.next_step(project, files))?;
        }
        Ok(())
    }

    /// The project's output folder, if it has one.
    pub fn folder<'a>(&'a self, project: &'a Project, files: &'a Files) -> Option<Folder<'a>> {
        let settings = &project.settings;
        Some(Folder {
            root: settings.output.as_deref()?,
            cluster: self.options.cluster.as_deref().map(|name| settings.own_name(name)),
            among: settings.run.selected.as_deref(),
            units: settings.run.units.as_ref(),
            tool: settings.sync.tool,
            project: settings.root.as_deref(),
            notice: settings.wait_notice.is_in_folder().then_some(project),
            files,
        })
    }

    /// Whether git's history may give the content of a held manifest. What writes no ledger depends
    /// on the files alone.
    pub fn reads_history(&self) -> bool {
        matches!(self.purpose, Purpose::Report | Purpose::Check | Purpose::Write | Purpose::Print)
    }

    /// Whether the ledger on disk should be as this request's rendering has it.
    pub fn keeps_ledger(&self, project: &Project) -> bool {
        let settings = &project.settings;
        let is_own = !self.overrides.change_the_project();
        let is_stored = project.ledger_state == LedgerState::Stored;
        let keeps = match self.purpose {
            Purpose::Write => is_own || settings.output.is_some(),
            Purpose::Check => (is_own && is_stored) || settings.output.is_some(),
            Purpose::Print => is_own && is_stored,
            _ => false,
        };
        keeps && settings.ledger.is_some() && !project.is_outdated()
    }

    /// The options of the engine for `project`.
    pub fn options(&self, project: &Project) -> Options {
        let keeps_ledger = self.keeps_ledger(project);
        let is_stored = project.ledger_state == LedgerState::Stored;
        // A cluster that has left the project has no objects. It is selected to prune it.
        let has_left = project.settings.only_selected().is_some_and(|it| !project.describes(it));
        let is_own_use = matches!(self.purpose, Purpose::Report | Purpose::Check | Purpose::Write);
        Options {
            allow_empty: self.options.allow_empty || (has_left && is_own_use),
            has_ledger: keeps_ledger || project.ledger_state != LedgerState::Absent,
            adds_markers: (keeps_ledger || is_stored) && self.purpose != Purpose::Case,
            lets_waits_be: self.purpose == Purpose::Plugin,
            ..self.options.clone()
        }
    }

    /// Renders `project`, whatever the ledger refuses.
    pub fn rendering(&self, project: &Project, files: &Files) -> Result<Rendering, Diagnostics> {
        let history = History::new(self, project, files);
        let mut rendering = render::render(project, &self.options(project), &history)?;
        let ledger = &mut rendering.settlement.ledger;
        let sees_all_clusters = project.settings.run.selected.is_none();
        self.require_pages(project, ledger, sees_all_clusters, files)?;
        // Such a copy would carry this run's flags into output that is made without them.
        // With no project file, the ledger belongs to one folder and its flags.
        if self.overrides.change_templates() && project.settings.root.is_some() {
            ledger.drop_copies_not_in(&project.ledger);
        }
        Ok(rendering)
    }

    /// Renders `project`. What the ledger refuses is an error, unless the purpose or a flag passes
    /// it.
    pub fn render(&self, project: &Project, files: &Files) -> Result<Rendering, Diagnostics> {
        let mut rendering = self.rendering(project, files)?;
        if self.purpose == Purpose::Plugin {
            rendering.settlement.leave_secrets_live();
        }
        let severity = match self.purpose {
            _ if self.allow_prune => Severity::Note,
            Purpose::Report if !self.options.strict => Severity::Warning,
            _ => Severity::Error,
        };
        let refusals = self.refusals(project, &rendering, files);
        rendering
            .remarks
            .extend(refusals.into_iter().map(|refusal| Diagnostic { severity, ..refusal }));
        if has_errors(&rendering.remarks) {
            rendering.remarks.retain(|remark| remark.severity != Severity::Note);
            diagnostic::tidy(&mut rendering.remarks, &files.sources);
            return Err(rendering.remarks);
        }
        rendering.remarks.extend(refusals::held_until_prune(
            project,
            &rendering,
            &self.next_step(project, files),
        ));
        if let Some(folder) = self.folder(project, files) {
            rendering.remarks.extend(folder.notes(&rendering));
        }
        diagnostic::tidy(&mut rendering.remarks, &files.sources);
        Ok(rendering)
    }

    /// The errors that keep the manifests of `rendering` from going out.
    pub fn refusals(&self, project: &Project, rendering: &Rendering, files: &Files) -> Diagnostics {
        let next = &self.next_step(project, files);
        let is_locked = matches!(self.purpose, Purpose::Locked | Purpose::Plugin);
        if project.settings.run.preview.is_some() {
            return Vec::new();
        }
        if !self.options(project).has_ledger {
            return match self.purpose {
                Purpose::Plugin => vec![refusals::no_ledger(next)],
                Purpose::Print | Purpose::Locked => {
                    refusals::waits_without_ledger(project, rendering, next)
                }
                _ => Vec::new(),
            };
        }
        let mut errors = refusals::removals(project, rendering, next);
        errors.extend(refusals::moves(project, rendering, next));
        if is_locked {
            errors.extend(refusals::unrecorded(project, rendering, next));
        }
        if self.purpose == Purpose::Plugin
            && self.overrides.change_the_project()
            && !errors.is_empty()
        {
            // The others ask for `prune` or `check --fix`, and neither sees a parameter.
            errors = vec![refusals::by_parameters(rendering)];
        }
        if (is_locked || self.purpose == Purpose::Print) && self.overrides.change_templates() {
            errors.extend(refusals::held_without_overrides(project, rendering));
        }
        errors.extend(refusals::gated_without_images(project, rendering));
        errors
    }

    /// How to call opless again, for the same project and clusters.
    pub fn next_step(&self, project: &Project, files: &Files) -> NextStep {
        let paths = project.settings.paths().into_iter().map(|path| {
            if path == Path::new(STDIN) { STDIN.to_owned() } else { files.name(&path) }
        });
        let mut words: Vec<String> = paths.filter(|path| path != ".").collect();
        let Overrides { observed, packs, set, images, namespace, output, .. } = &self.overrides;
        let mut add = |flag: &str, value: &str| words.extend([flag.to_owned(), value.to_owned()]);
        // Flags reach the ledger only together with the folder that they were used for.
        if let Some(output) = output.as_deref().filter(|output| *output != Path::new("-")) {
            add("-o", &files.name(output));
        }
        if self.purpose != Purpose::Print
            && self.purpose != Purpose::Plugin
            && project.settings.output.is_some()
        {
            observed.iter().for_each(|value| add("--observed", value));
            packs.iter().for_each(|value| add("--packs", value));
            set.iter().for_each(|value| add("--set", value));
            images.iter().for_each(|value| add("--image", value));
            namespace.iter().for_each(|value| add("--namespace", value));
        }
        let Options { cluster, clusters, .. } = &self.options;
        let is_the_only = |name: &SmolStr| {
            project.settings.fleet.unnamed() == Some(name)
                && project.ledger.pages.keys().all(|it| it == name)
        };
        let by_name = cluster
            .iter()
            .filter(|name| !is_the_only(name))
            .map(|name| format!(" --cluster {}", shell_word(name)));
        NextStep {
            project: words.iter().map(|word| format!(" {}", shell_word(word))).collect(),
            clusters: by_name
                .chain(
                    clusters.iter().map(|selector| format!(" --clusters {}", shell_word(selector))),
                )
                .collect(),
            unit: self
                .options
                .unit
                .iter()
                .map(|it| format!(" --unit {}", shell_word(it)))
                .collect(),
            is_outdated: project.is_outdated(),
            may_allow: !matches!(self.purpose, Purpose::Plugin | Purpose::Case),
            has_place_for_ledger: project.settings.ledger.is_some(),
        }
    }

    /// What writes the ledger, if this request keeps it, and the output folder, if there is one.
    pub fn writer<'a>(&'a self, project: &'a Project, files: &'a Files) -> Writer<'a> {
        let stored = self.keeps_ledger(project).then_some(&*project.ledger);
        Writer {
            project,
            overrides: &self.overrides,
            files,
            stored,
            folder: self.folder(project, files),
        }
    }
}

fn is_as_recorded(project: &Project, rendering: &Rendering) -> bool {
    let settlement = &rendering.settlement;
    let empty = Page::default();
    let is_stored = |(cluster, page)| project.ledger.pages.get(cluster).unwrap_or(&empty) == page;
    settlement.refused_clusters().is_empty() && settlement.ledger.pages.iter().all(is_stored)
}

/// Whether the cluster of `old` has units, and may lack one of the files that `new` needs.
fn may_start_a_file(old: &Page, new: Option<&Page>) -> bool {
    new.is_some_and(|new| {
        new.units.keys().any(|unit| !old.units.contains_key(unit))
            || (!old.units.is_empty() && new.has_entries_in(ROOT) && !old.has_entries_in(ROOT))
    })
}
