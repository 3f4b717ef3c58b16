//! Argo CD's and Flux's ways with manifests: on a real API server, with `flux`, `sops` and Lua.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::integrations::*;
use crate::support::{Run, Scratch, files, find, objects};

const BUILD: &str =
    "flux build kustomization shop --path rendered/local --kustomization-file sync.yaml --dry-run";

fn flux_project(more: &str) -> Scratch {
    let scratch = project("");
    forget(&scratch, ".");
    append(&scratch, "opless.yaml", "output: rendered\n");
    scratch.write("sync.yaml", Page::named("flux").yaml("sync.yaml") + more);
    scratch
}

fn build(scratch: &Scratch) -> String {
    scratch.opless(&["render"]).success();
    sh(scratch.path(), BUILD).stdout
}

fn apply(cluster: &Cluster, manager: &str, manifests: &str) {
    let args =
        ["apply", "--server-side", "--force-conflicts", "--field-manager", manager, "-f", "-"];
    cluster.kubectl_with(&args, manifests).success();
}

/// What the server stores otherwise than it is written, a hook, and an object with a label that
/// Argo CD would set.
const AWKWARD: &str = r#"
apiVersion: v1
kind: Secret
metadata: {name: wrapped, namespace: retail, annotations: {opless.dev/plain: "true"}, labels: {app.kubernetes.io/instance: mine, team: mine, tier: a}}
data: {key: "aHVu\ndGVyMg==\n"}
---
apiVersion: v1
kind: Pod
metadata: {name: tolerant, namespace: retail}
spec:
  tolerations: [{key: spare, operator: Exists}]
  containers: [{name: a, image: a, resources: {requests: {cpu: 0.0001}}}]
"#;
const HOOK: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: retail, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
";

fn a_synced_cluster_has_no_drift(cluster: &Cluster) {
    let common = "  commonMetadata: {labels: {team: shop}, annotations: {note: hi}}\n";
    let scratch =
        flux_project(&format!("{common}  postBuild: {{substitute: {{DOMAIN: eu.example.com}}}}\n"));
    append(&scratch, "opless.yaml", "placeholders: {DOMAIN: example.com}\n");
    scratch
        .write("resources/awkward.yaml", AWKWARD)
        .write("resources/url.json", config_map("url", "www.${DOMAIN}"));
    apply(cluster, "kustomize-controller", &build(&scratch));
    let drift = || cluster.opless(scratch.path(), &["drift"]);
    drift().success();

    // A label that one object has lost in git, and an edit in the cluster, are still drift.
    edit(&scratch, "resources/awkward.yaml", ", tier: a", "");
    cluster.kubectl(&["scale", "deployment/shop", "-n", "retail", "--replicas=7"]).success();
    assert_eq!(
        drift().exits(1).stdout,
        "changed Secret retail/wrapped\n  metadata.labels.tier: rendered nothing, live \"a\"\n\
         changed Deployment retail/shop\n  spec.replicas: rendered 2, live 7\n"
    );
    apply(cluster, "kustomize-controller", &build(&scratch));
    cluster.kubectl(&["scale", "deployment/shop", "-n", "retail", "--replicas=7"]).success();
    append(&scratch, "opless.yaml", &Page::named("drift").yaml("In opless.yaml"));
    drift().success();
    cluster.kubectl_with(&["delete", "-f", "-"], build(&scratch)).success();

    // Argo CD tracks by label, and has deleted its hook.
    let scratch = project("");
    let mut manifests =
        scratch.write("resources/awkward.yaml", AWKWARD).opless(&["render"]).success().objects();
    manifests.iter_mut().for_each(|it| {
        it["metadata"]["labels"]["app.kubernetes.io/instance"] = "application".into()
    });
    let manifests = crate::support::cluster::list(&manifests);
    apply(cluster, "argocd-controller", &manifests);
    cluster.opless(scratch.write("resources/hook.yaml", HOOK).path(), &["drift"]).success();
    cluster.kubectl_with(&["delete", "-f", "-"], manifests).success();
}

