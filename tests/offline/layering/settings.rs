//! Which settings and objects each cluster gets.

use serde_json::json;

use super::*;

#[test]
fn the_later_of_extends_own_layers_cluster_and_flags_wins() {
    let project = fleet(
        "extends: [org]\nvalues: {web: {size: 3}}\nlayers: [{path: prod.yaml, clusters: \
         env=prod}]\n",
    );
    project.write(
        "org/opless.yaml",
        file("output: theirs\nvalues: {web: {size: 2, domain: org.example}, gone: {a: 1}}"),
    );
    project
        .write("org/base.yaml", web("base", ""))
        .write("prod.yaml", file("values: {web: {size: 4}}"));
    replace(&project, "opless.yaml", "region: us}", "region: us}, values: {web: {size: 5}}");
    for (cluster, size, name) in [("dev", "3", "dev"), ("in-cluster", "4", "eu"), ("us", "5", "us")]
    {
        assert_eq!(container(&project, cluster)["args"], json!([size, "org.example", name]));
        assert!(names(&project, cluster).contains(&"Pod/base".to_owned()));
    }
    let run = project.opless(&["render", "--cluster", "us", "--set", "web.size=6"]).success();
    assert!(
        run.stdout.contains("- \"6\"")
            && run.stderr.is_empty()
            && !project.path().join("org/theirs").exists(),
        "{run:?}"
    );
}

#[test]
fn layers_and_annotations_place_objects() {
    let project = fleet(
        "layers: [{path: prod, clusters: env=prod}, {path: eu.yaml, clusters: 'region in \
         (eu)'}]\n",
    );
    project
        .write("prod/pager.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: pager}}")
        .write("prod/tax.yaml", web("tax", "opless.dev/clusters: region=us"))
        .write("eu.yaml", file("resources: [only/gdpr.yaml]\nvalues: {web: {hasMap: false}}"))
        .write("only/gdpr.yaml", web("gdpr", ""))
        .write("apps/lab.yaml", web("lab", "opless.dev/cluster: in-cluster"));
    assert_eq!(names(&project, "dev"), ["ConfigMap/shop", "Pod/shop"]);
    assert_eq!(names(&project, "eu"), ["Namespace/pager", "Pod/gdpr", "Pod/lab", "Pod/shop"]);
    assert_eq!(
        names(&project, "us"),
        ["Namespace/pager", "ConfigMap/shop", "ConfigMap/tax", "Pod/shop", "Pod/tax"]
    );
    project.opless(&["render"]).exits(2).says("the project has 3 clusters");
    project.opless(&["render", "-o", "out", "--clusters", "env=prod"]).success();
    assert!(project.path().join("out/us").exists() && !project.path().join("out/dev").exists());
    project.opless(&["render", "-o", "out", "--clusters", "env=dev"]).success();
    project.opless(&["check", "-o", "out"]).success();
}

#[test]
fn patches_delete_and_images_are_set() {
    let digest = format!("sha256:{}", "ab".repeat(32));
    let project = fleet(
        "images: {'registry.example.com:5000/web': '2'}
patches: [{target: {kind: ConfigMap, clusters: env=prod}, delete: true}, {target: {kind: Web, name: lab, clusters: env!=dev}, delete: true}]",
    );
    project.write("apps/lab.yaml", web("lab", ""));
    replace(
        &project,
        "opless.yaml",
        "region: us}",
        &format!("region: us}}, images: {{'registry.example.com:5000/web': '{digest}'}}"),
    );
    assert_eq!(names(&project, "dev").len(), 4);
    assert_eq!(names(&project, "eu"), ["Pod/shop"]);
    assert_eq!(container(&project, "eu")["image"], "registry.example.com:5000/web:2");
    assert_eq!(
        container(&project, "us")["image"],
        format!("registry.example.com:5000/web@{digest}")
    );
    project.opless(&["check", "--strict"]).success();
}

