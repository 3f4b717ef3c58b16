//! Custom resources under generated CRDs: opless refuses none that a server accepts, and nearly all
//! that it refuses.

use super::judge::Judge;
use super::{messages_by_name, seed};
use crate::support::Scratch;
use crate::support::cluster::list;
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const OBJECTS_PER_FIELD: usize = 20;
const FIELDS_PER_KIND: usize = 16;

/// The places in which a field is tried. Each is a schema around `schema`, or a value around
/// `value`.
const PLACES: [&str; 4] = ["plain", "list", "map", "inner"];

fn around_schema(place: &str, schema: &Value) -> Value {
    match place {
        "list" => json!({"type": "array", "maxItems": 2, "items": schema}),
        "map" => json!({"type": "object", "maxProperties": 2, "additionalProperties": schema}),
        "inner" => json!({"type": "object", "required": ["it"], "properties": {"it": schema}}),
        _ => schema.clone(),
    }
}

fn around_value(place: &str, value: Value) -> Value {
    match place {
        "list" => json!([value]),
        "map" | "inner" => json!({"it": value}),
        _ => value,
    }
}

fn bound(schema: &mut Value) {
    let limit = match schema["type"].as_str() {
        Some("string") => Some(("maxLength", 64)),
        Some("array") => Some(("maxItems", 8)),
        Some("object") if schema.get("additionalProperties").is_some() => {
            Some(("maxProperties", 8))
        }
        _ => schema.get("x-kubernetes-int-or-string").map(|_| ("maxLength", 64)),
    };
    for (key, part) in schema.as_object_mut().unwrap() {
        match key.as_str() {
            "items" | "additionalProperties" => bound(part),
            "properties" => part.as_object_mut().unwrap().values_mut().for_each(bound),
            _ => {}
        }
    }
    if let Some((key, most)) = limit {
        schema.as_object_mut().unwrap().entry(key).or_insert(most.into());
    }
}

/// One small change, made with no knowledge of the schema.
fn change(value: &mut Value, rng: &mut Rng) {
    match value {
        _ if rng.u8(..10) == 0 => {
            *value = rng.choice([json!(null), json!(1), json!("a"), json!([]), json!({})]).unwrap()
        }
        Value::String(text) => {
            let mut chars: Vec<char> = text.chars().collect();
            let at = rng.usize(..=chars.len());
            let new = rng.choice("0129afzAZé -_.:/%@+#".chars().collect::<Vec<_>>());
            let end = (at + rng.usize(..2)).min(chars.len());
            chars.splice(at..end, new.filter(|_| at == end || rng.bool()));
            *text = chars.into_iter().collect();
        }
        Value::Number(number) => match number.as_i64() {
            Some(whole) => *value = (whole + rng.i64(-3..=3)).into(),
            None => *value = (number.as_f64().unwrap() + 0.125).into(),
        },
        Value::Array(items) if !items.is_empty() => match (rng.usize(..items.len()), rng.u8(..4)) {
            (at, 0) => items.push(items[at].clone()),
            (at, 1) => _ = items.swap_remove(at),
            (at, _) => change(&mut items[at], rng),
        },
        Value::Object(map) if !map.is_empty() => {
            match (rng.choice(map.keys().cloned().collect::<Vec<_>>()).unwrap(), rng.u8(..5)) {
                (key, 0) => _ = map.remove(&key),
                (key, 1) => _ = map.insert("extra".into(), map[&key].clone()),
                (key, _) => change(&mut map[&key], rng),
            }
        }
        _ => {}
    }
}

fn crd(kind: usize, fields: serde_json::Map<String, Value>) -> Value {
    let schema =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let spec = json!({
        "group": "test.example",
        "scope": "Cluster",
        "names": {"kind": format!("Kind{kind}"), "plural": format!("kind{kind}s")},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    });
    let metadata = json!({"name": format!("kind{kind}s.test.example")});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": spec,
    })
}

struct Sample {
    /// The schema of its one field.
    schema: String,
    object: Value,
}

