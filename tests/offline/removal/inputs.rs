//! An input that is broken is an error when it could remove something, and one that says "nothing" is not.

use super::*;
use crate::support::shop::snapshot;

/// The shop, and the App `cart` in `team/cart.yaml`.
fn with_team() -> Scratch {
    let project = in_folder("");
    replace(&project, "opless.yaml", "[resources]", "[resources, team]");
    project.write("team/cart.yaml", shop::app("cart", "{exposeOnly: true}")).opless(&["render"]).success();
    project
}

#[test]
fn a_broken_file_may_not_remove_what_it_declared() {
    let project = with_team();
    for text in
        ["", "\n", "---\n", "apiVersion: example.com/v1\n", "kind: App", "{\n", "404: Not Found", "<html>\n<body>\n"]
    {
        project.write("team/cart.yaml", text);
        project.opless(&["render"]).exits(2).says("team/cart.yaml");
    }
    for text in ["# Nothing yet.\n", "[]\n"] {
        project.write("team/cart.yaml", text);
        assert_eq!(printed(&project), ["Service/shop", "Deployment/shop"]);
    }
    project.write("team/cart.yaml", "").opless(&["render", "--allow-prune"]).success();
    assert_eq!(project.opless(&["render", "--strict"]).success().stderr, "");
}

#[test]
fn a_named_folder_or_a_submodule_without_objects_may_not_either() {
    let project = with_team();
    remove(&project, "team/cart.yaml");
    project.write("team/README.md", "Ours.");
    project.opless(&["render"]).exits(2).says("team holds no object, and Service retail/cart would be removed");

    remove(&project, "team/README.md");
    replace(&project, "opless.yaml", "[resources, team]", "[.]");
    assert_eq!(printed(&project), ["Service/shop", "Deployment/shop"]);
    project.write(".gitmodules", "[submodule \"team\"]\n\tpath = team\n");
    project.opless(&["render"]).exits(2).says("git submodule update");
}

#[test]
fn a_file_that_is_skipped_may_not_remove_what_it_still_names() {
    let project = with_team();
    std::fs::rename(project.path().join("team/cart.yaml"), project.path().join("team/cart.yaml.txt")).unwrap();
    project.write("team/none.yaml", "[]").opless(&["render"]).exits(2).says("team/cart.yaml.txt is not read, and");
    project.write("team/cart.yaml.txt", shop::app("other", "{}")).opless(&["render"]).success();
}

#[test]
fn an_encrypted_file_that_cannot_be_read_may_not_remove_its_secret() {
    const VALUE: &str = "ENC[AES256_GCM,data:eA==,type:str]";
    let secret = |kind: &str, name: &str| {
        format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\ndata:\n  a: {VALUE}\nsops:\n  mac: x\n")
    };
    let whole = format!("{{\n\t\"data\": \"{VALUE}\",\n\t\"sops\": {{\"mac\": \"x\"}}\n}}\n");
    let age = "-----BEGIN AGE ENCRYPTED FILE-----\neA==\n-----END AGE ENCRYPTED FILE-----\n".to_owned();
    let project = shop::project();
    project.write("resources/s.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}}");
    observe(&project, &[service("shop", Some(ADDRESS))], &[]);
    project.opless(&["render", "-o", "out"]).success();
    remove(&project, "resources/s.yaml");
    for (file, text) in [
        ("s.yaml", &whole),
        ("s.yaml", &age),
        ("s.yaml.enc", &secret("Secret", "s")),
        ("s.yaml.enc", &secret(VALUE, VALUE)),
        ("s.enc", &whole),
        ("s.yaml.age", &age),
    ] {
        let file = format!("resources/{file}");
        project.write(&file, text);
        for args in [&["render"][..], &["render", "-o", "out"], &["argocd", "generate"]] {
            project.opless(args).exits(2).says(&file).says("Secret default/s would be removed");
        }
        remove(&project, &file);
    }

    // Such a file stops nothing that it cannot hold.
    project.write("resources/t.yaml.enc", secret("Secret", "t")).write("resources/tls.key.age", &age);
    project.opless(&["render", "--strict", "-o", "out"]).success();
    project.write("resources/t.yaml.enc", &whole).write("resources/shop.yaml", shop::app("cart", "{exposeOnly: true}"));
    project.opless(&["render", "--strict", "-o", "out"]).success();
    assert!(!project.path().join("out/local/retail/service_shop.yaml").exists());
}

#[test]
fn an_empty_template_may_not_remove_what_it_gave() {
    let project = in_folder("");
    for text in ["", "{% set a = 1 %}\n"] {
        project
            .write("pack/main.yaml.j2", text)
            .opless(&["render"])
            .exits(2)
            .says("pack/main.yaml.j2 is empty or cut short");
    }
}

#[test]
fn with_nothing_to_remember_by_the_plugin_refuses_a_broken_file() {
    let project = shop::project();
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string()).write("resources/cart.yaml", "");
    generate(&project, "").exits(2).says("resources/cart.yaml is empty");
    assert_eq!(project.opless(&["render", "--strict"]).success().stderr, "");
}

#[test]
fn a_snapshot_that_is_cut_at_any_line_is_refused() {
    let project = shop::project();
    observe(&project, &[service("shop", Some(ADDRESS))], &[]);
    observe(&project, &synced(&project, None), &[]);
    let whole = project.read("observed.yaml");
    assert_eq!(snapshot(&project)["held"].as_array().unwrap().len(), 1);
    for (end, _) in whole.trim_end().match_indices('\n') {
        project.write("observed.yaml", &whole[..=end]).opless(&["render"]).exits(2);
    }
}

#[test]
fn an_unknown_kind_in_a_packs_group_may_not_replace_a_resource() {
    let project = in_folder("");
    project.write("resources/other.yaml", shop::app("other", "{}").replace("kind: App", "kind: Application"));
    project.opless(&["render"]).success();
    replace(&project, "resources/shop.yaml", "kind: App", "kind: Application");
    project.opless(&["render"]).exits(2).says("no pack expands Application retail/shop any more");
}

#[test]
fn fixtures_is_skipped_only_at_the_top() {
    let project = in_folder("");
    replace(&project, "opless.yaml", "[resources]", "[.]");
    for (folder, name) in [("", "case"), ("resources/", "seed")] {
        project.write(format!("{folder}fixtures/a.yaml"), shop::app(name, "{exposeOnly: true}"));
        project.write(format!("{folder}snapshots/a.txt"), "");
    }
    assert_eq!(printed(&project), ["Service/seed", "Service/shop", "Deployment/shop"]);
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
    let metadata = serde_json::json!({"name": "key", "namespace": "retail", "annotations": annotations});
    let secret =
        serde_json::json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"a": "Q0FOQVJZMQ=="}});
    let explained = |object| project.opless(&["explain", object]).success().stdout;
    project.write("observed.yaml", secret.to_string()).write("resources/key.yaml", secret.to_string());
    let texts = [explained("App/shop"), explained("Secret/key")];
    observe(&project, &[secret], &[]);
    for text in texts.into_iter().chain([project.read("observed.yaml")]) {
        assert!(text.contains("our-ca") && !text.contains("CANARY"), "{text}");
    }
}
