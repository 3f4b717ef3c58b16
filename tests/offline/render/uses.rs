//! Packs that build on packs, with `examples/composed`.

use serde_json::{Value, json};

use crate::support::integrations::{append, edit, forget, names, refuses, sh};
use crate::support::{Scratch, example, find, opless};

const SHOP: &str = "resources/shop.yaml";
const DEPLOYMENT: &str = "out/local/retail/deployment_shop.yaml";
const OBSERVES: &str = "observes:\n  - {apiVersion: v1, kind: ConfigMap, fields: [data]}\n";
const WAIT: &str =
    "{% set zone = observed.get('v1', 'ConfigMap', 'facts').data.zone | or_wait('no zone') %}\n";

/// The example with only its JavaApp.
fn java() -> Scratch {
    let project = example("composed");
    std::fs::remove_file(project.path().join("resources/gateway.yaml")).unwrap();
    forget(&project, ".");
    project
}

fn rendered(project: &Scratch) -> Vec<Value> {
    project.opless(&["render"]).success().objects()
}

/// Makes the template `file` of `pack` wait for a fact.
fn wait_in(project: &Scratch, pack: &str, file: &str) {
    let path = format!("packs/{pack}/{file}");
    project.write(&path, WAIT.to_owned() + &project.read(&path));
    append(project, &format!("packs/{pack}/pack.yaml"), OBSERVES);
}

#[test]
fn inner_resources_are_expanded_and_their_manifests_belong_to_the_users() {
    let project = example("composed");
    let objects = project.opless(&["render", "--strict"]).success().objects();
    assert!(objects.iter().all(|it| it["kind"] != "App" && it["kind"] != "DataPlane"));
    let shop = find(&objects, "Deployment", "shop");
    assert_eq!(
        shop["metadata"]["annotations"]["opless.dev/source"],
        "example.com/JavaApp/retail/shop"
    );
    assert_eq!(shop["spec"]["selector"]["matchLabels"], json!({"app.kubernetes.io/name": "shop"}));
    assert_eq!(shop["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"], "-Xmx768m");
    let is_kong = |it: &&Value| {
        it["kind"] == "Deployment" && it["metadata"]["labels"]["opless.dev/pack"] == "edge"
    };
    assert_eq!(objects.iter().find(is_kong).unwrap()["spec"]["replicas"], 2);

    let explained = project.opless(&["explain", ".", "Deployment/shop"]).success().stdout;
    assert!(
        explained
            .contains("by the pack java 1.0.0\n# through App retail/shop by the pack app 1.0.0"),
        "{explained}"
    );
    assert!(explained.contains("from resource resources/shop.yaml:9"), "{explained}");
    for pack in [".", "packs/java", "packs/common", "packs/edge"] {
        project.opless(&["lint", "--strict", pack]).success();
    }
    project.copy("examples/composed/packs", "old");
    edit(&project, "packs/common/types.yaml", "minimum: 0", "minimum: 1");
    let breaks = project.opless(&["pack", "diff", "old/java", "packs/java"]).exits(1).stdout;
    assert!(breaks.contains("`spec.replicas` must now be at least 1"), "{breaks}");
}

#[test]
fn an_error_inside_points_at_the_users_line() {
    let project = java();
    edit(&project, SHOP, "replicas: 3", "replicas: 30");
    refuses(project.opless(&["render"]), "resources/shop.yaml:9:").says("App retail/shop");
    edit(&project, SHOP, "replicas: 30", "replicas: 13");
    append(&project, "packs/app/service.yaml.j2", "{{ fail('unlucky', field='spec.replicas') }}\n");
    refuses(project.opless(&["render"]), "resources/shop.yaml:9:")
        .says("JavaApp retail/shop → App retail/shop");
}

#[test]
fn patches_reach_inner_resources() {
    let project = java();
    append(
        &project,
        "opless.yaml",
        "patches:\n  - {target: {kind: App}, patch: {spec: {replicas: 7}}}\n",
    );
    assert_eq!(find(&rendered(&project), "Deployment", "shop")["spec"]["replicas"], 7);
    append(&project, "opless.yaml", "  - {target: {kind: App}, delete: true}\n");
    assert!(project.opless(&["render", "--allow-empty"]).success().objects().is_empty());
}

