//! Parameters, data blocks and joins; where messages point; and mistakes on the branch that a
//! render takes.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, find};

const PACK: &str = "apiVersion: opless.dev/v1
kind: Pack
name: p
kinds:
  - {kind: App, group: example.com, versions: [v1], schema: s.yaml, templates: [t.j2], ignored: [spec]}
renders:
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: v1, kind: Service}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
observes: [{apiVersion: v1, kind: Service, fields: [spec.clusterIP]}]
";

const SCHEMA: &str = "type: object
properties:
  spec:
    type: object
    required: [base]
    properties:
      word: {type: string}
      other: {type: string}
      base: {type: integer}
      offset: {type: integer, default: 1}
      timeout: {type: integer}
      peers: {type: array, items: {type: string}}
      ports: {type: array, items: {type: integer}}
      tls: {type: object, properties: {enabled: {type: boolean}}}
";

const RESOURCE: &str = "apiVersion: example.com/v1
kind: App
metadata: {name: x}
spec:
  word: hello
  base: 69999
  timeout: 70000
  peers: []
  ports:
    - 70000
    - 80
    - 80
";

pub const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n";

/// A project whose pack has `template`. After each line `=== NAME`, the rest is another file of the
/// pack.
pub fn project(template: &str) -> Scratch {
    let project = Scratch::new();
    project.write(
        "opless.yaml",
        "apiVersion: opless.dev/v1\nkind: Project\npacks: [p]\nresources: [a.yaml]\n",
    );
    project.write("p/pack.yaml", PACK).write("p/s.yaml", SCHEMA).write("a.yaml", RESOURCE);
    for file in format!("t.j2\n{template}").split("=== ") {
        let (name, text) = file.split_once('\n').unwrap();
        project.write(format!("p/{name}"), text);
    }
    project
}

/// `data` follows the head of a ConfigMap, from line 5.
fn render(data: &str) -> Run {
    project(&format!("{MAP}{data}")).opless(&["render", "--strict"])
}

#[track_caller]
fn data(data: &str) -> Value {
    find(&render(data).success().objects(), "ConfigMap", "c")["data"].clone()
}

/// The first error, as `FILE:LINE`, its field and its message.
#[track_caller]
fn first_error(project: &Scratch) -> (String, Value, String) {
    let report = project.opless(&["check", "--strict", "--format", "json"]).exits(2).json();
    let error = &report["diagnostics"][0];
    let place =
        format!("{}:{}", error["places"][0]["file"].as_str().unwrap(), error["places"][0]["line"]);
    (place, error["field"].clone(), error["message"].as_str().unwrap().to_owned())
}

#[test]
fn text_that_only_looks_like_a_tag_is_left_alone() {
    let text = "  page: |\n    {% raw %}\n    {% include \"a\" %}\n    {% endraw %}\n  \
         {# {% include \"b\" %} #}\n  go: {{ \"{{ range .Alerts }}x{{ end }}\" }}\n  \
         trim: {{ 'a: {{- b' }}\n";
    let data = data(text);
    assert_eq!(data["page"].as_str().unwrap().trim(), "{% include \"a\" %}");
    assert_eq!(
        (&data["go"], &data["trim"]),
        (&json!("{{ range .Alerts }}x{{ end }}"), &json!("a: {{- b"))
    );
}

#[test]
fn the_error_names_the_value_that_is_not_set() {
    for line in [
        "  k: {% if spec.tls %}{{ spec.word }}{% else %}{{ spec.other }}{% endif %} # c",
        "  k: {{ warn('w') }}{{ spec.word }}{# c #}{{ spec.other }}{% if spec.tls %}{{ \
         spec.base }}{% endif %}",
    ] {
        render(line).exits(2).says("error: `spec.other` is not set");
    }
}

#[test]
fn a_fragment_without_params_takes_no_arguments() {
    let call = "  a: {{ fragment('f.j2', port=1) }}\n=== f.j2\n";
    for (fragment, message) in [
        ("{{ port }}", "there is no variable or function `port`"),
        ("{% set port = port | default(80) %}{{ port }}", "`f.j2` has no parameter `port`"),
        ("a", "`f.j2` has no parameter `port`"),
    ] {
        render(&format!("{call}{fragment}"))
            .exits(2)
            .says(message)
            .says("start it with `{% do params(port) %}`");
    }
}

