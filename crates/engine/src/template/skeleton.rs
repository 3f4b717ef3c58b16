//! Parses a template's own text, with a mark for each value, into a tree with holes.

use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::limits;
use opless_data::node::{Entry, Node, Value};
use opless_data::source::Origin;
use opless_data::yaml::events::{Event, Events, Style, SyntaxError};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::TemplateFile;
use super::record::{HOLE, SourcePiece};

/// A hole's number stands between these two noncharacters. No data enters a skeleton, so data
/// cannot forge a mark.
pub const MARKS: [char; 2] = ['\u{FDD0}', '\u{FDD1}'];

pub struct Skeleton {
    pub documents: Vec<YamlPart>,
    pub holes: Vec<HoleSite>,
}

/// Where a hole's `{{` is, and what stands in it.
pub struct HoleSite {
    pub origin: Origin,
    pub expression: SmolStr,
}

#[derive(Clone)]
pub enum YamlPart {
    /// Holds no hole, so every run shares it.
    Fixed(Node),
    /// Nothing was written, as below a key whose loop had no turns.
    Nothing,
    /// A value by itself, which keeps its type.
    Hole(usize),
    Text(Arc<[Span]>, Origin),
    List(Arc<ListPart>),
    Map(Arc<MapPart>),
}

pub enum Span {
    Literal(SmolStr),
    Hole(usize),
}

#[derive(Clone)]
pub struct ListPart {
    pub items: Vec<YamlPart>,
    /// Written with brackets, so it stays when it comes out empty.
    pub flow: bool,
    pub origin: Origin,
}

#[derive(Clone, Default)]
pub struct MapPart {
    /// The entries whose keys are fixed, sorted.
    pub entries: Vec<(SmolStr, Origin, YamlPart)>,
    /// The entries whose keys hold holes.
    pub computed: Vec<(YamlPart, Origin, YamlPart)>,
    /// The values of `<<`, in order.
    pub spreads: Vec<(Origin, YamlPart)>,
    /// The values of `$overlay`, in order.
    pub overlays: Vec<(Origin, YamlPart)>,
    /// Whether `entries` has `kind`, so that this may be a whole object.
    pub has_kind: bool,
    pub flow: bool,
    pub origin: Origin,
}

impl Skeleton {
    /// `pieces` came from a run of the template numbered `run`.
    pub fn parse(
        pieces: &[SourcePiece],
        files: &[TemplateFile],
        run: usize,
    ) -> Result<Skeleton, Diagnostic> {
        let mut text = String::new();
        let mut holes = Vec::new();
        let mut starts = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            if *piece == HOLE {
                let site = hole_site(pieces, index, files, run);
                starts.push((text.len(), site.origin, false));
                text += &format!("{}{}{}", MARKS[0], holes.len(), MARKS[1]);
                holes.push(site);
            } else if piece.length > 0 {
                let file = &files[piece.file as usize];
                starts.push((text.len(), file.at(piece.start as usize), true));
                text += &file.text[piece.start as usize..][..piece.length as usize];
            }
        }
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let mut parser = Parser {
            events: Events::new(&text),
            starts,
            holes: holes.len(),
            anchors: FxHashMap::default(),
            size: 0,
        };
        match parser.documents() {
            Ok(documents) => Ok(Skeleton { documents, holes }),
            Err(error) => {
                let error = match lone_hole_beside(&text, error.offset) {
                    Some(at) => {
                        SyntaxError::new(at, "a value cannot stand alone among a map's keys")
                            .hint("to add a map's entries here, write `<<: {{ x }}`")
                    }
                    None => error.explained(&text),
                };
                Err(Diagnostic::error(error.message)
                    .at(parser.origin(error.offset))
                    .maybe_hint(error.hint))
            }
        }
    }
}

