//! The ConfigMap that shows waits in Argo CD, whose UI shows nothing of a plugin but its objects.
//!
//! It is an object of its own, and not an annotation on others, so that those stay exactly what `render` prints, and
//! so that a resource with no manifest yet shows too.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::data::node::Node;
use crate::engine::render::{Manifest, Rendering, Wait};

const LABEL: &str = "opless.dev/waiting";
/// Lines under one key, and bytes in one line. They keep the object well within the size that can be applied.
const LINES: usize = 100;
const LINE_BYTES: usize = 400;

/// The notice for a rendering of one cluster, if anything waits there. `destination` is the Application's namespace.
pub fn notice(rendering: &Rendering, application: &str, destination: &str, default_namespace: &str) -> Option<Node> {
    // Alone, it would keep Argo CD from noticing that all else is about to be pruned.
    let manifests = Some(&rendering.manifests).filter(|manifests| !manifests.is_empty())?;
    let present: BTreeSet<usize> = manifests.iter().filter_map(|manifest| manifest.resource).collect();
    let concerns = |wait: &&Wait| {
        present.contains(&wait.resource)
            || rendering.clusters.iter().any(|cluster| wait.reaches(cluster))
            || rendering.clusters.contains(&rendering.resources[wait.resource].cluster)
    };
    let waits: Vec<&Wait> = rendering.waits.iter().filter(concerns).collect();
    let first = &rendering.resources[waits.first()?.resource];

    // The Application's manifests show which namespaces exist, and which its AppProject permits.
    let used = || manifests.iter().map(|manifest| manifest.id.namespace.as_str());
    let mut namespaces = [destination, &first.id.namespace]
        .into_iter()
        .filter(|wanted| used().any(|namespace| namespace == *wanted))
        .chain(used())
        .chain([destination, &first.id.namespace]);
    let namespace = namespaces.find(|namespace| !namespace.is_empty()).unwrap_or(default_namespace);

    let waiting = waits.iter().map(|wait| format!("{}: {}", rendering.resources[wait.resource].id, wait.describe()));
    let held = |manifest: &Manifest| Some(format!("{}, from {}", manifest.id, manifest.held?.describe()));
    let data = [("waiting", text(waiting)), ("held", text(manifests.iter().filter_map(held)))];
    let data = data.iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (*key, text.as_str().into()));
    let metadata = Node::object([
        ("name", name(application).as_str().into()),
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
    let cut = |line: &String| line[..line.floor_char_boundary(LINE_BYTES)].replace(char::is_control, " ") + "\n";
    let rest = (lines.len() > LINES).then(|| format!("and {} more\n", lines.len() - LINES));
    lines.iter().take(LINES).map(cut).chain(rest).collect()
}

/// A name that no other Application's notice has.
fn name(application: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let plain: String = application.chars().take(60).map(|c| if is_plain(c) { c } else { '-' }).collect();
    let mut name = format!("opless-waiting-{plain}");
    if plain != application || name.ends_with('-') {
        name.push('-');
        name.extend(Sha256::digest(application).iter().take(4).map(|byte| format!("{byte:02x}")));
    }
    name
}
