//! The release workflow, as far as it can be tried without GitHub.

use crate::support::integrations::*;
use crate::support::{OPLESS, Run, Scratch};

const WORKFLOW: &str = ".github/workflows/release.yaml";

#[test]
#[ignore = "needs real programs"]
fn actionlint_accepts_the_workflows() {
    let scratch = Scratch::new();
    scratch.copy(WORKFLOW, WORKFLOW);
    Page::named("github-actions").write(&scratch, &[".github/workflows/opless.yaml"]);
    init(scratch.path());
    let lint = || Run::of(&mut tool("actionlint", scratch.path()));
    lint().success();
    edit(&scratch, WORKFLOW, "matrix.arch", "matrix.architecture");
    assert!(lint().exits(1).stdout.contains("architecture"));
}

#[test]
#[ignore = "needs real programs"]
fn a_binary_of_the_tags_version_is_packed_with_its_checksum() {
    const TARGET: &str = "x86_64-unknown-linux-gnu";
    let workflow = document(&shipped(WORKFLOW));
    let runner = project("examples/webapp");
    let binary = format!("target/{TARGET}/release/opless");
    runner
        .copy("LICENSE", "LICENSE")
        .write(&binary, format!("#!/bin/sh\nexec '{OPLESS}' \"$@\"\n"));
    sh(runner.path(), &format!("chmod +x {binary}"));
    let step = |job: &str, name: &str, folder: &str, tag: &str| {
        let steps = workflow["jobs"][job]["steps"].as_array().unwrap();
        let script =
            steps.iter().find(|step| step["name"] == name).unwrap()["run"].as_str().unwrap();
        let mut bash = tool("bash", runner.path().join(folder));
        Run::of(
            bash.env("TARGET", TARGET)
                .env("GITHUB_REF_NAME", tag)
                .args(["-eo", "pipefail", "-c", script]),
        )
    };
    let tag = concat!("v", env!("CARGO_PKG_VERSION"));
    step("binary", "Try", "", "v99.0.0").exits(1);
    for (job, name, folder) in
        [("binary", "Try", ""), ("binary", "Pack", ""), ("publish", "Checksums", "dist")]
    {
        step(job, name, folder, tag).success();
    }
    let run = sh(
        runner.path().join("dist"),
        "sha256sum --check SHA256SUMS; tar -xzf *.tar.gz; ./opless --version",
    );
    assert_eq!(run.stdout, format!("opless-{tag}-{TARGET}.tar.gz: OK\nopless {}\n", &tag[1..]));
}
