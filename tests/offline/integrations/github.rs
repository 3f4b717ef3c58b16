//! The steps of the workflow in the docs, in what a pull request's runner checks out: a shallow
//! clone of a merge.

use crate::support::integrations::*;
use crate::support::{Run, Scratch};
use serde_json::{Value, json};

/// Merges a branch on which `change` ran, runs the steps, and gives each one's name and status, and
/// the run's summary.
fn pull_request(change: &str) -> (Vec<String>, String) {
    let workflow = document(&Page::named("github-actions").yaml(".github/workflows/opless.yaml"));
    let folder = workflow["env"]["PROJECT"].as_str().unwrap();
    let steps = workflow["jobs"]["opless"]["steps"].as_array().unwrap();
    let origin = project(folder);
    let runner = Scratch::new();
    origin
        .write(format!("{folder}/fixtures/basic/app.yaml"), webapp("basic", ""))
        .opless(&["test", folder, "--update"])
        .success();
    init(origin.path());
    sh(
        origin.path().join(folder),
        &format!("git switch -qc topic; {change}; git commit -qam change; git switch -q main"),
    );
    origin.write(
        format!("{folder}/resources/later.yaml"),
        config_map("later", "not part of the pull request"),
    );
    record(&origin, folder);
    sh(origin.path(), "git add -A; git commit -qm later; git merge -q --no-ff --no-edit topic");
    let depth = &steps[0]["with"]["fetch-depth"];
    sh(
        runner.write("summary", "").path(),
        &format!("git clone -q --depth {depth} 'file://{}' work", origin.path().display()),
    );

    let mut results = Vec::new();
    for step in steps
        .iter()
        .filter(|step| step["run"].as_str().is_some_and(|run| !run.starts_with(NOT_RUN)))
    {
        let mut shell = tool("sh", runner.path().join("work"));
        shell
            .env("PROJECT", folder)
            .env("RUNNER_TEMP", runner.path())
            .env("GITHUB_STEP_SUMMARY", runner.path().join("summary"));
        let run = Run::of(shell.args(["-ec", step["run"].as_str().unwrap()]));
        results.push(format!("{} {}", step["name"].as_str().unwrap(), run.code));
    }
    (results, runner.read("summary"))
}

#[test]
fn a_sound_change_passes_and_only_it_is_reported() {
    let (results, summary) = pull_request("echo '  replicas: 5' >> resources/shop.yaml");
    assert_eq!(results, ["Check 0", "Lint 0", "Test 0", "Diff 0"]);
    assert!(
        summary.contains("**0 removed, 1 changed, 0 added**") && summary.contains("spec.replicas"),
        "{summary}"
    );
}

#[test]
fn a_change_that_does_not_render_fails() {
    let (results, summary) = pull_request("echo '  replicas: many' >> resources/shop.yaml");
    assert_eq!(results, ["Check 2", "Lint 0", "Test 0", "Diff 1"]);
    assert_eq!(summary, "");
}

#[test]
fn a_finding_is_put_on_its_line_from_the_top_of_the_repository() {
    let checkout = project("apps/50%, shop");
    init(checkout.path());
    let check = |format| {
        crate::support::opless(
            checkout.path().join("apps"),
            &["check", "50%, shop", "--format", format],
        )
    };
    let results = |run: Run| run.json()["runs"][0]["results"].as_array().unwrap().clone();
    let place = |result: &Value| result["locations"][0]["physicalLocation"].clone();
    assert_eq!(
        (check("github").success().stdout, results(check("sarif").success())),
        (String::new(), Vec::new())
    );

    let resource = "apps/50%, shop/resources/shop.yaml";
    let sound = checkout.read("apps/50%, shop/resources/shop.yaml");
    edit(&checkout, resource, "allowFrom", "alowFrom");
    let run = check("github").exits(2).says("alowFrom");
    let start =
        "::error file=apps/50%25%2C shop/resources/shop.yaml,line=6,col=3,title=opless check::";
    assert!(run.stdout.starts_with(start) && run.stdout.lines().count() == 1, "{run:?}");
    assert!(run.stdout.contains("%0Ahelp: did you mean `allowFrom`?"), "{run:?}");
    let [error] = &results(check("sarif").exits(2))[..] else { panic!("one result is expected") };
    let uri = "apps/50%25%2C%20shop/resources/shop.yaml";
    let region = json!({"startLine": 6, "startColumn": 3});
    assert_eq!(
        (&error["level"], place(error)),
        (&json!("error"), json!({"artifactLocation": {"uri": uri}, "region": region}))
    );

    // A stale folder, whose files do not exist yet, comes before the note of a wait.
    observe_dump(
        checkout.write(resource, sound),
        "apps/50%, shop",
        &services(&[("other", "203.0.113.1")]),
    );
    append(&checkout, "apps/50%, shop/opless.yaml", "output: rendered\n");
    let lines = check("github").exits(1).stdout;
    assert!(
        lines.starts_with("::error title=opless check::50%25, shop/rendered/local/"),
        "{lines}"
    );
    assert!(
        lines
            .lines()
            .last()
            .unwrap()
            .starts_with("::notice title=opless check::WebApp retail/shop waits"),
        "{lines}"
    );
    assert_eq!(
        place(&results(check("sarif").exits(1))[0])["artifactLocation"]["uri"],
        "apps/50%25%2C%20shop/opless.yaml"
    );
}

#[test]
fn sarif_names_its_schema_and_doubles_each_brace() {
    let scratch = Scratch::new();
    scratch.write("a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: 'a{0}'}}");
    let log = scratch.opless(&["check", "--format", "sarif"]).exits(2).json();
    assert!(log["$schema"].as_str().unwrap().ends_with("sarif-2.1.0.json"), "{log}");
    let message = log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.contains("not `a{{0}}`"), "{message}");
}

#[test]
fn lint_puts_a_finding_on_the_templates_line() {
    let scratch = project("");
    let file = "templates/webapp/deployment.yaml.j2";
    edit(&scratch, file, "spec.image", "spec.imagee");
    let line = scratch.read(file).lines().position(|line| line.contains("imagee")).unwrap() + 1;
    let run = scratch.opless(&["lint", "--format", "github"]).exits(2);
    assert!(run.stdout.starts_with(&format!("::error file={file},line={line},")), "{run:?}");
    let result =
        &scratch.opless(&["lint", "--format", "sarif"]).exits(2).json()["runs"][0]["results"][0];
    assert!(
        result["ruleId"] == "lint"
            && result["locations"][0]["physicalLocation"]["region"]["startLine"] == line
    );
}

#[test]
fn paths_start_at_the_top_even_if_git_refuses_the_repository() {
    let checkout = project("apps/shop");
    init(checkout.path());
    edit(&checkout, "apps/shop/resources/shop.yaml", "allowFrom", "alowFrom");
    let as_another_user = |script: &str| {
        let mut shell = tool("sh", checkout.path().join("apps/shop"));
        Run::of(shell.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1").args(["-c", script]))
    };
    as_another_user("git status").says("dubious ownership");
    let run = as_another_user("opless check --format github").exits(2);
    assert!(run.stdout.starts_with("::error file=apps/shop/resources/shop.yaml,"), "{run:?}");
}
