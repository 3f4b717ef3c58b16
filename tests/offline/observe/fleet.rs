//! `observe`, `drift` and `adopt` in a project that has `clusters`.

use serde_json::{Value, json};

use super::mock::{Fault, Mock};
use crate::support::cluster::list;
use crate::support::integrations::{append, edit};
use crate::support::shop::{self, PACK, applied, service};
use crate::support::{Run, Scratch, command, objects};

const CLUSTERS: &str = "packs: [pack]
clusters:
  eu: {labels: {env: prod}, context: to-eu, aliases: [in-cluster], observed: [observed/eu.yaml]}
  us: {labels: {env: dev}, context: to-us, observed: [observed/us.yaml]}
";

struct Fleet {
    project: Scratch,
    eu: Mock,
    us: Mock,
}

impl Fleet {
    fn start() -> Fleet {
        let [eu, us] = ["192.0.2.1", "192.0.2.2"]
            .map(|address| Mock::start(&[service("shop", Some(address))]));
        eu.dir.write("config", eu.kubeconfig("to-eu", json!({})));
        us.dir.write("config", us.kubeconfig("to-us", json!({})));
        let project = shop::project();
        shop::configure(&project, CLUSTERS);
        Fleet { project, eu, us }
    }

    fn command(&self) -> std::process::Command {
        let configs =
            std::env::join_paths([&self.eu, &self.us].map(|mock| mock.dir.path().join("config")))
                .unwrap();
        let mut command = command(self.project.path());
        command.env("KUBECONFIG", configs);
        command
    }

    fn opless(&self, args: &[&str]) -> Run {
        Run::of(self.command().args(args))
    }

    fn snapshot(&self, cluster: &str) -> String {
        std::fs::read_to_string(self.project.path().join(format!("observed/{cluster}.yaml")))
            .unwrap_or_default()
    }

    fn forget(&self) {
        std::fs::remove_dir_all(self.project.path().join("observed")).unwrap();
    }

    /// Observes, and leaves each cluster with its manifests.
    fn sync(&self) {
        self.opless(&["observe"]).success();
        for (name, mock) in [("eu", &self.eu), ("us", &self.us)] {
            let mut live: Vec<Value> = self
                .opless(&["render", "--cluster", name])
                .success()
                .objects()
                .iter()
                .map(applied)
                .collect();
            let service = live.iter_mut().find(|object| object["kind"] == "Service").unwrap();
            service["status"] = mock.state().objects[0]["status"].clone();
            mock.state().objects = live;
        }
    }

    /// Gives `us` a pack of its own, which reads one more field and one more kind, and a resource
    /// of its own.
    fn set_apart(&self) {
        let pack = PACK.replace(
            "ingress.ip]}",
            "ingress.ip, spec.clusterIP]}\n  - {apiVersion: v1, kind: Secret, fields: \
             [metadata.labels]}",
        );
        self.project
            .copy(self.project.path().join("pack"), "dev/pack")
            .write("dev/pack/pack.yaml", pack);
        self.project.write(
            "dev/opless.yaml",
            "{apiVersion: opless.dev/v1, kind: Project, packs: [pack], resources: [cart.yaml]}",
        );
        self.project.write("dev/cart.yaml", shop::app("cart", "{exposeOnly: true}"));
        append(&self.project, "opless.yaml", "layers: [{path: dev, clusters: env=dev}]\n");
    }
}

#[test]
fn contexts_come_from_the_project_and_flags_narrow_or_replace_them() {
    let fleet = Fleet::start();
    let read = |flags: &[&str]| {
        fleet.opless(&[&["observe"], flags].concat()).success();
        let address = |name| {
            fleet
                .snapshot(name)
                .split("192.0.2.")
                .nth(1)
                .map_or("-".to_owned(), |rest| rest[..1].to_owned())
        };
        let addresses = address("eu") + &address("us");
        fleet.forget();
        addresses
    };
    assert_eq!(read(&[]), "12");
    assert_eq!(read(&["--cluster", "in-cluster"]), "1-");
    assert_eq!(read(&["--clusters", "env=dev", "--context", "eu=unused"]), "-2");
    assert_eq!(read(&["--context", "in-cluster=to-us"]), "22");
    assert_eq!(read(&["--cluster", "us", "--context", "us="]), "-1");
    fleet.project.write("dump.json", list(&[service("shop", Some("192.0.2.7"))]));
    assert_eq!(read(&["--from", "in-cluster=dump.json"]), "7-");
    assert_eq!(read(&["--clusters", "env=dev", "--from", "dump.json"]), "-7");
    fleet.opless(&["observe", "--from", "dump.json"]).exits(2).says("nothing says which cluster");

    // The current context is never guessed for a cluster.
    edit(&fleet.project, "opless.yaml", "context: to-us, ", "");
    fleet.opless(&["observe", "--cluster", "us"]).exits(2).says("give it a `context`");
    fleet.opless(&["observe"]).success().says("the cluster us is not read");
    edit(&fleet.project, "opless.yaml", ", observed: [observed/us.yaml]", "");
    fleet.opless(&["observe", "--clusters", "env=dev"]).exits(2).says("no path under `observed`");
}

