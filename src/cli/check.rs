//! `opless check`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::base::Base;
use super::console::annotations::{Annotations, Form};
use super::flags::Flags;
use super::{Console, Exit, projects};
use crate::analysis::diff;
use crate::data::diagnostic::{self, Diagnostic, Diagnostics, Severity, count};
use crate::engine::project::Project;
use crate::engine::render::Rendering;
use crate::io::locked::Store;
use crate::io::output::folder::{Action, Change};

/// Render without output, and say whether the output folder is up to date
///
/// Exits with 1 if the folder is stale, also after --fix has rewritten it, so that a commit hook fails.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless check\n  opless check --strict --format json\n  opless check --recursive")]
pub struct Check {
    /// A folder with an opless.yaml, or files and folders of resources, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// The folder to compare with; - for none [default: the project's `output`]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also judge the change from this git revision or folder: immutable fields, and rules that read `oldSelf`
    #[arg(long, value_name = "REV|DIR")]
    base: Option<String>,
    /// Check every project at or below PATH
    #[arg(long, short, conflicts_with_all = ["output", "observed", "cluster", "clusters"])]
    recursive: bool,
    /// Rewrite a stale folder
    #[arg(long)]
    fix: bool,
    /// Also exit with 1 if git does not track a file of the folder, opless.lock or opless-packs/, so that a commit would lack it
    #[arg(long)]
    tracked: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Form,
    #[command(flatten)]
    flags: Flags,
}

/// Diagnostics, each stale file with its name in messages, and the files that git does not track.
type Findings = (Diagnostics, Vec<(String, Change)>, Vec<String>);

