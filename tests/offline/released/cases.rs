//! The released packs, as a user's own, give the manifests and messages that the released snapshots record.

use super::checkout;
use crate::support::Run;

/// The released cases whose result was wrong and is now corrected: `(FOLDER/CASE, the reason)`.
/// FOLDER is `fixtures` or an example, as in `fixtures/kong/webhook` and `examples/tenant/ipv6`.
const CORRECTED: &[(&str, &str)] = &[];

/// Asserts that `opless test` ran `count` cases, and that exactly the corrected ones differ.
#[track_caller]
fn assert_passes(folder: &str, run: Run, count: usize) {
    let report = run.json();
    let cases = report["cases"].as_array().unwrap();
    assert_eq!(cases.len(), count, "{run:?}");
    let corrected: Vec<_> = CORRECTED.iter().filter_map(|(name, _)| name.strip_prefix(&format!("{folder}/"))).collect();
    let (mut changed, mut still_listed) = (String::new(), corrected.clone());
    for case in cases.iter().filter(|case| case["status"] != "passed") {
        let name = case["name"].as_str().unwrap();
        still_listed.retain(|listed| *listed != name);
        if !corrected.contains(&name) {
            changed += &format!("{folder}/{name}\n{}\n", case["report"].as_str().unwrap());
        }
    }
    assert!(changed.is_empty(), "{changed}Restore these results. If one was wrong, list it in CORRECTED.");
    assert!(still_listed.is_empty(), "these give the released result; remove them from CORRECTED: {still_listed:?}");
    assert_eq!(run.code, i32::from(!corrected.is_empty()), "{}", report["diagnostics"]);
}

#[test]
fn the_released_packs_pass_the_released_cases() {
    let release = checkout(&["templates", "fixtures", "snapshots"]);
    assert_passes("fixtures", release.opless(&["test", "--packs", "templates", "--format", "json"]), 306);
}

#[test]
fn the_released_examples_pass_their_cases() {
    let release = checkout(&["examples"]);
    for (example, count) in [("examples/database", 6), ("examples/tenant", 5)] {
        assert_passes(example, release.opless(&["test", example, "--format", "json"]), count);
    }
}

#[test]
fn the_released_examples_render_without_a_warning() {
    let release = checkout(&["examples"]);
    for (example, kind, name) in [
        ("examples/database", "StatefulSet", "orders"),
        ("examples/kubeslice", "Deployment", "red-west-east-0-0"),
        ("examples/tenant", "NetworkPolicy", "allow-api-server"),
        ("examples/webapp", "Deployment", "shop"),
    ] {
        let objects = release.opless(&["render", example, "--strict"]).success().objects();
        assert!(objects.iter().any(|object| object["kind"] == kind && object["metadata"]["name"] == name), "{example}");
    }
}
