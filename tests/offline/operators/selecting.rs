//! `selector=` and `namespaceSelector=`.

use serde_json::{Value, json};

use super::{found, print, project};
use crate::support::Scratch;
use crate::support::integrations::{append, edit, refuses};

const SELECT: &str = "list('v1', 'Service', selector=spec.s, namespaceSelector=spec.n)";

fn services() -> Vec<Value> {
    let service = |namespace: &str, name: &str, labels: Value| {
        let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
        let spec = json!({"ports": [{"port": 80}]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    };
    vec![
        service("default", "a", json!({"team": "web"})),
        service("default", "b", json!({"team": "db", "tier": "back"})),
        service("default", "c", json!({})),
        service("prod", "d", json!({"team": "web"})),
        service("test", "e", json!({"team": "db"})),
    ]
}

fn namespace(name: &str) -> Value {
    let metadata = json!({"name": name, "labels": {"env": name}});
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
}

fn scraper(spec: &str) -> String {
    format!("{{apiVersion: example.com/v1, kind: Scraper, metadata: {{name: main}}, spec: {spec}}}")
}

fn declaring(spec: &str, namespaces: &[&str]) -> Scratch {
    let objects = services().into_iter().chain(namespaces.iter().map(|name| namespace(name)));
    let resources: Vec<_> = objects.map(|it| it.to_string()).chain([scraper(spec)]).collect();
    project(&format!("declared.{SELECT}"), &resources)
}

fn observe(project: &Scratch, objects: Vec<Value>) {
    let kinds = "observes: [{apiVersion: v1, kind: Namespace}, ";
    edit(project, "packs/scraper/pack.yaml", "observes: [", kinds);
    append(project, "opless.yaml", "observed: [observed.yaml]\n");
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    project.opless_with(&["observe", "--from", "-"], dump.to_string()).success();
}

#[test]
fn selectors_mean_what_they_do_in_kubernetes_for_declared_and_observed_objects() {
    let all = ["default", "prod", "test"];
    for (spec, names) in [
        ("{}", ""),
        ("{s: {}}", "a,b,c"),
        ("{s: {}, n: {}}", "a,b,c,d,e"),
        ("{s: {matchLabels: {team: web}}, n: {}}", "a,d"),
        ("{s: {matchExpressions: [{key: team, operator: In, values: [web, db, web]}]}}", "a,b"),
        ("{s: {matchExpressions: [{key: team, operator: NotIn, values: [web]}]}}", "b,c"),
        ("{s: {matchExpressions: [{key: tier, operator: Exists}]}}", "b"),
        ("{s: {matchExpressions: [{key: team, operator: DoesNotExist}]}}", "c"),
        (
            "{s: {matchLabels: {team: db}, matchExpressions: [{key: team, operator: In, values: [web]}]}}",
            "",
        ),
        ("{s: {}, n: {matchLabels: {env: prod}}}", "d"),
        ("{s: {}, n: {matchExpressions: [{key: env, operator: NotIn, values: [default]}]}}", "d,e"),
    ] {
        // YAML may read a bare `n` as false.
        let spec = &spec.replace("n: ", "\"n\": ");
        assert_eq!(found(print(&declaring(spec, &all))), names, "{spec}");
        let observing = project(&format!("observed.{SELECT}"), &[scraper(spec)]);
        observe(&observing, services().into_iter().chain(all.map(namespace)).collect());
        assert_eq!(found(print(&observing)), names, "observed, {spec}");
    }
}

#[test]
fn the_labels_of_a_namespace_are_never_guessed() {
    let by_name = r#"{s: {}, "n": {matchLabels: {kubernetes.io/metadata.name: test}}}"#;
    assert_eq!(found(print(&declaring(by_name, &[]))), "e");
    let project = declaring(r#"{s: {}, "n": {matchLabels: {env: test}}}"#, &["default", "prod"]);
    refuses(print(&project), "the labels of the namespace `test` are not known");
    observe(&project, vec![namespace("test")]);
    assert_eq!(found(print(&project)), "e");
}

#[test]
fn a_selector_that_is_not_understood_is_an_error() {
    for (selector, fault) in [
        ("{team: web}", "only `matchLabels` and `matchExpressions`"),
        ("team=web", "only `matchLabels` and `matchExpressions`"),
        ("{matchLabels: {team: 1}}", "a map of strings"),
        ("{matchExpressions: [{key: a, operator: in, values: [b]}]}", "`operator` must be"),
        ("{matchExpressions: [{key: a, operator: NotIn}]}", "need a list of strings"),
        ("{matchExpressions: [{operator: Exists}]}", "needs a `key`"),
    ] {
        refuses(print(&declaring(&format!("{{s: {selector}}}"), &[])), fault);
    }
}
