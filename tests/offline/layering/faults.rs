//! Bad input gets an error that names its place, and stops only the clusters that it is in.

use super::*;

#[test]
fn each_slip_is_an_error_at_its_line() {
    for (settings, message) in [
        ("extends: [.]", "leads back to itself"),
        ("extends: [apps]", "holds no opless.yaml"),
        ("layers: [{path: opless.yaml}]", "leads back to itself"),
        ("layers: [{path: gone}]", "cannot read gone"),
        ("layers: [{path: apps, clusters: 'env: prod'}]", "is not a label selector"),
        ("layers: [{path: apps, clusters: env=prdo}]", "which no cluster has"),
        ("layers: [{path: apps, clusters: 'env=dev,region'}]", "picks no cluster"),
        (
            "patches: [{target: {kind: Pod, clusters: 'a in'}, patch: {}}]",
            "is not a label selector",
        ),
        ("patches: [{target: {kind: Pod, clusters: env=prdo}, patch: {}}]", "which no cluster has"),
        ("patches: [{target: {kind: Pod}}]", "takes one of `patch`, "),
        ("patches: [{target: {}, delete: true}]", "does not say which objects it deletes"),
        ("images: {web: '2'}", "no container runs the image"),
        ("images: {'web:1': '2'}", "is not the name of an image"),
        ("images: {web: 'other/web:2'}", "is not a tag or a digest"),
        ("cluster: uk", "has no cluster"),
        ("  uk: {aliases: [in-cluster]}", "is given to two clusters"),
        ("  uk: {output: out}", "output"),
    ] {
        let run = fleet(settings)
            .opless(&["render", "-o", "out"])
            .exits(2)
            .says(message)
            .says("opless.yaml:8");
        assert_eq!(run.stderr.matches("error:").count(), 1, "{run:?}");
    }
    for (annotation, message) in [
        ("opless.dev/cluster: ue", "has no cluster"),
        ("opless.dev/clusters: 'env=dev,region'", "picks no cluster"),
    ] {
        let project = fleet("");
        project.write("apps/lab.yaml", web("lab", annotation));
        project.opless(&["check"]).exits(2).says(message).says("lab.yaml:5");
    }
    render(&fleet(""), "ue").exits(2).says("the project has no cluster");
}

#[test]
fn what_matches_nothing_is_judged_over_the_fleet_and_not_if_inherited() {
    let unmatched = "images: {other: '2'}\npatches: [{target: {kind: Secret}, patch: {}}]\n\
         layers: [{path: pci, clusters: pci}]";
    let project = fleet(unmatched);
    project.write("pci/agent.yaml", web("agent", ""));
    project.opless(&["check", "--cluster", "eu"]).exits(2).says("the label `pci`");
    replace(&project, "opless.yaml", "clusters: pci", "clusters: region");
    project.opless(&["check"]).exits(2).says("matches nothing");
    project.opless(&["check", "--cluster", "eu", "--strict"]).success();
    configure(&project, "resources: [apps]\nextends: [org.yaml]");
    project.write("org.yaml", file(unmatched));
    project.opless(&["check", "--strict"]).success();
}

#[test]
fn a_shared_error_is_shown_once_and_a_fault_elsewhere_stops_nothing() {
    let project = fleet("layers: [{path: prod, clusters: env=prod}]");
    project.write("prod/bad.yaml", web("bad", "").replace("spec: {}", "spec: {txet: a}"));
    let run = project.opless(&["check"]).exits(2).says("in the clusters eu, us");
    assert_eq!(run.stderr.matches("error:").count(), 1);
    replace(&project, "opless.yaml", "region: us}", "region: us}, observed: [missing.yaml]");
    for (name, text) in [("prod/bad.yaml", "apiVersion: ["), ("prod/opless.yaml", "values: [")] {
        project.write(name, text);
        assert_eq!(names(&project, "dev").len(), 2);
        render(&project, "eu").exits(2).says(name);
    }
}

#[test]
fn a_clusters_name_as_a_selector_gets_the_label_to_write() {
    const HINT: &str = "to pick by name, write `opless.dev/cluster=eu`";
    for settings in [
        "layers: [{path: apps, clusters: eu}]",
        "layers: [{path: apps, clusters: in-cluster}]",
        "patches: [{target: {kind: Pod, clusters: eu}, patch: {spec: {hostname: a}}}]",
        "removal: {protect: [{kind: Pod, clusters: eu}]}",
    ] {
        fleet(settings).opless(&["check"]).exits(2).says(HINT);
    }
    let project = fleet("");
    project
        .opless(&["check", "--clusters", "eu,us"])
        .exits(2)
        .says("write `opless.dev/cluster in (eu,us)`");
    project
        .write("apps/shop.yaml", web("shop", "opless.dev/clusters: eu"))
        .opless(&["check"])
        .exits(2)
        .says(HINT);
}

#[test]
fn a_file_tag_in_a_patch_is_said_to_be_only_for_resources() {
    let patches = "patches: [{target: {kind: ConfigMap}, patch: {data: {text: !file a.txt}}}]";
    let own = fleet(patches);
    let layered = fleet("layers: [{path: more/prod.yaml}]");
    layered.write("more/prod.yaml", file(patches));
    for (project, place) in [(own, "opless.yaml:8:"), (layered, "more/prod.yaml:3:")] {
        project.opless(&["check"]).exits(2).says("`!file` works only in a resource").says(place);
    }
}
