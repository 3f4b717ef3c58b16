//! A map with string keys, kept sorted in one shared allocation.

use std::ops::Deref;
use std::sync::Arc;

use smol_str::SmolStr;

use super::Node;
use crate::data::source::Origin;

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: SmolStr,
    /// Where the key was written.
    pub origin: Origin,
    pub node: Node,
}

impl Entry {
    pub fn new(key: impl Into<SmolStr>, node: Node) -> Entry {
        Entry { key: key.into(), origin: node.origin, node }
    }

    /// The same key with another value.
    pub fn with(&self, node: Node) -> Entry {
        Entry { key: self.key.clone(), origin: self.origin, node }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        self.key == other.key && self.node == other.node
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map(Arc<[Entry]>);

impl Map {
    /// `entries` must be sorted by key, with no key twice.
    pub fn from_sorted(entries: impl Iterator<Item = Entry>) -> Map {
        let map = Map(entries.collect());
        debug_assert!(map.is_sorted_by(|a, b| a.key < b.key));
        map
    }

    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let index = find(self, key)?;
        Some(&mut Arc::make_mut(&mut self.0)[index].node)
    }

    pub(super) fn insert(&mut self, entry: Entry) {
        match self.binary_search_by(|other| other.key.cmp(&entry.key)) {
            Ok(index) => Arc::make_mut(&mut self.0)[index] = entry,
            Err(index) => {
                self.0 = self[..index].iter().cloned().chain([entry]).chain(self[index..].iter().cloned()).collect();
            }
        }
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Node> {
        let index = find(self, key)?;
        let removed = self[index].node.clone();
        self.0 = self[..index].iter().chain(&self[index + 1..]).cloned().collect();
        Some(removed)
    }
}

/// Most maps are short, and a scan rejects most keys by their length alone.
pub(super) fn find(entries: &[Entry], key: &str) -> Option<usize> {
    if entries.len() <= 16 {
        entries.iter().position(|entry| entry.key.as_str() == key)
    } else {
        entries.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok()
    }
}

impl Deref for Map {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.0
    }
}

impl FromIterator<Entry> for Map {
    /// Of two entries with one key, the later stays.
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Map {
        let mut entries: Vec<Entry> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.key < b.key) {
            entries.reverse();
            entries.sort_by(|a, b| a.key.cmp(&b.key));
            entries.dedup_by(|later, first| later.key == first.key);
        }
        Map(entries.into())
    }
}
