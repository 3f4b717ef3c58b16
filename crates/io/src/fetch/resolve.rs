//! Chooses a version for each entry that names a published pack, and makes the lock and the copies
//! say so.
//!
//! It loads each list of packs as rendering does. Where a pack's `uses` does not fit a version that
//! was chosen, that range joins the entry that chose it, and the loading starts again. Nothing is
//! written until all of it succeeds.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::source::Origin;
use opless_engine::pack::{Location, Misfit, Pack, Pick, Remote};
use opless_engine::project::units::in_unit;
use opless_engine::project::{Settings, UnitId};
use semver::{Version, VersionReq};

use super::{Fetcher, Network, charts};
use crate::files::Files;
use crate::load;
use crate::locked::{CommonPacks, Content, LOCK, Lock, LockEntry, Store};

/// Which locked versions to give up for the newest.
#[derive(Clone, Copy, PartialEq)]
pub enum UpdateScope<'a> {
    Nothing,
    All,
    Named(&'a str),
}

/// Resolves the lock of each of `units`, of which the root must be the first. Gives a line for each
/// change.
pub fn sync(
    settings: &Settings,
    units: &[UnitId],
    update: UpdateScope,
    network: &Network,
    files: &Files,
) -> Result<Vec<String>, Diagnostics> {
    let mut lines = Vec::new();
    let mut names = BTreeSet::new();
    for unit in units {
        let lists = settings.lists_to_lock(*unit)?;
        let names = UpdateNames { known: &mut names, are_all: units.last() == Some(unit) };
        let changes = sync_one(&lists, update, names, network, files)?;
        lines.extend(changes.into_iter().map(|line| line + &in_unit(settings.units.name(*unit))));
    }
    Ok(lines)
}

/// What `pack update` can be asked for, in the locks that have been resolved.
pub(super) struct UpdateNames<'a> {
    pub known: &'a mut BTreeSet<String>,
    /// Whether no other lock follows.
    pub are_all: bool,
}

/// Resolves the packs of `lists`, one for each cluster, into one lock.
pub(super) fn sync_one(
    lists: &[Settings],
    update: UpdateScope,
    names: UpdateNames,
    network: &Network,
    files: &Files,
) -> Result<Vec<String>, Diagnostics> {
    let Some(first) = lists.first() else { return Ok(Vec::new()) };
    let store = Store::of(first, files);
    let _exclusive = store.exclusive()?;
    let old = store.lock()?;
    let fetcher = Fetcher::new(network, &store.root);
    let mut resolver = Resolver {
        store: &store,
        common: CommonPacks::of(first, files)?,
        old: &old,
        update,
        files,
        fetcher,
        narrowed: Vec::new(),
        vacated: Vec::new(),
        found: Vec::new(),
        new: Lock::default(),
    };
    resolver.settle(lists)?;
    // Only now is it known which ranges are gone. A new range has most likely been written in place
    // of one of those.
    let is_asked = |entry: &LockEntry, pick: &Pick| {
        resolver
            .new
            .entries
            .iter()
            .any(|new| new.location == entry.location && new.picks.contains(pick))
    };
    let vacated: Vec<&LockEntry> =
        old.entries.iter().filter(|it| !it.picks.iter().all(|pick| is_asked(it, pick))).collect();
    if !vacated.is_empty() {
        (resolver.vacated, resolver.narrowed) = (vacated, Vec::new());
        resolver.settle(lists)?;
    }
    let Resolver { new, found, .. } = resolver;
    let entries = first.chart_entries_by_unit().into_iter();
    let own = entries.filter(|(unit, _)| *unit == first.unit_of_packs).map(|(_, entry)| entry);
    let charts = charts::resolve(&Vec::from_iter(own), &store, &old, update, network)?;
    let new = Lock { charts: charts.locked.clone(), helm: charts.helm.clone(), ..new };
    names.known.extend(new.entries.iter().map(|entry| entry.name.to_string()));
    names.known.extend(charts.names.iter().cloned());
    if let UpdateScope::Named(name) = update
        && names.are_all
        && !names.known.contains(name)
    {
        let error = Diagnostic::error(format!(
            "the project has no published pack or chart called {}",
            quote(name)
        ));
        return Err(error.maybe_hint(suggest(name, names.known.iter().map(String::as_str))).into());
    }
    let mut copies = BTreeMap::new();
    for entry in &new.entries {
        if let Some(other) =
            new.entries.iter().find(|it| it.folder() == entry.folder() && it.digest != entry.digest)
        {
            let title = entry.title();
            let here = &entry.location;
            let there = &other.location;
            return Err(Diagnostic::error(format!(
                "{title} has other content in {here} than in {there}"
            ))
            .into());
        }
        let found = found.iter().find(|found| found.entry.digest == entry.digest);
        if let Some(found) = found
            && store.copy(entry).is_err()
        {
            copies.insert(entry.folder(), &found.content);
        }
    }
    store.write_charts(&charts.archives)?;
    store.write(&new, &copies)?;
    Ok([changes(&old, &new, &copies), charts.changes(&old)].concat())
}

