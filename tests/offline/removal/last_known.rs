//! A fact that lapses is stood in for by its last value, where the pack says that this is safe.

use super::*;
use crate::support::shop::snapshot;

const FIELDS: &str = "fields: [status.loadBalancer.ingress.ip]";

fn remembering() -> Scratch {
    let project = shop::project();
    let fields = "fields: [status.loadBalancer.ingress.ip, spec.clusterIP], lastKnown: \
         [status.loadBalancer.ingress]";
    edit(&project, "pack/pack.yaml", FIELDS, fields);
    project
}

/// Runs at an address, and then loses it.
fn lapse(project: &Scratch) {
    see(project, Some(ADDRESS));
    assert_eq!(snapshot(project).get("lastKnown"), None);
    see(project, None);
}

fn bump(project: &Scratch) {
    set_spec(project, "{image: 'shop:2'}");
}

#[test]
fn a_new_image_ships_with_the_old_address_and_it_still_counts_as_a_wait() {
    let project = remembering();
    lapse(&project);
    assert_eq!(see(&project, None).stderr, "");
    bump(&project);
    assert_eq!(container(&project)["image"], "shop:2");
    assert_eq!(container(&project)["env"][0]["value"], ADDRESS);

    let said = "rendered from the last known `status.loadBalancer.ingress` of Service retail/shop";
    project.opless(&["render", "--strict"]).exits(2).says(said);
    for run in [
        project.opless(&["status"]),
        project.opless(&["explain", "Deployment/shop"]),
        generate(&project, ""),
    ] {
        assert!(run.stdout.contains(said), "{run:?}");
    }
    see(&project, Some("192.0.2.9"));
    assert_eq!(snapshot(&project).get("lastKnown"), None);
    assert_eq!(container(&project)["env"][0]["value"], "192.0.2.9");
}

#[test]
fn the_value_is_dropped_on_request_and_its_manifest_is_then_held() {
    let project = remembering();
    lapse(&project);
    observe(&project, &[service("shop", None)], &["--forget"]);
    assert_eq!(snapshot(&project).get("lastKnown"), None);
    bump(&project);
    assert_eq!(container(&project)["image"], "shop:1");
}

#[test]
fn it_outlives_a_checkout_without_its_resource_but_not_a_prune() {
    let project = remembering();
    lapse(&project);
    project.write("resources/shop.yaml", shop::app("cart", SWITCHED_OFF));
    see(&project, None);
    bump(&project);
    see(&project, None);
    assert_eq!(container(&project)["image"], "shop:2");

    project.write("resources/shop.yaml", shop::app("cart", SWITCHED_OFF));
    project.opless(&["prune"]).success();
    see(&project, None);
    assert_eq!(snapshot(&project).get("lastKnown"), None);
    bump(&project);
    append(&project, "resources/shop.yaml", &shop::app("cart", SWITCHED_OFF));
    assert_eq!(names(&rendered(&project)), ["Service/cart", "Service/shop"]);
}

#[test]
fn a_missing_object_comes_back_but_opens_no_gate() {
    for (gate, image) in [
        ("", "shop:2"),
        ("{% set ip = service.spec.clusterIP | or_wait('no IP') %}", "shop:1"),
        ("{% if not service.spec.clusterIP %}{{ wait('no IP') }}{% endif %}", "shop:1"),
    ] {
        let project = remembering();
        edit(
            &project,
            "pack/main.yaml.j2",
            "apiVersion: apps",
            &format!("{gate}\napiVersion: apps"),
        );
        see(&project, Some(ADDRESS));
        observe(&project, &[service("another", None)], &[]);
        bump(&project);
        assert_eq!(container(&project)["image"], image, "{gate}");
    }
}

#[test]
fn a_run_that_never_finished_has_no_value() {
    let project = remembering();
    edit(&project, "pack/main.yaml.j2", r#""Service", metadata.name"#, r#""Service", "shop""#);
    lapse(&project);
    project.write("resources/cart.yaml", shop::app("cart", "{}"));
    see(&project, None);
    assert_eq!(names(&rendered(&project)), ["Service/cart", "Service/shop", "Deployment/shop"]);
}

#[test]
fn last_known_names_only_observed_fields() {
    let project = shop::project();
    edit(&project, "pack/pack.yaml", FIELDS, &format!("{FIELDS}, lastKnown: [spec.clusterIP]"));
    project.write("observed.yaml", service("shop", None).to_string());
    project
        .opless(&["render"])
        .exits(2)
        .says("`spec.clusterIP` is not among this entry's `fields`");
}
