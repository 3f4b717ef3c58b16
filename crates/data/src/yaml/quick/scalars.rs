//! The quick reader's keys and scalars.

use smol_str::SmolStr;

use super::Reader;
use crate::byte_set::ByteSet;
use crate::node::Value;
use crate::yaml::{cause, scalar};

/// YAML allows 1,024 characters before a key's colon.
const LONGEST_KEY: usize = 1000;

static INDICATORS: ByteSet = ByteSet::EMPTY.with(b"?:,[]{}#&*!|>'\"%@` \n\t");
static BLOCK_STOPS: ByteSet = ByteSet::EMPTY.with(b":#\n\t");
static FLOW_STOPS: ByteSet = ByteSet::EMPTY.with(b":#\n\t,[]{}?");

impl<'a> Reader<'a> {
    /// One line of an unquoted scalar. It ends before `: `, ` #` or another of `stops`.
    fn bare(&mut self, stops: &ByteSet) -> Option<&'a str> {
        let begin = self.at;
        let first = self.byte(self.at);
        if INDICATORS.has(first)
            || (first == b'-' && INDICATORS.has(self.byte(begin + 1)))
            || (matches!(first, b'-' | b'.') && self.is_marker())
        {
            return None;
        }
        loop {
            self.at += self.bytes[self.at..].iter().take_while(|byte| !stops.has(**byte)).count();
            match self.byte(self.at) {
                b':' if !INDICATORS.has(self.byte(self.at + 1)) => self.at += 1,
                b'#' if self.byte(self.at - 1) != b' ' => self.at += 1,
                _ => return Some(self.text[begin..self.at].trim_ascii_end()),
            }
        }
    }

    /// A key and its colon.
    fn key_before(&mut self, stops: &ByteSet, may_adjoin: bool) -> Option<SmolStr> {
        let begin = self.at;
        let (key, is_quoted) = match self.byte(begin) {
            b'"' | b'\'' => (self.quoted(None)?, true),
            _ => {
                let key =
                    self.bare(stops).filter(|key| *key != "<<" && self.byte(self.at) == b':')?;
                (self.is_ascii || cause::check_plain_key(key, begin).is_ok()).then_some(())?;
                (key.into(), false)
            }
        };
        let has_colon =
            self.byte(self.at) == b':' && (self.is_blank(self.at + 1) || (is_quoted && may_adjoin));
        self.at += 1;
        (has_colon && self.at - begin <= LONGEST_KEY).then_some(key)
    }

    pub(super) fn key(&mut self) -> Option<SmolStr> {
        self.key_before(&BLOCK_STOPS, false)
    }

    pub(super) fn flow_key(&mut self) -> Option<SmolStr> {
        self.key_before(&FLOW_STOPS, true)
    }

    /// The indentation of the next line, if `at` is on a line end and that line goes on with a
    /// scalar of `parent`.
    fn continuation(&self, parent: isize) -> Option<usize> {
        let indent = (self.byte(self.at) == b'\n').then(|| self.spaces(self.at + 1))?;
        (indent as isize > parent.max(0)
            && !matches!(self.byte(self.at + 1 + indent), b'\n' | b'\t'))
        .then_some(indent)
    }

    pub(super) fn plain(&mut self, parent: isize) -> Option<Value> {
        let first = self.bare(&BLOCK_STOPS)?;
        let mut folded = String::new();
        while let Some(indent) =
            self.continuation(parent).filter(|indent| self.byte(self.at + 1 + indent) != b'#')
        {
            self.at += 1 + indent;
            folded.extend([" ", self.bare(&BLOCK_STOPS)?]);
        }
        if folded.is_empty() {
            self.resolve(first)
        } else {
            self.resolve(&(first.to_owned() + &folded))
        }
    }

    pub(super) fn flow_plain(&mut self) -> Option<Value> {
        let text = self.bare(&FLOW_STOPS)?;
        self.resolve(text)
    }

    fn resolve(&self, text: &str) -> Option<Value> {
        (self.is_ascii || cause::check_plain(text, 0).is_ok()).then(|| scalar::resolve(text))?
    }

    /// A string in single or double quotes. It may go on over lines only if it has a `parent`.
    pub(super) fn quoted(&mut self, parent: Option<isize>) -> Option<SmolStr> {
        let quote = self.byte(self.at);
        let mut text = String::new();
        let escape = if quote == b'"' { b'\\' } else { quote };
        loop {
            let begin = self.at + 1;
            self.at = begin + memchr::memchr3(quote, escape, b'\n', self.bytes.get(begin..)?)?;
            let part = &self.text[begin..self.at];
            match self.byte(self.at) {
                b'\n' => {
                    text.extend([part.trim_end_matches([' ', '\t']), " "]);
                    self.at += self.continuation(parent?)?;
                }
                b'\\' if self.byte(self.at + 1) == b'\n' => {
                    text.push_str(part);
                    self.at += 1;
                    self.at += self.continuation(parent?)?;
                }
                b'\\' => {
                    text.push_str(part);
                    text.push(self.escape()?);
                }
                b'\'' if self.byte(self.at + 1) == b'\'' => {
                    text.extend([part, "'"]);
                    self.at += 1;
                }
                _ => {
                    self.at += 1;
                    return Some(if text.is_empty() { part.into() } else { (text + part).into() });
                }
            }
        }
    }

    /// From a backslash, moves to the last character of its escape.
    fn escape(&mut self) -> Option<char> {
        self.at += 1;
        match self.byte(self.at) {
            b'n' => Some('\n'),
            b't' => Some('\t'),
            b'r' => Some('\r'),
            same @ (b'"' | b'\\' | b'/' | b' ') => Some(same as char),
            b'u' => {
                let digits = self
                    .text
                    .get(self.at + 1..self.at + 5)
                    .filter(|digits| !digits.starts_with('+'))?;
                self.at += 4;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)
            }
            _ => None,
        }
    }

    /// A `|` or `|-` block whose first line has text.
    pub(super) fn literal(&mut self, parent: isize) -> Option<String> {
        let keeps_newline = self.byte(self.at + 1) != b'-';
        self.at += if keeps_newline { 1 } else { 2 };
        let indent = self.continuation(parent)?;
        let mut text = String::new();
        self.at += 1;
        while self.at < self.bytes.len() {
            let spaces = self.spaces(self.at);
            let end = self.line_end(self.at);
            if spaces < indent && self.at + spaces < end {
                break;
            }
            text.extend([&self.text[(self.at + indent).min(end)..end], "\n"]);
            self.at = end + 1;
        }
        text.truncate(text.trim_end_matches('\n').len() + usize::from(keeps_newline));
        self.next_line().map(|()| text)
    }
}
