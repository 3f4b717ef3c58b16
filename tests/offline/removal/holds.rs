//! A held manifest is its template's last output, with today's patches and pins.

use super::*;

const SECRET: &str = r#"
{% set ip = observed.get("v1", "Service", "shop").status.loadBalancer.ingress[0].ip | or_wait("no address") %}
{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {url: "hunter{{ 1 + 1 }}@{{ ip }}"}}
"#;

fn patch(spec: &str) -> String {
    format!("patches: [{{target: {{kind: Deployment}}, patch: {{spec: {spec}}}}}]")
}

fn spec(project: &Scratch) -> Value {
    find(&rendered(project), "Deployment", "shop")["spec"].clone()
}

/// A person's edit that makes the Deployment wait, with no `observe`.
fn start_waiting(project: &Scratch) {
    edit(project, "pack/main.yaml.j2", "ingress[0]", "ingress[1]");
}

#[test]
fn with_no_edit_a_hold_changes_no_byte() {
    let project = in_folder("images: {shop: '2'}");
    let before = project.opless(&["render", "-o", "-"]).stdout;
    see(&project, None);
    project.opless(&["check"]).success().says("Deployment retail/shop is held from the ledger");
    assert_eq!(project.opless(&["render", "-o", "-"]).stdout, before);
    assert_eq!(see(&project, None).stderr, "");
}

#[test]
fn an_edit_of_the_resource_arrives_when_the_fact_is_back() {
    let project = in_folder("");
    see(&project, None);
    set_spec(&project, "{image: 'shop:2'}");
    see(&project, None);
    assert_eq!(container(&project)["image"], "shop:1");
    see(&project, Some(ADDRESS));
    assert_eq!(container(&project)["image"], "shop:2");
    assert!(!project.read(LEDGER).contains("copy "));
}

#[test]
fn a_new_patch_or_pin_reaches_it_and_a_deleted_one_leaves_it() {
    let project = in_folder(&format!("images: {{shop: '2'}}\n{}", patch("{minReadySeconds: 4}")));
    see(&project, None);
    configure(&project, &format!("images: {{shop: '3'}}\n{}", patch("{replicas: 9}")));
    assert_eq!(
        (&spec(&project)["replicas"], spec(&project).get("minReadySeconds")),
        (&9.into(), None)
    );
    assert_eq!(container(&project)["image"], "shop:3");
    configure(&project, "");
    assert_eq!(find(&rendered(&project), "Deployment", "shop"), &shop::deployment(ADDRESS));
    configure(&project, &patch("{replicas: many}"));
    is_refused(&project, "replicas");
}

#[test]
fn no_pin_passes_a_call_of_wait() {
    let project = shop::project();
    configure(&project, "images: {shop: '2'}");
    let gate =
        r#"{% if not service.status.loadBalancer.ingress %}{{ wait("migrating") }}{% endif %}"#;
    edit(&project, "pack/main.yaml.j2", "{% set address", &format!("{gate}\n{{% set address"));
    see(&project, Some(ADDRESS));
    see(&project, None);
    project.opless(&["pin", "opless.yaml", "shop:3"]).success().says("is withheld");
    project.opless(&["render"]).success().says("is withheld");
    project.opless(&["render", "-o", "-", "--image", "shop:4"]).exits(2).says("held by a gate");
    assert_eq!(container(&project)["image"], "shop:2");
    see(&project, Some(ADDRESS));
    assert_eq!(container(&project)["image"], "shop:3");
}

#[test]
fn a_patch_that_deletes_a_held_manifest_needs_prune() {
    let project = in_folder("");
    see(&project, None);
    configure(&project, "patches: [{target: {kind: Deployment}, delete: true}]");
    is_refused(&project, "Deployment retail/shop: a patch deletes it");
    project.opless(&["prune"]).success();
    gives(&project, &["Service/shop"]);
}

#[test]
fn only_the_template_that_waits_holds() {
    let project = in_folder("");
    see(&project, None);
    project.write("pack/service.yaml.j2", "{# apiVersion: v1\nkind: Service #}");
    is_refused(&project, "Service retail/shop: App retail/shop no longer renders it");
}

#[test]
fn the_text_of_another_template_decides_nothing() {
    let project = in_folder("");
    see(&project, None);
    append(&project, "pack/service.yaml.j2", "{# read by the kind: Deployment next door #}\n");
    gives(&project, &SHOP);
}

#[test]
fn nothing_in_the_cluster_reaches_it() {
    let project = in_folder("");
    let live = shop::applied(&shop::deployment("a password that Flux filled in"));
    observe(&project, &[service("shop", None), live], &[]);
    assert_eq!(container(&project)["env"][0]["value"], ADDRESS);
    assert!(all_files(&project).iter().all(|(_, text)| !text.contains("password")));
}

