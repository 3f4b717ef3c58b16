//! The ledger's folder: `CLUSTER.txt` for each cluster, and `CLUSTER/UNIT.txt` for each of its units.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use opless_analysis::next_step::NextStep;
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::source::{Origin, Role};
use opless_engine::ledger::read::{self, Damage, PageName};
use opless_engine::ledger::{FOLDER, Ledger, LedgerEntry, Page, write};
use opless_engine::project::names::is_cluster_name;
use opless_engine::project::units::ROOT;
use opless_engine::project::{LedgerState, Project, Settings};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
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

/// A file that must change.
pub struct PageChange<'a> {
    pub name: PageName,
    /// `None` where there is no file.
    pub old: Option<Cow<'a, Page>>,
    pub new: Option<Cow<'a, Page>>,
}

/// What the ledger's folder has for one cluster.
#[derive(Clone, Copy, Default)]
struct Stored {
    has_file: bool,
    /// For its units.
    has_folder: bool,
}

/// The pages of the selected clusters, and of those whose sync objects they have. `with_others`
/// adds those of the rest that can be read.
pub fn load(
    settings: &Settings,
    with_others: bool,
    files: &Files,
) -> Result<(Ledger, LedgerState), Diagnostics> {
    let Some(folder) = LedgerFolder::of(settings, files) else {
        return Ok((Ledger::default(), LedgerState::Absent));
    };
    let mut clusters = folder.clusters()?;
    if !settings.run.is_base {
        folder.require_whole_renames(&clusters, settings)?;
    }
    let state = if clusters.is_empty() { LedgerState::Absent } else { LedgerState::Stored };
    let mut ledger = Ledger::default();
    let read = |(cluster, stored): (SmolStr, Stored)| {
        let page = folder.cluster_page(&cluster, stored, settings);
        (cluster, page)
    };
    // Moves the clusters that `takes` picks from `clusters` to `ledger`, and gives their errors.
    let mut add = |ledger: &mut Ledger, takes: &dyn Fn(&SmolStr) -> bool| -> Diagnostics {
        let taken = Vec::from_iter(clusters.extract_if(.., |cluster, _| takes(cluster)));
        let mut errors = Vec::new();
        for (cluster, page) in taken.into_par_iter().map(read).collect::<Vec<_>>() {
            ledger.pages.extend(page.map_err(|it| errors.push(it)).ok().map(|it| (cluster, it)));
        }
        errors
    };
    let mut errors = add(&mut ledger, &|cluster| settings.is_selected(cluster));
    if settings.run.selected.is_some() && !settings.is_glimpse() {
        let entries = ledger.pages.values().flat_map(|page| page.entries.values());
        let members: BTreeSet<SmolStr> =
            entries.filter_map(LedgerEntry::synced_cluster).cloned().collect();
        let has_hub = settings.sync.hub.as_ref().is_some_and(|hub| settings.is_selected(hub));
        errors.extend(add(&mut ledger, &|cluster| has_hub || members.contains(cluster)));
    }
    // Damage in those stops nothing.
    _ = add(&mut ledger, &|_| with_others);
    if errors.is_empty() { Ok((ledger, state)) } else { Err(errors) }
}

/// The files in which `new` differs from `stored`. A cluster gets a file only when there is
/// something to say of it, or the ledger would have no file at all.
pub fn changes<'a>(project: &Project, stored: &'a Ledger, new: &'a Ledger) -> Vec<PageChange<'a>> {
    let empty = Page::default();
    let is_blank = project.ledger_state != LedgerState::Stored
        && new.pages.values().all(|page| *page == empty);
    let of_cluster = |(cluster, page): (&'a SmolStr, &'a Page)| {
        let old = stored.pages.get(cluster);
        let is_needed =
            *page != empty || (project.describes(cluster) && (old.is_some() || is_blank));
        let pages = [old, is_needed.then_some(page)];
        if pages[0] == pages[1] {
            return Vec::new();
        }
        let mut units = BTreeSet::from_iter(pages.iter().flatten().flat_map(|it| it.file_names()));
        units.retain(|unit| project.settings.selects_named(unit));
        let change = |unit| {
            let [old, new] = pages.map(|page| file_of(page?, unit));
            (old != new).then(|| PageChange { name: PageName::new(cluster, unit), old, new })
        };
        units.into_iter().filter_map(change).collect()
    };
    new.pages.par_iter().flat_map_iter(of_cluster).collect()
}

