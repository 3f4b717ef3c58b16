//! Picks the text that a message shows of a source, and withholds it wherever it could hold a
//! secret.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::passwords::Passwords;
use crate::source::{Role, Source};

/// Characters shown on either side of the mark, on a long line.
const WINDOW: usize = 100;

/// Part of one line, and the bytes of it to underline.
pub struct Excerpt<'a> {
    pub text: &'a str,
    pub mark: Range<usize>,
    /// Whether `text` starts where the line does.
    pub whole: bool,
}

/// The excerpt at `offset`, or `None` if it must not be shown.
pub fn excerpt<'a>(
    source: &'a Source,
    offset: usize,
    passwords: &Passwords,
) -> Option<Excerpt<'a>> {
    let text: &str = &source.text;
    let offset = text.floor_char_boundary(offset);
    let line = source.line_range(offset);
    if source.has_secret_in(&line)
        || passwords.is_in(&text[line.clone()])
        || (source.role != Role::Template && has_login(&text[line.clone()]))
        || (source.role != Role::Template && may_hold_secret(text, offset))
    {
        return None;
    }
    let start = text.floor_char_boundary(offset.saturating_sub(WINDOW)).max(line.start);
    let end = text.floor_char_boundary(offset + 2 * WINDOW).min(line.end);
    let mark = offset - start..offset - start + token_length(&text[offset..end]);
    Some(Excerpt { text: &text[start..end], mark, whole: start == line.start })
}

/// Whether `line` has `USER:PASSWORD@`, other than in an image's name.
fn has_login(line: &str) -> bool {
    line.match_indices('@').any(|(at, _)| {
        let word = line[..at].rsplit([' ', '/', '@']).next().unwrap_or("");
        word.contains(':') && !line[at..].starts_with("@sha256:")
    })
}

/// What a text says about itself. A document with a syntax error has no tree, so it is judged by
/// these alone.
struct Signs {
    /// A password or a key, in an object of any kind.
    credential: Regex,
    /// `kind: Secret` anywhere, however it is mangled.
    secret: Regex,
    config_map: Regex,
    data: Regex,
}

static SIGNS: LazyLock<Option<Signs>> = LazyLock::new(|| {
    let credential = [
        r"(?-u:\b)stringData(?-u:\b)",
        r#"(?i-u:password|token|private_?key|key-data|\bcontent)["']?[ \t]*:[ \t]*([|>]|[^ \t\n{][^ \t\n]{5})"#,
        "PRIVATE KEY",
    ];
    Some(Signs {
        credential: Regex::new(&credential.join("|")).ok()?,
        secret: Regex::new(r"(?i-u:kind)[^a-zA-Z]{0,16}(str )?(?i-u:secrets?)(List)?(?-u:\b)")
            .ok()?,
        config_map: Regex::new(r#"kind[\\"']*: *[\\"']*ConfigMap"#).ok()?,
        data: Regex::new(r#"(?-u:\b)data[\\"' ]*:"#).ok()?,
    })
});

/// Whether the object around `offset` may be a Secret, be part of one, or hold a credential.
fn may_hold_secret(text: &str, offset: usize) -> bool {
    let Some(signs) = &*SIGNS else { return true };
    // Not the first line of a key that was pasted without its indentation.
    let is_separator = |rest: &str| rest[3..].chars().next().is_none_or(char::is_whitespace);
    let (document, offset) = section(text, offset, "\n---", is_separator);
    let is_list = document.starts_with("items:") || document.contains("\nitems:");
    let object = if is_list { section(document, offset, "\n- ", |_| true).0 } else { document };
    let own_keys = || {
        let lines = object.lines();
        lines.filter_map(|line| {
            if is_list { line.strip_prefix("- ").or(line.strip_prefix("  ")) } else { Some(line) }
        })
    };
    let is_plain = |kind: &&str| {
        kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !kind.ends_with("List")
    };
    let kinds: Vec<&str> =
        own_keys().filter_map(|line| line.strip_prefix("kind: ")).map(str::trim_end).collect();
    if signs.credential.is_match(object) {
        return true;
    }
    match kinds[..] {
        [kind] if is_plain(&kind) && super::nearest(kind, ["Secret"]).is_none() => {
            // A reference to a Secret has no data.
            (signs.secret.is_match(object) && signs.data.is_match(object))
                || (kind != "ConfigMap" && own_keys().any(|line| line.starts_with("data:")))
        }
        [kind] if is_plain(&kind) => true,
        // A stray `---` may have cut it from its kind, which could be anywhere in the file.
        _ => {
            signs.secret.is_match(text)
                || signs.data.find_iter(object).count() > signs.config_map.find_iter(object).count()
        }
    }
}

/// The part of `text` around `offset`, between two lines that start with `mark` and pass `test`;
/// and the offset in it.
fn section<'a>(
    text: &'a str,
    offset: usize,
    mark: &str,
    test: impl Fn(&str) -> bool,
) -> (&'a str, usize) {
    let starts = text.match_indices(mark).map(|(at, _)| at + 1).filter(|at| test(&text[*at..]));
    let mut start = 0;
    let mut end = text.len();
    for at in starts {
        if at > offset {
            end = at;
            break;
        }
        start = at;
    }
    (&text[start..end], offset - start)
}

/// The length of the template expression, quoted string, key or plain value that `rest` starts
/// with.
fn token_length(rest: &str) -> usize {
    let closing = [("{{", "}}"), ("{%", "%}"), ("\"", "\""), ("'", "'")]
        .into_iter()
        .find(|(open, _)| rest.starts_with(open));
    if let Some((open, close)) = closing {
        return rest[open.len()..]
            .find(close)
            .map_or(rest.len(), |at| open.len() + at + close.len());
    }
    let ends = [": ", " #", ", ", " }}", " %}", "}", "]", "("]
        .iter()
        .filter_map(|end| rest.find(end))
        .filter(|at| *at > 0);
    rest[..ends.min().unwrap_or(rest.len())].trim_end().trim_end_matches(':').len()
}
