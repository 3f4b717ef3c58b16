//! Which fields a pin reaches, and what is an error.

use serde_json::json;

use super::*;
use crate::support::{command, find};

const WEB: &str = "registry.example.com:5000/web";

/// A project of these objects and settings.
fn plain(objects: &str, settings: &str) -> Scratch {
    let project = Scratch::new();
    project.write("objects.yaml", objects).write("opless.yaml", file(settings));
    project
}

fn pod(name: &str, image: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{containers: \
         [{{name: main, image: '{image}'}}]}}}}\n"
    )
}

fn custom(spec: &str) -> String {
    format!(
        "---\n{{apiVersion: example.org/v1, kind: Task, metadata: {{name: t}}, spec: {spec}}}\n"
    )
}

#[track_caller]
fn spec_of(run: Run, kind: &str, name: &str) -> Value {
    find(&run.success().objects(), kind, name)["spec"].clone()
}

#[test]
fn a_pin_reaches_containers_and_image_volumes_and_nothing_else() {
    let objects = "apiVersion: batch/v1
kind: CronJob
metadata: {name: job}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          initContainers: [{name: first, image: 'tool:1'}]
          containers: [{name: main, image: 'tool:1', args: ['tool:1']}]
          volumes: [{name: files, image: {reference: 'tool:1'}}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {image: 'tool:1'}}
";
    let rule = custom("{match: {containers: [{image: 'tool:*'}]}}");
    let project = plain(&format!("{objects}{rule}"), "images: {tool: '2'}");
    let text = project.opless(&["render"]).success().stdout;
    assert_eq!(["tool:2", "tool:1", "tool:*"].map(|it| text.matches(it).count()), [3, 2, 1]);
}

#[test]
fn a_custom_workload_is_pinned_by_its_schema_or_its_usual_place() {
    let crd = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tasks.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Task, plural: tasks}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                helper:
                  type: object
                  properties:
                    name: {type: string}
                    image: {type: string}
                    imagePullPolicy: {type: string}
                    volumeMounts: {type: array, items: {type: object}}
";
    let project = plain(
        &custom("{helper: {name: a, image: 'tool:1'}}"),
        "resources: [objects.yaml]\nschemas: [crd.yaml]\nimages: {tool: '2'}",
    );
    let spec = spec_of(project.write("crd.yaml", crd).opless(&["render"]), "Task", "t");
    assert_eq!(spec["helper"]["image"], "tool:2");

    let usual = custom("{template: {spec: {containers: [{image: 'tool:1'}]}}}");
    let spec = spec_of(plain(&usual, "images: {tool: '2'}").opless(&["render"]), "Task", "t");
    assert_eq!(spec["template"]["spec"]["containers"][0]["image"], "tool:2");
}

#[test]
fn a_field_that_only_looks_like_an_image_needs_an_image_path() {
    let task = custom("{steps: [{containers: &same [{image: 'tool:1'}]}], sample: *same}");
    let render = |paths: &str| {
        plain(&task, &format!("images: {{tool: '2'}}\nimagePaths: [{paths}]")).opless(&["render"])
    };
    let steps = "{kind: Task, path: 'spec.steps.containers.image'}";
    render("").exits(2).says(&format!("add `{steps}` to `imagePaths`")).says("objects.yaml:2");
    render(steps).exits(2).says("`spec.sample[0].image` names the pinned image `tool`");

    let both = format!("{steps}, {{kind: Task, path: spec.sample.image, pin: false}}");
    let wanted =
        json!({"steps": [{"containers": [{"image": "tool:2"}]}], "sample": [{"image": "tool:1"}]});
    assert_eq!(spec_of(render(&both), "Task", "t"), wanted);
    for (slip, message) in [
        ("{kind: Tsak, path: spec.sample.image}", "no `Tsak` has a string at"),
        ("{kind: Task, group: other.org, path: spec.sample.image}", "has a string at"),
        ("{kind: Task, path: spec.steps}", "has a string at `spec.steps`"),
        ("{kind: Task, path: spec/image}", "is not the path of a field"),
    ] {
        render(&format!("{both}, {slip}")).exits(2).says(message).says("opless.yaml:4");
    }
}

