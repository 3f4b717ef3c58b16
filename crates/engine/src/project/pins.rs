//! The settings `images` and `imagePaths`. An entry of `images` is called a pin.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote};
use opless_data::node::{Entry, FieldPath, Node};
use opless_data::source::Origin;
use opless_kubernetes::image;
use opless_kubernetes::object::group_of;

use super::{Settings, UnitId};

/// An entry of `imagePaths`.
#[derive(Clone, Debug)]
pub struct ImagePath {
    pub written: Node,
    pub path: FieldPath,
    /// False if it says that the field holds no image to pin.
    pub is_pinned: bool,
}

impl ImagePath {
    /// Those of `list` whose paths are valid.
    pub(super) fn all(list: &Node) -> Vec<ImagePath> {
        let read = |written: &Node| {
            let is_pinned = written["pin"].as_bool() != Some(false);
            Some(ImagePath { written: written.clone(), path: path_of(written)?, is_pinned })
        };
        list.items().iter().filter_map(read).collect()
    }

    pub fn is_for(&self, object: &Node) -> bool {
        let is_its_group = |group: &str| group == group_of(object["apiVersion"].text());
        self.written["kind"] == object["kind"]
            && self.written["group"].as_str().is_none_or(is_its_group)
    }
}

fn path_of(entry: &Node) -> Option<FieldPath> {
    let text = entry["path"].text();
    if text.contains('/') && !text.contains('[') { None } else { FieldPath::parse(text) }
}

/// All the pins in `maps`. Of two for one image the later stays, however they spell its name.
pub fn merged<'a>(maps: impl Iterator<Item = &'a Node>) -> Node {
    let pins = maps.flat_map(Node::entries).map(|pin| (image::full_name(&pin.key), pin));
    let mut last = BTreeMap::new();
    last.extend(pins);
    Node::map(last.into_values().cloned(), Origin::NONE)
}

/// The pins that a command line gives as `NAME:TAG`.
pub fn given(images: &[String]) -> Result<Node, Diagnostic> {
    let mut all = Node::default();
    for text in images {
        let (name, version) = image::split(text);
        let is_name = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '=');
        if !is_name || !image::is_version(version) {
            let message = format!("{} is not an image with a tag or a digest", quote(text));
            let hint = "write it as registry.example.com/shop:1.4.2, or as NAME@sha256:…";
            return Err(Diagnostic::error(message).hint(hint));
        }
        match image::entry(&all, name) {
            None => all.set(name, version.into()),
            Some(earlier) if earlier.node.text() == version => {}
            Some(_) => {
                return Err(Diagnostic::error(format!("the image {} is given twice", quote(name))));
            }
        }
    }
    Ok(all)
}

/// The faults in a project file's `images` and `imagePaths` that its schema cannot find.
pub(super) fn faults_in(document: &Node) -> Diagnostics {
    let images = &document["images"];
    let mut errors: Diagnostics =
        images.entries().iter().filter_map(|pin| check(pin, images).err()).collect();
    for entry in document["imagePaths"].items().iter().filter(|entry| path_of(entry).is_none()) {
        let path = &entry["path"];
        let error = Diagnostic::error(format!("{} is not the path of a field", path.quoted()));
        errors.push(error.at(path.origin).hint("write it as `spec.workers.image`"));
    }
    errors
}

fn check(pin: &Entry, all: &Node) -> Result<(), Diagnostic> {
    let name = quote(&pin.key);
    if image::split(&pin.key).0 != pin.key {
        let error = Diagnostic::error(format!("{name} is not the name of an image"));
        let hint = "the key is the name alone, and the value is the tag or digest";
        return Err(error.at(pin.origin).hint(hint));
    }
    if !image::is_version(pin.node.text()) {
        let error = Diagnostic::error(format!("{} is not a tag or a digest", pin.node.quoted()));
        let hint =
            "write it as `1.4.2`, `sha256:…` or `1.4.2@sha256:…`; to change the name, use a patch";
        return Err(error.at(pin.node.origin).hint(hint));
    }
    match image::entry(all, &pin.key) {
        Some(other) if other.key != pin.key => {
            let error = Diagnostic::error(format!("the image {name} is pinned twice"));
            let error = error.at(pin.origin).labelled(other.origin, "this is the same image");
            Err(error.hint("keep one of the two"))
        }
        _ => Ok(()),
    }
}

impl Settings {
    /// A pin for each image that some cluster has one for, selected or not.
    pub fn pins_anywhere(&self) -> Node {
        let common = self.parts.iter().filter(|part| part.unit == UnitId::ROOT);
        let of_parts = common.map(|part| &part.document["images"]);
        merged([&self.run.images, &self.stated_for_all.images].into_iter().chain(of_parts))
    }
}
