//! The checks that no manifest can fail by itself, since they compare it with others.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Report};
use opless_data::limits;
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::{pod_references, rules};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Manifest, Resource, verdict};
use crate::project::{ClusterProject, Project, UnitId, units};

/// `manifests` must be sorted. Each check is one pass over them.
pub fn check(manifests: &[Manifest], resources: &[Resource], project: &Project) -> Diagnostics {
    let twice = || -> Diagnostics {
        let pairs = manifests.array_windows().filter(|[a, b]| is_same_object(a, b));
        pairs.map(|[first, again]| given_twice(first, again, resources, project)).collect()
    };
    let (mut diagnostics, more) = rayon::join(twice, || by_cluster(manifests, resources, project));
    diagnostics.extend(more);
    diagnostics
}

fn by_cluster(manifests: &[Manifest], resources: &[Resource], project: &Project) -> Diagnostics {
    let mut diagnostics = Vec::new();
    let mut folders = FxHashMap::default();
    for same_cluster in manifests.chunk_by(|a, b| a.key.cluster == b.key.cluster) {
        let cluster = &same_cluster[0].key.cluster;
        if let Some(other) = folders.insert(cluster.to_ascii_lowercase(), cluster) {
            let error = Diagnostic::error(format!(
                "the clusters `{other}` and `{cluster}` differ only in letter case"
            ));
            diagnostics.push(error.at(declared_at(&same_cluster[0], resources)));
        }
        diagnostics.extend(shared_node_ports(same_cluster, resources, project));
        diagnostics.extend(plain_target_ports(same_cluster, project.of(cluster)));
    }
    diagnostics
}

fn is_same_object(a: &Manifest, b: &Manifest) -> bool {
    // Names differ most often, so they are compared first.
    a.key.id.name == b.key.id.name
        && a.key.id == b.key.id
        && a.key.cluster == b.key.cluster
        && !a.key.id.name.is_empty()
}

/// Where the user wrote `manifest`, or the resource that gave it.
pub(super) fn declared_at(manifest: &Manifest, resources: &[Resource]) -> Origin {
    match manifest.resource() {
        Some(index) => resources[index].origin(),
        None => manifest.node()["metadata"]["name"].origin,
    }
}

/// A hint that names the units which give one object, if they are two.
pub(super) fn of_two_units(project: &Project, ids: [UnitId; 2]) -> Option<String> {
    let [first, again] = ids.map(|id| units::title(project.settings.units.name(id)));
    (first != again).then(|| {
        format!("an object can be in only one unit, and this is in {first} and in {again}")
    })
}

pub(super) fn given_twice(
    first: &Manifest,
    again: &Manifest,
    resources: &[Resource],
    project: &Project,
) -> Diagnostic {
    let source = |manifest: &Manifest| match manifest.resource() {
        Some(index) => resources[index].id.to_string(),
        None => "the project's files".to_owned(),
    };
    let error = match (first.resource(), again.resource()) {
        (None, None) => Diagnostic::error(format!("{} is declared twice", first.key.id))
            .at(declared_at(again, resources))
            .labelled(declared_at(first, resources), "also here"),
        (a, b) if a == b => {
            Diagnostic::error(format!("{} is rendered twice by {}", first.key.id, source(first)))
                .at(again.origin())
                .labelled(first.origin(), "also here")
                .labelled(declared_at(first, resources), "for this resource")
        }
        _ => Diagnostic::error(format!(
            "{} comes from both {} and {}",
            first.key.id,
            source(first),
            source(again)
        ))
        .at(declared_at(again, resources))
        .labelled(declared_at(first, resources), "the other"),
    };
    error.maybe_hint(of_two_units(project, [first.unit, again.unit])).hint(
        "one would overwrite the other: rename one; to change a rendered object, use `patches` \
         in opless.yaml",
    )
}

fn shared_node_ports(
    same_cluster: &[Manifest],
    resources: &[Resource],
    project: &Project,
) -> Diagnostics {
    let mut errors = Vec::new();
    let mut owners = FxHashMap::<i64, &Manifest>::default();
    for service in same_cluster.iter().filter(|manifest| manifest.key.id.is_service()) {
        for (port, node) in service.kept_tree().map(rules::claimed_node_ports).unwrap_or_default() {
            let owner = *owners.entry(port).or_insert(service);
            if owner.key.id == service.key.id {
                continue;
            }
            let mut report = Report::new(service.node());
            let fault = report
                .error(node, format!("is {port}, which {} claims too", owner.key.id))
                .hint("a NodePort belongs to one Service in a cluster");
            let error = verdict::place(
                project.of(&service.key.cluster),
                fault,
                service.node(),
                service.maker(resources),
            );
            errors.push(error.labelled(declared_at(owner, resources), "the other claim"));
        }
    }
    errors
}

