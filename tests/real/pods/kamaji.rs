//! `examples/kamaji`, from nothing to a tenant with a node. `openssl` stands in for cert-manager.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::eventually;
use super::images::{Images, TOOLS};
use super::network::{ADDRESS, Network};
use super::node::{Api, Node, is_rolled_out, secret};
use crate::support::cluster::{Server, list, stand_in_crd};
use crate::support::integrations::{Page, edit};
use crate::support::issuer::Secrets;
use crate::support::kamaji::{ETCD_PKI, ca_request, items, text};
use crate::support::{Run, Scratch, example, objects, repo};

const VERSION: &str = "v1.34.3";
const ENDPOINT: &str = "198.51.100.1";

/// One pod is the harder case for a rollout. A busy machine must not fail its probes.
const ONE_PATIENT_POD: &str = "  controlPlane:
    deployment:
      replicas: 1
      probes:
        startup: {periodSeconds: 2, timeoutSeconds: 30, failureThreshold: 150}
        readiness: {periodSeconds: 2, timeoutSeconds: 30}
        liveness: {timeoutSeconds: 60}
";

#[test]
#[ignore = "needs real programs"]
fn a_tenant_gets_a_node_and_stays_up_through_a_renewal() {
    let network = Network::new();
    let site = Site::start(&network);
    let secrets = site.issue_certificates();
    let _etcd = site.start_etcd(&secrets);
    site.loop_until("the control plane is Ready", is_rolled_out);

    let tenant = site.sync_tenant();
    let worker = Node::worker(&network, "worker", 2, &worker_images());
    let mut kubeadm = tenant.program("kubeadm");
    let join = Run::of(kubeadm.args(["token", "create", "--print-join-command"])).success().stdout;
    // The checks are for a machine of its own, with systemd and kernel modules.
    worker.sh(&format!("{} --ignore-preflight-errors=all", join.trim()));
    tenant.kubectl(&format!("run before --image={TOOLS}"));
    resolves_names(&tenant, "before");

    let old_pod = site.pod_names();
    let failures = failed_requests_during(&tenant, || {
        site.renew_certificates(&secrets);
        site.loop_until("the pod is replaced", |deployment| {
            is_rolled_out(deployment) && !site.pod_names().contains(&old_pod)
        });
    });
    assert_eq!(failures, Vec::<String>::new());
    let mut client = network.program("openssl");
    let shown = Run::of(client.args(["s_client", "-connect", &format!("{ENDPOINT}:6443")])).stdout;
    assert!(shown.contains(&secrets.read("acme-api-server-certificate", "tls.crt")), "{shown}");
    tenant.kubectl(&format!("run after --image={TOOLS}"));
    resolves_names(&tenant, "after");
}

/// That takes the scheduler, the kubelet, kube-proxy and CoreDNS.
fn resolves_names(tenant: &Api, pod: &str) {
    eventually("a pod of the tenant resolves a name", || {
        let run =
            tenant.exec(pod, "timeout 3 nslookup -type=a kubernetes.default.svc.cluster.local");
        run.stdout.contains("Address: 10.96.0.1\n")
    });
}

/// Makes one request after another while `work` runs. kubectl is too slow to meet a gap of a
/// moment, so a shell also opens 50 connections a second.
fn failed_requests_during(tenant: &Api, work: impl FnOnce() + Send) -> Vec<String> {
    // `read` gives a status above 128 when its time is up, and 1 when stdin closes.
    let dial = format!(": </dev/tcp/{ENDPOINT}/6443 && dialled=yes");
    let script = format!("while read -t 0.02; (($? > 128)); do {dial}; done; : ${{dialled?never}}");
    let mut shell = tenant.program("bash");
    shell.args(["-c", &script]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let dialler = shell.spawn().unwrap();
    let mut failures = Vec::new();
    thread::scope(|scope| {
        let work = scope.spawn(work);
        while !work.is_finished() {
            let run = tenant.try_kubectl("get --raw /api/v1/nodes/worker --request-timeout=60s");
            if run.code != 0 {
                failures.push(run.stderr);
            }
            thread::sleep(Duration::from_secs(1));
        }
    });
    // Waiting closes its stdin, which ends it.
    let refusals = dialler.wait_with_output().unwrap().stderr;
    failures.extend(String::from_utf8_lossy(&refusals).lines().map(str::to_owned));
    failures
}

fn management_images() -> Images {
    let programs = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
    let mut images = Images::new();
    let layers = images.with_programs(&programs);
    for name in programs {
        images.add(&format!("registry.k8s.io/{name}:{VERSION}"), &layers, name);
    }
    images
}

fn worker_images() -> Images {
    let coredns = repo().join(".tools/coredns/bin/coredns");
    let mut images = Images::new();
    let layers = images.with_programs(&["kube-proxy", coredns.to_str().unwrap()]);
    images.add(&format!("registry.k8s.io/kube-proxy:{VERSION}"), &layers, "kube-proxy");
    images.add("registry.k8s.io/coredns/coredns:v1.12.1", &layers, "coredns");
    images
}

/// The management cluster and its project.
struct Site<'a> {
    node: Node<'a>,
    project: Scratch,
}

