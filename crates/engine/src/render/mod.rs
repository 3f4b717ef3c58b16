//! The function at the heart of opless: a project in, manifests out. It touches nothing outside its
//! arguments. [`render`] lists its phases.

mod blame;
mod classify;
mod convert;
mod cross_checks;
mod declared;
mod expand;
mod finish;
mod hold;
mod host;
pub mod images;
mod inner;
mod manifest;
mod order;
mod output_budget;
mod patches;
mod pod_security;
mod policy;
mod prepare;
mod recall;
mod selection;
mod settle;
mod stencil;
mod unmatched;
pub mod verdict;
mod wait;
mod waiting;

use std::collections::BTreeMap;

use opless_data::diagnostic::{self, Diagnostic, Diagnostics, Severity, count, has_errors};
use smol_str::SmolStr;

pub use blame::main_source;
pub use expand::{Expansion, FinishedRun, expand, finished_runs};
pub use hold::past::{self, NoPast, Past};
pub use inner::THROUGH_ANNOTATION;
pub use manifest::{Held, HeldFrom, Manifest, Owner};
pub use prepare::{Prepared, Resource, prepare, why_missing};
pub use recall::Seen;
pub use selection::ClusterSelection;
pub use settle::{Settlement, settle};
pub use wait::Wait;
pub use waiting::EACH;

use crate::ledger::Protection;
use crate::project::{ClusterInputs, Project};
use crate::removal::markers;
use crate::template::Lookup;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only this cluster's manifests are held and kept.
    pub cluster: Option<SmolStr>,
    /// A selector that narrows a fleet.
    pub clusters: Option<String>,
    /// Whether what a pack gives to a cluster that is not selected counts too.
    pub covers_unselected: bool,
    /// A wait or a warning is an error.
    pub strict: bool,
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
    /// dropped.
    pub text_only: bool,
}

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
    /// By resource, if [`Options::record_lookups`] asked for them.
    pub lookups: Vec<(usize, Lookup)>,
    /// The version of each pack that has one, by the cluster of a fleet (or else the empty name)
    /// and the pack's name.
    pub versions: BTreeMap<(SmolStr, SmolStr), String>,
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
    let mut diagnostics = project.remarks.clone();

    let mut prepared = prepare(project, options.allow_empty);
    diagnostics.append(&mut prepared.diagnostics);

    let mut expansion = expand(project, &prepared, &project.observed, options);
    expansion.move_diagnostics(&mut diagnostics);

    // After an error some manifests are missing, and whatever follows from that would mislead.
    let mut settlement = Settlement::default();
    if options.has_ledger && !has_errors(&diagnostics) {
        settlement = settle(project, &prepared, options, (&project.ledger, past), &mut expansion);
        diagnostics.append(&mut settlement.diagnostics);
        expansion.move_diagnostics(&mut diagnostics);
    }
    if !has_errors(&diagnostics) {
        diagnostics.extend(unmatched::unmatched(project, &prepared, &expansion, &settlement));
    }

    diagnostics.extend(keep_to_preview(project, &mut expansion.manifests));
    add_markers(project, options, &mut expansion.manifests);
    order::sort(&mut expansion.manifests);
    diagnostics.extend(check(project, &prepared.resources, &expansion.manifests));

    let selection = ClusterSelection::new(project, options, &prepared.resources, &expansion);
    if !has_errors(&diagnostics) {
        diagnostics.extend(selection.check(project, options, &expansion));
    }
    let Expansion { mut manifests, waits, lookups, .. } = expansion;
    manifests.retain(|manifest| {
        options.cluster.as_ref().is_none_or(|selected| manifest.key.cluster == *selected)
    });

    let resources = prepared.resources;
    let versions = versions(project);
    Rendering {
        resources,
        manifests,
        waits,
        settlement,
        selection,
        lookups,
        versions,
        remarks: diagnostics,
    }
    .concluded(project, options)
}

