//! Rendering from the committed copy.

use std::fs;

use super::{GET, Repository};
use crate::support::integrations::{append, edit, init, sh};
use crate::support::published::*;
use crate::support::{Run, command, files};

const COPY: &str = "opless-packs/app@1.0.0";

#[test]
fn a_copy_that_differs_is_an_error_until_get_restores_it() {
    let repository = Repository::with(&["1.0.0"]);
    let project = repository.project("version: ^1");
    let whole = state(&project);
    for (damage, text) in [
        (format!("echo '# more' >> {COPY}/schema.yaml"), "differs from what opless.lock records"),
        (format!("echo > {COPY}/more.yaml.j2"), "differs from what opless.lock records"),
        (
            format!("mv {COPY}/schema.yaml {COPY}/other.yaml"),
            "differs from what opless.lock records",
        ),
        (format!("rm -r {COPY}"), "the copy of app 1.0.0 is missing"),
    ] {
        sh(project.path(), &damage);
        fails(&project, &["render"], text);
        project.opless(GET).success().says("restored app 1.0.0");
        assert_eq!(state(&project), whole);
    }
}

#[test]
fn a_checkout_with_crlf_matches_and_needs_no_source() {
    let project = Repository::with(&["1.0.0"]).project("version: ^1");
    for file in files(project.path()) {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace('\n', "\r\n")).unwrap();
    }
    project.write(format!("{COPY}/.DS_Store"), [0, 1]);
    assert_eq!(rendered_version(&project), "1.0.0");
    let before = state(&project);
    project.opless(GET).success().says("up to date");
    assert_eq!(state(&project), before);
}

#[test]
fn a_copy_holds_no_tests_gives_no_resources_and_reads_nothing_outside() {
    let repository = Repository::with(&[]);
    repository
        .0
        .write("app/example.yaml", WEB.replace("web", "example"))
        .write("app/fixtures/a/web.yaml", WEB);
    repository
        .0
        .write("app/logo.png", [0x89, b'P', 0, 0xFF])
        .write("app/snapshots/volume.yaml.j2", "");
    repository.0.write("app/snapshots/a.snap", "");
    repository.release("app", "1.0.0", "");
    let project = repository.project("version: ^1");
    assert_eq!(files(project.path().join(COPY)).len(), 5);
    project.write("opless-packs/stray.yaml", WEB.replace("web", "stray"));
    assert_eq!(rendered_version(&project), "1.0.0");

    repository.release("app", "1.1.0", "valuesSchema: ../../web.yaml");
    fails(&project, &["pack", "update"], "it is not among the pack's published files");
}

#[test]
fn a_damaged_lock_is_an_error_that_says_what_to_do() {
    let project = Repository::with(&["1.0.0"]).project("version: ^1");
    let lock = project.read("opless.lock");
    let entry = lock.split_once("packs:\n").unwrap().1;
    for (text, says) in [
        (lock.replace("name: app", "name: ../app"), "is not one that opless wrote"),
        (lock.replace("1.0.0", "2.0.0"), "is not one that opless wrote"),
        (lock.clone() + &entry.replace("1.0.0", "1.1.0"), "has two versions for ^1"),
        (lock.clone() + "<<<<<<< HEAD\n", "opless.lock"),
        (String::new(), "opless.lock"),
    ] {
        project.write("opless.lock", text);
        assert!(fails(&project, &["render"], says).contains("restore opless.lock from git"));
        fails(&project, GET, says);
    }
}

#[test]
fn diff_shows_an_upgrade_against_the_committed_copy() {
    let repository = Repository::with(&["1.0.0"]);
    let project = repository.project("version: ^1");
    init(project.path());
    repository.release("app", "1.1.0", "");
    project.opless(&["pack", "update"]).success();
    let diff = project.opless(&["diff"]).exits(1).stdout;
    assert!(diff.contains("1.0.0") && diff.contains("1.1.0"), "{diff}");
}

#[cfg(unix)]
#[test]
fn the_plugin_reads_no_copy_outside_its_checkout() {
    let project = Repository::with(&["1.0.0"]).project("version: ^1");
    crate::support::integrations::record(&project, ".");
    let generate = || Run::of(command(project.path()).args(["argocd", "generate"]));
    assert_eq!(generate().success().objects().len(), 1);
    let outside = crate::support::Scratch::new();
    for moved in ["opless.lock", "opless-packs", COPY, &format!("{COPY}/schema.yaml")] {
        let away = outside.path().join("moved").display().to_string();
        sh(project.path(), &format!("mv {moved} {away} && ln -s {away} {moved}"));
        generate().exits(2).says("outside the checkout");
        sh(project.path(), &format!("rm {moved} && mv {away} {moved}"));
    }
}

#[test]
fn what_a_killed_run_left_is_ignored_and_then_cleared() {
    let repository = Repository::with(&["1.0.0"]);
    let project = repository.project("version: ^1");
    repository.release("app", "1.1.0", "");
    project.write("opless-packs/.opless-work/app@1.1.0/pack.yaml", "apiVer");
    project.copy(repository.0.path().join("app"), "opless-packs/app@1.1.0");
    assert_eq!(rendered_version(&project), "1.0.0");
    project.opless(GET).success();
    assert_eq!(copies(&project), ["app@1.0.0"]);
}

#[test]
fn values_and_cases_reach_a_copy() {
    let repository = Repository::with(&[]);
    pack(&repository.0, "app", "1.0.0", "values: {tier: low}");
    edit(&repository.0, "app/parts/map.yaml.j2", "\"1.0.0\"", "{{ values.tier }}");
    repository.tag("app/v1.0.0");
    let project = repository.project("version: ^1");
    append(&project, "opless.yaml", "values: {app: {tier: high}}\n");
    project.write("fixtures/one/web.yaml", WEB).opless(&["test", "--update"]).success();
    assert!(project.read("snapshots/one.snap").contains("version: high"));
}
