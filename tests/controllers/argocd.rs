//! What docs/argocd.md says, and what the shipped files do.

use opless_kubernetes::sync::{SYNC_WAVE, UNIT_LABEL};
use serde_json::{Value, json};

use crate::harness::{APPLICATION, Controllers, SyncObject, Tool, Way};
use crate::harness::{side_by_side, until_equal};
use crate::promises::{CONFIG_MAP, DEPLOYMENT, SERVICE, Shop};
use crate::support::integrations::{Page, append, config_map, document, edit, shipped};
use crate::support::{Scratch, shop};

const HOOK: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: after, namespace: retail, annotations: {argocd.argoproj.io/hook: PostSync}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}}
";
/// The name, the type, and the data that the type needs.
const SECRETS: [(&str, &str, &str); 8] = [
    ("plain", "Opaque", ""),
    ("own", "example.com/own", ""),
    ("login", "kubernetes.io/basic-auth", "password: YQ=="),
    ("pull", "kubernetes.io/dockerconfigjson", ".dockerconfigjson: eyJhdXRocyI6e319"),
    ("old-pull", "kubernetes.io/dockercfg", ".dockercfg: eyJhIjp7fX0="),
    ("ssh", "kubernetes.io/ssh-auth", "ssh-privatekey: YQ=="),
    ("tls", "kubernetes.io/tls", "tls.crt: YQ==, tls.key: YQ=="),
    ("token", "kubernetes.io/service-account-token", "token: YQ==, namespace: YQ=="),
];

fn in_wave_one(name: &str) -> String {
    let mut map = document(&config_map(name, ""));
    map["metadata"]["annotations"] = json!({SYNC_WAVE: "1"});
    map.to_string()
}

/// The names of the notices that an Application lists.
fn notices(sync: &SyncObject) -> Vec<String> {
    let status = sync.status();
    let names = status["resources"].as_array().into_iter().flatten();
    let names = names.filter_map(|it| it["name"].as_str());
    names.filter(|name| name.starts_with("opless-waiting-")).map(str::to_owned).collect()
}

fn syncs(sync: &SyncObject) -> usize {
    sync.status()["history"].as_array().map_or(0, Vec::len)
}

/// The Application has all that could come after the notice: a later wave, `PruneLast`, and
/// another source with a hook.
fn the_notice_takes_no_part_in_a_sync(controllers: &Controllers, way: Way) {
    let project = shop::project();
    append(&project, "opless.yaml", "waitNotice: true\n");
    project.write("resources/late.json", in_wave_one("late")).write("chart/hook.yaml", HOOK);
    let shop = Shop::publish(controllers, way, "notice", project);
    let mut sync = shop.sync_object();
    let spec = sync.manifest["spec"].as_object_mut().unwrap();
    let chart = json!({"repoURL": shop.repo.url, "targetRevision": "main", "path": "chart"});
    let sources = json!([spec.remove("source"), chart]);
    spec.insert("sources".to_owned(), sources);
    spec["syncPolicy"]["syncOptions"].as_array_mut().unwrap().push("PruneLast=true".into());
    sync.apply();
    sync.await_synced();
    let [notice] = &notices(&sync)[..] else { panic!("{}", sync.show()) };
    assert!(shop.get(CONFIG_MAP, notice).is_null() && shop.get(CONFIG_MAP, "late").is_object());
    shop.settle(&sync);
    assert_eq!((notices(&sync).len(), syncs(&sync)), (0, 2));

    // Only the snapshot loses the address. Argo CD's own check would hold up a Service with none.
    shop.repo.change("Lose a fact", |project| {
        let dump = shop::service("other", None).to_string();
        project.opless_with(&["observe", "--from", "-"], dump).success();
    });
    sync.await_synced();
    sync.await_comparison();
    assert_eq!((notices(&sync).len(), syncs(&sync)), (1, 2));

    // The pruned object is in a later wave than all that is rendered.
    shop.repo.change("Prune", |project| {
        project.write("resources/late.json", "[]").opless(&["prune", "--now"]).success();
    });
    sync.await_synced();
    assert!(shop.get(CONFIG_MAP, "late").is_null() && shop.get(DEPLOYMENT, "shop").is_object());
}

