//! `pack diff`.

use serde_json::{Value, json};

use crate::support::integrations::edit;
use crate::support::published::pack;
use crate::support::{Run, Scratch};

/// The folders `old/app` and `app`, with these versions and further keys.
fn two(old: (&str, &str), new: (&str, &str)) -> Scratch {
    let scratch = Scratch::new();
    pack(&scratch, "app", old.0, old.1);
    scratch.copy(scratch.path().join("app"), "old/app");
    pack(&scratch, "app", new.0, new.1);
    scratch
}

fn diff(scratch: &Scratch) -> Run {
    scratch.opless(&["pack", "diff", "old/app", "app"])
}

#[test]
fn each_tightening_is_listed_and_its_reverse_is_not() {
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let rule = json!([{"rule": "self != 3"}]);
    let cases = [
        (
            json!({"type": "number"}),
            json!({"type": "integer"}),
            "` must now be an integer, not a number",
        ),
        (json!({"enum": ["a", "b"]}), json!({"enum": ["a"]}), "` can no longer be `b`"),
        (json!({}), json!({"enum": ["a"]}), "` must now be one of `a`"),
        (
            json!({"minimum": 1}),
            json!({"minimum": 1, "exclusiveMinimum": true}),
            "` must now be more than 1",
        ),
        (json!({"maximum": 9}), json!({"maximum": 5}), "` must now be at most 5"),
        (json!({"multipleOf": 2}), json!({"multipleOf": 4}), "` must now be a multiple of 4"),
        (json!({}), json!({"maxLength": 5}), "` must now have a length of at most 5"),
        (json!({}), json!({"pattern": "^a"}), "` must now match `^a`"),
        (
            json!({"type": "string"}),
            json!({"type": "string", "format": "ip"}),
            "` must now have the format `ip`",
        ),
        (json!({}), json!({"uniqueItems": true}), "` must now have distinct entries"),
        (json!({}), json!({"x-opless-unsupported": "no"}), "` is no longer supported"),
        (json!({}), json!({"not": {"enum": [1]}}), "` has a new or changed `not`"),
        (
            json!({"type": "integer"}),
            json!({"$ref": "#/definitions/ruled"}),
            "` has the new rule `self != 3`",
        ),
        (object(json!({"a": {}, "b": {}})), object(json!({"a": {}})), ".b` is gone"),
        (json!({"type": "object"}), object(json!({})), "` no longer takes any keys"),
        (
            json!({"items": {}}),
            json!({"items": {"type": "string"}}),
            "[]` must now be a string, not any value",
        ),
        (
            json!({"required": ["a"], "properties": {"a": {"default": 1}}}),
            json!({"required": ["a"], "properties": {"a": {}}}),
            ".a` is now required",
        ),
        (
            json!({"type": "object"}),
            json!({"$ref": "io.k8s.api.core.v1.PodSpec"}),
            "` must now be a PodSpec",
        ),
    ];
    let schema = |pick: fn(&(Value, Value, &str)) -> Value| {
        let mut fields: serde_json::Map<_, _> = cases
            .iter()
            .enumerate()
            .map(|(index, case)| (format!("f{index:02}"), pick(case)))
            .collect();
        fields.insert("same".into(), json!({"$ref": "io.k8s.api.core.v1.PodSpec"}));
        let definitions = json!({"ruled": {"type": "integer", "x-kubernetes-validations": rule}});
        json!({"definitions": definitions, "properties": {"spec": object(fields.into())}})
            .to_string()
    };
    let scratch = two(("1.0.0", ""), ("1.1.0", ""));
    scratch.write("old/app/schema.yaml", schema(|case| case.0.clone()));
    scratch.write("app/schema.yaml", schema(|case| case.1.clone()));
    let lines = cases
        .iter()
        .enumerate()
        .map(|(index, case)| format!("example.com/v1 App: `spec.f{index:02}{}\n", case.2));
    assert_eq!(diff(&scratch).exits(1).stdout, lines.collect::<String>());
    assert_eq!(scratch.opless(&["pack", "diff", "app", "old/app"]).success().stdout, "");
}

#[test]
fn a_new_major_version_may_break() {
    let scratch = two(("1.4.0", "values: {a: 1, b: x}"), ("2.0.0", "values: {a: one, c: x}"));
    edit(&scratch, "app/pack.yaml", "[v1]", "[v2]");
    let expected = "example.com/v1 App is gone\nvalues: `a` must now be a string, not a number\n\
         values: `b` is gone\n";
    assert_eq!(
        diff(&scratch).success().says("3 breaking changes from app 1.4.0 to app 2.0.0").stdout,
        expected
    );
    edit(&scratch, "app/pack.yaml", "2.0.0", "1.5.0");
    let report =
        scratch.opless(&["pack", "diff", "old/app", "app", "--format", "json"]).exits(1).json();
    assert_eq!(
        report["breaks"][2],
        json!({"subject": "values", "field": "b", "change": "is gone"})
    );
}

#[test]
fn a_version_that_keeps_its_own_schema_is_not_broken_by_a_new_one() {
    let scratch = two(("1.0.0", ""), ("1.1.0", ""));
    let schema = |field: &str| {
        json!({
            "type": "object",
            "properties": {"spec": {"properties": {field: {}}}},
        })
    };
    let version = |name: &str, field| {
        json!({
            "name": name,
            "served": true,
            "schema": {"openAPIV3Schema": schema(field)},
        })
    };
    let spec = json!({"group": "example.com", "names": {"kind": "App"}, "scope": "Namespaced",
        "versions": [version("v1", "port"), version("v2", "ports")]});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "spec": spec,
    });
    scratch
        .write("old/app/schema.yaml", schema("port").to_string())
        .write("app/schema.yaml", crd.to_string());
    edit(&scratch, "app/pack.yaml", "[v1]", "[v1, v2]");
    diff(&scratch).success().says("0 breaking changes");
}

#[test]
fn a_required_value_breaks_only_without_a_default() {
    let scratch = two(("1.0.0", ""), ("1.1.0", "valuesSchema: values.schema.yaml\nvalues: {a: 1}"));
    scratch.write(
        "app/values.schema.yaml",
        "{type: object, required: [a, b], properties: {a: {}, b: {}}}",
    );
    assert_eq!(diff(&scratch).exits(1).stdout, "values: `b` is now required\n");
}

#[test]
fn no_built_in_pack_breaks_itself() {
    for name in ["builtin:kong", "builtin:kamaji", "builtin:kubeslice", "builtin:powervs"] {
        assert_eq!(Scratch::new().opless(&["pack", "diff", name, name]).success().stdout, "");
    }
}
