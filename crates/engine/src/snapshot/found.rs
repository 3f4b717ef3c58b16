//! The answer to a lookup. Every resource may ask for the same long list, so it is made once and
//! shared.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use opless_data::node::Node;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Item, Mask, Query};

/// The objects in all the answers that one cache keeps.
const KEPT: usize = 1 << 21;

pub struct Hit<T> {
    pub item: Item<T>,
    trimmed: OnceLock<Node>,
    /// See [`Found::is_new`].
    is_seen: AtomicBool,
}

impl<T> Hit<T> {
    fn new(item: Item<T>) -> Hit<T> {
        Hit { item, trimmed: OnceLock::new(), is_seen: AtomicBool::new(false) }
    }

    /// An answer belongs to one pack, so `readable` is the same each time.
    pub fn trimmed(&self, readable: &Mask) -> &Node {
        self.trimmed.get_or_init(|| readable.trim(&self.item.node()))
    }
}

/// Objects, sorted by namespace and name: those that are shared, with a few changes of one run's
/// own.
#[derive(Clone)]
pub struct Found<T> {
    shared: Arc<[Hit<T>]>,
    changes: Vec<Change<T>>,
}

#[derive(Clone)]
struct Change<T> {
    position: usize,
    /// How many changes, up to and with this one, add an object.
    added: usize,
    hit: Arc<Hit<T>>,
}

impl<T> FromIterator<Item<T>> for Found<T> {
    fn from_iter<I: IntoIterator<Item = Item<T>>>(items: I) -> Found<T> {
        Found { shared: items.into_iter().map(Hit::new).collect(), changes: Vec::new() }
    }
}

impl<T> Found<T> {
    pub fn count(&self) -> usize {
        self.shared.len() + self.changes.last().map_or(0, |last| last.added)
    }

    pub fn get(&self, position: usize) -> Option<&Hit<T>> {
        match self.changes[..self.changes.partition_point(|change| change.position <= position)]
            .last()
        {
            Some(change) if change.position == position => Some(&change.hit),
            change => self.shared.get(position - change.map_or(0, |change| change.added)),
        }
    }

    /// True only for the first of all who get this answer and ask.
    pub fn is_new(&self) -> bool {
        let first = self.shared.first().map(|hit| &hit.is_seen);
        first.is_some_and(|is_seen| !is_seen.load(Relaxed) && !is_seen.swap(true, Relaxed))
    }

    /// The objects before any change.
    pub fn shared(&self) -> &[Hit<T>] {
        &self.shared
    }

    pub fn changed(&self) -> impl Iterator<Item = &Item<T>> {
        self.changes.iter().map(|change| &change.hit.item)
    }

    /// The shared object with this namespace and name.
    pub fn named(&self, key: (&str, &str)) -> Option<&Item<T>> {
        self.search(key).ok().map(|position| &self.shared[position].item)
    }

    /// Adds `item`, or replaces its namesake. It must sort after each earlier change.
    pub fn put(&mut self, item: Item<T>) {
        let place = self.search(item.key());
        let earlier = self.changes.last().map_or(0, |last| last.added);
        let (Ok(position) | Err(position)) = place;
        let position = position + earlier;
        let added = earlier + usize::from(place.is_err());
        self.changes.push(Change { position, added, hit: Arc::new(Hit::new(item)) });
    }

    fn search(&self, key: (&str, &str)) -> Result<usize, usize> {
        self.shared.binary_search_by(|hit| hit.item.key().cmp(&key))
    }
}

/// The answers that were given, by cluster and query, and how many objects they hold.
pub struct Answers<T>(RwLock<(ByQuestion<T>, usize)>);

type ByQuestion<T> = FxHashMap<(SmolStr, Query), Option<Found<T>>>;

impl<T> Default for Answers<T> {
    fn default() -> Answers<T> {
        Answers(RwLock::default())
    }
}

impl<T: Clone> Answers<T> {
    /// What `find` gives, which is called only for a new question.
    pub fn to(
        &self,
        cluster: &str,
        query: &Query,
        find: impl FnOnce() -> Option<Found<T>>,
    ) -> Option<Found<T>> {
        let question = (SmolStr::from(cluster), query.clone());
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).0.get(&question)
        {
            return known.clone();
        }
        let found = find();
        let (answers, kept) = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        if *kept > KEPT {
            return found;
        }
        *kept += found.as_ref().map_or(0, Found::count);
        answers.entry(question).or_insert(found).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use opless_data::yaml::testing::node;

    #[test]
    fn changes_take_their_places_among_the_shared_objects() {
        let item = |name: &str, is_new: bool| {
            Item::new(node(&format!("metadata: {{name: {name}}}")), is_new)
        };
        let shared: Found<bool> =
            ["b", "d", "g"].into_iter().map(|name| item(name, false)).collect();
        let mut own = shared.clone();
        ["a", "d", "e", "f", "h"].into_iter().for_each(|name| own.put(item(name, true)));
        let names = |found: &Found<bool>| -> String {
            let items = (0..10).map_while(|position| found.get(position)).map(|hit| &hit.item);
            items
                .map(|it| if it.extra { it.name.to_uppercase() } else { it.name.to_string() })
                .collect()
        };
        assert_eq!((names(&own), own.count(), names(&shared)), ("AbDEFgH".into(), 7, "bdg".into()));
    }
}
