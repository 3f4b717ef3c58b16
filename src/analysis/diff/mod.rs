//! What differs between two renderings, object by object and field by field. No secret value gets into a [`Report`].

mod effect;
mod fields;
mod outages;
mod show;
mod verdict;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use smol_str::SmolStr;

pub use effect::{Effect, effects};
pub use fields::without_secrets;
pub use show::{json, markdown, text};
pub use verdict::refusals;

use self::fields::ChangedField;
use crate::data::diagnostic::Diagnostic;
use crate::data::memory::{Forecast, Shortage};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::removal::RemovalStage;
use crate::engine::render::{Manifest, Rendering, why_missing};
use crate::kubernetes::object::{self, ObjectId};

/// Whether the value written at an origin is a password or a key.
pub type IsSecret<'a> = &'a (dyn Fn(Origin) -> bool + Sync);

pub struct Report {
    /// Those removed, then those changed, then those added; each by cluster and identity.
    pub objects: Vec<Object>,
    /// What waits on the new side, where a change may therefore not show yet.
    waits: Vec<String>,
    moves: versions::Moves,
    /// Whether an object's name needs its cluster.
    has_several_clusters: bool,
    /// How many clusters are compared, if they are a fleet's.
    fleet: Option<usize>,
}

pub struct Object {
    cluster: SmolStr,
    id: ObjectId,
    change: Change,
}

enum Change {
    /// With the reason.
    Removed(String),
    Changed(Vec<ChangedField>),
    Added(Node),
}

impl Report {
    /// `paired` is the cluster that `old` is of, if that is another than the new side's.
    pub fn new(
        old: &[Manifest],
        new: &Rendering,
        paired: Option<&str>,
        is_secret: IsSecret,
    ) -> Result<Report, Diagnostic> {
        let mut pairs = BTreeMap::<(&SmolStr, &ObjectId), [Option<&Node>; 2]>::new();
        for (side, manifests) in [old, &new.manifests].into_iter().enumerate() {
            for manifest in manifests {
                pairs.entry((&manifest.cluster, &manifest.id)).or_default()[side] = Some(&manifest.node);
            }
        }
        // What `prune` would take out is shown even if the base has lost it too.
        let removals: BTreeMap<_, _> =
            new.settlement.removals.iter().map(|it| ((&it.key.cluster, &it.key.id), it)).collect();
        for (key, _) in removals.iter().filter(|(_, removal)| removal.stage == RemovalStage::Listed) {
            pairs.entry(*key).or_default();
        }
        let reason = |cluster: &SmolStr, id: &ObjectId, old: Option<&Node>| match removals.get(&(cluster, id)) {
            Some(removal) if removal.stage == RemovalStage::Listed => {
                format!("{}; this needs `opless prune`", removal.reason)
            }
            Some(removal) if removal.stage == RemovalStage::Lost => format!("it cannot be held {}", removal.reason),
            Some(removal) => removal.reason.clone(),
            None => {
                why_missing(&new.resources, cluster, old.and_then(object::source_of).and_then(ObjectId::parse).as_ref())
            }
        };
        let forecast = Forecast::default();
        let compare = |((cluster, id), sides): (&(&SmolStr, &ObjectId), &[Option<&Node>; 2])| {
            let change = match *sides {
                [Some(old), Some(new)] if old == new => return None,
                [Some(old), Some(new)] => match fields::compare(id, old, new, is_secret) {
                    fields if fields.is_empty() => return None,
                    fields => Ok(Change::Changed(fields)),
                },
                [None, Some(new)] => (forecast.add_shown(&Default::default(), [new]))
                    .map(|()| Change::Added(fields::without_secrets(id, new, is_secret))),
                [old, None] => Ok(Change::Removed(match paired {
                    Some(other) => format!("only {other} has it"),
                    None => reason(cluster, id, old),
                })),
            };
            Some(change.map(|change| Object { cluster: (*cluster).clone(), id: (*id).clone(), change }))
        };
        let objects: Result<Vec<Object>, Shortage> = pairs.par_iter().filter_map(compare).collect();
        let mut objects = objects.map_err(|it| it.error("list so many differences", "compare a smaller change"))?;
        objects.sort_by_key(|object| match object.change {
            Change::Removed(_) => 0,
            Change::Changed(_) => 1,
            Change::Added(_) => 2,
        });
        let waits: BTreeSet<String> = new
            .waits
            .iter()
            .map(|wait| format!("{}: {}", wait.waiter(&new.resources).title(), wait.describe()))
            .collect();
        let cluster = |(cluster, _): &(&SmolStr, &ObjectId)| (*cluster).clone();
        let has_several_clusters = pairs.keys().next().map(cluster) != pairs.keys().next_back().map(cluster);
        let clusters: BTreeSet<&SmolStr> =
            pairs.keys().map(|(cluster, _)| *cluster).chain(&new.selection.clusters).collect();
        let fleet = Some(clusters.len()).filter(|number| *number > 1 && new.selection.is_fleet);
        Ok(Report {
            objects,
            moves: Default::default(),
            waits: waits.into_iter().collect(),
            has_several_clusters,
            fleet,
        })
    }
}

impl Object {
    fn fields(&self) -> &[ChangedField] {
        if let Change::Changed(fields) = &self.change { fields } else { &[] }
    }

    fn has(&self, effect: Effect) -> bool {
        self.fields().iter().any(|field| field.effect == Some(effect))
    }
}
