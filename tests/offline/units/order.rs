//! The order of units, stated and inferred.

use serde_json::json;

use crate::support::integrations::refuses;
use crate::support::units::*;
use crate::support::{Scratch, find};

/// `shop` uses a CRD of `kinds`, and is stated to come after `cart`.
fn ordered(settings: &str) -> Scratch {
    let project = project(settings);
    add_entry(&project, "path: units/shop, after: [cart]");
    project.write("units/kinds/crd.json", crd("a.example"));
    project
        .write("units/shop/w.json", widget("a.example", json!({"name": "w", "namespace": "web"})));
    project
}

#[test]
fn units_are_listed_with_the_reason_for_each_order() {
    let project = ordered("");
    assert_eq!(
        project.opless(&["units"]).success().stdout,
        "UNIT   PATH         CLUSTERS  AFTER\n\
         base   units/base   all       -\n\
         kinds  units/kinds  all       -\n\
         cart   units/cart   all       base\n\
         shop   units/shop   all       base,cart,kinds\n\n\
         cart comes after base: ConfigMap web/cart needs its Namespace\n\
         shop comes after base: ConfigMap web/shop needs its Namespace\n\
         shop comes after cart: `after` says so\n\
         shop comes after kinds: Widget web/w needs its CRD\n"
    );
    let list = project.opless(&["units", "--unit", "shop", "--format", "json"]).success().json();
    let shop = &list[0]["clusters"][0];
    assert_eq!([&shop["wave"], &shop["manifests"]], [2, 2]);
    assert_eq!(
        shop["after"][2],
        json!({"unit": "kinds", "reason": "crd", "object": "a.example/Widget/web/w"})
    );
    let graph = project.opless(&["units", "--format", "mermaid"]).success().stdout;
    assert!(graph.starts_with("flowchart LR\n  u_base[\"base\"]\n"), "{graph}");
    assert!(graph.contains("  u_kinds -->|\"CRD Widget\"| u_shop\n"), "{graph}");
}

#[test]
fn flux_gets_dependencies_and_argo_cd_waves() {
    let root = |sync| {
        ordered(&format!("{FOLDER}{sync}")).opless(&["render", "-o", "-"]).success().objects()
    };
    let needs = find(&root(FLUX), "Kustomization", "local-shop")["spec"]["dependsOn"].clone();
    let need = |name| json!({"name": name, "readyExpr": "has(dep.status.lastAppliedRevision)"});
    assert_eq!(needs, json!(["local-base", "local-cart", "local-kinds"].map(need)));
    let all = root(ARGO);
    let wave = |name| {
        find(&all, "Application", name)["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"]
            .as_str()
    };
    assert_eq!(["local-base", "local-cart", "local-shop"].map(wave), [None, Some("1"), Some("2")]);
}

#[test]
fn another_kind_of_the_same_group_gives_no_order() {
    let project = ordered("");
    project.write("units/late/crd.json", crd("a.example").replace("idget", "adget"));
    add_entry(&project, "path: units/late, after: [shop]");
    project.opless(&["check", "--strict"]).success();
}

#[test]
fn a_cycle_shows_its_route_and_stops_only_its_units() {
    let project = ordered(FOLDER);
    project.opless(&["render"]).success();
    add_entry(&project, "path: units/kinds, after: [shop]");
    let run = refuses(project.opless(&["render"]), "the units make a cycle: kinds → shop → kinds");
    run.says("kinds comes after shop: `after` says so")
        .says("shop comes after kinds: Widget web/w needs its CRD");
    project
        .write("units/cart/new.yaml", map("web", "new"))
        .opless(&["render", "--unit", "cart"])
        .success();
}

#[test]
fn the_root_cannot_need_a_unit_that_it_creates() {
    for (sync, code) in [("", 0), (FLUX, 2)] {
        let project = project(&format!("{FOLDER}{sync}"));
        let run = project.write("root.yaml", map("web", "root")).opless(&["render"]).exits(code);
        assert_eq!(
            run.stderr.contains("ConfigMap web/root needs its Namespace from the unit base"),
            code == 2
        );
    }
}
