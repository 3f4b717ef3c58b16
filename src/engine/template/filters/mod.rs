//! The filters and tests of templates. None is random or timed, and all but three refuse a value that is not set.

mod collections;
mod network;
mod text;

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value, filters as jinja};

use super::Stop;
use super::stop::{UNSET_HINT, refuse, refuse_with};
use super::value::{self, Dropped};

/// The filter that each operand of `~` passes through.
pub const TEXT: &str = "_text";

/// What a filter takes as its input.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    Any,
    /// Also unset arguments, which it skips.
    AnyWithGaps,
    /// A string, or a number or boolean as one.
    Text,
    /// Anything but null, which Jinja would turn into 0.
    NotNull,
}

macro_rules! filters {
    ($($input:ident: $($name:literal => $function:path),*;)*) => {
        pub const NAMES: &[&str] = &["default", "optional", "or_wait", $($($name,)*)*];

        fn register_guarded(env: &mut Environment) {
            $($(add_guarded(env, $name, Input::$input, Value::from_function($function));)*)*
        }
    };
}

filters! {
    Text: "b64decode" => text::b64decode, "b64encode" => text::b64encode, "capitalize" => jinja::capitalize,
        "format" => text::format, "indent" => text::indent, "lines" => jinja::lines, "lower" => jinja::lower,
        "parse_yaml" => text::parse_yaml, "regex_find" => text::regex_find, "regex_replace" => text::regex_replace,
        "replace" => text::replace, "shorten" => text::shorten, "split" => jinja::split, "string" => text::string,
        "title" => jinja::title, "trim" => jinja::trim, "upper" => jinja::upper,
        "quantity" => text::quantity, "version" => text::version, "version_at_least" => text::version_at_least,
        "cidr_contains" => network::cidr_contains, "cidr_host" => network::cidr_host, "cidr_prefix" => network::cidr_prefix,
        "cidr_subnet" => network::cidr_subnet, "host_port" => network::host_port, "ip_family" => network::ip_family,
        "split_host_port" => network::split_host_port;
    NotNull: "abs" => jinja::abs, "float" => jinja::float, "int" => jinja::int, "round" => jinja::round;
    Any: "batch" => jinja::batch, "bool" => jinja::bool, "chain" => jinja::chain, "dictsort" => jinja::dictsort,
        "first" => jinja::first, "flatten" => collections::flatten, "groupby" => jinja::groupby, "items" => jinja::items,
        "join" => collections::join, "json_text" => text::json_text, "keys" => collections::keys, "last" => jinja::last,
        "length" => jinja::length, "list" => jinja::list, "map" => jinja::map, "max" => jinja::max, "min" => jinja::min,
        "omit" => collections::omit, "pick" => collections::pick, "reject" => jinja::reject,
        "rejectattr" => collections::rejectattr, "reverse" => jinja::reverse, "select" => jinja::select,
        "selectattr" => collections::selectattr, "sha256" => text::sha256, "slice" => jinja::slice, "sort" => jinja::sort,
        "sum" => jinja::sum, "unique" => jinja::unique, "values" => collections::values, "yaml_text" => text::yaml_text,
        "zip" => jinja::zip;
    AnyWithGaps: "json_patch" => collections::json_patch, "merge" => collections::merge, "overlay" => collections::overlay;
}

pub(super) fn register(env: &mut Environment) {
    for left_out in ["attr", "count", "d", "e", "escape", "pprint", "safe"] {
        env.remove_filter(left_out);
    }
    env.add_filter("default", default);
    env.add_filter("optional", optional);
    env.add_filter("or_wait", or_wait);
    env.add_filter(TEXT, joinable);
    register_guarded(env);
    // Jinja's own take an unset value for an empty list.
    env.add_test("sequence", collections::is_list);
    env.add_test("iterable", |value: &Value| !value::is_unset(value) && value.try_iter().is_ok());
    network::register_tests(env);
    text::register_tests(env);
}

fn add_guarded(env: &mut Environment, name: &'static str, input: Input, function: Value) {
    env.add_filter(name, move |state: &mut State, args: Rest<ValueOrKwargs>| {
        let mut args = args.into_values();
        let checked = if input == Input::AnyWithGaps { 1 } else { args.len() };
        if let Some(position) = args.iter().take(checked).position(value::is_unset) {
            let what = if position == 0 { "the input" } else { "an argument" };
            return Err(refuse_with(format!("{what} of `{name}` is not set"), UNSET_HINT));
        }
        match (input, args.first_mut()) {
            (Input::Text, Some(first)) if first.kind() != ValueKind::String => {
                let text = value::scalar_text(first).ok_or_else(|| {
                    let message = format!("`{name}` takes a string, and this is {}", value::describe(first));
                    match name {
                        "indent" => refuse_with(message, "leave it out: `key: {{ x }}` inserts a map or list whole"),
                        _ => refuse(message),
                    }
                })?;
                *first = Value::from(text.as_str());
            }
            (Input::NotNull, Some(first)) if first.is_none() => {
                return Err(refuse_with(format!("the input of `{name}` is null"), UNSET_HINT));
            }
            _ => {}
        }
        within_string_limit(args.iter().filter_map(Value::as_str).map(str::len).max().unwrap_or(0))?;
        let result = function.call(state, &args)?;
        within_string_limit(result.as_str().map_or(0, str::len)).map(|()| result)
    });
}

fn within_string_limit(length: usize) -> Result<(), Error> {
    value::within_string_limit(length).map_err(|error| Stop::from(error).into())
}

fn is_missing(value: &Value) -> bool {
    value::is_unset(value) || value.is_none()
}

fn default(
    value: &Value,
    fallback: &Value,
    if_false: Option<bool>,
    kwargs: minijinja::value::Kwargs,
) -> Result<Value, Error> {
    let if_false = if_false.or(kwargs.get("boolean")?).unwrap_or(false);
    kwargs.assert_all_used()?;
    Ok(if is_missing(value) || (if_false && !value.is_true()) { fallback } else { value }.clone())
}

/// An operand of `~`, which by itself would turn an unset value into `""`, and spell others as Python does.
fn joinable(value: &Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::String => Ok(value.clone()),
        // It may be a factor of the operand, so it stays a number.
        ValueKind::Number => Ok(value::wrap(&value::to_node(value, Default::default())?, value::Guard::Free)),
        ValueKind::Bool => Ok(Value::from(if value.is_true() { "true" } else { "false" })),
        _ if is_missing(value) => Err(refuse_with("a value that `~` joins is not set", UNSET_HINT)),
        _ => Err(refuse(format!("`~` joins strings, numbers and booleans, and this is {}", value::describe(value)))),
    }
}

fn optional(value: &Value) -> Value {
    if is_missing(value) { Value::from_object(Dropped) } else { value.clone() }
}

fn or_wait(value: &Value, reason: &str) -> Result<Value, Error> {
    let wait = || Stop::Wait { reason: reason.to_owned(), origin: Default::default(), is_gate: false };
    if is_missing(value) { Err(wait().into()) } else { Ok(value.clone()) }
}
