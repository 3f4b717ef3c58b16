//! What is free, what is protected, and the markers.

use serde_json::json;

use super::*;

const FLUX: &str = "kustomize.toolkit.fluxcd.io/prune";
const ARGO: &str = "argocd.argoproj.io/sync-options";
const POD: &str = "{metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: 'a:1'}]}}";

fn object(api_version: &str, kind: &str, rest: &str) -> String {
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: it}}, {rest}}}")
}

fn stateful_set(claims: &str) -> String {
    let spec = format!("serviceName: a, selector: {{matchLabels: {{a: b}}}}, template: {POD}");
    object("apps/v1", "StatefulSet", &format!("spec: {{{spec}, volumeClaimTemplates: [{claims}]}}"))
}

fn annotations(project: &Scratch, kind: &str, name: &str) -> Value {
    find(&rendered(project), kind, name)["metadata"]["annotations"].clone()
}

/// What a render does once `text`, which was rendered, is deleted.
fn without(text: &str, settings: &str) -> Run {
    let project = in_folder(settings);
    project.write("resources/it.yaml", text).opless(&["render"]).success();
    remove(&project, "resources/it.yaml");
    project.opless(&["render"])
}

#[test]
fn a_stated_tool_gets_only_its_own_markers() {
    for (tool, own, other) in [("flux", FLUX, ARGO), ("argocd", ARGO, FLUX)] {
        let project = in_folder(&format!("sync: {{tool: {tool}}}"));
        project.write("resources/it.yaml", object("v1", "Namespace", ""));
        project.opless(&["render"]).success();
        let found = annotations(&project, "Namespace", "it");
        assert!(found[own].is_string() && found[other].is_null(), "{found}");
    }
    let layered = Scratch::new();
    let settings = "{apiVersion: opless.dev/v1, kind: Project, layers: [{path: layer.yaml}]}";
    layered.write("opless.yaml", settings);
    layered.write("layer.yaml", "{apiVersion: opless.dev/v1, kind: Project, sync: {tool: flux}}");
    layered.opless(&["render"]).exits(2).says("a layer cannot have it");
}

#[test]
fn jobs_hooks_and_what_free_picks_leave_without_prune() {
    let pod = POD.replace("spec: {", "spec: {restartPolicy: Never, ");
    let job = object("batch/v1", "Job", &format!("spec: {{template: {pod}}}"));
    let hook = config_map("it")
        .replace("retail}", "retail, annotations: {argocd.argoproj.io/hook: PreSync}}");
    without(&job, "").success().says("removed out/local/default/job_it.yaml");
    without(&hook, "").success().says("removed out/local/retail/configmap_it.yaml");
    without(&config_map("it"), "removal: {free: [{kind: ConfigMap}]}")
        .success()
        .says("removed out/");
    without(&config_map("it"), "removal: {free: [{kind: ConfigMap, name: other}]}").exits(2);
}

#[test]
fn a_pack_may_call_a_kind_disposable_and_it_stays_while_its_resource_waits() {
    let project = shop::project();
    configure(&project, "");
    edit(
        &project,
        "pack/pack.yaml",
        "v1, kind: Service}\n",
        "v1, kind: Service, disposable: true}\n",
    );
    edit(
        &project,
        "pack/service.yaml.j2",
        "{{ metadata.name }}}\nspec",
        "{{ spec.image | replace(':', '') }}}\nspec",
    );
    see(&project, Some(ADDRESS));
    see(&project, None);
    gives(&project, &["Service/shop1", "Deployment/shop"]);
    init(project.path());
    set_spec(&project, "{image: 'shop:2'}");
    gives(&project, &["Service/shop1", "Service/shop2", "Deployment/shop"]);
    see(&project, Some(ADDRESS));
    gives(&project, &["Service/shop2", "Deployment/shop"]);
}

#[test]
fn what_holds_data_is_protected_whatever_free_says() {
    let claim = "{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: \
         {storage: 1Gi}}}}";
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "geese.farm.example"},
        "spec": {"group": "farm.example", "scope": "Namespaced", "names": {"kind": "Goose", "plural": "geese"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]},
    });
    for (kind, text) in [
        ("PersistentVolumeClaim", CLAIM.to_owned()),
        ("Namespace", object("v1", "Namespace", "spec: {}")),
        ("CustomResourceDefinition", crd.to_string()),
        ("StatefulSet", stateful_set(claim)),
    ] {
        without(&text, &format!("removal: {{free: [{{kind: {kind}}}]}}"))
            .exits(2)
            .says("(protected)");
    }
    assert!(!without(&stateful_set(""), "").exits(2).stderr.contains("(protected)"));
}

#[test]
fn protect_picks_a_manifest_or_its_resource_and_outlasts_its_own_line() {
    for target in
        ["{kind: Deployment}", "{labels: {opless.dev/pack: app}}", "{kind: App, name: shop}"]
    {
        let project = in_folder(&format!("removal: {{protect: [{target}]}}"));
        assert_eq!(annotations(&project, "Deployment", "shop")[FLUX], "disabled");
        set_spec(&project, SWITCHED_OFF);
        configure(&project, "");
        is_refused(&project, "Deployment retail/shop (protected)");
    }
}

#[test]
fn a_kind_that_is_misspelt_under_protect_is_an_error() {
    let project = in_folder("");
    configure(&project, "removal: {protect: [{kind: Deploymnet}]}");
    is_refused(&project, "Deployment");
}

#[test]
fn markers_keep_the_users_own_sync_options() {
    let project = in_folder("");
    let own = format!("retail, annotations: {{{ARGO}: 'ServerSideApply=true, Prune=confirm'}}}}");
    project.write("resources/data.yaml", CLAIM.replace("retail}", &own));
    let marked = annotations(&project, "PersistentVolumeClaim", "data");
    assert_eq!(marked[ARGO], "ServerSideApply=true,Prune=false,Delete=false");
    assert_eq!(marked[FLUX], "disabled");
    assert_eq!(annotations(&project, "Deployment", "shop").get(FLUX), None);
}

#[test]
fn there_are_no_markers_without_a_ledger_or_if_they_are_turned_off() {
    let plain = Scratch::new();
    let turned_off = in_folder("removal: {markers: false}");
    for project in [&plain, &turned_off] {
        project.write("resources/data.yaml", CLAIM);
        assert_eq!(annotations(project, "PersistentVolumeClaim", "data"), Value::Null);
    }
}

#[test]
fn without_markers_a_namespace_that_is_still_needed_is_not_pruned() {
    let project = in_folder("removal: {markers: false}");
    project
        .write("resources/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: retail}}");
    project.opless(&["render"]).success();
    remove(&project, "resources/ns.yaml");
    project.opless(&["prune", "--all"]).exits(2).says("still needs Namespace retail");
}
