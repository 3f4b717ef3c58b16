//! Resources in two versions under one set of templates.

use crate::support::integrations::{edit, refuses};
use crate::support::{Scratch, example, find};

const CONVERTER: &str = "packs/app/from-v1.yaml.j2";

/// `examples/composed`, where App has a `v2` that calls `replicas` `count`. JavaApp still gives a
/// `v1`.
fn project() -> Scratch {
    let project = example("composed");
    let schema = project.read("packs/app/schema.yaml");
    project.write(
        "packs/app/v2.yaml",
        schema.replace("      replicas:", "      count:").replace("20", "10"),
    );
    let versions = "[v1, v2], convert: {v1: {schema: schema.yaml, template: from-v1.yaml.j2}}, \
         schema: v2.yaml";
    edit(&project, "packs/app/pack.yaml", "[v1], schema: schema.yaml", versions);
    edit(&project, "packs/app/deployment.yaml.j2", "spec.replicas", "spec.count");
    project.write(
        CONVERTER,
        "spec:\n  image: {{ spec.image }}\n  env: {{ spec.env }}\n  count: {{ spec.replicas }}\n",
    );
    for (version, field) in [("v1", "replicas: 5"), ("v2", "count: 6")] {
        let head = format!(
            "apiVersion: example.com/{version}\nkind: App\nmetadata: {{name: {version}}}\n"
        );
        project.write(
            format!("resources/{version}.yaml"),
            format!("{head}spec:\n  image: a:1\n  {field}\n"),
        );
    }
    project
}

#[test]
fn both_versions_render_side_by_side_and_inside_another_pack() {
    let project = project();
    let objects = project.opless(&["render", "--strict"]).success().objects();
    for (name, replicas) in [("v1", 5), ("v2", 6), ("shop", 3)] {
        assert_eq!(find(&objects, "Deployment", name)["spec"]["replicas"], replicas);
    }
    project.opless(&["lint", "--strict"]).success();
    let explained = project.opless(&["explain", ".", "Deployment/v1"]).success().stdout;
    assert!(explained.contains("from resource resources/v1.yaml:6"), "{explained}");
}

#[test]
fn a_fault_after_conversion_is_at_the_users_line() {
    let project = project();
    edit(&project, "resources/v1.yaml", "replicas: 5", "replicas: 15");
    refuses(project.opless(&["render"]), "resources/v1.yaml:6:")
        .says("converted to example.com/v2");
}

#[test]
fn a_conversion_cannot_wait_rename_or_give_nothing() {
    let project = project();
    for (template, error) in [
        ("{{ wait('later') }}", "cannot wait"),
        ("metadata: {name: other}", "must give `v1` here"),
        ("{# nothing #}", "must give one map"),
        ("spec: {{ declared.get('v1', 'ConfigMap', 'x') }}", "sees only its resource"),
    ] {
        refuses(project.write(CONVERTER, template).opless(&["render"]), error);
    }
}
