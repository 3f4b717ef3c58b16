//! Standard output and standard error. A reader that goes away is no error, and never a panic.

pub mod annotations;
mod inert;

use std::io::{self, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use opless_data::diagnostic::{self, Diagnostic, Diagnostics};
use opless_io::files::{Files, describe};

use self::inert::Inert;

#[derive(Default)]
pub struct Console {
    /// Reads relative to the working directory. Its sources are those that reports quote.
    pub files: Files,
}

/// Whether `stream` takes colour: by default a terminal does, and `NO_COLOR` and its kind can say
/// otherwise.
pub fn has_colour(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

impl Console {
    /// Shows diagnostics on stderr.
    pub fn report(&self, mut diagnostics: Diagnostics) {
        diagnostic::tidy(&mut diagnostics, &self.files.sources);
        let text = diagnostic::text(&diagnostics, &self.files.sources, has_colour(&io::stderr()));
        if !text.is_empty() {
            self.say(text.trim_end());
        }
    }

    /// A line on stderr.
    pub fn say(&self, line: &str) {
        let mut out = Inert::new(io::BufWriter::new(io::stderr().lock()));
        _ = writeln!(out, "{line}").and_then(|()| out.flush());
    }

    /// Lets `work` write to stdout, byte for byte. It is for manifests.
    pub fn write(
        &self,
        work: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        let mut out = io::BufWriter::new(io::stdout().lock());
        match work(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Diagnostic::error(
                format!("cannot write to standard output: {}", describe(&error)),
            )),
            _ => Ok(()),
        }
    }

    /// Lets `work` write a report to stdout, which may quote the user's text.
    pub fn write_report(
        &self,
        work: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        self.write(|out| {
            let mut out = Inert::new(out);
            work(&mut out)?;
            out.flush()
        })
    }

    pub fn print(&self, text: &str) -> Result<(), Diagnostic> {
        self.write_report(|out| out.write_all(text.as_bytes()))
    }

    pub fn print_json(&self, json: &impl serde::Serialize) -> Result<(), Diagnostic> {
        self.write_report(|out| {
            serde_json::to_writer_pretty(&mut *out, json)?;
            writeln!(out)
        })
    }

    /// Diagnostics as a JSON list.
    pub fn json(&self, diagnostics: &[Diagnostic]) -> serde_json::Value {
        let mut diagnostics = diagnostics.to_vec();
        diagnostic::tidy(&mut diagnostics, &self.files.sources);
        diagnostics
            .iter()
            .map(|diagnostic| diagnostic::json(diagnostic, &self.files.sources))
            .collect()
    }
}
