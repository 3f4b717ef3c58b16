//! Admission policies: on each object, opless finds broken the very policies that a server does.

use super::judge::{self, Judge};
use super::{messages_by_name, seed};
use crate::support::Scratch;
use crate::support::cluster::list;
use fastrand::Rng;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;
use std::time::Duration;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";

fn read(text: &str) -> Value {
    let mut yaml: serde_yaml::Value = serde_yaml::from_str(text).unwrap();
    yaml.apply_merge().unwrap();
    serde_json::to_value(yaml).unwrap()
}

fn pick(form: &Value, rng: &mut Rng) -> Value {
    match form {
        Value::Object(map) => match map.get("$any") {
            Some(choices) => pick(rng.choice(choices.as_array().unwrap()).unwrap(), rng),
            None => map
                .iter()
                .map(|(key, part)| (key, pick(part, rng)))
                .filter(|(_, part)| !part.is_null())
                .collect(),
        },
        Value::Array(items) => {
            items.iter().map(|item| pick(item, rng)).filter(|item| !item.is_null()).collect()
        }
        _ => form.clone(),
    }
}

/// A policy and its binding, from the short form of `policies.yaml`.
fn policy(short: &Value) -> [Value; 2] {
    let mut spec: Map<String, Value> = short.as_object().unwrap().clone();
    let name = spec.remove("name").unwrap();
    let mut binding = spec.remove("binding").unwrap_or(json!({}));
    binding["policyName"] = name.clone();
    binding.as_object_mut().unwrap().entry("validationActions").or_insert(json!(["Warn"]));
    if let Some(expression) = spec.remove("expression") {
        spec.insert("validations".into(), json!([{"expression": expression, "message": "no"}]));
    }
    if !spec.contains_key("matchConstraints") {
        let resources = ["pods", "deployments", "statefulsets", "daemonsets", "jobs", "cronjobs"];
        let rule = json!({
            "apiGroups": ["", "apps", "batch"],
            "apiVersions": ["v1"],
            "operations": ["*"],
            "resources": resources,
        });
        let pod = "object.kind == 'Pod' ? object.spec : (object.kind == 'CronJob' ? \
             object.spec.jobTemplate : object).spec.template.spec";
        let containers = "variables.pod.containers + variables.pod.?initContainers.orValue([])";
        spec.insert("matchConstraints".into(), json!({"resourceRules": [rule]}));
        spec.insert(
            "variables".into(),
            json!([
                {"name": "pod", "expression": pod},
                {"name": "containers", "expression": containers},
            ]),
        );
    }
    [("ValidatingAdmissionPolicy", spec.into()), ("ValidatingAdmissionPolicyBinding", binding)].map(
        |(kind, spec): (_, Value)| {
            json!({
                "apiVersion": API_VERSION,
                "kind": kind,
                "metadata": {"name": name},
                "spec": spec,
            })
        },
    )
}

/// A policy that holds only if opless gives `stored` the very `spec` that the server gave it. That
/// `spec` is its parameter, since a map that is written in CEL cannot mix types.
fn same_spec(stored: &Value) -> [Value; 3] {
    let name = &stored["metadata"]["name"];
    let rule = json!({
        "apiGroups": ["*"],
        "apiVersions": ["*"],
        "operations": ["*"],
        "resources": ["*"],
        "resourceNames": [name],
    });
    let [policy, binding] = policy(&json!({
        "name": format!("defaults-of-{}", name.as_str().unwrap()),
        "matchConstraints": {"resourceRules": [rule]},
        "paramKind": {"apiVersion": "test.example/v1", "kind": "Stored"},
        "binding": {"paramRef": {"name": name, "parameterNotFoundAction": "Deny"}},
        "expression": "object.spec == params.spec",
    }));
    let parameter = json!({
        "apiVersion": "test.example/v1",
        "kind": "Stored",
        "metadata": {"name": name},
        "spec": stored["spec"],
    });
    [policy, binding, parameter]
}

/// The word between the first two `mark`s of each text.
fn names<'a>(texts: impl IntoIterator<Item = &'a str>, mark: char) -> BTreeSet<&'a str> {
    texts.into_iter().filter_map(|text| text.split(mark).nth(1)).collect()
}