#[test]
fn an_image_path_can_name_one_entry_of_a_list() {
    let task = custom("{env: [{name: A, value: 'tool:1'}, {name: B, value: 'tool:1'}]}");
    let settings =
        "images: {tool: '2'}\nimagePaths: [{kind: Task, path: 'spec.env[name=B].value'}]";
    let spec = spec_of(plain(&task, settings).opless(&["render"]), "Task", "t");
    assert_eq!([&spec["env"][0]["value"], &spec["env"][1]["value"]], ["tool:1", "tool:2"]);
}

#[test]
fn names_are_compared_in_their_full_form() {
    let same = ["tool", "library/tool", "docker.io/tool", "index.docker.io/library/tool"];
    let others = ["team/tool", "localhost/tool", "example.com/library/tool"];
    let names = same.iter().chain(&others).enumerate();
    let pods: String = names.map(|(at, it)| pod(&format!("p{at}"), &format!("{it}:1"))).collect();
    for (base, layer) in [("tool", "docker.io/library/tool"), ("docker.io/library/tool", "tool")] {
        let settings =
            format!("images: {{{base}: '2'}}\nclusters: {{eu: {{images: {{{layer}: '3'}}}}}}");
        let text = plain(&pods, &settings).opless(&["render"]).success().stdout;
        assert!(same.iter().all(|name| text.contains(&format!(" {name}:3\n"))), "{text}");
        assert!(others.iter().all(|name| text.contains(&format!(" {name}:1\n"))), "{text}");
    }
    let twice = plain(&pods, "images: {tool: '2', library/tool: '3'}");
    twice.opless(&["render"]).exits(2).says("is pinned twice");
}

#[test]
fn an_image_with_no_tag_needs_a_pin_in_each_cluster_if_one_has_it() {
    let project = fleet("layers: [{path: dev.yaml, clusters: env=dev}]");
    project.write("apps/pods.yaml", pod("till", "till") + &pod("other", "never-pinned"));
    project.write("dev.yaml", file("images: {docker.io/library/till: '1'}"));
    let message = "is `till` with no tag, and only other clusters pin it";
    project.opless(&["check"]).exits(2).says(message).says("eu, us").says("pods.yaml:2");
    render(&project, "eu").exits(2).says(message).says("`opless pin opless.yaml till:TAG`");
    replace(&project, "opless.yaml", "env=dev}", "env=dev}, {path: prod.yaml, clusters: env=prod}");
    project.write("prod.yaml", file("values: {web: {size: 2}}"));
    render(&project, "eu").exits(2).says("`opless pin prod.yaml till:TAG`");
    render(&project, "dev").success();
    let run = project.opless(&["render", "--cluster", "eu", "--image", "till:2"]);
    assert_eq!(spec_of(run, "Pod", "till")["containers"][0]["image"], "till:2");
}

#[test]
fn a_pin_may_not_undo_a_patch_of_a_resource() {
    for (template, text) in [("{{ spec.text }}", "tool:9"), ("\"tool:{{ spec.text }}\"", "9")] {
        let patch = format!("{{target: {{kind: Web}}, patch: {{spec: {{text: '{text}'}}}}}}");
        let project = fleet(&format!("images: {{tool: '2'}}\npatches: [{patch}]"));
        replace(&project, "pack/pod.j2", &format!("{WEB}:1"), template);
        let message = "a patch sets the image `tool:9`, and `images` then replaces it";
        render(&project, "eu").exits(2).says(message).says("opless.yaml:9");
        // The same text does no harm where it does not go into the image.
        replace(&project, "pack/pod.j2", template, "tool:9");
        assert_eq!(container(&project, "eu")["image"], "tool:2");
    }
}

#[test]
fn one_cluster_reports_what_is_its_alone_and_matches_nothing() {
    let patch = |more| format!("patches: [{{target: {{kind: Secret{more}}}, delete: true}}]");
    let layer = "layers: [{path: own.yaml, clusters: region=eu}]";
    for (settings, own, message) in [
        (layer.to_owned(), format!("images: {{'{WEB}s': '2'}}"), "no container runs the image"),
        (layer.to_owned(), patch(""), "matches nothing"),
        (patch(", clusters: region=eu"), String::new(), "matches nothing"),
        (patch(", cluster: in-cluster"), String::new(), "matches nothing"),
    ] {
        let project = fleet(&settings);
        project.write("own.yaml", file(&own));
        render(&project, "eu").exits(2).says(message);
        render(&project, "us").success();
        let parameters = r#"[{"name": "cluster", "string": "eu"}]"#;
        let mut plugin = command(project.path());
        plugin.env("ARGOCD_APP_PARAMETERS", parameters).args(["argocd", "generate"]);
        Run::of(&mut plugin).exits(2).says(message);
    }
}

