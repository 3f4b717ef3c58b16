//! Units under each tool: their order, and handovers that keep every object.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::{
    APPLICATION, Api, Controllers, KUSTOMIZATION, Repo, Site, SyncObject, Tool, Way,
};
use crate::harness::{side_by_side, until, until_equal};
use crate::promises::CONFIG_MAP;
use crate::support::Scratch;
use crate::support::cluster::Options;
use crate::support::integrations::{append, document, edit, shipped};
use crate::support::units::{self, HEAD, claim, crd, delete, map, namespace, rename, widget};

const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
const CLAIM: &str = "v1 PersistentVolumeClaim";

/// A published project with the units `base`, `cart` and `shop`, and its root.
struct Teams<'a> {
    controllers: &'a Controllers,
    api: Api,
    way: Way,
    /// Of the repo, the cluster, the namespace and the root.
    name: String,
    repo: Repo,
}

impl<'a> Teams<'a> {
    /// `more` may edit the project before its first commit.
    fn start(controllers: &'a Controllers, way: Way, case: &str, more: impl Fn(&Teams)) -> Self {
        let name = format!("{case}-{way:?}").to_lowercase();
        let project = Scratch::new();
        let settings =
            format!("{HEAD}cluster: {name}\nunits: [{{path: units/*}}]\n{}", way.settings());
        project
            .write("opless.yaml", settings)
            .write("root.yaml", map("default", &name))
            .write("units/base/namespace.yaml", namespace(&name))
            .write("units/cart/cart.yaml", map(&name, "cart"))
            .write("units/shop/shop.yaml", map(&name, "shop"))
            .write(
                "units/shop/data.yaml",
                claim(&name, "data").replace("\"spec\":{", "\"spec\":{\"storageClassName\":\"\","),
            );
        let repo = controllers.repository(&name, project);
        let teams = Teams { controllers, api: controllers.home.api, way, name, repo };
        more(&teams);
        teams.repo.checkout.opless(&["check", "--fix"]).exits(1);
        teams.repo.git("git init -q -b main");
        teams.repo.push("first");
        teams.root().apply();
        teams
    }

    fn sync_setting(&self) -> String {
        match self.way {
            Way::Flux => format!("sync: {{tool: flux, source: {}}}\n", self.name),
            _ => format!("sync: {{tool: argocd, repoURL: '{}', revision: main}}\n", self.repo.url),
        }
    }

    fn turn_sync_on(&self) {
        append(&self.repo.checkout, "opless.yaml", &self.sync_setting());
    }

