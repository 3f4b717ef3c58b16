//! `opless fn`, fed as kustomize and kpt feed it; and completions.

use crate::support::integrations::*;
use crate::support::{Run, Scratch, find};
use serde_json::{Value, json};

/// The files of a kustomization, which has no ledger.
fn project() -> Scratch {
    let scratch = crate::support::integrations::project("");
    forget(&scratch, ".");
    scratch
}

fn config() -> Value {
    document(&Page::named("kustomize").yaml("function.yaml"))
}

fn call(scratch: &Scratch, args: &[&str], config: Value, items: &[Value]) -> Run {
    let list = json!({
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "functionConfig": config,
        "items": items,
    });
    scratch.opless_with(&[&["fn"], args].concat(), list.to_string())
}

fn items(run: Run) -> Vec<Value> {
    let list = document(&run.success().stdout);
    assert!(list["apiVersion"] == "config.kubernetes.io/v1" && list["kind"] == "ResourceList");
    list["items"].as_array().unwrap().clone()
}

fn with_bookkeeping(mut object: Value) -> Value {
    for key in [
        "config.k8s.io/id",
        "config.kubernetes.io/index",
        "internal.config.kubernetes.io/path",
        "kustomize.config.k8s.io/id",
    ] {
        object["metadata"]["annotations"][key] = "7".into();
    }
    object
}

fn shop(scratch: &Scratch) -> Value {
    with_bookkeeping(document(&scratch.read("resources/shop.yaml")))
}

#[test]
fn the_callers_annotations_reach_no_template() {
    let scratch = project();
    edit(
        &scratch,
        "templates/webapp/service.yaml.j2",
        "\nspec:",
        "\n  annotations: {{ metadata.annotations | optional }}\nspec:",
    );
    assert_eq!(
        items(call(&scratch, &[], config(), &[shop(&scratch)])),
        scratch.opless(&["render"]).success().objects()
    );
}

#[test]
fn other_items_go_back_with_the_callers_annotations() {
    let scratch = project();
    let plain = with_bookkeeping(document(&config_map("plain", "on")));
    let bare = with_bookkeeping(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "bare"}}),
    );
    let mut local = with_bookkeeping(json!({
        "apiVersion": "fn.example.com/v1",
        "kind": "Settings",
        "metadata": {"name": "local"},
    }));
    local["metadata"]["annotations"]["config.kubernetes.io/local-config"] = "true".into();
    let items = items(call(&scratch, &[], config(), &[plain.clone(), bare.clone(), local.clone()]));
    assert_eq!(items.len(), 3);
    assert_eq!(
        (find(&items, "ConfigMap", "plain"), find(&items, "Settings", "local")),
        (&plain, &local)
    );
    assert_eq!(
        find(&items, "ConfigMap", "bare")["metadata"]["annotations"],
        bare["metadata"]["annotations"]
    );
}

#[test]
fn as_a_generator_it_reads_the_configs_resources() {
    let scratch = project();
    let mut config = config();
    refuses(call(&scratch, &[], config.clone(), &[config.clone()]), "no Kubernetes objects");
    config["resources"] = json!(["resources"]);
    assert_eq!(
        items(call(&scratch, &[], config.clone(), &[config])),
        scratch.opless(&["render"]).objects()
    );
}

#[test]
fn a_wait_needs_a_ledger_and_is_a_result() {
    let scratch = project();
    scratch.write("observed.yaml", EMPTY_CLUSTER);
    refuses(call(&scratch, &[], config(), &[shop(&scratch)]), "no ledger says which");
    record(&scratch, ".");
    let run = call(&scratch, &[], config(), &[shop(&scratch)]).says("waits");
    let message = "WebApp retail/shop waits: the Service has no address yet";
    assert_eq!(document(&run.stdout)["results"], json!([{"severity": "info", "message": message}]));
    assert_eq!(names(&items(run)), ["NetworkPolicy/shop", "Service/shop"]);
}

#[test]
fn another_cluster_must_be_asked_for() {
    let scratch = project();
    let cart = [document(&webapp("cart", "opless.dev/cluster: w1"))];
    scratch.write("w1.yaml", services(&[("cart", "203.0.113.8")]));
    refuses(
        call(&scratch, &["--observed", "w1=w1.yaml"], config(), &cart),
        "the cluster local has no manifests",
    );
    assert_eq!(
        items(call(&scratch, &["--observed", "w1=w1.yaml", "--cluster", "w1"], config(), &cart))
            .len(),
        3
    );
}

#[test]
fn bad_input_prints_nothing() {
    let scratch = project();
    for input in ["", "[]", "kind: List\nitems: []", "kind: ResourceList\nitems: 3"] {
        refuses(scratch.opless_with(&["fn"], input), "not a ResourceList");
    }
    refuses(scratch.opless_with(&["fn"], "kind: [ResourceList"), "<stdin>");
    refuses(call(&scratch, &[], json!(null), &[]), "no `functionConfig`");
    refuses(call(&scratch, &[], document(&config_map("a", "b")), &[]), "not an opless Project");
    refuses(call(&scratch, &[], config(), &[json!(3)]), "where a Kubernetes object belongs");
    let mut shop = shop(&scratch);
    shop["spec"]["replicas"] = "two".into();
    refuses(call(&scratch, &[], config(), &[shop]), "spec.replicas");
}

#[test]
fn every_shell_gets_completions() {
    let scratch = Scratch::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = scratch.opless(&["completions", shell]).success().stdout;
        assert!(script.contains("allow-prune") && script.contains("argocd"), "{shell}");
    }
    refuses(scratch.opless(&["completions", "csh"]), "bash");
}
