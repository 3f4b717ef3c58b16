//! The fields that a server demands of the kinds which have no other rules, though their schemas do
//! not say so.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::FieldChecks;

pub fn check(object: &Node, group: &str, kind: &str, report: &mut Report) {
    let fields: &[&str] = match (group, kind) {
        ("apiregistration.k8s.io", "APIService") => &["version"],
        ("flowcontrol.apiserver.k8s.io", "FlowSchema" | "PriorityLevelConfiguration") => &[],
        ("networking.k8s.io", "IPAddress") => &["parentRef"],
        ("networking.k8s.io", "IngressClass") => &["controller"],
        ("networking.k8s.io", "ServiceCIDR") => &["cidrs"],
        _ => return,
    };
    let spec = report.require(object, "spec");
    fields.iter().for_each(|field| _ = report.require(spec, field));
}
