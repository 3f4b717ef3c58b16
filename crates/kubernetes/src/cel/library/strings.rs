//! Functions on strings. Every position counts characters.

use base64::Engine as _;

use super::super::value::Text;
use super::super::{Budget, Halt, Outcome, Val, error};
use super::{Library, mismatch, parsed, pay_for_text, printf};
use crate::formats;

pub const LIBRARY: Library = Library(
    "startsWith/2 endsWith/2 contains/2 charAt/2 lowerAscii/1 upperAscii/1 replace/34 \
     split/23 substring/23 trim/1 join/12 format/2 strings.quote/1 base64.encode/1 \
     base64.decode/1 jsonpatch.escapeKey/1",
    call,
);

fn call<'a>(name: &str, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
    use Val::{Bool, Int, Str};
    match (name, args) {
        ("startsWith", [Str(text), Str(part)]) => {
            return budget.read(part.len()).map(|()| Bool(text.starts_with(&**part)));
        }
        ("endsWith", [Str(text), Str(part)]) => {
            return budget.read(part.len()).map(|()| Bool(text.ends_with(&**part)));
        }
        ("contains", [Str(text), Str(part)]) => {
            return budget.read(text.len()).map(|()| Bool(text.contains(&**part)));
        }
        _ => pay_for_text(args, budget)?,
    }
    // A count below zero is no limit.
    let most = |rest: &[Val]| match rest {
        [] => Ok(usize::MAX),
        [Int(count)] => Ok(usize::try_from(*count).unwrap_or(usize::MAX)),
        _ => Err(mismatch(name, args)),
    };
    Ok(match (name, args) {
        ("contains", [Val::List(list), item]) => Bool(list.position(item, budget)?.is_some()),
        ("contains", [Val::Map(map), key]) => Bool(map.get(key, budget)?.is_some()),
        ("charAt", [Str(text), Int(at)]) => {
            let rest = &text[offset(text, *at)?..];
            Val::text(&rest[..rest.ceil_char_boundary(1.min(rest.len()))])
        }
        ("lowerAscii", [Str(text)]) => Val::text(&text.to_ascii_lowercase()),
        ("upperAscii", [Str(text)]) => Val::text(&text.to_ascii_uppercase()),
        ("trim", [Str(text)]) => Val::text(text.trim()),
        ("substring", [Str(text), Int(start)]) => Val::text(&text[offset(text, *start)?..]),
        ("substring", [Str(text), Int(start), Int(end)]) => {
            Val::text(text.get(offset(text, *start)?..offset(text, *end)?).ok_or_else(outside)?)
        }
        ("replace", [Str(text), Str(from), Str(to), rest @ ..]) => {
            budget.build_text(
                text.matches(&**from).take(most(rest)?).count().saturating_mul(to.len()),
            )?;
            Val::text(&text.replacen(&**from, to, most(rest)?))
        }
        ("split", [Str(text), Str(mark), rest @ ..]) => {
            budget.build_items(2 * text.matches(&**mark).count())?;
            match text {
                Text::Read(text) => Val::list(
                    split(text, mark, most(rest)?).into_iter().map(|part| Str(Text::Read(part))),
                ),
                Text::Made(text) => {
                    Val::list(split(text, mark, most(rest)?).into_iter().map(Val::text))
                }
            }
        }
        ("join", [Val::List(list), rest @ ..]) => {
            let mut joined = String::new();
            let mark = if let [Str(mark)] = rest { &**mark } else { "" };
            for (index, item) in list.items(budget)?.into_iter().enumerate() {
                let Str(text) = item else { return Err(mismatch(name, &[item])) };
                budget.build_text(mark.len() + text.len())?;
                joined.extend([if index == 0 { "" } else { mark }, &text]);
            }
            Val::text(&joined)
        }
        ("format", [Str(text), Val::List(list)]) => {
            Val::text(&printf::format(text, &list.items(budget)?, budget)?)
        }
        ("strings.quote", [Str(text)]) => Val::text(&printf::quoted(text)),
        ("base64.encode", [Val::Bytes(bytes)]) => {
            Val::text(&base64::prelude::BASE64_STANDARD.encode(bytes))
        }
        ("base64.encode", [Str(text)]) => {
            Val::text(&base64::prelude::BASE64_STANDARD.encode(&**text))
        }
        ("base64.decode", [Str(text)]) => {
            Val::Bytes(parsed(formats::base64(text), "base64")?.into())
        }
        ("jsonpatch.escapeKey", [Str(text)]) => {
            Val::text(&text.replace('~', "~0").replace('/', "~1"))
        }
        _ => return Err(mismatch(name, args)),
    })
}

fn outside() -> Halt {
    error("a position lies outside its string")
}

/// The byte at which the character `index` starts. The end counts as one.
fn offset(text: &str, index: i64) -> Result<usize, Halt> {
    let mut starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    usize::try_from(index).ok().and_then(|index| starts.nth(index)).ok_or_else(outside)
}

fn split<'t>(text: &'t str, mark: &str, most: usize) -> Vec<&'t str> {
    if !mark.is_empty() {
        return text.splitn(most, mark).collect();
    }
    let starts: Vec<usize> =
        text.char_indices().map(|(at, _)| at).take(most).chain([text.len()]).collect();
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

/// `indexOf`, or with `is_last` `lastIndexOf`: of a match that starts no earlier, or no later, than
/// `from`.
pub fn position(text: &str, part: &str, from: Option<i64>, is_last: bool) -> Result<i64, Halt> {
    let start = match from.map(|from| offset(text, from)) {
        Some(Err(_)) if from > Some(0) && part.is_empty() => return Ok(text.chars().count() as i64),
        Some(Err(_)) if from > Some(0) => return Ok(-1),
        start => start.transpose()?,
    };
    let found = match (is_last, start) {
        (false, start) => text[start.unwrap_or(0)..].find(part).map(|at| at + start.unwrap_or(0)),
        (true, None) => text.rfind(part),
        (true, Some(start)) => text[..text.floor_char_boundary(start + part.len())].rfind(part),
    };
    Ok(found.map_or(-1, |at| text[..at].chars().count() as i64))
}
