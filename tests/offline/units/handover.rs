//! `opless handover`, against dumps of a cluster. `tests/controllers` has the real tools.

use serde_json::Value;

use crate::support::cluster::list;
use crate::support::integrations::{append, edit, init, refuses, sh};
use crate::support::units::*;
use crate::support::{Run, Scratch, find};

type Owners = Vec<(String, Vec<Value>)>;

/// What each sync object applies now: from the output folder if there is one, or else the plugin.
fn owners(project: &Scratch) -> Owners {
    let has_folder = project.path().join("out").exists();
    let read = |child: Option<&Value>| match child {
        None if has_folder => Ok::<_, ()>(build(project, "out/local")),
        None => Ok(plugin(project, &[]).success().objects()),
        Some(child) => Ok(match path_of(child) {
            Some(path) => build(project, path),
            None => plugin(project, &[("unit", unit_of(child))]).success().objects(),
        }),
    };
    by_owner(read).unwrap()
}

/// The owner of the ConfigMap `shop`, and whether that is marked.
fn state(owners: &Owners) -> (&str, bool) {
    let has_it = |all: &[Value]| all.iter().any(|it| it["metadata"]["name"] == "shop");
    let found: Vec<_> = owners.iter().filter(|(_, all)| has_it(all)).collect();
    assert_eq!(found.len(), 1, "{owners:?}");
    (&found[0].0, is_marked(find(&found[0].1, "ConfigMap", "shop")))
}

/// Runs it on a cluster whose objects are as `objects` has them, and its sync objects as `syncs`.
fn hand_over(project: &Scratch, objects: &Owners, syncs: &Owners) -> Run {
    let live = objects.iter().flat_map(|(owner, all)| all.iter().map(|it| applied(it, owner)));
    let syncs = syncs.iter().flat_map(|(owner, all)| having(owner, all.iter()));
    project.opless_with(&["handover", "--from", "-"], list(&Vec::from_iter(live.chain(syncs))))
}

fn commit(project: &Scratch) {
    project.opless(&["check", "--base", "HEAD"]).success();
    sh(project.path(), "git add -A && git commit -qm step");
}

/// Makes a `change` that moves `shop` between two sync objects, and takes it through each step.
fn takes_three_steps(settings: &str, change: impl Fn(&Scratch), [from, to]: [&str; 2]) {
    let project = recorded(settings);
    init(project.path());
    let start = owners(&project);
    assert_eq!(state(&start), (from, false));
    change(&project);
    project
        .opless(&["render"])
        .exits(2)
        .says("would move to another sync object")
        .says("`opless handover`");
    assert!(project.opless(&["prune", "--all"]).exits(1).stdout.contains("nothing to take out"));

    assert!(project.opless(&["handover"]).success().stdout.contains("step 1 of 3: marked"));
    commit(&project);
    let marked = owners(&project);
    assert_eq!(state(&marked), (from, true));
    assert!(
        hand_over(&project, &start, &start)
            .exits(1)
            .stdout
            .contains("does not have the markers yet")
    );

    assert!(hand_over(&project, &marked, &marked).success().stdout.contains("step 2 of 3: moved"));
    project
        .opless(&["check", "--base", "HEAD~1"])
        .exits(2)
        .says("skips a step of `opless handover`");
    commit(&project);
    let moved = owners(&project);
    assert_eq!(state(&moved), (to, true));
    assert!(
        hand_over(&project, &marked, &moved).exits(1).stdout.contains("has not been applied by")
    );
    assert!(
        hand_over(&project, &moved, &marked)
            .exits(1)
            .stdout
            .contains("has not synced the move yet")
    );

    assert!(hand_over(&project, &moved, &moved).success().stdout.contains("step 3 of 3: unmarked"));
    project.opless(&["check", "--base", "HEAD~1"]).exits(2).says("skips a step");
    commit(&project);
    let end = owners(&project);
    assert_eq!(state(&end), (to, false));
    assert!(
        end.iter().flat_map(|(_, all)| all).all(|it| is_marked(it) == (it["kind"] == "Namespace"))
    );
    assert_eq!(project.opless(&["handover"]).success().stdout, "nothing to hand over\n");
    let words = ["marked", "moved", "\ncopy "];
    assert!(generated(&project).iter().all(|(_, text)| words.iter().all(|it| !text.contains(it))));
}

