//! One ApplicationSet for a project that has `clusters`.

use serde_json::json;

use super::argocd::{APP, generate, one, sidecar};
use crate::support::integrations::*;
use crate::support::{Run, Scratch, find, shop};

const FILE: &str = "apps/shop/opless.yaml";
const BANNER: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: banner}\ndata:\n  text: !file banner.txt\n";

/// The clusters of the manual's page, observed, with a layer that lies beside the project.
fn fleet() -> Scratch {
    let checkout = Scratch::new();
    let project = shop::project();
    let clusters = Page::named("argocd").yaml("In the opless.yaml of a fleet");
    shop::configure(
        &project,
        &format!("packs: [pack]\nlayers: [{{path: ../../prod, clusters: env=prod}}]\n{clusters}"),
    );
    checkout
        .copy(project.path(), APP)
        .write("prod/banner.yaml", BANNER)
        .write("prod/banner.txt", "open\n");
    for (cluster, address) in [("hub", Some("192.0.2.1")), ("prod-eu", None)] {
        let dump = shop::service("shop", address).to_string();
        checkout
            .opless_with(&["observe", APP, "--cluster", cluster, "--from", "-"], dump)
            .success();
    }
    checkout
}

/// What the shipped ApplicationSet gives to the cluster that Argo CD knows as `name`.
fn application(checkout: &Scratch, name: &str) -> Run {
    let set = document(&shipped("deploy/argocd/applicationset.yaml").replace("{{ .name }}", name));
    generate(checkout, set["spec"]["template"]["spec"]["source"]["plugin"]["parameters"].clone())
}

#[test]
fn it_serves_each_cluster_by_name_or_alias() {
    let checkout = fleet();
    let hub = application(&checkout, "in-cluster").success();
    assert_eq!(names(&hub.objects()), ["Service/shop", "Deployment/shop"]);
    assert_eq!(hub.stdout, checkout.opless(&["render", APP, "--cluster", "hub"]).success().stdout);
    assert_eq!(application(&checkout, "hub"), hub);

    edit(&checkout, FILE, "labels: {env: prod}", "labels: {env: prod}\n    namespace: europe");
    checkout.opless(&["prune", APP, "--now"]).success();
    let prod = application(&checkout, "prod-eu").success().objects();
    assert_eq!(find(&prod, "ConfigMap", "banner")["data"]["text"], "open\n");
    let notice = prod.last().unwrap();
    assert!(
        notice["data"]["waiting"].is_string() && notice["metadata"]["namespace"] != "default",
        "{notice}"
    );

    refuses(application(&checkout, "prod-ue"), "did you mean `prod-eu`?");
    refuses(generate(&checkout, json!(null)), "the plugin parameter `cluster`");
    let announced = sidecar(&checkout, "/spec/parameters/dynamic", &[]).success().json();
    assert!(announced[0]["string"].is_null() && announced[4]["string"].is_null(), "{announced}");
}

#[test]
fn only_the_clusters_own_settings_answer_for_its_namespace() {
    let checkout = fleet();
    let parameters = one("cluster", "prod-eu").to_string();
    let run = || {
        sidecar(
            &checkout,
            "/spec/generate",
            &[("ARGOCD_APP_PARAMETERS", &parameters), ("ARGOCD_APP_NAMESPACE", "sales")],
        )
    };
    edit(&checkout, FILE, "aliases: [in-cluster]", "aliases: [in-cluster]\n    namespace: sales");
    refuses(run(), "ConfigMap `banner` states no namespace");
    edit(&checkout, FILE, "labels: {env: prod}", "labels: {env: prod}\n    namespace: sales");
    checkout.opless(&["prune", APP, "--now"]).success();
    assert_eq!(
        find(&run().success().objects(), "ConfigMap", "banner")["metadata"]["namespace"],
        "sales"
    );
}

#[test]
fn a_layer_or_a_file_outside_the_checkout_stops_only_its_own_clusters() {
    let elsewhere = Scratch::new();
    elsewhere
        .write("prod/banner.yaml", config_map("banner", "private"))
        .write("banner.txt", "private");
    let [layer, text] =
        ["prod", "banner.txt"].map(|name| elsewhere.path().join(name).display().to_string());
    // Scratch folders lie side by side.
    let beside = format!("../{}", elsewhere.path().file_name().unwrap().display());
    for (file, from, to) in [
        (FILE, "../../prod", layer.clone()),
        (FILE, "../../prod", format!("../../{beside}/prod")),
        ("prod/banner.yaml", "banner.txt", text),
        ("prod/banner.yaml", "banner.txt", format!("../{beside}/banner.txt")),
    ] {
        let checkout = fleet();
        edit(&checkout, file, from, &to);
        assert!(!refuses(application(&checkout, "prod-eu"), "outside").stderr.contains("private"));
        application(&checkout, "hub").success();
    }
    let checkout = fleet();
    append(&checkout, FILE, &format!("extends: ['{layer}']\n"));
    refuses(application(&checkout, "hub"), "outside");
}
