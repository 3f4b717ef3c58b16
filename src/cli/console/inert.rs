//! Keeps a CI runner from taking a line of a message or a report for one of its commands.

use std::io::{self, Write};

/// Passes on each line once it is whole, with an escape in what could be a command. Valid JSON
/// keeps its meaning.
pub struct Inert<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> Inert<W> {
    pub fn new(out: W) -> Inert<W> {
        Inert { out, line: Vec::new() }
    }

    fn pass_line(&mut self) -> io::Result<()> {
        let line = std::mem::take(&mut self.line);
        self.out.write_all(escaped(&String::from_utf8_lossy(&line)).as_bytes())
    }
}

impl<W: Write> Write for Inert<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for part in bytes.split_inclusive(ends_line) {
            self.line.extend(part);
            if part.last().is_some_and(ends_line) {
                self.pass_line()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_line()?;
        self.out.flush()
    }
}

/// GitHub's runner obeys `::NAME::` after any blanks, and `##[NAME]` anywhere in a line.
fn escaped(line: &str) -> String {
    let mut line = line.replace("##[", r"##\u005b");
    let text = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    if text.strip_prefix("::").is_some_and(|rest| rest.contains("::")) {
        line.insert(line.len() - text.len(), '\\');
    }
    line
}
