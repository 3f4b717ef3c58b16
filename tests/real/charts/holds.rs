//! A release that a pack gives: what is held of it, and what stays secret.

use crate::support::integrations::{append, edit, init, observe_dump, record, services, sh};
use crate::support::{Scratch, example};

const RELEASE: &str = "templates/blog/release.yaml.j2";
const LEDGER: &str = "opless-ledger/local.txt";

/// The pack passes the Blog's `key` to the chart. `schema` is that field's.
fn with_key(schema: &str, key: &str) -> Scratch {
    let project = example("chart-pack");
    append(&project, "templates/blog/schema.yaml", &format!("      key: {schema}\n"));
    append(&project, RELEASE, "    key: {{ spec.key }}\n");
    edit(&project, "resources/news.yaml", "{title:", &format!("{{key: '{key}', title:"));
    project
}

fn lose_address(project: &Scratch) {
    record(project, ".");
    init(project.path());
    observe_dump(project, ".", &services(&[("other", "203.0.113.1")]));
}

#[test]
#[ignore = "needs helm"]
fn no_new_version_or_value_of_a_chart_passes_a_gate() {
    let project = example("chart-pack");
    let gate = "{% if spec.title == 'Next' %}{{ wait('the migration runs') }}{% endif %}\n";
    project.write(RELEASE, gate.to_owned() + &project.read(RELEASE));
    let render = || project.opless(&["render"]).success().stdout;
    let before = render();
    init(project.path());

    edit(&project, "resources/news.yaml", "News from the shop", "Next");
    edit(&project, "charts/blog/Chart.yaml", "5.1", "6.0");
    let patch = "{target: {kind: ChartRelease}, patch: {spec: {values: {replicaCount: 7}}}}";
    append(&project, "opless.yaml", &format!("patches: [{patch}]\n"));
    assert_eq!(render(), before);
    sh(project.path(), "rm -rf .git");
    assert_eq!(project.opless(&["render", "--locked"]).success().stdout, before);

    edit(&project, "resources/news.yaml", "Next", "Done");
    let after = render();
    assert!(after.contains("blog:6.0") && after.contains("replicas: 7"), "{after}");
}

#[test]
#[ignore = "needs helm"]
fn the_ledger_gets_no_value_that_the_chart_puts_into_a_secret() {
    let project = with_key("{type: string}", "marigold");
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, \
        data: {url: {{ print \"db://u:\" .Values.key | b64enc }}}}";
    project.write("charts/blog/templates/secret.yaml", secret);
    let before = project.opless(&["render"]).success().stdout;
    lose_address(&project);
    assert_eq!(project.opless(&["render"]).success().says("is held").stdout, before);
    assert!(!project.read(LEDGER).contains("marigold"), "{}", project.read(LEDGER));
}

#[test]
#[ignore = "needs helm"]
fn a_diff_hides_a_password_that_the_chart_encodes() {
    let project = with_key("{type: string, format: password}", "old p@ss/123");
    let data = "  BASIC: Basic {{ print \"me:\" .Values.key | b64enc }}\n  \
        DSN: db://u:{{ urlquery .Values.key }}@db\n";
    append(&project, "charts/blog/templates/configmap.yaml", data);
    init(project.path());
    edit(&project, "resources/news.yaml", "old p", "new p");
    let diff = project.opless(&["diff"]).exits(1).stdout;
    assert!(diff.contains("BASIC") && diff.contains("DSN"), "{diff}");
    assert!(!diff.contains("bWU6") && !diff.contains("p%40ss"), "{diff}");
}
