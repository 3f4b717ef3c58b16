use serde_json::json;

use super::shows;
use crate::support::example;
use crate::support::integrations::edit;

#[test]
fn clusters_are_listed_for_a_matrix() {
    let fleet = example("fleet");
    edit(
        &fleet,
        "opless.yaml",
        "  dev-eu: {",
        "  dev-eu: {aliases: [in-cluster], context: kind, kubernetes: '1.33', ",
    );
    fleet.write("apps/broken.yaml", "kind: [");
    let list = |flags: &[&str]| fleet.opless(&[&["clusters", "--format", "json"], flags].concat());
    let wanted = json!([{
        "name": "dev-eu",
        "labels": {"env": "dev", "region": "eu", "opless.dev/cluster": "dev-eu"},
        "aliases": ["in-cluster"],
        "context": "kind",
        "kubernetes": "1.33",
        "layers": ["envs/dev.yaml"],
        "packs": {"app": "1.0.0"},
        "images": {"registry.example.com/cart": "2.1.0", "registry.example.com/shop": "1.5.0-rc.1"},
    }]);
    assert_eq!(list(&["--cluster", "in-cluster"]).success().json(), wanted);
    assert_eq!(list(&["--clusters", "pci"]).json().as_array().unwrap().len(), 3);
    list(&["--cluster", "dev-ue"]).exits(2).says("no cluster `dev-ue`");
    list(&["--clusters", "env=qa"]).exits(2).says("which no cluster has");
    shows(
        &example("webapp").opless(&["clusters"]).success().stdout,
        &["local    -       -       webapp\n"],
    );
}

#[test]
fn status_can_show_only_what_waits() {
    let fleet = example("fleet");
    fleet.opless(&["render"]).success();
    let gate = "{% if cluster == 'dev-us' and spec.files %}\n{{ wait('not yet') }}\n{% endif %}\n";
    fleet.write(
        "packs/app/config.yaml.j2",
        gate.to_owned() + &fleet.read("packs/app/config.yaml.j2"),
    );
    let text = fleet.opless(&["status", "--waiting"]).success().stdout;
    assert!(
        text.starts_with("App retail/shop in cluster dev-us: waiting\n├─ ConfigMap retail/shop"),
        "{text}"
    );
    assert_eq!(text.lines().count(), 5, "{text}");
    shows(&text, &["38 resources, 1 waiting"]);
    let summary = fleet.opless(&["status", "--summary", "--format", "json"]).success().json();
    assert_eq!(
        summary["clusters"]["dev-us"],
        json!({"resources": 4, "waiting": 1, "manifests": 20, "held": 1})
    );
    assert_eq!(summary["resources"], json!([]));
}

#[test]
fn explain_names_the_layer_of_a_value_a_patch_and_an_image() {
    let fleet = example("fleet");
    let explain =
        |object| fleet.opless(&["explain", object, "--cluster", "prod-ap-1"]).success().stdout;
    shows(&explain("Deployment/shop"), &["# image envs/prod.yaml:11 (layer envs/prod.yaml)"]);
    shows(&explain("App/shop"), &["# patch envs/prod.yaml:15 (layer envs/prod.yaml)"]);
    let scaler = explain("HorizontalPodAutoscaler/shop");
    shows(
        &scaler,
        &[
            "from value envs/prod.yaml:6 (layer envs/prod.yaml)",
            "value opless.yaml:29 (cluster prod-ap-1)",
        ],
    );
}
