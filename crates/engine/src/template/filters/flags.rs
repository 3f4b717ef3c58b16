//! Filters on command-line flags, such as `--log.level=debug`.

use minijinja::value::{Rest, ValueKind};
use minijinja::{Error, State, Value};
use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

use super::collections::{items, pairs};
use super::is_missing;
use crate::template::stop::refuse;
use crate::template::value;

fn name_and_value(flag: &str) -> (&str, &str) {
    flag.split_once('=').unwrap_or((flag, ""))
}

fn text(filter: &str, part: &Value) -> Result<SmolStr, Error> {
    value::scalar_text(part).ok_or_else(|| {
        refuse(format!("`{filter}` takes strings, and one here is {}", value::describe(part)))
    })
}

pub fn split_flag(flag: &str) -> Value {
    let (name, value) = name_and_value(flag);
    Value::from_pairs([("name", name), ("value", value)])
}

/// A map from each flag's name to its last value.
pub fn parse_flags(state: &State, flags: &Value) -> Result<Value, Error> {
    let mut pairs = Vec::new();
    for Word { text, flag } in command_line("parse_flags", state, flags)?.words {
        let Some(name) = flag else { continue };
        let value = if is_flag(&text) { name_and_value(&text).1 } else { &text };
        pairs.push((Value::from(name.as_str()), Value::from(value)));
    }
    Ok(Value::from_pairs(pairs))
}

/// One command line. Each source replaces the flags of those before it that have one of its names.
pub fn merge_flags(state: &State, sources: Rest<Value>) -> Result<Vec<String>, Error> {
    let mut merged = CommandLine::default();
    for source in sources.iter().filter(|source| !is_missing(source)) {
        let CommandLine { words, rest } = command_line("merge_flags", state, source)?;
        state.consume_fuel(merged.words.len() as u64)?;
        let names: FxHashSet<_> = words.iter().filter_map(|word| word.flag.as_ref()).collect();
        merged.words.retain(|word| word.flag.as_ref().is_none_or(|flag| !names.contains(flag)));
        merged.words.extend(words);
        if !rest.is_empty() {
            merged.rest = rest;
        }
    }
    Ok(merged.words.into_iter().map(|word| word.text).chain(merged.rest).map(Into::into).collect())
}

#[derive(Default)]
struct CommandLine {
    words: Vec<Word>,
    /// From `--` on, where nothing is a flag.
    rest: Vec<SmolStr>,
}

struct Word {
    text: SmolStr,
    /// The flag that it is, or is the value of.
    flag: Option<SmolStr>,
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic)
}

/// `source` is a list of words, or a map from names to values.
fn command_line(filter: &str, state: &State, source: &Value) -> Result<CommandLine, Error> {
    let mut line = CommandLine::default();
    if source.kind() == ValueKind::Map {
        for (name, value) in pairs(state, source, filter)?.iter().filter(|it| !is_missing(&it.1)) {
            let (name, value) = (text(filter, name)?, text(filter, value)?);
            let equals = if value.is_empty() { "" } else { "=" };
            line.words
                .push(Word { text: format_smolstr!("{name}{equals}{value}"), flag: Some(name) });
        }
        return Ok(line);
    }
    let mut awaits_value = None;
    for word in items(state, source, filter)?.iter().filter(|word| !is_missing(word)) {
        let text = text(filter, word)?;
        if text == "--" || !line.rest.is_empty() {
            line.rest.push(text);
        } else if is_flag(&text) {
            awaits_value = (!text.contains('=')).then(|| text.clone());
            line.words.push(Word { flag: Some(name_and_value(&text).0.into()), text });
        } else {
            line.words.push(Word { text, flag: awaits_value.take() });
        }
    }
    Ok(line)
}
