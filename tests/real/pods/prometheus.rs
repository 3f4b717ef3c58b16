//! A real Prometheus, whose targets come from another pack.

use serde_json::{Value, json};

use super::eventually;
use super::images::Images;
use super::network::Network;
use super::node::Node;
use crate::support::integrations::{Page, append, edit};
use crate::support::{Scratch, example, repo};

const POD: &str = "prometheus-main-0 -n monitoring -c config-reloader";

#[test]
#[ignore = "needs real programs"]
fn prometheus_scrapes_each_app_that_brings_its_own_monitor() {
    let network = Network::new();
    let mut images = Images::new();
    // The release that conda-forge has. Debian's cannot find targets in Kubernetes.
    let server = repo().join(".tools/prometheus/bin/prometheus");
    let layers = images.with_programs(&[server.to_str().unwrap()]);
    images.add("prometheus:test", &layers, "prometheus");
    let node = Node::cluster(&network, "monitored", 1, &images);

    let project = example("monitored");
    project.write("resources/access.yaml", Page::named("packs/prometheus").yaml("access.yaml"));
    let on_this_node =
        "spec:\n  image: prometheus:test\n  version: v2.34.0\n  scrapeInterval: 2s\n";
    edit(&project, "resources/prometheus.yaml", "spec:\n", on_this_node);
    edit(&project, "resources/shop.yaml", "busybox:1.37.0", "tools:test");
    append(&project, "opless.yaml", "values: {prometheus: {reloaderImage: 'tools:test'}}\n");
    sync(&node, &project);
    eventually("shop is scraped", || scraped(&node) == ["shop"]);
    eventually("both containers have an id", || container(&node).matches("://").count() == 2);
    let first_start = container(&node);

    let blog = project.read("resources/shop.yaml").replace("shop", "blog");
    sync(&node, project.write("resources/blog.yaml", blog));
    // The kubelet looks at a ConfigMap once a minute, and whenever its pod changes.
    node.api.kubectl("annotate pod prometheus-main-0 -n monitoring example.com/touched=1");
    eventually("blog is scraped too", || scraped(&node) == ["blog", "shop"]);
    assert_eq!(container(&node), first_start, "Prometheus has not restarted");
    let config = ask(&node, "status/config")["yaml"].to_string();
    assert!(config.contains("prometheus_replica: prometheus-main-0"), "{config}");
    assert_eq!(ask(&node, "rules")["groups"].as_array().unwrap().len(), 2);
}

fn sync(node: &Node, project: &Scratch) {
    node.api.apply(&project.opless(&["render", "--strict"]).success().stdout);
}

/// Null while Prometheus does not answer.
fn ask(node: &Node, path: &str) -> Value {
    let run = node.api.exec(POD, &format!("wget -qO- 'http://127.0.0.1:9090/api/v1/{path}'"));
    serde_json::from_str(&run.stdout).unwrap_or(json!({}))["data"].clone()
}

/// The jobs that have given the metric that the example's apps serve.
fn scraped(node: &Node) -> Vec<String> {
    let answer = ask(node, "query?query=app_ready");
    let series = answer["result"].as_array().into_iter().flatten();
    let mut jobs: Vec<String> =
        series.map(|it| it["metric"]["job"].as_str().unwrap().into()).collect();
    jobs.sort();
    jobs
}

fn container(node: &Node) -> String {
    let ids = "jsonpath={.status.containerStatuses[*].containerID}";
    node.api.kubectl(&format!("get pod prometheus-main-0 -n monitoring -o {ids}"))
}
