//! A fact that lapses is stood in for by its last value, where the pack says that this is safe.

use serde_json::json;

use super::*;
use crate::support::find;
use crate::support::shop::snapshot;

const FIELDS: &str = "fields: [status.loadBalancer.ingress.ip]";

fn remembering() -> Scratch {
    let project = shop::project();
    let fields = "fields: [status.loadBalancer.ingress.ip, spec.clusterIP], lastKnown: [status.loadBalancer.ingress]";
    replace(&project, "pack/pack.yaml", FIELDS, fields);
    project
}

/// Runs at an address, and then loses it. Gives the objects in the cluster.
fn lapse(project: &Scratch) -> Vec<Value> {
    observe(project, &[service("shop", Some(ADDRESS))], &[]);
    assert_eq!(snapshot(project).get("lastKnown"), None);
    let live = synced(project, None);
    observe(project, &live, &[]);
    live
}

fn container(project: &Scratch) -> Value {
    let objects = project.opless(&["render"]).success().objects();
    find(&objects, "Deployment", "shop")["spec"]["template"]["spec"]["containers"][0].clone()
}

fn bump(project: &Scratch) {
    project.write("resources/shop.yaml", shop::app("shop", "{image: 'shop:2'}"));
}

#[test]
fn a_new_image_ships_with_the_old_address_and_it_still_counts_as_a_wait() {
    let project = remembering();
    let live = lapse(&project);
    assert_eq!(synced(&project, None), live);
    assert_eq!(observe(&project, &live, &[]).stderr, "");
    bump(&project);
    assert_eq!(
        (&container(&project)["image"], &container(&project)["env"][0]["value"]),
        (&json!("shop:2"), &json!(ADDRESS))
    );

    let said = "rendered from the last known `status.loadBalancer.ingress` of Service retail/shop";
    project.opless(&["render", "--strict"]).exits(2).says(said);
    for run in [project.opless(&["status"]), project.opless(&["explain", "Deployment/shop"]), generate(&project, "")] {
        assert!(run.stdout.contains(said), "{run:?}");
    }
    observe(&project, &synced(&project, Some("192.0.2.9")), &[]);
    assert_eq!(
        (snapshot(&project).get("lastKnown"), &container(&project)["env"][0]["value"]),
        (None, &json!("192.0.2.9"))
    );
}

#[test]
fn the_value_is_dropped_on_request_and_when_its_manifests_are_created_again() {
    for (flags, uid) in [(&["--forget"][..], "0b0c"), (&[], "another")] {
        let project = remembering();
        let mut live = lapse(&project);
        live.iter_mut().for_each(|object| object["metadata"]["uid"] = uid.into());
        observe(&project, &live, flags);
        assert_eq!(snapshot(&project).get("lastKnown"), None);
        bump(&project);
        assert_eq!(container(&project)["image"], "shop:1");
    }
}

#[test]
fn it_is_dropped_when_its_manifests_are_gone_and_outlives_a_checkout_without_its_resource() {
    let project = remembering();
    let mut live = lapse(&project);
    project.write("resources/shop.yaml", shop::app("cart", "{}"));
    observe(&project, &live, &[]);
    bump(&project);
    observe(&project, &live, &[]);
    assert_eq!(container(&project)["image"], "shop:2");

    live[1]["metadata"] = json!({"name": "another", "namespace": "retail"});
    observe(&project, &live, &[]);
    assert_eq!((snapshot(&project).get("lastKnown"), printed(&project)), (None, vec!["Service/shop".to_owned()]));
}

#[test]
fn a_missing_object_comes_back_but_opens_no_gate() {
    for (gate, image) in [
        ("", "shop:2"),
        ("{% set ip = service.spec.clusterIP | or_wait('no IP') %}", "shop:1"),
        ("{% if not service.spec.clusterIP %}{{ wait('no IP') }}{% endif %}", "shop:1"),
    ] {
        let project = remembering();
        replace(&project, "pack/main.yaml.j2", "apiVersion: apps", &format!("{gate}\napiVersion: apps"));
        observe(&project, &[service("shop", Some(ADDRESS))], &[]);
        observe(&project, &[service("another", None), synced(&project, None).remove(1)], &[]);
        bump(&project);
        assert_eq!(container(&project)["image"], image, "{gate}");
    }
}

#[test]
fn a_run_that_never_finished_has_no_value() {
    let project = remembering();
    replace(&project, "pack/main.yaml.j2", r#""Service", metadata.name"#, r#""Service", "shop""#);
    let live = lapse(&project);
    project.write("resources/cart.yaml", shop::app("cart", "{}"));
    observe(&project, &live, &[]);
    assert_eq!(printed(&project), ["Service/cart", "Service/shop", "Deployment/shop"]);
}

#[test]
fn last_known_names_only_observed_fields() {
    let project = shop::project();
    replace(&project, "pack/pack.yaml", FIELDS, &format!("{FIELDS}, lastKnown: [spec.clusterIP]"));
    project.write("observed.yaml", service("shop", None).to_string());
    project.opless(&["render"]).exits(2).says("`spec.clusterIP` is not among this entry's `fields`");
}
