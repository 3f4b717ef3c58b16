//! One seeded case: live objects, who made them, and manifests that differ from them.

use fastrand::Rng;
use opless_kubernetes::object::LAST_APPLIED;
use opless_kubernetes::sync::Tool;
use serde_json::{Value, json};

use super::sync::tracked;
use super::verdict::operations;
use crate::support::api::Api;
use crate::support::mutate::{Mutator, places};

/// What made the live objects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    Helm3,
    Helm4,
    KubectlClientSide,
    KubectlServerSide,
    Operator,
    Tool(Tool),
}

const MAKERS: [Maker; 7] = [
    Maker::Helm3,
    Maker::Helm4,
    Maker::KubectlClientSide,
    Maker::KubectlServerSide,
    Maker::Operator,
    Maker::Tool(Tool::ArgoCd),
    Maker::Tool(Tool::Flux),
];

pub struct Case {
    pub number: usize,
    pub maker: Maker,
    /// As the maker was given them.
    pub made: Vec<Value>,
    pub manifests: Vec<Value>,
    /// A manager, and the JSON patch that it then makes to the workload.
    edit: Option<(&'static str, Value)>,
    /// Whether Helm still has its release, or the operator owns the objects.
    is_tied: bool,
}

pub struct Generator<'a> {
    api: Api,
    namespace: &'a str,
    rng: Rng,
    mutator: Mutator,
    stock: Value,
}

impl<'a> Generator<'a> {
    pub fn new(api: Api, namespace: &'a str, seed: u64) -> Generator<'a> {
        let stock: Value = serde_yaml::from_str(include_str!("objects.yaml")).unwrap();
        let mutator = Mutator::new(seed, stock["workloads"].as_array().unwrap().clone());
        Generator { api, namespace, rng: Rng::with_seed(seed), mutator, stock }
    }

    pub fn case(&mut self, number: usize) -> Case {
        let name = &format!("c{number}");
        let mut made = vec![self.pick("workloads", name)];
        made.extend(self.rng.bool().then(|| self.pick("others", name)));
        let mut manifests = made.clone();
        for _ in 0..self.rng.usize(1..=3) {
            let side = if self.rng.bool() { &mut made } else { &mut manifests };
            let index = self.rng.usize(..side.len());
            side[index] = self.varied(&side[index]);
        }
        manifests.extend((self.rng.u8(..4) == 0).then(|| self.pick("gains", name)));
        let maker = self.rng.choice(MAKERS).unwrap();
        if matches!(maker, Maker::Tool(_)) && self.rng.bool() {
            made.push(self.placed(&json!({"apiVersion": "v1", "kind": "Secret"}), name));
        }
        let edit = (self.rng.u8(..4) == 0).then(|| {
            let manager = self.rng.choice(["kubectl-edit", "kubectl-set", "injector"]).unwrap();
            let edited = self.varied(&made[0]);
            (manager, operations(&made[0], &edited).into())
        });
        Case { number, maker, made, manifests, edit, is_tied: self.rng.u8(..6) == 0 }
    }

    fn pick(&mut self, list: &str, name: &str) -> Value {
        let chosen = self.rng.choice(self.stock[list].as_array().unwrap()).unwrap();
        self.placed(chosen, name)
    }

    fn placed(&self, object: &Value, name: &str) -> Value {
        let mut object: Value =
            serde_json::from_str(&object.to_string().replace("$N", name)).unwrap();
        object["metadata"] =
            json!({"name": name, "namespace": self.namespace, "labels": {"app": name}});
        object
    }

    /// `object` with one change that the server would take in a new object.
    fn varied(&mut self, object: &Value) -> Value {
        loop {
            let mut varied = object.clone();
            match self.rng.u8(..10) {
                0 => {
                    let edit = self.rng.choice(self.stock["edits"].as_array().unwrap()).unwrap();
                    patch(&mut varied, edit);
                }
                1 => varied = self.mutator.with_a_zero(object),
                _ => varied = self.mutator.vary(object),
            }
            let query = "probe&dryRun=All&fieldValidation=Strict";
            if is_playable(&varied, object) && self.api.write("PATCH", query, &varied).is_ok() {
                return varied;
            }
        }
    }
}

/// No other namespace has a release of this name.
fn release_name(metadata: &Value) -> Value {
    ["name", "namespace"].map(|key| metadata[key].as_str().unwrap()).join(".").into()
}

/// Changes nothing if the patch does not fit.
fn patch(object: &mut Value, patch: &Value) {
    let patch: json_patch::Patch = serde_json::from_value(patch.clone()).unwrap();
    json_patch::patch(object, &patch).ok();
}

/// Whether `varied` is still the same object, and takes nothing that another case may need.
fn is_playable(varied: &Value, object: &Value) -> bool {
    let identity = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];
    let is_plain = |(key, _): (&String, &Value)| {
        ["annotations", "labels", "name", "namespace"].contains(&key.as_str())
    };
    let is_odd = |at: &String| {
        varied.pointer(at).unwrap().is_null()
            || at.ends_with("odePort")
            || at.starts_with("/status")
    };
    varied != object
        && identity.iter().all(|at| varied.pointer(at) == object.pointer(at))
        && varied["metadata"].as_object().unwrap().iter().all(is_plain)
        && !places(varied).iter().any(is_odd)
}

