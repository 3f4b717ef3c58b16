//! Chooses a version for each published chart of a project, and gets those that have no copy.
//! Nothing is written here.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::chart::{ChartEntry, ChartPlace, ChartSource, PublishedChart};
use opless_engine::pack::Pick;
use semver::Version;

use super::chart_download::{Downloader, unusable};
use super::{Network, UpdateScope};
use crate::charts::{ChartContents, ChartOutline, installed_version};
use crate::locked::{LOCK, Lock, LockedChart, Store};

/// What `pack update` calls Helm's own version.
const HELM_ITSELF: &str = "helm";

#[derive(Default)]
pub struct ResolvedCharts {
    pub locked: Vec<LockedChart>,
    /// Helm's version, or null if the project has no chart.
    pub helm: Node,
    /// The copies to write, by their names.
    pub archives: BTreeMap<String, Vec<u8>>,
    /// The names that `pack update` takes.
    pub names: Vec<String>,
}

struct ChartResolver<'a> {
    /// Each entry that names a published chart.
    entries: Vec<(&'a ChartEntry, &'a PublishedChart)>,
    store: &'a Store<'a>,
    old: &'a Lock,
    update: UpdateScope<'a>,
    downloader: Downloader<'a>,
    new: ResolvedCharts,
}

pub fn resolve(
    entries: &[ChartEntry],
    store: &Store,
    old: &Lock,
    update: UpdateScope,
    network: &Network,
) -> Result<ResolvedCharts, Diagnostic> {
    let Some(first) = entries.first() else { return Ok(ResolvedCharts::default()) };
    let is_updated = update == UpdateScope::All || update == UpdateScope::Named(HELM_ITSELF);
    let helm = if old.helm.is_null() || is_updated {
        installed_version().map_err(|error| error.at(first.origin))?.as_str().into()
    } else {
        old.helm.clone()
    };
    let published = entries.iter().filter_map(|entry| match &entry.source {
        ChartSource::Published(chart) => Some((entry, chart)),
        ChartSource::Local(_) => None,
    });
    let mut resolver = ChartResolver {
        entries: published.collect(),
        store,
        old,
        update,
        downloader: Downloader { network, folder: &store.root },
        new: ResolvedCharts {
            helm,
            names: vec![HELM_ITSELF.to_owned()],
            ..ResolvedCharts::default()
        },
    };
    for (entry, chart) in resolver.entries.clone() {
        let at_entry = |error: Diagnostic| {
            if error.places.is_empty() { error.at(entry.origin) } else { error }
        };
        resolver.add(entry, chart).map_err(at_entry)?;
    }
    Ok(resolver.new)
}

impl<'a> ChartResolver<'a> {
    fn add(&mut self, entry: &ChartEntry, chart: &PublishedChart) -> Result<(), Diagnostic> {
        self.new.names.push(entry.name.to_string());
        if self.new.locked.iter().any(|locked| locked.stands_for(chart)) {
            return Ok(());
        }
        let kept = self.kept(chart);
        let (contents, commit) = match kept.map(|locked| (self.store.chart_copy(locked), locked)) {
            Some((Ok(copy), locked)) => (copy, locked.commit.clone()),
            _ => self.downloader.get(chart, kept)?,
        };
        let outline = ChartOutline::new(&contents).map_err(|why| unusable(&chart.place, &why))?;
        outline.require_usable(entry)?;
        let locked = LockedChart {
            name: outline.version.name,
            version: outline.version.version,
            place: chart.place.clone(),
            picks: vec![chart.pick.clone()],
            commit,
            digest: contents.digest.clone(),
            origin: Origin::NONE,
        };
        require_as_asked(&locked, chart)?;
        self.require_unchanged(&locked, kept)?;
        self.record(locked, contents)
    }