/// Makes a parent that has `child` in wave 0, and the ConfigMap `later` in wave 1.
fn add_parent<'a>(shop: &'a Shop, child: &SyncObject) -> SyncObject<'a> {
    shop.repo.change("Add a parent", |project| {
        project.write("parent/child.json", child.manifest.to_string());
        project.write("parent/later.json", in_wave_one("later").replace("retail", &shop.name));
    });
    let mut parent = SyncObject::named(shop.controllers, &format!("of-{}", shop.name), &shop.repo);
    parent.manifest["spec"]["source"]["path"] = "parent".into();
    parent.apply();
    parent
}

/// Asserts that the parent has looked at its child as it is now, and has not gone on.
#[track_caller]
fn assert_waiting(shop: &Shop, parent: &SyncObject) {
    // Each comparison lets a running sync take a step too.
    (0..3).for_each(|_| parent.await_comparison());
    let message = parent.status()["operationState"]["message"].to_string();
    assert!(message.contains("waiting for healthy state"), "{}", parent.show());
    assert!(shop.get(CONFIG_MAP, "later").is_null());
}

fn a_parent_waits_for_a_child_that_waits(controllers: &Controllers, way: Way) {
    let project = shop::project();
    append(&project, "opless.yaml", "waitNotice: true\n");
    let shop = Shop::publish(controllers, way, "child", project);
    let mut child = shop.sync_object();
    if way == Way::ArgoFolder {
        child.manifest["metadata"]["annotations"]["opless.dev/rendered"] = "true".into();
    }
    let parent = add_parent(&shop, &child);
    child.await_synced();
    assert_waiting(&shop, &parent);
    shop.settle(&child);
    parent.await_synced();
    assert!(shop.get(CONFIG_MAP, "later").is_object());
}

fn the_plugin_fails_with_the_reasons_if_all_waits(controllers: &Controllers) {
    let project = shop::project();
    edit(&project, "pack/pack.yaml", "service.yaml.j2, ", "");
    let shop = Shop::publish(controllers, Way::ArgoPlugin, "all-waits", project);
    let child = shop.sync_object();
    let parent = add_parent(&shop, &child);
    child.await_error("is not observed");
    assert_waiting(&shop, &parent);
}

/// `change` makes a child that is not held to the rules for what opless renders.
fn a_broken_child_holds_up_nothing(controllers: &Controllers, case: &str, change: fn(&mut Value)) {
    let shop = Shop::publish(controllers, Way::ArgoPlugin, case, shop::project());
    let mut child = shop.sync_object();
    child.manifest["spec"]["source"]["path"] = "nowhere".into();
    change(&mut child.manifest);
    add_parent(&shop, &child).await_synced();
    child.await_error("nowhere");
}

fn as_a_unit(child: &mut Value) {
    child["metadata"]["labels"] = json!({UNIT_LABEL: "shop"});
}

fn as_another_tools(child: &mut Value) {
    child["spec"]["source"].as_object_mut().unwrap().remove("plugin");
}

fn nothing_is_healed_while_the_plugin_fails(controllers: &Controllers) {
    let shop = Shop::publish(controllers, Way::ArgoPlugin, "failing", shop::project());
    let sync = shop.sync();
    shop.settle(&sync);
    shop.repo.checkout.write("resources/shop.yaml", config_map("other", ""));
    shop.repo.push("Lose the resource");
    sync.await_error("opless prune");
    shop.scale_by_hand();
    sync.await_comparison();
    sync.await_comparison();
    assert_eq!(
        (shop.replicas(), sync.status()["sync"]["status"].take()),
        (7.into(), "Unknown".into())
    );

    shop.repo.git("git revert --no-edit HEAD; git push -q $ORIGIN main");
    until_equal("the next good commit heals", 2, || shop.replicas());
}

/// One Secret of each type that a server has rules for, each with the Service's address.
fn secrets_of_each_type() -> String {
    let account = "annotations: {kubernetes.io/service-account.name: default}";
    let secret = |(name, secret_type, data): &(&str, &str, &str)| {
        format!(
            "---\n{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, {account}}}, \
             type: {secret_type}, data: {{url: {{{{ address | b64encode }}}}, {data}}}}}\n"
        )
    };
    SECRETS.iter().map(secret).collect()
}

