//! `opless explain`.

use serde_json::{Value, json};

use super::{edit, starter};
use crate::support::{Scratch, find};

fn explained(project: &Scratch, object: &str) -> Value {
    project.opless(&["explain", ".", object, "--format", "json"]).success().json()
}

/// The origin of the field whose path ends in `end`, as the text form words it.
#[track_caller]
fn origin(explanation: &Value, end: &str) -> String {
    let mut fields = explanation["fields"].as_array().unwrap().iter();
    let field = fields
        .find(|field| field["path"].as_str().unwrap().ends_with(end))
        .expect("the field is explained");
    let words = [&field["origin"], &field["at"], &field["from"]["origin"], &field["from"]["at"]];
    words
        .iter()
        .filter_map(|word| word.as_str())
        .collect::<Vec<_>>()
        .join(" ")
        .replace("templates/webapp/", "")
}

#[test]
fn each_field_names_the_line_that_it_came_from() {
    let project = starter();
    let overlay =
        "  podTemplate:\n    spec:\n      hostname: till\n      securityContext: {runAsGroup: 7}\n";
    project.write("resources/shop.yaml", project.read("resources/shop.yaml") + overlay);
    let settings = "values:\n  webapp: {runAsUser: 1000}\npatches:\n  \
         - target: {kind: Deployment}\n    patch: {spec: {minReadySeconds: 5}}\n  \
         - target: {kind: WebApp}\n    patch: {spec: {replicas: 9}}\n";
    project.write("opless.yaml", project.read("opless.yaml") + settings);
    let deployment = explained(&project, "Deployment/shop");
    for (field, expected) in [
        ("containers[name=web].name", "template deployment.yaml.j2:19"),
        ("metadata.name", "template deployment.yaml.j2:6 resource resources/shop.yaml:4"),
        (
            "matchLabels[\"app.kubernetes.io/name\"]",
            "template labels.yaml.j2:2 resource resources/shop.yaml:4",
        ),
        (".image", "template deployment.yaml.j2:20 resource resources/shop.yaml:7"),
        (".containerPort", "template deployment.yaml.j2:23 default schema.yaml:12"),
        ("[name=PUBLIC_URL].value", "template deployment.yaml.j2:26 observed observed.yaml:10"),
        (".runAsUser", "template deployment.yaml.j2:17 value opless.yaml:8"),
        ("spec.replicas", "template deployment.yaml.j2:8 patch opless.yaml:13"),
        ("[name=GREETING].value", "resource resources/shop.yaml:9"),
        (".hostname", "overlay resources/shop.yaml:12"),
        (".runAsGroup", "overlay resources/shop.yaml:13"),
        ("spec.minReadySeconds", "patch opless.yaml:11"),
        ("labels[\"opless.dev/pack\"]", "opless"),
    ] {
        assert_eq!(origin(&deployment, field), expected, "{field}");
    }
    let lookup = &deployment["lookups"][0];
    assert_eq!(
        lookup["query"],
        json!({"apiVersion": "v1", "kind": "Service", "namespace": "retail", "name": "shop"})
    );
    assert_eq!(
        lookup["found"][0]["object"]["status"]["loadBalancer"]["ingress"][0]["ip"],
        "203.0.113.7"
    );
}

#[test]
fn the_text_is_the_manifest_with_comments() {
    let project = starter();
    edit(&project, "resources/shop.yaml", "\"hello: world\"", "\"one\\n# two\\n\\nthree\\n\"");
    let manifests = project.opless(&["render"]).success().objects();
    for name in ["Deployment/shop", "deployments/shop", "deployment.apps/retail/shop"] {
        assert_eq!(
            &project.opless(&["explain", name]).success().objects()[0],
            find(&manifests, "Deployment", "shop")
        );
    }
}

#[test]
fn a_fact_is_present_absent_or_not_observed() {
    let project = starter();
    let answer = || explained(&project, "WebApp/shop")["lookups"][0]["answer"].clone();
    assert_eq!(answer(), "present");
    edit(&project, "observed.yaml", "name: shop", "name: other");
    assert_eq!(answer(), "known absent");
    edit(&project, "observed.yaml", "kind: Service", "kind: Endpoints");
    assert_eq!(answer(), "not observed");
    let resource = explained(&project, "WebApp/shop");
    assert_eq!(resource["waits"][0]["template"], "deployment.yaml.j2");
    assert_eq!(
        resource["renders"],
        json!([{"object": "/Service/retail/shop", "cluster": "local"}])
    );
    project
        .opless(&["explain", "Deployment/shop"])
        .exits(2)
        .says("yet to come, since WebApp retail/shop waits");
}

#[test]
fn a_held_manifest_says_where_it_is_held_from() {
    let project = starter();
    project
        .write("opless.yaml", project.read("opless.yaml") + "output: out\n")
        .opless(&["render"])
        .success();
    edit(&project, "observed.yaml", "name: shop", "name: other");
    let deployment = explained(&project, "Deployment/shop");
    assert_eq!(deployment["held"], "the output folder");
    assert!(
        origin(&deployment, ".image").starts_with("held out/local/retail/deployment_shop.yaml:")
    );
}

#[test]
fn an_unclear_name_lists_what_it_could_mean() {
    let project = starter();
    let account = |namespace: &str, cluster: &str| {
        let metadata = json!({
            "name": "ci",
            "namespace": namespace,
            "annotations": {"opless.dev/cluster": cluster},
        });
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}).to_string()
    };
    project.write(
        "resources/ci.yaml",
        [account("a", "local"), account("b", "local"), account("b", "east")].join("\n---\n"),
    );
    project
        .opless(&["explain", "ServiceAccount/ci"])
        .exits(2)
        .says("ServiceAccount b/ci in cluster east");
    assert!(
        project
            .opless(&["explain", "ServiceAccount/a/ci"])
            .success()
            .stdout
            .contains("passes through")
    );
    assert!(
        project
            .opless(&["explain", "ServiceAccount/ci", "--cluster", "east"])
            .success()
            .stdout
            .contains("ci.yaml:5")
    );
    project.opless(&["explain", "Deploymnet/shop"]).exits(2).says("did you mean `Deployment/shop`");
    project.opless(&["explain", "shop"]).exits(2).says("is not KIND/NAME");
}

#[test]
fn no_secret_is_shown() {
    let project = starter();
    edit(
        &project,
        "templates/webapp/schema.yaml",
        "      env:\n",
        "      token: {type: string, format: password}\n      env:\n",
    );
    edit(&project, "templates/webapp/deployment.yaml.j2", "http://", "http://me:{{ spec.token }}@");
    edit(&project, "resources/shop.yaml", "spec:\n", "spec:\n  token: hunter2\n");
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: hunter2}, \
         data: {b: aHVudGVyMg==}}";
    project.write("resources/secret.yaml", secret);
    for object in ["Secret/db", "WebApp/shop", "Deployment/shop"] {
        for format in ["text", "json"] {
            let text = project.opless(&["explain", object, "--format", format]).success().stdout;
            assert!(
                text.contains("(hidden)")
                    && !text.contains("hunter2")
                    && !text.contains("aHVudGVy"),
                "{text}"
            );
        }
    }
}
