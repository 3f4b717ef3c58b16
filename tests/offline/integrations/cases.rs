//! `opless test`.

use crate::support::Scratch;
use crate::support::integrations::*;
use serde_json::json;

const CASE: &str = "apiVersion: opless.dev/v1\nkind: Case\n";

/// The example project, with one case that renders in full, and its snapshot.
fn suite() -> Scratch {
    let scratch = project("");
    scratch.write("fixtures/basic/app.yaml", webapp("app", ""));
    scratch.write("fixtures/basic/observed.yaml", services(&[("app", "203.0.113.5")]));
    scratch.opless(&["test", "--update"]).success();
    scratch
}

#[track_caller]
fn fails(scratch: &Scratch, args: &[&str], text: &str) {
    let run = scratch.opless(&[&["test"], args].concat()).exits(1);
    assert!(run.stdout.contains(text), "expected {text:?}, got {run:?}");
}

#[test]
fn the_docs_work() {
    let scratch = project("");
    let page = Page::named("testing");
    page.write(&scratch, &["fixtures/first-sync/shop.yaml", "fixtures/first-sync/case.yaml"]);
    fails(&scratch, &[], "snapshots/first-sync.snap is missing");
    let run = sh(scratch.path(), &page.script());
    assert!(
        run.stdout.contains("# note: WebApp retail/shop waits")
            && run.stdout.contains("1 passed, 0 failed"),
        "{run:?}"
    );
    assert!(
        scratch.read("report.xml").contains(r#"tests="1" skipped="0" errors="0" failures="0""#)
    );
}

#[test]
fn a_difference_fails_with_a_diff_until_it_is_accepted() {
    let scratch = suite();
    let stored = scratch.read("snapshots/basic.snap");
    edit(&scratch, "templates/webapp/pack.yaml", "65532", "1000");
    fails(&scratch, &[], "-        runAsUser: 65532\n+        runAsUser: 1000\n");
    assert_eq!(scratch.read("snapshots/basic.snap"), stored);
    assert_eq!(
        scratch.opless(&["test", "--update"]).success().stdout,
        "updated  basic\n0 passed, 0 failed, 1 updated\n"
    );
    assert_eq!(
        scratch.opless(&["test", "--update"]).success().stdout,
        "ok       basic\n1 passed, 0 failed, 0 updated\n"
    );
}

#[test]
fn a_snapshot_depends_on_neither_the_working_directory_nor_line_ends() {
    let scratch = suite();
    scratch
        .write("fixtures/bad/app.yaml", webapp("App!", ""))
        .write("fixtures/bad/case.yaml", format!("{CASE}expect: {{errors: [name]}}"));
    scratch.opless(&["test", "--update"]).success();
    assert!(scratch.read("snapshots/bad.snap").contains("#   at app.yaml:3\n"));
    edit(&scratch, "snapshots/basic.snap", "\n", "\r\n");
    Scratch::new().opless(&["test", scratch.path().to_str().unwrap()]).success();
}

#[test]
fn a_snapshot_that_cannot_be_read_is_not_called_missing() {
    fails(
        suite().write("snapshots/basic.snap", b"caf\xe9"),
        &[],
        "cannot read snapshots/basic.snap",
    );
}

#[test]
fn a_left_over_snapshot_fails_and_another_tools_is_left_alone() {
    let scratch = suite();
    let foreign = "---\nsource: src/lib.rs\nexpression: answer\n---\n42\n";
    scratch
        .write("snapshots/old/gone.snap", scratch.read("snapshots/basic.snap"))
        .write("snapshots/theirs.snap", foreign);
    fails(&scratch, &[], "snapshots/old/gone.snap has no case");
    scratch.opless(&["test", "--update", "--filter", "basic"]).success();
    assert!(scratch.path().join("snapshots/old/gone.snap").exists());
    scratch.opless(&["test", "--update"]).success();
    assert!(!scratch.path().join("snapshots/old/gone.snap").exists());
    assert_eq!(scratch.read("snapshots/theirs.snap"), foreign);
}

#[test]
fn finding_no_case_is_an_error_in_every_report_and_removes_nothing() {
    let scratch = suite();
    refuses(
        scratch.opless(&["test", "--filter", "nothing"]),
        "has no case whose name holds `nothing`",
    );
    std::fs::remove_dir_all(scratch.path().join("fixtures")).unwrap();
    refuses(
        scratch.opless(&["test", "--update", "--junit", "out/report.xml"]),
        "fixtures has no case",
    );
    assert!(
        scratch.read("out/report.xml").contains(r#"failures="1""#)
            && !scratch.read("snapshots/basic.snap").is_empty()
    );
    let json = scratch.opless(&["test", "--format", "json"]).exits(2).json();
    assert_eq!(
        (&json["cases"], &json["diagnostics"][0]["message"]),
        (&json!([]), &json!("fixtures has no case"))
    );
}

#[test]
fn update_accepts_no_unexpected_error() {
    let scratch = suite();
    let stored = scratch.read("snapshots/basic.snap");
    edit(&scratch, "fixtures/basic/app.yaml", "image", "imag");
    fails(&scratch, &["--update"], "expect.errors");
    assert_eq!(scratch.read("snapshots/basic.snap"), stored);
    scratch
        .write("fixtures/basic/case.yaml", format!("{CASE}expect: {{errors: [something else]}}"));
    fails(&scratch, &["--update"], "no error says `something else`");
    scratch.write("fixtures/basic/case.yaml", format!("{CASE}expect: {{errors: [spec.imag]}}"));
    scratch.opless(&["test", "--update"]).success();
    assert!(scratch.read("snapshots/basic.snap").contains("# error: "));
}

#[test]
fn each_expectation_holds_when_true_and_fails_when_false() {
    let scratch = suite();
    scratch
        .copy(scratch.path().join("fixtures/basic"), "fixtures/_same")
        .write("fixtures/_other/app.yaml", webapp("app", ""));
    let deployment =
        |entry: &str| format!("manifests: [{{target: {{kind: Deployment}}, {entry}}}]");
    let container = "spec.template.spec.containers[name=web]";
    for (holds, does_not, message) in [
        ("errors: []".into(), "errors: [x]".into(), "meant to fail"),
        ("waits: []".into(), "waits: [address]".into(), "no wait says"),
        ("warnings: []".into(), "warnings: [x]".into(), "no warning says"),
        ("count: 3".into(), "count: 2".into(), "finds 3 manifests, not 2"),
        ("lacks: [203.0.113.6]".into(), "lacks: [203.0.113.5]".into(), "is in the output"),
        (
            "sameAs: ../_same".into(),
            "sameAs: ../_other".into(),
            "Deployment retail/app is not the same",
        ),
        (
            "manifests: [{target: {kind: Job}, count: 0}]".into(),
            "manifests: [{target: {kind: Job}}]".into(),
            "no manifest matches",
        ),
        (
            deployment("fields: {spec.replicas: 2}"),
            deployment("fields: {spec.replicas: '2'}"),
            "of Deployment retail/app is 2",
        ),
        (deployment("absent: [spec.paused]"), deployment("absent: [spec.replicas]"), "is 2"),
        (
            deployment(&format!(
                "contains: {{'{container}.env': [{{name: PUBLIC_URL}}], '{container}.image': app}}"
            )),
            deployment(&format!("contains: {{'{container}.env': [{{name: OTHER}}]}}")),
            "PUBLIC_URL",
        ),
    ] {
        scratch
            .write("fixtures/basic/case.yaml", format!("{CASE}expect:\n  {holds}\n"))
            .opless(&["test"])
            .success();
        fails(
            scratch.write("fixtures/basic/case.yaml", format!("{CASE}expect:\n  {does_not}\n")),
            &["--update"],
            message,
        );
    }
}

#[test]
fn a_case_takes_flags_and_a_broken_one_fails_alone() {
    let scratch = suite();
    for (name, rest) in [
        ("set", "args: [--set, webapp.runAsUser=7]"),
        ("flag", "args: [--frobnicate]"),
        ("typo", "expct: {}"),
    ] {
        scratch.write(format!("fixtures/more/{name}/case.yaml"), format!("{CASE}{rest}\n"));
        scratch.copy(scratch.path().join("fixtures/basic"), format!("fixtures/more/{name}"));
    }
    let json = scratch.opless(&["test", "--update", "--format", "json"]).exits(1).json();
    let cases = json["cases"].as_array().unwrap();
    let statuses: Vec<_> = cases
        .iter()
        .map(|case| format!("{} {}", case["name"], case["status"]).replace('"', ""))
        .collect();
    assert_eq!(
        statuses,
        ["basic passed", "more/flag failed", "more/set updated", "more/typo failed"]
    );
    assert!(cases[3]["report"].as_str().unwrap().contains("did you mean `expect`?"));
    assert!(scratch.read("snapshots/more/set.snap").contains("runAsUser: 7\n"));
}

#[test]
fn a_pack_tests_itself() {
    let scratch = Scratch::new();
    scratch
        .copy("examples/webapp/templates/webapp", "")
        .write("fixtures/basic/app.yaml", webapp("app", ""));
    scratch.opless(&["test", "--update"]).success();
    assert!(scratch.read("snapshots/basic.snap").contains("kind: Service\n"));
}

#[cfg(unix)]
#[test]
fn no_text_breaks_out_of_the_junit_report() {
    let scratch = suite();
    let name = "a\"<b>&'\u{1}";
    let text = "]]></failure></testcase><testcase name=\"forged\"/><!-- &amp;";
    scratch
        .write(format!("fixtures/{name}/map.yaml"), config_map("map", "plain"))
        .opless(&["test", "--update"])
        .success();
    append(&scratch, &format!("snapshots/{name}.snap"), "\u{1b}[31m\u{FFFF}\n");
    scratch
        .write(format!("fixtures/{name}/map.yaml"), config_map("map", &format!("{text}\nmore\n")));
    fails(&scratch, &["--junit", "report.xml"], "FAILED");

    let xml = scratch.read("report.xml");
    let report = roxmltree::Document::parse(&xml).unwrap();
    let all = |tag| report.descendants().filter(move |node| node.has_tag_name::<&str>(tag));
    assert_eq!(
        all("testcase").filter_map(|case| case.attribute("name")).collect::<Vec<_>>(),
        ["a\"<b>&'", "basic"]
    );
    assert_eq!(
        all("failure").map(|failure| failure.text().unwrap().contains(text)).collect::<Vec<_>>(),
        [true],
        "{xml}"
    );
    assert_eq!(report.root_element().attribute("failures"), Some("1"));
}

#[test]
fn a_report_that_cannot_be_written_is_an_error() {
    refuses(
        suite().opless(&["test", "--junit", "opless.yaml/report.xml"]),
        "cannot write opless.yaml/report.xml",
    );
}
