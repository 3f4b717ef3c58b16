//! What was read of one cluster: the rendered objects, their neighbours, and their owners.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::render::Manifest;
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::sync::applier::Applier;
use smol_str::SmolStr;

use super::helm::HelmRelease;
use super::references::Need;
use super::tracking::{Sought, Tracker};
use crate::drift;
use crate::observe::Kind;

pub struct LiveCluster<'a> {
    /// Whole, if a manifest has its identity.
    pub objects: BTreeMap<ObjectId, Node>,
    /// By the identity that each has in the cluster, or else by its own.
    pub manifests: BTreeMap<ObjectId, &'a Manifest>,
    /// The project's resources, each with its `apiVersion`.
    pub resources: BTreeMap<ObjectId, SmolStr>,
    /// What the manifests refer to.
    pub needs: Vec<Need>,
    /// The Namespaces and CRDs whose deletion would delete a rendered object.
    pub holders: BTreeSet<ObjectId>,
    /// The project's resources, whatever else owns a rendered object, and the owners of those.
    pub old: BTreeSet<ObjectId>,
    /// The `apiVersion` of each resource, and of each owner of a custom kind.
    pub versions: BTreeMap<ObjectId, SmolStr>,
    /// The kinds, each in a namespace, that could not be read.
    pub unknown: BTreeSet<(Kind, SmolStr)>,
    /// The namespaces of which a dump has nothing.
    pub unseen: BTreeSet<SmolStr>,
    /// The kinds that were asked for and that the server lacks, each after its `apiVersion`.
    pub unserved: BTreeSet<(SmolStr, SmolStr)>,
    /// By each object that stores a revision, a release that made rendered objects.
    pub revisions: BTreeMap<ObjectId, HelmRelease>,
    /// The same where only the name fits, for the releases that have none in the usual places.
    pub possible_revisions: BTreeMap<ObjectId, HelmRelease>,
    /// The sync objects that have a rendered object or a resource now, or that the project
    /// generates.
    pub trackers: BTreeMap<Tracker, Sought>,
    /// By manifest, the sync object that the project generates for it.
    pub sync_objects: BTreeMap<ObjectId, &'a ObjectId>,
    /// The Services that the API server calls, and that have no ready pod.
    pub idle_services: BTreeSet<ObjectId>,
    /// Each that may make the first sync.
    pub appliers: Vec<Applier>,
    /// What the ledger has for the units that are not selected.
    pub of_other_units: BTreeSet<&'a ObjectId>,
    pub project: &'a Project,
}

/// The cluster as the first sync leaves it.
pub struct SyncedCluster<'a> {
    pub live: &'a LiveCluster<'a>,
    /// Each rendered object that exists now.
    pub updated: BTreeMap<ObjectId, Node>,
    pub pruned: BTreeSet<ObjectId>,
}

impl SyncedCluster<'_> {
    /// `None` if there will be no such object, as far as that is known.
    pub fn of(&self, id: &ObjectId) -> Option<&Node> {
        let created = || self.live.manifests.get(id).map(|manifest| manifest.node());
        let untouched = || self.live.objects.get(id).filter(|_| !self.pruned.contains(id));
        self.updated.get(id).or_else(created).or_else(untouched)
    }
}

impl LiveCluster<'_> {
    /// The live object of `manifest`.
    pub fn of(&self, manifest: &Manifest) -> Option<&Node> {
        drift::places(manifest, self.project).find_map(|id| self.objects.get(&id))
    }

    /// The rendered objects that exist.
    pub fn taken_over(&self) -> impl Iterator<Item = (&ObjectId, &Node)> {
        self.manifests.keys().filter_map(|id| self.objects.get_key_value(id))
    }

    /// Whether `id` would be among the objects if it existed.
    pub fn is_known(&self, id: &ObjectId) -> bool {
        self.has_read(Kind::of_id(id), &id.namespace)
    }

    pub fn has_read(&self, kind: Kind, namespace: &SmolStr) -> bool {
        !self.unknown.contains(&(kind, namespace.clone()))
    }

    /// The rendered objects that exist, less the resources that their pack renders again.
    pub fn changing_hands(&self) -> impl Iterator<Item = (&ObjectId, &Node)> {
        self.taken_over().filter(|(id, _)| !self.resources.contains_key(id))
    }

    /// Each owner of `object` that is old or is not rendered, with its UID.
    pub fn foreign_owners<'n>(&self, object: &'n Node) -> Vec<(ObjectId, &'n str)> {
        let mut owners = self.owners(object);
        owners.retain(|(id, _)| !self.manifests.contains_key(id) || self.old.contains(id));
        owners
    }

    fn owners<'n>(&self, object: &'n Node) -> Vec<(ObjectId, &'n str)> {
        let mut owners = Vec::new();
        for reference in object["metadata"]["ownerReferences"].items() {
            let near = owner_id(reference, object);
            let wide = ObjectId { namespace: SmolStr::default(), ..near.clone() };
            let is_wide = self.objects.contains_key(&wide)
                || self.resources.contains_key(&wide)
                || self.manifests.contains_key(&wide);
            owners.push((if is_wide { wide } else { near }, reference["uid"].text()));
        }
        owners
    }

    /// The value for [`LiveCluster::old`], as far as the owners have been read.
    pub fn old_owners(&self) -> BTreeSet<ObjectId> {
        let resources =
            self.resources.keys().filter(|id| !self.manifests.contains_key(id)).cloned();
        let owners = self.changing_hands().flat_map(|(_, object)| self.foreign_owners(object));
        let mut pending: Vec<ObjectId> = resources.chain(owners.map(|(id, _)| id)).collect();
        let mut old = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if old.insert(id.clone())
                && let Some(object) = self.objects.get(&id)
            {
                pending.extend(self.owners(object).into_iter().map(|(id, _)| id));
            }
        }
        old
    }
}

/// The owner that `reference` of `object` names. It has the object's namespace even if its kind has
/// none.
pub fn owner_id(reference: &Node, object: &Node) -> ObjectId {
    ObjectId {
        group: group_of(reference["apiVersion"].text()).into(),
        kind: reference["kind"].text().into(),
        namespace: object["metadata"]["namespace"].text().into(),
        name: reference["name"].text().into(),
    }
}
