//! The YAML parser, behind an event type of our own. No other module names the crate.

use std::borrow::Cow;

use granit_parser::{Event as Parsed, Options, Parser, ScalarStyle, Tag};

use super::cause;
use crate::diagnostic::quote;
use crate::limits;

pub enum Event<'a> {
    Scalar {
        text: Cow<'a, str>,
        style: Style,
        anchor: usize,
    },
    Alias {
        anchor: usize,
    },
    /// `flow` tells `[a]` from `- a`.
    ListStart {
        flow: bool,
        anchor: usize,
    },
    MapStart {
        flow: bool,
        anchor: usize,
    },
    /// `!file NAME`, if [`Events::takes_files`].
    File {
        name: Cow<'a, str>,
        anchor: usize,
    },
    /// Of a list or a map.
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Nothing was written.
    Empty,
    /// Its text decides its type.
    Plain,
    /// Quoted, a block, or tagged `!!str`.
    String,
}

/// A fault at a byte offset of the text.
#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
    pub hint: Option<String>,
    /// What the parser said, if the error is its own.
    pub(super) info: Option<String>,
}

impl SyntaxError {
    pub fn new(offset: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError { offset, message: message.into(), hint: None, info: None }
    }

    fn invalid(offset: usize, info: &str) -> SyntaxError {
        let message = format!("this is not valid YAML: {}", cause::reword(info));
        SyntaxError { info: Some(info.to_owned()), ..SyntaxError::new(offset, message) }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> SyntaxError {
        self.hint = Some(hint.into());
        self
    }

    pub fn repeated_key(offset: usize, key: &str) -> SyntaxError {
        let hint = match key {
            "apiVersion" | "kind" => {
                "if a second object starts here, put a line with `---` before it"
            }
            _ => "remove one of the two, or merge them",
        };
        SyntaxError::new(offset, format!("the key {} is repeated", quote(key))).hint(hint)
    }

    pub fn too_deep(offset: usize) -> SyntaxError {
        SyntaxError::new(
            offset,
            format!("maps and lists are nested more than {} deep", limits::NESTING),
        )
    }

    /// This error, or the mistake in `text` that most likely caused it.
    pub fn explained(self, text: &str) -> SyntaxError {
        cause::explain(text, self)
    }
}

/// The nodes of all documents in a text, in order. Anchor 0 is none.
pub struct Events<'a> {
    parser: Parser<'a, granit_parser::StrInput<'a>>,
    depth: usize,
    pub takes_files: bool,
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Events<'a> {
        Events {
            parser: Parser::new_from_str_with_options(text, Options::default()),
            depth: 0,
            takes_files: false,
        }
    }

    /// The next event and its offset; `None` after the last document.
    pub fn next_event(&mut self) -> Result<Option<(Event<'a>, usize)>, SyntaxError> {
        for parsed in self.parser.by_ref() {
            let (parsed, span) = parsed.map_err(|error| {
                let offset = error.marker().byte_offset().unwrap_or(0);
                match error.info() {
                    info if info.contains("recursion limit") => SyntaxError::too_deep(offset),
                    info => SyntaxError::invalid(offset, &info),
                }
            })?;
            let offset = span.start.byte_offset().unwrap_or(0);
            let is_flow = |style| style == granit_parser::StructureStyle::Flow;
            let event = match parsed {
                Parsed::Scalar { value, anchor_id, tag: Some(tag), .. }
                    if self.takes_files && tag.to_string() == "!file" =>
                {
                    Event::File { name: value, anchor: anchor_id }
                }
                Parsed::Scalar { value, style, anchor_id, tag, .. } => {
                    let style = match style {
                        ScalarStyle::Plain { implicit: true, .. } => Style::Empty,
                        ScalarStyle::Plain { .. } => Style::Plain,
                        _ => Style::String,
                    };
                    let text = if style == Style::Empty { Cow::Borrowed("") } else { value };
                    let style = tagged(&text, style, tag.as_deref(), offset)?;
                    Event::Scalar { text, style, anchor: anchor_id }
                }
                Parsed::Alias { anchor_id, .. } => Event::Alias { anchor: anchor_id },
                Parsed::SequenceStart { style, anchor_id, .. } => {
                    Event::ListStart { flow: is_flow(style), anchor: anchor_id }
                }
                Parsed::MappingStart { style, anchor_id, .. } => {
                    Event::MapStart { flow: is_flow(style), anchor: anchor_id }
                }
                Parsed::SequenceEnd { .. } | Parsed::MappingEnd { .. } => Event::End,
                _ => continue,
            };
            match event {
                Event::ListStart { .. } | Event::MapStart { .. }
                    if self.depth == limits::NESTING =>
                {
                    return Err(SyntaxError::too_deep(offset));
                }
                Event::ListStart { .. } | Event::MapStart { .. } => self.depth += 1,
                Event::End => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            return Ok(Some((event, offset)));
        }
        Ok(None)
    }

    /// The next event inside a map or list, which the parser always closes.
    pub fn inside(&mut self) -> Result<(Event<'a>, usize), SyntaxError> {
        self.next_event()?.ok_or_else(|| SyntaxError::invalid(0, "it ends too early"))
    }
}

/// How to read the scalar `text`, which was written in `style` and may have a tag.
fn tagged(
    text: &str,
    style: Style,
    tag: Option<&Tag>,
    offset: usize,
) -> Result<Style, SyntaxError> {
    let Some(tag) = tag else { return Ok(style) };
    match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
        Some("str") => Ok(Style::String),
        Some("int" | "float" | "bool" | "null") => Ok(Style::Plain),
        // yq writes each merge key as `!!merge <<`.
        Some("merge") if text == "<<" => Ok(Style::Plain),
        // kubectl would drop the tag, and with it the start of a value such as `!important x`.
        _ => Err(SyntaxError::new(
            offset,
            "this value has a YAML tag (`!…`) that Kubernetes does not know",
        )
        .hint("remove the tag, or quote the whole value if the `!` is part of it")),
    }
}
