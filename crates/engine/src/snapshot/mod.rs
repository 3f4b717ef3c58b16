//! Observed state, indexed. A fact is present, known absent or not observed, and the last two are
//! never confused.
//!
//! The order of files and items never affects an answer, so two exports of one cluster render
//! alike.

mod body;
mod found;
pub mod kept_keys;
pub mod large_dump;
pub mod last_known;
mod load;
mod mask;
mod object_index;
mod query;
pub mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_kubernetes::object::{ObjectId, group_of};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub use body::Body;
pub use found::{Answers, Found, Hit};
pub use last_known::{LastKnown, RunId};
pub use load::{SnapshotFile, is_snapshot};
pub use mask::Mask;
pub use object_index::{Item, ObjectIndex};
pub use query::{Covers, Query};

/// The fields that a snapshot kept of an object; `None` if it is whole.
pub type Kept = Option<Arc<Mask>>;

/// What the snapshots say of each cluster.
#[derive(Default)]
pub struct Observed {
    pub clusters: BTreeMap<SmolStr, ClusterState>,
    /// Whether a file is as an earlier release wrote it, so that `opless upgrade` is due.
    pub is_outdated: bool,
}

#[derive(Default)]
pub struct ClusterState {
    /// By `apiVersion` and `kind`.
    kinds: FxHashMap<(SmolStr, SmolStr), KindState>,
    /// The UID of `kube-system`.
    pub cluster_id: Option<SmolStr>,
    /// By resource.
    pub last_known: FxHashMap<SmolStr, Vec<LastKnown>>,
}

#[derive(Default)]
struct KindState {
    index: ObjectIndex<Kept>,
    covers: Covers,
    /// What each trimmed snapshot kept of the kind.
    trims: Vec<Arc<Mask>>,
}

impl ClusterState {
    /// The object with this identity, in any version.
    pub fn get(&self, id: &ObjectId) -> Option<&Item<Kept>> {
        let query = Query {
            namespace: Some(id.namespace.clone()),
            name: Some(id.name.clone()),
            ..Query::default()
        };
        let kinds = self
            .kinds
            .iter()
            .filter(|((version, kind), _)| *kind == id.kind && group_of(version) == id.group);
        let found = kinds
            .filter_map(|((version, _), kind)| Some((version, *kind.index.find(&query).first()?)));
        found.min_by_key(|(version, _)| *version).map(|(_, item)| item)
    }
}

impl Observed {
    /// The objects that match, sorted by namespace and name; `None` if the snapshots cannot say.
    pub fn answer(&self, cluster: &str, query: &Query) -> Option<Vec<&Item<Kept>>> {
        let kind = self
            .clusters
            .get(cluster)?
            .kinds
            .get(&(query.api_version.clone(), query.kind.clone()))?;
        if !query.fields.iter().all(|(field, _)| kind.trims.iter().all(|kept| kept.has(field))) {
            return None;
        }
        let found = kind.index.find(query);
        ((query.name.is_some() && !found.is_empty()) || kind.covers.answers(query)).then_some(found)
    }
}
