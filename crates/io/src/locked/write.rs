//! Changes the lock and the copies so that, wherever the process is killed, the lock names only
//! whole copies.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use opless_data::diagnostic::Diagnostic;

use super::{COPIES, Content, LOCK, Lock, Store, charts};
use crate::files::describe;
use crate::replace::{flush_folder, lock_folder, write_atomically};

/// In the folder of copies: where new ones are made, and where old ones go to be removed.
const WORK: &str = ".opless-work";

impl Store<'_> {
    /// Keeps other runs out until the result is dropped.
    pub fn exclusive(&self) -> Result<Option<fs::File>, Diagnostic> {
        lock_folder(&self.root).map_err(|error| self.files.cannot_lock(&self.root, &error))
    }

    /// Puts `copies` in place by their folders' names, then writes `lock`, then removes the copies
    /// that it lacks.
    pub fn write(
        &self,
        lock: &Lock,
        copies: &BTreeMap<String, &Content>,
    ) -> Result<(), Diagnostic> {
        let folder = self.root.join(COPIES);
        let file = self.root.join(LOCK);
        if lock.is_empty() && !folder.exists() && !file.exists() {
            return Ok(());
        }
        let failed = |path: &Path, error: io::Error| {
            Diagnostic::error(format!(
                "cannot write {}: {}",
                self.files.name(path),
                describe(&error)
            ))
        };
        if let Some(link) = [&folder, &file].into_iter().find(|path| path.is_symlink()) {
            return Err(failed(link, io::Error::other("it is a link")));
        }
        let work = folder.join(WORK);
        _ = fs::remove_dir_all(&work);
        let result = (|| {
            place(&folder, &work, copies).map_err(|error| failed(&folder, error))?;
            let text = lock.text();
            if lock.is_empty() {
                move_if_there(&file, &work.join(LOCK)).map_err(|error| failed(&file, error))?;
            } else if self.files.text(&file).ok().as_ref() != Some(&text) {
                let new = work.join(LOCK);
                write_atomically(&new, text.as_bytes())
                    .and_then(|()| fs::rename(&new, &file))
                    .map_err(|error| failed(&file, error))?;
            }
            flush_folder(&self.root);
            remove_unused(&folder, &work, lock).map_err(|error| failed(&folder, error))
        })();
        _ = fs::remove_dir_all(&work);
        // Only if it is empty.
        _ = fs::remove_dir(&folder);
        result
    }
}

fn place(folder: &Path, work: &Path, copies: &BTreeMap<String, &Content>) -> io::Result<()> {
    fs::create_dir_all(work.join("old"))?;
    for (name, content) in copies {
        for (path, text) in &content.files {
            let file = work.join(name).join(path);
            fs::create_dir_all(file.parent().unwrap_or(work))?;
            write_atomically(&file, text.as_bytes())?;
        }
    }
    for name in copies.keys() {
        move_if_there(&folder.join(name), &work.join("old").join(name))?;
        fs::rename(work.join(name), folder.join(name))?;
    }
    flush_folder(folder);
    Ok(())
}

/// What is not named as a copy is, such as a README, stays.
fn remove_unused(folder: &Path, work: &Path, lock: &Lock) -> io::Result<()> {
    for found in fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()? {
        let name = found.file_name().to_string_lossy().into_owned();
        let is_unused = if found.file_type()?.is_dir() {
            lock.entries.iter().all(|it| it.folder() != name)
        } else {
            name.ends_with(charts::ENDING) && lock.charts.iter().all(|it| it.file_name() != name)
        };
        if name.contains('@') && is_unused {
            fs::rename(found.path(), work.join("old").join(name))?;
        }
    }
    Ok(())
}

fn move_if_there(from: &Path, to: &Path) -> io::Result<()> {
    if from.symlink_metadata().is_ok() { fs::rename(from, to) } else { Ok(()) }
}
