//! The packs that packs use.

use super::{GET, Repository};
use crate::support::Run;
use crate::support::integrations::{sh, tool};
use crate::support::published::*;

fn uses(repository: &Repository, name: &str, range: &str) -> String {
    format!("uses: [{}]", repository.entry(name, &format!("name: {name}, version: '{range}'")))
}

#[test]
fn one_version_fits_the_project_and_every_pack_that_uses_it() {
    let repository = Repository::with(&["1.2.0", "1.4.0", "1.6.0"]);
    repository.release("java", "1.0.0", &uses(&repository, "app", "<1.5"));
    repository.release("site", "1.0.0", &uses(&repository, "java", "^1"));
    let [app, site] = ["app", "site"].map(|name| repository.entry(name, "version: ^1"));
    let project = project(&site);
    project.opless(GET).success();
    assert_eq!(copies(&project), ["app@1.4.0", "java@1.0.0", "site@1.0.0"]);
    assert_eq!(rendered_version(&project), "1.4.0");

    set_packs(&project, &format!("{site}, {app}"));
    project.opless(&["pack", "update"]).success();
    assert_eq!(rendered_version(&project), "1.4.0");

    // A pack in a folder asks as a published one does.
    pack(&project, "batch", "0.1.0", &uses(&repository, "app", "~1.2"));
    set_packs(&project, &format!("batch, {app}, {site}"));
    let said =
        fails(&project, &["render"], "batch 0.1.0 asks for ~1.2, but the project has app 1.4.0");
    assert!(said.contains("the project asks for ^1"), "{said}");
    project.opless(GET).success();
    assert_eq!(rendered_version(&project), "1.2.0");

    pack(&project, "batch", "0.1.0", &uses(&repository, "app", ">=1.6"));
    let said = fails(&project, GET, "fits all of its ranges");
    for asker in
        ["the project asks for ^1", "batch 0.1.0 asks for >=1.6", "java 1.0.0 asks for <1.5"]
    {
        assert!(said.contains(asker), "{said}");
    }
}

#[test]
fn updating_one_pack_leaves_the_others() {
    let repository = Repository::with(&["1.0.0"]);
    repository.release("java", "1.0.0", &uses(&repository, "app", "^1"));
    let project = project(&repository.entry("java", "version: ^1"));
    project.opless(GET).success();
    repository.release("app", "1.1.0", "");
    repository.release("java", "1.1.0", &uses(&repository, "app", "^1"));
    project.opless(&["pack", "update", "java"]).success();
    assert_eq!(copies(&project), ["app@1.0.0", "java@1.1.0"]);
}

#[test]
fn the_project_may_supply_a_used_pack_and_must_if_it_has_no_source() {
    let project = project("java");
    pack(
        &project,
        "java",
        "1.0.0",
        "uses: [{name: app, git: ./absent, version: ^1}, {name: kong}]",
    );
    pack(&project, "app", "1.3.0", "");
    set_packs(&project, "java, app");
    fails(&project, &["render"], "add `builtin:kong` to `packs`");
    set_packs(&project, "java, app, builtin:kong");
    project.opless(GET).success();
    assert!(rendered_version(&project) == "1.3.0" && !project.path().join("opless.lock").exists());
    pack(&project, "app", "2.0.0", "");
    fails(&project, GET, "java 1.0.0 asks for ^1, but the project has app 2.0.0");
    pack(&project, "app", "1.3.0", "uses: [{name: java}]");
    fails(&project, &["render"], "in a cycle: app → java → app");
}

#[test]
fn packs_that_disagree_on_what_a_name_means_are_an_error() {
    let one = Repository::with(&["1.0.0"]);
    let other = Repository::with(&["1.0.0"]);
    let project = project("java, site");
    pack(&project, "java", "1.0.0", &uses(&one, "app", "^1"));
    pack(&project, "site", "1.0.0", &uses(&other, "app", "^1"));
    fails(&project, GET, "two packs ask for different packs called `app`");
    pack(&project, "site", "1.0.0", &format!("uses: [{}]", one.entry("app", "name: base")));
    fails(&project, GET, "holds the pack `app`, not `base`");
}

#[test]
fn a_pack_gets_what_it_uses_for_its_own_tests() {
    let repository = Repository::with(&["1.0.0"]);
    let author = crate::support::Scratch::new();
    pack(&author, "java", "1.0.0", &uses(&repository, "app", "^1"));
    author.write("java/fixtures/one/web.yaml", WEB);
    author.opless(&["pack", "get", "--project", "java"]).success();
    author.opless(&["test", "java", "--update"]).success();
    let expected = author.read("java/snapshots/one.snap");
    assert!(expected.contains("version: \"1.0.0\"") && !expected.contains("warning"), "{expected}");
}

#[test]
fn a_pack_in_a_project_is_tested_with_that_projects_copies() {
    let repository = Repository::with(&["1.0.0"]);
    for uses in ["uses: [{name: app}]".to_owned(), uses(&repository, "app", "^1")] {
        let project = project(&format!("packs, {}", repository.entry("app", "version: ^1")));
        pack(&project, "java", "1.0.0", &uses);
        sh(project.write("java/fixtures/one/web.yaml", WEB).path(), "mkdir packs && mv java packs");
        fails(&project, &["lint", "packs/java"], "run `opless pack get`");
        project.opless(GET).success();
        project.opless(&["lint", "packs/java"]).success();
        project.opless(&["test", "packs/java", "--update"]).success();
        assert!(project.read("packs/java/snapshots/one.snap").contains("version: \"1.0.0\""));
    }
}

#[test]
fn a_lock_or_a_copy_that_git_does_not_track_fails_the_hook() {
    let project = Repository::with(&["1.0.0"]).project("version: ^1");
    let check = || Run::of(tool("opless", project.path()).args(["check", "--tracked"]));
    sh(project.write(".gitignore", "*.j2\n").path(), "git init -q");
    check()
        .exits(1)
        .says("git does not track opless.lock")
        .says("track opless-packs/app@1.0.0/pack.yaml");
    sh(project.path(), "git add -A && touch opless-packs/app@1.0.0/.DS_Store");
    check().exits(1).says("git does not track opless-packs/app@1.0.0/parts/map.yaml.j2");
    sh(project.path(), "git add --force opless-packs/app@1.0.0/parts");
    check().success();
}
