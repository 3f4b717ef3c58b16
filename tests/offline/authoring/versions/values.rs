//! `valuesSchema`, `version` and `requires`.

use crate::support::Scratch;
use crate::support::integrations::{append, edit};
use crate::support::published::*;

fn with_schema() -> Scratch {
    let project = project("app");
    pack(&project, "app", "1.0.0", "valuesSchema: values.schema.yaml\nvalues: {min: 1}");
    edit(&project, "app/parts/map.yaml.j2", "\"1.0.0\"", "\"{{ values.tag }} {{ values.min }}-{{ values.max }}\"");
    let schema = "type: object\nrequired: [tag]\nx-kubernetes-validations: [{rule: self.min <= self.max, message: too low}]\n\
        properties: {tag: {type: string}, min: {type: integer, minimum: 1}, max: {type: integer, default: 3}}\n";
    project.write("app/values.schema.yaml", schema);
    project
}

#[test]
fn the_schema_judges_defaults_values_and_flags_together() {
    let project = with_schema();
    assert!(fails(&project, &["render"], "tag").contains("set it under `values.app`"));
    assert!(project.opless(&["render", "--set", "app.tag=1.10"]).success().stdout.contains("1.10 1-3"));
    append(&project, "opless.yaml", "values:\n  app: {tag: a, min: 5}\n");
    fails(&project, &["render"], "too low");
    assert!(project.opless(&["render", "--set", "app.max=9"]).success().stdout.contains("a 5-9"));
    edit(&project, "opless.yaml", "min: 5", "min: 0");
    assert!(fails(&project, &["render"], "`app.min` must be at least 1").contains("opless.yaml:5:"));
    edit(&project, "opless.yaml", "min: 0", "mim: 2");
    fails(&project, &["render"], "`app.mim` is not a value of the pack");
}

#[test]
fn kinds_lists_the_values_of_the_schema_before_they_are_set() {
    let listing = with_schema().opless(&["kinds"]).success().stdout;
    let row = |value: &str| listing.lines().find(|line| line.contains(value)).unwrap();
    assert!(row("app.tag").contains("required") && row("app.min").contains('1'), "{listing}");
    assert!(row("app.max").contains('3') && !row("app.min").contains("required"), "{listing}");
}

#[test]
fn a_bad_key_of_the_pack_is_an_error_at_its_line() {
    let project = project("app");
    for (version, more, text) in [
        ("v1", "", "`v1` is not a version"),
        ("1.0.0", "requires: {opless: '>=99'}", "needs opless >=99"),
        ("1.0.0", "requires: {opless: soon}", "is not a range of versions"),
        ("1.0.0", "valuesSchema: absent.yaml", "cannot read app/absent.yaml"),
        ("1.0.0", "uses: [{name: base, ref: main}]", "needs either `oci` or `git`"),
    ] {
        pack(&project, "app", version, more);
        assert!(fails(&project, &["render"], text).contains("app/pack.yaml:"));
    }
    pack(&project, "app", "1.0.0", "requires: {opless: '>=0.1'}");
    assert_eq!(rendered_version(&project), "1.0.0");
}