#[test]
fn observe_reads_for_the_used_pack_and_keeps_its_last_known_facts() {
    let project = java();
    wait_in(&project, "app", "deployment.yaml.j2");
    edit(&project, "packs/app/pack.yaml", "fields: [data]", "fields: [data], lastKnown: [data]");
    append(&project, "opless.yaml", "observed: [observed.yaml]\n");
    let observe = |data: Value| {
        let metadata = json!({"name": "facts", "namespace": "retail"});
        let facts =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        project.write("dump.yaml", facts.to_string());
        project.opless(&["observe", "--from", "dump.yaml"]).success();
    };
    observe(json!({"zone": "a"}));
    observe(json!({}));
    edit(&project, SHOP, "replicas: 3", "replicas: 4");
    let objects = project.opless(&["render"]).success().says("last known").objects();
    assert_eq!(find(&objects, "Deployment", "shop")["spec"]["replicas"], 4);
    let status = project.opless(&["status"]).success().stdout;
    assert!(status.contains("App retail/shop → deployment.yaml.j2 waits"), "{status}");
    let role = project.opless(&["observe", "--rbac"]).success().stdout;
    assert!(role.contains("configmaps") && !role.contains("example.com"), "{role}");
}

#[test]
fn an_inner_resource_that_is_no_longer_expanded_removes_nothing() {
    let project = java();
    project.opless(&["render", "-o", "out"]).success();
    let app = project.read("packs/app/pack.yaml");
    let java = project.read("packs/java/pack.yaml");
    for (from, to) in [("[v1]", "[v2]"), ("kind: App", "kind: Workload")] {
        project.write("packs/app/pack.yaml", app.replace(from, to));
        refuses(project.opless(&["render", "-o", "out"]), "which app 1.0.0 does not expand");
    }
    project
        .write("packs/app/pack.yaml", app)
        .write("packs/java/pack.yaml", java.replace("{name: app, version: ^1}, ", ""));
    refuses(project.opless(&["render", "-o", "out"]), "names no pack that this one uses");
    edit(
        &project,
        "packs/java/schema.yaml",
        "app:schema.yaml#/properties/spec/properties",
        "common:types.yaml#",
    );
    refuses(project.opless(&["render", "-o", "out"]), LOST).says("does not get to expand it");
    std::fs::remove_dir_all(project.path().join("packs/app")).unwrap();
    refuses(project.opless(&["render", "-o", "out"]), LOST);
}

/// `java`, with no version, a group of its own and the kinds of `app` under `renders`: so nothing
/// but the earlier manifests shows that its App was expanded.
fn loosely_coupled() -> Scratch {
    let project = java();
    edit(
        &project,
        "packs/java/schema.yaml",
        "app:schema.yaml#/properties/spec/properties",
        "common:types.yaml#",
    );
    edit(&project, "packs/java/pack.yaml", "version: 1.0.0\n", "");
    edit(&project, "packs/java/pack.yaml", "group: example.com", "group: java.example");
    edit(&project, SHOP, "example.com/v1", "java.example/v1");
    append(
        &project,
        "packs/java/pack.yaml",
        "  - {apiVersion: apps/v1, kind: Deployment}\n  - {apiVersion: v1, kind: Service}\n",
    );
    project
}

fn lose_app(project: &Scratch) {
    edit(project, "packs/java/pack.yaml", "{name: app, version: ^1}, ", "");
    std::fs::remove_dir_all(project.path().join("packs/app")).unwrap();
}

const LOST: &str = "Deployment retail/shop: JavaApp retail/shop no longer renders it";

#[test]
fn what_a_used_pack_made_stays_in_the_folder_when_that_pack_is_gone() {
    let project = loosely_coupled();
    project.opless(&["render", "-o", "out"]).success();
    let before = project.read(DEPLOYMENT);
    assert!(before.contains("opless.dev/through: example.com/App/retail/shop\n"), "{before}");
    lose_app(&project);
    refuses(project.opless(&["render", "-o", "out"]), LOST);
    assert_eq!(project.read(DEPLOYMENT), before);
    project.opless(&["prune", "-o", "out"]).success();
    assert!(!project.path().join(DEPLOYMENT).exists());
}

#[test]
fn the_ledger_remembers_what_a_used_pack_made_for_a_stream_and_the_plugin() {
    let project = loosely_coupled();
    let live = "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}";
    append(&project, "opless.yaml", "observed: [observed.yaml]\n");
    let observe = || project.opless_with(&["observe", "--from", "-"], live).success();
    observe();
    lose_app(&project);
    // The observer runs on the new commit too.
    for _ in 0..3 {
        refuses(project.opless(&["render"]), LOST);
        refuses(project.opless(&["argocd", "generate"]), LOST);
        observe();
    }
    assert_eq!(
        names(&project.opless(&["render", "--allow-prune"]).success().objects()),
        ["App/shop"]
    );
}

