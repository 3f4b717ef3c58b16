//! The function at the heart of opless: a project in, manifests out. It touches nothing outside its arguments.
//!
//! `prepare` sorts objects into resources and others, and validates them. `expand` runs the templates, and patches and
//! checks what they give. `removal` decides about each manifest that exists and is not rendered now. `cross_checks` checks the manifests
//! against each other.

mod blame;
mod classify;
mod convert;
mod cross_checks;
mod declared;
mod expand;
mod finish;
mod host;
mod images;
mod inner;
mod order;
mod output_budget;
mod patches;
mod pod_security;
mod policy;
mod prepare;
mod prospect;
mod recall;
pub mod removal;
mod stencil;
mod unmatched;
pub mod verdict;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use smol_str::SmolStr;

pub use blame::main_source;
pub use expand::{Expansion, expand, finished_runs};
pub use inner::{Makers, THROUGH_ANNOTATION, through_of};
pub use prepare::{Prepared, Resource, prepare};
pub use prospect::{Prospect, Prospects};
pub use recall::Seen;
pub use removal::{HeldFrom, NoOutput, PreviousOutput, Removal};
pub use waiting::{EACH, belongs_to};

use crate::data::diagnostic::{self, Diagnostic, Diagnostics, Severity, has_errors, quote, suggest};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::project::Project;
use crate::engine::snapshot::RunId;
use crate::engine::template::Lookup;
use crate::kubernetes::object::ObjectId;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only this cluster's manifests are held and kept.
    pub cluster: Option<SmolStr>,
    /// A selector that narrows a fleet.
    pub clusters: Option<String>,
    /// A wait or a warning is an error.
    pub strict: bool,
    pub allow_prune: bool,
    pub allow_empty: bool,
    /// As the setting `removal.requireObserved`.
    pub require_observed: bool,
    pub destination: Destination,
    pub record_lookups: bool,
    /// Whether the caller reads manifests only through [`Manifest::write_yaml`]. Each is then made text while it is still
    /// in the processor's cache, and its tree, four times the size, is dropped.
    pub text_only: bool,
}

/// Where the manifests go, which says what the next render can remember them by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Destination {
    /// The output folder, if there is one; or nowhere, for a report.
    #[default]
    Folder,
    /// Standard output, which takes one cluster.
    Stream,
    /// A program that uses the library.
    Library,
    /// Argo CD or kustomize, which surely prunes what it is not given.
    Plugin,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub id: ObjectId,
    pub cluster: SmolStr,
    /// May be null under [`Options::text_only`].
    pub node: Node,
    /// The YAML that takes the node's place.
    text: Option<Box<str>>,
    /// The index of the resource that it was rendered from; `None` if it passes through.
    pub resource: Option<usize>,
    /// The inner resource that gave it, if a used pack did.
    inner: Option<Arc<Resource>>,
    pub held: Option<HeldFrom>,
    /// A held manifest as it was before the patches that were added during the hold, if they change it.
    pub unpatched: Option<Box<Node>>,
    /// Its kind's place in apply order.
    rank: u8,
}

/// One run of a template that ended as waiting.
#[derive(Clone, Debug)]
pub struct Wait {
    pub resource: usize,
    /// The inner resource that waits, if it is a used pack's run.
    inner: Option<Arc<Resource>>,
    pub run: RunId,
    pub reason: String,
    pub origin: Origin,
    pub prospects: Vec<Prospect>,
    /// The facts that have lapsed, if the run was rendered from their last known values.
    pub last_known: Vec<String>,
}

/// A successful render.
pub struct Rendering {
    /// Sorted by identity.
    pub resources: Vec<Resource>,
    /// Sorted by cluster, then in apply order.
    pub manifests: Vec<Manifest>,
    pub waits: Vec<Wait>,
    /// The manifests that are known to exist, and that this rendering removes.
    pub removals: Vec<Removal>,
    /// The clusters that have a resource or a manifest, or that a waiting run could give one to; selected or not.
    pub used_clusters: BTreeSet<SmolStr>,
    /// By resource, if [`Options::record_lookups`] asked for them.
    pub lookups: Vec<(usize, Lookup)>,
    /// Each cluster that has manifests or a snapshot, or else the default one; only the selected one, if one is.
    pub clusters: BTreeSet<SmolStr>,
    /// The other clusters that have manifests, if one is selected.
    pub unselected: Vec<SmolStr>,
    /// The labels and layers of each of `clusters` that is a fleet's.
    pub picked_by: BTreeMap<SmolStr, Vec<String>>,
    /// The version of each pack that has one, by the cluster of a fleet (or else the empty name) and the pack's name.
    pub versions: BTreeMap<(SmolStr, SmolStr), String>,
    /// Notes and warnings, tidy.
    pub remarks: Diagnostics,
    /// The selected one, if one is.
    default_cluster: SmolStr,
}

