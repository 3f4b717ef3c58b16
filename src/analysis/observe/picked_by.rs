//! The labels and layers that a snapshot remembers of a fleet's cluster.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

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
        // While an old one is lost, removals are refused. If no manifest has come by the new ones either, they may be a slip,
        // and correcting it must not look like another loss.
        let before: FxHashSet<_> = self.old.iter().flat_map(|old| old.entries()).map(|(id, _)| id).collect();
        let may_be_slip = own.is_some_and(|own| old.iter().any(|entry| !own.contains(entry)))
            && stock.inventory.entries().all(|(id, _)| before.contains(id));
        let all: BTreeSet<&String> = own.filter(|_| !may_be_slip).into_iter().flatten().chain(old).collect();
        Some(Node::list(all.into_iter().map(|entry| entry.as_str().into()), Origin::NONE))
    }
}
