//! `opless kinds`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use opless_analysis::catalog::{self, listing};
use opless_data::diagnostic::Diagnostics;
use opless_engine::pack::Pack;
use opless_engine::project::Settings;
use opless_io::files::Files;
use opless_io::load::{self, Overrides, project_file};

use super::{Console, Exit, Format};

/// List packs, with their kinds, fields and values
///
/// The fields of a built-in pack are listed if it or one of its kinds is named, and always in JSON.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless kinds\n  opless kinds WebApp --format json\n  \
         opless kinds --packs builtin:kong kong")]
pub struct Kinds {
    /// A kind, as KIND or KIND.GROUP, or a pack, or a project's folder [default: all]
    name: Option<String>,
    /// The form of the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    packs: Packs,
}

/// The flags of the commands that need a project's packs, and none of its resources.
#[derive(Args)]
pub struct Packs {
    /// The folder whose opless.yaml names the packs
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// A pack, a folder of packs, or builtin:NAME; repeatable [default: the project's `packs`, or
    /// every built-in pack]
    #[arg(long, value_name = "PACK")]
    packs: Vec<String>,
}

impl Packs {
    /// Of a pack that a fleet has in several versions, it has the newest.
    pub(super) fn load(&self, files: &Files) -> Result<Vec<Arc<Pack>>, Diagnostics> {
        let (_, mut packs) = self.with_versions(files)?;
        packs.dedup_by(|older, newest| older.name == newest.name);
        Ok(packs)
    }

    /// The project's settings, and the packs of every cluster, by name and then newest first.
    pub(super) fn with_versions(
        &self,
        files: &Files,
    ) -> Result<(Settings, Vec<Arc<Pack>>), Diagnostics> {
        files.real(&self.project).map_err(|why| files.cannot_read(&self.project, &why))?;
        let overrides = Overrides { packs: self.packs.clone(), ..Overrides::default() };
        let settings = load::settings(std::slice::from_ref(&self.project), &overrides, files)?;
        let mut packs = load::packs_to_describe(&settings, files)?;
        for parts in settings.pack_lists().keys() {
            packs.extend(load::packs_without_values(&settings.with_packs_of(parts)?, files)?);
        }
        packs.sort_by(|a, b| (&a.name, &b.release.version).cmp(&(&b.name, &a.release.version)));
        packs.dedup_by(|a, b| {
            (&a.name, &a.release.version, &a.defaults) == (&b.name, &b.release.version, &b.defaults)
        });
        Ok((settings, packs.into_iter().map(Arc::new).collect()))
    }
}

impl Kinds {
    pub(super) fn run(mut self, console: &Console) -> Result<Exit, Diagnostics> {
        if let Some(folder) =
            self.name.take_if(|name| name == "." || project_file(Path::new(name)).is_some())
        {
            self.packs.project = folder.into();
        }
        let sources = &console.files.sources;
        let packs = self.packs.load(&console.files)?;
        let kinds = catalog::select(&packs, sources, self.name.as_deref())?;
        if self.format == Format::Json {
            console.print_json(&listing::json(&kinds, sources))?;
            return Ok(Exit::Fine);
        }
        console.print(&listing::text(&kinds, sources, |pack| {
            self.name.is_some() || !pack.is_builtin
        }))?;
        if self.name.is_none() && kinds.iter().any(|kind| kind.pack.is_builtin) {
            console.say("`opless kinds KIND` lists the fields of a built-in kind");
        }
        Ok(Exit::Fine)
    }
}
