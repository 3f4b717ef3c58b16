//! Measures an expression before it is parsed: the parser, and all that walks its result, recurse
//! on its depth.

use std::sync::LazyLock;

use opless_data::limits;
use regex::Regex;

/// Whether `expression` stays well within the stack.
pub fn is_modest(expression: &str) -> bool {
    static TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let strings = ["'''", "\"\"\"", "'", "\""]
            .map(|mark| format!(r"[rR][bB]?{mark}.*?{mark}|{mark}(\\.|[^\\])*?{mark}"));
        Regex::new(&format!(r"(?s)//[^\n]*|{}", strings.join("|"))).ok()
    });
    // What stands in strings and comments does not count, but few expressions are long enough for
    // that to matter.
    let is_short = expression.len() <= 1000 && fits(expression);
    is_short || TEXT.as_ref().is_some_and(|text| fits(&text.replace_all(expression, "")))
}

/// What has been read inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// Operators since the last `&&`, `||` or `,`.
    chain: usize,
    longest: usize,
    /// Each `?` nests all that follows it, up to the next `,`.
    conditions: usize,
}

fn fits(code: &str) -> bool {
    let mut here = Level::default();
    let mut outside = Vec::new();
    let mut depth = 0;
    let mut previous = ' ';
    let mut word = 0;
    code.char_indices().all(|(at, c)| {
        if !c.is_ascii_alphabetic() {
            here.chain += usize::from(&code[word..at] == "in");
            word = at + c.len_utf8();
        }
        match c {
            '(' | '[' | '{' => {
                outside.push(std::mem::take(&mut here));
                depth += 1;
            }
            ')' | ']' | '}' => {
                depth -= here.conditions + usize::from(!outside.is_empty());
                let inner = std::mem::replace(&mut here, outside.pop().unwrap_or_default());
                // Round brackets add a level only by nesting, which `depth` counts.
                here.chain = here.chain.max(inner.longest) + usize::from(c != ')');
            }
            ',' => {
                depth -= std::mem::take(&mut here.conditions);
                here.chain = 0;
            }
            '&' | '|' => here.chain = 0,
            '?' if !matches!(previous, '.' | '[' | '{' | ',') => {
                (here.conditions, here.chain) = (here.conditions + 1, 0);
                depth += 1;
            }
            '=' if matches!(previous, '=' | '!' | '<' | '>') => {}
            _ => here.chain += usize::from("+-*/%<>=!.".contains(c)),
        }
        previous = if c.is_whitespace() { previous } else { c };
        here.longest = here.longest.max(here.chain);
        here.chain <= limits::CEL_OPERATORS && depth <= limits::CEL_NESTING
    })
}