#[test]
fn a_cluster_that_fails_stops_no_other() {
    let fleet = Fleet::start();
    fleet.opless(&["observe"]).success();
    let before = fleet.snapshot("eu");
    for (number, request) in ["kube-system", "/services"].into_iter().enumerate() {
        let address = format!("192.0.2.1{number}");
        [&fleet.eu, &fleet.us]
            .iter()
            .for_each(|mock| mock.state().objects = vec![service("shop", Some(&address))]);
        fleet.eu.state().faults.push((request, Fault::Status(401)));
        fleet
            .opless(&["observe"])
            .exits(2)
            .says("cannot read cluster eu")
            .says("updated observed/us.yaml");
        assert!(
            fleet.snapshot("us").contains(&address) && fleet.snapshot("eu") == before,
            "{request}"
        );
    }
    fleet.forget();
    let report =
        fleet.opless(&["observe", "--context", "eu=gone", "--format", "json"]).exits(2).json();
    assert_eq!(
        report["snapshots"],
        json!([{"cluster": "us", "file": "observed/us.yaml", "result": "created"}])
    );
}

#[test]
fn clusters_are_read_side_by_side() {
    let fleet = Fleet::start();
    [&fleet.eu, &fleet.us]
        .iter()
        .for_each(|mock| mock.state().faults.push(("kube-system", Fault::Silence)));
    let mut child = fleet.command().args(["observe", "--timeout", "600"]).spawn().unwrap();
    let are_both_asked = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        [&fleet.eu, &fleet.us].iter().all(|mock| !mock.requests("kube-system").is_empty())
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(are_both_asked);
}

#[test]
fn one_cluster_gets_the_same_bytes_alone_whatever_is_wrong_elsewhere() {
    let fleet = Fleet::start();
    fleet.set_apart();
    fleet.sync();
    // This one came from another project, whose resource has the name of one that only `us` has.
    let cart = fleet.us.state().objects.iter().find(|it| it["metadata"]["name"] == "cart").cloned();
    fleet.eu.state().objects.extend(cart);
    fleet.opless(&["observe"]).success();
    let whole = fleet.snapshot("eu");
    assert!(!whole.contains("cart") && !whole.contains("clusterIP"), "{whole}");
    assert!(fleet.snapshot("us").contains("clusterIP"));
    fleet.opless(&["drift", "--clusters", "env"]).success();

    fleet.forget();
    fleet.project.write("dev/opless.yaml", "{{{").write("observed/us.yaml", "{{{");
    fleet.opless(&["observe"]).exits(2);
    fleet.opless(&["observe", "--cluster", "eu"]).success();
    assert_eq!(fleet.snapshot("eu"), whole);
}

#[test]
fn a_pack_that_crosses_clusters_looks_into_the_snapshot_of_one_that_is_not_read() {
    let fleet = Fleet::start();
    edit(&fleet.project, "pack/pack.yaml", "name: app\n", "name: app\ncrossCluster: true\n");
    edit(
        &fleet.project,
        "pack/main.yaml.j2",
        r#""Service", metadata.name)"#,
        r#""Service", metadata.name, cluster="us")"#,
    );
    edit(
        &fleet.project,
        "resources/shop.yaml",
        "namespace: retail",
        "namespace: retail, annotations: {opless.dev/cluster: eu}",
    );
    fleet.opless(&["observe", "--strict"]).success();
    let whole = ["eu", "us"].map(|name| fleet.snapshot(name));
    assert!(whole[1].contains("192.0.2.2"), "{whole:?}");
    assert!(fleet.project.read("opless-ledger/eu.txt").contains("Deployment"));
    for (name, whole) in ["eu", "us"].into_iter().zip(whole) {
        fleet.project.write(format!("observed/{name}.yaml"), "");
        fleet.opless(&["observe", "--cluster", name]).success();
        assert_eq!(fleet.snapshot(name), whole);
    }
}

