//! Names the mistake behind a YAML error: a parser's own words rarely mention the tab or the merge
//! conflict.

use super::events::SyntaxError;

const CURLY_OPENING: [char; 4] = ['\u{201C}', '\u{2018}', '\u{201E}', '\u{201D}'];
const CURLY_CLOSING: [char; 3] = ['\u{201D}', '\u{2019}', '\u{201C}'];

/// A space that YAML takes for text, as word processors and web pages make them.
fn is_odd_space(c: char) -> bool {
    matches!(c, '\u{A0}' | '\u{2007}' | '\u{202F}' | '\u{200B}' | '\u{3000}' | '\u{FEFF}')
}

fn odd_space(offset: usize) -> SyntaxError {
    SyntaxError::new(
        offset,
        "there is a no-break or invisible space here, which YAML reads as text",
    )
    .hint("replace it with an ordinary space; quote the value if it is meant")
}

fn curly_quotes(offset: usize) -> SyntaxError {
    SyntaxError::new(offset, "these are curly quotes, which YAML reads as part of the text")
        .hint("use straight quotes (\"); to keep the curly ones, put straight ones around them")
}

/// Refuses an unquoted scalar that is valid YAML but surely a mistake, since it would reach the
/// cluster unnoticed.
pub fn check_plain(text: &str, offset: usize) -> Result<(), SyntaxError> {
    if text.is_ascii() {
        Ok(())
    } else if text.starts_with(is_odd_space)
        || text.ends_with(is_odd_space)
        || text.contains(":\u{A0}")
        || text.starts_with("-\u{A0}")
    {
        Err(odd_space(offset + text.find(is_odd_space).unwrap_or(0)))
    } else if text.starts_with(CURLY_OPENING) && text.ends_with(CURLY_CLOSING) {
        Err(curly_quotes(offset))
    } else {
        Ok(())
    }
}

pub fn check_plain_key(key: &str, offset: usize) -> Result<(), SyntaxError> {
    if key.starts_with(CURLY_OPENING) {
        Err(curly_quotes(offset))
    } else {
        check_plain(key, offset)
    }
}

pub fn bad_key(offset: usize) -> SyntaxError {
    SyntaxError::new(offset, "a key must be a string or a number")
        .hint("a value that starts with `{{` must be quoted; resources are not templates")
}

/// The parser's message, without any of the input that it quotes, which could be part of a secret.
pub fn reword(info: &str) -> &str {
    match info {
        _ if info.contains("mapping values are not allowed") => {
            "a `: ` cannot stand here; check the indentation, or quote the value"
        }
        _ if info.contains("unknown anchor") => {
            "no anchor has this alias's name; quote a value that starts with `*`"
        }
        _ if info.contains("unexpected character") => {
            "a value cannot start with or hold this character unless it is quoted"
        }
        _ => info,
    }
}

/// Whether git starts or ends a merge conflict with `line`.
pub fn is_conflict_marker(line: &str) -> bool {
    line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ")
}

/// `error`, or the mistake on or just before its line that explains it.
pub fn explain(text: &str, error: SyntaxError) -> SyntaxError {
    let lines = || {
        text.split_inclusive('\n')
            .scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len()), line)))
    };
    if let Some((offset, _)) = lines().find(|(_, line)| is_conflict_marker(line)) {
        return SyntaxError::new(offset, "this is a merge conflict marker")
            .hint("finish the merge: keep one side, and delete the marker lines");
    }
    let Some(info) = &error.info else { return error };
    if let Some((offset, _)) = lines().find(|(_, line)| line.starts_with("```")) {
        return SyntaxError::new(offset, "this is a Markdown code fence")
            .hint("delete it, and the one that closes it");
    }
    let (before, rest) = text.split_at(text.floor_char_boundary(error.offset));
    if before.trim_end().ends_with('}')
        && rest.starts_with('{')
        && text.trim_start().starts_with('{')
    {
        return SyntaxError::new(error.offset, "a second JSON object starts here")
            .hint("put a line with `---` between the two, or make them the `items` of a `List`");
    }
    // The parser blames the value that a line with a tab seems to continue.
    let is_after =
        |(offset, line): &(usize, &str)| *offset > error.offset && !line.trim().is_empty();
    let next = if info.contains("found a tab") { lines().find(is_after) } else { None };
    let mut near = std::collections::VecDeque::new();
    for line in lines().take_while(|(offset, _)| *offset <= error.offset) {
        near.push_front(line);
        near.truncate(2);
    }
    for (offset, line) in near.into_iter().chain(next) {
        let indent = &line[..line.len() - line.trim_start_matches([' ', '\t', '-']).len()];
        if let Some(at) = indent.find('\t') {
            return SyntaxError::new(offset + at, "this line is indented with a tab")
                .hint("YAML takes only spaces for indentation");
        } else if let Some(at) = line.find(is_odd_space) {
            return odd_space(offset + at);
        } else if let Some(at) = line.find(CURLY_OPENING) {
            return curly_quotes(offset + at);
        } else if line.trim_start().starts_with("{{") {
            return error.hint(
                "this looks like a Helm template; resources are plain YAML, and templates \
                     belong in a pack",
            );
        }
    }
    error
}
