//! A small project for the loop: an App is a Service, and a Deployment that is told the Service's
//! address.

use serde_json::{Value, json};

use crate::support::{Scratch, objects};

pub const PACK: &str = "
apiVersion: opless.dev/v1
kind: Pack
name: app
kinds:
  - {group: example.com, kind: App, versions: [v1], schema: schema.yaml, templates: [service.yaml.j2, main.yaml.j2]}
observes:
  - {apiVersion: v1, kind: Service, fields: [status.loadBalancer.ingress.ip]}
renders:
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: v1, kind: Service}
";
const SCHEMA: &str = "
type: object
properties:
  spec:
    type: object
    default: {}
    properties:
      image: {type: string, default: 'shop:1'}
      exposeOnly: {type: boolean, default: false}
";
const SERVICE: &str = "
apiVersion: v1
kind: Service
metadata: {name: {{ metadata.name }}}
spec:
  type: LoadBalancer
  selector: {app: {{ metadata.name }}}
  ports: [{port: 443}]
";
const DEPLOYMENT: &str = r#"
{% if not spec.exposeOnly %}
{% set service = observed.get("v1", "Service", metadata.name) %}
{% set address = service.status.loadBalancer.ingress[0].ip | or_wait("the Service has no address") %}
{% if address == "0.0.0.0" %}{{ fail("that address is of no use") }}{% endif %}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ metadata.name }}}
spec:
  replicas: 2
  selector: {matchLabels: {app: {{ metadata.name }}}}
  template:
    metadata: {labels: {app: {{ metadata.name }}}}
    spec:
      containers:
        - name: web
          image: {{ spec.image }}
          env: [{name: ADDRESS, value: {{ address }}}]
          resources: {requests: {cpu: 1000m}}
{% endif %}
"#;

/// The project, with the App `retail/shop` and no snapshot yet.
pub fn project() -> Scratch {
    let project = Scratch::new();
    project
        .write("pack/pack.yaml", PACK)
        .write("pack/schema.yaml", SCHEMA)
        .write("pack/service.yaml.j2", SERVICE)
        .write("pack/main.yaml.j2", DEPLOYMENT)
        .write("resources/shop.yaml", app("shop", "{}"));
    configure(&project, "observed: [observed.yaml]\npacks: [pack]");
    project
}

/// The project with another entry under `observes`, and a main template that renders `data` into a
/// ConfigMap.
pub fn project_reading(observes: &str, data: &str) -> Scratch {
    let project = project();
    let pack = PACK.replace(
        "renders:\n",
        &format!("{observes}\nrenders:\n  - {{apiVersion: v1, kind: ConfigMap}}\n"),
    );
    let template =
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: facts}}\ndata:\n  {data}\n");
    project.write("pack/pack.yaml", pack).write("pack/main.yaml.j2", template);
    project
}

pub fn configure(project: &Scratch, settings: &str) {
    project.write(
        "opless.yaml",
        format!("apiVersion: opless.dev/v1\nkind: Project\nresources: [resources]\n{settings}\n"),
    );
}

pub fn app(name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: example.com/v1\nkind: App\nmetadata: {{name: {name}, namespace: \
         retail}}\nspec: {spec}\n"
    )
}

pub fn snapshot(project: &Scratch) -> Value {
    objects(&project.read("observed.yaml")).remove(0)
}

/// A live Service in `retail`.
pub fn service(name: &str, address: Option<&str>) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": "retail", "resourceVersion": "7", "creationTimestamp": "2026-01-01T00:00:00Z"},
        "spec": {"type": "LoadBalancer", "clusterIP": "10.96.0.9"},
        "status": {"loadBalancer": {"ingress": Vec::from_iter(address.map(|ip| json!({
            "ip": ip,
            "ipMode": "VIP",
        })))}},
    })
}

/// `manifest` as `kubectl apply` leaves it in a cluster.
pub fn applied(manifest: &Value) -> Value {
    let mut live = manifest.clone();
    live["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        manifest.to_string().into();
    live["metadata"]["uid"] = "0b0c".into();
    live
}

/// The Deployment that `shop` renders at this address.
pub fn deployment(address: &str) -> Value {
    let project = project();
    project.write("observed.yaml", service("shop", Some(address)).to_string());
    crate::support::find(&project.opless(&["render"]).success().objects(), "Deployment", "shop")
        .clone()
}