fn each_way(play: impl Fn(&str, &str)) {
    [(FOLDER, FLUX), (FOLDER, ARGO), ("", ARGO)]
        .into_iter()
        .for_each(|(folder, sync)| play(folder, sync));
}

#[test]
fn a_move_between_units() {
    let change =
        |project: &Scratch| rename(project, "units/shop/shop.yaml", "units/cart/shop.yaml");
    each_way(|folder, sync| {
        takes_three_steps(&[folder, sync].concat(), change, ["local-shop", "local-cart"])
    });
}

#[test]
fn a_renamed_unit() {
    let change = |project: &Scratch| add_entry(project, "path: units/shop, name: store");
    each_way(|folder, sync| {
        takes_three_steps(&[folder, sync].concat(), change, ["local-shop", "local-store"])
    });
}

#[test]
fn sync_on() {
    each_way(|folder, sync| {
        takes_three_steps(folder, |it| append(it, "opless.yaml", sync), ["root", "local-shop"])
    });
}

#[test]
fn sync_off() {
    each_way(|folder, sync| {
        takes_three_steps(
            &[folder, sync].concat(),
            |it| edit(it, "opless.yaml", sync, ""),
            ["local-shop", "root"],
        );
    });
}

#[test]
fn no_units_any_more() {
    let project = recorded(&[FOLDER, FLUX].concat());
    project.write("opless.yaml", [HEAD, FOLDER].concat()).opless(&["handover"]).success();
    for expected in [("local-shop", true), ("root", true)] {
        project.opless(&["check"]).success();
        let synced = owners(&project);
        assert_eq!(state(&synced), expected);
        hand_over(&project, &synced, &synced).success();
    }
    assert_eq!(state(&owners(&project)), ("root", false));
    assert!(!project.path().join("opless-ledger/local").exists());
}

#[test]
fn units_and_sync_in_one_change() {
    let project = project(&[FOLDER, FLUX].concat());
    let wanted = project.read("opless.yaml");
    project.write("opless.yaml", [HEAD, FOLDER].concat()).opless(&["render"]).success();
    project.write("opless.yaml", wanted).opless(&["handover"]).success();
    let marked = owners(&project);
    assert_eq!(state(&marked), ("root", true));
    hand_over(&project, &marked, &marked).success();
    assert_eq!(state(&owners(&project)), ("local-shop", true));
}

#[test]
fn another_tool_gets_both_tools_markers_and_the_old_sync_object_stays_as_it_was() {
    let patch = "patches: [{target: {kind: Kustomization}, patch: {spec: {interval: 1m}}}]\n";
    let project = recorded(&[FOLDER, FLUX, patch].concat());
    edit(&project, "opless.yaml", &[FLUX, patch].concat(), ARGO);
    project.opless(&["handover"]).success();
    let root = build(&project, "out/local");
    assert_eq!(find(&root, "Kustomization", "local-shop")["spec"]["interval"], "1m");
    let shop = project.read("out/local/_units/shop/web/configmap_shop.yaml");
    assert!(shop.contains("prune: disabled") && shop.contains("Prune=false"), "{shop}");
    let marked = owners(&project);
    hand_over(&project, &marked, &marked).success();
    find(&build(&project, "out/local"), "Application", "local-shop");
    project.opless(&["check", "--strict"]).success();
}

#[test]
fn one_side_alone_cannot_make_a_move_look_like_a_removal() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: web}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
    for text in [map("web", "more"), job.to_owned()] {
        let project = project(ARGO);
        project.write("units/shop/more.yaml", text).opless(&["check", "--fix"]).exits(1);
        rename(&project, "units/shop/more.yaml", "units/cart/more.yaml");
        let before = generated(&project);
        for unit in ["shop", "cart"] {
            refuses(
                project.opless(&["render", "--unit", unit]),
                "from the unit shop to the unit cart",
            );
            refuses(plugin(&project, &[("unit", unit)]), "from the unit shop to the unit cart");
            project.opless(&["prune", "--all", "--unit", unit]).exits(1);
        }
        assert_eq!(generated(&project), before);
        plugin(&project, &[("unit", "base")]).success();
        project.write("units/base/typo.yaml", "kind: [");
        project.opless(&["handover", "--unit", "cart"]).success();
    }
}

