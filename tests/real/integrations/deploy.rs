//! `deploy/` on a real API server, and the observer's script as the account that it makes there.

use crate::support::cluster::{Cluster, Server};
use crate::support::integrations::*;
use crate::support::{Run, Scratch, files, find, objects, repo};
use serde_json::json;
use std::time::{Duration, Instant};

/// The parts of Argo CD's repo-server that the patch relies on.
const REPO_SERVER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  selector: {matchLabels: {app: repo-server}}
  template:
    metadata: {labels: {app: repo-server}}
    spec:
      containers: [{name: argocd-repo-server, image: registry.example.com/argocd}]
      volumes: [{name: var-files, emptyDir: {}}, {name: plugins, emptyDir: {}}, {name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
";

#[track_caller]
fn eventually(what: &str, log: &dyn Fn() -> String, holds: &dyn Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}:\n{}", log());
        std::thread::sleep(Duration::from_millis(300));
    }
}

#[test]
#[ignore = "needs real programs"]
fn an_api_server_accepts_everything_of_a_built_in_kind() {
    let cluster = Cluster::start();
    let scratch = project("shop");
    scratch
        .copy("deploy/argocd/repo-server-patch.yaml", "repo-server-patch.yaml")
        .write("install.yaml", REPO_SERVER);
    scratch.copy("deploy/argocd/health-patch.yaml", "health-patch.yaml");
    Page::named("argocd").write(&scratch, &["kustomization.yaml"]);
    let mut all = sh(scratch.path(), "kustomize build").objects();
    assert!(find(&all, "ConfigMap", "argocd-cm")["data"].to_string().contains("opless-waiting-"));
    let pod = &find(&all, "Deployment", "argocd-repo-server")["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], "registry.example.com/argocd");
    assert_eq!(
        (pod["containers"].as_array().unwrap().len(), pod["volumes"].as_array().unwrap().len()),
        (2, 4)
    );

    for file in
        files(repo().join("deploy/observer")).iter().filter(|file| file.extension().is_some())
    {
        all.extend(objects(&std::fs::read_to_string(file).unwrap()));
    }
    // The plugin's own object, too.
    observe_dump(&scratch, "shop", &services(&[("other", "203.0.113.1")]));
    all.extend(
        sh(scratch.path().join("shop"), "ARGOCD_APP_NAME=team_shop opless argocd generate")
            .objects()
            .pop(),
    );
    // So that Pod Security judges the observer's pods, in a warning.
    cluster
        .kubectl_with(&["apply", "--server-side", "-f", "-"], shipped("deploy/observer/base.yaml"))
        .success();
    let run = cluster.dry_run(&all).success();
    assert_eq!((run.stdout.lines().count(), run.stderr.as_str()), (9, ""), "{run:?}");
}

#[test]
#[ignore = "needs real programs"]
fn the_observer_follows_cluster_and_branch_with_its_own_role() {
    let cluster = Cluster::start();
    let checkout = project("apps/shop");
    let page = Page::named("observer");
    // As in a cluster that is not the project's default, which takes the most flags.
    let command =
        document(&page.yaml("The container's command in the cluster w1"))["command"].clone();
    let command: Vec<String> = serde_json::from_value(command).unwrap();
    edit(
        &checkout,
        "apps/shop/opless.yaml",
        "observed: [observed.yaml]",
        "observed: [w1=w1.yaml]\noutput: rendered",
    );
    checkout.write("apps/shop/resources/shop.yaml", webapp("shop", "opless.dev/cluster: w1"));
    forget(&checkout, "apps/shop");
    let origin = Origin::of(&checkout);

    let admin = Scratch::new();
    admin
        .copy("deploy", "deploy")
        .copy(checkout.path().join("apps"), "apps")
        .write("identity", "a")
        .write("known_hosts", "b");
    Run::of(
        tool("sh", admin.path())
            .env("KUBECONFIG", cluster.kubeconfig())
            .args(["-ec", &page.script()]),
    )
    .success();
    let token =
        cluster.kubectl(&["create", "token", "opless-observer", "-n", "opless"]).success().stdout;
    let mut kubeconfig = document(&std::fs::read_to_string(cluster.kubeconfig()).unwrap());
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
    let account = admin.write("kubeconfig", kubeconfig.to_string()).path().join("kubeconfig");
    for denied in [["list", "secrets"], ["patch", "services"], ["list", "pods"]] {
        let run = Run::of(
            cluster
                .program("kubectl")
                .env("KUBECONFIG", &account)
                .args(["auth", "can-i", "-A"])
                .args(denied),
        );
        assert_eq!(run.stdout, "no\n");
    }
    let observer = || {
        let mut observer = origin.observer();
        observer.env("KUBECONFIG", &account).env("OPLESS_POLL", "1").env("TMPDIR", origin.0.path());
        observer
    };
    let file = |name: &str| origin.file(&format!("apps/shop/rendered/w1/retail/{name}.yaml"));

    // On a schedule.
    Run::of(observer().args(&command[2..])).success();
    assert_eq!(file("deployment_shop"), "");
    cluster.kubectl(&["create", "namespace", "retail"]).success();
    cluster.apply(file("service_shop"));
    Run::of(observer().args(&command[2..])).success();
    let commits = origin.authors().len();

    // As a watcher.
    let script = observer();
    let mut watcher = tool("sh", origin.0.path());
    watcher
        .envs(script.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("GIT_AUTHOR_NAME", "opless");
    watcher
        .args(["-c", "echo $$ > pid; exec sh \"$@\"", "sh"])
        .args(script.get_args())
        .args(&command[1..]);
    let mut watcher = Server::spawn(watcher, origin.0.path(), "watcher");
    let stop = Stop(&origin);
    let log = || origin.0.read("watcher.log");
    eventually("it watches", &log, &|| log().contains("watching"));
    assert_eq!(origin.authors().len(), commits);

    let status = r#"{"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.4"}]}}}"#;
    cluster
        .kubectl(&[
            "patch",
            "service",
            "shop",
            "-n",
            "retail",
            "--subresource=status",
            "-p",
            status,
        ])
        .success();
    eventually("the address arrives", &log, &|| file("deployment_shop").contains("203.0.113.4"));
    assert_eq!(origin.authors().len(), commits + 1);

    sh(checkout.path(), "git pull -q --ff-only origin main");
    checkout.write("apps/shop/resources/cart.yaml", webapp("cart", "opless.dev/cluster: w1"));
    sh(checkout.path(), "git add -A; git commit -qm cart; git push -q origin main");
    eventually("the new resource is rendered", &log, &|| !file("service_cart").is_empty());
    assert!(origin.file("apps/shop/w1.yaml").contains("name: cart") && !watcher.exited());

    drop(stop);
    assert!(
        !files(origin.0.path()).iter().any(|file| file.ends_with("opless.yaml")),
        "its clone is left"
    );
}

/// Ends the watcher as a kubelet would, so that it ends its own child, and waits until it has
/// cleaned up.
struct Stop<'a>(&'a Origin);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        let script =
            "kill $(cat pid); for second in $(seq 60); do ls -d tmp.* || break; sleep 1; done";
        Run::of(tool("sh", self.0.0.path()).args(["-c", script]));
    }
}
