//! `opless lint`.

use std::path::PathBuf;

use clap::Args;
use opless_data::diagnostic::{self, Diagnostics, count};
use opless_io::lint::lint;
use serde_json::json;

use super::console::annotations::{Annotations, Form};
use super::{Console, Exit};

/// Check every branch of a pack's templates against its schemas, with no resource
///
/// Exits with 2 if there is an error. Fields and values that no template reads are warnings.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless lint\n  opless lint templates/webapp --strict\n  \
         opless lint builtin:kong --format json")]
pub struct Lint {
    /// A pack, a folder of packs, builtin:NAME, or a folder with an opless.yaml, for that project's
    /// own packs
    #[arg(value_name = "PACK", default_value = ".")]
    packs: Vec<String>,
    /// Make every warning an error
    #[arg(long)]
    strict: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Form,
}

impl Lint {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let (packs, mut found) = lint(&self.packs, &console.files);
        if self.strict {
            diagnostic::make_strict(&mut found);
        }
        let exit = if diagnostic::has_errors(&found) { Exit::Error } else { Exit::Fine };
        let paths = &Vec::from_iter(self.packs.iter().map(PathBuf::from));
        Annotations { command: "lint", paths, diagnostics: &found, files: Vec::new() }
            .print(self.format, console)?;
        if self.format == Form::Json {
            console.print_json(&json!({"packs": packs, "diagnostics": console.json(&found)}))?;
        } else if found.is_empty() {
            console.say(&format!("found nothing wrong in {}", count(packs.len(), "pack")));
        } else {
            console.report(found);
        }
        Ok(exit)
    }
}
