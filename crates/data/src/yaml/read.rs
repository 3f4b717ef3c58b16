//! Builds trees from parser events: scalars, `<<`, repeated keys, aliases within a budget, and a
//! position for every node.

use rustc_hash::FxHashMap;

use super::events::{Event, Events, Style, SyntaxError};
use super::{cause, quick, scalar};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::node::{Entry, Map, Node, Value};
use crate::source::Origin;

/// The documents of `text`, whose first byte is at `start`. Empty ones are left out.
pub fn read(text: &str, start: Origin) -> Result<Vec<Node>, Diagnostic> {
    read_with(text, start, None)
}

/// Gives the text of the file that `!file` names, or says why it cannot.
pub type Include<'a> = &'a dyn Fn(&str) -> Result<String, String>;

/// As [`read`]. With `include`, `!file NAME` stands for a file's text.
pub fn read_with(
    text: &str,
    start: Origin,
    include: Option<Include>,
) -> Result<Vec<Node>, Diagnostic> {
    let read = quick::read(text, start).map_or_else(|| read_fully(text, start, include), Ok);
    read.map_err(|error| explained(error, text, start))
}

/// As [`read`], for what another program printed, which the user cannot correct. It reads as
/// kubectl does: of two entries with one key the later counts, and no text is taken for a slip.
pub fn read_leniently(text: &str, start: Origin) -> Result<Vec<Node>, Diagnostic> {
    let options = Options { is_lenient: true, ..Options::default() };
    let read = quick::read(text, start).map_or_else(|| build(text, start, options), Ok);
    read.map_err(|error| explained(error, text, start))
}

fn explained(error: SyntaxError, text: &str, start: Origin) -> Diagnostic {
    let error = error.explained(text);
    Diagnostic::error(error.message).at(start.after(error.offset)).maybe_hint(error.hint)
}

/// The only document of `text`; null if it has none.
pub fn read_one(text: &str, start: Origin) -> Result<Node, Diagnostic> {
    let mut documents = read(text, start)?;
    match documents.get(1) {
        Some(second) => Err(Diagnostic::error(
            "a second YAML document starts here, but this file takes only one",
        )
        .at(second.origin)),
        None => Ok(documents.pop().unwrap_or(Node::new(Value::Null, start))),
    }
}

/// The origins of the nulls in `text` that are spelt out, as `null` or `~`.
pub fn written_nulls(text: &str, start: Origin) -> Vec<Origin> {
    let mut events = Events::new(text);
    let mut found = Vec::new();
    while let Ok(Some((event, offset))) = events.next_event() {
        if let Event::Scalar { text, style: Style::Plain, .. } = event
            && matches!(plain(&text, offset), Ok(Value::Null))
        {
            found.push(start.after(offset));
        }
    }
    found
}

/// The one document in a piece of a file. `None` if it has a mistake or an alias, which only the
/// whole file can judge.
pub(super) fn read_piece(text: &str, start: Origin) -> Option<Node> {
    let options = Options { alias_budget: 0, ..Options::default() };
    let mut documents = quick::read(text, start).or_else(|| build(text, start, options).ok())?;
    (documents.len() <= 1).then(|| documents.pop().unwrap_or_default())
}

/// Reads with the full parser.
pub(super) fn read_fully(
    text: &str,
    start: Origin,
    include: Option<Include>,
) -> Result<Vec<Node>, SyntaxError> {
    build(text, start, Options { include, ..Options::default() })
}

#[derive(Clone, Copy)]
struct Options<'a> {
    include: Option<Include<'a>>,
    alias_budget: usize,
    is_lenient: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options { include: None, alias_budget: limits::ALIAS_WEIGHT, is_lenient: false }
    }
}

fn build(text: &str, start: Origin, options: Options) -> Result<Vec<Node>, SyntaxError> {
    let Options { include, alias_budget, is_lenient } = options;
    // The parser adds none, where kubectl does, to a block scalar on an unended last line.
    let ended = (!text.ends_with('\n')).then(|| format!("{text}\n"));
    let mut events = Events::new(ended.as_deref().unwrap_or(text));
    events.takes_files = include.is_some();
    let mut builder =
        Builder { events, start, include, anchors: FxHashMap::default(), alias_budget, is_lenient };
    let mut documents = Vec::new();
    while let Some((event, offset)) = builder.events.next_event()? {
        documents.push(builder.node(event, offset, 0)?);
    }
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

struct Builder<'a> {
    events: Events<'a>,
    start: Origin,
    include: Option<Include<'a>>,
    anchors: FxHashMap<usize, Node>,
    alias_budget: usize,
    is_lenient: bool,
}