/// The offset of a hole that is alone on the line of `offset` or the one above, next to a key of
/// the same indentation.
fn lone_hole_beside(text: &str, offset: usize) -> Option<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_hole = |line: &str| {
        let number =
            line.trim().strip_prefix(MARKS[0]).and_then(|rest| rest.strip_suffix(MARKS[1]));
        number.is_some_and(|number| number.parse::<usize>().is_ok())
    };
    let is_key = |line: &str| line.contains(": ") || line.trim_end().ends_with(':');
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if !line.trim().is_empty() {
            lines.push((start, line));
        }
        start += line.len();
    }
    let here = lines.partition_point(|(start, _)| *start <= offset).checked_sub(1)?;
    (here.saturating_sub(1)..=here).find_map(|index| {
        let (start, line) = lines[index];
        let mut near = lines.iter().take(index + 2).skip(index.saturating_sub(1));
        let has_sibling = near.any(|(_, other)| is_key(other) && indent(other) == indent(line));
        (is_hole(line) && has_sibling).then(|| start + indent(line))
    })
}

/// The `{{ }}` of the hole at `index`. minijinja does not say, so the piece before it names it, or
/// ends where it starts.
fn hole_site(pieces: &[SourcePiece], index: usize, files: &[TemplateFile], run: usize) -> HoleSite {
    let before = pieces[..index].iter().rev().take(64).find(|piece| **piece != HOLE);
    let file = &files[before.map_or(run, |piece| piece.file as usize)];
    let number = before.map_or(0, |piece| match piece.length {
        0 => piece.start as usize,
        length => {
            let last = file.written_offset((piece.start + length - 1) as usize);
            file.holes.partition_point(|hole| hole.offset <= last)
        }
    });
    match file.holes.get(number) {
        Some(hole) => {
            HoleSite { origin: file.written_at(hole.offset), expression: hole.expression.clone() }
        }
        None => HoleSite { origin: file.at(0), expression: SmolStr::default() },
    }
}

struct Parser<'a> {
    events: Events<'a>,
    /// For each piece: its offset in the skeleton, its origin, and whether it is literal text.
    starts: Vec<(usize, Origin, bool)>,
    holes: usize,
    /// Each anchor's part, and the size that an alias of it adds.
    anchors: FxHashMap<usize, (YamlPart, usize)>,
    size: usize,
}

impl<'a> Parser<'a> {
    fn origin(&self, offset: usize) -> Origin {
        match self.starts[..self.starts.partition_point(|(start, ..)| *start <= offset)].last() {
            Some((start, origin, true)) => origin.at(origin.offset() + offset - start),
            Some((_, origin, false)) => *origin,
            None => Origin::NONE,
        }
    }

    fn documents(&mut self) -> Result<Vec<YamlPart>, SyntaxError> {
        let mut documents = Vec::new();
        while let Some((event, offset)) = self.events.next_event()? {
            documents.push(self.part(event, offset)?);
        }
        Ok(documents)
    }

