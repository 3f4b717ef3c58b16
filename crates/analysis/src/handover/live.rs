//! Whether a cluster shows the last step of a handover.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::key::ObjectKey;
use opless_engine::project::Project;
use opless_engine::render::{Manifest, Rendering};
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::apply::{self, SyncScope};
use opless_kubernetes::sync::owners::{self, SyncOwner};
use opless_kubernetes::sync::{Tool, markers, objects};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Batch, HandoverStage, InHandover};
use crate::observe::{self, Kind, Reader};

/// How many other manifests are looked for, to see that the cluster is the project's at all.
const WITNESSES: usize = 20;

pub struct LiveObjects<'a> {
    project: &'a Project,
    manifests: FxHashMap<&'a ObjectKey, &'a Manifest>,
    objects: FxHashMap<ObjectKey, Node>,
    /// By cluster, the kinds of which nothing is known.
    unread: BTreeSet<(SmolStr, Kind)>,
}

impl<'a> LiveObjects<'a> {
    pub fn read(
        project: &'a Project,
        rendering: &'a Rendering,
        batch: &Batch,
        readers: &BTreeMap<&SmolStr, &dyn Reader>,
    ) -> Result<LiveObjects<'a>, Diagnostic> {
        let all = rendering.of_cluster(&batch.cluster);
        let manifests = all.iter().map(|manifest| (&manifest.key, manifest)).collect();
        let mut live = LiveObjects {
            project,
            manifests,
            objects: FxHashMap::default(),
            unread: BTreeSet::new(),
        };
        let version = |manifest: &Manifest| manifest.node()["apiVersion"].text().to_owned();
        let moving = batch.manifests.iter().filter_map(|it| live.manifests.get(&it.key));
        let mut wanted = BTreeMap::from_iter(moving.map(|it| (it.key.clone(), version(it))));
        if batch.stage() == HandoverStage::Moved {
            let old_sides = batch.manifests.iter().filter_map(|it| it.from.object.clone());
            wanted.extend(old_sides.filter_map(|key| {
                Tool::of_sync_object(&key.id).map(|it| (key, it.sync_api_version()))
            }));
        }
        live.add(&wanted, readers)?;
        if !live.has_any_in(&batch.cluster) {
            let others = all.iter().filter(|it| !it.key.id.is_secret()).take(WITNESSES);
            live.add(&others.map(|it| (it.key.clone(), version(it))).collect(), readers)?;
        }
        Ok(live)
    }

    /// `wanted` has the `apiVersion` of each object.
    fn add(
        &mut self,
        wanted: &BTreeMap<ObjectKey, String>,
        readers: &BTreeMap<&SmolStr, &dyn Reader>,
    ) -> Result<(), Diagnostic> {
        for cluster in BTreeSet::from_iter(wanted.keys().map(|key| &key.cluster)) {
            let own = wanted.iter().filter(|(key, _)| key.cluster == *cluster);
            let requests = observe::whole_objects(own.map(|(key, it)| (&key.id, it.as_str())));
            let Some(reader) = readers.get(cluster) else {
                self.unread.extend(requests.into_iter().map(|it| (cluster.clone(), it.kind)));
                continue;
            };
            if let Some(known) = observe::known_id(self.project, cluster)
                && let Some(found) = reader.id()?.filter(|found| observe::is_another(known, found))
            {
                return Err(observe::wrong_cluster(cluster, known, &found));
            }
            for (request, listing) in requests.iter().zip(reader.list(&requests)?) {
                if !listing.is_known() {
                    self.unread.insert((cluster.clone(), request.kind.clone()));
                }
                let keyed = |item: Node| (ObjectKey::new(cluster, &ObjectId::of(&item)), item);
                let items = listing.items.into_iter().map(keyed);
                self.objects.extend(items);
            }
        }
        Ok(())
    }

    fn has_any_in(&self, cluster: &str) -> bool {
        let mut own = self.manifests.values().filter(|it| it.key.cluster == cluster);
        own.any(|manifest| self.of(manifest).is_some())
    }

    fn of(&self, manifest: &Manifest) -> Option<&Node> {
        let mut places = crate::drift::places(manifest, self.project);
        places.find_map(|id| self.objects.get(&ObjectKey::new(&manifest.key.cluster, &id)))
    }

    /// What the next step of `batch` waits for, each as a sentence.
    pub fn awaited(&self, batch: &Batch) -> Vec<String> {
        let mut awaited =
            Vec::from_iter(batch.manifests.iter().filter_map(|it| self.awaited_by(it)));
        awaited.dedup();
        // In the wrong cluster, nothing would have a live object, and all would be skipped.
        if awaited.is_empty() && !self.has_any_in(&batch.cluster) {
            let advice = "check the context, or pass `--now` if it was never synced";
            awaited.push(format!("the cluster that was read has none of the manifests: {advice}"));
        }
        awaited
    }

    /// The manifests of `batch` that have no live object. No step waits for those.
    pub fn skipped(&self, batch: &Batch) -> Vec<ObjectId> {
        let manifests = batch.manifests.iter().filter_map(|it| self.manifests.get(&it.key));
        manifests.filter(|it| self.of(it).is_none()).map(|it| it.key.id.clone()).collect()
    }

    fn awaited_by(&self, it: &InHandover) -> Option<String> {
        let manifest = self.manifests.get(&it.key)?;
        let Some(live) = self.of(manifest) else { return self.unknown(&it.key) };
        let id = &it.key.id;
        let old_tools = self.tools_of(it.from.object.as_ref(), it.to.object.as_ref());
        let mut pruning =
            old_tools.into_iter().filter(|tool| objects::is_tracked(manifest.node(), *tool));
        if it.stage != HandoverStage::Moved {
            if let Some(owner) = stranger(it, live).filter(|_| pruning.clone().next().is_some()) {
                return Some(format!(
                    "{id} is synced by {owner}, which is not its old side: check that this is the right cluster"
                ));
            }
            let tool = pruning.find(|tool| !markers::is_marked(live, *tool))?;
            return Some(match apply::scope(manifest.node(), Some(live), tool) {
                SyncScope::Fields => format!("{id} does not have the markers yet"),
                _ => format!(
                    "{tool} does not update {id}, so copy the markers to it with `kubectl annotate`"
                ),
            });
        }
        if !self.has_new_owner(it, manifest, live) {
            let new = it.to.object.as_ref().map_or("the root".to_owned(), |new| new.id.to_string());
            return Some(format!("{id} has not been applied by {new} yet"));
        }
        let old = it.from.object.as_ref()?;
        let tool = pruning.next()?;
        let Some(old_side) = self.objects.get(old) else { return self.unknown(old) };
        objects::may_still_touch(old_side, tool, &ObjectId::of(live))
            .then(|| format!("{} has not synced the move yet, and is not gone", old.id))
    }

    /// For an object that was not found.
    fn unknown(&self, ObjectKey { cluster, id }: &ObjectKey) -> Option<String> {
        self.unread.contains(&(cluster.clone(), Kind::of_id(id))).then(|| {
            format!("no {} of {cluster} could be read, so nothing is known of them", id.kind)
        })
    }

    /// The tools that may be on the side of `own`. The root has that of the `other` side.
    fn tools_of(&self, own: Option<&ObjectKey>, other: Option<&ObjectKey>) -> Vec<Tool> {
        let tool = own.or(other).and_then(|object| Tool::of_sync_object(&object.id));
        tool.map_or_else(|| self.project.settings.sync.tools().to_vec(), |tool| vec![tool])
    }

    fn has_new_owner(&self, it: &InHandover, manifest: &Manifest, live: &Node) -> bool {
        let is = |owner: SyncOwner, ObjectKey { id, .. }: &ObjectKey| {
            owner.name == id.name && (owner.namespace.is_empty() || owner.namespace == id.namespace)
        };
        let is_new = |owner| match (&it.to.object, &it.from.object) {
            (Some(new), _) => is(owner, new),
            (None, old) => old.as_ref().is_none_or(|old| !is(owner, old)),
        };
        let mut tools = self.tools_of(it.to.object.as_ref(), it.from.object.as_ref());
        tools.extend(self.project.settings.sync.tool);
        tools.into_iter().any(|tool| {
            let writes_its_name = objects::is_tracked(manifest.node(), tool)
                && apply::scope(manifest.node(), Some(live), tool) == SyncScope::Fields;
            !writes_its_name || owner_or_label(live, tool).is_some_and(is_new)
        })
    }

    /// The sync object that has a marked manifest now. Only the live object names the root's.
    pub fn old_side(&self, it: &InHandover) -> Option<ObjectKey> {
        if it.from.object.is_some() {
            return it.from.object.clone();
        }
        let new = it.to.object.as_ref()?;
        let tool = Tool::of_sync_object(&new.id)?;
        let owner = owner_or_label(self.of(self.manifests.get(&it.key)?)?, tool)?;
        let namespace =
            if owner.namespace.is_empty() { &new.id.namespace } else { owner.namespace };
        let old = ObjectKey::new(&new.cluster, &tool.sync_object(namespace, owner.name));
        (old != *new).then_some(old)
    }
}

/// The name of the sync object that has `live`, if that is neither side. The clusters of a fleet
/// have the same objects, so only this tells one from another.
fn stranger<'a>(it: &InHandover, live: &'a Node) -> Option<&'a str> {
    let old = it.from.object.as_ref()?;
    let name = owners::owner_of(live, Tool::of_sync_object(&old.id)?)?.name;
    it.to.object.iter().chain([old]).all(|side| side.id.name != name).then_some(name)
}

/// Argo CD may track by label.
fn owner_or_label(live: &Node, tool: Tool) -> Option<SyncOwner<'_>> {
    let label = live["metadata"]["labels"][owners::TRACKING_LABEL].as_str();
    let by_label = if tool == Tool::ArgoCd { label } else { None };
    owners::owner_of(live, tool).or(by_label.map(|name| SyncOwner { namespace: "", name }))
}
