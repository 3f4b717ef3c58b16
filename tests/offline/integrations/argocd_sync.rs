//! What Argo CD does around a plugin, and so asks of it.

use serde_json::{Value, json};

use super::argocd::{APP, SHOP, generate, holding, one, sidecar, two_clusters};
use crate::support::integrations::*;
use crate::support::{Scratch, shop};

#[test]
fn plugin_variables_count_as_parameters() {
    let checkout = two_clusters();
    let run = |variables: &[(&str, &str)]| sidecar(&checkout, "/spec/generate", variables);
    let cart = generate(&checkout, one("cluster", "w1")).success();
    let stated = one("cluster", "w1").to_string();
    assert_eq!(run(&[("ARGOCD_APP_PARAMETERS", "null"), ("ARGOCD_ENV_cluster", "w1")]), cart);
    assert_eq!(run(&[("ARGOCD_APP_PARAMETERS", &stated), ("ARGOCD_ENV_CLUSTER", "w1")]), cart);
    assert_eq!(
        names(&run(&[("ARGOCD_ENV_TEAM", "retail"), ("ARGOCD_ENV_ALLOW_EMPTY", "true")]).objects()),
        SHOP
    );
    for set in
        [("ARGOCD_ENV_set.webapp.runAsUser", "1000"), ("ARGOCD_ENV_set", "webapp.runAsUser=1000")]
    {
        let run = run(&[set, ("ARGOCD_ENV_observed", "observed.yaml, w1=w1.yaml")]).success();
        assert!(run.stdout.contains("runAsUser: 1000"), "{run:?}");
    }

    refuses(
        run(&[("ARGOCD_APP_PARAMETERS", &stated), ("ARGOCD_ENV_cluster", "local")]),
        "another value in `plugin.env`",
    );
    refuses(run(&[("ARGOCD_ENV_clustr", "w1")]), "did you mean `cluster`?");
    // Argo CD expands an unknown `$NAME` to nothing.
    refuses(run(&[("ARGOCD_ENV_cluster", "")]), "`cluster` is empty");
}

#[test]
fn each_source_of_an_application_has_a_notice_of_its_own() {
    let checkout = holding();
    let name = |variable: (&str, &str)| {
        names(&sidecar(&checkout, "/spec/generate", &[variable]).objects()).pop().unwrap()
    };
    let own = name(("ARGOCD_APP_SOURCE_TARGET_REVISION", "main"));
    assert!(own.starts_with("ConfigMap/opless-waiting-shop-"), "{own}");
    assert_eq!(name(("ARGOCD_APP_SOURCE_TARGET_REVISION", "v2")), own);
    for other in [
        ("ARGOCD_APP_SOURCE_REPO_URL", "https://git.example.com/other.git"),
        ("ARGOCD_APP_SOURCE_PATH", "shop"),
        ("ARGOCD_ENV_observed", "observed.yaml"),
    ] {
        assert!(
            name(other).starts_with("ConfigMap/opless-waiting-shop-") && name(other) != own,
            "{other:?}"
        );
    }
}

fn declare(checkout: &Scratch, name: &str, text: &str, annotations: Value) {
    let mut object = document(&config_map(name, text));
    object["metadata"]["annotations"] = annotations;
    checkout.write(format!("{APP}/resources/{name}.json"), object.to_string());
    record(checkout, APP);
}

#[test]
fn the_notice_is_skipped_by_argo_cd_and_one_setting_turns_it_on_or_off() {
    for (setting, in_plugin, in_folder) in [
        ("", true, false),
        ("true", true, true),
        ("shop", true, true),
        ("false", false, false),
        ("'false'", false, false),
    ] {
        let checkout = holding();
        let line =
            if setting.is_empty() { String::new() } else { format!("waitNotice: {setting}") };
        append(&checkout, "apps/shop/opless.yaml", &format!("output: out\n{line}\n"));
        checkout.opless(&["render", APP]).success();
        let last = generate(&checkout, json!(null)).success().objects().pop().unwrap();
        assert_eq!(last["metadata"]["annotations"]["argocd.argoproj.io/hook"] == "Skip", in_plugin);
        let index = document(&checkout.read("apps/shop/out/local/kustomization.yaml"));
        let annotations = &index["configMapGenerator"][0]["options"]["annotations"];
        assert_eq!(annotations["argocd.argoproj.io/hook"] == "Skip", in_folder, "{setting}");
        assert_eq!(annotations["kustomize.toolkit.fluxcd.io/substitute"] == "disabled", in_folder);
    }
    let checkout = holding();
    append(&checkout, "apps/shop/opless.yaml", "waitNotice: Shop\n");
    refuses(checkout.opless(&["render", APP]), "waitNotice");
}

