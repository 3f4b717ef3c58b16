//! KubeSlice's two bugs, on two API servers: clients that keep a stale port, and policies that are
//! rewritten for ever.

use serde_json::{Value, json};

use super::{contents, get, sync};
use crate::support::cluster::{Cluster, list, merged_kubeconfig};
use crate::support::{Run, Scratch, command};

const NAMESPACE: &str = "kubeslice-system";
const SERVICES: [&str; 2] = ["service/svc-red-w1-w2-0-0", "service/svc-red-w1-w2-1-0"];
const CLIENTS: [&str; 2] = ["deployment/red-w2-w1-0-0", "deployment/red-w2-w1-1-0"];

/// The server of a tunnel and a slice's policies are in w1, and its client is in w2.
struct Slice {
    w1: Cluster,
    w2: Cluster,
    project: Scratch,
}

impl Slice {
    fn start() -> Slice {
        let w1 = Cluster::start();
        let w2 = Cluster::start();
        let project = Scratch::new();
        for name in ["server.yaml", "client.yaml", "isolation.yaml"] {
            project.copy(format!("fixtures/kubeslice/_shared/{name}"), name);
        }
        // As the tunnel's own slice, it would switch the tunnel off.
        project.write("isolation.yaml", project.read("isolation.yaml").replace("red", "blue"));
        project.write(
            "opless.yaml",
            "{apiVersion: opless.dev/v1, kind: Project, observed: [w1=w1.yaml, w2=w2.yaml]}",
        );
        for (cluster, namespace) in [(&w1, NAMESPACE), (&w1, "a"), (&w1, "b"), (&w2, NAMESPACE)] {
            cluster.kubectl(&["create", "namespace", namespace]).success();
        }
        w1.apply(list(&[json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": "gateway-1", "labels": {"kubeslice.io/node-type": "gateway"}},
            "status": {"addresses": [{"type": "ExternalIP", "address": "192.0.2.10"}]},
        })]));
        Slice { w1, w2, project }
    }

    fn run(&self, name: &str, [w1, w2]: [&Cluster; 2]) -> Run {
        let mut opless = command(self.project.path());
        opless.env("KUBECONFIG", merged_kubeconfig(&[&self.w1, &self.w2])).arg(name);
        Run::of(opless.args([
            format!("--context=w1={}", w1.context()),
            format!("--context=w2={}", w2.context()),
        ]))
    }

    fn opless(&self, name: &str) -> Run {
        self.run(name, [&self.w1, &self.w2])
    }

    /// Each cluster has an observer of its own, which cannot reach the other.
    fn observe(&self) {
        for (name, cluster) in [("w1", &self.w1), ("w2", &self.w2)] {
            let args =
                ["observe".to_owned(), format!("--cluster={name}"), format!("--context={name}=")];
            cluster.opless(self.project.path(), &args.each_ref().map(String::as_str)).success();
        }
    }

    /// Observes, renders and applies. Each namespace is an application of its own.
    fn round(&self) {
        self.observe();
        for (name, cluster) in [("w1", &self.w1), ("w2", &self.w2)] {
            let manifests =
                self.project.opless(&["render", "--locked", "--cluster", name]).success().objects();
            for namespace in [NAMESPACE, "a", "b"] {
                let own: Vec<Value> = manifests
                    .iter()
                    .filter(|own| own["metadata"]["namespace"] == namespace)
                    .cloned()
                    .collect();
                if !own.is_empty() {
                    let applied = sync(cluster, "slice", &list(&own)).stdout;
                    assert!(!applied.contains("pruned"), "{applied}");
                }
            }
        }
    }

    /// From empty clusters, until a round changes nothing.
    fn settle(&self) {
        let settled = (1..=4).find(|_| {
            let before = (contents(&self.project), self.versions());
            self.round();
            before == (contents(&self.project), self.versions())
        });
        assert_eq!(settled, Some(3), "two rounds do the work, and the third finds none");
        self.project.opless(&["check", "--strict"]).success();
        self.opless("drift").success();
    }

    /// The name and `resourceVersion` of every rendered object.
    fn versions(&self) -> [String; 2] {
        let kinds = "deployments,services,configmaps,poddisruptionbudgets,networkpolicies";
        let columns =
            "-o=custom-columns=KIND:.kind,NAME:.metadata.name,VERSION:.metadata.resourceVersion";
        [&self.w1, &self.w2].map(|cluster| {
            cluster
                .kubectl(&["get", kinds, "-A", "-l", "opless.dev/pack", columns])
                .success()
                .stdout
        })
    }

    fn node_ports(&self) -> [String; 2] {
        SERVICES
            .map(|name| get(&self.w1, NAMESPACE, name)["spec"]["ports"][0]["nodePort"].to_string())
    }

    fn clients(&self) -> [Value; 2] {
        CLIENTS.map(|name| get(&self.w2, NAMESPACE, name))
    }

    fn dialled_ports(&self) -> [String; 2] {
        self.clients().map(|client| {
            let args =
                client["spec"]["template"]["spec"]["containers"][1]["args"].as_array().unwrap();
            args[args.iter().position(|arg| arg == "--port").unwrap() + 1]
                .as_str()
                .unwrap()
                .to_owned()
        })
    }
}

