//! Rules for requests and limits.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, named};
use crate::quantity::Quantity;
use crate::syntax::Syntax;

pub fn of_container(resources: &Node, pod: &Node, report: &mut Report) {
    requirements(resources, report);
    for claim in resources["claims"].items() {
        if named(&pod["resourceClaims"], claim["name"].text()).is_none() {
            report
                .error(claim, "names no entry of the pod's `resourceClaims`")
                .against(&pod["resourceClaims"]);
        }
        report.syntax_if_set(&claim["request"], Syntax::Label);
    }
}

pub fn of_pod(resources: &Node, pod: &Node, report: &mut Report) {
    requirements(resources, report);
    report.forbid_nonzero(
        &resources["claims"],
        "for a whole pod: containers name their claims",
        &Node::default(),
    );
    for entry in resources["limits"].entries().iter().chain(resources["requests"].entries()) {
        if !matches!(entry.key.as_str(), "cpu" | "memory") && !is_huge_pages(&entry.key) {
            report
                .error(&entry.node, "cannot be set for a whole pod")
                .hint("set it on a container");
        }
    }
    for container in pod["containers"].items() {
        for limit in container["resources"]["limits"].entries() {
            not_above(
                &limit.node,
                &resources["limits"][limit.key.as_str()],
                "the pod's limit",
                report,
            );
        }
    }
}

/// A map from resource to amount.
pub fn amounts(amounts: &Node, report: &mut Report) {
    for entry in amounts.entries() {
        let name = entry.key.as_str();
        let node = &entry.node;
        if name.contains('/') || is_huge_pages(name) {
            report.key_syntax(entry, Syntax::QualifiedName);
        } else if !matches!(name, "cpu" | "memory" | "ephemeral-storage") {
            report.error(node, "is no resource that a container can have").hint(
                "use `cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE`, or a name with \
                     a prefix such as `nvidia.com/gpu`",
            );
        }
        not_negative(node, report);
        if is_extended(name) && Quantity::of(node).is_some_and(|amount| !amount.is_whole()) {
            report.error(node, format!("must be a whole number, not {}", node.quoted()));
        }
    }
}

pub fn not_negative(node: &Node, report: &mut Report) {
    let has_sign = node.text().trim_start().starts_with('-')
        || node.as_f64().is_some_and(|number| number < 0.0);
    if has_sign && Quantity::of(node).is_some_and(|amount| amount < Quantity::ZERO) {
        report.error(node, format!("must not be negative, but is {}", node.quoted()));
    }
}

pub fn positive(node: &Node, report: &mut Report) {
    if Quantity::of(node).is_some_and(|amount| amount <= Quantity::ZERO) {
        report.error(node, format!("must be more than 0, not {}", node.quoted()));
    }
}

fn requirements(resources: &Node, report: &mut Report) {
    let limits = &resources["limits"];
    let requests = &resources["requests"];
    amounts(limits, report);
    amounts(requests, report);
    for request in requests.entries() {
        let limit = &limits[request.key.as_str()];
        if !is_extended(&request.key) && !is_huge_pages(&request.key) {
            not_above(&request.node, limit, "its limit", report);
        } else if Quantity::of(&request.node) != Quantity::of(limit) {
            report
                .error(
                    &request.node,
                    "needs a limit of the same amount, since this resource cannot be overcommitted",
                )
                .against(limit);
        }
    }
    let mut all = limits.entries().iter().chain(requests.entries());
    if let Some(pages) = all.clone().find(|entry| is_huge_pages(&entry.key))
        && !all.any(|entry| matches!(entry.key.as_str(), "cpu" | "memory"))
    {
        report.error(&pages.node, "needs a request or limit for `cpu` or `memory` beside it");
    }
}

fn not_above(node: &Node, limit: &Node, what: &str, report: &mut Report) {
    if let Some(most) = Quantity::of(limit)
        && Quantity::of(node) > Some(most)
    {
        report
            .error(
                node,
                format!("is {}, which is above {what} of {}", node.quoted(), limit.quoted()),
            )
            .against(limit)
            .hint("lower it, or raise the limit as well");
    }
}

fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// A device or the like, counted in whole units.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}
