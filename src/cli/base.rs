//! Finds and renders the other side of a change, for `diff`, `check --base` and `prune --base`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use opless_analysis::prune;
use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::source::Origin;
use opless_engine::ledger::{self, Ledger};
use opless_engine::project::{Project, Settings};
use opless_engine::removal::Removal;
use opless_engine::render::Rendering;
use opless_io::checkout::Checkout;
use opless_io::files::Files;
use opless_io::git::Repository;
use opless_io::load::{self, Overrides};
use opless_io::request::Request;
use opless_kubernetes::selector::Selector;
use smol_str::SmolStr;

use super::Console;

/// The most commits that are tried in place of a base that does not render.
const EARLIER_COMMITS: usize = 20;

pub struct Base<'a> {
    /// A git revision, or the folder that takes the place of `paths`.
    pub name: &'a str,
    pub paths: &'a [PathBuf],
    /// That of the new side.
    pub request: &'a Request,
    /// The base's cluster, if it is not the one of the same name.
    pub cluster: Option<&'a str>,
    /// The side that the base is compared with.
    pub new: (&'a Project, &'a Rendering),
}

pub struct BaseSide {
    pub rendered: Result<(Project, Rendering), Diagnostics>,
    /// It is known even if the base does not render. Empty if the base is another cluster.
    pub ledger: Ledger,
}

