//! The packs whose versions differ between two renderings.

use std::collections::BTreeMap;

use opless_engine::render::Rendering;
use smol_str::SmolStr;

use super::DiffReport;

/// The clusters of a fleet that make each move: a pack's name, its old version and its new one.
pub(super) type Moves = BTreeMap<(SmolStr, String, String), Vec<SmolStr>>;

impl DiffReport {
    /// Notes the packs and the charts that both sides have in different versions.
    pub fn with_versions(mut self, old: &Rendering, new: &Rendering) -> DiffReport {
        for (key @ (cluster, pack), to) in &new.versions {
            if let Some(from) = old.versions.get(key).filter(|from| *from != to) {
                let clusters =
                    self.moves.entry((pack.clone(), from.clone(), to.clone())).or_default();
                clusters.extend(Some(cluster.clone()).filter(|cluster| !cluster.is_empty()));
            }
        }
        self.add_charts(old, new);
        self
    }

    pub(super) fn move_lines(&self) -> Vec<String> {
        let lines = self.moves.iter().map(|((pack, from, to), clusters)| {
            let place = if clusters.is_empty() {
                String::new()
            } else {
                format!(" in {}", clusters.join(", "))
            };
            format!("pack {pack}: {from} → {to}{place}")
        });
        lines.chain(self.chart_lines()).collect()
    }
}
