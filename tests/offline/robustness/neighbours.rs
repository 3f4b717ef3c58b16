//! Other files beside the resources are passed over, but nothing that looks like a resource is, in
//! silence.

use super::shop::{self, RESOURCES, refused};

const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n";

#[test]
fn files_that_are_not_kubernetes_objects_change_nothing() {
    let scratch = shop::project();
    let files = [
        ("kustomization.yaml", "resources: [resources.yaml]\n"),
        (
            "overlay/kustomization.yml",
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [..]\n",
        ),
        (
            "values.yaml",
            "kind: web\nimage: {tag: 1.10}\ningress: {apiVersion: networking.k8s.io/v1}\n",
        ),
        ("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
        (".github/workflows/ci.yml", "on: [push]\njobs: {}\n"),
        ("ci/gitlab.yml", "test:\n  script: !reference [.setup, script]\n"),
        ("azure-pipelines.yml", "steps:\n- ${{ if eq(1, 1) }}:\n  - script: make\n"),
        ("playbook.yml", "- hosts: all\n  tasks: []\n"),
        ("tsconfig.json", "{\n  // a comment\n  \"compilerOptions\": {},\n}\n"),
        ("package.json", "{\"name\": \"shop\", \"version\": \"1.0.0\"}"),
        ("empty.yaml", ""),
        ("commented.yaml", "# apiVersion: v1\n# kind: ConfigMap\n"),
        ("README.md", OBJECT),
        ("Makefile", "all:\n\tkubectl apply -f .\n"),
        ("resources.yaml.orig", RESOURCES),
        ("resources.yaml~", RESOURCES),
        (".resources.yaml.swp", "\0"),
    ];
    for (name, text) in files {
        scratch.write(name, text);
    }
    scratch.opless(&["render", "-o", "elsewhere"]).success();
    let run = scratch.opless(&["render"]).success();
    assert_eq!((run.stdout, run.stderr.as_str()), (shop::rendered(), ""));
}

#[test]
fn a_spoilt_object_is_an_error() {
    let cases = [
        (OBJECT.replace("apiVersion: v1\n", ""), "has no `apiVersion`"),
        (OBJECT.replace("kind: ConfigMap\n", ""), "has no `kind`"),
        (OBJECT.replace("apiVersion", "apiversion"), "did you mean `apiVersion`?"),
        (OBJECT.replace("kind", "Kind"), "did you mean `kind`?"),
        (OBJECT.replace("name: extra", "name: {{ .Release.Name }}-x"), "extra.yaml:4"),
        (format!("{OBJECT}---\ndata: {{a: b}}\n"), "remove the `---`"),
        (format!("{OBJECT}{OBJECT}"), "put a line with `---` before it"),
        (
            "items:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}\n".to_owned(),
            "has no `apiVersion`",
        ),
        (
            RESOURCES.replace("WebApp", "\u{FF37}\u{FF45}\u{FF42}App"),
            "characters that are not ASCII",
        ),
        (format!("```yaml\n{OBJECT}```\n"), "Markdown code fence"),
        ("../base/shop.yaml".to_owned(), "core.symlinks"),
    ];
    for (text, message) in cases {
        refused(shop::project().write("extra.yaml", text).opless(&["render"]), message);
    }
}

#[test]
fn a_file_that_is_meant_to_count_and_does_not_gets_a_warning() {
    let cases = [
        (
            "extra.yaml.txt",
            OBJECT.to_owned(),
            "extra.yaml.txt holds a Kubernetes object, but is not read",
        ),
        ("extra.ymal", OBJECT.to_owned(), "extra.ymal holds a Kubernetes object"),
        ("extra", format!("# why\n---\n{OBJECT}"), "extra holds a Kubernetes object"),
        (
            "extra.yaml",
            format!("# Rendered by opless.\n{OBJECT}"),
            "extra.yaml was written by opless",
        ),
        ("opless.yml", shop::PROJECT.to_owned(), "these settings have no effect"),
    ];
    let expected = shop::rendered();
    for (name, text, message) in cases {
        let scratch = shop::project();
        assert_eq!(
            scratch.write(name, text).opless(&["render"]).success().says(message).stdout,
            expected
        );
        refused(scratch.opless(&["render", "--strict"]), message);
    }
}

#[test]
fn a_file_that_is_named_must_hold_objects_whatever_it_is_called() {
    let scratch = shop::project();
    scratch.write("values.yaml", "replicas: 2\n").write("extra", OBJECT);
    refused(scratch.opless(&["render", "values.yaml"]), "has no `apiVersion`");
    assert_eq!(scratch.opless(&["render", "extra", "--strict"]).success().objects().len(), 1);
}
