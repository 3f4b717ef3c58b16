//! Conversions between types, and optional values.

use super::super::{Budget, Halt, Outcome, Val, error};
use super::{Library, in_range, mismatch, parsed, pay_for_text};

pub const LIBRARY: Library = Library(
    "type/1 dyn/1 int/1 uint/1 double/1 bool/1 string/1 bytes/1 hasValue/1 value/1 \
     optional.of/1 optional.none/0 optional.ofNonZeroValue/1",
    call,
);

fn call<'a>(name: &str, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
    use Val::{Bool, Bytes, Double, Int, Str, Uint};
    if matches!(name, "int" | "uint" | "double" | "string" | "bytes") {
        pay_for_text(args, budget)?;
    }
    Ok(match (name, args) {
        ("type", [value]) => Val::Type(value.type_name()),
        ("dyn", [value])
        | ("int", [value @ Int(_)])
        | ("uint", [value @ Uint(_)])
        | ("double", [value @ Double(_)]) => value.clone(),
        ("bool", [value @ Bool(_)])
        | ("string", [value @ Str(_)])
        | ("bytes", [value @ Bytes(_)]) => value.clone(),
        ("int", [Uint(number)]) => Int(in_range((*number).try_into().ok())?),
        ("int", [Double(number)]) => {
            Int(in_range((number.abs() < i64::MAX as f64).then_some(*number as i64))?)
        }
        ("int", [Str(text)]) => Int(parsed(text.parse().ok(), "an integer")?),
        ("int", [Val::Timestamp(at)]) => Int(at.timestamp()),
        ("int", [Val::Duration(nanoseconds)]) => Int(*nanoseconds),
        ("uint", [Int(number)]) => Uint(in_range((*number).try_into().ok())?),
        ("uint", [Double(number)]) => {
            Uint(in_range((0.0..u64::MAX as f64).contains(number).then_some(*number as u64))?)
        }
        ("uint", [Str(text)]) => Uint(parsed(text.parse().ok(), "an unsigned integer")?),
        ("double", [Int(number)]) => Double(*number as f64),
        ("double", [Uint(number)]) => Double(*number as f64),
        ("double", [Str(text)]) => Double(parsed(text.parse().ok(), "a number")?),
        ("bool", [Str(text)]) => match &**text {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Bool(true),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Bool(false),
            _ => parsed(None, "true or false")?,
        },
        ("string", [value]) => Val::text(&string(value)?),
        ("bytes", [Str(text)]) => Bytes(text.as_bytes().into()),
        ("hasValue", [Val::Optional(value)]) => Bool(value.is_some()),
        ("value", [Val::Optional(value)]) => {
            value.as_deref().cloned().ok_or_else(|| error("an optional has no value"))?
        }
        ("optional.of", [value]) => Val::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => {
            Val::optional((!is_zero(value)).then(|| value.clone()))
        }
        ("optional.none", []) => Val::Optional(None),
        _ => return Err(mismatch(name, args)),
    })
}

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null
        | Val::Bool(false)
        | Val::Int(0)
        | Val::Uint(0)
        | Val::Double(0.0)
        | Val::Duration(0) => true,
        Val::Str(text) => text.is_empty(),
        Val::Bytes(bytes) => bytes.is_empty(),
        Val::List(list) => list.len() == 0,
        Val::Map(map) => map.len() == 0,
        _ => false,
    }
}

pub fn string(value: &Val) -> Result<String, Halt> {
    Ok(match value {
        Val::Str(text) => (**text).to_owned(),
        Val::Bool(value) => value.to_string(),
        Val::Int(number) => number.to_string(),
        Val::Uint(number) => number.to_string(),
        Val::Double(number) => {
            let scientific = format!("{number:e}");
            match scientific
                .split_once('e')
                .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
            {
                Some((digits, power)) if !(-4..6).contains(&power) => {
                    format!("{digits}e{power:+03}")
                }
                _ => number.to_string(),
            }
        }
        Val::Bytes(bytes) => {
            str::from_utf8(bytes).map_err(|_| error("some bytes are not UTF-8"))?.to_owned()
        }
        Val::Duration(nanoseconds) => format!("{}s", *nanoseconds as f64 / 1e9),
        Val::Timestamp(at) => {
            let text = at.to_rfc3339_opts(chrono::SecondsFormat::Nanos, true);
            format!("{}Z", text.trim_end_matches(['Z', '0']).trim_end_matches('.'))
        }
        Val::Ip(address) => address.to_string(),
        Val::Cidr(range) => range.to_string(),
        _ => return Err(mismatch("string", std::slice::from_ref(value))),
    })
}
