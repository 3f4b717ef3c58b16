//! A wait holds exactly what its run could give.

use serde_json::json;

use super::*;
use crate::support::{find, objects};

const FILE: &str = "out/local/retail/deployment_shop.yaml";
const WAIT: &str = r#"{% set ip = observed.get("v1", "Service", metadata.name).status.loadBalancer.ingress[0].ip | or_wait("no address") %}"#;

fn config_map(name: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: retail}}\n")
}

/// The ConfigMaps that are left when `template` comes to wait, and the plain `shop-x` and `other` are deleted.
fn left_by(template: &str, fragment: &str) -> Vec<String> {
    let project = shop::project_reading("", "a: b");
    configure(&project, "");
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
    project
        .write("resources/plain.yaml", config_map("shop-x") + &config_map("other"))
        .write("pack/main.yaml.j2", "{# none #}");
    project.opless(&["render"]).success();
    project
        .write("resources/plain.yaml", "[]")
        .write("pack/main.yaml.j2", format!("{WAIT}\n{template}\n"))
        .write("pack/f.j2", fragment);
    lose_address(&project);
    printed(&project).into_iter().filter_map(|name| Some(name.strip_prefix("ConfigMap/")?.to_owned())).collect()
}

#[test]
fn the_name_is_known_wherever_it_does_not_depend_on_the_fact() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:";
    for (template, fragment) in [
        (format!("{head}\n  name: {{{{ metadata.name }}}}-x\ndata:\n  a: {{{{ ip }}}}"), ""),
        (
            format!("{head} {{{{ fragment('f.j2', ip=ip) }}}}"),
            "{% do params(ip) %}\nname: {{ metadata.name + '-x' }}\nlabels:\n  a: {{ ip }}",
        ),
        (
            format!("{{% set f = fragment('f.j2', ip=ip) %}}\n{head}\n  name: {{{{ f.stem + '-x' }}}}"),
            "{% do params(ip) %}\nstem: shop\nip: {{ ip }}",
        ),
        (
            "{{ fragment('f.j2', ip=ip) }}".to_owned(),
            "{% do params(ip) %}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop-x}\ndata:\n  a: {{ ip }}",
        ),
        (
            format!(
                "{{% if ip is ipv4 %}}\n{head} {{name: shop-x}}\n{{% else %}}\n{head} {{name: shop-y}}\n{{% endif %}}"
            ),
            "",
        ),
        (format!("{{% for end in ['x', 'y'] %}}\n---\n{head}\n  name: shop-{{{{ end }}}}\n{{% endfor %}}"), ""),
        ("{% include 'f.j2' %}".to_owned(), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop-x}\n"),
    ] {
        assert_eq!(left_by(&template, fragment), ["shop-x"], "{template}");
    }
    assert_eq!(left_by(&format!("{head}\n  name: a-{{{{ ip }}}}"), ""), ["other", "shop-x"]);
    assert!(left_by("apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: a-{{ ip }}", "").is_empty());
}

#[test]
fn a_name_that_depends_on_the_fact_holds_nothing_of_another_resource() {
    let project = shop::project();
    configure(&project, "");
    replace(
        &project,
        "pack/main.yaml.j2",
        "Deployment\nmetadata: {name: {{ metadata.name }}}",
        "Deployment\nmetadata: {name: at-{{ address }}}",
    );
    project.write("resources/cart.yaml", shop::app("cart", "{}"));
    project.write("observed.yaml", list(&[service("shop", Some("1.1.1.1")), service("cart", Some("2.2.2.2"))]));
    project.opless(&["render"]).success();
    remove(&project, "resources/cart.yaml");
    lose_address(&project);
    assert_eq!(printed(&project), ["Service/shop", "Deployment/at-1.1.1.1"]);
}

#[test]
fn a_part_whose_own_template_finished_is_removed_with_its_reason() {
    let project = in_folder("");
    lose_address(&project);
    project.write("pack/service.yaml.j2", "{# switched off #}");
    assert_eq!(printed(&project), ["Deployment/shop"]);
    let reason = "App retail/shop no longer renders it";
    assert!(
        project.opless(&["status"]).success().stdout.contains(&format!("Removed\n└─ Service retail/shop: {reason}\n"))
    );
    assert_eq!(project.opless(&["status", "--format", "json"]).json()["removed"][0]["reason"], reason);
    let diff = project.opless(&["diff", "--base", in_folder("").path().to_str().unwrap()]).exits(1);
    assert!(diff.stdout.contains(&format!("- removed Service retail/shop\n    since {reason}\n")), "{diff:?}");
}

