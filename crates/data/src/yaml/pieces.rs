//! Cuts a text into its documents, and a document into its `items`, so that each can be read
//! without the rest.
//!
//! The cuts go by indentation and brackets alone. A wrong one leaves a piece that does not read,
//! and then the caller must read the text whole.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::read::read_piece;
use crate::node::{Entry, Node, Value};
use crate::source::Origin;

/// A document, or an item of its `items`.
#[derive(Clone, Copy)]
pub struct Piece {
    from: u32,
    to: u32,
    /// Whether it starts with the dash of a list entry.
    has_dash: bool,
}

pub enum Document {
    Whole(Piece),
    /// `rest` is all but the items.
    Listed {
        rest: Node,
        items: Vec<Piece>,
    },
}

impl Piece {
    fn new(range: Range<usize>, has_dash: bool) -> Piece {
        Piece { from: range.start as u32, to: range.end as u32, has_dash }
    }

    pub fn bytes(self) -> usize {
        (self.to - self.from) as usize
    }

    /// `text` is what it was cut from, and begins at `start`. Null for an empty document.
    pub fn read(self, text: &str, start: Origin) -> Option<Node> {
        let node = read_piece(
            &text[self.from as usize..self.to as usize],
            start.after(self.from as usize),
        )?;
        match node.items() {
            _ if !self.has_dash => Some(node),
            [item] => Some(item.clone()),
            _ => None,
        }
    }
}

/// The documents of `text`, whose first byte is at `start`.
pub fn cut(text: &str, start: Origin) -> impl Iterator<Item = Document> {
    let is_marker =
        |at: &usize| matches!(text.as_bytes().get(at + 3), None | Some(b' ' | b'\t' | b'\n'));
    let markers =
        memchr::memmem::find_iter(text.as_bytes(), b"\n---").map(|at| at + 1).filter(is_marker);
    let mut from = 0;
    markers.chain([text.len()]).map(move |to| {
        let range = std::mem::replace(&mut from, to)..to;
        listed(&text[..to], range.start, start).unwrap_or(Document::Whole(Piece::new(range, false)))
    })
}

/// The document that fills `text` after `from`, if it has items.
fn listed(text: &str, from: usize, start: Origin) -> Option<Document> {
    let items = json_items(text, from).or_else(|| block_items(text, from))?;
    let first = items.first()?.from as usize;
    let end = items.last()?.to as usize;
    let rest = read_piece(&[&text[from..first], &text[end..]].concat(), start.after(from))?;
    let rest = moved(&rest, start.offset() + first, end - first);
    rest.get("items")?.is_empty().then_some(Document::Listed { rest, items })
}

fn block_items(text: &str, from: usize) -> Option<Vec<Piece>> {
    let mut at = from;
    let mut lines = text[from..].split_inclusive('\n').map(|line| {
        at += line.len();
        (at - line.len(), line)
    });
    lines.find(|(_, line)| *line == "items:\n")?;
    let mut items = Vec::<Piece>::new();
    let mut column = None;
    for (at, line) in lines {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        let is_blank = content.is_empty() || content.starts_with(['\n', '#']);
        if (content.starts_with("- ") || content == "-\n")
            && *column.get_or_insert(indent) == indent
        {
            items.push(Piece::new(at..at + line.len(), true));
        } else if is_blank || indent > column? {
            items.last_mut().into_iter().for_each(|item| item.to += line.len() as u32);
        } else {
            return (indent == 0 && !content.starts_with('-')).then_some(items);
        }
    }
    Some(items)
}

fn json_items(text: &str, from: usize) -> Option<Vec<Piece>> {
    let skip = |at: usize| text.len() - text[at..].trim_start_matches([' ', '\n']).len();
    let after =
        |at: usize, sign: char| text[skip(at)..].starts_with(sign).then(|| skip(skip(at) + 1));
    let end_of = |at: usize| {
        let mut values = serde_json::Deserializer::from_str(&text[at..]).into_iter::<IgnoredAny>();
        values.next()?.ok().map(|_| at + values.byte_offset())
    };
    let mut at = after(if text[from..].starts_with("---\n") { from + 4 } else { from }, '{')?;
    while !text[at..].starts_with("\"items\"") {
        at = after(end_of(after(end_of(at)?, ':')?)?, ',')?;
    }
    let mut at = after(after(end_of(at)?, ':')?, '[')?;
    let mut items = Vec::new();
    loop {
        let end = end_of(at)?;
        items.push(Piece::new(at..end, false));
        match after(end, ',') {
            Some(next) => at = next,
            None => return after(end, ']').map(|_| items),
        }
    }
}

