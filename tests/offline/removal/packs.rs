//! In the built-in packs and the examples, each address and NodePort is stood in for by its last
//! value.

use serde_json::json;

use super::*;
use crate::support::kamaji::tenant;
use crate::support::{example, objects, repo};

/// A project of one cluster, `local`, with `resources` and the shared fixtures that `files` names.
fn project(resources: &[Value], files: &[&str]) -> Scratch {
    let project = Scratch::new();
    let settings = "{apiVersion: opless.dev/v1, kind: Project, resources: [resources], observed: \
         [observed.yaml]}";
    project.write("opless.yaml", settings).write("resources/own.yaml", list(resources));
    for (index, file) in files.iter().enumerate() {
        project.write(
            format!("resources/{index}.yaml"),
            std::fs::read(repo().join("fixtures").join(file)).unwrap(),
        );
    }
    project
}

/// Syncs on `facts`, and observes a cluster that has `lapsed` in their place. Gives what renders
/// after `edit`.
#[track_caller]
fn after_lapse(
    project: &Scratch,
    facts: &str,
    lapsed: &str,
    field: &str,
    edit: [&str; 3],
) -> Vec<Value> {
    let rendered = || project.opless(&["render"]).success().objects();
    observe(project, &objects(facts), &[]);
    let before = rendered();
    observe(project, &objects(lapsed), &[]);
    assert_eq!(rendered(), before);
    project
        .opless(&["render", "--strict"])
        .exits(2)
        .says(&format!("rendered from the last known `{field}`"));
    super::edit(project, edit[0], edit[1], edit[2]);
    let run = project.opless(&["render"]).success();
    assert!(!run.stderr.contains("is held"), "{}", run.stderr);
    run.objects()
}

#[test]
fn a_control_plane_is_upgraded_while_its_load_balancer_has_no_address() {
    let tenant = tenant(json!({"controlPlane": {"service": {"serviceType": "LoadBalancer"}}}));
    let project = project(&[tenant], &["kamaji/_stores/default.yaml"]);
    let service = |ingress: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: acme, namespace: tenants}}, \
             status: {{loadBalancer: {{ingress: [{ingress}]}}}}}}"
        )
    };
    observe(&project, &objects(&service("")), &[]);
    let edit = ["resources/own.yaml", "v1.34.3", "v1.34.4"];
    let field = "status.loadBalancer.ingress";
    let rendered = after_lapse(&project, &service("{ip: 203.0.113.7}"), &service(""), field, edit);
    let pod = find(&rendered, "Deployment", "acme")["spec"]["template"]["spec"].to_string();
    assert!(
        pod.contains("kube-apiserver:v1.34.4") && pod.contains("--advertise-address=203.0.113.7"),
        "{pod}"
    );
}

fn client(connectivity: &str) -> Value {
    json!({
        "apiVersion": "worker.kubeslice.io/v1alpha1",
        "kind": "WorkerSliceGateway",
        "metadata": {"name": "red-b-a"},
        "spec": {
            "sliceName": "red",
            "gatewayHostType": "Client",
            "gatewayConnectivityType": connectivity,
            "localGatewayConfig": {"clusterName": "local"},
            "remoteGatewayConfig": {
                "clusterName": "local",
                "gatewayName": "red-a-b",
                "gatewaySubnet": "10.1.0.0/20",
            },
        },
    })
}

#[test]
fn a_gateway_keeps_dialling_the_last_address_of_a_node_or_a_load_balancer() {
    let node = "{apiVersion: v1, kind: Node, metadata: {name: one, labels: \
         {kubeslice.io/node-type: gateway}}, status: {addresses: [{type: InternalIP, address: \
         192.0.2.1}]}}";
    let other = "{apiVersion: v1, kind: Node, metadata: {name: two}}\n---\n{apiVersion: v1, kind: \
         Service, metadata: {name: dns}}";
    let edge = "{apiVersion: v1, kind: Service, metadata: {name: svc-red-gw-edge, namespace: \
         kubeslice-system}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}";
    for (connectivity, facts, lapsed, field) in [
        ("NodePort", node, other, "status.addresses"),
        ("LoadBalancer", edge, &edge.replace("{ip: 192.0.2.1}", ""), "status.loadBalancer.ingress"),
    ] {
        // The servers' Services lapse too, so the Deployments run on their last NodePorts.
        let servers = [0, 1].map(|it| {
            format!(
                "{{apiVersion: v1, kind: Service, metadata: {{name: svc-red-a-b-{it}-0, namespace: \
             kubeslice-system}}, spec: {{ports: [{{nodePort: 3000{it}}}]}}}}"
            )
        });
        let project = project(&[client(connectivity)], &[]);
        let facts = [facts, &servers[0], &servers[1]].join("\n---\n");
        let rendered = after_lapse(
            &project,
            &facts,
            lapsed,
            field,
            ["resources/own.yaml", r#""red""#, r#""red","gatewayProtocol":"TCP""#],
        );
        let pod =
            find(&rendered, "Deployment", "red-b-a-1-0")["spec"]["template"]["spec"].to_string();
        assert!(pod.contains("30001") && pod.to_lowercase().contains("tcp"), "{pod}");
        let addresses = find(&rendered, "ConfigMap", "red-a-b-addresses");
        assert_eq!(addresses["data"]["addresses"], "192.0.2.1\n");
    }
}

#[test]
fn an_edge_changes_its_protocol_while_the_server_services_are_gone() {
    let config = json!({
        "apiVersion": "worker.kubeslice.io/v1alpha1",
        "kind": "WorkerSliceConfig",
        "metadata": {"name": "red-a"},
        "spec": {
            "sliceName": "red",
            "sliceSubnet": "10.1.0.0/16",
            "clusterSubnetCIDR": "10.1.0.0/20",
            "sliceGatewayProvider": {"sliceGatewayServiceType": "LoadBalancer", "sliceGatewayProtocol": "UDP"},
        },
    });
    let dns = "{apiVersion: v1, kind: Service, metadata: {name: kubeslice-dns, namespace: \
         kubeslice-system}, spec: {clusterIP: 10.96.0.53}}";
    let server = "{apiVersion: v1, kind: Service, metadata: {name: server, namespace: \
         kubeslice-system, labels: {kubeslice.io/slice: red, kubeslice.io/slicegw: red-a-b}}, \
         spec: {ports: [{port: 11194, nodePort: 30001}]}}";
    let facts = format!("{dns}\n---\n{server}");
    let edit = ["resources/own.yaml", "UDP", "TCP"];
    let rendered = after_lapse(&project(&[config], &[]), &facts, dns, "spec.ports.nodePort", edit);
    let ports = &find(&rendered, "Service", "svc-red-gw-edge")["spec"]["ports"];
    assert_eq!(*ports, json!([{"name": "server", "port": 30001, "protocol": "TCP"}]));
}

#[test]
fn a_tenant_gets_an_edited_policy_while_the_api_server_has_no_addresses() {
    let project = example("tenant");
    let facts = project.read("observed.yaml");
    let lapsed = facts.replace("{addresses: [192.0.2.11]}, {addresses: [192.0.2.10]}", "");
    let edit = ["templates/tenant/api-server.yaml.j2", "protocol: TCP", "protocol: SCTP"];
    let rendered = after_lapse(&project, &facts, &lapsed, "endpoints", edit);
    let rule = &find(&rendered, "NetworkPolicy", "allow-api-server")["spec"]["egress"][0];
    assert_eq!(
        (&rule["to"][0]["ipBlock"]["cidr"], &rule["ports"][0]["protocol"]),
        (&json!("192.0.2.10/32"), &json!("SCTP"))
    );
}
