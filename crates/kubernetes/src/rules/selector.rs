//! Rules for label selectors, and whether one selects the pods that it is meant for.

use opless_data::diagnostic::{Report, quote};
use opless_data::node::Node;

use super::field::FieldChecks;
use super::meta;
use crate::label_selector::term_holds;
use crate::syntax::Syntax;

pub fn check(selector: &Node, report: &mut Report) {
    meta::labels(&selector["matchLabels"], report);
    for expression in selector["matchExpressions"].items() {
        report.choice(&expression["operator"], &["In", "NotIn", "Exists", "DoesNotExist"]);
        requirement(expression, report);
        report.each_syntax(&expression["values"], Syntax::LabelValue);
    }
}

/// The key of an expression, and the number of values that its operator takes.
pub fn requirement(expression: &Node, report: &mut Report) {
    report.syntax(&expression["key"], Syntax::QualifiedName);
    let operator = &expression["operator"];
    let values = &expression["values"];
    match operator.text() {
        "In" | "NotIn" => _ = report.require(expression, "values"),
        "Exists" | "DoesNotExist" => {
            report.forbid_nonzero(values, "when `operator` only tests for the key", operator)
        }
        "Gt" | "Lt" => single_value(expression, report),
        _ => {}
    }
}

pub fn single_value(expression: &Node, report: &mut Report) {
    if report.require(expression, "values").items().len() > 1 {
        report
            .error(&expression["values"], "must hold exactly one value here")
            .against(&expression["operator"]);
    }
}

/// A workload's selector must be valid, not empty, and match the labels of its pod template.
pub fn of_workload(spec: &Node, report: &mut Report) {
    let selector = &spec["selector"];
    check(selector, report);
    if selector.is_map()
        && selector["matchLabels"].is_empty()
        && selector["matchExpressions"].is_empty()
    {
        report
            .error(selector, "must not be empty")
            .hint("list some of the pod template's labels under `matchLabels`");
    }
    matches_template(spec, report);
}

const HINT: &str =
    "the selector must match the pod template's labels, and cannot change once it is applied";

/// The pod template must have each label of the map `selected`.
pub fn has_labels(selected: &Node, template: &Node, report: &mut Report) {
    let labels = &template["metadata"]["labels"];
    for wanted in selected.entries() {
        let label = &labels[wanted.key.as_str()];
        if label.is_null() {
            let predicate = format!(
                "selects pods by the label {}, which the pod template lacks",
                quote(&wanted.key)
            );
            report.error(&wanted.node, predicate).against(labels).hint(HINT);
        } else if label.text() != wanted.node.text() {
            let predicate =
                format!("is {}, but the selector wants {}", label.quoted(), wanted.node.quoted());
            report.error(label, predicate).against(&wanted.node).hint(HINT);
        }
    }
}

pub fn matches_template(spec: &Node, report: &mut Report) {
    let selector = &spec["selector"];
    let labels = &spec["template"]["metadata"]["labels"];
    has_labels(&selector["matchLabels"], &spec["template"], report);
    for expression in selector["matchExpressions"].items() {
        let label = &labels[expression["key"].text()];
        if !term_holds(expression, label.as_str()) {
            let cause = if label.is_null() { labels } else { label };
            report
                .error(expression, "does not match the pod template's labels")
                .against(cause)
                .hint(HINT);
        }
    }
}
