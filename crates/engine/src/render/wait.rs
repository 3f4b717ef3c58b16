//! One run of a template that ended as waiting.

use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::source::Origin;

use super::Resource;
use crate::ledger::Maker;
use crate::snapshot::RunId;

#[derive(Clone, Debug)]
pub struct Wait {
    /// The index of the user's resource.
    pub resource: usize,
    /// The inner resource that waits, if it is a used pack's run.
    pub(super) inner: Option<Arc<Resource>>,
    /// The number of its template, in the pack of the resource that waits.
    pub(super) template: usize,
    pub maker: Maker,
    pub run: RunId,
    pub reason: String,
    pub origin: Origin,
    /// Whether `wait()` stops it, so that no new image may pass.
    pub is_gate: bool,
    /// Whether its pack says that it renders into other clusters.
    pub(super) crosses_clusters: bool,
    /// Whether other resources may give the same manifests.
    pub(super) is_shared: bool,
    /// The facts that have lapsed, if the run was rendered from their last known values.
    pub last_known: Vec<String>,
}

impl Wait {
    /// Whether its run gave nothing. Otherwise it was rendered from last known facts.
    pub fn holds(&self) -> bool {
        self.last_known.is_empty()
    }

    /// Whether its run may give an object to `cluster`.
    pub fn reaches(&self, cluster: &str) -> bool {
        self.crosses_clusters
            || self.maker.resource.cluster == cluster
            || self.inner.as_ref().is_some_and(|inner| inner.cluster == cluster)
    }

    /// The resource whose template waits: an inner one, or else the user's.
    pub fn waiter<'a>(&'a self, resources: &'a [Resource]) -> &'a Resource {
        self.inner.as_deref().unwrap_or(&resources[self.resource])
    }

    /// Its reason, and the last known facts that stand in.
    pub fn describe(&self) -> String {
        if self.holds() {
            return self.reason.clone();
        }
        format!("{}; rendered from the last known {}", self.reason, self.last_known.join(" and "))
    }

    /// Completes "it is held".
    pub(super) fn while_it_waits(&self, resources: &[Resource]) -> String {
        format!("while {} waits", self.waiter(resources).title())
    }

    pub(super) fn diagnostic(&self, resources: &[Resource], strict: bool) -> Diagnostic {
        let message = format!("{} waits: {}", self.waiter(resources).title(), self.describe());
        if !strict {
            return Diagnostic::note(message);
        }
        Diagnostic::error(message)
            .at(resources[self.resource].origin())
            .labelled(self.origin, "waits here")
            .hint("with `--strict`, nothing may wait")
    }
}
