//! The filters and tests of templates. None is random or timed. `table` describes each filter.

mod collections;
mod config_text;
mod flags;
mod images;
mod lazy_map;
mod network;
mod table;
mod text;
mod unset;

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value};

pub(super) use images::PINS;
pub use table::{Filter, Keeps, Returns, Takes};

use self::table::{FILTERS, OPERAND};
use self::unset::is_missing;
use super::Stop;
use super::stop::{UNSET_HINT, refuse, refuse_with};
use super::{record, value};

/// The name of the filter that each operand of `~` passes through.
pub const TEXT: &str = "_text";

/// The filters that a template can name.
pub fn names() -> impl Iterator<Item = &'static str> {
    FILTERS.iter().map(|filter| filter.name)
}

pub fn find(name: &str) -> Option<&'static Filter> {
    FILTERS.iter().chain([&OPERAND]).find(|filter| filter.name == name)
}

pub(super) fn register(env: &mut Environment) {
    for left_out in ["attr", "count", "d", "e", "escape", "pprint", "safe"] {
        env.remove_filter(left_out);
    }
    // These have nothing to check and are the most used, so they run with no wrapper around them.
    env.add_filter("default", unset::default);
    env.add_filter("optional", unset::optional);
    env.add_filter("or_wait", unset::or_wait);
    env.add_filter(TEXT, unset::joinable);
    for filter in FILTERS.iter().filter(|filter| filter.takes != Takes::MaybeUnset) {
        add_checked(env, filter);
    }
    // Jinja's own take an unset value for an empty list.
    env.add_test("sequence", collections::is_list);
    env.add_test("iterable", |value: &Value| !value::is_unset(value) && value.try_iter().is_ok());
    network::register_tests(env);
    text::register_tests(env);
}

fn add_checked(env: &mut Environment, filter: &'static Filter) {
    let function = (filter.function)();
    env.add_filter(filter.name, move |state: &mut State, args: Rest<ValueOrKwargs>| {
        let mut args = args.into_values();
        filter.accept(&mut args)?;
        within_string_limit(
            args.iter().filter_map(Value::as_str).map(str::len).max().unwrap_or(0),
        )?;
        let result = function.call(state, &args)?;
        if let Some(input) = args.first().and_then(Value::as_str)
            && filter.keeps != Keeps::Nothing
        {
            record::note_conversion(input, &result);
        }
        within_string_limit(result.as_str().map_or(0, str::len)).map(|()| result)
    });
}

impl Filter {
    /// Checks the input, which is the first of `args`, and the arguments. It may turn the input
    /// into a string.
    fn accept(&self, args: &mut [Value]) -> Result<(), Error> {
        let name = self.name;
        let must_be_set = if self.takes == Takes::UnsetArguments { 1 } else { args.len() };
        if let Some(position) = args.iter().take(must_be_set).position(value::is_unset) {
            let what = if position == 0 { "the input" } else { "an argument" };
            return Err(refuse_with(format!("{what} of `{name}` is not set"), UNSET_HINT));
        }
        match (self.takes, args.first_mut()) {
            (Takes::Text, Some(input)) if input.kind() != ValueKind::String => {
                let text = value::scalar_text(input).ok_or_else(|| not_a_string(name, input))?;
                *input = Value::from(text.as_str());
            }
            (Takes::NotNull, Some(input)) if input.is_none() => {
                return Err(refuse_with(format!("the input of `{name}` is null"), UNSET_HINT));
            }
            _ => {}
        }
        Ok(())
    }
}

fn not_a_string(filter: &str, input: &Value) -> Error {
    let message = format!("`{filter}` takes a string, and this is {}", value::describe(input));
    if filter == "indent" {
        refuse_with(message, "leave it out: `key: {{ x }}` inserts a map or list whole")
    } else {
        refuse(message)
    }
}

fn within_string_limit(length: usize) -> Result<(), Error> {
    value::within_string_limit(length).map_err(|error| Stop::from(error).into())
}