#[test]
fn a_namesake_in_another_cluster_does_not_block_a_deletion() {
    let project = in_folder("");
    let east = shop::app("shop", "{}").replace("retail}", "retail, annotations: {opless.dev/cluster: east}}");
    project.write("resources/east.yaml", east).opless(&["render"]).success();
    remove(&project, "resources/shop.yaml");
    project.opless(&["render"]).success().says("removed out/local/retail/deployment_shop.yaml");
}

#[test]
fn a_new_name_for_the_cluster_is_refused_while_something_waits() {
    let project = in_folder("");
    project.write("observed.yaml", "{apiVersion: opless.dev/v1, kind: Snapshot, cluster: local}");
    configure(&project, "cluster: prod");
    for args in [&["render"][..], &["render", "-o", "-", "--cluster", "prod"]] {
        project.opless(args).exits(2).says("Deployment retail/shop is known only in the cluster local");
    }
    std::fs::rename(project.path().join("out/local"), project.path().join("out/prod")).unwrap();
    project.opless(&["render"]).success().says("Deployment retail/shop is held");
}

#[test]
fn a_patch_added_during_a_hold_is_undone_and_an_earlier_one_stays() {
    let patch = |spec: &str| format!("patches: [{{target: {{kind: Deployment}}, patch: {spec}}}]");
    let project = in_folder(&patch("{spec: {minReadySeconds: 4}}"));
    let before = project.read(FILE);
    lose_address(&project);
    for added in ["{spec: {replicas: 9}}", "{metadata: {namespace: moved}}"] {
        configure(&project, &patch(added));
        project.opless(&["render"]).success().says(".unpatched");
        project.opless(&["check"]).success();
        assert_ne!(*find(&project.opless(&["render", "-o", "-"]).objects(), "Deployment", "shop"), objects(&before)[0]);
        configure(&project, "");
        project.opless(&["render"]).success();
        assert_eq!(project.read(FILE), before);
        assert_eq!(crate::support::files(project.path().join("out")).len(), 3);
    }
}

#[test]
fn a_patch_reaches_a_held_manifest_only_if_it_would_reach_the_rendered_one() {
    let moves = "{target: {kind: Deployment}, patch: {metadata: {namespace: batch, name: job}}}";
    let project = in_folder(&format!("patches: [{moves}]"));
    lose_address(&project);
    let replicas = |patches: &str| {
        configure(&project, &format!("patches: [{patches}]"));
        find(&project.opless(&["render", "-o", "-"]).success().objects(), "Deployment", "job")["spec"]["replicas"]
            .clone()
    };
    let scales =
        |target: &str| format!("{moves}, {{target: {{kind: Deployment, {target}}}, patch: {{spec: {{replicas: 0}}}}}}");
    assert_eq!([replicas(&scales("namespace: batch")), replicas(&scales("name: job"))], [2, 2]);
    assert_eq!(replicas(&scales("namespace: retail, name: shop")), 0);
}

#[test]
fn a_manifest_that_a_deleted_patch_had_renamed_stays_until_its_successor_renders() {
    let project = in_folder("patches: [{target: {kind: Deployment}, patch: {metadata: {name: job}}}]");
    lose_address(&project);
    configure(&project, "");
    assert_eq!(printed(&project), ["Service/shop", "Deployment/job"]);
}

#[test]
fn what_an_application_synced_with_its_own_values_is_what_is_held() {
    for output in ["", "output: out"] {
        let project = shop::project();
        shop::configure(&project, &format!("observed: [observed.yaml]\npacks: [pack]\n{output}"));
        project.write("pack/pack.yaml", format!("{}values: {{replicas: 2}}\n", shop::PACK));
        replace(&project, "pack/main.yaml.j2", "replicas: 2", "replicas: {{ values.replicas }}");
        observe(&project, &[service("shop", Some(ADDRESS))], &[]);
        project.opless(&["render"]).success();
        let set = r#"[{"name": "set", "map": {"app.replicas": "7"}}]"#;
        let synced = find(&generate(&project, set).success().objects(), "Deployment", "shop").clone();
        observe(&project, &[service("shop", None), applied(&synced)], &[]);
        assert_eq!(*find(&generate(&project, set).success().objects(), "Deployment", "shop"), synced);
        assert_eq!(synced["spec"]["replicas"], 7);
    }
}

