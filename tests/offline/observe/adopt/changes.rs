//! Every change is a hazard until it is accepted, or kept with a patch.

use serde_json::{Value, json};

use super::{
    JSON, NONE, adopt, adopt_in, all_hazards, applied_by, config, deployment, fields, live, object,
    project, service, web, with,
};
use crate::support::integrations::append;

const CONTAINER: &str = "spec/template/spec/containers/0";
const WEB: &str = "spec.template.spec.containers[name=web]";

fn web_with(field: &str, value: &str) -> Value {
    with(web(), &format!("{CONTAINER}/{field}"), value)
}

fn limited(memory: &str) -> Value {
    web_with("resources", &format!("{{limits: {{memory: {memory}}}}}"))
}

#[test]
fn a_change_shows_both_values_and_passes_only_by_its_name() {
    let cluster = [live(limited("2Gi"), "")];
    let run = |flags: &[&str]| adopt(&[limited("1Gi")], &cluster, flags);
    let field = format!("{WEB}.resources.limits.memory");
    let report = run(&[]).exits(1).stdout;
    let line = format!("hazard (change): Deployment a/web: {field}: \"2Gi\" → \"1Gi\"\n");
    assert!(report.contains(&line), "{report}");
    assert!(report.ends_with(&format!("  --accept 'Deployment/a/web:{field}'\n")), "{report}");
    let hazard = &run(JSON).json()["hazards"][0];
    assert_eq!([&hazard["old"], &hazard["new"], &hazard["field"]], ["2Gi", "1Gi", &field]);

    for name in ["deployments/web", "Deployment/a/web:spec.template", &format!("*:{field}")] {
        run(&["--accept", name]).success();
    }
    for name in ["Deployment/b/web", "Service/web", "Deployment/web:spec.temp", "*:metadata"] {
        run(&["--accept", name]).exits(1).says("passes no hazard");
    }
    for name in ["web", "*", "Deployment/", "a/b/c/d"] {
        run(&["--accept", name]).exits(2).says("is not KIND/[NAMESPACE/]NAME[:FIELD]");
    }
    adopt(&[limited("2048Mi")], &cluster, &[]).success();
}

#[test]
fn a_name_may_hold_a_colon() {
    let role = |verb: &str| {
        object(&format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: 'a:b'}}, \
             rules: [{{nonResourceURLs: [/a], verbs: [{verb}]}}]}}"
        ))
    };
    for name in ["ClusterRole/a:b", "ClusterRole/a:b:rules"] {
        adopt(&[role("post")], &[live(role("get"), "")], &["--accept", name]).success();
    }
}

#[test]
fn a_built_in_kind_is_told_from_a_custom_one_of_its_name() {
    let custom = |value: u8| {
        let metadata = json!({"name": "c", "namespace": "a"});
        json!({"apiVersion": "a.test/v1", "kind": "ConfigMap", "metadata": metadata, "data": {"b": value}})
    };
    let manifests = [config("c", json!({"a": "2"})), custom(2)];
    let cluster = [live(config("c", json!({"a": "1"})), ""), live(custom(1), "")];
    adopt(&manifests, &cluster, &["--accept", "ConfigMap/c"]).exits(1);
    patches(&manifests, &cluster, &[]);
}

#[test]
fn an_object_that_each_sync_makes_anew_is_a_hazard_with_no_change() {
    let options = "{argocd.argoproj.io/sync-options: 'Force=true,Replace=true'}";
    let forced = with(web(), "metadata/annotations", options);
    let run = adopt(std::slice::from_ref(&forced), &[live(forced.clone(), "")], JSON);
    assert_eq!(all_hazards(&run), ["new Deployment/web"]);
}

#[test]
fn a_change_that_many_objects_share_is_shown_once() {
    let maps = |value: &str| ["x", "y", "z"].map(|name| config(name, json!({"a": value})));
    let mut cluster = maps("1").map(|map| live(map, "")).to_vec();
    let report = adopt(&maps("2"), &cluster, &[]).exits(1).stdout;
    let group = "hazard (change): 3 objects: data.a: \"1\" → \"2\"\n  \
                 in: ConfigMap a/x, ConfigMap a/y, ConfigMap a/z\n";
    assert!(
        report.contains(group) && report.ends_with("add:\n  --accept '*:data.a'\n"),
        "{report}"
    );

    // That flag would also pass another change of the field.
    cluster.push(live(config("w", json!({"a": "9"})), ""));
    let manifests = [&maps("2")[..], &[config("w", json!({"a": "2"}))]].concat();
    let report = adopt(&manifests, &cluster, &[]).stdout;
    assert!(report.contains("--accept ConfigMap/a/x:data.a") && !report.contains('*'), "{report}");
}

