//! `opless check --tracked`, which the commit hooks use.

use crate::support::Run;
use crate::support::integrations::*;

#[test]
fn an_output_file_that_git_does_not_track_fails() {
    let scratch = project("");
    let check = || Run::of(tool("opless", scratch.path()).args(["check", "--tracked"]));
    append(&scratch, "opless.yaml", "output: rendered\n");
    scratch.opless(&["render"]).success();
    refuses(check(), "not a git repository");
    init(scratch.path());
    check().success();

    scratch
        .write("resources/banner.json", config_map("banner", "hi"))
        .opless(&["render"])
        .success();
    scratch.opless(&["check"]).success();
    check().exits(1).says("git does not track rendered/local/retail/configmap_banner.yaml");
    sh(scratch.path(), "git add rendered");
    check().success();
}
