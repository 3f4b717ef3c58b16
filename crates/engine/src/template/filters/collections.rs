//! Filters on maps and lists.

use json_patch::PatchOperation;
use minijinja::value::{Kwargs, Rest, ValueKind};
use minijinja::{Error, State, Value};
use opless_data::diagnostic::{Diagnostic, FaultKind, quote};
use opless_data::limits;
use opless_data::node::{FieldPath, Node};
use opless_data::source::Origin;
use opless_kubernetes::schema::table;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::lazy_map::{LazyMap, is_lazy};
use super::{is_missing, within_string_limit};
use crate::template::stop::{UNSET_HINT, refuse, refuse_with};
use crate::template::value::{self, Guard};
use crate::template::{Stop, long_lists};

pub fn is_list(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}

pub fn items(state: &State, list: &Value, filter: &str) -> Result<Vec<Value>, Error> {
    if !is_list(list) {
        return Err(refuse(format!(
            "`{filter}` takes a list, and this is {}",
            value::describe(list)
        )));
    }
    list.try_iter()?.checked().map(|item| state.consume_fuel(2).and(item)).collect()
}

fn keys_of(state: &State, map: &Value, filter: &str) -> Result<Vec<Value>, Error> {
    if map.kind() != ValueKind::Map {
        return Err(refuse(format!(
            "`{filter}` takes a map, and this is {}",
            value::describe(map)
        )));
    }
    map.try_iter()?.map(|key| state.consume_fuel(2).map(|()| key)).collect()
}

pub fn pairs(state: &State, map: &Value, filter: &str) -> Result<Vec<(Value, Value)>, Error> {
    let keys = keys_of(state, map, filter)?.into_iter();
    keys.map(|key| map.get_item(&key).map(|item| (key, item))).collect()
}

pub fn keys(state: &State, map: &Value) -> Result<Vec<Value>, Error> {
    keys_of(state, map, "keys")
}

pub fn values(state: &State, map: &Value) -> Result<Vec<Value>, Error> {
    Ok(pairs(state, map, "values")?.into_iter().map(|(_, item)| item).collect())
}

/// Keys that come one by one, or in lists.
fn given_keys(state: &State, keys: Rest<Value>) -> Result<Vec<SmolStr>, Error> {
    Ok(flatten(state, &Value::from(keys.0))?.iter().filter_map(value::scalar_text).collect())
}

/// The entries of `map` whose key is, or is not, among `keys`.
fn sift(
    state: &State,
    map: &Value,
    keys: &[SmolStr],
    filter: &str,
    listed: bool,
) -> Result<Value, Error> {
    let is_kept = |(key, _): &(Value, Value)| {
        value::scalar_text(key).is_some_and(|key| keys.contains(&key)) == listed
    };
    Ok(Value::from_pairs(pairs(state, map, filter)?.into_iter().filter(is_kept)))
}

pub fn pick(state: &State, map: &Value, keys: Rest<Value>) -> Result<Value, Error> {
    let keys = given_keys(state, keys)?;
    if !is_lazy(map) {
        return sift(state, map, &keys, "pick", true);
    }
    let mut picked = Vec::new();
    for key in keys {
        picked.push((Value::from(key.as_str()), map.get_attr(&key)?));
    }
    Ok(Value::from_pairs(picked.into_iter().filter(|(_, item)| !item.is_undefined())))
}

pub fn omit(state: &State, map: &Value, keys: Rest<Value>) -> Result<Value, Error> {
    let omitted = given_keys(state, keys)?;
    if is_lazy(map) {
        return LazyMap::over(state, std::slice::from_ref(map), omitted);
    }
    sift(state, map, &omitted, "omit", false)
}

pub fn merge(state: &State, maps: Rest<Value>) -> Result<Value, Error> {
    let set = maps.iter().filter(|map| !is_missing(map));
    if !maps.iter().any(is_lazy) {
        let all: Result<Vec<_>, Error> = set.map(|map| pairs(state, map, "merge")).collect();
        return Ok(Value::from_pairs(all?.into_iter().flatten()));
    }
    // A map with a schema would refuse the keys of the others.
    let plain = |map: &Value| match map {
        _ if is_lazy(map) => Ok(map.clone()),
        _ => pairs(state, map, "merge").map(Value::from_pairs),
    };
    LazyMap::over(state, &set.map(plain).collect::<Result<Vec<_>, _>>()?, Vec::new())
}