/// Renders every cluster. On failure, the diagnostics are tidy, and include the warnings.
pub fn render(project: &Project, options: &Options, previous: &dyn PreviousOutput) -> Result<Rendering, Diagnostics> {
    let needs_trees =
        project.each().chain([project]).any(|own| own.settings.pod_security.is_some() || !own.policies.is_empty());
    let settings = &project.settings;
    let options = &Options {
        text_only: options.text_only && !needs_trees,
        cluster: options
            .cluster
            .as_deref()
            .map(|name| settings.own_name(name).into())
            .or(settings.only_selected().cloned()),
        ..options.clone()
    };
    let mut prepared = prepare(project, options.allow_empty);
    let mut expansion = expand(project, &prepared, &project.observed, options);
    let mut diagnostics = project.remarks.clone();
    diagnostics.append(&mut prepared.diagnostics);
    diagnostics.append(&mut expansion.diagnostics);
    diagnostics.append(&mut expansion.failures);

    // After an error some manifests are missing, and whatever follows from that would only mislead.
    let (used_clusters, mut removals) = (used_clusters(&prepared, &expansion), Vec::new());
    let mut remembered = BTreeMap::new();
    if !has_errors(&diagnostics) {
        let step =
            removal::Step { project, prepared: &prepared, expansion: &expansion, options, clusters: &used_clusters };
        match step.decide(previous) {
            Ok(mut decision) => {
                diagnostics.append(&mut decision.diagnostics);
                expansion.manifests.append(&mut decision.held);
                (removals, remembered) = (decision.removals, decision.picked_by);
            }
            Err(errors) => diagnostics.extend(errors),
        }
    }
    if !has_errors(&diagnostics) {
        diagnostics.extend(unmatched::unmatched(project, &prepared, &expansion));
    }
    let Expansion { mut manifests, waits, lookups, .. } = expansion;
    order::sort(&mut manifests);
    diagnostics.extend(cross_checks::check(&manifests, &prepared.resources, project));
    for same in manifests.chunk_by(|a, b| a.cluster == b.cluster) {
        let (own, resources) = (project.of(&same[0].cluster), &prepared.resources);
        let found = pod_security::check(same, resources, own).into_iter().chain(policy::check(same, resources, own));
        diagnostics.extend(found.map(|it| settings.in_cluster(it, &same[0].cluster)));
    }

    let known = project.observed.clusters.keys().chain(project.members.keys());
    let mut clusters: BTreeSet<SmolStr> = known.filter(|cluster| settings.is_selected(cluster)).cloned().collect();
    let occupied: Vec<SmolStr> =
        manifests.chunk_by(|a, b| a.cluster == b.cluster).map(|same| same[0].cluster.clone()).collect();
    clusters.extend(occupied.iter().cloned());
    let unselected: Vec<SmolStr> =
        occupied.into_iter().filter(|own| options.cluster.as_ref().is_some_and(|selected| selected != own)).collect();
    let mut default_cluster = project.settings.cluster.clone();
    if let Some(selected) = &options.cluster {
        clusters.extend(used_clusters.iter().cloned().chain([default_cluster.clone()]));
        if !clusters.contains(selected) && !has_errors(&diagnostics) {
            let error = Diagnostic::error(format!("the project has no cluster {}", quote(selected)));
            diagnostics.push(error.maybe_hint(suggest(selected, clusters.iter().map(SmolStr::as_str))));
        }
        manifests.retain(|manifest| manifest.cluster == *selected);
        if manifests.is_empty()
            && !unselected.is_empty()
            && !waits.iter().any(|wait| wait.reaches(selected))
            && !options.allow_empty
            && !has_errors(&diagnostics)
        {
            let warning = Diagnostic::warning(format!("the cluster {selected} has no manifests"));
            diagnostics.push(
                warning.hint(format!(
                    "those that have are {}; pass `--allow-empty` if this is meant",
                    unselected.join(", ")
                )),
            );
        }
        clusters = BTreeSet::from([selected.clone()]);
        default_cluster = selected.clone();
    } else if clusters.is_empty() {
        clusters.insert(default_cluster.clone());
    }

    let resources = &prepared.resources;
    let remark = |wait: &Wait| {
        settings.in_cluster(wait.diagnostic(resources, options.strict), &resources[wait.resource].cluster)
    };
    diagnostics.extend(waits.iter().map(remark));
    let members = project.members.iter().filter(|(name, _)| clusters.contains(*name));
    let entries = |name, member: &Project| {
        let all: BTreeSet<&String> =
            member.standing.picked_by.iter().chain(remembered.get(name).into_iter().flatten()).collect();
        all.into_iter().cloned().collect()
    };
    let picked_by = members.map(|(name, member)| (name.clone(), entries(name, member))).collect();
    if options.strict {
        diagnostic::make_strict(&mut diagnostics);
    }
    if has_errors(&diagnostics) {
        diagnostics.retain(|diagnostic| diagnostic.severity != Severity::Note || manifests.is_empty());
    }
    diagnostic::tidy(&mut diagnostics, &project.sources);
    match has_errors(&diagnostics) {
        true => Err(diagnostics),
        false => Ok(Rendering {
            resources: prepared.resources,
            manifests,
            waits,
            removals,
            used_clusters,
            lookups,
            clusters,
            unselected,
            picked_by,
            versions: versions(project),
            remarks: diagnostics,
            default_cluster,
        }),
    }
}

