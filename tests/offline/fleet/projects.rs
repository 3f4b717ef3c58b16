use super::{HEAD, shows};
use crate::support::Scratch;
use crate::support::integrations::edit;

/// Two projects that share their resources, and both have an output folder.
fn repo() -> Scratch {
    let repo = Scratch::new();
    repo.copy("examples/fleet/packs", "packs")
        .copy("examples/fleet/apps/cart.yaml", "apps/cart.yaml");
    repo.write("base/opless.yaml", format!("{HEAD}packs: [../packs]\nresources: []\n"));
    for name in ["production", "staging"] {
        let settings =
            format!("{HEAD}extends: [../base]\nresources: [../apps]\noutput: rendered\n");
        repo.write(format!("{name}/opless.yaml"), settings).opless(&["render", name]).success();
    }
    repo
}

#[test]
fn a_check_above_the_projects_does_not_pass() {
    let repo = repo();
    repo.opless(&["check"]).exits(2).says("no project was checked").says("--recursive");
    repo.opless(&["check", "--packs", "packs"]).exits(2).says("holds 2 projects");
    repo.opless(&["check", "--recursive", "apps"])
        .exits(2)
        .says("there is no project at or below apps");
    repo.write("own.yaml", repo.read("apps/cart.yaml").replace("name: cart", "name: own"));
    repo.opless(&["check", "--packs", "packs"]).success();
}

#[test]
fn each_project_is_checked_whatever_the_others_have() {
    let repo = repo();
    repo.copy("examples/fleet", "fleet").copy("examples/database", "database");
    repo.opless(&["render", "fleet"]).success();
    let run = repo.opless(&["check", "-r"]).success();
    assert_eq!(
        run.stderr,
        "database is fine\nfleet is fine\nproduction is fine\nstaging is fine\n"
    );

    edit(&repo, "apps/cart.yaml", "example.com/cart", "example.com/cart:2");
    repo.opless(&["check", "-r"]).exits(1).says("stale: 2 files");
    edit(&repo, "production/opless.yaml", "output:", "outptu:");
    let run = repo.opless(&["check", "-r"]).exits(2).says("production has errors").says("outptu");
    shows(&run.stdout, &["+++ staging/rendered/local/default/deployment_cart.yaml"]);
    edit(&repo, "production/opless.yaml", "outptu:", "output:");
    repo.opless(&["check", "-r", "--fix"]).exits(1);
    repo.opless(&["check", "-r", "--strict"]).success();
}
