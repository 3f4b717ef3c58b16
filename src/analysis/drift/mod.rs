//! How a cluster differs from the manifests: objects that are changed, missing, or no longer rendered.
//!
//! Only this project's objects are looked at, and no secret value leaves this module.

mod compare;
mod expected;
mod show;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

pub use compare::compare;
pub use expected::drop_substituted;
pub use show::{json, text};

use self::compare::Difference;
use self::expected::{Kept, Stamps};
use crate::analysis::observe::{self, Kind, Reader, Sought};
use crate::data::diagnostic::{Diagnostic, Diagnostics, count};
use crate::data::memory::Forecast;
use crate::data::node::Node;
use crate::engine::pack::Pack;
use crate::engine::project::Project;
use crate::engine::render::{Manifest, Rendering};
use crate::kubernetes::object::{self, ObjectId};
use crate::kubernetes::schema::KindSchema;

pub struct Finding {
    pub cluster: SmolStr,
    pub id: ObjectId,
    /// `None` for an object that passes through.
    pub source: Option<SmolStr>,
    pub state: State,
}

pub enum State {
    Changed(Vec<Difference>),
    Missing,
    /// It is in the cluster, but its source no longer renders it.
    Stray,
}

#[derive(Default)]
pub struct Drift {
    pub findings: Vec<Finding>,
    /// How many manifests were compared.
    pub compared: usize,
    /// A warning for the manifests that could not be.
    pub remarks: Diagnostics,
}

impl Drift {
    /// The drift of the clusters that can be read, and the errors of the others.
    pub fn find(
        project: &Project,
        rendering: &Rendering,
        readers: &BTreeMap<&SmolStr, &dyn Reader>,
    ) -> (Drift, Diagnostics) {
        let (found, failure) = observe::ask_each(readers.clone(), |cluster, reader| {
            let mut own = Drift::default();
            own.add(project, rendering, cluster, reader)?;
            Ok(own)
        });
        let mut all = Drift::default();
        for own in found {
            all.findings.extend(own.findings);
            all.compared += own.compared;
            all.remarks.extend(own.remarks);
        }
        (all, failure.errors)
    }

    /// Adds the findings of one cluster.
    fn add(
        &mut self,
        project: &Project,
        rendering: &Rendering,
        cluster: &SmolStr,
        reader: &dyn Reader,
    ) -> Result<(), Diagnostic> {
        if let Some(known) = observe::known_id(project, cluster)
            && let Some(found) = reader.id()?.filter(|found| observe::is_another(known, found))
        {
            return Err(observe::wrong_cluster(cluster, known, &found));
        }
        let manifests = rendering.of_cluster(cluster);
        let requests =
            observe::whole_objects(manifests.iter().map(|manifest| (&manifest.id, manifest.node["apiVersion"].text())));
        let (listings, mut unread) = (reader.list(&requests)?, BTreeMap::new());
        let mut live = FxHashMap::<ObjectId, Vec<&Node>>::default();
        for (request, listing) in requests.iter().zip(&listings) {
            let why =
                listing.namespaced.map_or("the dump holds none of that kind", |_| "this account may not list them");
            unread.extend((!listing.is_known()).then_some((&request.kind, why)));
            listing.items.iter().for_each(|item| live.entry(ObjectId::of(item)).or_default().push(item));
        }

        let found = |manifest: &Manifest| places(manifest, project).find_map(|id| live.get(&id)).map(Vec::as_slice);
        let stamps = Stamps::new(manifests.iter().filter_map(|it| Some((&it.node, *found(it)?.first()?))));
        let forecast = Forecast::default();
        let judge = |manifest: &Manifest| -> Result<_, Diagnostic> {
            let found = found(manifest).unwrap_or_default();
            let kept = expected::kept(&manifest.node, found.first().copied());
            let same = found.iter().find(|live| live["apiVersion"] == manifest.node["apiVersion"]);
            Ok(match (same, unread.get(&Kind::of_id(&manifest.id))) {
                _ if kept == Kept::Nothing => Ok(None),
                (None, _) if !found.is_empty() => Err("it has them in another version"),
                (None, Some(why)) => Err(*why),
                (None, None) => Ok(Some(State::Missing)),
                (Some(_), _) if kept == Kept::Existence => Ok(None),
                (Some(live), _) => {
                    let schema = schema(project, rendering, manifest);
                    let [rendered, left] = expected::without_ignored(project, manifest, live);
                    let mut differences = compare(&rendered, &left, Some(schema.ty()), &project.sources, &forecast)?;
                    differences.retain(|it| !stamps.explain(it, live));
                    drop_substituted(project.of(cluster), &rendered, &left, &mut differences);
                    Ok((!differences.is_empty()).then_some(State::Changed(differences)))
                }
            })
        };
        let mut skipped = BTreeMap::<(&str, &str), usize>::new();
        for (manifest, verdict) in manifests.iter().zip(manifests.par_iter().map(judge).collect::<Vec<_>>()) {
            match verdict? {
                Err(why) => *skipped.entry((&manifest.id.kind, why)).or_default() += 1,
                Ok(state) => {
                    self.compared += 1;
                    let source = object::source_of(&manifest.node).map(SmolStr::from);
                    self.findings.extend(state.map(|state| Finding {
                        cluster: cluster.clone(),
                        id: manifest.id.clone(),
                        source,
                        state,
                    }));
                }
            }
        }
        self.remarks.extend(skipped.into_iter().map(|((kind, why), number)| {
            Diagnostic::warning(format!(
                "{} of kind {kind} cannot be compared with cluster {cluster}: {why}",
                count(number, "manifest")
            ))
        }));
        let (strays, moved) = strays(project, rendering, cluster, reader)?;
        self.findings.extend(strays);
        self.remarks.extend(moved);
        Ok(())
    }
}

