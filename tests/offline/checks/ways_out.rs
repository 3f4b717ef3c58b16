//! What a cluster accepts, opless can be told to print.

use super::{app, pod, project};
use crate::support::integrations::{self, append, services, webapp};
use serde_json::{Value, json};

const WARN: &str = "annotations: {opless.dev/validate: warn}";

#[test]
fn the_annotation_makes_the_faults_of_one_object_warnings() {
    let spec = "hostname: A";
    let container = "ports: [{containerPort: 0}]";
    let waived = pod(WARN, spec, container);
    project("", &waived)
        .opless(&["render"])
        .success()
        .says("warning: `spec.hostname` must be a DNS label");
    project("", &waived).opless(&["render", "--strict"]).exits(2);
    project("", &pod(WARN, "hostNetwork: 3", ""))
        .opless(&["render"])
        .success()
        .says("must be true or false");
    let both = format!("{waived}---\n{}", pod("namespace: other", spec, container));
    project("", &both).opless(&["render"]).exits(2).says("error: `spec.hostname`");
    project("", &waived.replace("warn", "skip"))
        .opless(&["render"])
        .exits(2)
        .says("must be `warn` or `error`, not `skip`");
    project("", &waived.replace("{name: a, annotations", "{annotations"))
        .opless(&["render"])
        .exits(2)
        .says("needs the field `name`");
    let unserved = format!("{{apiVersion: batch/v2, kind: Job, metadata: {{name: a, {WARN}}}}}");
    project("", &unserved).opless(&["render"]).success().says("does not serve");
}

#[test]
fn the_annotation_reaches_a_manifest_from_its_resource_or_from_a_patch() {
    let spec = "{image: a, overlay: {hostname: A}}";
    app("", "", spec).opless(&["render"]).exits(2);
    app("", WARN, spec).opless(&["render"]).success().says("warning: `spec.hostname`");
    app("", WARN, "{image: A}").opless(&["render"]).success().says("warning: `spec.image`");
    let patch = format!("patches: [{{target: {{kind: Pod}}, patch: {{metadata: {{{WARN}}}}}}}]");
    app(&patch, "", spec).opless(&["render"]).success().says("warning: `spec.hostname`");
}

#[test]
fn a_manifest_that_was_let_through_can_be_held() {
    let scratch = integrations::project("");
    append(
        &scratch,
        "opless.yaml",
        "output: out\npatches: [{target: {}, patch: {metadata: {labels: {a: b c}}}}]\n",
    );
    scratch.write("resources/shop.yaml", webapp("shop", "opless.dev/validate: warn"));
    scratch.opless(&["prune"]).success();
    scratch
        .opless_with(&["observe", "--forget", "--from", "-"], services(&[("other", "203.0.113.8")]))
        .success();
    scratch
        .opless(&["render"])
        .success()
        .says("must be a label value")
        .says("Deployment retail/shop, which is held");
}

#[test]
fn what_only_server_side_apply_refuses_is_a_warning_under_validate_warn() {
    for repeat in [
        "ports: [{name: a, containerPort: 80}, {name: b, containerPort: 80}]",
        "env: [{name: A}, {name: A}]",
    ] {
        project("", &pod("", "", repeat)).opless(&["render"]).exits(2).says("is listed twice");
        project("validate: warn", &pod("", "", repeat))
            .opless(&["render"])
            .success()
            .says("client-side apply takes both");
        project("validate: warn", &pod("", "hostname: A", repeat))
            .opless(&["render"])
            .exits(2)
            .says("must be a DNS label");
    }
    let volumes = pod("", "volumes: [{name: a}, {name: a}]", "");
    project("validate: warn", &volumes).opless(&["render"]).exits(2).says("is listed twice");
}

#[test]
fn a_placeholder_has_the_type_that_flux_gives_it() {
    let render = |value: &str| {
        let object = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{key: '{value}'}}}}"
        );
        project(r#"placeholders: {PORT: "8080", QUOTED: '"8080"'}"#, &object).opless(&["render"])
    };
    for value in ["${PORT}", "${RATIO:=0.5}", "${DEBUG:=off}", "1.${PORT}", "${WHEN:=*/5 * * * *}"]
    {
        render(value).exits(2).says("`data.key`").says("put quotes inside the value");
    }
    for value in ["${QUOTED}", r#"${RATIO:="0.5"}"#, "host:${PORT}", "port: ${PORT}"] {
        assert_eq!(render(value).success().objects()[0]["data"]["key"], value);
    }
}