#[test]
fn after_an_edit_that_starts_a_wait_it_comes_from_the_last_commit_that_gave_it() {
    let project = in_folder("");
    init(project.path());
    start_waiting(&project);
    set_spec(&project, "{image: 'shop:2'}");
    commit(&project);
    refuses(generate(&project, ""), "run `opless check --fix`");
    project.opless(&["check"]).exits(1);
    project.opless(&["check", "--fix"]).exits(1);
    sh(project.path(), "rm -rf .git out");
    gives(&project, &SHOP);
    assert_eq!(container(&project)["image"], "shop:1");
}

#[test]
fn with_no_history_the_file_is_held_as_it_is_and_with_neither_that_is_an_error() {
    let project = in_folder("");
    start_waiting(&project);
    configure(&project, &patch("{replicas: 9}"));
    project
        .opless(&["render"])
        .success()
        .says("held from the output folder as it is")
        .says("this does not reach it");
    assert_eq!(spec(&project)["replicas"], 2);
    let file = "out/local/retail/deployment_shop.yaml";
    let whole = project.read(file);
    for (end, _) in whole.trim_end().match_indices('\n') {
        project.write(file, &whole[..=end]).opless(&["render"]).exits(2);
    }
    remove(&project, file);
    project.opless(&["render"]).exits(2).says("its content is not known");
}

#[test]
fn the_ledger_never_has_a_secret() {
    let project = shop::project();
    configure(&project, "");
    append(&project, "pack/pack.yaml", "  - {apiVersion: v1, kind: Secret}\n");
    project.write("pack/main.yaml.j2", SECRET);
    see(&project, Some(ADDRESS));
    let before = rendered(&project);
    init(project.path());
    see(&project, None);
    assert!(!project.read(LEDGER).contains("hunter2"));
    commit(&project);
    assert_eq!(
        project.opless(&["render", "-o", "-"]).success().says("held from git's history").objects(),
        before
    );
    refuses(project.opless(&["render", "--locked", "-o", "-"]), "the ledger keeps no secret");

    // The plugin tells Argo CD to leave the live Secret alone.
    let generated = generate(&project, "").success().objects();
    let secret = generated.iter().find(|it| it["kind"] == "Secret").unwrap();
    assert_eq!(secret["metadata"]["annotations"]["argocd.argoproj.io/hook"], "Skip");
    assert_eq!(secret.as_object().unwrap().len(), 3, "{secret}");
}

#[test]
fn the_plugins_stand_in_has_the_type_of_the_held_secret() {
    let held_with = |patch: &str| {
        let project = shop::project();
        configure(&project, &format!("patches: [{{target: {{kind: Secret}}, patch: {patch}}}]"));
        append(&project, "pack/pack.yaml", "  - {apiVersion: v1, kind: Secret}\n");
        project.write("pack/main.yaml.j2", SECRET);
        see(&project, Some(ADDRESS));
        see(&project, None);
        generate(&project, "")
    };
    let login = held_with("{type: kubernetes.io/basic-auth, stringData: {username: shop}}");
    let objects = login.success().objects();
    let secret = objects.iter().find(|it| it["kind"] == "Secret").unwrap();
    assert_eq!(secret["type"], "kubernetes.io/basic-auth");
    assert_eq!(secret["data"], serde_json::json!({"username": "e30="}));
    refuses(held_with("{immutable: true}"), "the ledger keeps no secret");
}

#[test]
fn a_gate_stays_closed_while_its_template_stops_earlier() {
    let project = shop::project();
    configure(&project, "images: {shop: '2'}");
    let gate = r#"{% if address == "192.0.2.1" %}{{ wait("migrating") }}{% endif %}"#;
    edit(&project, "pack/main.yaml.j2", "apiVersion: apps", &format!("{gate}\napiVersion: apps"));
    see(&project, Some(ADDRESS));
    see(&project, Some("192.0.2.1"));
    configure(&project, "images: {shop: '3'}");
    see(&project, None);
    assert_eq!(container(&project)["image"], "shop:2");
    see(&project, Some(ADDRESS));
    assert_eq!(container(&project)["image"], "shop:3");
}

#[test]
fn it_is_held_though_the_ledger_has_its_templates_old_name() {
    let project = in_folder("");
    sh(project.path(), "mv pack/main.yaml.j2 pack/pods.yaml.j2");
    edit(&project, "pack/pack.yaml", "main.yaml.j2", "pods.yaml.j2");
    see(&project, None);
    gives(&project, &SHOP);
}

