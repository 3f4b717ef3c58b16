//! The observer's commit script, against a bare repository. Dumps stand in for clusters.

use crate::support::integrations::*;
use crate::support::{Run, Scratch, shop};

pub(super) const DEPLOYMENT: &str = "apps/shop/rendered/local/retail/deployment_shop.yaml";

/// With an output folder, and no snapshot yet.
pub(super) fn checkout() -> Scratch {
    let checkout = project("apps/shop");
    append(&checkout, "apps/shop/opless.yaml", "output: rendered\n");
    std::fs::remove_file(checkout.path().join("apps/shop/observed.yaml")).unwrap();
    forget(&checkout, "apps/shop");
    checkout
}

fn observe(origin: &Origin, dump: &str) -> Run {
    origin.0.write("dump.yaml", dump);
    Run::of(origin.observer().args(["--from", "dump.yaml"]))
}

/// As `observe`, but `rival` runs between the script's first commit and its push.
fn observe_against(origin: &Origin, rival: &str, args: &[&str]) -> Run {
    let here = origin.0.path().display();
    let hook = format!(
        "#!/bin/sh -e\ncd '{here}'\nrm hooks/pre-push\nunset GIT_DIR GIT_CONFIG_COUNT\n{rival}\n"
    );
    sh(origin.0.write("hooks/pre-push", hook).path(), "chmod +x hooks/pre-push");
    let mut observer = origin.observer();
    observer.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", "core.hooksPath");
    Run::of(observer.env("GIT_CONFIG_VALUE_0", format!("{here}/hooks")).args(args))
}

#[test]
fn it_commits_once_for_each_real_change() {
    let origin = Origin::of(&checkout());
    observe(&origin, &services(&[("shop", "203.0.113.1")])).success().says("pushed");
    assert!(
        origin.file(DEPLOYMENT).contains("203.0.113.1")
            && origin.file("apps/shop/observed.yaml").contains("203.0.113.1")
    );
    observe(&origin, &services(&[("unrelated", "203.0.113.9"), ("shop", "203.0.113.1")]))
        .success()
        .says("nothing changed");
    observe(&origin, &services(&[("shop", "203.0.113.2")])).success();
    assert!(origin.file(DEPLOYMENT).contains("203.0.113.2"));
    assert_eq!(origin.authors(), ["test", "opless", "opless"]);
}

#[test]
fn a_project_without_an_output_folder_gets_only_its_snapshot_and_ledger() {
    let origin = Origin::of(&project("apps/shop"));
    assert_eq!(observe(&origin, &services(&[("shop", "203.0.113.1")])).success().stdout, "");
    let changed = sh(origin.0.path(), "git -C origin.git diff --name-only main^ main").stdout;
    assert_eq!(changed, "apps/shop/observed.yaml\napps/shop/opless-ledger/local.txt\n");
}

#[test]
fn two_observers_that_push_at_once_lose_nothing() {
    let checkout = checkout();
    edit(&checkout, "apps/shop/opless.yaml", "[observed.yaml]", "[observed.yaml, w1=w1.yaml]");
    checkout.write("apps/shop/resources/cart.yaml", webapp("cart", "opless.dev/cluster: w1"));
    checkout
        .write("apps/shop/observed.yaml", EMPTY_CLUSTER)
        .write("apps/shop/w1.yaml", EMPTY_CLUSTER);
    let origin = Origin::of(&checkout);
    origin
        .0
        .write("local.yaml", services(&[("shop", "203.0.113.1")]))
        .write("w1.yaml", services(&[("cart", "203.0.113.2")]));

    let rival = format!(
        "{}/deploy/observer/opless-commit --cluster w1 --from w1.yaml",
        crate::support::repo().display()
    );
    let run = observe_against(&origin, &rival, &["--cluster", "local", "--from", "local.yaml"])
        .success()
        .says("somebody else pushed to main first");
    assert!(!run.stderr.contains("rejected"), "{run:?}");
    assert_eq!(origin.authors(), ["test", "opless", "opless"], "{run:?}");
    assert!(origin.file(DEPLOYMENT).contains("203.0.113.1"));
    assert!(
        origin.file("apps/shop/rendered/w1/retail/deployment_cart.yaml").contains("203.0.113.2")
    );
    sh(checkout.path(), "git pull -q --ff-only origin main; opless check apps/shop");
}

