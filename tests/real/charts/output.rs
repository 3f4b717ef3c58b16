//! What a chart is told, and what becomes of its objects.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{rendered, with_each_helm};
use crate::support::charts::*;
use crate::support::integrations::{append, edit, names, refuses};
use crate::support::{Run, command, files, find, program};

fn crd(scope: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {{name: gadgets.example.com}}\nspec:\n  group: example.com\n  scope: {scope}\n  \
         names: {{kind: Gadget, plural: gadgets}}\n  versions: [{{name: v1, served: true, storage: true, \
         schema: {{openAPIV3Schema: {{type: object, properties: {{size: {{type: integer}}}}}}}}}}]\n"
    )
}

#[test]
#[ignore = "needs helm"]
fn a_chart_knows_its_cluster_and_gets_its_values_unchanged() {
    let data = r#"release: "{{ .Capabilities.KubeVersion.Minor }}",
      deployments: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}",
      gadgets: "{{ .Capabilities.APIVersions.Has "example.com/v1/Gadget" }}",
      found: "{{ len (lookup "v1" "Namespace" "" "") }}",
      namespace: {{ .Release.Namespace }},
      values: {{ toJson .Values | quote }}"#;
    let values = r#"values: {word: "on", mode: "0755", text: "a\n---\nb: é\u0085", gone: null}"#;
    let project = chart_project(&config_map("a", data), values);
    project
        .write("web/values.yaml", "{gone: 1, kept: 2}")
        .write(".crds/gadget.yaml", crd("Cluster"));
    append(&project, "opless.yaml", "kubernetes: '1.31'\nschemas: [.crds/gadget.yaml]\n");
    for run in with_each_helm(&project, &["render", "--strict"]) {
        let mut data = run.success().objects()[0]["data"].take();
        data["values"] = serde_json::from_str(data["values"].as_str().unwrap()).unwrap();
        let values = json!({"word": "on", "mode": "0755", "text": "a\n---\nb: é\u{85}", "kept": 2});
        let expected = json!({
            "release": "31", "deployments": "true", "gadgets": "true", "found": "0",
            "namespace": "retail", "values": values,
        });
        assert_eq!(data, expected);
    }
}

#[test]
#[ignore = "needs helm"]
fn each_object_gets_the_namespace_that_its_kind_needs() {
    let template = "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: own, namespace: x}}\n---\n\
        {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Service, metadata: {name: listed}, \
         spec: {ports: [{port: 1}]}}]}\n---\n\
        {apiVersion: v1, kind: ConfigMap, metadata: {name: elsewhere, namespace: other}}\n---\n\
        {apiVersion: other.example.com/v1, kind: Monitor, metadata: {name: unknown}}\n";
    let project = chart_project(template, "");
    project.write("web/crds/gadget.yaml", crd("Cluster"));
    let objects =
        project.opless(&["render"]).success().says("Monitor gets the release's").objects();
    let namespace = |kind, name| find(&objects, kind, name)["metadata"]["namespace"].clone();
    assert_eq!(namespace("Gadget", "own"), json!(null));
    assert_eq!(namespace("Service", "listed"), "retail");
    assert_eq!(namespace("ConfigMap", "elsewhere"), "other");
    assert_eq!(namespace("Monitor", "unknown"), "retail");

    edit(&project, "web/templates/all.yaml", "kind: Gadget,", "kind: Gadget, size: large,");
    refuses(project.opless(&["render"]), "`size` must be an integer");
}

#[test]
#[ignore = "needs helm"]
fn a_crd_is_given_once_however_many_subcharts_and_releases_have_it() {
    let project = chart_project("", "");
    write_chart(&project, "web/charts/db", ("db", "1.0.0"), "");
    project.write("web/charts/db/crds/gadget.yaml", crd("Namespaced"));
    let aliases = "dependencies: [{name: db, version: 1.0.0, alias: a}, {name: db, version: 1.0.0, alias: b}]";
    append(&project, "web/Chart.yaml", aliases);
    project.write("second.yaml", release("").replace("shop", "second"));
    assert_eq!(names(&rendered(&project)), ["CustomResourceDefinition/gadgets.example.com"]);

    project.write("own.yaml", crd("Cluster"));
    refuses(project.opless(&["render"]), "comes from both");
    project.write("shop.yaml", release("crds: drop")).write("second.yaml", "");
    assert_eq!(rendered(&project)[0]["spec"]["scope"], "Cluster");
}

