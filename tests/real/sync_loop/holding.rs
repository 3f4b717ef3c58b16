//! A Service loses its address, and its Deployment stays; projects share a cluster; a Secret
//! drifts.

use serde_json::json;

use super::{contents, get, set_address, shop, sync};
use crate::support::cluster::Cluster;
use crate::support::{Scratch, files};

/// Observes, renders and syncs. With an output folder, that is what is synced.
fn round(cluster: &Cluster, project: &Scratch, name: &str) -> String {
    cluster.opless(project.path(), &["observe"]).success();
    let printed = project.opless(&["render"]).success().stdout;
    let written = files(project.path().join("out"))
        .into_iter()
        .filter(|file| !file.ends_with("kustomization.yaml"));
    let manifests = written
        .fold(printed, |text, file| text + "---\n" + &std::fs::read_to_string(file).unwrap());
    sync(cluster, name, &manifests).stdout
}

/// A project whose App `name` runs at an address.
fn running(cluster: &Cluster, name: &str, settings: &str) -> Scratch {
    let project = shop::project();
    project.write("resources/shop.yaml", shop::app(name, "{}"));
    shop::configure(&project, &format!("observed: [observed.yaml]\npacks: [pack]\n{settings}"));
    assert!(!round(cluster, &project, name).contains("deployment"));
    set_address(cluster, name, Some("203.0.113.7"));
    assert!(round(cluster, &project, name).contains("deployment"));
    project
}

fn start() -> Cluster {
    let cluster = Cluster::start();
    cluster.kubectl(&["create", "namespace", "retail"]).success();
    cluster
}

#[test]
#[ignore = "needs real programs"]
fn a_service_that_loses_its_address_holds_its_deployment() {
    let cluster = start();
    for (name, settings) in [("folder", "output: out"), ("stream", "")] {
        let project = running(&cluster, name, settings);
        let object = format!("deployment/{name}");
        let before = get(&cluster, "retail", &object);
        cluster.kubectl(&["set", "image", &object, "web=edited:1", "-n", "retail"]).success();
        cluster.kubectl(&["scale", &object, "--replicas=7", "-n", "retail"]).success();
        set_address(&cluster, name, None);

        assert!(!round(&cluster, &project, name).contains("pruned"));
        let held = get(&cluster, "retail", &object);
        let files = contents(&project);
        assert_eq!(held["metadata"]["uid"], before["metadata"]["uid"]);
        let container = &held["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["env"], json!([{"name": "ADDRESS", "value": "203.0.113.7"}]));
        // The copy comes from the repo, so the edits are undone.
        assert_eq!(held["spec"], before["spec"], "{name}");
        assert!(project.opless(&["status"]).success().stdout.contains(": held from"));
        cluster.opless(project.path(), &["drift"]).success();
        round(&cluster, &project, name);
        assert_eq!((get(&cluster, "retail", &object), contents(&project)), (held, files));

        set_address(&cluster, name, Some("203.0.113.7"));
        round(&cluster, &project, name);
        assert_eq!(get(&cluster, "retail", &object)["spec"], before["spec"]);

        // The sync does prune what is removed on purpose.
        project.write("resources/shop.yaml", shop::app(name, "{exposeOnly: true}"));
        let stray =
            format!("stray Deployment retail/{name}: App retail/{name} no longer renders it\n");
        assert_eq!(cluster.opless(project.path(), &["drift"]).exits(1).stdout, stray);
        project.opless(&["prune"]).success();
        assert!(
            round(&cluster, &project, name).contains(&format!("deployment.apps/{name} pruned"))
        );
    }
}

#[test]
#[ignore = "needs real programs"]
fn a_new_image_ships_with_the_last_known_address_and_follows_a_new_one() {
    let cluster = start();
    let project = running(&cluster, "shop", "");
    project.write(
        "pack/pack.yaml",
        shop::PACK.replace("ingress.ip]", "ingress.ip], lastKnown: [status.loadBalancer.ingress]"),
    );
    let state = || {
        round(&cluster, &project, "shop");
        let live = get(&cluster, "retail", "deployment/shop");
        let container = &live["spec"]["template"]["spec"]["containers"][0];
        json!([live["metadata"]["uid"], container["image"], container["env"][0]["value"]])
    };
    let uid = state()[0].clone();
    set_address(&cluster, "shop", None);
    assert_eq!(state(), json!([uid, "shop:1", "203.0.113.7"]));
    project.write("resources/shop.yaml", shop::app("shop", "{image: 'shop:2'}"));
    assert_eq!(state(), json!([uid, "shop:2", "203.0.113.7"]));
    set_address(&cluster, "shop", Some("203.0.113.99"));
    assert_eq!(state(), json!([uid, "shop:2", "203.0.113.99"]));
    assert!(!project.read("observed.yaml").contains("lastKnown"));
}

#[test]
#[ignore = "needs real programs"]
fn two_projects_share_a_cluster() {
    let cluster = start();
    let ours = running(&cluster, "ours", "");
    let before = contents(&ours);
    let is_untouched = || {
        assert_eq!(cluster.opless(ours.path(), &["observe"]).success().stderr, "");
        assert_eq!(contents(&ours), before);
        assert_eq!(cluster.opless(ours.path(), &["drift"]).success().stdout, "");
    };
    let theirs = running(&cluster, "theirs", "");
    is_untouched();
    assert!(!theirs.read("observed.yaml").contains("ours"));

    cluster.kubectl(&["scale", "deployment/theirs", "--replicas=7", "-n", "retail"]).success();
    cluster.kubectl(&["delete", "service/theirs", "-n", "retail"]).success();
    assert_eq!(
        cluster.opless(theirs.path(), &["drift"]).exits(1).stdout,
        "missing Service retail/theirs\nchanged Deployment retail/theirs\n  spec.replicas: \
         rendered 2, live 7\n"
    );
    is_untouched();
}

#[test]
#[ignore = "needs real programs"]
fn drift_compares_a_declared_secret_without_showing_it() {
    let cluster = start();
    let project = Scratch::new();
    project.write(
        "key.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: retail}, \
         stringData: {a: hunter2}}",
    );
    assert_eq!(
        cluster.opless(project.path(), &["drift"]).exits(1).stdout,
        "missing Secret retail/key\n"
    );
    sync(&cluster, "key", &project.opless(&["render"]).success().stdout);
    cluster.opless(project.path(), &["drift"]).success();
    cluster
        .kubectl(&[
            "patch",
            "secret/key",
            "-n",
            "retail",
            "-p",
            r#"{"stringData": {"a": "other"}}"#,
        ])
        .success();
    let expected = "changed Secret retail/key\n  data.a: differs (secret, not shown)\n";
    assert_eq!(cluster.opless(project.path(), &["drift"]).exits(1).stdout, expected);
}
