//! `observe` over HTTP: which requests it makes, and what it does when they fail.

use std::env::join_paths;

use serde_json::{Value, json};

use super::mock::{Fault, Mock};
use crate::support::shop::{self, applied, deployment, service, snapshot};
use crate::support::{Run, Scratch, find};

const SERVICES: &str = "/namespaces/retail/services?limit";

/// `shop` is on the third page.
fn services() -> Vec<Value> {
    ["a", "b", "c", "d", "shop"].map(|name| service(name, Some("203.0.113.7"))).to_vec()
}

fn fact(project: &Scratch) -> Value {
    find(&project.opless(&["render", "--strict"]).success().objects(), "ConfigMap", "facts")["data"]
        ["fact"]
        .clone()
}

#[test]
fn every_page_is_read_and_an_expired_list_starts_over() {
    let mock = Mock::start(&services());
    let project = shop::project();
    mock.state().faults.push(("continue=at%2B4", Fault::Status(410)));
    assert_eq!(
        mock.opless(&project, &["observe", "--strict"]).success().stderr,
        "created observed.yaml\ncreated opless-ledger/local.txt\n"
    );
    assert_eq!(mock.requests(SERVICES).len(), 6);
    assert_eq!(snapshot(&project)["clusterId"], "mock-1");
}

#[test]
fn requests_follow_the_number_of_kinds_and_not_of_resources() {
    let urls = |resources: usize| {
        let mock = Mock::start(&[]);
        let project = shop::project();
        project.write(
            "resources/shop.yaml",
            (0..resources).map(|index| shop::app(&format!("a{index}"), "{}")).collect::<String>(),
        );
        mock.opless(&project, &["observe"]).success();
        assert_eq!(snapshot(&project)["covers"].as_array().unwrap().len(), resources);
        let mut urls: Vec<String> =
            mock.requests("").into_iter().map(|request| request.url).collect();
        urls.sort();
        urls
    };
    let expected = [
        "/api/v1",
        "/api/v1/namespaces/kube-system",
        "/api/v1/namespaces/retail/services?limit=500",
    ];
    assert_eq!(urls(1), expected);
    assert_eq!(urls(200), expected);
}

#[test]
fn a_lookup_in_another_namespace_widens_the_list() {
    let mut far = service("far", Some("203.0.113.9"));
    far["metadata"]["namespace"] = "away".into();
    let lookup = r#"fact: {{ (observed.get("v1", "Service", "a") and observed.get("v1", "Service", "far", namespace="away")).status.loadBalancer.ingress[0].ip }}"#;
    let mock = Mock::start(&[service("a", None), far]);
    let project = shop::project_reading("", lookup);
    mock.opless(&project, &["observe"]).success();
    assert_eq!(fact(&project), "203.0.113.9");
}

#[test]
fn passing_failures_are_retried() {
    let mock = Mock::start(&services());
    let project = shop::project();
    mock.state().faults =
        [Fault::Close, Fault::Status(429), Fault::Status(500), Fault::Status(503)]
            .map(|fault| (SERVICES, fault))
            .to_vec();
    mock.opless(&project, &["observe", "--strict"]).success();
    assert_eq!(mock.requests(SERVICES).len(), 4 + 3);
}