#[test]
#[ignore = "needs helm"]
fn nulls_and_repeated_keys_mean_what_they_do_to_kubectl() {
    let template = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: a\n  \
        labels: {team: first, empty: null, team: second}\nrules:\n---\n\
        apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: a}\nspec:\n  \
        podSelector: {}\n  ingress:\n    -\n    - from:\n      ports: [{port: 80}]\n";
    let project = chart_project(template, "");
    let run = project.opless(&["render"]).success().says("`spec.ingress[0]` is null");
    let objects = run.says("`spec.ingress[1].from` is null").objects();
    let labels = &find(&objects, "ClusterRole", "a")["metadata"]["labels"];
    assert_eq!((&labels["team"], &labels["empty"]), (&json!("second"), &json!("")));
    let rules = &find(&objects, "NetworkPolicy", "a")["spec"]["ingress"];
    assert_eq!(*rules, json!([{}, {"ports": [{"port": 80}]}]));
}

#[test]
#[ignore = "needs helm"]
fn line_ends_and_helmignore_give_what_helm_gives_for_a_clean_checkout() {
    let data = r#"sum: {{ .Files.Get "a.conf" | sha256sum }}, files: "{{ len .Files }}""#;
    let project = chart_project(&config_map("a", data), "");
    project
        .write("web/a.conf", "a\nb\n")
        .write("web/.helmignore", "*.bak\n")
        .write("web/a.bak", "");
    let by_helm = Run::of(program("helm").current_dir(project.path()).args(["template", "web"]));
    project.write("web/a.conf", "a\r\nb\r\n");
    assert_eq!(rendered(&project)[0]["data"], by_helm.success().objects()[0]["data"]);
}

#[test]
#[ignore = "needs helm"]
fn equal_inputs_share_their_runs_and_a_private_cache_keeps_them() {
    let project =
        chart_project(&config_map("a", "size: '{{ .Values.size }}'"), "values: {size: 1}");
    let clusters = "clusters:\n  a: {}\n  b: {}\n  c:\n    patches: \
        [{target: {kind: ChartRelease}, patch: {spec: {values: {size: 2}}}}]\n";
    append(&project, "opless.yaml", clusters);
    let helm = program("helm").get_program().to_str().unwrap().to_owned();
    project.write(".bin/script", format!("#!/bin/sh\necho $1 >> .runs\nexec '{helm}' \"$@\"\n"));
    crate::support::integrations::sh(project.path(), "install .bin/script .bin/helm");
    let cache = project.path().join(".cache");
    let runs = |args: &[&str]| {
        project.write(".runs", "");
        let mut opless = command(project.path());
        opless.env("PATH", project.path().join(".bin")).env("OPLESS_CACHE", &cache);
        let printed = Run::of(opless.args(args)).success().stdout;
        (project.read(".runs").matches("template").count(), printed)
    };
    assert_eq!(runs(&["check"]).0, 4);
    let (count, printed) = runs(&["render", "--cluster", "c"]);
    assert!(count == 0 && printed.contains("size: \"2\""), "{count}: {printed}");
    for path in files(&cache).into_iter().chain([cache.join("charts")]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }

    for entry in files(&cache) {
        let text = std::fs::read_to_string(&entry).unwrap();
        std::fs::write(entry, &text[..text.len() - 20]).unwrap();
    }
    assert_eq!(runs(&["render", "--cluster", "c"]), (2, printed));
    edit(&project, "web/templates/all.yaml", "size:", "count:");
    assert!(runs(&["render", "--cluster", "c"]).1.contains("count: \"2\""));
}

#[test]
#[ignore = "needs helm"]
fn a_null_in_a_patch_removes_a_value_and_its_default() {
    let template = config_map("a", "limits: {{ toJson .Values.limits | quote }}");
    let project = chart_project(&template, "values: {limits: {cpu: 2, gpu: 1}}");
    project.write("web/values.yaml", "limits: {cpu: 1, memory: 1Gi, disk: 1Gi}");
    let patch = "{spec: {values: {limits: {cpu: null, memory: null, gpu: null}}}}";
    let patches = format!("patches: [{{target: {{kind: ChartRelease}}, patch: {patch}}}]");
    append(&project, "opless.yaml", &patches);
    for run in with_each_helm(&project, &["render", "--strict"]) {
        assert_eq!(run.success().objects()[0]["data"]["limits"], r#"{"disk":"1Gi"}"#);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_crd_counts_as_it_is_synced() {
    let gadget = "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a, namespace: x}}";
    let project = chart_project(gadget, "crds: drop");
    project.write("web/crds/gadget.yaml", crd("Cluster"));
    let namespace = || find(&rendered(&project), "Gadget", "a")["metadata"]["namespace"].clone();
    assert_eq!(namespace(), json!(null));
    project.write("own.yaml", crd("Namespaced"));
    assert_eq!(namespace(), "x");

    project.write("shop.yaml", release("")).write("own.yaml", "");
    let patch = "{target: {kind: CustomResourceDefinition}, patch: {spec: {scope: Namespaced}}}";
    append(&project, "opless.yaml", &format!("patches: [{patch}]"));
    assert_eq!(namespace(), "x");
}
