//! The pages on Flux and kustomize, and completions, with the real programs.

use crate::support::integrations::*;
use crate::support::{Run, Scratch, find};
use serde_json::Value;

const SCRIPT: &str = "echo ${HOME} $$ $${X} $(date) on\n";
const OPT_OUT: &str = "In opless.yaml, if the Kustomization has postBuild";

fn sorted(mut objects: Vec<Value>) -> Vec<Value> {
    objects.sort_by_key(Value::to_string);
    objects
}

fn rendered(scratch: &Scratch, cluster: &str) -> Vec<Value> {
    sorted(scratch.opless(&["render", "-o", "-", "--cluster", cluster]).success().objects())
}

/// What Flux would apply, less its own labels.
fn flux(scratch: &Scratch, script: &str) -> Vec<Value> {
    let mut objects = sh(scratch.path(), script).objects();
    for metadata in objects.iter_mut().map(|object| object["metadata"].as_object_mut().unwrap()) {
        let labels = metadata["labels"].as_object_mut().unwrap();
        labels.retain(|key, _| !key.starts_with("kustomize.toolkit.fluxcd.io/"));
        if labels.is_empty() {
            metadata.remove("labels");
        }
    }
    sorted(objects)
}

fn flux_project() -> (Scratch, Page) {
    let scratch = project("");
    let page = Page::named("flux");
    append(&scratch, "opless.yaml", &page.yaml("In opless.yaml"));
    page.write(
        scratch.write("resources/script.json", config_map("script", SCRIPT)),
        &["sync.yaml"],
    );
    (scratch, page)
}

#[test]
#[ignore = "needs real programs"]
fn flux_builds_each_clusters_folder_unchanged() {
    let (scratch, page) = flux_project();
    edit(&scratch, "opless.yaml", "[observed.yaml]", "[observed.yaml, w1=w1.yaml]");
    scratch.write("resources/cart.yaml", webapp("cart", "opless.dev/cluster: w1"));
    scratch.write("w1.yaml", services(&[("cart", "203.0.113.8")]));
    let built = flux(&scratch, &page.script());
    assert_eq!(built, rendered(&scratch, "local"));
    assert_eq!(find(&built, "ConfigMap", "script")["data"]["text"], SCRIPT);
    let on_w1 = page.script().replace("rendered/local", "rendered/w1");
    assert_eq!(flux(&scratch, &on_w1), rendered(&scratch, "w1"));

    // A lost fact prunes nothing, and a deleted resource prunes its own once that is confirmed.
    assert_eq!(flux(scratch.write("observed.yaml", EMPTY_CLUSTER), &page.script()), built);
    scratch.write("resources/cart.yaml", "[]").opless(&["prune"]).success();
    assert_eq!(flux(&scratch, &on_w1), Vec::<Value>::new());
}

#[test]
#[ignore = "needs real programs"]
fn the_documented_setting_keeps_text_from_substitution() {
    let (scratch, page) = flux_project();
    append(&scratch, "sync.yaml", "  postBuild: {substitute: {HOME: /elsewhere}}\n");
    let text =
        || find(&flux(&scratch, &page.script()), "ConfigMap", "script")["data"]["text"].clone();
    assert_eq!(text(), "echo /elsewhere $ ${X} $(date) on\n");
    append(&scratch, "opless.yaml", &page.yaml(OPT_OUT));
    assert_eq!(text(), SCRIPT);
    assert_eq!(flux(&scratch, &page.script()), rendered(&scratch, "local"));
}

#[test]
#[ignore = "needs real programs"]
fn flux_fills_a_placeholder_as_it_was_checked() {
    let (scratch, page) = flux_project();
    append(
        &scratch,
        "sync.yaml",
        "  postBuild: {substitute: {DOMAIN: example.org, PORT: '8080'}}\n",
    );
    append(&scratch, "opless.yaml", "placeholders: {DOMAIN: example.com, PORT: 80}\n");
    scratch.opless(&["render"]).exits(2).says("`HOME`, which `placeholders` does not list");
    append(&scratch, "opless.yaml", &page.yaml(OPT_OUT));
    let spec = "{type: ExternalName, externalName: 'db.${DOMAIN}', ports: [{port: '${PORT}', \
         targetPort: '${TARGET:=81}'}]}";
    scratch.write(
        "resources/db.yaml",
        format!("{{apiVersion: v1, kind: Service, metadata: {{name: db}}, spec: {spec}}}"),
    );
    let built = flux(&scratch, &page.script());
    let spec = &find(&built, "Service", "db")["spec"];
    assert_eq!(spec["externalName"], "db.example.org");
    assert_eq!(spec["ports"][0], serde_json::json!({"port": 8080, "targetPort": 81}));
}

