//! The project's own objects, for `declared` lookups. A kind is indexed when a template first asks
//! for it.

use std::sync::OnceLock;

use opless_data::node::Node;
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::schema::Ty;
use opless_kubernetes::secrets;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Manifest, Resource};
use crate::key::ObjectKey;
use crate::project::Project;
use crate::snapshot::{Found, Item, ObjectIndex, Query};

/// The cluster name that stands for all of them.
const EVERY_CLUSTER: &str = "*";

#[derive(Clone)]
struct Facts {
    ty: Option<Ty>,
    is_valid: bool,
}

#[derive(Default)]
struct Kind {
    /// Each with its cluster.
    objects: Vec<(SmolStr, Node, Facts)>,
    is_namespaced: bool,
    by_cluster: OnceLock<FxHashMap<SmolStr, ObjectIndex<Facts>>>,
}

/// By group and kind: a lookup finds every version.
#[derive(Default)]
pub struct Declared(FxHashMap<(SmolStr, SmolStr), Kind>);

impl Declared {
    pub fn new(resources: &[Resource], passed: &[Manifest], project: &Project) -> Declared {
        let mut declared = Declared::default();
        let is_same_kind =
            |a: &Resource, b: &Resource| a.id.kind == b.id.kind && a.id.group == b.id.group;
        for same in resources.chunk_by(is_same_kind) {
            let kind = declared.kind_of(&same[0].id);
            kind.is_namespaced |= same.iter().any(|resource| !resource.id.namespace.is_empty());
            kind.objects.par_extend(same.par_iter().map(|resource| {
                let ty = Some(resource.schema.ty().clone());
                let facts = Facts { ty, is_valid: resource.is_valid };
                (resource.cluster.clone(), resource.node.clone(), facts)
            }));
        }
        for manifest in passed {
            let ObjectKey { cluster, id } = &manifest.key;
            let node = manifest.node();
            let ty = project
                .of(cluster)
                .registry
                .get(node["apiVersion"].text(), &id.kind)
                .map(|schema| schema.ty().clone());
            let node = ty.as_ref().map_or_else(
                || node.clone(),
                |ty| opless_kubernetes::schema::with_defaults(node, ty),
            );
            let ty = ty.map(|ty| if id.is_secret() { without_data(&ty) } else { ty });
            let kind = declared.kind_of(id);
            kind.is_namespaced |= !id.namespace.is_empty();
            kind.objects.push((cluster.clone(), node, Facts { ty, is_valid: true }));
        }
        declared
    }

    fn kind_of(&mut self, id: &ObjectId) -> &mut Kind {
        self.0.entry((id.group.clone(), id.kind.clone())).or_default()
    }

    /// Whether the declared objects of a kind have namespaces; `None` if there are none.
    pub fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        self.0.get(&(group_of(api_version).into(), kind.into())).map(|kind| kind.is_namespaced)
    }

    /// `None` if a match is invalid.
    pub fn find(&self, cluster: &str, query: &Query) -> Option<Found<Option<Ty>>> {
        let kind = self.0.get(&(group_of(&query.api_version).into(), query.kind.clone()));
        let found = kind
            .and_then(|kind| kind.by_cluster.get_or_init(|| kind.indexes()).get(cluster))
            .map(|index| index.find(query));
        found
            .into_iter()
            .flatten()
            .map(|item| item.extra.is_valid.then(|| item.with(item.extra.ty.clone())))
            .collect()
    }
}

impl Kind {
    fn indexes(&self) -> FxHashMap<SmolStr, ObjectIndex<Facts>> {
        let mut objects: Vec<_> = self.objects.iter().collect();
        objects.sort_by_key(|(cluster, ..)| cluster);
        let mut items = FxHashMap::<SmolStr, Vec<_>>::default();
        for (cluster, node, facts) in objects {
            let mut node = node.clone();
            secrets::remove_data(&mut node);
            for cluster in [cluster.clone(), EVERY_CLUSTER.into()] {
                items.entry(cluster).or_default().push(Item::new(node.clone(), facts.clone()));
            }
        }
        items.into_iter().map(|(cluster, items)| (cluster, ObjectIndex::new(items))).collect()
    }
}

/// A Secret's type without its data, so that reading the data is an error and not merely unset.
fn without_data(secret: &Ty) -> Ty {
    let mut schema = (**secret).clone();
    schema.properties.retain(|(name, _)| name != "data" && name != "stringData");
    schema.into()
}
