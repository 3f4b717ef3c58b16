//! What a used pack made is as safe as what the user's own resource made, by every way out.

use super::*;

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
const FILE: &str = "resources/shop.yaml";

fn java_app(name: &str, spec: &str) -> String {
    let metadata = format!("{{name: {name}, namespace: retail}}");
    format!(
        "---\n{{apiVersion: java.example/v1, kind: JavaApp, metadata: {metadata}, spec: {spec}}}\n"
    )
}

/// The JavaApp `shop`, which gives the App `web`, written to `out`.
fn chain() -> Scratch {
    let project = shop::project();
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack, java]\noutput: out");
    project
        .write("java/pack.yaml", JAVA)
        .write("java/schema.yaml", SCHEMA)
        .write("java/app.yaml.j2", TEMPLATE);
    project.write(FILE, java_app("shop", "{app: web}"));
    see_both(&project, Some(ADDRESS), Some(ADDRESS));
    gives(&project, &BOTH);
    project
}

fn see_both(project: &Scratch, db: Option<&str>, web: Option<&str>) {
    observe(project, &[service("db", db), service("web", web)], &[]);
}

fn web(project: &Scratch) -> Value {
    find(&rendered(project), "Deployment", "web").clone()
}

#[test]
fn either_link_may_wait_and_no_byte_changes() {
    let project = chain();
    let before = rendered(&project);
    for (db, web) in
        [(None, Some(ADDRESS)), (None, None), (Some(ADDRESS), None), (Some(ADDRESS), Some(ADDRESS))]
    {
        see_both(&project, db, web);
        project.opless(&["check"]).success();
        gives(&project, &BOTH);
        assert_eq!(rendered(&project), before);
    }
    assert!(!project.read(LEDGER).contains("copy "));
}

#[test]
fn an_inner_resource_is_held_unexpanded_so_its_own_pack_and_facts_reach_it() {
    let project = chain();
    see_both(&project, None, Some("192.0.2.9"));
    assert!(
        project
            .read(LEDGER)
            .contains("copy example.com/App/retail/web from=java.example/JavaApp/retail/shop")
    );
    edit(&project, "pack/main.yaml.j2", "replicas: 2", "replicas: 3");
    let spec = &web(&project)["spec"];
    assert_eq!(spec["replicas"], 3);
    assert_eq!(spec["template"]["spec"]["containers"][0]["env"][0]["value"], "192.0.2.9");
}

#[test]
fn a_resource_that_is_renamed_during_its_wait_takes_over_after_prune_later() {
    let project = chain();
    see_both(&project, None, Some(ADDRESS));
    project.opless(&["render"]).success();
    edit(&project, FILE, "name: shop", "name: store");
    is_refused(&project, "--later`, which holds them");
    project.opless(&["prune", "--later"]).success();
    gives(&project, &BOTH);
    see_both(&project, Some(ADDRESS), Some(ADDRESS));
    gives(&project, &BOTH);
    assert_eq!(
        web(&project)["metadata"]["annotations"]["opless.dev/source"],
        "java.example/JavaApp/retail/store"
    );
    assert!(!project.read(LEDGER).contains("until"));
}

#[test]
fn dropping_uses_removes_nothing_even_during_a_wait() {
    for db in [None, Some(ADDRESS)] {
        let project = chain();
        see_both(&project, db, Some(ADDRESS));
        edit(&project, "java/pack.yaml", "uses: [{name: app}]", "");
        let run = project.opless(&["render", "-o", "-"]);
        let is_kept = || BOTH.iter().all(|name| names(&run.objects()).contains(&name.to_string()));
        assert!(run.code == 2 || is_kept(), "{run:?}");
    }
}

#[test]
fn protect_may_name_an_inner_resource() {
    let project = chain();
    append(&project, "opless.yaml", "removal: {protect: [{kind: App, name: web}]}\n");
    project.write(FILE, config_map("keep"));
    is_refused(&project, "Deployment retail/web (protected)");
    edit(&project, "opless.yaml", "name: web", "name: shop");
    project.opless(&["prune"]).success();
    gives(&project, &["ConfigMap/keep"]);
}

#[test]
fn an_inner_resource_with_a_password_is_held_by_its_manifests() {
    let project = chain();
    let field = "      key: {type: string, format: password}\n";
    append(&project, "pack/schema.yaml", field);
    edit(&project, "java/app.yaml.j2", "spec: {", "spec: {key: {{ spec.key }}, ");
    edit(&project, "java/schema.yaml", "{app:", "{key: {type: string, format: password}, app:");
    project.write(FILE, java_app("shop", "{app: web, key: hunter2}"));
    see_both(&project, None, Some(ADDRESS));
    assert!(!project.read(LEDGER).contains("hunter2"));
    gives(&project, &BOTH);
    project.opless(&["check"]).success();
}
