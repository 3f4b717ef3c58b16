//! The defaults that depend on other fields, or on the kind of the object. `table.tsv` has the
//! others, and names most of these under `varying`.

use std::sync::Arc;

use opless_data::node::{Node, Value};
use serde_json::json;

use super::table;
use crate::image;
use crate::schema::Schema;

/// The label that a server gives each Namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const RBAC: &str = "rbac.authorization.k8s.io";

/// Fills in a value of one type, which has its fixed defaults already.
type Rules = fn(&mut Node);

fn rules_of(schema: &Schema) -> Option<Rules> {
    Some(match schema.short_name() {
        "Container" | "EphemeralContainer" => container,
        "CustomResourceDefinitionNames" => crd_names,
        "CustomResourceDefinitionSpec" => crd_spec,
        "DaemonSetUpdateStrategy" | "DeploymentStrategy" => strategy,
        "DeviceSubRequest" | "ExactDeviceRequest" => device_request,
        "HorizontalPodAutoscalerBehavior" => scaling_behavior,
        "Job" => job,
        "LimitRangeItem" => limit_range_item,
        "Namespace" => namespace,
        "NetworkPolicySpec" => network_policy,
        "NodeSpec" => node_spec,
        "PersistentVolume" => persistent_volume,
        "Pod" => pod,
        "PodSpec" => pod_spec,
        "ReplicationController" => replication_controller,
        "ServiceAccount" => service_account,
        "ServicePort" => |port| fill(port, &["targetPort"], port["port"].clone()),
        "ServiceSpec" => service,
        "StatefulSetSpec" => stateful_set,
        "Subject" if schema.property("apiGroup").is_some() => subject,
        "Volume" => volume,
        "WebhookConversion" => {
            |webhook| fill_json(webhook, "conversionReviewVersions", json!(["v1beta1"]))
        }
        _ => return None,
    })
}

#[cfg(test)]
pub fn has_rules(schema: &Schema) -> bool {
    rules_of(schema).is_some()
}

/// Gives `node` the defaults of its type. A part that this adds does not have its own defaults yet.
pub fn add(node: &mut Node, schema: &Schema) {
    // This one depends on whether `type` was written, so it cannot wait for the fixed defaults.
    if schema.short_name() == "StatefulSetUpdateStrategy" && !node.has("type") {
        fill_json(node, "rollingUpdate", json!({}));
    }
    for (key, value) in table::Behaviour::of(schema).defaults() {
        if !node.has(key) {
            node.set(key, table::node(value));
        }
    }
    if let Some(rules) = rules_of(schema) {
        rules(node);
    }
}

/// Sets the value at `path`, unless there is one or `value` is null.
pub fn fill(node: &mut Node, path: &[&str], value: Node) {
    let present = path.iter().fold(&*node, |node, key| &node[*key]);
    if present.is_null() && !value.is_null() {
        node.set_at(path, value);
    }
}

fn fill_json(node: &mut Node, key: &str, value: serde_json::Value) {
    fill(node, &[key], table::node(&value));
}

/// The entries of the list `parent[key]`; none if there is no such list.
pub fn items_mut<'a>(parent: &'a mut Node, key: &str) -> &'a mut [Node] {
    match parent.get_mut(key) {
        Some(Node { value: Value::List(items), .. }) => Arc::make_mut(items),
        _ => &mut [],
    }
}

fn container(container: &mut Node) {
    let image = container["image"].text();
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit_once(':').map(|(_, tag)| tag).filter(|tag| !tag.contains('/'));
    let is_latest = tag.map_or(digest.is_empty() && !name.is_empty(), |tag| tag == "latest");
    // A server sees no tag in what it cannot parse. But it never sees a placeholder.
    let is_always = is_latest && (image.contains("${") || image::is_reference(image));
    let policy = if is_always { "Always" } else { "IfNotPresent" };
    fill(container, &["imagePullPolicy"], policy.into());
}

