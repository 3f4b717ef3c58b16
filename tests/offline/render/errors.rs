//! Errors say where, what and what to do, come together, and leave no output.

use super::site::{self, PROJECT, SHOP};
use crate::support::Run;

fn refused(resource: &str) -> Run {
    let run = site::project().write("shop.yaml", resource).opless(&["render"]).exits(2);
    assert_eq!(run.stdout, "");
    run
}

#[test]
fn an_unknown_field_shows_its_line_and_the_nearest_name() {
    let expected = "\
error: `spec.replica` is not a known field
 --> shop.yaml:7:3
  |
7 |   replica: 3
  |   ^^^^^^^
  |
  = note: in Site default/shop
  = help: did you mean `replicas`?
";
    assert_eq!(refused(&format!("{SHOP}  replica: 3\n")).stderr, expected);
}

#[test]
fn each_kind_of_schema_rule_is_enforced() {
    refused(&SHOP.replace("image: shop", "image: on"))
        .says("must be a string, not a boolean")
        .says("quote it");
    refused(&SHOP.replace("image: shop", "image: 1.10")).says("quote it");
    refused(&SHOP.replace("image: shop", "image: Shop")).says("must match");
    refused(&SHOP.replace("image: shop", "port: 1")).says("`spec` needs the field `image`");
    refused(&format!("{SHOP}  replicas: '3'\n")).says("remove the quotes");
    refused(&format!("{SHOP}  replicas: -1\n")).says("must be at least 0");
    refused(&format!("{SHOP}  tier: Gold\n")).says("did you mean `gold`?");
    refused(&format!("{SHOP}  replicas: 11\n")).says("more than 10 replicas need `pod`");
    refused(&format!("{SHOP}  pod: {{spec: {{containers: [{{name: web, imag: x}}]}}}}\n"))
        .says("`spec.pod.spec.containers[name=web].imag`");
}

#[test]
fn independent_errors_come_together() {
    let second = SHOP.replace("name: shop", "name: blog");
    refused(&format!("{SHOP}  tier: tin\n  prot: 1\n---\n{second}  port: 70000\n"))
        .says("shop.yaml:7:")
        .says("shop.yaml:8:")
        .says("shop.yaml:16:");
}

#[test]
fn a_bad_manifest_points_at_the_users_value_and_at_the_template() {
    refused(&format!("{SHOP}  port: 70000\n"))
        .says("--> shop.yaml:7:9")
        .says("pack/service.yaml.j2:9:")
        .says("rendered from Site default/shop");
    refused(&format!(
        "{SHOP}  pod:\n    spec:\n      containers:\n        - name: web\n          \
         resources:\n            requests: {{memory: 1Gi}}\n"
    ))
    .says("`spec.template.spec.containers[name=web].resources.requests")
    .says("--> shop.yaml:12:")
    .says("pack/deployment.yaml.j2:10:");
}

#[test]
fn a_near_miss_of_a_kind_is_an_error_and_another_kind_passes_through() {
    for (right, wrong) in [
        ("kind: Site", "kind: site"),
        ("kind: Site", "kind: Sites"),
        ("example.com/v1", "exmaple.com/v1"),
        ("example.com/v1", "v1"),
    ] {
        refused(&SHOP.replace(right, wrong)).says("did you mean `example.com/v1 Site`?");
    }
    refused(&SHOP.replace("/v1", "/v2")).says("the versions are v1");
    refused("apiVersion: apps/v1beta1\nkind: Deployment\nmetadata: {name: a}\n")
        .says("did you mean `apps/v1`?");
    let other = SHOP.replace("kind: Site", "kind: Certificate");
    assert_eq!(
        site::project().write("shop.yaml", &other).opless(&["render"]).success().objects(),
        crate::support::objects(&other)
    );
}

#[test]
fn one_identity_twice_is_an_error() {
    refused(&format!("{SHOP}---\n{SHOP}")).says("Site default/shop is declared twice");
    refused(&format!(
        "{SHOP}---\napiVersion: v1\nkind: Service\nmetadata: {{name: shop}}\nspec: {{ports: \
         [{{port: 1}}]}}\n"
    ))
    .says("Service default/shop comes from both");
    let service = |name: &str| {
        format!(
            "---\napiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{type: \
             NodePort, ports: [{{port: 1, nodePort: 30001}}]}}\n"
        )
    };
    refused(&(service("a") + &service("b"))).says("is 30001, which Service default/a claims too");
}

#[test]
fn finding_nothing_is_an_error_unless_it_is_allowed() {
    refused("# nothing\n").says("--allow-empty");
    assert_eq!(
        site::project()
            .write("shop.yaml", "")
            .opless(&["render", "--allow-empty"])
            .success()
            .stdout,
        ""
    );
}

#[test]
fn an_unknown_field_is_only_a_warning_under_validate_warn() {
    let project = site::project();
    project
        .write("opless.yaml", format!("{PROJECT}validate: warn\n"))
        .write("shop.yaml", format!("{SHOP}  pod: {{spec: {{newField: 1}}}}\n"));
    let run = project.opless(&["render"]).success().says("warning: `spec.pod.spec.newField`");
    assert_eq!(site::pod(&run.objects())["newField"], 1);
    project.opless(&["render", "--strict"]).exits(2);
}

#[test]
fn the_project_file_and_its_snapshots_are_checked() {
    let with = |line: &str| {
        site::project()
            .write("opless.yaml", format!("{PROJECT}{line}\n"))
            .opless(&["render"])
            .exits(2)
    };
    with("ouptut: x").says("did you mean `output`?").says("opless.yaml:5:1");
    with("nodePortRange: high").says("30000-32767");
    with("cluster: ../x").says("cannot be a cluster's name");
    with("resources: [missing]").says("cannot read missing").says("opless.yaml:5:");
    site::project().write("observed.yaml", "").opless(&["render"]).exits(2).says("is empty");
    site::project()
        .opless(&["render", "--observed", "gone.yaml"])
        .exits(2)
        .says("cannot read gone.yaml");
}

#[test]
fn a_kind_outside_renders_is_an_error() {
    let project = site::project();
    project
        .write("pack/extra.yaml.j2", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n");
    project
        .opless(&["render"])
        .exits(2)
        .says("does not list v1 ServiceAccount under `renders`")
        .says("pack/extra.yaml.j2:2:");
}

#[test]
fn check_reports_errors_as_json() {
    let report = site::project()
        .write("shop.yaml", format!("{SHOP}  tier: tin\n"))
        .opless(&["check", "--format", "json"])
        .exits(2)
        .json();
    let error = &report["diagnostics"][0];
    assert_eq!((&error["field"], &error["places"][0]["line"]), (&"spec.tier".into(), &7.into()));
}
