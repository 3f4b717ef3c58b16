//! The function at the heart of opless: a project in, manifests out. It touches nothing outside its
//! arguments. [`render`] lists its phases.

mod blame;
mod charts;
mod classify;
mod conditional;
mod convert;
mod cross_checks;
mod declared;
mod expand;
mod finish;
pub mod for_folder;
mod given;
mod hold;
mod host;
pub mod images;
mod inner;
mod manifest;
mod order;
mod output_budget;
mod patches;
mod phases;
mod pod_security;
mod policy;
mod prepare;
mod recall;
mod reports;
mod restart;
mod selection;
mod settle;
mod settlement;
mod stencil;
mod unit_layout;
mod unit_order;
pub mod units;
mod unknown_targets;
mod unmatched;
mod unmatched_guards;
mod unmatched_pins;
mod unread_fields;
mod unrest;
pub mod verdict;
mod wait;
mod waiting;
mod widened_layers;

use std::collections::BTreeMap;

use opless_data::diagnostic::Diagnostics;
use smol_str::SmolStr;

pub use blame::main_source;
pub use charts::usage::{ChartKey, ChartVersions};
pub use expand::{Expansion, FinishedRun, expand, finished_runs};
pub use hold::past::{self, NoPast, Past};
pub use inner::THROUGH_ANNOTATION;
pub use manifest::{Held, HeldFrom, Manifest, Owner};
pub use prepare::{Prepared, Resource, prepare, why_missing};
pub use recall::Seen;
pub use restart::config_maps_of;
pub use selection::ClusterSelection;
pub use settle::settle;
pub use settlement::Settlement;
pub use wait::Wait;
pub use waiting::EACH;

use self::phases::Phases;
use crate::project::Project;
use crate::template::Lookup;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only this cluster's manifests are held and kept.
    pub cluster: Option<SmolStr>,
    /// A selector that narrows a fleet.
    pub clusters: Option<String>,
    /// The unit that was asked for.
    pub unit: Option<SmolStr>,
    /// Whether what a pack gives to a cluster that is not selected counts too.
    pub covers_unselected: bool,
    /// A wait or a warning is an error.
    pub strict: bool,
    /// Whether `strict` lets a wait be, and what follows from it. Only a sync can end most waits.
    pub lets_waits_be: bool,
    pub allow_empty: bool,
    /// Whether there is a ledger to compare with, or one to start.
    pub has_ledger: bool,
    /// Whether protected manifests get their markers, where the settings leave those on.
    pub adds_markers: bool,
    /// Whether a manifest that only `prune` can take out stays in the output as its file has it.
    pub keeps_listed_files: bool,
    pub record_lookups: bool,
    /// Whether the caller reads manifests only through [`Manifest::write_yaml`]. Each is then made
    /// text while it is still in the processor's cache, and its tree, four times the size, is
    /// dropped. Trees stay if a policy or a Pod Security Standard judges them.
    pub text_only: bool,
    /// Whether no output folder gets the manifests. The checks for a folder need some trees, and to
    /// find those takes a twentieth of a render.
    pub is_printed: bool,
}

/// The version of each pack that has one. The key is the cluster of a fleet (or else the empty
/// name), the pack's name, and the unit. A unit is listed only if it differs from the root.
pub type PackVersions = BTreeMap<(SmolStr, SmolStr, SmolStr), String>;

/// A successful render.
pub struct Rendering {
    /// Sorted by identity.
    pub resources: Vec<Resource>,
    /// Sorted by cluster, then in apply order.
    pub manifests: Vec<Manifest>,
    pub waits: Vec<Wait>,
    /// What follows from the ledger. Whoever gives the manifests out must heed its refusals.
    pub settlement: Settlement,
    pub selection: ClusterSelection,
    /// By resource, if [`Options::record_lookups`] asked for them. Those for Jobs are always there.
    pub lookups: Vec<(usize, Lookup)>,
    pub versions: PackVersions,
    pub charts: ChartVersions,
    /// Notes and warnings, tidy.
    pub remarks: Diagnostics,
}

/// Renders every cluster. On failure, the diagnostics are tidy, and include the warnings.
pub fn render(
    project: &Project,
    options: &Options,
    past: &dyn Past,
) -> Result<Rendering, Diagnostics> {
    let options = &options.for_project(project);
    let mut phases = Phases::new(project, options);

    let mut prepared = phases.prepare();
    let mut expansion = phases.expand(&prepared);
    let mut settlement = phases.settle(&prepared, past, &mut expansion);
    phases.match_targets(&prepared, &expansion, &mut settlement);
    phases.link_config(&prepared, &mut expansion, &settlement);
    phases.arrange(&mut expansion.manifests, &settlement);
    phases.check(&prepared, &expansion);
    phases.check_the_loop(&prepared, &expansion);
    phases.report(&mut prepared, &mut expansion);
    let selection = phases.select(&prepared, &mut expansion, &settlement);
    phases.conclude(prepared, expansion, settlement, selection)
}

impl Options {
    fn for_project(&self, project: &Project) -> Options {
        let named = self.cluster.as_deref().map(|name| project.settings.own_name(name).into());
        Options { cluster: named.or(project.settings.only_selected().cloned()), ..self.clone() }
    }

    /// Whether the rendering has all that `cluster` is given.
    pub fn covers(&self, project: &Project, cluster: &str) -> bool {
        let is_named = self
            .cluster
            .as_ref()
            .is_none_or(|selected| project.settings.own_name(selected) == cluster);
        self.covers_unselected || (is_named && project.settings.is_selected(cluster))
    }

    /// The same, and whether it has read all of that cluster's files.
    fn gives(&self, project: &Project, cluster: &str) -> bool {
        self.covers(project, cluster) && project.settings.is_selected(cluster)
    }

    fn marks(&self, project: &Project, cluster: &str) -> bool {
        self.adds_markers && project.of(cluster).settings.removal.has_markers
    }
}