#[test]
fn the_script_arranges_no_removal_that_is_not_accepted() {
    let cluster = [live(web_with("workingDir", "/data"), "")];
    let run = |flags: &[&str]| adopt(&[web()], &cluster, flags);
    assert_eq!(all_hazards(&run(JSON)), ["change Deployment/web"]);
    assert!(!run(&["--format", "script"]).stdout.contains("if object '"));
    let accept = ["--accept", "Deployment/web"];
    assert_eq!(all_hazards(&run(&[&accept, JSON].concat())), ["fields Deployment/web"]);
    assert!(run(&[&accept[..], &["--format", "script"]].concat()).stdout.contains("if object '"));
}

#[test]
fn only_an_inert_object_or_one_in_an_empty_namespace_may_be_new() {
    let policy = |namespace: &str| {
        object(&format!(
            "{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, \
             metadata: {{name: p, namespace: {namespace}}}, spec: {{podSelector: {{}}}}}}"
        ))
    };
    let in_namespace = |kind: &str, namespace: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "x", "namespace": namespace}});
    let cluster = [
        in_namespace("Pod", "pods"),
        in_namespace("PersistentVolumeClaim", "claims"),
        in_namespace("ConfigMap", "empty"),
        with(policy("other"), "metadata/name", "x"),
    ];
    let found =
        |manifest: Value, cluster: &[Value]| all_hazards(&adopt(&[manifest], cluster, JSON));
    for namespace in ["pods", "claims", "not-in-the-dump"] {
        assert_eq!(found(policy(namespace), &cluster), ["new NetworkPolicy/p"], "{namespace}");
    }
    assert_eq!(found(policy("empty"), &cluster), NONE);
    assert_eq!(found(policy("empty"), &cluster[1..]), ["new NetworkPolicy/p"]);
    assert_eq!(found(in_namespace("ConfigMap", "pods"), &cluster), NONE);
    adopt(&[policy("pods")], &cluster, &["--accept", "NetworkPolicy/p"]).success();
}

#[test]
fn adding_a_marker_is_harmless_and_taking_one_away_is_not() {
    let marks = "{kustomize.toolkit.fluxcd.io/prune: disabled, opless.dev/plain: 'true'}";
    let plain = config("c", json!({"a": "1"}));
    let marked = with(plain.clone(), "metadata/annotations", marks);
    adopt(std::slice::from_ref(&marked), &[live(plain.clone(), "")], &[]).success();

    let mut object = applied_by("kustomize-controller", marked.clone(), "");
    object["metadata"]["managedFields"][0]["fieldsV1"]["f:metadata"] = fields(&marked["metadata"]);
    assert_eq!(all_hazards(&adopt(&[plain], &[object], JSON)), ["change ConfigMap/c"]);
}

#[test]
fn each_tool_removes_the_fields_of_the_managers_that_it_takes_over() {
    let edited_by = |manager: &str, operation: &str| {
        let mut map = applied_by("kubectl", config("c", json!({"a": "1"})), "");
        map["data"]["b"] = "2".into();
        map["metadata"]["managedFields"].as_array_mut().unwrap().push(json!({
            "manager": manager,
            "operation": operation,
            "apiVersion": "v1",
            "fieldsV1": {"f:data": {"f:b": {}}},
        }));
        map
    };
    for (manager, operation, removed_under) in [
        ("kubectl-patch", "Update", &["flux", ""][..]),
        ("kubectl-client-side-apply", "Update", &["flux", "argocd", ""]),
        ("argocd-controller", "Apply", &["argocd", ""]),
        ("kustomize-controller", "Apply", &["flux", ""]),
        ("injector", "Update", &[]),
    ] {
        for tool in ["flux", "argocd", ""] {
            let settings =
                if tool.is_empty() { String::new() } else { format!("sync: {{tool: {tool}}}") };
            let project = project(&[config("c", json!({"a": "1"}))], &settings);
            let found = all_hazards(&adopt_in(&project, &[edited_by(manager, operation)], JSON));
            let is_removed = found == ["data ConfigMap/c", "change ConfigMap/c"];
            assert!(is_removed || found.is_empty(), "{found:?}");
            assert_eq!(is_removed, removed_under.contains(&tool), "{manager} under {tool:?}");
        }
    }
    let report =
        adopt(&[config("c", json!({"a": "1"}))], &[edited_by("kubectl-set", "Update")], &[]);
    assert!(report.stdout.contains("data.b: \"2\" → nothing, under Flux\n"), "{report:?}");
}

#[test]
fn a_sync_that_fails_beside_an_old_field_cannot_be_accepted() {
    let manifest = web_with("resources", "{requests: {memory: 256Mi}}");
    let run = adopt(&[manifest], &[live(limited("128Mi"), "")], &["--accept", "Deployment/web"]);
    let report = run.exits(1).stdout;
    assert!(report.contains("cannot be updated") && report.contains("above its limit"), "{report}");
}

