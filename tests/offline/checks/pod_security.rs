//! `podSecurity`. `tests/real/differential/pod_security.rs` holds each rule to a real server.

use super::{app, pod, project};

const NAMESPACE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: \
     {pod-security.kubernetes.io/enforce: baseline}}}";

#[test]
fn every_kind_with_a_pod_template_is_held_to_the_standard() {
    let template = |policy| {
        format!(
            "{{metadata: {{labels: {{a: b}}}}, spec: {{hostPID: true, restartPolicy: \
             {policy}, containers: [{{name: a, image: a}}]}}}}"
        )
    };
    let kept = format!("template: {}", template("Always"));
    let job = format!("spec: {{template: {}}}", template("Never"));
    let selected = format!("spec: {{selector: {{matchLabels: {{a: b}}}}, {kept}}}");
    let mut kinds = vec![
        ("v1", "PodTemplate", kept.clone()),
        ("v1", "ReplicationController", format!("spec: {{{kept}}}")),
        ("batch/v1", "CronJob", format!("spec: {{schedule: '@daily', jobTemplate: {{{job}}}}}")),
        ("batch/v1", "Job", job),
    ];
    kinds.extend(
        ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"]
            .map(|kind| ("apps/v1", kind, selected.clone())),
    );
    for (api_version, kind, body) in kinds {
        let object =
            format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}, {body}}}");
        project("podSecurity: privileged", &object).opless(&["render"]).success();
        let run = project("podSecurity: baseline", &object).opless(&["render"]).exits(2);
        run.says("hostPID` is `true`, which the baseline Pod Security Standard forbids");
    }
}

#[test]
fn a_declared_namespace_judges_its_pods_with_no_setting() {
    let objects = |namespace: &str| {
        format!(
            "{NAMESPACE}\n---\n{}",
            pod(&format!("namespace: {namespace}"), "hostIPC: true", "")
        )
    };
    project("", &objects("shop")).opless(&["render"]).exits(2).says("asked for here");
    project("", &objects("other")).opless(&["render", "--strict"]).success();
    let only_warns = objects("shop").replace("enforce", "warn");
    project("", &only_warns).opless(&["render", "--strict"]).success();
    project("podSecurity: privileged", &objects("other")).opless(&["render"]).success();
    project("podSecurity: privileged", &objects("shop"))
        .opless(&["render"])
        .exits(2)
        .says("asked for here");
    project("podSecurity: baseline", &objects("shop").replace("baseline", "privileged"))
        .opless(&["render"])
        .exits(2);
    let elsewhere = objects("shop, annotations: {opless.dev/cluster: west}");
    project("podSecurity: privileged", &elsewhere).opless(&["check"]).success();
}

#[test]
fn a_fault_is_at_the_users_line_and_nothing_waives_it() {
    let scratch = app(
        "podSecurity: baseline, validate: warn",
        "annotations: {opless.dev/validate: warn}",
        "{image: a, overlay: {hostNetwork: true}}",
    );
    let run = scratch.opless(&["render"]).exits(2).says("--> a.yaml:4").says("opless.yaml:1");
    assert!(run.stdout.is_empty());
    app("podSecurity: restricted", "", "{image: a}")
        .opless(&["check"])
        .exits(2)
        .says("needs `capabilities: {drop: [ALL]}`");
    let hidden = pod("", "hostPID: '${SHARED}'", "");
    project("podSecurity: baseline, placeholders: {SHARED: true}", &hidden)
        .opless(&["render"])
        .exits(2)
        .says("is `true`");
    project("podSecurity: baseline, placeholders: {SHARED: false}", &hidden)
        .opless(&["render"])
        .success();
}

#[test]
fn the_standard_is_that_of_the_release() {
    let probed = pod("", "", "livenessProbe: {tcpSocket: {host: a, port: 80}}");
    project("podSecurity: baseline, kubernetes: '1.33'", &probed).opless(&["render"]).success();
    project("podSecurity: baseline", &probed).opless(&["render"]).exits(2);
    let unmasked = pod("", "hostUsers: false", "securityContext: {procMount: Unmasked}");
    project("podSecurity: baseline", &unmasked).opless(&["render"]).exits(2);
    project("podSecurity: baseline, kubernetes: '1.35'", &unmasked).opless(&["render"]).success();
}

#[test]
fn a_namespace_judges_rendered_pods_whether_a_file_or_a_template_gives_it() {
    let breaking = || app("", "namespace: shop", "{image: a, overlay: {hostNetwork: true}}");
    let declared = breaking();
    declared.write("namespace.yaml", NAMESPACE);
    let rendered = breaking();
    let pack = rendered.read("pack/pack.yaml");
    let template = rendered.read("pack/pod.yaml.j2");
    rendered
        .write(
            "pack/pack.yaml",
            pack.replace("renders: [", "renders: [{apiVersion: v1, kind: Namespace}, "),
        )
        .write("pack/pod.yaml.j2", format!("{template}---\n{NAMESPACE}\n"));
    for project in [declared, rendered] {
        project.opless(&["render"]).exits(2).says("--> a.yaml:4").says("asked for here");
    }
}
