//! A snapshot's `inventory`: which of the project's manifests exist, and who made each.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::kubernetes::object::ObjectId;

/// The keys that are not a resource's. They stand among those, so that every release can read the file.
const PASSED: &str = "passedThrough";
const UNSEEN: &str = "unseen";
/// Starts a key that goes on with the value of the annotation `opless.dev/through`.
const THROUGH: &str = "through ";

#[derive(Default)]
pub struct Inventory {
    /// By source. A resource with no manifests is here too.
    pub rendered: BTreeMap<SmolStr, Vec<ObjectId>>,
    pub passed: Vec<ObjectId>,
    /// The resources that may have more manifests than are listed, since only a dump that cannot show them was read.
    pub unseen: BTreeSet<ObjectId>,
    /// For each of `rendered` that a used pack made, the inner resources that led to it.
    pub through: BTreeMap<ObjectId, SmolStr>,
}

impl Inventory {
    /// Adds what a snapshot says.
    pub(super) fn extend(&mut self, written: &Node, errors: &mut Diagnostics) {
        for entry in written.entries() {
            let ids = entry.node.items().iter().filter_map(|name| {
                let error = || Diagnostic::error(format!("{} is not GROUP/KIND/NAMESPACE/NAME", name.quoted()));
                ObjectId::parse(name.text()).ok_or_else(|| errors.push(error().at(name.origin))).ok()
            });
            match entry.key.as_str() {
                PASSED => self.passed.extend(ids),
                UNSEEN => self.unseen.extend(ids),
                key if let Some(chain) = key.strip_prefix(THROUGH) => {
                    self.through.extend(ids.map(|id| (id, chain.into())))
                }
                _ => self.rendered.entry(entry.key.clone()).or_default().extend(ids),
            }
        }
    }

    pub fn to_node(&self) -> Node {
        let list = |ids: Vec<&ObjectId>| Node::list(ids.iter().map(|id| id.key().as_str().into()), Origin::NONE);
        let own = self.rendered.iter().map(|(source, ids)| (source.clone(), list(ids.iter().collect())));
        let mut others = BTreeMap::<SmolStr, Vec<&ObjectId>>::from([
            (PASSED.into(), self.passed.iter().collect()),
            (UNSEEN.into(), self.unseen.iter().collect()),
        ]);
        for (id, chain) in &self.through {
            others.entry([THROUGH, chain].concat().into()).or_default().push(id);
        }
        Node::object(
            own.chain(others.into_iter().filter(|(_, ids)| !ids.is_empty()).map(|(key, ids)| (key, list(ids)))),
        )
    }

    /// Each manifest, with its source if it has one.
    pub fn entries(&self) -> impl Iterator<Item = (&ObjectId, Option<&SmolStr>)> {
        let rendered = self.rendered.iter().flat_map(|(source, ids)| ids.iter().map(move |id| (id, Some(source))));
        rendered.chain(self.passed.iter().map(|id| (id, None)))
    }

    /// Whether it can say which manifests `resource` has.
    pub fn knows(&self, resource: &ObjectId) -> bool {
        self.rendered.contains_key(resource.key().as_str()) && !self.unseen.contains(resource)
    }
}
