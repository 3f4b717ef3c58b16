//! What Helm printed for one set of inputs, as objects. Helm runs twice, to find what is random.

use std::sync::{Arc, Mutex};

use opless_data::diagnostic::{Diagnostic, Diagnostics, Fault};
use opless_data::node::Node;
use opless_data::source::{Role, Sources};
use opless_data::yaml;
use opless_kubernetes::nulls;
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::rules::Rules;
use opless_kubernetes::schema::{KindSchema, Registry, is_crd};
use opless_kubernetes::sync::hooks;
use rustc_hash::{FxHashMap, FxHashSet};

/// Helm prints this, and the template's path, before the objects of each template.
const HEADING: &str = "---\n# Source: ";
/// After a template's path, it names the text that the template gave.
const OUTPUT: &str = " (output)";

pub struct ChartOutput {
    pub objects: Vec<ChartObject>,
    /// What the second run gave and the first did not.
    pub other_objects: Vec<Node>,
    /// The kinds that its own CRDs define.
    pub own_kinds: Arc<Registry>,
    /// Notes about Helm.
    pub remarks: Diagnostics,
}

pub struct ChartObject {
    pub node: Node,
    /// Whether the second run gave the same.
    pub is_steady: bool,
    /// About the nulls that it had.
    pub warnings: Vec<Fault>,
    /// The forms of it that were judged and had no fault. Many clusters often have the same.
    pub(crate) accepted: Mutex<Vec<AcceptedObject>>,
}

/// All that decided a verdict, and the object as that left it.
pub(crate) struct AcceptedObject {
    pub registry: Arc<Registry>,
    pub schema: Arc<KindSchema>,
    pub rules: Rules,
    pub placeholders: Node,
    pub before: Node,
    pub after: Node,
}

impl ChartOutput {
    /// From the texts that the two runs printed.
    pub fn read(first: &str, second: &str, sources: &Sources) -> Result<ChartOutput, Diagnostic> {
        let mut objects = objects_in(first, sources)?;
        let mut other_objects = Vec::new();
        if first != second {
            other_objects.extend(objects_in(second, sources)?.into_iter().map(|it| it.node));
            let others: FxHashSet<Node> = other_objects.iter().cloned().collect();
            objects.iter_mut().for_each(|it| it.is_steady = others.contains(&it.node));
            let own: FxHashSet<&Node> = objects.iter().map(|it| &it.node).collect();
            other_objects.retain(|other| !own.contains(other));
        }
        let own_kinds = Arc::new(kinds_of(objects.iter().map(|it| &it.node)));
        Ok(ChartOutput { objects, other_objects, own_kinds, remarks: Vec::new() })
    }
}

/// The kinds that the CRDs among `objects` define.
pub fn kinds_of<'a>(objects: impl Iterator<Item = &'a Node>) -> Registry {
    let mut kinds = Registry::default();
    objects.filter(|object| is_crd(object)).for_each(|crd| _ = kinds.add(crd));
    kinds
}

/// The path of the chart's template that gave `object`, if a chart did.
pub fn template_of(object: &Node, sources: &Sources) -> Option<String> {
    let source = sources.get(object["kind"].origin).filter(|it| it.role == Role::Chart)?;
    source.name.strip_suffix(OUTPUT).map(str::to_owned)
}

/// With no test hook, and with each object once.
fn objects_in(text: &str, sources: &Sources) -> Result<Vec<ChartObject>, Diagnostic> {
    let mut objects = Vec::new();
    let mut seen = FxHashMap::<ObjectId, Node>::default();
    for (template, text) in by_template(text) {
        // Helm passes over such a CRD if it has installed one of that name.
        let is_in_crds = template.contains("/crds/") && !template.contains("/templates/");
        for mut node in documents(template, text, sources)? {
            let id = ObjectId::of(&node);
            let is_repeat = seen.get(&id).is_some_and(|first| is_in_crds || *first == node);
            if (is_repeat && !id.name.is_empty()) || hooks::is_helm_test(&node) {
                continue;
            }
            seen.insert(id, node.clone());
            if !object::is_encrypted(&node) {
                object::strip_server_fields(&mut node);
            }
            let warnings = nulls::read_as_server(&mut node);
            objects.push(ChartObject {
                node,
                is_steady: true,
                warnings,
                accepted: Mutex::default(),
            });
        }
    }
    Ok(objects)
}

/// Each template's path, with a piece of `text` that it gave.
fn by_template(text: &str) -> Vec<(&str, &str)> {
    let starts_line = |at: &usize| *at == 0 || text[..*at].ends_with('\n');
    let starts: Vec<usize> =
        text.match_indices(HEADING).map(|(at, _)| at).filter(starts_line).collect();
    let mut pieces = vec![("the chart", &text[..starts.first().copied().unwrap_or(text.len())])];
    for (index, start) in starts.iter().enumerate() {
        let end = starts.get(index + 1).copied().unwrap_or(text.len());
        let piece = &text[start + HEADING.len()..end];
        pieces.push(piece.split_once('\n').unwrap_or((piece, "")));
    }
    pieces.retain(|(_, piece)| !piece.trim().is_empty());
    pieces
}

fn documents(template: &str, text: &str, sources: &Sources) -> Result<Vec<Node>, Diagnostic> {
    let source = sources.add(format!("{template}{OUTPUT}"), Role::Chart, text.to_owned());
    let mut objects = Vec::new();
    for document in yaml::read_leniently(&source.text, source.start)? {
        object::flatten_lists(document, &mut objects);
    }
    objects.retain(|object| !object.is_empty());
    Ok(objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(template: &str, name: &str, rest: &str) -> String {
        let head = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}");
        format!("{HEADING}{template}\n{head}\n{rest}")
    }

    #[test]
    fn each_object_knows_its_template_and_keeps_its_last_line_end() {
        let text = printed("a/templates/x.yaml", "x", "data:\n  k: |\n    v\n")
            + &printed("a/templates/y.yaml", "y", "");
        let sources = Sources::default();
        let output = ChartOutput::read(&text, &text, &sources).unwrap();
        assert_eq!(output.objects[0].node["data"]["k"].text(), "v\n");
        assert_eq!(template_of(&output.objects[1].node, &sources).unwrap(), "a/templates/y.yaml");
    }

    #[test]
    fn only_an_object_that_differs_is_not_steady() {
        let run = |value: &str| {
            printed("a/templates/x.yaml", "x", "")
                + &printed("a/templates/y.yaml", "y", &format!("data: {{k: {value}}}\n"))
        };
        let output = ChartOutput::read(&run("a"), &run("b"), &Sources::default()).unwrap();
        assert_eq!(Vec::from_iter(output.objects.iter().map(|it| it.is_steady)), [true, false]);
        assert_eq!(output.other_objects.len(), 1);
    }
}
