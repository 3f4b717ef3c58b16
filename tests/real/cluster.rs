//! The test cluster itself: a verdict that other tests take from it is a real API server's.

use crate::support::cluster::Cluster;
use serde_json::json;

#[test]
#[ignore = "needs real programs"]
fn the_cluster_judges_objects_and_keeps_them_across_a_restart() {
    let cluster = Cluster::start_with_controllers();
    let map = |name: &str| {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": "a"},
        })
    };
    let custom =
        json!({"apiVersion": "example.com/v1", "kind": "WebApp", "metadata": {"name": "shop"}});
    assert_eq!(cluster.dry_run(&[map("good"), custom]).success().stdout, "configmap/good\n");
    cluster.dry_run(&[map("good"), map("BAD")]).exits(1).says("metadata.name");

    cluster.apply(map("kept").to_string());
    cluster.stop_apiserver();
    cluster.kubectl(&["get", "--raw", "/readyz"]).exits(1);
    cluster.restart_apiserver();
    cluster.kubectl(&["get", "configmap", "kept", "-n", "a"]).success();
    cluster.kubectl(&["get", "configmap", "good", "-n", "a"]).exits(1).says("NotFound");
}
