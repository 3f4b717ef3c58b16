//! A throw-away Kubernetes control plane on loopback: a real etcd and kube-apiserver, no nodes.
//!
//! Its processes end when the [`Cluster`] is dropped, or when the test process dies. Within one
//! test binary two tests hold clusters at a time, each as many as it likes; the others wait their
//! turn. So do not keep a cluster in a `static`, where it would never give its turn back.

use super::{Run, Scratch, cases, command, program};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

const TESTS_AT_A_TIME: usize = 2;
const PATIENCE: Duration = Duration::from_secs(300);
const ATTEMPTS: usize = 4;

/// What a test may ask of its cluster.
#[derive(Clone, Default)]
pub struct Options {
    /// Also run kube-controller-manager: garbage collection, Endpoints, ReplicaSets and so on.
    pub controllers: bool,
    /// More flags for kube-controller-manager.
    pub controller_args: Vec<String>,
    /// More flags for kube-apiserver. A flag given here wins over the launcher's.
    pub apiserver_args: Vec<String>,
    /// The path of another kube-apiserver than the usual one.
    pub apiserver: Option<String>,
}

pub struct Cluster {
    // Fields drop in this order: the processes, then their files, then the turn.
    controllers: Option<Server>,
    apiserver: Mutex<Option<Server>>,
    etcd: Mutex<Server>,
    dir: Scratch,
    kubeconfig: PathBuf,
    context: String,
    etcd_port: u16,
    api_port: u16,
    options: Options,
    _turn: Turn,
}

impl Cluster {
    /// Starts etcd and an API server, and waits until they are ready.
    pub fn start() -> Cluster {
        Cluster::start_with(Options::default())
    }

    /// The same, with kube-controller-manager.
    pub fn start_with_controllers() -> Cluster {
        Cluster::start_with(Options { controllers: true, ..Options::default() })
    }

    pub fn start_with(options: Options) -> Cluster {
        for name in ["etcd", "kube-apiserver", "kubectl"] {
            program(name);
        }
        // Another process can take a port between our choosing it and the server's binding it.
        retry(|| Cluster::launch(options.clone()))
    }

    /// The kubeconfig file, whose current context is this cluster's administrator.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The name of the context, cluster and user in the kubeconfig. No two clusters share it.
    pub fn context(&self) -> &str {
        &self.context
    }

    pub fn server_url(&self) -> String {
        format!("https://127.0.0.1:{}", self.api_port)
    }

