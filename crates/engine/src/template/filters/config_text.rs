//! Filters that write data in the form that a program's config file has. Their bytes never change
//! between runs, or each render would restart pods.

use std::io::Write as _;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::write::GzEncoder;
use minijinja::{Error, State, Value};
use opless_data::diagnostic::quote;
use opless_data::node::{self, Entry, Node};

use super::within_string_limit;
use crate::template::stop::refuse;
use crate::template::value;

/// As base64, which is how a ConfigMap holds bytes. The header has no time and no name.
pub fn gzip(state: &State, text: &str) -> Result<String, Error> {
    state.consume_fuel(text.len() as u64 / 16)?;
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let bytes = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
    Ok(BASE64_STANDARD.encode(bytes.map_err(|error| refuse(error.to_string()))?))
}

fn map_for(filter: &str, state: &State, input: &Value) -> Result<Node, Error> {
    let node = value::to_paid_node(state, input)?;
    if !node.is_map() {
        return Err(refuse(format!("`{filter}` takes a map, and this is {}", node.type_name())));
    }
    Ok(node)
}

/// Neither format has null, so such an entry counts as unset.
fn set_entries(map: &Node) -> impl Iterator<Item = &Entry> {
    map.entries().iter().filter(|entry| !entry.node.is_null())
}

fn start_section(heading: &str, out: &mut String) -> Result<(), Error> {
    *out += if out.is_empty() { "" } else { "\n" };
    *out += heading;
    out.push('\n');
    within_string_limit(out.len())
}

pub fn toml_text(state: &State, input: &Value) -> Result<String, Error> {
    let mut out = String::new();
    toml_table(&map_for("toml_text", state, input)?, "", &mut out)?;
    Ok(out)
}

/// `prefix` is the table's name and a dot; at the top it is empty.
fn toml_table(table: &Node, prefix: &str, out: &mut String) -> Result<(), Error> {
    let is_tables = |node: &Node| !node.is_empty() && node.items().iter().all(Node::is_map);
    let has_heading = |node: &Node| node.is_map() || (node.is_list() && is_tables(node));
    for entry in set_entries(table).filter(|entry| !has_heading(&entry.node)) {
        *out += &(toml_pair(entry)? + "\n");
    }
    for Entry { key, node, .. } in set_entries(table).filter(|entry| has_heading(&entry.node)) {
        let name = format!("{prefix}{}", toml_key(key));
        let (heading, tables) = if node.is_map() {
            (format!("[{name}]"), std::slice::from_ref(node))
        } else {
            (format!("[[{name}]]"), node.items())
        };
        for table in tables {
            start_section(&heading, out)?;
            toml_table(table, &format!("{name}."), out)?;
        }
    }
    Ok(())
}

fn toml_pair(entry: &Entry) -> Result<String, Error> {
    Ok(format!("{} = {}", toml_key(&entry.key), toml_value(&entry.node)?))
}

fn toml_key(key: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    if !key.is_empty() && key.bytes().all(is_plain) { key.to_owned() } else { toml_string(key) }
}

/// TOML's escapes are JSON's, and it needs one more.
fn toml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

fn toml_value(node: &Node) -> Result<String, Error> {
    Ok(match &node.value {
        node::Value::Null => return Err(refuse("TOML has no null, and a list here holds one")),
        node::Value::String(text) => toml_string(text),
        node::Value::Float(number) => format!("{number:?}"),
        node::Value::List(items) => {
            let items: Result<Vec<_>, _> = items.iter().map(toml_value).collect();
            format!("[{}]", items?.join(", "))
        }
        node::Value::Map(_) => {
            let pairs: Result<Vec<_>, _> = set_entries(node).map(toml_pair).collect();
            format!("{{{}}}", pairs?.join(", "))
        }
        node::Value::Bool(_) | node::Value::Int(_) => node.json_text(),
    })
}

pub fn ini_text(state: &State, input: &Value) -> Result<String, Error> {
    let top = map_for("ini_text", state, input)?;
    let mut out = String::new();
    for entry in set_entries(&top).filter(|entry| !entry.node.is_map()) {
        ini_lines(entry, &mut out)?;
    }
    for section in set_entries(&top).filter(|entry| entry.node.is_map()) {
        start_section(&format!("[{}]", ini_name(&section.key)?), &mut out)?;
        for entry in set_entries(&section.node) {
            ini_lines(entry, &mut out)?;
        }
    }
    Ok(out)
}

/// INI has no escapes, so what would change the file's structure is refused.
fn ini_name(name: &str) -> Result<&str, Error> {
    let is_syntax = |c: char| c.is_control() || "=[];#".contains(c);
    if name.is_empty() || name.trim() != name || name.contains(is_syntax) {
        return Err(refuse(format!("{} cannot be a key or a section in INI", quote(name))));
    }
    Ok(name)
}

/// A list repeats its key.
fn ini_lines(Entry { key, node, .. }: &Entry, out: &mut String) -> Result<(), Error> {
    let key = ini_name(key)?;
    let unfit = |what: &str| refuse(format!("{} is {what}, which INI cannot hold", quote(key)));
    for value in if node.is_list() { node.items() } else { std::slice::from_ref(node) } {
        let text = value.scalar_text().ok_or_else(|| unfit(value.type_name()))?;
        if text.contains(['\n', '\r', '\0']) || text.trim_end().ends_with('\\') {
            return Err(unfit("a string of several lines, or one that ends in a backslash"));
        }
        *out += format!("{key} = {text}").trim_end_matches(' ');
        out.push('\n');
        within_string_limit(out.len())?;
    }
    Ok(())
}
