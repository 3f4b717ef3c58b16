//! The ledger's folder, with one file for each cluster.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use opless_analysis::next_step::NextStep;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::source::{Origin, Role};
use opless_engine::ledger::read::{self, Damage};
use opless_engine::ledger::{FOLDER, Ledger, LedgerEntry, Page, write};
use opless_engine::project::names::is_cluster_name;
use opless_engine::project::{LedgerState, Project, Settings};
use rayon::prelude::*;
use smol_str::SmolStr;

use super::files::{Files, describe, project_file};
use super::git;
use super::output::folder::Action;
use super::replace::{flush_folder, lock_folder, write_atomically};

const ENDING: &str = ".txt";

pub struct LedgerFolder<'a> {
    pub root: &'a Path,
    files: &'a Files,
}

/// A page whose file must change.
pub struct PageChange<'a> {
    pub cluster: &'a SmolStr,
    /// `None` where there is no file.
    pub old: Option<&'a Page>,
    pub new: Option<&'a Page>,
}

/// The pages of the selected clusters. `with_others` adds those of the rest that can be read.
pub fn load(
    settings: &Settings,
    with_others: bool,
    files: &Files,
) -> Result<(Ledger, LedgerState), Diagnostics> {
    let Some(folder) = LedgerFolder::of(settings, files) else {
        return Ok((Ledger::default(), LedgerState::Absent));
    };
    let mut clusters = folder.clusters()?;
    let state = if clusters.is_empty() { LedgerState::Absent } else { LedgerState::Stored };
    clusters.retain(|cluster| with_others || settings.is_selected(cluster));
    let pages: Vec<_> = clusters.par_iter().map(|cluster| folder.page(cluster)).collect();
    let mut ledger = Ledger::default();
    let mut errors = Vec::new();
    for (cluster, page) in clusters.into_iter().zip(pages) {
        match page {
            Ok(page) => _ = ledger.pages.insert(cluster, page),
            Err(error) if settings.is_selected(&cluster) => errors.push(error),
            Err(_) => {}
        }
    }
    if errors.is_empty() { Ok((ledger, state)) } else { Err(errors) }
}

/// The pages of `new` that differ from those of `stored`. A cluster gets a file only when there is
/// something to say of it, or the ledger would have no file at all.
pub fn changes<'a>(project: &Project, stored: &'a Ledger, new: &'a Ledger) -> Vec<PageChange<'a>> {
    let empty = Page::default();
    let is_blank = project.ledger_state != LedgerState::Stored
        && new.pages.values().all(|page| *page == empty);
    let change = |(cluster, page): (&'a SmolStr, &'a Page)| {
        let old = stored.pages.get(cluster);
        let is_needed =
            *page != empty || (project.describes(cluster) && (old.is_some() || is_blank));
        let change = PageChange { cluster, old, new: is_needed.then_some(page) };
        (change.old != change.new).then_some(change)
    };
    new.pages.iter().filter_map(change).collect()
}

impl PageChange<'_> {
    pub fn action(&self) -> Action {
        match (self.old, self.new) {
            (None, _) => Action::Create,
            (_, None) => Action::Remove,
            _ => Action::Update,
        }
    }

    /// The old text and the new.
    pub fn texts(&self) -> [String; 2] {
        [self.old, self.new]
            .map(|page| page.map(|page| write::text(page, self.cluster)).unwrap_or_default())
    }
}

