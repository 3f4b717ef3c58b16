//! The examples of `examples.yaml`, as whole objects.

use serde::Deserialize;
use serde_json::Value;

pub struct Example {
    pub object: Value,
    /// The change that made it, to name it in a failure.
    pub change: String,
    /// Text in the error that it must get. `None` if it is valid.
    pub error: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    object: Value,
    /// The JSON pointer at which each change is merged.
    #[serde(default)]
    at: String,
    #[serde(default)]
    refused: Vec<(Value, String)>,
    #[serde(default)]
    accepted: Vec<Value>,
}

pub fn all() -> Vec<Example> {
    read(include_str!("rule_examples.yaml"))
}

/// The examples in a file of the same form.
pub fn read(text: &str) -> Vec<Example> {
    let groups: Vec<Group> = serde_yaml::from_str(text).unwrap();
    let mut examples = Vec::new();
    for group in groups {
        let refused = group.refused.into_iter().map(|(change, error)| (change, Some(error)));
        let accepted =
            group.accepted.into_iter().chain([serde_json::json!({})]).map(|change| (change, None));
        for (change, error) in refused.chain(accepted) {
            let mut object = group.object.clone();
            merge(object.pointer_mut(&group.at).unwrap(), &change);
            examples.push(Example {
                change: format!("{} {} {change}", group.object["kind"], group.at),
                object,
                error,
            });
        }
    }
    examples
}

/// A JSON merge patch, in which `"a*64"` stands for 64 letters.
fn merge(target: &mut Value, change: &Value) {
    match change {
        Value::Object(entries) if target.is_object() || target.is_null() => {
            let mut map = target.as_object().cloned().unwrap_or_default();
            for (key, value) in entries {
                match value {
                    Value::Null => _ = map.remove(key),
                    _ => merge(map.entry(key).or_insert(Value::Null), value),
                }
            }
            *target = map.into();
        }
        _ => {
            let length = change.as_str().and_then(|text| text.strip_prefix("a*")?.parse().ok());
            *target = length.map_or_else(|| change.clone(), |length| "a".repeat(length).into());
        }
    }
}
