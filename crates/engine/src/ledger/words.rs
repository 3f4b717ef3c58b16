//! The words that a page's file is made of. `docs/formats.md` describes the lines.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use smol_str::SmolStr;

/// The first and the last line that is no comment.
pub const FORMAT: &str = "format opless.dev/v1";
pub const END: &str = "end";

/// What separates words, the items of a list, and a key from its value; and what starts a copy.
const RESERVED: &AsciiSet = &CONTROLS.add(b' ').add(b',').add(b'=').add(b'%').add(b'{');

pub fn escape(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, RESERVED).into()
}

pub fn unescape(word: &str) -> SmolStr {
    percent_decode_str(word).decode_utf8_lossy().into()
}
