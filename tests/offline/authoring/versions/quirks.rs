//! What real registries do, each in its own way: pages, logins, redirects and rate limits.

use std::time::Instant;

use serde_json::{Value, json};

use super::GET;
use super::mock::{Registry, Reply, Request, reply};
use crate::support::integrations::{sh, tool};
use crate::support::published::*;
use crate::support::{Run, Scratch};

/// `me:hunter2`.
const LOGIN: &str = "bWU6aHVudGVyMg==";

/// A project that names `app` in a registry, with that pack's source and Docker's configuration.
struct User {
    project: Scratch,
    home: Scratch,
    host: String,
    variables: Vec<(&'static str, String)>,
}

impl User {
    fn of(host: &str) -> User {
        let project = project(&format!("{{oci: '{host}/app', version: ^1}}"));
        User { project, home: Scratch::new(), host: host.to_owned(), variables: Vec::new() }
    }

    fn logged_in(self, entry: Value) -> User {
        self.home.write(".docker/config.json", json!({"auths": {&self.host: entry}}).to_string());
        self
    }

    /// Installs the credential helper `mock`, which runs this shell script.
    fn helper(&mut self, script: &str) {
        self.home.write("docker-credential-mock", format!("#!/bin/sh\n{script}\n"));
        sh(self.home.path(), "chmod +x docker-credential-mock");
        let path = format!("{}:{}", self.home.path().display(), std::env::var("PATH").unwrap());
        self.variables.push(("PATH", path));
    }

    fn opless(&self, args: &[&str]) -> Run {
        let mut opless = tool("opless", self.project.path());
        for name in ["DOCKER_CONFIG", "NO_PROXY", "no_proxy"] {
            opless.env_remove(name);
        }
        opless.env("HOME", self.home.path()).env("USERPROFILE", self.home.path());
        let run = Run::of(opless.envs(self.variables.clone()).args(args));
        assert!(!run.stderr.contains("hunter2") && !run.stderr.contains(LOGIN), "{run:?}");
        run
    }

    fn push(&self, version: &str) -> Run {
        pack(&self.home, "app", version, "");
        let source = self.home.path().join("app");
        self.opless(&[
            "pack",
            "push",
            source.to_str().unwrap(),
            &format!("oci://{}/app", self.host),
        ])
    }