#[test]
fn a_layer_replaces_a_pack_and_a_value_may_be_for_one_version() {
    let project =
        fleet("values: {web: {colour: red}}\nlayers: [{path: next.yaml, clusters: env=dev}]\n");
    add_pack(&project, "next");
    project.write("next.yaml", file("packs: [next]"));
    replace(&project, "next/pack.yaml", "values: {", "version: 2.0.0\nvalues: {colour: blue, ");
    replace(&project, "next/pod.j2", "values.domain", "values.colour");
    assert_eq!(container(&project, "dev")["args"][1], "red");
    assert_eq!(container(&project, "eu")["args"][1], "example.com");
    replace(&project, "opless.yaml", "colour", "color");
    render(&project, "eu").exits(2).says("is not a value of the pack");
}

#[test]
fn templates_see_every_cluster_and_a_pack_may_keep_its_own_variable() {
    let project = fleet("kubernetes: '1.33'");
    replace(
        &project,
        "pack/pod.j2",
        "{{ values.domain }}",
        "{{ clusters | list | join('-') }} {{ clusters[cluster].labels.env }} {{ \
         clusters.dev.kubernetes }}",
    );
    assert_eq!(container(&project, "eu")["args"][1], "dev-eu-us prod 1.33");
    project.write(
        "pack/pod.j2",
        format!("{{% set clusters = 'mine' %}}\n{}", POD.replace("values.domain", "clusters")),
    );
    assert_eq!(container(&project, "eu")["args"][1], "mine");
}

#[test]
fn a_file_becomes_a_value_and_is_no_object() {
    let project = fleet("");
    let text = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n";
    project.write("apps/conf/scheduler.yaml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    replace(&project, "apps/shop.yaml", "spec: {}", "spec:\n  text: !file conf/scheduler.yaml");
    let objects = render(&project, "dev").success().objects();
    assert_eq!((objects.len(), &objects[0]["data"]["text"]), (2, &json!(text)));

    let outside = Scratch::new();
    outside.write("key", "private");
    for (name, why) in [
        ("missing.conf", "no such file"),
        (outside.path().join("key").to_str().unwrap(), "outside the project"),
    ] {
        project.write(
            "apps/shop.yaml",
            web("shop", "").replace("spec: {}", &format!("spec:\n  text: !file {name}")),
        );
        render(&project, "dev").exits(2).says(why).says("shop.yaml:7");
    }
}

#[test]
fn a_kustomizations_patch_is_no_object() {
    let project = fleet("");
    project
        .write("apps/kustomization.yaml", "resources: [shop.yaml]\npatches: [{path: size.yaml}]");
    project.write("apps/size.yaml", "{metadata: {name: half}, spec: {}}");
    let run = project.opless(&["check"]).exits(2).says("write `{kustomize: apps}`");
    assert!(!run.stderr.contains("apps/size.yaml"), "{run:?}");
}

#[test]
fn a_base_under_resources_warns_that_its_values_are_not_used() {
    let project = Scratch::new();
    add_pack(&project, "pack");
    project
        .write("base/opless.yaml", file("packs: [../pack]\nvalues: {web: {size: 7}}"))
        .write("base/shop.yaml", web("shop", ""));
    project.write("top/opless.yaml", file("packs: [../pack]\nresources: [../base]"));
    project
        .opless(&["check", "top"])
        .success()
        .says("the `values` of top/../base/opless.yaml are not used");
    project.write("top/opless.yaml", file("extends: [../base]"));
    let run = project.opless(&["render", "top"]).success();
    assert!(run.stdout.contains("- \"7\"") && run.stderr.is_empty(), "{run:?}");
}

#[test]
fn a_file_of_schemas_that_is_named_after_a_cluster_judges_only_that_one() {
    let project = fleet("resources: [apps]\nschemas: [schemas]\n");
    let document = |field: &str| {
        let kind = "x-kubernetes-group-version-kind: [{group: '', version: v1, kind: ConfigMap}]";
        let fields = format!("apiVersion: {{}}, kind: {{}}, metadata: {{}}, {field}: {{}}");
        format!(
            "{{openapi: 3.0.0, components: {{schemas: {{Map: {{{kind}, properties: \
             {{{fields}}}}}}}}}}}"
        )
    };
    project.write("schemas/dev.yaml", document("other"));
    render(&project, "dev").exits(2).says("`data` is not a known field");
    render(&project, "eu").success();
    project.write("schemas/dev.yaml", document("data")).write("schemas/eu.yaml", document("other"));
    render(&project, "dev").success();
    render(&project, "eu").exits(2).says("`data` is not a known field");
}
