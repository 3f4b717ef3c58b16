//! `opless kinds` and `opless schema`.

use std::fs;

use serde_json::{Value, json};

use super::json_schema::accepts;
use super::{edit, starter};
use crate::support::{self, Scratch};

#[test]
fn kinds_lists_fields_and_values_with_their_descriptions() {
    let project = starter();
    let values = "values:\n  # Where images come from,\n  # by default.\n  registry:\n    \
         # Its host.\n    host: a.io\n    port: 443\n";
    edit(&project, "templates/webapp/pack.yaml", "values:\n", values);
    let old = "      env:\n";
    let new = "      mounts: {type: array, items: {properties: {mode: {enum: [ro, rw], \
         x-opless-ignored: all are ro}}}}\n      env:\n";
    edit(&project, "templates/webapp/schema.yaml", old, new);
    // It needs no resource and no snapshot, so it works while those are broken.
    project.write("resources/shop.yaml", "kind: [").write("observed.yaml", "");
    let text = project.opless(&["kinds"]).success().stdout;
    for expected in [
        "  kind WebApp (example.com/v1)\n      A web server behind a load balancer.\n",
        "    spec.image: string, required\n        The container image.\n",
        "    spec.replicas: integer, default 2\n",
        "    spec.podTemplate: overlay of PodTemplateSpec\n",
        "    spec.mounts[].mode: any, one of \"ro\" \"rw\"\n        Has no effect: all are ro\n",
        "    webapp.registry: object\n        Where images come from, by default.\n",
        "    webapp.registry.host: string, default \"a.io\"\n        Its host.\n    \
         webapp.registry.port: number, default 443\n    w",
    ] {
        assert!(text.contains(expected), "{expected} is not in:\n{text}");
    }
    assert_eq!(
        Scratch::new().opless(&["kinds", project.path().to_str().unwrap()]).success().stdout,
        text
    );
    let listing =
        project.opless(&["kinds", "webapp.example.com", "--format", "json"]).success().json();
    let port = listing["packs"][0]["kinds"][0]["fields"]
        .as_array()
        .unwrap()
        .iter()
        .find(|field| field["path"] == "spec.port");
    assert_eq!(port.unwrap()["default"], 8080);
}

#[test]
fn kinds_lists_the_fields_of_a_builtin_kind_when_it_is_named() {
    let scratch = Scratch::new();
    let all = scratch.opless(&["kinds"]).success().stdout;
    assert!(
        all.contains("pack kong (built in)")
            && all.contains("kong.networkPolicy: boolean")
            && !all.contains("    spec.")
    );
    let one = scratch.opless(&["kinds", "dataplane"]).success().stdout;
    assert!(
        one.contains("spec.deployment.replicas") && !one.contains("kind ControlPlane"),
        "{one}"
    );
    scratch.opless(&["kinds", "DataPlain"]).exits(2).says("did you mean `DataPlane`");
    scratch.opless(&["kinds", "--project", "missing"]).exits(2).says("cannot read missing");
    starter().opless(&["schema", "DataPlane"]).exits(2).says("--packs builtin:");
}

#[test]
fn an_editor_and_opless_agree_on_a_resource() {
    let project = starter();
    let fields = "      weight: {x-opless-unread: true, type: number, minimum: 0, exclusiveMinimum: true}\n      \
         mode: {type: string, enum: [a, b]}\n      \
         old: {x-opless-unsupported: use mode}\n      env:\n";
    edit(&project, "templates/webapp/schema.yaml", "      env:\n", fields);
    let schemas =
        [&["schema", "WebApp"][..], &["schema"]].map(|args| project.opless(args).success().json());
    let container = |container: Value| {
        json!({
            "image": "a",
            "podTemplate": {"spec": {"containers": [container]}},
        })
    };
    for (spec, is_valid) in [
        (json!({"image": "a", "weight": 0.5, "mode": null, "port": null}), true),
        (
            json!({
                "image": "a",
                "env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
            }),
            true,
        ),
        (
            container(json!({
                "name": "web",
                "ports": null,
                "resources": {"$patch": "replace", "limits": {"cpu": 0.5}},
            })),
            true,
        ),
        (json!({"image": "a", "podTemplate": {"spec": {"hostname": "a"}}}), true),
        (container(json!({"name": "web", "imag": "b"})), false),
        (json!({}), false),
        (json!({"image": null}), false),
        (json!({"image": "a", "replica": 1}), false),
        (json!({"image": "a", "port": 65536}), false),
        (json!({"image": "a", "weight": 0}), false),
        (json!({"image": "a", "mode": "c"}), false),
        (json!({"image": "a", "old": 1}), false),
        (json!({"image": "a", "env": [{"value": "a"}]}), false),
        (json!({"image": "a", "env": [{"name": "A", "value": true}]}), false),
    ] {
        let resource = json!({
            "apiVersion": "example.com/v1",
            "kind": "WebApp",
            "metadata": {"name": "shop", "namespace": "retail"},
            "spec": spec,
            "status": {"a": 1},
        });
        project
            .write("resources/shop.yaml", resource.to_string())
            .opless(&["check"])
            .exits(if is_valid { 0 } else { 2 });
        assert_eq!(
            schemas.each_ref().map(|schema| accepts(schema, &resource)),
            [is_valid; 2],
            "{spec}"
        );
    }
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "spec": {"image": "a"}});
    assert_eq!(schemas.each_ref().map(|schema| accepts(schema, &other)), [false, true]);
}

