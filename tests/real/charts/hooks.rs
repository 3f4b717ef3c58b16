//! A hook is synced only if the release says so, and only if the tool runs it at the right time.

use super::rendered;
use crate::support::charts::*;
use crate::support::integrations::{append, names, record, refuses};
use crate::support::{Scratch, find};

const FORCE: &str = "kustomize.toolkit.fluxcd.io/force";

fn job(name: &str, events: &str) -> String {
    format!(
        "---\napiVersion: batch/v1\nkind: Job\nmetadata:\n  name: {name}\n  annotations: {{helm.sh/hook: '{events}'}}\n\
         spec:\n  template:\n    spec: {{restartPolicy: Never, containers: [{{name: a, image: 'a:1'}}]}}\n"
    )
}

/// It has a test too, and a hook for each of `events`, which is named after the first.
fn with_hooks(events: &[&str], spec: &str, settings: &str) -> Scratch {
    let jobs = events.iter().map(|events| job(events.split(',').next().unwrap(), events));
    let template = config_map("a", "")
        + &job("test-{{ randAlpha 9 | lower }}", "test")
        + &String::from_iter(jobs);
    let project = chart_project(&template, spec);
    append(&project, "opless.yaml", settings);
    project
}

#[test]
#[ignore = "needs helm"]
fn a_hook_that_is_no_test_needs_a_decision() {
    assert_eq!(names(&rendered(&with_hooks(&[], "", ""))), ["ConfigMap/a"]);
    refuses(with_hooks(&["pre-delete"], "", "").opless(&["render"]), "`spec.hooks` does not say")
        .says("Job retail/pre-delete is a hook for pre-delete");
    assert_eq!(names(&rendered(&with_hooks(&["pre-delete"], "hooks: drop", ""))), ["ConfigMap/a"]);
}

#[test]
#[ignore = "needs helm"]
fn a_kept_hook_must_suit_the_tool() {
    let events =
        ["pre-install,pre-upgrade", "post-install", "post-upgrade", "pre-delete", "pre-rollback"];
    for (settings, first_refused) in
        [("sync: {tool: flux}", 2), ("sync: {tool: argocd}", 1), ("", 1)]
    {
        let run = with_hooks(&events, "hooks: keep", settings).opless(&["render"]).exits(2);
        for (index, name) in events.iter().map(|it| it.split(',').next().unwrap()).enumerate() {
            let is_refused = run.stderr.contains(&format!("Job retail/{name} is a hook"));
            assert_eq!(is_refused, index >= first_refused, "{name} with {settings}: {run:?}");
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn a_deleted_hook_is_not_judged_and_flux_may_make_a_kept_one_again() {
    for (tool, force) in [("flux", Some("enabled")), ("argocd", None)] {
        let settings = format!(
            "sync: {{tool: {tool}}}\npatches: [{{target: {{kind: Job, name: pre-delete}}, delete: true}}]"
        );
        let objects = rendered(&with_hooks(
            &["pre-install,pre-upgrade", "pre-delete"],
            "hooks: keep",
            &settings,
        ));
        assert_eq!(names(&objects), ["ConfigMap/a", "Job/pre-install"]);
        assert_eq!(objects[1]["metadata"]["annotations"][FORCE].as_str(), force);
    }
}

#[test]
#[ignore = "needs helm"]
fn under_flux_a_kept_job_never_expires_and_no_other_hook_is_free() {
    let job = job("set-up", "pre-install") + "  ttlSecondsAfterFinished: 0\n---\n";
    let config = "{apiVersion: v1, kind: ConfigMap, \
        metadata: {name: b, annotations: {helm.sh/hook: pre-install}}}";
    let project = chart_project(&(config_map("a", "") + &job + config), "hooks: keep");
    append(&project, "opless.yaml", "sync: {tool: flux}");
    record(&project, ".");
    let spec = find(&rendered(&project), "Job", "set-up")["spec"].clone();
    assert!(spec["template"].is_object() && spec["ttlSecondsAfterFinished"].is_null(), "{spec}");
    project.write("shop.yaml", release("hooks: drop"));
    refuses(project.opless(&["render"]), "1 manifest would be removed").says("ConfigMap retail/b");
}
