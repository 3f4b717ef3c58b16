//! What is wrong with a release shows at the user's line, and names the chart's file.

use super::with_each_helm;
use crate::support::charts::*;
use crate::support::example;
use crate::support::integrations::{append, edit, refuses};

#[test]
#[ignore = "needs helm"]
fn a_value_that_a_schema_refuses_is_shown_where_it_is_written() {
    let project = chart_project("", "values:\n    port: eighty\n    store:\n      sizes: [1, two]");
    project.write("web/values.schema.json", r#"{"properties": {"port": {"type": "integer"}}}"#);
    write_chart(&project, "web/charts/db", ("db", "1.0.0"), "");
    append(&project, "web/Chart.yaml", "dependencies: [{name: db, version: 1.0.0, alias: store}]");
    let schema = r#"{"properties": {"sizes": {"items": {"type": "integer"}}}}"#;
    project.write("web/charts/db/values.schema.json", schema);
    for run in with_each_helm(&project, &["render"]) {
        refuses(run, "`spec.values.port` does not fit web/values.schema.json")
            .says("shop.yaml:7:11")
            .says("`spec.values.store.sizes[1]` does not fit store/values.schema.json")
            .says("shop.yaml:9:18");
    }
    edit(&project, "opless.yaml", "path: web", "path: web, skipSchema: true");
    project.opless(&["render"]).success();
}

#[test]
#[ignore = "needs helm"]
fn a_failure_in_a_template_names_its_line_and_hides_a_password() {
    let template = "\n{{ fail (print .Values.db.password \" is too short\") }}";
    let project = chart_project(template, "values: {db: {password: marigold}}");
    for run in with_each_helm(&project, &["render"]) {
        let run = refuses(run, "fails at web/templates/all.yaml:2:3: (hidden) is too short");
        assert!(!run.says("shop.yaml:5").stderr.contains("marigold"));
    }
    edit(&project, "shop.yaml", "marigold", "817364");
    refuses(project.opless(&["render"]), "(hidden) is too short");
}

#[test]
#[ignore = "needs helm"]
fn a_misspelt_value_or_an_unused_chart_is_a_warning() {
    let project =
        chart_project(&config_map("a", ""), "values: {replicacount: 2, other: 1, db: {sise: 3}}");
    project.write("web/values.yaml", "replicaCount: 1");
    write_chart(&project, "web/charts/db", ("db", "1.0.0"), "");
    project.write("web/charts/db/values.schema.json", r#"{"properties": {"size": {}}}"#);
    edit(&project, "opless.yaml", "{web:", "{wbe: {path: web}, web:");
    let run = project.opless(&["render"]).success().says("did you mean `replicaCount`?");
    let run = run.says("did you mean `size`?").says("no ChartRelease uses the chart `wbe`");
    assert_eq!(run.stderr.matches("warning:").count(), 3, "{run:?}");
}

#[test]
#[ignore = "needs helm"]
fn an_object_that_the_cluster_would_refuse_points_at_its_value() {
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  ports:\n    - port: {{ .Values.port }}\n";
    let project = chart_project(service, "values:\n    port: 70000");
    refuses(project.opless(&["render"]), "65535")
        .says("shop.yaml:7:11")
        .says("web/templates/all.yaml (output):6");

    let old = "{{ if .Capabilities.APIVersions.Has \"policy/v1beta1\" }}\n\
        {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: a}}\n{{ end }}";
    project.write("web/templates/all.yaml", old);
    refuses(project.opless(&["render"]), "does not serve `PodSecurityPolicy`").says("shop.yaml:5");
    append(&project, "opless.yaml", "patches: [{target: {kind: PodSecurityPolicy}, delete: true}]");
    assert_eq!(project.opless(&["render"]).success().stdout, "");
}

#[test]
#[ignore = "needs helm"]
fn a_broken_schema_can_be_skipped_and_a_release_of_nothing_is_a_warning() {
    let project = chart_project("", "");
    project.write("web/values.schema.json", "{,}").write("own.yaml", config_map("own", ""));
    refuses(project.opless(&["render"]), "web/values.schema.json cannot be read");
    edit(&project, "opless.yaml", "path: web", "path: web, skipSchema: true");
    project.opless(&["render"]).success().says("warning: the chart gives no object");
}

#[test]
#[ignore = "needs helm"]
fn a_value_that_a_pack_passes_on_is_shown_in_the_users_resource() {
    let project = example("chart-pack");
    project
        .write("charts/blog/values.schema.json", r#"{"properties": {"title": {"maxLength": 5}}}"#);
    refuses(project.opless(&["render"]), "`spec.values.title` does not fit")
        .says("--> resources/news.yaml:4:15")
        .says("release.yaml.j2:11");
}
