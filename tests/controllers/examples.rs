//! Every example goes from nothing to a quiet cluster, with no person involved.
//!
//! They all share two clusters, and so the quiet minutes too.

use std::collections::BTreeMap;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Api, Chore, Controllers, Repo, Site, SyncObject, Tool, Way};
use crate::harness::{until, until_equal};
use crate::promises::{DEPLOYMENT, SERVICE, rename};
use crate::support::integrations::{Page, document, record, shipped};
use crate::support::{Scratch, built_in_packs, example, repo};

const QUIET: Duration = Duration::from_secs(120);
const GATEWAYS: &str = "kubeslice-system";

struct Example<'a> {
    repo: Repo,
    /// The clusters that are synced.
    synced: Vec<(&'static str, &'a Site)>,
    /// The clusters that its observer reads.
    observed: Vec<(&'static str, &'a Site)>,
}

struct Stage<'a> {
    controllers: &'a Controllers,
    way: Way,
    home: &'a Site,
    away: &'a Site,
}

impl<'a> Stage<'a> {
    /// Publishes `project` with no ledger and no snapshot, as if it had just been written.
    fn publish(
        &self,
        name: &str,
        project: Scratch,
        synced: &[(&'static str, &'a Site)],
        observed: &[(&'static str, &'a Site)],
    ) -> Example<'a> {
        fs::remove_dir_all(project.path().join("opless-ledger")).ok();
        let mut settings = document(&project.read("opless.yaml"));
        let settings = settings.as_object_mut().unwrap();
        settings.remove("output");
        if self.way != Way::ArgoPlugin {
            settings.insert("output".to_owned(), "rendered".into());
        }
        let snapshot = |(name, _): &(&str, _)| format!("{name}=observed/{name}.yaml");
        let mut snapshots: Vec<String> = observed.iter().map(snapshot).collect();
        snapshots.extend(project.path().join("cloud.json").exists().then(|| "cloud.json".into()));
        settings.insert("observed".to_owned(), snapshots.into());
        project.write("opless.yaml", serde_yaml::to_string(settings).unwrap());
        record(&project, ".");
        let repo = self.controllers.publish(name, project);
        Example { repo, synced: synced.to_vec(), observed: observed.to_vec() }
    }

    fn of_folder(&self, name: &str) -> Example<'a> {
        let Stage { home, away, .. } = *self;
        let local = [("local", home)];
        let project = example(name);
        if name != "tenant" {
            rename(&project, "retail", name);
        }
        if name.starts_with("chart-") || matches!(name, "composed" | "database" | "webapp") {
            home.add_namespace(name);
        }
        match name {
            "chart-upgrade" => {
                away.add_namespace(name);
                self.publish(name, project, &[("prod", home), ("dev", away)], &[])
            }
            "composed" => self.publish(name, project, &local, &[]),
            // The pack's example has the tenant `acme`, and the only cluster to play one.
            "kamaji" => {
                rename(&project, "acme", "globex");
                self.publish(name, project, &local, &local)
            }
            "fleet" => self.publish(name, project, &[("prod-eu-1", home), ("dev-us", away)], &[]),
            // It is a client of the servers that the pack's example runs in `home`.
            "kubeslice" => self.publish(name, project, &[("west", home)], &[("east", home)]),
            // The pack's example has a Prometheus of the same name in `home`.
            "monitored" => self.publish(name, project, &[("local", away)], &[]),
            _ => self.publish(name, project, &local, &local),
        }
    }

    fn of_pack(&self, pack: &str) -> Example<'a> {
        let Stage { home, away, .. } = *self;
        let local = [("local", home)];
        let project = Scratch::new();
        project.opless(&["new", ".", "--from-builtin", pack]).success();
        let name = &format!("pack-{pack}");
        let both = [("east", home), ("west", away)];
        match pack {
            "kamaji" => self.publish(name, project, &[local[0], ("acme.tenants", away)], &local),
            "kubeslice" => self.publish(name, project, &both, &both),
            "powervs" => {
                let mut cloud = document(&shipped("templates/powervs/example-observed.yaml"));
                cloud["covers"].as_array_mut().unwrap().retain(|it| it["kind"] == "Workspace");
                project.write("cloud.json", cloud.to_string());
                self.publish(name, project, &local, &local)
            }
            _ => self.publish(name, project, &local, &[]),
        }
    }

    /// The manual's slice, whose ports are not pinned.
    fn of_manual(&self) -> Example<'a> {
        let project = Scratch::new();
        Page::named("packs/kubeslice").write(&project, &["opless.yaml", "slice.yaml"]);
        for (old, new) in [("name: red", "name: blue"), ("10.1.", "10.2."), ("shop", "market")] {
            rename(&project, old, new);
        }
        let both = [("east", self.home), ("west", self.away)];
        self.publish("slice", project, &both, &both)
    }

    fn publish_all(&self) -> Vec<Example<'a>> {
        let folders = fs::read_dir(repo().join("examples")).unwrap().flatten();
        let mut all: Vec<Example> =
            folders.map(|it| self.of_folder(it.file_name().to_str().unwrap())).collect();
        all.extend(built_in_packs().iter().map(|pack| self.of_pack(pack)));
        all.push(self.of_manual());
        all
    }
}

