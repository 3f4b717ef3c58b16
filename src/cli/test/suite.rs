//! Finds the cases in a folder, runs them, and keeps their expected output.

use std::fs;
use std::path::{Path, PathBuf};

use opless_data::diagnostic::{self, Diagnostic, Diagnostics};
use opless_engine::pack::MANIFEST;
use opless_engine::project::Settings;
use opless_engine::project::paths::PackPath;
use opless_io::files::{Files, describe};
use opless_io::load::{self, Overrides, project_file};
use opless_io::replace::write_atomically;
use opless_io::walk::{is_data_file, walk};
use rayon::prelude::*;

use super::coverage::Coverage;
use super::expect;
use super::run::{CASE_FILE, Inherited, run};

/// The head of a `.snap` file, in the form that insta reads too.
const HEADER: &str = "---\nsource: opless test\n---\n";

pub struct Suite {
    fixtures: PathBuf,
    /// The folder `snapshots`, which holds the expected output.
    expected: PathBuf,
    inherited: Inherited,
    files: Files,
    /// Set it to count the branches that the cases take.
    pub(super) coverage: Option<Coverage>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CaseStatus {
    Passed,
    Failed,
    /// Its expected output was written or removed.
    Updated,
}

pub struct CaseResult {
    /// The case's path below `fixtures`.
    pub name: String,
    pub status: CaseStatus,
    /// Why it failed: messages, and a diff.
    pub report: String,
}

impl Suite {
    /// The suite in `root`. Its packs are `packs`, or the project's, or `root` itself, or those in
    /// `root/templates`, or else the built-in ones.
    pub fn open(root: &Path, packs: &[String], files: &Files) -> Result<Suite, Diagnostics> {
        let in_root = |mut settings: Settings| {
            settings.lock_folder = Some(root.to_owned());
            settings
        };
        let settings = match (project_file(root), root.join("templates")) {
            (Some(file), _) => load::read_settings(&file, files)?,
            (None, _) if packs.is_empty() && root.join(MANIFEST).exists() => {
                load::settings_of_pack(root, files)?
            }
            (None, templates) if templates.exists() => {
                in_root(Settings::of_packs(vec![PackPath::Folder(templates.into())]))
            }
            (None, _) => in_root(Settings::default()),
        };
        let settings =
            Overrides { packs: packs.to_vec(), ..Overrides::default() }.apply(settings, files)?;
        Ok(Suite {
            fixtures: root.join("fixtures"),
            expected: root.join("snapshots"),
            inherited: Inherited::new(settings, files),
            files: files.clone(),
            coverage: None,
        })
    }

