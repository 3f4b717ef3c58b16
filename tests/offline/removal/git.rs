//! Git changes the ledger behind opless's back: by a revert, by a merge, or by losing a file.

use super::*;
use crate::support::integrations::tool;

fn committed() -> Scratch {
    let project = in_folder("");
    init(project.path());
    project
}

fn render_and_commit(project: &Scratch) {
    project.opless(&["render"]).success();
    commit(project);
}

fn check_base(project: &Scratch) -> Run {
    project.opless(&["check", "--base", "HEAD^"])
}

/// Makes a commit on a new branch from main, and goes back to main.
fn on_branch(project: &Scratch, name: &str, script: &str) {
    let commit = "git add -A && git commit -q -m change && git checkout -q main";
    sh(project.path(), &format!("git checkout -q -b {name} main && {script} && {commit}"));
}

/// Merges `branch`, and runs the command that opless names if the ledger has a conflict.
fn merge(project: &Scratch, branch: &str) -> bool {
    let is_clean =
        Run::of(tool("git", project.path()).args(["merge", "--no-edit", branch])).code == 0;
    if !is_clean {
        if project.read(LEDGER).contains("<<<<<<<") {
            is_refused(project, "`opless resolve`");
        }
        project.opless(&["resolve"]).success();
        commit(project);
    }
    project.opless(&["check", "--strict", "--base", "HEAD^"]).success();
    is_clean
}

#[test]
fn a_revert_may_not_take_out_what_is_protected_until_prune_confirms_it() {
    let project = committed();
    project.write("resources/data.yaml", CLAIM);
    render_and_commit(&project);
    sh(project.path(), "git revert --no-edit HEAD");
    check_base(&project)
        .exits(2)
        .says("run `opless prune --base 'HEAD^' PersistentVolumeClaim/retail/data`");
    project.opless(&["prune", "--base", "HEAD^", "PersistentVolumeClaim/retail/data"]).success();
    check_base(&project).success();
}

#[test]
fn the_line_of_a_removal_does_not_serve_for_a_second_one() {
    let project = committed();
    project.write("resources/data.yaml", CLAIM);
    render_and_commit(&project);
    remove(&project, "resources/data.yaml");
    project.opless(&["prune", "--all"]).success();
    commit(&project);
    check_base(&project).success();
    project.write("resources/data.yaml", CLAIM);
    render_and_commit(&project);
    sh(project.path(), "git revert --no-edit HEAD");
    check_base(&project).exits(2).says("has left without `opless prune`");
}

#[test]
fn a_revert_of_an_ordinary_addition_passes() {
    let project = committed();
    project.write("resources/map.yaml", config_map("map"));
    render_and_commit(&project);
    sh(project.path(), "git revert --no-edit HEAD");
    check_base(&project).success();
}

#[test]
fn a_revert_of_the_facts_may_not_take_out_what_they_released() {
    let project = shop::project();
    configure(&project, "");
    see(&project, None);
    project.opless(&["render"]).success();
    init(project.path());
    see(&project, Some(ADDRESS));
    render_and_commit(&project);
    sh(project.path(), "git revert --no-edit HEAD");
    check_base(&project).exits(2).says("Deployment retail/shop").says("its template waits");
}

#[test]
fn a_merge_may_not_hold_an_older_form_than_the_base_gave() {
    let project = committed();
    sh(project.path(), "git checkout -q -b lapse");
    see(&project, None);
    commit(&project);
    sh(project.path(), "git checkout -q main");
    set_spec(&project, "{image: 'shop:2'}");
    render_and_commit(&project);
    sh(project.path(), "git merge -q --no-edit lapse");
    check_base(&project)
        .exits(2)
        .says("in an older form")
        .says("`opless check --fix --base 'HEAD^'`");
    project.opless(&["check", "--fix", "--base", "HEAD^"]).exits(1);
    check_base(&project).success();
    assert_eq!(container(&project)["image"], "shop:2");
}

