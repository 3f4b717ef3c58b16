//! The kubeslice pack against a real API server: clients follow the ports that the server picks,
//! policies are applied once, and every manifest of the pack's cases is accepted.

use crate::support::cluster::{Cluster, list};
use crate::support::{Scratch, find};
use serde_json::{Value, json};

const NAMESPACE: &str = "kubeslice-system";
const SERVICES: [&str; 2] = ["svc-red-w1-w2-0-0", "svc-red-w1-w2-1-0"];
const CLIENTS: [&str; 2] = ["red-w2-w1-0-0", "red-w2-w1-1-0"];

/// Both ends of one tunnel. They share no object name, so one API server can play both clusters.
struct Tunnel {
    cluster: Cluster,
    project: Scratch,
}

impl Tunnel {
    fn start() -> Tunnel {
        let cluster = Cluster::start();
        let project = Scratch::new();
        project.copy("fixtures/kubeslice/_shared/server.yaml", "server.yaml");
        project.copy("fixtures/kubeslice/_shared/client.yaml", "client.yaml");
        cluster.kubectl(&["create", "namespace", NAMESPACE]).success();
        cluster.apply(list(&[json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": "gateway-1", "labels": {"kubeslice.io/node-type": "gateway"}},
            "status": {"addresses": [{"type": "ExternalIP", "address": "192.0.2.10"}]},
        })]));
        Tunnel { cluster, project }
    }

    fn sync_server(&self) {
        self.cluster
            .apply(self.project.opless(&["render", "server.yaml", "--strict"]).success().stdout);
    }

    /// Renders the client from a fresh kubectl dump, and applies it.
    fn sync_client(&self) {
        let dump = self
            .cluster
            .kubectl(&["get", "services,nodes", "-n", NAMESPACE, "-o", "yaml"])
            .success();
        self.project.write("w1.yaml", dump.stdout);
        let args =
            ["render", "client.yaml", "--observed", "w1=w1.yaml", "--cluster", "w2", "--strict"];
        self.cluster.apply(self.project.opless(&args).success().stdout);
    }

    fn get(&self, kind: &str, name: &str) -> Value {
        self.cluster.kubectl(&["get", kind, name, "-n", NAMESPACE, "-o", "json"]).success().json()
    }

    fn node_ports(&self) -> [u64; 2] {
        SERVICES.map(|name| {
            self.get("service", name)["spec"]["ports"][0]["nodePort"].as_u64().expect("a NodePort")
        })
    }

    /// The port of each live client, on which its two containers must agree.
    fn dialled_ports(&self) -> [u64; 2] {
        CLIENTS.map(|name| {
            let containers =
                &self.get("deployment", name)["spec"]["template"]["spec"]["containers"];
            let env = containers[0]["env"].as_array().expect("the sidecar has variables");
            let variable = env
                .iter()
                .find(|variable| variable["name"] == "NODE_PORT")
                .expect("NODE_PORT is set");
            let args = containers[1]["args"].as_array().expect("OpenVPN has arguments");
            let flag = args.iter().position(|arg| arg == "--port").expect("--port is given");
            assert_eq!(variable["value"], args[flag + 1]);
            variable["value"]
                .as_str()
                .and_then(|port| port.parse().ok())
                .expect("the port is a number")
        })
    }

    fn generations(&self) -> [Value; 2] {
        CLIENTS.map(|name| self.get("deployment", name)["metadata"]["generation"].clone())
    }

    /// Deletes a server Service, and gives its port to another, so that it cannot get the same
    /// again.
    fn evict(&self, instance: usize, port: u64) {
        self.cluster.kubectl(&["delete", "service", SERVICES[instance], "-n", NAMESPACE]).success();
        self.cluster.apply(list(&[json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": format!("holds-{port}"), "namespace": "default"},
            "spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]},
        })]));
    }
}

#[test]
#[ignore = "needs real programs"]
fn clients_follow_the_ports_of_recreated_services() {
    let tunnel = Tunnel::start();
    tunnel.sync_server();
    tunnel.sync_client();
    let first = tunnel.node_ports();
    assert_eq!(tunnel.dialled_ports(), first);
    assert_eq!(tunnel.get("configmap", "red-w1-w2-addresses")["data"]["addresses"], "192.0.2.10\n");

    // Syncing again moves no port and restarts no client.
    let generations = tunnel.generations();
    tunnel.sync_server();
    tunnel.sync_client();
    assert_eq!((tunnel.node_ports(), tunnel.generations()), (first, generations));

    // Both Services are recreated, and both clients follow.
    tunnel.evict(0, first[0]);
    tunnel.evict(1, first[1]);
    tunnel.sync_server();
    tunnel.sync_client();
    let second = tunnel.node_ports();
    assert!(second.iter().all(|port| !first.contains(port)), "{first:?} became {second:?}");
    assert_eq!(tunnel.dialled_ports(), second);

    // One is recreated, and only its client restarts.
    let before = tunnel.generations();
    tunnel.evict(0, second[0]);
    tunnel.sync_server();
    tunnel.sync_client();
    let third = tunnel.node_ports();
    let after = tunnel.generations();
    assert_eq!(tunnel.dialled_ports(), third);
    assert_ne!(after[0], before[0]);
    assert_eq!(after[1], before[1]);

    // A port that was edited by hand is put back.
    let edit = json!([{"op": "replace", "path": "/spec/template/spec/containers/1/args/6", "value": "9999"}]);
    let args = [
        "patch",
        "deployment",
        CLIENTS[0],
        "-n",
        NAMESPACE,
        "--type=json",
        "-p",
        &edit.to_string(),
    ];
    tunnel.cluster.kubectl(&args).success();
    tunnel.sync_client();
    assert_eq!(tunnel.dialled_ports(), third);
}

#[test]
#[ignore = "needs real programs"]
fn a_second_apply_leaves_the_policies_unchanged() {
    let cluster = Cluster::start();
    let project = Scratch::new();
    project.copy("fixtures/kubeslice/_shared/isolation.yaml", "slice.yaml");
    let live = || cluster.kubectl(&["get", "networkpolicies", "-A", "-o", "yaml"]).success();

    let first = project.opless(&["render", "slice.yaml", "--strict"]).success();
    cluster.ensure_namespaces(&first.objects());
    cluster.apply(&first.stdout);
    let applied = live();
    assert_eq!(find(&applied.objects(), "NetworkPolicy", "red-a")["metadata"]["namespace"], "a");

    project.write("w1.yaml", &applied.stdout);
    let second =
        project.opless(&["render", "slice.yaml", "--observed", "w1=w1.yaml", "--strict"]).success();
    assert_eq!(second.stdout, first.stdout);
    assert_eq!(
        cluster.kubectl_with(&["apply", "-f", "-"], &second.stdout).success().stdout,
        "networkpolicy.networking.k8s.io/red-a unchanged\n\
         networkpolicy.networking.k8s.io/red-b unchanged\n"
    );
    assert_eq!(live().stdout, applied.stdout, "a resourceVersion changed");
}

#[test]
#[ignore = "needs real programs"]
fn the_server_accepts_the_manifests_of_every_case() {
    let accepted = Cluster::start().accepts_cases("kubeslice");
    println!("{accepted} distinct manifests were accepted");
    assert!(accepted > 100, "only {accepted} manifests were sent");
}
