//! A tree as lines of block YAML, each with its path and value, for those who write something else
//! beside or for a value.

use std::convert::Infallible;

use super::to_string;
use crate::node::{Entry, FieldPath, Node, Step};

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Sorted,
    /// As the keys stood in their file.
    Written,
}

pub struct Line<'a> {
    /// The indentation, any dashes, and the key with its colon.
    pub head: String,
    pub path: FieldPath,
    /// A scalar, `{}` or `[]`. `None` if the value is on the lines below.
    pub leaf: Option<&'a Node>,
    /// The column of the key or last dash.
    indent: usize,
}

impl Line<'_> {
    /// With its line end. A string of several lines brings its block.
    pub fn text(&self) -> String {
        let Some(leaf) = self.leaf else { return format!("{}\n", self.head) };
        let mut text = format!("{} ", self.head);
        let margin = " ".repeat(self.indent);
        for (index, line) in to_string(leaf).split_inclusive('\n').enumerate() {
            text.extend([if index == 0 || line == "\n" { "" } else { &margin }, line]);
        }
        text
    }
}

/// The lines of a map, one at a time, until `visit` fails. Together they would take many times the
/// tree's memory.
pub fn each_line<'a, E>(root: &'a Node, order: Order, visit: Visit<'_, 'a, E>) -> Result<(), E> {
    walk(root, String::new(), &mut FieldPath::default(), order, visit)
}

type Visit<'v, 'a, E> = &'v mut dyn FnMut(Line<'a>) -> Result<(), E>;

/// A map as text, with its keys in the order in which they were written.
pub fn written_with<'a>(root: &'a Node, mut text_of: impl FnMut(Line<'a>) -> String) -> String {
    let mut text = String::new();
    let Ok(()) = each_line::<Infallible>(root, Order::Written, &mut |line| {
        text += &text_of(line);
        Ok(())
    });
    text
}

/// The same, as YAML.
pub fn as_written(root: &Node) -> String {
    written_with(root, |line| line.text())
}

/// `start` begins the first line of `node`, and has the width of the others' indentation.
fn walk<'a, E>(
    node: &'a Node,
    mut start: String,
    path: &mut FieldPath,
    order: Order,
    visit: Visit<'_, 'a, E>,
) -> Result<(), E> {
    let indent = start.len();
    let mut entries: Vec<&Entry> = node.entries().iter().collect();
    if order == Order::Written {
        entries.sort_by_key(|entry| entry.origin.offset());
    }
    let keyed = entries.into_iter().map(|entry| (Step::Key(entry.key.clone()), &entry.node));
    let listed =
        node.items().iter().enumerate().map(|(index, item)| (Step::to_item(item, index), item));
    for (step, child) in keyed.chain(listed) {
        let mut head = std::mem::replace(&mut start, " ".repeat(indent));
        head += &if let Step::Key(key) = &step { key_text(key) + ":" } else { "-".to_owned() };
        path.0.push(step);
        if child.entries().is_empty() && child.items().is_empty() {
            visit(Line { head, path: path.clone(), leaf: Some(child), indent })?;
        } else if node.is_list() {
            walk(child, head + " ", path, order, visit)?;
        } else {
            visit(Line { head, path: path.clone(), leaf: None, indent })?;
            walk(child, " ".repeat(indent + 2), path, order, visit)?;
        }
        path.0.pop();
    }
    Ok(())
}

fn key_text(key: &str) -> String {
    let node = Node::from(key);
    if key.contains('\n') { node.json_text() } else { to_string(&node).trim_end().to_owned() }
}

#[cfg(test)]
mod tests {
    use crate::yaml::testing::node;

    #[test]
    fn an_outline_keeps_the_order_and_reads_back_the_same() {
        let tree = node(
            r#"{z: [{b: "x\n\ny\n", a: [[1, "p\nq"], []]}, "on"], "a b: c": {}, m: {"k\nl": null}}"#,
        );
        let text = super::as_written(&tree);
        assert!(
            text.starts_with("z:\n  - b: |\n      x\n\n      y\n    a:\n      - - 1\n"),
            "{text}"
        );
        assert_eq!(node(&text), tree);
    }
}