#[test]
fn a_lost_link_in_the_middle_of_a_chain_removes_nothing() {
    let project = loosely_coupled();
    let pack = "{apiVersion: opless.dev/v1, kind: Pack, name: site, uses: [{name: java}, {name: \
         common}], kinds: [{group: site.example, kind: Site, versions: [v1], schema: \
         schema.yaml, templates: [t.j2]}], renders: [{apiVersion: java.example/v1, kind: \
         JavaApp}]}";
    project.write("packs/site/pack.yaml", pack).write("packs/site/schema.yaml", "type: object\n");
    project.write("packs/site/t.j2", project.read(SHOP));
    project.write(
        SHOP,
        "{apiVersion: site.example/v1, kind: Site, metadata: {name: www, namespace: retail}}",
    );
    project.opless(&["render", "-o", "out"]).success();
    assert!(
        project
            .read(DEPLOYMENT)
            .contains("java.example/JavaApp/retail/shop,example.com/App/retail/shop")
    );
    lose_app(&project);
    refuses(
        project.opless(&["render", "-o", "out"]),
        "Deployment retail/shop: Site retail/www no longer renders it",
    );
}

#[test]
fn the_plugin_holds_and_recalls_through_a_chain() {
    let project = java();
    wait_in(&project, "app", "deployment.yaml.j2");
    append(&project, "opless.yaml", "observed: [observed.yaml]\n");
    let generate = || project.opless(&["argocd", "generate"]);
    let observe = |data: Value| {
        let metadata = json!({"name": "facts", "namespace": "retail"});
        let facts =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        project.write("dump.yaml", facts.to_string());
        project.opless(&["observe", "--from", "dump.yaml"]).success();
    };
    let replicas =
        |objects: &[Value]| find(objects, "Deployment", "shop")["spec"]["replicas"].clone();
    let pack = project.read("packs/app/pack.yaml");
    for (fields, expected) in [("fields: [data]", 3), ("fields: [data], lastKnown: [data]", 4)] {
        project.write("packs/app/pack.yaml", pack.replace("fields: [data]", fields));
        observe(json!({"zone": "a"}));
        observe(json!({}));
        edit(&project, SHOP, "replicas: 3", "replicas: 4");
        let run = generate().success().says("App retail/shop waits");
        assert_eq!(replicas(&run.objects()), expected, "{run:?}");
        assert!(run.stdout.contains("no zone"), "{run:?}");
        edit(&project, SHOP, "replicas: 4", "replicas: 3");
    }
}

#[test]
fn a_pack_is_tested_and_linted_with_what_lies_beside_it_or_its_project_supplies() {
    let project = java();
    project.write("packs/java/fixtures/one/shop.yaml", project.read(SHOP));
    project.opless(&["test", "packs/java", "--update"]).success();
    assert!(project.read("packs/java/snapshots/one.snap").contains("kind: Deployment"));

    sh(project.path(), "mkdir vendor && mv packs/app vendor/generic-app");
    for command in ["test", "lint"] {
        refuses(project.opless(&[command, "packs/java"]), "add it to `packs`");
    }
    edit(&project, "opless.yaml", "[packs, ", "[packs, vendor, ");
    for command in ["test", "lint"] {
        project.opless(&[command, "packs/java"]).success();
        opless(project.path().join("packs/java"), &[command]).success();
    }
    project.opless(&["pack", "diff", "packs/java", "packs/java"]).success();
    refuses(
        project.opless(&["pack", "get", "--project", "packs/java"]),
        "run this with `--project .`",
    );
    std::fs::remove_file(project.path().join("opless.yaml")).unwrap();
    refuses(
        project.opless(&["test", "packs/java"]),
        "`app` is not beside this one, built in, or in a project above",
    );
}

#[test]
fn a_shared_fragment_calls_those_of_its_own_pack() {
    let project = java();
    project.write("packs/common/labels.yaml.j2", "a: {{ fragment('name.j2') }}\n");
    project
        .write("packs/common/name.j2", "{{ metadata.name }}-common\n")
        .write("packs/app/name.j2", "wrong\n");
    assert_eq!(
        find(&rendered(&project), "Service", "shop")["spec"]["selector"],
        json!({"a": "shop-common"})
    );
    project.write("packs/common/name.j2", "\n{{ spec.imge }}\n");
    refuses(project.opless(&["lint"]), "packs/common/name.j2:2:");
    edit(&project, "packs/app/schema.yaml", "#/image", "#/imge");
    refuses(project.opless(&["render"]), "common:types.yaml has nothing at");
}
