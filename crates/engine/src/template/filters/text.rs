//! Filters on strings: hashes, encodings, names, patterns and versions.

use std::cell::RefCell;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value};
use opless_data::diagnostic::quote;
use opless_data::pattern::Pattern;
use opless_data::source::Origin;
use opless_data::{limits, yaml};
use opless_kubernetes::quantity::Quantity;
use regex::Regex;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::within_string_limit;
use crate::template::stop::refuse;
use crate::template::value::{self, Guard};

pub fn register_tests(env: &mut Environment) {
    env.add_test("version", |value: &Value| value.as_str().and_then(parse_version).is_some());
    env.add_test("matching", |state: &State, value: &Value, pattern: &str| {
        value.as_str().map_or(Ok(false), |text| {
            with_regex(state, pattern, text, |regex| regex.is_match(text))
        })
    });
}

pub fn string(text: Value) -> Value {
    text
}

fn hex_digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256(state: &State, value: &Value) -> Result<String, Error> {
    Ok(match value.as_str() {
        Some(text) => hex_digest(text),
        None => hex_digest(&json_text(state, value)?),
    })
}

pub fn b64encode(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

pub fn b64decode(text: &str) -> Result<String, Error> {
    let bytes = BASE64_STANDARD
        .decode(text.replace(['\n', '\r'], ""))
        .map_err(|_| refuse("the input of `b64decode` is not base64"))?;
    String::from_utf8(bytes)
        .map_err(|_| refuse("the input of `b64decode` does not decode to UTF-8 text"))
}

pub fn json_text(state: &State, value: &Value) -> Result<String, Error> {
    Ok(value::to_paid_node(state, value)?.json_text())
}

pub fn yaml_text(state: &State, value: &Value) -> Result<String, Error> {
    Ok(yaml::to_string(&value::to_paid_node(state, value)?))
}

pub fn parse_yaml(state: &State, text: &str) -> Result<Value, Error> {
    state.consume_fuel(text.len() as u64)?;
    let node = yaml::read_one(text, Origin::NONE).map_err(|error| {
        refuse(format!("`parse_yaml` cannot read its input: {}", error.message))
    })?;
    let parsed = value::wrap(&node, Guard::Free);
    // It is paid for by its weight too, since aliases can make it far larger than its text.
    value::to_paid_node(state, &parsed).map(|_| parsed)
}

/// `name` if it fits in `length` bytes; otherwise its start, a dash and eight digits of its hash.
pub fn shorten(name: &str, length: usize) -> Result<String, Error> {
    if length < 10 {
        return Err(refuse("`shorten` needs a length of at least 10, to leave room for the hash"));
    } else if name.len() <= length {
        return Ok(name.to_owned());
    }
    let start = name[..name.floor_char_boundary(length - 9)].trim_end_matches(['-', '.', '_']);
    Ok(format!("{start}-{}", &hex_digest(name)[..8]))
}

pub fn replace(
    text: &str,
    from: &Value,
    to: &Value,
    count: Option<usize>,
) -> Result<String, Error> {
    let argument = |value: &Value| {
        value::scalar_text(value)
            .ok_or_else(|| refuse("the arguments of `replace` must be strings"))
    };
    let from = argument(from)?;
    let to = argument(to)?;
    let count = count.unwrap_or(usize::MAX);
    within_string_limit(text.matches(from.as_str()).take(count).count().saturating_mul(to.len()))?;
    Ok(text.replacen(from.as_str(), &to, count))
}

/// Indents each line but the first and blank ones, as Jinja's does.
pub fn indent(
    text: &str,
    width: Option<usize>,
    first: Option<bool>,
    kwargs: Kwargs,
) -> Result<String, Error> {
    let width = width.or(kwargs.get("width")?).unwrap_or(4);
    let first = first.or(kwargs.get("first")?).unwrap_or(false);
    kwargs.assert_all_used()?;
    within_string_limit(width.saturating_mul(text.lines().count().max(1)))?;
    let margin = " ".repeat(width);
    let mut indented = String::new();
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if (index > 0 || first) && line != "\n" {
            indented += &margin;
        }
        indented += line;
    }
    Ok(indented)
}

