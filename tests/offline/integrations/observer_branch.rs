//! The observer pushes a branch for a pull request, since a hook protects main.

use super::observer::{DEPLOYMENT, checkout};
use crate::support::integrations::*;
use crate::support::{Run, Scratch};

const BRANCH: &str = "opless/shop";

/// A person's checkout, and the repository. Only a push with `REVIEWED` set may change main.
fn protected() -> (Scratch, Origin) {
    let checkout = checkout();
    let origin = Origin::of(&checkout);
    origin.hook("update", r#"[ "$1" != refs/heads/main ] || [ -n "$REVIEWED" ]"#);
    (checkout, origin)
}

fn observe(origin: &Origin, address: &str, flags: &[&str]) -> Run {
    origin.0.write("dump.yaml", services(&[("shop", address)]));
    let mut observer = origin.observer();
    Run::of(observer.env("OPLESS_PUSH_BRANCH", BRANCH).args(["--from", "dump.yaml"]).args(flags))
}

fn merge(checkout: &Scratch) {
    let squash = format!("git fetch -q origin {BRANCH}; git merge -q --squash FETCH_HEAD");
    sh(
        checkout.path(),
        &format!("{squash}; git commit -qm facts; REVIEWED=1 git push origin main"),
    );
}

#[test]
fn the_branch_is_one_commit_with_todays_facts_until_it_is_merged() {
    let (checkout, origin) = protected();
    for address in ["203.0.113.1", "203.0.113.2"] {
        observe(&origin, address, &[]).success().says("when opless/shop is merged into main");
        assert!(origin.file_in(BRANCH, DEPLOYMENT).contains(address));
        assert_eq!(origin.git(&format!("rev-list --count main..{BRANCH}")), "1\n");
    }
    assert_eq!(origin.authors(), ["test"]);

    merge(&checkout);
    sh(checkout.path(), "opless check apps/shop");
    observe(&origin, "203.0.113.2", &[]).success().says("deleted opless/shop");
    observe(&origin, "203.0.113.2", &[]).success().says("nothing changed");

    // Facts that go back take their proposal with them.
    observe(&origin, "203.0.113.3", &[]).success();
    observe(&origin, "203.0.113.2", &[]).success();
    assert_eq!(origin.git("branch --format='%(refname:short)'"), "main\n");
}

#[test]
fn a_commit_on_main_moves_the_branch_only_if_a_merge_would_be_wrong() {
    let (checkout, origin) = protected();
    let push = "git add -A; git commit -qm next; REVIEWED=1 git push -q origin main";
    observe(&origin, "203.0.113.1", &[]).success();
    let proposed = origin.git(&format!("rev-parse {BRANCH}"));
    sh(checkout.write("README.md", "Ours.").path(), push);
    observe(&origin, "203.0.113.1", &[]).success().says("waits for a merge");
    assert_eq!(origin.git(&format!("rev-parse {BRANCH}")), proposed);

    edit(&checkout, "apps/shop/resources/shop.yaml", "1.4.2", "2.0.0");
    sh(checkout.path(), push);
    observe(&origin, "203.0.113.1", &[]).success().says("pushed");
    assert!(origin.file_in(BRANCH, DEPLOYMENT).contains("shop:2.0.0"));
}

#[test]
fn only_its_own_commit_is_replaced() {
    let (checkout, origin) = protected();
    let refused = |flags: &[&str]| {
        let before = origin.git(&format!("rev-parse {BRANCH}"));
        observe(&origin, "203.0.113.9", flags).exits(2).says("is not this observer's");
        assert_eq!(origin.git(&format!("rev-parse {BRANCH}")), before);
    };
    observe(&origin, "203.0.113.1", &[]).success();
    refused(&["--cluster", "local"]);

    let on_branch = |script: &str| {
        let start = format!("git fetch -q origin {BRANCH}; git switch -q --detach FETCH_HEAD");
        sh(checkout.path(), &format!("{start}; {script}; git push -q origin HEAD:{BRANCH}"));
    };
    sh(checkout.path(), "git commit -q --allow-empty -m next; REVIEWED=1 git push -q origin main");
    on_branch("git merge -q --no-edit main");
    observe(&origin, "203.0.113.2", &[]).success().says("pushed");
    on_branch("git commit -q --allow-empty -m 'By hand'");
    refused(&[]);

    origin.git(&format!("branch -D {BRANCH}"));
    observe(&origin, "203.0.113.2", &[]).success();
    sh(checkout.path(), "git switch -q -c fix main; git commit -q --allow-empty -m 'By hand'");
    on_branch("git merge -q --no-edit fix");
    refused(&[]);
}

#[test]
fn a_run_that_fails_deletes_no_branch() {
    let (checkout, origin) = protected();
    let check =
        "{% if address == '203.0.113.66' %}{% do fail('reserved') %}{% endif %}\napiVersion";
    edit(&checkout, "apps/shop/templates/webapp/deployment.yaml.j2", "apiVersion", check);
    sh(checkout.path(), "git commit -qam check; REVIEWED=1 git push -q origin main");
    observe(&origin, "203.0.113.66", &[]).exits(2).says("pushed");
    merge(&checkout);
    observe(&origin, "203.0.113.66", &[]).exits(2).says("opless/shop stays");
    assert!(origin.file_in(BRANCH, "apps/shop/observed.yaml").contains("203.0.113.66"));
}
