//! Runs a rendered control plane: the real Kubernetes programs, with the rendered flags, files and
//! certificates, on an etcd that enforces its users' roles. Only what keeps them on loopback and in
//! their folders is added.

use super::pod::{Container, get_anonymously};
use super::{MANAGEMENT, TENANT, items, tenant, text};
use crate::support::cluster::{Server, free_ports, list};
use crate::support::issuer::Secrets;
use crate::support::kamaji::ETCD_PKI;
use crate::support::{Run, Scratch, find, objects, program, repo};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

const PROGRAMS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

struct ControlPlane {
    // First, so that the processes end before their files are removed.
    servers: Vec<Server>,
    containers: Vec<Container>,
    dir: Scratch,
    manifests: Vec<Value>,
    secrets: Secrets,
    etcd_url: String,
    port: u16,
}

impl ControlPlane {
    fn start() -> ControlPlane {
        let [etcd, peer, port, manager, scheduler] = free_ports();
        let dir = Scratch::new();
        let stores = fs::read_to_string(repo().join("fixtures/kamaji/_stores/default.yaml"))
            .expect("it exists");
        let mut store = find(&objects(&stores), "DataStore", "default").clone();
        store["spec"]["endpoints"] = json!([format!("127.0.0.1:{etcd}")]);
        let resource = tenant(json!({
            "networkProfile": {
                "address": "127.0.0.1",
                "port": port,
                "serviceCidrs": ["10.96.0.0/16", "fd00::/120"],
                "podCidrs": ["10.244.0.0/16", "fd00:244::/56"],
            },
            "controlPlane": {
                "service": {"serviceType": "ClusterIP"},
                "deployment": {"extraArgs": {
                    // A loopback address cannot be published as an Endpoint.
                    "apiServer": ["--endpoint-reconciler-type=none"],
                    "controllerManager": [format!("--secure-port={manager}"), "--flex-volume-plugin-dir=plugins"],
                    "scheduler": [format!("--secure-port={scheduler}")],
                }},
            },
            "addons": {"coreDNS": {}, "kubeProxy": {}, "konnectivity": {}},
        }));
        dir.write("project/resources.json", list(&[store, resource]));
        let manifests = dir.opless(&[&MANAGEMENT[..], &["project"]].concat()).success().objects();
        let secrets = Secrets::issue(&[manifests.clone(), objects(ETCD_PKI)].concat());
        let etcd_url = format!("https://127.0.0.1:{etcd}");
        let mut plane = ControlPlane {
            servers: vec![],
            containers: vec![],
            dir,
            manifests,
            secrets,
            etcd_url,
            port,
        };

        plane.start_etcd(peer);
        for name in PROGRAMS {
            let container = plane.container(name);
            plane.servers.push(Server::spawn(container.command(), plane.dir.path(), name));
            plane.containers.push(container);
            plane.eventually(&format!("{name} is healthy"), |plane| {
                plane.containers.last()?.passes_its_probes().then_some(())
            });
        }
        plane
    }

