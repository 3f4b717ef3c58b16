//! The objects that waiting runs could give, and which of them an existing manifest is.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Makers, Resource, Wait};
use crate::engine::template::Outline;
use crate::kubernetes::object::ObjectId;

/// Where an object goes and what it is called. A part is `None` if it depends on a fact.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub cluster: Option<SmolStr>,
    pub namespace: Option<SmolStr>,
    pub name: Option<SmolStr>,
}

/// An object that a waiting run could give.
#[derive(Clone, Debug)]
pub struct Prospect {
    pub group: SmolStr,
    pub kind: SmolStr,
    pub address: Address,
    /// As the template gives it, which is what the targets of patches see.
    pub unpatched: Address,
    pub outline: Arc<Outline>,
    /// Whether no other run of its resource can give its kind.
    pub is_only_source: bool,
    /// The inner resources on the way to it, as far as their names are known.
    pub through: Vec<ObjectId>,
}

impl Prospect {
    /// Its cluster and identity, if neither depends on a fact.
    pub fn exact(&self) -> Option<(SmolStr, ObjectId)> {
        let Address { cluster, namespace, name } = self.address.clone();
        Some((
            cluster?,
            ObjectId { group: self.group.clone(), kind: self.kind.clone(), namespace: namespace?, name: name? },
        ))
    }

    pub fn is_of_kind(&self, id: &ObjectId) -> bool {
        self.kind == id.kind && self.group == id.group
    }
}

impl Wait {
    /// Whether its run gave nothing. Otherwise it was rendered from last known facts.
    pub fn holds(&self) -> bool {
        self.last_known.is_empty()
    }

    /// Whether its run could give an object to `cluster`.
    pub fn reaches(&self, cluster: &str) -> bool {
        self.prospects.iter().any(|prospect| prospect.address.cluster.as_ref().is_none_or(|own| own == cluster))
    }
}

/// A prospect, and the wait that has it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub wait: &'a Wait,
    pub prospect: &'a Prospect,
}

/// The prospects of all waits, indexed.
pub struct Prospects<'a> {
    resources: &'a [Resource],
    /// By kind, and by the object's name if that is known.
    named: FxHashMap<(&'a str, &'a str), Vec<Candidate<'a>>>,
    /// By kind, and by the resource's name.
    by_resource: FxHashMap<(&'a str, &'a str), Vec<Candidate<'a>>>,
    by_kind: FxHashMap<&'a str, Vec<Candidate<'a>>>,
}