fn a_target_namespace_is_named_and_the_folder_still_builds(cluster: &Cluster) {
    let scratch = flux_project("  targetNamespace: staging\n");
    sh(scratch.path(), "rm observed.yaml");
    let observe = || cluster.opless(scratch.path(), &["observe"]).success();
    observe();
    let first = build(&scratch);
    apply(cluster, "kustomize-controller", &first);
    observe();
    assert_eq!(build(&scratch), first);
    cluster
        .opless(scratch.path(), &["drift"])
        .exits(1)
        .says("`targetNamespace`")
        .says("`namespace: staging` in opless.yaml");

    append(&scratch, "opless.yaml", "namespace: staging\n");
    edit(&scratch, "resources/shop.yaml", "namespace: retail", "labels: {}");
    observe();
    scratch.opless(&["prune", "--now"]).success();
    apply(cluster, "kustomize-controller", &build(&scratch));
    cluster.opless(scratch.path(), &["drift"]).success();
}

fn the_warning_of_size_agrees_with_client_side_apply(cluster: &Cluster) {
    for (text, is_refused) in
        [("x".repeat(261_000), false), ("x".repeat(262_100), true), ("<".repeat(44_000), true)]
    {
        let scratch = project("");
        record(scratch.write("resources/large.json", config_map("large", &text)), ".");
        let run = scratch.opless(&["argocd", "generate"]);
        assert_eq!(run.stderr.contains("256 KiB"), is_refused);
        let applied = cluster.kubectl_with(&["apply", "--dry-run=server", "-f", "-"], &run.stdout);
        assert_eq!(applied.stderr.contains("Too long"), is_refused);
        cluster.dry_run(&run.objects()).success();
    }
}

#[test]
#[ignore = "needs real programs"]
fn what_argo_cd_and_flux_apply_is_understood() {
    let cluster = Cluster::start();
    for namespace in ["retail", "staging"] {
        cluster.kubectl(&["create", "namespace", namespace]).success();
    }
    a_synced_cluster_has_no_drift(&cluster);
    a_target_namespace_is_named_and_the_folder_still_builds(&cluster);
    the_warning_of_size_agrees_with_client_side_apply(&cluster);
}

#[test]
#[ignore = "needs real programs"]
fn a_sops_secret_gets_the_projects_namespace_and_is_refused_to_argo_cd() {
    let page = Page::named("flux");
    let scratch = flux_project("");
    append(&scratch, "opless.yaml", "namespace: retail\n");
    scratch.write(
        "secret.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: hunter2}\n",
    );
    let encrypt = page.blocks("bash").concat();
    sh(
        scratch.path(),
        &format!("age-keygen -o key; AGE_RECIPIENT=$(age-keygen -y key); {encrypt}"),
    );
    assert_eq!(
        scratch
            .opless(&["render", "--strict"])
            .success()
            .stderr
            .matches("retail/secret_db.yaml")
            .count(),
        1
    );

    // Flux decrypts what kustomize has built, and checks no MAC.
    let built = sh(scratch.path(), "kustomize build rendered/local").objects();
    scratch.write("built.json", find(&built, "Secret", "db").to_string());
    let secret =
        sh(scratch.path(), "SOPS_AGE_KEY_FILE=key sops decrypt --ignore-mac built.json").json();
    assert_eq!(
        (&secret["metadata"]["namespace"], &secret["stringData"]["password"]),
        (&json!("retail"), &json!("hunter2"))
    );

    let run = refuses(scratch.opless(&["argocd", "generate"]), "SOPS encrypted Secret retail/db");
    run.says("ExternalSecret");
    append(&scratch, "opless.yaml", "sync: {tool: argocd}\n");
    refuses(scratch.opless(&["render"]), "Argo CD does not decrypt it");
}