    /// The names of the cases, sorted. A case is the topmost folder with data files; one whose name
    /// starts with `_` is shared input.
    fn cases(&self) -> Result<Vec<String>, Diagnostic> {
        if !self.fixtures.is_dir() {
            return Ok(Vec::new());
        }
        let mut is_not_shared = |folder: &Path| {
            !folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"_"))
        };
        let found = walk(&self.files, &self.fixtures, &[], &mut is_not_shared, &is_data_file)?;
        let mut folders: Vec<&Path> = found
            .iter()
            .filter_map(|file| file.path.parent()?.strip_prefix(&self.fixtures).ok())
            .collect();
        folders.retain(|folder| !folder.as_os_str().is_empty());
        folders.sort();
        folders.dedup_by(|inner, outer| {
            inner == outer
                || (inner.starts_with(&outer)
                    && !self.fixtures.join(&inner).join(CASE_FILE).exists())
        });
        Ok(folders.iter().map(|folder| folder.to_string_lossy().replace('\\', "/")).collect())
    }

    /// Runs the cases whose names hold `filter`. With `update`, writes the expected output of those
    /// that meet their expectations, and removes each `.snap` file that has no case.
    pub fn run(&self, filter: &str, update: bool) -> Result<Vec<CaseResult>, Diagnostic> {
        let mut cases = self.cases()?;
        let left_over = self.left_over(&cases)?;
        cases.retain(|name| name.contains(filter));
        if cases.is_empty() {
            let which = if filter.is_empty() {
                String::new()
            } else {
                format!(" whose name holds `{filter}`")
            };
            let error = Diagnostic::error(format!(
                "{} has no case{which}",
                self.files.name(&self.fixtures)
            ));
            let error = error.hint("a case is a folder of resources, such as fixtures/basic/");
            let one = "to run one case, name its project and pass `--filter CASE`";
            return Err(error.maybe_hint((!self.fixtures.is_dir()).then(|| one.to_owned())));
        }
        let mut outcomes: Vec<CaseResult> =
            cases.par_iter().map(|name| self.outcome(name, update)).collect();
        for name in left_over.iter().filter(|name| name.contains(filter)) {
            let (status, report) = self.without_case(&self.expected_file(name), update);
            outcomes.push(CaseResult { name: name.clone(), status, report });
        }
        Ok(outcomes)
    }

    /// Reports a `.snap` file that has no case, or with `update` removes it.
    fn without_case(&self, path: &Path, update: bool) -> (CaseStatus, String) {
        if !update {
            return (
                CaseStatus::Failed,
                format!("{} has no case; `--update` removes it\n", self.files.name(path)),
            );
        }
        match fs::remove_file(path) {
            Ok(()) => (CaseStatus::Updated, String::new()),
            Err(error) => (
                CaseStatus::Failed,
                format!("cannot remove its expected output: {}\n", describe(&error)),
            ),
        }
    }

    fn expected_file(&self, name: &str) -> PathBuf {
        self.expected.join(format!("{name}.snap"))
    }

    /// The names of the `.snap` files that none of `cases` has. Those of other tools that share the
    /// folder do not count.
    fn left_over(&self, cases: &[String]) -> Result<Vec<String>, Diagnostic> {
        if !self.expected.is_dir() {
            return Ok(Vec::new());
        }
        let found = walk(&self.files, &self.expected, &[], &mut |_| true, &|path| {
            path.extension().is_some_and(|extension| extension == "snap")
        })?;
        let names = found.iter().filter_map(|file| {
            Some(
                file.path
                    .strip_prefix(&self.expected)
                    .ok()?
                    .with_extension("")
                    .to_string_lossy()
                    .replace('\\', "/"),
            )
        });
        let is_ours = |name: &String| {
            !self.files.text(&self.expected_file(name)).is_ok_and(|text| is_foreign(&text))
        };
        Ok(names.filter(|name| !cases.contains(name)).filter(is_ours).collect())
    }

    /// What the case's expected output should hold; or a report of the expectations that it does
    /// not meet.
    fn text(&self, name: &str) -> Result<String, String> {
        let folder = self.fixtures.join(name);
        let result =
            run(&folder, &self.inherited, &self.files, self.coverage.as_ref()).and_then(|this| {
                let unmet = expect::check(&this, &|other| {
                    run(&folder.join(other), &self.inherited, &self.files, self.coverage.as_ref())
                });
                if unmet.is_empty() { Ok(this.text(true)) } else { Err(unmet) }
            });
        result.map_err(|errors| diagnostic::text(&errors, &self.files.sources, false))
    }

    fn outcome(&self, name: &str, update: bool) -> CaseResult {
        let (status, report) = match self.text(name) {
            Ok(text) => self.compare(&self.expected_file(name), &text, update),
            Err(report) => (CaseStatus::Failed, report),
        };
        CaseResult { name: name.to_owned(), status, report }
    }

    /// Compares `new` with the expected output at `path`.
    fn compare(&self, path: &Path, new: &str, update: bool) -> (CaseStatus, String) {
        let name = self.files.name(path);
        let stored = self.files.text(path);
        let report = match stored.as_deref().map(body) {
            Ok(old) if old.trim_end() == new.trim_end() => {
                return (CaseStatus::Passed, String::new());
            }
            _ if update => match write_expected(path, new) {
                Ok(()) => return (CaseStatus::Updated, String::new()),
                Err(error) => format!("cannot write {name}: {}\n", describe(&error)),
            },
            Ok(old) => {
                let diff = similar::TextDiff::from_lines(old, new)
                    .unified_diff()
                    .header(&name, "rendered now")
                    .to_string();
                diff + "if this is right, accept it with `--update`\n"
            }
            Err(why) if path.exists() => self.files.cannot_read(path, why).message + "\n",
            Err(_) => format!("{name} is missing; write it with `--update`, and read it\n"),
        };
        (CaseStatus::Failed, report)
    }
}

fn write_expected(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    write_atomically(path, [HEADER, text].concat().as_bytes())
}

/// A `.snap` file without its head.
fn body(text: &str) -> &str {
    text.strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---\n"))
        .map_or(text, |(_, body)| body)
}

/// Whether insta wrote this for a test of something else. The head alone does not tell, since insta
/// may have rewritten that of a case's file.
fn is_foreign(text: &str) -> bool {
    let is_result = ["# cluster ", "# error: ", "# warning: ", "# note: "]
        .iter()
        .any(|start| body(text).starts_with(start));
    text.starts_with("---\nsource: ") && !text.starts_with(HEADER) && !is_result
}
