//! Finds and renders the other side of a change, for `diff` and `check --base`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;

use super::Console;
use super::flags::Flags;
use crate::data::diagnostic::{Diagnostic, Diagnostics, quote};
use crate::data::source::Origin;
use crate::engine::project::Settings;
use crate::engine::project::settings::SnapshotPath;
use crate::engine::render::{Options, Rendering};
use crate::io::files::{Files, STDIN};
use crate::io::git::{self, Repository};
use crate::io::load::{self, Overrides};
use crate::kubernetes::selector::Selector;

pub struct Base<'a> {
    /// A git revision, or the folder that takes the place of `paths`.
    pub name: &'a str,
    pub paths: &'a [PathBuf],
    pub flags: &'a Flags,
    /// The base's cluster, if it is not the one of the same name.
    pub cluster: Option<&'a str>,
    /// The side that the base is compared with.
    pub new: (&'a Settings, &'a Rendering),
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
            (true, None) => Ok(Some(self.at(&[base.into()], &console.files))),
            (false, Some(commit)) => self.at_commit(&repository?, &commit, console),
            (true, Some(_)) => Err(Diagnostic::error(format!("{} is both a git revision and a path", quote(base)))
                .hint(format!("write `./{base}` for the path, or `{base}~0` for the revision"))
                .into()),
            (false, None) => Err(Diagnostic::error(format!("{} is neither a git revision nor a path", quote(base)))
                .hint(repository.map_or_else(|error| error.message, |_| "a shallow clone may need `git fetch`".into()))
                .into()),
        }
    }

    /// The base that lies at `paths`.
    pub fn at(&self, paths: &[PathBuf], files: &Files) -> Outcome {
        self.render_at(paths, self.flags, files, true)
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
        let files = Files { base: checkout.path().to_owned(), ..console.files.clone() };
        Ok(Some(self.render_at(&paths, &flags, &files, self.cluster.is_some())))
    }

    /// With `pairs`, a lone cluster takes the name of the new side's.
    fn render_at(&self, paths: &[PathBuf], flags: &Flags, files: &Files, pairs: bool) -> Outcome {
        let in_base = |mut error: Diagnostic| {
            error.message = format!("in the base {}: {}", quote(self.name), error.message);
            error
        };
        let errors = |all: Diagnostics| all.into_iter().filter(Diagnostic::is_error).map(in_base).collect::<Vec<_>>();
        let (mut old, is_narrowed) = self.render(paths, flags, files).map_err(errors)?;
        let (settings, new) = self.new;
        let is_known = |name: &SmolStr| {
            new.used_clusters.contains(name) || settings.fleet.as_ref().is_some_and(|it| it.clusters.contains_key(name))
        };
        let pairs = pairs && (self.cluster.is_some() || !old.clusters.iter().any(is_known));
        match new.clusters.first() {
            Some(name) if pairs && old.clusters.len() == 1 && new.clusters.len() == 1 => {
                old.manifests.iter_mut().for_each(|manifest| manifest.cluster = name.clone());
                let own = old.resources.iter_mut().filter(|resource| old.clusters.contains(&resource.cluster));
                own.for_each(|resource| resource.cluster = name.clone());
                let own = old.versions.iter().filter(|((cluster, _), _)| old.clusters.contains(cluster));
                let own: Vec<_> =
                    own.map(|((_, pack), version)| ((name.clone(), pack.clone()), version.clone())).collect();
                old.versions.extend(own);
            }
            _ => old.manifests.retain(|manifest| is_narrowed || settings.is_selected(&manifest.cluster)),
        }
        Ok(old)
    }

    /// The base is history, so only what keeps it from rendering at all is an error. Also says whether it rendered just
    /// the selected clusters.
    fn render(&self, paths: &[PathBuf], flags: &Flags, files: &Files) -> Result<(Rendering, bool), Diagnostics> {
        let mut request = flags.request();
        request.options = Options { allow_prune: true, allow_empty: true, ..Options::default() };
        let mut settings = load::settings(paths, &Overrides::default(), files)?;
        request.options.cluster = self.cluster.map(Into::into);
        if let (None, Some(old), Some(new)) = (self.cluster, &settings.fleet, &self.new.0.fleet) {
            // By name, since labels may have changed; and a cluster that has left is picked by those that it had.
            let selector = flags.clusters.as_deref().map(|text| Selector::parse(text, Origin::NONE)).transpose()?;
            let picked = selector.iter().flat_map(|selector| old.picked_by(selector));
            let has_left = picked.filter(|name| !new.clusters.contains_key(*name));
            let selected = self.new.0.selected.iter().flat_map(|names| names.iter());
            let names: Vec<&SmolStr> = selected.filter(|it| old.clusters.contains_key(*it)).chain(has_left).collect();
            settings.selected = (!names.is_empty()).then(|| Arc::new(names.into_iter().cloned().collect()));
        } else if self.cluster.is_none() && self.new.0.fleet.is_none() && settings.fleet.is_some() {
            request.options.cluster = flags.cluster.as_deref().map(Into::into);
        }
        let mut project = load::project(request.apply(settings, files)?, files)?;
        // Otherwise the change that fixes a breach could not be shown.
        (project.policies, project.settings.pod_security) = (Default::default(), None);
        for own in Arc::make_mut(&mut project.members).values_mut() {
            (own.policies, own.settings.pod_security) = (Default::default(), None);
        }
        Ok((request.render(&project, files)?, project.settings.selected.is_some()))
    }
}
