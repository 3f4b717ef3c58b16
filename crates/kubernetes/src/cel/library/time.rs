//! Timestamps and durations.

use chrono::{DateTime, Datelike, TimeDelta, Timelike, Utc};

use super::super::{Budget, Halt, Outcome, Val};
use super::{Library, in_range, mismatch, parsed, pay_for_text};
use crate::formats;

pub const LIBRARY: Library = Library(
    "duration/1 timestamp/1 getFullYear/12 getMonth/12 getDate/12 getDayOfMonth/12 \
     getDayOfWeek/12 getDayOfYear/12 getHours/12 getMinutes/12 getSeconds/12 \
     getMilliseconds/12",
    call,
);

const SECOND: i64 = 1_000_000_000;

fn call<'a>(name: &str, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
    use Val::{Duration, Int, Str, Timestamp};
    pay_for_text(args, budget)?;
    Ok(match (name, args) {
        ("duration", [value @ Duration(_)]) | ("timestamp", [value @ Timestamp(_)]) => {
            value.clone()
        }
        ("duration", [Str(text)]) => Duration(parsed(formats::go_duration(text), "a duration")?),
        ("timestamp", [Str(text)]) => Timestamp(parsed(formats::timestamp(text), "a timestamp")?),
        ("timestamp", [Int(seconds)]) => {
            moved(in_range(DateTime::from_timestamp(*seconds, 0))?, 0)?
        }
        ("getHours", [Duration(length)]) => Int(length / (3600 * SECOND)),
        ("getMinutes", [Duration(length)]) => Int(length / (60 * SECOND)),
        ("getSeconds", [Duration(length)]) => Int(length / SECOND),
        ("getMilliseconds", [Duration(length)]) => Int(length / 1_000_000),
        (_, [Timestamp(at)]) => Int(part(name, *at)),
        (_, [Timestamp(at), Str(zone)]) => {
            Int(part(name, *at + TimeDelta::minutes(minutes_east(zone)?)))
        }
        _ => return Err(mismatch(name, args)),
    })
}

pub fn moved<'a>(at: DateTime<Utc>, nanoseconds: i64) -> Outcome<'a> {
    let moved = at.checked_add_signed(TimeDelta::nanoseconds(nanoseconds));
    in_range(moved.filter(|at| (1..=9999).contains(&at.year()))).map(Val::Timestamp)
}

fn minutes_east(zone: &str) -> Result<i64, Halt> {
    match zone.split_once(':') {
        Some((hours, minutes)) => {
            let number = |text: &str| parsed(text.parse::<i8>().ok(), "a time zone").map(i64::from);
            Ok(number(hours)? * 60 + number(minutes)? * if zone.starts_with('-') { -1 } else { 1 })
        }
        None if matches!(zone, "" | "UTC") => Ok(0),
        None => Err(Halt::Unknown("a time zone's rules")),
    }
}

fn part(name: &str, at: DateTime<Utc>) -> i64 {
    i64::from(match name {
        "getFullYear" => return at.year().into(),
        "getMonth" => at.month0(),
        "getDate" => at.day(),
        "getDayOfMonth" => at.day0(),
        "getDayOfWeek" => at.weekday().num_days_from_sunday(),
        "getDayOfYear" => at.ordinal0(),
        "getHours" => at.hour(),
        "getMinutes" => at.minute(),
        "getSeconds" => at.second(),
        _ => at.timestamp_subsec_millis(),
    })
}
