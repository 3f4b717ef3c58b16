//! All that opless knows of the sync tools, Argo CD and Flux. No other module spells out one of
//! their labels or annotations.
//!
//! `tests/controllers` checks these facts against the real programs.

pub mod applier;
pub mod apply;
pub mod hooks;
pub mod markers;
pub mod objects;
pub mod owners;
pub mod placeholders;
pub mod source;
pub mod stand_in;
pub mod substitution;
pub mod unrest;

use std::fmt;

use opless_data::node::Node;

/// Argo CD's options for one object, such as `Prune=false`.
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
/// Argo CD's options for comparing an object, or all that an Application has.
pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
/// Argo CD syncs the objects of a lower wave first.
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
/// Only the sync object that opless generates for a unit has this label. The check in
/// `deploy/argocd/health-patch.yaml` knows such an Application by it.
pub const UNIT_LABEL: &str = "opless.dev/unit";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tool {
    ArgoCd,
    Flux,
}

impl Tool {
    pub const ALL: [Tool; 2] = [Tool::ArgoCd, Tool::Flux];

    /// The tool that has this [`Tool::key`].
    pub fn parse(key: &str) -> Option<Tool> {
        Tool::ALL.into_iter().find(|tool| tool.key() == key)
    }

    /// Its name in `sync.tool`.
    pub fn key(self) -> &'static str {
        match self {
            Tool::ArgoCd => "argocd",
            Tool::Flux => "flux",
        }
    }

    /// The name under which it applies objects.
    pub const fn field_manager(self) -> &'static str {
        match self {
            Tool::ArgoCd => "argocd-controller",
            Tool::Flux => "kustomize-controller",
        }
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Tool::ArgoCd => "Argo CD",
            Tool::Flux => "Flux",
        })
    }
}

/// The items of an annotation that is a list with commas, as Argo CD and Helm read it.
fn listed<'a>(object: &'a Node, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let text = object["metadata"]["annotations"][key].text();
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Whether Argo CD's annotation `key` lists `option`.
fn tells_argo(object: &Node, key: &str, option: &str) -> bool {
    listed(object, key).any(|item| item == option)
}

/// Flux takes an order from a label or an annotation, in any letter case.
fn tells_flux(object: &Node, key: &str, value: &str) -> bool {
    let says = |section| object["metadata"][section][key].text().eq_ignore_ascii_case(value);
    says("labels") || says("annotations")
}