    pub fn etcd_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.etcd_port)
    }

    /// The certificate that a client must trust.
    pub fn certificate_authority(&self) -> PathBuf {
        self.dir.path().join("certs/apiserver.crt")
    }

    /// A real program whose `KUBECONFIG` is this cluster.
    pub fn program(&self, name: &str) -> Command {
        let mut command = program(name);
        command
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", self.dir.path().join("cache"));
        command
    }

    /// Runs `opless ARGS` in `dir`, with this cluster as its current context.
    pub fn opless(&self, dir: impl AsRef<Path>, args: &[&str]) -> Run {
        Run::of(command(dir).env("KUBECONFIG", &self.kubeconfig).args(args))
    }

    pub fn kubectl(&self, args: &[&str]) -> Run {
        self.kubectl_with(args, "")
    }

    pub fn kubectl_with(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        Run::with_stdin(self.program("kubectl").args(args), stdin)
    }

    /// `kubectl apply` (client-side), which must succeed.
    #[track_caller]
    pub fn apply(&self, yaml: impl AsRef<[u8]>) {
        self.kubectl_with(&["apply", "-f", "-"], yaml).success();
    }

    /// Creates the namespaces that `objects` live in.
    pub fn ensure_namespaces(&self, objects: &[Value]) {
        let names: BTreeSet<_> =
            objects.iter().filter_map(|o| o["metadata"]["namespace"].as_str()).collect();
        let namespaces: Vec<_> = names
            .iter()
            .map(
                |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
            )
            .collect();
        if !namespaces.is_empty() {
            let args = ["apply", "--server-side", "--field-manager=test-cluster", "-f", "-"];
            self.kubectl_with(&args, list(&namespaces)).success();
        }
    }

    /// Dry-runs a server-side apply of `objects`, in one go, after creating their namespaces.
    /// Custom kinds are left out unless the server has a CRD of their group. Stdout names each
    /// accepted object on a line of its own.
    pub fn dry_run(&self, objects: &[Value]) -> Run {
        let versions = self.kubectl(&["api-versions"]).success().stdout;
        let groups: BTreeSet<_> = versions.lines().map(group).collect();
        let served = |object: &&Value| {
            let group = group(object["apiVersion"].as_str().unwrap_or_default());
            !group.contains('.') || groups.contains(group)
        };
        let objects: Vec<_> = objects.iter().filter(served).cloned().collect();
        if objects.is_empty() {
            return Run { code: 0, stdout: String::new(), stderr: String::new() };
        }
        self.ensure_namespaces(&objects);
        let args = [
            "apply",
            "--server-side",
            "--force-conflicts",
            "--dry-run=server",
            "-o",
            "name",
            "-f",
            "-",
        ];
        self.kubectl_with(&args, list(&objects))
    }

    /// Asserts that the server accepts the manifests of every case of `fixtures/GROUP` that renders
    /// (see [`Cluster::dry_run`]), and returns how many distinct ones it saw.
    #[track_caller]
    pub fn accepts_cases(&self, group: &str) -> usize {
        let rendered = cases::render(group);
        let manifests =
            |case: &cases::Rendered| case.clusters.values().flatten().cloned().collect::<Vec<_>>();
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> =
            rendered.iter().flat_map(manifests).filter(|o| seen.insert(o.to_string())).collect();
        let run = self.dry_run(&distinct);
        if run.code != 0 {
            for case in &rendered {
                let run = self.dry_run(&manifests(case));
                assert!(run.code == 0, "the API server refuses {}:\n{}", case.name, run.stderr);
            }
        }
        run.success().stdout.lines().count()
    }

    /// Starts `kubectl proxy`, and gives its loopback port. It takes plain HTTP until it is
    /// dropped.
    pub fn proxy(&self) -> (Server, u16) {
        let mut proxy = self.program("kubectl");
        proxy.args(["proxy", "--address=127.0.0.1", "--port=0"]);
        let server = Server::spawn(proxy, self.dir.path(), "proxy");
        let port = || {
            let log = self.dir.read("proxy.log");
            log.split_once("127.0.0.1:")?.1.split_once('\n')?.0.trim().parse().ok()
        };
        self.wait_until("the proxy listens", || port().is_some())
            .unwrap_or_else(|error| panic!("{error}"));
        (server, port().expect("the proxy named its port"))
    }

    /// Kills the API server, as a crash would. Its data stays in etcd.
    pub fn stop_apiserver(&self) {
        *lock(&self.apiserver) = None;
    }

    /// Stops the API server if it runs, starts it on the same port and etcd, and waits for it.
    pub fn restart_apiserver(&self) {
        retry(|| self.start_apiserver());
    }

    fn launch(options: Options) -> Result<Cluster, String> {
        let turn = Turn::take();
        let dir = Scratch::new();
        let [etcd_port, peer_port, api_port] = free_ports();
        let client = format!("http://127.0.0.1:{etcd_port}");
        let peer = format!("http://127.0.0.1:{peer_port}");
        let mut etcd = program("etcd");
        etcd.args(["--data-dir=etcd", "--unsafe-no-fsync", "--log-level=warn"])
            .args(["--listen-client-urls", &client, "--advertise-client-urls", &client])
            .args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer])
            .arg(format!("--initial-cluster=default={peer}"));
        let mut cluster = Cluster {
            controllers: None,
            apiserver: Mutex::new(None),
            etcd: Mutex::new(Server::spawn(etcd, dir.path(), "etcd")),
            kubeconfig: dir.path().join("kubeconfig"),
            context: format!("test-{:016x}", fastrand::u64(..)),
            dir,
            etcd_port,
            api_port,
            options,
            _turn: turn,
        };
        cluster.write_credentials();
        cluster.wait_until("etcd listens", || listens(etcd_port))?;
        cluster.start_apiserver()?;
        cluster.wait_until("the system namespaces exist", || {
            cluster.kubectl(&["get", "namespaces", "default", "kube-system"]).code == 0
        })?;
        if cluster.options.controllers {
            cluster.start_controllers()?;
        }
        Ok(cluster)
    }

    fn write_credentials(&self) {
        let name = &self.context;
        let token = format!("{:032x}", fastrand::u128(..));
        let server = json!({
            "server": self.server_url(),
            "certificate-authority": self.certificate_authority(),
        });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": server}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        });
        self.dir.write("kubeconfig", serde_yaml::to_string(&config).expect("JSON is YAML"));
        self.dir.write("tokens.csv", format!("{token},admin,admin,system:masters\n"));
    }

    fn start_apiserver(&self) -> Result<(), String> {
        self.stop_apiserver();
        let mut apiserver = program(self.options.apiserver.as_deref().unwrap_or("kube-apiserver"));
        apiserver
            .arg(format!("--etcd-servers={}", self.etcd_url()))
            .arg(format!("--secure-port={}", self.api_port))
            // A loopback address can be advertised only if nothing publishes it as an Endpoint.
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
            ])
            .args(["--cert-dir=certs", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC"])
            .args(["--allow-privileged", "--enable-priority-and-fairness=false"])
            // The server makes its serving key before it reads these, so that key signs tokens too.
            .args([
                "--service-account-key-file=certs/apiserver.key",
                "--service-account-signing-key-file=certs/apiserver.key",
            ])
            .arg("--service-account-issuer=https://kubernetes.default.svc");
        if !self
            .options
            .apiserver_args
            .iter()
            .any(|arg| arg.starts_with("--service-cluster-ip-range"))
        {
            apiserver.arg("--service-cluster-ip-range=10.96.0.0/16");
        }
        // Tests apply webhooks and APIServices. The server calls no admission webhook, and routes
        // the rest by endpoints, of which there are none. So it never dials a cluster IP.
        apiserver.arg("--enable-aggregator-routing");
        let mut disabled = vec!["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"];
        if !self.options.controllers {
            // Pods would be refused without the `default` account, which a controller creates.
            disabled.push("ServiceAccount");
        }
        apiserver.arg(format!("--disable-admission-plugins={}", disabled.join(",")));
        apiserver.args(&self.options.apiserver_args);
        *lock(&self.apiserver) = Some(Server::spawn(apiserver, self.dir.path(), "kube-apiserver"));
        self.wait_until("the API server is ready", || {
            listens(self.api_port)
                && self.kubectl(&["get", "--raw", "/readyz", "--request-timeout=30s"]).code == 0
        })
    }

    fn start_controllers(&mut self) -> Result<(), String> {
        let mut manager = program("kube-controller-manager");
        manager.args(["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]).args(
            [
                "--service-account-private-key-file=certs/apiserver.key",
                "--flex-volume-plugin-dir=plugins",
            ],
        );
        manager.args(&self.options.controller_args);
        self.controllers = Some(Server::spawn(manager, self.dir.path(), "kube-controller-manager"));
        self.wait_until("the controllers run", || {
            self.kubectl(&["get", "serviceaccount", "default"]).code == 0
        })
    }

    /// Polls `done`. An error means that a server exited, which another attempt may cure.
    fn wait_until(&self, what: &str, done: impl Fn() -> bool) -> Result<(), String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let done = done();
            if lock(&self.etcd).exited()
                || lock(&self.apiserver).as_mut().is_some_and(Server::exited)
            {
                return Err(format!("a server exited before {what}\n{}", self.logs()));
            }
            if done {
                return Ok(());
            }
            assert!(
                Instant::now() < deadline,
                "waited {PATIENCE:?} in vain until {what}\n{}",
                self.logs()
            );
            thread::sleep(Duration::from_millis(400));
        }
    }

    fn logs(&self) -> String {
        let tail = |name: &str| {
            let log =
                fs::read_to_string(self.dir.path().join(format!("{name}.log"))).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            format!("--- {name}\n{}\n", lines[lines.len().saturating_sub(15)..].join("\n"))
        };
        ["etcd", "kube-apiserver", "kube-controller-manager"].map(tail).concat()
    }
}

