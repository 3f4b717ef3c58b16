//! A unit locks its own packs in its own folder.

use super::{GET, Repository};
use crate::support::Scratch;
use crate::support::integrations::{append, init};
use crate::support::published::{WEB, fails, state};
use crate::support::units::{self, FLUX, FOLDER, HEAD};

fn set_packs(project: &Scratch, unit: &str, packs: &str) {
    project.write(format!("units/{unit}/opless.yaml"), format!("{HEAD}packs: [{packs}]\n"));
}

/// That of the pack which renders the App of `unit`.
fn version_in(project: &Scratch, unit: &str) -> String {
    let text = project.read(format!("out/local/_units/{unit}/default/configmap_{unit}.yaml"));
    crate::support::objects(&text)[0]["data"]["version"].as_str().unwrap().to_owned()
}

fn with_apps() -> Scratch {
    let project = units::project(&format!("{FLUX}{FOLDER}"));
    for unit in ["base", "cart", "shop"] {
        project.write(format!("units/{unit}/app.yaml"), WEB.replace("web", unit));
    }
    project.write("units/cart/cart.yaml", "").write("units/shop/shop.yaml", "");
    project
}

#[test]
fn an_update_of_one_unit_changes_no_file_of_another() {
    let repository = Repository::with(&["1.0.0"]);
    let entry = repository.entry("app", "version: ^1");
    let project = with_apps();
    append(&project, "opless.yaml", &format!("packs: [{entry}]\n"));
    set_packs(&project, "shop", &entry);
    set_packs(&project, "cart", "builtin:kong");
    project.opless(GET).success().says("(unit shop)");
    project.opless(&["render"]).success();
    assert!(!project.path().join("units/cart/opless.lock").exists());

    repository.release("app", "1.1.0", "");
    init(project.path());
    let before = state(&project);
    project.opless(&["pack", "update", "--unit", "shop"]).success().says("added app 1.1.0");
    let diff = project.opless(&["diff"]).stdout;
    assert!(diff.contains("pack app (unit shop): 1.0.0 → 1.1.0"), "{diff}");
    project.opless(&["render"]).success();
    let versions = || ["base", "cart", "shop"].map(|unit| version_in(&project, unit));
    assert_eq!(versions(), ["1.0.0", "1.0.0", "1.1.0"]);
    for (path, _) in state(&project).iter().filter(|(path, now)| before.get(*path) != Some(now)) {
        assert!(path.to_string_lossy().contains("shop"), "{path:?}");
    }

    project.opless(&["pack", "update", "app"]).success();
    project.opless(&["render"]).success();
    assert_eq!(versions(), ["1.1.0"; 3]);
    set_packs(&project, "shop", "");
    project.opless(GET).success().says("removed app 1.1.0 (unit shop)");
    assert!(!project.path().join("units/shop/opless.lock").exists());
}

#[test]
fn a_broken_unit_keeps_no_other_from_its_packs() {
    let repository = Repository::with(&["1.0.0"]);
    let project = with_apps();
    set_packs(&project, "shop", &repository.entry("app", "version: ^1"));
    project.write("units/cart/opless.yaml", "kind: [");
    fails(&project, GET, "units/cart/opless.yaml");
    fails(&project, &["render", "--unit", "shop"], "run `opless pack get --unit shop`");
    fails(&project, &["pack", "get", "--unit", "shpo"], "did you mean `shop`?");
    project.opless(&["pack", "get", "--unit", "shop"]).success();
    project.opless(&["render", "--unit", "shop"]).success();
    assert_eq!(version_in(&project, "shop"), "1.0.0");
}
