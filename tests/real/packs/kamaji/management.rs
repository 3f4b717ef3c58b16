//! The pack against a real API server in the part of the management cluster.

use super::{MANAGEMENT, TENANT, tenant, text};
use crate::support::cluster::{Cluster, Options, list, stand_in_crd};
use crate::support::{Scratch, find};
use serde_json::{Value, json};

#[test]
#[ignore = "needs real programs"]
fn an_api_server_accepts_what_the_cases_render() {
    // The cases' DNS addresses all lie in these networks.
    let apiserver_args = vec!["--service-cluster-ip-range=10.96.0.0/16,fd00::/120".into()];
    let accepted = Cluster::start_with(Options { apiserver_args, ..Options::default() })
        .accepts_cases("kamaji");
    assert!(accepted > 200, "only {accepted} manifests reached the server");
}

#[test]
#[ignore = "needs real programs"]
fn observing_and_applying_reaches_a_fixed_point() {
    let cluster = Cluster::start();
    cluster.apply(list(
        &["Issuer", "Certificate", "CertificateRequest"]
            .map(|kind| stand_in_crd("cert-manager.io/v1", kind)),
    ));
    cluster
        .kubectl(&["wait", "--for=condition=Established", "crd", "--all", "--timeout=120s"])
        .success();
    cluster.kubectl(&["create", "namespace", "tenants"]).success();

    let dir = Scratch::new();
    let konnectivity =
        json!({"proxyPort": 31132, "proxyHost": "nodes.example.com", "serviceType": "NodePort"});
    let mut resource = tenant(json!({
        "controlPlane": {"service": {"serviceType": "LoadBalancer"}},
        "addons": {"konnectivity": konnectivity},
    }));
    dir.copy("fixtures/kamaji/_stores/default.yaml", "store.yaml");
    dir.write("tenant.json", resource.to_string());
    dir.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, observed: [observed.yaml]}",
    );
    let observe = || cluster.opless(dir.path(), &["observe"]).success();
    let round = || {
        observe();
        let run = dir.opless(&MANAGEMENT).success();
        cluster.kubectl_with(&["apply", "--server-side", "-f", "-"], &run.stdout).success();
        run
    };
    let patch = |what: &str, patch: Value| {
        let args = ["patch", "-n", "tenants", "--type=merge", "-p", &patch.to_string()];
        cluster.kubectl(&[&args[..], &Vec::from_iter(what.split(' '))].concat()).success();
    };

    let first = round().says("no load balancer address yet");
    assert!(first.objects().iter().all(|object| object["kind"] != "Deployment"));

    patch(
        "service/acme --subresource=status",
        json!({"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.7"}]}}}),
    );
    let request = super::ca_request("dGhlIENB");
    cluster.apply(request.to_string());
    let settled = round();
    assert!(settled.stdout.contains("--advertise-address=203.0.113.7"));
    assert_eq!(round().stdout, settled.stdout);
    let tenant = dir.opless(&[&TENANT[..], &["--strict"]].concat()).success().objects();
    assert!(
        text(&find(&tenant, "ConfigMap", "cluster-info")["data"]["kubeconfig"])
            .contains("dGhlIENB")
    );

    // The load balancer loses its address: the control plane stays as it is.
    patch(
        "service/acme --subresource=status",
        json!({"status": {"loadBalancer": {"ingress": null}}}),
    );
    assert_eq!(round().objects(), settled.objects());
    patch(
        "service/acme --subresource=status",
        json!({"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.7"}]}}}),
    );

    // What the pack reads only if the snapshot has it, `observe` does fetch.
    patch("certificate/acme-api-server-certificate", json!({"status": {"revision": 2}}));
    assert!(round().stdout.contains("api-server-certificate=2"));
    cluster
        .kubectl(&["create", "service", "nodeport", "web", "--tcp=80", "--node-port=31200"])
        .success();
    resource["spec"]["addons"]["konnectivity"]["proxyPort"] = json!(31200);
    resource["spec"]["kubernetes"]["version"] = json!("v1.36.0");
    dir.write("tenant.json", resource.to_string());
    observe();
    dir.opless(&MANAGEMENT)
        .exits(2)
        .says("held by Service default/web")
        .says("runs 1.34, and cannot skip");
}
