//! What is drift, and what is not.

use serde_json::{Value, json};

use super::observe;
use crate::support::cluster::list;
use crate::support::shop::{self, applied, deployment, service};
use crate::support::{Run, Scratch, find, objects};

/// The drift of one object that passes through, given as YAML, from another.
fn compare(manifest: &str, live: &str) -> Run {
    let project = Scratch::new();
    project
        .write("object.yaml", manifest)
        .opless_with(&["drift", "object.yaml", "--from", "-"], live)
}

fn pod(spec: &str, container: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a, namespace: n1}}, spec: {{{spec} \
         containers: [{{name: c, image: i, {container}}}]}}}}"
    )
}

fn policy(spec: &str) -> String {
    format!(
        "{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: a, \
         namespace: n1}}, spec: {{{spec}}}}}"
    )
}

fn secret(data: &str) -> String {
    format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a, namespace: n1}}, {data}}}")
}

const DEFAULT_TOLERATION: &str = "{key: node.kubernetes.io/not-ready, operator: Exists, effect: \
     NoExecute, tolerationSeconds: 300}";

fn custom(spec: &str) -> String {
    format!(
        "{{apiVersion: a.test/v1, kind: Thing, metadata: {{name: a, namespace: n1}}, spec: \
         {{{spec}}}}}"
    )
}

#[test]
fn the_empty_map_that_flux_applies_to_a_job_is_no_drift() {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]});
    let manifest = json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "a", "namespace": "n1"},
        "spec": {"template": {"spec": pod}},
    });
    for (manager, code) in [("kustomize-controller", 0), ("argocd-controller", 1)] {
        let mut live = manifest.clone();
        live["spec"]["template"]["metadata"] = json!({"labels": {"job-name": "a"}});
        live["metadata"]["managedFields"] = json!([{
            "manager": manager,
            "operation": "Apply",
            "apiVersion": "batch/v1",
            "fieldsV1": {"f:spec": {"f:template": {"f:metadata": {}}}},
        }]);
        compare(&manifest.to_string(), &live.to_string()).exits(code);
    }
}

