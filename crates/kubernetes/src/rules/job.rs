//! Rules for Jobs and CronJobs.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, is_true, text_or};
use super::{pod, schedule, selector};

pub fn job(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    job_spec(spec, report);
    if is_true(&spec["manualSelector"]) {
        selector::check(report.require(spec, "selector"), report);
        selector::matches_template(spec, report);
    } else {
        generated_selector(&spec["selector"], report);
    }
}

/// A server adds the Job's UID to its selector. A second apply would take that out again, which the
/// server refuses. A copy of a live Job has the UID, and applies to that Job.
fn generated_selector(selector: &Node, report: &mut Report) {
    let labels = selector["matchLabels"].entries();
    if !selector.is_null() && !labels.iter().any(|label| label.key.ends_with("controller-uid")) {
        report
            .error(selector, "must not be set unless `manualSelector` is true")
            .hint("remove it; the server gives each Job a selector of its own");
    }
}

pub fn cron_job(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    let schedule = report.require(spec, "schedule");
    if let Some(Err(why)) = schedule.as_str().map(schedule::check) {
        report.error(schedule, format!("is not a cron schedule: {why}")).hint(
            "write minute, hour, day, month and weekday, like `30 2 * * 1-5`, or a word \
                 such as `@daily`",
        );
    }
    for key in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        report.at_least(&spec[key], 0);
    }
    let job = report.require(&spec["jobTemplate"], "spec");
    job_spec(job, report);
    for key in ["selector", "manualSelector"] {
        report.forbid_nonzero(
            &job[key],
            "in a CronJob, which gives each Job a selector of its own",
            &Node::default(),
        );
    }
}

fn job_spec(spec: &Node, report: &mut Report) {
    let template = &spec["template"];
    let mode = &spec["completionMode"];
    for entry in spec.entries() {
        match entry.key.as_str() {
            "parallelism"
            | "completions"
            | "activeDeadlineSeconds"
            | "backoffLimit"
            | "ttlSecondsAfterFinished" => {
                report.at_least(&entry.node, 0);
            }
            "backoffLimitPerIndex" | "maxFailedIndexes" | "successPolicy"
                if mode.text() != "Indexed" =>
            {
                report.forbid(&entry.node, "unless `completionMode` is `Indexed`", mode);
            }
            "backoffLimitPerIndex" | "maxFailedIndexes" => report.at_least(&entry.node, 0),
            _ => {}
        }
    }
    if mode.text() == "Indexed" && spec.has("parallelism") {
        report.require(spec, "completions");
    }
    pod::template(template, &Node::default(), report);
    let pod = &template["spec"];
    let policy = &template["spec"]["restartPolicy"];
    match text_or(policy, "Always") {
        "Always" if policy.is_null() && pod.is_map() => {
            report
                .error(pod, "needs the field `restartPolicy` in a Job")
                .hint("set it to `Never` or `OnFailure`");
        }
        "Always" => report.choice(policy, &["Never", "OnFailure"]),
        "OnFailure" => report.forbid(
            &spec["podFailurePolicy"],
            "unless the pods' `restartPolicy` is `Never`",
            policy,
        ),
        _ => {}
    }
}
