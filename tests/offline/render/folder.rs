//! The output folder: its layout, quietness, holding, and `check`.

use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

use super::site::{self, PROJECT, SHOP};
use crate::support::integrations::observe_dump;
use crate::support::{Scratch, files};

const DEPLOYMENT: &str = "out/local/default/deployment_shop.yaml";

fn rendered() -> Scratch {
    let project = site::project();
    project.write("opless.yaml", format!("{PROJECT}output: out\n"));
    assert_eq!(
        project.opless(&["render"]).success().says(&format!("created {DEPLOYMENT}")).stdout,
        ""
    );
    project
}

fn state(project: &Scratch) -> BTreeMap<String, (String, SystemTime)> {
    let entry = |path: std::path::PathBuf| {
        let name = path.strip_prefix(project.path()).unwrap().display().to_string();
        (name, (project.read(&path), path.metadata().unwrap().modified().unwrap()))
    };
    files(project.path().join("out")).into_iter().map(entry).collect()
}

#[test]
fn there_is_a_file_for_each_manifest_and_a_kustomization_in_apply_order() {
    let project = rendered();
    let names: Vec<String> = state(&project).into_keys().collect();
    assert_eq!(
        names,
        [DEPLOYMENT, "out/local/default/service_shop.yaml", "out/local/kustomization.yaml"]
    );
    assert!(
        project
            .read("out/local/kustomization.yaml")
            .ends_with("- default/service_shop.yaml\n- default/deployment_shop.yaml\n")
    );
}

#[test]
fn a_change_without_meaning_touches_nothing_and_a_real_one_is_reported_once() {
    let project = rendered();
    let before = state(&project);
    project.write(
        "shop.yaml",
        "# the same\nspec: {replicas: 2, image: 'shop'}\nkind: Site\napiVersion: \
         example.com/v1\nmetadata: {name: shop}",
    );
    assert_eq!(project.opless(&["render"]).success().stderr, "");
    assert_eq!(state(&project), before);
    project.write("shop.yaml", format!("{SHOP}  replicas: 3\n"));
    assert_eq!(project.opless(&["render"]).success().stderr, format!("updated {DEPLOYMENT}\n"));
    assert_eq!(project.opless(&["render"]).success().stderr, "");
}

#[test]
fn with_the_address_gone_the_deployment_is_kept_and_the_rest_renders() {
    let project = rendered();
    let before = project.read(DEPLOYMENT);
    project
        .write("observed.yaml", site::dump("{}"))
        .write("shop.yaml", format!("{SHOP}  port: 81\n"));
    project
        .opless(&["render"])
        .success()
        .says("Site default/shop waits: no address yet")
        .says("Deployment default/shop is held from the output folder");
    assert_eq!(project.read(DEPLOYMENT), before);
    assert!(project.read("out/local/default/service_shop.yaml").contains("port: 81"));
    assert_eq!(
        project.opless(&["render", "-o", "-"]).success().objects().len(),
        2,
        "printing holds too"
    );
    project.opless(&["render", "--strict"]).exits(2).says("waits");
}

#[test]
fn a_patch_reaches_a_held_manifest() {
    let project = rendered();
    observe_dump(&project, ".", &site::dump("{}"));
    project.write(
        "opless.yaml",
        format!(
            "{PROJECT}output: out\npatches: [{{target: {{kind: Deployment}}, patch: {{spec: \
             {{replicas: 9}}}}}}]\n"
        ),
    );
    project.opless(&["render"]).success();
    assert!(
        project.read(DEPLOYMENT).contains("replicas: 9")
            && project.read(DEPLOYMENT).contains("192.0.2.1")
    );
}

#[test]
fn one_broken_resource_leaves_the_folder_untouched() {
    let project = rendered();
    let before = state(&project);
    project
        .write("shop.yaml", format!("{SHOP}  replicas: 3\n"))
        .write("blog.yaml", SHOP.replace("name: shop", "name: blog") + "  tier: tin\n");
    project.opless(&["render"]).exits(2).says("blog.yaml:7");
    assert_eq!(state(&project), before);
}

#[test]
fn leaving_out_the_pack_is_refused_and_prune_removes_only_the_files_of_opless() {
    let project = rendered();
    project
        .opless(&["render", "--packs", "builtin:kong"])
        .exits(2)
        .says("Site default/shop is no longer declared, or no pack expands it");
    fs::remove_file(project.path().join("shop.yaml")).unwrap();
    project.write("out/local/default/mine.yaml", "kind: Mine\n");
    project.opless(&["prune", "--allow-empty"]).success().says(&format!("removed {DEPLOYMENT}"));
    assert_eq!(
        state(&project).into_keys().collect::<Vec<_>>(),
        ["out/local/default/mine.yaml", "out/local/kustomization.yaml"]
    );
    assert!(project.read("out/local/kustomization.yaml").ends_with("resources: []\n"));
}

#[test]
fn a_file_that_opless_did_not_write_is_never_overwritten() {
    let project = rendered();
    project
        .write(DEPLOYMENT, "kind: Mine\n")
        .opless(&["render"])
        .exits(2)
        .says("was not written by opless");
    assert_eq!(project.read(DEPLOYMENT), "kind: Mine\n");
}

#[test]
fn output_is_never_read_as_resources() {
    let project = site::project();
    project.opless(&["render", "-o", "elsewhere"]).success();
    assert_eq!(project.opless(&["render"]).success().objects().len(), 2);
}

#[test]
fn check_shows_a_stale_folder_and_fix_rewrites_it_but_still_fails() {
    let project = rendered();
    assert_eq!(project.opless(&["check"]).success().stdout, "");
    project.write("shop.yaml", format!("{SHOP}  replicas: 3\n"));
    assert!(
        project.opless(&["check"]).exits(1).stdout.contains("-  replicas: 2\n+  replicas: 3\n")
    );
    assert!(project.read(DEPLOYMENT).contains("replicas: 2"));
    project.opless(&["check", "--fix"]).exits(1);
    project.opless(&["check"]).success();
}
