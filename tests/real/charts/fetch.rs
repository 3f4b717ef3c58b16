//! Gets charts from a registry, a Helm repository and git, all on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;

use crate::registry::Registry;
use crate::registry::markdown::{Reader, page};
use crate::support::charts::*;
use crate::support::integrations::{append, edit, init, refuses, sh, tool};
use crate::support::published::{copies, fails};
use crate::support::{Run, Scratch};

const GET: &[&str] = &["pack", "get"];
/// `me:sesame`, which the files below `/private` ask for.
const LOGIN: &str = "Basic bWU6c2VzYW1l";

/// A Helm repository. Stopped on drop.
struct Repository {
    folder: Scratch,
    host: String,
    is_stopped: Arc<AtomicBool>,
    server: Option<JoinHandle<()>>,
}

impl Repository {
    fn start() -> Repository {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let folder = Scratch::new();
        let is_stopped = Arc::new(AtomicBool::new(false));
        let (root, stop) = (folder.path().to_owned(), is_stopped.clone());
        let server = std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stop.load(SeqCst)) {
                answer(stream, &root);
            }
        });
        Repository { folder, host, is_stopped, server: Some(server) }
    }

    fn url(&self) -> String {
        format!("http://{}", self.host)
    }

    fn publish(&self, version: &str) {
        package(self.folder.path(), version, "");
        self.index();
    }

    fn index(&self) {
        sh(self.folder.path(), "helm repo index .");
    }

    fn entry(&self, range: &str) -> String {
        format!("{{repository: '{}', name: web, version: '{range}'}}", self.url())
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        self.is_stopped.store(true, SeqCst);
        _ = TcpStream::connect(&self.host);
        _ = self.server.take().map(JoinHandle::join);
    }
}

fn answer(mut stream: TcpStream, root: &Path) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
    let is_refused = path.starts_with("/private") && !head.iter().any(|line| line.ends_with(LOGIN));
    let (status, body) = match std::fs::read(root.join(path.rsplit('/').next().unwrap())) {
        _ if is_refused => (401, Vec::new()),
        Ok(body) => (200, body),
        Err(_) => (404, Vec::new()),
    };
    let length = body.len();
    _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    );
    _ = stream.write_all(&body);
}

/// The chart gives a ConfigMap with its version, and its subchart one more.
fn write_versioned(scratch: &Scratch, folder: &str, version: &str, more: &str) {
    let template = config_map("web", "version: {{ .Chart.Version }}") + more;
    write_chart(scratch, folder, ("web", version), &template);
    write_chart(scratch, &format!("{folder}/charts/db"), ("db", "1.0.0"), &config_map("db", ""));
}

fn package(into: &Path, version: &str, more: &str) -> PathBuf {
    let source = Scratch::new();
    write_versioned(&source, "web", version, more);
    sh(source.path(), &format!("helm package web -d '{}'", into.display()));
    into.join(format!("web-{version}.tgz"))
}

fn project_of(entry: &str) -> Scratch {
    let project = Scratch::new();
    project.write("opless.yaml", project_file(&format!("charts:\n  web: {entry}\n")));
    project.write("shop.yaml", release(""));
    project
}