/// The identities that a manifest may have in a cluster. They are several only if nothing says whether its kind has
/// namespaces.
pub fn places(manifest: &Manifest, project: &Project) -> impl Iterator<Item = ObjectId> {
    let id = &manifest.id;
    let other = if id.namespace.is_empty() {
        project.of(&manifest.cluster).settings.namespace.clone()
    } else {
        SmolStr::default()
    };
    [id.clone(), ObjectId { namespace: other, ..id.clone() }].into_iter()
}

/// The project's schema for the manifest's kind, or else its pack's.
pub fn schema(project: &Project, rendering: &Rendering, manifest: &Manifest) -> Arc<KindSchema> {
    let (api_version, kind) = (&manifest.node["apiVersion"], &manifest.node["kind"]);
    let own = || {
        project.with_used(rendering.resources[manifest.resource?].pack).into_iter().find_map(|pack| {
            let pack = &project.packs[pack];
            let mut renders = pack.renders.iter().zip(&pack.compiled(&project.sources).ok()?.renders);
            renders.find(|(entry, _)| entry.is(api_version.text(), kind.text()))?.1.as_ref()
        })
    };
    let known = project.of(&manifest.cluster).registry.get(api_version.text(), kind.text()).or_else(own);
    known.cloned().unwrap_or_else(|| Arc::new(KindSchema::unknown(None)))
}

/// The live manifests that are not rendered, of this project's resources and of those that its snapshot still lists.
/// With them, a warning if Flux has moved manifests.
fn strays(
    project: &Project,
    rendering: &Rendering,
    cluster: &SmolStr,
    reader: &dyn Reader,
) -> Result<(Vec<Finding>, Option<Diagnostic>), Diagnostic> {
    let inventory = project.observed.clusters.get(cluster).and_then(|state| state.inventory.as_ref());
    let listed = || inventory.into_iter().flat_map(|inventory| &inventory.rendered);
    let resources = || rendering.resources.iter().filter(|resource| observe::reaches(project, resource, cluster));
    let declared = resources().map(|resource| resource.id.key().into());
    let sought =
        Sought { sources: declared.chain(listed().map(|(source, _)| source.clone())).collect(), ..Sought::default() };
    let used: BTreeSet<usize> = resources().map(|resource| resource.pack).collect();
    let used: BTreeSet<usize> = used.into_iter().flat_map(|pack| project.with_used(pack)).collect();
    let packs: Vec<&Pack> = used.into_iter().map(|index| &*project.packs[index]).collect();
    let kinds = observe::rendered_kinds(&packs, listed().flat_map(|(_, ids)| ids));
    let mut census = observe::census(reader, kinds, BTreeSet::new(), sought)?;
    let earlier: FxHashSet<&ObjectId> = listed().flat_map(|(_, ids)| ids).collect();
    census.drop_copies(&Vec::from_iter(rendering.of_cluster(cluster)), &|id| earlier.contains(id));
    let rendered: FxHashSet<ObjectId> =
        rendering.of_cluster(cluster).iter().flat_map(|manifest| places(manifest, project)).collect();
    let strays = census.manifests.into_iter().filter(|(id, _)| !rendered.contains(id));
    let strays =
        strays.map(|(id, seen)| Finding { cluster: cluster.clone(), id, source: seen.source, state: State::Stray });
    Ok((strays.collect(), census.moved))
}
