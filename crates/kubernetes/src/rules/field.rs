//! The small checks that rules are made of. Each passes a field that is not there.

use std::ops::RangeInclusive;

use opless_data::diagnostic::{Report, quote};
use opless_data::node::{Entry, Node, Value};

use crate::syntax::Syntax;

pub const PORTS: RangeInclusive<i64> = 1..=65535;

/// Whether a server takes `node` for unset, in a field that cannot tell unset from zero.
pub fn is_zero(node: &Node) -> bool {
    match &node.value {
        Value::String(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Null | Value::Int(0) | Value::Bool(false) => true,
        _ => false,
    }
}

pub fn is_true(node: &Node) -> bool {
    node.as_bool() == Some(true)
}

/// The text of `node`, or the default that a server fills in.
pub fn text_or<'a>(node: &'a Node, default: &'a str) -> &'a str {
    node.as_str().filter(|text| !text.is_empty()).unwrap_or(default)
}

/// The entry of `list` whose `name` is `name`.
pub fn named<'a>(list: &'a Node, name: &str) -> Option<&'a Node> {
    list.items().iter().find(|item| item["name"].text() == name)
}

/// "`a`, `b` or `c`".
pub fn either(words: &[&str]) -> String {
    match words {
        [most @ .., last] if !most.is_empty() => format!("`{}` or `{last}`", most.join("`, `")),
        _ => format!("`{}`", words.concat()),
    }
}

impl<'r> FieldChecks<'r> for Report<'r> {
    fn report(&mut self) -> &mut Report<'r> {
        self
    }
}

