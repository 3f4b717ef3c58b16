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
    for (from, to, message) in [
        ("env: prod, region: eu", "env: prdo, region: eu", "the layer prod no longer picks the cluster eu"),
        ("clusters: env=prod", "clusters: region=us", "the layer prod no longer picks the cluster eu"),
        ("  eu: {", "  ue: {", "the cluster eu is not under `clusters`"),
    ] {
        let project = rendered();
        replace(&project, "opless.yaml", from, to);
        project.opless(&["render"]).exits(2).says(message);
        render(&project, "eu").exits(2);
        assert!(project.read("out/eu/kustomization.yaml").contains("pod_pager"));
        project.opless(&["render", "--allow-prune"]).success().says("removed out/eu/default/pod_pager.yaml");
        project.opless(&["check"]).success();
    }
}

#[test]
fn a_lost_label_cannot_switch_something_off_through_a_patch_or_an_annotation() {
    let project = rendered();
    project.write("apps/tax.yaml", web("tax", "opless.dev/clusters: region"));
    project.opless(&["render"]).success();
    replace(&project, "opless.yaml", "region: eu", "regoin: eu");
    project.opless(&["render"]).exits(2).says("no longer has the label").says("region=eu");
    replace(&project, "opless.yaml", "regoin: eu", "region: eu");
    replace(&project, "apps/tax.yaml", "clusters: region", "clusters: regoin");
    render(&project, "eu").exits(2).says("picks no cluster");
    replace(&project, "apps/tax.yaml", "clusters: regoin", "clusters: 'region in (ue,us)'");
    render(&project, "eu").exits(2).says("which no cluster has");
    replace(&project, "apps/tax.yaml", "'region in (ue,us)'", "region=us");
    project.opless(&["render"]).success().says("removed out/eu/default/pod_tax.yaml");
}

#[test]
fn deleting_from_a_layer_needs_no_permission() {
    let project = rendered();
    std::fs::remove_file(project.path().join("prod/pager.yaml")).unwrap();
    assert_eq!(project.opless(&["render"]).success().stderr.matches("removed out/").count(), 4);
}

#[test]
fn a_wait_holds_in_its_own_cluster_and_a_delete_patch_reaches_what_is_held() {
    let project = rendered();
    project.write("prod/opless.yaml", file("values: {web: {waits: true}}"));
    project.opless(&["render"]).success().says("is held from the output folder");
    assert!(names(&project, "eu").contains(&"Pod/pager".to_owned()));
    configure(
        &project,
        &format!("{LAYERS}patches: [{{target: {{kind: Pod, name: pager, clusters: region=eu}}, delete: true}}]"),
    );
    assert!(project.opless(&["status"]).success().stdout.contains("a patch deletes it"));
    let run = project.opless(&["render"]).success().says("removed out/eu/default/pod_pager.yaml");
    assert_eq!(run.stderr.matches("removed out/").count(), 1);
}

#[test]
fn a_cluster_that_loses_a_pack_keeps_its_manifests() {
    let project = rendered();
    project.write("dev.yaml", file("packs: [other]"));
    add_pack(&project, "other");
    replace(&project, "other/pack.yaml", "group: example.com, kind: Web", "group: acme.io, kind: Queue");
    project.write("apps/keep.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: keep}}");
    replace(&project, "opless.yaml", "env=prod}]", "env=prod}, {path: dev.yaml, clusters: env=dev}]");
    project.opless(&["render"]).exits(2).says("no pack expands Web shop any more");
}

#[test]
fn no_edit_of_the_project_file_takes_a_layers_objects_in_silence() {
    for (from, to, message) in [
        (CLUSTERS, "cluster: eu\n", "picks no cluster"),
        ("[{path: prod, clusters: env=prod}]", "[]\nresources: [apps]", "no longer has the layer prod"),
        ("clusters: env=prod}]", "clusters: }]", "`clusters` has no value"),
        ("output: out", "output: out\npatches: [{target: {kind: Pod, name: }, delete: true}]", "`name` has no value"),
        (
            "output: out",
            "output: out\npatches: [{target: {kind: Pod, clusters: region!=ue}, delete: true}]",
            "which no cluster has",
        ),
        (
            "output: out",
            "output: out\npatches: [{target: {kind: Pod}, delete: true}]\nremoval: {protect: [{kind: pod, cluster: in-cluster}]}",
            "`removal.protect` names it",
        ),
    ] {
        let project = rendered();
        replace(&project, "opless.yaml", from, to);
        render(&project, "eu").exits(2).says(message);
    }
    let project = rendered();
    project.write("opless.yaml", file("packs: [pack]\nresources: [apps]\noutput: out\ncluster: eu"));
    project.opless(&["render"]).exits(2).says("the cluster eu is not under `clusters`");
    configure(&project, LAYERS);
    project.write("prod/opless.yaml", file("resources: [other.yaml]"));
    render(&project, "eu").exits(2).says("prod/pager.yaml is not read");
}

#[test]
fn a_cluster_that_gets_a_new_name_while_it_waits_is_refused() {
    let project = fleet("");
    project.write("opless.yaml", file("packs: [pack]\noutput: out"));
    project.opless(&["render"]).success();
    configure(&project, "output: out\nvalues: {web: {waits: true}}");
    render(&project, "eu").exits(2).says("is known only in the cluster local");
}

#[test]
fn a_label_that_is_lost_during_a_hold_is_remembered_until_it_ends() {
    let project = rendered();
    configure(&project, &format!("{LAYERS}values: {{web: {{waits: true}}}}"));
    replace(&project, "opless.yaml", "region: eu", "region: ue");
    project.opless(&["render"]).success();
    assert!(project.read("out/.opless/eu.txt").contains("label region=eu"));
    replace(&project, "opless.yaml", "waits: true", "waits: false");
    project.opless(&["render"]).success();
    assert!(!project.read("out/.opless/eu.txt").contains("label region=eu"));
}
