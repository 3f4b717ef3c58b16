//! What of a project can touch one cluster. Only that shapes its snapshot, so no other cluster's settings change it, and
//! an account needs no rights for another cluster's packs.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::facts::{self, Masks};
use super::reader::Kind;
use crate::engine::pack::Pack;
use crate::engine::project::Project;
use crate::engine::project::settings::PackPath;
use crate::engine::render::{Prepared, Resource, removal};

pub struct Reach<'a> {
    /// The packs that the cluster's settings name, used or not, and those in use.
    pub packs: Vec<&'a Pack>,
    pub used: Vec<&'a Pack>,
    pub masks: Masks,
    /// The kinds that no API server serves.
    pub external: BTreeSet<Kind>,
    /// The sources that its manifests can have: resources, and those that have lost their pack.
    pub sources: FxHashSet<SmolStr>,
}

impl<'a> Reach<'a> {
    pub fn new(project: &'a Project, prepared: &Prepared, cluster: &str) -> Reach<'a> {
        let resources = || prepared.resources.iter().filter(|resource| reaches(project, resource, cluster));
        let used: BTreeSet<usize> = resources().map(|resource| resource.pack).collect();
        let used: BTreeSet<usize> = used.into_iter().flat_map(|pack| project.with_used(pack)).collect();
        let own = project.of(cluster);
        // A cluster that only a pack names has no packs of its own.
        let loaded = || own.own_packs().filter(|_| own.members.is_empty());
        let named = loaded().filter(|(_, pack)| is_named(own, pack)).map(|(index, _)| index);
        let packs = packs_at(project, &named.chain(used.iter().copied()).collect());
        let (used, masks) = (packs_at(project, &used), facts::masks(&packs));
        let observes = loaded().map(|(_, pack)| &**pack).chain(used.iter().copied()).flat_map(|pack| &pack.observes);
        let external = observes.filter(|it| it.external).map(|it| Kind::new(&it.api_version, &it.kind));
        let external = external.filter(|kind| !masks.contains_key(kind)).collect();
        let lost = removal::unexpanded_in(project, prepared, &|own| project.members.is_empty() || own == cluster);
        let sources = resources().map(|resource| &resource.id).chain(lost.keys()).map(|id| id.key().into()).collect();
        Reach { packs, used, masks, external, sources }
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
fn is_named(project: &Project, pack: &Pack) -> bool {
    let settings = &project.settings;
    let is_implied = |path: &PackPath| {
        matches!(path, PackPath::Builtin(name, origin) if *name == pack.name && !origin.is_known())
            && !settings.packs_replaced
            && !settings.parts.is_empty()
    };
    settings.packs.as_ref().is_some_and(|paths| !paths.iter().any(is_implied))
}
