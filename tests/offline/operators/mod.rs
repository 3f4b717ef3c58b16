//! What a pack needs to replace an operator that selects, shares and reports.

mod conditions;
mod config_text;
mod inner;
mod selecting;
mod sharing;
mod units;
mod unread;

use serde_json::json;

use crate::support::{Run, Scratch, find};

const PACK: &str = "apiVersion: opless.dev/v1\nkind: Pack\n";
const PROJECT: &str = "apiVersion: opless.dev/v1\nkind: Project\npacks: [packs]\n";
const TARGETS: &str = r#"declared.list("example.com/v1", "Target")"#;

const SCRAPER: &str = "name: scraper
kinds:
  - {group: example.com, kind: Scraper, versions: [v1], schema: any.yaml, templates: [config.j2]}
  - {group: example.com, kind: Target, versions: [v1], schema: any.yaml}
observes: [{apiVersion: v1, kind: Service, fields: [spec.clusterIP]}]
renders: [{apiVersion: v1, kind: ConfigMap}]
";

const APP: &str = "name: app
uses: [{name: scraper}]
kinds:
  - {group: example.com, kind: App, versions: [v1], schema: any.yaml, templates: [target.j2, map.j2]}
observes: [{apiVersion: v1, kind: Service, fields: [spec.clusterIP]}]
renders: [{apiVersion: example.com/v1, kind: Target}, {apiVersion: v1, kind: ConfigMap}]
";

const TARGET: &str =
    "apiVersion: example.com/v1\nkind: Target\nmetadata: {name: {{ metadata.name }}}\n";
const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ metadata.name }}}\n";

/// Waits for the address of the Service that has the resource's name.
const WAIT: &str = "{% do observed.get('v1', 'Service', metadata.name) %}\n";

/// A Scraper gives a ConfigMap with the names of the objects in `list`. An App gives a Target, and
/// a ConfigMap from another template.
fn project(list: &str, resources: &[String]) -> Scratch {
    let project = Scratch::new();
    let config = format!(
        "{{% set found = {list} %}}\n\
         {{% for it in found %}}{{% do report(it, 'scraped by ' ~ metadata.name) %}}{{% endfor %}}\n\
         {MAP}data:\n  found: {{{{ found | map(attribute='metadata.name') | join(',') }}}}\n"
    );
    project
        .write("opless.yaml", format!("{PROJECT}resources: [resources.yaml]\n"))
        .write("packs/scraper/pack.yaml", format!("{PACK}{SCRAPER}"))
        .write("packs/scraper/any.yaml", "type: object")
        .write("packs/scraper/config.j2", config)
        .write("packs/app/pack.yaml", format!("{PACK}{APP}"))
        .write("packs/app/any.yaml", "type: object")
        .write("packs/app/target.j2", TARGET)
        .write("packs/app/map.j2", MAP);
    declare(&project, resources);
    project
}

fn declare(project: &Scratch, resources: &[String]) {
    project.write("resources.yaml", resources.join("\n---\n"));
}

fn object(kind: &str, name: &str) -> String {
    json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name}}).to_string()
}

fn print(project: &Scratch) -> Run {
    project.opless(&["render", "-o", "-", "--allow-prune"])
}

/// The names that the Scraper `main` found.
fn found(run: Run) -> String {
    find(&run.success().objects(), "ConfigMap", "main")["data"]["found"].as_str().unwrap().into()
}