fn changes(old: &Lock, new: &Lock, copies: &BTreeMap<String, &Content>) -> Vec<String> {
    let has = |lock: &Lock, it: &LockEntry| {
        lock.entries.iter().any(|own| is_same(own, it) && own.digest == it.digest)
    };
    let mut lines = BTreeSet::new();
    for entry in &new.entries {
        if !has(old, entry) {
            lines.insert(format!("added {} from {}", entry.title(), entry.location));
        } else if copies.contains_key(&entry.folder()) {
            lines.insert(format!("restored {}", entry.title()));
        }
    }
    let removed = old.entries.iter().filter(|entry| !has(new, entry));
    lines.into_iter().chain(removed.map(|entry| format!("removed {}", entry.title()))).collect()
}

fn is_same(a: &LockEntry, b: &LockEntry) -> bool {
    (&a.location, &a.version, &a.commit) == (&b.location, &b.version, &b.commit)
}

/// A version whose files are at hand.
#[derive(Clone)]
struct Found {
    entry: LockEntry,
    content: Content,
    /// Its folder in messages.
    label: String,
}

struct Resolver<'a> {
    store: &'a Store<'a>,
    common: Option<CommonPacks<'a>>,
    old: &'a Lock,
    update: UpdateScope<'a>,
    files: &'a Files,
    fetcher: Fetcher<'a>,
    /// The further ranges that entries have to meet.
    narrowed: Vec<Misfit>,
    /// The locked versions that stood for a range which nothing states any more.
    vacated: Vec<&'a LockEntry>,
    /// From every round, so that nothing is fetched twice.
    found: Vec<Found>,
    /// What this round has chosen.
    new: Lock,
}

impl<'a> Resolver<'a> {
    /// Loads until every range is met.
    fn settle(&mut self, lists: &[Settings]) -> Result<(), Diagnostics> {
        while let Some(misfit) = self.load(lists)? {
            match &misfit.fetched_by {
                Some(remote @ Remote { pick: Pick::Range(_), .. })
                    if self.common_with(remote).is_none() =>
                {
                    self.narrowed.push(misfit)
                }
                _ => return Err(misfit.error().into()),
            }
        }
        Ok(())
    }

    /// One round.
    fn load(&mut self, lists: &[Settings]) -> Result<Option<Misfit>, Diagnostics> {
        self.new = Lock::default();
        for settings in lists {
            if let (_, Some(misfit)) =
                load::gather_packs(settings, self.files, &mut |remote| self.open(remote))?
            {
                return Ok(Some(misfit));
            }
        }
        Ok(None)
    }

