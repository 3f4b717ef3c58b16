//! `opless.lock` and `opless-packs/`: the committed copies of published packs and charts.
//! Nothing here uses the network.
//!
//! A unit has both in its own folder, for what its own files list. So two teams share neither.

mod charts;
mod common;
mod content;
mod lock;
mod publish;
mod write;

use std::path::{Path, PathBuf};

pub use charts::LockedChart;
pub use common::CommonPacks;
pub(crate) use content::is_published;
pub use content::{Content, sha256};
pub use lock::{Lock, LockEntry};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::pack::{Pack, Pick, Remote};
use opless_engine::project::{Settings, UnitId};
use smol_str::SmolStr;

use crate::files::Files;

pub const LOCK: &str = "opless.lock";
pub const COPIES: &str = "opless-packs";

/// The lock and the copies of a project, or of one of its units.
pub struct Store<'a> {
    files: &'a Files,
    /// The folder that holds both.
    pub root: PathBuf,
    project: PathBuf,
    unit: Option<SmolStr>,
}

impl<'a> Store<'a> {
    pub fn of(settings: &Settings, files: &'a Files) -> Store<'a> {
        Store::of_unit(settings, settings.unit_of_packs, files)
    }

    pub fn of_unit(settings: &Settings, unit: UnitId, files: &'a Files) -> Store<'a> {
        let project = settings.lock_folder.as_ref().unwrap_or(&files.base).join(".");
        let unit = settings.units.get(unit);
        let root = unit.map_or(project.clone(), |unit| project.join(&unit.folder));
        Store { files, root, project, unit: unit.map(|unit| unit.name.clone()) }
    }

    /// With no file, the lock is empty.
    pub fn lock(&self) -> Result<Lock, Diagnostics> {
        let path = self.root.join(LOCK);
        if path.symlink_metadata().is_ok() {
            Lock::read(&path, self.files)
        } else {
            Ok(Lock::default())
        }
    }

    fn folder(&self, entry: &LockEntry) -> PathBuf {
        self.root.join(COPIES).join(entry.folder())
    }

    /// The command that fetches the packs, from where the user is.
    fn get_command(&self) -> String {
        let mut command = "opless pack get".to_owned();
        if self.files.real(&self.project) != self.files.real(&self.files.base) {
            command += &format!(" --project {}", self.files.name(&self.project));
        }
        command.extend(self.unit.iter().map(|unit| format!(" --unit {unit}")));
        command
    }

    fn not_locked(&self, pick: &Pick, place: &dyn std::fmt::Display) -> Diagnostic {
        Diagnostic::error(format!("{LOCK} has no version for {pick} of {place}"))
            .hint(format!("run `{}`, and commit {LOCK} and {COPIES}/", self.get_command()))
    }

    /// The files of the entry's copy, if they are those that it records.
    pub fn copy(&self, entry: &LockEntry) -> Result<Content, Diagnostic> {
        let folder = self.folder(entry);
        let name = self.files.name(&folder);
        if let Err(why) = self.files.real(&folder) {
            let error = Diagnostic::error(format!(
                "the copy of {} is missing: {name}: {why}",
                entry.title()
            ));
            return Err(error
                .at(entry.origin)
                .hint(format!("run `{}`, and commit {COPIES}/", self.get_command())));
        }
        let restore = "`opless pack get` restores the copy";
        let content = Content::read(&folder, self.files).map_err(|error| error.hint(restore))?;
        if content.digest() != entry.digest {
            return Err(Diagnostic::error(format!("{name} differs from what {LOCK} records"))
                .at(entry.origin)
                .hint(format!(
                    "{restore}; keep formatters away from it, and let git ignore none of its \
                     files"
                ))
                .hint(
                    "to change the pack, use values and patches, or copy it to a folder that \
                     `packs` names",
                ));
        }
        Ok(content)
    }

    /// The pack that `remote` stands for. It is made of the very text that was checked.
    pub fn open(&self, lock: &Lock, remote: &Remote) -> Result<Pack, Diagnostics> {
        let not_locked = || self.not_locked(&remote.pick, &remote.location).at(remote.origin);
        let entry = lock.find(remote).ok_or_else(not_locked)?;
        let mut pack =
            self.copy(entry)?.pack(&self.files.name(&self.folder(entry)), &self.files.sources)?;
        // A tag in git may be all that states the version.
        pack.release.version = pack.release.version.take().or_else(|| entry.version.clone());
        Ok(pack)
    }
}

/// Whether `folder` holds a project's copies, which are neither resources nor files of a pack
/// around them.
pub fn holds_copies(folder: &Path) -> bool {
    folder.ends_with(COPIES)
}