/// What the packs' pages ask a cluster to have.
fn add_prerequisites(site: &Site) {
    for namespace in [GATEWAYS, "shop", "market", "tenants", "edge", "monitoring"] {
        site.add_namespace(namespace);
    }
    let object = |kind: &str, name: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": GATEWAYS}});
    for account in ["vpn-gateway-server", "vpn-gateway-client", "slice-router"] {
        site.api.apply(&object("ServiceAccount", account));
    }
    let mut dns = object("Service", "kubeslice-dns");
    dns["spec"] = json!({"ports": [{"port": 53}]});
    site.api.apply(&dns);
    site.api.apply(&json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "gateway", "labels": {"kubeslice.io/node-type": "gateway"}},
    }));
    let addresses = json!({"addresses": [{"type": "ExternalIP", "address": "192.0.2.10"}]});
    site.api.set_status("v1 Node", "gateway", &addresses);
    // An API server on loopback does not publish its own address.
    site.api.apply(&json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {
            "name": "api-server",
            "namespace": "default",
            "labels": {"kubernetes.io/service-name": "kubernetes"},
        },
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["192.0.2.1"]}],
        "ports": [{"port": 6443}],
    }));
}

/// Stands in for cert-manager: each Certificate gets a request that is answered.
fn issue_certificates(api: Api) -> Chore {
    const CERTIFICATE: &str = "cert-manager.io/v1 Certificate";
    Chore::every(Duration::from_secs(2), move || {
        for certificate in api.list(CERTIFICATE, "").iter().filter(|it| it["status"].is_null()) {
            let Value::Object(own) = &certificate["metadata"] else { continue };
            let annotations = json!({"cert-manager.io/certificate-name": own["name"]});
            api.apply(&json!({
                "apiVersion": "cert-manager.io/v1",
                "kind": "CertificateRequest",
                "metadata": {"name": own["name"], "namespace": own["namespace"], "annotations": annotations},
                "spec": {"request": "Y3Ny", "issuerRef": certificate["spec"]["issuerRef"]},
            }));
            let place = Api::place_of(certificate);
            let answer = json!({"certificate": "Y2VydGlmaWNhdGU="});
            api.set_status("cert-manager.io/v1 CertificateRequest", &place, &answer);
            api.set_status(CERTIFICATE, &place, &json!({"revision": 1}));
        }
    })
}

impl Example<'_> {
    /// `Ok` once nothing waits, and the snapshots have the clusters' facts.
    fn is_settled(&self) -> Result<(), String> {
        self.repo.pull();
        let check = self.repo.checkout.opless(&["check", "--strict"]);
        if check.code != 0 {
            return Err(format!("{}: {check:?}", self.repo.name));
        }
        if !self.observed.is_empty() {
            self.repo.opless(&["observe"], &self.observed).success();
        }
        let news = self.repo.git("git diff; git checkout -q .");
        if news.is_empty() { Ok(()) } else { Err(format!("{}: {news}", self.repo.name)) }
    }

    /// For each manifest, the live object's identity and when the tool last changed it.
    fn writes(&self, tool: Tool) -> BTreeMap<String, Value> {
        let mut writes = BTreeMap::new();
        for (cluster, site) in &self.synced {
            let args = ["render", "--locked", "-o", "-", "--cluster", cluster];
            for manifest in self.repo.checkout.opless(&args).success().objects() {
                let kind = Api::kind_of(&manifest);
                let place = Api::place_of(&manifest);
                let metadata = site.api.get(&kind, &place)["metadata"].take();
                let mut managers = metadata["managedFields"].as_array().into_iter().flatten();
                let own = managers.find(|it| it["manager"] == tool.field_manager());
                let own = own.unwrap_or_else(|| panic!("{tool} has not applied {kind} {place}"));
                let write = json!([metadata["uid"], metadata["generation"], own["time"]]);
                writes.insert(format!("{cluster}: {kind} {place}"), write);
            }
        }
        writes
    }

    fn assert_no_drift(&self) {
        for (cluster, site) in &self.synced {
            self.repo.opless(&["drift", "--cluster", cluster], &[(cluster, site)]).success();
        }
    }
}

