//! A mistake in a template is shown at its own line, for the resource that met it, with what to
//! write instead.

use super::{edit, starter};
use crate::support::{Run, Scratch};

/// Renders with `body` from line 5 of the Service's template.
fn render(project: &Scratch, body: &str) -> Run {
    let head = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n";
    project.write("templates/webapp/service.yaml.j2", format!("{head}{body}\n")).opless(&["render"])
}

/// Asserts of each body that its first error is at that line, and says that text.
#[track_caller]
fn assert_errors(cases: &[(&str, usize, &str)]) {
    let project = starter();
    for (body, line, text) in cases {
        let run = render(&project, body).exits(2).says(text);
        let place = run.stderr.lines().find(|line| line.contains("-->")).unwrap_or("");
        assert!(
            place.contains(&format!("templates/webapp/service.yaml.j2:{line}:")),
            "{body}: {run:?}"
        );
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn a_helm_habit_is_shown_the_opless_way() {
    assert_errors(&[
        ("  a: {{ .Values.x }}", 5, "write `spec.x` for a field"),
        ("  a: {{ $.Values.x }}", 5, "write `spec.x` for a field"),
        ("  a: {{ Values.x }}", 5, "write `spec.x` for a field"),
        ("  {% if .Values.x %}\n  {% endif %}", 5, "write `spec.x` for a field"),
        ("  a: {{ .Release.Name }}", 5, "write `metadata.name`"),
        ("  a: {{ .spec.image }}", 5, "no dot in front"),
        (
            "  a: 1\n  {{- if spec.image }}\n  b: 1\n  {{- end }}",
            6,
            "write `{% if spec.enabled %}`",
        ),
        ("  {% if spec.image %}\n  a: 1\n  {{- end }}", 7, "`{% endif %}`"),
        ("  {{- range .Values.x }}", 5, "write `{% for item in"),
        ("  a: {{ toYaml .Values.x }}", 5, "needs no quoting or indenting"),
        ("  {{ if .Values.x }}", 5, "write `{% if spec.enabled %}`"),
        ("  {{- with .Values.x }}", 5, "| optional"),
        ("  {{- include \"labels\" . | nindent 2 }}", 5, "fragment("),
        ("  {{- /* why */}}", 5, "`{# … #}`"),
        ("  {{- $name := 1 }}", 5, "{% set name = value %}"),
        ("  a: {{ $name }}", 5, "a variable has no `$`"),
        ("  {% if eq spec.port 1 %}{% endif %}", 5, "`a == b`"),
        ("  a: {{ spec.image | quote }}", 5, "a string stays a string"),
        ("  a: {{ spec.env | toYaml }}", 5, "inserts a map or list whole"),
        ("  a: {{ spec.env | nindent(4) }}", 5, "inserts a map or list whole"),
        ("  a: {{ spec.env | toYaml | nindent 4 }}", 5, "inserts a map or list whole"),
        ("  a:\n    {{- toYaml .Values.x | nindent 4 }}", 6, "needs no quoting or indenting"),
        ("  a: {{ spec.image | default \"a\" }}", 5, "go in parentheses"),
        ("  a: {{ spec.image | b64enc }}", 5, "`| b64encode`"),
        ("  a: {{ .Chart.Version }}", 5, "under `values` in pack.yaml"),
        ("  a: {{ .Files.Get \"a\" }}", 5, "as a block scalar"),
        ("  a: {{ .Capabilities.KubeVersion }}", 5, "make it a value of the pack"),
        ("  a: {{ spec.env | len }}", 5, "`| length`"),
        ("  a: {{ spec.image | trimSuffix(\"-\") }}", 5, "regex_replace"),
        ("  {% range spec.env %}", 5, "write `{% for item in"),
        ("  a: {{ spec.env | indent(4) }}", 5, "inserts a map or list whole"),
        ("  {{ spec.env[0] }}\n  a: 1", 5, "`<<: {{ x }}`"),
        ("  a: 1\n  {{ spec.env[0] }}", 6, "`<<: {{ x }}`"),
        ("  a: 1\n  {{ spec.env[0] }}\n  b: 1", 6, "`<<: {{ x }}`"),
        ("  a: {{ nil }}", 5, "write `none`"),
    ]);
}

#[test]
fn trimming_that_would_join_lines_of_yaml_is_refused() {
    // Unrefused, the first of these gives the one address `192.0.2.1 - 192.0.2.2`.
    assert_errors(&[
        (
            "  externalIPs:\n    - 192.0.2.1\n    {%- if true %}\n    - 192.0.2.2\n    {% endif %}",
            7,
            "removes a line break",
        ),
        ("  {% if true -%}\n  type: ClusterIP\n  {% endif %}", 5, "removes a line break"),
        ("  type: {{- spec.image }}", 5, "removes a line break"),
    ]);
    let harmless = "  {% macro name() -%}\n    ht\n    {%- if true %}\ntp{% endif %}\n  \
         {%- endmacro %}\n  {# a: {{- b }} #}\n  {% set port = 80 %}\n  \
         {%- set other = 81 %}\n  ports: [{name: {{ name() }}, port: {{ port }}}]";
    let project = starter();
    crate::support::integrations::forget(&project, ".");
    assert_eq!(
        render(&project, harmless).success().objects()[0]["spec"]["ports"][0]["name"],
        "http"
    );
}

#[test]
fn a_syntax_error_is_not_blamed_on_helm_text_elsewhere() {
    let project = starter();
    for elsewhere in ["{# {{ range .Values.x }} #}", "a: '{% raw %}{{ .Labels.pod }}{% endraw %}'"]
    {
        let run = render(&project, &format!("  {elsewhere}\n  {{% if %}}"))
            .exits(2)
            .says("service.yaml.j2:6:");
        assert!(!run.stderr.contains("Helm"), "{run:?}");
    }
}

#[test]
fn other_slips_say_what_to_write() {
    assert_errors(&[
        ("  {% for a in [] %}\n  {% if a %}\n  {% endif %}\n  a: 1", 5, "this `for` never ends"),
        ("  {% if true %}\n  {% else if false %}\n  {% endif %}", 6, "`{% elif … %}`"),
        ("  {% if true %}\n  {% end %}", 6, "`{% endif %}`"),
        ("  {% if true && false %}{% endif %}", 5, "`and`, `or` and `not`"),
        ("  a: {{ spec.image", 5, "close it with `}}`"),
        ("  {% for key, value in metadata %}{% endfor %}", 5, "map | items"),
        ("  a: {{ metadata.items() }}", 5, "values have no methods"),
        (
            "  a: {{ spec.image ~ [1] }}",
            5,
            "`~` joins strings, numbers and booleans, and this is a list",
        ),
        ("  a: {{ spec.image + 1 }}", 5, "`| string`"),
        ("  a: {{ spec.image | int }}", 5, "not a number"),
        ("  a: {{ \"1GB\" | quantity }}", 5, "is not a quantity"),
        ("  a: {{ \"9e99\" | quantity }}", 5, "is too large"),
        ("  a: {{ spec.image | shorten }}", 5, "lacks an argument"),
        ("  a: {{ spec.image | shorten(\"a\") }}", 5, "must be a whole number"),
        ("  a: {{ spec.image | lowr }}", 5, "did you mean `lower`"),
        ("  {% if false %}\n  a: {{ metdata.name }}\n  {% endif %}", 6, "did you mean `metadata`"),
        ("  {% if spec.imgae %}{% endif %}", 5, "did you mean `image`"),
        ("  a: {{ spec.podTemplate }}", 5, "`| optional`"),
        ("  a: x-{{ spec.env }}", 5, "cannot be part of a string"),
        ("  a: {{ fragment(\"label.yaml.j2\") }}", 5, "did you mean `labels.yaml.j2`"),
        ("  {% for a in [1, 2] %}\n  b{{ a }}: 1\n  {% endfor %}\n   c: 2", 8, "not valid YAML"),
    ]);
}

#[test]
fn an_error_in_a_loop_in_a_fragment_names_both_lines_and_the_resource() {
    let project = starter();
    project.write(
        "templates/webapp/ports.yaml.j2",
        "{% for variable in spec.env %}\n- port: 80\n  name: {{ variable.value | lower }}\n\
         {% endfor %}\n",
    );
    edit(&project, "resources/shop.yaml", "hello: world", "http");
    let other = "apiVersion: example.com/v1\nkind: WebApp\nmetadata: {name: blog, namespace: \
         news}\nspec: {image: a, env: [{name: A}]}\n";
    project.write("resources/blog.yaml", other);
    let run =
        render(&project, "  type: ClusterIP\n  ports: {{ fragment(\"ports.yaml.j2\") }}").exits(2);
    let places = [
        "templates/webapp/ports.yaml.j2:3:",
        "templates/webapp/service.yaml.j2:6:",
        "resources/blog.yaml:3:",
    ];
    let positions = places.map(|place| run.stderr.find(place));
    assert!(positions[0].is_some() && positions.is_sorted(), "{run:?}");
    assert!(
        run.stderr.contains("in WebApp news/blog") && !run.stderr.contains("retail/shop"),
        "{run:?}"
    );
}

#[test]
fn an_error_in_a_macro_an_include_or_an_each_has_its_own_line() {
    let project = starter();
    project.write(
        "templates/webapp/macros.j2",
        "{% macro name() %}\n{{ spec.nmae }}\n{% endmacro %}\n",
    );
    let run =
        render(&project, "  {% from \"macros.j2\" import name %}\n  a: {{ name() }}").exits(2);
    run.says("templates/webapp/macros.j2:2:").says("in WebApp retail/shop");
    project.write("templates/webapp/more.j2", "---\nkind: {{ spec.knid }}\n");
    render(&project, "  a: 1\n{% include \"more.j2\" %}")
        .exits(2)
        .says("templates/webapp/more.j2:2:")
        .says("service.yaml.j2:6:");
    edit(
        &project,
        "templates/webapp/pack.yaml",
        "- service.yaml.j2",
        "- {file: service.yaml.j2, each: spec.envs}",
    );
    render(&project, "  a: 1")
        .exits(2)
        .says("templates/webapp/pack.yaml:11:")
        .says("did you mean `env`");
}

#[test]
fn an_invalid_manifest_names_the_template_line_and_the_users_own() {
    let project = starter();
    let run = render(&project, "  ports:\n    - port: 80\n      name: {{ spec.image }}").exits(2);
    run.says("resources/shop.yaml:7:")
        .says("service.yaml.j2:7:")
        .says("rendered from WebApp retail/shop");
}