impl<'a> LedgerFolder<'a> {
    pub fn of(settings: &'a Settings, files: &'a Files) -> Option<LedgerFolder<'a>> {
        Some(LedgerFolder { root: settings.ledger.as_deref()?, files })
    }

    pub fn path(&self, cluster: &str) -> PathBuf {
        self.root.join([cluster, ENDING].concat())
    }

    /// The name of a cluster's file in messages.
    pub fn name(&self, cluster: &str) -> String {
        self.files.name(&self.path(cluster))
    }

    /// The clusters that have a file, sorted.
    fn clusters(&self) -> Result<Vec<SmolStr>, Diagnostic> {
        let unreadable = |why: String| self.files.cannot_read(self.root, &why);
        let entries = match fs::read_dir(self.root) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| unreadable(describe(&error)))?,
        };
        self.files.real(self.root).map_err(unreadable)?;
        let mut clusters = Vec::new();
        for entry in entries {
            let name = entry.map_err(|error| unreadable(describe(&error)))?.file_name();
            clusters.extend(name.to_str().and_then(cluster_of));
        }
        clusters.sort();
        Ok(clusters)
    }

    fn page(&self, cluster: &SmolStr) -> Result<Page, Diagnostic> {
        let source = self.files.source(&self.path(cluster), Role::Output, Origin::NONE)?;
        read::page(&source.text, source.start, cluster)
            .map_err(|damage| self.damaged(cluster, damage))
    }

    fn damaged(&self, cluster: &str, damage: Damage) -> Diagnostic {
        let name = self.name(cluster);
        let restore = format!(
            "restore it with `git checkout HEAD -- {name}`, or from the last commit that \
             has it whole"
        );
        let (what, origin, hint) = match damage {
            Damage::Conflict(origin) => {
                let project = self.files.name(self.root.parent().unwrap_or(self.root));
                let path = if project == "." { String::new() } else { format!(" {project}") };
                (
                    "has a merge conflict",
                    origin,
                    format!("run `opless resolve{path}`, which joins the two sides"),
                )
            }
            Damage::CutShort(origin) => ("is cut short", origin, restore),
            Damage::UnknownLine(origin) => {
                ("has a line that opless did not write", origin, restore)
            }
            Damage::OtherFormat(origin) => {
                ("has another format", origin, format!("upgrade opless; or {restore}"))
            }
        };
        Diagnostic::error(format!("the ledger {name} {what}")).at(origin).hint(hint)
    }

    /// An error if git's `HEAD` has the file of a cluster that `is_missing` takes.
    pub fn require_committed(
        &self,
        is_missing: &dyn Fn(&SmolStr) -> bool,
    ) -> Result<(), Diagnostic> {
        let committed = git::files_in_head(self.root);
        let Some(cluster) = committed.iter().filter_map(|name| cluster_of(name)).find(is_missing)
        else {
            return Ok(());
        };
        let path = self.files.name(&if self.root.exists() {
            self.path(&cluster)
        } else {
            self.root.to_owned()
        });
        let error = Diagnostic::error(format!(
            "git's HEAD has the ledger {path}, and this checkout lacks it"
        ));
        Err(error.hint(format!("restore it with `git checkout HEAD -- {path}`")))
    }

    /// An error if the repository has a ledger with no project beside it, which lists a manifest
    /// of `new`: the project was moved without it.
    pub fn require_none_left_behind(&self, new: &Ledger) -> Result<(), Diagnostic> {
        let Ok(repository) = git::Repository::holding(self.root) else { return Ok(()) };
        for file in repository.files_in_folders(FOLDER) {
            let Some(root) = file.parent() else { continue };
            if root.parent().and_then(project_file).is_some() {
                continue;
            }
            let cluster = file.file_name().and_then(|name| cluster_of(name.to_str()?));
            let Some((cluster, page)) = cluster.and_then(|it| new.pages.get_key_value(&it)) else {
                continue;
            };
            let text = fs::read_to_string(&file).unwrap_or_default();
            let old = read::page(&text, Origin::NONE, cluster).unwrap_or_default();
            if page.entries.keys().any(|id| old.entries.contains_key(id)) {
                let from = self.files.name(root);
                let to = self.files.name(self.root);
                let message = format!("the project has no ledger, and {from} lists its manifests");
                return Err(Diagnostic::error(message)
                    .hint(format!("if the project has moved, run `git mv {from} {to}`"))
                    .hint("if that ledger is no longer used, delete it"));
            }
        }
        Ok(())
    }

    /// An error if a page lists the objects of a cluster that has left the fleet, since `new` may
    /// be that cluster under another name.
    pub fn require_described(
        &self,
        project: &Project,
        new: &str,
        next: &NextStep,
    ) -> Result<(), Diagnostic> {
        let has_left = |cluster: &SmolStr| {
            !project.describes(cluster) && !project.observed.clusters.contains_key(cluster)
        };
        for old in self.clusters()?.into_iter().filter(has_left) {
            // A pack may render into a cluster that no project file describes.
            let is_own = |entry: &LedgerEntry| {
                entry.maker.as_ref().is_none_or(|maker| maker.resource.cluster == old)
            };
            if self.page(&old)?.entries.values().any(is_own) {
                let message = format!(
                    "the ledger lacks the cluster {new}, and has {old}, which the project lacks"
                );
                return Err(Diagnostic::error(message)
                    .hint(format!(
                        "if they are one cluster, rename {} to {}, and its output folder",
                        self.name(&old),
                        self.name(new)
                    ))
                    .hint(format!(
                        "if {old} is gone, run `opless prune{} --all --cluster {old}`",
                        next.project
                    )));
            }
        }
        Ok(())
    }

    /// Carries out `changes`. What another run has written since they were made is kept.
    pub fn write(&self, changes: &[PageChange]) -> Result<(), Diagnostic> {
        if changes.is_empty() {
            return Ok(());
        }
        fs::create_dir_all(self.root).map_err(|error| self.cannot_write(self.root, &error))?;
        let _turn = lock_folder(self.root).map_err(|error| self.cannot_write(self.root, &error))?;
        changes.par_iter().try_for_each(|change| self.apply(change))?;
        flush_folder(self.root);
        Ok(())
    }

    fn apply(&self, &PageChange { cluster, old, new }: &PageChange) -> Result<(), Diagnostic> {
        let path = self.path(cluster);
        let now = if path.exists() { Some(self.page(cluster)?) } else { None };
        let empty = Page::default();
        match (&now, new) {
            (Some(now), new) if Some(now) != old => {
                self.write_page(cluster, &new.unwrap_or(&empty).merged(old.unwrap_or(&empty), now))
            }
            (_, Some(new)) => self.write_page(cluster, new),
            (Some(_), None) => {
                fs::remove_file(&path).map_err(|error| self.cannot_write(&path, &error))
            }
            (None, None) => Ok(()),
        }
    }

    fn write_page(&self, cluster: &str, page: &Page) -> Result<(), Diagnostic> {
        let path = self.path(cluster);
        write_atomically(&path, write::text(page, cluster).as_bytes())
            .map_err(|error| self.cannot_write(&path, &error))
    }

    fn cannot_write(&self, path: &Path, error: &std::io::Error) -> Diagnostic {
        Diagnostic::error(format!("cannot write {}: {}", self.files.name(path), describe(error)))
    }

    /// Joins the two sides of each file that has a merge conflict, and gives their clusters.
    pub fn resolve_conflicts(&self) -> Result<BTreeSet<SmolStr>, Diagnostic> {
        let mut resolved = BTreeSet::new();
        for cluster in self.clusters()? {
            let source = self.files.source(&self.path(&cluster), Role::Output, Origin::NONE)?;
            if let Err(Damage::Conflict(_)) = read::page(&source.text, source.start, &cluster) {
                self.write_page(&cluster, &self.joined(&cluster, &source.text)?)?;
                resolved.insert(cluster);
            }
        }
        Ok(resolved)
    }

    /// During a merge, git has both sides and what they were made from. After it only the text is
    /// left, and every line of either side stays.
    fn joined(&self, cluster: &SmolStr, text: &str) -> Result<Page, Diagnostic> {
        let parse = |text: &str| read::page(text, Origin::NONE, cluster);
        let [base, ours, theirs] =
            git::merge_stages(&self.path(cluster)).map(|text| parse(&text?).ok());
        match (ours, theirs) {
            (Some(ours), Some(theirs)) => Ok(ours.merged(&base.unwrap_or_default(), &theirs)),
            _ => {
                parse(&read::with_both_sides(text)).map_err(|damage| self.damaged(cluster, damage))
            }
        }
    }
}

fn cluster_of(file: &str) -> Option<SmolStr> {
    file.strip_suffix(ENDING).filter(|cluster| is_cluster_name(cluster)).map(SmolStr::from)
}
