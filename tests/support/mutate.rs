//! Makes one random change to an object. It knows Kubernetes' field names and types, and none of
//! its rules.

use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::LazyLock;

const TEXTS: [&str; 24] = [
    "",
    " ",
    "a",
    "Abc",
    "a_b",
    "a.b",
    "a/b",
    "a b",
    "-a",
    "/a",
    "../a",
    "80",
    "0",
    "-1",
    "50%",
    "150%",
    "1Gi",
    "1GB",
    "None",
    "10.0.0.1",
    "10.0.0.0/8",
    "::1",
    "é",
    "*",
];
const NUMBERS: [i64; 14] =
    [-1, 0, 1, 2, 80, 101, 644, 3601, 30001, 32768, 65535, 65536, 2147483647, 2147483648];

/// Each type's schema, by its name and by its kind.
static TYPES: LazyLock<BTreeMap<String, Value>> = LazyLock::new(|| {
    let mut types = BTreeMap::new();
    for line in include_str!("../../crates/kubernetes/src/schema/kubernetes.tsv").lines() {
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["type", name, schema] => {
                types.insert(name.to_owned(), serde_json::from_str(schema).unwrap())
            }
            ["kind", _, kind, _, _, name] => types.insert(kind.to_owned(), json!({"$ref": name})),
            _ => None,
        };
    }
    types
});

pub struct Mutator {
    rng: Rng,
    seeds: Vec<Value>,
    /// Every value in the seeds.
    parts: Vec<Value>,
}

impl Mutator {
    pub fn new(seed: u64, seeds: Vec<Value>) -> Mutator {
        let parts = seeds
            .iter()
            .flat_map(|seed| places(seed).into_iter().filter_map(|at| seed.pointer(&at)));
        Mutator { rng: Rng::with_seed(seed), parts: parts.cloned().collect(), seeds }
    }

    /// A changed copy of one of the seeds of `kind`, and what was changed.
    pub fn next(&mut self, kind: &str) -> (Value, String) {
        let seeds: Vec<_> =
            self.seeds.iter().filter(|seed| seed["kind"] == kind).cloned().collect();
        loop {
            let seed = self.pick(&seeds);
            let pointer = self.pick(&places(&seed));
            let mut object = seed.clone();
            let change = self.change(&mut object, &pointer);
            // These decide where the request goes, not what the server thinks of the object.
            let same_address = ["/apiVersion", "/kind", "/metadata/namespace"]
                .iter()
                .all(|at| object.pointer(at) == seed.pointer(at));
            if object != seed && same_address {
                return (
                    object,
                    format!("{kind} {}: {pointer}: {change}", seed["metadata"]["name"]),
                );
            }
        }
    }

    /// `object` with one random change.
    pub fn vary(&mut self, object: &Value) -> Value {
        let mut changed = object.clone();
        let pointer = self.pick(&places(object));
        self.change(&mut changed, &pointer);
        changed
    }

    /// `object` with `false`, `0`, `""`, `[]` or `{}` in one field, whether it had that field or
    /// not.
    pub fn with_a_zero(&mut self, object: &Value) -> Value {
        let mut maps = places(object);
        maps.retain(|pointer| object.pointer(pointer).unwrap().is_object());
        maps.push(String::new());
        let pointer = self.pick(&maps);
        let schema = schema_at(object, &pointer);
        let fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        let mut changed = object.clone();
        if let Some((key, field)) = self.rng.choice(fields) {
            changed.pointer_mut(&pointer).unwrap()[key] = match resolve(field)["type"].as_str() {
                Some("array") => json!([]),
                Some("boolean") => json!(false),
                Some("object") => json!({}),
                Some("string") => json!(""),
                _ => json!(0),
            };
        }
        changed
    }

