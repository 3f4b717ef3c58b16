//! A rendered object.

use std::sync::Arc;

use smol_str::SmolStr;

use super::{Resource, order};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::data::yaml;
use crate::engine::key::ObjectKey;
use crate::engine::ledger::Protection;
use crate::kubernetes::object::ObjectId;
use crate::kubernetes::rules;

#[derive(Clone, Debug)]
pub struct Manifest {
    pub id: ObjectId,
    pub cluster: SmolStr,
    /// May be null under [`Options::text_only`](super::Options::text_only).
    pub node: Node,
    /// The YAML that takes the node's place.
    text: Option<Box<str>>,
    /// The index of the resource that it was rendered from; `None` if it passes through.
    pub resource: Option<usize>,
    /// The inner resource that gave it, if a used pack did.
    pub(super) inner: Option<Arc<Resource>>,
    /// The number of the template that gave it, in its maker's pack.
    pub(super) template: usize,
    pub protection: Protection,
    pub held: Option<Arc<Held>>,
    /// As it was before patches and images, unless only its text is kept.
    pub(super) unpatched: Option<Box<Node>>,
    /// Its kind's place in apply order.
    pub(super) rank: u8,
}

/// How a manifest is held.
#[derive(Debug)]
pub struct Held {
    pub from: HeldFrom,
    /// Whether it is held for a template that waits or fails.
    pub is_waiting: bool,
    /// As in [`HeldCopy`](crate::engine::ledger::HeldCopy).
    pub inputs: Option<SmolStr>,
    pub images: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeldFrom {
    Ledger,
    /// It holds a secret, so the ledger has no copy.
    History,
    Output,
}

impl HeldFrom {
    pub fn describe(self) -> &'static str {
        match self {
            HeldFrom::Ledger => "the ledger",
            HeldFrom::History => "git's history",
            HeldFrom::Output => "the output folder",
        }
    }
}

impl Manifest {
    pub(super) fn new(ObjectKey { cluster, id }: ObjectKey, node: Node) -> Manifest {
        Manifest {
            rank: order::rank(&id),
            id,
            cluster,
            node,
            text: None,
            resource: None,
            inner: None,
            template: 0,
            protection: Protection::Plain,
            held: None,
            unpatched: None,
        }
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.cluster, &self.id)
    }

    /// The resource whose template gave it: an inner one, or else the user's.
    pub fn maker<'a>(&'a self, resources: &'a [Resource]) -> Option<&'a Resource> {
        self.inner.as_deref().or(self.resource.map(|index| &resources[index]))
    }

    /// Appends it as one YAML document, without `---`.
    pub fn write_yaml(&self, out: &mut String) {
        match &self.text {
            Some(text) => out.push_str(text),
            None => yaml::emit(&self.node, out),
        }
    }

    /// Where its `kind` was written.
    pub(super) fn origin(&self) -> Origin {
        self.node.get("kind").unwrap_or(&self.node).origin
    }

    /// Trades the tree for its text, unless a later phase needs the tree. `buffer` is scratch space.
    pub(super) fn keep_only_text(&mut self, written: Option<&str>, buffer: &mut String) {
        let claims_ports = self.id.kind == "Service" && !rules::claimed_node_ports(&self.node).is_empty();
        if claims_ports || self.protection == Protection::Protected {
            return;
        }
        let text = written.unwrap_or_else(|| {
            buffer.clear();
            self.write_yaml(buffer);
            buffer
        });
        self.text = Some(text.into());
        self.node = Node::new(Default::default(), self.origin());
    }
}