#[test]
fn a_failed_request_is_named_and_leaves_the_old_file() {
    let mock = Mock::start(&services());
    let project = shop::project();
    mock.opless(&project, &["observe"]).success();
    let before = project.read("observed.yaml");
    mock.state().objects.last_mut().unwrap()["status"] = json!({});
    for (url, fault, times, text) in [
        (
            SERVICES,
            Fault::Status(503),
            5,
            "services?limit=500: 503 Service Unavailable: the mock says no (tried 5 times)",
        ),
        ("continue=", Fault::Status(403), 1, "opless observe --rbac"),
        ("continue=", Fault::Status(410), 3, "410 Gone"),
        (SERVICES, Fault::Status(404), 1, "GET /api/v1/namespaces/retail/services?limit=500: 404"),
        (SERVICES, Fault::Body("<html>"), 1, "the answer is not JSON"),
        (SERVICES, Fault::Body("{}"), 1, "the answer is not a list of objects"),
        (
            SERVICES,
            Fault::Body(r#"{"items": [], "metadata": {"continue": "x"}}"#),
            2,
            "the same page again",
        ),
        (SERVICES, Fault::Silence, 1, "no answer in 3 s"),
        ("/api/v1", Fault::Status(403), 1, "GET /api/v1/namespaces/kube-system: 403"),
        ("kube-system", Fault::Status(404), 1, "GET /api/v1/namespaces/kube-system"),
    ] {
        mock.state().faults = vec![(url, fault); times];
        mock.opless(&project, &["observe", "--timeout", "3"])
            .exits(2)
            .says("cannot read cluster local at 127.0.0.1:")
            .says(text);
        assert_eq!(project.read("observed.yaml"), before);
    }
}

#[test]
fn a_kind_is_one_kind_in_every_version_and_absent_only_if_none_is_served() {
    let observes =
        "  - {apiVersion: a.test/v1, kind: Thing}\n  - {apiVersion: a.test/v2, kind: Thing}";
    let project = shop::project_reading(
        observes,
        r#"fact: "{{ observed.get("a.test/v1", "Thing", "t") is defined }}""#,
    );
    let mock = Mock::start(&[json!({
        "apiVersion": "a.test/v2",
        "kind": "Thing",
        "metadata": {"name": "t", "namespace": "retail"},
    })]);
    mock.opless(&project, &["observe"]).success();
    assert_eq!(fact(&project), "false");

    mock.state().kinds.push(("a.test/v3", "Thing", true));
    mock.opless(&project, &["observe"])
        .exits(2)
        .says("serves Thing as a.test/v3, but the pack observes it as a.test/v1 or a.test/v2");

    mock.state().kinds.push(("a.test/v2", "Thing", true));
    mock.opless(&project, &["observe"]).success();
    assert_eq!(fact(&project), "true");

    mock.state().kinds.last_mut().unwrap().2 = false;
    mock.opless(&project, &["observe"]).exits(2).says("scope: Cluster");
}

#[test]
fn a_secret_is_asked_for_by_its_metadata_alone() {
    let observes = "  - {apiVersion: v1, kind: Secret, fields: [metadata.annotations]}";
    let project = shop::project_reading(
        observes,
        r#"fact: {{ observed.get("v1", "Secret", "key").metadata.annotations.by | or_wait("no") }}"#,
    );
    project.write(
        "pack/pack.yaml",
        project.read("pack/pack.yaml") + "  - {apiVersion: v1, kind: Secret}\n",
    );
    let mut secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": deployment("192.0.2.1")["metadata"],
        "data": {"key": "aHVudGVyMg=="},
    });
    secret["metadata"]["name"] = "key".into();
    let mock = Mock::start(&[applied(&secret)]);
    // The Secret is a fact, and also a manifest of a resource that waits.
    mock.opless(&project, &["observe"]).success().says("1 resource waiting");
    let requests = mock.requests("secrets");
    assert_eq!(requests.len(), 1);
    let accept = "accept: application/json;as=partialobjectmetadatalist;g=meta.k8s.io;v=v1";
    assert!(
        requests.iter().all(|request| request.headers.lines().any(|line| line == accept)),
        "{requests:?}"
    );
    let text = project.read("observed.yaml");
    assert!(text.contains("name: key") && !text.contains("aHVudGVyMg"), "{text}");
}

