//! One test for each row of the template table in `docs/templates.md` that needs no project.

use opless_data::yaml::testing::node;
use serde_json::{Value as Json, json};

use super::testing;

const RESOURCE: &str = r#"
spec:
  text: "yes: # {{ x }}"
  word: "on"
  number: 8080
  zero: 0
  flag: false
  empty: {}
  none: []
  list: [a, b]
  map: {b: 2, a: 1}
  pod: {spec: {containers: [{name: app, env: [{name: B, value: "2"}]}]}}
"#;

fn gives(template: &str) -> Json {
    let documents =
        testing::run(template, &node(RESOURCE)).unwrap_or_else(|errors| panic!("{errors}"));
    if let [only] = documents.as_slice() {
        only.to_json()
    } else {
        documents.iter().map(|node| node.to_json()).collect()
    }
}

#[track_caller]
fn refuses(template: &str, reason: &str) {
    match testing::run(template, &node(RESOURCE)) {
        Ok(documents) => panic!("{template:?} gave {}", json!(documents)),
        Err(errors) => assert!(errors.contains(reason), "{template:?}: {errors}"),
    }
}

#[test]
fn a_value_by_itself_keeps_its_type() {
    assert_eq!(
        gives(
            "a: {{ spec.word }}\nb: {{ spec.number }}\nc: [{{ spec.map }}]\nd:\n\
             - {{ spec.text }}\ne: {{ 'true' }}"
        ),
        json!({"a": "on", "b": 8080, "c": [{"a": 1, "b": 2}], "d": ["yes: # {{ x }}"], "e": "true"})
    );
}

#[test]
fn a_value_in_quotes_text_or_a_block_is_a_string() {
    assert_eq!(
        gives(
            "a: \"{{ spec.number }}\"\nb: {{ spec.number }}{{ spec.zero }}\nc: |\n  \
             {{ spec.flag }}\n{{ spec.number }}: x"
        ),
        json!({"a": "8080", "b": "80800", "c": "false\n", "8080": "x"})
    );
    refuses("a: \"{{ spec.list }}\"", "is a list, and cannot be part of a string");
    refuses("a: x-{{ spec.map }}", "is a map");
    refuses("{{ spec.word }}: 1\n\"on\": 2", "comes out twice");
}

/// This pins the two behaviours of minijinja that `record` relies on.
#[test]
fn macros_and_captured_blocks_give_ordinary_strings() {
    let template = "{% macro pair(x) %}k: {{ x }}{% endmacro %}{% set block %}{{ spec.word }}!{% \
         endset %}\na: {{ pair(spec.number) }}\nb: {{ block | upper }}\n\
         c: {{ block == 'on!' }}\nd: {% filter upper %}{{ spec.word }}: x{% endfilter %}\n";
    assert_eq!(gives(template), json!({"a": "k: 8080", "b": "ON!", "c": true, "d": "ON: X"}));
    refuses("{% set block %}{{ spec.map }}{% endset %}", "fragment(");
}

#[test]
fn an_unset_field_chains_is_false_and_loops_no_times() {
    let template = "a: {{ spec.no.such[0].field is defined }}\nb: {{ spec.empty is defined }}\n\
         c: {{ not spec.no }}\nd: [{% for x in spec.no %}1{% endfor %}]";
    assert_eq!(gives(template), json!({"a": false, "b": true, "c": true, "d": []}));
}

#[test]
fn an_unset_field_cannot_be_printed_joined_or_filtered() {
    refuses("a: 1\nb: {{ spec.no }}", "main.j2:2:4");
    for template in [
        "a: x{{ spec.no }}",
        "a: {{ 'x' + spec.no }}",
        "a: {{ [spec.no] | join }}",
        "a: {{ [1, spec.no] }}",
        "a: {{ {'k': spec.no} }}",
    ] {
        refuses(template, "not set");
    }
    for filter in
        super::filters::names().filter(|name| !["default", "optional", "or_wait"].contains(name))
    {
        refuses(&format!("a: {{{{ spec.no | {filter} }}}}"), "is not set");
    }
    refuses("a: {{ 'x' ~ spec.no }}", "a value that `~` joins is not set");
    refuses("{% if sepc.word %}{% endif %}", "did you mean `spec`?");
}

#[test]
fn optional_drops_a_key_or_an_item_only_if_it_is_unset() {
    let template = "a: {{ spec.no | optional }}\nb: {{ spec.zero | optional }}\n\
         c: [1, {{ spec.no | optional }}]\nd: {{ spec.empty | optional }}";
    assert_eq!(gives(template), json!({"b": 0, "c": [1], "d": {}}));
    refuses("a: \"{{ spec.no | optional }}\"", "whole value");
}

#[test]
fn a_key_left_empty_is_dropped_and_so_is_what_it_empties() {
    let template =
        "a:\n  b:\n    {% for x in spec.none %}\n    - {{ x }}\n    {% endfor %}\nc: {}\nd: 1";
    assert_eq!(gives(template), json!({"c": {}, "d": 1}));
}