#[test]
fn an_included_file_sees_the_variables_around_it() {
    let project = project(&format!(
        "{{% set word = 'w' %}}\n{{% include 'f.j2' %}}\n=== f.j2\n{MAP}  a: {{{{ word }}}}\n"
    ));
    let objects = project.opless(&["render", "--strict"]).success().objects();
    assert_eq!(find(&objects, "ConfigMap", "c")["data"], json!({"a": "w"}));
}

#[test]
fn a_list_has_the_same_shape_without_params() {
    for item in ["---\nname: {{ host }}", "- name: {{ host }}"] {
        for (hosts, expected) in [("spec.peers", "0"), ("['a']", "1")] {
            let call = "  count: \"{{ fragment('l.j2') | length }}\"\n  \
                same: \"{{ fragment('l.j2') | default([]) is sequence }}\"";
            let template =
                format!("{call}\n=== l.j2\n{{% for host in {hosts} %}}\n{item}\n{{% endfor %}}\n");
            assert_eq!(data(&template), json!({"count": expected, "same": "true"}), "{item}");
        }
    }
}

#[test]
fn a_caller_that_takes_a_list_for_something_else_is_refused() {
    let list = "{% for peer in spec.peers %}\n- {{ peer }}\n{% endfor %}\n";
    let document = "---\nname: a\n";
    for (tag, fragment, message) in [
        ("{% set a = x | or_wait('no peer') %}", list, "is never unset"),
        ("{% set a = x | optional %}", list, "is never unset"),
        ("{% set a = x | default(['a']) %}", list, "is never unset"),
        ("{% if x is defined %}{% endif %}", list, "is never unset"),
        ("{% set a = x.name %}", document, "gives the list of its documents"),
        ("{% set a = x | yaml_text %}", document, "gives the list of its documents"),
    ] {
        let caller = format!("  a: b\n{{% set x = fragment('l.j2') %}}\n{tag}\n=== l.j2\n");
        let (place, _, said) = first_error(&project(&format!("{MAP}{caller}{fragment}")));
        assert_eq!(place, "p/t.j2:7", "{tag}");
        assert_eq!(said, format!("the fragment `l.j2` {message}"), "{tag}");
        render(&format!("{caller}{{% do params() %}}\n{fragment}")).success();
    }
    let waiting = format!(
        "{MAP}  a: {{{{ (fragment('l.j2') or none) | or_wait('no peer') }}}}\n=== l.j2\n{list}"
    );
    project(&waiting).opless(&["render", "--strict"]).exits(2).says("waits: no peer");
}

#[test]
fn a_variable_called_clusters_must_be_set_on_every_branch() {
    let sometimes = "{% if spec.tls %}{% set clusters = ['a'] %}{% endif %}\n  \
         a: \"{{ clusters | length }}\"\n";
    render(sometimes).exits(2).says("give the variable another name");
    assert_eq!(data(&format!("{{% set clusters = [] %}}\n{sometimes}")), json!({"a": "0"}));
}

#[test]
fn a_misspelt_name_is_an_error_on_the_branch_that_is_taken_and_only_there() {
    let fragments = "\n=== f.j2\n{% do params(secure=none, size=1) %}\nisolated: true\n\
        {% if secure %}\ntls: {{ size }}\n{% endif %}\n\
        === g.j2\n{% do params(of) %}{{ of.prot is defined }}";
    for (test, place, message) in [
        ("spec.tls.enabeld", "p/t.j2:6", "`enabeld` is not a known field here"),
        ("spec.tls['enabeld']", "p/t.j2:6", "`enabeld` is not a known field here"),
        ("fragment('f.j2').isolatd", "p/t.j2:6", "`isolatd` is not a known field here"),
        (
            "(spec.tls or fragment('f.j2')).isolatd.x",
            "p/t.j2:6",
            "`isolatd` is not a known field here",
        ),
        ("fragment('f.j2', secrue=true)", "p/t.j2:6", "`f.j2` has no parameter `secrue`"),
        ("fragment('f.j2', secure=true, szie=2)", "p/t.j2:6", "`f.j2` has no parameter `szie`"),
        ("fragment('g.j2', of={'port': 1})", "p/g.j2:1", "`prot` is not a known field here"),
    ] {
        let template = |guard| {
            let calls = "{% do fragment('f.j2', secure=true, size=1) %}";
            format!("{MAP}  a: b\n  {{% if {guard}{test} %}}{{% endif %}}{calls}{fragments}")
        };
        let (at, _, said) = first_error(&project(&template("")));
        assert_eq!((at.as_str(), said.as_str()), (place, message), "{test}");
        project(&template("spec.other and ")).opless(&["render", "--strict"]).success();
    }
}

