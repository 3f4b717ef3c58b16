//! `opless prune`, and the reports that work while a render is refused for it.

use super::*;

/// The shop with its Deployment switched off, and with a claim that is no longer declared.
fn with_two_removals() -> Scratch {
    let project = in_folder("");
    project.write("resources/data.yaml", CLAIM).opless(&["render"]).success();
    remove(&project, "resources/data.yaml");
    set_spec(&project, SWITCHED_OFF);
    project
}

/// A plain ConfigMap has made way for the App `cart`, which waits for its first address.
fn with_a_replacement_on_its_way() -> Scratch {
    let project = in_folder("");
    project.write("resources/cart.yaml", config_map("old")).opless(&["render"]).success();
    project.write("resources/cart.yaml", shop::app("cart", "{}"));
    project
}

#[test]
fn it_takes_out_what_the_error_listed_and_writes_the_folder() {
    let project = in_folder("");
    set_spec(&project, SWITCHED_OFF);
    is_refused(&project, "if this is meant, run `opless prune`");
    let run =
        project.opless(&["prune"]).success().says("removed out/local/retail/deployment_shop.yaml");
    assert!(run.stdout.contains("Deployment retail/shop"), "{run:?}");
    project.opless(&["check", "--strict"]).success();
    gives(&project, &["Service/shop"]);
}

#[test]
fn what_is_protected_needs_its_name_or_all() {
    for flag in ["PersistentVolumeClaim/data", "PersistentVolumeClaim/retail/data", "--all"] {
        let project = with_two_removals();
        project.opless(&["prune"]).exits(1).says("PersistentVolumeClaim retail/data (protected)");
        assert!(project.path().join("out/local/retail/persistentvolumeclaim_data.yaml").exists());
        assert!(!project.read(LEDGER).contains("Deployment"));
        let run = project.opless(&["prune", flag]).success();
        assert!(
            run.stdout.contains(
                "kubectl --context local delete persistentvolumeclaim data --namespace retail"
            ),
            "{run:?}"
        );
        gives(&project, &["Service/shop"]);
    }
}

#[test]
fn a_name_must_be_of_something_that_nothing_gives() {
    let project = with_two_removals();
    let before = all_files(&project);
    project.opless(&["prune", "Service/shop"]).exits(2).says("what is still rendered stays");
    project.opless(&["prune", "Deployment/retail/shpo"]).exits(2).says("Deployment/retail/shop");
    assert_eq!(all_files(&project), before);
}

#[test]
fn a_removal_is_good_for_one_time() {
    let project = in_folder("");
    for _ in 0..2 {
        project.write("resources/data.yaml", CLAIM).opless(&["render"]).success();
        remove(&project, "resources/data.yaml");
        is_refused(&project, "PersistentVolumeClaim retail/data (protected)");
        project.opless(&["prune", "--all"]).success();
    }
}

#[test]
fn status_and_diff_show_what_it_would_take_out() {
    let project = in_folder("");
    init(project.path());
    set_spec(&project, SWITCHED_OFF);
    let reason = "App retail/shop no longer renders it";
    let removed = &project.opless(&["status", "--format", "json"]).success().json()["removed"][0];
    assert_eq!((&removed["reason"], &removed["stage"]), (&reason.into(), &"refused".into()));
    assert!(project.opless(&["status"]).success().stdout.contains(reason));
    let diff = project.opless(&["diff", "--base", "HEAD"]).exits(1).says("run `opless prune`");
    assert!(
        diff.stdout.contains(&format!(
            "- removed Deployment retail/shop\n    since {reason}; this needs `opless prune`\n"
        )),
        "{diff:?}"
    );
}

