//! Checks a case's result against the `expect` of its `case.yaml`: the facts that matter, which
//! `--update` cannot overwrite.

use opless_data::diagnostic::{self, Diagnostic, Diagnostics, Severity, count, quote};
use opless_data::node::{FieldPath, Node, Value};
use opless_data::source::Origin;
use opless_engine::project::Target;
use opless_engine::render::{Manifest, Rendering};

use super::run::CaseRun;

/// Renders another case, named relative to this one.
pub type RunOther<'a> = &'a dyn Fn(&str) -> Result<CaseRun, Diagnostics>;

/// An error for each expectation that is not met.
pub fn check(run: &CaseRun, run_other: RunOther) -> Diagnostics {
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
    for text in expect["lacks"].items().iter().filter(|text| run.text(false).contains(text.text()))
    {
        checker.unmet(text.origin, "this text is in the output or in a message".to_owned());
    }
    match (&run.result, expect.get("errors").filter(|errors| !errors.is_empty())) {
        (Err(_), Some(expected)) => {
            checker.messages(Some(expected), "error", &texts(Severity::Error))
        }
        (Err(_), None) => {
            checker.errors.extend(messages.iter().filter(|message| message.is_error()).cloned());
            checker.errors.push(Diagnostic::note(
                "if the case is meant to fail, list part of each error under \
                 `expect.errors` in its case.yaml",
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
            actual
                .iter()
                .take(5)
                .fold(error, |error, text| error.hint(format!("there is: {}", text.trim_end())))
        };
        if expected.is_empty() && !actual.is_empty() {
            self.errors.push(with_actual(
                Diagnostic::error(format!("no {noun} is expected")).at(expected.origin),
            ));
        }
        for text in expected
            .items()
            .iter()
            .filter(|text| !actual.iter().any(|message| message.contains(text.text())))
        {
            self.errors.push(with_actual(
                Diagnostic::error(format!("no {noun} says {}", text.quoted())).at(text.origin),
            ));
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
        let found = picked(rendering, &target);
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
        for manifest in &found {
            self.fields(manifest, expectation);
        }

        if let Some(other) = expectation.get("sameAs") {
            self.same_as(other, &found, &target);
        }
    }

    /// Checks that the case called `other` gives `own` for the same target.
    fn same_as(&mut self, other: &Node, own: &[&Manifest], target: &Target) {
        let Ok(rendering) = (self.run_other)(other.text()).and_then(|run| run.result) else {
            return self
                .unmet(other.origin, format!("the case {} does not render", other.quoted()));
        };
        let theirs = picked(&rendering, target);
        if let Some(odd) = first_missing(own, &theirs).or_else(|| first_missing(&theirs, own)) {
            self.unmet(
                other.origin,
                format!("{} is not the same in {}", odd.key.id, other.quoted()),
            );
        }
    }

    fn fields(&mut self, manifest: &Manifest, expectation: &Node) {
        for entry in expectation["fields"].entries() {
            self.field(manifest, &entry.key, entry.origin, |actual| actual == Some(&entry.node));
        }
        for entry in expectation["contains"].entries() {
            self.field(manifest, &entry.key, entry.origin, |actual| {
                actual.is_some_and(|actual| contains(actual, &entry.node))
            });
        }
        for path in expectation["absent"].items() {
            self.field(manifest, path.text(), path.origin, |actual| actual.is_none());
        }
    }

    /// Checks the field at `path`, which `case.yaml` names at `origin`.
    fn field(
        &mut self,
        manifest: &Manifest,
        path: &str,
        origin: Origin,
        is_met: impl Fn(Option<&Node>) -> bool,
    ) {
        let Some(steps) = FieldPath::parse(path) else {
            let example = "`spec.containers[name=web].image`";
            return self
                .unmet(origin, format!("{} is not a field path, such as {example}", quote(path)));
        };
        let actual = steps.get(manifest.node());
        if is_met(actual) {
            return;
        }
        let shown = match actual {
            Some(_) if manifest.key.id.is_secret() => "something else".to_owned(),
            Some(actual) => actual.json_text(),
            None => "absent".to_owned(),
        };
        self.unmet(origin, format!("`{path}` of {} is {shown}", manifest.key.id));
    }
}

fn picked<'a>(rendering: &'a Rendering, target: &Target) -> Vec<&'a Manifest> {
    rendering
        .manifests
        .iter()
        .filter(|manifest| target.matches(&manifest.key.id, &manifest.key.cluster, manifest.node()))
        .collect()
}

/// The first of `wanted` that `all` does not have.
fn first_missing<'a>(wanted: &[&'a Manifest], all: &[&Manifest]) -> Option<&'a Manifest> {
    let is_there = |one: &Manifest| {
        all.iter().any(|other| other.key.cluster == one.key.cluster && other.node() == one.node())
    };
    wanted.iter().copied().find(|one| !is_there(one))
}

/// Whether `part` is a piece of the string, some items of the list, or some entries of the map.
fn contains(whole: &Node, part: &Node) -> bool {
    let is_like = |whole: &Node, part: &Node| {
        if whole.is_map() || whole.is_list() { contains(whole, part) } else { whole == part }
    };
    match (&whole.value, &part.value) {
        (Value::String(text), Value::String(piece)) => text.contains(piece.as_str()),
        (Value::String(_), Value::List(pieces)) => {
            pieces.iter().all(|piece| contains(whole, piece))
        }
        (Value::List(items), Value::List(wanted)) => {
            wanted.iter().all(|wanted| items.iter().any(|item| is_like(item, wanted)))
        }
        (Value::List(items), _) => items.iter().any(|item| is_like(item, part)),
        (Value::Map(_), Value::Map(wanted)) => wanted
            .iter()
            .all(|entry| whole.get(&entry.key).is_some_and(|own| is_like(own, &entry.node))),
        _ => whole == part,
    }
}
