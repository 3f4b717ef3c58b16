//! How a cluster differs from the manifests: objects that are changed, missing, or no longer
//! rendered.
//!
//! Only this project's objects are looked at, and no secret value leaves this module.

mod compare;
mod expected;
mod show;
mod strays;

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, count};
use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::render::{Manifest, Rendering, past, verdict};
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::schema::KindSchema;
use opless_kubernetes::sync::apply::SyncScope;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub use compare::{Difference, has_secret};
pub use expected::is_substituted;
pub use show::{json, text};

use self::compare::differences;
use self::expected::{Stamps, drop_substituted};
use crate::observe::{self, Kind, Reader};

pub struct DriftFinding {
    pub cluster: SmolStr,
    pub id: ObjectId,
    /// `None` for an object that passes through.
    pub source: Option<SmolStr>,
    pub state: DriftState,
}

pub enum DriftState {
    Changed(Vec<Difference>),
    Missing,
    /// It is in the cluster, but its source no longer renders it.
    Stray,
}

#[derive(Default)]
pub struct Drift {
    pub findings: Vec<DriftFinding>,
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
            Ok(Drift::of_cluster(project, rendering, cluster, reader)?)
        });
        let mut all = Drift::default();
        for own in found {
            all.findings.extend(own.findings);
            all.compared += own.compared;
            all.remarks.extend(own.remarks);
        }
        (all, failure.errors)
    }

    /// The drift of one cluster.
    fn of_cluster(
        project: &Project,
        rendering: &Rendering,
        cluster: &SmolStr,
        reader: &dyn Reader,
    ) -> Result<Drift, Diagnostic> {
        if let Some(known) = observe::known_id(project, cluster)
            && let Some(found) = reader.id()?.filter(|found| observe::is_another(known, found))
        {
            return Err(observe::wrong_cluster(cluster, known, &found));
        }
        let manifests = rendering.of_cluster(cluster);
        let live = LiveObjects::read(manifests, reader)?;
        let stamps = Stamps::new(
            manifests.iter().filter_map(|it| Some((it.node(), live.of(it, project).first()?))),
        );
        let judge = |manifest| judge(project, rendering, manifest, &live, &stamps);
        let verdicts: Vec<_> = manifests.par_iter().map(judge).collect();

        let mut drift = Drift::default();
        let mut skipped = BTreeMap::<(&str, &str), usize>::new();
        for (manifest, verdict) in manifests.iter().zip(verdicts) {
            match verdict {
                Err(why) => *skipped.entry((&manifest.key.id.kind, why)).or_default() += 1,
                Ok(None) => drift.compared += 1,
                Ok(Some(state)) => {
                    drift.compared += 1;
                    let source = object::source_of(manifest.node()).map(SmolStr::from);
                    drift.findings.push(DriftFinding {
                        cluster: cluster.clone(),
                        id: manifest.key.id.clone(),
                        source,
                        state,
                    });
                }
            }
        }
        for ((kind, why), number) in skipped {
            let manifests = count(number, "manifest");
            let message = format!(
                "{manifests} of kind {kind} cannot be compared with cluster {cluster}: {why}"
            );
            drift.remarks.push(Diagnostic::warning(message));
        }
        let (strays, moved) = strays::find(project, rendering, cluster, reader)?;
        drift.findings.extend(strays);
        drift.remarks.extend(moved);
        Ok(drift)
    }
}

/// What one cluster has of the manifests.
#[derive(Default)]
struct LiveObjects {
    /// An object is there once for each version in which it was read.
    objects: FxHashMap<ObjectId, Vec<Node>>,
    /// The kinds that could not be read, each with the reason.
    unread: BTreeMap<Kind, &'static str>,
}

impl LiveObjects {
    fn read(manifests: &[Manifest], reader: &dyn Reader) -> Result<LiveObjects, Diagnostic> {
        let wanted = manifests
            .iter()
            .map(|manifest| (&manifest.key.id, manifest.node()["apiVersion"].text()));
        let requests = observe::whole_objects(wanted);
        let mut live = LiveObjects::default();
        for (request, listing) in requests.iter().zip(reader.list(&requests)?) {
            if !listing.is_known() {
                let why = match listing.namespaced {
                    Some(_) => "this account may not list them",
                    None => "the dump holds none of that kind",
                };
                live.unread.insert(request.kind.clone(), why);
            }
            for item in listing.items {
                live.objects.entry(ObjectId::of(&item)).or_default().push(item);
            }
        }
        Ok(live)
    }

    fn of(&self, manifest: &Manifest, project: &Project) -> &[Node] {
        places(manifest, project).find_map(|id| self.objects.get(&id)).map_or(&[], Vec::as_slice)
    }
}

/// How `manifest` has drifted, if it has. An error says why it cannot be compared.
fn judge(
    project: &Project,
    rendering: &Rendering,
    manifest: &Manifest,
    live: &LiveObjects,
    stamps: &Stamps,
) -> Result<Option<DriftState>, &'static str> {
    let found = live.of(manifest, project);
    let scope = expected::sync_scope(project, manifest.node(), found.first());
    if scope == SyncScope::Nothing {
        return Ok(None);
    }
    let Some(object) =
        found.iter().find(|object| object["apiVersion"] == manifest.node()["apiVersion"])
    else {
        if !found.is_empty() {
            return Err("it has them in another version");
        }
        return match live.unread.get(&Kind::of_id(&manifest.key.id)) {
            Some(why) => Err(why),
            None => Ok(Some(DriftState::Missing)),
        };
    };
    if scope == SyncScope::Existence {
        return Ok(None);
    }
    let schema = schema(project, rendering, manifest);
    let [rendered, compared] = expected::without_ignored(project, manifest, object);
    let mut differences = differences(&rendered, &compared, schema.ty(), &project.sources);
    differences.retain(|difference| !stamps.explain(difference, object));
    drop_substituted(project.of(&manifest.key.cluster), &rendered, &compared, &mut differences);
    if !differences.is_empty() && past::may_hold_old_password(project, manifest.node()) {
        differences.iter_mut().for_each(Difference::hide_live_text);
    }
    if differences.is_empty() { Ok(None) } else { Ok(Some(DriftState::Changed(differences))) }
}

/// The identities that a manifest may have in a cluster. They are several only if nothing says
/// whether its kind has namespaces.
pub fn places(manifest: &Manifest, project: &Project) -> impl Iterator<Item = ObjectId> {
    let id = &manifest.key.id;
    let other = if id.namespace.is_empty() {
        project.of(&manifest.key.cluster).unit(manifest.unit).settings.namespace.clone()
    } else {
        SmolStr::default()
    };
    [id.clone(), ObjectId { namespace: other, ..id.clone() }].into_iter()
}

/// The project's schema for the manifest's kind, or else its pack's.
pub fn schema(project: &Project, rendering: &Rendering, manifest: &Manifest) -> Arc<KindSchema> {
    let resource = manifest.resource().map(|index| &rendering.resources[index]);
    let known = verdict::schema_of(project.of(&manifest.key.cluster), manifest.node(), resource);
    known.unwrap_or_else(|| Arc::new(KindSchema::unknown(None)))
}