    fn root(&self) -> SyncObject<'_> {
        let Teams { controllers, way, name, repo, .. } = self;
        SyncObject::new(controllers, *way, name, repo, name, &controllers.home)
    }

    fn child(&self, unit: &str) -> SyncObject<'_> {
        SyncObject::named(self.controllers, &format!("{}-{unit}", self.name), &self.repo)
    }

    fn get(&self, kind: &str, name: &str) -> Value {
        self.api.get(kind, &format!("{}/{name}", self.name))
    }

    fn uids(&self) -> BTreeMap<&'static str, Value> {
        let objects = [
            ("namespace", self.api.get("v1 Namespace", &self.name)),
            ("cart", self.get(CONFIG_MAP, "cart")),
            ("shop", self.get(CONFIG_MAP, "shop")),
            ("data", self.get(CLAIM, "data")),
        ];
        let uid = |live: Value| {
            let is_going = !live["metadata"]["deletionTimestamp"].is_null();
            if is_going { Value::Null } else { live["metadata"]["uid"].clone() }
        };
        objects.into_iter().map(|(name, live)| (name, uid(live))).collect()
    }

    fn await_all(&self) {
        until("every object", || {
            let uids = self.uids();
            if uids.values().any(Value::is_null) {
                Err(format!("{uids:?}\n{}", self.root().show()))
            } else {
                Ok(())
            }
        });
    }

    /// Stops the tool from syncing `sync`.
    fn pause(&self, sync: &SyncObject) {
        let live = sync.live();
        if live.is_null() {
            return;
        }
        let metadata =
            json!({"name": live["metadata"]["name"], "namespace": live["metadata"]["namespace"]});
        let mut part =
            json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata});
        match self.way {
            Way::Flux => part["spec"] = json!({"suspend": true}),
            _ => part["metadata"]["annotations"] = json!({SKIP_RECONCILE: "true"}),
        }
        self.api.apply_as("pause", &part);
    }

    /// Lets the tool go on with `sync`, which the root may delete at any moment.
    fn resume(&self, sync: &SyncObject) {
        let live = sync.live();
        if live.is_null() {
            return;
        }
        let annotations = json!({SKIP_RECONCILE: "false", "argocd.argoproj.io/refresh": "normal"});
        let patch = match self.way {
            Way::Flux => json!({"spec": {"suspend": false}}),
            _ => json!({"metadata": {"annotations": annotations}}),
        };
        self.api.patch_if_there(&Api::kind_of(&live), &Api::place_of(&live), &patch);
    }

    /// Runs `handover` until none of its moves waits.
    fn step(&self, number: usize) {
        let sites = [(self.name.as_str(), &self.controllers.home)];
        let run = until(&format!("step {number}"), || {
            let run = self.repo.opless(&["handover"], &sites);
            assert!(run.code < 2, "{run:?}");
            if run.code == 0 { Ok(run) } else { Err(format!("{run:?}")) }
        });
        assert!(run.stdout.contains(&format!("step {number} of 3")), "{run:?}");
    }

    /// Takes a change through its steps. `paused` sit out the move until `meanwhile` has ended.
    fn hand_over(&self, change: impl Fn(&Scratch), paused: &[SyncObject], meanwhile: impl Fn()) {
        let before = self.uids();
        change(&self.repo.checkout);
        self.step(1);
        self.repo.push("mark");
        self.root().await_synced();
        self.step(2);
        paused.iter().for_each(|sync| self.pause(sync));
        self.repo.push("move");
        meanwhile();
        paused.iter().for_each(|sync| self.resume(sync));
        self.step(3);
        self.repo.push("unmark");
        until_equal("the markers go", false, || units::is_marked(&self.get(CONFIG_MAP, "shop")));
        self.root().await_synced();
        assert_eq!(self.uids(), before);
    }

    fn await_owner(&self, owner: &SyncObject) {
        let wanted = owner.manifest["metadata"]["name"].as_str().unwrap();
        until_equal("the new owner", wanted, || {
            let metadata = &self.get(CONFIG_MAP, "shop")["metadata"];
            let by_argo = metadata["annotations"]["argocd.argoproj.io/tracking-id"].as_str();
            let name = by_argo.or(metadata["labels"]["kustomize.toolkit.fluxcd.io/name"].as_str());
            name.unwrap_or_default().split(':').next().unwrap().to_owned()
        });
    }

    fn await_gone(&self, sync: &SyncObject) {
        until("it goes", || if sync.live().is_null() { Ok(()) } else { Err(sync.show()) });
    }

    /// Creates the sync objects that the root is about to.
    fn create_children(&self) {
        let root = self.repo.checkout.opless(&["render", "-o", "-"]).success().objects();
        root.iter().filter(|it| units::is_sync_object(it)).for_each(|it| _ = self.api.apply(it));
    }
}

fn move_shop(project: &Scratch) {
    rename(project, "units/shop/shop.yaml", "units/cart/shop.yaml");
}

fn rename_cart(project: &Scratch) {
    rename(project, "units/cart", "units/basket");
}

fn handovers_with_the_old_side_first(controllers: &Controllers, way: Way) {
    let teams = Teams::start(controllers, way, "old", |_| {});
    teams.await_all();
    // The root creates the new side, so it is first by nature.
    teams.hand_over(|_| teams.turn_sync_on(), &[], || {});
    let shop = teams.child("shop");
    teams.hand_over(move_shop, &[teams.child("cart")], || shop.await_synced());
    teams.hand_over(rename_cart, &[teams.child("basket")], || {
        teams.await_gone(&teams.child("cart"))
    });
    let off = |project: &Scratch| edit(project, "opless.yaml", &teams.sync_setting(), "");
    teams.hand_over(off, &[teams.root()], || teams.child("basket").await_comparison());
    teams.await_owner(&teams.root());
}

