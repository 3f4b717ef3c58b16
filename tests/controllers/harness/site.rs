//! A cluster with no nodes, and stand-ins for the kubelet and for a cloud's load balancers.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Api, Chore, until};
use crate::support::cluster::{Cluster, Options, Server};
use crate::support::integrations::document;
use crate::support::{files, objects};

/// A Service with this annotation gets no address from the stand-in.
pub const NO_ADDRESS: &str = "example.com/no-address";

pub struct Site {
    // Fields drop in this order, so that nothing calls a server which has ended.
    stand_ins: Option<Chore>,
    _proxy: Server,
    pub cluster: Cluster,
    pub api: Api,
}

impl Site {
    /// Each pod is reported as running, and a Job's pod as finished. That one fails if an image has
    /// `fails` in its name. Each Service of type LoadBalancer gets an address.
    pub fn start() -> Site {
        let mut site = Site::bare(Options { controllers: true, ..Options::default() });
        let api = site.api;
        let mut addresses = 0;
        site.stand_ins = Some(Chore::every(Duration::from_secs(1), move || {
            run_pods(api);
            give_addresses(api, &mut addresses);
        }));
        site
    }

    /// With no stand-ins.
    pub fn bare(options: Options) -> Site {
        require_own_network();
        let cluster = Cluster::start_with(options);
        let (proxy, port) = cluster.proxy();
        Site { stand_ins: None, _proxy: proxy, cluster, api: Api(port) }
    }

    pub fn kubeconfig(&self) -> Value {
        document(&fs::read_to_string(self.cluster.kubeconfig()).unwrap())
    }

    pub fn add_namespace(&self, name: &str) {
        self.api
            .apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }

    /// Installs the CRDs of these groups, from the folder that the user named.
    pub fn install_crds(&self, groups: &[&str]) {
        const CRD: &str = "apiextensions.k8s.io/v1 CustomResourceDefinition";
        let folder = std::env::var("OPLESS_CRDS").expect("scripts/test-controllers sets it");
        let mut crds = Vec::new();
        for file in files(&folder).iter().filter(|it| it.extension() == Some("yaml".as_ref())) {
            let text = fs::read_to_string(file).unwrap();
            if groups.iter().any(|group| text.contains(&format!("group: {group}\n"))) {
                crds.extend(objects(&text));
            }
        }
        crds.retain(|it| groups.iter().any(|group| it["spec"]["group"] == *group));
        for group in groups {
            let is_there = crds.iter().any(|crd| crd["spec"]["group"] == *group);
            assert!(is_there, "{folder} has no CRD of the group {group}");
        }
        crds.iter().for_each(|crd| _ = self.api.apply(crd));
        for crd in &crds {
            until("the CRD is served", || {
                let status = self.api.get(CRD, &Api::place_of(crd))["status"].take();
                let mut conditions = status["conditions"].as_array().into_iter().flatten();
                let is_met =
                    conditions.any(|it| it["type"] == "Established" && it["status"] == "True");
                if is_met { Ok(()) } else { Err(status.to_string()) }
            });
        }
    }
}

fn require_own_network() {
    let routes = fs::read_to_string("/proc/net/route").unwrap_or_default();
    let has_way_out = routes.lines().any(|route| route.split('\t').nth(1) == Some("00000000"));
    let is_launched = std::env::var_os("OPLESS_CRDS").is_some();
    assert!(is_launched && !has_way_out, "run these tests with scripts/test-controllers");
}

fn run_pods(api: Api) {
    for pod in api.list_where("v1 Pod", "", "fieldSelector=status.phase=Pending") {
        let status = if pod["spec"]["restartPolicy"] == "Always" {
            let since = &pod["metadata"]["creationTimestamp"];
            let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": since});
            json!({"phase": "Running", "conditions": [ready]})
        } else {
            let mut containers = pod["spec"]["containers"].as_array().into_iter().flatten();
            let fails = containers.any(|it| it["image"].to_string().contains("fails"));
            json!({"phase": if fails { "Failed" } else { "Succeeded" }})
        };
        api.set_status("v1 Pod", &Api::place_of(&pod), &status);
    }
}

/// `given` counts the addresses so far.
fn give_addresses(api: Api, given: &mut u8) {
    for service in api.list_where("v1 Service", "", "fieldSelector=spec.type=LoadBalancer") {
        let has_one = service["status"]["loadBalancer"]["ingress"].is_array();
        if !has_one && service["metadata"]["annotations"][NO_ADDRESS].is_null() {
            *given += 1;
            let status =
                json!({"loadBalancer": {"ingress": [{"ip": format!("203.0.113.{given}")}]}});
            api.set_status("v1 Service", &Api::place_of(&service), &status);
        }
    }
}