    #[track_caller]
    fn pushes_and_gets(&self) {
        self.push("1.0.0").success();
        self.opless(GET).success();
        assert_eq!(rendered_version(&self.project), "1.0.0");
    }
}

fn tags(tags: Value) -> Reply {
    reply(200, json!({"name": "app", "tags": tags}))
}

fn wants_password(request: &Request) -> Option<Reply> {
    let is_known = request.header("authorization") == format!("Basic {LOGIN}");
    (!is_known).then(|| reply(401, "").with("WWW-Authenticate", "Basic realm=\"mock\""))
}

fn wants_token(request: &Request, token: &str) -> Option<Reply> {
    let realm = format!("http://{}/token", request.header("host"));
    let challenge = format!("Bearer realm=\"{realm}\",service=\"mock\",scope=\"own\"");
    let is_known = request.header("authorization") == format!("Bearer {token}");
    (!is_known).then(|| reply(401, "").with("WWW-Authenticate", challenge))
}

#[test]
fn a_pack_keeps_the_digest_that_earlier_releases_gave_it() {
    let registry = Registry::start(|_| None);
    let address = User::of(&registry.host).push("1.0.0").success().stdout;
    let digest = "64520e290e7e232edcee9097dc369055594add6f264acaf1b4599bfa864d91e6";
    assert_eq!(address, format!("{}/app:1.0.0@sha256:{digest}\n", registry.host));
}

#[test]
fn links_lead_through_the_pages_of_tags_and_nothing_else_does() {
    let registry =
        Registry::start(|request| match request.line.strip_prefix("GET /v2/app/tags/")? {
            "list" => {
                let links = "</help>; rel=\"help\", </v2/app/tags/list?last=a%2Fb>; rel=\"next\"";
                Some(tags(json!(["1.0.0"])).with("Link", links))
            }
            "list?last=a%2Fb" => Some(tags(Value::Null).with("Link", "<list?last=c>; rel=next")),
            "list?last=c" => Some(tags((1..=60).map(|minor| format!("1.{minor}.0")).collect())),
            _ => Some(reply(405, "")),
        });
    let user = User::of(&registry.host);
    user.push("1.60.0").success();
    user.opless(GET).success().says("added app 1.60.0");
}

#[test]
fn a_list_of_tags_that_is_not_whole_locks_nothing() {
    let cases = [
        (reply(404, ""), "has no repository"),
        (reply(200, "<html>"), "does not answer as an OCI registry does"),
        (tags(json!([])).with("Link", "<?more>; rel=next"), "without end"),
    ];
    for (second_page, text) in cases {
        let registry = Registry::start(move |request| match request.has("?more") {
            true => Some(second_page.clone()),
            false if request.has("/tags/") => {
                Some(tags(json!(["1.0.0"])).with("Link", "<?more>; rel=next"))
            }
            false => None,
        });
        let user = User::of(&registry.host);
        user.push("1.0.0").success();
        fails(&user.project, GET, text);
    }
}

#[test]
fn the_login_is_sent_wherever_the_registry_states_its_challenge() {
    let open_at_the_top: fn(&Request) -> Option<Reply> =
        |request| if request.line == "GET /v2/" { None } else { wants_password(request) };
    let hiding: fn(&Request) -> Option<Reply> = |request| {
        wants_password(request)
            .map(|it| if request.line == "GET /v2/" { it } else { reply(404, "") })
    };
    for quirk in [open_at_the_top, hiding] {
        let registry = Registry::start(quirk);
        let user = User::of(&registry.host);
        user.push("1.0.0").exits(2);
        user.logged_in(json!({"auth": LOGIN})).pushes_and_gets();
    }
}

#[test]
fn a_token_is_renewed_and_its_services_outage_blames_no_login() {
    // Each token serves one request, and the service fails once.
    let mut number = 0;
    let registry = Registry::start(move |request| {
        if !request.has("/token") {
            let refusal = wants_token(request, &number.to_string());
            number += 1;
            return refusal;
        }
        number += 1;
        let token = if number == 2 {
            reply(503, "")
        } else {
            reply(200, json!({"token": number.to_string()}))
        };
        wants_password(request).or(Some(token))
    });
    User::of(&registry.host).logged_in(json!({"auth": LOGIN})).pushes_and_gets();
    let asked = "GET /token?service=mock&scope=own&scope=repository%3Aapp%3Apull%2Cpush";
    assert_eq!(registry.requests("/token")[0].line, asked);

    let registry = Registry::start(|request| {
        if request.has("/token") { Some(reply(503, "")) } else { wants_token(request, "none") }
    });
    let run = User::of(&registry.host).opless(GET).exits(2).says("the token service of");
    assert!(!run.says("503").says("tried 4 times").stderr.contains("login"));
}

#[test]
fn an_identity_token_is_a_refresh_token() {
    let registry = Registry::start(|request| {
        let form = String::from_utf8_lossy(&request.body);
        match request.line.as_str() {
            "POST /token" if form.contains("grant_type=refresh_token&refresh_token=hunter2&") => {
                Some(reply(200, json!({"access_token": "pass"})))
            }
            "POST /token" => Some(reply(400, form)),
            _ => wants_token(request, "pass"),
        }
    });
    let user = |token| User::of(&registry.host).logged_in(json!({"identitytoken": token}));
    user("hunter2-old").push("1.0.0").exits(2).says("login for it is wrong");
    user("hunter2").pushes_and_gets();
}

#[cfg(unix)]
#[test]
fn a_credential_store_comes_before_an_old_entry() {
    let registry = Registry::start(wants_password);
    let mut user = User::of(&registry.host);
    let login = json!({"Username": "me", "Secret": "hunter2"});
    for (stored, entry) in [(format!("echo '{login}'"), "bWU6b2xk"), ("exit 1".into(), LOGIN)] {
        let config = json!({"credsStore": "mock", "auths": {&user.host: {"auth": entry}}});
        user.home.write(".docker/config.json", config.to_string());
        user.helper(&format!("cat >/dev/null; {stored}"));
        user.push("1.0.0").success();
    }
}

#[test]
fn an_upload_goes_where_the_registry_says() {
    let registry = Registry::start(|request| {
        request.has("POST ").then(|| reply(202, "").with("Location", "here?state=a%3D"))
    });
    User::of(&registry.host).pushes_and_gets();
    assert_eq!(registry.requests("PUT /v2/app/blobs/uploads/here?state=a%3D&digest=").len(), 2);

    let registry = Registry::start(|_| Some(reply(202, "")));
    User::of(&registry.host).push("1.0.0").exits(2).says("does not answer as an OCI registry does");
}

#[test]
fn a_server_that_stores_the_archives_never_gets_the_login() {
    let storage = Registry::start(|request| {
        let onwards = format!("/second{}", request.line.strip_prefix("GET /first")?);
        Some(reply(302, "").with("Location", onwards))
    });
    let host = storage.host.clone();
    let registry = Registry::start(move |request| {
        let blob = request.line.strip_prefix("GET /v2/app/blobs");
        wants_password(request).or_else(|| match blob {
            Some(name) => {
                Some(reply(307, "").with("Location", format!("http://{host}/first{name}")))
            }
            None if request.has("POST ") => {
                Some(reply(202, "").with("Location", format!("http://{host}/upload")))
            }
            None => None,
        })
    });
    User::of(&registry.host).logged_in(json!({"auth": LOGIN})).pushes_and_gets();
    let requests = storage.requests("");
    assert_eq!(requests.len(), 4);
    assert!(requests.iter().all(|request| request.header("authorization").is_empty()));
}

#[test]
fn it_waits_as_long_as_the_registry_asks_or_says_why_not() {
    let mut first = None;
    let registry = Registry::start(move |request| {
        let is_early =
            request.has("/tags/") && first.get_or_insert_with(Instant::now).elapsed().as_secs() < 2;
        is_early.then(|| reply(429, "").with("Retry-After", "2"))
    });
    User::of(&registry.host).pushes_and_gets();
    assert_eq!(registry.requests("/tags/").len(), 2);

    for pause in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let registry = Registry::start(move |_| Some(reply(429, "").with("Retry-After", pause)));
        User::of(&registry.host).opless(GET).exits(2).says("it asks to wait");
        assert_eq!(registry.requests("").len(), 1);
    }
}