fn crd_names(names: &mut Node) {
    let kind = names["kind"].text().to_owned();
    fill_json(names, "singular", json!(kind.to_lowercase()));
    fill_json(names, "listKind", json!(format!("{kind}List")));
}

fn crd_spec(spec: &mut Node) {
    fill(spec, &["conversion", "strategy"], "None".into());
}

fn strategy(strategy: &mut Node) {
    if strategy["type"].text() == "RollingUpdate" {
        fill_json(strategy, "rollingUpdate", json!({}));
    }
}

fn stateful_set(spec: &mut Node) {
    for claim in items_mut(spec, "volumeClaimTemplates") {
        claim.set("apiVersion", "v1".into());
        claim.set("kind", "PersistentVolumeClaim".into());
        fill_json(claim, "metadata", json!({}));
        fill_json(claim, "status", json!({}));
    }
}

fn device_request(request: &mut Node) {
    if request["allocationMode"].text() == "ExactCount" {
        fill(request, &["count"], 1.into());
    }
}

fn scaling_behavior(behavior: &mut Node) {
    let policy = |sort, value| json!({"type": sort, "value": value, "periodSeconds": 15});
    let up = json!([policy("Pods", 4), policy("Percent", 100)]);
    let down = json!([policy("Percent", 100)]);
    for (direction, policies) in [("scaleUp", up), ("scaleDown", down)] {
        if behavior[direction]["policies"].is_empty() {
            behavior.set_at(&[direction, "policies"], table::node(&policies));
        }
    }
    fill(behavior, &["scaleUp", "stabilizationWindowSeconds"], 0.into());
}

/// The template of a Job in a CronJob gets none of these.
fn job(job: &mut Node) {
    labels_of_template(job);
    let Some(spec) = job.get_mut("spec") else { return };
    if !spec.has("parallelism") {
        fill(spec, &["completions"], 1.into());
    }
    let retries = if spec.has("backoffLimitPerIndex") { i32::MAX.into() } else { 6 };
    let replacement = if spec.has("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" };
    fill(spec, &["backoffLimit"], retries.into());
    fill(spec, &["completionMode"], "NonIndexed".into());
    fill(spec, &["manualSelector"], false.into());
    fill(spec, &["parallelism"], 1.into());
    fill(spec, &["podReplacementPolicy"], replacement.into());
    fill(spec, &["suspend"], false.into());
}

fn replication_controller(controller: &mut Node) {
    labels_of_template(controller);
    let labels = controller["spec"]["template"]["metadata"]["labels"].clone();
    fill(controller, &["spec", "selector"], labels);
}

fn labels_of_template(object: &mut Node) {
    let labels = &object["spec"]["template"]["metadata"]["labels"];
    if object["metadata"]["labels"].is_empty() && !labels.is_empty() {
        object.set_at(&["metadata", "labels"], labels.clone());
    }
}

