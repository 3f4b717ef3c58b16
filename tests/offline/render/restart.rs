//! A workload that asks to restart when one of its ConfigMaps changes.

use serde_json::{Value, json};

use super::site::{self, PROJECT};
use crate::support::{Run, Scratch, find};

const ANNOTATION: &str = "opless.dev/restart-on-config";

fn workload() -> Value {
    let container = json!({
        "name": "main",
        "image": "tool:1",
        "envFrom": [{"configMapRef": {"name": "a"}}],
        "env": [{"name": "B", "valueFrom": {"configMapKeyRef": {"name": "b", "key": "k"}}}],
    });
    let volumes = json!([
        {"name": "c", "configMap": {"name": "c"}},
        {"name": "d", "projected": {"sources": [{"configMap": {"name": "d"}}]}},
    ]);
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "tool", "annotations": {ANNOTATION: "true"}},
        "spec": {
            "selector": {"matchLabels": {"app": "tool"}},
            "template": {
                "metadata": {"labels": {"app": "tool"}},
                "spec": {"containers": [container], "volumes": volumes},
            },
        },
    })
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"k": "1"}})
}

fn render(objects: &[Value]) -> Run {
    Scratch::new().opless_with(&["render", "-"], json!(objects).to_string())
}

#[track_caller]
fn digest(run: Run, name: &str) -> String {
    let objects = run.success().objects();
    let template = &find(&objects, "Deployment", name)["spec"]["template"];
    template["metadata"]["annotations"]["opless.dev/config"].as_str().unwrap().to_owned()
}

#[test]
fn the_pods_change_with_the_data_of_the_config_maps_that_they_use() {
    let mut objects = ["a", "b", "c", "d", "unused", "a"].map(config_map).to_vec();
    objects[5]["metadata"]["namespace"] = "other".into();
    objects.push(workload());
    let before = digest(render(&objects), "tool");
    for (index, restarts) in [true, true, true, true, false, false].into_iter().enumerate() {
        let mut changed = objects.clone();
        changed[index]["data"]["k"] = "2".into();
        assert_eq!(digest(render(&changed), "tool") != before, restarts, "{index}");
    }
    objects[0]["metadata"]["labels"] = json!({"new": "label"});
    objects.reverse();
    assert_eq!(digest(render(&objects), "tool"), before);
}

#[test]
fn a_patch_can_ask_for_a_rendered_workload() {
    let pod = json!({"spec": {"volumes": [{"name": "a", "configMap": {"name": "a"}}]}});
    let patch =
        json!({"metadata": {"annotations": {ANNOTATION: "true"}}, "spec": {"template": pod}});
    let patches = json!([{"target": {"kind": "Deployment"}, "patch": patch}]);
    let project = site::project();
    project.write("opless.yaml", format!("{PROJECT}patches: {patches}"));
    project.write("a.json", config_map("a").to_string());
    assert_eq!(digest(project.opless(&["render"]), "shop").len(), 16);
}

#[test]
fn an_annotation_that_can_have_no_effect_is_an_error() {
    render(&[workload()]).exits(2).says("renders none of this workload's ConfigMaps");
    let mut wrong = workload();
    wrong["metadata"]["annotations"][ANNOTATION] = "always".into();
    render(&[wrong, config_map("a")]).exits(2).says("must be \"true\" or \"false\"");
    let mut set = workload();
    set["kind"] = "ReplicaSet".into();
    render(&[set, config_map("a")]).exits(2).says("a workload that replaces its pods");
}

#[test]
fn an_annotation_that_is_misspelt_or_misplaced_is_an_error() {
    let with = |pointer: &str, section: &str, key: &str| {
        let mut workload = workload();
        workload["metadata"]["annotations"] = json!({});
        workload.pointer_mut(pointer).unwrap()[section][key] = "true".into();
        render(&[workload, config_map("a")])
    };
    for key in ["opless.dev/restart-on-confg", "opless.io/restart-on-config"] {
        with("/metadata", "annotations", key)
            .exits(2)
            .says(&format!("did you mean `{ANNOTATION}`?"));
    }
    with("/metadata", "annotations", "opless.dev/mine").exits(2).says("another prefix");
    with("/metadata", "annotations", "opless.example.com/mine").success();
    with("/metadata", "labels", ANNOTATION).exits(2).says("restarts nothing here");
    with("/spec/template/metadata", "annotations", ANNOTATION)
        .exits(2)
        .says("restarts nothing here");

    let mut both = workload();
    both["spec"]["template"]["metadata"]["annotations"] = both["metadata"]["annotations"].clone();
    digest(render(&[both, config_map("a")]), "tool");
}

#[test]
fn an_annotation_on_a_resource_must_reach_a_workload() {
    let project = crate::support::shop::project();
    let app = crate::support::shop::app("shop", "{exposeOnly: true}");
    let annotated = format!("name: shop, annotations: {{{ANNOTATION}: 'true'}}");
    project.write("resources/shop.yaml", app.replace("name: shop", &annotated));
    project.opless(&["check"]).exits(2).says("to no workload").says("shop.yaml:4");
}
