//! Which charts a rendering used, and for which kinds.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use smol_str::SmolStr;

use crate::chart::ChartVersion;
use crate::project::Project;

/// By cluster, and by the chart's name in the project file.
pub type ChartVersions = BTreeMap<(SmolStr, SmolStr), ChartVersion>;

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
        let used: BTreeSet<&str> = self.versions.keys().map(|(_, name)| name.as_str()).collect();
        let mut entries = settings.chart_entries();
        entries.retain(|it| !used.contains(it.name.as_str()) && !settings.is_inherited(it.origin));
        let warnings = entries.iter().map(|entry| {
            Diagnostic::warning(format!("no ChartRelease uses the chart {}", quote(&entry.name)))
                .at(entry.origin)
                .maybe_hint(suggest(&entry.name, used.iter().copied()))
        });
        warnings.collect()
    }
}
