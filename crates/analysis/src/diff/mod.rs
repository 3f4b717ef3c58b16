//! What differs between two renderings, object by object and field by field. No secret value gets
//! into a [`DiffReport`].

mod charts;
mod effect;
mod fields;
mod no_effect;
mod outages;
mod show;
mod verdict;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use opless_data::node::{FieldPath, Node, Step};
use opless_engine::key::ObjectKey;
use opless_engine::removal::{Removal, RemovalStage};
use opless_engine::render::units::UnitLayout;
use opless_engine::render::{Manifest, Rendering, Wait, why_missing};
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::sync::Tool;
use rayon::prelude::*;
use smol_str::SmolStr;

pub use effect::{Effect, effects};
pub use fields::without_secrets;
pub use show::{json, markdown, text};
pub use verdict::refusals;

use self::fields::ChangedField;

/// Whether a scalar is, or holds, a password or a key.
pub type IsSecret<'a> = &'a (dyn Fn(&Node) -> bool + Sync);

pub struct DiffReport {
    /// Those removed, then those changed, then those added; each by cluster and identity.
    pub objects: Vec<Object>,
    /// What waits on the new side, where a change may therefore not show yet.
    waits: Vec<String>,
    moves: versions::Moves,
    chart_moves: charts::ChartMoves,
    /// Whether an object's name needs its cluster.
    has_several_clusters: bool,
    /// How many clusters are compared, if they are a fleet's.
    fleet: Option<usize>,
}

pub struct Object {
    cluster: SmolStr,
    /// In whose folder it lies.
    unit: SmolStr,
    id: ObjectId,
    change: Change,
}

enum Change {
    /// With the reason.
    Removed(String),
    Changed(Vec<ChangedField>),
    Added(Node),
}

/// The old and the new manifest of each object.
type Pairs<'a> = BTreeMap<&'a ObjectKey, [Option<&'a Manifest>; 2]>;

impl DiffReport {
    /// `paired` is the cluster that `old` is of, if that is another than the new side's. `tools` may
    /// sync the new side.
    pub fn new(
        (old, old_layout): (&[Manifest], &UnitLayout),
        new: &Rendering,
        paired: Option<&str>,
        tools: &[Tool],
        is_secret: IsSecret,
    ) -> DiffReport {
        let pairs = pairs(old, new);
        let compare = |(key, sides): (&&ObjectKey, &[Option<&Manifest>; 2])| {
            let units = [
                sides[0].map(|it| old_layout.unit_of(it)),
                sides[1].map(|it| new.layout().unit_of(it)),
            ];
            let change = match (sides.map(|side| side.map(Manifest::node)), paired) {
                ([Some(old), Some(new)], _) => {
                    let mut fields = changed_fields(&key.id, [old, new], tools, is_secret);
                    fields.extend(change_of_unit(units));
                    (!fields.is_empty()).then_some(Change::Changed(fields))?
                }
                ([None, Some(new)], _) => {
                    Change::Added(fields::without_secrets(&key.id, new, is_secret))
                }
                ([_, None], Some(other)) => Change::Removed(format!("only {other} has it")),
                ([old, None], None) => Change::Removed(why_removed(key, old, new)),
            };
            let unit = units[1].or(units[0]).cloned().unwrap_or_default();
            Some(Object { cluster: key.cluster.clone(), unit, id: key.id.clone(), change })
        };
        let mut objects: Vec<Object> = pairs.par_iter().filter_map(compare).collect();
        objects.sort_by_key(|object| match object.change {
            Change::Removed(_) => 0,
            Change::Changed(_) => 1,
            Change::Added(_) => 2,
        });
        let describe =
            |wait: &Wait| format!("{}: {}", wait.waiter(&new.resources).title(), wait.describe());
        let waits: BTreeSet<String> = new.waits.iter().map(describe).collect();
        let mut clusters: BTreeSet<&SmolStr> = pairs.keys().map(|key| &key.cluster).collect();
        let has_several_clusters = clusters.len() > 1;
        clusters.extend(&new.selection.clusters);
        DiffReport {
            objects,
            moves: Default::default(),
            chart_moves: Default::default(),
            waits: waits.into_iter().collect(),
            has_several_clusters,
            fleet: (clusters.len() > 1 && new.selection.is_fleet).then_some(clusters.len()),
        }
    }
}

fn pairs<'a>(old: &'a [Manifest], new: &'a Rendering) -> Pairs<'a> {
    let mut pairs = Pairs::new();
    for (side, manifests) in [old, &new.manifests].into_iter().enumerate() {
        for manifest in manifests {
            pairs.entry(&manifest.key).or_default()[side] = Some(manifest);
        }
    }
    // What `prune` would take out is shown even if the base has lost it too.
    for removal in
        new.settlement.removals.iter().filter(|removal| removal.stage == RemovalStage::Listed)
    {
        pairs.entry(&removal.key).or_default();
    }
    pairs
}

fn why_removed(key: &ObjectKey, old: Option<&Node>, new: &Rendering) -> String {
    let removals = &new.settlement.removals;
    let Ok(index) = removals.binary_search_by(|removal| removal.key.cmp(key)) else {
        let source = old.and_then(object::source_of).and_then(ObjectId::parse);
        return why_missing(&new.resources, &key.cluster, source.as_ref());
    };
    let Removal { stage, reason, .. } = &removals[index];
    match stage {
        RemovalStage::Listed => format!("{reason}; this needs `opless prune`"),
        RemovalStage::Lost => format!("it cannot be held {reason}"),
        _ => reason.clone(),
    }
}

/// None if a server stores the two alike.
fn changed_fields(
    id: &ObjectId,
    [old, new]: [&Node; 2],
    tools: &[Tool],
    is_secret: IsSecret,
) -> Vec<ChangedField> {
    if old == new {
        return Vec::new();
    }
    let mut fields = fields::compare(id, old, new, is_secret);
    if verdict::is_made_anew(new, tools) {
        let immutable = fields.iter_mut().filter(|it| it.effect == Some(Effect::Immutable));
        immutable.for_each(|field| field.effect = Some(Effect::MadeAnew));
    }
    fields
}

/// A move to another unit's folder, shown as a change of the field `unit`.
fn change_of_unit(units: [Option<&SmolStr>; 2]) -> Option<ChangedField> {
    let [old, new] = units.map(|unit| Some(unit.filter(|it| !it.is_empty())?.as_str().into()));
    let path = FieldPath(vec![Step::Key("unit".into())]);
    (old != new).then_some(ChangedField {
        path,
        old,
        new,
        is_order: false,
        is_folded: false,
        effect: None,
    })
}

impl Object {
    fn fields(&self) -> &[ChangedField] {
        if let Change::Changed(fields) = &self.change { fields } else { &[] }
    }

    fn has(&self, effect: Effect) -> bool {
        self.fields().iter().any(|field| field.effect == Some(effect))
    }
}
