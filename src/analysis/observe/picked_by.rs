//! The labels and layers that a snapshot remembers of a fleet's cluster.

use std::collections::BTreeSet;

use super::inventory::{Parts, Stock};
use crate::data::node::Node;
use crate::data::source::Origin;

impl Parts<'_> {
    /// The old ones stay for as long as the inventory lists a manifest that is not rendered, since it may have come by them.
    pub fn picked_by(&self, stock: &Stock) -> Option<Node> {
        let own = self.project.members.get(self.cluster).map(|member| &member.standing.picked_by);
        let is_pending = stock.inventory.entries().any(|(id, _)| self.pending.contains_key(id));
        let old = match self.project.observed.clusters.get(self.cluster).filter(|_| is_pending) {
            Some(state) => state.picked_by.as_deref()?,
            None => own.map(|_| &[][..])?,
        };
        let all: BTreeSet<&String> = own.into_iter().flatten().chain(old).collect();
        Some(Node::list(all.into_iter().map(|entry| entry.as_str().into()), Origin::NONE))
    }
}
