//! Quantities and semantic versions, which share their comparisons.

use std::cmp::Ordering;
use std::rc::Rc;

use semver::Version;

use super::super::{Budget, Outcome, Val, error};
use super::{Library, mismatch, parsed, pay_for_text};
use crate::quantity::Quantity;

pub const LIBRARY: Library = Library(
    "quantity/1 isQuantity/1 sign/1 isInteger/1 asInteger/1 asApproximateFloat/1 add/2 \
     sub/2 isLessThan/2 isGreaterThan/2 compareTo/2 semver/12 isSemver/12 major/1 minor/1 \
     patch/1",
    call,
);

fn call<'a>(name: &str, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
    use Val::{Bool, Int, Str};
    pay_for_text(args, budget)?;
    let compared = |order: Ordering| match name {
        "isLessThan" => Bool(order.is_lt()),
        "isGreaterThan" => Bool(order.is_gt()),
        _ => Int(order as i64),
    };
    let sum =
        |a: &Quantity, b: Quantity| Rc::new(if name == "add" { a.plus(b) } else { a.minus(b) });
    let integer = |amount: &Quantity, is_whole: &bool| {
        if *is_whole { i64::try_from(amount.units()).ok() } else { None }
    };
    Ok(match (name, args) {
        ("quantity", [Str(text)]) => {
            Val::Quantity(Rc::new(parsed(quantity(text), "a quantity")?), is_written_whole(text))
        }
        ("isQuantity", [Str(text)]) => Bool(quantity(text).is_some()),
        ("sign", [Val::Quantity(a, _)]) => Int((**a).cmp(&Quantity::ZERO) as i64),
        ("isInteger", [Val::Quantity(a, is_whole)]) => Bool(integer(a, is_whole).is_some()),
        ("asInteger", [Val::Quantity(a, is_whole)]) => {
            Int(integer(a, is_whole).ok_or_else(|| error("a quantity is not an integer"))?)
        }
        ("asApproximateFloat", [Val::Quantity(a, _)]) => Val::Double(a.as_f64()),
        ("add" | "sub", [Val::Quantity(a, x), Val::Quantity(b, y)]) => {
            Val::Quantity(sum(a, **b), *x && *y)
        }
        ("add" | "sub", [Val::Quantity(a, is_whole), Int(b)]) => {
            Val::Quantity(sum(a, Quantity::from(*b)), *is_whole)
        }
        (
            "isLessThan" | "isGreaterThan" | "compareTo",
            [Val::Quantity(a, _), Val::Quantity(b, _)],
        ) => compared(a.cmp(b)),
        ("isLessThan" | "isGreaterThan" | "compareTo", [Val::Version(a), Val::Version(b)]) => {
            compared(a.cmp_precedence(b))
        }
        ("semver" | "isSemver", [Str(text), rest @ ..]) => {
            let version = if matches!(rest, [Bool(true)]) {
                loose_version(text)
            } else {
                Version::parse(text).ok()
            };
            match name {
                "semver" => Val::Version(Rc::new(parsed(version, "a semantic version")?)),
                _ => Bool(version.is_some()),
            }
        }
        ("major", [Val::Version(version)]) => Int(version.major as i64),
        ("minor", [Val::Version(version)]) => Int(version.minor as i64),
        ("patch", [Val::Version(version)]) => Int(version.patch as i64),
        _ => return Err(mismatch(name, args)),
    })
}

/// Here a server allows no spaces around it, and reads a suffix with no number as 0.
fn quantity(text: &str) -> Option<Quantity> {
    let bare = || Quantity::parse(&format!("0{}", text.strip_prefix(['+', '-']).unwrap_or(text)));
    if text.is_empty() || text.trim() != text {
        return None;
    }
    Quantity::parse(text).or_else(bare)
}

/// Whether the last digit of a quantity stands for whole units, whatever that digit is.
fn is_written_whole(text: &str) -> bool {
    let end = text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len());
    let places = text[..end].split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let unit = Quantity::parse(&format!("1{}", &text[end..])).map_or(0, Quantity::units);
    unit > 0 && places <= if text.ends_with('i') { 0 } else { unit.ilog10() as usize }
}

/// Allows a leading `v`, leading zeros, and a missing minor or patch number.
fn loose_version(text: &str) -> Option<Version> {
    let mut parts: Vec<String> = Vec::new();
    for part in text.strip_prefix('v').unwrap_or(text).splitn(3, '.') {
        let rest = part.trim_start_matches('0');
        let lost_all = part.starts_with('0') && !rest.starts_with(|c: char| c.is_ascii_digit());
        parts.push(if lost_all { format!("0{rest}") } else { rest.to_owned() });
    }
    if parts.len() < 3 && text.contains(['+', '-']) {
        return None;
    }
    parts.resize(3, "0".to_owned());
    Version::parse(&parts.join(".")).ok()
}