#[test]
fn a_name_that_some_branch_or_caller_supplies_is_not_misspelt() {
    let template = "  a: \"{{ fragment('f.j2').tls is defined }}\"\n  \
         b: \"{{ fragment('f.j2', secure=true).tls }}\"\n  \
         c: \"{{ fragment('g.j2', of={'name': 1}) }}{{ fragment('g.j2', of={'port': 1}) \
         }}\"\n  d: \"{{ fragment('h' + spec.word[:0] + '.j2', of={'x': 1}) }}{{ \
         fragment('h.j2', of={'y': 1}) }}\"\n=== f.j2\n{% do params(secure=none) %}\n\
         name: n\n{% if secure %}\ntls: 1\n{% endif %}\n=== g.j2\n{% do params(of) %}\n\
         {{ of.port is defined }}\n=== h.j2\n{% do params(of) %}\n{{ of.x is defined }}";
    assert_eq!(data(template), json!({"a": "false", "b": "1", "c": "falsetrue", "d": "truefalse"}));
}

#[test]
fn parameters_have_defaults_and_refuse_other_arguments() {
    let fragment = "\n=== f.j2\n{# c #}\n{% do params(name, port=spec.offset + 1,\n  \
         url=name ~ ':' ~ port, cluster=none) %}\n{{ url }}/{{ cluster | default('-') }}";
    let calls = "  a: {{ fragment('f.j2', name='n') }}\n  \
         b: {{ fragment('f.j2', name='n', port=0, cluster='c') }}\n  \
         c: {{ fragment('f.j2', name='n', port=spec.other) }}";
    assert_eq!(
        data(&format!("{calls}{fragment}")),
        json!({"a": "n:2/-", "b": "n:0/c", "c": "n:2/-"})
    );
    render(&format!("  a: {{{{ fragment('f.j2') }}}}{fragment}"))
        .exits(2)
        .says("`f.j2` needs the argument `name`");
    render(&format!("  a: {{{{ fragment('f.j2', name='n', prot=1) }}}}{fragment}"))
        .exits(2)
        .says("did you mean `port`?");
    render("  a: b\n=== f.j2\n{% do params('a') %}").exits(2).says("a parameter is a name");
    render("  a: b\n{% set a = 1 %}{% do params(a) %}").exits(2).says("must be the first tag");
}

