//! Of an observed map, a snapshot keeps the keys that templates read.

use serde_json::{Value, json};

use super::observe;
use crate::support::{Scratch, find};

const PACK: &str = "\
apiVersion: opless.dev/v1
kind: Pack
name: app
kinds: [{group: example.com, kind: App, versions: [v1], schema: schema.yaml, templates: [a.yaml.j2]}]
observes: [{apiVersion: v1, kind: ConfigMap, fields: [data, metadata.annotations]}]
renders: [{apiVersion: v1, kind: ConfigMap}]
";

fn project(expression: &str) -> Scratch {
    let scratch = Scratch::new();
    let settings = "{apiVersion: opless.dev/v1, kind: Project, packs: [pack], \
                    resources: [app.yaml], observed: [observed.yaml]}";
    scratch
        .write("opless.yaml", settings)
        .write("pack/pack.yaml", PACK)
        .write("pack/schema.yaml", "{}")
        .write("app.yaml", "{apiVersion: example.com/v1, kind: App, metadata: {name: a}}");
    read(&scratch, expression);
    scratch
}

/// Makes the template give the value of `expression`.
fn read(scratch: &Scratch, expression: &str) {
    let template = "{% set db = observed.get('v1', 'ConfigMap', 'db') %}\n\
                    apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n\
                    data:\n  value: {{ (EXPRESSION) | string }}\n";
    scratch.write("pack/a.yaml.j2", template.replace("EXPRESSION", expression));
}

fn cluster() -> [Value; 2] {
    ["db", "other"].map(|name| {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": "default", "annotations": {"a.b/c": "note"}},
            "data": {"host": format!("{name}.example"), "port": "5432", "password": "hunter22"},
        })
    })
}

fn value(scratch: &Scratch) -> Value {
    let objects = scratch.opless(&["render", "--strict"]).success().objects();
    find(&objects, "ConfigMap", "a")["data"]["value"].clone()
}

const BY_PORT: &str = "observed.list('v1', 'ConfigMap', fields={'data.port': '5432'}) | length";

#[test]
fn a_key_that_no_template_reads_is_left_out() {
    for (expression, expected) in [
        ("db.data.host", "db.example"),
        ("db.data.user | default('unset')", "unset"),
        ("'host' in db.data", "true"),
        ("'set' if db.data else 'empty'", "set"),
        ("db.metadata.annotations['a.b/c']", "note"),
        ("observed.list('v1', 'ConfigMap') | map(attribute='data.port') | join", "54325432"),
        (BY_PORT, "2"),
        ("db.data | pick('host', 'user') | json_text", r#"{"host":"db.example"}"#),
        ("(db.data | omit('port')).host", "db.example"),
        ("(db.data | omit('port')).port | default('unset')", "unset"),
        ("({'host': 'a', 'user': 'b'} | merge(db.data)).host", "db.example"),
        ("(db.data | merge(metadata) | omit('port') | merge({'port': 1})).port", "1"),
    ] {
        for flags in [&[][..], &["--all"]] {
            let scratch = project(expression);
            observe(&scratch, &cluster(), flags).success();
            let snapshot = scratch.read("observed.yaml");
            assert!(!snapshot.contains("password"), "{expression}: {snapshot}");
            assert_eq!(value(&scratch), expected, "{expression}");
            scratch.opless(&["explain", ".", "ConfigMap/a"]).success();
            observe(&scratch, &cluster(), flags).success();
            assert_eq!(scratch.read("observed.yaml"), snapshot);
        }
    }
}

#[test]
fn to_list_or_count_the_keys_keeps_only_their_names() {
    for (expression, expected) in [
        ("db.data | keys | join(' ')", "host password port"),
        ("db.data | length", "3"),
        ("db.data != {}", "true"),
        ("{'a': 1} | merge(db.data) | keys | join(' ')", "a host password port"),
        ("db.data | omit('password') | json_text", r#"{"host":"db.example","port":"5432"}"#),
    ] {
        let scratch = project(expression);
        observe(&scratch, &cluster(), &[]).success();
        assert!(!scratch.read("observed.yaml").contains("hunter22"), "{expression}");
        assert_eq!(value(&scratch), expected, "{expression}");
        for more in
            ["db.data | values | join", "db.data | merge({}) | json_text", "db.data.password"]
        {
            read(&scratch, more);
            assert!(scratch.opless(&["status"]).stdout.contains("a.yaml.j2 waits"), "{more}");
        }
    }
}

#[test]
fn a_key_that_is_left_out_of_an_inner_map_does_not_pass_for_unset() {
    let scratch = project("db.data.inner.a");
    let mut live = cluster();
    live[0]["data"] = json!({"inner": {"a": "1", "b": "2"}});
    observe(&scratch, &live, &[]).success();
    assert_eq!(value(&scratch), "1");
    read(&scratch, "db.data.inner.b | default('unset')");
    assert!(scratch.opless(&["status"]).stdout.contains("a.yaml.j2 waits"));
}

#[test]
fn a_template_that_reads_more_waits_until_the_next_observe() {
    for (expression, expected) in [
        ("db.data.port | default('unset')", "5432"),
        ("db.data.user | default('unset')", "unset"),
        ("'port' in db.data", "true"),
        ("db.data | length", "3"),
        ("db.data | keys | join(' ')", "host password port"),
        ("db.data == {'host': 'db.example'}", "false"),
        ("'5432' in (db | json_text)", "true"),
        ("(db.data | pick('port')).port", "5432"),
        ("db.metadata.annotations['a.b/c'] | default('unset')", "note"),
        (BY_PORT, "2"),
    ] {
        let scratch = project("db.data.host");
        observe(&scratch, &cluster(), &["--all"]).success();
        read(&scratch, expression);
        let status = scratch.opless(&["status"]);
        assert!(status.stdout.contains("a.yaml.j2 waits"), "{expression}: {status:?}");
        observe(&scratch, &cluster(), &[]).success();
        assert_eq!(value(&scratch), expected, "{expression}");
    }
}

#[test]
fn a_map_that_is_read_whole_does_not_widen_what_other_objects_keep() {
    let scratch =
        project("db.data | values | length ~ observed.get('v1', 'ConfigMap', 'other').data.host");
    observe(&scratch, &cluster(), &["--all"]).success();
    assert_eq!(scratch.read("observed.yaml").matches("hunter22").count(), 1);
    assert_eq!(value(&scratch), "3other.example");
}

#[test]
fn a_snapshot_with_whole_maps_is_read_and_then_narrowed() {
    let scratch = project("db.data.port");
    let whole = json!({
        "apiVersion": "opless.dev/v1",
        "kind": "Snapshot",
        "fields": {"v1/ConfigMap": ["data", "metadata.annotations"]},
        "items": cluster(),
    });
    scratch.write("observed.yaml", whole.to_string());
    assert_eq!(value(&scratch), "5432");
    observe(&scratch, &cluster(), &[]).success();
    assert!(!scratch.read("observed.yaml").contains("hunter22"));
}
