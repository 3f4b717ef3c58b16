//! Turns a fault in a manifest into a diagnostic that points at the user's own line where the value
//! was theirs.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use opless_data::diagnostic::{Diagnostic, Fault, FaultKind, Place, Severity};
use opless_data::node::{Node, Step};
use opless_data::source::{Origin, Role, Sources};
use opless_kubernetes::object::{self, ObjectId};
use smol_str::SmolStr;

use super::Resource;

use crate::chart::values;
use crate::project::{ClusterProject, Project};
use crate::template::{Host, Links, Scope};

/// The label of a place in what a chart gave.
pub const FROM_CHART: &str = "the chart gives this";

pub fn is_in_chart(origin: Origin, sources: &Sources) -> bool {
    sources.role(origin) == Some(Role::Chart)
}

/// A fault in an object as the user wrote it.
pub fn in_object(own: ClusterProject, fault: &Fault, object: &Node) -> Diagnostic {
    let origin = if fault.origin.is_known() { fault.origin } else { object.origin };
    unplaced(own, fault)
        .at(origin)
        .labelled(fault.other, "conflicts with this")
        .about(ObjectId::of(object))
}

fn unplaced(own: ClusterProject, fault: &Fault) -> Diagnostic {
    let mut diagnostic = fault.unplaced();
    if fault.kind == FaultKind::UnknownField && own.settings.lenient {
        diagnostic.severity = Severity::Warning;
    }
    diagnostic
}

/// A fault in `manifest`, which was rendered from `resource`; null if the run gave none.
pub fn in_manifest(
    own: ClusterProject,
    fault: &Fault,
    manifest: &Node,
    resource: &Resource,
) -> Diagnostic {
    if own.project.packs[resource.pack].is_for_charts() {
        return in_chart(own, fault, manifest, resource);
    }
    let sources = &*own.project.sources;
    let trail = fault.path.trail(manifest);
    let is_theirs = |origin: &Origin| {
        matches!(sources.role(*origin), Some(Role::Resource | Role::Project | Role::Snapshot))
    };
    // From the fault outwards, each key and then the map that holds it: an overlay leaves the key
    // above it to the template.
    let keys = trail.iter().zip(&fault.path.0).rev().flat_map(|(node, step)| {
        let key = if let Step::Key(key) = step {
            node.entry(key).map(|entry| entry.origin)
        } else {
            None
        };
        key.into_iter().chain([node.origin])
    });
    let ancestors = keys.chain([manifest["kind"].origin]);
    let template = [fault.origin]
        .into_iter()
        .chain(ancestors)
        .find(|origin| sources.role(*origin) == Some(Role::Template));

    let traced = || {
        if fault.kind == FaultKind::UnknownField || object::is_secret(manifest) {
            return None;
        }
        let value = fault.path.get(manifest)?;
        let inputs: Vec<&Node> = resource
            .lineage()
            .flat_map(|it| [&it.written, &own.project.packs[it.pack].values])
            .collect();
        let is_input = |source: &&Node| {
            is_theirs(&source.origin)
                && inputs.iter().any(|it| part_at(it, source.origin).is_some())
        };
        main_source(value, resource.sources_of(own.project, value).iter().filter(is_input))
    };
    let diagnostic = match Some(fault.origin).filter(is_theirs).or_else(traced) {
        Some(theirs) => unplaced(own, fault)
            .at(theirs)
            .labelled(fault.other, "conflicts with this")
            .labelled(template.unwrap_or_default(), "placed by this template"),
        None if is_theirs(&fault.other) => {
            unplaced(own, fault).at(fault.other).labelled(fault.origin, "conflicts with this")
        }
        None => {
            let diagnostic = unplaced(own, fault).at(template.unwrap_or(fault.origin));
            diagnostic
                .labelled(fault.other, "conflicts with this")
                .labelled(resource.origin(), "rendered for this resource")
        }
    };
    if manifest.is_null() {
        diagnostic.about(resource.title())
    } else {
        diagnostic.about(format!("{}, rendered from {}", ObjectId::of(manifest), resource.title()))
    }
}

/// A fault in `manifest`, which the chart of `release` gave.
fn in_chart(own: ClusterProject, fault: &Fault, manifest: &Node, release: &Resource) -> Diagnostic {
    let spec = &release.node["spec"];
    let is_patched = fault.origin.is_known() && !is_in_chart(fault.origin, &own.project.sources);
    let diagnostic = if is_patched {
        unplaced(own, fault).at(fault.origin)
    } else {
        let value =
            fault.path.get(manifest).and_then(|it| values::only_source(&spec["values"], it));
        let at_release = unplaced(own, fault).at(value.unwrap_or(spec["chart"].origin));
        outwards(own.project, at_release, release)
            .labelled(fault.origin, FROM_CHART)
            .hint("change the release's values, or patch the object")
    };
    diagnostic.labelled(fault.other, "conflicts with this").about(format!(
        "{}, rendered from {}",
        ObjectId::of(manifest),
        release.title()
    ))
}