fn generate(rng: &mut Rng) -> (Vec<Value>, Vec<Sample>) {
    let mut fields: Vec<Value> = serde_yaml::from_str(include_str!("fields.yaml")).unwrap();
    let facts: Vec<String> = serde_yaml::from_str(include_str!("facts.yaml")).unwrap();
    let fact = |fact| {
        json!({
            "schema": {"type": "boolean"},
            "rule": format!("self == ({fact})"),
            "values": [true, false],
        })
    };
    fields.extend(facts.iter().map(fact));
    rng.shuffle(&mut fields);
    let mut crds = Vec::new();
    let mut samples = Vec::new();
    for (kind, fields) in fields.chunks(FIELDS_PER_KIND).enumerate() {
        let mut properties = serde_json::Map::new();
        for (index, field) in fields.iter().enumerate() {
            let mut schema = field["schema"].clone();
            if let Some(rule) = field.get("rule") {
                schema["x-kubernetes-validations"] = json!([{"rule": rule}]);
            }
            bound(&mut schema);
            // A server has no `oldSelf` inside a plain list.
            let other = rng.choice(
                PLACES[1..]
                    .iter()
                    .filter(|it| **it != "list" || !schema.to_string().contains("oldSelf"))
                    .collect::<Vec<_>>(),
            );
            let places = ["plain", other.unwrap()];
            properties.extend(
                places.map(|place| (format!("{place}{index}"), around_schema(place, &schema))),
            );
            let stated = field["values"].as_array().unwrap();
            let mut seen = BTreeSet::new();
            let changed = (0..200).map(|_| {
                let mut value = rng.choice(stated).unwrap().clone();
                (0..rng.u8(..3)).for_each(|_| change(&mut value, rng));
                (rng.choice(places).unwrap(), value)
            });
            let all = stated.iter().map(|value| ("plain", value.clone())).chain(changed);
            let count = if schema["type"] == "boolean" { 4 } else { OBJECTS_PER_FIELD };
            for (place, value) in
                all.filter(|(place, value)| seen.insert(format!("{place}{value}"))).take(count)
            {
                let object = json!({
                    "apiVersion": "test.example/v1",
                    "kind": format!("Kind{kind}"),
                    "metadata": {"name": format!("o{}", samples.len())},
                    "spec": {format!("{place}{index}"): around_value(place, value)},
                });
                samples.push(Sample { schema: schema.to_string(), object });
            }
        }
        crds.push(crd(kind, properties));
    }
    (crds, samples)
}

#[test]
#[ignore = "needs real programs"]
fn custom_resources_get_the_verdict_of_the_server() {
    let (crds, samples) = generate(&mut Rng::with_seed(seed()));
    let judge = Judge::start();
    let scratch = Scratch::new();
    judge.cluster.kubectl_with(&["create", "-f", "-"], list(&crds)).success();
    judge.cluster.kubectl(&["wait", "--for=condition=established", "crd", "--all"]).success();

    let objects: Vec<Value> = samples.iter().map(|sample| sample.object.clone()).collect();
    scratch.write("crds.json", list(&crds)).write("objects.json", list(&objects));
    let messages = messages_by_name(&scratch);
    let mut caught = 0;
    let mut missed = 0;
    let mut wrong = Vec::new();
    let mut verdicts = BTreeSet::new();
    let mut by_apply = 0;
    for Sample { schema, object } in &samples {
        let path =
            format!("/apis/test.example/v1/{}s", object["kind"].as_str().unwrap().to_lowercase());
        let refusal = judge.create(&path, object).refusal;
        let said = messages.get(object["metadata"]["name"].as_str().unwrap());
        verdicts.insert((schema, refusal.is_some()));
        match (refusal, said) {
            (Some(_), Some(said)) if said.iter().any(|message| message.starts_with("error")) => {
                caught += 1
            }
            (Some(why), _) => {
                println!("missed: {} under {schema}\n  {why}", object["spec"]);
                missed += 1;
            }
            // A plain creation takes a list in place of a string that has a format.
            (None, Some(said)) if is_list_for_string(&said[0]) => {
                assert!(judge.apply(&path, object).refusal.is_some(), "{object}");
                by_apply += 1;
            }
            (None, Some(said)) => {
                wrong.push(format!("{} under {schema}\n  {said:?}", object["spec"]))
            }
            (None, None) => {}
        }
    }
    println!(
        "{} objects under {} CRDs: {caught} caught, {missed} missed, {by_apply} refused \
         only by apply",
        samples.len(),
        crds.len()
    );
    assert!(wrong.is_empty(), "the server accepts these:\n{}", wrong.join("\n"));
    assert!(samples.len() >= 2000 && caught >= 500 && missed * 100 <= caught + missed);
    let one_sided: Vec<_> = verdicts
        .iter()
        .filter(|(schema, refused)| !verdicts.contains(&(schema, !refused)))
        .collect();
    assert!(one_sided.is_empty(), "the server gives these only one verdict: {one_sided:#?}");
}

/// One sample has the password `a`, which messages then hide.
fn is_list_for_string(message: &str) -> bool {
    message.replace("(hidden)", "a").ends_with("must be a string, not a list")
}
