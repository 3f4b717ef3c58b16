//! Which inputs are read, and which cluster is printed.

use super::site::{self, SHOP};
use crate::support::{Scratch, find};

fn config_map(name: &str, cluster: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, annotations: \
         {{opless.dev/cluster: {cluster}}}}}\n"
    )
}

fn names(input: &str, args: &[&str]) -> Vec<String> {
    let run = Scratch::new().opless_with(&[&["render", "-"], args].concat(), input).success();
    run.objects()
        .iter()
        .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_stream_has_the_default_cluster_or_the_only_one_or_the_chosen_one() {
    let east = config_map("e", "east");
    let west = config_map("w", "west");
    let local = config_map("l", "local");
    assert_eq!(names(&east, &[]), ["e"]);
    assert_eq!(names(&format!("{east}{local}"), &[]), ["l"]);
    assert_eq!(names(&format!("{east}{west}"), &["--cluster", "west"]), ["w"]);
    Scratch::new()
        .opless_with(&["render", "-"], format!("{east}{west}"))
        .exits(2)
        .says("several clusters: east, west");
    Scratch::new()
        .opless_with(&["render", "-", "--cluster", "eats"], &east)
        .exits(2)
        .says("did you mean `east`?");
}

#[test]
fn choosing_a_cluster_leaves_the_others_folders_alone() {
    let project = Scratch::new();
    project
        .write("a.yaml", config_map("e", "east") + &config_map("w", "west"))
        .opless(&["render", "a.yaml", "-o", "out"])
        .success();
    project.write("a.yaml", config_map("e2", "east") + &config_map("w2", "west"));
    project.opless(&["prune", "a.yaml", "-o", "out", "--cluster", "east"]).success();
    assert!(project.read("out/east/kustomization.yaml").contains("configmap_e2"));
    assert!(project.read("out/west/default/configmap_w.yaml").contains("name: w\n"));
}

#[test]
fn a_manifest_takes_its_resources_namespace_and_cluster_and_names_its_source() {
    let project = site::project();
    project.write(
        "shop.yaml",
        SHOP.replace("name: shop", "name: shop\n  annotations: {opless.dev/cluster: east}"),
    );
    let run = project
        .opless(&[
            "render",
            "--namespace",
            "retail",
            "--cluster",
            "east",
            "--format",
            "json",
            "--allow-prune",
        ])
        .success();
    assert_eq!(run.json()["kind"], "List");
    let expected = serde_json::json!({
        "name": "shop",
        "namespace": "retail",
        "labels": {"opless.dev/pack": "site"},
        "annotations": {"opless.dev/source": "example.com/Site/retail/shop"},
    });
    assert_eq!(find(&run.objects(), "Service", "shop")["metadata"], expected);
    run.says("not observed in cluster east");
}

#[test]
fn flags_alone_do_what_a_project_file_does() {
    let project = site::project();
    let by_flags = project
        .opless(&["render", "shop.yaml", "--packs", "pack", "--observed", "observed.yaml"])
        .success();
    assert_eq!(by_flags, project.opless(&["render"]));
}

#[test]
fn set_replaces_one_value_and_keeps_its_type() {
    let project = site::project();
    let objects = project
        .opless(&["render", "--set", "site.tag=1.10", "--set", "site.user=7"])
        .success()
        .objects();
    assert_eq!(site::pod(&objects)["containers"][0]["image"], "shop:1.10");
    assert_eq!(site::pod(&objects)["securityContext"]["runAsUser"], 7);
    project.opless(&["render", "--set", "site.tga=2"]).exits(2).says("did you mean `tag`?");
    project.opless(&["render", "--set", "site.user=root"]).exits(2).says("must be a number");
    project.opless(&["render", "--set", "sit.user=1"]).exits(2).says("did you mean `site`?");
}
