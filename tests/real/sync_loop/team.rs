//! A team that has rights in only its own namespaces.

use serde_json::json;

use super::set_address;
use crate::support::cluster::Cluster;
use crate::support::integrations::*;
use crate::support::{Run, command};

const ONLY: &str = "--only-namespaces=retail,sales";

#[test]
#[ignore = "needs real programs"]
fn a_team_can_observe_find_drift_and_adopt() {
    let cluster = Cluster::start();
    let project = project("");
    sh(project.path(), "rm -r observed.yaml opless-ledger");
    project.write("resources/cart.yaml", webapp("cart", "").replace("retail", "sales"));
    project.write(
        "resources/namespace.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: sales}}",
    );
    let roles = project.opless(&["observe", "--rbac", ONLY]).success();
    assert_eq!(names(&roles.objects()), ["Role/opless-observe"; 2]);
    cluster.ensure_namespaces(&roles.objects());
    cluster.apply(&roles.stdout);
    let bind = |namespace: &str, name: &str, role: &str| {
        cluster
            .kubectl(&["create", "rolebinding", name, "-n", namespace, role, "--user=team"])
            .success();
    };
    for namespace in ["retail", "sales"] {
        bind(namespace, "observe", "--role=opless-observe");
    }
    let mut kubeconfig = document(&std::fs::read_to_string(cluster.kubeconfig()).unwrap());
    kubeconfig["users"][0]["user"]["as"] = json!("team");
    project.write(".team", kubeconfig.to_string());
    let team =
        |args: &[&str]| Run::of(command(project.path()).env("KUBECONFIG", ".team").args(args));
    let sync = || {
        cluster.kubectl_with(
            &["apply", "--server-side", "-f", "-"],
            project.opless(&["render"]).success().stdout,
        )
    };

    team(&["observe"]).exits(2).says("--only-namespaces");
    team(&["observe", ONLY]).success();
    sync().success();
    set_address(&cluster, "shop", Some("203.0.113.7"));
    team(&["observe", ONLY]).success().says("1 resource waiting");
    // Drift and taking over need more kinds, but no more namespaces.
    team(&["drift", ONLY]).exits(2).says("`drift` and `adopt` list more kinds");
    for namespace in ["retail", "sales"] {
        cluster
            .kubectl(&["create", "role", "read", "-n", namespace, "--verb=list", "--resource=*.*"])
            .success();
        bind(namespace, "read", "--role=read");
    }
    team(&["drift", ONLY])
        .exits(1)
        .says("kind Namespace cannot be compared with cluster local: this account may not");
    sync().success();
    team(&["drift", ONLY]).success().says("no drift; 5 manifests compared");

    // The team holds what lost its fact, and sees all that an administrator does.
    set_address(&cluster, "shop", None);
    team(&["observe", ONLY]).success();
    assert!(project.opless(&["render"]).success().stdout.contains("203.0.113.7"));
    let snapshot = || document(&project.read("observed.yaml"));
    let mut own = snapshot();
    let id = own["clusterId"].as_str().unwrap().to_owned();
    edit(&project, "observed.yaml", &id, "retail/another");
    team(&["observe", ONLY]).exits(2).says("taken from another cluster");
    cluster.opless(project.path(), &["observe"]).success();
    own["clusterId"] = snapshot()["clusterId"].clone();
    assert_eq!(own, snapshot());
    team(&["observe", ONLY]).exits(2).says("by which the snapshot knows the cluster");
    team(&["observe", ONLY, "--replace"]).success();
    // It may be another cluster, so what the old one had is forgotten.
    own["clusterId"] = id.into();
    own.as_object_mut().unwrap().remove("lastKnown");
    assert_eq!(own, snapshot());

    team(&["adopt", "resources/shop.yaml", "--packs=templates", "--observed=observed.yaml", ONLY])
        .success();

    // What lies elsewhere is neither forgotten nor taken to be absent.
    let ledger = project.read("opless-ledger/local.txt");
    team(&["observe", "--only-namespaces=retail"]);
    assert_eq!(project.read("opless-ledger/local.txt"), ledger);
    project.write("resources/far.yaml", webapp("far", "").replace("retail", "far"));
    team(&["observe", ONLY]).exits(2).says("GET /api/v1/namespaces/far/services");
}
