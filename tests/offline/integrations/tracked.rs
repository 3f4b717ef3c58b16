//! `opless check --tracked`, which the commit hooks use.

use crate::support::Run;
use crate::support::integrations::*;

#[test]
fn an_output_file_that_git_does_not_track_fails() {
    let scratch = project("");
    let check = || Run::of(tool("opless", scratch.path()).args(["check", "--tracked"]));
    append(&scratch, "opless.yaml", "output: rendered\n");
    scratch.opless(&["render"]).success();
    refuses(check(), "not a git repository");
    init(scratch.path());
    check().success();

    scratch
        .write("resources/banner.json", config_map("banner", "hi"))
        .opless(&["render"])
        .success();
    scratch.opless(&["check"]).success();
    check().exits(1).says("git does not track rendered/local/retail/configmap_banner.yaml");
    sh(scratch.path(), "git add rendered");
    check().success();
}

#[test]
fn a_file_of_opless_that_git_ignores_fails_and_no_other_does() {
    let scratch = project("");
    append(&scratch, "opless.yaml", "output: rendered\n");
    scratch.opless(&["render"]).success();
    scratch.write(".gitignore", "service*\n*.txt\n*.orig\n.DS_Store\n");
    sh(scratch.path(), "cd rendered/local; touch .DS_Store; cp kustomization.yaml old.orig");
    init(scratch.path());
    let check = || Run::of(tool("opless", scratch.path()).args(["check", "--tracked"]));
    check()
        .exits(1)
        .says("git does not track opless-ledger/local.txt")
        .says("git does not track rendered/local/retail/service_shop.yaml");
    sh(scratch.path(), "git add --force opless-ledger rendered/local/retail");
    check().success();
}

#[test]
fn the_repository_is_that_of_the_project() {
    let scratch = project("repo/shop");
    init(scratch.path().join("repo"));
    let check =
        || Run::of(tool("opless", scratch.path()).args(["check", "--tracked", "repo/shop"]));
    check().success();
    sh(scratch.path(), "git -C repo rm -qr --cached shop/opless-ledger");
    check().exits(1).says("git does not track repo/shop/opless-ledger/local.txt");
}

#[cfg(unix)]
#[test]
fn a_hook_that_changes_folder_judges_the_commit_in_any_work_tree() {
    let scratch = project("repo/shop");
    init(scratch.path().join("repo"));
    scratch.write("repo/.git/hooks/pre-commit", "#!/bin/sh\ncd shop && opless check --tracked\n");
    sh(scratch.path(), "chmod +x repo/.git/hooks/*; git -C repo worktree add -q ../linked");
    for tree in ["repo", "linked"].map(|name| scratch.path().join(name)) {
        sh(&tree, "git commit -q --allow-empty -m next");
        sh(&tree, "git rm -qr --cached shop/opless-ledger; git commit -qnm lost; git add shop");
        // The index has the ledger, and this commit of one file does not.
        sh(&tree, "echo >> shop/opless.yaml; ! git commit -qm one shop/opless.yaml")
            .says("git does not track opless-ledger/local.txt");
        sh(&tree, "git commit -qam all");
    }
}
