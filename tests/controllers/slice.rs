//! The slice of `tests/real/pods`, with Flux as the only thing that applies its manifests.

use serde_json::json;

use crate::harness::{Controllers, SyncObject, Tool, Way};
use crate::pods::kubeslice::Slice;
use crate::pods::network::Network;
use crate::support::integrations::sh;
use crate::support::{Run, Scratch};

#[test]
fn traffic_returns_with_only_flux_applying() {
    let network = Network::new();
    join(&network);
    let controllers = Controllers::start(Tool::Flux);
    let checkout = Scratch::new();
    checkout.write("README", "Only the output folder is pushed.");
    let repo = controllers.publish("slice", checkout);
    let push = |slice: &Slice| {
        let rendered = slice.project.path().join("rendered");
        repo.git(&format!("rm -rf rendered; cp -r {rendered:?} ."));
        if !repo.git("git status --porcelain").is_empty() {
            repo.push("Follow the clusters");
        }
    };
    let slice = Slice::start(&network, &push);

    for node in slice.nodes() {
        let kubeconfig = node.api.kubectl("config view --flatten");
        controllers.home.api.apply(&json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": node.name, "namespace": "flux-system"},
            "stringData": {"value": kubeconfig},
        }));
        let home = &controllers.home;
        let mut sync = SyncObject::new(&controllers, Way::Flux, node.name, &repo, node.name, home);
        sync.manifest["spec"]["kubeConfig"] = json!({"secretRef": {"name": node.name}});
        sync.manifest["spec"]["interval"] = "10s".into();
        sync.apply();
    }
    slice.play();

    for node in slice.nodes() {
        let managers = "{.items[*].metadata.managedFields[?(@.operation==\"Apply\")].manager}";
        let selection = "deployments,services,configmaps -A -l opless.dev/pack";
        let managers = node.api.kubectl(&format!("get {selection} -o jsonpath={managers}"));
        assert!(managers.split(' ').all(|it| it == "kustomize-controller"), "{managers}");
    }
}

/// Links the nodes' network to that of `scripts/test-controllers`, where Flux runs.
fn join(network: &Network) {
    let links = sh("/", "ip -oneline link show").stdout;
    assert!(!links.contains("link/ether"), "run this with scripts/test-controllers:\n{links}");
    let script = format!(
        "ip link add nodes up type veth peer name flux netns {}
         ip address add 192.0.2.253/24 dev nodes",
        network.namespace()
    );
    sh("/", &script);
    Run::of(network.program("ip").args(["link", "set", "flux", "master", "lan", "up"])).success();
}
