//! What of a project can touch one cluster. Only that shapes its snapshot, so no other cluster's
//! settings change it, and an account needs no rights for another cluster's packs.

use std::collections::BTreeSet;

use opless_engine::pack::Pack;
use opless_engine::project::paths::PackPath;
use opless_engine::project::{ClusterProject, Project};
use opless_engine::render::{Prepared, Resource};
use rustc_hash::FxHashMap;

use super::facts::{self, Masks};
use super::reader::Kind;

pub struct Reach<'a> {
    /// The packs that the cluster's settings name, used or not, and those in use.
    pub packs: Vec<&'a Pack>,
    pub masks: Masks,
    /// The kinds that no API server serves.
    pub external: BTreeSet<Kind>,
}

/// The packs that have a resource, or that one of those uses.
pub struct PacksInUse<'a> {
    project: &'a Project,
    /// Those that keep to a cluster, by that cluster.
    confined: FxHashMap<&'a str, BTreeSet<usize>>,
    everywhere: BTreeSet<usize>,
}

impl<'a> PacksInUse<'a> {
    pub fn new(project: &'a Project, prepared: &'a Prepared) -> PacksInUse<'a> {
        let mut all =
            PacksInUse { project, confined: FxHashMap::default(), everywhere: BTreeSet::new() };
        for resource in &prepared.resources {
            let is_confined = project.confines(resource.pack);
            let packs = if is_confined {
                all.confined.entry(&resource.cluster).or_default()
            } else {
                &mut all.everywhere
            };
            if !packs.contains(&resource.pack) {
                packs.extend(project.with_used(resource.pack));
            }
        }
        all
    }

    pub fn reach(&self, cluster: &str) -> Reach<'a> {
        let project = self.project;
        let used: BTreeSet<usize> = self
            .confined
            .get(cluster)
            .into_iter()
            .flatten()
            .chain(&self.everywhere)
            .copied()
            .collect();
        let own = project.of(cluster);
        // A cluster that only a pack names has no packs of its own.
        let has_packs = project.settings.fleet.home_of(cluster).is_some();
        let own_packs = if has_packs { own.packs().collect() } else { Vec::new() };
        let loaded = || own_packs.iter().copied();
        let named = loaded().filter(|(_, pack)| is_named(own, pack)).map(|(index, _)| index);
        let packs = packs_at(project, &named.chain(used.iter().copied()).collect());
        let used = packs_at(project, &used);
        let masks = facts::masks(&packs);
        let observes = loaded()
            .map(|(_, pack)| &**pack)
            .chain(used.iter().copied())
            .flat_map(|pack| &pack.observes);
        let external =
            observes.filter(|it| it.external).map(|it| Kind::new(&it.api_version, &it.kind));
        let external = external.filter(|kind| !masks.contains_key(kind)).collect();
        Reach { packs, masks, external }
    }
}

/// Whether `resource` may render into `cluster`, or look into it.
pub fn reaches(project: &Project, resource: &Resource, cluster: &str) -> bool {
    resource.cluster == cluster || !project.confines(resource.pack)
}

fn packs_at<'a>(project: &'a Project, indexes: &BTreeSet<usize>) -> Vec<&'a Pack> {
    indexes.iter().map(|index| &*project.packs[*index]).collect()
}

/// False for a built-in pack that the project has only because its own file lists none.
fn is_named(own: ClusterProject, pack: &Pack) -> bool {
    let settings = &own.project.settings;
    let is_implied = |path: &PackPath| {
        matches!(path, PackPath::Builtin(name, origin) if *name == pack.name && !origin.is_known())
            && settings.run.packs.is_none()
            && !settings.parts.is_empty()
    };
    own.settings.packs.as_ref().is_some_and(|paths| !paths.iter().any(is_implied))
}