#[test]
fn one_cluster_refuses_no_pin_that_the_fleet_accepts() {
    let project =
        fleet("layers: [{path: dev, clusters: env=dev}, {path: eu.yaml, clusters: region=eu}]");
    let pin = file("images: {till: '1'}");
    project.write("dev/pod.yaml", pod("till", "till")).write("dev/opless.yaml", &pin);
    project.write("eu.yaml", &pin);
    project.opless(&["check", "--strict"]).success();
    render(&project, "eu").success();
}

#[test]
fn a_flag_sets_an_image_for_one_run() {
    let project = fleet(&format!("images: {{'{WEB}': '2'}}"));
    project.opless(&["check", "--fix"]).exits(1);
    let with = |image: &str| project.opless(&["render", "--cluster", "eu", "--image", image]);
    let image = format!("{WEB}:3");
    assert_eq!(spec_of(with(&image), "Pod", "shop")["containers"][0]["image"], image);
    with(&format!("{WEB}s:3")).exits(2).says("no container runs").says("did you mean");
    with(WEB).exits(2).says("is not an image with a tag or a digest");

    let mut plugin = command(project.path());
    let parameters =
        json!([{"name": "cluster", "string": "eu"}, {"name": "image", "array": [image]}]);
    plugin.env("ARGOCD_APP_PARAMETERS", parameters.to_string()).args(["argocd", "generate"]);
    assert_eq!(spec_of(Run::of(&mut plugin), "Pod", "shop")["containers"][0]["image"], image);
}

#[test]
fn a_wait_in_another_cluster_excuses_no_mistyped_pin_or_patch() {
    let project = crate::support::shop::project();
    let settings = "packs: [pack]\nresources: []\nclusters: {dev: {}, prod: {}}\nlayers:\n\
        - {path: resources, clusters: opless.dev/cluster=dev}\n\
        - {path: prod, clusters: opless.dev/cluster=prod}";
    project.write("opless.yaml", file(settings)).write("prod/pod.yaml", pod("a", "web:1"));
    project.write("prod/opless.yaml", file("images: {wbe: '2'}"));
    project.opless(&["check"]).exits(2).says("no container runs the image `wbe`");
    let patch = "patches: [{target: {kind: Pod, name: b}, patch: {spec: {hostname: b}}}]";
    project.write("prod/opless.yaml", file(patch));
    project.opless(&["check"]).exits(2).says("matches nothing");
}

#[test]
fn a_key_with_no_value_in_a_patch_file_removes_nothing() {
    let project = plain(&pod("a", "web:1"), "resources: [objects.yaml]\npatches: [{file: p.yaml}]");
    project.write("p.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  hostname:\n");
    project.opless(&["render"]).exits(2).says("`hostname` has no value");
}

#[test]
fn a_pinned_image_in_a_field_with_any_name_for_an_image_needs_an_image_path() {
    for spec in [
        "{sidecarImage: 'tool:1'}",
        "{imageName: 'tool:1'}",
        "{images: ['tool:1']}",
        "{images: {proxy: 'tool:1'}}",
        "{image: {repository: docker.io/tool}}",
    ] {
        let project = plain(&(custom(spec) + &pod("a", "tool:1")), "images: {tool: '2'}");
        project.opless(&["render"]).exits(2).says("names the pinned image").says("`imagePaths`");
    }
    let other = custom("{imagePullSecrets: [{name: tool}], address: 'tool:80'}");
    plain(&(other + &pod("a", "tool:1")), "images: {tool: '2'}").opless(&["render"]).success();
}

#[test]
fn a_pin_is_not_dropped_while_an_image_runs_with_no_tag() {
    let project = plain(&pod("a", "shpo"), "images: {shop: '2'}");
    let run = project.opless(&["render"]).exits(2).says("`shpo` runs with no tag");
    assert!(!run.stderr.contains("--drop"), "{run:?}");
    project.opless(&["pin", ".", "--drop", "shop"]).exits(2).says("`shpo` runs with no tag");
    assert!(project.read("opless.yaml").contains("shop"));
}
