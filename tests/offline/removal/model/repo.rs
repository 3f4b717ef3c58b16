//! The repo of a history: its files, and what they mean, worked out without opless.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::Scratch;

/// `KIND/NAMESPACE/NAME`.
pub type Id = String;

#[derive(Clone, Default, Debug)]
pub struct App {
    pub image: u32,
    pub is_public: bool,
    pub queues: BTreeSet<u32>,
}

#[derive(Clone, Debug)]
pub struct Repo {
    pub apps: BTreeMap<&'static str, App>,
    /// The names that are a plain Service and Deployment.
    pub plain: BTreeSet<&'static str>,
    pub replicas_patch: Option<u32>,
    pub group: &'static str,
    pub kind: &'static str,
    /// A text that the pack puts in each Deployment.
    pub revision: u32,
    /// Whether the pack reads one more field of the Service.
    pub reads_type: bool,
    pub uses_new_keys: bool,
    pub has_folder: bool,
    /// If it is a fleet: the cluster's label, and the selector of the layer that has the apps. Both are meant to say prod.
    pub layer: Option<[&'static str; 2]>,
}

/// The fact that a manifest is told.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Need {
    Nothing,
    /// It has a last known value.
    Address,
    /// It is a gate.
    ClusterIp,
}

/// A manifest that the repo asks for. `FACT` in it stands for the fact.
pub struct Wanted {
    pub app: &'static str,
    pub need: Need,
    manifest: Value,
}

impl Wanted {
    pub fn with(&self, fact: &str) -> Value {
        serde_json::from_str(&self.manifest.to_string().replace("FACT", fact)).unwrap()
    }
}

pub fn namespace(app: &str) -> &'static str {
    if app == "cart" { "other" } else { "retail" }
}

pub fn id(object: &Value) -> Id {
    let metadata = &object["metadata"];
    [&object["kind"], &metadata["namespace"], &metadata["name"]].map(|part| part.as_str().unwrap_or("")).join("/")
}

fn object(api_version: &str, kind: &str, app: &str, suffix: &str, key: &str, body: Value) -> Value {
    let metadata = json!({"name": format!("{app}{suffix}"), "namespace": namespace(app)});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, key: body})
}

fn service(app: &str) -> Value {
    object("v1", "Service", app, "", "spec", json!({"ports": [{"port": 80}]}))
}

fn deployment(app: &str, image: &str, args: [&str; 2]) -> Value {
    let pod = json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "web", "image": image, "args": args}]}});
    object(
        "apps/v1",
        "Deployment",
        app,
        "",
        "spec",
        json!({"selector": {"matchLabels": {"app": app}}, "template": pod}),
    )
}

const LOOKUP: &str = r#"{% set service = observed.get("v1", "Service", metadata.name) %}"#;
const ADDRESS: &str = r#"{% set address = service.status.loadBalancer.ingress[0].ip | or_wait("no address") %}"#;

impl Repo {
    fn plain_objects(&self) -> Vec<(&'static str, Value)> {
        let names = self.plain.iter().copied().chain(["keep"]);
        names.flat_map(|name| [(name, service(name)), (name, deployment(name, "plain:1", ["a", "b"]))]).collect()
    }

    pub fn wanted(&self) -> BTreeMap<Id, Wanted> {
        let mut all: Vec<Wanted> = self
            .plain_objects()
            .into_iter()
            .map(|(app, manifest)| Wanted { app, need: Need::Nothing, manifest })
            .collect();
        for (name, app) in &self.apps {
            let image = format!("web:{}", app.image);
            let map = |suffix: &str, data| object("v1", "ConfigMap", name, suffix, "data", data);
            let mut own = vec![
                (Need::Nothing, service(name)),
                (Need::Address, deployment(name, &image, ["FACT", &format!("r{}", self.revision)])),
                (Need::ClusterIp, map("-gate", json!({"image": image, "fact": "FACT"}))),
            ];
            own.extend(app.is_public.then(|| (Need::Nothing, map("-public", json!({"image": image})))));
            own.extend(
                app.queues
                    .iter()
                    .map(|it| (Need::Address, map(&format!("-q{it}"), json!({"image": image, "fact": "FACT"})))),
            );
            all.extend(own.into_iter().map(|(need, mut manifest)| {
                let source = format!("{}/{}/{}/{name}", self.group, self.kind, namespace(name));
                manifest["metadata"]["annotations"] = json!({"opless.dev/source": source});
                manifest["metadata"]["labels"] = json!({"opless.dev/pack": "app"});
                Wanted { app: name, need, manifest }
            }));
        }
        for wanted in all.iter_mut().filter(|wanted| wanted.manifest["kind"] == "Deployment") {
            self.replicas_patch.into_iter().for_each(|replicas| wanted.manifest["spec"]["replicas"] = replicas.into());
        }
        all.into_iter().map(|wanted| (id(&wanted.manifest), wanted)).collect()
    }

