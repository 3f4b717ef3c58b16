//! The project's `images`: sets the tag or digest of an image in every container that runs it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use opless_kubernetes::image;
use opless_kubernetes::object::ObjectId;
use rustc_hash::FxHashSet;

const CONTAINERS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

pub(super) struct Images {
    /// Sorted by name, each with whether some container has it.
    pins: Vec<(Entry, AtomicBool)>,
    /// Where a patch gives an image a tag or a digest.
    patched: FxHashSet<Origin>,
}

impl Images {
    pub fn new(images: &Node, patches: &Node) -> Images {
        let pins = images.entries().iter().map(|entry| (entry.clone(), false.into())).collect();
        let mut patched = Vec::new();
        add_images(patches, false, &mut patched);
        patched.retain(|image| !image::split(image.text()).1.is_empty());
        Images { pins, patched: patched.into_iter().map(|image| image.origin).collect() }
    }

    /// The names of the entries that some container has.
    pub fn matched(&self) -> impl Iterator<Item = &str> {
        self.pins
            .iter()
            .filter(|(_, matched)| matched.load(Relaxed))
            .map(|(entry, _)| entry.key.as_str())
    }

    /// `kept` has, by name, the pins that count in place of today's; null for none.
    pub fn apply(&self, object: &mut Node, kept: Option<&Node>) -> Result<(), Diagnostic> {
        if (!self.pins.is_empty() || kept.is_some())
            && let Some(changed) = self.changed(object, false, kept)?
        {
            *object = changed;
        }
        Ok(())
    }

    /// `None` if nothing in `node` changes. `is_container` says that it is one, or a list of them.
    fn changed(
        &self,
        node: &Node,
        is_container: bool,
        kept: Option<&Node>,
    ) -> Result<Option<Node>, Diagnostic> {
        if node.is_list() {
            let items = node.items().iter().map(|item| self.changed(item, is_container, kept));
            let items: Vec<Option<Node>> = items.collect::<Result<_, _>>()?;
            if items.iter().all(Option::is_none) {
                return Ok(None);
            }
            let items = items
                .into_iter()
                .zip(node.items())
                .map(|(new, old)| new.unwrap_or_else(|| old.clone()));
            return Ok(Some(Node::list(items, node.origin)));
        }
        let mut result = None;
        for entry in node.entries() {
            let changed = match is_container {
                true if entry.key == "image" => self.pinned(&entry.node, kept)?,
                false if entry.node.is_map() || entry.node.is_list() => {
                    self.changed(&entry.node, CONTAINERS.contains(&entry.key.as_str()), kept)?
                }
                _ => None,
            };
            if let Some(changed) = changed
                && let Some(own) = result.get_or_insert_with(|| node.clone()).get_mut(&entry.key)
            {
                *own = changed;
            }
        }
        Ok(result)
    }

    /// `image` with its pin, if it has one.
    fn pinned(&self, image: &Node, kept: Option<&Node>) -> Result<Option<Node>, Diagnostic> {
        let (name, _) = image::split(image.text());
        let position = self.pins.binary_search_by(|(pin, _)| pin.key.as_str().cmp(name));
        let stated = position.ok().map(|position| {
            let (pin, matched) = &self.pins[position];
            matched.store(true, Relaxed);
            pin
        });
        let is_patched = self.patched.contains(&image.origin);
        if let Some(pin) = stated
            && is_patched
            && with_pin(pin) != *image
        {
            let message =
                format!("a patch sets the image {}, and `images` then replaces it", image.quoted());
            let error =
                Diagnostic::error(message).at(image.origin).labelled(pin.node.origin, "with this");
            return Err(error.hint(
                "pin the tag under `images` for that cluster, or leave it out of the patch",
            ));
        }
        let pin = kept.and_then(|kept| kept.entry(name)).or(stated);
        Ok(pin.filter(|pin| !pin.node.is_null()).map(with_pin))
    }
}

fn with_pin(pin: &Entry) -> Node {
    let version = pin.node.text().trim_start_matches('@');
    let mark = if version.contains(':') && !version.contains('@') { '@' } else { ':' };
    Node::string(format!("{}{mark}{version}", pin.key), pin.node.origin)
}

/// The name and the version of each container's image.
pub fn of(object: &Node) -> Vec<(&str, &str)> {
    let mut images = Vec::new();
    add_images(object, false, &mut images);
    images.into_iter().map(|image| image::split(image.text())).collect()
}

fn add_images<'a>(node: &'a Node, is_container: bool, images: &mut Vec<&'a Node>) {
    for item in node.items() {
        add_images(item, is_container, images);
    }
    if is_container {
        images.extend(node.get("image").filter(|image| !image.text().is_empty()));
        return;
    }
    for entry in node.entries() {
        add_images(&entry.node, CONTAINERS.contains(&entry.key.as_str()), images);
    }
}

/// The pins among `stated` that do not reach a manifest which has the `kept` ones.
pub fn withheld<'a>(stated: &'a Node, kept: &'a Node) -> impl Iterator<Item = &'a Entry> {
    kept.entries()
        .iter()
        .filter_map(|old| stated.entry(&old.key).filter(|pin| pin.node != old.node))
}

pub fn withheld_warning(pin: &Entry, held: &ObjectId) -> Diagnostic {
    let message =
        format!("the pin {} is withheld from {held}, which is held", with_pin(pin).text());
    Diagnostic::warning(message).at(pin.origin).hint("it arrives when the wait ends")
}