fn versions(project: &Project) -> BTreeMap<(SmolStr, SmolStr), String> {
    let mut all = BTreeMap::new();
    for own in
        project.each().filter(|own| project.members.is_empty() || project.settings.is_selected(&own.settings.cluster))
    {
        let cluster = if project.members.is_empty() { SmolStr::default() } else { own.settings.cluster.clone() };
        let versions = own.own_packs().filter_map(|(_, pack)| Some((&pack.name, pack.release.version.as_ref()?)));
        all.extend(versions.map(|(name, version)| ((cluster.clone(), name.clone()), version.to_string())));
    }
    all
}

fn used_clusters(prepared: &Prepared, expansion: &Expansion) -> BTreeSet<SmolStr> {
    let prospects =
        expansion.waits.iter().flat_map(|wait| &wait.prospects).filter_map(|it| it.address.cluster.as_ref());
    let manifests = expansion.manifests.chunk_by(|a, b| a.cluster == b.cluster).map(|same| &same[0].cluster);
    let mut clusters = BTreeSet::new();
    for cluster in prepared.resources.iter().map(|resource| &resource.cluster).chain(manifests).chain(prospects) {
        clusters.insert(cluster.clone());
    }
    clusters
}

impl Manifest {
    /// Appends it as one YAML document, without `---`.
    pub fn write_yaml(&self, out: &mut String) {
        match &self.text {
            Some(text) => out.push_str(text),
            None => crate::data::yaml::emit(&self.node, out),
        }
    }

    /// Where its `kind` was written.
    fn origin(&self) -> Origin {
        self.node.get("kind").unwrap_or(&self.node).origin
    }

    /// Trades the tree for its text, unless the checks across manifests still need it. `buffer` is scratch space.
    fn keep_only_text(&mut self, written: Option<&str>, buffer: &mut String) {
        if self.id.kind != "Service" || crate::kubernetes::rules::claimed_node_ports(&self.node).is_empty() {
            let text = written.unwrap_or_else(|| {
                buffer.clear();
                self.write_yaml(buffer);
                buffer
            });
            self.text = Some(text.into());
            self.node = Node::new(Default::default(), self.origin());
        }
    }
}

impl Wait {
    /// Its reason, and the last known facts that stand in.
    pub fn describe(&self) -> String {
        match self.last_known.join(" and ") {
            facts if facts.is_empty() => self.reason.clone(),
            facts => format!("{}; rendered from the last known {facts}", self.reason),
        }
    }

    fn diagnostic(&self, resources: &[Resource], strict: bool) -> Diagnostic {
        let resource = &resources[self.resource];
        let message = format!("{} waits: {}", self.waiter(resources).title(), self.describe());
        match strict {
            true => Diagnostic::error(message)
                .at(resource.origin())
                .labelled(self.origin, "waits here")
                .hint("with `--strict`, nothing may wait"),
            false => Diagnostic::note(message),
        }
    }
}

impl Rendering {
    pub fn of_cluster(&self, cluster: &str) -> &[Manifest] {
        let start = self.manifests.partition_point(|manifest| manifest.cluster.as_str() < cluster);
        &self.manifests[start..self.manifests.partition_point(|manifest| manifest.cluster.as_str() <= cluster)]
    }

    /// The clusters that have manifests.
    pub fn occupied_clusters(&self) -> Vec<&str> {
        self.clusters.iter().map(SmolStr::as_str).filter(|cluster| !self.of_cluster(cluster).is_empty()).collect()
    }

    /// The one cluster that a stream carries: the default one if it has manifests, or else the only one that has any.
    pub fn streamed_cluster(&self) -> Result<&str, Diagnostic> {
        let waits_in_default = |wait: &Wait| {
            self.resources[wait.resource].cluster == self.default_cluster || wait.reaches(&self.default_cluster)
        };
        match self.occupied_clusters()[..] {
            // Which of a fleet's clusters have manifests changes with time, so that cannot choose.
            _ if self.picked_by.contains_key(&self.default_cluster) => Ok(&self.default_cluster),
            _ if !self.picked_by.is_empty() => {
                let error =
                    Diagnostic::error(format!("the project has {}", diagnostic::count(self.clusters.len(), "cluster")));
                Err(error.hint("choose one with `--cluster NAME`, or write them all with `-o DIR`"))
            }
            [] => Ok(&self.default_cluster),
            // The default cluster is only empty for now, and whoever reads the stream may be about to apply it there.
            [only] if only != self.default_cluster && self.waits.iter().any(waits_in_default) => {
                let message =
                    format!("all of the cluster {} waits, and only {only} has manifests", self.default_cluster);
                Err(Diagnostic::error(message)
                    .hint("choose one with `--cluster NAME`, or write them all with `-o DIR`"))
            }
            [only] => Ok(only),
            ref several if several.contains(&self.default_cluster.as_str()) => Ok(&self.default_cluster),
            ref several => {
                let error =
                    Diagnostic::error(format!("the manifests are for several clusters: {}", several.join(", ")));
                Err(error.hint("choose one with `--cluster NAME`, or write them all with `-o DIR`"))
            }
        }
    }
}
