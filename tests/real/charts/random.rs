//! Nothing gets through that a chart gives differently on each run.

use super::{rendered, with_each_helm};
use crate::support::charts::*;
use crate::support::integrations::{append, names, refuses};

#[test]
#[ignore = "needs helm"]
fn each_field_that_is_random_or_tells_the_time_is_named() {
    let data = r#"constant: a, id: {{ uuidv4 }}, year: "{{ now | date "2006" }}",
      second: "{{ now | unixEpoch }}""#;
    let project = chart_project(&config_map("a", data), "");
    for run in with_each_helm(&project, &["render"]) {
        refuses(run, "two runs of the chart, in `data.id`, `data.second`, `data.year`\n")
            .says("it comes from web/templates/all.yaml");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_patch_must_replace_or_delete_all_that_differs() {
    let template = "{{ $key := print \"key\" (randAlpha 12) }}\n\
        {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: {{ $key }}}}\n"
        .to_owned()
        + &config_map("a", "sum: a{{ sha256sum $key }}, copy: {{ $key }}");
    let project = chart_project(&template, "");
    append(&project, "opless.yaml", "patches:\n- {target: {kind: Secret}, delete: true}\n");
    append(&project, "opless.yaml", "- {target: {kind: ConfigMap}, patch: {data: {sum: fixed}}}\n");
    let run = refuses(project.opless(&["render"]), "in `data.copy`\n");
    assert_eq!(run.stderr.matches("error:").count(), 1, "{run:?}");
    append(&project, "opless.yaml", "- {target: {kind: ConfigMap}, patch: {data: {copy: null}}}\n");
    assert_eq!(rendered(&project)[0]["data"], serde_json::json!({"sum": "fixed"}));
}

#[test]
#[ignore = "needs helm"]
fn an_object_with_a_random_name_must_go() {
    let random =
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a{{ randAlpha 9 | lower }}}}\n";
    let project = chart_project(&(random.to_owned() + &config_map("a", "")), "");
    refuses(
        project.opless(&["render"]),
        "the ServiceAccount of web/templates/all.yaml has another name",
    );
    append(&project, "opless.yaml", "patches: [{target: {kind: ServiceAccount}, delete: true}]");
    assert_eq!(names(&rendered(&project)), ["ConfigMap/a"]);
}
