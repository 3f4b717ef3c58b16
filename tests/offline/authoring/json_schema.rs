//! Enough of JSON Schema, draft 7, to judge what `opless schema` prints as an editor would.

use serde_json::Value;

pub fn accepts(schema: &Value, value: &Value) -> bool {
    fits(schema, schema, value)
}

fn fits(root: &Value, schema: &Value, value: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return schema == true };
    let entries = || value.as_object().into_iter().flatten();
    let size = |unit: &str| match (unit, value) {
        ("Length", Value::String(text)) => Some(text.chars().count() as u64),
        ("Items", Value::Array(items)) => Some(items.len() as u64),
        ("Properties", Value::Object(map)) => Some(map.len() as u64),
        _ => None,
    };
    keywords.iter().all(|(keyword, rule)| {
        let list = || rule.as_array().map_or(std::slice::from_ref(rule), Vec::as_slice).iter();
        let passing = || list().filter(|branch| fits(root, branch, value)).count();
        let compares = |holds: fn(f64, f64) -> bool| {
            value.as_f64().is_none_or(|number| holds(number, rule.as_f64().unwrap()))
        };
        match keyword.as_str() {
            "$ref" => fits(
                root,
                root.pointer(&rule.as_str().unwrap()[1..]).expect("a reference has a target"),
                value,
            ),
            "type" => list().any(|name| has_type(value, name.as_str().unwrap())),
            "enum" => list().any(|choice| choice == value),
            "required" => {
                !value.is_object() || list().all(|name| value.get(name.as_str().unwrap()).is_some())
            }
            "properties" => entries()
                .all(|(key, field)| rule.get(key).is_none_or(|rule| fits(root, rule, field))),
            "additionalProperties" => entries().all(|(key, field)| {
                schema["properties"].get(key).is_some() || fits(root, rule, field)
            }),
            "items" => value.as_array().into_iter().flatten().all(|item| fits(root, rule, item)),
            "uniqueItems" => value
                .as_array()
                .is_none_or(|items| (1..items.len()).all(|at| !items[..at].contains(&items[at]))),
            "allOf" => passing() == list().len(),
            "anyOf" => passing() > 0,
            "oneOf" => passing() == 1,
            "not" => passing() == 0,
            "if" => passing() == 0 || fits(root, &schema["then"], value),
            "minimum" => compares(|number, bound| number >= bound),
            "maximum" => compares(|number, bound| number <= bound),
            "exclusiveMinimum" => compares(|number, bound| number > bound),
            "exclusiveMaximum" => compares(|number, bound| number < bound),
            "multipleOf" => compares(|number, step| number % step == 0.0),
            "pattern" => value.as_str().is_none_or(|text| {
                regex::Regex::new(rule.as_str().unwrap()).unwrap().is_match(text)
            }),
            "minLength" | "minItems" | "minProperties" => {
                size(&keyword[3..]).is_none_or(|size| Some(size) >= rule.as_u64())
            }
            "maxLength" | "maxItems" | "maxProperties" => {
                size(&keyword[3..]).is_none_or(|size| Some(size) <= rule.as_u64())
            }
            "$schema" | "default" | "definitions" | "description" | "examples" | "format"
            | "then" => true,
            other => panic!("`{other}` is not a keyword that editors know"),
        }
    })
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
