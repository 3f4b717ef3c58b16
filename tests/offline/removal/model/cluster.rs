//! A cluster that prunes: it holds exactly what was last synced, and gives Services their facts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::repo::{Id, Need, id, namespace};
use crate::support::cluster::list;

pub struct Object {
    pub manifest: Value,
    uid: u32,
    address: Option<String>,
    cluster_ip: Option<String>,
    /// Every fact that this very object has had.
    pub facts: Vec<String>,
}

#[derive(Default)]
pub struct Cluster {
    pub objects: BTreeMap<Id, Object>,
    counter: u32,
}

impl Cluster {
    pub fn sync(&mut self, manifests: Vec<Value>) {
        let mut old = std::mem::take(&mut self.objects);
        for manifest in manifests {
            self.counter += 1;
            let new =
                Object { manifest: Value::Null, uid: self.counter, address: None, cluster_ip: None, facts: Vec::new() };
            let object = old.remove(&id(&manifest)).unwrap_or(new);
            self.objects.insert(id(&manifest), Object { manifest, ..object });
        }
    }

    pub fn service(&self, app: &str) -> Option<&Object> {
        self.objects.get(&format!("Service/{}/{app}", namespace(app)))
    }

    pub fn fact(&self, app: &str, need: Need) -> Option<&str> {
        match need {
            Need::Nothing => Some(""),
            Need::Address => self.service(app)?.address.as_deref(),
            Need::ClusterIp => self.service(app)?.cluster_ip.as_deref(),
        }
    }

    /// Takes a fact away, or gives it a value that no other has had.
    pub fn set_fact(&mut self, app: &str, need: Need, is_there: bool) {
        self.counter += 1;
        let value = is_there.then(|| format!("10.0.{}.{}", self.counter / 250, self.counter % 250));
        if let Some(service) = self.objects.get_mut(&format!("Service/{}/{app}", namespace(app))) {
            service.facts.extend(value.clone());
            *(if need == Need::Address { &mut service.address } else { &mut service.cluster_ip }) = value;
        }
    }

    /// As `kubectl get` prints the objects that `wants` takes. Someone else has one of each kind in each namespace.
    pub fn dump(&self, wants: &dyn Fn(&Value) -> bool) -> String {
        let own = self.objects.values().map(|object| {
            let mut live = crate::support::shop::applied(&object.manifest);
            live["metadata"]["uid"] = format!("u{}", object.uid).into();
            if live["kind"] == "Service" {
                live["spec"]["type"] = "LoadBalancer".into();
                live["spec"]["clusterIP"] = json!(object.cluster_ip);
                live["status"] =
                    json!({"loadBalancer": {"ingress": object.address.as_ref().map(|ip| [json!({"ip": ip})])}});
            }
            live
        });
        let others = [("v1", "Service"), ("v1", "ConfigMap"), ("apps/v1", "Deployment")].into_iter().flat_map(
            |(version, kind)| {
                ["retail", "other"].map(
                    |it| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "theirs", "namespace": it}}),
                )
            },
        );
        list(&own.chain(others).filter(wants).collect::<Vec<_>>())
    }
}
