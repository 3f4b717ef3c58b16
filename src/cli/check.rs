//! `opless check`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use opless_data::diagnostic::{self, Diagnostic, Diagnostics, Severity, count};
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_io::files::Files;
use opless_io::request::{Purpose, Request};
use opless_io::writer::FileChange;
use opless_io::{tracked, upgrade};
use serde_json::json;

use super::base::Base;
use super::console::annotations::{Annotations, Form};
use super::flags::Flags;
use super::{Console, Exit, change, projects, stale};

/// Render without output, and say whether the ledger and the output folder are up to date
///
/// Exits with 1 if a file is stale, also after --fix has rewritten it, so that a commit hook fails.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless check\n  opless check --strict --format json\n  opless check \
         --recursive"
)]
pub struct Check {
    /// A folder with an opless.yaml, or files and folders of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The folder to compare with; - for none [default: the project's `output`]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also judge the change from this git revision or folder: immutable fields, rules that read
    /// `oldSelf`, and what left the ledger
    #[arg(long, value_name = "REV|DIR")]
    base: Option<String>,
    /// Check every project at or below PATH
    #[arg(long, short, conflicts_with_all = ["output", "observed", "cluster", "clusters", "unit"])]
    recursive: bool,
    /// Rewrite what is stale, and start a ledger if there is none
    #[arg(long)]
    fix: bool,
    /// Also exit with 1 if git does not track a file of the ledger, the folder, opless.lock or
    /// opless-packs/, so that a commit would lack it
    #[arg(long)]
    tracked: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Form,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Default)]
struct Findings {
    remarks: Diagnostics,
    /// Each stale file.
    changes: Vec<FileChange>,
    /// The changes as text, if the report shows them.
    diff: String,
    /// The files that git does not track.
    untracked: Vec<String>,
}

