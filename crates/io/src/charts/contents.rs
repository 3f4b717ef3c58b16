//! The files of a chart, in memory, from a folder or an archive.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use opless_data::diagnostic::quote;
use opless_data::limits;
use opless_data::words::hex;
use sha2::{Digest, Sha256};
use tar::EntryType;
use walkdir::WalkDir;

use crate::files::{Files, LFS_POINTER, describe};
use crate::reach::real_within;

/// By path from the chart's top, with `/`.
pub type FileMap = BTreeMap<String, Vec<u8>>;

pub struct ChartContents {
    pub(super) files: FileMap,
    /// What the files came from, if that is an archive. Helm applies `.helmignore` only to folders.
    pub archive: Option<Vec<u8>>,
    /// The SHA-256 of what `sha256sum` prints for the files.
    pub digest: String,
}

/// What is left to one chart with its subcharts.
pub struct Room {
    bytes: u64,
    files: usize,
}

impl Default for Room {
    fn default() -> Room {
        Room { bytes: limits::CHART_BYTES, files: limits::CHART_FILES }
    }
}

impl Room {
    /// The bytes of one more file.
    fn take(&mut self, file: impl Read) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        file.take(self.bytes + 1).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
        self.bytes = self.bytes.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        self.files = self.files.checked_sub(1).ok_or_else(too_large)?;
        Ok(bytes)
    }

    /// Writes one more file, at `path` below the folder `top`.
    pub fn write(&mut self, top: &Path, path: &str, bytes: &[u8]) -> Result<(), String> {
        require_inside(path)?;
        write_file(top, path, &self.take(bytes)?).map_err(|error| describe(&error))
    }
}

fn write_file(top: &Path, path: &str, bytes: &[u8]) -> io::Result<()> {
    let file = top.join(path);
    fs::create_dir_all(file.parent().unwrap_or(top))?;
    fs::write(file, bytes)
}

fn require_inside(path: &str) -> Result<(), String> {
    if path.starts_with(['/', '\\']) || path.split(['/', '\\']).any(|part| part == "..") {
        return Err(format!("the path {} leads out of its folder", quote(path)));
    }
    Ok(())
}

fn too_large() -> String {
    format!("it has more than {} MiB or {} files", limits::CHART_BYTES >> 20, limits::CHART_FILES)
}

fn damaged(error: &io::Error) -> String {
    format!("it is damaged, or is no archive of Helm's: {}", describe(error))
}

/// Each error completes "cannot use the chart: ".
impl ChartContents {
    /// The folder or the archive at `path`. No link may lead out of it.
    pub fn read(path: &Path, files: &Files) -> Result<ChartContents, String> {
        ChartContents::read_within(path, Vec::new(), files)
    }

    /// As [`ChartContents::read`], but a link may also lead below the real paths in `reach`.
    pub fn read_within(
        path: &Path,
        mut reach: Vec<PathBuf>,
        files: &Files,
    ) -> Result<ChartContents, String> {
        let real = files.real(path)?;
        if real.is_dir() {
            reach.push(real.clone());
            return Ok(ChartContents::new(read_folder(&real, &reach, files)?, None));
        }
        let file = fs::File::open(real).map_err(|error| describe(&error))?;
        let archive = Room::default().take(file)?;
        Ok(ChartContents::new(unpack(&archive, &mut Room::default())?, Some(archive)))
    }

    fn new(files: FileMap, archive: Option<Vec<u8>>) -> ChartContents {
        let mut digest = Sha256::new();
        // No template can read Chart.lock, and it has the time at which Helm wrote it.
        for (path, bytes) in files.iter().filter(|(path, _)| *path != "Chart.lock") {
            digest.update(format!("{}  {path}\n", hex(&Sha256::digest(bytes))));
        }
        ChartContents { files, archive, digest: format!("sha256:{}", hex(&digest.finalize())) }
    }

    /// Writes it into `folder`, and gives the path for Helm.
    pub(super) fn write_into(&self, folder: &Path) -> io::Result<PathBuf> {
        if let Some(archive) = &self.archive {
            let path = folder.join("chart.tgz");
            return fs::write(&path, archive).map(|()| path);
        }
        let top = folder.join("chart");
        for (path, bytes) in &self.files {
            write_file(&top, path, bytes)?;
        }
        Ok(top)
    }
}

fn read_folder(folder: &Path, reach: &[PathBuf], files: &Files) -> Result<FileMap, String> {
    let mut found = FileMap::new();
    let mut room = Room::default();
    let walk = WalkDir::new(folder).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|error| {
            let path = error.path().and_then(|path| path.strip_prefix(folder).ok());
            format!("cannot read {}, or follow it", path.unwrap_or(folder).display())
        })?;
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let name = path.to_string_lossy().replace('\\', "/");
        let in_file = |why: String| format!("{}: {why}", quote(&name));
        require_inside(&name)?;
        if entry.path_is_symlink() {
            real_within(entry.path(), reach, files).map_err(in_file)?;
        }
        if entry.file_type().is_file() {
            let file = fs::File::open(entry.path()).map_err(|error| in_file(describe(&error)))?;
            let bytes = with_lf(room.take(file)?);
            if bytes.starts_with(LFS_POINTER.as_bytes()) {
                return Err(in_file("it is a Git LFS pointer; run `git lfs pull`".to_owned()));
            }
            found.insert(name, bytes);
        }
    }
    Ok(found)
}

/// Git may have given a text CRLF, which would change each checksum of it.
fn with_lf(bytes: Vec<u8>) -> Vec<u8> {
    match str::from_utf8(&bytes) {
        Ok(text) if text.contains('\r') && !text.contains('\0') => {
            text.replace("\r\n", "\n").into()
        }
        _ => bytes,
    }
}

/// The files below the one top folder of a gzipped tar archive. Nothing is written.
pub(super) fn unpack(archive: &[u8], room: &mut Room) -> Result<FileMap, String> {
    let mut found = FileMap::new();
    // Headers count too, so that no archive is endless.
    let mut archive = tar::Archive::new(GzDecoder::new(archive).take(2 * limits::CHART_BYTES));
    for entry in archive.entries().map_err(|error| damaged(&error))? {
        let entry = entry.map_err(|error| damaged(&error))?;
        let written = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        require_inside(&written)?;
        match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => {}
            EntryType::Regular => {
                let below = written.split('/').skip(1).filter(|part| !["", "."].contains(part));
                let path = Vec::from_iter(below).join("/");
                if found.insert(path, room.take(entry)?).is_some() {
                    return Err(format!("it holds {} twice", quote(&written)));
                }
            }
            _ => return Err(format!("{} is a link or a device, and not a file", quote(&written))),
        }
    }
    Ok(found)
}