fn handovers_with_the_new_side_first(controllers: &Controllers, way: Way) {
    let teams = Teams::start(controllers, way, "new", |_| {});
    teams.await_all();
    teams.hand_over(
        |_| teams.turn_sync_on(),
        &[teams.root()],
        || {
            teams.create_children();
            teams.await_owner(&teams.child("shop"));
        },
    );
    teams.hand_over(move_shop, &[teams.child("shop")], || teams.await_owner(&teams.child("cart")));
    let old = [teams.root(), teams.child("cart")];
    teams.hand_over(rename_cart, &old, || teams.await_owner(&teams.child("basket")));
    let off = |project: &Scratch| edit(project, "opless.yaml", &teams.sync_setting(), "");
    let children = ["base", "basket", "shop"].map(|unit| teams.child(unit));
    teams.hand_over(off, &children, || teams.await_owner(&teams.root()));
}

fn from_an_empty_cluster_to_a_deleted_unit(controllers: &Controllers, way: Way) {
    let teams = Teams::start(controllers, way, "life", |teams| {
        let group = format!("{}.example", teams.name);
        let metadata = json!({"name": "w", "namespace": teams.name});
        let checkout = &teams.repo.checkout;
        checkout
            .write("units/kinds/crd.json", crd(&group))
            .write("units/cart/w.json", widget(&group, metadata));
        teams.turn_sync_on();
    });
    let Teams { name, repo, api, .. } = &teams;
    teams.await_all();
    until_equal("the widget", false, || {
        teams.get(&format!("{name}.example/v1 Widget"), "w").is_null()
    });

    // It never gets a pod, since there is no such class.
    let stuck = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "stuck", "namespace": name},
        "spec": {
            "selector": {"matchLabels": {"a": "b"}},
            "progressDeadlineSeconds": 1,
            "template": {
                "metadata": {"labels": {"a": "b"}},
                "spec": {"containers": [{"name": "a", "image": "a:1"}], "priorityClassName": "none"},
            },
        },
    });
    repo.change("unhealthy", |it| _ = it.write("units/kinds/stuck.json", stuck.to_string()));
    until_equal("the unhealthy one", false, || teams.get("apps/v1 Deployment", "stuck").is_null());
    let fix = |value: &str| {
        repo.checkout.write(
            "units/cart/cart.yaml",
            map(name, "cart").replace(r#""1""#, &format!("{value:?}")),
        );
        repo.checkout.opless(&["check", "--fix", "--unit", "cart"]);
        repo.push("fix");
        until_equal("the fix", value, || teams.get(CONFIG_MAP, "cart")["data"]["a"].clone());
    };
    fix("passes an unhealthy unit");

    let broken = if way == Way::ArgoPlugin {
        "units/kinds/typo.yaml".to_owned()
    } else {
        format!("rendered/{name}/_units/kinds/kustomization.yaml")
    };
    repo.checkout.write(broken, "resources: [\nkind: [");
    repo.push("broken");
    teams.child("kinds").await_error("");
    until_equal("its failure", false, || teams.child("kinds").is_synced());
    fix("passes a broken unit");
    repo.git("git revert -n HEAD~1");

    let claim = teams.uids()["data"].clone();
    delete(&repo.checkout, "units/shop");
    repo.checkout.opless(&["prune", "--all"]).success();
    repo.push("no shop");
    teams.await_gone(&teams.child("shop"));
    until_equal("its ConfigMap goes", false, || api.has(CONFIG_MAP, &format!("{name}/shop")));
    assert_eq!(teams.uids()["data"], claim);
}

