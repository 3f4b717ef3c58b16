//! `opless lint`, and `opless test --coverage`.

use serde_json::Value;

use super::language::{MAP, project};
use super::starter;
use crate::support::Scratch;
use crate::support::integrations::edit;

/// Each finding of that severity, as `FILE:LINE: MESSAGE`.
fn findings(project: &Scratch, severity: &str) -> Vec<String> {
    let report = project.opless(&["lint", "--format", "json"]).json();
    let shown = |it: &Value| {
        format!(
            "{}:{}: {}",
            it["places"][0]["file"].as_str().unwrap(),
            it["places"][0]["line"],
            it["message"].as_str().unwrap()
        )
    };
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["severity"] == severity)
        .map(shown)
        .collect()
}

#[test]
fn each_sort_of_mistake_is_found_on_a_branch_that_the_resource_does_not_take() {
    let live = "observed.get('v1', 'Service', 's')";
    for (line, message) in [
        ("  a: {{ spec.wrod }}", "`wrod` is not a known field here"),
        (
            "  {% for i in [1] %}{% set x = i %}{% endfor %}{% do warn(x) %}",
            "there is no variable `x`",
        ),
        ("  a: {{ spec.peers | default([]) | map('uper') | join }}", "there is no filter `uper`"),
        ("  a: {{ fragment('f.j2', name='a', spare=1).name }}", "`f.j2` has no parameter `spare`"),
        ("  a: {{ fragment('f.j2', name='a').nmae }}", "`nmae` is not a known field here"),
        ("  a: {{ fragment('g.j2') }}", "the pack has no template `g.j2`"),
        ("  {% do warn('w', hnt='h') %}", "`warn` has no argument `hnt`"),
        ("  a: {{ spec.base }}", "`a` must be a string, and this is an integer"),
        ("  a: x{{ spec.tls }}", "this is a map, and cannot be part of a string"),
        ("  a: {{ 'x' + spec.base }}", "`+` cannot join a string and a number"),
        ("imutable: true", "`imutable` is not a field of ConfigMap"),
        ("--- {apiVersion: v1, kind: Secret}", "the pack does not list v1 Secret under `renders`"),
        ("  a: {{ spec.word }}", "`spec.word` may be unset here"),
        ("  a: {{ spec.word | upper }}", "`spec.word` may be unset here"),
        (
            &format!("  a: {{{{ {live}.spec.type | optional }}}}"),
            "the pack does not observe the field `type`",
        ),
        ("  {% do observed.list('v1', 'Node') %}", "the pack does not observe v1 Node"),
    ] {
        let project = project(&format!(
            "{MAP}  z: z\n{{% if spec.tls %}}\n{line}\n{{% endif %}}\n=== f.j2\n\
             {{% do params(name) %}}\nname: {{{{ name }}}}\n"
        ));
        let found = findings(&project, "error");
        assert_eq!(found, [format!("p/t.j2:7: {message}")], "{line}");
        project.opless(&["lint"]).exits(2);
        project.opless(&["render", "--strict"]).success();
    }
}

#[test]
fn a_guard_counts_in_any_of_its_forms() {
    for guarded in [
        "  {% if spec.word is defined %}\n  a: {{ spec.word }}\n  {% endif %}",
        "  {% set w = spec.word %}{% set has = w and spec.tls %}\n  {% if has %}\n  \
         a: {{ spec.word }}\n  {% endif %}",
        "  {% if not spec.word %}{% do fail('no') %}{% endif %}\n  a: {{ spec.word }}",
        "  a: {{ spec.word or spec.other or 'x' }}\n  \
         b: {{ spec.word if spec.word == 'a' else 'x' }}",
        "  {% if spec.word %}\n  a: {{ fragment('f.j2') }}\n  {% endif %}\n=== f.j2\n\
         {{ spec.word }}",
        "  a: {{ fragment('f.j2', long=false) }}\n=== f.j2\n{% do params(long, x=none) %}\n\
         {{ x if long else 'a' }}",
        "  {% macro m(x) %}{{ x.y }}{% endmacro %}\n  {% set n = namespace(a=1) %}\n  \
         a: {{ m(n.b) }}{{ ('a' | parse_yaml).b }}",
        "  a: {{ fragment('f.j2', n=2) }}\n=== f.j2\n{% do params(n) %}\n\
         {{ fragment('f.j2', n=n - 1) if n else 'a' }}",
    ] {
        assert_eq!(findings(&project(&format!("{MAP}{guarded}")), "error"), [""; 0], "{guarded}");
    }
}