#[test]
fn the_schemas_accept_the_builtin_packs_and_their_examples() {
    let scratch = Scratch::new();
    let schema = |args: &[&str]| scratch.opless(&[&["schema"], args].concat()).success().json();
    let pack = schema(&["Pack"]);
    let mut seen = 0;
    for name in support::built_in_packs() {
        let resources = schema(&["--packs", &format!("builtin:{name}")]);
        let folder = support::repo().join("templates").join(name);
        let read = |file: &str| support::objects(&fs::read_to_string(folder.join(file)).unwrap());
        assert!(accepts(&pack, &read("pack.yaml")[0]), "{}", folder.display());
        for mut resource in read("example.yaml") {
            assert!(accepts(&resources, &resource), "{resource}");
            resource["spec"]["noSuchField"] = 1.into();
            assert!(!accepts(&resources, &resource), "{resource}");
            seen += 1;
        }
    }
    assert!(seen >= 4);
}

#[test]
fn the_built_in_packs_have_one_layout() {
    let by_job = ["normalise/", "lookups/", "checks/", "parts/", "scripts/", "hazards/"];
    for name in support::built_in_packs() {
        let folder = support::repo().join("templates").join(&name);
        let pack = &support::objects(&fs::read_to_string(folder.join("pack.yaml")).unwrap())[0];
        let kinds = pack["kinds"].as_array().unwrap();
        let entries = kinds.iter().filter_map(|kind| kind["templates"].as_array()).flatten();
        let listed = Vec::from_iter(entries.map(|entry| entry.get("file").unwrap_or(entry)));
        for path in support::files(&folder) {
            let file = path.strip_prefix(&folder).unwrap().to_str().unwrap();
            let is_placed = by_job.iter().any(|job| file.starts_with(job));
            assert!(
                !file.ends_with(".j2") || is_placed || listed.contains(&&json!(file)),
                "{path:?}"
            );
        }
        assert!(kinds.iter().all(|kind| kind["schema"].as_str().unwrap().starts_with("schemas/")));
    }
}

#[test]
fn each_of_the_own_files_has_a_schema_that_knows_its_keys() {
    let scratch = Scratch::new();
    for (kind, key) in [("Project", "resources"), ("Snapshot", "items"), ("Case", "args")] {
        let schema = scratch.opless(&["schema", &kind.to_lowercase()]).success().json();
        assert!(accepts(&schema, &json!({"apiVersion": "opless.dev/v1", "kind": kind, key: []})));
        assert!(!accepts(&schema, &json!({"apiVersion": "opless.dev/v1", "kind": kind, key: "a"})));
        assert!(!accepts(
            &schema,
            &json!({"apiVersion": "opless.dev/v1", "kind": kind, "other": []})
        ));
    }
    scratch.opless(&["schema", "Project", "--crd"]).exits(2).says("has no CRD");
}

#[test]
fn a_crd_has_no_references_and_starts_a_pack_that_prints_it_back() {
    let project = starter();
    let run = project.opless(&["schema", "WebApp", "--crd"]).success();
    assert!(!run.stdout.contains("$ref") && !run.stdout.contains("x-opless"), "{}", run.stdout);
    let crd = run.objects().remove(0);
    assert_eq!(crd["metadata"]["name"], "webapps.example.com");
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    assert_eq!(spec["podTemplate"]["x-kubernetes-preserve-unknown-fields"], true);
    assert_eq!(spec["env"]["items"]["required"], json!(["name"]));

    let renamed = run.stdout.replace("webapps", "webappen");
    project.opless_with(&["new", "again", "--from-crd", "-"], &renamed).success();
    assert_eq!(
        project.opless(&["schema", "--crd", "--project", "again"]).success().stdout,
        renamed
    );
}

#[test]
fn the_schema_of_a_project_knows_the_values_of_every_layer_s_packs() {
    let fleet = crate::support::example("fleet");
    fleet.copy("examples/webapp/templates/webapp", "more/webapp");
    fleet.write("envs/dev.yaml", fleet.read("envs/dev.yaml") + "packs: [../more]\n");
    let schema = fleet.opless(&["schema", "Project"]).success().json();
    let accepts =
        |text: &str| super::json_schema::accepts(&schema, &serde_yaml::from_str(text).unwrap());
    for file in ["opless.yaml", "envs/dev.yaml", "envs/prod.yaml", "pci/opless.yaml"] {
        assert!(accepts(&fleet.read(file)), "{file}");
    }
    assert!(!accepts(&fleet.read("envs/dev.yaml").replace("logLevel", "loglevel")));
    assert!(!accepts(&fleet.read("opless.yaml").replace("max: 6", "max: six")));
    assert!(!accepts(&fleet.read("opless.yaml").replace("clusters: pci", "cluster: pci")));
    assert_eq!(
        schema["properties"]["values"]["properties"]["webapp"]["properties"]["runAsUser"]["default"],
        65532
    );
    fleet.opless(&["schema", "WebApp"]).success();
    fleet
        .write("opless.yaml", "kind: [")
        .opless(&["schema", "Project"])
        .success()
        .says("lacks the values");
}
