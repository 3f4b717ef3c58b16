use super::{HEAD, shows, two_sides};
use crate::support::integrations::edit;
use crate::support::{Run, Scratch};

fn diff(scratch: &Scratch, flags: &[&str]) -> Run {
    scratch.opless(&[&["diff", "new", "--base", "old"], flags].concat())
}

#[test]
fn a_change_is_shown_once_with_the_clusters_that_it_reaches() {
    let scratch = two_sides();
    edit(&scratch, "new/apps/shop.toml", "24", "48");
    std::fs::remove_file(scratch.path().join("new/pci/default-deny.yaml")).unwrap();
    let text = diff(&scratch, &[]).exits(1).stdout;
    assert_eq!(text.matches("+     page_size = 48").count(), 1);
    shows(&text, &["! changed ConfigMap retail/shop in all 9 clusters\n", "3 removed, 18 changed"]);
    shows(
        &text,
        &["- removed NetworkPolicy retail/default-deny in prod-eu-1, prod-us-1, staging-eu\n"],
    );
    assert_eq!(
        diff(&scratch, &["--format", "json"]).json()["objects"].as_array().unwrap().len(),
        21
    );
    shows(
        &diff(&scratch, &["--clusters", "env=dev"]).stdout,
        &["0 removed, 4 changed, 0 added in 2 of 2 clusters"],
    );
}

#[test]
fn a_selection_follows_a_cluster_that_is_new_relabelled_or_gone() {
    let scratch = two_sides();
    edit(
        &scratch,
        "new/opless.yaml",
        "dev-us: {labels: {env: dev, region: us}}",
        "dev-ap: {labels: {env: dev}}",
    );
    edit(&scratch, "new/opless.yaml", "{env: dev, region: eu}", "{env: dev, region: uk}");
    diff(&scratch, &["--clusters", "region=uk"]).success();
    shows(
        &diff(&scratch, &["--cluster", "dev-ap"]).exits(1).stdout,
        &["0 removed, 0 changed, 20 added"],
    );
    shows(
        &diff(&scratch, &["--clusters", "region=us"]).exits(1).stdout,
        &["Service retail/shop in dev-us", "20 removed"],
    );
}

#[test]
fn two_clusters_are_compared_by_flag_or_as_the_only_ones() {
    let scratch = two_sides();
    let run = scratch
        .opless(&["diff", "new", "--cluster", "prod-eu-2", "--base-cluster", "prod-eu-1"])
        .exits(1);
    shows(
        &run.stdout,
        &["- removed Service retail/payments\n    since only prod-eu-1 has it", "6 removed"],
    );
    scratch
        .opless(&["diff", "new", "--base-cluster", "prod-eu-1"])
        .exits(2)
        .says("this side has 9 clusters");
    scratch
        .opless(&["diff", "new", "--cluster", "dev-eu", "--base-cluster", "dev-ue"])
        .exits(2)
        .says("`dev-eu`?");

    let scratch = Scratch::new();
    for (side, cluster) in [("old", "production"), ("new", "staging")] {
        scratch.write(format!("{side}/opless.yaml"), format!("{HEAD}cluster: {cluster}\n"));
        let map = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: web}}, data: {{env: {cluster}}}}}"
        );
        scratch.write(format!("{side}/web.yaml"), map);
    }
    let run =
        diff(&scratch, &[]).exits(1).says("staging is compared with the base's cluster production");
    shows(&run.stdout, &["data.env", "0 removed, 1 changed, 0 added"]);
}

#[test]
fn a_base_below_a_standard_is_compared_and_a_broken_one_is_named() {
    let scratch = two_sides();
    edit(&scratch, "old/packs/app/deployment.yaml.j2", "runAsNonRoot: true", "runAsNonRoot: false");
    shows(&diff(&scratch, &["--cluster", "dev-eu"]).exits(1).stdout, &["runAsNonRoot"]);
    edit(&scratch, "old/apps/cart.yaml", "callers:", "calers:");
    let run = diff(&scratch, &[]).exits(1).says("warning: in the base `old`");
    shows(&run.stdout, &["the base does not render, so nothing is compared"]);
    assert!(diff(&scratch, &["--format", "json"]).json()["objects"].is_null());
    diff(&scratch, &["--strict"]).exits(2);
    edit(&scratch, "new/apps/shop.yaml", "public: true", "public: 1");
    diff(&scratch, &[]).exits(2).says("spec.public");
}

#[test]
fn a_refused_change_is_reported_once_with_its_clusters() {
    let scratch = two_sides();
    edit(&scratch, "new/packs/app/labels.yaml.j2", "app.kubernetes.io/name", "app");
    let run = scratch.opless(&["check", "new", "--base", "old", "--clusters", "env=dev"]).exits(2);
    run.says("once the object exists").says("dev-eu").says("dev-us");
}