#[test]
fn a_plain_manifest_that_a_waiting_resource_takes_over_is_found_in_the_cluster() {
    let (project, mut plain) = (shop::project(), shop::deployment("192.0.2.1"));
    plain["metadata"] = json!({"name": "shop", "namespace": "retail"});
    let live = [service("shop", None), applied(&plain)];
    project.write("observed.yaml", list(&live));
    assert_eq!(printed(&project), ["Service/shop", "Deployment/shop"]);
    remove(&project, "observed.yaml");
    observe(&project, &live, &[]);
    assert_eq!(*find(&project.opless(&["render"]).objects(), "Deployment", "shop"), shop::deployment("192.0.2.1"));
}

#[test]
fn the_notice_is_never_printed_alone_and_a_wait_excuses_no_empty_cluster() {
    let project = shop::project();
    project.write("pack/service.yaml.j2", "{# none #}");
    observe(&project, &[service("shop", None)], &[]);
    assert_eq!(generate(&project, "").success().stdout, "");
    project.write("east.yaml", "{apiVersion: opless.dev/v1, kind: Snapshot, cluster: east, inventory: {}}");
    shop::configure(&project, "observed: [observed.yaml, east=east.yaml]\npacks: [pack]");
    generate(&project, r#"[{"name": "cluster", "string": "east"}]"#).exits(2).says("the cluster east has no manifests");
    replace(&project, "observed.yaml", "inventory:\n", "inventory:\n  passedThrough: [/ConfigMap/retail/all]\n");
    generate(&project, "").exits(2).says("the cluster local has no manifests");
}

#[test]
fn a_damaged_file_is_an_error_only_while_it_must_be_held() {
    for damaged in [Some(""), Some("version https://git-lfs.github.com/spec/v1\n"), Some("404: Not Found\n"), None] {
        let project = in_folder("");
        damaged.map_or_else(|| remove(&project, FILE), |text| _ = project.write(FILE, text));
        lose_address(&project);
        project.opless(&["render"]).exits(2).says(FILE).says("restore it from git");
        project.write("resources/shop.yaml", shop::app("shop", "{exposeOnly: true}"));
        project.opless(&["render"]).success();
    }
}

#[test]
fn a_kind_or_a_cluster_that_the_template_does_not_name_is_held_too() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: extra}}";
    let labelled = "| merge({'metadata': {'name': 'extra', 'labels': {'ip': ip}}})";
    let profile = "declared.get('v1', 'ConfigMap', 'profile').data";
    for (template, file) in [
        (format!("{{{{ spec.extra {labelled} }}}}"), "local/retail/serviceaccount_extra"),
        (format!("{{{{ values.extra {labelled} }}}}"), "local/retail/serviceaccount_extra"),
        (format!("{{{{ {profile} {labelled} }}}}"), "local/retail/serviceaccount_extra"),
        ("{{ fragment((ip | ip_family | lower) ~ '.j2') }}".to_owned(), "local/retail/serviceaccount_extra"),
        (
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n  annotations: {{ spec.notes | merge({'ip': ip}) }}"
                .to_owned(),
            "far/retail/configmap_extra",
        ),
    ] {
        let project = shop::project_reading("", "a: b");
        let given = |place: &str, value: &str| if template.contains(place) { value.to_owned() } else { "{}".to_owned() };
        let (extra, notes) = (given("spec.extra", account), given("spec.notes", "{opless.dev/cluster: far}"));
        let more = format!("  - {{apiVersion: v1, kind: ServiceAccount}}\nvalues: {{extra: {}}}\n", given("values.", account));
        configure(&project, "");
        project
            .write("pack/pack.yaml", project.read("pack/pack.yaml") + &more)
            .write("pack/schema.yaml", "{type: object, properties: {spec: {type: object}}}")
            .write("pack/main.yaml.j2", format!("{WAIT}\n{}---\n{template}\n", config_map("fixed")))
            .write("pack/ipv4.j2", account)
            .write("resources/shop.yaml", shop::app("shop", &format!("{{extra: {extra}, notes: {notes}}}")))
            .write("resources/profile.yaml", config_map("profile") + "data: {apiVersion: v1, kind: ServiceAccount}")
            .write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
        project.opless(&["render"]).success();
        let (file, before) = (format!("out/{file}.yaml"), crate::support::files(project.path()));
        let manifest = project.read(&file);
        lose_address(&project);
        project.opless(&["render"]).success();
        assert_eq!(crate::support::files(project.path()), before, "{template}");
        assert_eq!(project.read(&file), manifest);
    }
}
