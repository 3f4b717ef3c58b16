//! The observer's commit script, against a bare repository. Dumps stand in for clusters.

use crate::support::integrations::*;
use crate::support::{Run, Scratch};

const DEPLOYMENT: &str = "apps/shop/rendered/local/retail/deployment_shop.yaml";

/// With an output folder, and no snapshot yet.
fn checkout() -> Scratch {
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
        .says("rejected");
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
fn it_gives_up_on_a_branch_that_refuses_every_push() {
    let origin = Origin::of(&checkout());
    origin
        .0
        .write("origin.git/hooks/pre-receive", "#!/bin/sh\nexit 1\n")
        .write("dump.yaml", services(&[("shop", "203.0.113.1")]));
    // The pauses between pushes are of no interest here.
    sh(
        origin.0.write("bin/sleep", "#!/bin/sh\n").path(),
        "chmod +x bin/sleep origin.git/hooks/pre-receive",
    );
    let mut observer = origin.observer();
    let path = observer
        .get_envs()
        .find(|(name, _)| *name == "PATH")
        .unwrap()
        .1
        .unwrap()
        .display()
        .to_string();
    observer
        .env("PATH", format!("{}/bin:{path}", origin.0.path().display()))
        .args(["--from", "dump.yaml"]);
    Run::of(&mut observer).exits(2).says("gave up after 8 pushes");
    assert_eq!(origin.authors(), ["test"]);
}