#[test]
#[ignore = "needs real programs"]
fn a_placeholder_passes_as_a_string_only_if_flux_leaves_it_one() {
    let values =
        r#"{PORT: "8080", QUOTED: '"8080"', LIST: "[a]", DATE: 2024-01-02, WORD: "on", EMPTY: ""}"#;
    let texts = [
        "${PORT}",
        "1.${PORT}",
        "v${PORT}",
        "${QUOTED}",
        "${LIST}",
        "${DATE}",
        "${WORD}",
        "${EMPTY:=5}",
        "${X:=0.5}",
        "${X:=off}",
        r#"${X:="off"}"#,
        "a: ${PORT}",
        "${PORT} #a",
        "${PORT}\n",
        "$${PORT}",
        "$$${PORT}",
        "a$$$$",
    ];
    let data: serde_json::Map<_, _> =
        texts.iter().zip('a'..).map(|(text, key)| (format!("k{key}"), (*text).into())).collect();
    let object = serde_json::json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "texts"},
        "data": data,
    });
    let (scratch, page) = flux_project();
    scratch.write("resources/texts.json", object.to_string());
    append(&scratch, "sync.yaml", &format!("  postBuild: {{substitute: {values}}}\n"));
    let built = flux(&scratch, &page.script());
    append(&scratch, "opless.yaml", &format!("placeholders: {values}\n"));
    let said = scratch.opless(&["check"]).exits(2).stderr;
    for (key, text) in &data {
        let value = &find(&built, "ConfigMap", "texts")["data"][key];
        assert_eq!(
            said.contains(&format!("`data.{key}`")),
            !value.is_string(),
            "{text} gives {value}\n{said}"
        );
    }
}

fn kustomization() -> (Scratch, Page) {
    let scratch = project("");
    let page = Page::named("kustomize");
    page.write(&scratch, &["kustomization.yaml", "function.yaml"]);
    forget(&scratch, ".");
    (scratch, page)
}

fn build(scratch: &Scratch, folder: &str) -> Run {
    Run::of(tool("kustomize", scratch.path()).args([
        "build",
        folder,
        "--enable-alpha-plugins",
        "--enable-exec",
    ]))
}

#[test]
#[ignore = "needs real programs"]
fn kustomize_gives_what_render_gives() {
    let (scratch, page) = kustomization();
    scratch
        .copy("examples/webapp/resources", "base")
        .write("base/kustomization.yaml", "resources: [shop.yaml]\n");
    for command in page.blocks("sh") {
        assert_eq!(
            sorted(sh(scratch.path(), &command).objects()),
            rendered(&scratch, "local"),
            "{command}"
        );
    }
    scratch.write("kustomization.yaml", "generators: [function.yaml]\n");
    append(&scratch, "function.yaml", "resources: [resources]\n");
    assert_eq!(sorted(build(&scratch, ".").success().objects()), rendered(&scratch, "local"));
}

#[test]
#[ignore = "needs real programs"]
fn kustomizes_own_features_work_around_the_function() {
    let inner = kustomization().0;
    let scratch = Scratch::new();
    append(
        &inner,
        "kustomization.yaml",
        "namespace: retail\nconfigMapGenerator: [{name: flags, literals: [a=b]}]\n",
    );
    edit(
        &inner,
        "resources/shop.yaml",
        "value: \"on\"",
        "valueFrom: {configMapKeyRef: {name: flags, key: a}}",
    );
    scratch.copy(inner.path(), "base");
    scratch.write(
        "prod/kustomization.yaml",
        "resources: [../base]\nreplicas: [{name: shop, count: 9}]\n",
    );
    let run = build(&scratch, "prod").success();
    let objects = run.objects();
    let map = &objects[0]["metadata"]["name"];
    let shop = &find(&objects, "Deployment", "shop")["spec"];
    assert!(
        map.as_str().unwrap().starts_with("flags-") && !run.stdout.contains("config.k"),
        "{run:?}"
    );
    assert_eq!(
        &shop["template"]["spec"]["containers"][0]["env"][1]["valueFrom"]["configMapKeyRef"]["name"],
        map
    );
    assert_eq!(shop["replicas"], 9);
}

#[test]
#[ignore = "needs real programs"]
fn kustomize_shows_waits_and_fails_on_errors() {
    let (scratch, _) = kustomization();
    build(scratch.write("observed.yaml", EMPTY_CLUSTER), ".")
        .exits(1)
        .says("no ledger says which manifests it had");
    record(&scratch, ".");
    let run = build(&scratch, ".").success().says("has no address yet");
    assert_eq!(run.objects().len(), 2);
    append(&scratch, "resources/shop.yaml", "  replicas: many\n");
    assert_eq!(build(&scratch, ".").exits(1).says("spec.replicas").stdout, "");
}

#[test]
#[ignore = "needs real programs"]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    for (words, expected) in [
        ("opless argocd ge", "generate"),
        ("opless diff --base-", "--base-cluster"),
        ("opless diff --format m", "markdown"),
    ] {
        let script = format!(
            "source <(opless completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _opless opless \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        assert_eq!(
            Run::of(tool("bash", scratch.path()).args(["-c", &script])).success().stdout.trim(),
            expected
        );
    }
}
