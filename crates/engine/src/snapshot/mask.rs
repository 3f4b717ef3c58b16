//! A set of fields: those that a pack may read of a kind, or that a snapshot kept.

use std::sync::Arc;

use opless_data::node::{Entry, FieldPath, Node, Step, Value};
use smol_str::SmolStr;

/// A tree of keys. Paths pass through lists, so `spec.ports.nodePort` is that field of every port.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mask {
    /// Whether everything from here down is in.
    whole: bool,
    children: Vec<(SmolStr, Arc<Mask>)>,
    /// Set if the names of all keys of the map here are in, though not their values. In what a
    /// snapshot kept, it has those names.
    names: Option<Vec<SmolStr>>,
}

/// The keys of a dotted path; `None` if it is malformed or picks list entries.
pub(super) fn keys_of(path: &str) -> Option<Vec<SmolStr>> {
    let steps = FieldPath::parse(&path.replace("[]", "").replace("[*]", ""))?.0;
    let keys: Option<Vec<SmolStr>> = steps
        .into_iter()
        .map(|step| if let Step::Key(key) = step { Some(key) } else { None })
        .collect();
    keys.filter(|keys| !keys.is_empty())
}

impl Mask {
    /// What can always be read: the type, the name and the labels.
    pub fn identity() -> Mask {
        let mut mask = Mask::default();
        for path in ["apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.labels"]
        {
            mask.add(path);
        }
        mask
    }

    /// False if `path` is no dotted path.
    pub fn add(&mut self, path: &str) -> bool {
        let Some(keys) = keys_of(path) else { return false };
        *keys.iter().fold(self, |mask, key| mask.child_mut(key)) =
            Mask { whole: true, ..Mask::default() };
        true
    }

    /// The part at `path`, which is added with nothing below it if it is not there yet.
    pub fn reach(&mut self, path: &[SmolStr]) -> &mut Mask {
        path.iter().fold(self, |mask, key| mask.child_mut(key))
    }

    /// Leaves only `keys` of the map at `path`, and the `names` of all its keys if they are known.
    pub fn narrow(&mut self, path: &[SmolStr], keys: &[SmolStr], names: Option<Vec<SmolStr>>) {
        let whole = Arc::new(Mask { whole: true, ..Mask::default() });
        let mut children: Vec<_> = keys.iter().map(|key| (key.clone(), whole.clone())).collect();
        children.sort_by(|a, b| a.0.cmp(&b.0));
        *self.reach(path) = Mask { whole: false, children, names };
    }

    pub fn add_names(&mut self) {
        self.names.get_or_insert_default();
    }

    pub fn names(&self) -> Option<&[SmolStr]> {
        self.names.as_deref()
    }

    /// Adds the keys that `other` names, and nothing else that lies below them. The keys of a map
    /// that was listed are that map's own, and no template names them.
    pub fn extend_keys(&mut self, other: &Mask) {
        if other.names.is_some() {
            return;
        }
        for (key, child) in &other.children {
            self.child_mut(key).extend_keys(child);
        }
    }

    /// The keys that it names.
    pub fn keys(&self) -> impl Iterator<Item = &SmolStr> {
        self.children.iter().map(|(key, _)| key)
    }

    pub fn extend(&mut self, other: &Mask) {
        self.whole |= other.whole;
        self.names = self.names.take().or_else(|| other.names.clone());
        for (key, child) in &other.children {
            self.child_mut(key).extend(child);
        }
    }

    fn child_mut(&mut self, key: &SmolStr) -> &mut Mask {
        let index =
            self.children.binary_search_by(|(known, _)| known.cmp(key)).unwrap_or_else(|index| {
                self.children.insert(index, (key.clone(), Arc::default()));
                index
            });
        Arc::make_mut(&mut self.children[index].1)
    }

    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// The fields below `key`, of a mask that is not whole.
    pub fn child(&self, key: &str) -> Option<&Arc<Mask>> {
        let index = self.children.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok()?;
        Some(&self.children[index].1)
    }

    /// The fields below `key`, if any is in.
    pub fn below(&self, key: &str) -> Option<&Mask> {
        if self.whole { Some(self) } else { self.child(key).map(|child| &**child) }
    }

    pub fn is_empty(&self) -> bool {
        !self.whole && self.children.is_empty()
    }

    /// Whether all of the field at `path` is in.
    pub fn has(&self, path: &str) -> bool {
        let end =
            keys_of(path).and_then(|keys| keys.iter().try_fold(self, |mask, key| mask.below(key)));
        end.is_some_and(|mask| mask.whole)
    }

    pub fn includes(&self, other: &Mask) -> bool {
        self.whole
            || (!other.whole
                && other
                    .children
                    .iter()
                    .all(|(key, theirs)| self.child(key).is_some_and(|ours| ours.includes(theirs))))
    }

    /// Whether some field is in both.
    pub fn overlaps(&self, other: &Mask) -> bool {
        let is_shared = |(key, ours): &(SmolStr, Arc<Mask>)| {
            other.child(key).is_some_and(|theirs| ours.overlaps(theirs))
        };
        self.whole || other.whole || self.children.iter().any(is_shared)
    }

    /// The dotted paths that are in, sorted, less those of [`Mask::identity`].
    pub fn paths(&self) -> Vec<String> {
        fn collect(mask: &Mask, path: &mut FieldPath, paths: &mut Vec<String>) {
            if mask.whole {
                return paths.push(path.to_string());
            }
            for (key, child) in &mask.children {
                path.0.push(Step::Key(key.clone()));
                collect(child, path, paths);
                path.0.pop();
            }
        }
        let mut paths = Vec::new();
        let identity = Mask::identity();
        collect(self, &mut FieldPath::default(), &mut paths);
        paths.retain(|path| !identity.has(path));
        paths
    }

    /// `node` with only these fields. A map on the way that is left with nothing goes too, so that
    /// trimming a trimmed object changes nothing, and a template cannot tell a dump from its
    /// snapshot.
    pub fn trim(&self, node: &Node) -> Node {
        match &node.value {
            _ if self.is_intact(node) => node.clone(),
            Value::List(items) => Node::list(items.iter().map(|item| self.trim(item)), node.origin),
            _ => {
                let kept = node.entries().iter().filter_map(|entry| {
                    let mask = self.child(&entry.key)?;
                    Some(entry.with(mask.trim(&entry.node))).filter(|entry| mask.keeps(&entry.node))
                });
                Node::map(kept, node.origin)
            }
        }
    }

    fn keeps(&self, node: &Node) -> bool {
        if self.whole { !node.is_null() } else { !node.is_empty() }
    }

    /// Whether trimming would cut nothing.
    fn is_intact(&self, node: &Node) -> bool {
        let stays = |entry: &Entry| {
            self.child(&entry.key)
                .is_some_and(|mask| mask.keeps(&entry.node) && mask.is_intact(&entry.node))
        };
        self.whole
            || (node.items().iter().all(|item| self.is_intact(item))
                && node.entries().iter().all(stays))
    }
}