/// `node`, with each position from `gap` on `width` bytes further.
fn moved(node: &Node, gap: usize, width: usize) -> Node {
    let place = |origin: Origin| if origin.offset() < gap { origin } else { origin.after(width) };
    let entry = |it: &Entry| Entry {
        key: it.key.clone(),
        origin: place(it.origin),
        node: moved(&it.node, gap, width),
    };
    match &node.value {
        Value::Map(map) => Node::map(map.iter().map(entry), place(node.origin)),
        Value::List(items) => {
            Node::list(items.iter().map(|item| moved(item, gap, width)), place(node.origin))
        }
        value => Node::new(value.clone(), place(node.origin)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The documents, put together again, and how many items were cut out.
    fn by_pieces(text: &str) -> Option<(Vec<Node>, usize)> {
        let mut documents = Vec::new();
        let mut count = 0;
        for document in cut(text, Origin::NONE) {
            documents.push(match document {
                Document::Whole(piece) => piece.read(text, Origin::NONE)?,
                Document::Listed { mut rest, items } => {
                    let items: Vec<Node> = items
                        .iter()
                        .map(|it| it.read(text, Origin::NONE))
                        .collect::<Option<_>>()?;
                    count += items.len();
                    rest.set("items", Node::list(items, Origin::NONE));
                    rest
                }
            });
        }
        documents.retain(|document| !document.is_null());
        Some((documents, count))
    }

    fn positions(node: &Node) -> Vec<usize> {
        let children = node.entries().iter().map(|entry| &entry.node).chain(node.items());
        node.as_str()
            .map(|_| node.origin.offset())
            .into_iter()
            .chain(children.flat_map(positions))
            .collect()
    }

    #[test]
    fn the_pieces_give_the_same_values_at_the_same_positions() {
        for (text, items) in [
            ("a: x\nitems:\n- b: x\n  c:\n  - y\n# note\n\n- b: |+\n    - z\n\nkind: List\n", 2),
            (
                "---\nitems:\n  # first\n  - {b: x}\n  -\n    ? k\n    : \"\\x41\"\n---\n\
                 ---\nitems:\n- c: x",
                3,
            ),
            ("items:\n- c: |\n    x", 1),
            ("a: x\n--- # b\nb: y\n---x: z\n", 0),
            ("items:\n  a: x\n---\nitems:\nb:\n- x\n---\nitems: []\n", 0),
            (
                r#"{"a": {"items": ["]"]}, "items": [{"b": "},"}, {"c": [1, "x"]} ], "kind": "List"}"#,
                2,
            ),
            (
                "{\n  \"items\": [\n    {\n      \"a\": \"x\"\n    }\n  ],\n  \"kind\": \
                 \"List\"\n}\n",
                1,
            ),
            ("a: \"x\n items:\n - y\"\n", 0),
        ] {
            let whole = Node::list(super::super::read(text, Origin::NONE).unwrap(), Origin::NONE);
            let (documents, count) = by_pieces(text).unwrap_or_else(|| panic!("{text}"));
            let documents = Node::list(documents, Origin::NONE);
            assert_eq!(
                (&documents, positions(&documents), count),
                (&whole, positions(&whole), items),
                "{text}"
            );
        }
    }

    #[test]
    fn a_mistake_or_an_alias_is_left_to_the_whole_text() {
        for text in [
            "items:\n- &a {b: x}\n- *a\n",
            "items:\n- {a: &a x, b: *a}\n",
            "items:\n- a: \"x\n- y\"\n",
            "items:\n- a: x\nitems:\n- b: y\n",
            "items:\n  - a: x\n b: y\n",
            "items:\n  - a: x\n- b: y\n",
            "items:\n- {a: x, a: y}\n",
            r#"{"items": [{"a": 1}, {"a": "#,
        ] {
            assert!(by_pieces(text).is_none(), "{text}");
        }
    }
}
