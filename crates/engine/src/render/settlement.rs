//! What comes of comparing a rendering with the ledger.

use std::collections::BTreeSet;

use opless_data::diagnostic::Diagnostics;
use smol_str::SmolStr;

use super::Wait;
use super::unit_layout::{MoveState, UnitLayout};
use crate::key::ObjectKey;
use crate::ledger::{Ledger, WaitHistory};
use crate::removal::{LostLayer, Removal, RemovalStage};

#[derive(Default)]
pub struct Settlement {
    /// The page of each cluster that the rendering covers, as it should be now. What only `prune`
    /// can take out is still there.
    pub ledger: Ledger,
    /// Sorted by cluster and identity.
    pub removals: Vec<Removal>,
    pub lost_layers: Vec<LostLayer>,
    /// See [`Settlement::leave_secrets_live`].
    pub left_live: Vec<ObjectKey>,
    /// What drops the pins that nothing runs once the refused removals are made.
    pub command_to_drop_pins: Option<String>,
    pub layout: UnitLayout,
    pub diagnostics: Diagnostics,
}

impl Settlement {
    /// Refuses no longer the Secrets that must be held and whose content is not known, unless they
    /// are immutable. The caller must then tell the sync tool to leave the live ones alone.
    pub fn leave_secrets_live(&mut self) {
        let can_stay = |it: &mut Removal| {
            it.stage == RemovalStage::Lost
                && it.key.id.is_secret()
                && !self.ledger.secret_form(&it.key).is_immutable
        };
        self.left_live = self.removals.extract_if(.., can_stay).map(|it| it.key).collect();
    }

    /// The clusters whose output is refused until a person acts.
    pub fn refused_clusters(&self) -> BTreeSet<&SmolStr> {
        let removals = self.removals.iter().filter(|removal| removal.is_refused());
        let layers = self.lost_layers.iter().map(|layer| &layer.cluster);
        let moves = self.layout.moves.iter().filter(|it| it.state != MoveState::Marked);
        let keys = removals.map(|removal| &removal.key).chain(moves.map(|it| &it.key));
        keys.map(|key| &key.cluster).chain(layers).collect()
    }

    /// Whether the template of `wait` gave a manifest before. With no ledger, that is not known.
    pub fn has_finished_before(&self, wait: &Wait) -> bool {
        let page = self.ledger.pages.get(&wait.maker.resource.cluster);
        let history = page.and_then(|page| page.waits.get(&wait.maker.without_inner()));
        history == Some(&WaitHistory::FinishedBefore)
    }
}