/// A value for `KUBECONFIG` that has a context for each cluster. The first is the current one.
pub fn merged_kubeconfig(clusters: &[&Cluster]) -> OsString {
    std::env::join_paths(clusters.iter().map(|cluster| cluster.kubeconfig()))
        .expect("the paths can be joined")
}

/// `objects` as the text of a `List`, for kubectl or opless to read.
pub fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// A CRD of a namespaced kind that takes anything, `status` included.
pub fn stand_in_crd(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').expect("a custom kind has a group");
    let plural = kind.to_lowercase() + "s";
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": anything});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

fn retry<T>(attempt: impl Fn() -> Result<T, String>) -> T {
    let mut failure = String::new();
    for _ in 0..ATTEMPTS {
        match attempt() {
            Ok(value) => return value,
            Err(error) => failure = error,
        }
    }
    panic!("the cluster did not start in {ATTEMPTS} attempts: {failure}");
}

/// Ports below the range that the kernel hands out, so that none is taken during a restart.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let bind = || {
        (0..1000).find_map(|_| {
            TcpListener::bind((Ipv4Addr::LOCALHOST, fastrand::u16(12_000..30_000))).ok()
        })
    };
    let held: [_; N] = std::array::from_fn(|_| bind().expect("a loopback port is free"));
    held.map(|listener| listener.local_addr().expect("the listener is bound").port())
}

fn listens(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child process that cannot outlive the test process.
pub struct Server {
    child: Child,
    /// Kills the child when its own stdin closes, which happens if we die without unwinding.
    watchdog: Option<Child>,
}

impl Server {
    pub fn spawn(mut command: Command, dir: &Path, name: &str) -> Server {
        let log = File::create(dir.join(format!("{name}.log"))).expect("the log can be created");
        command
            .current_dir(dir)
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("the log can be shared"))
            .stderr(log);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let watchdog = Command::new("sh")
            .args(["-c", &format!("read -r line; kill -9 {}", child.id())])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Server { child, watchdog: watchdog.ok() }
    }

    pub fn exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for process in self.watchdog.iter_mut().chain([&mut self.child]) {
            process.kill().ok();
            process.wait().ok();
        }
    }
}

/// The right to run a cluster. A thread that has one gets more at once, so no test can deadlock.
pub struct Turn(ThreadId);

static HOLDERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

impl Turn {
    pub fn take() -> Turn {
        let me = thread::current().id();
        let full = |holders: &mut Vec<ThreadId>| {
            !holders.contains(&me)
                && holders.iter().collect::<std::collections::HashSet<_>>().len() >= TESTS_AT_A_TIME
        };
        RELEASED.wait_while(lock(&HOLDERS), full).unwrap_or_else(PoisonError::into_inner).push(me);
        Turn(me)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut holders = lock(&HOLDERS);
        if let Some(index) = holders.iter().position(|holder| *holder == self.0) {
            holders.swap_remove(index);
        }
        RELEASED.notify_all();
    }
}
