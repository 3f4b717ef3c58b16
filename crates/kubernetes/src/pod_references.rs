//! Finds a selector or a `targetPort` that names nothing in the pods that it is meant for.
//!
//! A server accepts both. The Service then has no endpoints, and nothing says why.

use opless_data::diagnostic::{Report, quote, suggest};
use opless_data::node::{Entry, Node};

use crate::rules::containers;
use crate::syntax::Syntax;

/// With the value `external`, says that an object is for pods which opless does not see as they
/// run.
const ANNOTATION: &str = "opless.dev/pods";

/// The labels that a pod gets from its controller, and not from its template.
const CONTROLLER_LABELS: [&str; 9] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

/// The labels that `object` demands of pods, if it is of a kind that selects pods and demands any.
pub fn wanted_labels(object: &Node) -> Option<&Node> {
    let spec = &object["spec"];
    let labels = match (object["kind"].text(), object["apiVersion"].text()) {
        ("Service", "v1") if spec["type"].text() != "ExternalName" => &spec["selector"],
        ("PodDisruptionBudget", "policy/v1") => &spec["selector"]["matchLabels"],
        ("NetworkPolicy", "networking.k8s.io/v1") => &spec["podSelector"]["matchLabels"],
        _ => return None,
    };
    if labels.is_empty() || object["metadata"]["annotations"][ANNOTATION].text() == "external" {
        return None;
    }
    Some(labels)
}

/// Warns if the labels `wanted` select none of `pods`, which are all that its resource gives in its
/// namespace.
pub fn check_selector<'p>(
    wanted: &Node,
    pods: impl Iterator<Item = &'p Node>,
    report: &mut Report,
) {
    let Some(nearest) = pods.min_by_key(|pod| unmet(wanted, pod).count()) else { return };
    if let Some(label) = unmet(wanted, nearest).next() {
        let labels = &nearest["metadata"]["labels"];
        report
            .warning(
                &label.node,
                format!("is {}, so it selects none of this resource's pods", label.node.quoted()),
            )
            .against(labels.get(&label.key).unwrap_or(labels))
            .hint(format!(
                "match the pods' labels; if it is for other pods, annotate it with \
                 `{ANNOTATION}: external`"
            ));
    }
}

/// Warns of each named `targetPort` of a Service that none of its pods has. It passes if its labels
/// `wanted` select none of `pods`.
pub fn check_target_ports<'p>(
    object: &Node,
    wanted: &Node,
    pods: impl Iterator<Item = &'p Node> + Clone,
    report: &mut Report,
) {
    let ports = object["spec"]["ports"].items();
    if ports.iter().all(|port| port["targetPort"].as_str().is_none()) {
        return;
    }
    let selected = pods.filter(|pod| unmet(wanted, pod).next().is_none());
    let offered = selected
        .clone()
        .flat_map(|pod| containers(&pod["spec"]))
        .flat_map(|it| it["ports"].items());
    for port in ports {
        let target = &port["targetPort"];
        let Some(name) = target.as_str() else { continue };
        let is_it =
            |offer: &Node| offer["name"].text() == name && protocol(offer) == protocol(port);
        if offered.clone().any(is_it)
            || selected.clone().next().is_none()
            || !Syntax::PortName.accepts(name)
        {
            continue;
        }
        let same_protocol = offered.clone().filter(|offer| protocol(offer) == protocol(port));
        let hint = suggest(name, same_protocol.filter_map(|offer| offer["name"].as_str()));
        report
            .warning(
                target,
                format!(
                    "is {}, but its pods have no {} port of that name",
                    quote(name),
                    protocol(port)
                ),
            )
            .hint(hint.unwrap_or_else(|| {
                "use a name from a container's `ports`, or a number".to_owned()
            }));
    }
}

/// The labels of `wanted` that `pod` lacks, or has with another value.
fn unmet<'w>(wanted: &'w Node, pod: &Node) -> impl Iterator<Item = &'w Entry> {
    let labels = &pod["metadata"]["labels"];
    wanted.entries().iter().filter(move |label| match labels.get(&label.key) {
        Some(value) => *value != label.node,
        None => !CONTROLLER_LABELS.contains(&label.key.as_str()),
    })
}

fn protocol(port: &Node) -> &str {
    match port["protocol"].text() {
        "" => "TCP",
        stated => stated,
    }
}
