//! The ConfigMap that shows waits in Argo CD and Flux, which know nothing of opless but its
//! objects. It is no manifest.
//!
//! It is an object of its own, and not an annotation on others, so that those stay exactly what
//! `render` prints, and so that a resource with no manifest yet shows too.

use std::collections::BTreeSet;

use opless_data::node::Node;
use opless_engine::render::{Manifest, Rendering, Wait};
use opless_kubernetes::kustomize;

const LABEL: &str = "opless.dev/waiting";
/// Lines under one key, and bytes in one line. They keep the object well within the size that can
/// be applied.
const LINES: usize = 100;
const LINE_BYTES: usize = 400;

/// The notice `opless-waiting-NAME` of one cluster, if anything waits there. It goes to
/// `destination` if a manifest does.
pub fn notice(
    rendering: &Rendering,
    cluster: &str,
    name: &str,
    destination: &str,
    default_namespace: &str,
) -> Option<Node> {
    // Alone, it would keep Argo CD from noticing that all else is about to be pruned.
    let manifests =
        Some(rendering.of_cluster(cluster)).filter(|manifests| !manifests.is_empty())?;
    let present: BTreeSet<usize> =
        manifests.iter().filter_map(|manifest| manifest.resource()).collect();
    let concerns = |wait: &&Wait| {
        present.contains(&wait.resource) || rendering.resources[wait.resource].cluster == cluster
    };
    let waits: Vec<&Wait> = rendering.waits.iter().filter(concerns).collect();
    let first = &rendering.resources[waits.first()?.resource];

    // The Application's manifests show which namespaces exist, and which its AppProject permits.
    let used = || manifests.iter().map(|manifest| manifest.key.id.namespace.as_str());
    let mut namespaces = [destination, &first.id.namespace]
        .into_iter()
        .filter(|wanted| used().any(|namespace| namespace == *wanted))
        .chain(used())
        .chain([destination, &first.id.namespace]);
    let namespace = namespaces.find(|namespace| !namespace.is_empty()).unwrap_or(default_namespace);

    let waiting = waits
        .iter()
        .map(|wait| format!("{}: {}", rendering.resources[wait.resource].id, wait.describe()));
    let held = |manifest: &Manifest| manifest.held.as_ref().map(|_| manifest.key.id.to_string());
    let data = [("waiting", text(waiting)), ("held", text(manifests.iter().filter_map(held)))];
    let data = data
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| (*key, text.as_str().into()));
    let metadata = Node::object([
        ("name", format!("opless-waiting-{name}").as_str().into()),
        ("namespace", namespace.into()),
        ("labels", Node::object([(LABEL, "true".into())])),
    ]);
    Some(Node::object([
        ("apiVersion", "v1".into()),
        ("kind", "ConfigMap".into()),
        ("metadata", metadata),
        ("data", Node::object(data)),
    ]))
}

fn text(lines: impl Iterator<Item = String>) -> String {
    let lines: BTreeSet<String> = lines.collect();
    let is_odd = |c: char| c.is_control() || c.is_whitespace() || kustomize::loses(c);
    let cut =
        |line: &String| line[..line.floor_char_boundary(LINE_BYTES)].replace(is_odd, " ") + "\n";
    let rest = (lines.len() > LINES).then(|| format!("and {} more\n", lines.len() - LINES));
    lines.iter().take(LINES).map(cut).chain(rest).collect()
}