#[test]
fn a_script_that_flux_would_change_is_an_error() {
    let render = |settings: &str, metadata: &str, script: &str| {
        let object = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, {metadata}}}, \
             data: {{run: 'echo {script}'}}}}"
        );
        project(settings, &object).opless(&["render", "--strict"])
    };
    let listed = "placeholders: {DOMAIN: example.com}";
    let exempt = "labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}";
    for (script, error) in [
        ("${DOMAIN} ${HOME}", "`data.run` has a variable `HOME`, which `placeholders` does not"),
        ("${file%.txt}", "a variable `file`"),
        ("${DIR:?must be set}", "a variable `DIR`"),
        ("${DEBUG:+-v}", "a variable `DEBUG`"),
        ("${PORT:-80}", "a variable `PORT`"),
        ("${1:=a}", "a variable `1`"),
        ("${A:=${HOME}}", "a variable `HOME`"),
        ("${@}", "that Flux cannot read"),
        ("${DOMAIN", "that Flux cannot read"),
        ("${DOMAIN-a}", "that Flux cannot read"),
        ("${DOMAIN[0]}", "that Flux cannot read"),
        ("$$ >pid", "has `$$`, which Flux turns into `$`"),
    ] {
        render(listed, "", script).exits(2).says(error).says("substitute: disabled");
        render(listed, exempt, script).success();
        render("", "", script).success();
    }
    for script in ["$HOME $(pwd)", "$${HOME}", "$$$$", "$$${DOMAIN}", "${DOMAIN%.com} ${A:=b}"] {
        render(listed, "", script).success();
    }
    render("placeholders: {'${DOMAIN}': a}", "", "").exits(2).says("no name of a variable");

    let custom = "{apiVersion: example.com/v1, kind: A, metadata: {name: a}, spec: {a$$b: 1}}";
    project(listed, custom).opless(&["render"]).exits(2).says("has a key with `$$`");
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: 'x${hunter2}'}}";
    let run = project(listed, secret).opless(&["render"]).exits(2).says("has a variable, which");
    assert!(!run.stderr.contains("hunter2"), "{run:?}");
}

#[test]
fn a_placeholder_in_a_resource_is_judged_where_the_template_puts_it() {
    let scratch = app("placeholders: {TAG: 'no'}", "", "{image: '${TAG}'}");
    scratch.opless(&["render"]).exits(2).says("put quotes inside the value");
    let template =
        scratch.read("pack/pod.yaml.j2").replace("{{ spec.image }}", "shop:{{ spec.image }}");
    scratch.write("pack/pod.yaml.j2", template).opless(&["render"]).success();
}

#[test]
fn a_placeholder_is_checked_as_its_value_and_printed_as_written() {
    let object = pod(
        "labels: {env: '${ENV}'}",
        "hostname: 'a-${ENV}', priority: '${RANK}', subdomain: '${ZONE:=b}', os: null",
        "",
    );
    project("", &object).opless(&["render"]).exits(2);
    let printed = project("placeholders: {ENV: prod, RANK: 3}", &object)
        .opless(&["render", "--strict"])
        .success()
        .objects();
    assert_eq!(printed[0]["metadata"]["labels"]["env"], "${ENV}");
    assert_eq!(
        (&printed[0]["spec"]["priority"], printed[0]["spec"].get("os")),
        (&json!("${RANK}"), None)
    );
    project("placeholders: {ENV: Prod, RANK: 3}", &object)
        .opless(&["render"])
        .exits(2)
        .says("not `a-Prod`")
        .says("a.yaml:4");
    project("placeholders: {RANK: 3}", &object).opless(&["render"]).exits(2).says("not `${ENV}`");
    project("placeholders: {RANK: [3]}", &object)
        .opless(&["render"])
        .exits(2)
        .says("placeholders.RANK");

    let pods = app("placeholders: {HOST: example.com}", "", "{image: 'shop.${HOST}'}")
        .opless(&["render"])
        .success()
        .objects();
    assert_eq!(pods[0]["spec"]["containers"][0]["image"], "shop.${HOST}");
}

#[test]
fn a_label_that_only_resembles_ours_is_the_users() {
    for metadata in ["labels: {ops.dev/cluster: east}", "annotations: {otel.dev/cluster: east}"] {
        project("", &pod(metadata, "", "")).opless(&["render", "--strict"]).success();
    }
    project("", &pod("annotations: {oples.dev/cluster: east}", "", ""))
        .opless(&["render"])
        .exits(2);
}

#[test]
fn a_null_stays_only_beside_a_field_that_excludes_it() {
    let container = "livenessProbe: {httpGet: {port: 80}, tcpSocket: null, periodSeconds: null}, \
         env: [{name: A, value: null}], args: null";
    let scratch = project("output: out", &pod("", "", container));
    let printed = scratch.opless(&["render", "-o", "-"]).success().objects();
    let probe = json!({"httpGet": {"port": 80}, "tcpSocket": Value::Null});
    assert_eq!(
        printed[0]["spec"]["containers"][0],
        json!({"name": "a", "image": "a", "livenessProbe": probe, "env": [{"name": "A"}]})
    );

    let mut live = printed[0].clone();
    live["spec"]["containers"][0]["livenessProbe"] = json!({"httpGet": {"port": 80}});
    scratch.opless_with(&["drift", "--from", "-"], live.to_string()).success();
}

#[test]
fn a_null_list_of_peers_is_refused() {
    let policy = |metadata: &str, rules: &str| {
        project(
            "",
            &format!(
                "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {{name: \
                 a, {metadata}}}\nspec:\n  {rules}\n"
            ),
        )
    };
    policy("", "ingress: [{from: null}]")
        .opless(&["render"])
        .exits(2)
        .says("`spec.ingress[0].from` is null")
        .says("a.yaml:5");
    policy("", "egress: [{to: null}]").opless(&["render"]).exits(2).says("allows every peer");
    policy(WARN, "egress: [{to: null}]").opless(&["render"]).success();
    policy("", "{ingress: null, egress: [{}]}").opless(&["render", "--strict"]).success();
}
