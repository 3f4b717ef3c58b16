//! Services, autoscalers and disruption budgets that the sync would take from the pods that run
//! now.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_kubernetes::label_selector;
use opless_kubernetes::object::{ObjectId, group_of};
use rustc_hash::FxHashMap;

use super::accept::Consent;
use super::live::{LiveCluster, SyncedCluster};
use super::report::{Findings, HazardClass, SyncResult};

const HINT: &str = "keep the workload's name and labels in the manifests, or scale it to 0 once \
     its replacement serves";
/// Accepted of a Service, autoscaler or budget, it lets that lose its pods.
const PODS: &str = "$pods";
/// Labels that Kubernetes gives a pod's successor too.
const LASTING: [&str; 2] = ["apps.kubernetes.io/pod-index", "statefulset.kubernetes.io/pod-name"];

/// Whether `object` is a workload that is meant to keep pods running, or a pod that no such
/// workload made.
pub fn has_pods(object: &Node) -> bool {
    let is_builtin = |owner: &Node| !group_of(owner["apiVersion"].text()).contains('.');
    match (group_of(object["apiVersion"].text()), object["kind"].text()) {
        ("apps", "DaemonSet" | "Deployment" | "StatefulSet") => {
            object["spec"]["replicas"].as_i64() != Some(0)
        }
        ("", "Pod") => !object["metadata"]["ownerReferences"].items().iter().any(is_builtin),
        _ => false,
    }
}

fn pod_labels(workload: &Node) -> &Node {
    let pod =
        if workload["kind"].text() == "Pod" { workload } else { &workload["spec"]["template"] };
    &pod["metadata"]["labels"]
}

/// Whether a Service or a budget selects pods with `labels`.
fn selects(object: &Node, labels: &Node) -> bool {
    let selector = &object["spec"]["selector"];
    match object["kind"].text() {
        "Service" => !selector.is_empty() && label_selector::has_all(selector, labels),
        _ => selector.is_map() && label_selector::selects(selector, labels),
    }
}

/// The workload that made the running `pod`.
fn workload_of<'a>(
    live: &'a LiveCluster,
    id: &ObjectId,
    pod: &Node,
) -> Option<(&'a ObjectId, &'a Node)> {
    let has_ended = pod["metadata"].has("deletionTimestamp")
        || ["Failed", "Succeeded"].contains(&pod["status"]["phase"].text());
    if id.kind != "Pod" || has_ended {
        return None;
    }
    let workload = |owner: &Node| {
        let (kind, name) = match (owner["kind"].text(), owner["name"].text()) {
            ("ReplicaSet", name) => ("Deployment", name.rsplit_once('-')?.0),
            other => other,
        };
        let group = group_of(owner["apiVersion"].text()).into();
        live.objects.get_key_value(&ObjectId {
            group,
            kind: kind.into(),
            namespace: id.namespace.clone(),
            name: name.into(),
        })
    };
    let owners = pod["metadata"]["ownerReferences"].items().iter();
    owners.filter_map(workload).find(|(_, workload)| has_pods(workload))
}

/// A workload, with the labels of its template or of one of its pods.
#[derive(Clone, Copy)]
struct Pods<'a> {
    id: &'a ObjectId,
    workload: &'a Node,
    labels: &'a Node,
}

/// A key and its value.
type Label<'a> = (&'a str, &'a str);

/// By namespace, and by each label or none.
struct Running<'a>(FxHashMap<(&'a str, Option<Label<'a>>), Vec<Pods<'a>>>);

impl<'a> Running<'a> {
    fn new(live: &'a LiveCluster) -> Running<'a> {
        let mut all = Running(FxHashMap::default());
        for (own, object) in &live.objects {
            let workload =
                if has_pods(object) { Some((own, object)) } else { workload_of(live, own, object) };
            let Some((id, workload)) = workload else { continue };
            let labels = pod_labels(object);
            for label in labels
                .entries()
                .iter()
                .map(|it| Some((it.key.as_str(), it.node.text())))
                .chain([None])
            {
                all.0.entry((&id.namespace, label)).or_default().push(Pods {
                    id,
                    workload,
                    labels,
                });
            }
        }
        all
    }

    fn selected_by(&self, id: &'a ObjectId, object: &'a Node) -> impl Iterator<Item = Pods<'a>> {
        let selector = &object["spec"]["selector"];
        let wanted = if id.kind == "Service" { selector } else { &selector["matchLabels"] };
        let with =
            |label| self.0.get(&(id.namespace.as_str(), label)).map_or(&[][..], Vec::as_slice);
        let rarest = wanted
            .entries()
            .iter()
            .map(|it| with(Some((&it.key, it.node.text()))))
            .min_by_key(|it| it.len());
        let candidates = rarest.unwrap_or_else(|| {
            if selector.has("matchExpressions") || id.kind != "Service" { with(None) } else { &[] }
        });
        candidates.iter().copied().filter(move |pods| selects(object, pods.labels))
    }
}

/// How a selector loses the pods of a workload, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    /// It does not select the template, as it is or as it will be.
    Template,
    /// It selects running pods by a label that was put on them, and will not.
    Label,
    /// It still will, but their successors are made without that label.
    Successors,
}