#[test]
fn a_proxy_is_for_other_hosts_than_loopback_and_is_named_when_it_fails() {
    let proxy = Registry::start(|request| request.has("CONNECT").then(|| reply(403, "")));
    let through_proxy = |host: &str| {
        let address = format!("http://me:hunter2@{}", proxy.host);
        let variables = vec![("HTTP_PROXY", address.clone()), ("HTTPS_PROXY", address)];
        User { variables, ..User::of(host) }
    };
    through_proxy(&Registry::start(|_| None).host).pushes_and_gets();
    assert!(proxy.requests("").is_empty());

    through_proxy("registry.invalid").opless(GET).exits(2).says("the proxy in HTTPS_PROXY");
    let request = &proxy.requests("CONNECT registry.invalid:443")[0];
    assert_eq!(request.header("proxy-authorization"), format!("Basic {LOGIN}"));
}

#[test]
fn only_a_registry_without_tls_gets_the_advice_to_go_without() {
    let registry = Registry::start(|_| None);
    let run = User::of(&registry.host).opless(&["pack", "get", "--plain-http=false"]);
    run.exits(2).says("it does not speak TLS").says("add `--plain-http`");
}

#[cfg(unix)]
#[test]
fn each_name_of_docker_hub_finds_its_login() {
    for host in ["docker.io", "index.docker.io", "registry-1.docker.io"] {
        // The mock is the proxy, and answers in the registry's place.
        let proxy = Registry::start(wants_password);
        let mut user = User::of(host);
        let key = "https://index.docker.io/v1/";
        let login = json!({"Username": "me", "Secret": "hunter2"});
        user.helper(&format!("[ \"$(cat)\" = {key} ] && echo '{login}'"));
        user.home.write(".docker/config.json", json!({"credsStore": "mock"}).to_string());
        user.variables.push(("HTTP_PROXY", proxy.host.clone()));
        user.opless(&["pack", "get", "--plain-http"]).exits(2).says("no version of");
        assert_eq!(proxy.requests("GET http://registry-1.docker.io/v2/app/tags/list").len(), 2);
    }
}
