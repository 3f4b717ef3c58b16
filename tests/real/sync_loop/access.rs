//! Observing with the least rights, and with too few; a server that stops; watching.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{shop, sync};
use crate::support::cluster::{Cluster, list};
use crate::support::watcher::Watcher;
use crate::support::{Run, Scratch, command};

/// The App's Service as a NodePort, and a ConfigMap that is told the port and which Secret exists.
fn project(cluster: &Cluster) -> Scratch {
    let observes = "  - {apiVersion: v1, kind: Service, fields: [spec.ports.nodePort]}
  - {apiVersion: v1, kind: Secret, fields: [metadata.annotations]}
  - {apiVersion: absent.test/v1, kind: Thing}";
    let data = r#"port: "{{ observed.get("v1", "Service", "shop").spec.ports[0].nodePort | or_wait("no port") }}"
  key: "{{ observed.get("v1", "Secret", "key") is defined }}"
  thing: "{{ observed.get("absent.test/v1", "Thing", "t") is defined }}""#;
    let project = shop::project_reading(observes, data);
    cluster.kubectl(&["create", "namespace", "retail"]).success();
    cluster.apply(
        "{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"key\", \
         \"namespace\": \"retail\"}, \"data\": {\"a\": \"aHVudGVyMg==\"}}",
    );
    for _ in 0..2 {
        cluster.opless(project.path(), &["observe"]).success();
        sync(cluster, "shop", &project.opless(&["render"]).success().stdout);
    }
    project
}

/// A kubeconfig for a new service account that has only `role`.
fn account(cluster: &Cluster, dir: &Scratch, name: &str, mut role: Value) -> PathBuf {
    role["metadata"]["name"] = name.into();
    cluster.apply(list(&[role]));
    cluster.kubectl(&["create", "serviceaccount", name]).success();
    let binding = [format!("--clusterrole={name}"), format!("--serviceaccount=default:{name}")];
    cluster.kubectl(&["create", "clusterrolebinding", name, &binding[0], &binding[1]]).success();
    let token = cluster.kubectl(&["create", "token", name]).success().stdout;
    let server = json!({
        "server": cluster.server_url(),
        "certificate-authority": cluster.certificate_authority(),
    });
    let config = json!({
        "current-context": name,
        "clusters": [{"name": name, "cluster": server}],
        "users": [{"name": name, "user": {"token": token.trim()}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    });
    dir.write(name, config.to_string()).path().join(name)
}

fn set_port(cluster: &Cluster, port: u16) {
    let patch =
        json!([{"op": "replace", "path": "/spec/ports/0/nodePort", "value": port}]).to_string();
    cluster
        .kubectl(&["patch", "service/shop", "-n", "retail", "--type=json", "-p", &patch])
        .success();
}

#[test]
#[ignore = "needs real programs"]
fn the_printed_role_is_enough_and_a_failed_request_leaves_the_old_file() {
    let cluster = Cluster::start();
    let configs = Scratch::new();
    let project = project(&cluster);
    let before = project.read("observed.yaml");
    assert!(before.contains("name: key") && !before.contains("aHVudGVyMg"), "{before}");
    assert_eq!(super::get(&cluster, "retail", "configmap/facts")["data"]["thing"], "false");
    let role = project.opless(&["observe", "--rbac"]).success().objects().remove(0);
    let observe = |kubeconfig: &PathBuf| {
        Run::of(command(project.path()).env("KUBECONFIG", kubeconfig).arg("observe"))
    };

    // The lowest ports are never allocated while others are free.
    set_port(&cluster, 30001);
    for (index, request) in
        [(0, "/api/v1/namespaces/kube-system"), (1, "/api/v1/namespaces/retail/se")]
    {
        let mut less = role.clone();
        less["rules"].as_array_mut().unwrap().remove(index);
        observe(&account(&cluster, &configs, &format!("less-{index}"), less))
            .exits(2)
            .says(&format!("GET {request}"))
            .says("403 Forbidden");
        assert_eq!(project.read("observed.yaml"), before);
    }
    observe(&account(&cluster, &configs, "whole", role)).success().says("updated observed.yaml");
    let before = project.read("observed.yaml");

    // The server stops midway: a credential plugin whose token has always expired runs before each
    // request, and holds up the third.
    set_port(&cluster, 30002);
    let mut config: Value = serde_json::from_str(&configs.read("whole")).unwrap();
    let status = json!({
        "token": config["users"][0]["user"]["token"],
        "expirationTimestamp": "2000-01-01T00:00:00Z",
    });
    let credential = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": status,
    });
    let script = format!(
        "echo >> .calls; until test $(wc -l < .calls) -lt 6 -o -e .stopped; do touch \
         .midway; sleep 0.1; done; echo '{credential}'"
    );
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", script],
        "interactiveMode": "Never",
    });
    config["users"][0]["user"] = json!({"exec": exec});
    let kubeconfig = configs.write("plugin", config.to_string()).path().join("plugin");
    let run = std::thread::scope(|scope| {
        let running = scope.spawn(|| observe(&kubeconfig));
        while !project.path().join(".midway").exists() && !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        cluster.stop_apiserver();
        project.write(".stopped", "");
        running.join().unwrap()
    });
    let run = run.exits(2).says("GET /api").says("connection refused");
    assert!(
        !run.stderr.contains("kube-system"),
        "the server stopped before the first request: {run:?}"
    );
    assert_eq!(project.read("observed.yaml"), before);
}

#[test]
#[ignore = "needs real programs"]
fn watch_runs_its_command_once_for_each_real_change_and_survives_a_restart() {
    let cluster = Cluster::start();
    let configs = Scratch::new();
    let project = project(&cluster);
    let role = project.opless(&["observe", "--rbac"]).success().objects().remove(0);
    let mut opless = command(project.path());
    opless.env("KUBECONFIG", account(&cluster, &configs, "observer", role));
    let mut watcher = Watcher::start(opless, &project, "cp observed.yaml .seen", "3600");
    watcher.until("it watches", || watcher.log().contains("watching for changes"));
    project.write(".seen", "");
    let follows = |port: u16, runs: usize| {
        set_port(&cluster, port);
        watcher.until("the command sees the port", || {
            project.read(".seen").contains(&format!("nodePort: {port}"))
        });
        assert_eq!(watcher.runs(), runs, "{}", watcher.log());
    };
    follows(30001, 1);
    let before = project.read("observed.yaml");

    // Once the next port has arrived, these earlier changes have too. They must leave no trace.
    cluster
        .kubectl(&["create", "service", "nodeport", "other", "--tcp=80", "-n", "retail"])
        .success();
    cluster.kubectl(&["annotate", "service/shop", "note=hello", "-n", "retail"]).success();
    follows(30002, 2);
    assert_eq!(project.read("observed.yaml"), before.replace("nodePort: 30001", "nodePort: 30002"));

    cluster.restart_apiserver();
    follows(30003, 3);
    watcher.terminate();
    assert_eq!((watcher.exit_code(), watcher.runs()), (Some(0), 3));
}
