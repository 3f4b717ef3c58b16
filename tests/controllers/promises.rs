//! What the loop promises under each tool, by folder and by plugin.

#[allow(dead_code)]
#[path = "../offline/authoring/markdown.rs"]
mod markdown;

use std::fs;

use serde_json::{Value, json};

use self::markdown::{Reader, page};
use crate::harness::{Api, Controllers, NO_ADDRESS, Repo, SyncObject, Tool, Way};
use crate::harness::{side_by_side, until, until_equal};
use crate::support::integrations::{append, edit, forget, record};
use crate::support::{Scratch, files, shop};

pub const DEPLOYMENT: &str = "apps/v1 Deployment";
pub const SERVICE: &str = "v1 Service";
pub const CONFIG_MAP: &str = "v1 ConfigMap";
const CLAIM: &str = "v1 PersistentVolumeClaim";
const JOB: &str = "batch/v1 Job";

/// Replaces a word, such as a namespace, in every file of `project`.
pub fn rename(project: &Scratch, old: &str, new: &str) {
    for file in files(project.path()) {
        project.write(&file, project.read(&file).replace(old, new));
    }
}

/// A published project in a namespace of its own. Its Deployment `shop` waits for the address of
/// its Service `shop`.
pub struct Shop<'a> {
    pub controllers: &'a Controllers,
    pub api: Api,
    pub way: Way,
    /// Of the repo, the namespace and the sync object.
    pub name: String,
    pub repo: Repo,
}

impl<'a> Shop<'a> {
    pub fn publish(controllers: &'a Controllers, way: Way, case: &str, project: Scratch) -> Self {
        let name = format!("{case}-{way:?}").to_lowercase();
        controllers.home.add_namespace(&name);
        append(&project, "opless.yaml", way.settings());
        rename(&project, "retail", &name);
        record(&project, ".");
        let repo = controllers.publish(&name, project);
        Shop { controllers, api: controllers.home.api, way, name, repo }
    }

    /// Not applied yet.
    pub fn sync_object(&self) -> SyncObject<'_> {
        let Shop { controllers, way, name, repo, .. } = self;
        SyncObject::new(controllers, *way, name, repo, "local", &controllers.home)
    }

    pub fn sync(&self) -> SyncObject<'_> {
        let sync = self.sync_object();
        sync.apply();
        sync
    }

    pub fn place(&self, name: &str) -> String {
        format!("{}/{name}", self.name)
    }

    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.api.get(kind, &self.place(name))
    }

    pub fn container(&self) -> Value {
        self.get(DEPLOYMENT, "shop")["spec"]["template"]["spec"]["containers"][0].clone()
    }

    /// One round of the observer's work.
    pub fn observe(&self) {
        self.repo.change("Observe", |_| {
            self.repo.opless(&["observe"], &[("local", &self.controllers.home)]).success();
        });
    }

    pub fn await_address(&self) -> Value {
        until("the Service has an address", || {
            let service = self.get(SERVICE, "shop");
            let address = service["status"]["loadBalancer"]["ingress"][0].get("ip");
            address.cloned().ok_or(service.to_string())
        })
    }

    /// Syncs, ends the wait, and syncs again.
    pub fn settle(&self, sync: &SyncObject) {
        self.await_address();
        self.observe();
        sync.await_synced();
    }

    pub fn lose_address(&self) {
        let refusal = json!({"metadata": {"annotations": {NO_ADDRESS: "true"}}});
        self.api.patch(SERVICE, &self.place("shop"), &refusal);
        let status = json!({"loadBalancer": {"ingress": null}});
        self.api.set_status(SERVICE, &self.place("shop"), &status);
    }

    pub fn regain_address(&self) -> Value {
        let patch = json!({"metadata": {"annotations": {NO_ADDRESS: null}}});
        self.api.patch(SERVICE, &self.place("shop"), &patch);
        self.await_address()
    }

    pub fn scale_by_hand(&self) {
        self.api.patch(DEPLOYMENT, &self.place("shop"), &json!({"spec": {"replicas": 7}}));
    }

    pub fn replicas(&self) -> Value {
        self.get(DEPLOYMENT, "shop")["spec"]["replicas"].take()
    }
}

fn a_hand_edit_is_healed_and_a_lapsed_fact_prunes_nothing(controllers: &Controllers, way: Way) {
    let shop = Shop::publish(controllers, way, "lapse", shop::project());
    let sync = shop.sync();
    let _observer = shop.repo.observer(&[("local", &controllers.home)]);
    let address = || shop.container()["env"][0]["value"].clone();
    let first = shop.await_address();
    until_equal("the address arrives", first.clone(), address);
    let uid = || shop.get(DEPLOYMENT, "shop")["metadata"]["uid"].take();
    let first_uid = uid();

    shop.lose_address();
    until("the hold is committed", || {
        shop.repo.pull();
        let status = shop.repo.checkout.opless(&["status"]).stdout;
        if status.contains("held from the ledger") { Ok(()) } else { Err(status) }
    });
    sync.await_synced();
    assert_eq!((uid(), address()), (first_uid.clone(), first));
    shop.scale_by_hand();
    until_equal("a held manifest is healed", 2, || shop.replicas());

    // The Service comes back with no annotation, and so gets another address.
    shop.api.delete(SERVICE, &shop.place("shop"));
    until_equal("the new address arrives", shop.await_address(), address);
    assert_eq!(uid(), first_uid);
}

