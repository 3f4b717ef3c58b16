//! The rules that differ between releases, with their default feature gates. A field that a release
//! added is the schema's matter.

use opless_data::diagnostic::{Fault, FaultKind, Report};
use opless_data::node::Node;

use super::field::is_zero;
use super::{containers, pod_of};
use crate::schema::Release;
use crate::syntax::Syntax;

pub fn service_name(release: Release) -> Syntax {
    if release.minor() < 36 { Syntax::ServiceName } else { Syntax::Label }
}

pub fn check(object: &Node, release: Release, report: &mut Report) {
    if release.minor() >= 33 {
        return;
    }
    let Some(pod) = pod_of(object) else { return };
    let spec = &pod["spec"];
    let mut refuse = |node: &Node, what: &str, minor: u8| {
        if release.minor() < minor {
            let shown = if node.is_map() { "set".to_owned() } else { node.quoted() };
            let predicate = format!("is {shown}, which Kubernetes {release} refuses");
            report.error(node, predicate).hint(format!("{what} is allowed from 1.{minor}"));
        }
    };
    for container in containers(spec) {
        let names = container["env"].items().iter().map(|variable| &variable["name"]);
        for name in names.chain(container["envFrom"].items().iter().map(|source| &source["prefix"]))
        {
            let is_plain = name
                .text()
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
            if Syntax::EnvName.accepts(name.text())
                && (!is_plain || name.text().starts_with(|c: char| c.is_ascii_digit()))
            {
                refuse(
                    name,
                    "a name that starts with a digit, or has more than letters, digits, \
                     `-`, `_` and `.`,",
                    32,
                );
            }
        }
        for hook in container["lifecycle"].entries() {
            let sleep = &hook.node["sleep"];
            if sleep.is_map() && is_zero(&sleep["seconds"]) {
                refuse(sleep, "a sleep of no seconds", 33);
            } else if sleep.is_map() {
                refuse(sleep, "a sleep", 30);
            }
        }
    }
    for domain in spec["dnsConfig"]["searches"].items() {
        if domain.text() == "." || domain.text().contains('_') {
            refuse(domain, "a search domain that is `.` or has `_`", 33);
        }
    }
}

/// Makes warnings of the faults that an older server lets into a StatefulSet, which then cannot
/// make its pods.
pub fn relax(object: &Node, release: Release, faults: &mut [Fault]) {
    const CHECKED_SINCE: [(&str, u8); 3] =
        [("spec.serviceName", 33), ("spec.template.spec.", 34), ("spec.volumeClaimTemplates", 34)];
    if object["kind"].text() != "StatefulSet" || object["apiVersion"].text() != "apps/v1" {
        return;
    }
    for fault in faults {
        let path = fault.path.to_string();
        let is_always_checked =
            ["spec.template.spec.restartPolicy", "spec.template.spec.activeDeadlineSeconds"]
                .contains(&&*path);
        if !is_always_checked
            && CHECKED_SINCE
                .iter()
                .any(|(field, minor)| path.starts_with(field) && release.minor() < *minor)
        {
            fault.kind = FaultKind::Warning;
        }
    }
}
