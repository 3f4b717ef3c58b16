//! `declared` finds inner resources, and `status` says who reads them.

use serde_json::json;

use super::{MAP, PROJECT, TARGET, TARGETS, WAIT, declare, found, object, print, project};
use crate::support::Scratch;
use crate::support::integrations::{append, edit, refuses};

fn shop() -> Scratch {
    project(TARGETS, &[object("Scraper", "main"), object("Target", "blog"), object("App", "cart")])
}

#[test]
fn a_list_has_what_the_user_wrote_and_what_packs_give_with_its_patches() {
    let project = shop();
    assert_eq!(found(project.opless(&["render", "--strict"])), "blog,cart");
    let patch =
        "{target: {kind: Target, name: cart}, rename: true, patch: {metadata: {name: basket}}}";
    append(&project, "opless.yaml", &format!("patches: [{patch}]\n"));
    assert_eq!(found(print(&project)), "basket,blog");
}

#[test]
fn status_and_explain_show_each_report_under_the_users_resource() {
    let project = shop();
    let status = project.opless(&["status"]).success().stdout;
    assert!(status.contains("Target default/blog: rendered\n└─ scraped by main\n"), "{status}");
    assert!(status.contains("└─ Target default/cart: scraped by main\n"), "{status}");
    let status = project.opless(&["status", "--format", "json"]).json();
    assert_eq!(status["resources"][2]["reports"], json!(["scraped by main"]));
    let explained = project.opless(&["explain", ".", "Target/blog"]).success().stdout;
    assert!(explained.contains("#   scraped by main\n"), "{explained}");
}

#[test]
fn a_resource_that_nothing_reads_gets_a_warning_unless_its_reader_waits() {
    let project = shop();
    edit(&project, "packs/scraper/config.j2", r#""Target")"#, r#""Target", labels={"a": "b"})"#);
    print(&project)
        .success()
        .says("Target default/blog has no effect, since nothing reads it")
        .says("App default/cart → Target default/cart has no effect");
    let status = project.opless(&["status"]).success().stdout;
    assert!(status.contains("Target default/blog: unread"), "{status}");

    edit(&project, "packs/scraper/config.j2", "{% set found", &format!("{WAIT}{{% set found"));
    assert!(!print(&project).success().stderr.contains("no effect"));
}

#[test]
fn a_list_waits_for_a_template_that_may_add_to_it_and_for_no_other() {
    let project = shop();
    project.write("packs/app/map.j2", format!("{WAIT}{MAP}"));
    assert_eq!(found(print(&project)), "blog,cart");

    project.write("packs/app/map.j2", MAP);
    append(&project, "opless.yaml", "output: out\n");
    project.opless(&["render"]).success();
    project.write("packs/app/target.j2", format!("{WAIT}{TARGET}"));
    let run = project.opless(&["render"]).success();
    run.says("Scraper default/main waits: App default/cart waits, and may still give a Target");
    assert!(project.read("out/local/default/configmap_main.yaml").contains("blog,cart"));
}

#[test]
fn a_template_may_look_up_what_another_of_its_resource_gives() {
    let project = shop();
    let own = r#"declared.get("example.com/v1", "Target", metadata.name)"#;
    let check = format!("{{% set target = {own} or fail('no target') %}}");
    project.write("packs/app/map.j2", format!("{check}\n{MAP}"));
    assert_eq!(found(print(&project)), "blog,cart");
}

#[test]
fn a_cycle_is_an_error_that_shows_its_route() {
    let project = shop();
    project.write("packs/app/target.j2", format!("{{% do {TARGETS} %}}\n{TARGET}"));
    refuses(print(&project), "in a cycle: Target → Target")
        .says("target.j2 of App default/cart looks up Target and gives Target");
}

#[test]
fn two_resources_of_one_name_are_an_error() {
    let project = shop();
    declare(&project, &[object("Scraper", "main"), object("Target", "a"), object("App", "a")]);
    refuses(print(&project), "Target default/a is declared twice");
}

#[test]
fn a_unit_finds_what_other_units_give_and_is_never_short_of_a_broken_ones() {
    let project = project(TARGETS, &[]);
    project
        .write("opless.yaml", format!("{PROJECT}units: [{{path: units/*}}]\noutput: out\n"))
        .write("units/monitoring/main.yaml", object("Scraper", "main"))
        .write("units/cart/cart.yaml", object("App", "cart"));
    project.opless(&["render"]).success();
    let file = "out/local/_units/monitoring/default/configmap_main.yaml";
    project.write("units/cart/shop.yaml", object("App", "shop"));
    project.opless(&["render", "--unit", "monitoring"]).success();
    assert!(project.read(file).contains("cart,shop"));

    project.write("packs/app/target.j2", format!("{{% do fail('no') %}}\n{TARGET}"));
    project.opless(&["render", "--unit", "monitoring"]).exits(2);
    assert!(project.read(file).contains("cart,shop"));
}

#[test]
fn each_cluster_of_a_fleet_finds_its_own() {
    let project = shop();
    let in_cluster = |kind: &str, name: &str, cluster: &str| {
        let metadata = json!({"name": name, "annotations": {"opless.dev/cluster": cluster}});
        json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": metadata}).to_string()
    };
    let all = [("Scraper", "main", "east"), ("App", "cart", "east"), ("App", "shop", "west")];
    declare(&project, &all.map(|(kind, name, cluster)| in_cluster(kind, name, cluster)));
    append(&project, "opless.yaml", "clusters: {east: {}, west: {}}\n");
    let of_east = || found(project.opless(&["render", "--cluster", "east", "-o", "-"]));
    assert_eq!(of_east(), "cart");
    edit(&project, "packs/scraper/config.j2", r#""Target")"#, r#""Target", cluster="*")"#);
    append(&project, "packs/scraper/pack.yaml", "crossCluster: true\n");
    assert_eq!(of_east(), "cart,shop");
}

#[test]
fn a_pack_expands_its_own_kinds_only_from_an_inner_template_and_never_without_end() {
    let project = shop();
    let app = "apiVersion: example.com/v1\nkind: App\nmetadata: {name: {{ metadata.name }}x}\n";
    project.write("packs/app/map.j2", app);
    edit(
        &project,
        "packs/app/pack.yaml",
        "renders: [",
        "renders: [{apiVersion: example.com/v1, kind: App}, ",
    );
    assert!(print(&project).success().stdout.contains("name: cartx"));
    edit(&project, "packs/app/pack.yaml", "map.j2", "{file: map.j2, inner: true}");
    refuses(print(&project), "inner resources form a cycle: App default/cart → App");
}