#[track_caller]
fn version_in(project: &Scratch, flags: &[&str]) -> String {
    let objects = project.opless(&[&["render", "--strict"], flags].concat()).success().objects();
    assert_eq!(objects.len(), 2);
    objects[1]["data"]["version"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs helm and docker-registry"]
fn charts_from_a_registry_and_a_repository_render_with_both_stopped() {
    let repository = Repository::start();
    let registry = Registry::open();
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        repository.publish(version);
        sh(
            repository.folder.path(),
            &format!("helm push --plain-http web-{version}.tgz oci://{}/charts", registry.host),
        );
    }
    let from_registry =
        project_of(&format!("{{oci: '{}/charts/web', version: ^1}}", registry.host));
    let projects = [from_registry, project_of(&repository.entry("^1"))];
    for project in &projects {
        project.opless(GET).success().says("added the chart web 1.1.0");
        assert_eq!(copies(project), ["web@1.1.0.chart"]);
        project.write(
            "opless-packs/web@1.1.0.chart",
            std::fs::read(repository.folder.path().join("web-1.0.0.tgz")).unwrap(),
        );
        refuses(project.opless(&["render"]), "differs from what opless.lock records");
        project.opless(GET).success().says("restored the chart web 1.1.0");
    }
    drop((repository, registry));
    for project in &projects {
        assert_eq!(version_in(project, &[]), "1.1.0");
        project.opless(GET).success().says("up to date");
        fails(project, &["pack", "update"], "cannot get the chart");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_version_moves_only_by_an_update_and_then_by_promotion() {
    let repository = Repository::start();
    repository.publish("1.0.0");
    let project = project_of(&repository.entry("1.0.0"));
    let layer = |range| project_file(&format!("charts:\n  web: {}\n", repository.entry(range)));
    project.write("dev.yaml", layer("^1")).write("prod.yaml", layer("1.0.0"));
    let fleet = "resources: [shop.yaml]\nclusters: {dev: {}, prod: {}}\nlayers:\n\
        - {path: dev.yaml, clusters: opless.dev/cluster=dev}\n\
        - {path: prod.yaml, clusters: opless.dev/cluster=prod}\n";
    project.write("opless.yaml", project_file(fleet));
    let versions = || ["dev", "prod"].map(|cluster| version_in(&project, &["--cluster", cluster]));
    project.opless(GET).success();
    repository.publish("1.1.0");
    project.opless(GET).success().says("up to date");
    project.opless(&["pack", "update", "web"]).success();
    assert_eq!(versions(), ["1.1.0", "1.0.0"]);

    repository.publish("1.2.0");
    project.opless(&["pin", "prod.yaml", "--from", "dev.yaml"]).success();
    assert_eq!(versions(), ["1.1.0", "1.1.0"]);
    project.opless(GET).success().says("removed the chart web 1.0.0");
    assert_eq!(copies(&project), ["web@1.1.0.chart"]);
}

#[test]
#[ignore = "needs helm"]
fn a_bad_chart_leaves_the_lock_as_it_was() {
    let repository = Repository::start();
    repository.publish("1.0.0");
    let project = project_of(&repository.entry("^1"));
    project.opless(GET).success();
    package(repository.folder.path(), "1.0.0", "# changed");
    fails(&project, &["pack", "update"], "now has other content");

    repository.publish("1.1.0");
    for (spoil, message) in [
        ("echo 'dependencies: [{name: queue}]' >> web/Chart.yaml", "lacks its subchart `queue`"),
        (r#"echo '{"$ref": "http://example.invalid"}' > web/values.schema.json"#, "refers to"),
        ("ln -s /nowhere web/link", "is a link or a device"),
        ("echo a > a; more=web/../a", "leads out of its folder"),
        ("sed -i s/1.1.0/2.0.0/ web/Chart.yaml", "it gives `web 2.0.0`"),
    ] {
        let source = Scratch::new();
        write_versioned(&source, "web", "1.1.0", "");
        let archive = repository.folder.path().join("web-1.1.0.tgz");
        sh(source.path(), &format!("{spoil}; tar -Pczf '{}' web $more", archive.display()));
        fails(&project, &["pack", "update"], message);
    }
    edit(&project, "opless.yaml", "^1", "^3");
    fails(&project, GET, "cannot get the chart");
}

#[test]
#[ignore = "needs helm"]
fn the_login_of_helm_repo_add_applies() {
    let repository = Repository::start();
    repository.publish("1.0.0");
    let url = format!("{}/private", repository.url());
    let project = project_of(&repository.entry("^1").replace(&repository.url(), &url));
    fails(&project, GET, "helm repo add");
    let home = Scratch::new();
    let script =
        format!("helm repo add own {url} --username me --password sesame && opless pack get");
    let mut shell = tool("sh", project.path());
    shell.env("HELM_CONFIG_HOME", home.path()).env("HELM_CACHE_HOME", home.path());
    Run::of(shell.args(["-c", &script])).success();
    assert_eq!(version_in(&project, &[]), "1.0.0");
}

#[test]
#[ignore = "needs helm"]
fn a_chart_from_git_comes_with_the_subchart_beside_it() {
    let source = Scratch::new();
    write_versioned(&source, "charts/web", "1.0.0", "");
    sh(source.path(), "mv charts/web/charts/db charts/db");
    let dependency = "dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]\n";
    append(&source, "charts/web/Chart.yaml", dependency);
    init(source.path());
    let url = source.path().display();
    let project = project_of(&format!("{{git: '{url}', path: charts/web, ref: main}}"));
    project.opless(GET).success();

    edit(&source, "charts/web/Chart.yaml", "version: 1.0.0\n", "version: 1.1.0\n");
    sh(source.path(), "git commit -qam next");
    sh(project.path(), "rm -r opless-packs");
    project.opless(GET).success().says("restored");
    assert_eq!(version_in(&project, &[]), "1.0.0");
    project.opless(&["pack", "update"]).success();
    assert_eq!(version_in(&project, &[]), "1.1.0");

    edit(&source, "charts/web/Chart.yaml", "../db", "../../../db");
    sh(source.path(), "git commit -qam outside");
    fails(&project, &["pack", "update"], "lies outside the repository");
}

#[test]
#[ignore = "needs helm"]
fn a_chart_from_git_gets_the_subchart_that_its_own_lock_names() {
    let repository = Repository::start();
    repository.publish("1.0.0");
    let source = Scratch::new();
    write_chart(&source, "shop", ("shop", "1.0.0"), "");
    let dependency = format!("dependencies: [{}]\n", repository.entry("^1"));
    append(&source, "shop/Chart.yaml", &dependency);
    sh(source.path(), "HELM_CACHE_HOME=.cache helm dependency update shop");
    sh(source.path(), "rm -rf .cache shop/charts");
    init(source.path());
    repository.publish("1.1.0");

    let url = source.path().display();
    let project = project_of(&format!("{{git: '{url}', path: shop, ref: main}}"));
    project.opless(GET).success();
    assert_eq!(version_in(&project, &[]), "1.0.0");
}

#[test]
#[ignore = "needs helm"]
fn the_page_on_charts_works_command_by_command() {
    let repository = Repository::start();
    let source = Scratch::new();
    let into = repository.folder.path().display();
    sh(source.path(), &format!("helm create web && helm package web --version 1.2.0 -d '{into}'"));
    repository.index();
    let mut reader = Reader::default();
    reader.follow(&page("docs/charts.md").replace("https://charts.example.com", &repository.url()));
    assert!(
        reader.scratch.opless(&["render", "--strict"]).success().stdout.contains("replicas: 3")
    );
}
