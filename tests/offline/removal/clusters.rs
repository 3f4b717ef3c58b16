//! A cluster that is empty, renamed or removed.

use super::*;

/// A committed fleet in which `east` has a claim and a ConfigMap, and `west` has nothing.
fn fleet() -> Scratch {
    let project = Scratch::new();
    project.write(
        "opless.yaml",
        "apiVersion: opless.dev/v1\nkind: Project\nresources: []\noutput: out\n\
         layers: [{path: apps, clusters: apps=yes}]\nclusters:\n  west: {}\n  \
         east: {labels: {apps: 'yes'}}\n",
    );
    project.write("apps/data.yaml", CLAIM).write("apps/settings.yaml", config_map("settings"));
    project.opless(&["render"]).success();
    init(project.path());
    project
}

#[test]
fn one_with_no_manifests_needs_no_page() {
    let project = fleet();
    assert!(project.path().join("out/west/kustomization.yaml").exists());
    project.opless(&["render"]).success();
    project.opless(&["check", "--strict"]).success();
}

#[test]
fn one_that_is_renamed_with_its_files_loses_nothing() {
    let project = fleet();
    edit(&project, "opless.yaml", "east:", "north:");
    refuses(project.opless(&["render"]), "the project no longer has the cluster east");
    sh(project.path(), "git mv opless-ledger/east.txt opless-ledger/north.txt");
    refuses(project.opless(&["render"]), "rename its output folder too");
    sh(project.path(), "git mv out/east out/north");
    project.opless(&["render"]).success();
    commit(&project);
    project.opless(&["check", "--strict", "--base", "HEAD^"]).success();
}

#[test]
fn one_that_has_left_is_pruned_by_its_name() {
    let project = fleet();
    edit(&project, "opless.yaml", "east:", "north:");
    let command = "`opless prune --all --cluster east`";
    refuses(project.opless(&["render", "--cluster", "north"]), command);
    project.opless(&["prune", "--all", "--cluster", "east"]).success();
    assert!(!project.path().join("out/east/retail").exists());
    project.opless(&["render", "--cluster", "north"]).success();
}

#[test]
fn observe_starts_no_page_for_what_may_be_a_new_name() {
    let project = shop::project();
    let fleet = "packs: [pack]\nclusters: {east: {observed: [east.yaml]}}";
    shop::configure(&project, fleet);
    let dump = list(&[service("shop", Some(ADDRESS))]);
    project.write("dump.json", dump).opless(&["observe", "--from", "east=dump.json"]).success();
    shop::configure(&project, &fleet.replace("east", "north"));
    let run = project.opless(&["observe", "--from", "north=dump.json"]);
    refuses(run, "the ledger lacks the cluster north, and has east");
}
