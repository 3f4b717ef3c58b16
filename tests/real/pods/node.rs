//! A node with a real kubelet and containerd, which `node.sh` starts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;

use serde_json::{Value, json};

use super::eventually;
use super::images::Images;
use super::network::{Network, without_proxies};
use crate::support::{Run, Scratch, files, program, repo};

pub struct Node<'a> {
    pub name: &'a str,
    pub address: String,
    /// Of a worker, it has no kubeconfig.
    pub api: Api<'a>,
    launcher: Child,
    folder: Scratch,
}

/// kubectl for one API server on the network.
pub struct Api<'a> {
    pub network: &'a Network,
    pub kubeconfig: PathBuf,
}

impl<'a> Node<'a> {
    /// A cluster of one node, whose context is called `name`.
    pub fn cluster(network: &'a Network, name: &'a str, number: u8, images: &Images) -> Node<'a> {
        let node = Node::start(network, name, number, "cluster", images);
        eventually(&format!("{name} takes pods"), || {
            let taints = node.api.try_kubectl("get nodes -o jsonpath={.items[0].spec}");
            taints.stdout == "{}" && node.api.try_kubectl("get serviceaccount default").code == 0
        });
        node
    }

    /// A node that waits for `kubeadm join`.
    pub fn worker(network: &'a Network, name: &'a str, number: u8, images: &Images) -> Node<'a> {
        Node::start(network, name, number, "worker", images)
    }

    fn start(
        network: &'a Network,
        name: &'a str,
        number: u8,
        role: &str,
        images: &Images,
    ) -> Node<'a> {
        let folder = Scratch::new();
        let log = File::create(folder.path().join("node.log")).unwrap();
        let mut command = without_proxies(program("bash"));
        command.arg(repo().join("tests/real/pods/node.sh")).arg(folder.path());
        command.args([name, &number.to_string(), &network.namespace(), role]);
        command.env("KUBECACHEDIR", folder.path().join("cache"));
        command.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        let mut node = Node {
            name,
            address: format!("192.0.2.{number}"),
            api: Api { network, kubeconfig: folder.path().join("kubeconfig") },
            launcher: command.spawn().unwrap(),
            folder,
        };
        eventually(&format!("{name} has its namespaces"), || {
            assert!(node.launcher.try_wait().unwrap().is_none(), "node.sh failed");
            fs::metadata(node.folder().join("pid")).is_ok_and(|file| file.len() > 0)
        });
        eventually("containerd listens", || {
            Run::of(&mut node.shell("test -S /run/containerd/containerd.sock")).code == 0
        });
        node.import(&images.archive());
        node
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Loads the images in the archive that the shell command `archive` prints.
    pub fn import(&self, archive: &str) {
        let ctr = repo().join(".tools/debian/node/usr/bin/ctr");
        self.sh(&format!("{archive} | '{}' --namespace k8s.io images import -", ctr.display()));
    }

    /// A shell script in the node's namespaces. It ends with the node.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = without_proxies(program("nsenter"));
        command.args(["--target", self.folder.read("pid").trim()]);
        command.args(["--pid", "--mount", "--net", "--uts", "--ipc", "sh", "-ec", script]);
        command.env("KUBECONFIG", &self.api.kubeconfig);
        command.env("KUBECACHEDIR", self.folder().join("cache"));
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Run::of(&mut self.shell(script)).success().stdout
    }

    /// Gives a Service of this cluster the load balancer `address`.
    pub fn balance(&self, namespace: &str, service: &str, address: &str) {
        self.api.network.route(address, &self.address);
        let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}});
        self.api.kubectl(&format!(
            "patch service {service} -n {namespace} --subresource=status -p {status}"
        ));
    }

    fn print_state(&self) {
        let logs = files(self.folder()).into_iter();
        for log in logs.filter(|file| file.extension().is_some_and(|it| it == "log")) {
            let tail = Run::of(program("tail").arg("-n8").arg(&log)).stdout;
            println!("--- {} of {}\n{tail}", log.display(), self.name);
        }
        if self.folder().join("pid").exists() {
            let script = "kubectl get pods -A -o wide --request-timeout=20s || true
                          tail -n12 /var/log/pods/*/*/*.log";
            println!("{}", Run::of(&mut self.shell(script)).stdout);
        }
    }
}

impl Drop for Node<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_state();
        }
        // Waiting closes its stdin, which ends the node.
        let status = self.launcher.wait().unwrap();
        assert!(status.success() || thread::panicking(), "{}", self.folder.read("node.log"));
    }
}

impl Api<'_> {
    /// A real program on the network, whose current context is this API server.
    pub fn program(&self, name: &str) -> Command {
        let mut command = self.network.program(name);
        command.env("KUBECONFIG", &self.kubeconfig);
        command.env("KUBECACHEDIR", self.kubeconfig.with_file_name("cache"));
        command
    }

    /// Runs kubectl with `words`, which are split at spaces.
    pub fn try_kubectl(&self, words: &str) -> Run {
        Run::of(self.program("kubectl").args(words.split(' ')))
    }

    #[track_caller]
    pub fn kubectl(&self, words: &str) -> String {
        self.try_kubectl(words).success().stdout
    }

    #[track_caller]
    pub fn get(&self, words: &str) -> Value {
        self.try_kubectl(&format!("get {words} -o json")).success().json()
    }

    /// Applies as a sync tool does: on the server, and over anyone's edits.
    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        let args = ["apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-"];
        Run::with_stdin(self.program("kubectl").args(args), manifests).success();
    }

    /// Runs a shell script in a pod. `pod` is the words that pick it.
    pub fn exec(&self, pod: &str, script: &str) -> Run {
        let mut kubectl = self.program("kubectl");
        Run::of(kubectl.arg("exec").args(pod.split(' ')).args(["--", "sh", "-ec", script]))
    }
}

/// Whether all of a Deployment's pods are of its present template, and Ready.
pub fn is_rolled_out(deployment: &Value) -> bool {
    let status = &deployment["status"];
    let counts = ["replicas", "updatedReplicas", "readyReplicas"];
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && counts.iter().all(|count| status[count] == deployment["spec"]["replicas"])
}

/// A Secret with `data`, which is a map of texts.
pub fn secret(namespace: &str, name: &str, data: Value) -> Value {
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
}
