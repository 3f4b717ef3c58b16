//! `opless pack diff`.

use std::path::Path;

use clap::Args;
use opless_analysis::breaking::{self, Break};
use opless_data::diagnostic::{Diagnostic, Diagnostics, count, quote};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::pack::{Location, Pack, release};
use opless_engine::project::paths::PackPath;
use opless_io::fetch::Fetcher;
use opless_io::files::Files;
use opless_io::load;
use serde_json::json;

use super::{Connection, Console, Exit};
use crate::cli::Format;

/// List the changes between two versions of a pack that would break a resource or a value
///
/// Exits with 1 if there is one and the major version is the same.
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    opless pack diff oci://registry.example.com/packs/app:1.4.0 packs/app")]
pub struct PackDiff {
    /// A pack's folder, builtin:NAME, or oci://REPOSITORY:VERSION
    old: String,
    /// The same, for the new version
    new: String,
    /// The form of the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

impl PackDiff {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let open = |text: &String, other: &String| {
            let folder = Path::new(if Path::new(text).is_dir() { text } else { other });
            super::used::linked(
                self.open(text, &console.files)?,
                folder,
                &self.connection,
                &console.files,
            )
        };
        let old = open(&self.old, &self.new)?;
        let new = open(&self.new, &self.old)?;
        let breaks = breaking::between(&old, &new, &console.files.sources)?;
        let majors = old.release.version.as_ref().zip(new.release.version.as_ref());
        let is_fine = breaks.is_empty() || majors.is_some_and(|(old, new)| old.major != new.major);
        if self.format == Format::Json {
            let side = |pack: &Pack| {
                let version = pack.release.version.as_ref().map(ToString::to_string);
                json!({"name": *pack.name, "version": version})
            };
            let each =
                |it: &Break| json!({"subject": it.subject, "field": it.field, "change": it.change});
            let breaks: Vec<_> = breaks.iter().map(each).collect();
            console.print_json(&json!({"old": side(&old), "new": side(&new), "breaks": breaks}))?;
        } else {
            let line = |Break { subject, field, change }: &Break| {
                if field.is_empty() {
                    format!("{subject} {change}\n")
                } else {
                    format!("{subject}: `{field}` {change}\n")
                }
            };
            console.print(&breaks.iter().map(line).collect::<String>())?;
        }
        let advice = if is_fine { "" } else { ": raise the major version, or undo the change" };
        console.say(&format!(
            "{} from {} to {}{advice}",
            count(breaks.len(), "breaking change"),
            old.title(),
            new.title()
        ));
        Ok(if is_fine { Exit::Fine } else { Exit::Differences })
    }

    fn open(&self, text: &str, files: &Files) -> Result<Pack, Diagnostics> {
        let Some(address) = text.strip_prefix("oci://") else {
            let packs =
                load::local_packs(&PackPath::parse(text, Path::new(""), Origin::NONE), files)?;
            let several = || {
                Diagnostic::error(format!("{} holds several packs", quote(text)))
                    .hint("name one")
                    .into()
            };
            return <[Pack; 1]>::try_from(packs).map(|[pack]| pack).map_err(|_| several());
        };
        let Some((repository, tag)) =
            address.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'))
        else {
            let error = Diagnostic::error(format!(
                "name a version of {}",
                Location::oci(address, Origin::NONE)?
            ));
            return Err(error.hint("end the address with it, as in `:1.4.0`").into());
        };
        let location = Location::oci(repository, Origin::NONE)?;
        let version = release::version(&Node::string(tag.replace('_', "+"), Origin::NONE))?;
        let content = self
            .connection
            .with(|network| Fetcher::new(network, Path::new(".")).get(&location, &version))?;
        content.pack(&format!("{location}@{version}"), &files.sources)
    }
}