#[test]
fn a_custom_resource_loses_what_a_replaced_list_had() {
    let route = |rule: &str| {
        object(&format!(
            "{{apiVersion: a.test/v1, kind: Route, metadata: {{name: r, namespace: a}}, \
             spec: {{rules: [{{{rule}}}]}}}}"
        ))
    };
    let cluster = [live(route("to: web, login: required"), "")];
    let report = adopt(&[route("to: web")], &cluster, &[]).exits(1).stdout;
    assert!(report.contains("spec.rules[0].login: \"required\" → nothing"), "{report}");
}

#[test]
fn a_value_that_only_the_sync_tool_learns_may_change() {
    let project = project(&[web_with("image", "'web:${TAG}'")], "placeholders: {TAG: '1'}");
    let cluster = [live(web(), "")];
    let report = adopt_in(&project, &cluster, &[]).exits(1).stdout;
    assert!(report.contains("if the sync tool makes another value of that"), "{report}");
    assert_eq!(adopt_in(&project, &cluster, &["--format", "patches"]).stdout, "");
}

#[test]
fn an_output_folder_must_hold_what_was_judged() {
    let project = project(&[limited("1Gi")], "output: out");
    let cluster = [live(limited("2Gi"), "")];
    project.opless(&["render"]).success();
    append(&project, "opless.yaml", &adopt_in(&project, &cluster, &["--format", "patches"]).stdout);
    assert_eq!(all_hazards(&adopt_in(&project, &cluster, JSON)), ["unread /"]);
    project.opless(&["render"]).success();
    adopt_in(&project, &cluster, &[]).success();
}

/// Asserts that the printed patches leave no hazard, and gives them.
#[track_caller]
fn patches(manifests: &[Value], cluster: &[Value], flags: &[&str]) -> Value {
    let project = project(manifests, "");
    let printed = adopt_in(&project, cluster, &[flags, &["--format", "patches"]].concat()).stdout;
    append(&project, "opless.yaml", &printed);
    adopt_in(&project, cluster, flags).success();
    serde_yaml::from_str::<Value>(&printed).unwrap()["patches"].take()
}

#[test]
fn the_patches_keep_each_live_value_that_is_not_accepted() {
    let manifests = [with(limited("1Gi"), "spec/replicas", "2")];
    let cluster = [live(with(limited("2Gi"), "spec/replicas", "1"), "")];
    let container = json!({"name": "web", "resources": {"limits": {"memory": "2Gi"}}});
    assert_eq!(
        patches(&manifests, &cluster, &["--accept", "Deployment/web:spec.replicas"]),
        json!([{
            "target": {"kind": "Deployment", "namespace": "a", "name": "web"},
            "patch": {"spec": {"template": {"spec": {"containers": [container]}}}},
        }])
    );

    let env = |names: &str| {
        let variables = names.chars().map(|name| format!("{{name: {name}, value: v}}"));
        web_with("env", &format!("[{}]", Vec::from_iter(variables).join(", ")))
    };
    let key = "[{name: A, valueFrom: {configMapKeyRef: {name: c, key: k, optional: true}}}]";
    for (now, then) in [
        (env("ABC"), env("AC")),
        (env("AB"), env("BA")),
        (env("A"), env("AB")),
        (env("A"), web_with("env", key)),
        (web_with("env", key), web_with("env", &key.replace("key: k", "key: other"))),
        (web_with("args", "[a, b]"), web_with("args", "[a]")),
        (web(), web_with("readinessProbe", "{tcpSocket: {port: 80}}")),
        (deployment("web", "old", ""), web()),
        (config("c", json!({"a": "one\n\ntwo\n"})), config("c", json!({"b": "1"}))),
    ] {
        assert!(patches(&[then], &[live(now, "")], &[])[0]["patch"].is_object());
    }

    let cluster = [live(service("web"), ""), live(deployment("old", "old", ""), "")];
    assert_eq!(patches(&[service("web"), web()], &cluster, &[])[0]["delete"], true);
}

#[test]
fn no_patch_makes_a_manifest_invalid() {
    let manifest = web_with("resources", "{requests: {memory: 256Mi}}");
    let only_the_request = format!("Deployment/web:{WEB}.resources.requests");
    patches(&[manifest], &[live(limited("128Mi"), "")], &["--accept", &only_the_request]);
}

#[test]
fn no_patch_holds_a_password_or_fights_a_pin() {
    let env = "[{name: DB_PASSWORD, value: hunter2}, {name: DB, value: 'pg://me:hunter2@db/x'}]";
    let running =
        with(web_with("env", env), "spec/template/spec/nodeSelector", "{password: hunter2}");
    let running = with(running, &format!("{CONTAINER}/args"), "[--db-password=hunter2]");
    let cluster = [live(running, "")];
    let project = project(&[web()], "images: {web: '2'}");
    for format in ["text", "json", "script", "patches"] {
        let run = adopt_in(&project, &cluster, &["--format", format]).exits(1);
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    }
    let run = adopt_in(&project, &cluster, &["--format", "patches"]).says("no patch can keep");
    assert_eq!(run.says("env[name=DB_PASSWORD]").says("].image").stdout, "");
}