#[test]
fn edits_reach_a_marked_manifest_and_undoing_the_move_ends_it() {
    let project = recorded(&[FOLDER, FLUX].concat());
    let before = generated(&project);
    rename(&project, "units/shop/shop.yaml", "units/cart/shop.yaml");
    project.write("units/shop/README", "").opless(&["handover"]).success();
    edit(&project, "units/cart/shop.yaml", r#""1""#, r#""2""#);
    project
        .opless(&["render", "--unit", "cart"])
        .success()
        .says("updated out/local/_units/shop/web/");
    assert!(
        project.opless(&["status"]).stdout.contains("marked, from the unit shop to the unit cart")
    );
    delete(&project, "units/cart/shop.yaml");
    project.write("units/shop/shop.yaml", map("web", "shop")).opless(&["render"]).success();
    assert_eq!(generated(&project), before);
}

#[test]
fn a_cluster_with_none_of_the_manifests_is_not_taken_for_a_synced_one() {
    let project = recorded(&[FOLDER, FLUX].concat());
    init(project.path());
    rename(&project, "units/shop/shop.yaml", "units/cart/shop.yaml");
    project.opless(&["handover"]).success();
    let run = |dump: String| project.opless_with(&["handover", "--from", "-"], dump);
    assert!(run(namespace("web")).exits(1).stdout.contains("no ConfigMap of local could be read"));
    assert!(run(map("other", "a")).exits(1).stdout.contains("has none of the manifests"));
    // What has no live object is skipped.
    let skipped = run(map("web", "cart")).success().stdout;
    assert!(skipped.contains("ConfigMap web/shop was not found"), "{skipped}");
    project.opless(&["check", "--base", "HEAD"]).exits(2);
    project.opless(&["handover", "--now"]).success();
    project.opless(&["check", "--base", "HEAD"]).success();
}

#[test]
fn a_renamed_cluster_keeps_its_old_sync_objects_on_the_new_folders() {
    let project = recorded(&[FOLDER, FLUX, "clusters: {old: {}}\n"].concat());
    init(project.path());
    let start = by_owner(|child| {
        Ok::<_, ()>(build(&project, child.and_then(path_of).unwrap_or("out/old")))
    });
    edit(&project, "opless.yaml", "old", "new");
    refuses(project.opless(&["handover"]), "its units are in opless-ledger/old/");
    for path in ["out/old", "opless-ledger/old.txt"] {
        rename(&project, path, &path.replace("old", "new"));
    }
    let half = project.opless(&["prune", "--cluster", "new"]);
    refuses(half, "`git mv opless-ledger/old opless-ledger/new`");
    rename(&project, "opless-ledger/old", "opless-ledger/new");
    project.opless(&["handover"]).success();
    let root = build(&project, "out/new");
    assert_eq!(find(&root, "Kustomization", "old-shop")["spec"]["path"], "./out/new/_units/shop");

    // Both steps in one commit.
    let mut marked = start.unwrap();
    for object in marked.iter_mut().flat_map(|(_, all)| all) {
        object["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] = "disabled".into();
    }
    hand_over(&project, &marked, &marked).success();
    project.opless(&["check", "--base", "HEAD"]).exits(2).says("skips a step");
}

#[test]
fn the_markers_of_another_cluster_do_not_count() {
    let project = recorded(&[FOLDER, FLUX].concat());
    rename(&project, "units/shop/shop.yaml", "units/cart/shop.yaml");
    project.opless(&["handover"]).success();
    let mut elsewhere = owners(&project);
    elsewhere.iter_mut().for_each(|(owner, _)| *owner = owner.replace("local", "dev"));
    let run = hand_over(&project, &elsewhere, &elsewhere).exits(1);
    assert!(run.stdout.contains("is synced by dev-shop, which is not its old side"), "{run:?}");
}

#[test]
fn what_leaves_with_the_markers_is_said_to_stay_live() {
    let project = project(&format!("{FOLDER}removal: {{free: [{{name: cart}}]}}\n"));
    project.write("units/cart/README", "").write("units/shop/README", "");
    project.opless(&["render"]).success();
    append(&project, "opless.yaml", FLUX);
    project.opless(&["handover"]).success();
    delete(&project, "units/cart/cart.yaml");
    project.opless(&["render"]).success().says("ConfigMap web/cart leaves during a handover");
    delete(&project, "units/shop/shop.yaml");
    let run = project.opless(&["prune"]).success();
    assert!(run.stdout.contains("delete configmap shop --namespace web"), "{run:?}");
}
