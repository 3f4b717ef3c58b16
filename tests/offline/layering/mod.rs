//! One project for many clusters: `clusters`, `layers` and `extends`.

mod crossing;
mod faults;
mod images;
mod meaning;
mod removal;
mod same_bytes;
mod settings;

use serde_json::Value;

use crate::support::{Run, Scratch};

const CLUSTERS: &str = "clusters:
  dev: {labels: {env: dev}}
  eu: {labels: {env: prod, region: eu}, aliases: [in-cluster]}
  us: {labels: {env: prod, region: us}}
";

const PACK: &str = "apiVersion: opless.dev/v1
kind: Pack
name: web
kinds: [{group: example.com, kind: Web, versions: [v1], schema: schema.yaml, templates: [pod.j2, map.j2]}]
observes: [{apiVersion: v1, kind: Service, fields: [spec.clusterIP]}]
renders: [{apiVersion: v1, kind: Pod}, {apiVersion: v1, kind: ConfigMap}]
values: {size: 1, domain: example.com, hasMap: true, waits: false}
";

const POD: &str = r#"{% if values.waits %}
{% set ip = observed.get("v1", "Service", "gate").spec.clusterIP | or_wait("no address") %}
{% endif %}
apiVersion: v1
kind: Pod
metadata:
  name: {{ metadata.name }}
spec:
  containers:
    - name: web
      image: registry.example.com:5000/web:1
      args: ["{{ values.size }}", "{{ values.domain }}", "{{ cluster }}"]
"#;

const MAP: &str = "{% if values.hasMap %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ metadata.name }}
data:
  text: {{ spec.text | default('none') }}
{% endif %}
";

fn file(settings: &str) -> String {
    format!("apiVersion: opless.dev/v1\nkind: Project\n{settings}")
}

fn web(name: &str, annotations: &str) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: Web\nmetadata:\n  name: {name}\n  annotations: \
         {{{annotations}}}\nspec: {{}}\n"
    )
}

fn add_pack(project: &Scratch, folder: &str) {
    let schema =
        "{type: object, properties: {spec: {type: object, properties: {text: {type: string}}}}}";
    for (name, text) in
        [("pack.yaml", PACK), ("schema.yaml", schema), ("pod.j2", POD), ("map.j2", MAP)]
    {
        project.write(format!("{folder}/{name}"), text);
    }
}

/// Three clusters, the pack and one resource, with these further settings.
fn fleet(settings: &str) -> Scratch {
    let project = Scratch::new();
    add_pack(&project, "pack");
    project.write("apps/shop.yaml", web("shop", ""));
    configure(&project, settings);
    project
}

fn configure(project: &Scratch, settings: &str) {
    project.write("opless.yaml", file(&format!("packs: [pack]\n{CLUSTERS}{settings}")));
}

fn replace(project: &Scratch, name: &str, from: &str, to: &str) {
    let text = project.read(name);
    assert!(text.contains(from), "{name} lacks {from}");
    project.write(name, text.replace(from, to));
}

fn render(project: &Scratch, cluster: &str) -> Run {
    project.opless(&["render", "-o", "-", "--cluster", cluster])
}

/// Each manifest of `cluster` as `KIND/NAME`.
#[track_caller]
fn names(project: &Scratch, cluster: &str) -> Vec<String> {
    let name = |it: &Value| {
        format!("{}/{}", it["kind"].as_str().unwrap(), it["metadata"]["name"].as_str().unwrap())
    };
    render(project, cluster).success().objects().iter().map(name).collect()
}

#[track_caller]
fn container(project: &Scratch, cluster: &str) -> Value {
    crate::support::find(&render(project, cluster).success().objects(), "Pod", "shop")["spec"]["containers"][0].clone()
}
