//! opless takes the very policies and bindings that a server takes, and sets them up alike.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::judge::{self, Answer, Judge};
use super::seed;
use crate::support::Scratch;
use crate::support::cluster::list;

/// opless reports no more faults than this for one object.
const EXPRESSIONS_PER_POLICY: usize = 20;
const EXPRESSIONS_PER_ROUND: usize = 1500;

fn read(text: &str) -> Value {
    let mut yaml: serde_yaml::Value = serde_yaml::from_str(text).unwrap();
    yaml.apply_merge().unwrap();
    serde_json::to_value(yaml).unwrap()
}

/// `base` with the entries of `changes`. A null removes one.
fn changed(mut base: Value, changes: &Value) -> Value {
    let entries = base.as_object_mut().unwrap();
    entries.extend(changes.as_object().cloned().unwrap_or_default());
    entries.retain(|_, value| !value.is_null());
    base
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    })
}

fn rule(changes: &Value) -> Value {
    changed(
        json!({
            "apiGroups": ["*"],
            "apiVersions": ["v1"],
            "operations": ["CREATE"],
            "resources": ["*"],
        }),
        changes,
    )
}

fn policy(name: &str, changes: &Value) -> Value {
    let selector = json!({"matchLabels": {"case": name}});
    let constraints = json!({"resourceRules": [rule(&Value::Null)], "objectSelector": selector});
    let spec = json!({"matchConstraints": constraints, "validations": [{"expression": "true"}]});
    object("ValidatingAdmissionPolicy", name, changed(spec, changes))
}

fn binding(name: &str, changes: &Value) -> Value {
    let spec = json!({"policyName": name, "validationActions": ["Deny"]});
    object("ValidatingAdmissionPolicyBinding", name, changed(spec, changes))
}

fn create(judge: &Judge, object: &Value) -> Answer {
    judge.create(judge::path(object).rsplit_once('/').unwrap().0, object)
}

/// The errors of `opless check` for a project with these `policies` and one resource.
fn errors(policies: &[Value], resource: &Value) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch
        .write("opless.yaml", "{apiVersion: opless.dev/v1, kind: Project, policies: [policies]}");
    scratch.write("policies/all.json", list(policies)).write("resource.json", resource.to_string());
    let report = scratch.opless(&["check", "--format", "json"]).json();
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|said| said["severity"] == "error")
        .cloned()
        .collect()
}

fn config_map() -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "plain", "namespace": "default"},
    })
}

