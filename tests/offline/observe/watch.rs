//! `observe --watch` against the mock.

use serde_json::{Value, json};

use super::mock::{Fault, Mock};
use crate::support::Scratch;
use crate::support::shop::{self, service};
use crate::support::watcher::Watcher;

const FACTS: &str = "/namespaces/retail/services?watch=true&resourceVersion=41";

fn start<'a>(mock: &Mock, project: &'a Scratch, then: &str) -> Watcher<'a> {
    let watcher = Watcher::start(mock.command(project), project, then, "3600");
    watching(mock, &watcher, 1);
    watcher
}

/// Waits for the watch that follows this many rounds.
#[track_caller]
fn watching(mock: &Mock, watcher: &Watcher, rounds: usize) {
    watcher.until("it watches", || mock.requests(FACTS).len() >= rounds);
}

fn move_shop(mock: &Mock, address: &str) {
    mock.state().objects = vec![service("shop", Some(address))];
}

/// Sends `events`, ends the watch, and says whether the watcher took any of them for a change.
/// They share one connection, so it has judged each event by the time that it sees the end.
fn counts_as_a_change(events: &[Value]) -> bool {
    let mock = Mock::start(&[service("shop", Some("192.0.2.1"))]);
    let project = shop::project();
    let watcher = start(&mock, &project, "");
    for event in events {
        mock.send(FACTS, event);
    }
    mock.send(FACTS, &json!({"type": "ERROR", "object": {"kind": "Status", "code": 410}}));
    watching(&mock, &watcher, 2);
    !watcher.log().contains("ended a watch before any change")
}

#[test]
fn only_an_event_that_changes_a_fact_counts() {
    let mut touched = service("shop", Some("192.0.2.1"));
    touched["metadata"]["resourceVersion"] = "42".into();
    assert!(!counts_as_a_change(&[
        json!({"type": "MODIFIED", "object": touched}),
        json!({"type": "ADDED", "object": service("other", None)}),
    ]));

    let moved = service("shop", Some("192.0.2.2"));
    assert!(counts_as_a_change(&[json!({"type": "MODIFIED", "object": moved})]));
}

#[test]
fn a_burst_is_one_run() {
    let mock = Mock::start(&[service("shop", Some("192.0.2.1"))]);
    let project = shop::project();
    let mut watcher = start(&mock, &project, "");
    assert_eq!(project.read(".runs"), "observed.yaml opless-ledger/local.txt\n");

    move_shop(&mock, "192.0.2.4");
    for address in ["192.0.2.2", "192.0.2.3", "192.0.2.4"] {
        mock.send(FACTS, &json!({"type": "MODIFIED", "object": service("shop", Some(address))}));
    }
    watching(&mock, &watcher, 2);
    assert!(project.read("observed.yaml").contains("192.0.2.4"));
    watcher.terminate();
    assert_eq!(
        (watcher.exit_code(), watcher.runs(), mock.requests("kube-system").len()),
        (Some(0), 2, 2)
    );
}

#[test]
fn nothing_is_missed_after_an_expired_version_a_dropped_connection_or_an_outage() {
    let mock = Mock::start(&[service("shop", Some("192.0.2.1"))]);
    let project = shop::project();
    let watcher = start(&mock, &project, "");
    move_shop(&mock, "192.0.2.2");
    mock.send(FACTS, &json!({"type": "ERROR", "object": {"kind": "Status", "code": 410}}));
    watching(&mock, &watcher, 2);
    assert_eq!(watcher.runs(), 2);

    move_shop(&mock, "192.0.2.3");
    mock.state().faults = vec![("kube-system", Fault::Status(403))];
    mock.state().watches.clear();
    watching(&mock, &watcher, 3);
    assert!(
        watcher.log().contains("403 Forbidden")
            && project.read("observed.yaml").contains("192.0.2.3")
    );
    assert_eq!(watcher.runs(), 3);
}

#[test]
fn a_command_that_fails_runs_again() {
    let mock = Mock::start(&[]);
    let project = shop::project();
    let watcher = start(&mock, &project, "test -e .failed || { touch .failed; exit 1; }");
    assert_eq!(project.read(".runs"), "observed.yaml opless-ledger/local.txt\n".repeat(2));
    assert!(watcher.log().contains("it runs again"));
}

#[test]
fn the_project_is_read_again_for_each_round() {
    let mock = Mock::start(&[]);
    let project = shop::project();
    let watcher = Watcher::start(mock.command(&project), &project, "", "1");
    watching(&mock, &watcher, 1);
    project.write("resources/more.yaml", shop::app("cart", "{imge: x}"));
    watcher.until("the mistake is reported", || watcher.log().contains("imge"));
    project.write("resources/more.yaml", shop::app("cart", "{}"));
    watcher.until("the new resource is observed", || watcher.runs() == 2);
    assert!(project.read("opless-ledger/local.txt").contains("App/retail/cart"));
}

#[test]
fn sigterm_lets_the_command_finish() {
    let mock = Mock::start(&[]);
    let project = shop::project();
    let mut watcher = Watcher::start(
        mock.command(&project),
        &project,
        "until test -e .go; do sleep 0.1; done; touch .done",
        "3600",
    );
    watcher.until("the command runs", || watcher.runs() == 1);
    watcher.terminate();
    project.write(".go", "");
    assert_eq!(watcher.exit_code(), Some(0));
    assert!(project.path().join(".done").exists());
}

#[test]
fn a_failure_of_the_first_round_ends_it() {
    let mock = Mock::start(&[]);
    let project = shop::project();
    mock.state().faults = vec![("services", Fault::Status(403))];
    mock.opless(&project, &["observe", "--watch"]).exits(2).says("403 Forbidden");
}

#[test]
fn a_kind_that_cannot_be_watched_is_read_in_each_round() {
    let mock = Mock::start(&[service("shop", Some("192.0.2.1"))]);
    mock.state().unwatchable = vec!["ConfigMap"];
    let project = shop::project_reading(
        "  - {apiVersion: v1, kind: ConfigMap, fields: [data]}",
        "n: 'n{{ observed.list('v1', 'ConfigMap') | length }}\
         {{ observed.get('v1', 'Service', 'shop').status.loadBalancer.ingress[0].ip }}'",
    );
    let watcher = Watcher::start(mock.command(&project), &project, "", "1");
    watching(&mock, &watcher, 1);
    let metadata = json!({"name": "late", "namespace": "retail"});
    mock.state()
        .objects
        .push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    watcher.until("the list is read again", || watcher.runs() == 2);
    assert!(project.read("observed.yaml").contains("name: late"));
    assert!(mock.requests("configmaps?watch").is_empty());
}