    /// The project's packs, if this is a unit's lock and `remote` is one of those.
    fn common_with(&self, remote: &Remote) -> Option<&CommonPacks<'a>> {
        self.common.as_ref().filter(|common| common.has(remote))
    }

    fn open(&mut self, remote: &Remote) -> Result<Pack, Diagnostics> {
        if let Some(common) = self.common_with(remote) {
            return common.open(remote);
        }
        let at_entry = |error: Diagnostic| {
            if error.places.is_empty() { error.at(remote.origin) } else { error }
        };
        let Found { entry, content, label } = match &remote.pick {
            Pick::Range(range) => self
                .choose(remote, range)
                .map_err(Vec::from)
                .and_then(|it| self.version(remote, it)),
            Pick::Ref(name) => self.commit(remote, name),
        }
        .map_err(|errors| errors.into_iter().map(at_entry).collect::<Diagnostics>())?;
        if self.new.find(remote).is_none() {
            match self
                .new
                .entries
                .iter_mut()
                .find(|known| known.commit.is_none() && is_same(known, &entry))
            {
                Some(known) => known.picks.push(remote.pick.clone()),
                None => self
                    .new
                    .entries
                    .push(LockEntry { picks: vec![remote.pick.clone()], ..entry.clone() }),
            }
        }
        let mut pack = content.pack(&label, &self.files.sources)?;
        pack.release.version = entry.version;
        Ok(pack)
    }

    fn is_kept(&self, entry: &LockEntry) -> bool {
        self.update != UpdateScope::All && self.update != UpdateScope::Named(&entry.name)
    }

    /// The first that fits: the version that the entry has in the lock, a vacated one, another
    /// locked one, the newest. Among locked ones the oldest wins, so that no cluster gets a version
    /// by chance that another is only trying.
    fn choose(&mut self, remote: &Remote, range: &VersionReq) -> Result<Version, Diagnostic> {
        let is_its = |by: &Remote| by.location == remote.location && by.pick == remote.pick;
        let further =
            || self.narrowed.iter().filter(|misfit| misfit.fetched_by.as_ref().is_some_and(is_its));
        let fits = |version: &&Version| {
            range.matches(version) && further().all(|it| it.range.matches(version))
        };
        let kept = |entry: &'a LockEntry| {
            if entry.commit.is_none() && self.is_kept(entry) {
                entry.version.as_ref()
            } else {
                None
            }
        };
        let is_here = |entry: &&LockEntry| entry.location == remote.location;
        let vacated =
            self.vacated.iter().copied().filter(is_here).filter_map(kept).filter(fits).min();
        let other = self.old.entries.iter().filter(is_here).filter_map(kept).filter(fits).min();
        let own = self.old.find(remote).and_then(kept).filter(fits);
        if let Some(version) = own.or(vacated).or(other) {
            return Ok(version.clone());
        }
        let versions = self.fetcher.tags(&remote.location)?;
        if let Some(version) = versions.keys().rfind(fits) {
            return Ok(version.clone());
        }
        let what = if further().next().is_some() {
            "all of its ranges".to_owned()
        } else {
            range.to_string()
        };
        let mut error = Diagnostic::error(format!("no version of {} fits {what}", remote.location))
            .at(remote.origin);
        error = error.hint(format!("{} asks for {range}", remote.asker()));
        for misfit in further() {
            error =
                error.at(misfit.origin).hint(format!("{} asks for {}", misfit.user, misfit.range));
        }
        if further().next().is_some() {
            error = error.hint(
                "a newer version of a pack that asks may fit: `opless pack update NAME` moves \
                 to it",
            );
        }
        let newest: Vec<String> = versions.keys().rev().take(10).map(Version::to_string).collect();
        Err(error.hint(match remote.location {
            _ if !newest.is_empty() => format!("its newest versions are {}", newest.join(", ")),
            Location::Git { .. } => {
                "it has no tag such as v1.2.3 or FOLDER/v1.2.3; `ref` takes a branch".to_owned()
            }
            Location::Oci { .. } => "it has no tag such as 1.2.3".to_owned(),
        }))
    }

    fn version(&mut self, remote: &Remote, version: Version) -> Result<Found, Diagnostics> {
        let is_it = |entry: &LockEntry| {
            entry.location == remote.location
                && entry.commit.is_none()
                && entry.version.as_ref() == Some(&version)
        };
        let locked = self.old.entries.iter().find(|entry| is_it(entry));
        if let Some(found) = self.found.iter().find(|found| is_it(&found.entry)) {
            return Ok(found.clone());
        }
        let content = match locked
            .filter(|entry| self.is_kept(entry))
            .and_then(|entry| self.store.copy(entry).ok())
        {
            Some(copy) => copy,
            None => self.fetcher.get(&remote.location, &version)?,
        };
        self.admit(remote, content, locked, Some(version), None)
    }

    fn commit(&mut self, remote: &Remote, name: &str) -> Result<Found, Diagnostics> {
        let is_it = |entry: &LockEntry| {
            entry.location == remote.location && entry.picks.contains(&remote.pick)
        };
        if let Some(found) = self.found.iter().find(|found| is_it(&found.entry)) {
            return Ok(found.clone());
        }
        let locked = self.old.find(remote).filter(|entry| self.is_kept(entry));
        let commit = locked.and_then(|entry| entry.commit.clone());
        let (content, commit) = match (locked.and_then(|entry| self.store.copy(entry).ok()), commit)
        {
            (Some(copy), Some(commit)) => (copy, commit),
            (_, commit) => {
                self.fetcher.get_ref(&remote.location, commit.as_deref().unwrap_or(name))?
            }
        };
        self.admit(remote, content, locked, None, Some(commit))
    }

    /// Checks files against what the lock and their tag say of them, and that they make a pack.
    fn admit(
        &mut self,
        remote: &Remote,
        content: Content,
        locked: Option<&LockEntry>,
        tagged: Option<Version>,
        commit: Option<String>,
    ) -> Result<Found, Diagnostics> {
        let location = remote.location.clone();
        let digest = content.digest();
        if let Some(locked) = locked.filter(|locked| locked.digest != digest) {
            let message = format!(
                "{} in {location} now has other content than {LOCK} records",
                locked.title()
            );
            return Err(Diagnostic::error(message)
                .at(locked.origin)
                .hint("a published version should never change: ask its publisher why")
                .hint(format!("to accept the new content, delete this entry of {LOCK}"))
                .into());
        }
        let label = format!(
            "{location}@{}",
            tagged.as_ref().map_or_else(|| remote.pick.to_string(), Version::to_string)
        );
        let pack = content.pack(&label, &self.files.sources)?;
        let stated = pack.release.version;
        if let Some((tagged, stated)) = tagged.as_ref().zip(stated.as_ref()).filter(|(a, b)| a != b)
        {
            let message = format!(
                "the tag of {tagged} in {location} holds a pack whose `version` is {stated}"
            );
            return Err(Diagnostic::error(message).into());
        }
        let version = tagged.or(stated);
        let picks = vec![remote.pick.clone()];
        let entry = LockEntry {
            name: pack.name,
            version,
            location,
            picks,
            commit,
            digest,
            origin: Origin::NONE,
        };
        Ok(self.found.push_mut(Found { entry, content, label }).clone())
    }
}
