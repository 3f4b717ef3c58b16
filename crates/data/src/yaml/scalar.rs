//! What a bare word means, by the YAML 1.1 rules that kubectl follows: `on` is true, `0644` is 420,
//! `1.10` is 1.1.

use crate::node::Value;

/// The value of an unquoted scalar. `None` for infinity and NaN, which JSON cannot hold.
pub fn resolve(text: &str) -> Option<Value> {
    let special = match text.as_bytes().first() {
        None => Some(Value::Null),
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => {
            if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF")
                && text.len() <= 5
                || matches!(text, ".nan" | ".NaN" | ".NAN")
            {
                return None;
            }
            number(text)
        }
        Some(_) if text.len() <= 5 => word(text),
        Some(_) => None,
    };
    Some(special.unwrap_or_else(|| Value::String(text.into())))
}

fn word(text: &str) -> Option<Value> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Value::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::Bool(false))
        }
        "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    if text.contains('_') {
        // After a leading dot, Go's parser takes an underscore only between two digits.
        let is_digit = |at: Option<usize>| {
            at.and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_digit)
        };
        let between_digits = text
            .match_indices('_')
            .all(|(at, _)| is_digit(at.checked_sub(1)) && is_digit(Some(at + 1)));
        return (between_digits || !text.starts_with('.'))
            .then(|| number(&text.replace('_', "")))?;
    }
    let (negative, unsigned) = match text.as_bytes().first()? {
        b'-' => (true, &text[1..]),
        b'+' => (false, &text[1..]),
        _ => (false, text),
    };
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if let (false, Ok(magnitude)) = (digits.starts_with('+'), u64::from_str_radix(digits, radix)) {
        match i64::try_from(if negative { -i128::from(magnitude) } else { i128::from(magnitude) }) {
            Ok(whole) => return Some(Value::Int(whole)),
            Err(_) if unsigned.len() == text.len() => return Value::number(magnitude as f64),
            Err(_) => {}
        }
    }
    // Rust's parser takes the same decimal forms as kubectl's, and also words such as `inf`.
    let decimal = unsigned.bytes().all(|byte| byte.is_ascii_digit() || b".eE+-".contains(&byte));
    decimal.then(|| text.parse().ok())?.and_then(Value::number)
}
