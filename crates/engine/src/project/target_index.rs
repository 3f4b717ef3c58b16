//! Finds, among many targets, the few that are worth trying on an object.

use opless_data::node::Node;
use opless_kubernetes::object::ObjectId;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::target::Target;

const FIELDS: [&str; 4] = ["name", "namespace", "cluster", "kind"];

/// The numbers of the targets that ask for each value.
type ByValue = FxHashMap<SmolStr, Vec<usize>>;

/// Each target is filed under one of its demands: the one that the fewest others share.
#[derive(Default)]
pub struct TargetIndex {
    fields: [ByValue; FIELDS.len()],
    labels: FxHashMap<SmolStr, ByValue>,
    /// Those that make no such demand.
    others: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject<'a> {
    Field(usize),
    Label(&'a str),
}

fn demands<'a>(target: Target<'a>) -> impl Iterator<Item = (Subject<'a>, &'a str)> {
    let field =
        move |(index, key): (usize, &str)| Some((Subject::Field(index), target.0.get(key)?.text()));
    let labels = target.0["labels"]
        .entries()
        .iter()
        .filter_map(|it| Some((Subject::Label(&it.key), it.node.as_str()?)));
    FIELDS.into_iter().enumerate().filter_map(field).chain(labels)
}

impl TargetIndex {
    /// Each target comes with its number.
    pub fn new<'a>(targets: impl Iterator<Item = (usize, Target<'a>)> + Clone) -> TargetIndex {
        let mut index = TargetIndex::default();
        let mut shared = FxHashMap::<_, usize>::default();
        targets
            .clone()
            .flat_map(|(_, target)| demands(target))
            .for_each(|it| *shared.entry(it).or_default() += 1);
        for (number, target) in targets {
            let file = match demands(target).min_by_key(|demand| shared[demand]) {
                Some((Subject::Field(field), value)) => {
                    index.fields[field].entry(value.into()).or_default()
                }
                Some((Subject::Label(key), value)) => {
                    index.labels.entry(key.into()).or_default().entry(value.into()).or_default()
                }
                None => &mut index.others,
            };
            file.push(number);
        }
        index
    }

    /// In order, numbers among which are all the targets that pick the object.
    pub fn candidates(&self, id: &ObjectId, cluster: &str, labels: &Node) -> Vec<usize> {
        let values: [&str; FIELDS.len()] = [&id.name, &id.namespace, cluster, &id.kind];
        let by_field =
            self.fields.iter().zip(values).filter_map(|(by_value, own)| by_value.get(own));
        let by_label = labels
            .entries()
            .iter()
            .filter_map(|label| self.labels.get(&label.key)?.get(label.node.as_str()?));
        let mut numbers: Vec<usize> =
            by_field.chain(by_label).flatten().chain(&self.others).copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}