#[test]
fn a_notice_among_cluster_wide_objects_goes_to_its_clusters_own_namespace() {
    let project = shop::project();
    edit(&project, "pack/pack.yaml", "kind: App,", "kind: App, scope: Cluster,");
    edit(&project, "pack/pack.yaml", "service.yaml.j2, ", "");
    edit(&project, "resources/shop.yaml", ", namespace: retail", "");
    let fleet = "clusters: {eu: {}}\nlayers: [{path: eu.yaml, clusters: opless.dev/cluster=eu}]";
    shop::configure(&project, &format!("packs: [pack]\noutput: out\nwaitNotice: a\n{fleet}"));
    project
        .write("eu.yaml", "{apiVersion: opless.dev/v1, kind: Project, namespace: sales}")
        .write("resources/a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: sales}}");
    project.opless(&["render"]).success();
    let index = document(&project.read("out/eu/kustomization.yaml"));
    assert_eq!(index["configMapGenerator"][0]["namespace"], "sales");
}

#[test]
fn a_notice_goes_to_no_namespace_that_flux_could_not_apply_it_in() {
    let project = shop::project();
    append(&project, "opless.yaml", "output: out\nwaitNotice: a\nplaceholders: {NS: retail}\n");
    edit(&project, "resources/shop.yaml", "namespace: retail", "namespace: '${NS}'");
    project.opless(&["render"]).success();
    let index = document(&project.read("out/local/kustomization.yaml"));
    assert_eq!(index["configMapGenerator"][0]["namespace"], "default");
}

#[test]
fn the_plugin_refuses_a_project_that_has_only_the_markers_of_flux() {
    let checkout = holding();
    append(&checkout, "apps/shop/opless.yaml", "sync: {tool: flux}\n");
    refuses(generate(&checkout, json!(null)), "the project is for Flux");
}

#[test]
fn strict_lets_a_gate_withhold_a_pin() {
    let project = shop::project();
    let gate = r#"{% if address == "192.0.2.1" %}{{ wait("migrating") }}{% endif %}"#;
    edit(&project, "pack/main.yaml.j2", "apiVersion: apps", &format!("{gate}\napiVersion: apps"));
    let checkout = Scratch::new();
    checkout.copy(project.path(), APP);
    for address in ["192.0.2.7", "192.0.2.1"] {
        observe_dump(&checkout, APP, &services(&[("shop", address)]));
        record(&checkout, APP);
    }
    append(&checkout, "apps/shop/opless.yaml", "images: {shop: '2'}\n");
    let run = generate(&checkout, one("strict", "true")).success().says("is withheld");
    assert!(run.stdout.contains("image: shop:1"), "{run:?}");
}

#[test]
fn a_large_object_is_warned_of_only_where_it_may_be_applied_client_side() {
    let checkout = project(APP);
    let large = "x".repeat(300_000);
    declare(&checkout, "large", &large, json!({}));
    generate(&checkout, one("strict", "true"))
        .success()
        .says("ConfigMap retail/large takes over 256 KiB");
    assert_eq!(checkout.opless(&["check", APP]).success().stderr, "");
    declare(
        &checkout,
        "large",
        &large,
        json!({"argocd.argoproj.io/sync-options": "Prune=false,ServerSideApply=true"}),
    );
    assert_eq!(generate(&checkout, json!(null)).success().stderr, "");

    for (file, pointer) in
        [("application", "/spec/syncPolicy"), ("applicationset", "/spec/template/spec/syncPolicy")]
    {
        let shipped = document(&shipped(&format!("deploy/argocd/{file}.yaml")));
        assert_eq!(
            shipped.pointer(pointer).unwrap()["syncOptions"],
            json!(["ServerSideApply=true"])
        );
    }
}
