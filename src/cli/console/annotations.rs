//! Findings in the forms that put them on a pull request's own lines: GitHub's workflow commands,
//! and SARIF.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use opless_data::diagnostic::{self, Diagnostic, Severity, count};
use opless_io::git;
use opless_io::load::project_file;
use serde_json::{Value as Json, json};

use super::Console;

/// The form of a report of faults.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Form {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// What a command found.
pub struct Annotations<'a> {
    /// Such as `check`.
    pub command: &'static str,
    /// What the command was given. A finding that is in no file is put here, where the form needs a
    /// file.
    pub paths: &'a [PathBuf],
    pub diagnostics: &'a [Diagnostic],
    /// Errors of whole files, each as the file's name and a message.
    pub files: Vec<(String, String)>,
}

struct Finding {
    severity: Severity,
    message: String,
    /// The first is where to look first.
    places: Vec<Place>,
}

struct Place {
    /// From the top of the repository, with `/` between its parts.
    file: String,
    line: usize,
    column: usize,
}

impl Annotations<'_> {
    /// Prints nothing for text and JSON, which each command has its own way.
    pub fn print(&self, form: Form, console: &Console) -> Result<(), Diagnostic> {
        if matches!(form, Form::Text | Form::Json) {
            return Ok(());
        }
        let here = Path::new(".").canonicalize().ok();
        let root = here.as_deref().map(|here| git::top(here).unwrap_or(here));
        let place = |file: &Path, (line, column): (usize, usize)| {
            let real = file.canonicalize().ok()?;
            let parts: Vec<_> =
                real.strip_prefix(root?).ok()?.iter().flat_map(|it| it.to_str()).collect();
            real.is_file().then(|| Place { file: parts.join("/"), line, column })
        };
        let findings = self.findings(console, place);
        if form == Form::Github {
            let mut commands = findings.iter().map(|finding| github(self.command, finding));
            return console.write(|out| commands.try_for_each(|it| out.write_all(it.as_bytes())));
        }
        let own =
            |path: &PathBuf| place(&project_file(path).unwrap_or_else(|| path.clone()), (1, 1));
        let fallback = self.paths.iter().find_map(own).unwrap_or(Place {
            file: ".".to_owned(),
            line: 1,
            column: 1,
        });
        console.print_json(&sarif(self.command, &findings, &fallback))
    }

    /// Errors come first, since GitHub shows only so many. One fault that many objects share is one
    /// finding.
    fn findings(
        &self,
        console: &Console,
        place: impl Fn(&Path, (usize, usize)) -> Option<Place>,
    ) -> Vec<Finding> {
        let sources = &console.files.sources;
        let mut diagnostics = self.diagnostics.to_vec();
        diagnostic::tidy(&mut diagnostics, sources);
        let is_shared = |a: &Diagnostic, b: &Diagnostic| {
            (a.severity, &a.message) == (b.severity, &b.message)
                && !a.places.is_empty()
                && a.places.first() == b.places.first()
        };
        let finding = |group: &[Diagnostic]| {
            let first = &group[0];
            let mut places = Vec::new();
            let mut lines = vec![first.message.clone()];
            if let Some(subject) = &first.subject {
                let field =
                    first.field.as_ref().map_or(String::new(), |field| format!("`{field}` of "));
                let others =
                    (group.len() > 1).then(|| format!(", and {}", count(group.len() - 1, "other")));
                lines.push(format!("in {field}{subject}{}", others.unwrap_or_default()));
            }
            for (origin, source) in
                first.places.iter().filter_map(|at| Some((at.origin, sources.get(at.origin)?)))
            {
                let found = place(Path::new(&source.name), source.line_and_column(origin.offset()));
                if found.is_none() || !places.is_empty() {
                    lines.extend(sources.describe(origin).map(|other| format!("see {other}")));
                }
                places.extend(found);
            }
            lines.extend(first.hints.iter().map(|hint| format!("help: {hint}")));
            Finding { severity: first.severity, message: lines.join("\n"), places }
        };
        let of_file = |(file, message): &(String, String)| Finding {
            severity: Severity::Error,
            message: message.clone(),
            places: place(Path::new(file), (1, 1)).into_iter().collect(),
        };
        let mut all: Vec<_> = diagnostics
            .chunk_by(is_shared)
            .map(finding)
            .chain(self.files.iter().map(of_file))
            .collect();
        all.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        all
    }
}

/// `text` with each byte for which `is_reserved` holds as `%XX`.
fn escape(text: &str, is_reserved: fn(char) -> bool) -> String {
    let escaped = |c: char| c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
    text.chars().map(|c| if is_reserved(c) { escaped(c) } else { c.to_string() }).collect()
}

fn github(command: &str, finding: &Finding) -> String {
    let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
    let place = finding.places.first().map_or(String::new(), |Place { file, line, column }| {
        format!("file={},line={line},col={column},", escape(file, |c| "%\r\n:,".contains(c)))
    });
    format!(
        "::{level} {place}title=opless {command}::{}\n",
        escape(&finding.message, |c| "%\r\n".contains(c))
    )
}

fn sarif(command: &str, findings: &[Finding], fallback: &Place) -> Json {
    let location = |Place { file, line, column }: &Place| {
        let uri = escape(file, |c| !c.is_ascii_alphanumeric() && !"/-._~".contains(c));
        let region = json!({"startLine": line, "startColumn": column});
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
    };
    let result = |finding: &Finding| {
        json!({
            "ruleId": command,
            "level": finding.severity.name(),
            "message": {"text": double_braces(&finding.message)},
            "locations": [location(finding.places.first().unwrap_or(fallback))],
        })
    };
    let rule = json!({
        "id": command,
        "shortDescription": {"text": format!("A finding of opless {command}")},
    });
    let run = json!({
        "tool": {"driver": {"name": "opless", "version": env!("CARGO_PKG_VERSION"), "rules": [rule]}},
        "columnKind": "unicodeCodePoints",
        "results": findings.iter().map(result).collect::<Vec<_>>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    })
}

/// In a SARIF message, a single brace starts or ends a placeholder.
fn double_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
