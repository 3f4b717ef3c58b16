//! The example projects on a real API server.

use crate::support::cluster::Cluster;
use crate::support::integrations::edit;
use crate::support::{Scratch, example};

#[test]
#[ignore = "needs real programs"]
fn an_api_server_accepts_the_examples() {
    let cluster = Cluster::start();
    let tenant = example("tenant");
    let database = example("database");
    let apply = |project: &Scratch| {
        let manifests = project.opless(&["render"]).success().stdout;
        // A warning is an error too, so the pod must meet the Pod Security Standard of its Tenant.
        cluster
            .kubectl_with(&["apply", "--server-side", "--warnings-as-errors", "-f", "-"], manifests)
            .success();
    };
    apply(&tenant);
    cluster.opless(tenant.path(), &["drift"]).success();

    let fleet =
        example("fleet").opless(&["render", "--cluster", "prod-eu-1", "-o", "-"]).success().stdout;
    for team in ["blog", "maps"] {
        cluster.kubectl(&["create", "namespace", team]).success();
    }
    cluster
        .kubectl_with(
            &["apply", "--server-side", "--dry-run=server", "--warnings-as-errors", "-f", "-"],
            fleet,
        )
        .success();

    cluster.opless(database.path(), &["observe", "--strict"]).success();
    edit(&database, "resources/orders.yaml", "20Gi", "30720Mi");
    apply(&database);
    cluster.opless(database.path(), &["observe", "--strict"]).success();
    cluster.opless(database.path(), &["drift"]).success();

    // The server would refuse a new size, so the pack keeps the one that it observed.
    edit(&database, "resources/orders.yaml", "30720Mi", "50Gi");
    database.opless(&["check"]).success().says("keeps the storage that it was created with");
    apply(&database);
    let size = "jsonpath={.spec.volumeClaimTemplates[0].spec.resources.requests.storage}";
    assert_eq!(
        cluster
            .kubectl(&["get", "statefulset/orders", "-n", "retail", "-o", size])
            .success()
            .stdout,
        "30Gi"
    );
}
