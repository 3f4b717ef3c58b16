//! The packs whose versions differ between two renderings.

use std::collections::{BTreeMap, BTreeSet};

use opless_engine::project::units::{ROOT, in_unit};
use opless_engine::render::Rendering;
use smol_str::SmolStr;

use super::DiffReport;

/// The clusters of a fleet that make each move: a pack's name, the unit, the old version and the
/// new one.
pub(super) type Moves = BTreeMap<(SmolStr, SmolStr, String, String), Vec<SmolStr>>;

impl DiffReport {
    /// Notes the packs and the charts that both sides have in different versions.
    pub fn with_versions(mut self, old: &Rendering, new: &Rendering) -> DiffReport {
        let keys = BTreeSet::from_iter(old.versions.keys().chain(new.versions.keys()));
        for key @ (cluster, pack, unit) in keys {
            let of_root = (cluster.clone(), pack.clone(), ROOT.into());
            let versions = [old, new].map(|it| it.versions.get(key).or(it.versions.get(&of_root)));
            if let [Some(from), Some(to)] = versions
                && from != to
            {
                let clusters = self
                    .moves
                    .entry((pack.clone(), unit.clone(), from.clone(), to.clone()))
                    .or_default();
                clusters.extend(Some(cluster.clone()).filter(|cluster| !cluster.is_empty()));
            }
        }
        self.add_charts(old, new);
        self
    }

    pub(super) fn move_lines(&self) -> Vec<String> {
        let lines = self.moves.iter().map(|((pack, unit, from, to), clusters)| {
            let place = if clusters.is_empty() {
                String::new()
            } else {
                format!(" in {}", clusters.join(", "))
            };
            format!("pack {pack}{}: {from} → {to}{place}", in_unit(unit))
        });
        lines.chain(self.chart_lines()).collect()
    }
}
