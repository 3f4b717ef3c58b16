//! Which clusters a rendering is about, and which of them a stream carries.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, count, quote, suggest};
use smol_str::SmolStr;

use super::{Expansion, Manifest, Options, Rendering, Resource, Wait};
use crate::project::Project;

const CHOOSE: &str = "choose one with `--cluster NAME`, or write them all with `-o DIR`";

pub struct ClusterSelection {
    /// Each cluster that has manifests or a snapshot, or else the default one; only the selected
    /// one, if one is.
    pub clusters: BTreeSet<SmolStr>,
    /// The clusters that have a resource or a manifest, selected or not.
    pub used: BTreeSet<SmolStr>,
    /// The other clusters that have manifests, if one is selected.
    pub unselected: Vec<SmolStr>,
    /// Whether `clusters` has one that the project describes under `clusters`.
    pub is_fleet: bool,
    /// The selected one, if one is.
    default: SmolStr,
    is_default_described: bool,
}

impl ClusterSelection {
    /// The manifests of `expansion` must be sorted.
    pub(super) fn new(
        project: &Project,
        options: &Options,
        resources: &[Resource],
        expansion: &Expansion,
    ) -> Self {
        let runs = expansion.manifests.chunk_by(|a, b| a.key.cluster == b.key.cluster);
        let occupied: Vec<SmolStr> = runs.map(|same| same[0].key.cluster.clone()).collect();
        let mut used = BTreeSet::from_iter(occupied.iter().cloned());
        for same in resources.chunk_by(|a, b| a.cluster == b.cluster) {
            used.insert(same[0].cluster.clone());
        }
        let default = options.cluster.as_ref().unwrap_or(&project.settings.default_cluster).clone();
        let listed = project.inputs.listed();
        let is_listed = |cluster: &SmolStr| listed.binary_search(&cluster).is_ok();
        let mut clusters = BTreeSet::new();
        let mut unselected = Vec::new();
        if options.cluster.is_some() {
            unselected.extend(occupied.into_iter().filter(|cluster| *cluster != default));
        } else {
            let known = project.observed.clusters.keys().chain(listed.iter().copied());
            clusters.extend(known.filter(|cluster| project.settings.is_selected(cluster)).cloned());
            clusters.extend(occupied);
        }
        if clusters.is_empty() {
            clusters.insert(default.clone());
        }
        ClusterSelection {
            is_fleet: clusters.iter().any(is_listed),
            is_default_described: clusters.contains(&default) && is_listed(&default),
            clusters,
            used,
            unselected,
            default,
        }
    }

    /// An error if the selected cluster does not exist, and a warning if it has no manifests.
    pub(super) fn check(
        &self,
        project: &Project,
        options: &Options,
        expansion: &Expansion,
    ) -> Option<Diagnostic> {
        let selected = options.cluster.as_ref()?;
        let known = project
            .observed
            .clusters
            .keys()
            .chain(project.inputs.listed())
            .chain(project.ledger.pages.keys());
        let known = known.chain(&self.used).chain([&project.settings.default_cluster]);
        if known.clone().all(|cluster| cluster != selected) {
            let error =
                Diagnostic::error(format!("the project has no cluster {}", quote(selected)));
            return Some(error.maybe_hint(suggest(selected, known.map(SmolStr::as_str))));
        }
        let is_expected = options.allow_empty
            || self.unselected.is_empty()
            || expansion.manifests.iter().any(|manifest| manifest.key.cluster == *selected)
            || expansion.waits.iter().any(|wait| wait.reaches(selected));
        if is_expected {
            return None;
        }
        let hint = format!(
            "those that have are {}; pass `--allow-empty` if this is meant",
            self.unselected.join(", ")
        );
        Some(Diagnostic::warning(format!("the cluster {selected} has no manifests")).hint(hint))
    }
}

impl Rendering {
    pub fn of_cluster(&self, cluster: &str) -> &[Manifest] {
        let start =
            self.manifests.partition_point(|manifest| manifest.key.cluster.as_str() < cluster);
        let end =
            self.manifests.partition_point(|manifest| manifest.key.cluster.as_str() <= cluster);
        &self.manifests[start..end]
    }

    /// Whether the project has a resource, a manifest, or a snapshot for `cluster`.
    pub fn uses(&self, cluster: &str) -> bool {
        self.selection.clusters.contains(cluster) || self.selection.used.contains(cluster)
    }

    /// The clusters that have manifests.
    pub fn occupied_clusters(&self) -> Vec<&str> {
        let clusters = self.selection.clusters.iter().map(SmolStr::as_str);
        clusters.filter(|cluster| !self.of_cluster(cluster).is_empty()).collect()
    }

    /// The one cluster that a stream carries: the default one if it has manifests, or else the only
    /// one that has any.
    pub fn streamed_cluster(&self) -> Result<&str, Diagnostic> {
        let ClusterSelection { clusters, default, .. } = &self.selection;
        // Which of a fleet's clusters have manifests changes with time, so that cannot choose.
        if self.selection.is_default_described {
            return Ok(default);
        } else if self.selection.is_fleet {
            return Err(Diagnostic::error(format!(
                "the project has {}",
                count(clusters.len(), "cluster")
            ))
            .hint(CHOOSE));
        }
        let waits_there = |wait: &Wait| wait.maker.resource.cluster == *default;
        let message = match self.occupied_clusters()[..] {
            [] => return Ok(default),
            ref all if all.contains(&default.as_str()) => return Ok(default),
            // The default cluster is only empty for now, and the stream may be applied there.
            [only] if self.waits.iter().any(waits_there) => {
                format!("all of the cluster {default} waits, and only {only} has manifests")
            }
            [only] => return Ok(only),
            ref several => {
                format!("the manifests are for several clusters: {}", several.join(", "))
            }
        };
        Err(Diagnostic::error(message).hint(CHOOSE))
    }
}