impl Check {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let findings = match self.recursive {
            true => self.of_each_project(console),
            false => self.findings(&self.paths, self.base.as_deref(), console),
        };
        if self.format == Form::Json {
            let (diagnostics, changes) =
                findings.as_ref().map_or_else(|errors| (errors, &[][..]), |(remarks, changes, _)| (remarks, changes));
            let changes = changes
                .iter()
                .map(|(name, change)| json!({"file": name, "action": format!("{:?}", change.action).to_lowercase()}));
            console.print_json(
                &json!({"diagnostics": console.json(diagnostics), "changes": changes.collect::<Vec<_>>()}),
            )?;
        }
        self.annotations(&findings).print(self.format, console)?;
        let (remarks, changes, untracked) = findings?;
        let has_errors = diagnostic::has_errors(&remarks);
        if matches!(self.format, Form::Text | Form::Github) {
            console.report(remarks);
            if !self.fix && self.format == Form::Text {
                console.print(&changes.iter().map(|(name, change)| unified(name, change)).collect::<String>())?;
            }
        }
        if has_errors {
            console.say("some projects have errors");
            return Ok(Exit::Error);
        } else if changes.is_empty() {
            untracked.iter().for_each(|file| console.say(&format!("git does not track {file}; run `git add` on it")));
            return Ok(if untracked.is_empty() { Exit::Fine } else { Exit::Differences });
        }
        let next =
            if self.fix { "it is rewritten now, so add the changes and commit again" } else { "run `opless render`" };
        console.say(&format!("the output folder was stale in {}; {next}", count(changes.len(), "file")));
        Ok(Exit::Differences)
    }

    fn annotations<'a>(&'a self, findings: &'a Result<Findings, Diagnostics>) -> Annotations<'a> {
        let (mut files, diagnostics) = (Vec::new(), findings.as_ref().map_or_else(|errors| errors, |found| &found.0));
        if let Ok((_, changes, untracked)) = findings {
            files.extend(
                changes.iter().map(|(name, _)| (name.clone(), format!("{name} is stale; run `opless render`"))),
            );
            files.extend(untracked.iter().map(|name| (name.clone(), format!("git does not track {name}"))));
        }
        Annotations { command: "check", paths: &self.paths, diagnostics, files }
    }

    /// An error in one project does not hide what the others have.
    fn of_each_project(&self, console: &Console) -> Result<Findings, Diagnostics> {
        let (files, mut all) = (&console.files, Findings::default());
        let found = projects::below(&self.paths, files)?;
        if found.is_empty() {
            let error = Diagnostic::error(format!("there is no project at or below {}", files.name(&self.paths[0])));
            return Err(error.hint("a project is a folder with an opless.yaml").into());
        }
        for projects::Found { folder, .. } in &found {
            // A folder that is the base takes the place of PATH, and a project that it lacks is new.
            let base = self.base.as_ref().and_then(|base| match Path::new(base).exists() {
                true => {
                    let theirs = Path::new(base).join(self.paths.iter().find_map(|it| folder.strip_prefix(it).ok())?);
                    theirs.exists().then(|| theirs.to_string_lossy().into_owned())
                }
                false => Some(base.clone()),
            });
            let own = self.findings(std::slice::from_ref(folder), base.as_deref(), console);
            let (mut diagnostics, changes, untracked) = own.unwrap_or_else(|errors| (errors, Vec::new(), Vec::new()));
            let verdict = match changes.len() {
                _ if diagnostic::has_errors(&diagnostics) => "has errors",
                0 => "is fine",
                _ => "is stale",
            };
            console.say(&format!("{} {verdict}", files.name(folder)));
            all.0.append(&mut diagnostics);
            all.1.extend(changes);
            all.2.extend(untracked);
        }
        Ok(all)
    }

    fn findings(&self, paths: &[PathBuf], base: Option<&str>, console: &Console) -> Result<Findings, Diagnostics> {
        let (files, mut request) = (&console.files, self.flags.request());
        request.options.text_only = base.is_none();
        request.overrides.output = self.output.clone();
        let project = request.load(paths, files)?;
        let mut rendering = request.render(&project, files)?;
        if project.settings.root.is_none() && !self.flags.allow_empty {
            projects::passed_over(paths, &rendering, files).map_or(Ok(()), Err)?;
        }
        if let Some(name) = base {
            let new = (&project.settings, &rendering);
            let base = Base { name, paths, flags: &self.flags, cluster: None, new };
            rendering.remarks = self.judge_change(&base, &project, &rendering, console)?;
        }
        let mut findings = (std::mem::take(&mut rendering.remarks), Vec::new(), Vec::new());
        match request.folder(&project, files) {
            Some(folder) => {
                let changes = if self.fix { folder.sync(&rendering)? } else { folder.plan(&rendering)? };
                if self.fix {
                    super::render::list_changes(console, &folder, &changes);
                }
                findings.1 = changes.into_iter().map(|change| (folder.name(&change.path), change)).collect();
                if self.tracked {
                    findings.2 = crate::io::git::untracked(folder.root)?;
                }
            }
            None if self.fix && !self.recursive => {
                let error = Diagnostic::error("there is no output folder for `--fix` to rewrite");
                return Err(error.hint("set `output` in opless.yaml, or pass `-o DIR`").into());
            }
            None => {}
        }
        if self.tracked {
            findings.2.extend(Store::of(&project.settings, files).untracked()?);
        }
        // As in `render`: the process is about to end.
        if !self.recursive {
            std::mem::forget((project, rendering));
        }
        Ok(findings)
    }

    /// The remarks on `new`, with those on its change from `base`.
    fn judge_change(
        &self,
        base: &Base,
        project: &Project,
        new: &Rendering,
        console: &Console,
    ) -> Result<Diagnostics, Diagnostics> {
        let mut all = new.remarks.clone();
        match base.find(console)? {
            Some(Ok(old)) => all.extend(diff::refusals(project, &old, new)),
            // An error here would block the very change that repairs the base.
            Some(Err(errors)) => all.extend(errors.into_iter().take(1).map(|error| {
                Diagnostic { severity: Severity::Warning, ..error }
                    .hint("the base does not render, so the change is not judged")
            })),
            None => {}
        }
        if self.flags.strict {
            diagnostic::make_strict(&mut all);
        }
        diagnostic::tidy(&mut all, &project.sources);
        if diagnostic::has_errors(&all) { Err(all) } else { Ok(all) }
    }
}

fn unified(name: &str, change: &Change) -> String {
    let (old_name, new_name) = match change.action {
        Action::Create => ("/dev/null", name),
        Action::Update => (name, name),
        Action::Remove => (name, "/dev/null"),
    };
    if change.path.contains("/secret_")
        || [&change.old, &change.new].iter().any(|text| text.contains("\nkind: Secret\n"))
    {
        return format!("--- {old_name}\n+++ {new_name}\n(a Secret: its content is not shown)\n");
    }
    similar::TextDiff::from_lines(&change.old, &change.new).unified_diff().header(old_name, new_name).to_string()
}
