//! Changes one value in the text of a YAML or JSON document, and leaves every other byte.
//!
//! Each change has a few ways to be written. The one taken is the first after which the text reads
//! as it should, so a layout that none of them fits is refused, and never damaged.

use std::ops::Range;

use opless_data::node::{Entry, Node};
use opless_data::source::{Role, Sources};
use opless_data::yaml;

pub struct EditedText {
    pub text: String,
    pub document: Node,
}

/// The bytes to replace, and with what.
type Splice = (Range<usize>, String);

impl EditedText {
    /// Sets `key` in the map under `section`, to a string or a map.
    pub fn set_in_map(&mut self, section: &str, key: &str, value: &Node) -> Option<()> {
        let mut wanted = self.document.clone();
        let map = &self.document[section];
        wanted.set_at(&[section, key], value.clone());
        let splices = match map.get(key) {
            Some(old) if value.is_map() => self.revising(old, value),
            Some(old) => self.replacing(old, value.text()),
            None if map.is_map() => self.adding(map, key, value),
            None => self.starting(section, &wanted[section]),
        };
        self.take(splices, &wanted)
    }

    /// Puts `item` in the list under `section`: in place of the one at `index`, or else first.
    pub fn set_in_list(&mut self, section: &str, index: Option<usize>, item: &Node) -> Option<()> {
        let mut wanted = self.document.clone();
        let list = &self.document[section];
        let mut items = list.items().to_vec();
        items.splice(index.map_or(0..0, |index| index..index + 1), [item.clone()]);
        wanted.set(section, Node::list(items, list.origin));
        let splices = match (index.and_then(|index| list.items().get(index)), item.as_str()) {
            (Some(old), Some(text)) => self.replacing(old, text),
            (Some(old), None) => self.revising(old, item),
            (None, _) if list.is_list() => {
                let starts =
                    [list.items().first().unwrap_or(list), list].map(|node| node.origin.offset());
                let dash = self.text[..starts[0]].rfind('-').unwrap_or(0);
                let item = self.flow(item);
                let comma = if list.is_empty() { "" } else { ", " };
                vec![
                    (starts[1] + 1..starts[1] + 1, format!("{item}{comma}")),
                    (dash..dash, format!("- {item}\n{}", self.indent(dash))),
                ]
            }
            (None, _) => self.starting(section, &wanted[section]),
        };
        self.take(splices, &wanted)
    }

    /// Removes `key` from the map at `path`. A map that this leaves empty becomes `{}`.
    pub fn remove_from_map(&mut self, path: &[&str], key: &str) -> Option<()> {
        let mut wanted = self.document.clone();
        path.iter().try_fold(&mut wanted, |node, key| node.get_mut(key))?.remove(key);
        let (last, above) = path.split_last()?;
        let map = above.iter().fold(&self.document, |node, key| &node[*key]).entry(last)?;
        let splices = self.removing(map, map.node.entry(key)?)?;
        self.take(splices, &wanted)
    }

    /// An entry that has its line to itself takes the line with it.
    fn removing(&self, map: &Entry, entry: &Entry) -> Option<Vec<Splice>> {
        let start = entry.origin.offset();
        let before = self.text.get(..start)?;
        let line = before.rfind('\n').unwrap_or(0)..self.line_end(entry.node.origin.offset());
        let mut splices = vec![(line.clone(), String::new())];
        let section = map.origin.offset();
        if let Some((name, between)) =
            self.text.get(section..line.start).and_then(|text| text.split_once(':'))
        {
            splices.push((section..line.end, format!("{name}: {{}}{between}")));
        }
        let comma_before = before.trim_end().strip_suffix(',').map_or(start, str::len);
        for (value, _) in self.replacing(&entry.node, "") {
            let after = self.text.get(value.end..)?;
            let rest = after.trim_start().strip_prefix(',').map_or(after, str::trim_start);
            let range = if rest.len() < after.len() {
                start..self.text.len() - rest.len()
            } else {
                comma_before..value.end
            };
            splices.push((range, String::new()));
        }
        Some(splices)
    }

    fn take(&mut self, splices: Vec<Splice>, wanted: &Node) -> Option<()> {
        if self.document != *wanted {
            *self = splices.into_iter().find_map(|(range, new)| {
                let text =
                    [self.text.get(..range.start)?, &new, self.text.get(range.end..)?].concat();
                let source = Sources::default().add("", Role::Project, text.clone());
                let document = yaml::read_one(&source.text, source.start).ok()?;
                (document == *wanted).then_some(EditedText { text, document })
            })?;
        }
        Some(())
    }

