//! Says why a manifest is not rendered.

use crate::engine::render::prospect::Prospects;
use crate::engine::render::{Rendering, Resource};
use crate::kubernetes::object::ObjectId;

/// The resources with this identity, one for each cluster. `resources` are sorted.
pub fn declared<'r>(resources: &'r [Resource], id: &ObjectId) -> &'r [Resource] {
    let from = &resources[resources.partition_point(|resource| resource.id < *id)..];
    &from[..from.partition_point(|resource| resource.id == *id)]
}

/// Why a manifest of `source` that no waiting run could give is not rendered in `cluster`.
pub(super) fn reason(resources: &[Resource], cluster: &str, source: Option<&ObjectId>) -> String {
    let Some(source) = source else { return "it is no longer declared".to_owned() };
    match declared(resources, source) {
        [] => format!("{source} is no longer declared"),
        namesakes if namesakes.iter().any(|it| it.cluster == cluster) => format!("{source} no longer renders it"),
        _ => format!("{source} no longer renders it for this cluster"),
    }
}

/// The reasons of a rendering, also for manifests that it does not know to exist, such as those of another revision.
pub struct Reasons<'a> {
    rendering: &'a Rendering,
    prospects: Prospects<'a>,
}

impl Reasons<'_> {
    pub fn new(rendering: &Rendering) -> Reasons<'_> {
        Reasons { rendering, prospects: Prospects::new(&rendering.waits, &rendering.resources) }
    }

    pub fn of(&self, cluster: &str, id: &ObjectId, source: Option<&str>) -> String {
        let (Rendering { removals, resources, .. }, source) = (self.rendering, source.and_then(ObjectId::parse));
        if let Ok(index) = removals.binary_search_by(|it| (it.cluster.as_str(), &it.id).cmp(&(cluster, id))) {
            return removals[index].reason.clone();
        }
        match self.prospects.find(cluster, id, source.as_ref()).map(|candidate| candidate.wait) {
            Some(wait) => format!("{} waits, and no inventory or output folder has it", resources[wait.resource].id),
            None => reason(resources, cluster, source.as_ref()),
        }
    }
}