    fn part(&mut self, event: Event<'a>, offset: usize) -> Result<YamlPart, SyntaxError> {
        let origin = self.origin(offset);
        let size_before = self.size;
        self.size += 32;
        let (part, anchor) = match event {
            Event::Scalar { text, style, anchor } => (self.scalar(&text, style, offset)?, anchor),
            Event::ListStart { flow, anchor } => (self.list(flow, origin)?, anchor),
            Event::MapStart { flow, anchor } => (self.map(flow, origin)?, anchor),
            Event::End | Event::File { .. } => (YamlPart::Nothing, 0),
            Event::Alias { anchor } => {
                let (part, size) = self.anchors.get(&anchor).ok_or_else(|| {
                    SyntaxError::new(offset, "this alias refers to the value that holds it")
                })?;
                self.size += size;
                (part.clone(), 0)
            }
        };
        if self.size > limits::RUN_WEIGHT {
            return Err(SyntaxError::new(offset, super::value::too_large().message));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (part.clone(), self.size - size_before));
        }
        Ok(part)
    }

    fn scalar(&mut self, text: &str, style: Style, offset: usize) -> Result<YamlPart, SyntaxError> {
        let origin = self.origin(offset);
        self.size += text.len();
        if !text.contains(MARKS) {
            return Ok(match style {
                Style::Empty => YamlPart::Nothing,
                Style::Plain => {
                    YamlPart::Fixed(Node::new(opless_data::yaml::plain(text, offset)?, origin))
                }
                Style::String => YamlPart::Fixed(Node::string(text, origin)),
            });
        }
        let mut spans = Vec::new();
        // Text and the numbers of holes alternate.
        for (index, span) in text.split(MARKS).enumerate() {
            if index % 2 == 1 {
                // A YAML escape in the template can spell a mark too, so the number may be
                // anything.
                let hole = span.parse().ok().filter(|hole| *hole < self.holes);
                let reserved = || {
                    SyntaxError::new(
                        offset,
                        "the characters U+FDD0 and U+FDD1 are reserved in templates",
                    )
                };
                spans.push(Span::Hole(hole.ok_or_else(reserved)?));
            } else if !span.is_empty() {
                spans.push(Span::Literal(span.into()));
            }
        }
        Ok(match spans.as_slice() {
            [Span::Hole(hole)] if style == Style::Plain => YamlPart::Hole(*hole),
            _ => YamlPart::Text(spans.into(), origin),
        })
    }

    fn list(&mut self, flow: bool, origin: Origin) -> Result<YamlPart, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.events.inside()? {
                (Event::End, _) => break,
                (event, offset) => items.push(self.part(event, offset)?),
            }
        }
        Ok(match items.iter().map(fixed).collect::<Option<Vec<_>>>() {
            Some(nodes) => YamlPart::Fixed(Node::list(nodes, origin)),
            None => YamlPart::List(Arc::new(ListPart { items, flow, origin })),
        })
    }

    fn map(&mut self, flow: bool, origin: Origin) -> Result<YamlPart, SyntaxError> {
        let mut map = MapPart { flow, origin, ..MapPart::default() };
        let mut keys = rustc_hash::FxHashSet::default();
        loop {
            let (key, style, key_offset) = match self.events.inside()? {
                (Event::End, _) => break,
                (Event::Scalar { text, style, .. }, offset) if style != Style::Empty => {
                    (text, style, offset)
                }
                (_, offset) => {
                    return Err(SyntaxError::new(offset, "a key must be a string or a number"));
                }
            };
            let (event, offset) = self.events.inside()?;
            let part = self.part(event, offset)?;
            let key_origin = self.origin(key_offset);
            match &*key {
                "<<" if style == Style::Plain => map.spreads.push((key_origin, part)),
                "$overlay" if style == Style::Plain => map.overlays.push((key_origin, part)),
                _ if key.contains(MARKS) => map.computed.push((
                    self.scalar(&key, Style::String, key_offset)?,
                    key_origin,
                    part,
                )),
                _ if !keys.insert(SmolStr::from(&*key)) => {
                    return Err(SyntaxError::repeated_key(key_offset, &key));
                }
                _ => map.entries.push((key.into(), key_origin, part)),
            }
        }
        map.entries.sort_by(|a, b| a.0.cmp(&b.0));
        map.has_kind = keys.contains("kind");
        Ok(fixed_map(&map).map_or_else(|| YamlPart::Map(Arc::new(map)), YamlPart::Fixed))
    }
}

/// The map as a node, if it is the same in every run.
fn fixed_map(map: &MapPart) -> Option<Node> {
    if !map.computed.is_empty() || !map.spreads.is_empty() || !map.overlays.is_empty() {
        return None;
    }
    let mut entries = Vec::new();
    for (key, origin, part) in &map.entries {
        entries.push(Entry { key: key.clone(), origin: *origin, node: fixed(part)? });
    }
    Some(Node::new(Value::Map(entries.into_iter().collect()), map.origin))
}

fn fixed(part: &YamlPart) -> Option<Node> {
    if let YamlPart::Fixed(node) = part { Some(node.clone()) } else { None }
}
