//! However an input goes missing, what it gave stays until `prune`.

use super::*;

const CART: &str = "Service retail/cart: App retail/cart is no longer declared";

/// The shop, and the App `cart` in `team/cart.yaml`.
fn with_team() -> Scratch {
    let project = in_folder("");
    edit(&project, "opless.yaml", "[resources]", "[resources, team]");
    project.write("team/none.yaml", "[]").write("team/cart.yaml", shop::app("cart", SWITCHED_OFF));
    project.opless(&["render"]).success();
    project
}

#[test]
fn a_file_that_is_emptied_or_commented_out_removes_nothing() {
    let project = with_team();
    let commented = project.read("team/cart.yaml").replace('\n', "\n# ");
    for text in ["", "---\n", "[]\n", &commented] {
        is_refused(project.write("team/cart.yaml", text), CART);
    }
}

#[test]
fn nor_does_one_that_is_renamed_or_no_longer_named() {
    let project = with_team();
    edit(&project, "opless.yaml", "[resources, team]", "[resources]");
    is_refused(&project, CART);
    edit(&project, "opless.yaml", "[resources]", "[resources, team]");
    sh(project.path(), "mv team/cart.yaml team/cart.yaml.bak");
    is_refused(&project, CART);
}

#[test]
fn nor_does_a_slip_in_a_name_or_a_kind() {
    for (right, slip) in [("name: cart", "name: crat"), ("kind: App", "kind: Application")] {
        let project = with_team();
        edit(&project, "team/cart.yaml", right, slip);
        is_refused(&project, CART);
    }
}

#[test]
fn nor_does_an_empty_template() {
    let project = in_folder("");
    for text in ["", "{% set a = 1 %}\n"] {
        project.write("pack/main.yaml.j2", text);
        is_refused(&project, "Deployment retail/shop: App retail/shop no longer renders it");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_that_prune_does_not_pass() {
    let project = with_team();
    for text in ["apiVersion: [\n", "kind: App\nspec: [\n"] {
        is_refused(project.write("team/cart.yaml", text), "team/cart.yaml");
        project.opless(&["prune", "--all"]).exits(2).says("team/cart.yaml");
    }
    assert!(project.read(LEDGER).contains("/Service/retail/cart"));
}

#[test]
fn a_snapshot_that_is_cut_at_any_line_or_deleted_is_refused() {
    let project = in_folder("");
    let whole = project.read("observed.yaml");
    for (end, _) in whole.trim_end().match_indices('\n') {
        project.write("observed.yaml", &whole[..=end]).opless(&["render"]).exits(2);
    }
    remove(&project, "observed.yaml");
    is_refused(&project, "observed.yaml");
}

#[test]
fn a_snapshot_may_be_missing_until_observe_has_written_it() {
    let project = shop::project();
    configure(&project, "");
    gives(&project, &["Service/shop"]);
}

#[test]
fn fixtures_is_skipped_only_at_the_top() {
    let project = in_folder("");
    edit(&project, "opless.yaml", "[resources]", "[.]");
    for (folder, name) in [("", "case"), ("resources/", "seed")] {
        project.write(format!("{folder}fixtures/a.yaml"), shop::app(name, "{exposeOnly: true}"));
        project.write(format!("{folder}snapshots/a.txt"), "");
    }
    assert_eq!(names(&rendered(&project)), ["Service/seed", "Service/shop", "Deployment/shop"]);
}

#[test]
fn no_copy_of_a_secret_gets_through_an_annotation() {
    let observes = "  - {apiVersion: v1, kind: Secret, fields: [metadata.annotations]}";
    let project = shop::project_reading(
        observes,
        r#"issuer: {{ observed.get("v1", "Secret", "key").metadata.annotations.issuer }}"#,
    );
    let annotations = serde_json::json!({
        "issuer": "our-ca",
        "kapp.k14s.io/original": r#"{"data": {"a": "CANARY"}}"#,
        "openshift.io/token-secret.value": "CANARY",
        "a.example/packed": "H4sICANARY",
        "a.example/as-yaml": "data:\n  a: CANARY",
        "a.example/plain": "it is CANARY1",
    });
    let metadata =
        serde_json::json!({"name": "key", "namespace": "retail", "annotations": annotations});
    let secret = serde_json::json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata,
        "data": {"a": "Q0FOQVJZMQ=="},
    });
    let explained = |object| project.opless(&["explain", object]).success().stdout;
    project
        .write("observed.yaml", secret.to_string())
        .write("resources/key.yaml", secret.to_string());
    let texts = [explained("App/shop"), explained("Secret/key")];
    observe(&project, &[secret], &[]);
    for text in texts.into_iter().chain([project.read("observed.yaml")]) {
        assert!(text.contains("our-ca") && !text.contains("CANARY"), "{text}");
    }
}