/// What the file of `unit` has of `page`; `None` if there is no such file.
fn file_of<'a>(page: &'a Page, unit: &str) -> Option<Cow<'a, Page>> {
    if unit == ROOT && page.units.is_empty() {
        return Some(Cow::Borrowed(page));
    }
    (unit == ROOT || page.units.contains_key(unit))
        .then(|| Cow::Owned(page.of_units(|it| it == unit)))
}

impl PageChange<'_> {
    pub fn action(&self) -> Action {
        match (&self.old, &self.new) {
            (None, _) => Action::Create,
            (_, None) => Action::Remove,
            _ => Action::Update,
        }
    }

    /// The old text and the new.
    pub fn texts(&self) -> [String; 2] {
        let text = |page: &Page| write::text(page, &self.name.cluster);
        [&self.old, &self.new].map(|page| page.as_deref().map(text).unwrap_or_default())
    }
}

impl<'a> LedgerFolder<'a> {
    pub fn of(settings: &'a Settings, files: &'a Files) -> Option<LedgerFolder<'a>> {
        Some(LedgerFolder { root: settings.ledger.as_deref()?, files })
    }

    pub fn path(&self, PageName { cluster, unit }: &PageName) -> PathBuf {
        let slash = if unit == ROOT { "" } else { "/" };
        self.root.join([cluster, slash, unit, ENDING].concat())
    }

    /// The name of a file in messages.
    pub fn name(&self, name: &PageName) -> String {
        self.files.name(&self.path(name))
    }

    /// The names in `folder`, each with whether it is a folder itself.
    fn list(&self, folder: &Path) -> Result<Vec<(String, bool)>, Diagnostic> {
        let unreadable = |why: String| self.files.cannot_read(folder, &why);
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| unreadable(describe(&error)))?,
        };
        self.files.real(folder).map_err(unreadable)?;
        let mut names = Vec::new();
        for entry in entries {
            let entry = entry.map_err(|error| unreadable(describe(&error)))?;
            let is_folder = entry
                .file_type()
                .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
            names.extend(entry.file_name().into_string().map(|name| (name, is_folder)));
        }
        names.sort();
        Ok(names)
    }

    fn clusters(&self) -> Result<BTreeMap<SmolStr, Stored>, Diagnostic> {
        let mut clusters = BTreeMap::<SmolStr, Stored>::new();
        for (name, is_folder) in self.list(self.root)? {
            match stem_of(&name) {
                Some(cluster) => clusters.entry(cluster).or_default().has_file = true,
                None if is_folder && is_cluster_name(&name) => {
                    clusters.entry(name.into()).or_default().has_folder = true;
                }
                None => {}
            }
        }
        Ok(clusters)
    }

    /// An error if a cluster's file has a new name, and the folder of its units the old one. Their
    /// sync objects would seem to have no units, and be pruned.
    fn require_whole_renames(
        &self,
        clusters: &BTreeMap<SmolStr, Stored>,
        settings: &Settings,
    ) -> Result<(), Diagnostic> {
        let is_described = |name| settings.fleet.clusters.contains_key(name);
        let has_units = |name, stored| self.files_of(name, stored).is_ok_and(|it| !it.is_empty());
        let old = clusters
            .iter()
            .find(|(name, it)| !it.has_file && !is_described(*name) && has_units(name, **it));
        let new = clusters.iter().find(|(name, it)| !it.has_folder && is_described(*name));
        let Some(((old, _), (new, _))) = old.zip(new) else { return Ok(()) };
        let [old, new] = [old, new].map(|name| self.files.name(&self.root.join(name)));
        let error = Diagnostic::error(format!(
            "{old}/ has the units of a cluster, and there is no {old}{ENDING}"
        ));
        Err(error.hint(format!(
            "if that cluster has a new name, rename the folder too, as in `git mv {old} {new}`"
        )))
    }

    fn files_of(&self, cluster: &str, stored: Stored) -> Result<Vec<PageName>, Diagnostic> {
        let mut names = Vec::from_iter(stored.has_file.then(|| PageName::new(cluster, ROOT)));
        if stored.has_folder {
            let units = self.list(&self.root.join(cluster))?;
            names.extend(
                units.iter().filter_map(|(it, _)| Some(PageName::new(cluster, &stem_of(it)?))),
            );
        }
        Ok(names)
    }

    /// Damage in the file of a unit that is not selected stops nothing but the root.
    fn cluster_page(
        &self,
        cluster: &str,
        stored: Stored,
        settings: &Settings,
    ) -> Result<Page, Diagnostic> {
        let is_needed = |unit: &str| settings.selects_named(unit) || settings.selects_named(ROOT);
        let mut pages = Vec::new();
        for name in self.files_of(cluster, stored)? {
            let is_whole = !settings.is_glimpse() || settings.selects_named(&name.unit);
            match self.read(&name, if is_whole { read::page } else { read::glimpse }) {
                Ok(page) => pages.push(page),
                Err(error) if is_needed(&name.unit) => return Err(error),
                Err(_) => pages.extend(self.read(&name, read::salvage)),
            }
        }
        if pages.len() == 1 {
            return Ok(pages.remove(0));
        }
        let mut units = FxHashMap::default();
        for (id, entry) in pages.iter().flat_map(|page| &page.entries) {
            if let Some(other) = units.insert(id, &entry.unit)
                && (is_needed(other) || is_needed(&entry.unit))
            {
                let [first, again] =
                    [other, &entry.unit].map(|it| self.name(&PageName::new(cluster, it)));
                let error = Diagnostic::error(format!(
                    "{id} is in both {first} and {again}, as a merge can leave it"
                ));
                return Err(error.hint("an object can be in only one unit: take it out of one unit's files, and delete its line there"));
            }
        }
        Ok(Page::joined(pages))
    }

    fn read(
        &self,
        name: &PageName,
        parse: fn(&str, Origin, &PageName) -> Result<Page, Damage>,
    ) -> Result<Page, Diagnostic> {
        let source = self.files.source(&self.path(name), Role::Output, Origin::NONE)?;
        parse(&source.text, source.start, name).map_err(|damage| self.damaged(name, damage))
    }

    /// All that it says of one cluster.
    fn whole_page(&self, cluster: &str) -> Result<Page, Diagnostic> {
        let stored = self.clusters()?.remove(cluster).unwrap_or_default();
        self.cluster_page(cluster, stored, &Settings::default())
    }

    fn damaged(&self, page: &PageName, damage: Damage) -> Diagnostic {
        let name = self.name(page);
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
        // A name without the ending is the folder of a cluster's units.
        let mut missing =
            committed.iter().filter(|it| is_missing(&stem_of(it).unwrap_or(it.as_str().into())));
        let Some(name) = missing.find(|name| is_cluster_name(name)) else { return Ok(()) };
        let path = if self.root.exists() { self.root.join(name) } else { self.root.to_owned() };
        Err(self.lost(&path))
    }

    /// An error if git's `HEAD` has a file of a cluster with units that `changes` would start.
    pub fn require_committed_files(&self, changes: &[PageChange]) -> Result<(), Diagnostic> {
        let mut in_head = BTreeMap::new();
        for path in changes.iter().map(|it| self.path(&it.name)).filter(|path| !path.exists()) {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { continue };
            let committed =
                in_head.entry(folder.to_owned()).or_insert_with(|| git::files_in_head(folder));
            if committed.iter().any(|committed| name == committed.as_str()) {
                return Err(self.lost(&path));
            }
        }
        Ok(())
    }

    fn lost(&self, path: &Path) -> Diagnostic {
        let path = self.files.name(path);
        let error = Diagnostic::error(format!(
            "git's HEAD has the ledger {path}, and this checkout lacks it"
        ));
        error.hint(format!("restore it with `git checkout HEAD -- {path}`"))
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
            let cluster = file.file_name().and_then(|name| stem_of(name.to_str()?));
            let Some((cluster, page)) = cluster.and_then(|it| new.pages.get_key_value(&it)) else {
                continue;
            };
            let old =
                LedgerFolder { root, files: self.files }.whole_page(cluster).unwrap_or_default();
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
        for old in self.clusters()?.into_keys().filter(has_left) {
            // A pack may render into a cluster that no project file describes.
            let is_own = |entry: &LedgerEntry| {
                entry.maker.as_ref().is_none_or(|maker| maker.resource.cluster == old)
            };
            if self.whole_page(&old)?.entries.values().any(is_own) {
                let message = format!(
                    "the ledger lacks the cluster {new}, and has {old}, which the project lacks"
                );
                return Err(Diagnostic::error(message)
                    .hint(format!(
                        "if they are one cluster, rename {} to {}, its output folder, and any \
                         folder of its name in the ledger",
                        self.name(&PageName::new(&old, ROOT)),
                        self.name(&PageName::new(new, ROOT))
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
        let of_units = changes.iter().filter(|change| change.name.unit != ROOT);
        let folders = BTreeSet::from_iter(of_units.map(|it| self.root.join(&it.name.cluster)));
        for folder in &folders {
            fs::create_dir_all(folder).map_err(|error| self.cannot_write(folder, &error))?;
        }
        changes.par_iter().try_for_each(|change| self.apply(change))?;
        for folder in &folders {
            flush_folder(folder);
            // This takes only one that is empty.
            _ = fs::remove_dir(folder);
        }
        flush_folder(self.root);
        Ok(())
    }

    fn apply(&self, change: &PageChange) -> Result<(), Diagnostic> {
        let name = &change.name;
        let [old, new] = [&change.old, &change.new].map(Option::as_deref);
        let path = self.path(name);
        let now = if path.exists() { Some(self.read(name, read::page)?) } else { None };
        let empty = Page::default();
        match (&now, new) {
            (Some(now), new) if Some(now) != old => {
                self.write_page(name, &new.unwrap_or(&empty).merged(old.unwrap_or(&empty), now))
            }
            (_, Some(new)) => self.write_page(name, new),
            (Some(_), None) => {
                fs::remove_file(&path).map_err(|error| self.cannot_write(&path, &error))
            }
            (None, None) => Ok(()),
        }
    }

    fn write_page(&self, name: &PageName, page: &Page) -> Result<(), Diagnostic> {
        let path = self.path(name);
        write_atomically(&path, write::text(page, &name.cluster).as_bytes())
            .map_err(|error| self.cannot_write(&path, &error))
    }

    fn cannot_write(&self, path: &Path, error: &std::io::Error) -> Diagnostic {
        Diagnostic::error(format!("cannot write {}: {}", self.files.name(path), describe(error)))
    }

    /// Joins the two sides of each file that has a merge conflict, and gives their names.
    pub fn resolve_conflicts(&self) -> Result<Vec<PageName>, Diagnostic> {
        let mut resolved = Vec::new();
        for (cluster, stored) in self.clusters()? {
            for name in self.files_of(&cluster, stored)? {
                let source = self.files.source(&self.path(&name), Role::Output, Origin::NONE)?;
                if let Err(Damage::Conflict(_)) = read::page(&source.text, source.start, &name) {
                    self.write_page(&name, &self.joined(&name, &source.text)?)?;
                    resolved.push(name);
                }
            }
        }
        Ok(resolved)
    }

    /// During a merge, git has both sides and what they were made from. After it only the text is
    /// left, and every line of either side stays.
    fn joined(&self, name: &PageName, text: &str) -> Result<Page, Diagnostic> {
        let parse = |text: &str| read::page(text, Origin::NONE, name);
        let [base, ours, theirs] =
            git::merge_stages(&self.path(name)).map(|text| parse(&text?).ok());
        match (ours, theirs) {
            (Some(ours), Some(theirs)) => Ok(ours.merged(&base.unwrap_or_default(), &theirs)),
            _ => parse(&read::with_both_sides(text)).map_err(|damage| self.damaged(name, damage)),
        }
    }
}

/// The name of the cluster or the unit whose file this is.
fn stem_of(file: &str) -> Option<SmolStr> {
    file.strip_suffix(ENDING).filter(|cluster| is_cluster_name(cluster)).map(SmolStr::from)
}
