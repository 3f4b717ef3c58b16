//! The project's own objects, for `declared` lookups. A kind is indexed when a template first asks
//! for it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use opless_data::node::Node;
use opless_kubernetes::object::{ObjectId, group_of, source_of};
use opless_kubernetes::schema::Ty;
use opless_kubernetes::secrets;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Manifest, Resource};
use crate::key::ObjectKey;
use crate::ledger::Protection;
use crate::project::units::Unit;
use crate::project::{Project, UnitId};
use crate::snapshot::{Found, Item, ObjectIndex, Query};
use crate::template::{Declaration, KindName};

/// The cluster name that stands for all of them.
const EVERY_CLUSTER: &str = "*";

#[derive(Clone)]
struct Facts {
    declaration: Declaration,
    is_valid: bool,
}

fn object_of(resource: &Resource, project: &Project) -> (SmolStr, Node, Facts) {
    let was_read = (resource.is_only_for_lookups(project))
        .then(|| resource.provenance.was_read.get_or_init(Arc::default).clone());
    let declaration =
        Declaration { ty: Some(resource.schema.ty().clone()), is_plain: false, was_read };
    let facts = Facts { declaration, is_valid: resource.is_valid };
    (resource.cluster.clone(), resource.node.clone(), facts)
}

#[derive(Default)]
struct Kind {
    /// Each with its cluster.
    objects: Vec<(SmolStr, Node, Facts)>,
    is_namespaced: bool,
    has_plain: bool,
    by_cluster: OnceLock<FxHashMap<SmolStr, ObjectIndex<Facts>>>,
}

#[derive(Default)]
pub struct Declared {
    /// By group and kind: a lookup finds every version.
    kinds: FxHashMap<KindName, Kind>,
    /// Where it is not known what a unit declares.
    gaps: Vec<Gap>,
    /// What the ledger has in a unit that is not selected, and no file declares.
    lost: BTreeSet<ObjectKey>,
}

/// With no unit, anywhere.
#[derive(Clone)]
pub struct Gap(Option<(Unit, BTreeSet<SmolStr>)>);

impl Gap {
    pub fn of(unit: UnitId, project: &Project) -> Gap {
        let fleet = &project.settings.fleet;
        Gap(project.settings.units.get(unit).map(|unit| {
            let others = fleet.clusters.iter().filter(|(_, it)| !unit.is_in(&it.labels));
            (unit.clone(), others.map(|(name, _)| name.clone()).collect())
        }))
    }

    pub fn may_hide(&self, cluster: &str, query: &Query) -> bool {
        self.0.as_ref().is_none_or(|(unit, other_clusters)| {
            !other_clusters.contains(cluster)
                && query.namespace.as_ref().is_none_or(|namespace| unit.may_use(namespace))
        })
    }
}

/// A render of all units would refuse these removals, so no answer may lack them.
fn lost_in_other_units(
    resources: &[Resource],
    passed: &[Manifest],
    project: &Project,
) -> BTreeSet<ObjectKey> {
    let settings = &project.settings;
    let mut lost = BTreeSet::new();
    for (cluster, page) in project.ledger.pages.iter().filter(|(it, _)| settings.is_selected(it)) {
        for (id, entry) in &page.entries {
            let needs_prune = entry.protection != Protection::Free && entry.hold.is_none();
            if needs_prune
                && !settings.selects_named(&entry.unit)
                && entry.synced_cluster().is_none()
            {
                let resource = entry.maker.as_ref().map(|maker| maker.resource.clone());
                lost.insert(resource.unwrap_or_else(|| ObjectKey::new(cluster, id)));
            }
        }
    }
    resources.iter().for_each(|resource| _ = lost.remove(&resource.key()));
    passed.iter().for_each(|manifest| _ = lost.remove(&manifest.key));
    lost
}

