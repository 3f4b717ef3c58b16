//! The charts in `opless.lock`, and their copies.
//!
//! A copy is Helm's own archive, so no line end and no ignore rule can change a file in it. Its
//! name does not end in `.tgz`, which many repos tell git to ignore.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::chart::{ChartPlace, PublishedChart};
use opless_engine::pack::Pick;
use smol_str::SmolStr;

use super::lock::{location_fields, pick_field, picks_in};
use super::{COPIES, LOCK, Lock, Store};
use crate::charts::ChartContents;
use crate::files::describe;
use crate::replace::write_atomically;

pub(super) const ENDING: &str = ".chart";

/// One version of one chart.
#[derive(Clone)]
pub struct LockedChart {
    /// As its `Chart.yaml` has them.
    pub name: SmolStr,
    pub version: SmolStr,
    pub place: ChartPlace,
    /// What stands for this version: ranges, or one ref.
    pub picks: Vec<Pick>,
    pub commit: Option<String>,
    pub digest: String,
    pub origin: Origin,
}

impl LockedChart {
    /// The name of its copy.
    pub fn file_name(&self) -> String {
        format!("{}@{}{ENDING}", self.name, self.short_commit().unwrap_or(&self.version))
    }

    pub fn title(&self) -> String {
        let commit = self.short_commit().map(|commit| format!(" at {commit}")).unwrap_or_default();
        format!("the chart {} {}{commit}", self.name, self.version)
    }

    fn short_commit(&self) -> Option<&str> {
        self.commit.as_deref()?.get(..12)
    }

    /// Whether its name, its version and its commit can be part of a path.
    pub fn has_plain_name(&self) -> bool {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.+".contains(c);
        let parts = [&self.name, &self.version, self.commit.as_deref().unwrap_or("0")];
        parts
            .iter()
            .all(|part| part.starts_with(char::is_alphanumeric) && part.chars().all(is_plain))
    }

    pub fn stands_for(&self, chart: &PublishedChart) -> bool {
        self.place == chart.place && self.picks.contains(&chart.pick)
    }

    /// The entries of the lock's `charts`.
    pub(super) fn all(list: &Node) -> Result<Vec<LockedChart>, Diagnostic> {
        let mut all: Vec<LockedChart> = Vec::new();
        for entry in list.items() {
            let chart = LockedChart::from_node(entry)?;
            // As after a merge of two upgrades.
            let shares_a_pick = |other: &&LockedChart| {
                other.place == chart.place && other.picks.iter().any(|it| chart.picks.contains(it))
            };
            if let Some(other) = all.iter().find(shares_a_pick) {
                let message = format!("{LOCK} has two versions for one range of {}", chart.place);
                let error = Diagnostic::error(message).at(chart.origin);
                return Err(error.labelled(other.origin, "the other"));
            }
            all.push(chart);
        }
        Ok(all)
    }

    fn from_node(entry: &Node) -> Result<LockedChart, Diagnostic> {
        let chart = LockedChart {
            name: entry["name"].text().into(),
            version: entry["version"].text().into(),
            place: ChartPlace::from_entry(entry)?,
            picks: picks_in(entry)?,
            commit: entry["commit"].as_str().map(str::to_owned),
            digest: entry["digest"].text().to_owned(),
            origin: entry["digest"].origin,
        };
        if chart.has_plain_name() && !chart.picks.is_empty() {
            return Ok(chart);
        }
        let message = format!("this entry of {LOCK} is not one that opless wrote");
        Err(Diagnostic::error(message).at(entry.origin))
    }

    pub(super) fn to_node(&self) -> Node {
        let text = |text: &str| Node::from(text);
        let mut fields = vec![("name", text(&self.name)), ("version", text(&self.version))];
        fields.extend([("digest", text(&self.digest)), pick_field(&self.picks)]);
        fields.extend(self.commit.iter().map(|commit| ("commit", text(commit))));
        match &self.place {
            ChartPlace::Repository { url, .. } => fields.push(("repository", text(url))),
            ChartPlace::Other(location) => fields.extend(location_fields(location)),
        }
        Node::object(fields)
    }
}

impl Store<'_> {
    pub fn chart_path(&self, chart: &LockedChart) -> PathBuf {
        self.root.join(COPIES).join(chart.file_name())
    }

    /// The files of the chart's copy, if they are those that it records.
    pub fn chart_copy(&self, chart: &LockedChart) -> Result<ChartContents, Diagnostic> {
        let path = self.chart_path(chart);
        let name = self.files.name(&path);
        let message = match ChartContents::read(&path, self.files) {
            Ok(contents) if contents.digest == chart.digest => return Ok(contents),
            Ok(_) => format!("{name} differs from what {LOCK} records"),
            Err(why) => format!("cannot read the copy of {}: {name}: {why}", chart.title()),
        };
        let hint = format!("run `{}`, and commit {COPIES}/", self.get_command());
        Err(Diagnostic::error(message).at(chart.origin).hint(hint))
    }

    /// The files that `chart`, which is named at `origin`, stands for.
    pub fn open_chart(
        &self,
        lock: &Lock,
        chart: &PublishedChart,
        origin: Origin,
    ) -> Result<ChartContents, Diagnostic> {
        let Some(locked) = lock.charts.iter().find(|locked| locked.stands_for(chart)) else {
            return Err(self.not_locked(&chart.pick, &chart.place).at(origin));
        };
        self.chart_copy(locked)
    }

    /// Puts `archives` in place by their names. No lock names them yet.
    pub fn write_charts(&self, archives: &BTreeMap<String, Vec<u8>>) -> Result<(), Diagnostic> {
        let folder = self.root.join(COPIES);
        for (name, archive) in archives {
            let path = folder.join(name);
            let written = if folder.is_symlink() {
                Err(std::io::Error::other("its folder is a link"))
            } else {
                fs::create_dir_all(&folder).and_then(|()| write_atomically(&path, archive))
            };
            written.map_err(|error| {
                let name = self.files.name(&path);
                Diagnostic::error(format!("cannot write {name}: {}", describe(&error)))
            })?;
        }
        Ok(())
    }
}
