//! What `observe` does to the ledger: facts come and go with no person involved.

use super::*;

/// The App gives a ConfigMap for each Service that has the label `member`. A name that starts with
/// `data` gives a claim.
const MEMBERS: &str = r#"
{% set gate = observed.get("v1", "Service", "shop").status.loadBalancer.ingress[0].ip | or_wait("no address") %}
{% for member in observed.list("v1", "Service", labels={"member": "yes"}) if not spec.exposeOnly %}
---
apiVersion: v1
metadata: {name: {{ member.metadata.name }}}
{% if member.metadata.name == "data" %}
kind: PersistentVolumeClaim
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{% else %}
kind: ConfigMap
{% endif %}
{% endfor %}
"#;

fn with_members(settings: &str, members: &[&str]) -> Scratch {
    let project = shop::project();
    configure(&project, settings);
    let kinds = "  - {apiVersion: v1, kind: ConfigMap}\n  - {apiVersion: v1, kind: \
         PersistentVolumeClaim}\n";
    append(&project, "pack/pack.yaml", kinds);
    project.write("pack/main.yaml.j2", MEMBERS);
    see_members(&project, Some(ADDRESS), members);
    project.opless(&["render"]).success();
    project
}

fn see_members(project: &Scratch, address: Option<&str>, members: &[&str]) -> Run {
    let mut live = vec![service("shop", address)];
    for name in members {
        let mut member = service(name, None);
        member["metadata"]["labels"]["member"] = "yes".into();
        live.push(member);
    }
    observe(project, &live, &[])
}

#[test]
fn a_manifest_comes_and_goes_with_its_fact() {
    let project = with_members("", &["a", "b"]);
    see_members(&project, Some(ADDRESS), &["b", "c"])
        .says("the new facts do not give ConfigMap retail/a, so it is removed");
    gives(&project, &["ConfigMap/b", "ConfigMap/c", "Service/shop"]);
}

#[test]
fn it_goes_too_if_its_fact_went_during_a_wait() {
    let project = with_members("", &["a", "b"]);
    see_members(&project, None, &["b"]);
    gives(&project, &["ConfigMap/a", "ConfigMap/b", "Service/shop"]);
    see_members(&project, Some(ADDRESS), &["b"]);
    gives(&project, &["ConfigMap/b", "Service/shop"]);
}

#[test]
fn what_an_edit_during_the_wait_may_have_removed_is_held_until_prune() {
    let project = with_members("", &["a"]);
    see_members(&project, None, &["a"]);
    set_spec(&project, SWITCHED_OFF);
    see_members(&project, Some(ADDRESS), &["a"]);
    gives(&project, &["ConfigMap/a", "Service/shop"]);
    project.opless(&["prune"]).success();
    gives(&project, &["Service/shop"]);
}

#[test]
fn what_is_protected_is_held_until_prune_and_nothing_fails_for_it() {
    let project = with_members("", &["data"]);
    see_members(&project, Some(ADDRESS), &[]);
    gives(&project, &["PersistentVolumeClaim/data", "Service/shop"]);
    project.opless(&["check", "--strict"]).success().says("run `opless prune --all`");
    assert_eq!(
        project.opless(&["status", "--format", "json"]).success().json()["removed"][0]["stage"],
        "held"
    );

    // It is an ordinary manifest again when its fact is back.
    see_members(&project, Some(ADDRESS), &["data"]);
    assert!(!project.read(LEDGER).contains("until-prune"));
    see_members(&project, Some(ADDRESS), &[]);
    project.opless(&["prune", "--all"]).success();
    gives(&project, &["Service/shop"]);
}

#[test]
fn a_plain_prune_keeps_the_file_of_a_held_claim_that_a_patch_deletes() {
    let project = with_members("", &["data"]);
    see_members(&project, Some(ADDRESS), &[]).says("so it is held until `opless prune`");
    project.opless(&["render"]).success();
    configure(&project, "patches: [{target: {kind: PersistentVolumeClaim}, delete: true}]");
    let run = project.opless(&["prune"]).exits(1);
    assert!(run.stdout.contains("kept 1 protected manifest"), "{run:?}");
    assert!(project.path().join("out/local/retail/persistentvolumeclaim_data.yaml").exists());
}

#[test]
fn so_is_all_that_would_pass_the_limit() {
    for (limit, left) in [("1", 3), ("2", 1), ("'50%'", 3), ("'70%'", 1)] {
        let project = with_members(&format!("removal: {{limit: {limit}}}"), &["a", "b"]);
        see_members(&project, Some(ADDRESS), &[]);
        assert_eq!(rendered(&project).len(), left, "{limit}");
        project.opless(&["prune"]).success();
        gives(&project, &["Service/shop"]);
    }
}

#[test]
fn it_takes_nothing_out_that_a_persons_slip_left_unrendered() {
    let project = with_members("", &["a"]);
    set_spec(&project, SWITCHED_OFF);
    for members in [&["a"][..], &[]] {
        see_members(&project, Some(ADDRESS), members);
        is_refused(&project, "ConfigMap retail/a");
    }
}

#[test]
fn a_template_that_fails_on_the_new_facts_loses_nothing() {
    let project = in_folder("");
    project.opless_with(&["observe", "--from", "-"], list(&[service("shop", Some("0.0.0.0"))]));
    is_refused(&project, "that address is of no use");
    see(&project, None);
    gives(&project, &SHOP);
    assert_eq!(container(&project)["env"][0]["value"], ADDRESS);
}

#[test]
fn it_needs_no_rights_on_the_kinds_that_are_only_rendered() {
    let role = in_folder("").opless(&["observe", "--rbac"]).success().stdout;
    assert!(role.contains("services") && !role.contains("deployments"), "{role}");
}
