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

/// A project whose one manifest holds the value of `example.yaml.j2`, for the resource of docs/templates.md.
fn bench() -> Scratch {
    let node = |name: &str, role: &str, ip: &str| {
        let addresses = json!([{"type": "Hostname", "address": name}, {"type": "InternalIP", "address": ip}]);
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"role": role}}, "status": {"addresses": addresses}})
    };
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "shop", "namespace": "retail"}});
    let items =
        [node("a", "edge", "192.0.2.11"), node("b", "edge", "192.0.2.10"), node("c", "core", "192.0.2.9"), service];
    let bench = Scratch::new();
    bench
        .write("opless.yaml", "{apiVersion: opless.dev/v1, kind: Project, packs: [pack], observed: [observed.json]}")
        .write("observed.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
        .write("shop.yaml", blocks(&page("docs/templates.md"))[0].text())
        .write("pack/pack.yaml", PACK)
        .write("pack/schema.yaml", "{type: object, properties: {spec: {type: object}}}")
        .write(
            "pack/result.yaml.j2",
            "apiVersion: example.com/v1\nkind: Result\nmetadata: {name: it}\nvalue: {{ fragment(\"example.yaml.j2\") | optional }}\n",
        );
    bench
}

/// The rows of the tables in `text`: the name, the example and what it gives.
fn rows(text: &str) -> Vec<[String; 3]> {
    let row = |line: &str| {
        let cells: Vec<&str> = line.trim_matches('|').split(" | ").map(str::trim).collect();
        let [name, _, example, gives] = cells[..] else { panic!("this row needs four cells: {line}") };
        let name = name[1..].split(['(', '`']).next().unwrap();
        [name, example, gives].map(|cell| cell.trim_matches('`').replace("\\|", "|"))
    };
    text.lines().filter(|line| line.starts_with("| `")).map(row).collect()
}

#[test]
fn every_example_of_a_filter_or_test_gives_what_is_shown() {
    let (rows, bench) = (rows(&page("docs/filters.md")), bench());
    let template: String = rows.iter().map(|[_, example, _]| format!("- {{{{ {example} }}}}\n")).collect();
    let results = bench.write("pack/example.yaml.j2", template).opless(&["render"]).success().objects().remove(0);
    assert_eq!(results["value"].as_array().unwrap().len(), rows.len());
    for (index, [name, example, gives]) in rows.iter().enumerate() {
        assert!(example.contains(name), "the example of `{name}` does not use it");
        assert_eq!(results["value"][index], serde_json::from_str::<Value>(gives).unwrap(), "{example}");
    }
}

#[test]
fn every_filter_and_test_in_the_source_has_an_example() {
    let sources = support::files(support::repo().join("src/engine/template/filters"));
    let source: String = sources.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let registered = |pattern: &str| -> BTreeSet<String> {
        let names = Regex::new(pattern).unwrap();
        names.captures_iter(&source).map(|found| found.extract::<1>().1[0].to_owned()).collect()
    };
    let documented = |text| rows(text).into_iter().map(|[name, ..]| name).collect::<BTreeSet<_>>();
    let text = page("docs/filters.md");
    let (filters, tests) = text.split_once("\n## Tests").unwrap();
    assert_eq!(documented(filters), registered(r#""(\w+)" => \w+::\w+|add_filter\(\s*"(\w+)""#));
    let own_tests = registered(r#"add_test\(\s*"(\w+)""#);
    assert!(own_tests.contains("ipv6") && own_tests.is_subset(&documented(tests)), "{own_tests:?}");
}

#[test]
fn every_template_example_gives_what_is_shown() {
    let (blocks, bench, mut said) = (blocks(&page("docs/templates.md")), bench(), String::new());
    for (index, block) in blocks.iter().enumerate().filter(|(_, block)| block.language == "jinja") {
        bench.write(format!("pack/{}", block.file().unwrap_or("example.yaml.j2")), block.text());
        let run = bench.opless(&["render"]).success();
        if let Some(shown) = blocks.get(index + 1).filter(|next| next.language == "yaml") {
            assert_eq!(run.objects()[0]["value"], support::objects(&shown.text())[0], "{}", block.text());
        }
        said += &run.stderr;
    }
    assert!(said.contains("waits: the Service has no address yet") && said.contains("only the first host"), "{said}");
}

#[test]
fn every_helm_habit_in_the_table_is_an_error_with_help() {
    let (text, bench) = (page("docs/templates.md"), bench());
    let table = text.split_once("## Coming from Helm").unwrap().1;
    let habits: Vec<&str> = table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert!(habits.len() > 10);
    for habit in habits {
        bench.write("pack/example.yaml.j2", format!("a: 1\nb: {}\n", habit.replace("\\|", "|")));
        bench.opless(&["render"]).exits(2).says("pack/example.yaml.j2:2:").says("= help:");
    }
}

#[test]
fn the_files_of_the_format_reference_make_a_project() {
    let (blocks, project) = (blocks(&page("docs/formats.md")), Scratch::new());
    let yaml: Vec<String> = blocks.iter().filter(|block| block.language == "yaml").map(|block| block.text()).collect();
    let facts = "{apiVersion: opless.dev/v1, kind: Snapshot}";
    let worker = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: {{ item }}}\nspec:\n  selector: {matchLabels: {a: b}}\n  \
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: {{ values.image }}}]}}\n";
    let workers =
        |spec: &str| format!("{{apiVersion: example.com/v1, kind: Workers, metadata: {{name: a}}, spec: {spec}}}");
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
    assert!(project.read("rendered/local/default/deployment_shop.yaml").contains("priorityClassName: high"));
    project.write("resources/a.yaml", workers("{queues: [shop], min: 5}"));
    project.opless(&["render"]).exits(2).says("min must not exceed max");
}

#[test]
fn the_format_reference_names_every_key_of_a_project_and_a_pack() {
    let text = page("docs/formats.md");
    for format in ["Project", "Pack"] {
        let schema = Scratch::new().opless(&["schema", format]).success().json();
        for key in schema["properties"].as_object().unwrap().keys() {
            assert!(text.contains(&format!("`{key}`")), "docs/formats.md lacks `{key}` of a {format}");
        }
    }
}