    pub fn project(&self) -> Value {
        let mut project = json!({
            "apiVersion": "opless.dev/v1", "kind": "Project",
            "resources": ["resources"], "packs": ["pack"], "observed": ["observed.yaml"],
        });
        if let Some(replicas) = self.replicas_patch {
            project["patches"] = json!([{"target": {"kind": "Deployment"}, "patch": {"spec": {"replicas": replicas}}}]);
        }
        if self.uses_new_keys {
            project["removal"] = json!({"requireObserved": true});
        }
        if let Some([label, selector]) = self.layer {
            project["resources"] = json!(["resources/plain.json"]);
            project["cluster"] = "local".into();
            project["clusters"] =
                json!({"local": {"labels": {"env": label}}, "spare": {"labels": {"env": "prod", "spare": "yes"}}});
            project["layers"] = json!([{"path": "layer.yaml", "clusters": selector}]);
        }
        if self.has_folder {
            project["output"] = "out".into();
        }
        project
    }

    pub fn write(&self, folder: &Scratch) {
        let resources = self.apps.iter().map(|(name, app)| {
            let queues: Vec<Value> = app.queues.iter().map(|it| json!({"id": it, "image": app.image})).collect();
            let spec = json!({"image": format!("web:{}", app.image), "public": app.is_public, "queues": queues});
            object(&format!("{}/v1", self.group), self.kind, name, "", "spec", spec)
        });
        let plain: Vec<Value> = self.plain_objects().into_iter().map(|(_, object)| object).collect();
        let mut observes =
            json!({"apiVersion": "v1", "kind": "Service", "fields": ["status.loadBalancer.ingress", "spec.clusterIP"]});
        if self.reads_type {
            observes["fields"].as_array_mut().unwrap().push("spec.type".into());
        }
        if self.uses_new_keys {
            observes["lastKnown"] = json!(["status.loadBalancer.ingress"]);
        }
        let templates =
            json!(["service.j2", "deployment.j2", "gate.j2", "public.j2", {"file": "queue.j2", "each": "spec.queues"}]);
        let pack = json!({
            "apiVersion": "opless.dev/v1", "kind": "Pack", "name": "app", "observes": [observes],
            "kinds": [{"group": self.group, "kind": self.kind, "versions": ["v1"], "schema": "schema.yaml", "templates": templates}],
            "renders": [
                {"apiVersion": "v1", "kind": "Service"}, {"apiVersion": "v1", "kind": "ConfigMap"},
                {"apiVersion": "apps/v1", "kind": "Deployment"},
            ],
        });
        let map = |name: &str, data: &str| {
            format!(
                "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ metadata.name }}}}-{name}\ndata:\n  image: {{{{ spec.image }}}}\n{data}"
            )
        };
        let more = if self.reads_type { "{% set type = service.spec.type %}" } else { "" };
        let main = deployment("NAME", "IMAGE", ["ADDRESS", &format!("r{}", self.revision)]);
        let main = format!("{main:#}")
            .replace("\"retail\"", "{{ metadata.namespace }}")
            .replace("\"NAME\"", "{{ metadata.name }}");
        let main = main.replace("\"IMAGE\"", "{{ spec.image }}").replace("\"ADDRESS\"", "{{ address }}");
        let gate = "  fact: {{ service.spec.clusterIP | or_wait(\"no cluster IP\") }}\n";
        folder
            .write("opless.yaml", self.project().to_string())
            .write("layer.yaml", "{apiVersion: opless.dev/v1, kind: Project, resources: [resources/apps.json]}")
            .write("resources/apps.json", Value::from_iter(resources).to_string())
            .write("resources/plain.json", Value::from(plain).to_string())
            .write("pack/pack.yaml", pack.to_string())
            .write("pack/schema.yaml", "{type: object, properties: {spec: {type: object}}}")
            .write(
                "pack/service.j2",
                "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ metadata.name }}\nspec:\n  ports: [{port: 80}]\n",
            )
            .write("pack/deployment.j2", format!("{LOOKUP}{more}{ADDRESS}\n{main}\n"))
            .write("pack/gate.j2", format!("{LOOKUP}\n{}", map("gate", gate)))
            .write("pack/public.j2", format!("{{% if spec.public %}}\n{}{{% endif %}}\n", map("public", "")))
            .write("pack/queue.j2", format!("{LOOKUP}{ADDRESS}\n{}", map("q{{ item.id }}", "  fact: {{ address }}\n")));
    }
}
