//! Outcomes as JUnit XML, for CI systems. No text can end its element or attribute, or make the file ill-formed.

use super::{CaseResult, CaseStatus};

pub fn junit(outcomes: &[CaseResult]) -> String {
    let failures = outcomes.iter().filter(|outcome| outcome.status == CaseStatus::Failed).count();
    let counts = format!(r#"tests="{}" failures="{failures}" errors="0""#, outcomes.len());
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite name=\"opless\" {counts}>\n"
    );
    for CaseResult { name, status, report } in outcomes {
        let group = name.rsplit_once('/').map_or("fixtures", |(group, _)| group);
        xml += &format!(r#"    <testcase classname="{}" name="{}""#, escape(group), escape(name));
        if *status == CaseStatus::Failed {
            let (message, report) = (escape(report.lines().next().unwrap_or("")), escape(report));
            xml += &format!(">\n      <failure message=\"{message}\">{report}</failure>\n    </testcase>\n");
        } else {
            xml += "/>\n";
        }
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\n' | '\t' => escaped.push(c),
            // XML 1.0 cannot hold most of these, even as references.
            _ if c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}') => escaped.extend(c.escape_unicode()),
            _ => escaped.push(c),
        }
    }
    escaped
}
