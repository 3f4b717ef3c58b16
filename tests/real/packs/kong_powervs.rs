//! The `kong` and `powervs` packs against real programs: an API server, and Python for
//! `scripts/powervs-snapshot`. What the packs render is checked by their cases in `fixtures/`.

use crate::support::cluster::Cluster;
use crate::support::{Run, Scratch, find, program, repo};
use serde_json::{Value, json};

const NETWORK: &str = "DHCPSERVERprod_Private";
const PROJECT: &str = "\
apiVersion: opless.dev/v1
kind: Project
resources: [cluster.yaml]
observed: [observed.yaml, workspace.json]
";
const NOT_LIVE: &str = "\
apiVersion: opless.dev/v1
kind: Snapshot
covers: [{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: IBMPowerVSCluster}]
items: []
";

/// A project whose cluster wants the DHCP server `prod`, in the workspace named `main`.
fn project() -> Scratch {
    let dir = Scratch::new();
    dir.copy("fixtures/powervs/flat-workspace-by-name/cluster.yaml", "cluster.yaml")
        .write("opless.yaml", PROJECT);
    dir
}

fn script(dir: &Scratch, args: &[&str]) -> Run {
    Run::of(
        program("python3")
            .current_dir(dir.path())
            .arg(repo().join("scripts/powervs-snapshot"))
            .args(args),
    )
}

/// Runs the script on the two replies, to write `workspace.json`.
fn export(dir: &Scratch, dhcp: impl ToString, networks: impl ToString) -> Run {
    dir.write("dhcp.json", dhcp.to_string()).write("networks.json", networks.to_string());
    script(
        dir,
        &[
            "--id=ws1",
            "--name=main",
            "--zone=dal10",
            "dhcp.json",
            "networks.json",
            "-o",
            "workspace.json",
        ],
    )
}

fn server(status: &str) -> Value {
    json!({
        "id": "d1",
        "status": status,
        "network": {"id": "n1", "name": NETWORK, "networkInterfaceID": "i1"},
    })
}

fn networks() -> Value {
    json!({"networks": [
        {"networkID": "n1", "name": NETWORK, "type": "vlan", "vlanID": 100},
        {"networkID": "n2", "name": "static", "type": "vlan", "vlanID": 200},
    ]})
}

/// The verdict's data, and the IBMPowerVSCluster if it is rendered.
#[track_caller]
fn render(dir: &Scratch) -> (Value, Option<Value>) {
    let objects = dir.opless(&["render", "--allow-prune"]).success().objects();
    let verdict = find(&objects, "ConfigMap", "prod-network")["data"].clone();
    (verdict, objects.into_iter().find(|object| object["kind"] == "IBMPowerVSCluster"))
}

#[test]
#[ignore = "needs real programs"]
fn the_pages_first_commands_work_with_no_checkout_and_no_export() {
    let dir = project();
    let page = std::fs::read_to_string(repo().join("docs/packs/powervs.md")).unwrap();
    let copy = page.lines().find(|line| line.starts_with("opless new")).unwrap();
    Run::of(program("sh").current_dir(dir.path()).args(["-c", copy])).success();
    let observe = || {
        dir.opless_with(
            &["observe", "--from", "-"],
            "{apiVersion: v1, kind: Namespace, metadata: {name: a}}",
        )
    };
    observe().success().says("created observed.yaml");
    observe().exits(2).says("workspace.json");
    Run::of(program("python3").current_dir(dir.path()).args([
        "powervs-snapshot",
        "--none",
        "-o",
        "workspace.json",
    ]))
    .success();
    observe().success();
}

#[test]
#[ignore = "needs real programs"]
fn the_scripts_output_decides_the_render() {
    let dir = project();
    dir.write("observed.yaml", NOT_LIVE);

    script(&dir, &["--none", "-o", "workspace.json"]).success();
    let (verdict, cluster) = render(&dir);
    assert_eq!((&verdict["decision"], cluster.is_some()), (&json!("create"), true));

    for network in [json!(null), json!({"id": null, "name": null}), json!({"id": "", "name": ""})] {
        export(
            &dir,
            json!([{"id": "d1", "status": "BUILD", "network": network}]),
            json!({"networks": []}),
        )
        .success();
        let (verdict, cluster) = render(&dir);
        assert_eq!((&verdict["decision"], cluster), (&json!("wait"), None));
    }

    export(&dir, json!([server("ACTIVE")]), networks()).success();
    let (verdict, cluster) = render(&dir);
    assert_eq!(
        ["decision", "workspaceID", "networkID"].map(|key| &verdict[key]),
        ["reuse", "ws1", "n1"]
    );
    assert!(cluster.is_some());

    export(&dir, json!([server("ERROR")]), networks()).success();
    assert_eq!(
        dir.opless(&["render"]).exits(2).says("DHCP server d1 is in state ERROR").stdout,
        ""
    );
}