#[test]
fn allow_prune_passes_one_run_and_takes_nothing_out_of_the_ledger() {
    let project = with_two_removals();
    let run = project.opless(&["render", "-o", "-", "--allow-prune"]).success();
    assert_eq!(names(&run.objects()), ["Service/shop"]);
    is_refused(&project, "2 manifests would be removed");
    refuses(generate(&project, r#"[{"name": "allow-prune", "string": "true"}]"#), "does not exist");
}

#[test]
fn it_stops_while_a_replacement_may_be_on_its_way() {
    let project = with_a_replacement_on_its_way();
    let run = project.opless(&["prune"]).exits(2);
    run.says("App retail/cart has never finished")
        .says("`opless prune --later`")
        .says("`opless prune --now`");
    project.opless(&["prune", "--all"]).exits(2).says("`opless prune --all --now`");
    is_refused(&project, "holds them until App retail/cart has finished");
    project.opless(&["prune", "--now"]).success();
    gives(&project, &["Service/cart", "Service/shop", "Deployment/shop"]);
}

#[test]
fn status_shows_a_hold_by_later_and_now_ends_it() {
    let project = with_a_replacement_on_its_way();
    project.opless(&["prune", "--later"]).success();
    let status = project.opless(&["status", "--format", "json"]).success().json();
    assert_eq!(status["removed"][0]["stage"], "later");
    project.opless(&["prune", "--now"]).success();
    gives(&project, &["Service/cart", "Service/shop", "Deployment/shop"]);
}

#[test]
fn a_crd_is_not_needed_by_a_kind_that_has_another() {
    let project = in_folder("");
    for kind in ["Key", "KeyRequest"] {
        let plural = format!("{}s", kind.to_lowercase());
        let crd = serde_json::json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.example.org")},
            "spec": {
                "group": "example.org",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{
                    "name": "v1",
                    "served": true,
                    "storage": true,
                    "schema": {"openAPIV3Schema": {"type": "object"}},
                }],
            },
        });
        project.write(format!("resources/{plural}.json"), crd.to_string());
    }
    let key = "{apiVersion: example.org/v1, kind: Key, metadata: {name: a, namespace: retail}}";
    project.write("resources/a.yaml", key).opless(&["render"]).success();
    remove(&project, "resources/keyrequests.json");
    let run = project.opless(&["prune", "--all"]).success();
    assert!(run.stdout.contains(" keyrequests.example.org\n"), "{run:?}");
    remove(&project, "resources/keys.json");
    let run = project.opless(&["prune", "--all"]).success();
    assert!(run.stdout.contains("Key retail/a still needs it"), "{run:?}");
}

#[test]
fn later_holds_until_the_replacement_has_finished() {
    let project = with_a_replacement_on_its_way();
    project.opless(&["prune", "--later"]).success();
    gives(&project, &["ConfigMap/old", "Service/cart", "Service/shop", "Deployment/shop"]);
    observe(&project, &[service("shop", Some(ADDRESS)), service("cart", Some(ADDRESS))], &[]);
    gives(&project, &["Service/cart", "Service/shop", "Deployment/cart", "Deployment/shop"]);
}

#[test]
fn a_replacement_that_is_deleted_frees_nothing() {
    let project = with_a_replacement_on_its_way();
    project.opless(&["prune", "--later"]).success();
    remove(&project, "resources/cart.yaml");
    is_refused(&project, "ConfigMap retail/old");
}

#[test]
fn a_held_manifest_goes_by_name() {
    let project = in_folder("");
    see(&project, None);
    project.opless(&["prune", "--all"]).success();
    gives(&project, &SHOP);
    project.opless(&["prune", "Deployment/shop"]).success();
    gives(&project, &["Service/shop"]);
}

#[test]
fn it_names_the_claims_in_a_namespace() {
    let project = in_folder("");
    project.write("resources/data.yaml", CLAIM);
    project
        .write("resources/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: retail}}");
    project.opless(&["render"]).success();
    remove(&project, "resources/ns.yaml");
    let in_use = Scratch::new();
    let run = in_use.copy(project.path(), "").opless(&["prune", "Namespace/retail"]).success();
    assert!(
        run.stdout.contains("# Keep Namespace retail") && !run.stdout.contains("kubectl"),
        "{run:?}"
    );

    remove(&project, "resources/data.yaml");
    project.write(
        "resources/shop.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: elsewhere}}",
    );
    let run = project.opless(&["prune", "--all"]).success();
    let lines = "deletes the data of PersistentVolumeClaim retail/data.\n  kubectl --context local \
         delete namespace retail";
    assert!(run.stdout.contains(lines), "{run:?}");
}

#[test]
fn later_does_not_free_what_is_declared_again_and_waits() {
    let project = in_folder("");
    project.write("resources/shop.yaml", shop::app("www", "{}"));
    project.opless(&["prune", "--later"]).success();
    observe(&project, &[service("other", None)], &[]);
    project.write("resources/again.yaml", shop::app("shop", "{}"));
    observe(&project, &[service("www", Some(ADDRESS))], &[]);
    gives(&project, &["Service/shop", "Service/www", "Deployment/shop", "Deployment/www"]);
}
