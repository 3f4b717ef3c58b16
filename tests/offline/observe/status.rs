//! The tree that `status` prints.

use serde_json::json;

use super::observe;
use crate::support::Scratch;
use crate::support::shop::{self, service};

/// `cart` is rendered, and `shop` has lost its address.
fn project() -> Scratch {
    let project = shop::project();
    project.write(
        "resources/more.yaml",
        shop::app("cart", "{}")
            + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: retail}}",
    );
    for address in [Some("203.0.113.7"), None] {
        observe(&project, &[service("cart", Some("203.0.113.8")), service("shop", address)], &[])
            .success();
    }
    project
}

#[test]
fn text_shows_manifests_waits_and_holds() {
    let run = project().opless(&["status"]).success();
    let expected = "\
App retail/cart: rendered
├─ Service retail/cart
└─ Deployment retail/cart
App retail/shop: waiting
├─ Service retail/shop
├─ Deployment retail/shop: held from the ledger
└─ main.yaml.j2 waits: the Service has no address
Passed through
└─ Namespace retail

2 resources, 1 waiting; 5 manifests, 1 held
";
    assert_eq!((&*run.stdout, &*run.stderr), (expected, ""));
}

#[test]
fn json_says_the_same() {
    let project = project();
    let status = project.opless(&["status", "--format", "json"]).success().json();
    assert_eq!(status["totals"], json!({"resources": 2, "waiting": 1, "manifests": 5, "held": 1}));
    let shop = &status["resources"][1];
    assert_eq!((&shop["state"], &shop["pack"]), (&json!("waiting"), &json!("app")));
    assert_eq!(
        shop["waits"],
        json!([{"template": "main.yaml.j2", "reason": "the Service has no address"}])
    );
    assert_eq!(
        shop["manifests"][1],
        json!({
            "cluster": "local",
            "group": "apps",
            "kind": "Deployment",
            "namespace": "retail",
            "name": "shop",
            "heldFrom": "ledger",
        })
    );
    assert_eq!(status["passedThrough"][0]["kind"], "Namespace");
    let strict = project.opless(&["status", "--strict", "--format", "json"]).exits(2).json();
    assert!(strict["diagnostics"].to_string().contains("App retail/shop waits"));
}