#[test]
#[ignore = "needs real programs"]
fn a_policy_or_binding_is_refused_only_if_the_server_refuses_it() {
    let judge = Judge::start();
    let mut wrong = Vec::new();
    for (part, sorts) in read(include_str!("changes.yaml")).as_object().unwrap() {
        for (sort, changes) in sorts.as_object().unwrap() {
            for change in changes.as_array().unwrap() {
                let changed = match part.as_str() {
                    "policy" => policy("a", change),
                    "binding" => binding("a", change),
                    _ => {
                        policy("a", &json!({"matchConstraints": {"resourceRules": [rule(change)]}}))
                    }
                };
                let refusal = judge.refusal(&changed);
                let errors = errors(&[policy("other", &Value::Null), changed], &config_map());
                if refusal.is_none() != (sort == "good") || errors.is_empty() != (sort == "good") {
                    wrong.push(format!(
                        "{sort} {change}\n  the server: {refusal:?}\n  opless: {errors:?}"
                    ));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs real programs"]
fn expressions_compile_as_they_do_on_the_server() {
    let judge = Judge::start();
    let parts = read(include_str!("expressions.yaml"));
    let texts = |key: &str| serde_json::from_value::<Vec<String>>(parts[key].clone()).unwrap();
    let forms = texts("forms");
    let mut rng = Rng::with_seed(seed());
    let mut expressions = texts("values");
    let mut tally = Tally::default();
    for _ in 0..4 {
        compare_compiling(&judge, &expressions, &parts["variables"], &mut tally);
        let random = |_| fill(rng.choice(&forms).unwrap(), &tally.compiled, &mut rng);
        expressions = (0..EXPRESSIONS_PER_ROUND).map(random).collect();
    }
    let Tally { compiled, caught, missed, only_ours } = tally;
    println!(
        "both compile {} and refuse {caught}; opless misses {}:",
        compiled.len(),
        missed.len()
    );
    println!("{}", missed.join("\n"));
    assert!(only_ours.is_empty(), "only opless refuses:\n{}", only_ours.join("\n"));
    // A server also fails on a loop over types, and looks inside a list or map that `%s` formats.
    assert!(missed.len() * 200 < caught && caught > 1000 && compiled.len() > 500);
    // Only policies with no wrong type are compiled to be run, and that must succeed too.
    assert_eq!(
        errors(&policies_with(&compiled, &parts["variables"]), &config_map()),
        Vec::<Value>::new()
    );
}

/// The expressions so far, by who refuses them.
#[derive(Default)]
struct Tally {
    compiled: Vec<String>,
    caught: usize,
    missed: Vec<String>,
    only_ours: Vec<String>,
}

/// `form` with one of `values` in the place of each `$`.
fn fill(form: &str, values: &[String], rng: &mut Rng) -> String {
    form.chars()
        .map(|c| if c == '$' { rng.choice(values).unwrap().clone() } else { c.to_string() })
        .collect()
}

/// Policies named by number, with a validation for each of `expressions`, whatever its type.
fn policies_with(expressions: &[String], variables: &Value) -> Vec<Value> {
    let policy_with = |(number, texts): (usize, &[String])| {
        let validations: Value =
            texts.iter().map(|text| json!({"expression": format!("dyn({text}) == 1")})).collect();
        let kind = json!({"apiVersion": "v1", "kind": "ConfigMap"});
        policy(
            &number.to_string(),
            &json!({"paramKind": kind, "variables": variables, "validations": validations}),
        )
    };
    expressions.chunks(EXPRESSIONS_PER_POLICY).enumerate().map(policy_with).collect()
}

fn compare_compiling(judge: &Judge, expressions: &[String], variables: &Value, tally: &mut Tally) {
    let policies = policies_with(expressions, variables);
    let ours = errors(&policies, &config_map());
    for (number, texts) in expressions.chunks(EXPRESSIONS_PER_POLICY).enumerate() {
        let answer = create(judge, &policies[number]);
        let theirs = answer.object["details"]["causes"].as_array().cloned().unwrap_or_default();
        assert_eq!(answer.refusal.is_some(), !theirs.is_empty(), "{:?}", answer.refusal);
        let subject = format!("ValidatingAdmissionPolicy {number}");
        for (index, text) in texts.iter().enumerate() {
            let field = format!("spec.validations[{index}].expression");
            let theirs = theirs.iter().find(|cause| cause["field"] == field);
            let ours = ours.iter().find(|said| said["object"] == subject && said["field"] == field);
            match (theirs, ours) {
                (None, None) => tally.compiled.push(text.clone()),
                (Some(_), Some(_)) => tally.caught += 1,
                (Some(theirs), None) => tally.missed.push(format!("{text}: {}", theirs["message"])),
                (None, Some(ours)) => tally.only_ours.push(format!("{text}: {}", ours["message"])),
            }
        }
    }
}

#[test]
#[ignore = "needs real programs"]
fn conditions_parameters_and_audit_annotations_deny_as_on_the_server() {
    let judge = Judge::start();
    let cases = read(include_str!("verdicts.yaml"));
    let mut policies = Vec::new();
    let mut objects = Vec::new();
    for (number, case) in cases.as_array().unwrap().iter().enumerate() {
        let name = format!("case-{number}");
        policies.extend([policy(&name, &case["policy"]), binding(&name, &case["binding"])]);
        let mut object = case.get("object").cloned().unwrap_or_else(config_map);
        object["metadata"]["labels"] = json!({"case": name});
        if object["metadata"]["generateName"].is_null() {
            object["metadata"]["name"] = name.into();
        }
        objects.push(object);
    }
    judge.cluster.kubectl_with(&["create", "-f", "-"], list(&policies)).success();
    let is_ready = (0..300).any(|_| {
        std::thread::sleep(Duration::from_millis(200));
        create(&judge, objects.last().unwrap()).refusal.is_some()
    });
    assert!(is_ready, "the server never took up the policies");

    let mut wrong = Vec::new();
    for ((case, object), own) in
        cases.as_array().unwrap().iter().zip(&objects).zip(policies.chunks(2))
    {
        let refusal = create(&judge, object).refusal;
        let errors = errors(own, object);
        if case["denied"] != refusal.is_some() || case["denied"] == errors.is_empty() {
            wrong.push(format!("{case}\n  the server: {refusal:?}\n  opless: {errors:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