#[test]
fn a_role_has_the_projects_name_and_the_kinds_of_the_selected_clusters() {
    let fleet = Fleet::start();
    fleet.set_apart();
    let role = |flags: &[&str]| fleet.opless(&[&["observe", "--rbac"], flags].concat());
    let name =
        |flags: &[&str]| objects(&role(flags).success().stdout)[0]["metadata"]["name"].clone();
    assert!(role(&[]).success().stdout.contains("secrets"));
    assert!(!role(&["--cluster", "eu"]).success().stdout.contains("secrets"));
    assert_eq!(name(&[]), "opless-observe");
    append(&fleet.project, "opless.yaml", "metadata: {name: shop}\n");
    assert_eq!(name(&[]), "opless-observe-shop");
    assert_eq!(name(&["--role-name", "team:reader", "--only-namespaces", "retail"]), "team:reader");
    role(&["--role-name", "a/b"]).exits(2).says("cannot be the name of a role");

    // A layer that adds a pack does not make the built-in ones count as named.
    edit(&fleet.project, "opless.yaml", "packs: [pack]\n", "");
    assert!(!role(&["--cluster", "us"]).success().stdout.contains("configmaps"));
}

#[test]
fn drift_takes_each_clusters_settings_and_reports_what_it_could_read() {
    let fleet = Fleet::start();
    fleet.sync();
    fleet.opless(&["drift"]).success().says("4 manifests compared");
    for mock in [&fleet.eu, &fleet.us] {
        mock.state()
            .objects
            .iter_mut()
            .filter(|it| it["kind"] == "Deployment")
            .for_each(|it| it["spec"]["replicas"] = 9.into());
    }
    let ignore = "drift: {ignore: [{target: {kind: Deployment, clusters: env=prod}, fields: \
         [spec.replicas]}]}\n";
    append(&fleet.project, "opless.yaml", ignore);
    let expected =
        "changed Deployment retail/shop in cluster us\n  spec.replicas: rendered 2, live 9\n";
    assert_eq!(fleet.opless(&["drift"]).exits(1).stdout, expected);
    fleet.opless(&["drift", "--cluster", "in-cluster"]).success();
    fleet.eu.state().faults.push(("kube-system", Fault::Status(401)));
    assert_eq!(fleet.opless(&["drift"]).exits(2).says("cannot read cluster eu").stdout, expected);
}

#[test]
fn adopt_states_a_hazard_in_the_cluster_that_has_it() {
    let fleet = Fleet::start();
    fleet.sync();
    edit(&fleet.project, "pack/pack.yaml", "main.yaml.j2]", "main.yaml.j2], hazards: [hazards.j2]");
    let hazard = r#"{% if observed.get("v1", "Service", metadata.name).status.loadBalancer.ingress[0].ip == "192.0.2.1" %}
{{ warn("the address would change") }}
{% endif %}"#;
    fleet.project.write("pack/hazards.j2", hazard);
    let report = fleet.opless(&["adopt"]).exits(1).stdout;
    let lines: Vec<&str> = report.lines().filter(|line| line.contains("would change")).collect();
    assert!(matches!(lines[..], [only] if only.contains("in cluster eu")), "{report}");
    let dev = fleet.opless(&["adopt", "--clusters", "env=dev"]).stdout;
    assert!(dev.contains("in cluster us") && !dev.contains("would change"), "{dev}");
    fleet.eu.state().faults.push(("kube-system", Fault::Status(401)));
    assert_eq!(fleet.opless(&["adopt", "--format", "script"]).exits(2).stdout, "");
}

#[cfg(unix)]
#[test]
fn a_watch_follows_the_other_clusters_while_one_is_down() {
    let fleet = Fleet::start();
    let watcher =
        crate::support::watcher::Watcher::start(fleet.command(), &fleet.project, "true", "600");
    let is_watched = |mock: &Mock, times: usize| {
        mock.requests("watch=true").iter().filter(|it| it.url.contains("/services")).count()
            >= times
    };
    watcher.until("both are watched", || is_watched(&fleet.eu, 1) && is_watched(&fleet.us, 1));
    fleet.eu.state().faults = vec![("kube-system", Fault::Status(401)); 20];
    for (round, address) in [(2, "192.0.2.8"), (3, "192.0.2.9")] {
        let changed = service("shop", Some(address));
        fleet.us.state().objects = vec![changed.clone()];
        watcher.until("us is read again", || {
            fleet.us.send(
                "/namespaces/retail/services",
                &json!({"type": "MODIFIED", "object": changed}),
            );
            fleet.snapshot("us").contains(address) && is_watched(&fleet.us, round)
        });
    }
    assert_eq!(watcher.log().matches("cannot read cluster eu").count(), 1, "{}", watcher.log());
}
