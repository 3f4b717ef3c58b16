//! What `lint` says of conditions that can never hold.

use super::{MAP, object, project};
use crate::support::{Run, Scratch};

const SCHEMA: &str = "type: object
properties:
  spec:
    type: object
    properties:
      level: {type: string, enum: [info, debug], x-opless-unread: true}
      admin: {type: boolean, x-opless-unread: true}
      labels: {type: object, additionalProperties: {type: string}, x-opless-unread: true}
      ports:
        type: array
        x-opless-unread: true
        items: {type: object, properties: {protocol: {type: string, enum: [TCP, UDP]}}}
";

fn with_line(line: &str) -> Scratch {
    let project = project("[]", &[object("Scraper", "main")]);
    project.write("packs/scraper/any.yaml", SCHEMA);
    project.write("packs/scraper/config.j2", format!("{line}\n{MAP}"));
    project
}

fn lint(line: &str) -> Run {
    with_line(line).opless(&["lint", "--strict"])
}

fn condition(test: &str) -> String {
    format!("{{% if {test} %}}{{% endif %}}")
}

#[test]
fn a_condition_that_never_holds_is_an_error() {
    for (test, message) in [
        ("spec.level == 'Debug'", "did you mean `debug`?"),
        ("'trace' != spec.level | default('info')", "this value is never `trace`"),
        ("spec.level in ['info', 'warn']", "this value is never `warn`"),
        ("spec.level is eq('warn')", "this value is never `warn`"),
        ("spec.ports | default([]) | selectattr('protocol', 'eq', 'tcp')", "is never `tcp`"),
        ("spec.admin == 'true'", "this compares a boolean with a string"),
        ("spec.labels.a == true", "this compares a string with a boolean"),
        ("spec.ports | default([]) | items", "`items` takes a map, and this is a list"),
        ("declared.list('example.com/v1', 'Targets')", "did you mean `Target`?"),
        ("declared.list('exmaple.com/v1', 'Target')", "did you mean the group `example.com`?"),
        ("declared.get('v1', 'Configmap', 'a')", "did you mean `ConfigMap`?"),
    ] {
        lint(&condition(test)).exits(2).says(message);
    }
    lint("{% for a, b in spec.labels %}{% endfor %}").exits(2).says("gives only its keys");
}

#[test]
fn one_that_may_hold_is_left_alone() {
    for test in [
        "spec.level == 'debug'",
        "spec.level | default('off') == 'off'",
        "spec.admin | default('auto') == 'auto'",
        "spec.level | default('') | upper == 'DEBUG'",
        "spec.admin == none",
        "declared.list('other.org/v1', 'Targets')",
    ] {
        lint(&condition(test)).success();
    }
}

#[test]
fn strict_does_not_fail_on_a_used_packs_warnings() {
    let project = with_line("");
    project.write("packs/scraper/any.yaml", SCHEMA.replacen(", x-opless-unread: true", "", 1));
    project.opless(&["lint", "packs/scraper", "--strict"]).exits(2).says("no template reads");
    project.opless(&["lint", "packs/app", "--strict"]).success();
}

#[test]
fn a_value_that_an_expression_may_leave_unset_needs_a_guard() {
    let udp = "spec.ports | default([]) | selectattr('protocol', 'eq', 'UDP')";
    for (value, guard) in [
        ("'a' if spec.level == 'info'", "spec.level == 'info'"),
        ("(spec.labels | default({}))[metadata.name]", "metadata.name in spec.labels"),
        ("metadata.name | regex_find('[0-9]')", "metadata.name is matching('[0-9]')"),
        (&format!("{udp} | first"), udp),
        (&format!("{udp} | last"), &format!("{udp} | length > 0")),
    ] {
        let used = format!("{{% do warn(({value}) | json_text) %}}");
        lint(&used).exits(2).says("may be unset here");
        lint(&format!("{{% if {guard} %}}{used}{{% endif %}}")).success();
    }
}