fn a_claim_outlives_a_revert_and_its_sync_object(controllers: &Controllers, way: Way) {
    let project = shop::project();
    append(&project, "opless.yaml", &format!("sync: {{tool: {}}}\n", way.tool().key()));
    let shop = Shop::publish(controllers, way, "claim", project);
    let mut sync = shop.sync_object();
    if way != Way::Flux {
        sync.manifest["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
    }
    sync.apply();
    let add = |name: &str| {
        let metadata = json!({"name": name, "namespace": shop.name});
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let kind = "PersistentVolumeClaim";
        let claim = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec});
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        let text = format!("{claim}\n---\n{map}\n");
        shop.repo.change("Add a claim", |it| _ = it.write(format!("resources/{name}.yaml"), &text));
        sync.await_synced();
        assert!(shop.api.has(CONFIG_MAP, &shop.place(name)));
    };
    let only_the_claim_stays = |name: &str| {
        until_equal("the ConfigMap goes", Value::Null, || shop.get(CONFIG_MAP, name));
        let claim = shop.get(CLAIM, name);
        assert!(claim.is_object() && claim["metadata"]["deletionTimestamp"].is_null(), "{claim}");
    };
    add("reverted");
    shop.repo.git("git revert --no-edit HEAD; git push -q $ORIGIN main");
    sync.await_synced();
    only_the_claim_stays("reverted");
    add("orphan");
    sync.delete();
    only_the_claim_stays("orphan");
    only_the_claim_stays("reverted");
}

/// The project as the manual's recipe leaves it, before any sync.
fn migration_recipe() -> Scratch {
    let recipes = page("docs/recipes.md");
    let recipe = recipes.split("\n## ").find(|it| it.starts_with("Migrate before")).unwrap();
    let mut reader = Reader::default();
    reader.follow(recipe);
    let project = Scratch::new();
    project.copy(reader.scratch.path().join("app"), "");
    forget(&project, ".");
    for folder in [".git", "rendered"] {
        fs::remove_dir_all(project.path().join(folder)).unwrap();
    }
    fs::remove_file(project.path().join("observed.yaml")).unwrap();
    project
}

fn a_migration_runs_once_before_each_rollout(controllers: &Controllers, way: Way) {
    let shop = Shop::publish(controllers, way, "gate", migration_recipe());
    let mut sync = shop.sync_object();
    if way == Way::ArgoPlugin {
        let parameters = &mut sync.manifest["spec"]["source"]["plugin"]["parameters"];
        *parameters = json!([{"name": "strict", "string": "true"}]);
    }
    sync.apply();
    let _observer = shop.repo.observer(&[("local", &controllers.home)]);
    let image = |tag: &str| format!("registry.example.com/shop:{tag}");
    let running = || shop.container()["image"].take();
    let pin = |tag: &str| {
        shop.repo.change("Pin", |it| _ = it.opless(&["pin", "opless.yaml", &image(tag)]).success());
    };
    until_equal("the first rollout", image("1.4.2"), running);

    pin("fails");
    until("the migration fails", || {
        let jobs = shop.api.list(JOB, &shop.name);
        let has_failed = jobs.iter().any(|job| job["status"]["failed"].is_number());
        if has_failed { Ok(()) } else { Err(sync.show()) }
    });
    sync.await_synced();
    assert_eq!(running(), image("1.4.2"));

    pin("1.5.0");
    until_equal("the second rollout", image("1.5.0"), running);
    until_equal("the old Jobs go", 1, || shop.api.list(JOB, &shop.name).len());
    let completions =
        || shop.api.list_where("v1 Event", &shop.name, "fieldSelector=reason=Completed");
    until_equal("each migration has run once", 2, || completions().len());
}

fn promises_hold(controllers: &Controllers, way: Way) {
    side_by_side(&[
        ("lapse", &|| a_hand_edit_is_healed_and_a_lapsed_fact_prunes_nothing(controllers, way)),
        ("claim", &|| a_claim_outlives_a_revert_and_its_sync_object(controllers, way)),
        ("gate", &|| a_migration_runs_once_before_each_rollout(controllers, way)),
    ]);
}

#[test]
fn flux_keeps_the_promises() {
    promises_hold(&Controllers::start(Tool::Flux), Way::Flux);
}

#[test]
fn argocd_keeps_the_promises() {
    let controllers = Controllers::start(Tool::ArgoCd);
    promises_hold(&controllers, Way::ArgoPlugin);
    promises_hold(&controllers, Way::ArgoFolder);
}
