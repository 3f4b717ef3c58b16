//! Finds and renders the other side of a change, for `diff` and `check --base`.

use std::path::{Path, PathBuf};

use super::Console;
use super::flags::Flags;
use crate::data::diagnostic::{Diagnostic, Diagnostics, quote};
use crate::data::source::Origin;
use crate::engine::project::settings::SnapshotPath;
use crate::engine::render::{Options, Rendering};
use crate::io::files::{Files, STDIN};
use crate::io::git::{self, Repository};
use crate::io::request::Request;

pub struct Base<'a> {
    /// A git revision, or the folder that takes the place of `paths`.
    pub name: &'a str,
    pub paths: &'a [PathBuf],
    pub flags: &'a Flags,
}

/// What rendering a base gave.
type Outcome = Result<Rendering, Diagnostics>;

impl Base<'_> {
    /// An error if there is no such base, and `None` if the project did not exist in it.
    pub fn find(&self, console: &Console) -> Result<Option<Outcome>, Diagnostics> {
        let (base, first) = (self.name, self.paths[0].as_path());
        let folder = if first.is_dir() { Some(first) } else { first.parent().filter(|folder| folder.is_dir()) };
        let repository = Repository::around(folder.unwrap_or(Path::new(".")));
        let commit = repository.as_ref().ok().and_then(|repository| repository.commit(base));
        match (Path::new(base).exists(), commit) {
            (true, None) => Ok(Some(self.render_at(&[base.into()], self.flags, &console.files))),
            (false, Some(commit)) => self.at_commit(&repository?, &commit, console),
            (true, Some(_)) => Err(Diagnostic::error(format!("{} is both a git revision and a path", quote(base)))
                .hint(format!("write `./{base}` for the path, or `{base}~0` for the revision"))
                .into()),
            (false, None) => Err(Diagnostic::error(format!("{} is neither a git revision nor a path", quote(base)))
                .hint(repository.map_or_else(|error| error.message, |_| "a shallow clone may need `git fetch`".into()))
                .into()),
        }
    }

    fn at_commit(
        &self,
        repository: &Repository,
        commit: &str,
        console: &Console,
    ) -> Result<Option<Outcome>, Diagnostics> {
        let within = |path: &Path| Some(path.canonicalize().ok()?.strip_prefix(&repository.root).ok()?.to_owned());
        let mut paths = Vec::new();
        for path in self.paths {
            paths.push(within(path).filter(|_| path != Path::new(STDIN)).ok_or_else(|| {
                Diagnostic::error(format!("{} is not in the git repository", console.files.name(path)))
                    .hint("give `--base` a file or folder to compare with")
            })?);
        }
        let checkout = git::scratch()?;
        repository.export(commit, checkout.path())?;
        paths.retain(|path| checkout.path().join(path).exists());
        if paths.is_empty() {
            console.report(Diagnostic::note(format!("the project does not exist in {}", quote(self.name))).into());
            return Ok(None);
        }

        // A file that a flag names is the revision's if it has one. Otherwise, as for a fresh dump, both sides share it.
        let locate = |path: &Path| {
            let theirs = within(path).map(|path| checkout.path().join(path)).filter(|path| path.exists());
            theirs.or_else(|| std::path::absolute(path).ok()).unwrap_or_default().to_string_lossy().into_owned()
        };
        let mut flags = self.flags.clone();
        for text in &mut flags.observed {
            let SnapshotPath { cluster, file } = SnapshotPath::parse(text, Path::new(""), Origin::NONE);
            *text = cluster.map_or(String::new(), |cluster| format!("{cluster}=")) + &locate(&file.path);
        }
        for text in flags.packs.iter_mut().filter(|text| !text.starts_with("builtin:")) {
            *text = locate(Path::new(text));
        }
        Ok(Some(self.render_at(&paths, &flags, &Files { base: checkout.path().to_owned(), ..console.files.clone() })))
    }

    /// The base is history, so only what keeps it from rendering at all is an error.
    fn render_at(&self, paths: &[PathBuf], flags: &Flags, files: &Files) -> Outcome {
        let options = Options { allow_prune: true, allow_empty: true, ..Options::default() };
        let request = Request { options, ..flags.request() };
        let rendering = request.load(paths, files).and_then(|mut project| {
            // Otherwise the change that mends a breach could not be shown.
            (project.policies, project.settings.pod_security) = (Default::default(), None);
            request.render(&project, files)
        });
        let in_base = |mut error: Diagnostic| {
            error.message = format!("in the base {}: {}", quote(self.name), error.message);
            error
        };
        rendering.map_err(|errors| errors.into_iter().filter(Diagnostic::is_error).map(in_base).collect())
    }
}
