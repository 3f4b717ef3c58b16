//! `opless test`: each `fixtures/CASE/` is rendered, checked against its `case.yaml`, and compared
//! with its expected output in `snapshots/CASE.snap`.

mod coverage;
mod expect;
mod junit;
mod run;
mod suite;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use opless_data::diagnostic::{self, Diagnostic, Diagnostics};
use opless_io::files::describe;
use opless_io::replace::write_atomically;
use serde_json::json;

pub(super) use suite::{CaseResult, CaseStatus, Suite};

use self::junit::junit;
use super::{Console, Exit, Format};

/// Render each fixtures/CASE/, and compare its manifests and messages with the expected output in
/// snapshots/CASE.snap
///
/// Exits with 1 if a case fails or a .snap file is missing or has no case, and with 2 if there is
/// no case.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless test\n  opless test --update\n  \
    opless test --junit report.xml")]
pub struct Test {
    /// The folder that holds fixtures/ and snapshots/
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Write the expected output that is missing or differs, and remove each .snap file that has no
    /// case
    #[arg(long)]
    update: bool,
    /// Run only the cases whose name holds TEXT [default: all]
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// The packs of cases that name none; repeatable [default: the project's, or DIR itself, or
    /// DIR/templates, or the built-in ones]
    #[arg(long, value_name = "PACK")]
    packs: Vec<String>,
    /// Also write the results to FILE, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also name the branches of the templates that no case takes
    #[arg(long)]
    coverage: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Test {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let mut coverage = self.coverage.then(coverage::Coverage::default);
        let result =
            Suite::open(&self.folder, &self.packs, &console.files).and_then(|mut suite| {
                suite.coverage = coverage.take();
                let outcomes = suite.run(self.filter.as_deref().unwrap_or(""), self.update)?;
                coverage = suite.coverage;
                Ok(outcomes)
            });
        if let Some(file) = &self.junit {
            // A suite that cannot run is a failure too, or CI would go by the file of an earlier
            // run.
            let xml = result.as_deref().map(junit).unwrap_or_else(|errors| {
                let report = diagnostic::text(errors, &console.files.sources, false);
                junit(&[CaseResult {
                    name: "opless test".to_owned(),
                    status: CaseStatus::Failed,
                    report,
                }])
            })?;
            write(file, &xml)?;
        }
        if self.format == Format::Json {
            let cases: Vec<_> = result.iter().flatten().map(json).collect();
            let errors = result.as_ref().err().map_or(&[][..], Vec::as_slice);
            let mut report = json!({"cases": cases, "diagnostics": console.json(errors)});
            if let Some(coverage) = &coverage {
                report["coverage"] = coverage.json();
            }
            console.print_json(&report)?;
        }
        let outcomes = result?;
        if self.format == Format::Text {
            console.print(
                &(text(&outcomes) + &coverage.map(|coverage| coverage.text()).unwrap_or_default()),
            )?;
        }
        Ok(if outcomes.iter().any(|outcome| outcome.status == CaseStatus::Failed) {
            Exit::Differences
        } else {
            Exit::Fine
        })
    }
}

fn write(file: &Path, xml: &str) -> Result<(), Diagnostic> {
    let written = match file.symlink_metadata() {
        // Such as /dev/stdout, which must not be replaced.
        Ok(metadata) if !metadata.is_file() => fs::write(file, xml),
        _ => file
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| write_atomically(file, xml.as_bytes())),
    };
    written.map_err(|error| {
        Diagnostic::error(format!("cannot write {}: {}", file.display(), describe(&error)))
    })
}

fn json(outcome: &CaseResult) -> serde_json::Value {
    let status = match outcome.status {
        CaseStatus::Passed => "passed",
        CaseStatus::Failed => "failed",
        CaseStatus::Updated => "updated",
    };
    json!({"name": outcome.name, "status": status, "report": outcome.report})
}

fn text(outcomes: &[CaseResult]) -> String {
    let mut text = String::new();
    for outcome in outcomes {
        match outcome.status {
            CaseStatus::Passed => text += &format!("ok       {}\n", outcome.name),
            CaseStatus::Updated => text += &format!("updated  {}\n", outcome.name),
            CaseStatus::Failed => {
                text += &format!("FAILED   {}\n{}\n\n", outcome.name, outcome.report.trim_end())
            }
        }
    }
    let number = |status| outcomes.iter().filter(|outcome| outcome.status == status).count();
    text + &format!(
        "{} passed, {} failed, {} updated\n",
        number(CaseStatus::Passed),
        number(CaseStatus::Failed),
        number(CaseStatus::Updated)
    )
}