    /// Starts etcd, and gives the tenant the user and role that the pack's page asks for.
    fn start_etcd(&mut self, peer: u16) {
        let peer = format!("http://127.0.0.1:{peer}");
        let mut etcd = program("etcd");
        etcd.args([
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            "--log-level=warn",
            "--client-cert-auth",
        ])
        .args(["--listen-client-urls", &self.etcd_url, "--advertise-client-urls", &self.etcd_url])
        .args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer])
        .arg(format!("--initial-cluster=default={peer}"));
        for (flag, key) in
            [("--trusted-ca-file", "ca.crt"), ("--cert-file", "tls.crt"), ("--key-file", "tls.key")]
        {
            etcd.arg(flag).arg(self.secrets.file("etcd", key));
        }
        self.servers.push(Server::spawn(etcd, self.dir.path(), "etcd"));
        self.eventually("etcd is healthy", |plane| {
            (plane.etcdctl("endpoint health").code == 0).then_some(())
        });
        for command in [
            "user add root --no-password",
            "user grant-role root root",
            "user add tenants_acme --no-password",
            "role add tenants_acme",
            "role grant-permission tenants_acme --prefix readwrite /tenants_acme/",
            "user grant-role tenants_acme tenants_acme",
            "auth enable",
        ] {
            self.etcdctl(command).success();
        }
    }

    fn etcdctl(&self, args: &str) -> Run {
        let mut etcdctl = program("etcdctl");
        for (flag, key) in [("--cacert", "ca.crt"), ("--cert", "tls.crt"), ("--key", "tls.key")] {
            etcdctl.arg(flag).arg(self.secrets.file("etcd", key));
        }
        Run::of(
            etcdctl
                .args(["--endpoints", &self.etcd_url, "--command-timeout=60s"])
                .args(args.split(' ')),
        )
    }

    fn container(&self, name: &str) -> Container {
        let pod = &find(&self.manifests, "Deployment", "acme")["spec"]["template"]["spec"];
        Container::lay_out(pod, name, &self.manifests, &self.secrets)
    }

    /// The rendered kubeconfig of `role`, with its Secret where it looks for it.
    fn kubeconfig(&self, role: &str) -> PathBuf {
        let file = format!("{role}.conf");
        let rendered =
            text(&find(&self.manifests, "ConfigMap", "acme-admin-kubeconfig")["data"][&file]);
        let secret = self.secrets.file(&format!("acme-{role}-certificate"), "");
        self.dir.write(
            &file,
            rendered.replace(&format!("/etc/kubernetes/{role}/"), &secret.to_string_lossy()),
        );
        self.dir.path().join(file)
    }

    fn kubectl(&self, kubeconfig: &Path, args: &str, stdin: impl ToString) -> Run {
        let mut kubectl = program("kubectl");
        kubectl.env("KUBECONFIG", kubeconfig).env("KUBECACHEDIR", self.dir.path().join("cache"));
        Run::with_stdin(kubectl.args(args.split(' ')), stdin.to_string())
    }

    /// The value at `pointer` of what the administrator gets, once there is one.
    fn field(&mut self, what: &str, pointer: &str) -> Value {
        let admin = self.kubeconfig("admin");
        let args = format!("get {what} -o json");
        self.eventually(&format!("{what} has {pointer}"), |plane| {
            serde_json::from_str::<Value>(&plane.kubectl(&admin, &args, "").stdout)
                .ok()?
                .pointer(pointer)
                .cloned()
        })
    }

    fn eventually<T>(&mut self, what: &str, poll: impl Fn(&ControlPlane) -> Option<T>) -> T {
        let deadline = Instant::now() + Duration::from_secs(300);
        loop {
            if let Some(value) = poll(self) {
                return value;
            }
            let running = !self.servers.iter_mut().any(Server::exited);
            assert!(
                running && Instant::now() < deadline,
                "waited in vain until {what}\n{}",
                self.logs()
            );
            thread::sleep(Duration::from_millis(700));
        }
    }

    fn logs(&self) -> String {
        let tail = |name: &&str| {
            let log =
                fs::read_to_string(self.dir.path().join(format!("{name}.log"))).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            format!("--- {name}\n{}\n", lines[lines.len().saturating_sub(15)..].join("\n"))
        };
        ["etcd"].iter().chain(&PROGRAMS).map(tail).collect()
    }
}

#[test]
#[ignore = "needs real programs"]
fn the_rendered_control_plane_runs_and_admits_a_node() {
    let mut plane = ControlPlane::start();
    sync_the_tenant(&plane);
    join_with_a_token(&mut plane);
    run_the_addons_on_a_node(&mut plane);
    review_an_agents_token(&plane);

    let keys = plane.etcdctl("get --from-key --keys-only !").success().stdout;
    let keys: Vec<_> = keys.split_whitespace().collect();
    assert!(
        keys.len() > 100 && keys.iter().all(|key| key.starts_with("/tenants_acme/")),
        "{keys:?}"
    );
    let ca_key = plane.secrets.read("acme-ca", "tls.key");
    assert_eq!(
        Vec::from_iter(plane.containers.iter().map(|container| container.holds(&ca_key))),
        [false, true, false]
    );
}

/// Renders the tenant's objects from the issued CA, and applies them as the only user who yet may.
fn sync_the_tenant(plane: &ControlPlane) {
    let request =
        super::ca_request(&BASE64_STANDARD.encode(plane.secrets.read("acme-ca", "tls.crt")));
    plane.dir.write("observed.json", list(&[request]));
    let tenant = plane
        .dir
        .opless(&[&TENANT[..], &["project", "--observed", "observed.json", "--strict"]].concat())
        .success();

    let admin = plane.kubeconfig("admin");
    plane.kubectl(&admin, "get nodes", "").exits(1).says("Forbidden");
    let applied = plane
        .kubectl(&plane.kubeconfig("super-admin"), "apply --server-side -f -", &tenant.stdout)
        .success();
    assert_eq!(applied.stdout.lines().count(), tenant.objects().len());
    assert_eq!(applied.stderr, "");
}

