//! Services, autoscalers and disruption budgets that the sync would take from the pods that run now.

use std::collections::BTreeMap;

use super::live::Live;
use super::{Class, Findings};
use crate::data::node::Node;
use crate::kubernetes::object::{ObjectId, group_of};

const HINT: &str = "keep the workload's name and labels in the manifests, or scale it to 0 once its replacement serves";

/// Whether `object` is a workload that is meant to keep pods running, or a pod that no such workload made.
pub fn has_pods(object: &Node) -> bool {
    let is_builtin = |owner: &Node| !group_of(owner["apiVersion"].text()).contains('.');
    match (group_of(object["apiVersion"].text()), object["kind"].text()) {
        ("apps", "DaemonSet" | "Deployment" | "StatefulSet") => object["spec"]["replicas"].as_i64() != Some(0),
        ("", "Pod") => !object["metadata"]["ownerReferences"].items().iter().any(is_builtin),
        _ => false,
    }
}

fn pod_labels(workload: &Node) -> &Node {
    let pod = if workload["kind"].text() == "Pod" { workload } else { &workload["spec"]["template"] };
    &pod["metadata"]["labels"]
}

/// Whether a Service or a budget selects pods with `labels`.
fn selects(object: &Node, labels: &Node) -> bool {
    let selector = &object["spec"]["selector"];
    let has_all = |wanted: &Node| wanted.entries().iter().all(|entry| labels[entry.key.as_str()] == entry.node);
    let holds = |expression: &Node| {
        let label = &labels[expression["key"].text()];
        match expression["operator"].text() {
            "In" => expression["values"].items().contains(label),
            "NotIn" => !expression["values"].items().contains(label),
            operator => label.is_null() == (operator == "DoesNotExist"),
        }
    };
    match object["kind"].text() {
        "Service" => !selector.is_empty() && has_all(selector),
        _ => {
            selector.is_map()
                && has_all(&selector["matchLabels"])
                && selector["matchExpressions"].items().iter().all(holds)
        }
    }
}

pub fn find(live: &Live, findings: &mut Findings) {
    let mut workloads = BTreeMap::<&str, Vec<(&ObjectId, &Node)>>::new();
    for (id, object) in live.objects.iter().filter(|(_, object)| has_pods(object)) {
        workloads.entry(&id.namespace).or_default().push((id, object));
    }
    let after = |id: &ObjectId| live.manifests.get(id).map(|manifest| &manifest.node);
    for (id, now) in &live.objects {
        let then = after(id).unwrap_or(now);
        let is_left = |(workload, running): &&(&ObjectId, &Node)| match (id.group.as_str(), id.kind.as_str()) {
            ("", "Service") | ("policy", "PodDisruptionBudget") => {
                // It must hold both the pods that run and those that replace them.
                let (old, new) = (pod_labels(running), pod_labels(after(workload).unwrap_or(running)));
                selects(now, old) && !(selects(then, old) && selects(then, new))
            }
            _ => {
                let scales = |scaler: &Node| {
                    let target = &scaler["spec"]["scaleTargetRef"];
                    target["kind"].text() == workload.kind && target["name"].text() == workload.name
                };
                scales(now) && !scales(then)
            }
        };
        if !now["spec"].has("scaleTargetRef") && !["Service", "PodDisruptionBudget"].contains(&id.kind.as_str()) {
            continue;
        }
        for (workload, running) in workloads.get(id.namespace.as_str()).into_iter().flatten().filter(is_left) {
            let pods = running["spec"]["replicas"].as_i64().filter(|replicas| *replicas > 1);
            let pods = pods.map_or("the pods".to_owned(), |replicas| format!("the {replicas} pods"));
            findings.hazard(Class::Serving, Some(id), format!("it would leave {pods} of {workload}"), Some(HINT));
        }
    }
}
