//! Rules for what steers a pod to a node: affinity, tolerations and spread constraints.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, text_or};
use super::selector;
use crate::syntax::Syntax;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn affinity(affinity: &Node, report: &mut Report) {
    let nodes = &affinity["nodeAffinity"];
    for term in report.require(&nodes[REQUIRED], "nodeSelectorTerms").items() {
        node_term(term, report);
        for expression in term["matchExpressions"].items() {
            report.each_syntax(&expression["values"], Syntax::LabelValue);
        }
    }
    for weighted in nodes[PREFERRED].items() {
        report.within(&weighted["weight"], 1..=100);
        node_term(&weighted["preference"], report);
    }
    for pods in [&affinity["podAffinity"], &affinity["podAntiAffinity"]] {
        pods[REQUIRED].items().iter().for_each(|term| pod_term(term, report));
        for weighted in pods[PREFERRED].items() {
            report.within(&weighted["weight"], 1..=100);
            pod_term(&weighted["podAffinityTerm"], report);
        }
    }
}

pub fn toleration(toleration: &Node, report: &mut Report) {
    let key = &toleration["key"];
    let operator = &toleration["operator"];
    let effect = &toleration["effect"];
    report.syntax_if_set(key, Syntax::QualifiedName);
    if operator.text() == "Exists" {
        report.forbid_nonzero(&toleration["value"], "when `operator` is `Exists`", operator);
    } else if key.text().is_empty() {
        report.error(toleration, "needs a `key`, or `operator: Exists` to tolerate every taint");
    } else {
        report.syntax(&toleration["value"], Syntax::LabelValue);
    }
    if effect.text() != "NoExecute" {
        report.forbid(&toleration["tolerationSeconds"], "unless `effect` is `NoExecute`", effect);
    }
}

pub fn spread(constraint: &Node, report: &mut Report) {
    report.at_least(&constraint["maxSkew"], 1);
    report.require(constraint, "topologyKey");
    let domains = &constraint["minDomains"];
    let action = &constraint["whenUnsatisfiable"];
    match text_or(action, "DoNotSchedule") {
        "DoNotSchedule" => report.at_least(domains, 1),
        _ => report.forbid(domains, "unless `whenUnsatisfiable` is `DoNotSchedule`", action),
    }
    selector::check(&constraint["labelSelector"], report);
    label_keys(constraint, "matchLabelKeys", report);
}

fn node_term(term: &Node, report: &mut Report) {
    term["matchExpressions"]
        .items()
        .iter()
        .for_each(|expression| selector::requirement(expression, report));
    for expression in term["matchFields"].items() {
        report.choice(&expression["key"], &["metadata.name"]);
        report.choice(&expression["operator"], &["In", "NotIn"]);
        selector::single_value(expression, report);
        report.each_syntax(&expression["values"], Syntax::Subdomain);
    }
}

fn pod_term(term: &Node, report: &mut Report) {
    report.syntax(&term["topologyKey"], Syntax::QualifiedName);
    report.each_syntax(&term["namespaces"], Syntax::Label);
    selector::check(&term["labelSelector"], report);
    selector::check(&term["namespaceSelector"], report);
    label_keys(term, "matchLabelKeys", report);
    label_keys(term, "mismatchLabelKeys", report);
    for key in term["matchLabelKeys"].items() {
        if let Some(other) = term["mismatchLabelKeys"].items().iter().find(|other| *other == key) {
            report
                .error(key, format!("is {}, which is in `mismatchLabelKeys` too", key.quoted()))
                .against(other);
        }
    }
}

fn label_keys(term: &Node, field: &str, report: &mut Report) {
    report.each_syntax(&term[field], Syntax::QualifiedName);
    if !term.has("labelSelector") {
        report.forbid_nonzero(&term[field], "without a `labelSelector`", &Node::default());
    }
}
