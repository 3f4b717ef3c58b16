//! One cluster that has the sync objects of all.

use serde_json::json;

use crate::support::integrations::{append, edit, refuses};
use crate::support::units::*;
use crate::support::{Scratch, find};

const CLUSTERS: &str =
    "clusters:\n  hub: {}\n  eu: {destination: {name: eu}}\n  us: {destination: {name: us}}\n";

fn hub() -> Scratch {
    project(&format!("{FOLDER}{}{CLUSTERS}", ARGO.replace('}', ", cluster: hub}")))
}

#[test]
fn each_sync_object_goes_to_its_own_cluster() {
    let project = hub();
    project.opless(&["render"]).success();
    let all = build(&project, "out/hub");
    let destination = |name| &find(&all, "Application", name)["spec"]["destination"];
    assert_eq!(*destination("eu-shop"), json!({"name": "eu"}));
    assert_eq!(*destination("hub-shop"), json!({"server": "https://kubernetes.default.svc"}));
    assert_eq!([all.len(), build(&project, "out/eu").len()], [10, 1]);
    edit(&project, "opless.yaml", "hub: {}", "hub: {destination: {name: in-cluster}}");
    project.opless(&["render"]).success().says("_hub-shop.yaml");
    // The hub alone has the order of the others from their ledgers.
    for flags in [&["--cluster", "hub"][..], &["--cluster", "eu"], &["--unit", "shop"]] {
        project.opless(&[&["check", "--strict"], flags].concat()).success();
    }
}

#[test]
fn a_cluster_that_would_be_synced_to_another_is_an_error() {
    let project = hub();
    edit(&project, "opless.yaml", "us: {destination: {name: us}}", "us: {}");
    refuses(
        project.opless(&["render"]),
        "the units of us have no `destination`, so they would apply to hub",
    );
    let patch = "patches: [{target: {labels: {opless.dev/for-cluster: us}}, patch: {spec: {destination: {name: eu}}}}]\n";
    append(&project, "opless.yaml", patch);
    refuses(project.opless(&["render"]), "the units of eu and of us have the same `destination`");
    edit(&project, "opless.yaml", "{name: eu}}}}]", "{name: us}}}}]");
    project.opless(&["render"]).success();
}

#[test]
fn a_kube_config_has_the_shape_that_flux_takes() {
    let with = |config: &str| {
        let clusters = format!("clusters: {{hub: {{}}, eu: {{kubeConfig: {config}}}}}\n");
        project(&format!("{FOLDER}{}{clusters}", FLUX.replace('}', ", cluster: hub}")))
            .opless(&["render"])
    };
    with("{secretRef: {name: eu}}").success();
    refuses(with("{name: eu}"), "kubeConfig.name");
}

#[test]
fn a_hub_cannot_have_a_name_twice() {
    let project = hub();
    append(&project, "opless.yaml", "  eu-web: {destination: {name: other}}\n");
    project.write("units/web-shop/a.yaml", map("web", "a"));
    refuses(project.opless(&["render"]), "would share Application argocd/eu-web-shop");
}

#[test]
fn an_old_hub_keeps_the_sync_objects_until_they_are_handed_over() {
    let project = hub();
    project.opless(&["render"]).success();
    let before = generated(&project);
    edit(&project, "opless.yaml", ", cluster: hub", "");
    refuses(project.opless(&["render"]), "`destination` is for a hub that runs Argo CD");
    edit(&project, "opless.yaml", CLUSTERS, "clusters: {hub: {}, eu: {}, us: {}}\n");
    project
        .opless(&["render"])
        .exits(2)
        .says("from Application argocd/eu-shop in hub to Application argocd/eu-shop in eu");
    project.opless(&["prune", "--all", "--cluster", "hub"]).success();
    let output = |all: Vec<(String, String)>| {
        Vec::from_iter(all.into_iter().filter(|it| it.0.starts_with("out/")))
    };
    assert_eq!(output(generated(&project)), output(before));

    project.opless(&["handover", "--now", "--cluster", "eu"]).success();
    assert_eq!(
        ["hub", "eu", "us"].map(|it| build(&project, &format!("out/{it}")).len()),
        [7, 4, 1]
    );
    project.opless(&["handover", "--now"]).success();
    project.opless(&["check", "--strict"]).success();
}
