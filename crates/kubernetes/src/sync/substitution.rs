//! The syntax that Flux's `postBuild` reads in an object's text. It is a part of the shell's.

/// Flux gives the argument of each of these for a variable that is unset or empty.
const FALLBACK_OPERATORS: [&str; 5] = [":=", ":-", ":?", ":+", "="];
/// Flux fails on any other character after a variable's name.
const OPERATOR_STARTS: [char; 7] = [':', '=', ',', '^', '/', '#', '%'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Text(&'a str),
    /// `$$`, which gives `$`.
    Escape,
    Variable(Variable<'a>),
    /// From a `${` that Flux cannot read, to the end.
    Malformed(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variable<'a> {
    /// From `${` to `}`.
    pub written: &'a str,
    pub name: &'a str,
    /// What follows the name, such as `:=80`.
    pub operation: &'a str,
}

impl<'a> Variable<'a> {
    /// The one that `text`, which starts with `${`, starts with.
    fn read(text: &'a str) -> Option<Variable<'a>> {
        let written = &text[..=closing_brace(text)?];
        let inside = &written[2..written.len() - 1];
        // `${#NAME}` is the value's length.
        let inside = inside.strip_prefix('#').unwrap_or(inside);
        let end = inside.find(|c: char| !c.is_alphanumeric() && c != '_');
        let (name, operation) = inside.split_at(end.unwrap_or(inside.len()));
        let is_valid = operation.is_empty() || operation.starts_with(OPERATOR_STARTS);
        (is_valid && !name.is_empty()).then_some(Variable { written, name, operation })
    }

    /// Whether it is `${NAME}`, and no more.
    pub fn is_plain(&self) -> bool {
        self.written.len() == self.name.len() + "${}".len()
    }

    pub fn fallback(&self) -> Option<&'a str> {
        FALLBACK_OPERATORS.iter().find_map(|operator| self.operation.strip_prefix(operator))
    }

    /// Whether it states a default as Flux's manual does. The other fallbacks, such as
    /// `${DIR:?unset}` and `${1:-a}`, are far more often a script's own.
    pub fn has_stated_default(&self) -> bool {
        is_name(self.name) && (self.operation.starts_with(":=") || self.operation.starts_with('='))
    }
}

/// Whether a Kustomization can give a variable of this name.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// False if Flux leaves `text` as it is.
pub fn may_change(text: &str) -> bool {
    text.contains("${") || text.contains("$$")
}

pub fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let is_special = |at: &usize| matches!(text.as_bytes().get(at + 1), Some(b'$' | b'{'));
        let special = text.match_indices('$').map(|(at, _)| at).find(is_special);
        let (token, length) = match special.unwrap_or(text.len()) {
            0 if text.starts_with("$$") => (Token::Escape, 2),
            0 => match Variable::read(text) {
                Some(variable) => (Token::Variable(variable), variable.written.len()),
                None => (Token::Malformed(text), text.len()),
            },
            length => (Token::Text(&text[..length]), length),
        };
        tokens.push(token);
        text = &text[length..];
    }
    tokens
}

/// The place of the `}` that ends the `${` at the start of `text`. Variables may nest.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '{' if text[..at].ends_with('$') => depth += 1,
            '}' if depth == 1 => return Some(at),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}
