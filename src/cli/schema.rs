//! `opless schema`.

use clap::Args;
use opless_analysis::catalog::{self, export};
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::yaml;
use opless_engine::formats;

use super::kinds::Packs;
use super::{Console, Exit};

/// Print a JSON Schema for editors, or a CRD
#[derive(Args)]
#[command(after_help = "Examples:\n  opless schema WebApp > .webapp.schema.json\n  \
         opless schema Project\n  opless schema WebApp --crd")]
pub struct SchemaCommand {
    /// A kind, as KIND or KIND.GROUP, or a pack; or Project, Pack, Snapshot or Case [default: every
    /// pack's kinds]
    kind: Option<String>,
    /// Print a CustomResourceDefinition for each kind, as YAML
    #[arg(long)]
    crd: bool,
    #[command(flatten)]
    packs: Packs,
}

impl SchemaCommand {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let name = self.kind.as_deref();
        let is_named = |kind: &str| name.is_some_and(|name| name.eq_ignore_ascii_case(kind));
        if let Some(format) = formats::ALL.iter().find(|format| is_named(format.kind)) {
            if self.crd {
                let error = Diagnostic::error(format!(
                    "a {} is one of opless's own files, and has no CRD",
                    format.kind
                ));
                return Err(error
                    .hint("leave out `--crd`; for a pack's kind of that name, write KIND.GROUP")
                    .into());
            }
            let schema = self.of_format(format, console);
            console.print_json(&schema)?;
            return Ok(Exit::Fine);
        }
        let sources = &console.files.sources;
        let packs = self.packs.load(&console.files)?;
        let kinds = catalog::select(&packs, sources, name)?;
        if kinds.is_empty() {
            return Err(Diagnostic::error("the project has no packs")
                .hint("name one with `--packs`")
                .into());
        } else if self.crd {
            let text =
                |entries| format!("---\n{}", yaml::to_string(&export::crd(entries, sources)));
            let each = kinds.chunk_by(|a, b| {
                (&a.stated.group, &a.stated.kind) == (&b.stated.group, &b.stated.kind)
            });
            console.print(&each.map(text).collect::<String>())?;
        } else {
            console.print_json(&export::of_kinds(&kinds, name.is_none()))?;
        }
        Ok(Exit::Fine)
    }

    fn of_format(&self, format: &formats::Format, console: &Console) -> serde_json::Value {
        if format.kind != formats::PROJECT.kind {
            return export::of_format(format);
        }
        match self.packs.with_versions(&console.files) {
            Ok((settings, packs)) => export::of_project(&settings, &packs),
            // This does not fail, since the schema is how an editor helps to fix a broken project.
            Err(_) => {
                let note = Diagnostic::note(
                    "the project has errors, so the schema lacks the values of its packs",
                );
                console.report(note.hint("`opless kinds` shows them").into());
                export::of_format(format)
            }
        }
    }
}