fn held_secrets_stay_as_they_are(controllers: &Controllers) {
    let project = shop::project();
    append(&project, "pack/pack.yaml", "  - {apiVersion: v1, kind: Secret}\n");
    let end = "{% endif %}\n";
    let template = project.read("pack/main.yaml.j2");
    let start = template.strip_suffix(end).unwrap();
    project.write("pack/main.yaml.j2", [start, &secrets_of_each_type(), end].concat());
    let shop = Shop::publish(controllers, Way::ArgoPlugin, "secret", project);
    let sync = shop.sync();
    shop.settle(&sync);
    let each = |part: &str| {
        SECRETS.map(|(name, ..)| shop.get("v1 Secret", name).pointer(part).unwrap().clone())
    };
    let (uids, data) = (each("/metadata/uid"), each("/data"));

    shop.lose_address();
    shop.observe();
    sync.await_synced();
    shop.scale_by_hand();
    until_equal("all else is healed", 2, || shop.replicas());
    sync.await_synced();
    assert_eq!((&each("/metadata/uid"), &each("/data")), (&uids, &data));

    shop.regain_address();
    shop.settle(&sync);
    assert_eq!(each("/metadata/uid"), uids);
    assert!(each("/data/url").iter().all(|url| *url != data[0]["url"]));
}

fn parameters_and_variables_reach_the_plugin(controllers: &Controllers) {
    let project = Scratch::new();
    project.copy("examples/webapp", "");
    let shop = Shop::publish(controllers, Way::ArgoPlugin, "parameters", project);
    let mut sync = shop.sync_object();
    let mut block = document(&Page::named("argocd").yaml("In an Application's spec.source"));
    block["plugin"]["env"] = json!([{"name": "IMAGE", "value": "registry.example.com/shop:2"}]);
    sync.manifest["spec"]["source"]["plugin"] = block["plugin"].take();
    sync.apply();
    sync.await_synced();
    assert_eq!(shop.container()["image"], "registry.example.com/shop:2");
    assert!(shop.get(DEPLOYMENT, "shop")["spec"].to_string().contains(r#""runAsUser":1000"#));
}

fn objects_outlive_the_label_of_their_cluster(controllers: &Controllers) {
    let project = shop::project();
    append(&project, "opless.yaml", "cluster: in-cluster\n");
    let shop = Shop::publish(controllers, Way::ArgoPlugin, "set", project);
    let _controller = controllers.start_application_sets();
    let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "example.com/shop": "true"});
    shop.api.apply(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "in-cluster", "namespace": "argocd", "labels": labels},
        "stringData": {"name": "in-cluster", "server": "https://kubernetes.default.svc", "config": "{}"},
    }));
    let mut set = document(&shipped("deploy/argocd/applicationset.yaml"));
    let source = &mut set["spec"]["template"]["spec"]["source"];
    source["repoURL"] = shop.repo.url.as_str().into();
    source["path"] = ".".into();
    shop.api.apply(&set);
    SyncObject::named(controllers, "shop-in-cluster", &shop.repo).await_synced();

    let unlabel = json!({"metadata": {"labels": {"example.com/shop": null}}});
    shop.api.patch("v1 Secret", "argocd/in-cluster", &unlabel);
    let application = || shop.api.get(APPLICATION, "argocd/shop-in-cluster");
    until_equal("the Application goes", Value::Null, application);
    let service = shop.get(SERVICE, "shop");
    assert!(service.is_object() && service["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn argocd_does_what_its_page_says() {
    let controllers = &Controllers::start(Tool::ArgoCd);
    side_by_side(&[
        ("notice by plugin", &|| the_notice_takes_no_part_in_a_sync(controllers, Way::ArgoPlugin)),
        ("notice by folder", &|| the_notice_takes_no_part_in_a_sync(controllers, Way::ArgoFolder)),
        ("child by plugin", &|| {
            a_parent_waits_for_a_child_that_waits(controllers, Way::ArgoPlugin)
        }),
        ("child by folder", &|| {
            a_parent_waits_for_a_child_that_waits(controllers, Way::ArgoFolder)
        }),
        ("all waits", &|| the_plugin_fails_with_the_reasons_if_all_waits(controllers)),
        ("unit", &|| a_broken_child_holds_up_nothing(controllers, "unit", as_a_unit)),
        ("other", &|| a_broken_child_holds_up_nothing(controllers, "other", as_another_tools)),
        ("failing", &|| nothing_is_healed_while_the_plugin_fails(controllers)),
        ("secret", &|| held_secrets_stay_as_they_are(controllers)),
        ("parameters", &|| parameters_and_variables_reach_the_plugin(controllers)),
    ]);
    // A Secret for its own cluster makes Argo CD read that cluster again.
    side_by_side(&[("set", &|| objects_outlive_the_label_of_their_cluster(controllers))]);
}
