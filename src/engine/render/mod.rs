//! The function at the heart of opless: a project in, manifests out. It touches nothing outside its arguments.
//!
//! `prepare` sorts objects into resources and others, and validates them. `expand` runs the templates, and patches and
//! checks what they give. `hold` brings back the earlier manifests of resources that wait. `cross_checks` checks the manifests
//! against each other.

mod blame;
mod classify;
mod cross_checks;
mod declared;
mod expand;
mod finish;
mod hold;
mod host;
mod order;
mod output_budget;
mod patches;
mod prepare;

use std::collections::BTreeSet;

use smol_str::SmolStr;

pub use blame::likely_origin;
pub use expand::{Expansion, expand};
pub use hold::{HeldFrom, NoOutput, PreviousManifest, PreviousOutput, before, unexpanded};
pub use prepare::{Prepared, Resource, prepare};

use crate::data::diagnostic::{self, Diagnostic, Diagnostics, Severity, has_errors, quote, suggest};
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::project::Project;
use crate::engine::template::Lookup;
use crate::kubernetes::object::ObjectId;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only this cluster's manifests are held and kept.
    pub cluster: Option<SmolStr>,
    /// A wait or a warning is an error.
    pub strict: bool,
    pub allow_prune: bool,
    pub allow_empty: bool,
    /// Whether a resource may wait only if a snapshot can say what it rendered before. For callers that have no output
    /// folder and whose output is pruned against.
    pub needs_inventory: bool,
    pub record_lookups: bool,
    /// Whether the caller reads manifests only through [`Manifest::write_yaml`]. Each is then made text while it is still
    /// in the processor's cache, and its tree, four times the size, is dropped.
    pub text_only: bool,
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
    pub held: Option<HeldFrom>,
    /// Its kind's place in apply order.
    rank: u8,
}

/// One run of a template that ended as waiting.
#[derive(Clone, Debug)]
pub struct Wait {
    pub resource: usize,
    pub template: String,
    pub reason: String,
    pub origin: Origin,
}

/// A successful render.
pub struct Rendering {
    /// Sorted by identity.
    pub resources: Vec<Resource>,
    /// Sorted by cluster, then in apply order.
    pub manifests: Vec<Manifest>,
    pub waits: Vec<Wait>,
    /// By resource, if [`Options::record_lookups`] asked for them.
    pub lookups: Vec<(usize, Lookup)>,
    /// Each cluster that has manifests or a snapshot, or else the default one; only the selected one, if one is.
    pub clusters: BTreeSet<SmolStr>,
    /// The other clusters that have manifests, if one is selected.
    pub unselected: Vec<SmolStr>,
    /// Notes and warnings, tidy.
    pub remarks: Diagnostics,
    /// The selected one, if one is.
    default_cluster: SmolStr,
}

/// Renders every cluster. On failure, the diagnostics are tidy, and include the warnings.
pub fn render(project: &Project, options: &Options, earlier: &dyn PreviousOutput) -> Result<Rendering, Diagnostics> {
    let mut prepared = prepare(project, options.allow_empty);
    let mut expansion = expand(project, &prepared, &project.observed, options);
    let mut diagnostics = project.remarks.clone();
    diagnostics.append(&mut prepared.diagnostics);
    diagnostics.append(&mut expansion.diagnostics);
    diagnostics.append(&mut expansion.failures);

    // After an error some manifests are missing, and whatever follows from that would only mislead.
    if !has_errors(&diagnostics) {
        diagnostics.extend(hold::hold(project, &prepared, &mut expansion, options, earlier));
    }
    if !has_errors(&diagnostics) {
        diagnostics.extend(prepared.patches.unmatched(&prepared.resources, &expansion));
    }
    let Expansion { mut manifests, waits, lookups, .. } = expansion;
    order::sort(&mut manifests);
    diagnostics.extend(cross_checks::check(&manifests, &prepared.resources, project));

    let mut clusters: BTreeSet<SmolStr> = project.observed.clusters.keys().cloned().collect();
    let occupied: Vec<SmolStr> =
        manifests.chunk_by(|a, b| a.cluster == b.cluster).map(|same| same[0].cluster.clone()).collect();
    clusters.extend(occupied.iter().cloned());
    let unselected: Vec<SmolStr> =
        occupied.into_iter().filter(|own| options.cluster.as_ref().is_some_and(|selected| selected != own)).collect();
    let mut default_cluster = project.settings.cluster.clone();
    if let Some(selected) = &options.cluster {
        clusters.extend(
            prepared.resources.iter().map(|resource| resource.cluster.clone()).chain([default_cluster.clone()]),
        );
        if !clusters.contains(selected) && !has_errors(&diagnostics) {
            let error = Diagnostic::error(format!("the project has no cluster {}", quote(selected)));
            diagnostics.push(error.maybe_hint(suggest(selected, clusters.iter().map(SmolStr::as_str))));
        }
        manifests.retain(|manifest| manifest.cluster == *selected);
        if manifests.is_empty()
            && !unselected.is_empty()
            && waits.is_empty()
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

    diagnostics.extend(waits.iter().map(|wait| wait.diagnostic(&prepared.resources, options.strict)));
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
            lookups,
            clusters,
            unselected,
            remarks: diagnostics,
            default_cluster,
        }),
    }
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
    fn keep_only_text(&mut self, buffer: &mut String) {
        if self.id.kind != "Service" || crate::kubernetes::rules::claimed_node_ports(&self.node).is_empty() {
            buffer.clear();
            self.write_yaml(buffer);
            self.text = Some(buffer.as_str().into());
            self.node = Node::new(Default::default(), self.origin());
        }
    }
}

impl Wait {
    fn diagnostic(&self, resources: &[Resource], strict: bool) -> Diagnostic {
        let resource = &resources[self.resource];
        let message = format!("{} waits: {}", resource.id, self.reason);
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
        let waits_in_default = |wait: &Wait| self.resources[wait.resource].cluster == self.default_cluster;
        match self.occupied_clusters()[..] {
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
