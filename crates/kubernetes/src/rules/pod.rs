//! Rules for a pod as a whole, whether it stands alone or is a workload's template.

use opless_data::diagnostic::{Report, quote};
use opless_data::node::Node;

use super::field::{FieldChecks, is_true, named, text_or};
use super::{container, meta, resources, scheduling, security, volume};
use crate::syntax::Syntax;

/// What the rules for a container need to know of its pod.
#[derive(Clone, Copy)]
pub struct Pod<'a> {
    pub spec: &'a Node,
    /// A StatefulSet's `volumeClaimTemplates`, which can be mounted like volumes.
    pub claims: &'a Node,
}

pub fn bare(object: &Node, report: &mut Report) {
    check(object, &Node::default(), report);
}

pub fn template(template: &Node, claims: &Node, report: &mut Report) {
    meta::template(&template["metadata"], report);
    if !report.require(template, "spec").is_null() {
        check(template, claims, report);
    }
}

fn check(object: &Node, claims: &Node, report: &mut Report) {
    let spec = &object["spec"];
    let pod = Pod { spec, claims };
    annotations(&object["metadata"]["annotations"], spec, report);
    report.require(spec, "containers");
    for entry in spec.entries() {
        let node = &entry.node;
        match entry.key.as_str() {
            "containers" => {
                node.items().iter().for_each(|item| container::check(item, pod, report));
                host_ports(node.items(), report);
            }
            "initContainers" => {
                node.items().iter().for_each(|item| init_container(item, pod, report))
            }
            "ephemeralContainers" => report.forbid_nonzero(
                node,
                "in a manifest: `kubectl debug` adds them",
                &Node::default(),
            ),
            "volumes" => node.items().iter().for_each(|item| volume::check(item, report)),
            "securityContext" => security::pod(node, spec, report),
            "affinity" => scheduling::affinity(node, report),
            "tolerations" => {
                node.items().iter().for_each(|item| scheduling::toleration(item, report))
            }
            "topologySpreadConstraints" => {
                node.items().iter().for_each(|item| scheduling::spread(item, report))
            }
            "nodeSelector" => meta::labels(node, report),
            "resources" => resources::of_pod(node, spec, report),
            "overhead" => resources::amounts(node, report),
            "resourceClaims" => node.items().iter().for_each(|item| resource_claim(item, report)),
            "hostname" | "subdomain" => report.syntax_if_set(node, Syntax::Label),
            "serviceAccountName" | "nodeName" | "priorityClassName" => {
                report.syntax_if_set(node, Syntax::Subdomain)
            }
            "serviceAccount" if spec["serviceAccountName"].text().is_empty() => {
                report.syntax_if_set(node, Syntax::Subdomain)
            }
            "runtimeClassName" => report.syntax(node, Syntax::Subdomain),
            "activeDeadlineSeconds" => report.within(node, 1..=i32::MAX.into()),
            "readinessGates" => node
                .items()
                .iter()
                .for_each(|gate| report.syntax(&gate["conditionType"], Syntax::QualifiedName)),
            "schedulingGates" => node
                .items()
                .iter()
                .for_each(|gate| report.syntax(&gate["name"], Syntax::QualifiedName)),
            "hostAliases" => {
                for alias in node.items() {
                    report.syntax(&alias["ip"], Syntax::Ip);
                    report.each_syntax(&alias["hostnames"], Syntax::Subdomain);
                }
            }
            "dnsConfig" => dns(node, report),
            "dnsPolicy" if node.text() == "None" && spec["dnsConfig"]["nameservers"].is_empty() => {
                report
                    .error(node, "is `None`, which needs `dnsConfig.nameservers`")
                    .against(&spec["dnsConfig"]);
            }
            "shareProcessNamespace" if is_true(node) => {
                report.forbid_nonzero(
                    &spec["hostPID"],
                    "when `shareProcessNamespace` is true",
                    node,
                );
            }
            "hostUsers" if node.as_bool() == Some(false) => {
                for key in ["hostNetwork", "hostPID", "hostIPC"] {
                    report.forbid_nonzero(&spec[key], "when `hostUsers` is false", node);
                }
            }
            "os" => security::operating_system(spec, report),
            _ => {}
        }
    }
}

fn init_container(init: &Node, pod: Pod, report: &mut Report) {
    container::check(init, pod, report);
    host_ports(std::slice::from_ref(init), report);
    if let Some(other) = named(&pod.spec["containers"], init["name"].text()) {
        report
            .error(
                &init["name"],
                format!("is {}, which names one of `containers` too", init["name"].quoted()),
            )
            .against(&other["name"])
            .hint("give each container and init container a name of its own");
    }
    let policy = &init["restartPolicy"];
    if policy.as_str().is_some_and(|text| !matches!(text, "Always" | "OnFailure" | "Never")) {
        // Some servers discard it without a word, and the sidecar then blocks its pod for good.
        report
            .warning(policy, format!("has no effect as {}", policy.quoted()))
            .hint("for a sidecar, write `Always`");
    }
    if policy.text() != "Always" {
        for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            report.forbid(
                &init[key],
                "on an init container, unless its `restartPolicy` is `Always`",
                policy,
            );
        }
    }
}

/// Containers that run at the same time cannot share a port of the node.
fn host_ports(containers: &[Node], report: &mut Report) {
    report.distinct(
        containers.iter().flat_map(|container| container["ports"].items()),
        "host port",
        |port| {
            let number = port["hostPort"].as_i64().filter(|number| *number != 0)?;
            Some((
                (number, text_or(&port["protocol"], "TCP"), port["hostIP"].text()),
                &port["hostPort"],
            ))
        },
    );
}

fn resource_claim(claim: &Node, report: &mut Report) {
    report.syntax(&claim["name"], Syntax::Label);
    // Until 1.30 the choice stood under `source`.
    if let Some(source) = report.exactly_one(
        claim.get("source").unwrap_or(claim),
        &["resourceClaimName", "resourceClaimTemplateName"],
    ) {
        report.syntax(&source.node, Syntax::Subdomain);
    }
}

fn dns(config: &Node, report: &mut Report) {
    report.at_most_items(&config["nameservers"], 3);
    report.each_syntax(&config["nameservers"], Syntax::Ip);
    report.at_most_items(&config["searches"], 32);
    report.each_syntax(&config["searches"], Syntax::SearchDomain);
    for option in config["options"].items() {
        report.require(option, "name");
    }
}

/// The annotations that a server reads.
fn annotations(annotations: &Node, spec: &Node, report: &mut Report) {
    for entry in annotations.entries() {
        let node = &entry.node;
        let text = entry.node.text();
        if let Some(name) =
            entry.key.strip_prefix("container.apparmor.security.beta.kubernetes.io/")
        {
            if named(&spec["containers"], name).or(named(&spec["initContainers"], name)).is_none() {
                report.error(
                    node,
                    format!("is for the container {}, which the pod lacks", quote(name)),
                );
            } else if !text.is_empty() && !text.starts_with("localhost/") {
                report.choice(node, &["runtime/default", "unconfined", "localhost/PROFILE"]);
            }
        } else if entry.key == "controller.kubernetes.io/pod-deletion-cost"
            && text.parse::<i32>().is_err()
        {
            report.error(node, format!("must hold a 32-bit integer, not {}", node.quoted()));
        }
    }
}
