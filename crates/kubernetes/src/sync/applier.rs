//! What each way to sync does with the fields that other managers set.

use std::fmt;

use opless_data::node::Node;

use super::apply::{self, FLUX_SSA, SyncScope};
use super::{SYNC_OPTIONS, Tool, tells_argo, tells_flux};

/// The manager of a client-side `kubectl apply`. Every applier takes its fields as its own.
pub const CLIENT_SIDE_MANAGER: &str = "kubectl-client-side-apply";

/// A program that applies manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Applier {
    Tool(Tool),
    /// Argo CD, for an Application that replaces each object.
    ReplacingArgoCd,
    Kubectl,
}

impl Applier {
    /// Those that may sync a project whose `sync.tool` is `tool`.
    pub fn all(tool: Option<Tool>) -> Vec<Applier> {
        match tool {
            Some(tool) => vec![Applier::Tool(tool)],
            None => Tool::ALL.into_iter().map(Applier::Tool).chain([Applier::Kubectl]).collect(),
        }
    }

    pub fn tool(self) -> Option<Tool> {
        match self {
            Applier::Tool(tool) => Some(tool),
            Applier::ReplacingArgoCd => Some(Tool::ArgoCd),
            Applier::Kubectl => None,
        }
    }

    pub fn field_manager(self) -> &'static str {
        self.tool().map_or("kubectl", Tool::field_manager)
    }

    pub fn scope(self, manifest: &Node, live: Option<&Node>) -> SyncScope {
        self.tool().map_or(SyncScope::Fields, |tool| apply::scope(manifest, live, tool))
    }

    /// Whether it makes the fields of `manager` its own, and so removes those that the manifest
    /// lacks. `wrote_last_applied` says whether that manager wrote kubectl's annotation.
    pub fn takes_over(self, manager: &str, wrote_last_applied: bool, objects: [&Node; 2]) -> bool {
        match self.tool() {
            None => wrote_last_applied,
            Some(Tool::ArgoCd) => wrote_last_applied || manager == CLIENT_SIDE_MANAGER,
            Some(Tool::Flux) => {
                let starts = ["kubectl", "before-first-apply", Tool::Flux.field_manager()];
                starts.iter().any(|start| manager.starts_with(start))
                    && !objects.iter().any(|object| tells_flux(object, FLUX_SSA, "Merge"))
            }
        }
    }

    /// Whether it may apply on the client side, which goes by kubectl's annotation alone. For
    /// Argo CD that is a setting of the Application.
    pub fn may_apply_on_the_client(self, manifest: &Node) -> bool {
        match self {
            Applier::Kubectl => true,
            Applier::Tool(Tool::ArgoCd) => !apply::avoids_client_side_apply(manifest),
            Applier::Tool(Tool::Flux) | Applier::ReplacingArgoCd => false,
        }
    }

    /// Whether it puts the manifest in the place of the whole live object.
    pub fn replaces(self, objects: [&Node; 2]) -> bool {
        let is_told = objects.iter().any(|object| tells_argo(object, SYNC_OPTIONS, apply::REPLACE));
        self == Applier::ReplacingArgoCd || (self == Applier::Tool(Tool::ArgoCd) && is_told)
    }
}

impl fmt::Display for Applier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tool() {
            Some(tool) => tool.fmt(f),
            None => f.write_str("kubectl"),
        }
    }
}