/// The syncs that have changed something. Flux compares and applies in one step.
fn syncs_so_far(controllers: &Controllers, syncs: &[SyncObject]) -> Value {
    match controllers.tool {
        Tool::ArgoCd => syncs.iter().map(|it| it.status()["operationState"].take()).collect(),
        Tool::Flux => {
            let log = controllers.log("kustomize-controller");
            assert!(log.contains("\"created\""), "the log no longer names what Flux did");
            ["\"created\"", "\"configured\""].map(|action| log.matches(action).count()).into()
        }
    }
}

fn comparisons_so_far(controllers: &Controllers) -> usize {
    let (program, line) = match controllers.tool {
        Tool::ArgoCd => ("application-controller", "Reconciliation completed"),
        Tool::Flux => ("kustomize-controller", "Reconciliation finished"),
    };
    controllers.log(program).matches(line).count()
}

/// The last sync may give a new fact, so this ends once a whole pass sees no commit.
fn await_rest(examples: &[Example], syncs: &[SyncObject]) {
    const MOST_PASSES: usize = 10;
    let heads = || examples.iter().map(|it| it.repo.head()).collect::<Vec<_>>();
    for _ in 0..MOST_PASSES {
        let before = heads();
        syncs.iter().for_each(SyncObject::await_synced);
        for example in examples {
            until("the example is settled", || example.is_settled());
        }
        if heads() == before {
            return;
        }
    }
    panic!("the observers still commit");
}

fn assert_quiet(controllers: &Controllers, examples: &[Example], syncs: &[SyncObject]) {
    let state = || {
        let own = |it: &Example| (it.repo.head(), it.writes(controllers.tool));
        (examples.iter().map(own).collect::<Vec<_>>(), syncs_so_far(controllers, syncs))
    };
    let before = state();
    let comparisons = comparisons_so_far(controllers);
    sleep(QUIET);
    let compared = until("the tool compares each twice", || {
        let compared = comparisons_so_far(controllers) - comparisons;
        if compared >= 2 * syncs.len() { Ok(compared) } else { Err(compared.to_string()) }
    });
    assert_eq!(state(), before);
    syncs.iter().for_each(SyncObject::await_synced);
    examples.iter().for_each(Example::assert_no_drift);
    let objects: usize = before.0.iter().map(|(_, writes)| writes.len()).sum();
    println!("{objects} objects in {} syncs were quiet for {compared} comparisons", syncs.len());
}

fn a_client_follows_its_servers_new_port(servers: &Site, clients: &Site) {
    let service = format!("{GATEWAYS}/svc-blue-east-west-0-0");
    let port = || servers.api.get(SERVICE, &service)["spec"]["ports"][0]["nodePort"].clone();
    let client = || clients.api.get(DEPLOYMENT, &format!("{GATEWAYS}/blue-west-east-0-0"));
    let dials = |port: &Value| client()["spec"].to_string().contains(&format!("\"{port}\""));
    let old = port();
    let uid = client()["metadata"]["uid"].take();
    assert!(dials(&old));
    servers.api.delete(SERVICE, &service);
    let new: Value = until("the Service is back", || port().as_u64().ok_or(String::new())).into();
    assert_ne!(new, old);
    until_equal("the client has the new port", true, || dials(&new));
    assert_eq!(client()["metadata"]["uid"], uid);
}

fn examples_settle(way: Way) {
    let home = Site::start();
    home.install_crds(&["cert-manager.io", "infrastructure.cluster.x-k8s.io"]);
    let controllers = &Controllers::start_in(way.tool(), home);
    let stage = Stage { controllers, way, home: &controllers.home, away: &controllers.add_site() };
    [stage.home, stage.away].into_iter().for_each(add_prerequisites);
    let _issuer = issue_certificates(stage.home.api);

    let examples = stage.publish_all();
    let mut syncs = Vec::new();
    let mut observers = Vec::new();
    for Example { repo, synced, observed } in &examples {
        for (cluster, site) in synced {
            let name = format!("{}-{cluster}", repo.name);
            syncs.push(controllers.sync(way, &name, repo, cluster, site));
        }
        observers.extend((!observed.is_empty()).then(|| repo.observer(observed)));
    }
    await_rest(&examples, &syncs);
    assert_quiet(controllers, &examples, &syncs);
    observers.iter_mut().for_each(|observer| observer.assert_running());
    a_client_follows_its_servers_new_port(stage.home, stage.away);
}

#[test]
fn flux_settles_every_example() {
    examples_settle(Way::Flux);
}

#[test]
fn argocd_settles_every_example_by_folder() {
    examples_settle(Way::ArgoFolder);
}

#[test]
fn argocd_settles_every_example_by_plugin() {
    examples_settle(Way::ArgoPlugin);
}
