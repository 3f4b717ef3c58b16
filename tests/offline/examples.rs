//! The example projects pass their own cases, and do what their READMEs say.

use crate::support::integrations::edit;
use crate::support::{Scratch, example, find};
use serde_json::Value;

fn rendered(project: &Scratch) -> Vec<Value> {
    project.opless(&["render", "--strict"]).success().objects()
}

#[test]
fn each_example_passes_its_cases_and_a_strict_check() {
    for project in ["tenant", "database"].map(example) {
        project.opless(&["test"]).success();
        project.opless(&["check", "--strict"]).success();
    }
}

#[test]
fn the_apps_own_monitor_reaches_prometheus() {
    let project = example("monitored");
    project.opless(&["check", "--strict"]).success();
    let config = find(&rendered(&project), "ConfigMap", "prometheus-main-config")["data"].clone();
    assert!(config["prometheus.yaml"].as_str().unwrap().contains("serviceMonitor/retail/shop/0"));
}

#[test]
fn a_parameter_restarts_the_database_and_another_spelling_of_its_size_changes_nothing() {
    let project = example("database");
    let pod =
        |objects: &[Value]| find(objects, "StatefulSet", "orders")["spec"]["template"].clone();
    let before = rendered(&project);
    edit(&project, "resources/orders.yaml", "20Gi", "20480Mi");
    assert_eq!(rendered(&project), before);
    edit(&project, "resources/orders.yaml", "max_connections: 200", "max_connections: 300");
    assert_ne!(pod(&rendered(&project)), pod(&before));
}

#[test]
fn the_way_to_the_api_server_is_held_while_it_has_no_address() {
    let project = example("tenant");
    project.opless(&["render", "-o", "rendered"]).success();
    project.write("observed.yaml", project.read("fixtures/no-addresses/observed.yaml"));
    project
        .opless(&["render", "-o", "rendered"])
        .success()
        .says("payments/allow-api-server is held");
    assert!(
        project
            .read("rendered/local/payments/networkpolicy_allow-api-server.yaml")
            .contains("192.0.2.10/32")
    );
}