impl Case {
    /// The number of the case that has an object with this name.
    pub fn number_of(name: &str) -> Option<usize> {
        name.strip_prefix('c')?.parse().ok()
    }

    /// Makes the live objects as their maker would. A sync object has the namespace's name.
    pub fn make(&self, api: Api) {
        for object in &self.made {
            let (method, manager, object) = self.request(object.clone());
            api.write(method, manager, &object).unwrap_or_else(|why| panic!("{why}: {object}"));
        }
        if self.is_tied && matches!(self.maker, Maker::Helm3 | Maker::Helm4) {
            let mut metadata = self.made[0]["metadata"].clone();
            metadata["labels"] = json!({"owner": "helm", "name": release_name(&metadata)});
            let revision = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
            api.write("POST", "helm", &revision).unwrap();
        }
    }

    fn request(&self, mut object: Value) -> (&'static str, &'static str, Value) {
        let applied = object.to_string();
        let metadata = &mut object["metadata"];
        let (method, manager) = match self.maker {
            Maker::Helm3 | Maker::Helm4 => {
                metadata["labels"]["app.kubernetes.io/managed-by"] = "Helm".into();
                let [name, namespace] = [release_name(metadata), metadata["namespace"].clone()];
                metadata["annotations"]["meta.helm.sh/release-name"] = name;
                metadata["annotations"]["meta.helm.sh/release-namespace"] = namespace;
                (if self.maker == Maker::Helm3 { "POST" } else { "PATCH" }, "helm")
            }
            Maker::KubectlClientSide => {
                metadata["annotations"][LAST_APPLIED] = applied.into();
                ("POST", "kubectl-client-side-apply")
            }
            Maker::KubectlServerSide => ("PATCH", "kubectl"),
            Maker::Operator => {
                if self.is_tied {
                    let name = &metadata["name"];
                    metadata["ownerReferences"] = json!([
                        {"apiVersion": "example.com/v1", "kind": "Site", "name": name, "uid": name}
                    ]);
                }
                ("POST", "manager")
            }
            Maker::Tool(tool) => return ("PATCH", tool.field_manager(), tracked(&object, tool)),
        };
        (method, manager, object)
    }

    /// Makes the later edit, if the server takes it.
    pub fn edit(&self, api: Api) {
        let Some((manager, edit)) = &self.edit else { return };
        let mut live = api.get(&Api::kind_of(&self.made[0]), &Api::place_of(&self.made[0]));
        let managers = live["metadata"]["managedFields"].take();
        patch(&mut live, edit);
        live["metadata"]["managedFields"] = managers;
        api.write("PUT", manager, &live).ok();
    }
}
