//! `opless pack get` and `opless pack update`.

use std::path::PathBuf;

use clap::Args;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::pack::MANIFEST;
use opless_engine::project::paths::PackPath;
use opless_engine::project::{Settings, UnitId};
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
    /// Change only this unit's lock and copies, which lie in its folder
    #[arg(long, value_name = "NAME")]
    unit: Option<String>,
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
        let files = &console.files;
        let settings = self.settings(files)?;
        let units = self.units(&settings)?;
        let changes = self
            .connection
            .with(|network| fetch::sync(&settings, &units, update, network, files))?;
        for change in &changes {
            console.say(change);
        }
        if changes.is_empty() {
            console.say("the copies of the packs are up to date");
        }
        Ok(Exit::Fine)
    }

    /// Those whose locks are to change, with the root first.
    fn units(&self, settings: &Settings) -> Result<Vec<UnitId>, Diagnostics> {
        let mut units = Vec::from_iter(settings.units.iter().map(|(id, _)| id));
        if let Some(name) = &self.unit {
            settings.units.find(name).ok_or_else(|| settings.units.unknown(name))?;
            units = vec![settings.units.id(name)];
        }
        // A unit that cannot be read may list packs, whose copies must stay.
        let parts = settings.parts.iter().filter(|part| units.contains(&part.unit));
        let errors: Diagnostics = parts.flat_map(|part| part.errors.clone()).collect();
        if self.unit.is_none() {
            units.insert(0, UnitId::ROOT);
        }
        if errors.is_empty() { Ok(units) } else { Err(errors) }
    }

    fn settings(&self, files: &Files) -> Result<Settings, Diagnostics> {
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
        Ok(load::with_units(settings, files))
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
