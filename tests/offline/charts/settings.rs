//! The entries of `charts`, their promotion, and the checksums that `new` must not freeze.

use super::without_programs;
use crate::support::charts::*;
use crate::support::integrations::refuses;
use crate::support::{Scratch, example, find};

#[test]
fn only_a_project_with_a_release_needs_helm() {
    let project = chart_project("", "");
    refuses(without_programs(&project, &["render"]), "needs the program `helm`")
        .says("shop.yaml:5")
        .says("https://helm.sh/");
    without_programs(&example("webapp"), &["check", "--strict"]).success();
}

#[test]
fn an_entry_that_cannot_be_meant_is_an_error() {
    for (entry, message) in [
        ("{version: 1.0.0}", "needs `repository`, `oci`, `git` or `path`"),
        ("{path: web, version: 1.0.0}", "`version` does not go with `path`"),
        ("{oci: r.example.com/web, name: web}", "`name` does not go with `oci`"),
        ("{repository: 'https://example.com'}", "needs the chart's `name`"),
        ("{repository: example.com, name: web}", "is not a Helm repository"),
        ("{repository: 'https://me:hunter2@example.com', name: web}", "holds a login"),
        ("{git: 'https://example.com/a.git'}", "needs a `ref`"),
        ("{oci: r.example.com/web, version: latest}", "is not a range"),
        ("{oci: r.example.com/web}", "run `opless pack get`"),
        ("{path: nowhere}", "cannot use the chart at nowhere"),
    ] {
        let project = chart_project("", "");
        let settings = format!("resources: [shop.yaml]\ncharts:\n  web: {entry}\n");
        project.write("opless.yaml", project_file(&settings));
        let run = refuses(without_programs(&project, &["render"]), message);
        assert!(!run.stderr.contains("hunter2"), "{run:?}");
    }
}

#[test]
fn a_release_of_no_chart_never_passes_through() {
    let project = chart_project("", "");
    project.write("shop.yaml", release("").replace("chart: web", "chart: wbe"));
    refuses(without_programs(&project, &["render"]), "did you mean `web`?");
    project.write("shop.yaml", release("valeus: {}"));
    refuses(without_programs(&project, &["render"]), "did you mean `values`?");
    project.write("opless.yaml", project_file("resources: [shop.yaml]\nvalidate: warn\n"));
    refuses(without_programs(&project, &["render"]), "a ChartRelease needs `charts`");
}

#[test]
fn pin_promotes_the_version_of_each_chart() {
    let repo = Scratch::new();
    let layer = |charts: &str| project_file(&format!("charts:\n{charts}"));
    let dev = "  web: {oci: r.example.com/web, version: ^2.1}\n  db: {git: ../db, ref: v3, skipSchema: true}\n";
    let prod = "  web:\n    oci: r.example.com/web\n    version: 2.0.0  # ask first\n";
    repo.write("dev.yaml", layer(dev)).write("prod.yaml", layer(prod));
    let pin = ["pin", "prod.yaml", "--from", "dev.yaml"];
    repo.opless(&pin).success().says("the chart web is ^2.1, was 2.0.0");
    let text = repo.read("prod.yaml");
    assert!(text.contains("^2.1") && text.contains("  # ask first\n"), "{text}");
    let charts = |file| crate::support::objects(&repo.read(file))[0]["charts"].clone();
    assert_eq!(charts("prod.yaml"), charts("dev.yaml"));
    repo.opless(&pin).success().says("is up to date");
}

#[test]
fn a_pack_from_manifests_restarts_its_pods_when_its_config_changes() {
    let pod = format!(
        "{{metadata: {{labels: {{a: b}}, annotations: {{checksum/config: a{}, team: x}}}}, \
         spec: {{containers: [{{name: a, image: 'a:1', envFrom: [{{configMapRef: {{name: blog}}}}]}}]}}}}",
        "1".repeat(63)
    );
    let deployment = format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: blog}}, \
         spec: {{selector: {{matchLabels: {{a: b}}}}, template: {pod}}}}}\n"
    );
    let project = Scratch::new();
    let manifests = config_map("blog", "LEVEL: info") + &deployment;
    project
        .opless_with(&["new", ".", "--from-manifests", "-"], manifests)
        .success()
        .says("loses checksum/config");
    let annotations = || {
        let objects = project.opless(&["render"]).success().objects();
        find(&objects, "Deployment", "blog")["spec"]["template"]["metadata"]["annotations"].clone()
    };
    let before = annotations();
    assert!(before["checksum/config"].is_null() && before["team"] == "x", "{before}");
    crate::support::integrations::edit(
        &project,
        "templates/app/configmap.yaml.j2",
        "info",
        "debug",
    );
    assert_ne!(annotations(), before);
}