impl Declared {
    /// `unclear` are the units that may declare more.
    pub fn new(
        resources: &[Resource],
        passed: &[Manifest],
        project: &Project,
        unclear: &BTreeSet<UnitId>,
    ) -> Declared {
        let mut declared = Declared::default();
        declared.gaps.extend(unclear.iter().map(|unit| Gap::of(*unit, project)));
        if project.settings.is_glimpse() {
            declared.gaps.push(Gap(None));
        } else if project.settings.run.units.is_some() {
            declared.lost = lost_in_other_units(resources, passed, project);
        }
        let is_same_kind =
            |a: &Resource, b: &Resource| a.id.kind == b.id.kind && a.id.group == b.id.group;
        for same in resources.chunk_by(is_same_kind) {
            let kind = declared.kind_of(&same[0].id);
            kind.is_namespaced |= same.iter().any(|resource| !resource.id.namespace.is_empty());
            // One that a condition took is among those that pass through.
            let is_own = |it: &&Resource| !project.packs[it.pack].kinds[it.kind].is_conditional();
            kind.objects
                .par_extend(same.par_iter().filter(is_own).map(|it| object_of(it, project)));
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
            let is_plain = source_of(&node).is_none();
            kind.has_plain |= is_plain;
            let declaration = Declaration { ty, is_plain, was_read: None };
            kind.objects.push((cluster.clone(), node, Facts { declaration, is_valid: true }));
        }
        declared
    }

    /// Its objects of `kinds`, and the `inner` resources.
    pub fn with_inner(
        &self,
        project: &Project,
        kinds: &BTreeSet<KindName>,
        inner: &[Arc<Resource>],
    ) -> Declared {
        let copy = |name: &KindName| {
            let Kind { objects, is_namespaced, .. } = self.kinds.get(name)?;
            let (objects, is_namespaced) = (objects.clone(), *is_namespaced);
            Some((name.clone(), Kind { objects, is_namespaced, ..Kind::default() }))
        };
        let mut declared = Declared {
            kinds: kinds.iter().filter_map(copy).collect(),
            gaps: self.gaps.clone(),
            lost: self.lost.clone(),
        };
        for resource in inner {
            let kind = declared.kind_of(&resource.id);
            kind.is_namespaced |= !resource.id.namespace.is_empty();
            kind.objects.push(object_of(resource, project));
        }
        declared
    }

    fn kind_of(&mut self, id: &ObjectId) -> &mut Kind {
        self.kinds.entry((id.group.clone(), id.kind.clone())).or_default()
    }

    /// Whether the declared objects of a kind have namespaces; `None` if there are none.
    pub fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        self.kinds.get(&(group_of(api_version).into(), kind.into())).map(|kind| kind.is_namespaced)
    }

    pub fn has_plain(&self, kind: &KindName) -> bool {
        self.kinds.get(kind).is_some_and(|kind| kind.has_plain)
    }

    /// `None` if a match is invalid, or may be missing.
    pub fn find(&self, cluster: &str, query: &Query) -> Option<Found<Declaration>> {
        let may_match = |ObjectKey { cluster: own, id }: &ObjectKey| {
            (cluster == own || cluster == EVERY_CLUSTER)
                && id.kind == query.kind
                && id.group == group_of(&query.api_version)
                && query
                    .namespace
                    .as_ref()
                    .is_none_or(|it| *it == id.namespace || id.namespace.is_empty())
                && query.name.as_ref().is_none_or(|name| *name == id.name)
        };
        if self.gaps.iter().any(|gap| gap.may_hide(cluster, query))
            || self.lost.iter().any(may_match)
        {
            return None;
        }
        let kind = self.kinds.get(&(group_of(&query.api_version).into(), query.kind.clone()));
        let found = kind
            .and_then(|kind| kind.by_cluster.get_or_init(|| kind.indexes()).get(cluster))
            .map(|index| index.find(query));
        found
            .into_iter()
            .flatten()
            .map(|item| item.extra.is_valid.then(|| item.with(item.extra.declaration.clone())))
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
