//! Checks a case's result against the `expect` of its `case.yaml`: the facts that matter, which `--update` cannot overwrite.

use super::run::Run;
use crate::data::diagnostic::{self, Diagnostic, Diagnostics, Severity, count, quote};
use crate::data::node::{FieldPath, Node, Value};
use crate::data::source::Origin;
use crate::engine::project::Target;
use crate::engine::render::{Manifest, Rendering};

/// Renders another case, named relative to this one.
pub type RunOther<'a> = &'a dyn Fn(&str) -> Result<Run, Diagnostics>;

/// An error for each expectation that is not met.
pub fn check(run: &Run, run_other: RunOther) -> Diagnostics {
    let expect = &run.case["expect"];
    let mut checker = Checker { run_other, errors: Vec::new() };
    let messages = run.messages();
    let texts = |severity: Severity| -> Vec<String> {
        messages
            .iter()
            .filter(|message| message.severity == severity)
            .map(|message| diagnostic::brief(message, &run.files.sources))
            .collect()
    };
    checker.messages(expect.get("warnings"), "warning", &texts(Severity::Warning));
    for text in expect["lacks"].items().iter().filter(|text| run.text(false).contains(text.text())) {
        checker.unmet(text.origin, "this text is in the output or in a message".to_owned());
    }
    match (&run.result, expect.get("errors").filter(|errors| !errors.is_empty())) {
        (Err(_), Some(expected)) => checker.messages(Some(expected), "error", &texts(Severity::Error)),
        (Err(_), None) => {
            checker.errors.extend(messages.iter().filter(|message| message.is_error()).cloned());
            checker.errors.push(Diagnostic::note(
                "if the case is meant to fail, list part of each error under `expect.errors` in its case.yaml",
            ));
        }
        (Ok(_), Some(expected)) => {
            checker.unmet(expected.origin, "the case is meant to fail, but it renders".to_owned())
        }
        (Ok(rendering), None) => checker.rendering(rendering, expect),
    }
    checker.errors
}

struct Checker<'a> {
    run_other: RunOther<'a>,
    errors: Diagnostics,
}

impl Checker<'_> {
    fn unmet(&mut self, origin: Origin, message: String) {
        self.errors.push(Diagnostic::error(message).at(origin));
    }

    fn messages(&mut self, expected: Option<&Node>, noun: &str, actual: &[String]) {
        let Some(expected) = expected else { return };
        let with_actual = |error: Diagnostic| {
            actual.iter().take(5).fold(error, |error, text| error.hint(format!("there is: {}", text.trim_end())))
        };
        if expected.is_empty() && !actual.is_empty() {
            self.errors.push(with_actual(Diagnostic::error(format!("no {noun} is expected")).at(expected.origin)));
        }
        for text in expected.items().iter().filter(|text| !actual.iter().any(|message| message.contains(text.text()))) {
            self.errors
                .push(with_actual(Diagnostic::error(format!("no {noun} says {}", text.quoted())).at(text.origin)));
        }
    }

    fn rendering(&mut self, rendering: &Rendering, expect: &Node) {
        let waits: Vec<String> = rendering
            .waits
            .iter()
            .map(|wait| format!("{} waits: {}", rendering.resources[wait.resource].id, wait.reason))
            .collect();
        self.messages(expect.get("waits"), "wait", &waits);
        self.selection(rendering, expect, true);
        for expectation in expect["manifests"].items() {
            self.selection(rendering, expectation, false);
        }
    }

    /// Checks the manifests that the expectation's target picks; all of them if it has none.
    fn selection(&mut self, rendering: &Rendering, expectation: &Node, may_be_empty: bool) {
        let target = Target(&expectation["target"]);
        let picked = |rendering: &Rendering| -> Vec<Manifest> {
            rendering
                .manifests
                .iter()
                .filter(|manifest| target.matches(&manifest.id, &manifest.cluster, &manifest.node))
                .cloned()
                .collect()
        };
        let found = picked(rendering);
        match expectation["count"].as_i64() {
            Some(wanted) if wanted != found.len() as i64 => self.unmet(
                expectation["count"].origin,
                format!("this finds {}, not {wanted}", count(found.len(), "manifest")),
            ),
            None if found.is_empty() && !may_be_empty => {
                self.unmet(target.0.origin, format!("no manifest matches {target}"))
            }
            _ => {}
        }
        found.iter().for_each(|manifest| self.fields(manifest, expectation));

        let Some(other) = expectation.get("sameAs") else { return };
        match (self.run_other)(other.text()).and_then(|run| run.result) {
            Err(_) => self.unmet(other.origin, format!("the case {} does not render", other.quoted())),
            Ok(theirs) => {
                let theirs = picked(&theirs);
                let lacks = |all: &[Manifest], one: &Manifest| {
                    !all.iter().any(|other| other.cluster == one.cluster && other.node == one.node)
                };
                if let Some(odd) = found
                    .iter()
                    .find(|one| lacks(&theirs, one))
                    .or_else(|| theirs.iter().find(|one| lacks(&found, one)))
                {
                    self.unmet(other.origin, format!("{} is not the same in {}", odd.id, other.quoted()));
                }
            }
        }
    }

    fn fields(&mut self, manifest: &Manifest, expectation: &Node) {
        let fields = expectation["fields"]
            .entries()
            .iter()
            .map(|entry| (entry.key.as_str(), entry.origin, Some((&entry.node, true))));
        let parts = expectation["contains"]
            .entries()
            .iter()
            .map(|entry| (entry.key.as_str(), entry.origin, Some((&entry.node, false))));
        let absent = expectation["absent"].items().iter().map(|path| (path.text(), path.origin, None));
        for (text, origin, wanted) in fields.chain(parts).chain(absent) {
            let Some(path) = FieldPath::parse(text) else {
                self.unmet(
                    origin,
                    format!("{} is not a field path, such as `spec.containers[name=web].image`", quote(text)),
                );
                continue;
            };
            let is_met = match (path.get(&manifest.node), wanted) {
                (Some(actual), Some((wanted, true))) => actual == wanted,
                (Some(actual), Some((wanted, false))) => contains(actual, wanted),
                (actual, wanted) => actual.is_none() && wanted.is_none(),
            };
            if !is_met {
                let actual = match path.get(&manifest.node) {
                    Some(_) if manifest.id.is_secret() => "something else".to_owned(),
                    Some(actual) => actual.json_text(),
                    None => "absent".to_owned(),
                };
                self.unmet(origin, format!("`{text}` of {} is {actual}", manifest.id));
            }
        }
    }
}

/// Whether `part` is a piece of the string, some items of the list, or some entries of the map.
fn contains(whole: &Node, part: &Node) -> bool {
    let is_like = |whole: &Node, part: &Node| {
        if whole.is_map() || whole.is_list() { contains(whole, part) } else { whole == part }
    };
    match (&whole.value, &part.value) {
        (Value::String(text), Value::String(piece)) => text.contains(piece.as_str()),
        (Value::String(_), Value::List(pieces)) => pieces.iter().all(|piece| contains(whole, piece)),
        (Value::List(items), Value::List(wanted)) => {
            wanted.iter().all(|wanted| items.iter().any(|item| is_like(item, wanted)))
        }
        (Value::List(items), _) => items.iter().any(|item| is_like(item, part)),
        (Value::Map(_), Value::Map(wanted)) => {
            wanted.iter().all(|entry| whole.get(&entry.key).is_some_and(|own| is_like(own, &entry.node)))
        }
        _ => whole == part,
    }
}