/// Holds the Services that pass through to the pods that pass through. Nothing says which pods such
/// a Service is meant for, so one that selects none of them is left alone.
fn plain_target_ports(same_cluster: &[Manifest], own: ClusterProject) -> Diagnostics {
    let plain = same_cluster.iter().filter(|manifest| manifest.resource().is_none());
    // Each pod is listed under each of its labels, so that no Service looks at all of them.
    let mut pods: FxHashMap<(&str, &str, &str), Vec<&Node>> = FxHashMap::default();
    for manifest in plain.clone() {
        let Some(pod) = rules::pod_of(manifest.node()) else { continue };
        for label in pod["metadata"]["labels"].entries() {
            pods.entry((&manifest.key.id.namespace, &label.key, label.node.text()))
                .or_default()
                .push(pod);
        }
    }
    let mut warnings = Vec::new();
    for service in plain.filter(|manifest| manifest.key.id.is_service()) {
        let Some(wanted) = pod_references::wanted_labels(service.node()) else { continue };
        let lists = wanted.entries().iter().filter_map(|label| {
            pods.get(&(&service.key.id.namespace, &label.key, label.node.text()))
        });
        let Some(candidates) = lists.min_by_key(|pods| pods.len()) else { continue };
        let mut report = Report::new(service.node());
        let candidates = candidates.iter().copied();
        pod_references::check_target_ports(service.node(), wanted, candidates, &mut report);
        warnings.extend(verdict::explain(own, report.into_faults(), service.node(), None));
    }
    warnings
}

/// The manifests of one resource that make pods or select them. They are checked as soon as the
/// resource is expanded, since a render may then keep only their text.
#[derive(Default)]
pub struct PodReferences {
    pods: Vec<Noted>,
    /// Each with the labels that it wants.
    selectors: Vec<(Noted, Node)>,
}

struct Noted {
    cluster: SmolStr,
    namespace: SmolStr,
    /// The pod template, or the whole manifest that selects.
    node: Node,
    /// The inner resource that gave it, if a used pack did.
    inner: Option<Arc<Resource>>,
}

impl PodReferences {
    pub fn note(&mut self, manifest: &Manifest, inner: Option<&Arc<Resource>>) {
        let noted = |node: &Node| Noted {
            cluster: manifest.key.cluster.clone(),
            namespace: manifest.key.id.namespace.clone(),
            node: node.clone(),
            inner: inner.cloned(),
        };
        if let Some(pod) = rules::pod_of(manifest.node()) {
            self.pods.push(noted(pod));
        } else if let Some(wanted) = pod_references::wanted_labels(manifest.node()) {
            self.selectors.push((noted(manifest.node()), wanted.clone()));
        }
    }

    /// For a chart's manifest. Its selectors are not checked, since its author is someone else.
    pub fn note_pod(&mut self, manifest: &Manifest, inner: Option<&Arc<Resource>>) {
        if inner.is_some() && rules::pod_of(manifest.node()).is_some() {
            self.note(manifest, inner);
        }
    }

    /// Gives the warnings, and forgets all that was noted. Unless every template of `resource`
    /// finished, some of its pods may be missing, so nothing is checked.
    pub fn finish(
        &mut self,
        resource: &Resource,
        is_complete: bool,
        project: &Project,
    ) -> Diagnostics {
        let mut warnings = Vec::new();
        if is_complete && self.pods.len() * self.selectors.len() <= limits::POD_COMPARISONS {
            for selector in &self.selectors {
                warnings.extend(self.check(selector, resource, project));
            }
        }
        self.pods.clear();
        self.selectors.clear();
        warnings
    }

    fn check(
        &self,
        (selector, wanted): &(Noted, Node),
        resource: &Resource,
        project: &Project,
    ) -> Diagnostics {
        let is_near =
            |pod: &&Noted| pod.namespace == selector.namespace && pod.cluster == selector.cluster;
        let pods = self.pods.iter().filter(is_near).map(|pod| &pod.node);
        let mut report = Report::new(&selector.node);
        pod_references::check_selector(wanted, pods.clone(), &mut report);
        pod_references::check_target_ports(&selector.node, wanted, pods, &mut report);
        if report.is_empty() {
            return Vec::new();
        }
        let maker = selector.inner.as_deref().unwrap_or(resource);
        verdict::explain(
            project.of(&selector.cluster),
            report.into_faults(),
            &selector.node,
            Some(maker),
        )
    }
}
