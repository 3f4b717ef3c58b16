//! Rules for `metadata`: names by kind, labels, annotations, finalizers and owners.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::by_release;
use super::field::{FieldChecks, consists_of_digits, is_true};
use crate::object::{group_of, split_api_version};
use crate::own_keys;
use crate::schema::Release;
use crate::syntax::Syntax;

const ANNOTATION_BYTES: usize = 256 << 10;

pub fn object(object: &Node, release: Release, report: &mut Report) {
    let metadata = report.require(object, "metadata");
    let group = group_of(object["apiVersion"].text());
    let kind = object["kind"].text();
    if metadata["generateName"].text().is_empty() {
        report.require(metadata, "name");
    }
    for entry in metadata.entries() {
        let node = &entry.node;
        match entry.key.as_str() {
            "name" => {
                report.syntax_if_set(node, name_syntax(group, kind, release));
                name_length(object, group, kind, node, report);
            }
            "generateName" if !node.text().is_empty() => {
                report.syntax_of(node, as_prefix(node.text()), name_syntax(group, kind, release));
            }
            "namespace" => report.syntax_if_set(node, Syntax::Label),
            "labels" => {
                labels(node, report);
                if (group, kind) == ("", "Namespace") {
                    pod_security_labels(node, report);
                }
            }
            "annotations" => annotations(node, report),
            "finalizers" => finalizers(node, group, kind, report),
            "ownerReferences" => owners(node, report),
            _ => {}
        }
    }
}

/// The metadata of a template, of which only labels and annotations count.
pub fn template(metadata: &Node, report: &mut Report) {
    labels(&metadata["labels"], report);
    annotations(&metadata["annotations"], report);
}

/// Labels, or a selector written as a plain map.
pub fn labels(labels: &Node, report: &mut Report) {
    for entry in labels.entries() {
        report.key_syntax(entry, Syntax::QualifiedName);
        report.syntax(&entry.node, Syntax::LabelValue);
        own_keys::check_place(entry, report);
    }
}

/// The part of a name's prefix that must be valid by itself: more follows, so it may end in `-`.
pub fn as_prefix(text: &str) -> &str {
    Some(text.trim_end_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or(text)
}

/// A server refuses these when they are wrong, so that a typo cannot switch Pod Security off.
fn pod_security_labels(labels: &Node, report: &mut Report) {
    for entry in labels.entries() {
        let node = &entry.node;
        match entry.key.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => {
                report.choice(node, &["privileged", "baseline", "restricted"])
            }
            Some("enforce-version" | "audit-version" | "warn-version")
                if node.text() != "latest"
                    && !node.text().strip_prefix("v1.").is_some_and(consists_of_digits) =>
            {
                report.error(
                    node,
                    format!("must be `latest` or like `v1.33`, not {}", node.quoted()),
                );
            }
            _ => {}
        }
    }
}

fn name_syntax(group: &str, kind: &str, release: Release) -> Syntax {
    match (group, kind) {
        ("", "Service") => by_release::service_name(release),
        ("", "Namespace") | ("apps", "StatefulSet") => Syntax::Label,
        ("", "Event")
        | ("networking.k8s.io", "IPAddress")
        | ("storage.k8s.io", "CSIDriver")
        | ("coordination.k8s.io", "LeaseCandidate")
        | (
            "rbac.authorization.k8s.io"
            | "certificates.k8s.io"
            | "apiregistration.k8s.io"
            | "policy",
            _,
        ) => Syntax::PathSegment,
        // OpenShift's own server, unlike one that serves CRDs, takes names such as `system:admin`.
        _ if group.ends_with(".openshift.io") => Syntax::PathSegment,
        _ => Syntax::Subdomain,
    }
}

fn name_length(object: &Node, group: &str, kind: &str, name: &Node, report: &mut Report) {
    let (most, why) = match (group, kind) {
        ("batch", "CronJob") => (52, "its Jobs' names add 11"),
        ("batch", "Job") if !is_true(&object["spec"]["manualSelector"]) => {
            (63, "it becomes a label of its pods")
        }
        _ => return,
    };
    if name.text().len() > most {
        report.error(
            name,
            format!(
                "may have at most {most} characters, since {why}; it has {}",
                name.text().len()
            ),
        );
    }
}

fn annotations(annotations: &Node, report: &mut Report) {
    let mut bytes = 0;
    for entry in annotations.entries() {
        report.key_syntax(entry, Syntax::AnnotationKey);
        own_keys::check_annotation(entry, report);
        bytes += entry.key.len() + entry.node.text().len();
    }
    if bytes > ANNOTATION_BYTES {
        report
            .error(
                annotations,
                format!("may hold at most {ANNOTATION_BYTES} bytes in all, not {bytes}"),
            )
            .hint("move large text to a ConfigMap");
    }
}

fn finalizers(list: &Node, group: &str, kind: &str, report: &mut Report) {
    // For other kinds a server only warns of a bare name.
    let needs_prefix = matches!(group, "" | "apps" | "batch")
        || (group, kind) == ("networking.k8s.io", "NetworkPolicy");
    for node in list.items() {
        report.syntax(node, Syntax::QualifiedName);
        let is_standard = matches!(node.text(), "kubernetes" | "orphan" | "foregroundDeletion");
        if needs_prefix && !is_standard && !node.text().contains('/') {
            report
                .error(node, format!("must have a prefix, but is {}", node.quoted()))
                .hint("write it like `example.com/cleanup`");
        }
    }
    let find = |name: &str| list.items().iter().find(|node| node.text() == name);
    if let (Some(orphan), Some(foreground)) = (find("orphan"), find("foregroundDeletion")) {
        report
            .error(foreground, "must not be `foregroundDeletion` when `orphan` is listed too")
            .against(orphan);
    }
}

fn owners(list: &Node, report: &mut Report) {
    let mut controller = None;
    for owner in list.items() {
        for key in ["kind", "name", "uid"] {
            report.require(owner, key);
        }
        let api_version = report.require(owner, "apiVersion");
        let (_, version) = split_api_version(api_version.text());
        if !api_version.is_null() && (version.is_empty() || version.contains('/')) {
            report.error(
                api_version,
                format!("must be like `v1` or `apps/v1`, not {}", api_version.quoted()),
            );
        }
        if is_true(&owner["controller"])
            && let Some(first) = controller.replace(&owner["controller"])
        {
            report.error(&owner["controller"], "may be true for only one owner").against(first);
        }
    }
}
