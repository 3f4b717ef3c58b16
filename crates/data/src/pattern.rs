//! Regular expressions, for schemas and templates alike, with a bound on their size and a measure
//! of their cost.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use crate::limits;

#[derive(Clone, Debug)]
pub struct Pattern {
    pub regex: Regex,
    parts: u64,
}

impl Pattern {
    /// The error is one line that says why `text` is no pattern, or too large a one.
    pub fn new(text: &str) -> Result<Pattern, String> {
        let parts = parts(&regex_syntax::parse(text).map_err(reason)?);
        Ok(Pattern {
            regex: RegexBuilder::new(text)
                .size_limit(limits::REGEX_BYTES)
                .build()
                .map_err(reason)?,
            parts,
        })
    }

    /// The most that one search of `text` can cost: every part of the pattern may be live at every
    /// byte.
    pub fn cost(&self, text: &str) -> u64 {
        self.parts.saturating_mul(text.len() as u64)
    }
}

fn reason(error: impl ToString) -> String {
    error.to_string().lines().last().unwrap_or("").trim_start_matches("error: ").to_owned()
}

fn parts(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len() as u64,
        HirKind::Repetition(repeat) => {
            parts(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1).into())
        }
        kind => kind.subs().iter().map(parts).fold(1, u64::saturating_add),
    }
}