#[test]
fn one_item_is_still_a_list() {
    for item in ["---\nname: {{ host }}", "- name: {{ host }}"] {
        let call = |hosts| format!("{{{{ fragment('l.j2', hosts={hosts}) | json_text }}}}");
        let template = format!(
            "  none: {}\n  one: {}\n=== l.j2\n{{% do params(hosts) %}}\n\
             {{% for host in hosts %}}\n{item}\n{{% endfor %}}\n",
            call("[]"),
            call("['a']")
        );
        assert_eq!(data(&template), json!({"none": "[]", "one": r#"[{"name":"a"}]"#}));
    }
}

#[test]
fn a_data_block_sees_the_variables_around_it_and_keeps_its_lines() {
    let block = "{% for least in [100] %}\n  {% set high | data %}\n  \
         {% for port in spec.ports if port > least %}\n    \
         {% set inner | data %}{at: {{ loop.index }}}{% endset %}\n  \
         - {{ port ~ '@' ~ inner.at ~ true ~ 2 * 1.0 }}\n  {% endfor %}\n  {% endset %}\n  \
         a: {{ high | json_text }}\n{% endfor %}\n";
    assert_eq!(data(block), json!({"a": r#"["70000@1true2"]"#}));
    let (place, _, message) =
        first_error(&project(&format!("{MAP}{}", block.replace("port ~", "spec.other ~"))));
    assert_eq!(
        (place.as_str(), message.as_str()),
        ("p/t.j2:9", "a value that `~` joins is not set")
    );
}

#[test]
fn a_message_points_at_the_field_that_its_value_came_from() {
    for (tags, line, field) in [
        (
            "{% for port in spec.ports %}{% if loop.last %}{% do warn('m', at=port) %}{% \
             endif %}{% endfor %}",
            12,
            "spec.ports[2]",
        ),
        (
            "{% macro m(x) %}{% do fail('m', at=x) %}{% endmacro %}{{ m(spec.timeout) }}",
            7,
            "spec.timeout",
        ),
        (
            "{% do fail('m', at=fragment('f.j2', x=spec.ports | max).inner.x) %}\n=== f.j2\n\
             {% do params(x) %}\ninner: {x: {{ x }}}",
            10,
            "spec.ports[0]",
        ),
        ("{% do fail('m', at=spec.tls.enabled | default(true)) %}", 4, "spec.tls.enabled"),
        ("{% do fail('m', at='x-' ~ spec.word | upper) %}", 5, "spec.word"),
        ("{% do fail('m', at='hello') %}", 3, ""),
    ] {
        let (place, named, _) = first_error(&project(tags));
        assert_eq!(
            (place, named.as_str().unwrap_or("")),
            (format!("a.yaml:{line}"), field),
            "{tags}"
        );
    }
}

#[test]
fn a_line_of_the_users_is_blamed_only_if_the_value_came_from_it() {
    let service = |port| {
        format!(
            "{{% set port = {port} %}}\napiVersion: v1\nkind: Service\n\
             metadata: {{name: c}}\nspec:\n  ports:\n    - port: {{{{ port }}}}\n"
        )
    };
    for (port, place) in [
        ("spec.base + spec.offset", "p/t.j2:7"),
        ("70000", "p/t.j2:7"),
        ("spec.timeout", "a.yaml:7"),
        ("spec.ports | sort | last", "a.yaml:10"),
        ("fragment('f.j2', all=spec.ports).ports[0]", "a.yaml:10"),
    ] {
        let fragment = "=== f.j2\n{% do params(all) %}\nports:\n{% for port in all %}\n- {{ port \
             }}\n{% endfor %}\n";
        let template = service(port) + if port.contains("f.j2") { fragment } else { "" };
        assert_eq!(first_error(&project(&template)).0, place, "{port}");
    }
    let project = project(&format!(
        "{MAP}  made: {{{{ 'hel' ~ 'lo' }}}}\n  read: {{{{ spec.word | upper }}}}\n"
    ));
    let shown = project.opless(&["explain", "ConfigMap/c"]).success().stdout;
    let line = |key| shown.lines().find(|line| line.contains(key)).unwrap();
    assert!(!line("made").contains("a.yaml") && line("read").contains("a.yaml:5"), "{shown}");
}

#[test]
fn a_missing_field_is_blamed_on_the_resource_and_not_on_a_patch_beside_it() {
    let project = project("");
    project.write("a.yaml", RESOURCE.replace("  base: 69999\n", ""));
    project.write(
        "opless.yaml",
        project.read("opless.yaml")
            + "patches: [{target: {kind: App}, patch: {spec: {other: a}}}]\n",
    );
    let (place, _, message) = first_error(&project);
    assert_eq!((place.as_str(), message.as_str()), ("a.yaml:4", "`spec` needs the field `base`"));
}

#[test]
fn empty_means_everything_by_the_type_of_its_place() {
    let rule = "\n=== f.j2\nfrom: [{podSelector: {}}]\nports: {{ spec.peers }}\n=== mail.j2\n\
         from: a@example.com\nto: {{ spec.peers }}\n=== part.j2\nname: a\nselector:\n  \
         matchLabels: {{ spec.tls | default({}) }}\n";
    let harmless = format!(
        "  mail: {{{{ fragment('mail.j2') | yaml_text }}}}\n  selector:\n    \
         {{% if spec.tls %}}a{{% endif %}}\n{rule}"
    );
    assert_eq!(data(&harmless), json!({"mail": "from: a@example.com\nto: []\n"}));
    let policy =
        "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: a}\nspec:\n";
    for spec in [
        "  podSelector: {}\n  ingress: [{{ fragment('f.j2') }}]",
        "  podSelector: {}\n  ingress:\n    - <<: {{ fragment('f.j2') }}",
        "  podSelector: {{ fragment('part.j2').selector }}",
    ] {
        project(&format!("{policy}{spec}{rule}"))
            .opless(&["render"])
            .exits(2)
            .says("would mean everything");
    }
}