impl<'a> Prospects<'a> {
    pub fn new(waits: &'a [Wait], resources: &'a [Resource]) -> Prospects<'a> {
        let mut all = Prospects {
            resources,
            named: FxHashMap::default(),
            by_resource: FxHashMap::default(),
            by_kind: FxHashMap::default(),
        };
        for wait in waits.iter().filter(|wait| wait.holds()) {
            for prospect in &wait.prospects {
                let (candidate, kind) = (Candidate { wait, prospect }, prospect.kind.as_str());
                if let Some(name) = &prospect.address.name {
                    all.named.entry((kind, name)).or_default().push(candidate);
                }
                for id in std::iter::once(&resources[wait.resource].id).chain(&prospect.through) {
                    all.by_resource.entry((kind, &id.name)).or_default().push(candidate);
                }
                all.by_kind.entry(kind).or_default().push(candidate);
            }
        }
        all
    }

    /// The run that an existing manifest is held for. `exists` says which other manifests exist.
    pub fn holder(
        &self,
        cluster: &str,
        id: &ObjectId,
        makers: Makers,
        exists: &dyn Fn(&SmolStr, &ObjectId) -> bool,
    ) -> Option<Candidate<'a>> {
        (self.find(cluster, id, makers.source))
            .or_else(|| makers.inner().iter().find_map(|inner| self.heir(cluster, id, inner)))
            .or_else(|| self.successor(cluster, id, makers.source?, exists))
    }

    /// The run that could give an existing object by way of `inner`, which made it, whichever resource gives that now.
    fn heir(&self, cluster: &str, id: &ObjectId, inner: &ObjectId) -> Option<Candidate<'a>> {
        let is_it =
            |it: &ObjectId| it.name == inner.name && (it.namespace.is_empty() || it.namespace == inner.namespace);
        let could_give = |candidate: &&Candidate| {
            let (resource, address) = (&self.resources[candidate.wait.resource], &candidate.prospect.address);
            let fits = |part: &Option<SmolStr>, found: &str| part.as_ref().is_none_or(|part| part == found);
            candidate.prospect.is_of_kind(id)
                && (is_it(&resource.id) || candidate.prospect.through.iter().any(is_it))
                && fits(&address.cluster, cluster)
                && fits(&address.namespace, &id.namespace)
                && fits(&address.name, &id.name)
        };
        self.by_resource.get(&(id.kind.as_str(), inner.name.as_str()))?.iter().find(could_give).copied()
    }

    /// The run that could give an existing object, which `source` made. An empty name stands for any.
    pub fn find(&self, cluster: &str, id: &ObjectId, source: Option<&ObjectId>) -> Option<Candidate<'a>> {
        let could_give = |candidate: &&Candidate| {
            let (resource, address) = (&self.resources[candidate.wait.resource], &candidate.prospect.address);
            let makers = || std::iter::once(&resource.id).chain(&candidate.prospect.through);
            let is_namesake = source.is_some_and(|source| makers().any(|maker| maker.name == source.name));
            // A part that is unknown is anything for what the resource made itself, and its own for all else.
            let fits = |part: &Option<SmolStr>, found: &str, own: &str| match part {
                Some(part) => part == found,
                None => is_namesake || own.is_empty() || own == found,
            };
            candidate.prospect.is_of_kind(id)
                && fits(&address.cluster, cluster, &resource.cluster)
                && fits(&address.namespace, &id.namespace, &resource.id.namespace)
                && match &address.name {
                    Some(name) => *name == id.name || id.name.is_empty(),
                    None => source.is_none() || is_namesake,
                }
        };
        let (kind, named) = (id.kind.as_str(), self.named.get(&(id.kind.as_str(), id.name.as_str())));
        let others =
            source.map_or(self.by_kind.get(kind), |source| self.by_resource.get(&(kind, source.name.as_str())));
        let is_its_source = |it: &&Candidate| Some(&self.resources[it.wait.resource].id) == source;
        let best = |list: Option<&Vec<Candidate<'a>>>| {
            let mut fitting = list?.iter().filter(could_give);
            fitting.clone().find(is_its_source).or_else(|| fitting.next()).copied()
        };
        best(named).or_else(|| best(others))
    }

    /// The run of `source` that would put an object of its own somewhere else now, as after a patch that moved the object
    /// is taken out. Until the new one can be rendered, the old one stands in for it.
    fn successor(
        &self,
        cluster: &str,
        id: &ObjectId,
        source: &ObjectId,
        exists: &dyn Fn(&SmolStr, &ObjectId) -> bool,
    ) -> Option<Candidate<'a>> {
        let own = self.by_resource.get(&(id.kind.as_str(), source.name.as_str()))?.iter();
        let mut own = own.filter(|it| {
            (self.resources[it.wait.resource].id == *source || it.prospect.through.contains(source))
                && it.prospect.is_of_kind(id)
        });
        let is_here = |it: &&Candidate| it.prospect.address.cluster.as_deref() == Some(cluster);
        let is_new = |it: &Candidate| it.prospect.exact().is_some_and(|(cluster, id)| !exists(&cluster, &id));
        let is_alike =
            |it: &Candidate| it.prospect.is_only_source || it.prospect.address.name.as_ref() == Some(&id.name);
        own.find(|it| is_here(it) && is_new(it) && is_alike(it)).copied()
    }
}