/// Jinja's `format`, with booleans spelt as in YAML, and lists, maps and huge widths refused.
pub fn format(state: &mut State, args: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let mut args = args.into_values();
    let widths = args.first().and_then(Value::as_str).unwrap_or("").split('%').skip(1);
    let width = |after: &str| {
        after
            .trim_start_matches(['-', '+', ' ', '#'])
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .and_then(|digits| digits.parse::<u128>().ok())
    };
    within_string_limit(
        widths.filter_map(width).fold(0, u128::saturating_add).try_into().unwrap_or(usize::MAX),
    )?;
    for argument in args.iter_mut().filter(|argument| argument.kind() != ValueKind::Number) {
        let text = value::scalar_text(argument).ok_or_else(|| {
            refuse(format!("an argument of `format` is {}", value::describe(argument)))
        })?;
        *argument = Value::from(text.as_str());
    }
    Value::from_function(minijinja::filters::format).call(state, &args)
}

/// Runs `work` with the compiled `pattern`, which is kept for the thread's later runs.
fn with_regex<T>(
    state: &State,
    pattern: &str,
    text: &str,
    work: impl FnOnce(&Regex) -> T,
) -> Result<T, Error> {
    thread_local! {
        static COMPILED: RefCell<FxHashMap<String, Pattern>> = RefCell::default();
    }
    // Charged whether or not it is cached, so that a run's steps do not depend on the thread.
    state.consume_fuel(100 + pattern.len() as u64)?;
    let run = |compiled: &Pattern| {
        let cost = compiled.cost(text) / (limits::REGEX_COST / limits::TEMPLATE_STEPS);
        state.consume_fuel(cost).map(|()| work(&compiled.regex))
    };
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(known) = compiled.get(pattern) {
            return run(known);
        }
        let new = Pattern::new(pattern).map_err(|reason| {
            refuse(format!("the pattern {} is not valid: {reason}", quote(pattern)))
        })?;
        if compiled.len() >= 32 {
            compiled.clear();
        }
        run(compiled.entry(pattern.to_owned()).or_insert(new))
    })
}

pub fn regex_replace(
    state: &State,
    text: &str,
    pattern: &str,
    replacement: &str,
) -> Result<String, Error> {
    with_regex(state, pattern, text, |regex| {
        let mut out = String::new();
        let mut copied = 0;
        within_string_limit(text.len().saturating_mul(replacement.matches('$').count()) / 4)?;
        for captures in regex.captures_iter(text) {
            out.push_str(&text[copied..captures.get_match().start()]);
            captures.expand(replacement, &mut out);
            copied = captures.get_match().end();
            within_string_limit(out.len())?;
        }
        Ok(out + &text[copied..])
    })?
}

/// The first group of the first match, or all of the match if the pattern has no group; unset if
/// nothing matches.
pub fn regex_find(state: &State, text: &str, pattern: &str) -> Result<Value, Error> {
    let found = with_regex(state, pattern, text, |regex| {
        regex.captures(text).and_then(|captures| captures.get(captures.len().min(2) - 1))
    })?;
    Ok(found.map_or(Value::UNDEFINED, |found| Value::from(found.as_str())))
}

/// A quantity in its base unit, such as bytes or cores: an integer if it is whole.
pub fn quantity(text: &str) -> Result<Value, Error> {
    let amount = Quantity::parse(text)
        .ok_or_else(|| refuse(format!("{} is not a quantity, such as 500m or 1Gi", quote(text))))?;
    let units = i64::try_from(amount.units())
        .map_err(|_| refuse(format!("{} is too large", quote(text))))?;
    Ok(if amount.is_whole() { Value::from(units) } else { Value::from(amount.as_f64()) })
}

/// `v1.2.3-rc.1` as 1, 2 and 3. The patch may be left out, and whatever follows `-` or `+` is
/// ignored.
fn parse_version(text: &str) -> Option<[u32; 3]> {
    let core = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next()?;
    match core.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>()?[..] {
        [major, minor] => Some([major, minor, 0]),
        [major, minor, patch] | [major, minor, patch, _] => Some([major, minor, patch]),
        _ => None,
    }
}

fn required_version(text: &str) -> Result<[u32; 3], Error> {
    parse_version(text)
        .ok_or_else(|| refuse(format!("{} is not a version, such as v1.2.3", quote(text))))
}

pub fn version(text: &str) -> Result<Value, Error> {
    Ok(Value::from_pairs(["major", "minor", "patch"].into_iter().zip(required_version(text)?)))
}

pub fn version_at_least(text: &str, least: &str) -> Result<bool, Error> {
    Ok(required_version(text)? >= required_version(least)?)
}
