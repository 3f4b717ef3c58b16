//! `opless diff` marks a change as immutable exactly if a real API server refuses it.

use crate::support::cluster::{Cluster, list};
use crate::support::{Scratch, objects};
use serde_json::{Value, json};

/// Merges `patch` into `object` as a JSON merge patch does.
fn merge(object: &mut Value, patch: &Value) {
    match (object.as_object_mut(), patch.as_object()) {
        (Some(object), Some(patch)) => {
            for (key, value) in patch {
                match value {
                    Value::Null => _ = object.remove(key),
                    _ => merge(object.entry(key).or_insert(Value::Null), value),
                }
            }
        }
        _ => *object = patch.clone(),
    }
}

#[test]
#[ignore = "needs real programs"]
fn the_marks_agree_with_an_api_server() {
    let (mut old, mut new, mut titles) = (Vec::new(), Vec::new(), Vec::new());
    for entry in objects(include_str!("immutable.yaml")) {
        for change in entry["changes"].as_array().unwrap() {
            let mut object = entry["object"].clone();
            object["metadata"] = json!({"name": format!("change-{}-x", old.len())});
            titles.push(format!("{} {change}", object["kind"]));
            old.push(object.clone());
            merge(&mut object, change);
            new.push(object);
        }
    }
    let scratch = Scratch::new();
    scratch.write("old.json", list(&old)).write("new.json", list(&new));
    let report = scratch.opless(&["diff", "new.json", "--base", "old.json", "--format", "json"]).exits(1).json();

    let cluster = Cluster::start();
    cluster.apply(list(&old));
    let run = cluster.kubectl_with(&["apply", "--dry-run=server", "-o", "name", "-f", "-"], list(&new));
    let (mut wrong, mut refusals) = (Vec::new(), 0);
    for (object, title) in new.iter().zip(titles) {
        let name = object["metadata"]["name"].as_str().unwrap();
        let is_refused = !run.stdout.contains(name);
        let marked = report["objects"].as_array().unwrap().iter().find(|changed| changed["name"] == name).unwrap();
        refusals += usize::from(is_refused);
        if marked["immutable"] != is_refused {
            wrong.push(format!("{name}, refused: {is_refused}: {title}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(refusals > 30 && new.len() - refusals > 15, "{refusals} of {}", new.len());
}
