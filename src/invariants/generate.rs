//! Turns bytes into trees, so that a fuzzer's small changes give small changes in the tree.

use opless_data::node::{Entry, Node, Value};
use opless_data::source::Origin;
use opless_kubernetes::schema::{ListKind, Schema, Shape};
use smol_str::SmolStr;

/// Pieces of text that mean something to some YAML reader.
const PIECES: [&str; 40] = [
    "",
    " ",
    "\n",
    "\t",
    "\r",
    ":",
    ": ",
    "#",
    " #",
    "-",
    "- ",
    "---",
    "...",
    "'",
    "\"",
    "\\",
    "|",
    ">",
    "{",
    "[",
    "<<",
    "~",
    "on",
    "Y",
    "null",
    "0644",
    "1e3",
    "1_0",
    ".inf",
    "2024-01-02",
    "a",
    "b c",
    "é",
    "\u{85}",
    "\u{A0}",
    "\u{2028}",
    "\u{FEFF}",
    "\u{0}",
    "\u{1F600}",
    "\u{FDD0}",
];

/// The fields of a pod that merging has rules for. Others are picked less often, or two trees would
/// rarely overlap.
const FAVOURED: [&str; 22] = [
    "metadata",
    "labels",
    "finalizers",
    "spec",
    "containers",
    "env",
    "value",
    "valueFrom",
    "secretKeyRef",
    "fieldRef",
    "ports",
    "volumes",
    "emptyDir",
    "secret",
    "readinessProbe",
    "exec",
    "httpGet",
    "tolerations",
    "securityContext",
    "seccompProfile",
    "type",
    "localhostProfile",
];

pub struct Dice<'a>(&'a [u8]);

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Dice<'a> {
        Dice(bytes)
    }

    /// A number below `sides`; 0 once the bytes run out.
    fn roll(&mut self, sides: usize) -> usize {
        self.0.split_off_first().map_or(0, |byte| *byte as usize % sides)
    }

    fn bytes(&mut self, most: usize) -> &'a [u8] {
        self.0.split_off(..most.min(self.0.len())).unwrap_or_default()
    }

    fn bits(&mut self) -> u64 {
        self.bytes(8).iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte))
    }

    fn text(&mut self) -> String {
        let piece = |dice: &mut Dice| match dice.roll(PIECES.len() + 9) {
            index if index < PIECES.len() => PIECES[index].to_owned(),
            index if index == PIECES.len() => "k".repeat(4 * dice.roll(256)),
            index => String::from_utf8_lossy(dice.bytes(index - PIECES.len())).into_owned(),
        };
        (0..self.roll(6)).map(|_| piece(self)).collect()
    }

    /// Any tree of at most `depth` levels.
    pub fn any(&mut self, depth: usize) -> Node {
        let value = match self.roll(if depth == 0 { 6 } else { 10 }) {
            0 => Value::Null,
            1 => Value::Bool(self.roll(2) == 1),
            2 => Value::Int(self.bits() as i64),
            3 => Value::number(f64::from_bits(self.bits())).unwrap_or_default(),
            4 | 5 => Value::String(self.text().into()),
            6 | 7 => Value::List((0..self.roll(4)).map(|_| self.any(depth - 1)).collect()),
            _ => Value::Map(
                (0..self.roll(4)).map(|_| Entry::new(self.text(), self.any(depth - 1))).collect(),
            ),
        };
        Node::new(value, Origin::NONE)
    }

    /// A tree of the type `schema`; with nulls and directives if it is an overlay.
    pub fn pod(&mut self, schema: &Schema, is_overlay: bool) -> Node {
        self.typed(schema, is_overlay, &[], 0)
    }

    /// `keys` are the fields that name this value, if it is an item of a keyed list.
    fn typed(&mut self, schema: &Schema, is_overlay: bool, keys: &[SmolStr], depth: usize) -> Node {
        match (schema.shape, &schema.items) {
            (Shape::Array, Some(item)) => self.list(schema, item, is_overlay, depth),
            (Shape::Object, _) => self.map(schema, is_overlay, keys, depth),
            (Shape::Integer, _) => Node::from(self.roll(3) as i64),
            (Shape::Boolean, _) => Node::from(self.roll(2) == 1),
            _ => Node::from(
                ["A", "B", "C", "TCP", "Localhost", "$(A)", "$(B)$(C)", "$$(A)"][self.roll(8)],
            ),
        }
    }

    fn list(&mut self, schema: &Schema, item: &Schema, is_overlay: bool, depth: usize) -> Node {
        let keys = if let ListKind::Keyed(keys) = &schema.list { keys.as_slice() } else { &[] };
        let mut items: Vec<Node> =
            (0..self.roll(4)).map(|_| self.typed(item, is_overlay, keys, depth + 1)).collect();
        // Merging refuses a list with a repeated key, and such an input would prove nothing.
        let mut seen = Vec::new();
        items.retain(|item| {
            let key: Vec<Node> = schema.key_of(item).cloned().collect();
            let is_new = key.is_empty() || !seen.contains(&key);
            seen.push(key);
            is_new
        });
        if is_overlay && self.roll(12) == 11 {
            items.push(Node::map([directive("replace")], Origin::NONE));
        }
        Node::list(items, Origin::NONE)
    }

    fn map(&mut self, schema: &Schema, is_overlay: bool, keys: &[SmolStr], depth: usize) -> Node {
        let free = schema.additional.iter().flat_map(|ty| [("A", ty), ("B", ty)]);
        let mut entries = Vec::new();
        for (name, ty) in schema.properties.iter().map(|(name, ty)| (name.as_str(), ty)).chain(free)
        {
            let is_key =
                keys.iter().any(|key| key == name) && (name != "protocol" || self.roll(2) == 1);
            let odds = odds_against(name, depth);
            if is_key || (depth < 8 && self.roll(odds) == odds - 1) {
                let is_null = is_overlay && !is_key && depth > 0 && self.roll(10) == 9;
                let value = if is_null {
                    Node::default()
                } else {
                    self.typed(ty, is_overlay, &[], depth + 1)
                };
                entries.push(Entry::new(name, value));
            }
        }
        match self.roll(16) {
            14 if is_overlay => entries.push(directive("replace")),
            15 if is_overlay => entries.push(directive("delete")),
            _ => {}
        }
        Node::map(entries, Origin::NONE)
    }
}

fn directive(name: &str) -> Entry {
    Entry::new("$patch", Node::from(name))
}

/// One map in this many gets the field `name`.
fn odds_against(name: &str, depth: usize) -> usize {
    let is_free_key = name.len() == 1;
    if !FAVOURED.contains(&name) && !is_free_key {
        250
    } else if depth < 2 {
        1
    } else {
        3
    }
}
