//! `shared: true`.

use super::{MAP, PROJECT, WAIT, declare, object, print, project};
use crate::support::Scratch;
use crate::support::integrations::{append, edit, refuses};

const FILE: &str = "out/local/default/configmap_common.yaml";
const COMMON: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: common}\n";

fn scrapers(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| object("Scraper", name)).chain([object("Other", "x")]).collect()
}

fn sharing(names: &[&str]) -> Scratch {
    let project = project("[]", &scrapers(names));
    project.write("packs/scraper/config.j2", COMMON);
    edit(&project, "packs/scraper/pack.yaml", "config.j2", "{file: config.j2, shared: true}");
    append(&project, "opless.yaml", "output: out\n");
    project.opless(&["render"]).success();
    project
}

#[test]
fn a_shared_manifest_stays_while_any_resource_gives_it() {
    let project = sharing(&["b"]);
    let first = project.read(FILE);
    declare(&project, &scrapers(&["a", "b"]));
    project.opless(&["render"]).success();
    assert_eq!(project.read(FILE), first, "a new resource changes nothing");
    let status = project.opless(&["status"]).success().stdout;
    assert!(status.contains("shares ConfigMap default/common with Scraper default/b"), "{status}");

    declare(&project, &scrapers(&["a"]));
    project.opless(&["render"]).success();
    assert!(project.read(FILE).contains("Scraper/default/a"));
    declare(&project, &scrapers(&[]));
    project.opless(&["render"]).exits(2).says("opless prune");
}

#[test]
fn it_is_held_while_the_last_resource_that_may_give_it_waits() {
    let project = sharing(&["a", "b"]);
    edit(
        &project,
        "packs/scraper/pack.yaml",
        "kind: ConfigMap",
        "kind: ConfigMap, disposable: true",
    );
    project.opless(&["render"]).success();
    project.write("packs/scraper/config.j2", format!("{WAIT}{COMMON}"));
    declare(&project, &scrapers(&["b"]));
    for _ in 0..2 {
        project.opless(&["render"]).success().says("while Scraper default/b waits");
        assert!(project.read(FILE).contains("name: common"));
    }
}

#[test]
fn a_template_of_another_kind_is_not_shared_for_having_the_same_name() {
    let project = sharing(&["a"]);
    project.write("packs/app/config.j2", MAP);
    edit(&project, "packs/app/pack.yaml", "target.j2, map.j2", "config.j2");
    declare(&project, &[scrapers(&["a"]), vec![object("App", "shop")]].concat());
    project.opless(&["render"]).success();
    project.write("packs/scraper/config.j2", format!("{WAIT}{COMMON}"));
    declare(&project, &scrapers(&["a"]));
    project.opless(&["render"]).exits(2).says("opless prune");
}

#[test]
fn resources_must_agree_and_the_template_must_say_that_it_shares() {
    let project = sharing(&["a", "b"]);
    project
        .write("packs/scraper/config.j2", format!("{COMMON}data: {{by: {{{{ metadata.name }}}}}}"));
    refuses(print(&project), "share ConfigMap default/common, and differ in its `data.by`");
    project.write("packs/scraper/config.j2", COMMON);
    edit(&project, "packs/scraper/pack.yaml", "shared: true", "shared: false");
    refuses(print(&project), "comes from both");
}

#[test]
fn it_stays_in_the_unit_that_had_it_first() {
    let project = project("[]", &[]);
    project
        .write("opless.yaml", format!("{PROJECT}units: [{{path: units/*}}]\noutput: out\n"))
        .write("packs/scraper/config.j2", COMMON)
        .write("units/b/b.yaml", object("Scraper", "b"));
    edit(&project, "packs/scraper/pack.yaml", "config.j2", "{file: config.j2, shared: true}");
    project.opless(&["render"]).success();
    project.write("units/a/a.yaml", [object("Scraper", "a"), object("Other", "x")].join("\n---\n"));
    project.opless(&["render", "--unit", "a"]).success();
    project.opless(&["render"]).success();
    project.opless(&["check", "--unit", "a"]).success();
    assert!(project.path().join("out/local/_units/b/default/configmap_common.yaml").exists());
    assert!(!project.path().join("out/local/_units/a/default/configmap_common.yaml").exists());

    project.write("units/a/a.yaml", "kind: [").write("units/b/b.yaml", object("Other", "y"));
    let prune = project.opless(&["prune", "--unit", "b"]);
    refuses(prune, "is shared, and a unit with errors may still give it");
}
