//! Answers a template's lookups with last known facts filled in, and notes what it answered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use opless_data::node::Node;
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::schema::Ty;
use smol_str::SmolStr;

use super::host::PackHost;
use crate::snapshot::last_known::{Extent, fill};
use crate::snapshot::{Found, Item, Kept, Mask, Query};
use crate::template::{Declaration, Host, Stop};

/// Observed objects, by cluster and identity.
pub type LastKnownItems = BTreeMap<(SmolStr, ObjectId), Node>;

/// A lookup that found objects of a kind with last known fields, and those objects as the template
/// saw them.
pub struct Seen {
    pub cluster: SmolStr,
    pub query: Query,
    pub found: Found<Kept>,
}

#[derive(Default)]
pub struct Answered {
    pub facts: Vec<Seen>,
    /// What was filled in, such as "`spec.clusterIP` of Service retail/shop".
    pub filled: BTreeSet<String>,
    /// Whether a missing object or list item came back with fields that are not last known.
    pub has_more: bool,
}

pub struct LastKnownHost {
    host: Arc<PackHost>,
    stored: LastKnownItems,
    extent: Extent,
    /// Whether what is not observed counts as absent.
    assumes_absence: bool,
    answered: Mutex<Answered>,
}

impl LastKnownHost {
    pub fn new(host: &Arc<PackHost>, stored: LastKnownItems, extent: Extent) -> Arc<LastKnownHost> {
        Arc::new(LastKnownHost {
            host: host.clone(),
            stored,
            extent,
            assumes_absence: false,
            answered: Mutex::default(),
        })
    }

    /// One that has no last known facts, and takes what is not observed to be absent.
    pub fn assuming_absence(host: &Arc<PackHost>) -> Arc<LastKnownHost> {
        Arc::new(LastKnownHost {
            host: host.clone(),
            stored: LastKnownItems::new(),
            extent: Extent::Whole,
            assumes_absence: true,
            answered: Mutex::default(),
        })
    }

    pub fn take_answered(&self) -> Answered {
        std::mem::take(&mut self.answered.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Host for LastKnownHost {
    fn observed(&self, cluster: &str, query: &Query) -> Option<Found<Kept>> {
        let absent = || self.assumes_absence.then(|| Found::from_iter([]));
        let mut found = self.host.observed(cluster, query).or_else(absent)?;
        let observes = self.host.pack.observed_kind(&query.api_version, &query.kind);
        let Some(fields) =
            observes.map(|kind| &kind.last_known).filter(|fields| !fields.is_empty())
        else {
            return Some(found);
        };
        let mut answered = self.answered.lock().unwrap_or_else(PoisonError::into_inner);
        for ((own, id), old) in &self.stored {
            if own != cluster || id.kind != query.kind || id.group != group_of(&query.api_version) {
                continue;
            }
            let (today, kept) = found
                .named((&id.namespace, &id.name))
                .map(|it| (it.node(), it.extra.clone()))
                .unwrap_or_default();
            let filled = fill(&today, old, fields, self.extent);
            if filled != today && query.matches(&filled) {
                answered.has_more |= filled != fill(&today, old, fields, Extent::LastKnown);
                let lapsed = fields.paths().into_iter().filter(|path| {
                    let mut field = Mask::default();
                    field.add(path) && fill(&today, old, &field, self.extent) != today
                });
                answered.filled.extend(lapsed.map(|path| format!("`{path}` of {id}")));
                found.put(Item::new(filled, kept));
            }
        }
        if found.count() > 0 {
            answered.facts.push(Seen {
                cluster: cluster.into(),
                query: query.clone(),
                found: found.clone(),
            });
        }
        Some(found)
    }

    fn type_of(&self, api_version: &str, kind: &str) -> Option<Ty> {
        self.host.type_of(api_version, kind)
    }

    fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        self.host.is_namespaced(api_version, kind)
    }

    fn readable(&self, api_version: &str, kind: &str) -> Option<Arc<Mask>> {
        self.host.readable(api_version, kind)
    }

    fn declared(&self, cluster: &str, query: &Query) -> Result<Found<Declaration>, Stop> {
        self.host.declared(cluster, query)
    }

    fn bypassed_pack(&self, query: &Query) -> Option<&str> {
        self.host.bypassed_pack(query)
    }

    fn may_be_inner(&self, query: &Query) -> bool {
        self.host.may_be_inner(query)
    }
}
