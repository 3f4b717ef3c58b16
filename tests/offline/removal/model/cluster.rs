//! A cluster that prunes: it has what was last synced, what markers keep, and the facts of each
//! app. `tests/controllers` holds this model to the real Argo CD and Flux.

use std::collections::{BTreeMap, BTreeSet};

use opless_kubernetes::sync::Tool;
use serde_json::{Value, json};

use super::judge::Output;
use super::packs::{Id, content};
use crate::support::cluster::list;

/// What the templates look up for one app.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub address: Option<String>,
    pub has_database: bool,
    pub pool: BTreeSet<u64>,
}

#[derive(Default)]
pub struct Cluster {
    /// The manifests of its commit.
    pub given: Output,
    /// The objects that have left git, and that the sync tool does not prune.
    kept: Output,
    pub facts: BTreeMap<&'static str, Facts>,
    /// The number of the commit that it has.
    pub synced: usize,
    pub steps: Vec<SyncStep>,
    /// The tool that syncs it, if it may not be either.
    pub tool: Option<Tool>,
}

/// A commit that a cluster was to sync, and the [`content`] of each object that it then had.
#[allow(dead_code, reason = "only tests/controllers reads it")]
pub struct SyncStep {
    pub commit: usize,
    pub is_refused: bool,
    pub objects: BTreeMap<Id, Value>,
}

/// Whether `tool`, or else each tool, leaves the live object alone.
fn is_marked(object: &Value, tool: Option<Tool>) -> bool {
    let annotations = &object["metadata"]["annotations"];
    let argo = annotations["argocd.argoproj.io/sync-options"].as_str().unwrap_or_default();
    let for_flux = annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled";
    (for_flux || tool == Some(Tool::ArgoCd))
        && (argo.contains("Prune=false") || tool == Some(Tool::Flux))
}

impl Cluster {
    pub fn sync(&mut self, commit: usize, output: Output) {
        let before = std::mem::replace(&mut self.given, output);
        self.kept.extend(before.into_iter().filter(|(_, object)| is_marked(object, self.tool)));
        self.kept.retain(|id, _| !self.given.contains_key(id));
        self.synced = commit;
        self.note_step(commit, false);
    }

    /// A commit that opless refuses changes nothing.
    pub fn refuse(&mut self, commit: usize) {
        self.note_step(commit, true);
    }

    fn note_step(&mut self, commit: usize, is_refused: bool) {
        if self.steps.last().is_none_or(|last| last.commit != commit) {
            self.steps.push(SyncStep { commit, is_refused, objects: self.objects() });
        }
    }

    /// The [`content`] of each live object.
    pub fn objects(&self) -> BTreeMap<Id, Value> {
        self.given.iter().chain(&self.kept).map(|(id, it)| (id.clone(), content(it))).collect()
    }

    /// As `kubectl get` prints its Services. An app's own exists only once it was synced.
    pub fn dump(&self, namespace: &str) -> String {
        let service = |name: String, spec: Value, ingress: Value| {
            let metadata = json!({"name": name, "namespace": namespace});
            let status = json!({"loadBalancer": {"ingress": ingress}});
            json!({
                "apiVersion": "v1",
                "kind": "Service",
                "metadata": metadata,
                "spec": spec,
                "status": status,
            })
        };
        let mut all = vec![service("kubernetes".to_owned(), json!({}), json!([]))];
        for (app, facts) in &self.facts {
            if self.given.contains_key(&format!("Service/{app}")) {
                let ingress = facts.address.iter().map(|ip| json!({"ip": ip})).collect();
                all.push(service(app.to_string(), json!({}), ingress));
            }
            if facts.has_database {
                all.push(service(
                    format!("{app}-db"),
                    json!({"clusterIP": "10.96.0.5"}),
                    json!([]),
                ));
            }
            let ports: Value = facts.pool.iter().map(|port| json!({"port": port})).collect();
            all.push(service(format!("{app}-pool"), json!({"ports": ports}), json!([])));
        }
        list(&all)
    }
}

impl Facts {
    /// Those of `app` that a snapshot has.
    pub fn in_snapshot(snapshot: &Value, app: &str) -> Facts {
        let item = |suffix: &str| {
            let mut items = snapshot["items"].as_array().into_iter().flatten();
            items
                .find(|item| item["metadata"]["name"] == format!("{app}{suffix}"))
                .unwrap_or(&Value::Null)
        };
        let ports = item("-pool")["spec"]["ports"].as_array().into_iter().flatten();
        Facts {
            address: item("")["status"]["loadBalancer"]["ingress"][0]["ip"]
                .as_str()
                .map(str::to_owned),
            has_database: item("-db")["spec"]["clusterIP"].is_string(),
            pool: ports.map(|port| port["port"].as_u64().unwrap()).collect(),
        }
    }
}
