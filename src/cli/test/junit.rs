//! The results of `opless test` as JUnit XML, for CI systems.

use opless_data::diagnostic::Diagnostic;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{CaseResult, CaseStatus};

pub fn junit(outcomes: &[CaseResult]) -> Result<String, Diagnostic> {
    let mut suite = TestSuite::new("opless");
    suite.add_test_cases(outcomes.iter().map(test_case));
    let mut report = Report::new("opless");
    report.add_test_suite(suite);
    let xml = report
        .to_string()
        .map_err(|why| Diagnostic::error(format!("cannot write JUnit XML: {why}")))?;
    // XML forbids these two characters, and quick-junit removes only the control characters.
    Ok(xml.replace(['\u{FFFE}', '\u{FFFF}'], ""))
}

fn test_case(outcome: &CaseResult) -> TestCase {
    let mut status = TestCaseStatus::success();
    if outcome.status == CaseStatus::Failed {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(outcome.report.lines().next().unwrap_or(""));
        status.set_description(&outcome.report);
    }
    let folder = outcome.name.rsplit_once('/').map_or("fixtures", |(folder, _)| folder);
    let mut case = TestCase::new(&outcome.name, status);
    case.set_classname(folder);
    case
}