/// The checks, as methods of the report that takes their faults.
pub trait FieldChecks<'r> {
    fn report(&mut self) -> &mut Report<'r>;

    /// The field `key` of `parent`, which must be there and not empty. Gives null if it is not.
    fn require<'n>(&mut self, parent: &'n Node, key: &str) -> &'n Node {
        let node = &parent[key];
        if node.is_null() && !parent.is_null() {
            self.report().error(parent, format!("needs the field `{key}`"));
        } else if node.as_str() == Some("") || (node.is_list() && node.is_empty()) {
            self.report().error(node, "must not be empty");
            return &node[key];
        }
        node
    }

    /// Refuses `node` if it is there.
    fn forbid(&mut self, node: &Node, when: &str, cause: &Node) {
        if !node.is_null() {
            self.report()
                .error(node, format!("must not be set {when}"))
                .against(cause)
                .hint("remove it; in an overlay or patch, set it to `null`");
        }
    }

    /// Refuses `node` unless it is unset or zero.
    fn forbid_nonzero(&mut self, node: &Node, when: &str, cause: &Node) {
        if !is_zero(node) {
            self.forbid(node, when, cause);
        }
    }

    fn syntax(&mut self, node: &Node, syntax: Syntax) {
        if let Some(text) = node.as_str() {
            self.syntax_of(node, text, syntax);
        }
    }

    /// For a field where `""` means unset.
    fn syntax_if_set(&mut self, node: &Node, syntax: Syntax) {
        if !node.text().is_empty() {
            self.syntax(node, syntax);
        }
    }

    /// Checks `text`, which is the part of `node` that counts.
    fn syntax_of(&mut self, node: &Node, text: &str, syntax: Syntax) {
        if !syntax.accepts(text) {
            let (what, advice) = syntax.explain();
            let length = if text.len() > 63 {
                format!(" ({} characters)", text.chars().count())
            } else {
                String::new()
            };
            let shown = if text.is_empty() { "empty".to_owned() } else { quote(text) };
            self.report().error(node, format!("must be {what}, not {shown}{length}")).hint(advice);
        }
    }

    fn required_syntax(&mut self, parent: &Node, key: &str, syntax: Syntax) {
        let node = self.require(parent, key);
        self.syntax(node, syntax);
    }

    fn each_syntax(&mut self, list: &Node, syntax: Syntax) {
        list.items().iter().for_each(|item| self.syntax(item, syntax));
    }

    /// Checks an entry's key. The message never holds its value.
    fn key_syntax(&mut self, entry: &Entry, syntax: Syntax) {
        if !syntax.accepts(&entry.key) {
            self.report()
                .error(&entry.node, "has a key that is not valid")
                .hint(syntax.explain().1)
                .origin = entry.origin;
        }
    }

    fn within(&mut self, node: &Node, range: RangeInclusive<i64>) {
        if let Some(number) = node.as_i64().filter(|number| !range.contains(number)) {
            self.report().error(
                node,
                format!("must be between {} and {}, not `{number}`", range.start(), range.end()),
            );
        }
    }

    fn at_least(&mut self, node: &Node, least: i64) {
        if let Some(number) = node.as_i64().filter(|number| *number < least) {
            self.report().error(node, format!("must be at least {least}, not `{number}`"));
        }
    }

    /// For a closed set that the schema does not list.
    fn choice(&mut self, node: &Node, choices: &[&str]) {
        if node.as_str().is_some_and(|text| !choices.contains(&text)) {
            self.report()
                .error(node, format!("must be {}, not {}", either(choices), node.quoted()));
        }
    }

    /// A port's number or name.
    fn port(&mut self, node: &Node) {
        if consists_of_digits(node.text()) {
            self.report()
                .error(node, format!("is the string {}, which is no port name", node.quoted()))
                .hint("to give a port number, write it without quotes");
        } else {
            self.within(node, PORTS);
            self.syntax(node, Syntax::PortName);
        }
    }

    /// The `protocol` of a port in a list whose entries an apply knows by number and protocol.
    /// A server takes `""` once and stores `TCP`, so the next apply does not find the entry.
    fn protocol_key(&mut self, port: &Node) {
        if port["protocol"].as_str() == Some("") {
            self.report()
                .error(&port["protocol"], "is empty, so a second apply would add the port again")
                .hint("write `TCP`, or leave the field out");
        }
    }

    /// A count or a percentage of at most `most_percent`. Gives its number.
    fn count_or_percent(&mut self, node: &Node, most_percent: i64) -> Option<i64> {
        let Some(text) = node.as_str() else {
            self.at_least(node, 0);
            return node.as_i64();
        };
        let digits = text.strip_suffix('%').filter(|digits| consists_of_digits(digits));
        let percent = digits.map(|digits| digits.parse().unwrap_or(i64::MAX));
        if percent.is_none() {
            self.report()
                .error(
                    node,
                    format!("must be a number or a percentage, not the string {}", node.quoted()),
                )
                .hint("write it like `1`, without quotes, or like `25%`");
        } else if percent > Some(most_percent) {
            self.report()
                .error(node, format!("must be at most {most_percent}%, not {}", node.quoted()));
        }
        percent
    }

    /// Refuses a second member of a group of fields that exclude each other. Gives the first.
    fn at_most_one<'n>(
        &mut self,
        map: &'n Node,
        is_member: impl Fn(&Entry) -> bool,
    ) -> Option<&'n Entry> {
        let mut members =
            map.entries().iter().filter(|entry| !entry.node.is_null() && is_member(entry));
        let first = members.next()?;
        if let Some(second) = members.next() {
            self.report()
                .error(&second.node, format!("must not be set together with `{}`", first.key))
                .against(&first.node)
                .hint("keep only one of them");
        }
        Some(first)
    }

    fn exactly_one<'n>(&mut self, map: &'n Node, members: &[&str]) -> Option<&'n Entry> {
        let first = self.at_most_one(map, |entry| members.contains(&entry.key.as_str()));
        if first.is_none() && map.is_map() {
            self.report().error(map, format!("needs one of {}", either(members)));
        }
        first
    }

    /// Refuses each item whose key an earlier one has. `key` also gives the node to point at.
    fn distinct<'n, K: Ord>(
        &mut self,
        items: impl Iterator<Item = &'n Node> + Clone,
        what: &str,
        key: impl Fn(&'n Node) -> Option<(K, &'n Node)>,
    ) {
        let keyed = items.filter_map(&key);
        let mut repeated = |node: &Node, earlier: &Node| {
            self.report()
                .error(node, format!("repeats the {what} {}", node.quoted()))
                .against(earlier)
                .hint("change or remove one of the two");
        };
        // Comparing all pairs needs no memory, but only a short list can afford it.
        if keyed.clone().nth(16).is_none() {
            for (index, (key, node)) in keyed.clone().enumerate() {
                if let Some((_, earlier)) =
                    keyed.clone().take(index).find(|(other, _)| *other == key)
                {
                    repeated(node, earlier);
                }
            }
        } else {
            let mut sorted: Vec<_> = keyed.collect();
            sorted.sort_by(|a, b| a.0.cmp(&b.0));
            sorted
                .windows(2)
                .filter(|pair| pair[0].0 == pair[1].0)
                .for_each(|pair| repeated(pair[1].1, pair[0].1));
        }
    }

    /// No two entries of `list` have the same text in `field`, unless it is unset.
    fn distinct_field(&mut self, list: &Node, field: &str, what: &str) {
        if list.items().len() > 1 {
            self.distinct(list.items().iter(), what, |item| text_key(&item[field]));
        }
    }

    fn at_most_items(&mut self, list: &Node, most: usize) {
        if list.items().len() > most {
            self.report().error(
                list,
                format!("may have at most {most} entries, not {}", list.items().len()),
            );
        }
    }
}

/// A key for [`FieldChecks::distinct`]: the node's text, unless that is empty.
pub fn text_key(node: &Node) -> Option<(&str, &Node)> {
    Some((node.text(), node)).filter(|(text, _)| !text.is_empty())
}

pub fn consists_of_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
