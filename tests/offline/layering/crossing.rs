//! Packs that render into other clusters, or look into them.

use super::*;

const INTO_US: &str = "  name: {{ metadata.name }}\n  annotations: {opless.dev/cluster: us}\n";

fn crossing() -> Scratch {
    let project = fleet("output: out\nlayers: [{path: hub, clusters: env=dev}]");
    project
        .write("apps/shop.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: all}}")
        .write("hub/shop.yaml", web("shop", ""));
    replace(&project, "pack/map.j2", "  name: {{ metadata.name }}\n", INTO_US);
    replace(&project, "pack/pack.yaml", "name: web\n", "name: web\ncrossCluster: true\n");
    project
}

#[test]
fn only_a_pack_that_says_so_may_leave_its_cluster() {
    let project = crossing();
    assert_eq!(names(&project, "us"), ["Namespace/all", "ConfigMap/shop"]);
    replace(&project, "pack/pack.yaml", "crossCluster: true\n", "");
    project.opless(&["check"]).exits(2).says("the pack renders into another cluster");
    project.write("pack/map.j2", "{% set all = declared.list('v1', 'Namespace', cluster='*') %}");
    project.opless(&["check"]).exits(2).says("the pack looks into another cluster");
}

#[test]
fn its_resource_is_in_exactly_one_cluster() {
    let project = crossing();
    project.write("apps/twice.yaml", web("twice", ""));
    render(&project, "us").exits(2).says("must be in one, not in dev and eu");
}

#[test]
fn a_broken_file_or_a_mistyped_label_in_its_home_removes_nothing_elsewhere() {
    let project = crossing();
    project.opless(&["render"]).success();
    const LOST: &str = "ConfigMap default/shop in us";
    for (text, message) in [
        ("apiVersion: [".to_owned(), "hub/shop.yaml"),
        (String::new(), LOST),
        ("[]".to_owned(), LOST),
        (web("shop", "").replace("kind: Web", "kind: Wbe"), "hub/shop.yaml"),
    ] {
        project.write("hub/shop.yaml", text);
        render(&project, "us").exits(2).says(message);
    }
    project.write("hub/shop.yaml", web("shop", ""));
    for (name, from, to, message) in [
        ("opless.yaml", "{env: dev}", "{env: dve}", "which no cluster has"),
        ("pack/pack.yaml", "crossCluster: true", "crossCluster: false", LOST),
    ] {
        replace(&project, name, from, to);
        render(&project, "us").exits(2).says(message);
        replace(&project, name, to, from);
    }
    project.write("hub/shop.yaml", "[]").opless(&["prune", "--cluster", "us"]).success();
    assert_eq!(names(&project, "us"), ["Namespace/all"]);
}

#[test]
fn a_pack_that_only_the_home_has_is_remembered() {
    let project = crossing();
    project.write("hub/opless.yaml", file("packs: [../pack]"));
    replace(&project, "opless.yaml", "packs: [pack]", "packs: []");
    project.opless(&["render"]).success();
    replace(&project, "pack/pack.yaml", "renders:", "rendres:");
    render(&project, "us").exits(2).says("ConfigMap default/shop in us");
}
