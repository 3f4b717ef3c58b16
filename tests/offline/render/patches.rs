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
