//! The two packs of a history, and what they give, worked out without opless.
//!
//! A Site gives an App once its database has an address. An App gives what [`wanted`] lists.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cluster::Facts;
use super::repo::{App, Repo};
use crate::support::Scratch;

/// `KIND/NAME`.
pub type Id = String;

const SCHEMA: &str = "
type: object
properties:
  spec:
    type: object
    properties:
      image: {type: integer}
      queues: {type: array, default: [], items: {type: integer}}
      public: {type: boolean, default: false}
      storage: {type: boolean, default: false}
";
const SITE_PACK: &str = "
apiVersion: opless.dev/v1
kind: Pack
name: site
uses: [{name: app}]
kinds: [{group: sites.example, kind: Site, versions: [v1], schema: schema.yaml, templates: [app.j2]}]
observes: [{apiVersion: v1, kind: Service, fields: [spec.clusterIP]}]
renders: [{apiVersion: apps.example/v1, kind: App}]
";
const SITE: &str = r#"
{% set db = observed.get("v1", "Service", metadata.name + "-db").spec.clusterIP | or_wait("no database") %}
apiVersion: apps.example/v1
kind: App
metadata: {name: {{ metadata.name }}}
spec: {{ spec }}
"#;
const APP_PACK: &str = "
apiVersion: opless.dev/v1
kind: Pack
name: app
kinds:
  - group: apps.example
    kind: App
    versions: [v1]
    schema: schema.yaml
    templates: [fixed.j2, deployment.j2, members.j2, {file: queue.j2, each: spec.queues}]
observes: [{apiVersion: v1, kind: Service, fields: [status.loadBalancer.ingress, spec.ports.port]LAST_KNOWN}]
renders:
  - {apiVersion: v1, kind: Service}
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: v1, kind: PersistentVolumeClaim}
  - {apiVersion: apps/v1, kind: Deployment}
";
const FIXED: &str = "
apiVersion: v1
kind: Service
metadata: {name: {{ metadata.name }}}
spec: {ports: [{port: 80, targetPort: {{ spec.image }}}]}
{% if spec.public %}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ metadata.name }}-public}}
{% endif %}
{% if spec.storage %}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ metadata.name }}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{% endif %}
";
const ADDRESS: &str = r#"
{% set service = observed.get("v1", "Service", metadata.name) %}
{% set address = service.status.loadBalancer.ingress[0].ip | or_wait("no address") %}
"#;
const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ metadata.name }}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: web:{{ spec.image }}, args: [{{ address }}, REVISION]}
        - {name: sidecar, image: 'sidecar:0'}
";
const QUEUE: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ metadata.name }}-q{{ item }}}
data: {image: web:{{ spec.image }}, address: {{ address }}}
";
/// Which objects this gives depends on the facts alone.
const MEMBERS: &str = r#"
{% set pool = observed.get("v1", "Service", metadata.name + "-pool") %}
{% if not pool.spec.ports %}{{ wait("no pool") }}{% endif %}
{% for member in pool.spec.ports %}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ metadata.name }}-m{{ member.port }}}
data: {image: web:{{ spec.image }}}
{% endfor %}
"#;

pub fn write(repo: &Repo, folder: &Scratch) {
    let last_known =
        if repo.keeps_last_known { ", lastKnown: [status.loadBalancer.ingress]" } else { "" };
    let deployment = DEPLOYMENT.replace("REVISION", &format!("r{}", repo.revision));
    folder
        .write("packs/site/pack.yaml", SITE_PACK)
        .write("packs/site/schema.yaml", SCHEMA)
        .write("packs/site/app.j2", SITE)
        .write("packs/app/pack.yaml", APP_PACK.replace("LAST_KNOWN", last_known))
        .write("packs/app/schema.yaml", SCHEMA)
        .write("packs/app/fixed.j2", FIXED)
        .write("packs/app/deployment.j2", format!("{ADDRESS}{deployment}"))
        .write("packs/app/queue.j2", format!("{ADDRESS}{QUEUE}"))
        .write("packs/app/members.j2", MEMBERS);
}

/// What the App `name` should give, each with its [`content`], or `None` while that is not known.
/// While the pool is missing, any member may be wanted.
pub fn wanted(name: &str, app: &App, revision: u32, facts: &Facts) -> BTreeMap<Id, Option<Value>> {
    let image = format!("web:{}", app.image);
    let address = facts.address.as_ref();
    let mut all = BTreeMap::from([
        (format!("Service/{name}"), Some(json!(app.image))),
        (
            format!("Deployment/{name}"),
            address.map(|address| json!([image, [address, format!("r{revision}")]])),
        ),
    ]);
    if app.is_public {
        all.insert(format!("ConfigMap/{name}-public"), Some(Value::Null));
    }
    if app.has_storage {
        all.insert(format!("PersistentVolumeClaim/{name}"), Some(Value::Null));
    }
    for queue in &app.queues {
        let data = address.map(|address| json!({"image": image, "address": address}));
        all.insert(format!("ConfigMap/{name}-q{queue}"), data);
    }
    for member in 1..4 {
        if facts.pool.is_empty() {
            all.insert(format!("ConfigMap/{name}-m{member}"), None);
        } else if facts.pool.contains(&member) {
            all.insert(format!("ConfigMap/{name}-m{member}"), Some(json!({"image": image})));
        }
    }
    all
}

pub fn id(object: &Value) -> Id {
    let name = object["metadata"].get("name").unwrap_or(&object["name"]);
    format!("{}/{}", object["kind"].as_str().unwrap(), name.as_str().unwrap())
}

/// The app that a manifest belongs to, or else its own name.
pub fn app_of(id: &str) -> &str {
    id.split(['/', '-']).nth(1).unwrap()
}

/// All that a template fills in.
pub fn content(manifest: &Value) -> Value {
    let web = &manifest["spec"]["template"]["spec"]["containers"][0];
    match manifest["kind"].as_str().unwrap() {
        "Service" => manifest["spec"]["ports"][0]["targetPort"].clone(),
        "Deployment" => json!([web["image"], web["args"]]),
        _ => manifest["data"].clone(),
    }
}