#[test]
fn a_persons_push_is_rendered_and_not_overwritten() {
    let checkout = checkout();
    let origin = Origin::of(&checkout);
    edit(&checkout, "apps/shop/resources/shop.yaml", "1.4.2", "2.0.0");
    sh(checkout.path(), "git commit -qam upgrade");
    origin.0.write("dump.yaml", services(&[("shop", "203.0.113.1")]));
    let rival = format!("git -C '{}' push -q origin main", checkout.path().display());
    observe_against(&origin, &rival, &["--from", "dump.yaml"]).success();
    assert_eq!(origin.authors(), ["test", "test", "opless"]);
    assert!(origin.file(DEPLOYMENT).contains("shop:2.0.0"));
}

#[test]
fn a_failure_to_observe_commits_nothing() {
    let origin = Origin::of(&checkout());
    observe(&origin, "").exits(2).says("empty");
    assert_ne!(Run::of(origin.observer().env("OPLESS_BRANCH", "nowhere")).says("nowhere").code, 0);
    assert_ne!(
        Run::of(origin.observer().env_remove("OPLESS_REPOSITORY")).says("OPLESS_REPOSITORY").code,
        0
    );
    assert_eq!(origin.authors(), ["test"]);
}

#[cfg(feature = "cluster")]
#[test]
fn a_cluster_that_cannot_be_read_fails_the_run_and_the_others_are_committed() {
    let checkout = checkout();
    let clusters = "clusters: {local: {observed: [observed.yaml]}, w1: {observed: [w1.yaml], \
         context: absent}}";
    edit(&checkout, "apps/shop/opless.yaml", "observed: [observed.yaml]", clusters);
    checkout.write("apps/shop/w1.yaml", EMPTY_CLUSTER);
    let origin = Origin::of(&checkout);
    origin.0.write("dump.yaml", services(&[("shop", "203.0.113.1")]));
    let run = || {
        Run::of(origin.observer().args(["--from", "local=dump.yaml", "--context", "w1=absent"]))
            .exits(2)
    };
    run().says("w1").says("pushed");
    assert!(origin.file(DEPLOYMENT).contains("203.0.113.1"));
    run();
    assert_eq!(origin.authors(), ["test", "opless"]);
}

#[test]
fn a_failure_to_render_commits_the_facts_and_leaves_the_manifests() {
    let checkout = checkout();
    let check = "{% if address == '203.0.113.66' %}{% do fail('that address is reserved') %}{% \
         endif %}\napiVersion";
    edit(&checkout, "apps/shop/templates/webapp/deployment.yaml.j2", "apiVersion", check);
    let origin = Origin::of(&checkout);
    observe(&origin, &services(&[("shop", "203.0.113.1")])).success();
    observe(&origin, &services(&[("shop", "203.0.113.66")]))
        .exits(2)
        .says("that address is reserved");
    assert!(origin.file("apps/shop/observed.yaml").contains("203.0.113.66"));
    assert!(origin.file(DEPLOYMENT).contains("203.0.113.1"));
}

#[test]
fn a_refused_push_is_no_race() {
    let origin = Origin::of(&checkout());
    origin.hook("pre-receive", "echo push >> ../pushes; echo 'main needs a review'; exit 1");
    let run = observe(&origin, &services(&[("shop", "203.0.113.1")]))
        .exits(2)
        .says("main needs a review")
        .says("set OPLESS_PUSH_BRANCH");
    assert!(!run.stderr.contains("somebody else"), "{run:?}");
    assert_eq!((origin.0.read("pushes").as_str(), origin.authors().len()), ("push\n", 1));
}

#[test]
fn the_log_names_each_file_once_as_the_repository_does() {
    let origin = Origin::of(&checkout());
    let log = observe(&origin, &services(&[("shop", "203.0.113.1")])).success().stderr;
    let mut named: Vec<&str> = log.lines().filter_map(|it| it.strip_prefix("created ")).collect();
    named.sort();
    assert_eq!(named, Vec::from_iter(origin.git("diff --name-only main^ main").lines()));
    let commit = origin.git("rev-parse --short main");
    assert!(log.ends_with(&format!("pushed {} to main\n", commit.trim())), "{log}");
}

#[test]
fn it_commits_what_opless_wrote_whatever_git_thinks_of_other_files() {
    let checkout = checkout();
    checkout.write("run.bat", "a\r\n").write("apps/shop/run.bat", "a\r\n");
    let origin = Origin::of(&checkout);
    checkout.write(".gitattributes", "* text eol=crlf\n").write(".gitignore", "deployment*\n");
    sh(checkout.path(), "git add .git?*; git commit -qm rules; git push -q origin main");
    for address in ["203.0.113.1", "203.0.113.2"] {
        observe(&origin, &services(&[("shop", address)])).success();
        assert!(origin.file(DEPLOYMENT).contains(address));
        assert!(!origin.git("diff --name-only main^ main").contains("run.bat"));
    }
    observe(&origin, &services(&[("shop", "203.0.113.2")])).success().says("nothing changed");
}