    /// The locked version that `chart` keeps: its own, or else one that fits its range. One whose
    /// range is gone comes first, since the new range has most likely replaced that. Then the
    /// oldest does, so that no cluster gets a version by chance that another is only trying.
    fn kept(&self, chart: &PublishedChart) -> Option<&'a LockedChart> {
        let is_named =
            |name: &str| self.entries.iter().any(|(it, own)| it.name == name && *own == chart);
        match self.update {
            UpdateScope::All => return None,
            UpdateScope::Named(name) if is_named(name) => return None,
            _ => {}
        }
        let is_asked =
            |locked: &LockedChart| self.entries.iter().any(|(_, it)| locked.stands_for(it));
        let all = || self.old.charts.iter().filter(|locked| locked.place == chart.place);
        let fitting =
            all().filter(|locked| matches!(chart.pick, Pick::Range(_)) && fits(locked, chart));
        let other = fitting.min_by_key(|locked| (is_asked(locked), version_of(locked)));
        all().find(|locked| locked.stands_for(chart)).or(other)
    }

    fn require_unchanged(
        &self,
        new: &LockedChart,
        kept: Option<&LockedChart>,
    ) -> Result<(), Diagnostic> {
        let old = kept.or_else(|| self.old.charts.iter().find(|old| is_same(old, new)));
        let Some(old) = old.filter(|old| old.digest != new.digest) else { return Ok(()) };
        let message =
            format!("{} in {} now has other content than {LOCK} records", old.title(), old.place);
        Err(Diagnostic::error(message)
            .at(old.origin)
            .hint("a published version should never change: ask its publisher why")
            .hint(format!("to accept the new content, delete this entry of {LOCK}")))
    }

    fn record(&mut self, locked: LockedChart, contents: ChartContents) -> Result<(), Diagnostic> {
        let name = locked.file_name();
        let clashes = |it: &&LockedChart| it.file_name() == name && it.digest != locked.digest;
        if let Some(other) = self.new.locked.iter().find(clashes) {
            let title = locked.title();
            let message =
                format!("{title} has other content in {} than in {}", locked.place, other.place);
            return Err(Diagnostic::error(message));
        }
        if self.store.chart_copy(&locked).is_err() {
            self.new.archives.insert(name, contents.archive.unwrap_or_default());
        }
        match self.new.locked.iter_mut().find(|it| it.commit.is_none() && is_same(it, &locked)) {
            Some(known) => known.picks.extend(locked.picks),
            None => self.new.locked.push(locked),
        }
        Ok(())
    }
}

impl ResolvedCharts {
    /// A line for each change from `old`.
    pub fn changes(&self, old: &Lock) -> Vec<String> {
        let has = |all: &[LockedChart], it: &LockedChart| all.iter().any(|own| is_same(own, it));
        let mut lines = Vec::new();
        for chart in &self.locked {
            if !has(&old.charts, chart) {
                lines.push(format!("added {} from {}", chart.title(), chart.place));
            } else if self.archives.contains_key(&chart.file_name()) {
                lines.push(format!("restored {}", chart.title()));
            }
        }
        let removed = old.charts.iter().filter(|chart| !has(&self.locked, chart));
        lines.extend(removed.map(|chart| format!("removed {}", chart.title())));
        if !self.helm.is_null() && self.helm != old.helm {
            let was = old.helm.as_str().map(|old| format!(", was {old}")).unwrap_or_default();
            lines.push(format!("recorded Helm {}{was}", self.helm.text()));
        }
        lines
    }
}

/// Helm takes whatever a repository's index points at.
fn require_as_asked(locked: &LockedChart, chart: &PublishedChart) -> Result<(), Diagnostic> {
    let has_other_name =
        matches!(&chart.place, ChartPlace::Repository { name, .. } if *name != locked.name);
    if locked.has_plain_name() && fits(locked, chart) && !has_other_name {
        return Ok(());
    }
    let found = quote(&format!("{} {}", locked.name, locked.version));
    Err(unusable(&chart.place, &format!("for {}, it gives {found}", chart.pick)))
}

fn is_same(a: &LockedChart, b: &LockedChart) -> bool {
    (&a.place, &a.version, &a.commit) == (&b.place, &b.version, &b.commit)
}

fn fits(locked: &LockedChart, chart: &PublishedChart) -> bool {
    let Pick::Range(range) = &chart.pick else { return true };
    // For Helm, a range that names one pre-release takes them all.
    let takes_pre_releases = range.comparators.iter().any(|bound| !bound.pre.is_empty());
    version_of(locked).is_some_and(|it| {
        let is_exact = range.comparators.iter().any(|bound| bound.op == semver::Op::Exact);
        let release = Version::new(it.major, it.minor, it.patch);
        range.matches(&it) || (takes_pre_releases && !is_exact && range.matches(&release))
    })
}

/// Helm also takes `v1.2.3` and `1.2`.
fn version_of(locked: &LockedChart) -> Option<Version> {
    let text = locked.version.trim_start_matches('v');
    ["", ".0", ".0.0"].iter().find_map(|zeros| format!("{text}{zeros}").parse().ok())
}
