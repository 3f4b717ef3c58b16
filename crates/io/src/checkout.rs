//! One commit of a repository in a temporary folder, to render a project as it was there.

use std::path::{Path, PathBuf};

use opless_data::diagnostic::Diagnostic;
use opless_data::source::Origin;
use opless_engine::project::paths::SnapshotPath;

use super::files::{Files, STDIN};
use super::git::{self, Repository};
use super::load::Overrides;

pub struct Checkout<'a> {
    repository: &'a Repository,
    folder: tempfile::TempDir,
}

impl<'a> Checkout<'a> {
    pub fn new(repository: &'a Repository, commit: &str) -> Result<Checkout<'a>, Diagnostic> {
        let folder = git::scratch()?;
        repository.export(commit, folder.path())?;
        Ok(Checkout { repository, folder })
    }

    /// `files`, with names and paths that start at the top of the checkout.
    pub fn files(&self, files: &Files) -> Files {
        Files { base: self.folder.path().to_owned(), ..files.clone() }
    }

    /// Those of `paths` that the commit has, from the top of the repository. The error is a path
    /// that lies outside it.
    pub fn paths<'p>(&self, paths: &'p [PathBuf]) -> Result<Vec<PathBuf>, &'p Path> {
        let mut found = Vec::new();
        for path in paths {
            if path == Path::new(STDIN) {
                return Err(path.as_path());
            }
            let within = self.repository.relative(path).ok_or(path.as_path())?;
            if self.folder.path().join(&within).exists() {
                found.push(within);
            }
        }
        Ok(found)
    }

    /// The flags of today's run, for this commit. A file that one names is the commit's if it has
    /// that file. Otherwise, as for a fresh dump, both sides share it.
    pub fn overrides(&self, today: &Overrides) -> Overrides {
        let locate = |path: &Path| {
            let path = self.own(path).or_else(|| std::path::absolute(path).ok());
            path.unwrap_or_default().to_string_lossy().into_owned()
        };
        let snapshot = |text: &String| {
            let SnapshotPath { cluster, file } =
                SnapshotPath::parse(text, Path::new(""), Origin::NONE);
            cluster.map_or(String::new(), |cluster| format!("{cluster}=")) + &locate(&file.path)
        };
        let pack = |text: &String| {
            if text.starts_with("builtin:") { text.clone() } else { locate(Path::new(text)) }
        };
        Overrides {
            observed: today.observed.iter().map(snapshot).collect(),
            packs: today.packs.iter().map(pack).collect(),
            output: today.output.as_deref().and_then(|output| self.own(output)),
            ..today.clone()
        }
    }

    /// Where the commit has what lies at `path` today, if it has it.
    fn own(&self, path: &Path) -> Option<PathBuf> {
        Some(self.folder.path().join(self.repository.relative(path)?)).filter(|path| path.exists())
    }
}