#[test]
#[ignore = "needs real programs"]
fn policies_give_the_verdict_of_the_server() {
    let forms = read(include_str!("objects.yaml"));
    let mut rng = Rng::with_seed(seed());
    let policies: Vec<Value> =
        read(include_str!("policies.yaml")).as_array().unwrap().iter().flat_map(policy).collect();
    let mut objects = Vec::new();
    for (sort, count) in [("workloads", 500), ("others", 100)] {
        for form in forms[sort].as_array().unwrap().iter().cycle().take(count) {
            let mut object = pick(form, &mut rng);
            object["metadata"]["name"] =
                format!("{}{}", rng.choice(["o", "o", "o", "long-name-"]).unwrap(), objects.len())
                    .into();
            objects.push(object);
        }
    }

    let judge = Judge::start();
    let scratch = Scratch::new();
    let given = [forms["cluster"].as_array().unwrap().clone(), policies.clone()].concat();
    judge.cluster.kubectl_with(&["create", "-f", "-"], list(&given)).success();
    let create =
        |object: &Value| judge.create(judge::path(object).rsplit_once('/').unwrap().0, object);
    // The server takes up policies in its own time. This object breaks the last of them.
    let mut canary = objects.last().unwrap().clone();
    canary["spec"] = json!({"podSelector": {}});
    assert!((0..300).any(|_| {
        std::thread::sleep(Duration::from_millis(200));
        !create(&canary).warnings.is_empty()
    }));
    let answers: Vec<_> = objects.iter().map(create).collect();

    // The others have values that only a server can choose.
    let is_settled = |object: &&Value| {
        ["Deployment", "StatefulSet", "DaemonSet", "CronJob", "NetworkPolicy"]
            .iter()
            .any(|kind| object["kind"] == *kind)
    };
    let defaults: Vec<Value> = answers
        .iter()
        .map(|answer| &answer.object)
        .filter(is_settled)
        .flat_map(same_spec)
        .collect();
    scratch
        .write("policies/given.json", list(&given))
        .write("policies/defaults.json", list(&defaults));
    scratch
        .write("opless.yaml", "{apiVersion: opless.dev/v1, kind: Project, policies: [policies]}")
        .write("objects.json", list(&objects));
    let messages = messages_by_name(&scratch);

    let mut differences = Vec::new();
    let mut broken = BTreeSet::new();
    let mut warnings = 0;
    let mut denials = 0;
    for (object, answer) in objects.iter().zip(&answers) {
        let said = messages
            .get(object["metadata"]["name"].as_str().unwrap())
            .map_or(&[][..], Vec::as_slice);
        let ours = |severity| {
            let own = said.iter().filter(|message| message.starts_with(severity));
            names(
                own.map(|message| {
                    message.split_once("the policy").map_or(message.as_str(), |(_, rest)| rest)
                }),
                '`',
            )
        };
        let warned = names(
            answer
                .warnings
                .iter()
                .map(String::as_str)
                .filter(|text| text.contains("AdmissionPolicy")),
            '\'',
        );
        let denied = names(answer.refusal.as_deref(), '\'');
        assert_eq!(answer.refusal.is_some(), !denied.is_empty(), "{object}: {:?}", answer.refusal);
        if (&ours("warning"), &ours("error")) != (&warned, &denied) {
            differences.push(format!(
                "{object}\n  the server: {warned:?} {denied:?}\n  opless: {said:#?}\n  {}",
                answer.object["spec"]
            ));
        }
        (warnings, denials) = (warnings + warned.len(), denials + denied.len());
        broken.extend(warned.into_iter().chain(denied));
    }
    println!(
        "{} policies on {} objects: {warnings} warnings, {denials} denials",
        policies.len() / 2,
        objects.len()
    );
    println!(
        "{} objects with the same defaults; {} verdicts differ",
        defaults.len() / 3,
        differences.len()
    );
    assert!(differences.is_empty(), "{}", differences[..differences.len().min(3)].join("\n"));
    assert!(
        broken.len() >= 30 && broken.len() == policies.len() / 2 && defaults.len() > 300,
        "{broken:?}"
    );
}
