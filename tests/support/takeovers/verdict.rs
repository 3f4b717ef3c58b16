//! Compares what a server stored before a sync and after it, without opless's model of a server.

use opless_data::node::{FieldPath, Step};
use opless_kubernetes::object::LAST_APPLIED;
use opless_kubernetes::sync::owners::ADDED_KEYS;
use serde_json::{Value, json};

pub const NODE_PORTS: &str = "spec.ports[protocol=TCP].nodePort";

/// `live`, less what changes with each write, and what says who syncs it.
pub fn content(live: &Value) -> Value {
    let mut live = live.clone();
    for field in
        ["status", "metadata.generation", "metadata.managedFields", "metadata.resourceVersion"]
    {
        forget(&mut live, field);
    }
    let counted = [LAST_APPLIED, "deprecated.daemonset.template.generation"];
    for (section, key) in ADDED_KEYS.into_iter().chain(counted.map(|key| ("annotations", key))) {
        forget(&mut live, &format!("metadata.{section}[{key:?}]"));
    }
    live
}

/// The changes from `before` to `after` outside the `accepted` fields, as a JSON patch.
pub fn unaccepted(before: &Value, after: &Value, accepted: &[&str]) -> Vec<Value> {
    // What a server gives a Service of another type is a part of that change.
    let mut accepted = accepted.to_vec();
    if accepted.contains(&"spec.type") {
        let given =
            ["spec.allocateLoadBalancerNodePorts", "spec.externalTrafficPolicy", NODE_PORTS];
        accepted.extend(given.into_iter().filter(|_| before["spec"]["type"] == "ClusterIP"));
    }
    let [before, after] = [before, after].map(|object| {
        let mut object = object.clone();
        // An order is compared last, among the entries that are left.
        let (orders, fields): (Vec<&str>, Vec<&str>) =
            accepted.iter().partition(|field| field.ends_with("$order"));
        fields.iter().chain(&orders).for_each(|field| forget(&mut object, field));
        object
    });
    operations(&before, &after)
}

/// The JSON patch from `old` to `new`.
pub fn operations(old: &Value, new: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    add_operations("", Some(old), Some(new), &mut all);
    all
}

fn add_operations(path: &str, old: Option<&Value>, new: Option<&Value>, all: &mut Vec<Value>) {
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let path = format!("{path}/{}", key.replace('/', "~1"));
                add_operations(&path, old.get(key), new.get(key), all);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for index in 0..old.len() {
                add_operations(&format!("{path}/{index}"), old.get(index), new.get(index), all);
            }
        }
        (_, None) => all.push(json!({"op": "remove", "path": path})),
        (None, _) => all.push(json!({"op": "add", "path": path, "value": new})),
        _ => all.push(json!({"op": "replace", "path": path, "value": new})),
    }
}

pub fn forget(object: &mut Value, field: &str) {
    let path = FieldPath::parse(field).unwrap_or_else(|| panic!("{field} is no path"));
    forget_at(object, &path.0);
}

/// A map or a list that this leaves empty goes too.
fn forget_at(value: &mut Value, path: &[Step]) {
    let Some((step, rest)) = path.split_first() else { return *value = Value::Null };
    match (&mut *value, step) {
        (Value::Array(items), Step::Key(key)) if key == "$order" => {
            items.sort_by_key(Value::to_string);
        }
        (Value::Object(map), Step::Key(key)) => {
            map.get_mut(key.as_str()).into_iter().for_each(|field| forget_at(field, rest));
            map.retain(|own, field| own != key || !field.is_null());
        }
        (Value::Array(items), Step::Index(index)) => {
            items.get_mut(*index).into_iter().for_each(|item| forget_at(item, rest));
        }
        (Value::Array(items), Step::Named { key, value, .. }) => {
            let is_it =
                |item: &&mut Value| item[key.as_str()].to_string().trim_matches('"') == value;
            items.iter_mut().filter(is_it).for_each(|item| forget_at(item, rest));
            items.retain(|item| !item.is_null());
        }
        _ => {}
    }
    if *value == Value::Array(Vec::new()) || value.as_object().is_some_and(|map| map.is_empty()) {
        *value = Value::Null;
    }
}
