//! The project's patches, and environments that share a base.

use serde_json::json;

use super::site::{self, PROJECT, SHOP};
use crate::support::{Run, find};

fn patched(patches: &str) -> Run {
    site::project()
        .write("opless.yaml", format!("{PROJECT}patches:\n{patches}"))
        .opless(&["render"])
}

#[test]
fn patches_reach_resources_before_expansion_and_manifests_after_it_in_order() {
    let objects = patched(
        "- {target: {kind: Deployment, labels: {opless.dev/pack: site}}, patch: {spec: \
         {replicas: 4, paused: true}}}\n- {target: {kind: Site, name: shop, namespace: \
         default}, patch: {spec: {image: other, replicas: 3}}}\n- {target: {group: apps, \
         cluster: local}, patch: {spec: {paused: null, template: {spec: {containers: \
         [{name: web, tty: true}]}}}}}\n",
    )
    .success()
    .objects();
    let spec = &find(&objects, "Deployment", "shop")["spec"];
    let container = &site::pod(&objects)["containers"][0];
    assert_eq!((&spec["replicas"], spec.get("paused")), (&json!(4), None));
    assert_eq!((&container["image"], &container["tty"]), (&json!("other:1.0"), &json!(true)));
}

#[test]
fn a_patch_that_matches_nothing_is_an_error_unless_something_waits() {
    let patch = "- {target: {kind: Deployment, name: shp}, patch: {}}\n";
    patched(patch)
        .exits(2)
        .says("matches nothing")
        .says("did you mean `shop`?")
        .says("opless.yaml:6:");
    let project = site::project();
    project
        .write("opless.yaml", format!("{PROJECT}patches:\n{patch}"))
        .write("observed.yaml", site::dump("{}"));
    project.opless(&["render", "-o", "out"]).success().says("matches nothing yet");
}

#[test]
fn a_patchs_mistake_is_shown_in_the_project_file() {
    patched("- target: {kind: Deployment}\n  patch:\n    spec: {replicas: many}\n")
        .exits(2)
        .says("--> opless.yaml:8:");
    patched("- {target: {kind: Service}, patch: {kind: Secret}}\n")
        .exits(2)
        .says("cannot be changed by a patch");
}

#[test]
fn an_environment_shares_a_base_and_adds_its_own_values_and_patches() {
    let project = site::project();
    project
        .write("base/shop.yaml", SHOP)
        .write("prod/observed.yaml", project.read("observed.yaml"));
    let settings = "resources: [../base]\nvalues: {site: {tag: '2.0'}}\npatches: [{target: {kind: \
         Site}, patch: {spec: {pod: {spec: {securityContext: null}}}}}]\n";
    project.write("prod/opless.yaml", PROJECT.replace("[pack]", "[../pack]") + settings);
    let objects = project.opless(&["render", "prod"]).success().objects();
    assert_eq!(site::pod(&objects)["containers"][0]["image"], "shop:2.0");
    assert_eq!(
        site::pod(&objects).get("securityContext"),
        None,
        "a null in an overlay survives the patch"
    );
}

#[test]
fn a_crd_under_schemas_validates_and_merges_its_kind() {
    let crd = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routers.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Router, plural: routers}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            routes:
              type: array
              x-kubernetes-list-type: map
              x-kubernetes-list-map-keys: [host]
              items: {type: object, properties: {host: {type: string}, weight: {type: integer}}}
";
    let project = site::project();
    project.write("crds/router.yaml", crd);
    project.write(
        "router.yaml",
        "apiVersion: example.org/v1\nkind: Router\nmetadata: {name: r}\nroutes: [{host: a}, \
         {host: b}]\n",
    );
    let with = |route: &str| {
        let settings = format!(
            "resources: [router.yaml]\nschemas: [crds]\npatches: [{{target: {{kind: \
             Router}}, patch: {{routes: [{route}]}}}}]\n"
        );
        project.write("opless.yaml", PROJECT.to_owned() + &settings).opless(&["render"])
    };
    assert_eq!(
        with("{host: b, weight: 2}").success().objects()[0]["routes"],
        json!([{"host": "a"}, {"host": "b", "weight": 2}])
    );
    with("{host: b, wieght: 2}").exits(2).says("`routes[host=b].wieght` is not a known field");
}

