//! kustomize's patch files. `tests/real/` compares the results with kustomize's own.

use serde_json::json;

use crate::support::{Run, Scratch, find};

const HEAD: &str = "apiVersion: opless.dev/v1\nkind: Project\n";
const MAPS: &str = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: one}, data: {k: v}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: one}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: two}}
";
const ON_A: &str = ", target: {name: a}";

fn patch_of(metadata: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{{metadata}}}\ndata: {{new: x}}\n")
}

/// `more` are the entry's other keys. The file lies among the resources.
fn render(more: &str, patch: &str) -> Run {
    Scratch::new()
        .write("maps.yaml", MAPS)
        .write("patch.yaml", patch)
        .write("opless.yaml", format!("{HEAD}patches: [{{file: patch.yaml{more}}}]"))
        .opless(&["render"])
}

#[test]
fn the_name_in_a_file_picks_the_object_and_renames_only_on_request() {
    let both = json!({"k": "v", "new": "x"});
    for (more, stated, name) in [
        ("", "name: a", "a"),
        (ON_A, "name: any, namespace: other", "a"),
        (", target: {name: a}, rename: true", "name: new", "new"),
    ] {
        let objects = render(more, &patch_of(stated)).success().objects();
        let patched = find(&objects, "ConfigMap", name);
        assert_eq!((&patched["data"], &patched["metadata"]["namespace"]), (&both, &json!("one")));
        assert_eq!(objects.iter().filter(|it| it["data"]["new"] == "x").count(), 1);
    }
}

#[test]
fn a_file_starts_at_its_layer_and_a_target_may_pick_only_clusters() {
    let project = Scratch::new();
    let settings = "layers: [{path: layer}]\nclusters: {eu: {labels: {pci: 'yes'}}, us: {}}";
    let patches = "patches: [{file: patch.yaml, target: {clusters: pci}}]";
    project.write("maps.yaml", MAPS).write("opless.yaml", format!("{HEAD}{settings}"));
    project.write("layer/opless.yaml", format!("{HEAD}{patches}"));
    project.write("layer/patch.yaml", patch_of("name: a").replace('\n', "\r\n"));
    let patched = |cluster| {
        project.opless(&["render", "--cluster", cluster]).success().stdout.matches("new: x").count()
    };
    assert_eq!([patched("eu"), patched("us")], [1, 0]);
    let explained = project.opless(&["explain", "ConfigMap/a", "--cluster", "eu"]).success().stdout;
    assert!(explained.contains("layer/patch.yaml:4"), "{explained}");
}

#[test]
fn each_mistake_is_an_error_at_its_line() {
    let doubling: String =
        (0..40).map(|at| format!("- {{op: copy, from: /data, path: /data/c{at}}}\n")).collect();
    for (more, patch, message, place) in [
        ("", &*patch_of("name: c"), "matches nothing", "patch.yaml:1"),
        ("", &patch_of("name: b"), "in both `one` and `two`", "patch.yaml:3"),
        ("", &patch_of(""), "does not say which object", "patch.yaml:1"),
        ("", "# nothing\n", "holds no patch", "opless.yaml:3"),
        ("", "text\n", "where a patch belongs", "patch.yaml:1"),
        (", patch: {}", &patch_of("name: a"), "cannot have `patch`", "opless.yaml:3"),
        ("", "- {op: remove, path: /data}", "needs a `target`", "opless.yaml:3"),
        (ON_A, "- {op: drop, path: /data}", "drop", "patch.yaml:1"),
        (ON_A, "- {op: add, path: data/x, value: a}", "must match", "patch.yaml:1"),
        (ON_A, "- {op: add, path: /data/x}", "needs `value`", "patch.yaml:1"),
        (ON_A, "\n- {op: remove, path: /data/x}", "has no place `/data/x`", "patch.yaml:2"),
        (ON_A, "- {op: add, path: /data/k/0, value: a}", "has no place", "patch.yaml:1"),
        (ON_A, "- {op: test, path: /data/k, value: w}", "fails the `test`", "patch.yaml:1"),
        (ON_A, "- {op: add, path: /data/x, value: [1]}", "must be a string", "patch.yaml:1"),
        (ON_A, "- {op: replace, path: /kind, value: Secret}", "cannot be changed", "patch.yaml:1"),
        (ON_A, "- {op: add, path: /metadata/name, value: c}", "`rename: true`", "patch.yaml:1"),
        (ON_A, "- {op: add, path: /data/k, value: }", "`value` has no value", "patch.yaml:1"),
        (", path: p.yaml", &patch_of("name: a"), "did you mean `file`?", "opless.yaml:3"),
        (ON_A, &doubling, "becomes too large", "patch.yaml:"),
    ] {
        render(more, patch).exits(2).says(message).says(place);
    }
}

#[test]
fn a_json_patch_may_give_null_or_rename() {
    let objects = render(ON_A, "- {op: replace, path: /data, value: null}").success().objects();
    assert_eq!(find(&objects, "ConfigMap", "a").get("data"), None);
    let renaming = "- {op: replace, path: /metadata/name, value: c}";
    find(&render(&format!("{ON_A}, rename: true"), renaming).success().objects(), "ConfigMap", "c");
}

#[test]
fn a_file_may_name_an_object_that_has_another_namespace_in_each_cluster() {
    let project = Scratch::new();
    let apart = MAPS.replace("two}", "two, annotations: {opless.dev/cluster: west}}");
    project.write("maps.yaml", apart).write("patch.yaml", patch_of("name: b"));
    project.write("opless.yaml", format!("{HEAD}patches: [{{file: patch.yaml}}]"));
    assert!(project.opless(&["render", "--cluster", "west"]).success().stdout.contains("new: x"));
}

#[test]
fn an_index_that_means_another_entry_in_kustomize_is_an_error() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: \
               [{name: main, image: 'a:1'}]}}";
    let render = |merged: &str, operations: &str| {
        let patches = format!(
            "patches:\n- {{target: {{}}, patch: {{spec: {{containers: [{merged}]}}}}}}\n\
             - {{target: {{}}, operations: [{operations}]}}"
        );
        let project = Scratch::new();
        project.write("pod.yaml", pod).write("opless.yaml", format!("{HEAD}{patches}"));
        project.opless(&["render"])
    };
    let proxy = "{name: proxy, image: 'b:1'}";
    let first = "{op: add, path: /spec/containers/0/args, value: [x]}";
    render(proxy, first).exits(2).says("another entry than in kustomize").says("opless.yaml:5");
    render(&format!("{{name: main}}, {proxy}"), first).success();
    render(proxy, "{op: add, path: /spec/containers/-, value: {name: c, image: 'c:1'}}").success();
    let tested = format!("{{op: test, path: /spec/containers/0/name, value: main}}, {first}");
    let objects = render(proxy, &tested).success().objects();
    assert_eq!(objects[0]["spec"]["containers"][0]["args"], json!(["x"]));
}