fn a_hub_syncs_another_cluster(controllers: &Controllers, way: Way, away: &Site) {
    let teams = Teams::start(controllers, way, "hub", |teams| {
        let remote = match way {
            Way::Flux => json!({"kubeConfig": {"secretRef": {"name": away.cluster.context()}}}),
            _ => json!({"destination": {"server": away.cluster.server_url()}}),
        };
        let name = &teams.name;
        let sync = teams.sync_setting().replace("}\n", &format!(", cluster: {name}}}\n"));
        let checkout = &teams.repo.checkout;
        append(
            checkout,
            "opless.yaml",
            &format!("{sync}clusters: {{{name}: {{}}, {name}-away: {remote}}}\n"),
        );
        edit(
            checkout,
            "opless.yaml",
            "units/*}",
            &format!("units/*, clusters: 'opless.dev/cluster={name}-away'}}"),
        );
    });
    until_equal("the other cluster", true, || {
        away.api.has(CONFIG_MAP, &format!("{}/shop", teams.name))
    });
    assert!(!teams.api.has("v1 Namespace", &teams.name));
    let kind = if way == Way::Flux { KUSTOMIZATION } else { APPLICATION };
    assert!(
        teams
            .api
            .list(kind, "")
            .iter()
            .any(|it| it["metadata"]["name"] == format!("{}-away-shop", teams.name))
    );
}

/// With the shipped ApplicationSet. A list stands in for the pull requests.
fn a_preview_comes_and_goes(controllers: &Controllers) {
    let teams = Teams::start(controllers, Way::ArgoPlugin, "preview", |teams| {
        let role =
            "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shop}}";
        teams.repo.checkout.write("units/shop/role.yaml", role);
        teams.turn_sync_on();
    });
    let Teams { name, repo, api, .. } = &teams;
    teams.await_all();
    teams.child("shop").await_synced();
    let role = || api.get("rbac.authorization.k8s.io/v1 ClusterRole", "shop")["metadata"].take();
    let before = (teams.uids(), role());

    let _controller = controllers.start_application_sets();
    let mut set = document(&shipped("deploy/argocd/preview.yaml"));
    set["spec"]["generators"] =
        json!([{"list": {"elements": [{"number": "7", "head_sha": repo.head()}]}}]);
    let source = &mut set["spec"]["template"]["spec"]["source"];
    source["repoURL"] = repo.url.as_str().into();
    let parameters = source["plugin"]["parameters"].as_array_mut().unwrap();
    parameters[0]["string"] = name.as_str().into();
    parameters[1]["string"] = "shop".into();
    // The others are for an image and a pack that this project lacks.
    parameters.truncate(3);
    api.apply(&set);
    SyncObject::named(controllers, "blog-pr-7", repo).await_synced();
    assert!(api.has(CONFIG_MAP, "blog-pr-7/shop") && !api.has(CONFIG_MAP, "blog-pr-7/cart"));

    set["spec"]["generators"][0]["list"]["elements"] = json!([]);
    api.apply(&set);
    until_equal("the preview goes", false, || api.has(APPLICATION, "argocd/blog-pr-7"));
    assert!(!api.has(CONFIG_MAP, "blog-pr-7/shop"));
    assert_eq!((teams.uids(), role()), before);
}

fn play(tool: Tool, ways: &[Way]) {
    let controllers = &Controllers::start_in(
        tool,
        Site::bare(Options { controllers: true, ..Options::default() }),
    );
    let away = &controllers.add_site();
    type Play = fn(&Controllers, Way);
    let plays: [(&str, Play); 3] = [
        ("old side first", handovers_with_the_old_side_first),
        ("new side first", handovers_with_the_new_side_first),
        ("life", from_an_empty_cluster_to_a_deleted_unit),
    ];
    let mut cases = Vec::<(String, Box<dyn Fn() + Sync>)>::new();
    for &way in ways {
        for (name, play) in plays {
            cases.push((format!("{name} {way:?}"), Box::new(move || play(controllers, way))));
        }
        cases.push((
            format!("hub {way:?}"),
            Box::new(move || a_hub_syncs_another_cluster(controllers, way, away)),
        ));
    }
    if tool == Tool::ArgoCd {
        cases.push(("preview".to_owned(), Box::new(|| a_preview_comes_and_goes(controllers))));
    }
    side_by_side(&Vec::from_iter(cases.iter().map(|(name, play)| (name.as_str(), &**play))));
}

#[test]
fn units_under_flux() {
    play(Tool::Flux, &[Way::Flux]);
}

#[test]
fn units_under_argo_cd() {
    play(Tool::ArgoCd, &[Way::ArgoFolder, Way::ArgoPlugin]);
}
