//! A kustomization is refused before kustomize runs, if it reaches out of the checkout.

use super::without_programs;
use crate::support::Scratch;
use crate::support::charts::{config_map, project_file};
use crate::support::integrations::refuses;

/// The project lies in `repo`, and `outside` is not part of it.
fn with_kustomization(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("repo/opless.yaml", project_file("resources: [{kustomize: prod}]"));
    scratch.write("repo/prod/kustomization.yaml", "resources: [../base]");
    scratch.write("repo/base/kustomization.yaml", text);
    scratch.write("outside/kustomization.yaml", "{}").write("outside/key", "a=b");
    scratch
}

#[test]
fn a_kustomization_may_use_only_files_of_the_checkout() {
    const OUTSIDE: &str = "it lies outside the project and its checkout";
    for (text, message) in [
        ("resources: ['https://example.invalid/a.yaml']", "this is an address"),
        ("bases: ['git@example.invalid:a/b//c?ref=v1']", "this is an address"),
        ("patches: [{path: 'http://example.invalid/a'}]", "this is an address"),
        (
            "transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, \
             path: \"http://example.invalid/a\"}']",
            "this is an address",
        ),
        ("components: [../../outside]", OUTSIDE),
        ("Resources: [../../outside]", OUTSIDE),
        ("configMapGenerator: [{name: a, files: [k=../../outside/key]}]", OUTSIDE),
        ("secretGenerator: [{name: a, ENVS: [../../outside/key]}]", OUTSIDE),
        ("helmCharts: [{name: a}]", "write a ChartRelease"),
        ("resource: [a.yaml]", "did you mean `resources`?"),
        ("resources: [lost.yaml]", "cannot read base/lost.yaml"),
    ] {
        let repo = with_kustomization(text);
        let mut render = crate::support::command(repo.path().join("repo"));
        let run = crate::support::Run::of(render.env("PATH", "").arg("render"));
        refuses(run, message).says("base/kustomization.yaml:1");
    }
}

#[test]
fn without_the_program_the_error_says_where_to_get_it() {
    let run = without_programs(&with_kustomization("{}"), &["render", "repo"]);
    refuses(run, "needs the program `kustomize`")
        .says("install it: https://")
        .says("opless.yaml:3");
}

#[test]
fn a_kustomization_that_is_not_built_may_only_list_files() {
    let project = Scratch::new();
    project.write("opless.yaml", project_file("")).write("apps/a.yaml", config_map("a", ""));
    project.write("apps/kustomization.yaml", "resources: [a.yaml]");
    project.opless(&["check", "--strict"]).success();
    for text in ["namespace: other", "resources: [a.yaml, 'https://example.invalid/b.yaml']"] {
        project.write("apps/kustomization.yaml", text);
        refuses(project.opless(&["render"]), "write `{kustomize: apps}` under `resources`");
    }
}

#[test]
fn an_entry_of_resources_is_a_path_or_a_kustomization() {
    let project = Scratch::new();
    for entry in ["7", "{}", "{kustomise: a}", "{kustomize: ''}", "[a]"] {
        project.write("opless.yaml", project_file(&format!("resources: [{entry}]")));
        refuses(project.opless(&["render", "--allow-empty"]), "resources[0]");
    }
}
