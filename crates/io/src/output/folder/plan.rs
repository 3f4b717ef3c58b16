//! Compares an output folder with a rendering, and says what must change. It writes nothing.

use std::io::Read;
use std::{fs, io};

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_engine::render::{Manifest, Rendering};
use opless_kubernetes::sync::source;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::scan::FolderListing;
use super::{Folder, relative_path, unit_of};
use crate::output::layout;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Create,
    Update,
    Remove,
}

pub struct Change {
    pub action: Action,
    /// Relative to the root.
    pub path: String,
    /// Empty where the file does not exist.
    pub old: String,
    pub new: String,
}

impl Folder<'_> {
    /// The changes, sorted by path.
    pub fn plan(&self, rendering: &Rendering) -> Result<Vec<Change>, Diagnostics> {
        self.plan_from(rendering, &self.scan_for(rendering)?)
    }

    pub(super) fn scan_for(&self, rendering: &Rendering) -> Result<FolderListing, Diagnostic> {
        self.scan(&|cluster| rendering.uses(cluster))
    }

    pub(super) fn plan_from(
        &self,
        rendering: &Rendering,
        listing: &FolderListing,
    ) -> Result<Vec<Change>, Diagnostics> {
        if let Some(nameless) =
            rendering.manifests.iter().find(|manifest| manifest.key.id.name.is_empty())
        {
            let error =
                Diagnostic::error(format!("a {} cannot go in an output folder", nameless.key.id))
                    .at(nameless.node().origin);
            return Err(error
                .hint("kustomize and Flux refuse a folder that has one: give it `metadata.name`")
                .into());
        }
        let path_of = |it: &Manifest| relative_path(&it.key, rendering.layout().unit_of(it));
        let paths: Vec<String> = rendering.manifests.par_iter().map(path_of).collect();
        self.require_no_bootstrap(rendering)?;
        self.require_visible(&paths)?;
        let mut others = listing.owners.others.iter();
        if let Some((cluster, project)) =
            others.find(|(cluster, _)| !rendering.of_cluster(cluster).is_empty())
        {
            return Err(self.taken(cluster, project).into());
        }
        // A cluster that only gives facts may be another project's.
        let own = rendering
            .selection
            .clusters
            .par_iter()
            .filter(|cluster| !listing.owners.others.contains_key(cluster.as_str()));
        let owner = listing.owners.mark.as_deref();
        let kustomizations: Vec<(String, String)> =
            own.flat_map_iter(|it| self.kustomizations(rendering, it, &paths, owner)).collect();
        let mut wanted = FxHashSet::with_capacity_and_hasher(paths.len(), Default::default());
        if let Some(path) = paths
            .iter()
            .chain(kustomizations.iter().map(|(path, _)| path))
            .find(|path| !wanted.insert(path.as_str()))
        {
            return Err(Diagnostic::error(format!(
                "two manifests would share the file {}, since their kinds differ only in \
                 letter case",
                self.name(path)
            ))
            .into());
        }
        let mut folded = FxHashSet::default();
        if let Some(cluster) = rendering
            .selection
            .clusters
            .iter()
            .find(|cluster| !folded.insert(cluster.to_ascii_lowercase()))
        {
            let error = Diagnostic::error(format!(
                "the cluster `{cluster}` differs from another only in letter case"
            ));
            return Err(error
                .hint("on macOS and Windows they would share a folder; rename one")
                .into());
        }
        let existing: FxHashSet<&str> = listing.files.iter().map(String::as_str).collect();

        let manifests = rendering.manifests.par_iter().zip(&paths).map_init(
            <(String, Vec<u8>)>::default,
            |(text, old), (manifest, path)| {
                text.clear();
                layout::manifest_text(manifest, text);
                self.compare(path, text, existing.contains(path.as_str()), old)
            },
        );
        let indexes = kustomizations.par_iter().map(|(path, text)| {
            self.compare(path, text, existing.contains(path.as_str()), &mut Vec::new())
        });
        let removals = listing
            .files
            .par_iter()
            .filter(|path| !wanted.contains(path.as_str()) && self.selects_unit(unit_of(path)))
            .map(|path| self.removal(path));
        let results: Vec<Result<Change, Diagnostic>> =
            manifests.chain(indexes).chain(removals).filter_map(Result::transpose).collect();

        let mut changes = Vec::new();
        let mut errors = Vec::new();
        results.into_iter().for_each(|result| {
            _ = result.map(|change| changes.push(change)).map_err(|error| errors.push(error))
        });
        let mut needed = FxHashSet::<&str>::default();
        if !listing.obstacles.is_empty() {
            needed.extend(changes.iter().flat_map(|change| with_folders(&change.path)));
        }
        for obstacle in
            listing.obstacles.iter().filter(|obstacle| needed.contains(obstacle.as_str()))
        {
            let error = Diagnostic::error(format!(
                "{} is in the way: it is a link, or not what opless needs there",
                self.name(obstacle)
            ));
            errors.push(
                error.hint("opless never writes through a link in its output folder; move it away"),
            );
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        if errors.is_empty() { Ok(changes) } else { Err(errors) }
    }

    /// An error if Flux would not get one of `paths`, for the name of a folder that leads to it.
    fn require_visible(&self, paths: &[String]) -> Result<(), Diagnostic> {
        let own = self.project.and_then(|project| self.root.strip_prefix(project).ok());
        let above = own.into_iter().flatten().chain(self.root.file_name());
        let below = paths.iter().flat_map(|path| path.rsplit('/').skip(1));
        let mut names = above.filter_map(|name| name.to_str()).chain(below);
        let Some(name) = names.find(|name| source::is_ignored_by_flux(name)) else {
            return Ok(());
        };
        let error = Diagnostic::error(format!(
            "the output would be in a folder called `{name}`, which Flux leaves out of its source"
        ));
        Err(error.hint("rename the cluster or the output folder"))
    }

    fn compare(
        &self,
        path: &str,
        new: &str,
        exists: bool,
        old: &mut Vec<u8>,
    ) -> Result<Option<Change>, Diagnostic> {
        let change = |action, old| {
            Ok(Some(Change { action, path: path.to_owned(), old, new: new.to_owned() }))
        };
        if !exists {
            return change(Action::Create, String::new());
        }
        read_into(&self.join(path), old, new.len())
            .map_err(|error| self.error("read", path, &error))?;
        if old == new.as_bytes() {
            return Ok(None);
        }
        // A power cut can leave a new file empty.
        if !old.is_empty() && !layout::is_ours(old) {
            let error = Diagnostic::error(format!(
                "{} was not written by opless, so it will not be overwritten",
                self.name(path)
            ));
            return Err(error.hint("move it away, or choose another output folder"));
        }
        // Git may have checked it out with CRLF, which is no change.
        match text_of(old) {
            old if old == new || layout::has_same_content(&old, new) => Ok(None),
            old => change(Action::Update, old),
        }
    }

    fn removal(&self, path: &str) -> Result<Option<Change>, Diagnostic> {
        let old = fs::read(self.join(path)).map_err(|error| self.error("read", path, &error))?;
        Ok(layout::is_ours(&old).then(|| Change {
            action: Action::Remove,
            path: path.to_owned(),
            old: text_of(&old),
            new: String::new(),
        }))
    }
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{FEFF}').replace("\r\n", "\n")
}

/// `path`, and each folder that leads to it.
fn with_folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}

/// Reads a regular file. One that has the `expected` size takes a single call, which counts over
/// thirty thousand files.
fn read_into(path: &std::path::Path, bytes: &mut Vec<u8>, expected: usize) -> io::Result<()> {
    let mut file = fs::File::open(path)?;
    bytes.resize(expected + 1, 0);
    let size = file.read(bytes)?;
    bytes.truncate(size);
    if size != expected {
        file.read_to_end(bytes)?;
    }
    Ok(())
}