#[test]
fn the_markers_of_an_output_folder_are_no_drift_without_a_project_file() {
    let scratch = Scratch::new();
    scratch.write("a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
    scratch.opless(&["render", "a.yaml", "-o", "out"]).success();
    let mut live = objects(&scratch.read("out/local/_cluster/namespace_a.yaml")).remove(0);
    assert_eq!(live["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"], "disabled");
    live["metadata"]["managedFields"] = json!([{
        "manager": "kustomize-controller",
        "operation": "Apply",
        "apiVersion": "v1",
        "fieldsV1": {"f:metadata": {"f:annotations": {
            "f:argocd.argoproj.io/compare-options": {},
            "f:argocd.argoproj.io/sync-options": {},
            "f:kustomize.toolkit.fluxcd.io/prune": {},
        }}},
    }]);
    let drift = |path| scratch.opless_with(&["drift", path, "--from", "-"], live.to_string());
    drift("a.yaml").success();

    // This project has no ledger, so its next sync would take the markers away.
    scratch.write("opless.yaml", "{apiVersion: opless.dev/v1, kind: Project, resources: [a.yaml]}");
    assert!(drift(".").exits(1).stdout.contains("kustomize.toolkit.fluxcd.io/prune"));
}

#[test]
fn init_containers_in_another_order_are_drift_and_an_injected_one_is_not() {
    let with = |names: &[&str]| {
        let each: Vec<_> = names.iter().map(|name| format!("{{name: {name}, image: i}}")).collect();
        pod(&format!("initContainers: [{}],", each.join(", ")), "")
    };
    let manifest = with(&["migrate", "warm"]);
    let swapped = compare(&manifest, &with(&["warm", "migrate"])).exits(1);
    assert!(swapped.stdout.contains("spec.initContainers"), "{swapped:?}");
    compare(&manifest, &with(&["proxy", "migrate", "mesh", "warm"])).success();
}

#[test]
fn what_an_apply_would_not_change_is_no_drift() {
    for (manifest, live) in [
        (pod("", ""), pod("dnsPolicy: ClusterFirst,", "imagePullPolicy: Always")),
        (
            pod("", "resources: {limits: {cpu: 1000m, memory: 1024Mi}}"),
            pod("", "resources: {limits: {cpu: '1', memory: 1Gi}}"),
        ),
        (
            pod(
                "hostNetwork: false, nodeSelector: {}, volumes: [],",
                "env: [{name: A, value: ''}], args: []",
            ),
            pod("", "env: [{name: A}]"),
        ),
        (
            pod("", "resources: {requests: {cpu: 0.0001}}"),
            pod("", "resources: {requests: {cpu: 1m}}"),
        ),
        (
            pod("tolerations: [{key: a}],", ""),
            pod(&format!("tolerations: [{{key: a}}, {DEFAULT_TOLERATION}],"), ""),
        ),
        (pod("tolerations: [],", ""), pod(&format!("tolerations: [{DEFAULT_TOLERATION}],"), "")),
        (secret(r#"data: {key: "aHVu\r\ndGVyMg==\n"}"#), secret("data: {key: aHVudGVyMg==}")),
        (pod("imagePullSecrets: [{name: ''}],", ""), pod("imagePullSecrets: [{}],", "")),
        (pod("", "imagePullPolicy: ''"), pod("", "imagePullPolicy: Always")),
        (
            pod("", "ports: [{containerPort: 80}]"),
            pod(
                "",
                "ports: [{containerPort: 90, protocol: TCP}, {containerPort: 80, protocol: TCP}]",
            ),
        ),
        (
            policy("podSelector: {matchLabels: {}}, ingress: [{ports: [{port: 80}]}]"),
            policy("podSelector: {}, ingress: [{ports: [{port: 80, protocol: TCP}]}]"),
        ),
        (
            custom("a: [{b: 1}]").replace(", namespace: n1", ""),
            custom("a: [{b: 1, c: 2}], d: 3").replace("n1", "default"),
        ),
    ] {
        assert_eq!(
            compare(&manifest, &live).success().says("no drift; 1 manifest compared").stdout,
            ""
        );
    }
}

#[test]
fn each_difference_is_named_by_its_field() {
    let web = "spec.containers[name=c]";
    for (manifest, live, line) in [
        (
            pod("", "args: [a, b]"),
            pod("", "args: [a, c]"),
            format!(r#"{web}.args[1]: rendered "b", live "c""#),
        ),
        (
            pod("", "args: [a]"),
            pod("", "args: [a, c]"),
            format!(r#"{web}.args: rendered ["a"], live ["a","c"]"#),
        ),
        (
            pod("", "env: [{name: A, value: 1000m}]"),
            pod("", "env: [{name: A, value: '1'}]"),
            format!(r#"{web}.env[name=A].value: rendered "1000m", live "1""#),
        ),
        (
            pod("", "env: [{name: A}]"),
            pod("", "env: [{name: B}]"),
            format!(r#"{web}.env[name=A]: rendered {{"name":"A"}}, live nothing"#),
        ),
        (
            pod("hostNetwork: false,", ""),
            pod("hostNetwork: true,", ""),
            "spec.hostNetwork: rendered false, live true".into(),
        ),
        (
            pod("", "securityContext: {allowPrivilegeEscalation: false}"),
            pod("", "securityContext: {}"),
            format!("{web}.securityContext.allowPrivilegeEscalation: rendered false, live nothing"),
        ),
        (
            policy("podSelector: {}"),
            policy("podSelector: {matchLabels: {a: b}}"),
            r#"spec.podSelector.matchLabels.a: rendered nothing, live "b""#.into(),
        ),
        (
            policy("podSelector: {}, ingress: [{from: [{podSelector: {}}]}]"),
            policy(
                "podSelector: {}, ingress: [{from: [{podSelector: {}, namespaceSelector: {}}]}]",
            ),
            "spec.ingress[0].from[0].namespaceSelector: rendered nothing, live {}".into(),
        ),
        (
            pod("", "resources: {requests: {cpu: 0.0011}}"),
            pod("", "resources: {requests: {cpu: 1m}}"),
            format!(r#"{web}.resources.requests.cpu: rendered 0.0011, live "1m""#),
        ),
        (
            pod(&format!("tolerations: [{}],", DEFAULT_TOLERATION.replace("300", "30")), ""),
            pod(&format!("tolerations: [{DEFAULT_TOLERATION}],"), ""),
            "spec.tolerations[0].tolerationSeconds: rendered 30, live 300".into(),
        ),
        (custom("enabled: false"), custom(""), "spec.enabled: rendered false, live nothing".into()),
    ] {
        let run = compare(&manifest, &live).exits(1);
        assert_eq!(run.stdout.lines().skip(1).collect::<Vec<_>>(), [format!("  {line}")]);
    }
}

#[test]
fn what_was_applied_and_is_no_longer_rendered_is_drift() {
    let mut live = applied(&objects(&pod("hostname: h,", "env: [{name: A, value: a}]"))[0]);
    live["spec"]["containers"][0]["env"].as_array_mut().unwrap().push(json!({"name": "INJECTED"}));
    assert_eq!(
        compare(&pod("", ""), &live.to_string()).exits(1).stdout,
        "changed Pod n1/a
  spec.containers[name=c].env[name=A]: rendered nothing, live {\"name\":\"A\",\"value\":\"a\"}
  spec.hostname: rendered nothing, live \"h\"\n"
    );
}

#[test]
fn secret_data_is_compared_and_never_shown() {
    compare(&secret("stringData: {key: hunter2}"), &secret("data: {key: aHVudGVyMg==}")).success();
    let project = Scratch::new();
    let live = applied(&objects(&secret("data: {key: b3RoZXI=, old: b3RoZXI=}"))[0]);
    project.write("secret.yaml", secret("stringData: {key: hunter2}"));
    for format in ["text", "json"] {
        let run = project
            .opless_with(&["drift", "--from", "-", "--format", format], live.to_string())
            .exits(1);
        assert!(run.stdout.contains("data.key") && run.stdout.contains("data.old"), "{run:?}");
        assert!(
            ["hunter2", "aHVudGVy", "b3RoZXI"]
                .iter()
                .all(|secret| !format!("{run:?}").contains(secret)),
            "{run:?}"
        );
    }
}

#[test]
fn missing_and_stray_objects_are_reported_but_not_other_projects() {
    let project = shop::project();
    project.write("resources/shop.yaml", shop::app("shop", "{exposeOnly: true}"));
    observe(&project, &[service("shop", None)], &[]).success();
    let mut foreign = deployment("203.0.113.7");
    foreign["metadata"]["name"] = "theirs".into();
    foreign["metadata"]["annotations"]["opless.dev/source"] =
        "example.com/App/retail/theirs".into();
    let dump = list(&[service("other", None), deployment("203.0.113.7"), foreign]);
    assert_eq!(
        project
            .opless_with(&["drift", "--from", "-"], &dump)
            .exits(1)
            .says("drift in 2 objects")
            .stdout,
        "missing Service retail/shop\nstray Deployment retail/shop: App retail/shop no \
         longer renders it\n"
    );
    let report =
        project.opless_with(&["drift", "--from", "-", "--format", "json"], &dump).exits(1).json();
    let states: Vec<&Value> =
        report["drift"].as_array().unwrap().iter().map(|finding| &finding["state"]).collect();
    assert_eq!(states, ["missing", "stray"]);
}

#[test]
fn a_kind_that_the_dump_lacks_is_not_missing_and_another_cluster_is_refused() {
    let project = shop::project();
    let system = |uid| {
        json!({
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": "kube-system", "uid": uid},
        })
    };
    observe(&project, &[service("shop", Some("203.0.113.7")), system("a1")], &[]).success();
    let live = find(&project.opless(&["render"]).success().objects(), "Service", "shop").clone();
    let drift = |uid, flags: &[&str]| {
        project.opless_with(
            &[&["drift", "--from", "-"], flags].concat(),
            list(&[live.clone(), system(uid)]),
        )
    };
    drift("a1", &[]).success().says("1 manifest of kind Deployment cannot be compared");
    drift("a1", &["--strict"]).exits(2);
    drift("b2", &[]).exits(2).says("taken from another cluster");
}

#[test]
fn an_ignored_field_is_no_drift_but_its_neighbours_are() {
    let live = custom("a: [{name: one, b: 2, c: 1}, {name: two, b: 2}], d: {e: 2}");
    let drift = |target: &str, fields: &str| {
        let project = Scratch::new();
        project.write(
            "object.yaml",
            custom("a: [{name: one, b: 1, c: 1}, {name: two, b: 1}], d: {f: 1}"),
        );
        let ignore = format!("drift: {{ignore: [{{target: {{{target}}}, fields: [{fields}]}}]}}");
        project.write("opless.yaml", format!("apiVersion: opless.dev/v1\nkind: Project\n{ignore}"));
        project.opless_with(&["drift", "--from", "-"], &live)
    };
    drift("kind: Thing", "spec.a.b, spec.d.f").success();
    drift("kind: ConfigMap", "spec").exits(1);
    for fields in ["'spec.a[name=one].b', spec.d", "'spec.a[0].b', spec.d"] {
        assert_eq!(
            drift("", fields).stdout,
            "changed Thing n1/a\n  spec.a[1].b: rendered 1, live 2\n"
        );
    }
    drift("", "/spec/d")
        .exits(2)
        .says("`/spec/d` is not the path of a field")
        .says("opless.yaml:3");
}

#[test]
fn what_a_sync_leaves_alone_is_no_drift() {
    let with = |metadata: &str, spec: &str| {
        custom(spec).replace("name: a,", &format!("name: a, {metadata},"))
    };
    let other = custom("").replace("name: a", "name: b");
    let flux = "labels: {kustomize.toolkit.fluxcd.io/name: shop}";
    // The exit status when the object is missing, and when it differs.
    for (annotation, applier, missing, changed) in [
        ("argocd.argoproj.io/hook: PostSync", "labels: {}", 0, 0),
        ("helm.sh/hook: test", "labels: {}", 0, 0),
        ("helm.sh/hook: test", flux, 0, 1),
        ("helm.sh/hook: crd-install", "labels: {}", 1, 1),
        ("kustomize.toolkit.fluxcd.io/ssa: Ignore", flux, 0, 0),
        ("kustomize.toolkit.fluxcd.io/ssa: IfNotPresent", flux, 1, 0),
    ] {
        let annotations = format!("annotations: {{{annotation}}}");
        compare(&with(&annotations, "a: 1"), &other).exits(missing);
        compare(&with(&annotations, "a: 1"), &with(&format!("{annotations}, {applier}"), "a: 2"))
            .exits(changed);
    }
    let tracked = |value: &str, manager: &str| {
        with(
            &format!(
                "labels: {{app.kubernetes.io/instance: {value}}}, managedFields: \
                 [{{manager: {manager}}}]"
            ),
            "",
        )
    };
    compare(&tracked("mine", "none"), &tracked("application", "argocd-controller")).success();
    compare(&tracked("mine", "none"), &tracked("edited", "kubectl-label")).exits(1);
}

#[test]
fn only_the_place_of_a_placeholder_is_free() {
    let config = |text: &str| {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "a", "namespace": "n1"},
            "data": {"a": text},
        })
        .to_string()
    };
    let file = config("host=${DOMAIN}\nauth=on");
    let limit = |memory: &str| pod("", &format!("resources: {{limits: {{memory: '{memory}'}}}}"));
    for (manifest, live, code) in [
        (file.clone(), config("host=x.org\nauth=on"), 0),
        (file.clone(), config("host=x.org\nauth=off"), 1),
        (file, config("auth=on"), 1),
        (config("${DOMAIN}"), config("any\nthing"), 0),
        (config("a${DOMAIN}:${SIZE}a"), config("ax:1a"), 0),
        (config("a${DOMAIN}:${SIZE}a"), config("ax1a"), 1),
        (config("a${DOMAIN}a"), config("a"), 1),
        (config("$${DOMAIN}"), config("${DOMAIN}"), 0),
        (config("$${DOMAIN}"), config("x.org"), 1),
        (pod("", "args: ['${DOMAIN}']"), pod("", "args: [x.org, --open]"), 1),
        (limit("${SIZE}Mi"), limit("1Gi"), 0),
        (secret("stringData: {key: 'u:${DOMAIN}'}"), secret("data: {key: dTp4}"), 0),
        (secret("stringData: {key: 'v:${DOMAIN}'}"), secret("data: {key: dTp4}"), 1),
    ] {
        let project = Scratch::new();
        let settings = "{apiVersion: opless.dev/v1, kind: Project, resources: [a.yaml], \
             placeholders: {DOMAIN: example.com, SIZE: 1}}";
        project.write("opless.yaml", settings).write("a.yaml", &manifest);
        assert_eq!(
            project.opless_with(&["drift", "--from", "-"], &live).code,
            code,
            "{manifest} {live}"
        );
    }
}
