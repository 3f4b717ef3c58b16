//! What was read of one cluster: the rendered objects, their neighbours, and their owners.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::node::Node;
use opless_engine::project::Project;
use opless_engine::render::Manifest;
use opless_kubernetes::object::{ObjectId, group_of};
use smol_str::SmolStr;

use super::references::Need;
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
    /// The old owners: the project's resources, and whatever else owns a rendered object.
    pub old: BTreeSet<ObjectId>,
    /// The `apiVersion` of each resource, and of each owner of a custom kind.
    pub versions: BTreeMap<ObjectId, SmolStr>,
    /// The kinds, each in a namespace, that could not be read.
    pub unknown: BTreeSet<(Kind, SmolStr)>,
    pub project: &'a Project,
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
        !self.unknown.contains(&(Kind::of_id(id), id.namespace.clone()))
    }

    /// The rendered objects that exist, less the resources that their pack renders again.
    pub fn changing_hands(&self) -> impl Iterator<Item = (&ObjectId, &Node)> {
        self.taken_over().filter(|(id, _)| !self.resources.contains_key(id))
    }

    /// Each owner of `object` that is not rendered, with its UID.
    pub fn foreign_owners<'n>(&self, object: &'n Node) -> Vec<(ObjectId, &'n str)> {
        let mut owners = Vec::new();
        for reference in object["metadata"]["ownerReferences"].items() {
            let near = owner_id(reference, object);
            let wide = ObjectId { namespace: SmolStr::default(), ..near.clone() };
            let is_wide = self.objects.contains_key(&wide)
                || self.resources.contains_key(&wide)
                || self.manifests.contains_key(&wide);
            let id = if is_wide { wide } else { near };
            if !self.manifests.contains_key(&id) {
                owners.push((id, reference["uid"].text()));
            }
        }
        owners
    }

    /// The project's resources, and whatever else owns a rendered object.
    pub fn old_owners(&self) -> BTreeSet<ObjectId> {
        let resources =
            self.resources.keys().filter(|id| !self.manifests.contains_key(id)).cloned();
        let owners = self.changing_hands().flat_map(|(_, object)| self.foreign_owners(object));
        resources.chain(owners.map(|(id, _)| id)).collect()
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