#[test]
fn a_kubeconfig_list_serves_several_clusters() {
    let west = Mock::start(&services());
    let east = Mock::start(&[]);
    let project = shop::project();
    shop::configure(&project, "observed: [observed.yaml, east=east.yaml]\npacks: [pack]");
    west.dir
        .write("blank", "current-context: ''")
        .write("west", west.kubeconfig("w", json!({"token": "west-token"})));
    west.dir.write("east", east.kubeconfig("e", json!({"token": "east-token"})));
    let list =
        join_paths(["absent", "blank", "west", "east"].map(|name| west.dir.path().join(name)))
            .unwrap();
    let observe = |args: &[&str]| {
        Run::of(west.command(&project).env("KUBECONFIG", &list).arg("observe").args(args))
    };
    observe(&["--context", "east=e", "--strict"]).success().says("created east.yaml");
    for (mock, token) in [(&west, "bearer west-token"), (&east, "bearer east-token")] {
        let requests = mock.requests("");
        assert!(
            !requests.is_empty() && requests.iter().all(|request| request.headers.contains(token)),
            "{requests:?}"
        );
    }
    observe(&["--context", "east=ee"]).exits(2).says("the kubeconfig has no context `ee`");
}

#[test]
fn a_missing_or_malformed_kubeconfig_is_explained_without_quoting_it() {
    let mock = Mock::start(&[]);
    let project = shop::project();
    mock.dir.write("config", "");
    mock.opless(&project, &["observe"]).exits(2).says("no kubeconfig has a current context");
    mock.dir.write("config", "users: [{name: a, user: {token: hunter2");
    assert!(
        !mock.opless(&project, &["observe"]).exits(2).says("malformed").stderr.contains("hunter2")
    );
}

#[cfg(unix)]
#[test]
fn an_exec_plugin_gives_the_credentials() {
    let mock = Mock::start(&services());
    let project = shop::project();
    let observe = |script: &str| {
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "sh",
            "args": ["-c", script],
            "interactiveMode": "Never",
        });
        mock.dir.write("config", mock.kubeconfig("mock", json!({"exec": exec})));
        mock.opless(&project, &["observe"])
    };
    let credential = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": "hunter2"},
    });
    observe(&format!("echo '{credential}'")).success();
    assert!(mock.requests("").iter().all(|request| request.headers.contains("bearer hunter2")));
    let failed = observe("echo hunter2; echo log in first >&2; exit 3")
        .exits(2)
        .says("credential plugin")
        .says("log in first");
    assert!(!failed.stderr.contains("hunter2"));
}

#[test]
fn a_server_with_no_scheme_is_sent_no_credentials() {
    let mock = Mock::start(&services());
    let project = shop::project();
    mock.dir.write(
        "config",
        mock.kubeconfig("mock", json!({"token": "hunter2"})).replace("http://", ""),
    );
    mock.opless(&project, &["observe"]).success();
    assert!(mock.requests("").iter().all(|request| !request.headers.contains("hunter2")));
}

#[test]
fn a_context_that_cannot_work_is_explained_without_its_secrets() {
    let mock = Mock::start(&[]);
    let project = shop::project();
    let with = |user: Value| mock.kubeconfig("mock", user);
    let proxied = |url: &str| {
        with(json!({})).replace(r#""server""#, &format!(r#""proxy-url":"{url}","server""#))
    };
    mock.dir.write("empty", "\n");
    for (config, cause) in [
        (with(json!({"token": "hunter2\nmore"})), "its token holds a line break"),
        (with(json!({"tokenFile": "empty"})), "is empty"),
        (with(json!({"tokenFile": "absent"})), "cannot read its token file"),
        (
            with(json!({})).replace("http://", "ftp://me:hunter2@"),
            "its `server` is no http or https URL",
        ),
        (proxied("ftp://me:hunter2@127.0.0.1"), "its `proxy-url` is no http, https or socks5 URL"),
        (proxied("socks5://me:hunter2@127.0.0.1"), "cannot log in to a SOCKS5 proxy"),
    ] {
        mock.dir.write("config", config);
        assert!(
            !mock.opless(&project, &["observe"]).exits(2).says(cause).stderr.contains("hunter2")
        );
    }
}