impl Base<'_> {
    /// An error if there is no such base, and `None` if the project did not exist in it.
    pub fn find(&self, console: &Console) -> Result<Option<BaseSide>, Diagnostics> {
        let base = self.name;
        let repository = Repository::holding(&self.paths[0]);
        let commit = repository.as_ref().ok().and_then(|repository| repository.commit(base));
        match (Path::new(base).exists(), commit) {
            (true, None) => Ok(Some(self.at(&[base.into()], &console.files))),
            (false, Some(commit)) => self.at_commit(&repository?, &commit, console),
            (true, Some(_)) => {
                Err(Diagnostic::error(format!("{} is both a git revision and a path", quote(base)))
                    .hint(format!("write `./{base}` for the path, or `{base}~0` for the revision"))
                    .into())
            }
            (false, None) => Err(Diagnostic::error(format!(
                "{} is neither a git revision nor a path",
                quote(base)
            ))
            .hint(repository.map_or_else(
                |error| error.message,
                |_| "a shallow clone may need `git fetch`".into(),
            ))
            .into()),
        }
    }

    /// The last commit before the base that renders, along first parents. A base that does not
    /// render was never synced, so the clusters still have that one.
    pub fn last_that_renders(&self, console: &Console) -> Option<(String, Rendering)> {
        let repository = Repository::holding(&self.paths[0]).ok()?;
        let base = repository.commit(self.name)?;
        for commit in repository.commits(&["--first-parent", "--skip=1", &base], EARLIER_COMMITS) {
            if let Ok((_, rendering)) =
                self.at_commit(&repository, &commit, console).ok()??.rendered
            {
                return Some((commit, rendering));
            }
        }
        None
    }

    /// The base that lies at `paths`.
    pub fn at(&self, paths: &[PathBuf], files: &Files) -> BaseSide {
        self.side(paths, Overrides { output: None, ..self.request.overrides.clone() }, files, true)
    }

    /// The entries of the base's `ledger` that have left behind opless's back.
    pub fn departed(&self, ledger: &Ledger) -> Vec<Removal> {
        let (project, new) = self.new;
        prune::base::departed(ledger, project, new, &|cluster| {
            self.request.options.covers(project, cluster)
        })
    }

    fn at_commit(
        &self,
        repository: &Repository,
        commit: &str,
        console: &Console,
    ) -> Result<Option<BaseSide>, Diagnostics> {
        let checkout = Checkout::new(repository, commit)?;
        let paths = checkout.paths(self.paths).map_err(|path| {
            Diagnostic::error(format!("{} is not in the git repository", console.files.name(path)))
                .hint("give `--base` a file or folder to compare with")
        })?;
        if paths.is_empty() {
            console.report(
                Diagnostic::note(format!("the project does not exist in {}", quote(self.name)))
                    .into(),
            );
            return Ok(None);
        }
        let overrides = checkout.overrides(&self.request.overrides);
        Ok(Some(self.side(
            &paths,
            overrides,
            &checkout.files(&console.files),
            self.cluster.is_some(),
        )))
    }

    /// With `pairs`, a lone cluster takes the name of the new side's.
    fn side(
        &self,
        paths: &[PathBuf],
        overrides: Overrides,
        files: &Files,
        pairs: bool,
    ) -> BaseSide {
        let in_base = |mut error: Diagnostic| {
            error.message = format!("in the base {}: {}", quote(self.name), error.message);
            error
        };
        let output = overrides.output.clone();
        match self.render(paths, overrides, files) {
            Ok((project, mut rendering)) => {
                let mut ledger = std::mem::take(&mut rendering.settlement.ledger);
                if pairs && self.pair(&mut rendering) {
                    ledger = Ledger::default();
                } else if project.settings.run.selected.is_none() {
                    rendering
                        .manifests
                        .retain(|manifest| self.new.0.settings.is_selected(&manifest.key.cluster));
                }
                BaseSide { rendered: Ok((project, rendering)), ledger }
            }
            Err(errors) => {
                let above = if self.new.0.settings.root.is_some() {
                    Some(project_folder(&paths[0], files))
                } else {
                    output
                };
                let mut settings = Settings::default();
                settings.ledger = above.map(|it| it.join(ledger::FOLDER));
                let (ledger, _) =
                    opless_io::ledger::load(&settings, true, files).unwrap_or_default();
                BaseSide {
                    rendered: Err(errors
                        .into_iter()
                        .filter(Diagnostic::is_error)
                        .map(in_base)
                        .collect()),
                    ledger,
                }
            }
        }
    }

    /// Gives the only cluster of `old` the name of the new side's only one, if the new side has no
    /// cluster of its name. False if it does not.
    fn pair(&self, old: &mut Rendering) -> bool {
        let (project, new) = self.new;
        let is_known = |name: &SmolStr| {
            new.selection.used.contains(name) || project.describes(name) && new.selection.is_fleet
        };
        let clusters = &old.selection.clusters;
        let (Some(name), 1, 1) =
            (new.selection.clusters.first(), clusters.len(), new.selection.clusters.len())
        else {
            return false;
        };
        if self.cluster.is_none() && clusters.iter().any(is_known) {
            return false;
        }
        old.manifests.iter_mut().for_each(|manifest| manifest.key.cluster = name.clone());
        let own = old.resources.iter_mut().filter(|resource| clusters.contains(&resource.cluster));
        own.for_each(|resource| resource.cluster = name.clone());
        let own = old.versions.iter().filter(|((cluster, ..), _)| clusters.contains(cluster));
        let own: Vec<_> = own
            .map(|((_, pack, unit), version)| {
                ((name.clone(), pack.clone(), unit.clone()), version.clone())
            })
            .collect();
        old.versions.extend(own);
        !clusters.contains(name)
    }

    /// The base is history, so only what keeps it from rendering at all is an error.
    fn render(
        &self,
        paths: &[PathBuf],
        overrides: Overrides,
        files: &Files,
    ) -> Result<(Project, Rendering), Diagnostics> {
        let mut request = Request { overrides, ..Request::of_base() };
        request.options.allow_empty = true;
        request.options.cluster = self.cluster.map(Into::into);
        let mut settings = load::settings(paths, &Overrides::default(), files)?;
        let asked = &self.request.options;
        let new = &self.new.0.settings;
        let old = settings.fleet.clone();
        request.options.unit = asked.unit.clone();
        // A base that is a folder stands for the project's own.
        if files.base.as_os_str().is_empty() {
            settings.sync.project_path = new.sync.project_path.clone();
        }
        if self.cluster.is_none() && old.is_listed && new.fleet.is_listed {
            // By name, since labels may have changed; and a cluster that has left is picked by
            // those that it had.
            let selector = asked
                .clusters
                .as_deref()
                .map(|text| Selector::parse(text, Origin::NONE))
                .transpose()?;
            let picked = selector.iter().flat_map(|selector| old.picked_by(selector));
            let has_left = picked.filter(|name| !new.fleet.clusters.contains_key(*name));
            let selected = new.run.selected.iter().flat_map(|names| names.iter());
            let names: Vec<&SmolStr> =
                selected.filter(|it| old.clusters.contains_key(*it)).chain(has_left).collect();
            settings.run.selected =
                (!names.is_empty()).then(|| Arc::new(names.into_iter().cloned().collect()));
        } else if self.cluster.is_none() && old.is_listed {
            request.options.cluster = asked.cluster.clone();
        }
        // With its policies, the change that fixes a breach could not be shown.
        let project = load::project(request.apply(settings, files)?, files)?.without_policies();
        let project = request.with_ledger(project, files)?;
        let rendering = request.rendering(&project, files)?;
        Ok((project, rendering))
    }
}

/// The folder of the project that `path` names, by itself or by its project file.
fn project_folder(path: &Path, files: &Files) -> PathBuf {
    let path = files.base.join(path);
    if path.is_dir() { path } else { path.with_file_name("") }
}
