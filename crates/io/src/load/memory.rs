//! Reads what a project knows of its clusters: what each was given, and what was observed there.

use opless_data::diagnostic::Diagnostics;
use opless_engine::ledger::Ledger;
use opless_engine::project::paths::SnapshotPath;
use opless_engine::project::{LedgerState, Settings};
use opless_engine::snapshot::Observed;
use rayon::prelude::*;

use super::snapshots;
use crate::files::Files;
use crate::ledger;

pub struct Memory {
    pub ledger: Ledger,
    pub ledger_state: LedgerState,
    pub observed: Observed,
}

impl Memory {
    /// Of the selected clusters. `with_others` adds the rest, where it can be read. `known` is the
    /// ledger of the selected ones, if that was read already.
    pub fn read(
        settings: &Settings,
        known: Option<(Ledger, LedgerState)>,
        with_others: bool,
        files: &Files,
    ) -> Result<Memory, Diagnostics> {
        let (ledger, ledger_state) = match known {
            Some(known) if !with_others => known,
            _ => ledger::load(settings, with_others, files)?,
        };
        let observed = observed_in(settings, &ledger, with_others, files)?;
        Ok(Memory { ledger, ledger_state, observed })
    }
}

/// A lookup into another cluster whose snapshot cannot be read waits.
fn observed_in(
    settings: &Settings,
    ledger: &Ledger,
    with_others: bool,
    files: &Files,
) -> Result<Observed, Diagnostics> {
    let is_selected = |path: &SnapshotPath| {
        path.cluster.as_ref().is_none_or(|cluster| settings.is_selected(cluster))
    };
    let (mut own, others): (Vec<_>, Vec<_>) =
        settings.observed.iter().cloned().partition(is_selected);
    // A new cluster has no snapshot yet. One that a flag names is expected to be there.
    own.retain(|SnapshotPath { cluster, file }| {
        let page = ledger.pages.get(cluster.as_ref().unwrap_or(&settings.default_cluster));
        let is_expected = !file.origin.is_known() || page.is_some_and(|page| page.is_observed);
        is_expected || !files.is_missing(&file.path)
    });
    let mut snapshots = snapshots::read(&own, settings.run.takes_short_snapshots, files)?;
    let read = |path| {
        snapshots::read_snapshots(std::slice::from_ref(path), files)
            .ok()
            .filter(|it| Observed::new(it, &settings.default_cluster).is_ok())
    };
    if with_others {
        snapshots.par_extend(others.par_iter().filter_map(read).flatten());
    }
    Observed::new(&snapshots, &settings.default_cluster)
}