    fn change(&mut self, object: &mut Value, pointer: &str) -> String {
        let old = object.pointer(pointer).unwrap().clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let key = key.replace("~1", "/");
        let new = match (self.rng.u8(..20), &old) {
            (0..=1, _) => {
                match object.pointer_mut(parent).unwrap() {
                    Value::Array(items) => _ = items.remove(key.parse().unwrap()),
                    map => _ = map.as_object_mut().unwrap().remove(&key),
                }
                return "removed".into();
            }
            (2, _) => {
                let Some(map) = object.pointer_mut(parent).unwrap().as_object_mut() else {
                    return String::new();
                };
                let renamed = self.edit(&key);
                map.remove(&key);
                map.insert(renamed.clone(), old);
                return format!("renamed to {renamed:?}");
            }
            (3, _) => self.pick(&[
                json!(null),
                json!(true),
                json!(7),
                json!(1.5),
                json!("a"),
                json!([]),
                json!({}),
            ]),
            (4..=6, _) => self.borrowed(&old),
            (_, Value::Object(_)) => {
                let schema = schema_at(object, pointer);
                let fields: Vec<_> =
                    schema["properties"].as_object().into_iter().flatten().collect();
                let (key, value) = match self.rng.choice(fields) {
                    Some((key, schema)) => (key.clone(), self.invent(schema, 0)),
                    None => (
                        self.pick(&TEXTS).to_owned(),
                        self.invent(&schema["additionalProperties"], 0),
                    ),
                };
                let change = format!("set {key:?} to {value}");
                object.pointer_mut(pointer).unwrap()[key] = value;
                return change;
            }
            (7..=9, Value::Array(_)) => json!([]),
            (roll, Value::Array(items)) => {
                let schema = schema_at(object, pointer);
                let item = if roll < 15 && !items.is_empty() {
                    self.pick(items)
                } else {
                    self.invent(&schema["items"], 0)
                };
                let change = format!("added {item}");
                object.pointer_mut(pointer).unwrap().as_array_mut().unwrap().push(item);
                return change;
            }
            (7..=13, Value::String(text)) => self.edit(text).into(),
            (_, Value::Bool(value)) => json!(!value),
            _ => self.invent(schema_at(object, pointer), 0),
        };
        let change = format!("became {new}");
        *object.pointer_mut(pointer).unwrap() = new;
        change
    }

    /// A slip of the keyboard.
    fn edit(&mut self, text: &str) -> String {
        let mut chars: Vec<char> = text.chars().collect();
        let index = self.rng.usize(..chars.len().max(1));
        match self.rng.u8(..6) {
            0 => return text.to_uppercase(),
            1 => return text.to_lowercase() + &"x".repeat(self.pick(&[1, 15, 63, 253])),
            2 if !chars.is_empty() => _ = chars.remove(index),
            3 => chars.push(self.pick(&[' ', '-', '.', '/', '\n'])),
            _ => {
                chars.insert(index, self.pick(&[' ', '-', '.', '/', '_', ':', '0', 'X', '$', '=']))
            }
        }
        chars.into_iter().collect()
    }

    /// A value of the same JSON type from anywhere in the seeds, as after a paste in the wrong
    /// place.
    fn borrowed(&mut self, like: &Value) -> Value {
        let alike: Vec<_> =
            self.parts.iter().filter(|value| discriminant(*value) == discriminant(like)).collect();
        self.rng.choice(alike).unwrap().clone()
    }

    /// A random value that fits `schema`.
    fn invent(&mut self, schema: &Value, depth: u8) -> Value {
        let schema = resolve(schema);
        if let Some(choices) = schema["enum"].as_array() {
            return if self.rng.u8(..8) == 0 { json!("") } else { self.pick(choices) };
        }
        let untyped = self.pick(&["string", "integer"]);
        match schema["type"].as_str().unwrap_or(untyped) {
            "boolean" => self.rng.bool().into(),
            "integer" => self.pick(&NUMBERS).into(),
            "array" => {
                (0..self.rng.u8(1..3)).map(|_| self.invent(&schema["items"], depth + 1)).collect()
            }
            "object" => {
                let mut object = json!({});
                for (key, field) in schema["properties"].as_object().into_iter().flatten() {
                    let required = schema["required"]
                        .as_array()
                        .is_some_and(|keys| keys.contains(&json!(key)));
                    if required || (depth < 3 && self.rng.u8(..4) == 0) {
                        object[key] = self.invent(field, depth + 1);
                    }
                }
                if schema["additionalProperties"].is_object() {
                    let key = self.borrowed(&json!(""));
                    object[key.as_str().unwrap()] =
                        self.invent(&schema["additionalProperties"], depth + 1);
                }
                object
            }
            _ if self.rng.bool() => self.borrowed(&json!("")),
            _ => self.pick(&TEXTS).into(),
        }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }
}

fn schema_at(object: &Value, pointer: &str) -> &'static Value {
    let root = resolve(&TYPES[object["kind"].as_str().unwrap()]);
    pointer.split('/').skip(1).fold(root, |schema, key| {
        let inner = [&schema["properties"][key], &schema["items"], &schema["additionalProperties"]];
        resolve(inner.into_iter().find(|schema| !schema.is_null()).unwrap_or(&Value::Null))
    })
}

fn resolve(schema: &Value) -> &Value {
    schema["$ref"].as_str().map_or(schema, |name| &TYPES[name])
}

/// The JSON pointer of every value inside `value`.
pub fn places(value: &Value) -> Vec<String> {
    let mut found = Vec::new();
    add_places(value, "", &mut found);
    found
}

fn add_places(value: &Value, pointer: &str, found: &mut Vec<String>) {
    let mut add = |key: String, child: &Value| {
        let pointer = format!("{pointer}/{key}");
        found.push(pointer.clone());
        add_places(child, &pointer, found);
    };
    match value {
        Value::Object(map) => {
            map.iter().for_each(|(key, child)| add(key.replace('/', "~1"), child))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, child)| add(index.to_string(), child))
        }
        _ => {}
    }
}