#[test]
#[ignore = "needs real programs"]
fn flux_builds_a_notice_only_during_a_wait_and_only_if_asked() {
    let page = Page::named("flux");
    let scratch = flux_project("");
    append(&scratch, "sync.yaml", &page.yaml("In the Kustomization's spec").replace('\n', "\n  "));
    let facts = scratch.read("observed.yaml");
    let before = build(&scratch);
    assert_eq!(build(scratch.write("observed.yaml", EMPTY_CLUSTER)), before);

    let folder = files(scratch.path().join("rendered"));
    append(&scratch, "opless.yaml", &page.yaml("In opless.yaml, to show waits"));
    append(&scratch, "opless.yaml", "removal: {limit: 0}\n");
    let waiting = objects(&build(&scratch));
    let notice = find(&waiting, "ConfigMap", "opless-waiting-shop");
    assert_eq!(notice["data"]["waiting"], "WebApp retail/shop: the Service has no address yet\n");
    assert!(
        notice["metadata"]["namespace"] == "retail"
            && notice["metadata"]["labels"]["opless.dev/waiting"] == "true"
    );
    assert_eq!((waiting.len(), files(scratch.path().join("rendered"))), (4, folder));
    scratch.opless(&["check"]).success();

    assert_eq!(build(scratch.write("observed.yaml", facts)), before);
}

/// `value` as a Lua expression.
fn lua(value: &Value) -> String {
    let fields: String = match value {
        Value::Object(map) => {
            map.iter().map(|(key, it)| format!("[{key:?}] = {},", lua(it))).collect()
        }
        Value::Array(items) => items.iter().map(|item| lua(item) + ",").collect(),
        scalar => return scalar.to_string(),
    };
    format!("{{{fields}}}")
}

#[test]
#[ignore = "needs real programs"]
fn the_health_check_holds_up_a_parent_only_for_what_opless_renders() {
    let patch = document(&shipped("deploy/argocd/health-patch.yaml"));
    let check = &patch["data"]["resource.customizations.health.argoproj.io_Application"];
    let scratch = Scratch::new();
    scratch.write("health.lua", check.as_str().unwrap());
    let passes = |object: &Value| {
        // As in Argo CD, the script has `obj` and no `string` library.
        let globals = format!("{{obj = {}, pairs = pairs, ipairs = ipairs}}", lua(object));
        let script = format!("print(setfenv(loadfile('health.lua'), {globals})().status)");
        Run::of(tool("lua", scratch.path()).args(["-e", &script])).success().stdout == "Healthy\n"
    };
    let plugin = document(&shipped("deploy/argocd/application.yaml"));
    let mut other = plugin.clone();
    other["spec"]["source"] = json!({"path": "rendered/local"});
    let mut folder = other.clone();
    folder["metadata"]["annotations"]["opless.dev/rendered"] = "true".into();
    let mut several = other.clone();
    several["spec"] = json!({"sources": [other["spec"]["source"], plugin["spec"]["source"]]});
    let mut hydrated = other.clone();
    hydrated["spec"] = json!({"sourceHydrator": {"drySource": plugin["spec"]["source"]}});
    let mut unit = plugin.clone();
    unit["metadata"]["labels"] = json!({opless_kubernetes::sync::UNIT_LABEL: "shop"});

    let status = |sync: &str, health: &str, kind: &str, name: &str| {
        let resources = json!([{"kind": kind, "name": name, "namespace": "argocd"}]);
        json!({"sync": {"status": sync}, "health": {"status": health}, "resources": resources})
    };
    // Each row has a status, and whether it passes for what opless renders, and for a unit.
    for (status, as_rendered, as_unit) in [
        (json!({}), false, false),
        (json!({"conditions": [{"type": "ComparisonError"}]}), false, true),
        (json!({"operationState": {"phase": "Running"}}), false, false),
        (json!({"operationState": {"phase": "Running", "retryCount": 1}}), false, true),
        (status("Synced", "Healthy", "ConfigMap", "opless-waiting"), true, true),
        (status("Synced", "Healthy", "ConfigMap", "opless-waiting-shop"), false, true),
        (status("Synced", "Degraded", "ConfigMap", "a"), false, true),
        (status("OutOfSync", "Healthy", "ConfigMap", "a"), false, false),
        (status("OutOfSync", "Healthy", "Application", "shop"), true, false),
    ] {
        let rendered = [&plugin, &folder, &several, &hydrated].map(|it| (it, as_rendered));
        for (object, expected) in rendered.into_iter().chain([(&unit, as_unit), (&other, true)]) {
            let mut object = object.clone();
            object["status"] = status.clone();
            assert_eq!(passes(&object), expected, "{object}");
        }
    }
}
