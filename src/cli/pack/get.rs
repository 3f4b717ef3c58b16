//! `opless pack get` and `opless pack update`.

use std::path::PathBuf;

use clap::Args;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::pack::MANIFEST;
use opless_engine::project::Settings;
use opless_engine::project::paths::PackPath;
use opless_io::fetch;
use opless_io::files::Files;
use opless_io::load::{self, Overrides};

use super::{Connection, Console, Exit};

/// Make opless-packs/ match opless.lock, and lock the packs and charts that it lacks
///
/// Commit both: rendering reads the copies, and never the network.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless pack get")]
pub struct Get {
    /// The folder of the project, or of a pack that uses others
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

/// Move to the newest versions that the ranges allow
#[derive(Args)]
#[command(after_help = "Examples:\n  opless pack update")]
pub struct PackUpdate {
    /// The pack or chart to update, or helm for the version of Helm [default: all]
    name: Option<String>,
    #[command(flatten)]
    get: Get,
}

impl Get {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        self.sync(fetch::UpdateScope::Nothing, console)
    }

    fn sync(&self, update: fetch::UpdateScope, console: &Console) -> Result<Exit, Diagnostics> {
        let lists = self.lists(&console.files)?;
        let changes =
            self.connection.with(|network| fetch::sync(&lists, update, network, &console.files))?;
        for change in &changes {
            console.say(change);
        }
        if changes.is_empty() {
            console.say("the copies of the packs are up to date");
        }
        Ok(Exit::Fine)
    }

    /// The settings of each cluster.
    fn lists(&self, files: &Files) -> Result<Vec<Settings>, Diagnostics> {
        let folder = &self.project;
        files.real(folder).map_err(|why| files.cannot_read(folder, &why))?;
        let mut settings =
            load::settings(std::slice::from_ref(folder), &Overrides::default(), files)?;
        if settings.root.is_none() {
            if !folder.join(MANIFEST).exists() {
                let error = Diagnostic::error(format!(
                    "{} holds no opless.yaml and no {MANIFEST}",
                    files.name(folder)
                ));
                return Err(error
                    .hint("run this in the project's folder, or name it with `--project`")
                    .into());
            }
            let pack = load::local_packs(&PackPath::Folder(folder.clone().into()), files)?.pop();
            let used = pack
                .map(|pack| load::Used::by(&pack, folder, false, files))
                .transpose()?
                .unwrap_or_default();
            if let Some(project) = &used.project {
                let error = Diagnostic::error(format!(
                    "the project above supplies the packs that {} uses",
                    files.name(folder)
                ));
                return Err(error
                    .hint(format!("run this with `--project {}`", files.name(project)))
                    .into());
            }
            settings = used.settings(folder);
        }
        let lists = settings.pack_lists();
        if lists.is_empty() {
            Ok(vec![settings])
        } else {
            lists.keys().map(|parts| settings.with_packs_of(parts)).collect()
        }
    }
}

impl PackUpdate {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        self.get.sync(
            self.name.as_deref().map_or(fetch::UpdateScope::All, fetch::UpdateScope::Named),
            console,
        )
    }
}
