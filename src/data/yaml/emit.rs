//! Writes YAML that kubectl and kustomize read back unchanged.
//!
//! It is ours because other emitters write `on` and `1_000` bare, and so that no upgrade changes a byte.

use std::fmt::Write as _;

use crate::data::node::{Entry, Node, Value};

/// YAML allows 1,024 characters in a key without `?`, and an escape takes up to six for one byte.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// Appends `node` as one document, with a final newline and without `---`.
pub fn emit(node: &Node, out: &mut String) {
    inline(node, 0, out);
}

pub fn to_string(node: &Node) -> String {
    let mut out = String::new();
    emit(node, &mut out);
    out
}

/// Writes `node` from the current column, which is `indent`.
fn inline(node: &Node, indent: usize, out: &mut String) {
    match &node.value {
        Value::Map(map) if !map.is_empty() => {
            for (index, entry) in map.iter().enumerate() {
                pad(if index == 0 { 0 } else { indent }, out);
                map_entry(entry, indent, out);
            }
        }
        Value::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(if index == 0 { 0 } else { indent }, out);
                out.push_str("- ");
                inline(item, indent + 2, out);
            }
        }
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

fn map_entry(entry: &Entry, indent: usize, out: &mut String) {
    let start = out.len();
    if is_plain(&entry.key) {
        out.push_str(&entry.key)
    } else {
        quoted(&entry.key, out)
    }
    if out.len() - start > LONGEST_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(indent, out);
    }
    let inner = match &entry.node.value {
        Value::Map(map) if !map.is_empty() => indent + 2,
        Value::List(items) if !items.is_empty() => indent,
        _ => {
            out.push_str(": ");
            return inline(&entry.node, indent + 2, out);
        }
    };
    out.push_str(":\n");
    pad(inner, out);
    inline(&entry.node, inner, out);
}

fn pad(mut width: usize, out: &mut String) {
    const SPACES: &str = "                                ";
    while width > 0 {
        let step = width.min(SPACES.len());
        out.push_str(&SPACES[..step]);
        width -= step;
    }
}

/// Whether every reader takes `text`, unquoted, for this same string.
fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    const SAFE: [bool; 256] = {
        let (mut safe, mut byte) = ([false; 256], 0);
        while byte < 128 {
            safe[byte as usize] = matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'/' | b'_' | b'=' | b'@' | b'+');
            byte += 1u8;
        }
        safe
    };
    let bytes = text.as_bytes();
    // A colon or a space is safe before a safe character, so never at the end or before `#`.
    let is_safe = |(index, byte): (usize, &u8)| {
        SAFE[*byte as usize]
            || (matches!(byte, b':' | b' ') && bytes.get(index + 1).is_some_and(|next| SAFE[*next as usize]))
    };
    bytes.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'/')
        && (bytes.iter().fold(true, |all, byte| all & SAFE[*byte as usize]) || bytes.iter().enumerate().all(is_safe))
        && (bytes.len() > 5 || !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)))
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Whether `text` has several lines that a `|` block keeps exactly, even through an editor that trims line ends.
fn is_tidy_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    text.contains('\n')
        && body.starts_with(|c: char| !c.is_whitespace())
        && !body.ends_with('\n')
        && body.split('\n').all(|line| !line.ends_with([' ', '\t']) && !line.contains(|c| c != '\t' && needs_escape(c)))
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
            writeln!(out, "{mantissa}{dot}e{}{exponent}", if exponent.starts_with('-') { "" } else { "+" })
        }
        None => writeln!(out, "{text}"),
    };
}
