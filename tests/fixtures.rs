//! Each case under `fixtures/` is a test of its own name, such as `kong/webhook`.
//!
//! The tests share one run of `opless test`, since a run for each would compile its pack again.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::{Arc, LazyLock, OnceLock};

use libtest_mimic::{Arguments, Failed, Trial};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The share of each pack's branches that its cases must take, in percent.
const LEAST_COVERAGE: usize = 95;

/// The run of every case, which the tests of the whole suite need whatever the filter is.
static WHOLE_RUN: LazyLock<Result<Report, String>> = LazyLock::new(|| run_cases(&["--coverage"]));

/// What `opless test --format json` prints.
#[derive(Clone, Deserialize)]
struct Report {
    cases: Vec<Case>,
    #[serde(default)]
    coverage: Vec<Coverage>,
}

#[derive(Clone, Deserialize)]
struct Case {
    name: String,
    status: String,
    report: String,
}

#[derive(Clone, Deserialize)]
struct Coverage {
    pack: String,
    branches: usize,
    taken: usize,
}

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let shared_run =
        Arc::new(SharedRun { filter: arguments.filter.clone(), report: OnceLock::new() });
    let mut trials = Vec::new();
    for name in case_names() {
        let shared_run = shared_run.clone();
        trials.push(Trial::test(name.clone(), move || passes(&name, shared_run.report()?)));
    }
    trials.push(Trial::test("all_cases_and_expected_outputs_have_a_test", all_have_a_test));
    for pack in built_in_packs() {
        trials.push(Trial::test(format!("coverage_of_{pack}"), move || is_covered(&pack)));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// The run of the cases that the command line selects. The first test that needs it starts it.
struct SharedRun {
    filter: Option<String>,
    report: OnceLock<Result<Report, String>>,
}

impl SharedRun {
    fn report(&self) -> Result<&Report, &String> {
        match &self.filter {
            Some(filter) => self.report.get_or_init(|| run_cases(&["--filter", filter])).as_ref(),
            None => WHOLE_RUN.as_ref(),
        }
    }
}

fn run_cases(flags: &[&str]) -> Result<Report, String> {
    let mut opless = Command::new(env!("CARGO_BIN_EXE_opless"));
    opless.current_dir(ROOT).args(["test", "--format", "json"]).args(flags);
    for pack in built_in_packs() {
        opless.arg(format!("--packs=builtin:{pack}"));
    }
    let output = opless.output().expect("opless starts");
    // The status is 1 if a case fails, and the report then says which.
    if !matches!(output.status.code(), Some(0 | 1)) {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("`opless test` ended with {}:\n{stderr}", output.status));
    }
    Ok(serde_json::from_slice(&output.stdout).expect("the report is JSON"))
}

fn built_in_packs() -> BTreeSet<String> {
    let folders = fs::read_dir(Path::new(ROOT).join("templates")).expect("templates/ can be read");
    let folders = folders.map(Result::unwrap).filter(|entry| entry.path().is_dir());
    folders.map(|folder| folder.file_name().into_string().unwrap()).collect()
}

/// Each folder that has a `case.yaml`, as its path below `fixtures/`.
fn case_names() -> BTreeSet<String> {
    let fixtures = Path::new(ROOT).join("fixtures");
    let is_shared_input = |entry: &DirEntry| entry.file_name().to_string_lossy().starts_with('_');
    let mut names = BTreeSet::new();
    for entry in WalkDir::new(&fixtures).into_iter().filter_entry(|entry| !is_shared_input(entry)) {
        let path = entry.expect("fixtures/ can be read").into_path();
        if path.join("case.yaml").is_file() {
            let name = path.strip_prefix(&fixtures).expect("the case is a fixture");
            names.insert(name.to_string_lossy().replace('\\', "/"));
        }
    }
    names
}

fn passes(name: &str, report: &Report) -> Result<(), Failed> {
    match report.cases.iter().find(|case| case.name == name) {
        Some(case) if case.status == "passed" => Ok(()),
        Some(case) => Err(case.report.as_str().into()),
        None => Err("`opless test` did not run this case".into()),
    }
}

/// `opless test` also reports a case with no `case.yaml`, and a `.snap` file with no case.
fn all_have_a_test() -> Result<(), Failed> {
    let names = case_names();
    let report = WHOLE_RUN.as_ref()?;
    match report.cases.iter().find(|case| !names.contains(&case.name)) {
        Some(case) => {
            Err(format!("fixtures/{} has no case.yaml\n{}", case.name, case.report).into())
        }
        None => Ok(()),
    }
}

fn is_covered(pack: &str) -> Result<(), Failed> {
    let report = WHOLE_RUN.as_ref()?;
    let Some(Coverage { branches, taken, .. }) = report.coverage.iter().find(|it| it.pack == pack)
    else {
        return Err("no case uses this pack".into());
    };
    if taken * 100 < branches * LEAST_COVERAGE {
        let advice = format!(
            "`opless test --coverage --packs templates/{pack} --filter {pack}/` names the rest"
        );
        return Err(format!("the cases take {taken} of {branches} branches; {advice}").into());
    }
    Ok(())
}
