//! The filters that write config files, beyond their examples in the manual.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;

use super::{MAP, found, object, print, project};
use crate::support::integrations::refuses;
use crate::support::{Run, Scratch, find};

fn give(expression: &str) -> Run {
    let project = project("[]", &[object("Scraper", "main")]);
    print(
        project.write(
            "packs/scraper/config.j2",
            format!("{MAP}data:\n  found: {{{{ {expression} }}}}"),
        ),
    )
}

fn unzipped(base64: &str) -> String {
    let mut text = String::new();
    let bytes = BASE64_STANDARD.decode(base64).unwrap();
    flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
    text
}

#[test]
fn toml_has_tables_lists_of_tables_and_quoted_keys() {
    let data = r#"{"z": 1.5, "a b": {"c": {"d": "x\"\n"}, "e": [1, {"f": true}]}, "n": none, "t": [{"u": []}, {}]}"#;
    assert_eq!(
        found(give(&format!("{data} | toml_text"))),
        "z = 1.5\n\n[\"a b\"]\ne = [1, {f = true}]\n\n[\"a b\".c]\nd = \"x\\\"\\n\"\n\n[[t]]\nu = []\n\n[[t]]\n"
    );
}

#[test]
fn no_value_can_change_the_structure_of_an_ini_file() {
    for (data, fault) in [
        (r#"{"a": "b\n[admin]"}"#, "a string of several lines"),
        (r#"{"a": "b\\ "}"#, "ends in a backslash"),
        (r#"{"a=b": 1}"#, "cannot be a key or a section"),
        (r#"{"a]": {"b": 1} }"#, "cannot be a key or a section"),
        (r#"{"a": {"b": {"c": 1} } }"#, "is a map, which INI cannot hold"),
        ("[1]", "takes a map"),
    ] {
        refuses(give(&format!("{data} | ini_text")), fault);
    }
}

#[test]
fn a_flag_is_replaced_with_its_value_and_may_repeat_within_one_list() {
    let own = r#"["serve", "--v", "2", "--peer=a", "--offset", "-1", "--quiet"]"#;
    let merged = format!(
        r#"{own} | merge_flags(["--peer=b", "--peer=c"], spec.none, {{"--v": 4, "--offset": ""}})"#
    );
    assert_eq!(
        found(give(&format!("{merged} | join(' ')"))),
        "serve --quiet --peer=b --peer=c --offset --v=4"
    );
}

#[test]
fn nothing_after_two_dashes_is_a_flag() {
    let own = r#"["--a", "1", "--", "run", "--b=3"]"#;
    let merged = format!(r#"{own} | merge_flags(["--b=2"]) | join(' ')"#);
    assert_eq!(found(give(&merged)), "--a 1 --b=2 -- run --b=3");
    assert_eq!(found(give(&format!("{own} | parse_flags | json_text"))), r#"{"--a":"1"}"#);
}

#[test]
fn a_large_prometheus_config_is_compressed() {
    let rule = |number| json!({"record": format!("series_{number}"), "expr": "up".repeat(200)});
    let object = |kind: &str, spec| {
        let metadata = json!({"name": "main"});
        json!({"apiVersion": "monitoring.coreos.com/v1", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let groups = json!({"groups": [{"name": "all", "rules": Vec::from_iter((0..600).map(rule))}]});
    let project = Scratch::new();
    project.write("a.json", object("Prometheus", json!({"ruleSelector": {}})).to_string());
    project.write("b.json", object("PrometheusRule", groups).to_string());
    let objects =
        project.opless(&["render", ".", "--packs", "builtin:prometheus"]).success().objects();
    let files = &find(&objects, "ConfigMap", "prometheus-main-rules")["binaryData"];
    assert!(unzipped(files["default_main.rules.yaml.gz"].as_str().unwrap()).contains("series_599"));

    let by_default = project.opless(&["render", "."]).success().objects();
    assert_eq!(by_default.len(), 2, "without the pack, both pass through to the operator");
}
