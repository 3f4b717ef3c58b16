//! The observer's script as a watcher of the mock: its readiness probe and its log.

use std::fs::File;
use std::process::Child;
use std::time::{Duration, Instant};

use super::mock::{Fault, Mock};
use crate::support::Run;
use crate::support::integrations::{Origin, document, sh, shipped, tool};
use crate::support::shop::{self, service};

const DEPLOYMENT: &str = "rendered/local/retail/deployment_shop.yaml";

struct Pod {
    script: Child,
    /// The command of the shipped probe, for this test's folder.
    probe: Vec<String>,
    mock: Mock,
    origin: Origin,
}

impl Pod {
    fn start() -> Pod {
        let mock = Mock::start(&[service("shop", Some("192.0.2.1"))]);
        let project = shop::project();
        shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]\noutput: rendered");
        let origin = Origin::of(&project);
        let watcher = shipped("deploy/observer/watcher.yaml")
            .replace("/tmp/", &format!("{}/", origin.0.path().display()));
        let container = &document(&watcher)["spec"]["template"]["spec"]["containers"][0];
        let mut script = origin.observer();
        for variable in container["env"].as_array().unwrap() {
            script.env(variable["name"].as_str().unwrap(), variable["value"].as_str().unwrap());
        }
        script
            .envs([("OPLESS_PROJECT", "."), ("OPLESS_POLL", "1")])
            .env("KUBECONFIG", mock.dir.path().join("config"))
            .arg("--watch")
            .stderr(File::create(origin.0.path().join("log")).unwrap());
        let probe = container["readinessProbe"]["exec"]["command"].clone();
        let probe = serde_json::from_value(probe).unwrap();
        Pod { script: script.spawn().unwrap(), probe, mock, origin }
    }

    fn is_ready(&self) -> bool {
        Run::of(tool(&self.probe[0], self.origin.0.path()).args(&self.probe[1..])).code == 0
    }

    fn log(&self) -> String {
        self.origin.0.read("log")
    }

    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(180);
        while !holds() {
            let has_ended = self.log().contains("nothing is committed");
            assert!(
                Instant::now() < deadline && !has_ended,
                "waited in vain until {what}:\n{}",
                self.log()
            );
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    fn move_shop(&self, address: &str) {
        self.until("it watches", || !self.mock.state().watches.is_empty());
        let mut state = self.mock.state();
        state.objects = vec![service("shop", Some(address))];
        // A lost watch starts a round.
        state.watches.clear();
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        Run::of(tool("sh", "/").args(["-c", &format!("kill {}", self.script.id())]));
        _ = self.script.wait();
    }
}

#[test]
fn it_is_ready_only_while_the_cluster_and_git_answer() {
    let pod = Pod::start();
    pod.until("it is ready", || pod.is_ready());
    assert!(pod.origin.file(DEPLOYMENT).contains("192.0.2.1"));

    pod.until("it watches", || !pod.mock.state().watches.is_empty());
    pod.mock.state().faults = vec![("kube-system", Fault::Status(403)); 1000];
    pod.mock.state().watches.clear();
    pod.until("the refusal shows", || pod.log().contains("403") && !pod.is_ready());
    pod.mock.state().faults.clear();
    pod.until("the cluster is back", || pod.is_ready());

    sh(pod.origin.0.path(), "mv origin.git away");
    pod.until("git is missed", || pod.log().contains("cannot reach the") && !pod.is_ready());
    sh(pod.origin.0.path(), "mv away origin.git");
    pod.until("git is back", || pod.is_ready());
    assert_eq!(pod.origin.authors(), ["test", "opless"]);
}

#[test]
fn a_change_is_logged_once_and_a_failed_render_is_not_ready() {
    let pod = Pod::start();
    pod.until("it is ready", || pod.is_ready());
    pod.move_shop("192.0.2.2");
    pod.until("it watches again", || pod.log().matches("watching").count() == 2);
    assert!(pod.origin.file(DEPLOYMENT).contains("192.0.2.2"));
    assert_eq!(pod.log().matches("updated ").count(), 2, "{}", pod.log());

    pod.move_shop("0.0.0.0");
    pod.until("it has tried twice", || pod.log().matches("may be out of date").count() > 1);
    assert!(!pod.is_ready());
    pod.move_shop("192.0.2.3");
    pod.until("it is well again", || pod.is_ready());
    assert!(pod.origin.file(DEPLOYMENT).contains("192.0.2.3"));
}