fn limit_range_item(item: &mut Node) {
    if item["type"].text() != "Container" {
        return;
    }
    for (from, to) in [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")]
    {
        for amount in item[from].clone().entries() {
            fill(item, &[to, &amount.key], amount.node.clone());
        }
    }
}

fn namespace(namespace: &mut Node) {
    if let Some(name) = namespace["metadata"].get("name").cloned() {
        namespace.set_at(&["metadata", "labels", NAME_LABEL], name);
    }
    let mut finalizers = namespace["spec"]["finalizers"].items().to_vec();
    if finalizers.iter().all(|finalizer| finalizer.text() != "kubernetes") {
        finalizers.push("kubernetes".into());
        namespace.set_at(&["spec", "finalizers"], Node::list(finalizers, Default::default()));
    }
}

fn network_policy(spec: &mut Node) {
    let types = if spec.has("egress") { json!(["Ingress", "Egress"]) } else { json!(["Ingress"]) };
    fill_json(spec, "policyTypes", types);
}

fn node_spec(spec: &mut Node) {
    first_and_all(spec, "podCIDR", "podCIDRs");
}

/// An older field that repeats the first entry of a newer list.
fn first_and_all(parent: &mut Node, first: &str, all: &str) {
    if let Some(value) = parent.get(first).cloned() {
        let origin = value.origin;
        fill(parent, &[all], Node::list([value], origin));
    } else if let Some(value) = parent[all].items().first().cloned() {
        parent.set(first, value);
    }
}

fn persistent_volume(volume: &mut Node) {
    if volume["spec"]["persistentVolumeReclaimPolicy"].text().is_empty() {
        volume.set_at(&["spec", "persistentVolumeReclaimPolicy"], "Retain".into());
    }
    fill(volume, &["spec", "volumeMode"], "Filesystem".into());
}

/// A claim gets `dataSource` and `dataSourceRef` from each other. The template of one does not.
pub fn add_to_claim(claim: &mut Node) {
    let Some(spec) = claim.get_mut("spec") else { return };
    // The older field alone can name only these two kinds. A server drops any other.
    let source = &spec["dataSource"];
    let is_known = matches!(
        (source["apiGroup"].text(), source["kind"].text()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !is_known && !spec.has("dataSourceRef") {
        spec.remove("dataSource");
    }
    if !spec["dataSourceRef"].has("namespace") {
        fill(spec, &["dataSourceRef"], spec["dataSource"].clone());
        fill(spec, &["dataSource"], spec["dataSourceRef"].clone());
    }
}

/// The template of a pod gets none of these.
fn pod(pod: &mut Node) {
    let Some(spec) = pod.get_mut("spec") else { return };
    fill(spec, &["enableServiceLinks"], true.into());
    let is_on_host = spec["hostNetwork"].as_bool() == Some(true);
    for key in ["containers", "initContainers"] {
        for container in items_mut(spec, key) {
            for limit in container["resources"]["limits"].clone().entries() {
                fill(container, &["resources", "requests", &limit.key], limit.node.clone());
            }
            for port in items_mut(container, "ports") {
                if is_on_host && port["hostPort"].as_i64().unwrap_or(0) == 0 {
                    port.set("hostPort", port["containerPort"].clone());
                }
            }
        }
    }
}

/// `serviceAccount` is the old name of `serviceAccountName`, and the server keeps the two equal.
fn pod_spec(spec: &mut Node) {
    if let Some(name) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        spec.set("serviceAccount", name.clone());
        spec.set("serviceAccountName", name);
    }
}

fn service(spec: &mut Node) {
    match spec["sessionAffinity"].text() {
        "ClientIP" => {
            fill(spec, &["sessionAffinityConfig", "clientIP", "timeoutSeconds"], 10_800.into())
        }
        _ => _ = spec.remove("sessionAffinityConfig"),
    }
    let sort = spec["type"].text().to_owned();
    if sort == "ExternalName" {
        spec.remove("internalTrafficPolicy");
        return;
    }
    first_and_all(spec, "clusterIP", "clusterIPs");
    fill(spec, &["internalTrafficPolicy"], "Cluster".into());
    let has_both_families = spec["clusterIP"].text() == "None" && !spec.has("selector");
    let families = if has_both_families { "RequireDualStack" } else { "SingleStack" };
    fill(spec, &["ipFamilyPolicy"], families.into());
    if sort != "ClusterIP" || spec.has("externalIPs") {
        fill(spec, &["externalTrafficPolicy"], "Cluster".into());
    }
    if sort == "LoadBalancer" {
        fill(spec, &["allocateLoadBalancerNodePorts"], true.into());
    }
}

/// A server keeps only the name of each Secret.
fn service_account(account: &mut Node) {
    for secret in items_mut(account, "secrets") {
        *secret = Node::map(secret.entry("name").cloned(), secret.origin);
    }
}

fn subject(subject: &mut Node) {
    if matches!(subject["kind"].text(), "User" | "Group") {
        fill(subject, &["apiGroup"], RBAC.into());
    }
}

fn volume(volume: &mut Node) {
    if volume.entries().iter().all(|entry| entry.key == "name") {
        fill_json(volume, "emptyDir", json!({}));
    }
}
