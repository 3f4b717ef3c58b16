//! Which charts a rendering used, and for which kinds.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use smol_str::SmolStr;

use crate::chart::ChartVersion;
use crate::project::{Project, UnitId};
use crate::render::Resource;

pub type ChartVersions = BTreeMap<ChartKey, ChartVersion>;

/// A chart, as the releases of one unit in one cluster have it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ChartKey {
    pub cluster: SmolStr,
    pub unit: SmolStr,
    /// As in the project file.
    pub name: SmolStr,
}

impl ChartKey {
    pub fn of(release: &Resource, project: &Project) -> ChartKey {
        ChartKey {
            cluster: release.cluster.clone(),
            unit: project.settings.units.name(release.unit).clone(),
            name: release.node["spec"]["chart"].text().into(),
        }
    }
}

#[derive(Default)]
pub struct ChartUsage {
    pub versions: ChartVersions,
    /// Each as its kind and its group. Those that a patch deletes are among them.
    pub kinds: BTreeSet<(SmolStr, SmolStr)>,
}

impl ChartUsage {
    pub fn append(&mut self, other: ChartUsage) {
        self.versions.extend(other.versions);
        self.kinds.extend(other.kinds);
    }

    /// A warning for each entry of `charts` that no release uses. In a layer, such a slip leaves
    /// its clusters with the version that it was to replace.
    pub fn unused(&self, project: &Project) -> Diagnostics {
        let settings = &project.settings;
        // A case of `opless test` has no project file, and the charts of all cases.
        if settings.run.selected.is_some() || settings.root.is_none() {
            return Vec::new();
        }
        let mut warnings = Vec::new();
        for (unit, entry) in settings.chart_entries_by_unit() {
            let reaches =
                |key: &&ChartKey| unit == UnitId::ROOT || key.unit == *settings.units.name(unit);
            let mut used = self.versions.keys().filter(reaches).map(|key| key.name.as_str());
            let names = used.clone();
            let is_judged = settings.sees_all_of(unit) && !settings.is_inherited(entry.origin);
            if is_judged && !used.any(|name| name == entry.name) {
                let message = format!("no ChartRelease uses the chart {}", quote(&entry.name));
                let warning = Diagnostic::warning(message).at(entry.origin);
                warnings.push(warning.maybe_hint(suggest(&entry.name, names)));
            }
        }
        warnings
    }
}
