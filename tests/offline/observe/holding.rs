//! Not knowing never deletes: each place that a manifest is held from, and each refusal.

use serde_json::{Value, json};

use super::observe;
use crate::support::cluster::list;
use crate::support::shop::{self, SOURCE, applied, deployment, service, snapshot};
use crate::support::{Run, Scratch, command, find, objects};

const ADDRESS: &str = "203.0.113.7";

/// The project, rendered from a dump in which the Service has no address.
fn waiting_with(live: &[Value]) -> Scratch {
    let project = shop::project();
    project.write("observed.yaml", list(&[&[service("shop", None)], live].concat()));
    project
}

#[track_caller]
fn held(project: &Scratch, from: &str) -> Value {
    let run =
        project.opless(&["render", "-o", "-"]).success().says(&format!("Deployment retail/shop is held from {from}"));
    find(&run.objects(), "Deployment", "shop").clone()
}

#[track_caller]
fn refused(project: &Scratch, text: &str) {
    assert_eq!(project.opless(&["render"]).exits(2).says(text).says("--allow-prune").stdout, "");
}

fn kinds(run: &Run) -> Vec<String> {
    run.objects().iter().map(|object| object["kind"].as_str().unwrap().to_owned()).collect()
}

/// The Deployment after a server-side apply by Flux, with defaults, and with a variable that someone added.
fn server_side() -> Value {
    let mut live = deployment(ADDRESS);
    live["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"] = "apps".into();
    live["spec"]["revisionHistoryLimit"] = 10.into();
    let container = &mut live["spec"]["template"]["spec"]["containers"][0];
    container["imagePullPolicy"] = "IfNotPresent".into();
    container["env"].as_array_mut().unwrap().push(json!({"name": "DEBUG", "value": "1"}));
    let container = json!({
        ".": {}, "f:name": {}, "f:image": {}, "f:resources": {"f:requests": {"f:cpu": {}}},
        "f:env": {r#"k:{"name":"ADDRESS"}"#: {".": {}, "f:name": {}, "f:value": {}}},
    });
    let fields = json!({
        "f:metadata": {
            "f:annotations": {"f:opless.dev/source": {}},
            "f:labels": {"f:opless.dev/pack": {}, "f:kustomize.toolkit.fluxcd.io/name": {}},
        },
        "f:spec": {"f:replicas": {}, "f:selector": {}, "f:template": {
            "f:metadata": {"f:labels": {"f:app": {}}},
            "f:spec": {"f:containers": {r#"k:{"name":"web"}"#: container}},
        }},
    });
    live["metadata"]["managedFields"] =
        json!([{"manager": "kustomize-controller", "operation": "Apply", "apiVersion": "apps/v1", "fieldsV1": fields}]);
    live
}

#[test]
fn the_output_folder_comes_first_and_is_left_as_it_is() {
    let project = shop::project();
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]\noutput: out");
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
    project.opless(&["render"]).success();
    project.write("observed.yaml", list(&[service("shop", None), applied(&deployment("192.0.2.1"))]));
    assert_eq!(held(&project, "the output folder"), deployment(ADDRESS));
    project.opless(&["check"]).success();
}

#[test]
fn observe_holds_what_was_last_synced_until_the_fact_is_back() {
    let project = shop::project();
    observe(&project, &[service("shop", Some(ADDRESS))], &[]).success();
    let lost = [service("shop", None), applied(&deployment(ADDRESS))];
    // This edit was never synced.
    project.write("resources/shop.yaml", shop::app("shop", "{image: 'shop:3'}"));
    observe(&project, &lost, &[]).success().says("1 resource waiting");
    assert_eq!(held(&project, "the snapshot"), deployment(ADDRESS));

    // Neither another observe nor a change to the resource moves it.
    project.write("resources/shop.yaml", shop::app("shop", "{image: 'shop:2'}"));
    assert_eq!(observe(&project, &lost, &[]).success().stderr, "");
    assert_eq!(held(&project, "the snapshot"), deployment(ADDRESS));

    observe(&project, &[service("shop", Some(ADDRESS))], &[]).success();
    assert_eq!(snapshot(&project)["held"], json!([]));
    assert!(project.opless(&["render", "--strict"]).success().stdout.contains("shop:2"));
}

#[test]
fn without_an_old_snapshot_observe_holds_the_live_object_less_the_sync_tools_keys() {
    let project = shop::project();
    observe(&project, &[service("shop", None), server_side()], &[]).success();
    assert_eq!(held(&project, "the snapshot"), deployment(ADDRESS));
}

#[test]
fn a_dump_gives_the_last_applied_manifest_without_later_edits() {
    let mut tracked = deployment(ADDRESS);
    tracked["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] = "shop:apps/Deployment:retail/shop".into();
    let mut live = applied(&tracked);
    live["spec"]["replicas"] = 9.into();
    assert_eq!(held(&waiting_with(&[live]), "the dump"), deployment(ADDRESS));
}

#[test]
fn a_dump_gives_the_fields_of_the_manager_that_applied_it() {
    let mut live = server_side();
    // Left from before the move to server-side apply.
    live["metadata"]["annotations"] = applied(&deployment("192.0.2.1"))["metadata"]["annotations"].clone();
    assert_eq!(held(&waiting_with(&[live]), "the dump"), deployment(ADDRESS));
}

#[test]
fn a_field_that_an_edit_took_over_is_left_alone_unless_the_manifest_needs_it() {
    let mut live = server_side();
    let fields = &mut live["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"];
    fields.as_object_mut().unwrap().remove("f:replicas");
    fields["f:template"]["f:spec"]["f:containers"][r#"k:{"name":"web"}"#].as_object_mut().unwrap().remove("f:image");
    let mut expected = deployment(ADDRESS);
    expected["spec"].as_object_mut().unwrap().remove("replicas");
    assert_eq!(held(&waiting_with(&[live]), "the dump"), expected);
}

#[test]
fn patches_still_apply_to_a_held_manifest() {
    let project = waiting_with(&[applied(&deployment(ADDRESS))]);
    let patch = |replicas| {
        format!(
            "observed: [observed.yaml]\npacks: [pack]\npatches: [{{target: {{kind: Deployment}}, patch: {{spec: {{replicas: {replicas}}}}}}}]"
        )
    };
    shop::configure(&project, &patch("5"));
    assert_eq!(held(&project, "the dump")["spec"]["replicas"], 5);
    shop::configure(&project, &patch("many"));
    project.opless(&["render"]).exits(2).says("replicas");
}

#[test]
fn a_manifest_that_a_dump_only_names_is_refused() {
    let project = waiting_with(&[deployment(ADDRESS)]);
    refused(&project, "Deployment retail/shop would be pruned");
    assert_eq!(kinds(&project.opless(&["render", "--allow-prune"]).success().says("will be pruned")), ["Service"]);
}

#[test]
fn a_manifest_that_the_inventory_only_names_is_refused_until_the_next_observe() {
    let project = shop::project();
    observe(&project, &[service("shop", Some(ADDRESS))], &[]).success();
    // The pack now reads a field that the snapshot did not keep.
    project.write("pack/pack.yaml", shop::PACK.replace("ingress.ip]", "ingress.ip, spec.clusterIP]"));
    project.write(
        "pack/main.yaml.j2",
        project.read("pack/main.yaml.j2").replace("{% if address", "{% if service.spec.clusterIP and address"),
    );
    refused(&project, "run `opless observe`");
    observe(&project, &[service("shop", Some(ADDRESS))], &[]).success();
    assert_eq!(kinds(&project.opless(&["render", "--strict"]).success()), ["Service", "Deployment"]);
}

#[test]
fn the_inventory_outlives_a_dump_that_lacks_the_kind_but_not_one_that_lacks_the_object() {
    let project = shop::project();
    observe(&project, &[service("shop", None), deployment(ADDRESS)], &[]).success();
    observe(&project, &[service("shop", None)], &[]).success();
    refused(&project, "Deployment retail/shop would be pruned");

    let mut leaving = deployment(ADDRESS);
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    observe(&project, &[service("shop", None), applied(&leaving)], &[]).success();
    assert_eq!(kinds(&project.opless(&["render"]).success()), ["Service"]);
}

#[test]
fn a_secret_is_only_ever_named() {
    let project = shop::project();
    let template = r#"{% set ip = observed.get("v1", "Service", "shop").status.loadBalancer.ingress[0].ip | or_wait("no address") %}
{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {url: "hunter2@{{ ip }}"}}"#;
    project
        .write("pack/pack.yaml", format!("{}  - {{apiVersion: v1, kind: Secret}}\n", shop::PACK))
        .write("pack/main.yaml.j2", template);
    observe(&project, &[service("shop", Some(ADDRESS))], &[]).success();
    let live = applied(find(&project.opless(&["render"]).success().objects(), "Secret", "shop"));
    observe(&project, &[service("shop", None), live.clone()], &[]).success();
    assert!(!project.read("observed.yaml").contains("hunter2"));
    refused(&project, "no snapshot stores a Secret");
    project.write("observed.yaml", list(&[service("shop", None), live]));
    refused(&project, "Secret retail/shop would be pruned");
}

#[test]
fn on_the_first_sync_it_is_left_out_with_a_note() {
    let mut copy = deployment(ADDRESS);
    copy["kind"] = "ReplicaSet".into();
    copy["metadata"]["ownerReferences"] = json!([{"controller": true}]);
    let project = waiting_with(&[copy]);
    let run = project.opless(&["render"]).success().says("App retail/shop waits: the Service has no address");
    assert_eq!(kinds(&run), ["Service"]);
    project.opless(&["render", "--strict"]).exits(2);
}

#[test]
fn the_plugin_leaves_it_out_only_if_its_own_cluster_has_an_inventory() {
    let project = waiting_with(&[]);
    let generate = || Run::of(command(project.path()).args(["argocd", "generate"]));
    generate().exits(2).says("no snapshot says which of its manifests exist");

    project.write("east.yaml", "{apiVersion: opless.dev/v1, kind: Snapshot, cluster: east, inventory: {}}");
    shop::configure(&project, "observed: [observed.yaml, east=east.yaml]\npacks: [pack]");
    generate().exits(2).says("no snapshot says which of its manifests exist");

    observe(&project, &[service("shop", None)], &[]).success();
    let kinds = kinds(&generate().success());
    assert!(kinds.contains(&"Service".into()) && !kinds.contains(&"Deployment".into()), "{kinds:?}");
}

#[test]
fn a_resource_that_lost_its_pack_is_refused_until_its_manifests_are_gone() {
    let (project, live) = (shop::project(), [service("shop", Some(ADDRESS)), applied(&deployment(ADDRESS))]);
    observe(&project, &live, &[]).success();
    shop::configure(&project, "observed: [observed.yaml]\npacks: ['builtin:kong']");
    refused(&project, "no pack expands App retail/shop any more");
    observe(&project, &live, &[]).success();
    assert_eq!(
        snapshot(&project)["inventory"],
        json!({SOURCE: ["apps/Deployment/retail/shop"], "passedThrough": [SOURCE]})
    );
    refused(&project, "no pack expands App retail/shop any more");
    assert_eq!(kinds(&project.opless(&["render", "--allow-prune"]).success()), ["App"]);

    let unrelated =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "x", "namespace": "retail"}});
    observe(&project, &[unrelated], &[]).success();
    assert_eq!(kinds(&project.opless(&["render"]).success()), ["App"]);
}

#[test]
fn a_lost_pack_is_noticed_from_an_output_folder_or_a_dump_too() {
    let project = shop::project();
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
    project.opless(&["render", "-o", "out"]).success();
    project
        .opless(&["render", "-o", "out", "--packs", "builtin:kong"])
        .exits(2)
        .says("its 2 manifests would be pruned");
    assert_eq!(objects(&project.read("out/local/retail/deployment_shop.yaml")), [deployment(ADDRESS)]);
    project.write("observed.yaml", deployment(ADDRESS).to_string());
    project.opless(&["render", "--packs", "builtin:kong"]).exits(2).says("no pack expands");
}

#[test]
fn switching_off_a_part_or_deleting_a_resource_removes_its_manifests() {
    let (project, live) = (shop::project(), [service("shop", Some(ADDRESS)), applied(&deployment(ADDRESS))]);
    // Another resource waits all the while.
    project.write("resources/other.yaml", shop::app("other", "{}"));
    observe(&project, &live, &[]).success();
    project.write("resources/shop.yaml", shop::app("shop", "{exposeOnly: true}"));
    assert_eq!(kinds(&project.opless(&["render"]).success()), ["Service", "Service"]);
    project.write("resources/shop.yaml", "# Deleted.");
    assert_eq!(kinds(&project.opless(&["render"]).success()), ["Service"]);
    let mut pruned = live.clone();
    pruned[1]["metadata"] = json!({"name": "theirs", "namespace": "retail"});
    observe(&project, &pruned, &[]).success();
    assert_eq!(snapshot(&project)["inventory"], json!({"example.com/App/retail/other": ["/Service/retail/other"]}));
}

#[test]
fn what_the_old_facts_rendered_is_not_held_if_it_was_invalid() {
    let project = shop::project();
    project.write("pack/main.yaml.j2", project.read("pack/main.yaml.j2").replace("name: web", "name: {{ address }}"));
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
    project.opless(&["render"]).exits(2);
    observe(&project, &[service("shop", None), applied(&deployment("192.0.2.1"))], &[]).success();
    assert_eq!(held(&project, "the snapshot"), deployment("192.0.2.1"));
}

#[test]
fn a_cluster_with_no_snapshot_is_noted_and_the_plugin_refuses_to_prune_it() {
    let project = shop::project();
    let elsewhere = "Deployment\nmetadata: {annotations: {opless.dev/cluster: east}, ";
    project.write("pack/main.yaml.j2", project.read("pack/main.yaml.j2").replace("Deployment\nmetadata: {", elsewhere));
    project.write(
        "pack/service.yaml.j2",
        project
            .read("pack/service.yaml.j2")
            .replace("Service\nmetadata: {", &elsewhere.replace("Deployment", "Service")),
    );
    observe(&project, &[service("shop", Some(ADDRESS))], &["--strict"])
        .success()
        .says("nothing would hold the manifests of cluster east");
    observe(&project, &[service("shop", None)], &[]).success();
    assert_eq!(kinds(&project.opless(&["render", "--cluster", "east"]).success()), ["Service"]);
    let mut generate = command(project.path());
    generate.args(["argocd", "generate"]).env("ARGOCD_APP_PARAMETERS", r#"[{"name": "cluster", "string": "east"}]"#);
    Run::of(&mut generate).exits(2).says("no snapshot says which of its manifests exist");
}
