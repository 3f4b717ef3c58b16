//! The files of a published pack, in memory. They are the same from a folder, a registry or git, on
//! any system.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::limits;
use opless_data::source::{self, Sources};
use opless_data::words::hex;
use opless_engine::pack::{MANIFEST, Pack, PackFolder};
use sha2::{Digest, Sha256};
use tar::EntryType;

use super::{COPIES, LOCK};
use crate::files::{Files, LFS_POINTER, describe, only_text};
use crate::walk::{is_data_file, walk};

/// At the top of a pack's folder, these serve its author and not its users.
const UNPUBLISHED: [&str; 6] =
    ["fixtures", COPIES, LOCK, "opless.yaml", "opless.yml", "opless.json"];

/// Text with LF line ends, by relative path with `/`.
#[derive(Clone, Default)]
pub struct Content {
    pub(super) files: BTreeMap<String, String>,
    bytes: u64,
}

pub(crate) fn is_published(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or(path);
    let is_for_author =
        UNPUBLISHED.contains(&top) || (top == "snapshots" && path.ends_with(".snap"));
    !is_for_author && !path.split('/').any(|part| part.starts_with('.'))
}

/// `path` from `folder`, with `/`.
pub(super) fn relative(path: &Path, folder: &Path) -> String {
    path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

fn too_large() -> String {
    format!("it has more than {} MiB or {} files", limits::PACK_BYTES >> 20, limits::PACK_FILES)
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

impl Content {
    /// The pack in `folder`.
    pub fn read(folder: &Path, files: &Files) -> Result<Content, Diagnostic> {
        let wants = |path: &Path| is_published(&relative(path, folder));
        let mut content = Content::default();
        for file in walk(files, folder, &[], &mut |path| wants(path), &wants)? {
            content
                .add(relative(&file.path, folder), files.text(&file.path))
                .map_err(|why| files.cannot_read(folder, &why))?;
        }
        Ok(content)
    }

    /// The pack in a tar archive. Nothing is written. The error completes "cannot use the pack: ".
    pub fn unpack(archive: impl Read) -> Result<Content, String> {
        let damaged =
            |error: io::Error| format!("its archive is damaged: {}", quote(&describe(&error)));
        let mut content = Content::default();
        let mut archive = tar::Archive::new(archive);
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let written = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let parts: Vec<&str> =
                written.split('/').filter(|part| !["", "."].contains(part)).collect();
            if written.starts_with('/') || parts.contains(&"..") {
                return Err(format!("the path {} leads out of its folder", quote(&written)));
            }
            let path = parts.join("/");
            match entry.header().entry_type() {
                EntryType::Directory | EntryType::XGlobalHeader => {}
                _ if !is_published(&path) => {}
                EntryType::Regular if entry.size() > limits::PACK_BYTES => return Err(too_large()),
                EntryType::Regular => {
                    let mut bytes = Vec::new();
                    if entry.read_to_end(&mut bytes).map_err(damaged)? as u64 != entry.size() {
                        return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
                    }
                    content.add_fetched(path, bytes)?;
                }
                _ => {
                    return Err(format!(
                        "{} is a link or a device, and not a file",
                        quote(&written)
                    ));
                }
            }
        }
        content.check_names().map(|()| content)
    }

    pub(crate) fn add_fetched(&mut self, path: String, bytes: Vec<u8>) -> Result<(), String> {
        if bytes.starts_with(LFS_POINTER.as_bytes()) {
            let why = "it is kept in Git LFS, which is not fetched; its publisher must commit the \
                 file itself, or use a registry";
            return self.add(path, Err(why.to_owned()));
        }
        self.add(path, source::decode(bytes).and_then(only_text))
    }

    /// A file that is not text, such as a logo, is left out, unless rendering might read it.
    pub(super) fn add(&mut self, path: String, text: Result<String, String>) -> Result<(), String> {
        let mut text = match text {
            Ok(text) => text,
            Err(why) if path.ends_with(".j2") || is_data_file(Path::new(&path)) => {
                return Err(format!("{}: {why}", quote(&path)));
            }
            Err(_) => return Ok(()),
        };
        // Reading drops one mark each time, and the copy must read back the same.
        text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
        self.bytes += text.len() as u64;
        if self.bytes > limits::PACK_BYTES || self.files.len() >= limits::PACK_FILES {
            return Err(too_large());
        }
        let twice = format!("it holds {} twice", quote(&path));
        self.files.insert(path, text).map_or(Ok(()), |_| Err(twice))
    }

    /// The paths of the files, sorted.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Whether every system can check the files out under these names.
    pub fn check_names(&self) -> Result<(), String> {
        let mut seen = BTreeMap::new();
        for path in self.files.keys() {
            let is_odd = |c: char| c.is_control() || "\\:*?\"<>|\u{FFFD}".contains(c);
            if path.contains(is_odd)
                || path.split('/').any(|part| part.is_empty() || part.ends_with(['.', ' ']))
            {
                return Err(format!("not every system can have a file called {}", quote(path)));
            }
            // A folder's name keeps its `/`, so that it differs from a file's.
            for name in path.match_indices('/').map(|(at, _)| &path[..=at]).chain([path.as_str()]) {
                let other = *seen.entry(name.trim_end_matches('/').to_lowercase()).or_insert(name);
                if other != name {
                    return Err(format!(
                        "not every system can have both {} and {}",
                        quote(other),
                        quote(name)
                    ));
                }
            }
        }
        Ok(())
    }

    /// The SHA-256 of what `sha256sum` prints for the files, sorted by path.
    pub fn digest(&self) -> String {
        let lines =
            self.files.iter().map(|(path, text)| format!("{}  {path}\n", sha256(text.as_bytes())));
        format!("sha256:{}", sha256(lines.collect::<String>().as_bytes()))
    }

    /// A tar archive with no times or owners. It is not compressed, so no library's version can
    /// change its bytes.
    pub fn archive(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, text) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(EntryType::Regular);
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(0);
            archive.append_data(&mut header, path, text.as_bytes())?;
        }
        archive.into_inner()
    }

    /// The pack, with its folder called `name` in messages. It can name no file but these.
    pub fn pack(&self, name: &str, sources: &Sources) -> Result<Pack, Diagnostics> {
        Pack::load(&Named(name, self), sources)
    }
}

struct Named<'a>(&'a str, &'a Content);

impl PackFolder for Named<'_> {
    fn name(&self) -> String {
        self.0.to_owned()
    }

    fn read(&self, file: &str) -> Result<Cow<'static, str>, String> {
        let why = if file == MANIFEST {
            "there is no such file"
        } else {
            "it is not among the pack's published files"
        };
        self.1.files.get(file).map(|text| text.clone().into()).ok_or_else(|| why.to_owned())
    }

    fn list(&self) -> Result<Vec<String>, String> {
        Ok(self.1.files.keys().cloned().collect())
    }
}
