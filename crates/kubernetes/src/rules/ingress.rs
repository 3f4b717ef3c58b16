//! Rules for Ingresses.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, PORTS, is_zero};
use super::{address, by_release};
use crate::schema::Release;
use crate::syntax::Syntax;

pub fn check(object: &Node, release: Release, report: &mut Report) {
    let spec = report.require(object, "spec");
    let names = by_release::service_name(release);
    if spec.is_null() {
        return;
    }
    if spec["rules"].is_empty() && !spec.has("defaultBackend") {
        report.error(spec, "needs `rules` or a `defaultBackend`");
    }
    report.syntax(&spec["ingressClassName"], Syntax::Subdomain);
    backend(&spec["defaultBackend"], names, report);
    for rule in spec["rules"].items() {
        let host = &rule["host"];
        if address::ip(host.text()).is_some() {
            report
                .error(host, "must be a host name, not an IP address")
                .hint("leave it out to match every host");
        } else {
            report.syntax_if_set(host, Syntax::Host);
        }
        report
            .require(&rule["http"], "paths")
            .items()
            .iter()
            .for_each(|item| path(item, names, report));
    }
    for tls in spec["tls"].items() {
        report.each_syntax(&tls["hosts"], Syntax::Host);
        report.syntax_if_set(&tls["secretName"], Syntax::Subdomain);
    }
}

fn path(entry: &Node, names: Syntax, report: &mut Report) {
    backend(&entry["backend"], names, report);
    let is_literal = matches!(entry["pathType"].text(), "Exact" | "Prefix");
    let node = if is_literal { report.require(entry, "path") } else { &entry["path"] };
    let text = node.text();
    if !text.is_empty() && !text.starts_with('/') {
        report.error(node, format!("must start with `/`, but is {}", node.quoted()));
    } else if is_literal
        && (["//", "%2f", "%2F"].iter().any(|part| text.contains(part))
            || text.split('/').any(|part| matches!(part, "." | "..")))
    {
        report.error(
            node,
            format!("must have no `//`, `%2F`, `.` or `..` in it, but is {}", node.quoted()),
        );
    }
}

fn backend(backend: &Node, names: Syntax, report: &mut Report) {
    report.exactly_one(backend, &["service", "resource"]);
    report.syntax(&backend["service"]["name"], names);
    let port = report.require(&backend["service"], "port");
    match report.at_most_one(port, |entry| {
        matches!(entry.key.as_str(), "name" | "number") && !is_zero(&entry.node)
    }) {
        Some(entry) => {
            report.within(&entry.node, PORTS);
            report.syntax(&entry.node, Syntax::PortName);
        }
        None if port.is_map() => _ = report.error(port, "needs a `name`, or a `number` above 0"),
        None => {}
    }
}
