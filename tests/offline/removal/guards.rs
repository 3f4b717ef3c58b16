//! The settings under `removal`, and the inventory that they rest on.

use serde_json::json;

use super::*;
use crate::support::shop::{SOURCE, snapshot};

const SWITCHED_OFF: &str = "{exposeOnly: true}";

#[test]
fn protect_refuses_and_allow_is_the_way_past_until_it_is_unused() {
    for target in ["{kind: Deployment}", "{labels: {opless.dev/pack: app}}", "{kind: App, name: shop}"] {
        let project = in_folder(&format!("removal: {{protect: [{target}]}}"));
        project.write("resources/shop.yaml", shop::app("shop", SWITCHED_OFF));
        project.opless(&["check"]).exits(2).says("`removal.protect` names it").says("opless.yaml:7");
        assert!(project.opless(&["render", "-o", "-", "--allow-prune"]).success().stdout.contains("kind: Service"));
        configure(&project, &format!("removal: {{protect: [{target}], allow: [{{kind: Deployment, name: shop}}]}}"));
        assert_eq!(project.opless(&["render"]).success().stderr.matches("removed out/").count(), 1);
        project.opless(&["check", "--strict"]).success().says("the entry can be deleted");
    }
}

#[test]
fn the_limit_is_a_number_or_a_share() {
    let project = in_folder("");
    project.write("resources/shop.yaml", shop::app("shop", SWITCHED_OFF));
    for (limit, code) in [("0", 2), ("1", 0), ("'49%'", 2), ("'50%'", 0), ("many", 2), ("-1", 2)] {
        configure(&project, &format!("removal: {{limit: {limit}}}"));
        let run = project.opless(&["render", "-o", "-"]).exits(code);
        assert_eq!(run.stderr.contains("`removal.limit`"), code == 2, "{run:?}");
    }
}

#[test]
fn a_namespace_or_a_crd_that_is_still_needed_stays() {
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "geese.farm.example"},
        "spec": {"group": "farm.example", "scope": "Namespaced", "names": {"kind": "Goose", "plural": "geese"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]},
    });
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "retail"}});
    for needed in [crd, namespace] {
        let project = in_folder("");
        project.write(
            "resources/goose.yaml",
            "{apiVersion: farm.example/v1, kind: Goose, metadata: {name: a, namespace: retail}}",
        );
        project.write("resources/needed.json", needed.to_string()).opless(&["render"]).success();
        remove(&project, "resources/needed.json");
        project.opless(&["render"]).exits(2).says("still needs it");
    }
}

#[test]
fn require_observed_is_an_error_only_where_nothing_else_remembers() {
    let project = shop::project();
    observe(&project, &[service("shop", Some(ADDRESS))], &[]);
    project.write("resources/cart.yaml", shop::app("cart", "{}"));
    generate(&project, "").success();
    generate(&project, r#"[{"name": "require-observed", "string": "true"}]"#).exits(2).says("does not know it");
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]\nremoval: {requireObserved: true}");
    project.opless(&["render"]).exits(2).says("App retail/cart waits").says("run `opless observe`");
    assert!(opless::Renderer::new(project.path()).render().is_err());
    project.opless(&["check"]).success().says("does not know it yet");
    project.opless(&["render", "-o", "out"]).success();

    // A dump that could not show its Deployment does not vouch for it.
    observe(&project, &[service("shop", Some(ADDRESS))], &[]).says("holds no Deployment");
    project.opless(&["render"]).exits(2);
    observe(&project, &[service("shop", Some(ADDRESS)), applied(&shop::deployment(ADDRESS))], &[]);
    project.opless(&["render"]).success();
}

#[test]
fn an_entry_leaves_the_inventory_only_for_a_reason() {
    let project = shop::project();
    project
        .write("resources/keep.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: keep, namespace: retail}}");
    observe(&project, &[service("shop", Some(ADDRESS))], &[]);
    let (live, whole) = (synced(&project, Some(ADDRESS)), project.read("observed.yaml"));
    assert_eq!(snapshot(&project)["inventory"]["passedThrough"], json!(["/ConfigMap/retail/keep"]));
    remove(&project, "resources/shop.yaml");
    let lists_it = |change: &dyn Fn(&mut Value)| {
        let mut live = live.clone();
        live.iter_mut().filter(|object| object["kind"] == "Deployment").for_each(change);
        observe(project.write("observed.yaml", &whole), &live, &[]);
        snapshot(&project)["inventory"][SOURCE].to_string().contains("Deployment")
    };
    assert!(lists_it(&|_| {}));
    assert!(lists_it(&|it| it["kind"] = "StatefulSet".into()), "the dump has no Deployment at all");
    assert!(!lists_it(&|it| it["metadata"] = json!({"name": "another", "namespace": "retail"})));
    assert!(!lists_it(&|it| it["metadata"]["annotations"]["opless.dev/source"] = "a.example/Theirs/retail/x".into()));
    assert!(!lists_it(&|it| it["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] = "Prune=false".into()));
    assert!(!lists_it(&|it| it["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/prune"] = "disabled".into()));
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]\nremoval: {allow: [{kind: Deployment}]}");
    assert!(!lists_it(&|_| {}));
}

#[test]
fn a_dump_of_another_namespace_shows_nothing_to_be_gone() {
    let project = shop::project();
    observe(&project, &[service("shop", Some(ADDRESS))], &[]);
    let mut live = synced(&project, Some(ADDRESS));
    live.iter_mut().for_each(|object| object["metadata"] = json!({"name": "x", "namespace": "elsewhere"}));
    observe(&project, &live, &[]).says("holds nothing in the namespace retail");
    assert_eq!(printed(&project), ["Service/shop", "Deployment/shop"]);
}
