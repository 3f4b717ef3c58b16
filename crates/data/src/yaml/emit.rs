//! Writes YAML that kubectl and kustomize read back unchanged.
//!
//! It is ours because other emitters write `on` and `1_000` bare, and so that no upgrade changes a
//! byte.

use std::fmt::Write as _;
use std::ops::Range;

use crate::byte_set::ByteSet;
use crate::node::{Node, Value};

/// YAML allows 1,024 characters in a key without `?`, and an escape takes up to six for one byte.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// Where a value starts, with the indentation of its own lines or of its key.
#[derive(Clone, Copy)]
pub enum Position {
    /// At the start of a document, or after `- `.
    Inline(usize),
    /// After a key, before its colon.
    AfterKey(usize),
}

/// Appends `node` as one document, with a final newline and without `---`.
pub fn emit(node: &Node, out: &mut String) {
    emit_at(node, Position::Inline(0), out);
}

/// Appends `node` as a part of a document, up to the end of its last line.
pub fn emit_at(node: &Node, place: Position, out: &mut String) {
    emit_noting(node, place, out, &mut |_, _| ());
}

/// As [`emit_at`]. Tells `note` where each value is in `out`, the parts of a value before itself.
#[inline(always)]
pub fn emit_noting(
    node: &Node,
    place: Position,
    out: &mut String,
    note: &mut impl FnMut(Position, Range<usize>),
) {
    let start = out.len();
    match (place, &node.value) {
        (Position::Inline(indent), _) => inline(node, indent, out, note),
        (Position::AfterKey(indent), value @ (Value::Map(_) | Value::List(_)))
            if !node.is_empty() =>
        {
            let inner = if matches!(value, Value::Map(_)) { indent + 2 } else { indent };
            out.push_str(":\n");
            pad(inner, out);
            inline(node, inner, out, note);
        }
        (Position::AfterKey(indent), other) => {
            out.push_str(": ");
            leaf(other, indent + 2, out);
        }
    }
    note(place, start..out.len());
}

/// Appends the dash for one more item of a list whose items start at `place`.
pub fn start_item(place: Position, out: &mut String) {
    let (Position::Inline(indent) | Position::AfterKey(indent)) = place;
    pad(indent - 2, out);
    out.push_str("- ");
}

pub fn to_string(node: &Node) -> String {
    let mut out = String::new();
    emit(node, &mut out);
    out
}

/// Writes `node` from the current column, which is `indent`.
fn inline(
    node: &Node,
    indent: usize,
    out: &mut String,
    note: &mut impl FnMut(Position, Range<usize>),
) {
    match &node.value {
        Value::Map(map) if !map.is_empty() => {
            for (index, entry) in map.iter().enumerate() {
                if index > 0 {
                    pad(indent, out);
                }
                key(&entry.key, indent, out);
                emit_noting(&entry.node, Position::AfterKey(indent), out, note);
            }
        }
        Value::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    pad(indent, out);
                }
                out.push_str("- ");
                emit_noting(item, Position::Inline(indent + 2), out, note);
            }
        }
        other => leaf(other, indent, out),
    }
}

/// A scalar, or a list or map that is empty.
#[inline(never)]
fn leaf(value: &Value, indent: usize, out: &mut String) {
    match value {
        Value::String(text) if is_plain(text) => {
            out.push_str(text);
            out.push('\n');
        }
        Value::String(text) if is_tidy_block(text) => block(text, indent.max(2), out),
        Value::String(text) => {
            quoted(text, out);
            out.push('\n');
        }
        Value::Int(number) => {
            out.push_str(itoa::Buffer::new().format(*number));
            out.push('\n');
        }
        Value::Float(number) => float(*number, out),
        Value::Bool(value) => out.push_str(if *value { "true\n" } else { "false\n" }),
        Value::Null => out.push_str("null\n"),
        Value::List(_) => out.push_str("[]\n"),
        Value::Map(_) => out.push_str("{}\n"),
    }
}

#[inline]
fn key(key: &str, indent: usize, out: &mut String) {
    let start = out.len();
    if is_plain(key) {
        out.push_str(key)
    } else {
        quoted(key, out)
    }
    if out.len() - start > LONGEST_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(indent, out);
    }
}

/// Writes too many spaces and takes some back, since a copy of a fixed size needs no call.
#[inline]
fn pad(width: usize, out: &mut String) {
    let end = out.len() + width;
    while out.len() < end {
        out.push_str("                ");
    }
    out.truncate(end);
}

static SAFE: ByteSet = ByteSet::ALPHANUMERIC.with(b"-./_=@+");
static SAFE_FIRST: ByteSet = ByteSet::LETTERS.with(b"/");
static WORD_FIRST: ByteSet = ByteSet::EMPTY.with(b"ynotfYNOTF");

/// Whether every reader takes `text`, unquoted, for this same string.
#[inline(always)]
fn is_plain(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(|first| {
        SAFE_FIRST.has(*first) && !(bytes.len() <= 5 && WORD_FIRST.has(*first) && is_word(bytes))
    }) && (SAFE.has_all(bytes) || has_only_safe_gaps(bytes))
}

/// Whether some reader takes these few bytes for a boolean or null.
fn is_word(bytes: &[u8]) -> bool {
    let is = |word: &str| word.as_bytes().eq_ignore_ascii_case(bytes);
    match bytes.len() {
        1 => is("y") || is("n"),
        2 => is("no") || is("on"),
        3 => is("yes") || is("off"),
        _ => is("true") || is("null") || is("false"),
    }
}

/// A colon or a space is safe before a safe character, so never at the end or before `#`.
#[cold]
fn has_only_safe_gaps(bytes: &[u8]) -> bool {
    bytes.iter().enumerate().all(|(index, byte)| {
        SAFE.has(*byte)
            || (matches!(byte, b':' | b' ')
                && bytes.get(index + 1).is_some_and(|next| SAFE.has(*next)))
    })
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Whether `text` has several lines that a `|` block keeps exactly, even through an editor that
/// trims line ends.
fn is_tidy_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    text.contains('\n')
        && body.starts_with(|c: char| !c.is_whitespace())
        && !body.ends_with('\n')
        && body.split('\n').all(|line| {
            !line.ends_with([' ', '\t']) && !line.contains(|c| c != '\t' && needs_escape(c))
        })
}

fn block(text: &str, indent: usize, out: &mut String) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.split_terminator('\n') {
        pad(if line.is_empty() { 0 } else { indent }, out);
        out.push_str(line);
        out.push('\n');
    }
}

fn quoted(text: &str, out: &mut String) {
    out.push('"');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        out.push_str(text);
    } else {
        for c in text.chars() {
            match c {
                '"' => out.push_str("\\\""),
                '\\' => out.push_str("\\\\"),
                '\n' => out.push_str("\\n"),
                '\t' => out.push_str("\\t"),
                '\r' => out.push_str("\\r"),
                _ if needs_escape(c) => _ = write!(out, "\\u{:04X}", c as u32),
                _ => out.push(c),
            }
        }
    }
    out.push('"');
}

/// With a dot, and a sign on the exponent: stricter YAML 1.1 readers need both.
fn float(number: f64, out: &mut String) {
    let text = format!("{number:?}");
    _ = match text.split_once('e') {
        Some((mantissa, exponent)) => {
            let dot = if mantissa.contains('.') { "" } else { ".0" };
            writeln!(
                out,
                "{mantissa}{dot}e{}{exponent}",
                if exponent.starts_with('-') { "" } else { "+" }
            )
        }
        None => writeln!(out, "{text}"),
    };
}
