//! A map with string keys, kept sorted in one shared allocation.

use std::cmp::Ordering;
use std::ops::Deref;
use std::sync::Arc;

use smol_str::SmolStr;

use super::Node;
use crate::source::Origin;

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

    /// The entries of both, which must be sorted. Of two with one key, that of `over` stays.
    pub fn merged(mut under: &[Entry], over: impl Iterator<Item = Entry>) -> Map {
        let mut all = Vec::with_capacity(under.len() + 3);
        for entry in over {
            while let [first, rest @ ..] = under
                && let order @ (Ordering::Less | Ordering::Equal) = first.key.cmp(&entry.key)
            {
                all.extend(order.is_lt().then(|| first.clone()));
                under = rest;
            }
            all.push(entry);
        }
        all.extend_from_slice(under);
        Map(all.into())
    }

    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let index = self.element_offset(find(self, key)?)?;
        Some(&mut Arc::make_mut(&mut self.0)[index].node)
    }

    pub(super) fn insert(&mut self, entry: Entry) {
        match self.binary_search_by(|other| other.key.cmp(&entry.key)) {
            Ok(index) => Arc::make_mut(&mut self.0)[index] = entry,
            Err(index) => {
                self.0 = self[..index]
                    .iter()
                    .cloned()
                    .chain([entry])
                    .chain(self[index..].iter().cloned())
                    .collect();
            }
        }
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Node> {
        let index = position(self, key)?;
        let removed = self[index].node.clone();
        self.0 = self[..index].iter().chain(&self[index + 1..]).cloned().collect();
        Some(removed)
    }
}

/// Most maps are short, and a scan rejects most keys by their length alone.
#[inline(always)]
#[expect(clippy::manual_find, reason = "an iterator's `find` is a second call")]
pub(super) fn find<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Entry> {
    if entries.len() > 16 {
        return position(entries, key).map(|index| &entries[index]);
    }
    for entry in entries {
        if entry.key.len() == key.len() && is_same(entry.key.as_bytes(), key.as_bytes()) {
            return Some(entry);
        }
    }
    None
}

/// For keys of one length. A word from each end covers most, which saves a call to `memcmp`.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    match b.len() {
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..17 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}

#[inline(never)]
fn position(entries: &[Entry], key: &str) -> Option<usize> {
    entries.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok()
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
