//! Replaces files so that each is whole at every moment.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// How the name of a file that is being written starts. It does not end in `.yaml`, so no sync tool
/// reads it.
pub const TEMPORARY: &str = ".opless-tmp-";

/// Replaces the file at `path` in one step. After a failure or a power cut it is old or new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = successor(path, bytes)?;
    flush(file.as_file())?;
    file.persist(path)?;
    Ok(())
}

/// As [`write_atomically`], but a power cut may leave the file empty. It does not wait for the
/// disk, so it suits the many files that the next run can make again.
pub fn write_without_flush(path: &Path, bytes: &[u8]) -> io::Result<()> {
    successor(path, bytes)?.persist(path)?;
    Ok(())
}

/// Makes other runs wait for `folder` until the result is dropped. `None` if the system has no such
/// locks; each file is then still replaced in one step.
pub fn lock_folder(folder: &Path) -> io::Result<Option<fs::File>> {
    if cfg!(windows) {
        return Ok(None);
    }
    let folder = fs::File::open(Path::new(".").join(folder))?;
    match folder.lock() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(None),
        result => result.map(|()| Some(folder)),
    }
}

/// Puts the names in `folder` on the disk, ahead of whatever is written next. Not every system can.
pub fn flush_folder(folder: &Path) {
    _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
}

fn flush(file: &fs::File) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match file.sync_all() {
        // The file system has no way to flush.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        result => result,
    }
}

/// A temporary file beside `path`.
fn successor(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made like any other new file, since a temporary one would be private to its owner.
    let mut file = tempfile::Builder::new()
        .prefix(TEMPORARY)
        .make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(old) = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file) {
        // It may hold a Secret that its owner made private. Not every file system has permissions.
        _ = file.as_file().set_permissions(old.permissions());
    }
    file.as_file_mut().write_all(bytes)?;
    Ok(file)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_locked_or_that_is_an_error() {
        let scratch = tempfile::tempdir().unwrap();
        let _turn = lock_folder(scratch.path()).unwrap();
        assert!(fs::File::open(scratch.path()).unwrap().try_lock().is_err());
        assert!(lock_folder(&scratch.path().join("gone")).is_err());
        assert!(lock_folder(Path::new("")).unwrap().is_some());
    }
}
