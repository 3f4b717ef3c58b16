//! Reads input files. Every read of a project goes through here, so one check keeps it inside its
//! checkout.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use opless_data::diagnostic::Diagnostic;
use opless_data::limits;
use opless_data::source::{self, Origin, Role, Source, Sources};
pub use opless_engine::project::paths::STDIN;

#[derive(Clone, Default)]
pub struct Files {
    pub sources: Arc<Sources>,
    /// Messages name files relative to this folder. Empty for the working directory.
    pub base: PathBuf,
    /// If set, a real path (with no links) outside of which nothing is read.
    pub confine: Option<PathBuf>,
}

/// An operating system's error without its number.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    let text = text.split(" (os error").next().unwrap_or(&text);
    text.chars().take(1).flat_map(char::to_lowercase).chain(text.chars().skip(1)).collect()
}

impl Files {
    /// The name of `path` in messages.
    pub fn name(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.base).unwrap_or(path);
        match relative.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>() {
            _ if path == Path::new(STDIN) => "<stdin>".to_owned(),
            tidy if tidy.as_os_str().is_empty() => ".".to_owned(),
            tidy => tidy.display().to_string(),
        }
    }

    pub fn cannot_read(&self, path: &Path, why: &str) -> Diagnostic {
        Diagnostic::error(format!("cannot read {}: {why}", self.name(path)))
    }

    pub fn cannot_lock(&self, folder: &Path, error: &io::Error) -> Diagnostic {
        Diagnostic::error(format!("cannot lock {}: {}", self.name(folder), describe(error)))
    }

    /// `path` with links and `..` resolved, if it exists and may be read.
    pub fn real(&self, path: &Path) -> Result<PathBuf, String> {
        let real =
            fs::canonicalize(if path.as_os_str().is_empty() { Path::new(".") } else { path });
        match (real, &self.confine) {
            (Ok(real), Some(root)) if real.starts_with(root) => Ok(real),
            // One answer for both, so that it tells nothing of what exists outside.
            (_, Some(_)) => Err("it does not exist, or lies outside the checkout".to_owned()),
            (real, None) => real.map_err(|error| describe(&error)),
        }
    }

    /// Whether nothing is at `path`, where a file may be read.
    pub fn is_missing(&self, path: &Path) -> bool {
        let is_there = |path: &Path| path.symlink_metadata().is_ok();
        let folder = path.ancestors().find(|above| is_there(above)).unwrap_or(Path::new("."));
        path != Path::new(STDIN) && !is_there(path) && self.real(folder).is_ok()
    }

    /// The text of a file, or of standard input, whatever its encoding and line ends.
    pub fn text(&self, path: &Path) -> Result<String, String> {
        let too_large = || format!("it is larger than {} MiB", limits::FILE_BYTES >> 20);
        let mut bytes = Vec::new();
        let read = if path == Path::new(STDIN) && self.confine.is_none() {
            io::stdin().lock().take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)
        } else {
            let path = if self.confine.is_some() {
                Cow::Owned(self.real(path)?)
            } else {
                Cow::Borrowed(path)
            };
            let file = fs::File::open(path).map_err(|error| describe(&error))?;
            let size = file.metadata().map_or(0, |metadata| metadata.len());
            if size > limits::FILE_BYTES {
                return Err(too_large());
            }
            bytes.try_reserve_exact(size as usize + 1).map_err(|error| describe(&error.into()))?;
            file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)
        };
        match read.map_err(|error| describe(&error))? as u64 {
            size if size > limits::FILE_BYTES => Err(too_large()),
            _ => source::decode(bytes).and_then(only_text),
        }
    }

    /// Reads a file as a source. `named` is where the project names it.
    pub fn source(
        &self,
        path: &Path,
        role: Role,
        named: Origin,
    ) -> Result<Arc<Source>, Diagnostic> {
        let text = self.text(path).map_err(|why| self.cannot_read(path, &why).at(named))?;
        Ok(self.sources.add(self.name(path), role, text))
    }
}

/// How a file starts that stands for one in Git LFS.
pub const LFS_POINTER: &str = "version https://git-lfs.";

/// `path` with each `..` taken out by the text alone, as programs in Go do.
pub fn cleaned(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if clean.file_name().is_some() => _ = clean.pop(),
            _ => clean.push(part),
        }
    }
    clean
}

/// Refuses what would otherwise read as an empty or a shorter file.
pub fn only_text(text: String) -> Result<String, String> {
    if text.starts_with(LFS_POINTER) {
        return Err("it is a Git LFS pointer; run `git lfs pull`".to_owned());
    }
    match memchr::memchr(0, text.as_bytes()) {
        Some(at) => {
            let line = text[..at].matches('\n').count() + 1;
            Err(format!(
                "line {line} holds a zero byte: the file is damaged, or is not in UTF-8 or UTF-16 \
                 with a byte-order mark"
            ))
        }
        None => Ok(text),
    }
}

pub const PROJECT_FILES: [&str; 5] =
    ["opless.yaml", "opless.yml", "opless.json", "opless.YAML", "opless.YML"];

/// The project file in `folder`, if it has one.
pub fn project_file(folder: &Path) -> Option<PathBuf> {
    PROJECT_FILES.iter().map(|name| folder.join(name)).find(|file| file.symlink_metadata().is_ok())
}
