//! A rendered object.

use std::sync::{Arc, OnceLock};

use opless_data::node::Node;
use opless_data::source::Origin;
use opless_data::yaml;
use opless_kubernetes::object::{PACK_LABEL, SOURCE_ANNOTATION};
use opless_kubernetes::own_keys::RESTART_ANNOTATION;
use opless_kubernetes::rules;
use smol_str::SmolStr;

use super::{Resource, THROUGH_ANNOTATION, for_folder, order, unrest};
use crate::key::ObjectKey;
use crate::ledger::Protection;
use crate::project::{ClusterProject, UnitId};

#[derive(Clone, Debug)]
pub struct Manifest {
    pub key: ObjectKey,
    pub owner: Owner,
    body: Body,
    pub protection: Protection,
    /// The unit whose settings it gets. [`UnitLayout`](super::units::UnitLayout) has its folder.
    pub unit: UnitId,
    pub held: Option<Arc<Held>>,
    /// As it was before patches and images, unless only its text is kept.
    pub(super) unpatched: Option<Box<Node>>,
    /// Whether other resources may give it too.
    pub(super) is_shared: bool,
    /// Its kind's place in apply order.
    pub(super) rank: u8,
}

/// Where a manifest comes from. A `resource` is the index of one that the user wrote.
#[derive(Clone, Debug)]
pub enum Owner {
    /// It passes through, or is held for a resource that is gone.
    Files,
    /// `inner` is the inner resource that gave it, if a used pack did. `template` is a number in
    /// the pack of that one, or else of `resource`.
    Template { resource: usize, inner: Option<Arc<Resource>>, template: usize },
    /// It is held for this resource.
    HeldFor { resource: usize },
}

#[derive(Clone, Debug)]
enum Body {
    Tree(Node),
    /// See [`Options::text_only`](super::Options::text_only). The tree is read again if it is
    /// asked for, and then has only the one origin.
    Text {
        yaml: Box<str>,
        origin: Origin,
        tree: OnceLock<Box<Node>>,
    },
}

/// How a manifest is held.
#[derive(Debug)]
pub struct Held {
    pub from: HeldFrom,
    /// Whether it is held for a template that waits or fails.
    pub is_waiting: bool,
    /// As in [`HeldCopy`](crate::ledger::HeldCopy).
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
    pub(super) fn new(key: ObjectKey, node: Node) -> Manifest {
        Manifest {
            rank: order::rank(&key.id),
            key,
            owner: Owner::Files,
            body: Body::Tree(node),
            protection: Protection::Plain,
            unit: UnitId::ROOT,
            held: None,
            unpatched: None,
            is_shared: false,
        }
    }

    pub fn node(&self) -> &Node {
        match &self.body {
            Body::Tree(node) => node,
            Body::Text { yaml, origin, tree } => tree.get_or_init(|| {
                let read = yaml::read_one(yaml, Origin::NONE)
                    .expect("opless reads the YAML that it writes");
                Box::new(Node::from_json(&read.to_json(), *origin))
            }),
        }
    }

    /// As its cluster gets it, with each placeholder replaced.
    pub(super) fn filled(&self, own: ClusterProject) -> Node {
        own.settings.placeholders.filled(self.node())
    }

    /// For the checks across manifests. A manifest that they may object to keeps its tree.
    pub(super) fn kept_tree(&self) -> Option<&Node> {
        if let Body::Tree(node) = &self.body { Some(node) } else { None }
    }

    /// A manifest that has it keeps its tree.
    pub(super) fn has_restart_annotation(&self) -> bool {
        self.kept_tree().is_some_and(|it| it["metadata"]["annotations"].has(RESTART_ANNOTATION))
    }

    /// False if no map in it has `key`. That is much quicker to see than to read the tree again.
    pub(super) fn may_have_key(&self, key: &str) -> bool {
        if let Body::Text { yaml, .. } = &self.body { yaml.contains(key) } else { true }
    }

    pub(super) fn edit(&mut self, change: impl FnOnce(&mut Node)) {
        let mut node = self.node().clone();
        change(&mut node);
        self.body = Body::Tree(node);
    }

    /// The index of the resource that the user wrote for it.
    pub fn resource(&self) -> Option<usize> {
        match self.owner {
            Owner::Files => None,
            Owner::Template { resource, .. } | Owner::HeldFor { resource } => Some(resource),
        }
    }

    /// The resource whose template gave it: an inner one, or else the user's.
    pub fn maker<'a>(&'a self, resources: &'a [Resource]) -> Option<&'a Resource> {
        self.inner().or(self.resource().map(|index| &resources[index]))
    }

    pub(super) fn inner(&self) -> Option<&Resource> {
        if let Owner::Template { inner, .. } = &self.owner { inner.as_deref() } else { None }
    }

    /// Appends it as one YAML document, without `---`.
    pub fn write_yaml(&self, out: &mut String) {
        match &self.body {
            Body::Tree(node) => yaml::emit(node, out),
            Body::Text { yaml, .. } => out.push_str(yaml),
        }
    }

    /// Where its `kind` was written.
    pub(super) fn origin(&self) -> Origin {
        match &self.body {
            Body::Tree(node) => node.get("kind").unwrap_or(node).origin,
            Body::Text { origin, .. } => *origin,
        }
    }

    /// Trades the tree for its text, unless a later phase needs the tree. `buffer` is scratch
    /// space.
    pub(super) fn keep_only_text(
        &mut self,
        written: Option<&str>,
        buffer: &mut String,
        is_printed: bool,
    ) {
        let claims_ports =
            self.key.id.kind == "Service" && !rules::claimed_node_ports(self.node()).is_empty();
        let restarts = self.has_restart_annotation();
        let may_not_rest = unrest::reads(&self.key.id.kind);
        if claims_ports || restarts || may_not_rest || self.protection == Protection::Protected {
            return;
        }
        let text = written.unwrap_or_else(|| {
            buffer.clear();
            self.write_yaml(buffer);
            buffer
        });
        if !is_printed && for_folder::may_refuse(self.node(), text) {
            return;
        }
        self.body = Body::Text { yaml: text.into(), origin: self.origin(), tree: OnceLock::new() };
    }
}

/// `manifest` without the marks of who gave it.
pub fn unstamped(manifest: &Node) -> Node {
    let mut node = manifest.clone();
    node.remove_at(&["metadata", "labels", PACK_LABEL]);
    node.remove_at(&["metadata", "annotations", SOURCE_ANNOTATION]);
    node.remove_at(&["metadata", "annotations", THROUGH_ANNOTATION]);
    node
}
