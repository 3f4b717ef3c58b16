//! The loop against real API servers: observe, render, and kubectl's server-side apply with pruning
//! as the sync.

mod access;
mod fixtures;
mod fleet;
mod holding;
mod kubeconfig;
mod kubeslice;
mod team;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::support::cluster::Cluster;
use crate::support::{self, Run, Scratch, shop};
use serde_json::Value;

/// Applies `manifests` as the application `name`, and prunes what that had applied before and has
/// no more.
#[track_caller]
fn sync(cluster: &Cluster, name: &str, manifests: &str) -> Run {
    let mut kubectl = cluster.program("kubectl");
    kubectl.env("KUBECTL_APPLYSET", "true").args([
        "apply",
        "--server-side",
        "--force-conflicts",
        "--field-manager=sync",
    ]);
    kubectl.args([
        "--prune",
        &format!("--applyset=configmaps/{name}"),
        "-n",
        namespace_of(manifests).as_str(),
        "-f",
        "-",
    ]);
    Run::with_stdin(&mut kubectl, manifests).success()
}

/// kubectl wants an application's objects in the namespace of its parent.
fn namespace_of(manifests: &str) -> String {
    support::objects(manifests)[0]["metadata"]["namespace"]
        .as_str()
        .expect("the manifest has a namespace")
        .to_owned()
}

#[track_caller]
fn get(cluster: &Cluster, namespace: &str, object: &str) -> Value {
    cluster.kubectl(&["get", object, "-n", namespace, "-o", "json"]).success().json()
}

/// Every file of the project, with its content.
fn contents(project: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    support::files(project.path())
        .into_iter()
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

/// Sets or removes the load balancer address of a Service in `retail`.
fn set_address(cluster: &Cluster, service: &str, address: Option<&str>) {
    let status = serde_json::json!({"status": {"loadBalancer": {"ingress": address.map(|ip| [serde_json::json!({"ip": ip})])}}});
    let patch = status.to_string();
    cluster
        .kubectl(&[
            "patch",
            "service",
            service,
            "-n",
            "retail",
            "--subresource=status",
            "--type=merge",
            "-p",
            &patch,
        ])
        .success();
}
