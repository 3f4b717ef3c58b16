//! What a used pack made is as safe as what the user's own resource made, by every way out.

use super::*;
use crate::support::integrations::{append, names, refuses};

const JAVA: &str = "
apiVersion: opless.dev/v1
kind: Pack
name: java
uses: [{name: app}]
kinds: [{group: java.example, kind: JavaApp, versions: [v1], schema: schema.yaml, templates: [app.yaml.j2]}]
observes: [{apiVersion: v1, kind: Service, fields: [status.loadBalancer.ingress.ip]}]
renders: [{apiVersion: example.com/v1, kind: App}]
";
const TEMPLATE: &str = "
{% set db = observed.get('v1', 'Service', 'db').status.loadBalancer.ingress[0].ip | or_wait('no db') %}
apiVersion: example.com/v1
kind: App
metadata: {name: {{ spec.app }}}
spec: {exposeOnly: {{ spec.exposeOnly }}}
";
const SCHEMA: &str = "{type: object, properties: {spec: {type: object, properties: \
    {app: {type: string}, exposeOnly: {type: boolean, default: false}}}}}";
const BOTH: [&str; 2] = ["Service/web", "Deployment/web"];

fn java_app(name: &str, namespace: &str, spec: &str) -> String {
    let metadata = format!("{{name: {name}, namespace: {namespace}}}");
    format!("---\n{{apiVersion: java.example/v1, kind: JavaApp, metadata: {metadata}, spec: {spec}}}\n")
}

/// The JavaApp `shop`, which gives the App `web`, synced and written to `out`. With it, what the cluster has.
fn chain() -> (Scratch, Vec<Value>) {
    let project = shop::project();
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack, java]");
    project.write("java/pack.yaml", JAVA).write("java/schema.yaml", SCHEMA).write("java/app.yaml.j2", TEMPLATE);
    project.write("resources/shop.yaml", java_app("shop", "retail", "{app: web}"));
    project.write("resources/keep.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: keep}}");
    observe(&project, &["db", "web"].map(|name| service(name, Some(ADDRESS))), &[]);
    let live = synced(&project, Some(ADDRESS));
    see(&project, &live, Some(ADDRESS));
    project.opless(&["render", "--strict", "-o", "out"]).success();
    (project, live)
}

fn see(project: &Scratch, live: &[Value], db: Option<&str>) {
    observe(project, &[live, &[service("db", db)]].concat(), &[]);
}

#[track_caller]
fn gives(project: &Scratch, expected: &[&str]) {
    for run in [project.opless(&["render"]), generate(project, "")] {
        let mut printed = names(&run.success().objects());
        printed.retain(|name| !name.starts_with("ConfigMap/"));
        assert_eq!(printed, expected);
    }
    project.opless(&["render", "-o", "out"]).success();
    for name in BOTH {
        let file = format!("out/local/retail/{}.yaml", name.to_lowercase().replace('/', "_"));
        assert_eq!(project.path().join(file).exists(), expected.contains(&name), "{name}");
    }
}

#[track_caller]
fn is_refused(project: &Scratch, text: &str) {
    for run in [project.opless(&["render"]), generate(project, ""), project.opless(&["render", "-o", "out"])] {
        refuses(run, text);
    }
}

#[test]
fn a_resource_that_is_renamed_during_its_wait_keeps_what_its_inner_one_made() {
    for is_renamed_first in [false, true] {
        let (project, live) = chain();
        if !is_renamed_first {
            see(&project, &live, None);
        }
        replace(&project, "resources/shop.yaml", "name: shop", "name: store");
        for _ in 0..2 {
            if is_renamed_first {
                see(&project, &live, None);
            }
            gives(&project, &BOTH);
            see(&project, &live, None);
        }
    }
}

#[test]
fn another_resources_wait_does_not_keep_a_deleted_chain() {
    for (namespace, spec) in [("retail", "{app: till}"), ("outlet", "{app: web}")] {
        let (project, live) = chain();
        see(&project, &live, None);
        project.write("resources/shop.yaml", java_app("store", namespace, spec));
        gives(&project, &[]);
    }
}

#[test]
fn dropping_uses_removes_nothing_during_a_wait_or_a_rename() {
    for (db, name) in [(None, "name: shop"), (None, "name: store"), (Some(ADDRESS), "name: store")] {
        let (project, live) = chain();
        see(&project, &live, db);
        replace(&project, "java/pack.yaml", "uses: [{name: app}]", "");
        replace(&project, "resources/shop.yaml", "name: shop", name);
        is_refused(&project, "it came from the App of JavaApp retail/shop, and nothing expands that any more");
    }
}

#[test]
fn an_inner_kind_whose_group_changes_on_one_side_removes_nothing() {
    let (used, giver) = (&["pack/pack.yaml"][..], &["java/pack.yaml", "java/app.yaml.j2"][..]);
    let (project, live) = chain();
    for (group, text) in [
        ("exmaple.com", "which app does not expand"),
        ("apps.example.com", "which app does not expand"),
        ("other.test", "nothing expands that any more"),
    ] {
        for files in [used, giver] {
            files.iter().for_each(|file| replace(&project, file, "example.com", group));
            is_refused(&project, text);
            files.iter().for_each(|file| replace(&project, file, group, "example.com"));
        }
    }
    see(&project, &live, None);
    giver.iter().for_each(|file| replace(&project, file, "example.com", "other.test"));
    is_refused(&project, "nothing expands that any more");

    // On both sides it is a move, and a part can be switched off in the same commit.
    replace(&project, used[0], "example.com", "other.test");
    see(&project, &live, Some(ADDRESS));
    replace(&project, "resources/shop.yaml", "app: web", "app: web, exposeOnly: true");
    gives(&project, &["Service/web"]);
}

#[test]
fn protect_and_allow_may_name_an_inner_resource() {
    let (project, _) = chain();
    remove(&project, "resources/shop.yaml");
    append(&project, "opless.yaml", "removal: {protect: [{kind: App}]}\n");
    is_refused(&project, "`removal.protect` names it");
    replace(&project, "opless.yaml", "{kind: App}", "{kind: App, name: web}");
    is_refused(&project, "`removal.protect` names it");
    replace(&project, "opless.yaml", "name: web", "name: shop");
    assert_eq!(printed(&project), ["ConfigMap/keep"]);
    replace(&project, "opless.yaml", "{kind: App, name: shop}]", "{kind: Service}], allow: [{kind: App, name: web}]");
    gives(&project, &[]);
}
