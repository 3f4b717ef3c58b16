//! The objects of one kind, with an index for each label or field that is asked about, built on
//! first use.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use opless_data::node::Node;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::mask::keys_of;
use super::query::values_at;
use super::{Body, Query};

#[derive(Clone)]
pub struct Item<T> {
    pub namespace: SmolStr,
    pub name: SmolStr,
    pub body: Body,
    pub extra: T,
}

impl<T> Item<T> {
    pub fn new(node: Node, extra: T) -> Item<T> {
        let text = |key: &str| node["metadata"][key].scalar_text().unwrap_or_default();
        Item { namespace: text("namespace"), name: text("name"), body: Body::Tree(node), extra }
    }

    pub fn node(&self) -> Node {
        self.body.node()
    }

    /// The same object with another `extra`.
    pub fn with<U>(&self, extra: U) -> Item<U> {
        Item {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            body: self.body.clone(),
            extra,
        }
    }

    fn matches(&self, query: &Query) -> bool {
        let is = |wanted: &Option<SmolStr>, own: &SmolStr| {
            wanted.as_ref().is_none_or(|wanted| wanted == own)
        };
        match &self.body {
            Body::Tree(node) => query.matches(node),
            Body::Text { .. } => {
                is(&query.namespace, &self.namespace)
                    && is(&query.name, &self.name)
                    && ((query.labels.is_empty() && query.fields.is_empty())
                        || query.matches(&self.node()))
            }
        }
    }

    pub fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }
}

/// By namespace and name; namesakes keep their order. It takes no room for a copy of the items,
/// which may be millions.
pub(super) fn sort<T>(items: &mut [Item<T>]) {
    if items.is_sorted_by_key(Item::key) {
        return;
    }
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|position| items[*position].key());
    for first in 0..items.len() {
        let mut place = first;
        while order[place] != first && order[place] != place {
            let from = std::mem::replace(&mut order[place], place);
            items.swap(place, from);
            place = from;
        }
        order[place] = place;
    }
}

/// From a value to the positions of the items that have it.
type Index = FxHashMap<SmolStr, Vec<u32>>;

pub struct ObjectIndex<T> {
    items: Vec<Item<T>>,
    indexes: RwLock<FxHashMap<Vec<SmolStr>, Arc<OnceLock<Index>>>>,
}

impl<T> Default for ObjectIndex<T> {
    fn default() -> ObjectIndex<T> {
        ObjectIndex::new(Vec::new())
    }
}

impl<T> ObjectIndex<T> {
    /// Items with one namespace and name keep their order.
    pub fn new(mut items: Vec<Item<T>>) -> ObjectIndex<T> {
        sort(&mut items);
        ObjectIndex { items, indexes: RwLock::default() }
    }

    pub fn items(&self) -> &[Item<T>] {
        &self.items
    }

    /// The matches, sorted by namespace and name.
    pub fn find(&self, query: &Query) -> Vec<&Item<T>> {
        let matches = |item: &&Item<T>| item.matches(query);
        let mut range = 0..self.items.len();
        if let Some(namespace) = query.namespace.as_deref() {
            let compare = |item: &Item<T>| {
                item.namespace.as_str().cmp(namespace).then_with(|| {
                    query
                        .name
                        .as_ref()
                        .map_or(std::cmp::Ordering::Equal, |name| item.name.cmp(name))
                })
            };
            let start = self.items.partition_point(|item| compare(item).is_lt());
            let rest = &self.items[start..];
            let is_match = |item: &Item<T>| compare(item).is_eq();
            let count = match query.name {
                Some(_) => rest.iter().take_while(|item| is_match(item)).count(),
                None => rest.partition_point(is_match),
            };
            range = start..start + count;
        }
        if range.len() <= 8 {
            return self.items[range].iter().filter(matches).collect();
        }
        let name = query.name.iter().map(|name| (vec!["metadata".into(), "name".into()], name));
        let labels = query
            .labels
            .iter()
            .map(|(key, value)| (vec!["metadata".into(), "labels".into(), key.clone()], value));
        let fields =
            query.fields.iter().map(|(path, value)| (keys_of(path).unwrap_or_default(), value));
        let indexes: Vec<_> = name
            .chain(labels)
            .chain(fields)
            .map(|(keys, value)| (self.index(keys), value))
            .collect();
        let candidates = indexes.iter().map(|(index, value)| {
            index.get().and_then(|index| index.get(*value)).map_or(&[][..], Vec::as_slice)
        });
        match candidates
            .min_by_key(|positions| positions.len())
            .filter(|positions| positions.len() < range.len())
        {
            Some(positions) => positions
                .iter()
                .map(|position| &self.items[*position as usize])
                .filter(matches)
                .collect(),
            None => self.items[range].iter().filter(matches).collect(),
        }
    }

    fn index(&self, keys: Vec<SmolStr>) -> Arc<OnceLock<Index>> {
        let known = self.indexes.read().unwrap_or_else(PoisonError::into_inner).get(&keys).cloned();
        let slot = known.unwrap_or_else(|| {
            self.indexes
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(keys.clone())
                .or_default()
                .clone()
        });
        slot.get_or_init(|| {
            let mut index = Index::default();
            for (position, item) in (0..).zip(&self.items) {
                let is_name = keys == ["metadata", "name"];
                for value in
                    if is_name { vec![item.name.clone()] } else { values_at(&item.node(), &keys) }
                {
                    let positions = index.entry(value).or_default();
                    if positions.last() != Some(&position) {
                        positions.push(position);
                    }
                }
            }
            index
        });
        slot
    }
}
