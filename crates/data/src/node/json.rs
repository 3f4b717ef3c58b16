//! Nodes to and from JSON, for the crates and outputs that speak it.

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::{Entry, Node, Value};
use crate::source::Origin;

impl Node {
    /// Every value gets `origin`.
    pub fn from_json(json: &Json, origin: Origin) -> Node {
        let value = match json {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => Value::Int(whole),
                None => number.as_f64().and_then(Value::number).unwrap_or_default(),
            },
            Json::String(text) => Value::String(text.into()),
            Json::Array(items) => {
                Value::List(items.iter().map(|item| Node::from_json(item, origin)).collect())
            }
            Json::Object(map) => Value::Map(
                map.iter()
                    .map(|(key, item)| Entry::new(key, Node::from_json(item, origin)))
                    .collect(),
            ),
        };
        Node { value, origin }
    }

    pub fn to_json(&self) -> Json {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// Compact JSON with sorted keys: equal values give equal text.
    pub fn json_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Int(value) => serializer.serialize_i64(*value),
            Value::Float(value) => serializer.serialize_f64(*value),
            Value::String(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items.iter()),
            Value::Map(map) => {
                serializer.collect_map(map.iter().map(|entry| (entry.key.as_str(), &entry.node)))
            }
        }
    }
}