/// The requests of `kubeadm join`: find the CA, read the configuration with a token, and get a
/// certificate.
fn join_with_a_token(plane: &mut ControlPlane) {
    plane.field("namespace kube-system", "/metadata/uid");
    let token = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "bootstrap.kubernetes.io/token",
        "metadata": {"name": "bootstrap-token-abcdef", "namespace": "kube-system"},
        "stringData": {
            "token-id": "abcdef",
            "token-secret": "0123456789abcdef",
            "usage-bootstrap-authentication": "true",
            "usage-bootstrap-signing": "true",
            "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
        },
    });
    plane.kubectl(&plane.kubeconfig("admin"), "create -f -", token).success();
    let info = plane.eventually("cluster-info is signed", |plane| {
        let reply =
            get_anonymously(plane.port, "/api/v1/namespaces/kube-public/configmaps/cluster-info")?;
        serde_json::from_str::<Value>(&reply)
            .ok()
            .filter(|info| info["data"]["jws-kubeconfig-abcdef"].is_string())
    });

    let mut config = objects(text(&info["data"]["kubeconfig"])).remove(0);
    config["clusters"][0]["name"] = json!("found");
    config["users"] = json!([{"name": "joining", "user": {"token": "abcdef.0123456789abcdef"}}]);
    config["contexts"] =
        json!([{"name": "join", "context": {"cluster": "found", "user": "joining"}}]);
    config["current-context"] = json!("join");
    let joining = plane.dir.write("joining.conf", config.to_string()).path().join("joining.conf");
    plane
        .kubectl(
            &joining,
            "get -n kube-system configmap kubeadm-config kubelet-config kube-proxy",
            "",
        )
        .success();
    plane.kubectl(&joining, "get -n kube-system secrets", "").exits(1).says("Forbidden");

    let args = "req -new -newkey rsa:2048 -nodes -keyout node.key -subj \
         /O=system:nodes/CN=system:node:worker";
    let request = Run::of(program("openssl").current_dir(plane.dir.path()).args(args.split(' ')))
        .success()
        .stdout;
    let request = json!({
        "apiVersion": "certificates.k8s.io/v1",
        "kind": "CertificateSigningRequest",
        "metadata": {"name": "worker"},
        "spec": {
            "request": BASE64_STANDARD.encode(request),
            "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
            "usages": ["digital signature", "key encipherment", "client auth"],
        },
    });
    plane.kubectl(&joining, "create -f -", request).success();
    let certificate = plane.field("certificatesigningrequest worker", "/status/certificate");
    config["users"][0]["user"] =
        json!({"client-certificate-data": certificate, "client-key": "node.key"});
    plane.dir.write("node.conf", config.to_string());
}

/// Registers a node with the certificate that it was issued. No kubelet runs, so pods get no
/// further than a node.
fn run_the_addons_on_a_node(plane: &mut ControlPlane) {
    let room = json!({"pods": "10", "cpu": "2", "memory": "2Gi"});
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "worker", "labels": {"kubernetes.io/os": "linux"}},
        "status": {"capacity": room, "allocatable": room},
    });
    plane.kubectl(&plane.dir.path().join("node.conf"), "create -f -", node).success();
    assert_eq!(
        plane.field("node worker", "/spec/podCIDRs"),
        json!(["10.244.0.0/24", "fd00:244::/64"])
    );
    assert_eq!(
        plane.field("pods -n kube-system -l k8s-app=kube-proxy", "/items/0/spec/nodeName"),
        "worker"
    );
    plane.field("pods -n kube-system -l k8s-app=kube-dns", "/items/1");
    assert_eq!(
        plane.field("service -n kube-system kube-dns", "/spec/clusterIPs"),
        json!(["10.96.0.10", "fd00::10"])
    );
    for lease in &PROGRAMS[1..] {
        plane.field(&format!("lease -n kube-system {lease}"), "/spec/holderIdentity");
    }
}

/// Konnectivity itself does not run, but its files do what it needs of them, and no more.
fn review_an_agents_token(plane: &ControlPlane) {
    let server = plane.container("konnectivity-server");
    let kubeconfig = server.root.path().join("etc/kubernetes/konnectivity-server.conf");
    let create =
        "create token konnectivity-agent -n kube-system --audience system:konnectivity-server";
    let token = plane.kubectl(&plane.kubeconfig("admin"), create, "").success().stdout;
    let review = json!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenReview",
        "spec": {"token": token.trim(), "audiences": ["system:konnectivity-server"]},
    });
    let status =
        plane.kubectl(&kubeconfig, "create --validate=false -o json -f -", review).success().json()
            ["status"]
            .take();
    assert_eq!(status["user"]["username"], "system:serviceaccount:kube-system:konnectivity-agent");
    assert!(items(&status["audiences"]).eq(["system:konnectivity-server"]));
    plane.kubectl(&kubeconfig, "get secrets", "").exits(1).says("Forbidden");
}
