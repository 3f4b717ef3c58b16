//! The project's `images`: sets the tag or digest of an image in every container that runs it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::data::node::{Entry, Node};
use crate::kubernetes::image;

const CONTAINERS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

pub struct Images(Vec<(Entry, AtomicBool)>);

impl Images {
    pub fn new(images: &Node) -> Images {
        Images(images.entries().iter().map(|entry| (entry.clone(), false.into())).collect())
    }

    /// The names of the entries that some container has.
    pub fn matched(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, matched)| matched.load(Relaxed)).map(|(entry, _)| entry.key.as_str())
    }

    pub fn apply(&self, object: &mut Node) {
        if let Some(changed) = (!self.0.is_empty()).then(|| self.changed(object, false)).flatten() {
            *object = changed;
        }
    }

    /// `None` if nothing in `node` changes. `is_container` says that it is one, or a list of them.
    fn changed(&self, node: &Node, is_container: bool) -> Option<Node> {
        let mut result = None;
        if let Some(image) = node["image"].as_str().filter(|_| is_container) {
            let (entry, matched) =
                &self.0[self.0.binary_search_by(|(it, _)| it.key.as_str().cmp(image::split(image).0)).ok()?];
            matched.store(true, Relaxed);
            let version = entry.node.text().trim_start_matches('@');
            let mark = if version.contains(':') && !version.contains('@') { '@' } else { ':' };
            let own = result.insert(node.clone()).get_mut("image")?;
            *own = Node::string(format!("{}{mark}{version}", entry.key), entry.node.origin);
        } else if node.is_list() {
            let items: Vec<Option<Node>> = node.items().iter().map(|item| self.changed(item, is_container)).collect();
            if items.iter().any(Option::is_some) {
                let both = items.into_iter().zip(node.items());
                result = Some(Node::list(both.map(|(new, old)| new.unwrap_or_else(|| old.clone())), node.origin));
            }
        }
        for entry in
            node.entries().iter().filter(|entry| !is_container && (entry.node.is_map() || entry.node.is_list()))
        {
            if let Some(changed) = self.changed(&entry.node, CONTAINERS.contains(&entry.key.as_str())) {
                *result.get_or_insert_with(|| node.clone()).get_mut(&entry.key)? = changed;
            }
        }
        result
    }
}
