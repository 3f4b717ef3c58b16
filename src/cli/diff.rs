//! `opless diff`.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::console::has_colour;
use super::flags::Flags;
use super::{Console, Exit};
use crate::analysis::diff::{self, Report};
use crate::data::diagnostic::{Diagnostic, Diagnostics, quote};
use crate::data::source::Origin;
use crate::engine::project::settings::SnapshotPath;
use crate::engine::render::{Manifest, Options};
use crate::io::files::{Files, STDIN};
use crate::io::git::{self, Repository};
use crate::io::request::Request;

/// Show what changes in each manifest, against a git revision or another folder
///
/// Renders both sides, and touches neither the work tree nor the index. Exits with 1 if they differ.
#[derive(Args)]
#[command(after_help = "Examples:\n  opless diff --base ./\n  opless diff --base ./ --format markdown")]
pub struct Diff {
    /// A folder with an opless.yaml, or files and folders of resources
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// What to compare with: a git revision such as origin/main, or the folder that takes the place of PATH
    #[arg(long, value_name = "REV|DIR", default_value = "HEAD")]
    base: String,
    /// The form of the report; markdown is for a comment on a pull request
    #[arg(long, value_enum, default_value = "text")]
    format: Form,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    Text,
    Json,
    Markdown,
}

impl Diff {
    pub(super) fn run(self, console: &Console) -> Result<Exit, Diagnostics> {
        let (files, request) = (&console.files, self.flags.request());
        let new = request.render(&request.load(&self.paths, files)?, files)?;
        let mut old = self.base(console)?;
        old.retain(|manifest| self.flags.cluster.as_ref().is_none_or(|cluster| manifest.cluster == cluster));

        let report = Report::new(&old, &new, &|origin| files.sources.is_secret(origin));
        console.report(new.remarks.clone());
        match self.format {
            Form::Text => console.print(&diff::text(&report, has_colour(&io::stdout())))?,
            Form::Json => console.print_json(&diff::json(&report))?,
            Form::Markdown => console.print(&diff::markdown(&report))?,
        }
        Ok(if report.objects.is_empty() { Exit::Fine } else { Exit::Differences })
    }

    /// The manifests to compare with.
    fn base(&self, console: &Console) -> Result<Vec<Manifest>, Diagnostics> {
        let (base, first) = (&self.base, self.paths[0].as_path());
        let folder = if first.is_dir() { Some(first) } else { first.parent().filter(|folder| folder.is_dir()) };
        let repository = Repository::around(folder.unwrap_or(Path::new(".")));
        let commit = repository.as_ref().ok().and_then(|repository| repository.commit(base));
        match (Path::new(base).exists(), commit) {
            (true, None) => self.render_base(&[base.into()], &self.flags, &console.files),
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
    ) -> Result<Vec<Manifest>, Diagnostics> {
        let within = |path: &Path| Some(path.canonicalize().ok()?.strip_prefix(&repository.root).ok()?.to_owned());
        let mut paths = Vec::new();
        for path in &self.paths {
            paths.push(within(path).filter(|_| path != Path::new(STDIN)).ok_or_else(|| {
                Diagnostic::error(format!("{} is not in the git repository", console.files.name(path)))
                    .hint("give `--base` a file or folder to compare with")
            })?);
        }
        let checkout = git::scratch()?;
        repository.export(commit, checkout.path())?;
        paths.retain(|path| checkout.path().join(path).exists());
        if paths.is_empty() {
            console.report(Diagnostic::note(format!("the project does not exist in {}", quote(&self.base))).into());
            return Ok(Vec::new());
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
        self.render_base(&paths, &flags, &Files { base: checkout.path().to_owned(), ..console.files.clone() })
    }

    /// The base is history, so only what keeps it from rendering at all is an error.
    fn render_base(&self, paths: &[PathBuf], flags: &Flags, files: &Files) -> Result<Vec<Manifest>, Diagnostics> {
        let options = Options { allow_prune: true, allow_empty: true, ..Options::default() };
        let request = Request { options, ..flags.request() };
        let rendering = request.load(paths, files).and_then(|project| request.render(&project, files));
        let in_base = |mut error: Diagnostic| {
            error.message = format!("in the base {}: {}", quote(&self.base), error.message);
            error
        };
        rendering
            .map(|rendering| rendering.manifests)
            .map_err(|errors| errors.into_iter().filter(Diagnostic::is_error).map(in_base).collect())
    }
}