impl Check {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let findings = if self.recursive {
            self.of_each_project(console)
        } else {
            self.findings(&self.paths, self.base.as_deref(), console)
        };
        if self.format == Form::Json {
            let (diagnostics, changes) = findings
                .as_ref()
                .map_or_else(|errors| (errors, &[][..]), |found| (&found.remarks, &found.changes));
            let changes = changes.iter().map(|change| {
                json!({
                    "file": change.path,
                    "action": format!("{:?}", change.action).to_lowercase(),
                })
            });
            console.print_json(&json!({
                "diagnostics": console.json(diagnostics),
                "changes": changes.collect::<Vec<_>>(),
            }))?;
        }
        self.annotations(&findings).print(self.format, console)?;
        let Findings { remarks, changes, diff, untracked } = findings?;
        let has_errors = diagnostic::has_errors(&remarks);
        if matches!(self.format, Form::Text | Form::Github) {
            console.report(remarks);
            console.print(&diff)?;
        }
        if has_errors {
            console.say("some projects have errors");
            return Ok(Exit::Error);
        } else if changes.is_empty() {
            for file in &untracked {
                console.say(&format!("git does not track {file}"));
            }
            if !untracked.is_empty() {
                console.say("run `git add` on each, and change any ignore rule that matches one");
            }
            return Ok(if untracked.is_empty() { Exit::Fine } else { Exit::Differences });
        }
        console.say(&match (count(changes.len(), "file"), self.fix) {
            (files, true) => format!("rewrote {files}; add the changes and commit again"),
            (files, false) => format!("stale: {files}; run `opless check --fix`"),
        });
        Ok(Exit::Differences)
    }

    fn annotations<'a>(&'a self, findings: &'a Result<Findings, Diagnostics>) -> Annotations<'a> {
        let mut files = Vec::new();
        let diagnostics = findings.as_ref().map_or_else(|errors| errors, |found| &found.remarks);
        if let Ok(Findings { changes, untracked, .. }) = findings {
            files.extend(changes.iter().map(|it| {
                (it.path.clone(), format!("{} is stale; run `opless check --fix`", it.path))
            }));
            files.extend(
                untracked.iter().map(|name| (name.clone(), format!("git does not track {name}"))),
            );
        }
        Annotations { command: "check", paths: &self.paths, diagnostics, files }
    }

    /// An error in one project does not hide what the others have.
    fn of_each_project(&self, console: &Console) -> Result<Findings, Diagnostics> {
        let files = &console.files;
        let mut all = Findings::default();
        let found = projects::below(&self.paths, files)?;
        if found.is_empty() {
            let error = Diagnostic::error(format!(
                "there is no project at or below {}",
                files.name(&self.paths[0])
            ));
            return Err(error.hint("a project is a folder with an opless.yaml").into());
        }
        for projects::FoundProject { folder, .. } in &found {
            // A folder that is the base takes the place of PATH, and a project that it lacks is
            // new.
            let base = self.base.as_ref().and_then(|base| {
                if Path::new(base).exists() {
                    let theirs = Path::new(base)
                        .join(self.paths.iter().find_map(|it| folder.strip_prefix(it).ok())?);
                    theirs.exists().then(|| theirs.to_string_lossy().into_owned())
                } else {
                    Some(base.clone())
                }
            });
            let own = self.findings(std::slice::from_ref(folder), base.as_deref(), console);
            let own = own.unwrap_or_else(|remarks| Findings { remarks, ..Findings::default() });
            let verdict = match own.changes.len() {
                _ if diagnostic::has_errors(&own.remarks) => "has errors",
                0 => "is fine",
                _ => "is stale",
            };
            console.say(&format!("{} {verdict}", files.name(folder)));
            all.remarks.extend(own.remarks);
            all.changes.extend(own.changes);
            all.diff += &own.diff;
            all.untracked.extend(own.untracked);
        }
        Ok(all)
    }

    fn findings(
        &self,
        paths: &[PathBuf],
        base: Option<&str>,
        console: &Console,
    ) -> Result<Findings, Diagnostics> {
        let files = &console.files;
        let mut request =
            self.flags.request(if self.fix { Purpose::Write } else { Purpose::Check });
        request.options.text_only = base.is_none();
        request.overrides.output = self.output.clone();
        let settings = request.settings(paths, files)?;
        let render = |project: &Project| {
            if self.fix {
                self.require_something_to_fix(&request, project, files)?;
            }
            request.render(project, files)
        };
        // To compare two ledgers takes all of each.
        let (project, mut rendering) = if base.is_some() {
            let project = request.open(settings, files)?;
            render(&project).map(|rendering| (project, rendering))?
        } else {
            request.open_and_render(settings, files, render)?
        };
        if project.settings.root.is_none() && !self.flags.allow_empty {
            projects::passed_over(paths, &rendering, files).map_or(Ok(()), Err)?;
        }
        if let Some(name) = base {
            rendering = self.judge_change(name, paths, &request, &project, rendering, console)?;
        }
        let writer = request.writer(&project, files);
        let changes = if self.fix { writer.write(&rendering)? } else { writer.plan(&rendering)? };
        if self.fix {
            super::render::list_changes(console, &changes);
        }
        let mut diff = String::new();
        if !self.fix && self.format == Form::Text {
            diff.extend(changes.iter().map(|change| stale::unified(change, &project)));
        }
        let untracked =
            if self.tracked { tracked::missing(&project.settings, files)? } else { Vec::new() };
        let mut remarks = std::mem::take(&mut rendering.remarks);
        remarks.extend(
            upgrade::require_current(&project, &request.next_step(&project, files))
                .err()
                .map(|error| Diagnostic { severity: Severity::Note, ..error }),
        );
        // As in `render`: the process is about to end.
        if !self.recursive {
            std::mem::forget((project, rendering));
        }
        Ok(Findings { remarks, changes, diff, untracked })
    }

    fn require_something_to_fix(
        &self,
        request: &Request,
        project: &Project,
        files: &Files,
    ) -> Result<(), Diagnostic> {
        upgrade::require_current(project, &request.next_step(project, files))?;
        if request.keeps_ledger(project) || self.recursive {
            return Ok(());
        }
        let error = Diagnostic::error(
            "there is no output folder for `--fix` to rewrite, and no ledger that it may",
        );
        Err(error.hint(
            "pass `-o DIR`; or name a folder with an opless.yaml, and override nothing of it",
        ))
    }

    /// `new`, with the remarks on its change from the base `name`.
    fn judge_change(
        &self,
        name: &str,
        paths: &[PathBuf],
        request: &Request,
        project: &Project,
        mut new: Rendering,
        console: &Console,
    ) -> Result<Rendering, Diagnostics> {
        let judge = |new: (&Project, &Rendering)| {
            change::judge(&Base { name, paths, request, cluster: None, new }, console)
        };
        let mut judgement = judge((project, &new))?;
        if self.fix && !judgement.newer_outputs.is_empty() {
            let repaired = Project {
                ledger: Arc::new(judgement.repaired(&project.ledger)),
                ..project.clone()
            };
            new = request.render(&repaired, &console.files)?;
            judgement = judge((&repaired, &new))?;
        }
        new.remarks.append(&mut judgement.diagnostics);
        if self.flags.strict {
            diagnostic::make_strict(&mut new.remarks);
        }
        diagnostic::tidy(&mut new.remarks, &project.sources);
        if diagnostic::has_errors(&new.remarks) { Err(new.remarks) } else { Ok(new) }
    }
}