pub fn flatten(state: &State, list: &Value) -> Result<Vec<Value>, Error> {
    let mut flat = Vec::new();
    let mut pending = items(state, list, "flatten")?;
    while let Some(item) = pending.pop() {
        if is_list(&item) {
            pending.extend(items(state, &item, "flatten")?)
        } else {
            flat.push(item)
        }
    }
    flat.reverse();
    Ok(flat)
}

/// The items that equal an earlier one, or whose field `attribute` does.
pub fn duplicates(state: &State, list: &Value, kwargs: Kwargs) -> Result<Vec<Value>, Error> {
    let path: Option<&str> = kwargs.get("attribute")?;
    kwargs.assert_all_used()?;
    let mut seen = FxHashSet::default();
    let mut repeats = Vec::new();
    for item in items(state, list, "duplicates")? {
        let field = path.map_or(item.clone(), |path| field_at(&item, path));
        if !is_missing(&field) && !seen.insert(value::to_paid_node(state, &field)?.json_text()) {
            repeats.push(item);
        }
    }
    Ok(repeats)
}

/// The value at a dotted path, which chains through unset fields.
fn field_at(item: &Value, path: &str) -> Value {
    let step = |value: Value, key: &str| {
        key.parse()
            .map_or_else(|_| value.get_attr(key), |index| value.get_item_by_index(index))
            .unwrap_or_default()
    };
    path.split('.').fold(item.clone(), step)
}

pub fn join(state: &State, list: &Value, separator: Option<&str>) -> Result<String, Error> {
    let mut joined = String::new();
    for (index, item) in items(state, list, "join")?.iter().enumerate() {
        joined += if index == 0 { "" } else { separator.unwrap_or("") };
        joined += &value::scalar_text(item).ok_or_else(|| {
            if is_missing(item) {
                refuse_with("an item given to `join` is not set", UNSET_HINT)
            } else {
                refuse(format!(
                    "`join` takes strings and numbers, and an item is {}",
                    value::describe(item)
                ))
            }
        })?;
        within_string_limit(joined.len())?;
    }
    Ok(joined)
}

/// As Jinja's `selectattr` and `rejectattr`, but a path chains through unset fields.
fn by_attribute(
    state: &mut State,
    list: &Value,
    path: &str,
    test: Option<&str>,
    args: &[Value],
    wanted: bool,
) -> Result<Vec<Value>, Error> {
    // Finding an entry by its id in a long list of facts is common, so that case reads the nodes
    // directly. A digit in the path may be the index of a list, which only the general case below
    // follows.
    if let (Some(nodes), Some("eq" | "equalto" | "=="), [id]) =
        (value::unguarded_items(list), test, args)
        && let Some(id) = id.as_str()
        && !path.contains(|c: char| c.is_ascii_digit())
    {
        state.consume_fuel(nodes.len() as u64)?;
        let is_other =
            |node: &&Node| path.split('.').fold(*node, |node, key| &node[key]).as_str() != Some(id);
        let chosen = match value::node_of(list) {
            Some(list) if wanted => long_lists::select(list, path, id),
            _ => nodes.iter().filter(is_other).collect(),
        };
        return Ok(chosen.into_iter().map(|node| value::wrap(node, Guard::Free)).collect());
    }
    let mut chosen = Vec::new();
    for item in items(state, list, if wanted { "selectattr" } else { "rejectattr" })? {
        let field = field_at(&item, path);
        let passes = match test {
            Some(test) => state.perform_test(test, &[&[field], args].concat())?,
            None => field.is_true(),
        };
        if passes == wanted {
            chosen.push(item);
        }
    }
    Ok(chosen)
}

pub fn selectattr(
    state: &mut State,
    list: &Value,
    path: &str,
    test: Option<&str>,
    args: Rest<Value>,
) -> Result<Vec<Value>, Error> {
    by_attribute(state, list, path, test, &args, true)
}

