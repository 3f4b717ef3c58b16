//! Refuses what a chart gives differently on each run, such as a random password. Each sync would
//! change it. No message shows a value.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics, count};
use opless_data::node::{FieldPath, Node, Step};
use opless_data::source::Sources;
use opless_kubernetes::object::ObjectId;

use crate::chart::template_of;

/// The most fields of one object that an error names.
const NAMED: usize = 10;

/// An error for each object in which two runs of `release` differ. Both lists have their patches.
pub fn differences(
    release: &Node,
    first: &[Node],
    second: &[Node],
    sources: &Sources,
) -> Diagnostics {
    let mut unpaired = BTreeMap::<ObjectId, Vec<&Node>>::new();
    for other in second.iter().rev() {
        unpaired.entry(ObjectId::of(other)).or_default().push(other);
    }
    let mut errors = Vec::new();
    for object in first {
        match unpaired.get_mut(&ObjectId::of(object)).and_then(Vec::pop) {
            Some(other) if other == object => {}
            Some(other) => errors.push(in_fields(object, other, sources)),
            None => errors.push(in_name(object, sources)),
        }
    }
    errors.extend(unpaired.into_values().flatten().map(|other| in_name(other, sources)));
    errors.into_iter().map(|error| error.at(release["spec"]["chart"].origin)).collect()
}

fn in_fields(object: &Node, other: &Node, sources: &Sources) -> Diagnostic {
    let mut paths = Vec::new();
    find_differences(object, other, &mut Vec::new(), &mut paths);
    let mut named: Vec<String> = paths.iter().take(NAMED).map(|path| format!("`{path}`")).collect();
    if paths.len() > NAMED {
        named.push(count(paths.len() - NAMED, "more field"));
    }
    let id = ObjectId::of(object);
    Diagnostic::error(format!(
        "{id} differs between two runs of the chart, in {}",
        named.join(", ")
    ))
    .maybe_hint(template_of(object, sources).map(|path| format!("it comes from {path}")))
    .hint("give the chart the name of a Secret that exists, or else a value for each")
    .hint("or replace or remove them with a patch")
}

/// The name is left out, so that the message is the same on each run.
fn in_name(object: &Node, sources: &Sources) -> Diagnostic {
    let kind = object["kind"].text();
    let template = template_of(object, sources).unwrap_or_default();
    Diagnostic::error(format!("the {kind} of {template} has another name on each run of the chart"))
        .hint("give the chart a value for the name, or turn that part of it off")
        .hint("or delete it with a patch whose target has its kind and labels")
}

fn find_differences(own: &Node, other: &Node, above: &mut Vec<Step>, found: &mut Vec<FieldPath>) {
    let mut parts: Vec<(Step, &Node, &Node)> = Vec::new();
    if own == other {
        return;
    } else if own.is_map() && other.is_map() {
        let added = other.entries().iter().filter(|entry| own.get(&entry.key).is_none());
        let keys = own.entries().iter().chain(added).map(|entry| entry.key.as_str());
        parts.extend(keys.map(|key| (Step::Key(key.into()), &own[key], &other[key])));
    } else if own.is_list() && own.items().len() == other.items().len() {
        let pairs = own.items().iter().zip(other.items()).enumerate();
        parts.extend(pairs.map(|(index, (own, other))| (step_to(own, other, index), own, other)));
    } else {
        found.push(FieldPath(above.clone()));
    }
    for (step, own, other) in parts {
        above.push(step);
        find_differences(own, other, above, found);
        above.pop();
    }
}

/// By its key, unless that is random too.
fn step_to(own: &Node, other: &Node, index: usize) -> Step {
    let step = Step::to_item(own, index);
    if step == Step::to_item(other, index) { step } else { Step::Index(index) }
}
