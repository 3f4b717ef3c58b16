//! Keeps what Helm printed, outside the repo, by the digest of all that went into it.
//!
//! An entry may hold Secrets, so only its owner can read it. A cache that cannot be read or written
//! only costs time.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;
use std::{env, fs};

use opless_data::words::hex;
use sha2::{Digest, Sha256};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

fn folder() -> Option<PathBuf> {
    let named = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let for_all = named("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(named("OPLESS_CACHE").or(for_all.map(|all| all.join("opless")))?.join("charts"))
}

/// The texts of the two runs, unless the entry is missing or damaged.
pub fn get(digest: &str) -> Option<[String; 2]> {
    let folder = folder()?;
    make_private(&folder).ok()?;
    let entry = fs::read_to_string(folder.join(digest)).ok()?;
    let (stated, body) = entry.split_once('\n')?;
    if stated != checksum(digest, body) {
        return None;
    }
    let (length, texts) = body.split_once('\n')?;
    let (first, second) = match length {
        "same" => (texts, texts),
        _ => texts.split_at_checked(length.parse().ok()?)?,
    };
    Some([first.to_owned(), second.to_owned()])
}

pub fn put(digest: &str, [first, second]: &[String; 2]) {
    static SWEPT: Once = Once::new();
    let Some(folder) = folder() else { return };
    let body = if first == second {
        format!("same\n{first}")
    } else {
        format!("{}\n{first}{second}", first.len())
    };
    if write(&folder, digest, &body).is_ok() {
        SWEPT.call_once(|| remove_old(&folder));
    }
}

fn checksum(digest: &str, body: &str) -> String {
    hex(&Sha256::new().chain_update(digest).chain_update(body).finalize())
}

fn write(folder: &Path, digest: &str, body: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    make_private(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    write!(file, "{}\n{body}", checksum(digest, body))?;
    file.persist(folder.join(digest))?;
    Ok(())
}

/// It fails for another user's folder, whose entries could be anything.
#[cfg(unix)]
pub(super) fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

#[cfg(not(unix))]
pub(super) fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

fn remove_old(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_digest = entry.file_name().len() == 2 * Sha256::output_size();
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if is_digest && written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            _ = fs::remove_file(entry.path());
        }
    }
}