impl Options {
    fn for_project(&self, project: &Project) -> Options {
        let judges_trees =
            |own: &ClusterInputs| own.settings.pod_security.is_some() || !own.policies.is_empty();
        let named = self.cluster.as_deref().map(|name| project.settings.own_name(name).into());
        Options {
            text_only: self.text_only && !project.inputs.all().into_iter().any(judges_trees),
            cluster: named.or(project.settings.only_selected().cloned()),
            ..self.clone()
        }
    }

    /// Whether the rendering has all that `cluster` is given.
    pub fn covers(&self, project: &Project, cluster: &str) -> bool {
        let is_named = self
            .cluster
            .as_ref()
            .is_none_or(|selected| project.settings.own_name(selected) == cluster);
        self.covers_unselected || (is_named && project.settings.is_selected(cluster))
    }

    fn marks(&self, project: &Project, cluster: &str) -> bool {
        self.adds_markers && project.of(cluster).settings.removal.has_markers
    }
}

/// Leaves out of a preview what has no namespace, and says so.
fn keep_to_preview(project: &Project, manifests: &mut Vec<Manifest>) -> Option<Diagnostic> {
    project.settings.run.preview.as_ref()?;
    let left: Vec<Manifest> =
        manifests.extract_if(.., |manifest| manifest.key.id.namespace.is_empty()).collect();
    let first = &left.first()?.key.id;
    let objects = count(left.len(), "cluster-wide object");
    Some(Diagnostic::note(format!("a preview leaves out {objects}, such as {first}")))
}

fn add_markers(project: &Project, options: &Options, manifests: &mut [Manifest]) {
    for manifest in manifests {
        if manifest.protection == Protection::Protected
            && options.marks(project, &manifest.key.cluster)
        {
            manifest.edit(markers::add);
        }
    }
}

/// The checks that need all of a cluster's manifests, which must be sorted.
fn check(project: &Project, resources: &[Resource], manifests: &[Manifest]) -> Diagnostics {
    let mut diagnostics = cross_checks::check(manifests, resources, project);
    for same in manifests.chunk_by(|a, b| a.key.cluster == b.key.cluster) {
        let cluster = &same[0].key.cluster;
        let own = project.of(cluster);
        let found = pod_security::check(same, resources, own)
            .into_iter()
            .chain(policy::check(same, resources, own));
        diagnostics
            .extend(found.map(|diagnostic| project.settings.in_cluster(diagnostic, cluster)));
    }
    diagnostics
}

fn versions(project: &Project) -> BTreeMap<(SmolStr, SmolStr), String> {
    let mut all = BTreeMap::new();
    for own in project.each().filter(|own| project.settings.is_selected(own.name)) {
        let cluster =
            if project.settings.fleet.is_listed { own.name.clone() } else { SmolStr::default() };
        let versions =
            own.packs().filter_map(|(_, pack)| Some((&pack.name, pack.release.version.as_ref()?)));
        all.extend(
            versions.map(|(name, version)| ((cluster.clone(), name.clone()), version.to_string())),
        );
    }
    all
}

impl Rendering {
    /// Itself with its waits among the remarks, unless one of those is an error.
    fn concluded(mut self, project: &Project, options: &Options) -> Result<Rendering, Diagnostics> {
        for wait in &self.waits {
            let remark = wait.diagnostic(&self.resources, options.strict);
            self.remarks.push(project.settings.in_cluster(remark, &wait.maker.resource.cluster));
        }
        if options.strict {
            diagnostic::make_strict(&mut self.remarks);
        }
        let has_failed = has_errors(&self.remarks);
        if has_failed && !self.manifests.is_empty() {
            self.remarks.retain(|remark| remark.severity != Severity::Note);
        }
        diagnostic::tidy(&mut self.remarks, &project.sources);
        if has_failed { Err(self.remarks) } else { Ok(self) }
    }
}
