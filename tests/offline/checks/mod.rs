//! The rules that an API server applies and no schema states, as a user meets them. No server runs
//! here; `tests/real/differential` asks a real one about the same examples.

mod cel;
mod change;
mod pod_references;
mod pod_security;
mod policies;
mod releases;
mod typed;
mod unrest;
mod ways_out;

use crate::support::{Scratch, rule_examples};
use serde_json::{Value, json};

/// A project with `settings`, which are entries of a YAML flow map, and one file of `objects`.
fn project(settings: &str, objects: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("opless.yaml", format!("{{apiVersion: opless.dev/v1, kind: Project, {settings}}}"))
        .write("a.yaml", objects);
    scratch
}

/// A project whose pack renders a Pod for the resource `App shop`, with the resource's `image` and
/// `overlay`.
fn app(settings: &str, metadata: &str, spec: &str) -> Scratch {
    let resource = format!(
        "apiVersion: example.com/v1\nkind: App\nmetadata: {{name: shop, {metadata}}}\nspec: \
         {spec}\n"
    );
    let scratch = project(&format!("packs: [pack], {settings}"), &resource);
    let kinds = "[{group: example.com, kind: App, versions: [v1], schema: schema.yaml, ignored: [spec], templates: \
         [pod.yaml.j2]}]";
    let pack = format!(
        "{{apiVersion: opless.dev/v1, kind: Pack, name: app, kinds: {kinds}, renders: \
         [{{apiVersion: v1, kind: Pod}}]}}"
    );
    let fields = "{image: {type: string, pattern: '^[a-z.]+$'}, overlay: {$ref: \
         io.k8s.api.core.v1.PodSpec, x-opless-overlay: true}}";
    let template = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ metadata.name }}\nspec:\n  \
         $overlay: {{ spec.overlay | default({}) }}\n  containers:\n    - name: app\n      \
         image: {{ spec.image }}\n";
    scratch
        .write("pack/pack.yaml", pack)
        .write(
            "pack/schema.yaml",
            format!(
                "{{type: object, properties: {{spec: {{type: object, properties: {fields}}}}}}}"
            ),
        )
        .write("pack/pod.yaml.j2", template);
    scratch
}

fn pod(metadata: &str, spec: &str, container: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: a, {metadata}}}\nspec: {{containers: \
         [{{name: a, image: a, {container}}}], {spec}}}\n"
    )
}

fn node_port_service(name: &str, ports: Value) -> String {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"type": "NodePort", "ports": ports},
    })
    .to_string()
}

#[test]
fn each_example_gets_its_verdict() {
    let scratch = Scratch::new();
    let mut wrong = Vec::new();
    for example in rule_examples::all() {
        let run = scratch.opless_with(&["render", "-"], format!("{:#}", example.object));
        let right = match &example.error {
            Some(error) => run.code == 2 && run.stdout.is_empty() && run.stderr.contains(error),
            None => run.code == 0,
        };
        if !right {
            wrong.push(format!(
                "{}\nexpected {:?}, got exit status {}\n{}",
                example.change, example.error, run.code, run.stderr
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_node_port_belongs_to_one_service_of_a_cluster() {
    let scratch = Scratch::new();
    let both_protocols = json!([
        {"name": "a", "port": 53, "nodePort": 30053},
        {"name": "b", "port": 53, "nodePort": 30053, "protocol": "UDP"},
    ]);
    scratch.write("a.json", node_port_service("a", both_protocols)).opless(&["render"]).success();
    scratch.write("b.json", node_port_service("b", json!([{"port": 80, "nodePort": 30053}])));
    scratch.opless(&["render"]).exits(2).says("30053").says("a.json").says("b.json");
}

#[test]
fn the_project_sets_the_node_port_range() {
    let scratch = Scratch::new();
    scratch.write("a.json", node_port_service("a", json!([{"port": 80, "nodePort": 8080}])));
    scratch.opless(&["render"]).exits(2).says("set `nodePortRange`");
    scratch.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, nodePortRange: 8000-8080}",
    );
    assert_eq!(scratch.opless(&["render"]).success().objects().len(), 1);
}

#[test]
fn a_repeat_is_found_in_a_long_list_too() {
    let ports: Value =
        (0..40).map(|n| json!({"name": format!("p{}", n % 39), "port": n + 1})).collect();
    let run = Scratch::new().opless_with(&["render", "-"], node_port_service("a", ports)).exits(2);
    assert_eq!(run.stderr.matches("repeats the port name").count(), 1, "{run:?}");
    run.says("`spec.ports[port=40].name` repeats the port name `p0`");
}

#[test]
fn a_misspelt_sidecar_is_a_warning_since_a_server_accepts_it() {
    let spec = "{containers: [{name: a, image: a}], initContainers: [{name: b, image: b, \
         restartPolicy: always}]}";
    let pod = format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {spec}}}");
    Scratch::new()
        .opless_with(&["render", "-"], pod)
        .success()
        .says("for a sidecar, write `Always`");
}

#[test]
fn a_custom_kind_has_its_metadata_checked() {
    let object =
        "{apiVersion: widgets.example/v1, kind: Widget, metadata: {name: A, labels: {a: b c}}}";
    Scratch::new()
        .opless_with(&["render", "-"], object)
        .exits(2)
        .says("must be a DNS name")
        .says("must be a label value");
}

#[test]
fn no_error_about_a_secret_shows_its_values() {
    let block = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ntype: kubernetes.io/tls\n\
         stringData:\n  a/b: hunter2\n  c: hunter2\n";
    let one_line =
        "{apiVersion: v1, kind: Secret, metadata: {name: A}, stringData: {a/b: hunter2}}";
    for (secret, format) in [(block, "text"), (block, "json"), (one_line, "text")] {
        let run = Scratch::new()
            .write("secret.yaml", secret)
            .opless(&["check", "--format", format])
            .exits(2);
        let output = format!("{run:?}");
        assert!(
            output.contains("has a key that is not valid") && !output.contains("hunter2"),
            "{output}"
        );
    }
}
