//! A reader for the plain YAML and JSON that nearly all input is. Reading would otherwise be most
//! of a render's time.
//!
//! It never reports an error and never guesses. On anything unusual (anchors, tags, folded blocks,
//! any mistake) it gives up, and the full parser reads the file instead. So its one duty is to
//! agree with that parser whenever it answers, which a property test and a fuzz target check.

mod scalars;

use smol_str::SmolStr;

use crate::limits;
use crate::node::{Entry, Map, Node, Value};
use crate::source::Origin;

/// The column at the end of a document. It is left of every real one.
const END: isize = -1;

/// The documents of `text`, or `None` if the full parser must read it.
pub fn read(text: &str, start: Origin) -> Option<Vec<Node>> {
    let is_ascii = text.is_ascii();
    if !is_printable(text, is_ascii) {
        return None;
    }
    let mut reader = Reader {
        text,
        bytes: text.as_bytes(),
        is_ascii,
        at: 0,
        column: 0,
        depth: 0,
        start,
        entries: Vec::new(),
        items: Vec::new(),
    };
    let mut documents = Vec::new();
    reader.next_line()?;
    loop {
        if reader.column != END {
            documents.push(reader.document()?);
        }
        if reader.at >= text.len() {
            return Some(documents);
        } else if reader.column != END || !text[reader.at..].starts_with("---") {
            return None;
        }
        reader.at += 3;
        reader.end_line()?;
    }
}

fn is_printable(text: &str, is_ascii: bool) -> bool {
    let is_control =
        |byte: &u8| (*byte < b' ' && *byte != b'\n' && *byte != b'\t') || *byte == 0x7F;
    let is_special = |c: char| {
        matches!(
            c,
            '\u{80}'..='\u{9F}' | '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}'
        )
    };
    // Without an early exit the compiler checks many bytes at a time.
    !text.as_bytes().iter().fold(false, |found, byte| found | is_control(byte))
        && (is_ascii || !text.contains(is_special))
}

/// After a block node, `at` is on the first character of the next line with content, and `column`
/// is its column.
struct Reader<'a> {
    text: &'a str,
    bytes: &'a [u8],
    /// If so, no scalar has curly quotes or an odd space.
    is_ascii: bool,
    at: usize,
    column: isize,
    depth: usize,
    start: Origin,
    /// The children of the maps and lists that are open, innermost last.
    entries: Vec<Entry>,
    items: Vec<Node>,
}