#[test]
fn branches_that_each_add_or_remove_an_app_merge() {
    let project = committed();
    for name in ["b", "c", "x"] {
        project.write(format!("resources/{name}.yaml"), shop::app(name, SWITCHED_OFF));
    }
    render_and_commit(&project);
    let add = |name: &str| {
        format!(
            "sed 's/name: x/name: {name}/' resources/x.yaml > resources/{name}.yaml && \
             opless render"
        )
    };
    on_branch(&project, "add-d", &add("d"));
    on_branch(&project, "add-e", &add("e"));
    on_branch(&project, "add-y", &add("yy"));
    on_branch(&project, "drop-b", "rm resources/b.yaml && opless prune");
    on_branch(&project, "drop-c", "rm resources/c.yaml && opless prune");
    let are_clean =
        ["add-d", "add-y", "add-e", "drop-b", "drop-c"].map(|branch| merge(&project, branch));
    assert!(are_clean[1] && are_clean.contains(&false), "{are_clean:?}");
    gives(
        &project,
        &["Service/d", "Service/e", "Service/shop", "Service/x", "Service/yy", "Deployment/shop"],
    );
}

#[test]
fn an_edit_that_adds_and_removes_nothing_leaves_the_ledger_as_it_is() {
    let project = in_folder("");
    let before = project.read(LEDGER);
    set_spec(&project, "{image: 'shop:2'}");
    see(&project, Some("192.0.2.9"));
    project.opless(&["render"]).success();
    assert_eq!(project.read(LEDGER), before);
}

#[test]
fn a_ledger_that_is_cut_short_or_lost_says_how_to_repair_it() {
    let project = committed();
    let whole = project.read(LEDGER);
    is_refused(
        project.write(LEDGER, whole.trim_end().trim_end_matches("end")),
        "git checkout HEAD --",
    );
    for lose in ["rm opless-ledger/local.txt", "rm -r opless-ledger out"] {
        sh(project.path(), lose);
        for command in ["render", "check"] {
            project.opless(&[command]).exits(2).says("git checkout HEAD --");
        }
    }
}

#[test]
fn a_ledger_that_windows_saved_is_the_same_ledger() {
    let project = in_folder("");
    see(&project, None);
    project.write(LEDGER, format!("\u{feff}{}", project.read(LEDGER).replace('\n', "\r\n")));
    project.opless(&["check"]).success();
    gives(&project, &SHOP);
}

#[test]
fn a_project_that_moves_must_take_its_ledger_along() {
    let project = committed();
    sh(project.path(), "mkdir deploy && git mv opless.yaml observed.yaml pack resources deploy");
    refuses(project.opless(&["render", "deploy"]), "opless-ledger deploy/opless-ledger`");
    sh(project.path(), "git mv opless-ledger deploy/opless-ledger");
    project.opless(&["render", "deploy"]).success();
}

#[test]
fn resolve_holds_the_newer_form_whichever_side_has_it() {
    for (ours, theirs) in [("old", "new"), ("new", "old")] {
        let project = committed();
        for branch in ["old", "new"] {
            sh(project.path(), &format!("git checkout -q -b {branch} main"));
            if branch == "new" {
                set_spec(&project, "{image: 'shop:2'}");
                render_and_commit(&project);
            }
            see(&project, None);
            render_and_commit(&project);
        }
        sh(project.path(), &format!("git checkout -q {ours}"));
        sh(project.path(), &format!("! git merge -q --no-edit {theirs}"));
        project.opless(&["resolve"]).success();
        commit(&project);
        check_base(&project).success();
        assert_eq!(container(&project)["image"], "shop:2", "{ours}");
    }
}

#[test]
fn a_change_from_a_broken_base_is_judged_from_the_last_commit_that_renders() {
    let project = committed();
    project.write("resources/data.yaml", CLAIM);
    render_and_commit(&project);
    commit(project.write("resources/data.yaml", CLAIM.replace("1Gi", "much")));
    project.write("resources/data.yaml", CLAIM.replace("Once", "Many"));
    let check = || project.opless(&["check", "--base", "HEAD"]);
    check().exits(2).says("cannot change").says("the last commit that does");
    project.write("resources/data.yaml", CLAIM);
    check().success();
}
