//! A cluster that prunes: it has exactly what was last synced, and the facts of each app.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::packs::Id;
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
    pub objects: BTreeSet<Id>,
    pub facts: BTreeMap<&'static str, Facts>,
    /// The number of the commit that it has.
    pub synced: usize,
}

impl Cluster {
    /// As `kubectl get` prints its Services. An app's own exists only once it was synced.
    pub fn dump(&self) -> String {
        let service = |name: String, spec: Value, ingress: Value| {
            let metadata = json!({"name": name, "namespace": "default"});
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
            if self.objects.contains(&format!("Service/{app}")) {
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
