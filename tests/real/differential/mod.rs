//! opless against a real API server: it refuses nothing that the server accepts, and nearly all
//! that it refuses.
//!
//! `--nocapture` prints the figures and each miss. `DIFFERENTIAL_SEED` picks another set of
//! changes.

mod custom;
mod judge;
mod pod_security;
mod policies;
mod policy_files;
mod releases;
mod updates;

use crate::support;
use crate::support::mutate::Mutator;
use crate::support::{Scratch, rule_examples};
use judge::Judge;
use rayon::prelude::*;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const CHANGES: [(&str, usize); 3] = [("Deployment", 900), ("Service", 400), ("NetworkPolicy", 200)];

fn seed() -> u64 {
    std::env::var("DIFFERENTIAL_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Checks the project in one run. Gives each error and warning as `SEVERITY: MESSAGE`, by the name
/// of its object.
fn messages_by_name(project: &Scratch) -> BTreeMap<String, Vec<String>> {
    let mut messages: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let report = project.opless(&["check", "--format", "json"]).json();
    for said in
        report["diagnostics"].as_array().unwrap().iter().filter(|said| said["severity"] != "note")
    {
        let text = |key: &str| said[key].as_str().unwrap_or_else(|| panic!("{said}"));
        let name = text("object").rsplit([' ', '/']).next().unwrap();
        assert!(
            !text("object").contains("Admission") && !text("object").contains("Definition"),
            "{said}"
        );
        messages.entry(name.to_owned()).or_default().push(format!(
            "{}: {}",
            text("severity"),
            text("message")
        ));
    }
    messages
}

#[test]
#[ignore = "needs real programs"]
fn the_server_agrees_with_each_example_of_a_rule() {
    let judge = Judge::start();
    let mut wrong = Vec::new();
    for example in rule_examples::all() {
        let refusal = judge.refusal(&example.object);
        if refusal.is_some() != example.error.is_some() {
            wrong.push(format!(
                "{}\n  the server: {}",
                example.change,
                refusal.as_deref().unwrap_or("accepts")
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs real programs"]
fn blind_changes_get_the_verdict_of_the_server() {
    let judge = Judge::start();
    let scratch = Scratch::new();
    let seeds = support::objects(include_str!("seeds.yaml"));
    for seed in &seeds {
        assert_eq!(judge.refusal(seed), None);
        scratch.opless_with(&["render", "-"], seed.to_string()).success();
    }

    let mut mutator = Mutator::new(seed(), seeds);
    let mut total = Tally::default();
    let mut wrongly_refused = Vec::new();
    for (kind, count) in CHANGES {
        let mut tally = Tally::default();
        let mut seen = BTreeSet::new();
        let endless = std::iter::repeat_with(|| mutator.next(kind));
        let changed: Vec<_> =
            endless.filter(|(object, _)| seen.insert(object.to_string())).take(count).collect();
        let runs: Vec<_> = changed
            .par_iter()
            .map(|(object, _)| scratch.opless_with(&["render", "-"], format!("{object:#}")))
            .collect();
        for ((object, change), run) in changed.into_iter().zip(runs) {
            assert!(matches!(run.code, 0 | 2), "{change}: {run:?}");
            if run.code == 0 {
                if let Some(why) = judge.refusal(&run.objects()[0]) {
                    println!("missed: {change}\n  {why}");
                    tally.missed += 1;
                }
            } else if judge.refusal(&object).is_some() {
                tally.caught += 1;
            } else if is_altered_silently(&object) {
                println!("refused on purpose: {change}");
                tally.on_purpose += 1;
            } else {
                wrongly_refused.push(format!("{change}\n{}", run.stderr));
            }
        }
        println!("{kind}: {count} changes, {tally:?}");
        total.caught += tally.caught;
        total.missed += tally.missed;
        total.on_purpose += tally.on_purpose;
    }
    assert!(
        wrongly_refused.is_empty(),
        "the server accepts these:\n{}",
        wrongly_refused.join("\n")
    );
    assert!(total.caught >= 400 && total.missed * 20 <= total.caught + total.missed, "{total:?}");
}

#[derive(Debug, Default)]
struct Tally {
    /// Both refuse the object.
    caught: usize,
    /// The server refuses what opless printed.
    missed: usize,
    /// Only opless refuses it; see [`is_altered_silently`].
    on_purpose: usize,
}

/// Whether a server that accepts `value` stores something else than was written. It reads a null in
/// a list or among labels, and a quantity's unit with no number, as zero. It discards, unchecked,
/// what a feature gate holds back. It stores an empty `protocol` as `TCP`, which breaks the next apply.
fn is_altered_silently(value: &Value) -> bool {
    const OPEN_MAPS: [&str; 7] =
        ["labels", "annotations", "matchLabels", "selector", "nodeSelector", "requests", "limits"];
    const GATED: [&str; 4] = ["fileKeyRef", "podCertificate", "clusterTrustBundle", "stopSignal"];
    match value {
        Value::Array(items) => items.iter().any(|item| item.is_null() || is_altered_silently(item)),
        Value::Object(map) => map.iter().any(|(key, inner)| {
            let has_null = || inner.as_object().is_some_and(|map| map.values().any(Value::is_null));
            GATED.contains(&key.as_str())
                || (key == "protocol" && inner == "")
                || (key == "image" && inner.is_object())
                || (OPEN_MAPS.contains(&key.as_str()) && has_null())
                || is_altered_silently(inner)
        }),
        _ => matches!(value.as_str(), Some("m" | "Mi" | "Gi")),
    }
}