impl<'a> Builder<'a> {
    fn node(&mut self, event: Event<'a>, offset: usize, depth: usize) -> Result<Node, SyntaxError> {
        let (value, anchor) = match event {
            Event::Scalar { text, style: Style::String, anchor } => {
                (Value::String(text.into()), anchor)
            }
            Event::Scalar { text, anchor, .. } if self.is_lenient => {
                (resolved(&text, offset)?, anchor)
            }
            Event::Scalar { text, anchor, .. } => (plain(&text, offset)?, anchor),
            Event::File { name, anchor } => {
                (Value::String(self.file(&name, offset)?.into()), anchor)
            }
            Event::Alias { anchor } => return self.alias(anchor, offset, depth),
            Event::ListStart { anchor, .. } => (self.list(depth + 1)?, anchor),
            Event::MapStart { anchor, .. } => (self.map(depth + 1)?, anchor),
            Event::End => (Value::Null, 0),
        };
        let node = Node::new(value, self.start.after(offset));
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn file(&mut self, name: &str, offset: usize) -> Result<String, SyntaxError> {
        let text =
            self.include.map_or(Ok(String::new()), |include| include(name)).map_err(|why| {
                SyntaxError::new(offset, why)
                    .hint("`!file` takes the path of a text file, from the folder of this file")
            })?;
        let too_much = || {
            SyntaxError::new(
                offset,
                format!("`!file` adds more than {} MiB to this file", limits::ALIAS_WEIGHT >> 20),
            )
        };
        self.alias_budget = self.alias_budget.checked_sub(text.len()).ok_or_else(too_much)?;
        Ok(text)
    }

    fn alias(&mut self, anchor: usize, offset: usize, depth: usize) -> Result<Node, SyntaxError> {
        let node = self.anchors.get(&anchor).ok_or_else(|| {
            SyntaxError::new(offset, "this alias refers to the value that holds it")
        })?;
        if !node.weight(&mut self.alias_budget, limits::NESTING.saturating_sub(depth)) {
            let size = limits::ALIAS_WEIGHT >> 20;
            let nesting = limits::NESTING;
            return Err(SyntaxError::new(
                offset,
                format!(
                    "this file's aliases expand to more than {size} MiB, or more than \
                     {nesting} levels"
                ),
            ));
        }
        Ok(node.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.events.inside()? {
                (Event::End, _) => return Ok(Value::List(items.into())),
                (event, offset) => items.push(self.node(event, offset, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        loop {
            let (event, key_offset) = self.events.inside()?;
            let (key, style) = match event {
                Event::End => break,
                Event::Scalar { text, style, anchor } if style != Style::Empty => {
                    if anchor != 0 {
                        self.anchors
                            .insert(anchor, Node::string(&*text, self.start.after(key_offset)));
                    }
                    (text.into(), style)
                }
                Event::Alias { anchor } => (
                    self.alias(anchor, key_offset, depth)?
                        .scalar_text()
                        .ok_or_else(|| cause::bad_key(key_offset))?,
                    Style::String,
                ),
                _ => return Err(cause::bad_key(key_offset)),
            };
            let (event, offset) = self.events.inside()?;
            let node = self.node(event, offset, depth)?;
            if style == Style::Plain && key == "<<" {
                let maps = if node.is_list() { node.items() } else { std::slice::from_ref(&node) };
                if !maps.iter().all(Node::is_map) {
                    return Err(SyntaxError::new(
                        key_offset,
                        "`<<` takes a map, or a list of maps",
                    ));
                }
                let into = if self.is_lenient { &mut entries } else { &mut merged };
                into.extend(maps.iter().rev().flat_map(Node::entries).cloned());
                continue;
            }
            if style == Style::Plain && !self.is_lenient {
                cause::check_plain_key(&key, key_offset)?;
            }
            entries.push(Entry { key, origin: self.start.after(key_offset), node });
        }
        if self.is_lenient {
            return Ok(Value::Map(entries.into_iter().collect()));
        }
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        if let Some(again) = entries
            .windows(2)
            .filter(|pair| pair[0].key == pair[1].key)
            .map(|pair| &pair[1])
            .min_by_key(|entry| entry.origin.offset())
        {
            return Err(SyntaxError::repeated_key(
                again.origin.offset() - self.start.offset(),
                &again.key,
            ));
        }
        // A map's own keys win wherever they stand, so that the order of keys never matters.
        Ok(Value::Map(if merged.is_empty() {
            Map::from_sorted(entries.into_iter())
        } else {
            merged.into_iter().chain(entries).collect()
        }))
    }
}

/// The value of an unquoted scalar at `offset`.
pub fn plain(text: &str, offset: usize) -> Result<Value, SyntaxError> {
    cause::check_plain(text, offset)?;
    resolved(text, offset)
}

fn resolved(text: &str, offset: usize) -> Result<Value, SyntaxError> {
    scalar::resolve(text).ok_or_else(|| {
        SyntaxError::new(offset, "infinity and NaN cannot be sent to Kubernetes")
            .hint("quote the value if it is text")
    })
}
