//! What an output folder refuses, though a stream may hold it.

use crate::support::Scratch;
use crate::support::integrations::refuses;

const PACK: &str = "\
apiVersion: opless.dev/v1
kind: Pack
name: site
kinds: [{group: example.com, kind: Site, versions: [v1], schema: schema.yaml, templates: [a.yaml.j2]}]
renders: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Secret}]
";

/// A project whose pack has `template`, with `objects` and more `settings`.
fn project(template: &str, objects: &str, settings: &str) -> Scratch {
    let scratch = Scratch::new();
    let head = "apiVersion: opless.dev/v1\nkind: Project\npacks: [pack]\nresources: [in.yaml]";
    scratch
        .write("opless.yaml", format!("{head}\noutput: out\n{settings}\n"))
        .write("pack/pack.yaml", PACK)
        .write("pack/schema.yaml", "{}")
        .write("pack/a.yaml.j2", template)
        .write("in.yaml", objects);
    scratch
}

#[track_caller]
fn assert_only_printed(scratch: &Scratch, message: &str, place: &str) {
    for command in [&["render"][..], &["check"], &["check", "--fix"]] {
        let run = refuses(scratch.opless(command), message).says(place);
        assert!(!run.stderr.contains("hunter22"), "{run:?}");
    }
    assert!(crate::support::files(scratch.path().join("out")).is_empty());
    assert!(!scratch.path().join("opless-ledger").exists());
    scratch.opless(&["render", "-o", "-"]).success();
}

#[test]
fn an_annotation_that_kustomize_spoils_is_refused_at_the_line_that_states_it() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  \
                    annotations: {{ metadata.annotations }}\n";
    let site = |annotation: &str| {
        format!(
            "apiVersion: example.com/v1\nkind: Site\nmetadata:\n  name: a\n  \
             annotations: {{{annotation}}}"
        )
    };
    for (annotation, message) in [
        ("config.kubernetes.io/local-config: 'True'", "leave the object out"),
        ("config.kubernetes.io/origin: a", "keeps for itself"),
        (r#"a: "\tdeny all;\n""#, "starts with a tab"),
        ("'2024': a", "has a key that kustomize fails on"),
        (r#"a: "\u0085""#, "holds U+0085"),
    ] {
        assert_only_printed(&project(template, &site(annotation), ""), message, "in.yaml:5");
    }
    let kept = site("config.kubernetes.io/local-config: 'false', 'on': a");
    project(template, &kept, "").opless(&["render"]).success();
}

#[test]
fn objects_and_folders_that_the_tools_mistake_are_refused() {
    let thing = "apiVersion: example.org/v1\nkind: Thing\nmetadata: {name: a}\n";
    let namesake = thing.replace("name: a", "name: a, namespace: default");
    for (objects, settings, message, place) in [
        (thing.replace("Thing", "AllowList") + "items: []", "", "for a list", "in.yaml:4"),
        (format!("{thing}items: []"), "", "for a list", "in.yaml:4"),
        (format!("{thing}spec: {{'<<': a}}"), "", "for a merge", "in.yaml:4"),
        (format!("{thing}---\n{namesake}"), "", "cannot tell", "in.yaml:2"),
        (thing.to_owned(), "cluster: shop.zip", "Flux leaves out", "`shop.zip`"),
    ] {
        assert_only_printed(&project("", &objects, settings), message, place);
    }
    refuses(project("", thing, "").opless(&["render", "-o", "out.png"]), "Flux leaves out");
}

#[test]
fn a_readable_secret_is_refused_unless_it_is_marked_as_plain() {
    let secret =
        |rest: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\n{rest}");
    let readable = secret("stringData: {a: hunter22}");
    let site = "{apiVersion: example.com/v1, kind: Site, metadata: {name: a}}";
    let half = secret("stringData: {a: hunter22}\ndata: {b: 'ENC[x]'}\nsops: {mac: x}");
    for (template, objects, place) in
        [("", &*readable, "in.yaml:4"), ("", &half, "in.yaml:4"), (&readable, site, "a.yaml.j2:4")]
    {
        assert_only_printed(&project(template, objects, ""), "`stringData.a` is readable", place);
    }
    project("", &readable, "").opless(&["render"]).says("`sops encrypt ").says("$' in.yaml`");
    let copy = r#"'{"kind": "Secret", "stringData": {"a": "hunter22"}}'"#;
    let annotations =
        format!("annotations: {{kubectl.kubernetes.io/last-applied-configuration: {copy}}}");
    let copied = secret("data: {a: 'ENC[x]'}\nsops: {mac: x}")
        .replace("name: a", &format!("name: a, {annotations}"));
    assert_only_printed(&project("", &copied, ""), "remove this annotation", "in.yaml:3");
    let plain = "patches: [{target: {kind: Secret}, patch: {metadata: {annotations: \
                 {opless.dev/plain: 'true'}}}}]";
    project(&readable, site, plain).opless(&["render"]).success();
    for rest in ["", "stringData: {a: '${PASSWORD}', b: ''}", "data: {a: 'ENC[x]'}\nsops: {mac: x}"]
    {
        project("", &secret(rest), "").opless(&["render"]).success();
    }
}

#[test]
fn a_file_that_a_power_cut_left_empty_is_written_again() {
    let scratch = project("", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "");
    let file = "out/local/default/configmap_a.yaml";
    scratch.opless(&["render"]).success();
    let whole = scratch.read(file);
    scratch.write(file, "").opless(&["render"]).success();
    assert_eq!(scratch.read(file), whole);
}
