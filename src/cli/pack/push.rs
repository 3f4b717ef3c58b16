//! `opless pack push`.

use std::path::PathBuf;

use clap::Args;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::source::Origin;
use opless_engine::pack::{Location, MANIFEST};
use opless_io::fetch;
use opless_io::locked::Content;

use super::{Connection, Console, Exit};

/// Publish a pack in an OCI registry, under its version
///
/// Lists the files: those that the pack uses, its README and its licence. Prints its address with
/// the digest, which depends on the files alone. A published version is never replaced. The login
/// is Docker's.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  opless pack push packs/app oci://registry.example.com/packs/app"
)]
pub struct Push {
    /// The pack's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Where to publish it, with no tag
    #[arg(value_name = "oci://REPOSITORY")]
    repository: String,
    #[command(flatten)]
    connection: Connection,
}

impl Push {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let files = &console.files;
        let location = Location::oci(&self.repository, Origin::NONE)?;
        let name = files.name(&self.folder);
        let (content, warnings) = Content::to_publish(&self.folder, files)?;
        console.report(warnings);
        content
            .check_names()
            .map_err(|why| Diagnostic::error(format!("cannot publish {name}: {why}")))?;
        // Compiled from what will be published and not from the folder, so a file that is left out
        // fails here.
        let pack = super::used::linked(
            content.pack(&name, &files.sources)?,
            &self.folder,
            &self.connection,
            files,
        )?;
        pack.compiled(&files.sources).map_err(Clone::clone)?;
        let (Some(version), Location::Oci { host, repository }) =
            (&pack.release.version, &location)
        else {
            let error = Diagnostic::error(format!("the pack `{}` has no version", pack.name))
                .at(pack.origin);
            return Err(error.hint(format!("add `version: 1.0.0` to its {MANIFEST}")).into());
        };
        content.paths().for_each(|path| console.say(&format!("packed {path}")));
        let push = |network: &fetch::Network| {
            fetch::push((host, repository), (&pack.name, version), &content, network)
        };
        let (address, is_new) = self.connection.with(push)?;
        console.say(&if is_new {
            format!("published {}", pack.title())
        } else {
            format!("{} is published already, with the same content", pack.title())
        });
        console.print(&format!("{address}\n"))?;
        Ok(Exit::Fine)
    }
}