impl Reader<'_> {
    /// Past the end, every byte is a line end.
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(b'\n')
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n')
    }

    fn spaces(&self, from: usize) -> usize {
        self.bytes
            .get(from..)
            .map_or(0, |rest| rest.iter().take_while(|byte| **byte == b' ').count())
    }

    fn line_end(&self, from: usize) -> usize {
        self.bytes
            .get(from..)
            .and_then(|rest| memchr::memchr(b'\n', rest))
            .map_or(self.bytes.len().max(from), |length| from + length)
    }

    fn origin(&self) -> Origin {
        self.start.after(self.at)
    }

    /// From the start of a line, moves to the next content.
    fn next_line(&mut self) -> Option<()> {
        while self.at < self.bytes.len() {
            let indent = self.spaces(self.at);
            self.at += indent;
            match self.byte(self.at) {
                b'\n' => self.at += 1,
                b'#' => self.at = self.line_end(self.at) + 1,
                b'\t' => return None,
                _ => {
                    self.column =
                        if indent == 0 && self.is_marker() { END } else { indent as isize };
                    return Some(());
                }
            }
        }
        self.column = END;
        Some(())
    }

    fn is_marker(&self) -> bool {
        matches!(self.bytes.get(self.at..self.at + 3), Some(b"---" | b"..."))
    }

    /// Skips spaces, and tells whether only a comment is left on the line.
    fn is_line_done(&mut self) -> bool {
        self.at += self.spaces(self.at);
        self.byte(self.at) == b'\n'
            || (self.byte(self.at) == b'#' && self.byte(self.at - 1) == b' ')
    }

    /// Moves to the next content, if nothing but a comment is left on this line.
    fn end_line(&mut self) -> Option<()> {
        if !self.is_line_done() {
            return None;
        }
        self.at = if self.byte(self.at) == b'\n' { self.at } else { self.line_end(self.at) } + 1;
        self.next_line()
    }

    fn document(&mut self) -> Option<Node> {
        if matches!(self.byte(self.at), b'{' | b'[') {
            let node = self.flow(true)?;
            return self.end_line().map(|()| node);
        }
        self.block(END).filter(|node| node.is_map() || node.is_list())
    }

    /// The node that starts here, in column `self.column`, within a collection whose column is
    /// `parent`.
    fn block(&mut self, parent: isize) -> Option<Node> {
        let origin = self.origin();
        let begin = self.at;
        if self.is_dash() {
            return self.list();
        }
        match self.key() {
            Some(key) => self.map(key, origin),
            None => {
                self.at = begin;
                self.inline(parent)
            }
        }
    }

    fn is_dash(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_blank(self.at + 1)
    }

    /// A scalar or a one-line flow collection, and the rest of its line.
    fn inline(&mut self, parent: isize) -> Option<Node> {
        let origin = self.origin();
        let value = match self.byte(self.at) {
            b'|' => return self.literal(parent).map(|text| Node::string(text, origin)),
            b'{' | b'[' => self.flow(false)?.value,
            b'"' | b'\'' => Value::String(self.quoted(Some(parent))?),
            _ => self.plain(parent)?,
        };
        self.end_line().map(|()| Node::new(value, origin))
    }

    fn open(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth <= limits::NESTING).then_some(())
    }

    fn list(&mut self) -> Option<Node> {
        self.open()?;
        let origin = self.origin();
        let column = self.column;
        let first = self.items.len();
        while self.column == column && self.is_dash() {
            let dash = self.at;
            self.at += 1;
            let item = if self.is_line_done() {
                self.below(column, false)?
            } else {
                self.column += (self.at - dash) as isize;
                self.block(column)?
            };
            self.items.push(item);
        }
        (self.column <= column).then(|| self.close_list(first, origin))
    }

    /// `key`, at `origin`, is read already.
    fn map(&mut self, mut key: SmolStr, origin: Origin) -> Option<Node> {
        self.open()?;
        let column = self.column;
        let first = self.entries.len();
        let mut key_origin = origin;
        loop {
            let node =
                if self.is_line_done() { self.below(column, true)? } else { self.inline(column)? };
            self.entries.push(Entry { key, origin: key_origin, node });
            if self.column != column {
                return if self.column < column { self.close_map(first, origin) } else { None };
            }
            key_origin = self.origin();
            key = self.key()?;
        }
    }

    /// The value on the lines below a key or a dash in column `parent`. A key's list need not be
    /// indented.
    fn below(&mut self, parent: isize, is_key: bool) -> Option<Node> {
        let origin = self.start.after(self.at - 1);
        self.end_line()?;
        if self.column > parent || (is_key && self.column == parent && self.is_dash()) {
            self.block(parent)
        } else {
            Some(Node::new(Value::Null, origin))
        }
    }

    fn close_list(&mut self, first: usize, origin: Origin) -> Node {
        self.depth -= 1;
        Node::list(self.items.drain(first..), origin)
    }

    /// `None` if a key is repeated.
    fn close_map(&mut self, first: usize, origin: Origin) -> Option<Node> {
        self.depth -= 1;
        let entries = &mut self.entries[first..];
        let is_sorted = |entries: &[Entry]| entries.is_sorted_by(|a, b| a.key < b.key);
        if !is_sorted(entries) {
            entries.sort_unstable_by(|a, b| a.key.cmp(&b.key));
            is_sorted(entries).then_some(())?;
        }
        Some(Node::new(Value::Map(Map::from_sorted(self.entries.drain(first..))), origin))
    }

    /// A node inside brackets. Only a whole document, such as JSON, may span lines.
    fn flow(&mut self, spans_lines: bool) -> Option<Node> {
        let origin = self.origin();
        let closing = match self.byte(self.at) {
            b'{' => b'}',
            b'[' => b']',
            b'"' | b'\'' => return self.quoted(None).map(|text| Node::string(text, origin)),
            _ => return self.flow_plain().map(|value| Node::new(value, origin)),
        };
        self.open()?;
        let first_entry = self.entries.len();
        let first_item = self.items.len();
        self.at += 1;
        let mut is_closed = self.next_in_flow(spans_lines) == closing;
        while !is_closed {
            if closing == b'}' {
                let origin = self.origin();
                let key = self.flow_key()?;
                self.next_in_flow(false);
                let node = self.flow(spans_lines)?;
                self.entries.push(Entry { key, origin, node });
            } else {
                let item = self.flow(spans_lines)?;
                self.items.push(item);
            }
            match self.next_in_flow(spans_lines) {
                b',' => {
                    self.at += 1;
                    self.next_in_flow(spans_lines);
                }
                byte if byte == closing => is_closed = true,
                _ => return None,
            }
        }
        self.at += 1;
        if closing == b'}' {
            self.close_map(first_entry, origin)
        } else {
            Some(self.close_list(first_item, origin))
        }
    }

    /// Skips white space, and gives the byte after it.
    fn next_in_flow(&mut self, spans_lines: bool) -> u8 {
        self.at += self.spaces(self.at);
        while spans_lines && self.bytes.get(self.at) == Some(&b'\n') {
            self.at += 1 + self.spaces(self.at + 1);
        }
        self.byte(self.at)
    }
}
