//! The loop on two clusters from one project, with no flag.

use super::*;
use crate::support::cluster::merged_kubeconfig;
use crate::support::integrations::edit;

#[test]
#[ignore = "needs real programs"]
fn one_project_drives_two_clusters() {
    let eu = Cluster::start();
    let us = Cluster::start();
    let project = shop::project();
    let settings = format!(
        "packs: [pack]
output: rendered
clusters:
  eu: {{labels: {{env: prod}}, context: {}, observed: [observed/eu.yaml]}}
  us: {{labels: {{env: dev}}, context: {}, observed: [observed/us.yaml]}}
layers: [{{path: prod.yaml, clusters: env=prod}}]",
        eu.context(),
        us.context()
    );
    shop::configure(&project, &settings);
    project.write("prod.yaml", "{apiVersion: opless.dev/v1, kind: Project, images: {shop: '2'}}");
    let opless = |args: &[&str]| {
        Run::of(
            support::command(project.path())
                .env("KUBECONFIG", merged_kubeconfig(&[&eu, &us]))
                .args(args),
        )
    };
    let turn = || {
        opless(&["observe"]).success();
        opless(&["render"]).success();
        for (name, cluster) in [("eu", &eu), ("us", &us)] {
            let folder = project.path().join("rendered").join(name);
            sync(
                cluster,
                "shop",
                &cluster.kubectl(&["kustomize", folder.to_str().unwrap()]).success().stdout,
            );
        }
    };
    let runs = |cluster: &Cluster| {
        let container =
            &get(cluster, "retail", "deployment/shop")["spec"]["template"]["spec"]["containers"][0];
        format!("{} at {}", container["image"], container["env"][0]["value"]).replace('"', "")
    };
    for cluster in [&eu, &us] {
        cluster.kubectl(&["create", "namespace", "retail"]).success();
    }
    opless(&["observe"]).success();
    opless(&["adopt"]).success();
    turn();
    set_address(&eu, "shop", Some("192.0.2.1"));
    set_address(&us, "shop", Some("192.0.2.2"));
    turn();
    assert_eq!([runs(&eu), runs(&us)], ["shop:2 at 192.0.2.1", "shop:1 at 192.0.2.2"]);
    opless(&["drift"]).success().says("4 manifests compared");

    // One cluster waits and holds, while a change reaches the other.
    set_address(&us, "shop", None);
    edit(&project, "prod.yaml", "'2'", "'3'");
    turn();
    assert_eq!([runs(&eu), runs(&us)], ["shop:3 at 192.0.2.1", "shop:1 at 192.0.2.2"]);

    // A cluster's own schemas can be listed before they are saved.
    edit(
        &project,
        "opless.yaml",
        "labels: {env: dev}",
        "labels: {env: dev}, schemas: [schemas/us.yaml]",
    );
    opless(&["observe", "--schemas", "schemas"]).success().says("created schemas/eu.yaml");
    opless(&["check"]).success();

    let before = project.read("observed/us.yaml");
    us.stop_apiserver();
    set_address(&eu, "shop", Some("192.0.2.3"));
    opless(&["observe"]).exits(2).says("cannot read cluster us");
    assert!(
        project.read("observed/eu.yaml").contains("192.0.2.3")
            && project.read("observed/us.yaml") == before
    );
}