/// `diagnostic` is what a template said of `resource`. If it points into a part that another
/// template gave, it gets the user's line in front.
pub fn outwards(project: &Project, mut diagnostic: Diagnostic, resource: &Resource) -> Diagnostic {
    let Some(outer) = &resource.provenance.outer else { return diagnostic };
    let first = diagnostic.places.first().map_or(Origin::NONE, |place| place.origin);
    let is_theirs = |origin: Origin| {
        matches!(project.sources.role(origin), Some(Role::Resource | Role::Project))
    };
    if !first.is_known() || is_theirs(first) {
        return diagnostic;
    }
    let Some(value) = part_at(&resource.written, first) else {
        return diagnostic;
    };
    let sources = outer.sources_of(project, value);
    let mut theirs = sources.iter().filter(|source| is_theirs(source.origin));
    let origin = main_source(value, theirs.clone()).or(theirs.next().map(|source| source.origin));
    diagnostic.places[0].label = "placed by this template";
    let origin = origin.unwrap_or(resource.origin());
    diagnostic.places.retain(|place| place.origin != origin);
    diagnostic.places.insert(0, Place { origin, label: "" });
    diagnostic
}

fn part_at(tree: &Node, origin: Origin) -> Option<&Node> {
    let of_entry = tree
        .entries()
        .iter()
        .find_map(|it| part_at(&it.node, origin).or((it.origin == origin).then_some(&it.node)));
    of_entry
        .or_else(|| tree.items().iter().find_map(|it| part_at(it, origin)))
        .or((tree.origin == origin).then_some(tree))
}

/// What it takes to run a resource's templates again, and what that showed.
#[derive(Clone, Default)]
pub struct Provenance {
    pub(super) host: OnceLock<Arc<dyn Host>>,
    /// The resource that gave this one, or that it was converted from.
    pub(super) outer: Option<Arc<Resource>>,
    /// The only template of a resource that was converted to another.
    pub(super) converter: Option<usize>,
    /// For an inner resource, what the outer one's template gave.
    pub(super) given: Option<Box<Given>>,
    /// In a preview, the namespace that it has outside one.
    pub(super) real_namespace: Option<SmolStr>,
    /// Set once a template of the user's resource, or of an inner one, looks at other objects.
    pub(super) has_read_declared: OnceLock<()>,
    /// For an inner resource, whether a shared template gave it or one that it came from.
    pub(super) is_shared: bool,
    /// See [`Declaration`](crate::template::Declaration).
    pub(super) was_read: OnceLock<Arc<AtomicBool>>,
    pub(super) is_unread: bool,
    pub(super) reports: Vec<String>,
    links: OnceLock<Arc<Links>>,
}

#[derive(Clone)]
pub struct Given {
    /// The number of the template.
    pub template: usize,
    /// Before patches.
    pub document: Node,
}

impl Provenance {
    pub(super) fn given_by(outer: Arc<Resource>) -> Provenance {
        Provenance { outer: Some(outer), ..Provenance::default() }
    }
}

impl Resource {
    /// The scalars of files that went into `placed`, a scalar that one of its templates gave.
    pub fn sources_of(&self, project: &Project, placed: &Node) -> Vec<Node> {
        let own = self.own_sources_of(project, placed);
        let Some(outer) = &self.provenance.outer else { return own.to_vec() };
        let given = if own.is_empty() { std::slice::from_ref(placed) } else { own };
        own.iter()
            .cloned()
            .chain(given.iter().flat_map(|source| outer.sources_of(project, source)))
            .collect()
    }

    fn own_sources_of(&self, project: &Project, placed: &Node) -> &[Node] {
        let compiled = project.packs[self.pack].compiled(&project.sources).ok();
        let is_placed = project.sources.role(placed.origin) == Some(Role::Template);
        let (Some(compiled), Some(host), true) = (compiled, self.provenance.host.get(), is_placed)
        else {
            return &[];
        };
        let links = self.provenance.links.get_or_init(|| {
            let scope =
                Scope::new(compiled.engine.clone(), host.clone(), self.globals(project), false);
            let links = match self.provenance.converter {
                Some(file) => scope.links(&[(file, None)]),
                None => scope.links(&compiled.kinds[self.kind].templates),
            };
            scope.finish();
            Arc::new(links)
        });
        links.sources(placed)
    }
}

/// Of the `sources` that went into `placed`, the one that is most of it. Nothing if it shows none
/// of them as it was.
pub fn main_source<'a>(placed: &Node, sources: impl Iterator<Item = &'a Node>) -> Option<Origin> {
    let text = placed.scalar_text()?;
    let shown = sources.filter_map(|source| {
        Some((source.scalar_text().filter(|own| text.contains(own.as_str()))?, source))
    });
    // A digit of a sum is not one of its terms.
    let shown = shown.filter(|(own, _)| *own == text || placed.as_str().is_some());
    shown.min_by_key(|(own, _)| std::cmp::Reverse(own.len())).map(|(_, source)| source.origin)
}