#[test]
fn a_snapshot_in_a_submodule_is_refused() {
    let facts = Scratch::new();
    init(facts.write("README", "").path());
    let checkout = checkout();
    edit(&checkout, "apps/shop/opless.yaml", "[observed.yaml]", "[facts/observed.yaml]");
    let origin = Origin::of(&checkout);
    let add = format!("submodule -q add '{}' apps/shop/facts", facts.path().display());
    let script = format!("git -c protocol.file.allow=always {add}; git commit -qm facts");
    sh(checkout.path(), &format!("{script}; git push -q origin main"));
    origin.0.write("dump.yaml", services(&[("shop", "203.0.113.1")]));
    let mut observer = origin.observer();
    Run::of(observer.env("GIT_ALLOW_PROTOCOL", "file").args(["--from", "dump.yaml"]))
        .exits(2)
        .says("wrote into a submodule");
    assert_eq!(origin.authors(), ["test", "test"]);
}

/// In `hub`, an App's Deployment gets the address of its Service in `dev`. `prod` has no part in
/// that. Every cluster has a ConfigMap.
fn fleet() -> Scratch {
    let fleet = shop::project();
    shop::configure(
        &fleet,
        "packs: [pack]\noutput: rendered\n\
         clusters: {dev: {observed: [dev.yaml]}, hub: {}, prod: {}}",
    );
    append(&fleet, "pack/pack.yaml", "crossCluster: true\n");
    edit(&fleet, "pack/main.yaml.j2", "metadata.name) %}", "metadata.name, cluster='dev') %}");
    edit(&fleet, "resources/shop.yaml", "retail", "retail, annotations: {opless.dev/cluster: hub}");
    fleet.write("resources/banner.json", config_map("banner", "old"));
    fleet.opless(&["render"]).success();
    fleet
}

fn observe_dev(origin: &Origin, address: &str) -> Run {
    origin.0.write("dump.yaml", services(&[("shop", address)]));
    let flags = ["--cluster", "dev", "--from", "dump.yaml"];
    Run::of(origin.observer().env("OPLESS_PROJECT", ".").args(flags))
}

#[test]
fn another_cluster_gets_what_the_facts_change_and_nothing_else() {
    let fleet = fleet();
    let origin = Origin::of(&fleet);
    let deployment = || origin.file("rendered/hub/retail/deployment_shop.yaml");
    observe_dev(&origin, "203.0.113.1").success();
    assert!(deployment().contains("203.0.113.1"));
    sh(fleet.path(), "git pull -q origin main; opless check");

    fleet.write("resources/banner.json", config_map("banner", "new"));
    sh(fleet.path(), "git commit -qam banner; git push -q origin main");
    let run = observe_dev(&origin, "203.0.113.2").success().says("check --fix --cluster hub");
    assert!(!run.stderr.contains("prod"), "{run:?}");
    assert_eq!(
        origin.git("diff --name-only main^ main -- rendered"),
        "rendered/dev/retail/configmap_banner.yaml\n"
    );
}

#[test]
fn another_clusters_broken_layer_does_not_stop_it() {
    let checkout = checkout();
    let clusters = "clusters: {dev: {observed: [dev.yaml]}, prod: {labels: {env: prod}}}\n\
         layers: [{path: prod.yaml, clusters: env=prod}]";
    edit(&checkout, "apps/shop/opless.yaml", "observed: [observed.yaml]", clusters);
    let layer = "{apiVersion: opless.dev/v1, kind: Project, resources: [absent]}";
    let origin = Origin::of(checkout.write("apps/shop/prod.yaml", layer));
    origin.0.write("dump.yaml", services(&[("shop", "203.0.113.1")]));
    Run::of(origin.observer().args(["--cluster", "dev", "--from", "dump.yaml"])).success();
    assert!(origin.file(&DEPLOYMENT.replace("local", "dev")).contains("203.0.113.1"));
}

#[test]
fn facts_that_break_another_cluster_fail_the_run_and_later_ones_mend_it() {
    let origin = Origin::of(&fleet());
    observe_dev(&origin, "203.0.113.1").success();
    observe_dev(&origin, "0.0.0.0").exits(2).says("that address is of no use").says("pushed");
    assert!(origin.file("dev.yaml").contains("0.0.0.0"));
    assert!(origin.file("rendered/hub/retail/deployment_shop.yaml").contains("203.0.113.1"));
    observe_dev(&origin, "203.0.113.2").success();
    assert!(origin.file("rendered/hub/retail/deployment_shop.yaml").contains("203.0.113.2"));
}
