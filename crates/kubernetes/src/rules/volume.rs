//! Rules for a pod's volumes, for claims and for PersistentVolumes.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, text_key};
use super::{env, meta, resources, selector};
use crate::syntax::Syntax;

const FILE_FIELDS: [&str; 5] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];

pub fn check(volume: &Node, report: &mut Report) {
    report.syntax(&volume["name"], Syntax::Label);
    // With no source, a server makes it an `emptyDir`.
    let Some(entry) = report.at_most_one(volume, |entry| entry.node.is_map()) else { return };
    let source = &entry.node;
    mode(&source["defaultMode"], report);
    match entry.key.as_str() {
        "configMap" => keys(source, "name", report),
        "secret" => keys(source, "secretName", report),
        "downwardAPI" => downward_api(source, report),
        "projected" => projected(&source["sources"], report),
        "emptyDir" => resources::not_negative(&source["sizeLimit"], report),
        "hostPath" => report.required_syntax(source, "path", Syntax::DirectPath),
        "persistentVolumeClaim" => _ = report.require(source, "claimName"),
        "ephemeral" => {
            let template = report.require(source, "volumeClaimTemplate");
            meta::template(&template["metadata"], report);
            for entry in template["metadata"].entries().iter().filter(|entry| !entry.node.is_map())
            {
                report.forbid_nonzero(
                    &entry.node,
                    "here: only labels and annotations can",
                    &Node::default(),
                );
            }
            claim(template, report);
            // From a claim of its own, a server drops a `dataSource` that it cannot use. Here it
            // refuses one.
            data_source(&template["spec"]["dataSource"], report);
        }
        "nfs" => {
            report.require(source, "server");
            let path = &source["path"];
            if path.as_str().is_some_and(|text| !text.starts_with('/')) {
                report.error(path, format!("must be an absolute path, not {}", path.quoted()));
            }
        }
        "csi" => {
            let driver = report.require(source, "driver");
            let is_name =
                |text: &str| !text.contains(['/', '_']) && Syntax::QualifiedName.accepts(text);
            if driver.as_str().is_some_and(|text| !is_name(text)) {
                report.error(
                    driver,
                    format!("must be a DNS name of at most 63 characters, not {}", driver.quoted()),
                );
            }
            report.required_syntax(&source["nodePublishSecretRef"], "name", Syntax::Subdomain);
        }
        _ => {}
    }
}

/// A PersistentVolumeClaim, or a template for one.
pub fn claim(claim: &Node, report: &mut Report) {
    let spec = &claim["spec"];
    access_modes(spec, report);
    let storage = ["resources", "requests", "storage"]
        .iter()
        .fold(spec, |node, key| report.require(node, key));
    resources::positive(storage, report);
    selector::check(&spec["selector"], report);
    data_source(&spec["dataSourceRef"], report);
    report.syntax_if_set(&spec["storageClassName"], Syntax::Subdomain);
    report.syntax_if_set(&spec["volumeAttributesClassName"], Syntax::Subdomain);
}

pub fn persistent(object: &Node, report: &mut Report) {
    let spec = &object["spec"];
    access_modes(spec, report);
    let capacity = report.require(spec, "capacity");
    resources::not_negative(report.require(capacity, "storage"), report);
    report.syntax_if_set(&spec["storageClassName"], Syntax::Subdomain);
    let is_source = |key: &str| !matches!(key, "capacity" | "claimRef" | "nodeAffinity");
    match report.at_most_one(spec, |entry| entry.node.is_map() && is_source(&entry.key)) {
        Some(source) if source.key == "local" => _ = report.require(spec, "nodeAffinity"),
        Some(_) => {}
        None => _ = report.error(spec, "needs a source, such as `csi`, `nfs` or `local`"),
    }
}

fn access_modes(spec: &Node, report: &mut Report) {
    let modes = report.require(spec, "accessModes").items();
    if let Some(single) = modes.iter().find(|mode| mode.text() == "ReadWriteOncePod")
        && let Some(other) = modes.iter().find(|mode| *mode != single)
    {
        report.error(other, "must not be listed together with `ReadWriteOncePod`").against(single);
    }
}

fn data_source(source: &Node, report: &mut Report) {
    report.require(source, "name");
    let kind = report.require(source, "kind");
    report.syntax_if_set(&source["apiGroup"], Syntax::Subdomain);
    if source["apiGroup"].text().is_empty()
        && kind.as_str().is_some_and(|kind| kind != "PersistentVolumeClaim")
    {
        report.error(kind, format!("is {}, which needs an `apiGroup`", kind.quoted()));
    }
}

/// A ConfigMap or Secret, and the files that its keys become.
fn keys(source: &Node, name_field: &str, report: &mut Report) {
    report.require(source, name_field);
    for item in source["items"].items() {
        report.require(item, "key");
        file(item, report);
    }
}

fn downward_api(source: &Node, report: &mut Report) {
    for item in source["items"].items() {
        file(item, report);
        match report.exactly_one(item, &["fieldRef", "resourceFieldRef"]) {
            Some(entry) if entry.key == "fieldRef" => {
                env::field_ref(&entry.node, &FILE_FIELDS, report)
            }
            Some(entry) => {
                report.require(&entry.node, "containerName");
                env::resource_ref(&entry.node, report);
            }
            None => {}
        }
    }
}

fn projected(sources: &Node, report: &mut Report) {
    for source in sources.items() {
        let Some(entry) = report.at_most_one(source, |entry| entry.node.is_map()) else { continue };
        match entry.key.as_str() {
            "configMap" | "secret" => keys(&entry.node, "name", report),
            "downwardAPI" => downward_api(&entry.node, report),
            "serviceAccountToken" => {
                report.syntax(&entry.node["path"], Syntax::VolumeFile);
                report.within(&entry.node["expirationSeconds"], 600..=1 << 32);
            }
            _ => {}
        }
    }
    let files = sources
        .items()
        .iter()
        .flat_map(Node::entries)
        .flat_map(|entry| entry.node["items"].items());
    report.distinct(files, "path", |item| text_key(&item["path"]));
}

fn file(item: &Node, report: &mut Report) {
    report.syntax(&item["path"], Syntax::VolumeFile);
    mode(&item["mode"], report);
}

fn mode(mode: &Node, report: &mut Report) {
    if mode.as_i64().is_some_and(|bits| !(0..=0o777).contains(&bits)) {
        report
            .error(
                mode,
                format!(
                    "must be a file mode between 0 and 511 (0777 in octal), not {}",
                    mode.quoted()
                ),
            )
            .hint("write an octal mode with its leading zero, like `0644`");
    }
}
