//! Starts the programs of each tool, outside the cluster that they serve.

use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{Site, Tool, until};
use crate::support::cluster::{Server, free_ports};
use crate::support::integrations::{document, shipped};
use crate::support::{Scratch, program, repo};

/// How often a tool compares the cluster with git, unasked.
pub const INTERVAL_SECONDS: u64 = 30;

pub fn start(tool: Tool, home: &Site, dir: &Scratch) -> Vec<Server> {
    match tool {
        Tool::ArgoCd => start_argocd(home, dir),
        Tool::Flux => start_flux(home, dir),
    }
}

fn start_flux(home: &Site, dir: &Scratch) -> Vec<Server> {
    home.install_crds(&["source.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io"]);
    home.add_namespace("flux-system");
    dir.write("artifacts/.keep", "");
    let [storage, source_health, kustomize_health] = free_ports();
    let controller = |name: &str, health: u16, flags: &[String]| {
        let mut command = home.cluster.program(name);
        command.env("RUNTIME_NAMESPACE", "flux-system").env("TMPDIR", dir.path());
        command.args(["--metrics-addr=0", "--requeue-dependency=3s", "--max-retry-delay=10s"]);
        command.arg(format!("--health-addr={}", address(health))).args(flags);
        listening(command, dir, name, health)
    };
    let storage_flags = [
        format!("--storage-path={}", dir.path().join("artifacts").display()),
        format!("--storage-addr={}", address(storage)),
        format!("--storage-adv-addr={}", address(storage)),
    ];
    vec![
        controller("source-controller", source_health, &storage_flags),
        controller("kustomize-controller", kustomize_health, &[]),
    ]
}

fn start_argocd(home: &Site, dir: &Scratch) -> Vec<Server> {
    home.install_crds(&["argoproj.io"]);
    configure_argocd(home);
    let mut kubeconfig = home.kubeconfig();
    kubeconfig["contexts"][0]["context"]["namespace"] = "argocd".into();
    dir.write("kubeconfig", kubeconfig.to_string()).write("sockets/.keep", "");
    let [redis_port, repo_port, repo_metrics, metrics] = free_ports();
    dir.write("repo-server.address", address(repo_port));
    let redis_flag = format!("--redis={}", address(redis_port));

    let mut redis = program("redis-server");
    redis.args(["--bind", "127.0.0.1", "--save", "", "--port", &redis_port.to_string()]);
    let mut sidecar = argocd("cmp-server", dir);
    sidecar.arg("--config-dir-path").arg(repo().join("deploy/argocd"));
    let mut repo_server = argocd("repo-server", dir);
    repo_server
        .args(["--address=127.0.0.1", "--metrics-address=127.0.0.1", &redis_flag])
        .args([format!("--port={repo_port}"), format!("--metrics-port={repo_metrics}")])
        .arg("--revision-cache-expiration=1s");
    let mut controller = argocd("application-controller", dir);
    controller
        .args([&redis_flag, "--app-resync-jitter=0"])
        .arg(format!("--app-resync={INTERVAL_SECONDS}"))
        .arg(format!("--repo-server={}", address(repo_port)))
        .arg(format!("--metrics-port={metrics}"));
    vec![
        listening(redis, dir, "redis", redis_port),
        Server::spawn(sidecar, dir.path(), "cmp-server"),
        listening(repo_server, dir, "repo-server", repo_port),
        listening(controller, dir, "application-controller", metrics),
    ]
}

/// What Argo CD's install.yaml and its API server would make, with the shipped health check.
fn configure_argocd(home: &Site) {
    home.add_namespace("argocd");
    let labels = json!({"app.kubernetes.io/part-of": "argocd"});
    let metadata = |name: &str| json!({"name": name, "namespace": "argocd", "labels": labels});
    let mut settings = document(&shipped("deploy/argocd/health-patch.yaml"));
    settings["metadata"] = metadata("argocd-cm");
    home.api.apply(&settings);
    home.api.apply(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata("argocd-secret"),
        "stringData": {"server.secretkey": format!("{:032x}", fastrand::u128(..))},
    }));
    home.api.apply(&json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AppProject",
        "metadata": metadata("default"),
        "spec": {
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        },
    }));
}

pub fn application_sets(dir: &Scratch) -> Server {
    let [probe, webhook] = free_ports();
    let mut command = argocd("applicationset-controller", dir);
    command
        .arg(format!("--argocd-repo-server={}", dir.read("repo-server.address")))
        .arg(format!("--probe-addr={}", address(probe)))
        .arg(format!("--webhook-addr={}", address(webhook)))
        .arg("--metrics-addr=0");
    listening(command, dir, "applicationset-controller", probe)
}

/// The one binary is all of Argo CD's programs.
fn argocd(part: &str, dir: &Scratch) -> Command {
    // The repo-server calls it for each commit.
    program("git-verify-wrapper.sh");
    dir.write(format!("{part}/.keep"), "");
    let mut command = program("argocd");
    command
        .env("ARGOCD_BINARY_NAME", format!("argocd-{part}"))
        .env("ARGOCD_PLUGINSOCKFILEPATH", dir.path().join("sockets"))
        .env("ARGOCD_GPG_ENABLED", "false")
        .env("HOME", dir.path())
        .env("TMPDIR", dir.path().join(part));
    if part.ends_with("controller") {
        command.env("ARGOCD_FAKE_IN_CLUSTER", "true");
        command.env("KUBECONFIG", dir.path().join("kubeconfig"));
    }
    command
}

/// The Secret by which `tool` reaches `site`. It has the name of the site's context.
pub fn credentials(tool: Tool, site: &Site) -> Value {
    let name = site.cluster.context();
    let authority = STANDARD.encode(fs::read(site.cluster.certificate_authority()).unwrap());
    let mut kubeconfig = site.kubeconfig();
    let server = site.cluster.server_url();
    let (metadata, data) = match tool {
        Tool::ArgoCd => {
            let labels = json!({"argocd.argoproj.io/secret-type": "cluster"});
            let token = &kubeconfig["users"][0]["user"]["token"];
            let config = json!({"bearerToken": token, "tlsClientConfig": {"caData": authority}});
            (
                json!({"name": name, "namespace": "argocd", "labels": labels}),
                json!({"name": name, "server": server, "config": config.to_string()}),
            )
        }
        Tool::Flux => {
            kubeconfig["clusters"][0]["cluster"] =
                json!({"server": server, "certificate-authority-data": authority});
            (
                json!({"name": name, "namespace": "flux-system"}),
                json!({"value": kubeconfig.to_string()}),
            )
        }
    };
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
}

fn address(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

/// Starts a program, and waits until it listens on `port`.
fn listening(command: Command, dir: &Scratch, name: &str, port: u16) -> Server {
    let server = std::cell::RefCell::new(Server::spawn(command, dir.path(), name));
    until(&format!("{name} listens"), || {
        let log = dir.read(format!("{name}.log"));
        assert!(!server.borrow_mut().exited(), "{name} has ended:\n{log}");
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map_err(|_| log)
    });
    server.into_inner()
}
