//! What may leave a fleet's cluster.

use super::*;

const LAYERS: &str = "output: out\nlayers: [{path: prod, clusters: env=prod}]\n";

fn rendered() -> Scratch {
    let project = fleet(LAYERS);
    project.write("prod/pager.yaml", web("pager", "")).write("prod/other.yaml", web("other", ""));
    project.opless(&["render"]).success();
    project
}

#[test]
fn a_slip_in_a_label_a_selector_or_a_name_removes_nothing() {
    for (from, to) in [
        ("env: prod, region: eu", "env: prdo, region: eu"),
        ("clusters: env=prod", "clusters: region=us"),
        ("  eu: {", "  ue: {"),
    ] {
        let project = rendered();
        replace(&project, "opless.yaml", from, to);
        project.opless(&["render"]).exits(2).says("the layer prod in eu: no longer applies");
        render(&project, "eu").exits(2);
        assert!(project.read("out/eu/kustomization.yaml").contains("pod_pager"));
        project.opless(&["prune"]).success().says("removed out/eu/default/pod_pager.yaml");
        project.opless(&["check"]).success();
    }
}

#[test]
fn a_lost_label_cannot_switch_something_off_through_an_annotation() {
    let project = rendered();
    project.write("apps/tax.yaml", web("tax", "opless.dev/clusters: region"));
    project.opless(&["render"]).success();
    replace(&project, "opless.yaml", "region: eu", "regoin: eu");
    project.opless(&["render"]).exits(2).says("Pod default/tax in eu");
}

#[test]
fn prune_narrows_to_a_cluster() {
    let project = rendered();
    std::fs::remove_file(project.path().join("prod/pager.yaml")).unwrap();
    project.opless(&["render"]).exits(2).says("Pod default/pager in eu, us");
    let run = project.opless(&["prune", "--cluster", "in-cluster"]).success();
    assert_eq!(run.stderr.matches("removed out/eu/").count(), 2);
    render(&project, "eu").success();
    render(&project, "us").exits(2).says("run `opless prune --cluster us`");
}

#[test]
fn a_wait_holds_in_its_own_cluster_and_a_delete_patch_reaches_what_is_held() {
    let project = rendered();
    crate::support::integrations::init(project.path());
    project.write("prod/opless.yaml", file("values: {web: {waits: true}}"));
    project.opless(&["render"]).success().says("is held from the ledger");
    assert!(names(&project, "eu").contains(&"Pod/pager".to_owned()));
    configure(
        &project,
        &format!(
            "{LAYERS}patches: [{{target: {{kind: Pod, name: pager, clusters: region=eu}}, \
             delete: true}}]"
        ),
    );
    project.opless(&["render"]).exits(2).says("Pod default/pager in eu: a patch deletes it");
    let run = project.opless(&["prune"]).success().says("removed out/eu/default/pod_pager.yaml");
    assert_eq!(run.stderr.matches("removed out/").count(), 1);
}

#[test]
fn a_cluster_that_loses_a_pack_keeps_its_manifests() {
    let project = rendered();
    project.write("dev.yaml", file("packs: [other]"));
    add_pack(&project, "other");
    replace(
        &project,
        "other/pack.yaml",
        "group: example.com, kind: Web",
        "group: acme.io, kind: Queue",
    );
    project.write("apps/keep.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: keep}}");
    replace(
        &project,
        "opless.yaml",
        "env=prod}]",
        "env=prod}, {path: dev.yaml, clusters: env=dev}]",
    );
    project.opless(&["render"]).exits(2).says("Pod default/shop in dev");
}

#[test]
fn no_edit_of_the_project_file_takes_a_layers_objects_in_silence() {
    for (from, to, message) in [
        (CLUSTERS, "cluster: eu\n", "which no cluster has"),
        (
            "[{path: prod, clusters: env=prod}]",
            "[]\nresources: [apps]",
            "the layer prod in eu: no longer applies",
        ),
        ("clusters: env=prod}]", "clusters: }]", "`clusters` has no value"),
        (
            "output: out",
            "output: out\npatches: [{target: {kind: Pod, name: }, delete: true}]",
            "`name` has no value",
        ),
        (
            "output: out",
            "output: out\npatches: [{target: {kind: Pod, clusters: region!=us}, delete: true}]",
            "would be removed",
        ),
        (
            "output: out",
            "output: out\npatches: [{target: {kind: Pod}, delete: true}]\nremoval: \
             {protect: [{kind: Pod, cluster: in-cluster}]}",
            "Pod default/shop (protected)",
        ),
    ] {
        let project = rendered();
        replace(&project, "opless.yaml", from, to);
        render(&project, "eu").exits(2).says(message);
    }
    let project = rendered();
    project
        .write("opless.yaml", file("packs: [pack]\nresources: [apps]\noutput: out\ncluster: eu"));
    project.opless(&["render"]).exits(2).says("would lose a layer");
    configure(&project, LAYERS);
    project.write("prod/opless.yaml", file("resources: [other.yaml]"));
    render(&project, "eu").exits(2).says("Pod default/pager in eu");
}

#[test]
fn a_cluster_that_gets_a_new_name_while_it_waits_keeps_its_ledger() {
    let project = rendered();
    crate::support::integrations::init(project.path());
    configure(&project, &format!("{LAYERS}values: {{web: {{waits: true}}}}"));
    project.opless(&["render"]).success();
    let before = names(&project, "eu");
    replace(&project, "opless.yaml", "  eu: {", "  europe: {");
    project.opless(&["render"]).exits(2).says("give that to opless-ledger/eu.txt");
    render(&project, "europe")
        .exits(2)
        .says("rename opless-ledger/eu.txt to opless-ledger/europe.txt");
    crate::support::integrations::sh(
        project.path(),
        "git mv opless-ledger/eu.txt opless-ledger/europe.txt; git mv out/eu out/europe",
    );
    project.opless(&["render"]).success();
    assert_eq!(names(&project, "europe"), before);
}

#[test]
fn a_layer_that_loses_its_selector_reaches_no_other_cluster() {
    let project = rendered();
    replace(&project, "opless.yaml", ", clusters: env=prod", "");
    let run = project.opless(&["render"]).exits(2);
    run.says("the layer prod was for some clusters").says("opless.yaml:9").says("dev");
    replace(&project, "opless.yaml", "path: prod", "path: prod, clusters: opless.dev/cluster");
    project.opless(&["render"]).success().says("out/dev/default/pod_pager.yaml");

    project.write("all/more.yaml", web("more", ""));
    replace(&project, "opless.yaml", "layers: [", "layers: [{path: all}, ");
    project.opless(&["render"]).success();
}
