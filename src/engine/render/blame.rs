//! Turns a fault in a manifest into a diagnostic that points at the user's own line where the value was theirs.

use std::sync::{Arc, OnceLock};

use super::Resource;
use super::host::PackHost;
use crate::data::diagnostic::{Diagnostic, Fault, FaultKind, Severity};
use crate::data::node::{Node, Step};
use crate::data::source::{Origin, Role};
use crate::engine::project::Project;
use crate::engine::template::{Links, Scope};
use crate::kubernetes::object::{self, ObjectId};

/// A fault in an object as the user wrote it.
pub fn in_object(project: &Project, fault: &Fault, object: &Node) -> Diagnostic {
    let origin = if fault.origin.is_known() { fault.origin } else { object.origin };
    unplaced(project, fault).at(origin).labelled(fault.other, "conflicts with this").about(ObjectId::of(object))
}

fn unplaced(project: &Project, fault: &Fault) -> Diagnostic {
    let mut diagnostic = fault.unplaced();
    if fault.kind == FaultKind::UnknownField && project.settings.lenient {
        diagnostic.severity = Severity::Warning;
    }
    diagnostic
}

/// A fault in `manifest`, which was rendered from `resource`; null if the run gave none.
pub fn in_manifest(project: &Project, fault: &Fault, manifest: &Node, resource: &Resource) -> Diagnostic {
    let sources = &*project.sources;
    let trail = fault.path.trail(manifest);
    let is_theirs =
        |origin: &Origin| matches!(sources.role(*origin), Some(Role::Resource | Role::Project | Role::Snapshot));
    // From the fault outwards, each key and then the map that holds it: an overlay leaves the key above it to the template.
    let keys = trail.iter().zip(&fault.path.0).rev().flat_map(|(node, step)| {
        let key = if let Step::Key(key) = step { node.entry(key).map(|entry| entry.origin) } else { None };
        key.into_iter().chain([node.origin])
    });
    let ancestors = keys.chain([manifest["kind"].origin]);
    let template =
        [fault.origin].into_iter().chain(ancestors).find(|origin| sources.role(*origin) == Some(Role::Template));

    let traced = || {
        let value = fault
            .path
            .get(manifest)
            .filter(|_| fault.kind != FaultKind::UnknownField && !object::is_secret(manifest))?;
        let inputs = [&resource.written, &project.packs[resource.pack].values];
        let is_input = |source: &&Node| is_theirs(&source.origin) && inputs.iter().any(|it| holds(it, source.origin));
        main_source(value, resource.sources_of(project, value).iter().filter(is_input))
    };
    let diagnostic = match Some(fault.origin).filter(is_theirs).or_else(traced) {
        Some(theirs) => unplaced(project, fault)
            .at(theirs)
            .labelled(fault.other, "conflicts with this")
            .labelled(template.unwrap_or_default(), "placed by this template"),
        None if is_theirs(&fault.other) => {
            unplaced(project, fault).at(fault.other).labelled(fault.origin, "conflicts with this")
        }
        None => {
            let diagnostic = unplaced(project, fault).at(template.unwrap_or(fault.origin));
            diagnostic
                .labelled(fault.other, "conflicts with this")
                .labelled(resource.origin(), "rendered for this resource")
        }
    };
    match manifest.is_null() {
        true => diagnostic.about(&resource.id),
        false => diagnostic.about(format!("{}, rendered from {}", ObjectId::of(manifest), resource.id)),
    }
}

/// What it takes to run a resource's templates again, and what that showed.
#[derive(Clone, Default)]
pub struct Provenance {
    pub(super) host: OnceLock<Arc<PackHost>>,
    links: OnceLock<Arc<Links>>,
}

impl Resource {
    /// The scalars of files that went into `placed`, a scalar that one of its templates gave.
    pub fn sources_of(&self, project: &Project, placed: &Node) -> &[Node] {
        let compiled = project.packs[self.pack].compiled(&project.sources).ok();
        let is_placed = project.sources.role(placed.origin) == Some(Role::Template);
        let (Some(compiled), Some(host), true) = (compiled, self.provenance.host.get(), is_placed) else { return &[] };
        let links = self.provenance.links.get_or_init(|| {
            let scope = Scope::new(compiled.engine.clone(), host.clone(), self.globals(project), false);
            let links = scope.links(&compiled.kinds[self.kind].templates);
            scope.finish();
            Arc::new(links)
        });
        links.sources(placed)
    }
}

/// Of the `sources` that went into `placed`, the one that is most of it. Nothing if it shows none of them as it was.
pub fn main_source<'a>(placed: &Node, sources: impl Iterator<Item = &'a Node>) -> Option<Origin> {
    let text = placed.scalar_text()?;
    let shown =
        sources.filter_map(|source| Some((source.scalar_text().filter(|own| text.contains(own.as_str()))?, source)));
    // A digit of a sum is not one of its terms.
    let shown = shown.filter(|(own, _)| *own == text || placed.as_str().is_some());
    shown.min_by_key(|(own, _)| std::cmp::Reverse(own.len())).map(|(_, source)| source.origin)
}

fn holds(tree: &Node, origin: Origin) -> bool {
    tree.origin == origin
        || tree.entries().iter().any(|it| it.origin == origin || holds(&it.node, origin))
        || tree.items().iter().any(|it| holds(it, origin))
}
