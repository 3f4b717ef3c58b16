//! A field that is set, and that no template can read.

use super::{MAP, object, print, project};
use crate::support::Scratch;
use crate::support::integrations::{edit, refuses};

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scrapers.example.com}
spec:
  group: example.com
  names: {kind: Scraper, plural: scrapers}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: string}
                mode: {type: string, default: fast}
                ports:
                  type: array
                  items: {type: object, properties: {name: {type: string}, tls: {type: boolean}}}
                flags: {type: object, properties: {a: {type: boolean}, b: {type: boolean}}}
";

/// A Scraper with `spec`, whose template has `line`.
fn reading(line: &str, spec: &str) -> Scratch {
    let scraper = object("Scraper", "main").replacen('{', &format!("{{spec: {spec}, "), 1);
    let project = project("[]", &[scraper]);
    project.write("packs/scraper/crd.yaml", CRD);
    project.write("packs/scraper/config.j2", format!("{MAP}data:\n  z: z\n  {line}\n"));
    edit(&project, "packs/scraper/pack.yaml", "any.yaml, templates", "crd.yaml, templates");
    project
}

#[test]
fn it_is_an_error_at_the_users_line_unless_the_kind_ignores_it() {
    let names = "a: {{ spec.ports | default([]) | map(attribute='name') | join }}";
    let project = reading(names, "{size: 90GB, mode: fast, ports: [{name: a, tls: true}]}");
    let run = refuses(print(&project), "`spec.size` would have no effect: the pack `scraper`");
    assert!(
        !run.says("`spec.ports[name=a].tls`")
            .says("resources.yaml:1")
            .stderr
            .contains("`spec.mode`")
    );
    project.opless(&["lint", "--strict"]).success();

    edit(
        &project,
        "packs/scraper/pack.yaml",
        "crd.yaml",
        "crd.yaml, ignored: [spec.size, spec.ports.tls]",
    );
    project.opless(&["render", "--strict"]).success();
    edit(&project, "packs/scraper/pack.yaml", "spec.size", "spec.szie");
    refuses(print(&project), "the schema has no field `spec.szie`").says("did you mean `size`?");
}

#[test]
fn every_way_to_read_a_field_counts() {
    for line in [
        "{% if false %}a: {{ spec.flags.a }}{% endif %}",
        "a: {{ spec | sha256 }}",
        "a: {{ resource | json_text }}",
        "a: {{ spec.flags | keys | join }}",
        "a: x{{ spec.flags | length }}",
        "a: x{{ 'a' in spec.flags }}",
        "a: x{{ spec.flags[metadata.name[1]] }}",
        "a: x{{ spec.flags is eq({}) }}",
        "a: {{ spec | omit('size') | yaml_text }}",
        "a: {{ {}| merge(spec.flags) | toml_text }}",
        "a: {% for name in spec.flags %}{{ name }}{% endfor %}",
        "a: x{% macro m(it) %}{{ it.a }}{% endmacro %}{{ m(spec.flags) }}",
        "a: x{% set ns = namespace(it=spec.flags) %}{{ ns.it.a }}",
        "a: x{% set text %}{{ spec.flags.a }}{% endset %}{{ text }}",
    ] {
        let run = print(&reading(line, "{flags: {a: true}}"));
        assert_eq!(run.code, 0, "{line}: {}", run.stderr);
    }
}

#[test]
fn a_lookup_of_another_pack_counts_too() {
    let project = reading("a: a", "{size: 90GB}");
    refuses(print(&project), "`spec.size` would have no effect");
    let size = r#"declared.get("example.com/v1", "Scraper", "main").spec.size"#;
    project.write("packs/app/map.j2", format!("{MAP}data: {{a: {{{{ {size} }}}}}}"));
    print(&project).success();
}
