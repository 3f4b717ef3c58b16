//! A schema's CEL rules as a user meets them. `tests/real/differential` holds their verdicts
//! against a real server's.

use crate::support::{Run, Scratch, shop};
use serde_json::{Value, json};

fn ruled(rule: &str) -> Value {
    let properties = json!({
        "low": {"type": "integer"},
        "exposeOnly": {"type": "boolean"},
        "a.b": {"type": "string"},
    });
    let rule = json!({"rule": rule, "fieldPath": "['a.b']"});
    json!({
        "type": "object",
        "properties": {"spec": {"type": "object", "properties": properties, "x-kubernetes-validations": [rule]}},
    })
}

fn in_pack(rule: &str) -> Run {
    let project = shop::project();
    shop::configure(&project, "packs: [pack]");
    project.write("pack/schema.yaml", format!("{:#}", ruled(rule)));
    let pack = project.read("pack/pack.yaml").replace("templates:", "ignored: [spec], templates:");
    project.write("pack/pack.yaml", pack);
    project
        .write("resources/shop.yaml", shop::app("shop", "{exposeOnly: true, a.b: x}"))
        .opless(&["render"])
}

fn in_crd(rule: &str) -> Run {
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": ruled(rule)}}]);
    let spec = json!({
        "group": "a.example",
        "scope": "Cluster",
        "names": {"kind": "Box", "plural": "boxes"},
        "versions": versions,
    });
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "boxes.a.example"},
        "spec": spec,
    });
    let object = "{apiVersion: a.example/v1, kind: Box, metadata: {name: a}, spec: {}}";
    Scratch::new().write("crd.json", crd.to_string()).write("box.yaml", object).opless(&["render"])
}

#[test]
fn a_rule_that_does_not_compile_is_an_error_in_a_pack_and_a_warning_under_a_crd() {
    for (rule, why) in [
        ("self.low <", "does not compile"),
        ("has(self.lov)", "there is no field `lov`; did you mean `low`?"),
        ("slef.low > 0", "did you mean `self`?"),
        ("self.low == '1'", "it compares a number with a string"),
        ("'a'.startWith('a')", "did you mean `startsWith`?"),
        ("'a'.matches('(')", "the pattern `(` is not valid"),
    ] {
        in_pack(rule).exits(2).says(why).says("pack/schema.yaml:");
        in_crd(rule).success().says("which opless cannot run");
    }
}

#[test]
fn a_rule_that_fails_refuses_the_object() {
    for run in [in_pack("self.low > 0"), in_crd("self.low > 0")] {
        run.exits(2).says("`spec` makes its schema's rule `self.low > 0` fail: `low` is not set");
    }
    in_pack("self.a__dot__b == 'y'")
        .exits(2)
        .says("`spec[\"a.b\"]` breaks a rule of its schema: failed rule: self.a__dot__b == 'y'");
    assert_eq!(in_pack("self.?low.orValue(1) > 0").success().stderr, "");
}
