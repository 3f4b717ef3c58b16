//! What docs/flux.md says.

use serde_json::{Value, json};

use crate::harness::{Controllers, SyncObject, Tool, Way, side_by_side};
use crate::promises::{CONFIG_MAP, DEPLOYMENT, SERVICE, Shop};
use crate::support::integrations::{Page, append, config_map, document, edit, sh, shipped};
use crate::support::{Scratch, shop};

/// Adds the manual's block with this title to the Kustomization's spec.
fn add_to_spec(sync: &mut SyncObject, title: &str) {
    let Value::Object(block) = document(&Page::named("flux").yaml(title)) else { panic!() };
    sync.manifest["spec"].as_object_mut().unwrap().extend(block);
}

/// Keeps `sync` from being Ready during a wait.
fn add_health_check(sync: &mut SyncObject) {
    add_to_spec(sync, "In the Kustomization's spec");
    // A check that ran to its end would outlast the test.
    sync.manifest["spec"]["timeout"] = "1h".into();
}

#[derive(PartialEq)]
enum Check {
    OfHealth,
    OfDependency,
}

fn others_wait_for_the_notice_and_no_commit_does(controllers: &Controllers, check: Check) {
    let project = shop::project();
    append(&project, "opless.yaml", &Page::named("flux").yaml("In opless.yaml, to show waits"));
    edit(&project, "pack/main.yaml.j2", "the Service has no address", "${ADDRESS} is not known");
    project.write("later/map.yaml", config_map("later", ""));
    let case = if check == Check::OfHealth { "health" } else { "dependency" };
    let shop = Shop::publish(controllers, Way::Flux, case, project);
    shop.observe();
    let mut sync = shop.sync_object();
    sync.manifest["spec"]["postBuild"] = json!({"substitute": {"OTHER": "x"}});
    let mut later = shop.sync_object();
    later.manifest["metadata"]["name"] = format!("after-{case}").into();
    later.manifest["spec"]["path"] = "./later".into();
    if check == Check::OfHealth {
        add_health_check(&mut sync);
        later.manifest["spec"]["dependsOn"] = json!([{"name": shop.name}]);
    } else {
        add_to_spec(&mut later, "In the spec of a Kustomization that comes after shop");
        for dependency in later.manifest["spec"]["dependsOn"].as_array_mut().unwrap() {
            dependency["name"] = shop.name.as_str().into();
        }
    }
    later.apply();
    sync.apply();

    if check == Check::OfHealth {
        sync.await_error("opless-waiting-shop");
        later.await_error("is not ready");
    } else {
        sync.await_synced();
        later.await_error("according to readyExpr");
    }
    let notice = shop.get(CONFIG_MAP, "opless-waiting-shop");
    assert!(notice["data"]["waiting"].as_str().unwrap().contains("${ADDRESS} is not known"));
    assert!(shop.get(CONFIG_MAP, "later").is_null());

    shop.settle(&sync);
    later.await_synced();
    assert!(shop.get(CONFIG_MAP, "opless-waiting-shop").is_null());
    assert!(shop.get(DEPLOYMENT, "shop").is_object());
}

fn others_wait_if_all_waits(controllers: &Controllers) {
    let project = shop::project();
    edit(&project, "pack/pack.yaml", "service.yaml.j2, ", "");
    append(&project, "opless.yaml", "waitNotice: true\nsync: {tool: flux}\n");
    let shop = Shop::publish(controllers, Way::Flux, "alone", project);
    let mut sync = shop.sync_object();
    add_health_check(&mut sync);
    sync.apply();
    sync.await_error("opless-waiting-");
}

fn variables_are_replaced_and_a_secret_is_decrypted(controllers: &Controllers) {
    let page = Page::named("flux");
    let keys = Scratch::new();
    sh(keys.path(), "age-keygen -o key");
    let project = shop::project();
    let opt_out = page.yaml("In opless.yaml, if the Kustomization has postBuild");
    append(&project, "opless.yaml", &opt_out);
    append(&project, "opless.yaml", "namespace: retail\nplaceholders: {DOMAIN: example.com}\n");
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {key: hunter2}}";
    project
        .write("resources/url.json", config_map("url", "www.${DOMAIN}"))
        .write("resources/script.json", config_map("script", "cd ${HOME}"))
        .write("resources/escaped.json", config_map("escaped", "echo $${HOME} $$$$"))
        .write("secret.yaml", secret);
    let recipient = format!("AGE_RECIPIENT=$(age-keygen -y {:?})", keys.path().join("key"));
    sh(project.path(), &format!("{recipient}; {}", page.blocks("bash").concat()));

    let shop = Shop::publish(controllers, Way::Flux, "variables", project);
    shop.api.apply(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "sops-age", "namespace": "flux-system"},
        "stringData": {"age.agekey": keys.read("key")},
    }));
    let mut sync = shop.sync_object();
    add_to_spec(&mut sync, "In the Kustomization's spec, with the age key in the Secret sops-age");
    sync.manifest["spec"]["postBuild"] = json!({"substitute": {"DOMAIN": "eu.example.com"}});
    sync.apply();
    sync.await_synced();
    assert_eq!(shop.get(CONFIG_MAP, "url")["data"]["text"], "www.eu.example.com");
    assert_eq!(shop.get(CONFIG_MAP, "script")["data"]["text"], "cd ${HOME}");
    assert_eq!(shop.get(CONFIG_MAP, "escaped")["data"]["text"], "echo ${HOME} $$");
    assert_eq!(shop.get("v1 Secret", "db")["data"]["key"], "aHVudGVyMg==");
    shop.repo.opless(&["drift"], &[("local", &controllers.home)]).success();

    shop.repo.git("git rm -qr rendered; git commit -qm gone; git push -q $ORIGIN main");
    sync.await_error("path not found");
    assert!(shop.get(SERVICE, "shop").is_object());
}

/// Flux passes each built-in kind through its Go type, and so applies fields that no manifest has.
fn no_kind_has_drifted_after_a_sync(controllers: &Controllers) {
    let project = Scratch::new();
    let kinds = shipped("tests/controllers/bare_kinds.yaml");
    let seeds = shipped("tests/real/differential/seeds.yaml");
    shop::configure(&project, "namespace: retail");
    project
        .write("resources/kinds.yaml", kinds)
        .write("resources/seeds.yaml", seeds.replace("namespace: default", "namespace: retail"));
    let shop = Shop::publish(controllers, Way::Flux, "kinds", project);
    shop.sync().await_synced();
    shop.repo.opless(&["drift"], &[("local", &controllers.home)]).success();
}

#[test]
fn flux_does_what_its_page_says() {
    let controllers = &Controllers::start(Tool::Flux);
    side_by_side(&[
        ("health", &|| others_wait_for_the_notice_and_no_commit_does(controllers, Check::OfHealth)),
        ("dependency", &|| {
            others_wait_for_the_notice_and_no_commit_does(controllers, Check::OfDependency)
        }),
        ("alone", &|| others_wait_if_all_waits(controllers)),
        ("variables", &|| variables_are_replaced_and_a_secret_is_decrypted(controllers)),
        ("kinds", &|| no_kind_has_drifted_after_a_sync(controllers)),
    ]);
}
