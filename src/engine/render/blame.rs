//! Turns a fault in a manifest into a diagnostic that points at the user's own line where the value was theirs.

use super::Resource;
use crate::data::diagnostic::{Diagnostic, Fault, FaultKind, Severity};
use crate::data::node::{Node, Step, Value};
use crate::data::source::{Origin, Role, Sources};
use crate::engine::project::Project;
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
        likely_origin(value, sources, &[&resource.written, &project.packs[resource.pack].values]).filter(is_theirs)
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

/// Where a scalar that a template inserted most likely came from. A scalar loses its origin inside minijinja, so this
/// looks in `inputs` for an equal one, or else for the longest one that it contains, favouring a field that the
/// template's line names. It gives nothing where two fields are equally likely.
pub fn likely_origin(value: &Node, sources: &Sources, inputs: &[&Node]) -> Option<Origin> {
    let template = sources.get(value.origin).filter(|source| source.role == Role::Template)?;
    let offset = template.text.floor_char_boundary(value.origin.offset());
    let written =
        Some(&template.text[offset..template.line_range(offset).end]).filter(|written| written.contains("{{"))?;
    let text = value.scalar_text()?;

    let (mut candidates, mut pending) = (Vec::new(), inputs.iter().map(|input| ("", *input)).collect::<Vec<_>>());
    while let Some((key, node)) = pending.pop() {
        match &node.value {
            Value::Map(map) => pending.extend(
                map.iter()
                    .filter(|entry| !key.is_empty() || !["apiVersion", "kind"].contains(&entry.key.as_str()))
                    .map(|entry| (entry.key.as_str(), &entry.node)),
            ),
            Value::List(items) => pending.extend(items.iter().map(|item| (key, item))),
            _ => {
                let is_named = written.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == key);
                let own = node.scalar_text().filter(|own| {
                    *own == text || (text.contains(own.as_str()) && own.len() >= if is_named { 1 } else { 4 })
                });
                candidates.extend(own.map(|own| ((is_named, own == text, own.len()), node.origin)));
            }
        }
    }
    candidates.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    match candidates[..] {
        [(best, _), (second, _), ..] if best == second => None,
        _ => candidates.first().map(|(_, origin)| *origin),
    }
}