pub fn rejectattr(
    state: &mut State,
    list: &Value,
    path: &str,
    test: Option<&str>,
    args: Rest<Value>,
) -> Result<Vec<Value>, Error> {
    by_attribute(state, list, path, test, &args, false)
}

/// `patch` merged over `base` by the Kubernetes type called `type_name`.
pub fn overlay(
    state: &State,
    base: &Value,
    patch: &Value,
    type_name: Option<&str>,
) -> Result<Value, Error> {
    let unknown = |name| {
        refuse_with(
            format!("{} is not a Kubernetes type", quote(name)),
            "name one in full, such as `io.k8s.api.core.v1.Container`",
        )
    };
    let ty = type_name.map(|name| table::named(name).ok_or_else(|| unknown(name))).transpose()?;
    if is_missing(patch) {
        return Ok(base.clone());
    }
    let base = value::to_paid_node(state, base)?;
    let patch = value::to_paid_node(state, patch)?;
    let mut faults = Vec::new();
    let merged = opless_kubernetes::merge::merge(
        &base,
        &patch,
        ty.as_deref(),
        FieldPath::default(),
        &mut faults,
    );
    faults.retain(|fault| fault.kind != FaultKind::Warning);
    if faults.is_empty() {
        Ok(value::wrap(&merged, Guard::Free))
    } else {
        Err(Stop::Broken(faults.into_iter().map(Diagnostic::from).collect()).into())
    }
}

/// RFC 6902. With `add_missing`, `add` makes the maps on its path.
pub fn json_patch(
    state: &State,
    document: &Value,
    operations: &Value,
    kwargs: Kwargs,
) -> Result<Value, Error> {
    let add_missing = kwargs.get::<Option<bool>>("add_missing")?.unwrap_or(false);
    kwargs.assert_all_used()?;
    if is_missing(operations) {
        return Ok(document.clone());
    }
    let operations = value::to_paid_node(state, operations)?;
    if !operations.is_list() {
        return Err(refuse(format!(
            "`json_patch` takes a list of operations, not {}",
            operations.type_name()
        )));
    }
    let mut json = value::to_paid_node(state, document)?.to_json();
    for written in operations.items() {
        let broken = |why: String| {
            Error::from(Stop::from(
                Diagnostic::error(format!("this JSON Patch operation {why}")).at(written.origin),
            ))
        };
        let operation: PatchOperation = serde_json::from_value(written.to_json())
            .map_err(|error| broken(format!("is not valid: {error}")))?;
        if add_missing && matches!(operation, PatchOperation::Add(_)) {
            add_parents(&mut json, written["path"].text());
        }
        json_patch::patch(&mut json, &[operation]).map_err(|error| {
            broken(format!("fails at {}: {}", written["path"].quoted(), error.kind))
        })?;
        // `copy` and `move` can double or deepen the document with each operation.
        let mut budget = limits::STRING_BYTES;
        if matches!(written["op"].text(), "copy" | "move")
            && !Node::from_json(&json, Origin::NONE).weight(&mut budget, limits::NESTING)
        {
            return Err(broken("makes the document too large".to_owned()));
        }
        state.consume_fuel((limits::STRING_BYTES - budget) as u64 / 32)?;
    }
    Ok(value::wrap(&Node::from_json(&json, Origin::NONE), Guard::Free))
}

/// Makes each missing container on the way to `pointer`: a list if the next step is `-` or `0`, and
/// otherwise a map.
fn add_parents(mut json: &mut serde_json::Value, pointer: &str) {
    let steps: Vec<String> = pointer
        .split('/')
        .skip(1)
        .take(limits::NESTING)
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect();
    for [step, next] in steps.array_windows() {
        let empty = || {
            if next == "-" || next == "0" { serde_json::json!([]) } else { serde_json::json!({}) }
        };
        let child = match json {
            serde_json::Value::Object(map) => Some(map.entry(step).or_insert_with(empty)),
            serde_json::Value::Array(items) => {
                step.parse().ok().and_then(|index: usize| items.get_mut(index))
            }
            _ => None,
        };
        let Some(child) = child else { return };
        json = child;
    }
}
