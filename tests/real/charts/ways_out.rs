//! A chart's objects are manifests like any other.

use super::rendered;
use crate::support::charts::*;
use crate::support::integrations::{append, edit, record, refuses};
use crate::support::{Run, command, example, find};

#[test]
#[ignore = "needs helm"]
fn patches_images_and_pod_security_reach_them() {
    let project = example("chart-pack");
    let settings = "images: {registry.example.com/blog: '6.0'}\npatches:\n\
        - {target: {kind: ChartRelease}, patch: {spec: {values: {replicaCount: 4}}}}\n\
        - {target: {kind: Deployment}, patch: {spec: {template: {spec: {hostNetwork: true}}}}}\n";
    append(&project, "opless.yaml", settings);
    let objects = rendered(&project);
    let spec = &find(&objects, "Deployment", "news")["spec"];
    assert_eq!(spec["replicas"], 4);
    assert_eq!(spec["template"]["spec"]["containers"][0]["image"], "registry.example.com/blog:6.0");
    append(&project, "opless.yaml", "podSecurity: baseline\n");
    refuses(project.opless(&["render"]), "hostNetwork");
}

#[test]
#[ignore = "needs helm"]
fn a_policy_judges_them() {
    let project = chart_project(&config_map("a", ""), "");
    let head = "apiVersion: admissionregistration.k8s.io/v1\nmetadata: {name: data}\nkind: ValidatingAdmissionPolicy";
    let policy = format!(
        "{head}\nspec:\n  validations: [{{expression: 'false', message: no ConfigMap here}}]\n  \
         matchConstraints: {{resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: ['*'], \
         resources: [configmaps]}}]}}\n---\n{head}Binding\nspec: {{policyName: data, validationActions: [Deny]}}\n"
    );
    project.write("policy.yaml", policy);
    refuses(project.opless(&["render"]), "no ConfigMap here").says("shop.yaml:5");
}

#[test]
#[ignore = "needs helm"]
fn what_a_new_version_drops_leaves_only_by_prune() {
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, \
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n";
    let project = chart_project(&(claim.to_owned() + &config_map("old", "")), "");
    append(&project, "opless.yaml", "output: rendered\n");
    project.opless(&["render"]).success();
    assert!(
        project.read("rendered/local/retail/persistentvolumeclaim_a.yaml").contains("Prune=false")
    );
    edit(&project, "web/templates/all.yaml", "name: old", "name: new");
    refuses(project.opless(&["render"]), "ConfigMap retail/old").says("opless prune");
    project.opless(&["prune"]).success();
    project.opless(&["check", "--strict"]).success();

    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: marigold}}";
    project.write("web/templates/secret.yaml", secret);
    assert!(!refuses(project.opless(&["render"]), "is readable").stderr.contains("marigold"));
}

#[test]
#[ignore = "needs helm"]
fn what_helm_would_never_delete_is_protected() {
    let kept = "{apiVersion: v1, kind: ConfigMap, \
        metadata: {name: key, annotations: {helm.sh/resource-policy: keep}}}";
    let project = chart_project(kept, "");
    record(&project, ".");
    assert!(project.read("opless-ledger/local.txt").contains(" protected\n"));
    assert!(project.opless(&["render"]).success().stdout.contains("Prune=false"));
}

#[test]
#[ignore = "needs helm"]
fn the_plugin_renders_a_chart_of_its_checkout_and_no_other() {
    let project = chart_project(&config_map("a", ""), "");
    record(&project, ".");
    let generate = || {
        let mut plugin = command(project.path());
        Run::of(plugin.env("ARGOCD_APP_SOURCE_PATH", ".").args(["argocd", "generate"]))
    };
    assert_eq!(generate().success().objects(), rendered(&project));
    let outside = crate::support::Scratch::new();
    outside.write("key", "a");
    std::os::unix::fs::symlink(outside.path().join("key"), project.path().join("web/key")).unwrap();
    refuses(generate(), "lies outside the checkout");
    refuses(project.opless(&["render"]), "lies outside the project and its checkout");
}

#[test]
#[ignore = "needs helm"]
fn a_preview_has_a_release_in_its_own_namespace() {
    let project = chart_project(&config_map("a", "home: {{ .Release.Namespace }}"), "");
    let objects = project.opless(&["render", "--preview", "pr-7"]).success().objects();
    assert_eq!([&objects[0]["metadata"]["namespace"], &objects[0]["data"]["home"]], ["pr-7"; 2]);
}