#[test]
#[ignore = "needs real programs"]
fn the_script_writes_the_same_bytes_for_the_same_facts() {
    let dir = Scratch::new();
    let building = json!({"id": "d2", "status": "BUILD"});
    export(&dir, json!([server("ACTIVE"), building]), networks()).success();
    let first = dir.read("workspace.json");

    let reordered = json!({"networks": [{"networkID": "n2", "name": "static"}, {"networkID": "n1", "name": NETWORK}]});
    export(&dir, json!([building, server("ACTIVE")]), reordered).success();
    assert_eq!(dir.read("workspace.json"), first);

    let printed =
        script(&dir, &["--id=ws1", "--name=main", "--zone=dal10", "dhcp.json", "networks.json"])
            .success();
    assert_eq!(printed.stdout, first);
}

#[test]
#[ignore = "needs real programs"]
fn the_script_never_reads_a_bad_reply_as_an_empty_list() {
    let dir = Scratch::new();
    dir.write("workspace.json", "earlier");
    let error = r#"{"error": "Unauthorized"}"#;
    let none = r#"{"networks": []}"#;
    for (dhcp, networks, message) in [
        ("", none, "dhcp.json is not JSON"),
        ("[]", r#"{"networks": ["#, "networks.json is not JSON"),
        (error, none, "dhcp.json is not a reply to GET /services/dhcp"),
        ("[]", error, "networks.json is not a reply to GET /networks"),
        (none, "[]", "dhcp.json is not a reply"),
        (r#"[{"id": "d1"}]"#, none, "server 1 has no `status`"),
        ("[7]", none, "server 1 has no `id`"),
        ("[]", r#"{"networks": [{"name": "a"}]}"#, "network 1 has no `networkID`"),
        (
            "[]",
            r#"{"networks": [{"networkID": "n1"}, {"networkID": "n1"}]}"#,
            "lists the id n1 twice",
        ),
    ] {
        export(&dir, dhcp, networks).exits(2).says(message);
        assert_eq!(dir.read("workspace.json"), "earlier");
    }
    script(&dir, &["--id=", "--name=main", "--zone=dal10", "dhcp.json", "networks.json"])
        .exits(2)
        .says("empty: --id");
    script(&dir, &["--none", "--id=ws1"]).exits(2).says("--none takes no workspace");
}

#[test]
#[ignore = "needs real programs"]
fn an_api_server_accepts_what_the_cases_render() {
    let cluster = Cluster::start();
    for group in ["kong", "powervs"] {
        let accepted = cluster.accepts_cases(group);
        assert!(accepted >= 20, "only {accepted} manifests of {group} reached the server");
    }
}

/// Serves one of the three versions that the pack knows, as a provider's release serves only some.
const STAND_IN_CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ibmpowervsclusters.infrastructure.cluster.x-k8s.io}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: IBMPowerVSCluster, plural: ibmpowervsclusters}
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

#[test]
#[ignore = "needs real programs"]
fn a_live_cluster_is_never_withdrawn() {
    let api = Cluster::start();
    api.apply(STAND_IN_CRD);
    api.kubectl(&["wait", "--for=condition=Established", "crd", "--all", "--timeout=120s"])
        .success();
    let dir = project();
    let round = |dhcp: Value, networks: Value| {
        export(&dir, dhcp, networks).success();
        api.opless(dir.path(), &["observe"]).success();
        let (verdict, cluster) = render(&dir);
        (verdict["decision"].as_str().expect("a decision").to_owned(), cluster)
    };
    let nameless =
        || json!([{"id": "d1", "status": "BUILD", "network": {"id": null, "name": null}}]);

    assert_eq!(round(nameless(), json!({"networks": []})), ("wait".into(), None));
    let (decision, first) = round(json!([]), json!({"networks": []}));
    assert_eq!(decision, "create");
    api.apply(first.as_ref().expect("the cluster is rendered").to_string());

    assert_eq!(round(nameless(), json!({"networks": []})), ("wait".into(), first.clone()));
    assert_eq!(round(json!([server("ACTIVE")]), networks()), ("reuse".into(), first.clone()));

    let ids = json!({"status": {"serviceInstance": {"id": "ws1"}, "network": {"id": "n1"}, "dhcpServer": {"id": "d1"}}});
    api.kubectl(&[
        "patch",
        "ibmpowervscluster/prod",
        "--subresource=status",
        "--type=merge",
        "-p",
        &ids.to_string(),
    ])
    .success();
    assert_eq!(round(json!([server("ERROR")]), networks()), ("error".into(), first.clone()));
    // Only the stored id tells this from a workspace in which to create a server.
    assert_eq!(round(json!([]), json!({"networks": []})), ("error".into(), first));
}
