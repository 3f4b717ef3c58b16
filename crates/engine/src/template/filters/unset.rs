//! The filters that decide what becomes of a value that is not set.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, Value};

use crate::template::stop::{UNSET_HINT, refuse, refuse_with};
use crate::template::value::{self, Dropped};
use crate::template::{Stop, WaitCause};

/// Unset, or null.
pub fn is_missing(value: &Value) -> bool {
    value::is_unset(value) || value.is_none()
}

pub fn default(
    value: &Value,
    fallback: &Value,
    if_false: Option<bool>,
    kwargs: Kwargs,
) -> Result<Value, Error> {
    let if_false = if_false.or(kwargs.get("boolean")?).unwrap_or(false);
    kwargs.assert_all_used()?;
    Ok(if is_missing(value) || (if_false && !value.is_true()) { fallback } else { value }.clone())
}

/// An operand of `~`, which by itself would turn an unset value into `""`, and spell others as
/// Python does.
pub fn joinable(value: &Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::String => Ok(value.clone()),
        // It may be a factor of the operand, so it stays a number.
        ValueKind::Number => {
            Ok(value::wrap(&value::to_node(value, Default::default())?, value::Guard::Free))
        }
        ValueKind::Bool => Ok(Value::from(if value.is_true() { "true" } else { "false" })),
        _ if is_missing(value) => Err(refuse_with("a value that `~` joins is not set", UNSET_HINT)),
        _ => Err(refuse(format!(
            "`~` joins strings, numbers and booleans, and this is {}",
            value::describe(value)
        ))),
    }
}

pub fn optional(value: &Value) -> Value {
    if is_missing(value) { Value::from_object(Dropped) } else { value.clone() }
}

pub fn or_wait(value: &Value, reason: &str) -> Result<Value, Error> {
    let wait = || Stop::wait(WaitCause::Missing, reason);
    if is_missing(value) { Err(wait().into()) } else { Ok(value.clone()) }
}
