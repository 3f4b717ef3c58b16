//! Rules for environment variables, and for the references to a pod's own fields that volumes share
//! with them.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, either, is_zero};
use super::meta;
use crate::quantity::Quantity;
use crate::syntax::Syntax;

const VARIABLE_FIELDS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub fn variable(variable: &Node, report: &mut Report) {
    report.syntax(&variable["name"], Syntax::EnvName);
    let from = &variable["valueFrom"];
    if from.is_null() {
        return;
    }
    report.at_most_one(variable, |entry| {
        matches!(entry.key.as_str(), "value" | "valueFrom") && !is_zero(&entry.node)
    });
    let sources = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];
    let Some(source) = report.exactly_one(from, &sources) else { return };
    match source.key.as_str() {
        // An old spelling of `spec.nodeName`.
        "fieldRef" if source.node["fieldPath"].text() == "spec.host" => {}
        "fieldRef" => field_ref(&source.node, &VARIABLE_FIELDS, report),
        "resourceFieldRef" => resource_ref(&source.node, report),
        "configMapKeyRef" | "secretKeyRef" => {
            report.required_syntax(&source.node, "name", Syntax::Subdomain);
            report.syntax(&source.node["key"], Syntax::ConfigKey);
        }
        _ => {}
    }
}

/// An entry of `envFrom`.
pub fn source(source: &Node, report: &mut Report) {
    report.syntax_if_set(&source["prefix"], Syntax::EnvName);
    if let Some(entry) = report.exactly_one(source, &["configMapRef", "secretRef"]) {
        let name = report.require(&entry.node, "name");
        if let Some(text) = name.as_str() {
            report.syntax_of(name, meta::as_prefix(text), Syntax::Subdomain);
        }
    }
}

/// A reference to one of `fields`, or to one label or annotation.
pub fn field_ref(reference: &Node, fields: &[&str], report: &mut Report) {
    if !is_zero(&reference["apiVersion"]) {
        report.choice(&reference["apiVersion"], &["v1"]);
    }
    let path = &reference["fieldPath"];
    match path.text().strip_suffix("']").and_then(|text| text.split_once("['")) {
        Some(("metadata.labels", key)) => report.syntax_of(path, key, Syntax::QualifiedName),
        Some(("metadata.annotations", key)) => report.syntax_of(path, key, Syntax::AnnotationKey),
        _ if path.is_null() || fields.contains(&path.text()) => {}
        _ => {
            report.error(path, format!("is {}, which a pod cannot read here", path.quoted())).hint(
                format!(
                    "use `metadata.labels['KEY']`, `metadata.annotations['KEY']`, {}",
                    either(fields)
                ),
            );
        }
    }
}

pub fn resource_ref(reference: &Node, report: &mut Report) {
    let resource = &reference["resource"];
    let divisor = &reference["divisor"];
    let divisors: &[&str] = match resource.text().split_once('.') {
        Some(("limits" | "requests", "cpu")) => &["1m", "1"],
        Some(("limits" | "requests", name))
            if matches!(name, "memory" | "ephemeral-storage") || name.starts_with("hugepages-") =>
        {
            &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"]
        }
        _ if resource.is_null() => return,
        _ => {
            report
                .error(resource, format!("is {}, which a pod cannot read", resource.quoted()))
                .hint(
                    "write `limits.` or `requests.`, then `cpu`, `memory`, `ephemeral-storage` \
                     or `hugepages-SIZE`",
                );
            return;
        }
    };
    if let Some(amount) = Quantity::of(divisor).filter(|amount| *amount != Quantity::ZERO)
        && !divisors.iter().any(|text| Quantity::parse(text) == Some(amount))
    {
        report.error(divisor, format!("must be {}, not {}", either(divisors), divisor.quoted()));
    }
}
