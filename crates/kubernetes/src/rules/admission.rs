//! Rules for ValidatingAdmissionPolicies and their bindings.

use opless_data::diagnostic::{Report, quote};
use opless_data::node::Node;

use super::field::{FieldChecks, is_zero, text_key};
use super::{admission_expressions, selector};
use crate::object::split_api_version;
use crate::schema::Release;
use crate::syntax::Syntax;

/// The words that CEL keeps for itself.
const RESERVED: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

pub fn policy(object: &Node, release: Release, report: &mut Report) {
    let spec = report.require(object, "spec");
    let constraints = report.require(spec, "matchConstraints");
    report.require(constraints, "resourceRules");
    match_resources(constraints, report);
    param_kind(&spec["paramKind"], report);
    report.at_most_items(&spec["matchConditions"], 64);
    for condition in spec["matchConditions"].items() {
        report.required_syntax(condition, "name", Syntax::QualifiedName);
    }
    for variable in spec["variables"].items() {
        variable_name(report.require(variable, "name"), report);
    }
    if spec["auditAnnotations"].is_empty() {
        report.require(spec, "validations");
    }
    for item in spec["validations"].items() {
        validation(item, report);
    }
    audit_annotations(object, report);
    admission_expressions::check(spec, release, report);
}

pub fn binding(object: &Node, report: &mut Report) {
    let spec = report.require(object, "spec");
    report.required_syntax(spec, "policyName", Syntax::Subdomain);
    let actions = report.require(spec, "validationActions");
    let has = |wanted: &str| actions.items().iter().any(|action| action.text() == wanted);
    if has("Deny") && has("Warn") {
        report.error(actions, "must not have both `Deny` and `Warn`").hint("keep one of the two");
    }
    match_resources(&spec["matchResources"], report);
    if spec["paramRef"].is_map() {
        param_ref(&spec["paramRef"], report);
    }
}

fn param_kind(param_kind: &Node, report: &mut Report) {
    let api_version = report.require(param_kind, "apiVersion");
    if let Some(text) = api_version.as_str() {
        let (group, version) = split_api_version(text);
        if !group.is_empty() {
            report.syntax_of(api_version, group, Syntax::Subdomain);
        }
        report.syntax_of(api_version, version, Syntax::ServiceName);
    }
    let kind = report.require(param_kind, "kind");
    if !kind.is_null() && !Syntax::ServiceName.accepts(&kind.text().to_ascii_lowercase()) {
        report.error(
            kind,
            format!("must be the name of a kind, such as `ConfigMap`, not {}", kind.quoted()),
        );
    }
}

fn param_ref(reference: &Node, report: &mut Report) {
    let name = &reference["name"];
    if reference["selector"].is_map() {
        report.forbid_nonzero(name, "together with `selector`", &reference["selector"]);
        selector::check(&reference["selector"], report);
    } else if is_zero(name) {
        report.error(reference, "needs one of `name` or `selector`");
    }
    report.syntax_if_set(name, Syntax::PathSegment);
    let action = report.require(reference, "parameterNotFoundAction");
    report.choice(action, &["Allow", "Deny"]);
}

fn variable_name(name: &Node, report: &mut Report) {
    let Some(text) = name.as_str() else { return };
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_word || text.starts_with(|c: char| c.is_ascii_digit()) || RESERVED.contains(&text) {
        report.error(name, format!("must be a name that CEL can use, not {}", name.quoted())).hint(
            "use letters, digits and `_`, start with no digit, and avoid CEL's own words, \
                 such as `namespace`",
        );
    }
}

fn validation(validation: &Node, report: &mut Report) {
    let message = &validation["message"];
    if !is_zero(message) && message.text().trim().is_empty() {
        report.error(message, "must not be blank");
    }
    if message.text().trim().contains(['\n', '\r']) {
        report
            .error(message, "must not hold a line break")
            .hint("to fold long text into one line, start it with `>-`");
    }
    report.choice(&validation["reason"], &["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn audit_annotations(policy: &Node, report: &mut Report) {
    let annotations = &policy["spec"]["auditAnnotations"];
    report.at_most_items(annotations, 20);
    report.distinct_field(annotations, "key", "key");
    for annotation in annotations.items() {
        // In the audit log, the policy's name is the prefix of the key.
        let key = &annotation["key"];
        report.syntax_of(
            key,
            &format!("{}/{}", policy["metadata"]["name"].text(), key.text()),
            Syntax::QualifiedName,
        );
        let expression = &annotation["valueExpression"];
        if expression.text().trim().len() > 5 << 10 {
            report.error(expression, "may have at most 5 KiB");
        }
    }
}

fn match_resources(selection: &Node, report: &mut Report) {
    selector::check(&selection["namespaceSelector"], report);
    selector::check(&selection["objectSelector"], report);
    for rule in
        selection["resourceRules"].items().iter().chain(selection["excludeResourceRules"].items())
    {
        resource_rule(rule, report);
    }
}

fn resource_rule(rule: &Node, report: &mut Report) {
    for key in ["apiGroups", "apiVersions", "operations"] {
        let list = report.require(rule, key);
        if list.items().len() > 1 && list.items().iter().any(|item| item.text() == "*") {
            report.error(list, "must hold nothing else beside `*`");
        }
    }
    let resources = report.require(rule, "resources");
    for item in rule["apiVersions"].items().iter().chain(resources.items()) {
        if item.text().is_empty() {
            report.error(item, "must not be empty");
        }
    }
    resource_wildcards(resources.items(), report);
    report.choice(&rule["scope"], &["*", "Cluster", "Namespaced"]);
    report.each_syntax(&rule["resourceNames"], Syntax::PathSegment);
    report.distinct(rule["resourceNames"].items().iter(), "name", text_key);
}

/// Refuses a resource that a wildcard already takes in. A server notices that only in some orders,
/// and the others pass here too.
fn resource_wildcards(resources: &[Node], report: &mut Report) {
    let mut refuse = |resource: &Node, wildcard: &Node| {
        report
            .error(resource, format!("must not be listed beside {}", quote(wildcard.text())))
            .against(wildcard);
    };
    let mut wildcards: Vec<&Node> = Vec::new();
    let mut last_plain = None;
    for resource in resources {
        let Some((name, subresource)) = resource.text().split_once('/') else {
            last_plain = Some(resource);
            continue;
        };
        let covers = |wildcard: &&&Node| {
            wildcard.text().strip_suffix("/*") == Some(name)
                || wildcard.text().strip_prefix("*/") == Some(subresource)
        };
        if let Some(wildcard) = wildcards.iter().find(covers) {
            refuse(resource, wildcard);
        } else if name == "*" || subresource == "*" {
            wildcards.push(resource);
        }
    }
    let listed = |text: &str| resources.iter().find(|resource| resource.text() == text);
    if let Some(all) = listed("*/*")
        && let Some(other) = resources.iter().find(|resource| resource.text() != "*/*")
    {
        refuse(other, all);
    } else if let (Some(wildcard), Some(last)) = (listed("*"), last_plain)
        && last.text() != "*"
    {
        refuse(last, wildcard);
    }
}
