//! Patterns as an API server reads them: RE2's syntax, rewritten into that of the `regex` crate.

use std::fmt::Write as _;

use opless_data::pattern::Pattern;

pub fn compile(pattern: &str) -> Result<Pattern, String> {
    Pattern::new(&translate(pattern))
}

/// Parsing is far cheaper than compiling, so every pattern of a pack can be checked when it loads.
pub fn check(pattern: &str) -> Result<(), String> {
    match regex_syntax::parse(&translate(pattern)) {
        Ok(_) => Ok(()),
        Err(error) => Err(error
            .to_string()
            .lines()
            .last()
            .unwrap_or("")
            .trim_start_matches("error: ")
            .to_owned()),
    }
}

fn translate(pattern: &str) -> String {
    let mut writer = Writer { rest: pattern, out: String::new() };
    while let Some(c) = writer.next() {
        match c {
            '\\' if writer.skip("Q") => {
                let (text, rest) = writer.rest.split_once(r"\E").unwrap_or((writer.rest, ""));
                writer.rest = rest;
                text.chars().for_each(|c| writer.literal(c));
            }
            '\\' => _ = writer.escape(),
            '[' => writer.class(),
            '{' if !is_repeat(writer.rest) => writer.literal(c),
            // Nothing reads a group's name, and RE2 allows more names.
            '(' if !writer.rest.starts_with("?<=")
                && !writer.rest.starts_with("?<!")
                && (writer.skip("?P<") || writer.skip("?<")) =>
            {
                writer.rest = writer.rest.split_once('>').map_or("", |(_, rest)| rest);
                writer.out.push('(');
            }
            _ => writer.out.push(c),
        }
    }
    writer.out
}

/// Whether a `{` before `rest` starts a count. Any other is an ordinary character.
fn is_repeat(rest: &str) -> bool {
    let is_number =
        |text: &str| text.parse::<u32>().is_ok() && (text == "0" || !text.starts_with('0'));
    let (inside, after) =
        rest.split_at(rest.find(|c: char| c != ',' && !c.is_ascii_digit()).unwrap_or(rest.len()));
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    after.starts_with('}') && is_number(least) && (most.is_empty() || is_number(most))
}

struct Writer<'a> {
    rest: &'a str,
    out: String,
}

impl Writer<'_> {
    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn literal(&mut self, c: char) {
        if regex_syntax::is_meta_character(c) {
            self.out.push('\\');
        }
        self.out.push(c);
    }

    /// Writes what follows a backslash. True if that is one character, and not a class.
    fn escape(&mut self) -> bool {
        let c = self.next();
        // `\d`, `\w` and `\s` are ASCII. Here they would take all of Unicode, and compile a hundred
        // times as large.
        let class = match c {
            Some('d') => "[0-9]",
            Some('D') => "[^0-9]",
            Some('w') => "[0-9A-Za-z_]",
            Some('W') => "[^0-9A-Za-z_]",
            Some('s') => r"[\t\n\f\r ]",
            Some('S') => r"[^\t\n\f\r ]",
            Some('b') => r"(?-u:\b)",
            Some('B') => r"(?-u:\B)",
            _ => "",
        };
        self.out.push_str(class);
        let is_octal = |c: char| c.is_digit(8);
        match c {
            _ if !class.is_empty() => return false,
            Some(c) if c == '0' || (is_octal(c) && self.rest.starts_with(is_octal)) => {
                let (more, rest) = self
                    .rest
                    .split_at(self.rest.chars().take(2).take_while(|c| is_octal(*c)).count());
                self.rest = rest;
                _ = write!(
                    self.out,
                    r"\x{{{:x}}}",
                    u32::from_str_radix(&format!("{c}{more}"), 8).unwrap_or(0)
                );
            }
            Some(c @ ('p' | 'P' | 'x' | 'u')) if self.skip("{") => {
                let c = if self.skip("^") { if c == 'p' { 'P' } else { 'p' } } else { c };
                let (name, rest) = self.rest.split_at(self.rest.find('}').map_or(0, |end| end + 1));
                self.rest = rest;
                _ = write!(self.out, "\\{c}{{{name}");
                return matches!(c, 'x' | 'u');
            }
            Some(c @ ('p' | 'P' | 'x')) => {
                self.out.extend(['\\', c]);
                let more: Vec<char> =
                    (0..if c == 'x' { 2 } else { 1 }).filter_map(|_| self.next()).collect();
                self.out.extend(more);
                return c == 'x';
            }
            Some(c) if !c.is_alphanumeric() => self.literal(c),
            other => self.out.extend(['\\'].into_iter().chain(other)),
        }
        true
    }

    /// Writes what follows a `[`. In RE2 classes do not nest, and `&&`, `--` and `~~` are no
    /// operators.
    fn class(&mut self) {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let mut is_first = true;
        while !self.rest.is_empty() {
            if !std::mem::take(&mut is_first) && self.skip("]") {
                return self.out.push(']');
            }
            let name = self
                .rest
                .strip_prefix("[:")
                .map(|rest| rest.trim_start_matches(|c: char| c == '^' || c.is_ascii_lowercase()));
            if let Some(after) = name.and_then(|rest| rest.strip_prefix(":]")) {
                self.out.push_str(&self.rest[..self.rest.len() - after.len()]);
                self.rest = after;
            } else if self.member() && !self.rest.starts_with("-]") && self.skip("-") {
                self.out.push('-');
                self.member();
            }
        }
    }

    /// True if it is one character.
    fn member(&mut self) -> bool {
        match self.next() {
            Some('\\') => self.escape(),
            other => other.inspect(|c| self.literal(*c)).is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn patterns_mean_what_they_mean_to_a_server() {
        for (pattern, fits, does_not) in [
            (r"^\${[A-Z]+}$", "${AB}", "$AB"),
            (r"^[^[\]]+$", "ab", "a[b"),
            (r"^\<[a-z]+\>$", "<a>", "a"),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^a{1,2}$", "aa", "aaa"),
            (r"^[\w-.]+$", "a-.", "é"),
            (r"^[a&&b]$", "&", "c"),
            (r"^[+--]$", ",", "."),
            (r"^[]a]$", "]", "b"),
            (r"^\Qa.b\E$", "a.b", "axb"),
            (r"^\D\101\x42$", "٣AB", "3AB"),
            (r"^[[:alpha:]\p{Greek}]\p{^L}$", "α1", "ab"),
            (r"^(?P<1st>a)\b", "aé", "ab"),
        ] {
            let regex = super::compile(pattern).unwrap().regex;
            assert!(regex.is_match(fits) && !regex.is_match(does_not), "{pattern}");
        }
        assert!(
            ["(a", "[a", r"a\", "(?=a)", "(?<!a)b", r"(a)\1"]
                .iter()
                .all(|pattern| super::check(pattern).is_err())
        );
    }
}
