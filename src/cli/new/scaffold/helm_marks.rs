//! The labels and annotations that say Helm manages an object. In a template they would stay for
//! ever, and be untrue.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;

pub const VERSION_LABEL: &str = "app.kubernetes.io/version";

/// Where an object keeps its own metadata, and that of its pods. A claim template is not listed,
/// since it cannot change once the object exists.
const METADATA: [&[&str]; 4] = [
    &["metadata"],
    &["spec", "template", "metadata"],
    &["spec", "jobTemplate", "metadata"],
    &["spec", "jobTemplate", "spec", "template", "metadata"],
];

/// Whether a label is Helm's. Older charts write `heritage` and `chart`.
fn is_helms(key: &str, labels: &Node) -> bool {
    let by_helm = |key: &str| ["Helm", "Tiller"].contains(&labels[key].text());
    match key {
        "app.kubernetes.io/managed-by" | "heritage" => by_helm(key),
        "chart" => by_helm("heritage"),
        _ => key == "helm.sh/chart",
    }
}

/// Whether some selector within `node` names the label `key`. `is_selector` says that `node` is
/// part of one.
pub fn selects_by(node: &Node, key: &str, is_selector: bool) -> bool {
    let names = is_selector && (node.has(key) || node["key"].text() == key);
    let is_within = |name: &str| is_selector || name.to_ascii_lowercase().ends_with("selector");
    names
        || node.entries().iter().any(|entry| selects_by(&entry.node, key, is_within(&entry.key)))
        || node.items().iter().any(|item| selects_by(item, key, is_selector))
}

/// Adds the keys of the labels, anywhere in `node`, that `is_it` picks.
fn find_labels(node: &Node, is_it: &dyn Fn(&str, &Node) -> bool, found: &mut BTreeSet<String>) {
    let labels = &node["metadata"]["labels"];
    found.extend(
        labels
            .entries()
            .iter()
            .filter(|label| is_it(&label.key, labels))
            .map(|label| label.key.to_string()),
    );
    node.entries()
        .iter()
        .map(|entry| &entry.node)
        .chain(node.items())
        .for_each(|child| find_labels(child, is_it, found));
}

/// Takes Helm's marks off `objects`, and says what went and what had to stay.
pub fn remove<'a>(objects: impl Iterator<Item = &'a mut Node>) -> Diagnostics {
    let mut objects: Vec<&mut Node> = objects.collect();
    let candidates =
        ["app.kubernetes.io/managed-by", "chart", "helm.sh/chart", "heritage", VERSION_LABEL];
    let is_selected = |key: &&str| objects.iter().any(|object| selects_by(object, key, false));
    let selected: Vec<&str> = candidates.into_iter().filter(is_selected).collect();
    let mut removed = BTreeSet::new();
    let mut kept = BTreeSet::new();
    let mut restarts = false;
    for object in &mut objects {
        // A Job's pods cannot change either.
        let places = if object["kind"].text() == "Job" { &METADATA[..1] } else { &METADATA[..] };
        for place in places {
            let labels = place.iter().fold(&**object, |node, key| &node[*key])["labels"].clone();
            let keys = labels.entries().iter().map(|label| label.key.as_str());
            for key in keys.filter(|key| is_helms(key, &labels) && !selected.contains(key)) {
                object.remove_at(&[place, &["labels", key][..]].concat());
                removed.insert(key.to_owned());
                restarts |= *place == METADATA[1];
            }
        }
        for key in ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"] {
            if object.remove_at(&["metadata", "annotations", key]).is_some() {
                removed.insert(key.to_owned());
            }
        }
        find_labels(
            object,
            &|key, labels| {
                is_helms(key, labels) || (key == VERSION_LABEL && selected.contains(&key))
            },
            &mut kept,
        );
        for template in object["spec"]["volumeClaimTemplates"].items() {
            find_labels(template, &|key, _| key == VERSION_LABEL, &mut kept);
        }
    }

    remarks(removed, kept, restarts)
}

fn remarks(removed: BTreeSet<String>, kept: BTreeSet<String>, restarts: bool) -> Diagnostics {
    let list = |keys: BTreeSet<String>| Vec::from_iter(keys).join(", ");
    let mut remarks = Vec::new();
    if !removed.is_empty() {
        let note = Diagnostic::note(format!(
            "Helm's own labels and annotations are left out: {}",
            list(removed)
        ));
        let hint =
            restarts.then(|| "pods have them too, so the first sync restarts those".to_owned());
        remarks.push(note.maybe_hint(hint));
    }
    if !kept.is_empty() {
        let warning = Diagnostic::warning(format!(
            "these labels keep today's value in the templates: {}",
            list(kept)
        ));
        remarks.push(warning.hint(
            "a selector, a Job's pod or a claim template has them, and those cannot \
                 change in place",
        ));
    }
    remarks
}