pub fn find(synced: &SyncedCluster, findings: &mut Findings) {
    let live = synced.live;
    let running = Running::new(live);
    let restarted =
        findings.all.objects.iter().filter(|object| object.result == SyncResult::RestartsPods);
    let restarted: BTreeSet<ObjectId> = restarted.map(|object| object.id.clone()).collect();
    for (id, now) in live.objects.iter().filter(|(id, _)| !synced.pruned.contains(id)) {
        if matches!(
            (id.group.as_str(), id.kind.as_str()),
            ("", "Service") | ("policy", "PodDisruptionBudget")
        ) {
            selector(synced, id, now, &running, &restarted, findings);
        } else if let Some((workload, object)) = scaled_by(live, id, now)
            && scaled_by(live, id, after(synced, id, now)).is_none_or(|(then, _)| then != workload)
        {
            report(id, leaves(workload, object), HINT, findings);
        }
    }
    for (id, manifest) in &live.manifests {
        if let Some((workload, object)) = scaled_by(live, id, manifest.node())
            && let Some((now, most)) = object["spec"]["replicas"]
                .as_i64()
                .zip(manifest.node()["spec"]["maxReplicas"].as_i64())
            && most < now
        {
            let message = format!("it would scale {workload} from {now} to {most}");
            report(id, message, "raise its `maxReplicas`, or scale the workload first", findings);
        }
    }
}

fn report(id: &ObjectId, message: String, hint: &str, findings: &mut Findings) {
    let hazard = findings.hazard(HazardClass::Serving, Some(id), message).by_hand(hint);
    hazard.passes_with(Consent::to_fields(id, [PODS]));
}

/// `object` as the sync leaves it.
fn after<'a>(synced: &'a SyncedCluster, id: &ObjectId, object: &'a Node) -> &'a Node {
    synced.of(id).unwrap_or(object)
}

/// The running workload that the autoscaler `scaler` names.
fn scaled_by<'a>(
    live: &'a LiveCluster,
    id: &ObjectId,
    scaler: &Node,
) -> Option<(&'a ObjectId, &'a Node)> {
    let target = scaler["spec"].get("scaleTargetRef")?;
    let kind = target["kind"].text().into();
    let name = target["name"].text().into();
    let found = live.objects.get_key_value(&ObjectId {
        group: "apps".into(),
        kind,
        namespace: id.namespace.clone(),
        name,
    });
    found.filter(|(_, workload)| has_pods(workload))
}

fn leaves(id: &ObjectId, workload: &Node) -> String {
    let pods = workload["spec"]["replicas"].as_i64().filter(|replicas| *replicas > 1);
    format!(
        "it would leave {} of {id}",
        pods.map_or("the pods".to_owned(), |replicas| format!("the {replicas} pods"))
    )
}

/// A Service or a budget must hold both the pods that run and those that replace them.
fn selector<'a>(
    synced: &SyncedCluster,
    id: &'a ObjectId,
    now: &'a Node,
    running: &Running<'a>,
    restarted: &BTreeSet<ObjectId>,
    findings: &mut Findings,
) {
    let live = synced.live;
    let then = after(synced, id, now);
    let mut lost = BTreeMap::<&ObjectId, (Loss, &Node)>::new();
    for pods in running.selected_by(id, now) {
        if !live.manifests.contains_key(id) && !live.manifests.contains_key(pods.id) {
            continue;
        }
        let old = pod_labels(pods.workload);
        let new = pod_labels(after(synced, pods.id, pods.workload));
        let lasting =
            pods.labels.entries().iter().filter(|label| LASTING.contains(&label.key.as_str()));
        let successor = Node::map(new.entries().iter().chain(lasting).cloned(), new.origin);
        let loss = match (selects(then, pods.labels), selects(then, &successor)) {
            (true, true) => continue,
            _ if selects(now, old) => Loss::Template,
            (false, _) => Loss::Label,
            (true, false) => Loss::Successors,
        };
        let (worst, _) = lost.entry(pods.id).or_insert((loss, pods.workload));
        *worst = loss.min(*worst);
    }
    for (workload, (loss, object)) in lost {
        let (message, hint) = match loss {
            Loss::Template => (leaves(workload, object), HINT),
            Loss::Label => (
                format!(
                    "it would leave pods of {workload} that it selects by a label which \
                     their template lacks"
                ),
                "keep the live selector, or first give those pods the labels of the new one",
            ),
            Loss::Successors if restarted.contains(workload) => (
                format!(
                    "the sync replaces the pods of {workload}, and their template lacks a \
                     label that it selects"
                ),
                "put the label in the template; if the pods set it themselves, keep the \
                 live template for the first sync",
            ),
            Loss::Successors => {
                let message = format!(
                    "{id} selects pods of {workload} by a label which their template lacks"
                );
                let hint = "if the operator set it, nothing will put it on a new pod";
                findings.all.remarks.push(Diagnostic::warning(message).hint(hint));
                continue;
            }
        };
        report(id, message, hint, findings);
    }
}
