//! The examples in the reference pages, rendered.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::{Value, json};

use super::markdown::{blocks, page};
use crate::support::{self, Scratch};

const PACK: &str = "
apiVersion: opless.dev/v1
kind: Pack
name: examples
kinds: [{group: example.com, kind: WebApp, versions: [v1], schema: schema.yaml, templates: [result.yaml.j2]}]
observes:
  - {apiVersion: v1, kind: Node, fields: [status.addresses]}
  - {apiVersion: v1, kind: Service, fields: [status.loadBalancer.ingress]}
renders: [{apiVersion: example.com/v1, kind: Result}]
values: {runAsUser: 65532}
";

/// The filters that the page only names: each with an example, and what it gives.
const JINJA_FILTERS: &[[&str; 3]] = &[
    ["string", "80 | string", r#""80""#],
    ["lower", r#""TCP" | lower"#, r#""tcp""#],
    ["upper", r#""udp" | upper"#, r#""UDP""#],
    ["capitalize", r#""read ONLY" | capitalize"#, r#""Read only""#],
    ["title", r#""read only" | title"#, r#""Read Only""#],
    ["lines", r#""a\nb\n" | lines"#, r#"["a", "b"]"#],
    ["int", r#""8080" | int"#, "8080"],
    ["float", r#""0.5" | float"#, "0.5"],
    ["abs", "(-3) | abs", "3"],
    ["round", "(5 / 3) | round", "2"],
    ["length", "[4, 5] | length", "2"],
    ["min", "[4, 5] | min", "4"],
    ["max", "[4, 5] | max", "5"],
    ["sum", "[4, 5] | sum", "9"],
    ["list", "range(3) | list", "[0, 1, 2]"],
    ["reverse", "[1, 2] | reverse", "[2, 1]"],
    ["chain", "[1] | chain([2], [3])", "[1, 2, 3]"],
    ["zip", r#"["a", "b"] | zip([1, 2])"#, r#"[["a", 1], ["b", 2]]"#],
    ["batch", "[1, 2, 3] | batch(2)", "[[1, 2], [3]]"],
    ["reject", r#"["::1", "db"] | reject("ip")"#, r#"["db"]"#],
    ["rejectattr", r#"[{"tls": true}, {}] | rejectattr("tls")"#, "[{}]"],
    ["dictsort", r#"{"a": 2, "b": 1} | dictsort(by="value")"#, r#"[["b", 1], ["a", 2]]"#],
];

/// The tests that the page only names, in the same form.
const JINJA_TESTS: &[[&str; 3]] = &[
    ["undefined", "spec.missing is undefined", "true"],
    ["none", "none is none", "true"],
    ["true", "1 is true", "false"],
    ["false", "spec.missing is false", "false"],
    ["boolean", r#""true" is boolean"#, "false"],
    ["string", r#""80" is string"#, "true"],
    ["number", "0.5 is number", "true"],
    ["integer", "80 is integer", "true"],
    ["float", "80 is float", "false"],
    ["sequence", "[] is sequence", "true"],
    ["mapping", "{} is mapping", "true"],
    ["iterable", "range(2) is iterable", "true"],
    ["odd", "3 is odd", "true"],
    ["even", "3 is even", "false"],
    ["divisibleby", "9 is divisibleby(3)", "true"],
    ["eq", r#"[1, 2] | select("eq", 2)"#, "[2]"],
    ["ne", r#"[1, 2] | select("ne", 2)"#, "[1]"],
    ["lt", r#"[1, 2] | select("lt", 2)"#, "[1]"],
    ["le", r#"[1, 2] | select("le", 2)"#, "[1, 2]"],
    ["gt", r#"[1, 2] | select("gt", 1)"#, "[2]"],
    ["ge", r#"[1, 2] | select("ge", 1)"#, "[1, 2]"],
    ["lower", r#""tcp" is lower"#, "true"],
    ["upper", r#""tcp" is upper"#, "false"],
];

/// A project whose one manifest holds the value of `example.yaml.j2`, for the resource of
/// docs/templates.md.
fn bench() -> Scratch {
    let node = |name: &str, role: &str, ip: &str| {
        let addresses =
            json!([{"type": "Hostname", "address": name}, {"type": "InternalIP", "address": ip}]);
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"role": role}},
            "status": {"addresses": addresses},
        })
    };
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "shop", "namespace": "retail"},
    });
    let items = [
        node("a", "edge", "192.0.2.11"),
        node("b", "edge", "192.0.2.10"),
        node("c", "core", "192.0.2.9"),
        service,
    ];
    let bench = Scratch::new();
    bench
        .write(
            "opless.yaml",
            "{apiVersion: opless.dev/v1, kind: Project, packs: [pack], observed: [observed.json]}",
        )
        .write(
            "observed.json",
            json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string(),
        )
        .write("shop.yaml", blocks(&page("docs/templates.md"))[0].text())
        .write("pack/pack.yaml", PACK)
        .write("pack/schema.yaml", "{type: object, properties: {spec: {type: object}}}")
        .write(
            "pack/result.yaml.j2",
            "apiVersion: example.com/v1\nkind: Result\nmetadata: {name: it}\nvalue: {{ \
             (fragment(\"example.yaml.j2\") or none) | optional }}\n",
        );
    bench
}

/// The rows of the tables in `text`: the name, the example and what it gives.
fn rows(text: &str) -> Vec<[String; 3]> {
    let row = |line: &str| {
        let cells: Vec<&str> = line.trim_matches('|').split(" | ").map(str::trim).collect();
        let [name, _, example, gives] = cells[..] else {
            panic!("this row needs four cells: {line}")
        };
        let name = name[1..].split(['(', '`']).next().unwrap();
        [name, example, gives].map(|cell| cell.trim_matches('`').replace("\\|", "|"))
    };
    text.lines().filter(|line| line.starts_with("| `")).map(row).collect()
}

/// The rows in `text`, and the examples of what it only names.
fn examples(text: &str, named: &[[&str; 3]]) -> Vec<[String; 3]> {
    let mut examples = rows(text);
    for row @ [name, ..] in named {
        assert!(text.contains(&format!("`{name}`")), "docs/filters.md lacks `{name}`");
        examples.push(row.map(str::to_owned));
    }
    examples
}

#[test]
fn every_example_of_a_filter_or_test_gives_what_is_shown() {
    let rows = examples(&page("docs/filters.md"), &[JINJA_FILTERS, JINJA_TESTS].concat());
    let bench = bench();
    let template: String =
        rows.iter().map(|[_, example, _]| format!("- {{{{ {example} }}}}\n")).collect();
    let results = bench
        .write("pack/example.yaml.j2", template)
        .opless(&["render"])
        .success()
        .objects()
        .remove(0);
    assert_eq!(results["value"].as_array().unwrap().len(), rows.len());
    for (index, [name, example, gives]) in rows.iter().enumerate() {
        assert!(example.contains(name), "the example of `{name}` does not use it");
        assert_eq!(
            results["value"][index],
            serde_json::from_str::<Value>(gives).unwrap(),
            "{example}"
        );
    }
}

#[test]
fn every_filter_and_test_in_the_source_has_an_example() {
    let sources = support::files(support::repo().join("crates/engine/src/template/filters"));
    let source: String = sources.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let registered = |pattern: &str| -> BTreeSet<String> {
        let names = Regex::new(pattern).unwrap();
        names.captures_iter(&source).map(|found| found.extract::<1>().1[0].to_owned()).collect()
    };
    let documented = |text, named| -> BTreeSet<String> {
        examples(text, named).into_iter().map(|[name, ..]| name).collect()
    };
    let text = page("docs/filters.md");
    let (filters, tests) = text.split_once("\n## Tests").unwrap();
    assert_eq!(documented(filters, JINJA_FILTERS), registered(r#""(\w+)" => \w+::\w+"#));
    let own_tests = registered(r#"add_test\(\s*"(\w+)""#);
    assert!(
        own_tests.contains("ipv6") && own_tests.is_subset(&documented(tests, JINJA_TESTS)),
        "{own_tests:?}"
    );
}

#[test]
fn every_template_example_gives_what_is_shown() {
    let blocks = blocks(&page("docs/templates.md"));
    let bench = bench();
    let mut said = String::new();
    for (index, block) in blocks.iter().enumerate().filter(|(_, block)| block.language == "jinja") {
        bench.write(format!("pack/{}", block.file().unwrap_or("example.yaml.j2")), block.text());
        let run = bench.opless(&["render", "--allow-prune"]).success();
        if let Some(shown) = blocks.get(index + 1).filter(|next| next.language == "yaml") {
            assert_eq!(
                run.objects()[0]["value"],
                support::objects(&shown.text())[0],
                "{}",
                block.text()
            );
        }
        said += &run.stderr;
    }
    assert!(
        said.contains("waits: the Service has no address yet")
            && said.contains("only the first host"),
        "{said}"
    );
}

#[test]
fn every_helm_habit_in_the_table_is_an_error_with_help() {
    let text = page("docs/templates.md");
    let bench = bench();
    let table = text.split_once("## Coming from Helm").unwrap().1;
    let habits: Vec<&str> =
        table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert!(habits.len() > 10);
    for habit in habits {
        bench.write("pack/example.yaml.j2", format!("a: 1\nb: {}\n", habit.replace("\\|", "|")));
        bench.opless(&["render"]).exits(2).says("pack/example.yaml.j2:2:").says("= help:");
    }
}

#[test]
fn the_files_of_the_format_reference_make_a_project() {
    let blocks = blocks(&page("docs/formats.md"));
    let project = Scratch::new();
    let yaml: Vec<String> =
        blocks.iter().filter(|block| block.language == "yaml").map(|block| block.text()).collect();
    let facts = "{apiVersion: opless.dev/v1, kind: Snapshot}";
    let worker = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: {{ item }}}\nspec:\n  \
         selector: {matchLabels: {a: b}}\n  template: {metadata: {labels: {a: b}}, spec: \
         {containers: [{name: a, image: {{ values.image }}}]}}\n";
    let workers = |spec: &str| {
        format!(
            "{{apiVersion: example.com/v1, kind: Workers, metadata: {{name: a}}, spec: {spec}}}"
        )
    };
    project
        .write("opless.yaml", &yaml[0])
        .write("templates/queue/pack.yaml", &yaml[1])
        .write("templates/queue/schema.yaml", &yaml[2])
        .write("templates/queue/config.yaml.j2", "")
        .write("templates/queue/worker.yaml.j2", worker)
        .write("observed.yaml", facts)
        .write("dumps/east.json", facts)
        .write("resources/a.yaml", workers("{queues: [shop, mail]}"));
    project.opless(&["render"]).success();
    assert!(
        project
            .read("rendered/local/default/deployment_shop.yaml")
            .contains("priorityClassName: high")
    );
    project.write("resources/a.yaml", workers("{queues: [shop], min: 5}"));
    project.opless(&["render"]).exits(2).says("min must not exceed max");
}

#[test]
fn the_format_reference_names_every_key_of_a_project_and_a_pack() {
    let text = page("docs/formats.md");
    for format in ["Project", "Pack"] {
        let schema = Scratch::new().opless(&["schema", format]).success().json();
        for key in schema["properties"].as_object().unwrap().keys() {
            assert!(
                text.contains(&format!("`{key}`")),
                "docs/formats.md lacks `{key}` of a {format}"
            );
        }
    }
}