#[test]
fn what_no_template_reads_is_a_warning_at_its_highest_parent() {
    let project = project(&format!(
        "{MAP}  a: {{{{ spec | pick('word', 'other', 'base', 'offset', 'peers', 'ports') | \
         json_text }}}}\n  b: {{{{ values.a.b }}}}"
    ));
    project.write(
        "p/pack.yaml",
        project.read("p/pack.yaml").replace(", ignored: [spec]", "")
            + "values: {a: {b: x, c: {d: 1, e: 2}}}\n",
    );
    project.write(
        "p/s.yaml",
        project.read("p/s.yaml").replace("timeout: {", "timeout: {x-opless-ignored: it is gone, "),
    );
    assert_eq!(
        findings(&project, "warning"),
        [
            "p/pack.yaml:11: no template reads `values.a.c`",
            "p/s.yaml:14: no template reads `spec.tls` of App"
        ]
    );
    project.opless(&["lint", "p"]).success();
    project.opless(&["lint", "p", "--strict"]).exits(2);
}

#[test]
fn the_starter_and_a_built_in_pack_are_clean_and_a_wrong_path_is_an_error() {
    let project = starter();
    project.opless(&["lint", "--strict"]).success().says("found nothing wrong in 1 pack");
    project.opless(&["lint", "builtin:kong", "templates", "--strict"]).success().says("in 2 packs");
    project.opless(&["lint", "nowhere"]).exits(2).says("cannot read nowhere");
}

#[test]
fn coverage_names_the_branches_that_no_case_takes() {
    let project = project(&format!(
        "{MAP}  {{% if spec.word %}}\n  a: {{{{ 'x' if spec.tls else 'y' }}}}\n  \
         {{% endif %}}\n  {{% for peer in spec.peers %}}\n  b: {{{{ fragment('f.j2') }}}}\n  \
         {{% endfor %}}\n=== f.j2\nb"
    ));
    project.write("fixtures/one/a.yaml", project.read("a.yaml"));
    let shown = project.opless(&["test", "--update", "--coverage"]).success().stdout;
    let untaken = "pack p: 3 of 7 branches taken (42%)\n  f.j2:1: this file never runs\n  \
         t.j2:5: this is never false\n  t.j2:6: this is never true\n  \
         t.j2:8: this loop never has an item\n";
    assert!(shown.ends_with(untaken), "{shown}");
    project.write("fixtures/two/a.yaml", project.read("a.yaml").replace("peers: []", "peers: [a]"));
    let report =
        project.opless(&["test", "--update", "--coverage", "--format", "json"]).success().json();
    assert_eq!(
        (&report["coverage"][0]["taken"], &report["coverage"][0]["untaken"][1]["line"]),
        (&5.into(), &6.into())
    );
}

#[test]
fn only_a_keyword_excuses_a_field_that_no_template_reads() {
    // The keyword, the warnings of `lint`, and those of a render whose resource sets the field.
    for (keyword, for_author, for_user) in [
        ("description: No effect.", true, false),
        ("x-opless-unread: false", true, false),
        ("x-opless-unread: true", false, false),
        ("x-opless-ignored: it is gone", false, true),
    ] {
        let read =
            "spec | pick('word', 'other', 'base', 'offset', 'peers', 'ports', 'tls') | json_text";
        let project = project(&format!("{MAP}  a: {{{{ {read} }}}}"));
        edit(&project, "p/s.yaml", "timeout: {", &format!("timeout: {{{keyword}, "));
        edit(&project, "p/pack.yaml", ", ignored: [spec]", "");
        let lint = project.opless(&["lint"]).success();
        assert_eq!(
            lint.stderr.contains("mark it with `x-opless-unread: true`"),
            for_author,
            "{keyword}"
        );
        let render = project.opless(&["render"]).exits(if for_author { 2 } else { 0 });
        assert_eq!(render.stderr.contains("warning"), for_user, "{keyword}");
    }
}

#[test]
fn a_missing_argument_is_the_only_error() {
    let project = project(&format!(
        "{MAP}  a: {{{{ fragment('f.j2') }}}}\n=== f.j2\n{{% do params(name) %}}\n\
         {{{{ name | upper }}}}"
    ));
    assert_eq!(findings(&project, "error"), ["p/t.j2:5: `f.j2` needs the argument `name`"]);
    assert!(
        project
            .opless(&["render"])
            .exits(2)
            .stderr
            .starts_with("error: `f.j2` needs the argument `name`")
    );
}

#[test]
fn a_mistake_in_params_or_data_says_what_to_write() {
    for (template, hint) in [
        ("{% params a %}", "write `{% do params(a, b=1) %}`"),
        ("{% params(a) %}", "write `{% do params(a, b=1) %}`"),
        ("{% set x | dtaa %}\na: 1\n{% endset %}", "did you mean `data`?"),
    ] {
        project(template).opless(&["lint"]).exits(2).says(hint);
    }
    assert!(
        !project("{{ spec.word | date }}").opless(&["lint"]).exits(2).stderr.contains("`data`")
    );
}
