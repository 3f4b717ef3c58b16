//! Dates, times and durations. Durations are in nanoseconds.

use chrono::{DateTime, NaiveDate, Utc};

use super::is_digits;

const SECOND: i64 = 1_000_000_000;

/// Three numbers of these widths, with `mark` between them.
fn numbers(text: &str, mark: char, widths: [usize; 3]) -> Option<[u32; 3]> {
    let mut parts = text.splitn(3, mark);
    let [a, b, c] = widths.map(|width| {
        parts.next().filter(|part| part.len() == width && is_digits(part))?.parse().ok()
    });
    Some([a?, b?, c?])
}

pub fn date(text: &str) -> Option<DateTime<Utc>> {
    let [year, month, day] = numbers(text, '-', [4, 2, 2])?;
    Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.and_hms_opt(0, 0, 0)?.and_utc())
}

/// RFC 3339, in capitals.
pub fn timestamp(text: &str) -> Option<DateTime<Utc>> {
    if text.contains([' ', 't', 'z']) {
        return None;
    }
    let at = DateTime::parse_from_rfc3339(text).ok()?;
    Some(at.to_utc()).filter(|at| at.timestamp_subsec_nanos() < SECOND as u32)
}

/// Looser than [`timestamp`]: any letter case, any mark before the fraction, and any digits in the
/// offset.
pub fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['t', 'T']);
    let mut check = || {
        date(parts.next()?)?;
        let (clock, rest) = parts.next()?.split_at_checked(8)?;
        let [hour, minute, second] = numbers(clock, ':', [2, 2, 2])?;
        let fraction = rest.strip_suffix(['z', 'Z']).or_else(|| {
            let (fraction, offset) = rest.split_at_checked(rest.len().checked_sub(6)?)?;
            numbers(&format!("{}:00", offset.strip_prefix(['+', '-'])?), ':', [2, 2, 2])
                .map(|_| fraction)
        })?;
        let mut marked = fraction.chars();
        Some(
            hour < 24
                && minute < 60
                && second < 60
                && (marked.next().is_none() || is_digits(marked.as_str())),
        )
    };
    check() == Some(true)
}

/// Such as `-1h2.5s`.
pub fn go_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut total = 0i64;
    if matches!(rest, "" | "0") {
        return (rest == "0").then_some(0);
    }
    while !rest.is_empty() {
        let is_numeric = |c: char| c == '.' || c.is_ascii_digit();
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = Some(number.split_once('.').unwrap_or((number, "")))
            .filter(|parts| *parts != ("", ""))?;
        let part = (format!("0.{fraction}").parse::<f64>().ok()? * unit as f64).round() as i64;
        total = total
            .checked_add(format!("0{whole}").parse::<i64>().ok()?.checked_mul(unit)?)?
            .checked_add(part)?;
        rest = after;
    }
    Some(if text.starts_with('-') { -total } else { total })
}

/// The format `duration`: that, or any text with a number before a unit, as in `3 days`.
pub fn duration(text: &str) -> Option<i64> {
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "\u{b5}s"], "micro", 1000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    if let Some(exact) = go_duration(text) {
        return Some(exact);
    }
    let mut rest = text;
    let mut total = None;
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let after = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        let number = &rest[start..rest.len() - after.len()];
        let after = after.trim_ascii_start();
        rest = after.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '\u{b5}');
        let word = after[..after.len() - rest.len()].to_ascii_lowercase();
        if let Some((.., unit)) = UNITS
            .iter()
            .find(|(short, long, _)| short.contains(&word.as_str()) || word.starts_with(long))
        {
            total = Some(
                number.parse::<i64>().ok()?.wrapping_mul(*unit).wrapping_add(total.unwrap_or(0)),
            );
        }
    }
    total
}
