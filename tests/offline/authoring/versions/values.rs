//! `valuesSchema`, `version` and `requires`.

use crate::support::Scratch;
use crate::support::integrations::{append, edit, sh};
use crate::support::published::*;

fn with_schema() -> Scratch {
    let project = project("app");
    pack(&project, "app", "1.0.0", "valuesSchema: values.schema.yaml\nvalues: {min: 1}");
    edit(
        &project,
        "app/parts/map.yaml.j2",
        "\"1.0.0\"",
        "\"{{ values.tag }} {{ values.min }}-{{ values.max }}\"",
    );
    let schema = "type: object\nrequired: [tag]\n\
         x-kubernetes-validations: [{rule: self.min <= self.max, message: too low}]\n\
         properties: {tag: {type: string}, min: {type: integer, minimum: 1}, max: {type: \
         integer, default: 3}}\n";
    project.write("app/values.schema.yaml", schema);
    project
}

#[test]
fn the_schema_judges_defaults_values_and_flags_together() {
    let project = with_schema();
    assert!(fails(&project, &["render"], "tag").contains("set it under `values.app`"));
    assert!(
        project.opless(&["render", "--set", "app.tag=1.10"]).success().stdout.contains("1.10 1-3")
    );
    append(&project, "opless.yaml", "values:\n  app: {tag: a, min: 5}\n");
    fails(&project, &["render"], "too low");
    assert!(project.opless(&["render", "--set", "app.max=9"]).success().stdout.contains("a 5-9"));
    edit(&project, "opless.yaml", "min: 5", "min: 0");
    assert!(
        fails(&project, &["render"], "`app.min` must be at least 1").contains("opless.yaml:5:")
    );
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

#[test]
fn a_value_that_one_version_has_renamed_removes_nothing() {
    let project = project("old/app");
    let release = |folder: &str, version: &str, values: &str, switch: &str| {
        pack(&project, "app", version, &format!("values: {values}"));
        let template = project.read("app/parts/map.yaml.j2");
        project.write(
            "app/parts/map.yaml.j2",
            format!("{{% if values.{switch} %}}\n{template}{{% endif %}}\n"),
        );
        sh(project.path(), &format!("rm -rf {folder} && mkdir {folder} && mv app {folder}"));
    };
    let render = |values: &str| {
        set_packs(&project, "old/app");
        let layers = "layers: [{path: next.yaml, clusters: opless.dev/cluster=dev}]";
        append(
            &project,
            "opless.yaml",
            &format!("clusters: {{dev: {{}}, prod: {{}}}}\n{layers}\nvalues: {{app: {values}}}\n"),
        );
        project.opless(&["render", "-o", "out"])
    };
    project.write("next.yaml", "{apiVersion: opless.dev/v1, kind: Project, packs: [new/app]}");
    project.write("keep.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: keep}}");
    let count = || {
        ["dev", "prod"]
            .iter()
            .filter(|it| {
                project.path().join(format!("out/{it}/default/configmap_web.yaml")).exists()
            })
            .count()
    };
    release("old", "1.0.0", "{lb: false}", "lb");
    release("new", "1.1.0", "{expose: false}", "expose");
    render("{lb: true, expose: true}").success().says("`app.lb` is not a value of version 1.1.0");
    render("{lb: true}").exits(2).says("ConfigMap default/web in dev");
    render("{expose: true}").exits(2).says("ConfigMap default/web in prod");
    assert_eq!(count(), 2);
}
