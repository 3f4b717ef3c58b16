//! The updates that `check --base` refuses do harm on a real server, and the safe ways do none.

use crate::support::cluster::{Cluster, list};
use crate::support::{Run, Scratch, find};
use serde_json::{Value, json};

const DATA_PLANE: &str = "
apiVersion: gateway-operator.konghq.com/v1beta1
kind: DataPlane
metadata: {name: shop}
spec:
  deployment:
    replicas: 4
    podTemplateSpec: {spec: {containers: [{name: proxy, image: 'kong:3.8'}]}}";

fn check(old: &str, new: &str) -> Run {
    Scratch::new()
        .write("old.yaml", old)
        .write("new.yaml", new)
        .opless(&["check", "new.yaml", "--base", "old.yaml"])
}

fn sync(cluster: &Cluster, objects: &[Value]) -> Run {
    let args = ["apply", "--server-side", "--force-conflicts", "--field-manager=sync", "-f", "-"];
    cluster.kubectl_with(&args, list(objects))
}

#[test]
#[ignore = "needs real programs"]
fn each_safe_way_avoids_the_harm_that_is_refused() {
    let cluster = Cluster::start();
    an_autoscaler_takes_over(&cluster);
    a_node_port_moves(&cluster);
    a_strategy_changes(&cluster);
}

fn an_autoscaler_takes_over(cluster: &Cluster) {
    let replicas_after = |resource: &str| {
        let scratch = Scratch::new();
        let service = json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": "unrelated", "namespace": "default"},
        });
        scratch.write("shop.yaml", resource).write("facts.json", service.to_string());
        let rendered = scratch
            .opless(&["render", "shop.yaml", "--observed", "facts.json"])
            .success()
            .objects();
        sync(cluster, &[find(&rendered, "Deployment", "dataplane-shop").clone()]).success();
        cluster
            .kubectl(&["get", "deployment", "dataplane-shop", "-o", "jsonpath={.spec.replicas}"])
            .success()
            .stdout
    };
    let scaled = DATA_PLANE
        .replace("replicas: 4", "scaling: {horizontal: {minReplicas: 4, maxReplicas: 10}}");
    let refusal = check(DATA_PLANE, &scaled).exits(2).says("from 4 pods to 1").stderr;
    assert_eq!(replicas_after(DATA_PLANE), "4");
    assert_eq!(replicas_after(&scaled), "1");

    assert_eq!(replicas_after(DATA_PLANE), "4");
    let command = refusal.split('`').find(|part| part.starts_with("echo ")).unwrap();
    Run::of(cluster.program("sh").args(["-c", command])).success();
    let annotated = scaled
        .replace("name: shop", "name: shop, annotations: {opless.dev/replicas-handed-over: '4'}");
    check(DATA_PLANE, &annotated).success();
    assert_eq!(replicas_after(&annotated), "4");
}

fn a_node_port_moves(cluster: &Cluster) {
    let service = |name: &str, port: u16| {
        let spec = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
    };
    let first = [service("web", 30501)];
    let between = [service("web", 30502)];
    let last = [service("site", 30501)];
    sync(cluster, &first).success();
    check(&list(&first), &list(&last)).exits(2).says("Service default/web still has");
    sync(cluster, &last).exits(1).says("already allocated");
    for (old, new) in [(&first, &between), (&between, &last)] {
        check(&list(old), &list(new)).success();
        sync(cluster, new).success();
    }
}

fn a_strategy_changes(cluster: &Cluster) {
    let deployment = |strategy: Value| {
        let pod = json!({
            "metadata": {"labels": {"a": "b"}},
            "spec": {"containers": [{"name": "a", "image": "a"}]},
        });
        let spec =
            json!({"selector": {"matchLabels": {"a": "b"}}, "strategy": strategy, "template": pod});
        [json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "a"},
            "spec": spec,
        })]
    };
    let first = deployment(json!({}));
    let between =
        deployment(json!({"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}));
    let last = deployment(json!({"type": "Recreate"}));
    sync(cluster, &first).success();
    check(&list(&first), &list(&last)).exits(2).says("First state `rollingUpdate`");
    sync(cluster, &last).exits(1);
    for (old, new) in [(&first, &between), (&between, &last)] {
        check(&list(old), &list(new)).success();
        sync(cluster, new).success();
    }
}
