//! `{kustomize: PATH}`.

use super::rendered;
use crate::support::charts::{config_map, project_file};
use crate::support::integrations::{Page, append, edit, names, record, refuses, sh};
use crate::support::{Run, Scratch, example, program};

/// The project of the manual.
fn legacy() -> Scratch {
    let project = Scratch::new();
    Page::named("kustomize").write(&project, &["opless.yaml"]);
    project.write("apps/own.yaml", config_map("own", ""));
    project.write("legacy/base/kustomization.yaml", "resources: [a.yaml, ../shared.yaml]");
    project.write("legacy/base/a.yaml", config_map("a", ""));
    project.write("legacy/shared.yaml", config_map("shared", ""));
    let overlay = "resources: [../../base]\nnamePrefix: prod-\nnamespace: shop\n";
    project.write("legacy/overlays/prod/kustomization.yaml", overlay);
    project
}

#[test]
#[ignore = "needs kustomize"]
fn its_objects_are_built_once_also_if_a_folder_around_it_is_read() {
    let project = legacy();
    let expected = ["ConfigMap/own", "ConfigMap/prod-a", "ConfigMap/prod-shared"];
    assert_eq!(names(&rendered(&project)), expected);
    edit(&project, "opless.yaml", "[apps,", "[.,");
    assert_eq!(names(&rendered(&project)), expected);

    let fleet = "clusters:\n  dev: {}\n  prod: {resources: [{kustomize: legacy/overlays/prod}]}\n";
    project.write("opless.yaml", project_file(fleet));
    let of =
        |cluster| names(&project.opless(&["render", "--cluster", cluster]).success().objects());
    assert_eq!(of("prod"), expected);
    assert_eq!(of("dev"), ["ConfigMap/own"]);
}

#[test]
#[ignore = "needs kustomize"]
fn only_what_a_generator_names_by_its_hash_is_free() {
    let project = legacy();
    let generators = "configMapGenerator:\n- {name: text, literals: ['page=<p>é & 1</p>']}\n\
        - {name: bytes, files: [bytes]}\n- {name: empty}\n\
        - {name: fixed-2456789bcd, literals: [a=1], options: {disableNameSuffixHash: true}}\n\
        secretGenerator: [{name: key, literals: [key=1]}]\n";
    let file = "legacy/overlays/prod/kustomization.yaml";
    append(&project, file, generators);
    project.write("legacy/overlays/prod/bytes", [0xff, 0]);
    record(&project, ".");
    let ledger = project.read("opless-ledger/local.txt");
    assert_eq!(ledger.matches(" free\n").count(), 4, "{ledger}");

    edit(&project, file, "& 1", "& 2");
    project.opless(&["render"]).success();
    edit(&project, file, "name: fixed-", "name: other-");
    refuses(project.opless(&["render"]), "ConfigMap shop/prod-fixed-2456789bcd");
}

#[test]
#[ignore = "needs kustomize"]
fn a_resource_in_it_is_expanded() {
    let project = example("webapp");
    let before = rendered(&project);
    let files = crate::support::files(project.path().join("resources"));
    let listed: Vec<_> = files.iter().map(|file| file.file_name().unwrap().to_str()).collect();
    project.write(
        "resources/kustomization.yaml",
        serde_json::json!({"resources": listed}).to_string(),
    );
    edit(&project, "opless.yaml", "[resources]", "[{kustomize: resources}]");
    assert_eq!(rendered(&project), before);
}

#[test]
#[ignore = "needs kustomize"]
fn a_plugin_reads_no_file_that_opless_has_not_seen_and_runs_no_program() {
    let project = legacy();
    let outside = Scratch::new();
    outside.write("patch.yaml", config_map("a", "leaked: 'yes'"));
    let transformer = format!(
        "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {{name: a}}\npath: {}\n",
        outside.path().join("patch.yaml").display()
    );
    project.write(
        "legacy/base/kustomization.yaml",
        "resources: [a.yaml]\ntransformers: [plugin.yaml]",
    );
    project.write("legacy/base/plugin.yaml", transformer);
    let mut unrestricted = program("kustomize");
    unrestricted
        .current_dir(project.path())
        .args(["build", "--load-restrictor=LoadRestrictionsNone"]);
    assert!(Run::of(unrestricted.arg("legacy/base")).success().stdout.contains("leaked"));
    refuses(project.opless(&["render"]), "lies outside the project and its checkout")
        .says("legacy/base/kustomization.yaml:2");

    let function = "apiVersion: example.com/v1\nkind: Function\nmetadata:\n  name: a\n  annotations:\n    \
        config.kubernetes.io/function: 'exec: {path: cat}'\n";
    project.write("legacy/base/plugin.yaml", function);
    refuses(project.opless(&["render"]), "kustomize cannot build");
}

#[test]
#[ignore = "needs kustomize"]
fn it_takes_from_a_folder_around_it_only_the_files_whose_objects_it_gives() {
    let project = Scratch::new();
    project.write("apps/a.yaml", config_map("a", "")).write("apps/k/b.yaml", config_map("b", ""));
    project.write("apps/k/patch.yaml", config_map("b", "patched: here"));
    let plugin =
        "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: patch.yaml}";
    project.write("apps/k/plugin.yaml", plugin);
    project.write("opless.yaml", project_file("resources: [apps, {kustomize: apps/k}]"));
    let built = |text: &str| {
        project.write("apps/k/kustomization.yaml", format!("namePrefix: p-\n{text}"));
        names(&rendered(&project))
    };
    let with_plugin = "resources: [b.yaml]\ntransformers: [plugin.yaml]";
    assert_eq!(built(with_plugin), ["ConfigMap/a", "ConfigMap/p-b"]);
    sh(project.path(), "rm apps/k/b.yaml apps/k/p*.yaml");
    let copy = "configMapGenerator: [{name: c, files: [../a.yaml], options: {disableNameSuffixHash: true}}]";
    assert_eq!(built(copy), ["ConfigMap/a", "ConfigMap/p-c"]);
    assert_eq!(built("resources: [../a.yaml]"), ["ConfigMap/p-a"]);

    let fleet = "resources: [apps]\nclusters: {dev: {}, prod: {resources: [{kustomize: apps/k}]}}";
    project.write("opless.yaml", project_file(fleet));
    let dev = project.opless(&["render", "--cluster", "dev"]).success().objects();
    assert_eq!(names(&dev), ["ConfigMap/a"]);
}
