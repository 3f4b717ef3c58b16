//! Rules for HorizontalPodAutoscalers and PodDisruptionBudgets.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::FieldChecks;
use super::{resources, selector};
use crate::syntax::Syntax;

const METRIC_TYPES: [&str; 5] = ["Resource", "ContainerResource", "Pods", "Object", "External"];
const METRIC_FIELDS: [&str; 5] = ["resource", "containerResource", "pods", "object", "external"];

pub fn disruption_budget(spec: &Node, report: &mut Report) {
    if let Some(bound) = report
        .at_most_one(spec, |entry| matches!(entry.key.as_str(), "minAvailable" | "maxUnavailable"))
    {
        report.count_or_percent(&bound.node, 100);
    }
    selector::check(&spec["selector"], report);
}

pub fn autoscaler(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    let least = &spec["minReplicas"];
    let most = &spec["maxReplicas"];
    let metrics = spec["metrics"].items();
    // Behind a feature gate, a metric from outside the pods can scale to zero.
    let from_outside =
        metrics.iter().any(|metric| matches!(metric["type"].text(), "Object" | "External"));
    report.at_least(least, if from_outside { 0 } else { 1 });
    report.at_least(most, 1);
    if most.as_i64().is_some() && least.as_i64() > most.as_i64() {
        report
            .error(
                most,
                format!(
                    "must be at least `minReplicas` ({}), not {}",
                    least.quoted(),
                    most.quoted()
                ),
            )
            .against(least);
    }
    for key in ["kind", "name"] {
        report.syntax(&spec["scaleTargetRef"][key], Syntax::PathSegment);
    }
    report.at_least(&spec["targetCPUUtilizationPercentage"], 1);
    metrics.iter().for_each(|item| metric(item, report));
    spec["behavior"].entries().iter().for_each(|direction| behavior(&direction.node, report));
}

fn metric(metric: &Node, report: &mut Report) {
    report.choice(&metric["type"], &METRIC_TYPES);
    let Some(index) = METRIC_TYPES.iter().position(|name| *name == metric["type"].text()) else {
        return;
    };
    report.at_most_one(metric, |entry| METRIC_FIELDS.contains(&entry.key.as_str()));
    let source = report.require(metric, METRIC_FIELDS[index]);
    report.syntax(&source["metric"]["name"], Syntax::PathSegment);
    let target = &source["target"];
    report.choice(&target["type"], &["Utilization", "AverageValue", "Value"]);
    report.at_least(&target["averageUtilization"], 1);
    resources::positive(&target["value"], report);
    resources::positive(&target["averageValue"], report);
    match METRIC_FIELDS[index] {
        "pods" => _ = report.require(target, "averageValue"),
        "object" if target.has("value") => {}
        "object" | "external" => _ = report.exactly_one(target, &["value", "averageValue"]),
        _ => _ = report.exactly_one(target, &["averageUtilization", "averageValue"]),
    }
}

fn behavior(rules: &Node, report: &mut Report) {
    report.within(&rules["stabilizationWindowSeconds"], 0..=3600);
    report.choice(&rules["selectPolicy"], &["Max", "Min", "Disabled"]);
    for policy in rules["policies"].items() {
        report.choice(&policy["type"], &["Pods", "Percent"]);
        report.at_least(&policy["value"], 1);
        report.within(&policy["periodSeconds"], 1..=1800);
    }
}
