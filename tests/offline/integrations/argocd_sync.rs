//! What Argo CD does around a plugin, and so asks of it.

use serde_json::{Value, json};

use super::argocd::{APP, SHOP, generate, holding, one, sidecar, two_clusters};
use crate::support::Scratch;
use crate::support::integrations::*;

#[test]
fn plugin_variables_count_as_parameters() {
    let checkout = two_clusters();
    let run = |variables: &[(&str, &str)]| sidecar(&checkout, "/spec/generate", variables);
    let cart = generate(&checkout, one("cluster", "w1")).success();
    let stated = one("cluster", "w1").to_string();
    assert_eq!(run(&[("ARGOCD_APP_PARAMETERS", "null"), ("ARGOCD_ENV_cluster", "w1")]), cart);
    assert_eq!(run(&[("ARGOCD_APP_PARAMETERS", &stated), ("ARGOCD_ENV_CLUSTER", "w1")]), cart);
    assert_eq!(
        names(&run(&[("ARGOCD_ENV_TEAM", "retail"), ("ARGOCD_ENV_ALLOW_EMPTY", "true")]).objects()),
        SHOP
    );
    for set in
        [("ARGOCD_ENV_set.webapp.runAsUser", "1000"), ("ARGOCD_ENV_set", "webapp.runAsUser=1000")]
    {
        let run = run(&[set, ("ARGOCD_ENV_observed", "observed.yaml, w1=w1.yaml")]).success();
        assert!(run.stdout.contains("runAsUser: 1000"), "{run:?}");
    }

    refuses(
        run(&[("ARGOCD_APP_PARAMETERS", &stated), ("ARGOCD_ENV_cluster", "local")]),
        "another value in `plugin.env`",
    );
    refuses(run(&[("ARGOCD_ENV_clustr", "w1")]), "did you mean `cluster`?");
    // Argo CD expands an unknown `$NAME` to nothing.
    refuses(run(&[("ARGOCD_ENV_cluster", "")]), "`cluster` is empty");
}

#[test]
fn each_source_of_an_application_has_a_notice_of_its_own() {
    let checkout = holding();
    let name = |variable: (&str, &str)| {
        names(&sidecar(&checkout, "/spec/generate", &[variable]).objects()).pop().unwrap()
    };
    let own = name(("ARGOCD_APP_SOURCE_TARGET_REVISION", "main"));
    assert!(own.starts_with("ConfigMap/opless-waiting-shop-"), "{own}");
    assert_eq!(name(("ARGOCD_APP_SOURCE_TARGET_REVISION", "v2")), own);
    for other in [
        ("ARGOCD_APP_SOURCE_REPO_URL", "https://git.example.com/other.git"),
        ("ARGOCD_APP_SOURCE_PATH", "shop"),
        ("ARGOCD_ENV_observed", "observed.yaml"),
    ] {
        assert!(
            name(other).starts_with("ConfigMap/opless-waiting-shop-") && name(other) != own,
            "{other:?}"
        );
    }
}

fn declare(checkout: &Scratch, name: &str, text: &str, annotations: Value) {
    let mut object = document(&config_map(name, text));
    object["metadata"]["annotations"] = annotations;
    checkout.write(format!("{APP}/resources/{name}.json"), object.to_string());
    record(checkout, APP);
}

#[test]
fn no_step_of_a_sync_waits_for_the_notice() {
    const WAVE: &str = "argocd.argoproj.io/sync-wave";
    const HOOK: &str = "argocd.argoproj.io/hook";
    for (annotations, wave, is_healthy) in [
        (json!({WAVE: "-1"}), Value::Null, false),
        (json!({WAVE: "5"}), json!("5"), false),
        (json!({HOOK: "PreSync", WAVE: "5"}), Value::Null, false),
        (json!({HOOK: "Sync", WAVE: "-1"}), Value::Null, false),
        (json!({HOOK: "Sync"}), Value::Null, true),
        (json!({HOOK: "PreSync, PostSync"}), Value::Null, true),
        (json!({"helm.sh/hook": "post-upgrade"}), Value::Null, true),
    ] {
        let checkout = holding();
        declare(&checkout, "step", "", annotations.clone());
        let notice = generate(&checkout, json!(null)).success().objects().pop().unwrap();
        let found =
            (&notice["metadata"]["annotations"][WAVE], notice["data"]["healthy"].is_string());
        assert_eq!(found, (&wave, is_healthy), "{annotations}");
    }
}

#[test]
fn a_large_object_is_warned_of_only_where_it_may_be_applied_client_side() {
    let checkout = project(APP);
    let large = "x".repeat(300_000);
    declare(&checkout, "large", &large, json!({}));
    generate(&checkout, one("strict", "true"))
        .success()
        .says("ConfigMap retail/large takes over 256 KiB");
    assert_eq!(checkout.opless(&["check", APP]).success().stderr, "");
    declare(
        &checkout,
        "large",
        &large,
        json!({"argocd.argoproj.io/sync-options": "Prune=false,ServerSideApply=true"}),
    );
    assert_eq!(generate(&checkout, json!(null)).success().stderr, "");

    for (file, pointer) in
        [("application", "/spec/syncPolicy"), ("applicationset", "/spec/template/spec/syncPolicy")]
    {
        let shipped = document(&shipped(&format!("deploy/argocd/{file}.yaml")));
        assert_eq!(
            shipped.pointer(pointer).unwrap()["syncOptions"],
            json!(["ServerSideApply=true"])
        );
    }
}
