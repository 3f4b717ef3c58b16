//! A project with one `Site`, whose Deployment needs its Service's address.

use serde_json::Value;

use crate::support::{Scratch, find};

const PACK: &str = "
apiVersion: opless.dev/v1
kind: Pack
name: site
kinds:
  - {group: example.com, kind: Site, versions: [v1], schema: schema.yaml, ignored: [spec], templates: [service.yaml.j2, deployment.yaml.j2, extra.yaml.j2]}
observes:
  - {apiVersion: v1, kind: Service, fields: [status.loadBalancer.ingress, spec.clusterIP]}
renders:
  - {apiVersion: v1, kind: Service}
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: apps/v1, kind: Deployment}
values: {tag: '1.0', user: 1000}
";

const SCHEMA: &str = "
type: object
required: [spec]
properties:
  spec:
    type: object
    required: [image]
    x-kubernetes-validations:
      - {rule: 'self.replicas <= 10 || has(self.pod)', message: more than 10 replicas need `pod`}
    properties:
      image: {type: string, pattern: '^[a-z./]+$'}
      replicas: {type: integer, minimum: 0, default: 2}
      port: {type: integer, default: 80}
      tier: {type: string, enum: [gold, silver]}
      data: {type: object}
      pod: {$ref: io.k8s.api.core.v1.PodTemplateSpec, x-opless-overlay: true}
";

const SERVICE: &str = "apiVersion: v1
kind: Service
metadata:
  name: {{ metadata.name }}
spec:
  type: LoadBalancer
  selector: {app: {{ metadata.name }}}
  ports:
    - port: {{ spec.port }}
";

const DEPLOYMENT: &str = r#"{% set ip = observed.get("v1", "Service", metadata.name).status.loadBalancer.ingress[0].ip | or_wait("no address yet") %}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ metadata.name }}
spec:
  replicas: {{ spec.replicas }}
  selector:
    matchLabels: {app: {{ metadata.name }}}
  template:
    $overlay: {{ spec.pod }}
    metadata:
      labels: {app: {{ metadata.name }}}
    spec:
      securityContext: {runAsUser: {{ values.user }}}
      containers:
        - name: web
          image: {{ spec.image }}:{{ values.tag }}
          env: [{name: ADDRESS, value: {{ ip }}}]
          resources: {limits: {memory: 64Mi}}
"#;

pub const PROJECT: &str =
    "apiVersion: opless.dev/v1\nkind: Project\npacks: [pack]\nobserved: [observed.yaml]\n";

pub const SHOP: &str =
    "apiVersion: example.com/v1\nkind: Site\nmetadata:\n  name: shop\nspec:\n  image: shop\n";

/// A dump of the Service `shop`, with this `status`.
pub fn dump(status: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Service\nmetadata: {{name: shop, namespace: default}}\n\
         status: {status}\n"
    )
}

pub fn project() -> Scratch {
    let project = Scratch::new();
    project
        .write("pack/pack.yaml", PACK)
        .write("pack/schema.yaml", SCHEMA)
        .write("pack/service.yaml.j2", SERVICE)
        .write("pack/deployment.yaml.j2", DEPLOYMENT)
        .write("pack/extra.yaml.j2", "")
        .write("opless.yaml", PROJECT)
        .write("shop.yaml", SHOP)
        .write("observed.yaml", dump("{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}"));
    project
}

/// The project, also rendering a ConfigMap whose `data` is `entries`, a piece of template.
pub fn with_data(entries: &str) -> Scratch {
    let project = project();
    project.write(
        "pack/extra.yaml.j2",
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {{{{ metadata.name }}}}}}\n\
             data: {entries}\n"
        ),
    );
    project
}

pub fn pod(objects: &[Value]) -> &Value {
    &find(objects, "Deployment", "shop")["spec"]["template"]["spec"]
}
