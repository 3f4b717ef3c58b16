//! Finds the custom resources that no pack expands, though one may have.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::data::node::Node;
use crate::engine::project::Project;
use crate::engine::render::Prepared;
use crate::kubernetes::object::{self, ObjectId};
use crate::kubernetes::schema::table;

/// The custom resources that are not expanded, by each source that a pack could have given their manifests.
pub fn unexpanded<'a>(project: &Project, prepared: &'a Prepared) -> FxHashMap<ObjectId, &'a Node> {
    unexpanded_in(project, prepared, &|_| true)
}

/// Those of the clusters that `wants` takes.
pub fn unexpanded_in<'a>(
    project: &Project,
    prepared: &'a Prepared,
    wants: &dyn Fn(&str) -> bool,
) -> FxHashMap<ObjectId, &'a Node> {
    let mut by_source = FxHashMap::default();
    let passed = prepared
        .passed
        .iter()
        .filter(|passed| wants(&passed.cluster))
        .map(|passed| (project.of(&passed.cluster), &passed.node));
    for (project, object) in passed.chain(prepared.local.iter().map(|object| (project, object))) {
        let id = ObjectId::of(object);
        if table::kind_in_group(&id.group, &id.kind).is_some()
            || object::source_of(object).is_some_and(|it| it != id.key())
        {
            continue;
        }
        let namespace = if id.namespace.is_empty() { &project.settings.namespace } else { &id.namespace };
        // It may also have lost its pack by a change of its own group, or to a kind that nothing defines.
        let is_unknown = project.registry.get(object["apiVersion"].text(), &id.kind).is_none()
            && !project.packs.iter().flat_map(|pack| &pack.renders).any(|entry| entry.kind.text == id.kind);
        let kinds = project.packs.iter().flat_map(|pack| &pack.kinds);
        let near = kinds.filter(|known| known.kind == id.kind || (is_unknown && known.group == id.group));
        for (group, kind) in near.map(|known| (&known.group, &known.kind)).chain([(&id.group, &id.kind)]) {
            for namespace in [namespace.clone(), SmolStr::default()] {
                let source = ObjectId { group: group.clone(), kind: kind.clone(), namespace, name: id.name.clone() };
                by_source.insert(source, object);
            }
        }
    }
    // The same name may be a resource in another cluster or version. In a fleet, one cluster may have lost the pack.
    if !by_source.is_empty() && project.members.is_empty() {
        prepared.resources.iter().for_each(|resource| _ = by_source.remove(&resource.id));
    }
    by_source
}
