//! A slice between two clusters, over real OpenVPN. No operator runs: only the loop of observe,
//! render and sync. `stand-ins/` has what replaces KubeSlice's images and Network Service Mesh.

mod keys;

use std::{env, thread};

use serde_json::{Value, json};

use super::eventually;
use super::images::Images;
use super::network::Network;
use super::node::{Node, is_rolled_out};
use crate::support::cluster::Server;
use crate::support::integrations::{append, document, edit, shipped};
use crate::support::kamaji::{items, text};
use crate::support::{Run, Scratch, repo};

const SYSTEM: &str = "kubeslice-system";
const SERVERS: [&str; 2] = ["red-east-west-0-0", "red-east-west-1-0"];
const CLIENTS: [&str; 2] = ["red-west-east-0-0", "red-west-east-1-0"];
const ROUTER: &str = "deployment/vl3-slice-router-red -n kubeslice-system -c routes";

const PROJECT: &str = "
apiVersion: opless.dev/v1
kind: Project
resources: [slice.yaml]
packs: [kubeslice]
observed: [east=observed/east.yaml, west=observed/west.yaml]
output: rendered
values:
  kubeslice: {imagePullPolicy: Never, imagePullSecret: '', rotationCount: 1}
";

/// `north` never runs. It is here to take the first subnet, and to leave.
const SLICE: &str = "
apiVersion: controller.kubeslice.io/v1alpha1
kind: SliceConfig
metadata: {name: red}
spec:
  clusters: [north, east, west]
  sliceSubnet: 10.1.0.0/16
  qosProfileDetails: {bandwidthCeilingKbps: 5000, dscpClass: AF11}
";

#[test]
#[ignore = "needs real programs"]
fn traffic_crosses_a_slice_and_returns_by_itself() {
    Slice::start(&Network::new(), &apply_with_kubectl).play();
}

fn apply_with_kubectl(slice: &Slice) {
    for node in slice.nodes() {
        let folder = slice.project.path().join("rendered").join(node.name);
        let flags = "--server-side --force-conflicts --validate=false";
        node.api.kubectl(&format!("apply {flags} -k {}", folder.display()));
    }
}

pub struct Slice<'a> {
    east: Node<'a>,
    west: Node<'a>,
    _meshes: [Server; 2],
    pub project: Scratch,
    /// Brings the output folder to the clusters.
    sync: &'a dyn Fn(&Slice),
}

/// The pack's default images, each as a stand-in.
fn images() -> Images {
    let mut images = Images::new();
    let tools = images.tools.clone();
    let pack = document(&shipped("templates/kubeslice/pack.yaml"));
    for (role, name) in pack["values"]["images"].as_object().unwrap() {
        images.add(text(name), &tools, if role == "router" { "idle" } else { "sidecar" });
    }
    images
}

/// Does what installing KubeSlice would, and gives the stand-in for Network Service Mesh.
fn install(node: &Node) -> Server {
    node.sh("mkdir -p /run/spire/sockets");
    node.api.kubectl(&format!("label node {} kubeslice.io/node-type=gateway", node.name));
    node.api.apply(include_str!("installation.yaml"));
    let mesh = format!("exec '{}'", repo().join("tests/real/pods/stand-ins/mesh").display());
    Server::spawn(node.shell(&mesh), node.folder(), "mesh")
}

fn deployment(node: &Node, name: &str) -> Value {
    node.api.get(&format!("deployment {name} -n {SYSTEM}"))
}

fn pod_names(node: &Node) -> String {
    node.api.kubectl(&format!("get pods -n {SYSTEM} -o name"))
}

/// The address of the node's application in the slice, once it has one.
fn application(node: &Node) -> Option<String> {
    let run = node.api.exec("shop", "ip -brief -4 address show nsm0");
    Some(run.stdout.split_whitespace().nth(2)?.strip_suffix("/32")?.to_owned())
}

/// Whether 20 requests in a row get their answer. Each picks one of the router's paths at random.
fn reaches(from: &Node, to: &Node) -> bool {
    let Some(address) = application(to) else { return false };
    let script = format!("for _ in $(seq 20); do timeout 3 wget -qO- http://{address}; done");
    from.api.exec("shop", &script).stdout == format!("{}\n", to.name).repeat(20)
}

