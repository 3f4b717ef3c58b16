//! What kustomize and Flux would drop, change or fail on. No spelling in YAML gets any of
//! it through.

use opless_data::diagnostic::Report;
use opless_data::node::{Entry, Node, Value};
use opless_data::yaml::scalar;

/// With any value but `"false"`, kustomize leaves the object out.
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
/// kustomize keeps its notes in these annotations, and strips them from what it builds.
const OWN_PREFIX: &str = "internal.config.kubernetes.io/";
const OWN_ANNOTATIONS: [&str; 5] = [
    "alpha.config.kubernetes.io/transformations",
    "config.k8s.io/id",
    "config.kubernetes.io/index",
    "config.kubernetes.io/origin",
    "config.kubernetes.io/path",
];
const OWN_GROUP: &str = "kustomize.config.k8s.io/";
const MERGE_KEY: &str = "<<";
const ADD_PREFIX: &str = "give it a prefix, such as `example.com/`";

/// kustomize turns U+0085 into a space, and fails on the others.
pub fn loses(c: char) -> bool {
    matches!(c, '\u{7F}'..='\u{9F}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Reports each part of `object` that kustomize would not build as it is.
pub fn check(object: &Node, report: &mut Report) {
    check_head(object, report);
    check_text(object, report);
}

/// False if [`check`] is sure to find nothing in `object`. It is quick: `yaml`, which is the object
/// as opless writes it, has an escape for each character that kustomize loses.
pub fn may_refuse(object: &Node, yaml: &str) -> bool {
    let mut report = Report::new(object);
    check_head(object, &mut report);
    !report.is_empty() || yaml.contains("\\u") || yaml.contains(MERGE_KEY)
}

fn check_head(object: &Node, report: &mut Report) {
    if let Some(items) = object.get("items")
        && (items.is_list() || object["kind"].text().ends_with("List"))
    {
        report.error(items, "makes kustomize or Flux take the object for a list, and unpack it");
    }
    if object["apiVersion"].text().starts_with(OWN_GROUP)
        && object["kind"].text().eq_ignore_ascii_case("Kustomization")
    {
        report.error(object, "is an input of kustomize, which Flux never applies");
    }
    for label in object["metadata"]["labels"].entries() {
        if !is_string_when_bare(&label.key) {
            report.error(&label.node, "has a key that `flux build` fails on").hint(ADD_PREFIX);
        }
    }
    for annotation in object["metadata"]["annotations"].entries() {
        if let Some((predicate, hint)) = objection(annotation) {
            report.error(&annotation.node, predicate).hint(hint);
        }
    }
}

/// What kustomize does with an annotation, and what to do about that.
fn objection(Entry { key, node, .. }: &Entry) -> Option<(&'static str, &'static str)> {
    const REMOVE: &str = "remove the annotation; if a pack gives it, use a patch";
    if key == LOCAL_CONFIG && node.text() != "false" {
        Some(("makes kustomize leave the object out, so that a sync deletes it", REMOVE))
    } else if key.starts_with(OWN_PREFIX) || OWN_ANNOTATIONS.contains(&key.as_str()) {
        Some(("is an annotation that kustomize keeps for itself", REMOVE))
    } else if !is_string_when_bare(key) {
        Some(("has a key that kustomize fails on", ADD_PREFIX))
    } else if node.as_str().is_none() {
        Some(("is no string, and kustomize would make it one", REMOVE))
    } else if node.text().starts_with('\t') && node.text().contains('\n') {
        let predicate = "has several lines and starts with a tab, which kustomize fails on";
        Some((predicate, "indent its first line with spaces"))
    } else {
        None
    }
}

/// When kustomize sets annotations or labels, it writes their keys with no quotes. It then reads
/// them again as YAML 1.2.
fn is_string_when_bare(key: &str) -> bool {
    match scalar::resolve(key) {
        Some(Value::String(_)) => !is_date(key),
        // The others, such as `on` and `yes`, are strings in YAML 1.2.
        Some(Value::Bool(_)) => !["true", "false"].contains(&key.to_ascii_lowercase().as_str()),
        _ => false,
    }
}

fn is_date(text: &str) -> bool {
    let is_number = |part: &str| part.parse::<u16>().is_ok();
    text.get(4..5) == Some("-") && text.split('-').count() == 3 && text.split('-').all(is_number)
}

fn check_text(node: &Node, report: &mut Report) {
    let mut texts = node.entries().iter().map(|entry| entry.key.as_str()).chain(node.as_str());
    if let Some(lost) = texts.find_map(|text| text.chars().find(|c| loses(*c))) {
        let predicate = format!("holds U+{:04X}, which kustomize cannot keep", u32::from(lost));
        report.error(node, predicate).hint("remove the character, or encode the text as base64");
    }
    if let Some(merged) = node.get(MERGE_KEY) {
        report.error(merged, "has a key that kustomize takes for a merge").hint("rename the key");
    }
    node.children().for_each(|child| check_text(child, report));
}