    /// A scalar keeps its kind of quotes, where it can.
    fn replacing(&self, old: &Node, value: &str) -> Vec<Splice> {
        let start = old.origin.offset();
        let rest = self.text.get(start..self.line_end(start)).unwrap_or_default();
        if let Some(quote) = rest.chars().next().filter(|first| "\"'".contains(*first)) {
            let end = start + rest[1..].find(quote).map_or(0, |at| at + 2);
            return vec![
                (start..end, format!("{quote}{value}{quote}")),
                (start..end, quoted(value)),
            ];
        }
        let rest = rest.split(" #").next().unwrap_or(rest);
        let lengths = [rest.split([',', '}', ']']).next().unwrap_or(rest), rest]
            .map(|text| text.trim_end().len());
        let forms = [plain(value), quoted(value)];
        lengths
            .iter()
            .flat_map(|length| forms.clone().map(|form| (start..start + length, form)))
            .collect()
    }

    /// For two maps of strings that differ in one entry.
    fn revising(&self, old: &Node, new: &Node) -> Vec<Splice> {
        let only_in = |one: &Node, other: &Node| {
            one.entries().iter().find(|it| other[&*it.key] != it.node).cloned()
        };
        match (only_in(old, new), only_in(new, old)) {
            (Some(old), Some(new)) => {
                let with_key = |(range, value): Splice| {
                    let before = self
                        .text
                        .get(old.origin.offset()..range.start)?
                        .replacen(&*old.key, &new.key, 1);
                    Some((old.origin.offset()..range.end, before + &value))
                };
                self.replacing(&old.node, new.node.text())
                    .into_iter()
                    .filter_map(with_key)
                    .collect()
            }
            (None, Some(new)) => self.adding(old, &new.key, &new.node),
            _ => Vec::new(),
        }
    }

    /// A new entry of `map`: the last if that is simple, or else the first.
    fn adding(&self, map: &Node, key: &str, value: &Node) -> Vec<Splice> {
        let entry = format!("{}: {}", self.key(key), self.flow(value));
        let starts = || map.entries().iter().map(|entry| entry.origin.offset());
        let Some((first, last)) = starts().min().zip(starts().max()) else {
            return vec![(map.origin.offset() + 1..map.origin.offset() + 1, entry)];
        };
        let indent = self.indent(first);
        let starts_line = self.text[..first].ends_with(&format!("\n{indent}"));
        let gap = if starts_line { format!("\n{indent}") } else { " ".to_owned() };
        vec![
            (self.line_end(last)..self.line_end(last), format!("\n{indent}{entry}")),
            (first..first, format!("{entry}\n{indent}")),
            (first..first, format!("{entry},{gap}")),
        ]
    }

    /// The document's key `section`, which is missing or has no value, with the one entry or item
    /// of `value`.
    fn starting(&self, section: &str, value: &Node) -> Vec<Splice> {
        let entry =
            |entry: &Entry| format!("\n  {}: {}", self.key(&entry.key), self.flow(&entry.node));
        let items = value.items().iter().map(|item| format!("\n  - {}", self.flow(item)));
        let body: String = value.entries().iter().map(entry).chain(items).collect();
        if let Some(empty) = self.document.entry(section) {
            let end = self.line_end(empty.origin.offset());
            let null = self.replacing(&empty.node, "");
            return [(end..end, body)]
                .into_iter()
                .chain(null.into_iter().map(|it| (it.0, self.flow(value))))
                .collect();
        }
        let end = self.text.trim_end().len();
        let ends = [end, self.text.len()].map(|end| (end..end, format!("\n{section}:{body}")));
        ends.into_iter().chain(self.adding(&self.document, section, value)).collect()
    }

    fn flow(&self, node: &Node) -> String {
        let entries = node
            .entries()
            .iter()
            .map(|it| format!("{}: {}", self.key(&it.key), self.flow(&it.node)));
        let inner = entries
            .chain(node.items().iter().map(|item| self.flow(item)))
            .collect::<Vec<_>>()
            .join(", ");
        match node.as_str() {
            Some(text) => quoted(text),
            None if node.is_list() => format!("[{inner}]"),
            None if node.is_map() => format!("{{{inner}}}"),
            None => node.json_text(),
        }
    }

    /// A file of JSON stays one.
    fn key(&self, key: &str) -> String {
        if self.text.trim_start().starts_with('{') { quoted(key) } else { plain(key) }
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text
            .get(offset..)
            .and_then(|rest| rest.find('\n'))
            .map_or(self.text.len(), |at| offset + at)
    }

    /// Spaces up to the column of `offset`.
    fn indent(&self, offset: usize) -> String {
        " ".repeat(self.text[..offset].chars().rev().take_while(|c| *c != '\n').count())
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// With quotes only if it needs them.
fn plain(text: &str) -> String {
    yaml::to_string(&text.into()).trim_end().to_owned()
}