#[test]
fn patches_keep_their_order_whatever_their_targets_name() {
    let targets = [
        "{labels: {opless.dev/pack: site}, kind: Deployment}",
        "{kind: Deployment, name: shop}",
        "{group: apps}",
        "{kind: Deployment, namespace: default}",
        "{kind: Deployment}",
        "{group: apps, cluster: local}",
        "{kind: Deployment, name: shop}",
    ];
    let patch = |(number, target)| {
        let pod = format!("{{spec: {{containers: [{{name: web, env: [{{name: P{number}}}]}}]}}}}");
        format!("- {{target: {target}, patch: {{spec: {{template: {pod}}}}}}}\n")
    };
    let objects =
        patched(&targets.iter().enumerate().map(patch).collect::<String>()).success().objects();
    let env = site::pod(&objects)["containers"][0]["env"].as_array().unwrap();
    let names: Vec<&str> = env.iter().map(|variable| variable["name"].as_str().unwrap()).collect();
    assert!(names.ends_with(&["P0", "P1", "P2", "P3", "P4", "P5", "P6"]), "{names:?}");
}

#[test]
fn each_unmatched_patch_that_is_shown_has_its_hint() {
    let patches = (0..60).map(|number| {
        format!("- {{target: {{kind: Deployment, name: shop{}}}, patch: {{}}}}\n", number % 10)
    });
    let run = patched(&patches.collect::<String>()).exits(2).says("and 10 more errors");
    assert_eq!(run.stderr.matches("did you mean `shop`?").count(), 50);
}

#[test]
fn a_patch_renames_only_if_it_says_so() {
    let entry = |name: &str, more: &str| {
        format!("- {{target: {{kind: Deployment}}, patch: {{metadata: {{name: {name}}}}}{more}}}\n")
    };
    patched(&entry("any", "")).exits(2).says("would rename the object").says("opless.yaml:6:");
    find(&patched(&entry("shop", "")).success().objects(), "Deployment", "shop");
    find(&patched(&entry("new", ", rename: true")).success().objects(), "Deployment", "new");
}

#[test]
fn a_list_with_no_keys_keeps_its_entries_where_the_patch_says() {
    let pod = |args: &str| format!("{{spec: {{containers: [{{name: web, args: {args}}}]}}}}");
    let on = |kind: &str, field: &str, args: &str| {
        format!("- {{target: {{kind: {kind}}}, patch: {{spec: {{{field}: {}}}}}}}\n", pod(args))
    };
    let overlay = |args| on("Site", "pod", args);
    let manifest = |args| on("Deployment", "template", args);
    let render = |patches: &[String]| {
        let project = site::project();
        let template = project.read("pack/deployment.yaml.j2");
        let with_args = template.replace("- name: web\n", "- name: web\n          args: [own]\n");
        project.write("pack/deployment.yaml.j2", with_args);
        project.write("opless.yaml", format!("{PROJECT}patches:\n{}", patches.concat()));
        project.opless(&["render"])
    };
    let append = "[{$patch: keep}, z]";
    let prepend = "[a, {$patch: keep}]";
    for (patches, wanted) in [
        (vec![manifest(append)], json!(["own", "z"])),
        (vec![manifest(append), manifest(prepend)], json!(["a", "own", "z"])),
        (vec![overlay(append), overlay(prepend)], json!(["a", "own", "z"])),
        (vec![overlay("[b]"), overlay(append), manifest(prepend)], json!(["a", "b", "z"])),
        (vec![overlay("null"), overlay(append)], json!(["z"])),
        (vec![manifest("null"), manifest(append)], json!(["z"])),
    ] {
        let objects = render(&patches).success().objects();
        assert_eq!(site::pod(&objects)["containers"][0]["args"], wanted, "{patches:?}");
    }
    render(&[manifest("[{$patch: keep}, {$patch: keep}]")]).exits(2).says("a second directive");
    render(&[manifest("[a], env: [{$patch: keep}]")]).exits(2).says("has keys");
}

#[test]
fn with_no_schema_a_patch_drops_named_entries_only_if_it_says_so() {
    let project = site::project();
    let task =
        "{apiVersion: example.org/v1, kind: Task, metadata: {name: t}, steps: [{name: a, n1: 1}]}";
    project.write("task.yaml", task);
    let with = |steps: &str| {
        let patch = format!("{{target: {{kind: Task}}, patch: {{steps: {steps}}}}}");
        let settings = format!("{PROJECT}resources: [task.yaml]\npatches: [{patch}]");
        project.write("opless.yaml", settings).opless(&["render"])
    };
    for steps in ["[{name: a, n2: 2}]", "[{name: b}]"] {
        with(steps).exits(2).says("`steps` has no known keys").says("`schemas`");
    }
    for (steps, wanted) in [
        ("[{name: a, n1: 2}]", json!([{"name": "a", "n1": 2}])),
        ("[{$patch: replace}, {name: b}]", json!([{"name": "b"}])),
        ("[{$patch: keep}, {name: b}]", json!([{"name": "a", "n1": 1}, {"name": "b"}])),
    ] {
        assert_eq!(with(steps).success().objects()[0]["steps"], wanted);
    }
}