impl<'a> Slice<'a> {
    pub fn start(network: &'a Network, sync: &'a dyn Fn(&Slice)) -> Slice<'a> {
        let images = images();
        let (east, west) = thread::scope(|scope| {
            let east = scope.spawn(|| Node::cluster(network, "east", 1, &images));
            let west = Node::cluster(network, "west", 2, &images);
            (east.join().unwrap(), west)
        });
        let project = Scratch::new();
        project.write("opless.yaml", PROJECT).write("slice.yaml", SLICE);
        project.copy("templates/kubeslice", "kubeslice");
        let slice = Slice { _meshes: [&east, &west].map(install), east, west, project, sync };
        slice.give_keys(1, "udp");
        slice
    }

    pub fn play(&self) {
        self.heals("the slice is up");
        self.carries_full_packets();
        self.applies_qos();
        self.keeps_subnets_when_a_cluster_leaves();
        self.works_with_one_server_down();
        self.follows_new_ports();
        self.undoes_an_edited_port();
        self.moves_behind_a_load_balancer();
        self.rolls_to_new_keys_and_tcp();
    }

    pub fn nodes(&self) -> [&Node<'a>; 2] {
        [&self.east, &self.west]
    }

    fn give_keys(&self, rotation: u32, protocol: &str) {
        for (node, secret) in self.nodes().iter().zip(keys::issue(rotation, protocol)) {
            node.api.apply(&secret.to_string());
        }
    }

    /// One round of the loop.
    fn round(&self) {
        let kubeconfigs = env::join_paths(self.nodes().map(|node| &node.api.kubeconfig)).unwrap();
        let mut observe = self.east.api.program("opless");
        observe.current_dir(self.project.path()).env("KUBECONFIG", kubeconfigs);
        Run::of(observe.args(["observe", "--context=east=east", "--context=west=west"])).success();
        self.project.opless(&["render"]).success();
        (self.sync)(self);
    }

    /// Runs the loop until `done`.
    #[track_caller]
    fn loop_until(&self, what: &str, done: impl Fn() -> bool) {
        eventually(what, || {
            self.round();
            done()
        });
    }

    /// Runs the loop until all gateways are Ready, and traffic flows.
    #[track_caller]
    fn heals(&self, what: &str) {
        self.loop_until(what, || self.ready_gateways().len() == 4 && self.carries_traffic());
    }

    fn carries_traffic(&self) -> bool {
        reaches(&self.west, &self.east) && reaches(&self.east, &self.west)
    }

    fn ready_gateways(&self) -> Vec<String> {
        let selection = format!("deployments -n {SYSTEM} -l kubeslice.io/pod-type=slicegateway");
        let lists = self.nodes().map(|node| node.api.get(&selection));
        let ready = lists.iter().flat_map(|list| items(&list["items"]));
        let ready = ready.filter(|deployment| is_rolled_out(deployment));
        ready.map(|deployment| text(&deployment["metadata"]["name"]).to_owned()).collect()
    }

    fn node_ports(&self) -> [String; 2] {
        SERVERS.map(|name| {
            let service = self.east.api.get(&format!("service svc-{name} -n {SYSTEM}"));
            service["spec"]["ports"][0]["nodePort"].to_string()
        })
    }

    fn dialled_ports(&self) -> [String; 2] {
        CLIENTS.map(|name| {
            let pod = &deployment(&self.west, name)["spec"]["template"]["spec"];
            text(&pod["containers"][1]["args"][6]).to_owned()
        })
    }

    /// The tunnel's MTU is below that of the pods' links.
    fn carries_full_packets(&self) {
        eventually("a large file arrives whole", || {
            let Some(address) = application(&self.east) else { return false };
            let script = format!("timeout 60 wget -qO- http://{address}/large | cmp - /tmp/large");
            self.west.api.exec("shop", &script).code == 0
        });
    }

    fn applies_qos(&self) {
        for (node, gateway) in [(&self.east, SERVERS[0]), (&self.west, CLIENTS[0])] {
            let pod = format!("deployment/{gateway} -n {SYSTEM} -c qos");
            eventually("the tunnel has its ceiling", || {
                node.api.exec(&pod, "tc qdisc show dev tun0").stdout.contains("rate 5Mbit")
            });
            // A rule with no target only counts.
            node.sh("iptables -t raw -A PREROUTING -i eth0 -p udp -m dscp --dscp-class AF11");
            eventually("marked packets come from the other cluster", || {
                !node.sh("iptables-save -c -t raw").contains("[0:0] -A PREROUTING")
            });
        }
    }

    fn keeps_subnets_when_a_cluster_leaves(&self) {
        let routes = || self.east.api.exec(ROUTER, "ip route").success().stdout;
        let pods = self.nodes().map(pod_names);
        assert!(routes().contains("unreachable 10.1.0.0/20"), "{}", routes());

        edit(&self.project, "slice.yaml", "[north, east, west]", "[west, east]");
        self.project.opless(&["prune", "--all", "--now"]).success();
        self.loop_until("the route to north is gone", || !routes().contains("10.1.0.0/20"));
        assert_eq!(self.nodes().map(pod_names), pods);
        assert!(application(&self.east).unwrap().starts_with("10.1.16."));
        assert!(application(&self.west).unwrap().starts_with("10.1.32."));
        self.heals("traffic still flows");
    }

    /// The router and the clients, once the pods of an earlier rollout have gone.
    fn settled_pods(&self) -> String {
        eventually("no old pod is left", || {
            pod_names(&self.west).lines().count() == CLIENTS.len() + 1
        });
        pod_names(&self.west)
    }

    /// Client 0 stays on the router, so only its dead tunnel can keep traffic away from it.
    fn works_with_one_server_down(&self) {
        let clients = self.settled_pods();
        self.east.api.kubectl("cordon east");
        let label = format!("kubeslice.io/slice-gw-dep={}", SERVERS[0]);
        self.east.api.kubectl(&format!("delete pod -n {SYSTEM} -l {label}"));
        eventually("only the second tunnel is Ready", || {
            self.ready_gateways() == [SERVERS[1], CLIENTS[1]]
        });
        eventually("traffic takes the second tunnel", || self.carries_traffic());

        self.east.api.kubectl("uncordon east");
        self.heals("the first tunnel is back");
        assert_eq!(pod_names(&self.west), clients);
        let logs =
            format!("logs deployment/{} -n {SYSTEM} -c kubeslice-openvpn-client", CLIENTS[0]);
        let log = self.west.api.kubectl(&logs);
        assert!(log.contains("Timers: ping 10, ping-restart 15"), "{log}");
    }

    fn follows_new_ports(&self) {
        let old = self.node_ports();
        for (server, port) in SERVERS.iter().zip(&old) {
            self.east.api.kubectl(&format!("delete service svc-{server} -n {SYSTEM}"));
            let squatter = format!("create service nodeport holds-{port} --tcp=80");
            self.east.api.kubectl(&format!("{squatter} --node-port={port}"));
        }
        let label = "kubeslice.io/pod-type=slicegateway";
        self.east.api.kubectl(&format!("delete pods -n {SYSTEM} -l {label}"));
        eventually("no gateway is Ready", || self.ready_gateways().is_empty());
        assert!(!reaches(&self.west, &self.east));

        self.heals("traffic is back, on new ports");
        let new = self.node_ports();
        assert!(new.iter().all(|port| !old.contains(port)), "{old:?} became {new:?}");
        assert_eq!(self.dialled_ports(), new);
    }

    fn undoes_an_edited_port(&self) {
        let path = "/spec/template/spec/containers/1/args/6";
        let patch = json!([{"op": "replace", "path": path, "value": "9999"}]);
        let command = format!("patch deployment {} -n {SYSTEM} --type=json -p {patch}", CLIENTS[0]);
        assert!(self.west.api.kubectl(&format!("{command} -o json")).contains("\"9999\""));
        self.loop_until("the port is put back", || self.dialled_ports() == self.node_ports());
        self.heals("traffic flows after the edit");
    }

    /// The clients' pods stay, so they must find the new address themselves.
    fn moves_behind_a_load_balancer(&self) {
        let clients = self.settled_pods();
        let service_type = "[{cluster: east, type: LoadBalancer, protocol: UDP}]";
        let provider =
            format!("  sliceGatewayProvider: {{sliceGatewayServiceType: {service_type}}}");
        append(&self.project, "slice.yaml", &provider);
        self.loop_until("the edge has a Service", || {
            self.east.api.try_kubectl(&format!("get service svc-red-gw-edge -n {SYSTEM}")).code == 0
        });
        self.east.balance(SYSTEM, "svc-red-gw-edge", "198.51.100.1");
        let drop = "iptables -t raw -A PREROUTING -i eth0 -p udp -j DROP";
        self.east.sh(&format!("{drop} --destination {}", self.east.address));
        self.west.sh(&format!("{drop} --source {}", self.east.address));
        assert!(!reaches(&self.west, &self.east));
        // Readiness lags, so first one tunnel and then the other must be seen to answer.
        for client in CLIENTS {
            let pod = format!("deployment/{client} -n {SYSTEM} -c kubeslice-sidecar");
            self.loop_until("a tunnel goes through the edge", || {
                self.west.api.exec(&pod, "ping -c1 -W2 -I tun0 10.1.255.1").code == 0
            });
        }
        self.heals("traffic flows through the edge");
        assert_eq!(pod_names(&self.west), clients);
    }

    /// A rollout must finish although a gateway is Ready only with its peer.
    fn rolls_to_new_keys_and_tcp(&self) {
        self.give_keys(2, "tcp");
        edit(&self.project, "opless.yaml", "rotationCount: 1", "rotationCount: 2");
        edit(&self.project, "slice.yaml", "UDP", "TCP");
        self.loop_until("both ends have the new keys", || {
            deployment(&self.east, SERVERS[1]).to_string().contains("red-east-west-2")
                && deployment(&self.west, CLIENTS[1]).to_string().contains("red-west-east-2")
        });
        self.heals("traffic flows over TCP");
    }
}
