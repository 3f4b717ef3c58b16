//! The ConfigMap that shows waits in Argo CD and Flux, which know nothing of opless but its
//! objects. It is no manifest.
//!
//! It is an object of its own, and not an annotation on others, so that those stay exactly what
//! `render` prints, and so that a resource with no manifest yet shows too.

use std::collections::BTreeSet;

use opless_data::node::Node;
use opless_data::words::hex;
use opless_engine::project::Project;
use opless_engine::render::{Manifest, Rendering, Wait};
use opless_kubernetes::kustomize;
use opless_kubernetes::sync::{Tool, apply, hooks};
use sha2::{Digest, Sha256};

pub const LABEL: &str = "opless.dev/waiting";
/// Lines under one key, and bytes in one line. They keep the object well within the size that can
/// be applied.
const LINES: usize = 100;
const LINE_BYTES: usize = 400;

/// The notice of one cluster, or of the folder that one unit has there, if anything waits. It is
/// called `opless-waiting-NAME`, or else after the first resource that waits. `destination` is the
/// namespace that an Application names.
pub fn notice(
    project: &Project,
    rendering: &Rendering,
    (cluster, unit): (&str, Option<&str>),
    name: Option<&str>,
    destination: Option<&str>,
) -> Option<Node> {
    rendering.waits.first()?;
    let is_own = |name: &str| unit.is_none_or(|unit| unit == name);
    let all = rendering.of_cluster(cluster).iter();
    let manifests = Vec::from_iter(all.filter(|it| is_own(rendering.layout().unit_of(it))));
    // Alone, it would keep Argo CD from noticing that all else is about to be pruned.
    if manifests.is_empty() && project.settings.sync.tools().contains(&Tool::ArgoCd) {
        return None;
    }
    let present: BTreeSet<usize> =
        manifests.iter().filter_map(|manifest| manifest.resource()).collect();
    // Not `Wait::reaches`: by that, one wait in a pack that crosses clusters would hold up them all.
    let concerns = |wait: &&Wait| {
        present.contains(&wait.resource)
            || (rendering.resources[wait.resource].cluster == cluster
                && is_own(rendering.unit_of_resource(wait.resource)))
    };
    let waits: Vec<&Wait> = rendering.waits.iter().filter(concerns).collect();
    let first = &rendering.resources[waits.first()?.resource];

    let default = project.of(cluster).default_namespace();
    let namespace = namespace(&manifests, destination, &first.id.namespace, default);
    let name = name.map_or_else(|| hex(&Sha256::digest(first.id.key())[..4]), str::to_owned);

    let waiting = waits
        .iter()
        .map(|wait| format!("{}: {}", rendering.resources[wait.resource].id, wait.describe()));
    let held = manifests.iter().filter(|it| it.held.is_some()).map(|manifest| &manifest.key);
    let held = held.chain(&rendering.settlement.left_live).map(|key| key.id.to_string());
    let data = [("waiting", text(waiting)), ("held", text(held))];
    let data = data
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| (*key, text.as_str().into()));
    Some(Node::object([
        ("apiVersion", "v1".into()),
        ("kind", "ConfigMap".into()),
        ("metadata", metadata(&name, namespace)),
        ("data", Node::object(data)),
    ]))
}

/// A notice that cannot be applied stops all of a Flux sync. So the best namespace is one that a
/// manifest has: it exists, and the tool may write there. Next is one that the user chose for all.
fn namespace<'a>(
    manifests: &[&'a Manifest],
    destination: Option<&'a str>,
    of_resource: &'a str,
    default: &'a str,
) -> &'a str {
    let used = manifests.iter().map(|manifest| manifest.key.id.namespace.as_str());
    let is_used = |wanted: &&str| used.clone().any(|namespace| namespace == *wanted);
    let mut best_first: Vec<&str> =
        destination.into_iter().chain([of_resource]).filter(is_used).collect();
    best_first.extend(used.chain(destination));
    // With no manifest, there is no sync to stop.
    best_first.extend(manifests.is_empty().then_some(of_resource));
    best_first.push(default);
    // Flux replaces no variable in the notice.
    let is_usable = |namespace: &&str| !namespace.is_empty() && !namespace.contains('$');
    best_first.into_iter().find(is_usable).unwrap_or("default")
}

/// Argo CD lists the notice and never applies it, so it starts no sync and blocks none. Flux
/// applies it, and must not take a `${NAME}` in a reason for a variable.
fn metadata(name: &str, namespace: &str) -> Node {
    let annotations =
        [(hooks::ARGO_HOOK, hooks::SKIP.into()), (apply::FLUX_SUBSTITUTE, "disabled".into())];
    Node::object([
        ("name", format!("opless-waiting-{name}").as_str().into()),
        ("namespace", namespace.into()),
        ("labels", Node::object([(LABEL, "true".into())])),
        ("annotations", Node::object(annotations)),
    ])
}

fn text(lines: impl Iterator<Item = String>) -> String {
    let lines: BTreeSet<String> = lines.collect();
    let is_odd = |c: char| c.is_control() || c.is_whitespace() || kustomize::loses(c);
    let cut =
        |line: &String| line[..line.floor_char_boundary(LINE_BYTES)].replace(is_odd, " ") + "\n";
    let rest = (lines.len() > LINES).then(|| format!("and {} more\n", lines.len() - LINES));
    lines.iter().take(LINES).map(cut).chain(rest).collect()
}