impl<'a> Site<'a> {
    fn start(network: &'a Network) -> Site<'a> {
        let node = Node::cluster(network, "management", 1, &management_images());
        let kinds = ["Issuer", "Certificate", "CertificateRequest"];
        node.api.apply(&list(&kinds.map(|kind| stand_in_crd("cert-manager.io/v1", kind))));
        eventually("the CRDs are served", || {
            node.api.try_kubectl("get issuers,certificates,certificaterequests").code == 0
        });
        node.api.kubectl("create namespace tenants");
        let project = example("kamaji");
        edit(&project, "resources/acme.yaml", "  controlPlane:\n", ONE_PATIENT_POD);
        let site = Site { node, project };
        site.round();
        site.node.balance("tenants", "acme", ENDPOINT);
        site.round();
        site
    }

    fn render(&self, cluster: &str) -> String {
        self.project.opless(&["render", "--cluster", cluster, "-o", "-"]).success().stdout
    }

    fn round(&self) {
        let mut opless = self.node.api.program("opless");
        Run::of(opless.current_dir(self.project.path()).arg("observe")).success();
        self.node.api.apply(&self.render("local"));
    }

    /// Runs the loop until the control plane's Deployment is `done`.
    fn loop_until(&self, what: &str, done: impl Fn(&Value) -> bool) {
        eventually(what, || {
            self.round();
            done(&self.node.api.get("deployment acme -n tenants"))
        });
    }

    fn pod_names(&self) -> String {
        self.node.api.kubectl("get pods -n tenants -o name")
    }

    /// The Issuers and Certificates in the cluster, and those of etcd.
    fn pki(&self) -> Vec<Value> {
        let found = self.node.api.get("issuers,certificates -n tenants");
        let etcd =
            objects(&ETCD_PKI.replace("ipAddresses: [127.0.0.1]", "dnsNames: [etcd.storage.svc]"));
        items(&found["items"]).cloned().chain(etcd).collect()
    }

    fn issue_certificates(&self) -> Secrets {
        let pki = self.pki();
        let secrets = Secrets::issue(&pki);
        self.publish(&secrets, tenant_certificates(&pki), 1);
        let ca = BASE64_STANDARD.encode(secrets.read("acme-ca", "tls.crt"));
        self.node.api.apply(&ca_request(&ca).to_string());
        secrets
    }

    /// Each but the roots gets a new key.
    fn renew_certificates(&self, secrets: &Secrets) {
        let pki = self.pki();
        let mut renewed = tenant_certificates(&pki);
        renewed.retain(|it| it["spec"]["privateKey"]["rotationPolicy"] == "Always");
        for certificate in &renewed {
            assert!(secrets.try_issue(&certificate["spec"], &pki));
        }
        self.publish(secrets, renewed, 2);
    }

    /// Writes the Secrets and the `status`, as cert-manager does.
    fn publish(&self, secrets: &Secrets, certificates: Vec<&Value>, revision: u32) {
        let mut objects = Vec::new();
        for certificate in certificates {
            let name = text(&certificate["spec"]["secretName"]);
            let files = ["ca.crt", "tls.crt", "tls.key"].map(|key| (key, secrets.read(name, key)));
            objects.push(secret("tenants", name, Value::from_iter(files)));
            objects.push(json!({
                "apiVersion": "cert-manager.io/v1",
                "kind": "Certificate",
                "metadata": {"name": certificate["metadata"]["name"], "namespace": "tenants"},
                "status": {"revision": revision},
            }));
        }
        let args = ["apply", "--server-side", "--field-manager=cert-manager", "-f", "-"];
        Run::with_stdin(self.node.api.program("kubectl").args(args), list(&objects)).success();
    }

    /// Runs etcd beside the cluster, behind the Service that the example names.
    fn start_etcd(&self, secrets: &Secrets) -> Server {
        let url = format!("https://{ADDRESS}:2379");
        let mut etcd = self.node.api.network.program("etcd");
        etcd.args(["--data-dir=tenant-etcd", "--unsafe-no-fsync", "--client-cert-auth"]);
        etcd.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        etcd.arg("--trusted-ca-file").arg(secrets.file("etcd", "ca.crt"));
        etcd.arg("--cert-file").arg(secrets.file("etcd", "tls.crt"));
        etcd.arg("--key-file").arg(secrets.file("etcd", "tls.key"));
        let metadata = json!({"name": "etcd", "namespace": "storage"});
        let subset = json!({"addresses": [{"ip": ADDRESS}], "ports": [{"port": 2379}]});
        self.node.api.kubectl("create namespace storage");
        self.node.api.apply(&list(&[
            json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"clusterIP": "None"}}),
            json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": [subset]}),
        ]));
        Server::spawn(etcd, self.node.folder(), "tenant-etcd")
    }

    /// Makes the super-admin's kubeconfig as the manual says, and applies the tenant's manifests.
    fn sync_tenant(&self) -> Api<'a> {
        let blocks = Page::named("packs/kamaji").blocks("sh");
        let script = blocks.iter().find(|block| block.contains("super-admin.conf")).unwrap();
        let mut shell = self.node.api.program("sh");
        let folder = self.node.folder().join("tenant");
        fs::create_dir(&folder).unwrap();
        Run::of(shell.current_dir(&folder).args(["-ec", script])).success();
        let kubeconfig = folder.join("super-admin.conf");
        let tenant = Api { network: self.node.api.network, kubeconfig };
        eventually("the tenant answers at its address", || {
            tenant.try_kubectl("get serviceaccount default --request-timeout=10s").code == 0
        });

        let mut manifests = objects(&self.render("acme.tenants"));
        let configuration = manifests.iter_mut().find_map(|it| it.pointer_mut("/data/config.conf"));
        let configuration = configuration.unwrap();
        // Otherwise kube-proxy would resize the connection table of the whole machine.
        *configuration = json!(format!("{}conntrack: {{maxPerCore: 0}}\n", text(configuration)));
        tenant.apply(&list(&manifests));
        tenant
    }
}

fn tenant_certificates(pki: &[Value]) -> Vec<&Value> {
    let is_tenants = |it: &&Value| it["metadata"]["namespace"] == "tenants";
    pki.iter().filter(is_tenants).filter(|it| it["kind"] == "Certificate").collect()
}
