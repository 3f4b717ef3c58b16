//! Rules for roles and their bindings.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::{FieldChecks, is_zero};
use super::selector;
use crate::syntax::Syntax;

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn role(object: &Node, report: &mut Report) {
    for rule in object["rules"].items() {
        report.require(rule, "verbs");
        let urls = &rule["nonResourceURLs"];
        if urls.is_empty() {
            report.require(rule, "apiGroups");
            report.require(rule, "resources");
        } else if object["kind"].text() == "Role" {
            report.forbid(urls, "in a Role: only a ClusterRole can grant them", &Node::default());
        } else {
            for key in ["apiGroups", "resources", "resourceNames"] {
                report.forbid_nonzero(&rule[key], "in a rule that has `nonResourceURLs`", urls);
            }
        }
    }
    for item in report.require(&object["aggregationRule"], "clusterRoleSelectors").items() {
        selector::check(item, report);
    }
}

pub fn binding(object: &Node, report: &mut Report) {
    let role = &object["roleRef"];
    let is_namespaced = object["kind"].text() == "RoleBinding";
    api_group(role, report);
    report.choice(
        &role["kind"],
        if is_namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] },
    );
    report.syntax(&role["name"], Syntax::PathSegment);
    for subject in object["subjects"].items() {
        report.choice(&subject["kind"], &["ServiceAccount", "User", "Group"]);
        let name = report.require(subject, "name");
        if subject["kind"].text() == "ServiceAccount" {
            report.syntax(name, Syntax::Subdomain);
            report.forbid_nonzero(&subject["apiGroup"], "for a ServiceAccount", &subject["kind"]);
            if !is_namespaced {
                report.require(subject, "namespace");
            }
        } else {
            api_group(subject, report);
        }
    }
}

fn api_group(reference: &Node, report: &mut Report) {
    if !is_zero(&reference["apiGroup"]) {
        report.choice(&reference["apiGroup"], &[GROUP]);
    }
}