#[test]
fn a_copy_from_an_earlier_hold_is_not_used_again() {
    let project = in_folder("");
    see(&project, None);
    let ledger = project.read(LEDGER);
    see(&project, Some(ADDRESS));
    set_spec(&project, "{image: 'shop:2'}");
    project.write(LEDGER, ledger);
    see(&project, None);
    assert_eq!(container(&project)["image"], "shop:2");
}

#[test]
fn neither_an_uncommitted_edit_nor_a_flag_gets_into_the_copy() {
    let project = in_folder("");
    init(project.path());
    set_spec(&project, "{image: 'shop:experiment'}");
    see(&project, None);
    assert_eq!(container(&project)["image"], "shop:1");

    sh(project.path(), "git checkout -q .");
    start_waiting(&project);
    project.opless(&["render", "-o", "scratch", "--packs", "pack"]).success();
    assert!(!project.read(LEDGER).contains("copy "));
}

#[test]
fn a_number_keeps_its_last_digit() {
    let project = shop::project();
    configure(&project, "");
    append(&project, "pack/pack.yaml", "  - {apiVersion: example.org/v1, kind: Goal}\n");
    let goal = "---\napiVersion: example.org/v1\nkind: Goal\nmetadata: {name: up}\n\
                spec: {share: 0.9856906946328695}\n";
    append(&project, "pack/main.yaml.j2", goal);
    see(&project, Some(ADDRESS));
    see(&project, None);
    let printed = project.opless(&["render", "-o", "-"]).success().stdout;
    assert!(printed.contains("share: 0.9856906946328695\n"), "{printed}");
}

#[test]
fn a_flag_and_an_appended_entry_reach_it_once() {
    let pod = "{spec: {containers: [{name: web, args: [{$patch: keep}, more]}]}}";
    let project = in_folder(&patch(&format!("{{template: {pod}}}")));
    see(&project, None);
    let objects = project.opless(&["render", "-o", "-", "--image", "shop:4"]).success().objects();
    let held = &find(&objects, "Deployment", "shop")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(held["image"], "shop:4");
    assert_eq!(held["args"], serde_json::json!(["more"]));
}

#[test]
fn a_held_config_map_restarts_nothing() {
    let address = r#"observed.get("v1", "Service", "shop").status.loadBalancer.ingress[0].ip"#;
    let project = shop::project_reading("", &format!("ip: {{{{ {address} | or_wait('none') }}}}"));
    let mut reader = shop::deployment(ADDRESS);
    reader["metadata"] = serde_json::json!({
        "name": "shop",
        "namespace": "retail",
        "annotations": {"opless.dev/restart-on-config": "true"},
    });
    reader["spec"]["template"]["spec"]["containers"][0]["envFrom"] =
        serde_json::json!([{"configMapRef": {"name": "facts"}}]);
    configure(project.write("resources/reader.json", reader.to_string()), "");
    let template_after = |address| {
        see(&project, address);
        spec(&project)["template"].clone()
    };
    let never_given = template_after(None);
    let first = template_after(Some(ADDRESS));
    assert_ne!(first, never_given);
    assert_eq!(template_after(None), first);
    project.opless(&["render"]).success().says("ConfigMap retail/facts is held");
    gives(&project, &["ConfigMap/facts", "Service/shop", "Deployment/shop"]);
    assert_ne!(template_after(Some("203.0.113.8")), first);
}

#[test]
fn only_a_template_that_never_finished_excuses_what_matches_nothing() {
    let idle = ["images: {cart: '2'}", "patches: [{target: {name: cart}, patch: {}}]"];
    let project = in_folder("");
    see(&project, None);
    for settings in idle {
        configure(&project, settings);
        project.opless(&["check"]).exits(2).says("opless.yaml:7");
    }
    project.write("resources/new.yaml", shop::app("new", "{}"));
    for settings in idle {
        configure(&project, settings);
        project.opless(&["render"]).success().says("may be waiting");
    }
    for slip in ["images: {shpo: '2'}", "patches: [{target: {name: shpo}, patch: {}}]"] {
        configure(&project, slip);
        project.opless(&["render"]).exits(2).says("did you mean `shop`?");
    }
}

#[test]
fn what_later_holds_keeps_a_pin_that_was_dropped() {
    let project = shop::project();
    configure(&project, "images: {shop: '2'}");
    set_spec(&project, "{image: shop}");
    see(&project, Some(ADDRESS));
    project.opless(&["render"]).success();
    init(project.path());
    project.write("resources/shop.yaml", shop::app("store", "{image: 'store:1'}"));
    configure(&project, "");
    project.opless(&["prune", "--later"]).success();
    commit(&project);
    assert_eq!(container(&project)["image"], "shop:2");
    gives(&project, &["Service/shop", "Service/store", "Deployment/shop"]);
}
