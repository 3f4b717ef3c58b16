//! The one step that decides what may leave a cluster. `docs/removal.md` has its table.
//!
//! It looks at a ledger entry that is not rendered now, and at what waits. It makes no guess about
//! why the manifest is missing, and does not know which command asks.

pub mod generated;
pub mod protection;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::key::ObjectKey;
use crate::ledger::{Hold, LedgerEntry, Maker, Protection};

pub enum Decision {
    /// It stays while these waits last. They are indexes; there are none if its resource fails.
    HeldByWaits(Vec<usize>),
    Held(Hold),
    Freed,
    /// Only `prune` can take it out.
    Listed,
}

/// How far the resources have come.
pub struct ResourceProgress<'a> {
    /// By resource, each run that gave nothing, with its index among the waits.
    pub waits: FxHashMap<&'a ObjectKey, Vec<(usize, &'a Maker)>>,
    pub has_failed: &'a dyn Fn(&ObjectKey) -> bool,
    pub is_declared: &'a dyn Fn(&ObjectKey) -> bool,
}

impl ResourceProgress<'_> {
    fn is_unfinished(&self, resource: &ObjectKey) -> bool {
        self.waits.contains_key(resource) || (self.has_failed)(resource)
    }

    /// The waits of `maker`'s resource that `holds` takes; `None` if nothing holds its manifests.
    fn holding(&self, maker: &Maker, holds: impl Fn(&Maker) -> bool) -> Option<Decision> {
        let own = self.waits.get(&maker.resource).into_iter().flatten();
        let waits: Vec<usize> =
            own.filter(|(_, wait)| holds(wait)).map(|(index, _)| *index).collect();
        (!waits.is_empty() || (self.has_failed)(&maker.resource))
            .then_some(Decision::HeldByWaits(waits))
    }
}

/// What becomes of an entry whose manifest is not rendered now.
pub fn decide(entry: &LedgerEntry, progress: &ResourceProgress) -> Decision {
    let maker = entry.maker.as_ref();
    let by_its_template =
        || maker.and_then(|maker| progress.holding(maker, |wait| wait.leads_to(maker)));
    let by_its_resource = || maker.and_then(|maker| progress.holding(maker, |_| true));
    match &entry.hold {
        Some(Hold::UntilPrune) => Decision::Held(Hold::UntilPrune),
        // A resource that was deleted has not finished, so it frees nothing.
        Some(hold @ Hold::UntilFinished(awaited)) if awaited.iter().all(progress.is_declared) => {
            if awaited.iter().any(|resource| progress.is_unfinished(resource)) {
                Decision::Held(hold.clone())
            } else if let Some(held) = by_its_template() {
                held
            } else if entry.protection == Protection::Protected {
                Decision::Held(Hold::UntilPrune)
            } else {
                Decision::Freed
            }
        }
        // A held manifest may still need it, as a Deployment needs the ConfigMap of its version.
        _ if entry.protection == Protection::Free => by_its_resource().unwrap_or(Decision::Freed),
        _ => by_its_template().unwrap_or(Decision::Listed),
    }
}

/// An entry that nothing gives any more.
#[derive(Clone)]
pub struct Removal {
    pub key: ObjectKey,
    pub stage: RemovalStage,
    pub protection: Protection,
    /// Completes "it is not rendered, since".
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RemovalStage {
    /// It leaves now.
    Freed,
    /// Its output is refused until `prune`.
    Listed,
    /// It is still in the output, until `prune`.
    HeldUntilPrune,
    /// It is still in the output, until what it waits for has finished.
    HeldUntilFinished,
    /// It must be held, and nothing has its content. Its output is refused.
    Lost,
}

impl Removal {
    pub fn is_protected(&self) -> bool {
        self.protection == Protection::Protected
    }

    /// Whether `prune --all` takes it out.
    pub fn awaits_prune(&self) -> bool {
        matches!(self.stage, RemovalStage::Listed | RemovalStage::HeldUntilPrune)
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.stage, RemovalStage::Listed | RemovalStage::Lost)
    }
}

/// A layer that the ledger lists for a cluster, and that the cluster does not have now.
#[derive(Clone)]
pub struct LostLayer {
    pub cluster: SmolStr,
    pub path: SmolStr,
}