#[test]
#[ignore = "needs real programs"]
fn clients_follow_recreated_services_and_are_never_pruned() {
    let slice = Slice::start();
    slice.settle();
    let uids = || slice.clients().map(|client| client["metadata"]["uid"].clone());
    let first = slice.node_ports();
    let first_uids = uids();
    assert_eq!(slice.dialled_ports(), first);

    // The Services go, and others take their ports. The round that recreates them has no port to
    // give, so the last known stay.
    for (service, port) in SERVICES.iter().zip(&first) {
        slice.w1.kubectl(&["delete", service, "-n", NAMESPACE]).success();
        slice
            .w1
            .kubectl(&[
                "create",
                "service",
                "nodeport",
                &format!("holds-{port}"),
                "--tcp=80",
                "--node-port",
                port,
            ])
            .success();
    }
    slice.round();
    let status = slice.project.opless(&["status"]).success().stdout;
    assert!(
        status.contains("rendered from the last known") && status.ends_with(" 0 held\n"),
        "{status}"
    );
    assert_eq!(slice.dialled_ports(), first);
    slice.round();
    let second = slice.node_ports();
    assert!(second.iter().all(|port| !first.contains(port)), "{first:?} became {second:?}");
    assert_eq!((slice.dialled_ports(), uids()), (second.clone(), first_uids));

    // An edit by hand is drift, and no fact.
    let before = contents(&slice.project);
    let edit =
        json!([{"op": "replace", "path": "/spec/template/spec/containers/1/args/6", "value": "9999"}]).to_string();
    slice.w2.kubectl(&["patch", CLIENTS[0], "-n", NAMESPACE, "--type=json", "-p", &edit]).success();
    let expected = format!(
        "changed Deployment kubeslice-system/red-w2-w1-0-0 in cluster w2
  spec.template.spec.containers[name=kubeslice-openvpn-client].args[6]: rendered \"{}\", live \"9999\"\n",
        second[0]
    );
    assert_eq!(slice.opless("drift").exits(1).stdout, expected);
    slice.round();
    assert_eq!(slice.dialled_ports(), second);
    slice.opless("drift").success();

    for command in ["observe", "drift"] {
        slice
            .run(command, [&slice.w2, &slice.w1])
            .exits(2)
            .says("the snapshot of cluster w1 was taken from another cluster");
    }
    assert_eq!(contents(&slice.project), before);
}

#[test]
#[ignore = "needs real programs"]
fn ten_rounds_amid_unrelated_changes_alter_nothing() {
    let slice = Slice::start();
    slice.settle();
    let before = (contents(&slice.project), slice.versions());
    assert_eq!(before.1[0].matches("NetworkPolicy").count(), 2);
    for round in 0..10 {
        let name = format!("noise-{round}");
        let in_system = json!({"name": name, "namespace": NAMESPACE});
        let heartbeat =
            json!({"status": {"conditions": [{"type": "Ready", "status": "True", "message": name}]}}).to_string();
        slice
            .w1
            .kubectl(&["patch", "node/gateway-1", "--subresource=status", "-p", &heartbeat])
            .success();
        for cluster in [&slice.w1, &slice.w2] {
            cluster.apply(list(&[
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
                json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}),
                json!({
                    "apiVersion": "v1",
                    "kind": "Service",
                    "metadata": in_system,
                    "spec": {"type": "NodePort", "ports": [{"port": 80}]},
                }),
                json!({
                    "apiVersion": "networking.k8s.io/v1",
                    "kind": "NetworkPolicy",
                    "metadata": in_system,
                    "spec": {"podSelector": {}},
                }),
            ]));
        }
        slice.round();
        assert_eq!((contents(&slice.project), slice.versions()), before, "round {round}");
    }
}
