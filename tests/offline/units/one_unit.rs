//! `--unit`: the same manifests as a whole render gives, whatever the other units have.

use serde_json::json;

use super::{note, pod, set, use_pack};
use crate::support::integrations::{append, document, edit, names, refuses, shipped};
use crate::support::units::*;
use crate::support::{Scratch, find};

#[test]
fn no_fault_in_another_unit_stops_a_fix() {
    let faults = [
        ("cart/typo.yaml", "kind: [".to_owned()),
        ("cart/opless.yaml", format!("{HEAD}vaules: {{}}")),
        ("cart/opless.yaml", format!("{HEAD}values: {{none: {{}}}}")),
        ("cart/opless.yaml", format!("{HEAD}packs: [none]")),
        ("cart/opless.yaml", format!("{HEAD}images: {{none: '1'}}")),
        (
            "cart/opless.yaml",
            format!("{HEAD}patches: [{{target: {{kind: Nothing}}, delete: true}}]"),
        ),
        ("cart/cart.yaml", map("web", "Not_a_name")),
        ("cart/cart.yaml", note("fails")),
        ("cart/cart.yaml", String::new()),
        ("base/web.yaml", "kind: [".to_owned()),
        ("Bad_Name/a.yaml", map("web", "a")),
        ("../root.yaml", "kind: [".to_owned()),
        ("../opless-ledger/local/cart.txt", "<<<<<<<".to_owned()),
    ];
    for (file, text) in faults {
        let project = project(&format!("{FOLDER}{FLUX}"));
        use_pack(&project, "{{ fail('no') if metadata.name == 'fails' else 'b' }}");
        project.opless(&["render"]).success();
        project.write(format!("units/{file}"), &text).opless(&["check"]).exits(2);
        let before = generated(&project);
        edit(&project, "units/shop/shop.yaml", r#""1""#, r#""2""#);
        let run = project.opless(&["render", "--unit", "shop", "--strict"]).success();
        assert_eq!(run.stderr, "updated out/local/_units/shop/web/configmap_shop.yaml\n", "{file}");
        rename(&project, "units/shop/shop.yaml", "units/shop/new.yaml");
        project
            .write("units/shop/new.yaml", note("new"))
            .opless(&["prune", "ConfigMap/shop", "--unit", "shop"])
            .success();
        let others = |all: Vec<(String, String)>| {
            Vec::from_iter(all.into_iter().filter(|it| !it.0.contains("shop")))
        };
        assert_eq!(others(generated(&project)), others(before), "{file}");
        for command in ["status", "check", "units"] {
            project.opless(&[command, "--unit", "shop"]).success();
        }
    }
}

#[test]
fn it_has_the_schemas_and_the_standards_that_other_units_give() {
    let project = project(FOLDER);
    project.write("units/kinds/crd.json", crd("a.example"));
    project.write("units/shop/w.json", widget("a.example", json!({"name": "w"})));
    set(
        &project,
        "shop",
        "namespace: web\npatches: [{target: {kind: Widget}, patch: {spec: {parts: [{name: b}]}}}]",
    );
    project.write("units/shop/pod.yaml", pod("shop")).opless(&["render"]).success();
    let alone = project.opless(&["render", "--unit", "shop", "-o", "-"]).success().objects();
    assert_eq!(alone, build(&project, "out/local/_units/shop"));
    assert_eq!(find(&alone, "Widget", "w")["spec"]["parts"].as_array().unwrap().len(), 2);

    // Without the schema, the patch would replace the list.
    project.write("units/kinds/crd.json", "{\"kind\": [");
    project.opless(&["render", "--unit", "shop"]).exits(2).says("depends on its CRD");
    project.write("units/kinds/crd.json", crd("a.example"));
    let labels = r#""labels": {"pod-security.kubernetes.io/enforce": "restricted"}, "name""#;
    edit(&project, "units/base/web.yaml", r#""name""#, labels);
    project.opless(&["render", "--unit", "shop"]).exits(2).says("Pod web/shop");
}

#[test]
fn a_lookup_sees_every_unit_and_stops_at_one_that_may_hide_an_answer() {
    let project = project(FOLDER);
    use_pack(&project, "{{ declared.list('v1', 'ConfigMap', namespace='web') | length | string }}");
    project.write("units/far/a.yaml", map("far", "a")).write("units/shop/n.yaml", note("count"));
    add_entry(&project, "path: units/far, namespaces: [far]");
    project.opless(&["render"]).success();
    let count = || project.opless(&["render", "--unit", "shop", "-o", "-"]);
    project.write("units/cart/more.yaml", map("web", "more")).write("units/far/b.yaml", "kind: [");
    assert_eq!(find(&count().success().objects(), "ConfigMap", "count")["data"]["a"], "3");
    project.write("units/cart/more.yaml", "kind: [");
    refuses(count(), "looks up what a unit with errors may declare").says("units/cart/more.yaml");
}

#[test]
fn a_lookup_stops_at_what_another_unit_has_lost() {
    let project = project(FOLDER);
    use_pack(&project, "{{ declared.list('v1', 'ConfigMap', namespace='web') | length | string }}");
    project.write("units/shop/n.yaml", note("count")).opless(&["render"]).success();
    delete(&project, "units/base");
    project.opless(&["check", "--unit", "shop"]).success();
    delete(&project, "units/cart");
    refuses(project.opless(&["render", "--unit", "shop"]), "looks up what a unit with errors");
}

#[test]
fn what_goes_unchecked_for_another_units_fault_is_said() {
    let project = project(FOLDER);
    project.write("units/shop/pod.yaml", pod("shop")).opless(&["render"]).success();
    assert_eq!(project.opless(&["render", "--unit", "shop", "--strict"]).success().stderr, "");
    set(&project, "base", "typo: 1");
    let run = project.opless(&["render", "--unit", "shop"]).success();
    run.says("Pod web/shop is not held to the Pod Security of Namespace web, and the unit base");
}

#[test]
fn a_move_into_a_broken_unit_is_not_pruned() {
    let project = recorded(&format!("{FOLDER}{FLUX}"));
    rename(&project, "units/shop/shop.yaml", "units/cart/shop.yaml");
    set(&project, "cart", "typo: 1");
    let run = project.opless(&["prune", "--all", "--unit", "shop"]);
    refuses(run, "ConfigMap web/shop may have moved to the unit cart");
}

#[test]
fn a_damaged_ledger_file_of_another_unit_still_counts() {
    let project = recorded(&format!("{FOLDER}{FLUX}"));
    for unit in ["base", "cart"] {
        append(&project, &format!("opless-ledger/local/{unit}.txt"), "<<<<<<< HEAD\n");
    }
    project.write("units/shop/more.yaml", map("web", "more"));
    let run = project.opless(&["render", "--unit", "shop"]).success();
    assert!(!run.stderr.contains("local-shop"), "its order stays: {run:?}");
    rename(&project, "units/cart/cart.yaml", "units/shop/cart.yaml");
    refuses(project.opless(&["render", "--unit", "shop"]), "would move to another sync object");
}

#[test]
fn a_wrong_entry_of_another_unit_stops_nothing() {
    for entry in ["path: units/cart, clusters: 'a in ('", "path: 'gone/*'"] {
        let project = recorded(&format!("{FOLDER}{FLUX}"));
        add_entry(&project, entry);
        project.opless(&["check"]).exits(2);
        project.opless(&["check", "--unit", "shop"]).success();
    }
}

#[test]
fn a_units_folder_is_no_project() {
    let project = project("");
    set(&project, "shop", "namespace: web");
    for path in ["units/shop", "units/shop/opless.yaml", "units/cart"] {
        refuses(project.opless(&["render", path]), "and no project of its own");
    }
    let inside = crate::support::opless(project.path().join("units/shop"), &["check", "--fix"]);
    refuses(inside, "`../.. --unit shop`");
}

#[test]
fn a_pattern_picks_no_folder_that_a_clone_lacks_or_that_opless_writes() {
    let project = Scratch::new();
    project.write("opless.yaml", format!("{HEAD}{FOLDER}units: [{{path: '*'}}]\n"));
    project.write("shop/a.yaml", map("web", "a")).write("gone/.DS_Store", "");
    project.opless(&["render"]).success();
    let units = project.opless(&["units", "--format", "json"]).success().json();
    assert_eq!(units.as_array().unwrap().len(), 1, "{units}");
}

#[test]
fn a_new_need_reaches_the_units_sync_object() {
    let project = project(&format!("{FOLDER}{FLUX}"));
    project.write("units/kinds/crd.json", crd("a.example")).opless(&["render"]).success();
    project
        .write("units/shop/w.json", widget("a.example", json!({"name": "w", "namespace": "web"})));
    project.opless(&["render", "--unit", "shop"]).success().says("_local-shop.yaml");
    project.opless(&["check"]).success();
}

#[test]
fn every_command_that_selects_a_cluster_selects_a_unit() {
    let project = recorded(FOLDER);
    let help = project.opless(&["--help"]).stdout;
    let commands = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for command in commands.filter(|name| name.starts_with(char::is_alphabetic) && *name != "help")
    {
        let help = project.opless(&[command, "--help"]).stdout;
        assert_eq!(help.contains("--cluster <"), help.contains("--unit <"), "{command}");
    }
    project.write(".live.yaml", map("web", "shop"));
    project.opless(&["drift", "--from", ".live.yaml", "--unit", "shop"]).success();
    project.opless(&["drift", "--from", ".live.yaml", "--unit", "cart"]).exits(1);
    for command in ["render", "clusters", "observe"] {
        refuses(project.opless(&[command, "--unit", "shpo"]), "did you mean `shop`?");
    }
}

#[test]
fn a_preview_has_one_unit_in_its_own_namespace() {
    let fleet = crate::support::example("fleet");
    append(&fleet, "opless.yaml", ARGO);
    fleet.opless(&["render", "--cluster", "dev-eu"]).success();
    let set = document(&shipped("deploy/argocd/preview.yaml").replace("{{ .number }}", "7"));
    let parameters = set["spec"]["template"]["spec"]["source"]["plugin"]["parameters"].to_string();
    let mut plugin = crate::support::command(fleet.path());
    plugin.args(["argocd", "generate"]).env("ARGOCD_APP_NAMESPACE", "blog-pr-7");
    let all = crate::support::Run::of(plugin.env("ARGOCD_APP_PARAMETERS", parameters))
        .success()
        .objects();
    assert_eq!(names(&all), names(&build(&fleet, "rendered/dev-eu/_units/blog")));
    assert!(all.iter().all(|object| object["metadata"]["namespace"] == "blog-pr-7"));
    let pod = &find(&all, "Deployment", "blog")["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], "registry.example.com/blog:pr-7");

    let host = &find(&all, "Ingress", "blog")["spec"]["rules"][0]["host"];
    assert_eq!(host, "blog.dev-eu.pr-7.dev.example.com");

    let preview = |unit, namespace| {
        fleet.opless(&["render", "--cluster", "dev-eu", "--unit", unit, "--preview", namespace])
    };
    assert_eq!(preview("namespaces", "pr").success().stdout, "");
    for namespace in ["blog", "maps", "retail"] {
        refuses(preview("blog", namespace), "so no preview may go there");
    }
}
