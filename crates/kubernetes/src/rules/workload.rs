//! Rules for the kinds that keep pods running: Deployment, StatefulSet, DaemonSet, ReplicaSet and
//! ReplicationController.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, text_or};
use super::{meta, pod, selector, volume};
use crate::syntax::Syntax;

pub fn deployment(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    common(spec, report);
    report.at_least(&spec["revisionHistoryLimit"], 0);
    let deadline = &spec["progressDeadlineSeconds"];
    let ready = &spec["minReadySeconds"];
    let seconds = deadline.as_i64().unwrap_or(600);
    let least = ready.as_i64().unwrap_or(0);
    if seconds <= least && deadline.is_null() {
        report.error(
            ready,
            "must be less than `progressDeadlineSeconds`, which is 600 unless you set it",
        );
    } else if seconds <= least {
        report
            .error(
                deadline,
                format!("must be more than `minReadySeconds` ({least}), not `{seconds}`"),
            )
            .against(ready);
    }

    let kind = &spec["strategy"]["type"];
    let rolling = &spec["strategy"]["rollingUpdate"];
    if kind.text() == "Recreate" {
        return report.forbid(rolling, "when `type` is `Recreate`", kind);
    }
    let unavailable = report.count_or_percent(&rolling["maxUnavailable"], 100);
    if (report.count_or_percent(&rolling["maxSurge"], i64::MAX), unavailable) == (Some(0), Some(0))
    {
        stuck(rolling, report);
    }
}

pub fn stateful_set(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    common(spec, report);
    report.syntax_if_set(&spec["serviceName"], Syntax::Label);
    report.at_least(&spec["ordinals"]["start"], 0);
    for entry in spec["persistentVolumeClaimRetentionPolicy"].entries() {
        if matches!(entry.key.as_str(), "whenDeleted" | "whenScaled")
            && !entry.node.text().is_empty()
        {
            report.choice(&entry.node, &["Retain", "Delete"]);
        }
    }
    for claim in spec["volumeClaimTemplates"].items() {
        if !report.require(claim, "spec").is_null() {
            volume::claim(claim, report);
        }
    }
    let kind = &spec["updateStrategy"]["type"];
    let rolling = &spec["updateStrategy"]["rollingUpdate"];
    match kind.text() {
        "OnDelete" => report.forbid(rolling, "when `type` is `OnDelete`", kind),
        _ => report.at_least(&rolling["partition"], 0),
    }
}

pub fn daemon_set(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    common(spec, report);
    report.at_least(&spec["revisionHistoryLimit"], 0);
    if text_or(&spec["updateStrategy"]["type"], "RollingUpdate") != "RollingUpdate" {
        return;
    }
    let rolling = &spec["updateStrategy"]["rollingUpdate"];
    let unavailable = report.count_or_percent(&rolling["maxUnavailable"], 100).unwrap_or(1);
    match (report.count_or_percent(&rolling["maxSurge"], 100).unwrap_or(0), unavailable) {
        (0, 0) => stuck(rolling, report),
        (1.., 1..) => {
            report
                .error(&rolling["maxSurge"], "must be 0 unless `maxUnavailable` is 0")
                .against(&rolling["maxUnavailable"])
                .hint("a DaemonSet uses one or the other; set `maxUnavailable: 0` to surge");
        }
        _ => {}
    }
}

pub fn replica_set(object: &Node, report: &mut Report) {
    common(&object["spec"], report);
}

/// Its selector is a plain map, and defaults to the labels of its pod template.
pub fn replication_controller(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    let selector = &spec["selector"];
    let template = report.require(spec, "template");
    meta::labels(selector, report);
    if selector.is_empty() && template.is_map() && template["metadata"]["labels"].is_empty() {
        report.error(spec, "needs a `selector`, or labels on its pod template");
    }
    selector::has_labels(selector, template, report);
    kept_running(spec, report);
}

fn common(spec: &Node, report: &mut Report) {
    selector::of_workload(spec, report);
    kept_running(spec, report);
}

fn kept_running(spec: &Node, report: &mut Report) {
    report.at_least(&spec["replicas"], 0);
    report.at_least(&spec["minReadySeconds"], 0);
    let template = &spec["template"];
    pod::template(template, &spec["volumeClaimTemplates"], report);
    let policy = &template["spec"]["restartPolicy"];
    if text_or(policy, "Always") != "Always" {
        report
            .error(policy, format!("must be `Always`, not {}", policy.quoted()))
            .hint("for pods that finish, use a Job");
    }
    report.forbid(
        &template["spec"]["activeDeadlineSeconds"],
        "for pods that are kept running",
        &Node::default(),
    );
}

fn stuck(rolling: &Node, report: &mut Report) {
    report
        .error(
            &rolling["maxUnavailable"],
            "must not be 0 when `maxSurge` is 0, or no pod could ever be replaced",
        )
        .against(&rolling["maxSurge"]);
}
