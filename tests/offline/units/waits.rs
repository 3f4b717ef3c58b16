//! Waits and holds in units.

use super::{note, use_pack};
use crate::support::integrations::{init, names, sh};
use crate::support::units::*;
use crate::support::{Scratch, find};

const ADDRESS: &str =
    "{{ observed.get('v1', 'Service', 'db').spec.clusterIP | or_wait('no address') }}";

fn observe(project: &Scratch, spec: &str) {
    let dump = format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: db, namespace: web}}, spec: {{{spec}}}}}"
    );
    project.opless_with(&["observe", "--from", "-"], dump).success();
}

fn with_address(settings: &str) -> Scratch {
    let project = project(&format!("observed: [seen.yaml]\n{settings}"));
    use_pack(&project, ADDRESS);
    observe(project.write("units/shop/n.yaml", note("link")), "clusterIP: 10.0.0.1");
    project.opless(&["check", "--fix"]);
    project
}

#[test]
fn a_wait_is_in_the_files_of_its_unit_alone() {
    let project = with_address(&format!("{FOLDER}{FLUX}waitNotice: all\n"));
    let before = generated(&project);
    observe(&project, "");
    project.opless(&["render"]).success().says("ConfigMap web/link is held");
    let changed = generated(&project).into_iter().filter(|file| !before.contains(file));
    let (files, texts): (Vec<_>, Vec<_>) = changed.unzip();
    assert_eq!(files, ["out/local/_units/shop/kustomization.yaml", "opless-ledger/local/shop.txt"]);
    assert!(
        texts[0].contains("opless-waiting-all-shop") && texts[1].contains("\ncopy "),
        "{texts:?}"
    );
    for unit in ["shop", "cart"] {
        project.opless(&["check", "--unit", unit]).success();
    }
    project.opless(&["status", "--unit", "cart", "--strict"]).success();
}

#[test]
fn each_application_has_its_own_notice() {
    let project = with_address(ARGO);
    observe(&project, "");
    let has_notice =
        |parameters| plugin(&project, parameters).success().stdout.contains("opless-waiting-");
    assert_eq!(
        [&[("unit", "shop")][..], &[("unit", "cart")], &[]].map(has_notice),
        [true, false, false]
    );
}

#[test]
fn a_held_manifest_moves_with_its_resource() {
    let project = with_address(&format!("{FOLDER}{FLUX}"));
    observe(&project, "");
    rename(&project, "units/shop/n.yaml", "units/cart/n.yaml");
    for flags in [&[][..], &["--unit", "shop"], &["--unit", "cart"]] {
        project
            .opless(&[&["render"], flags].concat())
            .exits(2)
            .says("from the unit shop to the unit cart");
    }
    project.opless(&["handover"]).success();
    assert!(is_marked(find(&build(&project, "out/local/_units/shop"), "ConfigMap", "link")));
    project.opless(&["handover", "--now"]).success();
    let cart = build(&project, "out/local/_units/cart");
    assert_eq!(find(&cart, "ConfigMap", "link")["data"]["a"], "10.0.0.1");
    assert_eq!(names(&build(&project, "out/local/_units/shop")), ["ConfigMap/shop"]);
    project.opless(&["check"]).success();
}

#[test]
fn a_commit_in_which_another_unit_is_broken_still_gives_the_last_output() {
    let project = with_address(ARGO);
    init(project.path());
    observe(&project, "clusterIP: 10.0.0.2");
    project.write("units/cart/typo.yaml", "kind: [");
    sh(project.path(), "git add -A && git commit -qm both");
    project.write("pack/t.j2", "{{ wait('not yet') }}");
    let shop = project.opless(&["render", "--unit", "shop"]).success().objects();
    assert_eq!(find(&shop, "ConfigMap", "link")["data"]["a"], "10.0.0.2");
}