#[test]
fn coming_out_empty_is_an_error_where_it_would_mean_everything() {
    let policy = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nspec:\n";
    for body in [
        "  ingress:\n  - from:\n    {% for x in spec.none %}\n    - {{ x }}\n    {% endfor %}\n",
        "  egress: [{to: {{ spec.none }}}]",
        "  egress: [{ports: [{{ spec.no | optional }}]}]",
        "  podSelector:\n    matchLabels: {{ spec.empty }}",
        "  podSelector:\n    matchLabels:\n      a: {{ spec.no | optional }}",
        "  ingress: [{{ fragment('rule.j2') }}]\n=== rule.j2\nfrom: {{ spec.none }}",
    ] {
        refuses(&format!("{policy}{body}"), "would mean everything");
    }
    assert_eq!(
        gives(&format!("{policy}  podSelector: {{}}\n  ingress: [{{}}]"))["spec"],
        json!({"podSelector": {}, "ingress": [{}]})
    );
    assert_eq!(
        gives("apiVersion: v1\nkind: Service\nspec:\n  ports:\n  type: x")["spec"],
        json!({"type": "x"})
    );
}

#[test]
fn an_overlay_merges_by_the_type_of_its_place_even_in_a_fragment() {
    let deployment = "apiVersion: apps/v1\nkind: Deployment\nspec:\n  template: ";
    let pod = "{$overlay: {{ spec.pod }}, spec: {containers: [{name: app, image: i, env: [{name: \
         A, value: '1'}]}]}}";
    let expected = json!([{"name": "app", "image": "i", "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]}]);
    for template in [
        format!("{deployment}{pod}"),
        format!("{deployment}{{{{ fragment('pod.j2') }}}}\n=== pod.j2\n{pod}"),
    ] {
        assert_eq!(gives(&template)["spec"]["template"]["spec"]["containers"], expected);
    }
    assert_eq!(gives("$overlay: {{ spec.no }}\na: 1"), json!({"a": 1}));
    assert_eq!(
        gives("a: {{ {'$overlay': spec.map} }}"),
        json!({"a": {"$overlay": {"a": 1, "b": 2}}}),
        "data is no directive"
    );
}

#[test]
fn a_fragment_gives_a_value_and_sees_its_arguments() {
    let template = "a:\n  <<: {{ fragment('part.j2', name=spec.word) }}\n  own: 1\n=== part.j2\n\
         {% do params(name) %}\nname: {{ name }}\nown: {{ spec.number }}";
    assert_eq!(gives(template), json!({"a": {"name": "on", "own": 1}}));
    refuses("{% do params(x=none) %}{{ fragment('main.j2', x=1) }}", "nested more than");
}

#[test]
fn selecting_by_a_field_is_the_same_on_a_fragments_list_and_on_a_built_one() {
    let list = r#"[{"a": {"id": "x"}, "k": 1}, {"a": {"id": "z"}, "k": 2}, {"k": 3}, {"a": {"id": 7}, "k": 4}]"#;
    for source in [list, "fragment('list.j2')"] {
        let pick = |filter: &str| {
            format!("{{{{ {source} | {filter}('a.id', 'eq', 'x') | map(attribute='k') | list }}}}")
        };
        let template =
            format!("[{}, {}]\n=== list.j2\n{list}", pick("selectattr"), pick("rejectattr"));
        assert_eq!(gives(&template), json!([[1], [2, 3, 4]]));
    }
}

#[test]
fn only_unset_and_null_wait() {
    assert_eq!(
        gives(
            "[{{ spec.zero | or_wait('x') }}, {{ spec.flag | or_wait('x') }}, {{ '' | \
             or_wait('x') }}]"
        ),
        json!([0, false, ""])
    );
    refuses("{{ none | or_wait('no address') }}", "waits: no address");
    refuses(
        "{% macro m() %}{{ wait('deep') }}{% endmacro %}{{ fragment('f.j2', x=m()) }}\n=== f.j2\n",
        "waits: deep",
    );
}

#[test]
fn maps_iterate_in_key_order_and_documents_may_be_several_or_none() {
    assert_eq!(
        gives(
            "{% for key, value in spec.map | items %}\n---\n{{ key }}: {{ value }}\n\
             {% endfor %}\n---\n"
        ),
        json!([{"a": 1}, {"b": 2}])
    );
    assert_eq!(gives("{% if spec.flag %}\na: 1\n{% endif %}\n{{ warn('careful') }}\n"), json!([]));
}

#[test]
fn a_yaml_error_points_at_the_templates_own_line_through_loops() {
    refuses("a:\n{% for x in range(3) %}\n- {{ x }}\n{% endfor %}\nb: 1\nb: 2\n", "main.j2:6:1");
}
