//! The live objects that one of the project's resources gave, and that are not rendered now. Other
//! projects' manifests never show.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::render::{Manifest, Rendering};
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::sync::{Tool, owners};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::{DriftFinding, DriftState, places};
use crate::observe::{self, Keep, Kind, ListRequest, ListScope, Reader};

/// With them, a warning if Flux has moved manifests.
pub fn find(
    project: &Project,
    rendering: &Rendering,
    cluster: &SmolStr,
    reader: &dyn Reader,
) -> Result<(Vec<DriftFinding>, Option<Diagnostic>), Diagnostic> {
    let listings = reader.list_permitted(&requests(project, rendering, cluster))?;
    let mut live = BTreeMap::new();
    for listing in listings {
        live.extend(listing?.items.into_iter().map(|item| (ObjectId::of(&item), item)));
    }
    let manifests = rendering.of_cluster(cluster);
    let moved = drop_copies(&mut live, manifests);
    for id in manifests.iter().flat_map(|manifest| places(manifest, project)) {
        live.remove(&id);
    }
    let finding = |(id, object): (ObjectId, Node)| {
        let source = object::source_of(&object).map(SmolStr::from);
        DriftFinding { cluster: cluster.clone(), id, source, state: DriftState::Stray }
    };
    Ok((live.into_iter().map(finding).collect(), moved))
}

/// One for each kind that a pack in use renders, or that the ledger has from a resource.
fn requests(project: &Project, rendering: &Rendering, cluster: &str) -> Vec<ListRequest> {
    let mut sources = FxHashSet::<SmolStr>::default();
    let mut kinds = BTreeMap::<Kind, Vec<SmolStr>>::new();
    for (id, entry) in project.ledger.pages.get(cluster).iter().flat_map(|page| &page.entries) {
        if let Some(maker) = &entry.maker
            && project.settings.selects_named(&entry.unit)
        {
            sources.insert(maker.resource.id.key().into());
            kinds.entry(Kind::of_id(id)).or_default();
        }
    }
    let mut packs = BTreeSet::new();
    for resource in
        rendering.resources.iter().filter(|resource| observe::reaches(project, resource, cluster))
    {
        sources.insert(resource.id.key().into());
        packs.insert(resource.pack);
    }
    for pack in packs
        .into_iter()
        .flat_map(|pack| project.with_used(pack))
        .map(|index| &project.packs[index])
    {
        for entry in pack.renders.iter().filter(|entry| pack.expander_of(entry).is_none()) {
            let versions =
                kinds.entry(Kind::new(&entry.api_version.text, &entry.kind.text)).or_default();
            if !versions.contains(&entry.api_version.text) {
                versions.push(entry.api_version.text.clone());
            }
        }
    }
    let keep = Keep::ManifestsOf(Arc::new(sources));
    let request = |(kind, versions)| ListRequest {
        kind,
        versions,
        scope: ListScope::default(),
        keep: keep.clone(),
    };
    kinds.into_iter().map(request).collect()
}

/// Takes out of `live` the copies that Flux has put in another namespace, as `targetNamespace`
/// makes it do. Warns if one stands in place of its manifest.
fn drop_copies(live: &mut BTreeMap<ObjectId, Node>, manifests: &[Manifest]) -> Option<Diagnostic> {
    let anywhere = |id: &ObjectId| ObjectId { namespace: SmolStr::default(), ..id.clone() };
    let rendered: FxHashSet<&ObjectId> =
        manifests.iter().map(|manifest| &manifest.key.id).collect();
    let originals: BTreeMap<_, _> = manifests
        .iter()
        .map(|it| ((object::source_of(it.node()), anywhere(&it.key.id)), &it.key.id))
        .collect();
    let from_flux = live
        .iter()
        .filter(|(id, it)| owners::owner_of(it, Tool::Flux).is_some() && !rendered.contains(id));
    let copies: Vec<(ObjectId, &ObjectId)> = from_flux
        .filter_map(|(id, it)| {
            Some((id.clone(), *originals.get(&(object::source_of(it), anywhere(id)))?))
        })
        .collect();
    for (copy, _) in &copies {
        live.remove(copy);
    }
    let (copy, original) = copies.iter().find(|(_, original)| !live.contains_key(original))?;
    let namespace = copy.namespace.escape_debug();
    Some(
        Diagnostic::warning(format!(
            "Flux has put {original} in the namespace {namespace}, where no template looks for it"
        ))
        .hint(
            "remove `targetNamespace` from the Kustomization, or `namespace` from the \
                 kustomization.yaml that it builds",
        )
        .hint(format!(
            "to use that namespace, set `namespace: {namespace}` in opless.yaml, and state \
                 no other in the resources"
        )),
    )
}
