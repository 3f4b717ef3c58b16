//! Publishing and getting packs with a real registry on loopback, and with `oras`.

#[path = "../offline/authoring/markdown.rs"]
#[allow(dead_code)]
pub mod markdown;

use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::cluster::free_ports;
use crate::support::integrations::{append, edit, sh};
use crate::support::published::*;
use crate::support::{Run, Scratch, command, program};

const GET: &[&str] = &["pack", "get"];
const PASSWORD: &str = "open-sesame-7";
/// The user `me` with that password, in bcrypt.
const HTPASSWD: &str = "me:$2b$04$abcdefghijklmnopqrstuuoo6vcs4TXp/lPMyN9RFZqRZihSap0R6\n";

/// Stopped on drop.
pub struct Registry {
    pub host: String,
    process: Child,
    _folder: Scratch,
}

impl Registry {
    pub fn open() -> Registry {
        Registry::start(Scratch::new(), &[])
    }

    /// `settings` are the registry's own variables.
    fn start(folder: Scratch, settings: &[(&str, &str)]) -> Registry {
        let host = format!("127.0.0.1:{}", free_ports::<1>()[0]);
        let storage = json!({"filesystem": {"rootdirectory": folder.path().join("data")}});
        folder.write(
            "config.yml",
            json!({"version": "0.1", "storage": storage, "http": {"addr": host}}).to_string(),
        );
        let mut serve = program("docker-registry");
        serve
            .args(["serve", "config.yml"])
            .current_dir(folder.path())
            .envs(settings.iter().copied());
        let process = serve.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut registry = Registry { host, process, _folder: folder };
        let start = Instant::now();
        while TcpStream::connect(&registry.host).is_err() {
            let is_running = registry.process.try_wait().unwrap().is_none();
            assert!(
                is_running && start.elapsed() < Duration::from_secs(60),
                "the registry did not start"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        registry
    }

    fn address(&self) -> String {
        format!("oci://{}/packs/app", self.host)
    }

    fn project(&self) -> Scratch {
        project(&format!("{{oci: '{}/packs/app', version: ^1}}", self.host))
    }

    fn publish(&self, version: &str) -> Run {
        let source = Scratch::new();
        pack(&source, "app", version, "");
        source.opless(&["pack", "push", "app", &self.address()]).success()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn the_page_on_versions_works_command_by_command() {
    let registry = Registry::open();
    let mut reader = markdown::Reader::default();
    let text = markdown::page("docs/versions.md").replace("registry.example.com", &registry.host);
    reader.follow(&text);
    assert!(reader.commands_run > text.matches("\n$ ").count());
    let diff = reader.scratch.opless(&["diff", "shop", "--base", "before"]).exits(1).stdout;
    assert!(diff.contains("http"), "{diff}");
}

#[test]
#[ignore = "needs docker-registry"]
fn the_committed_copy_works_with_the_registry_stopped() {
    let registry = Registry::open();
    let project = registry.project();
    fails(&project, GET, "has no repository packs/app");
    for version in ["1.0.0", "1.1.0+build.7", "2.0.0"] {
        registry.publish(version);
    }
    project.opless(GET).success();
    drop(registry);

    assert_eq!(rendered_version(&project), "1.1.0+build.7");
    crate::support::integrations::record(&project, ".");
    let generated = Run::of(command(project.path()).args(["argocd", "generate"])).success();
    assert_eq!(generated.stdout, project.opless(&["render"]).stdout);
    project.write("fixtures/one/web.yaml", WEB).opless(&["test", "--update"]).success();
    project.opless(&["test"]).success();
    assert!(project.read("snapshots/one.snap").contains("1.1.0+build.7"));
    project.opless(GET).success().says("up to date");
    fails(&project, &["pack", "update"], "cannot connect to 127.0.0.1");
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pack_that_uses_others_by_name_by_oci_and_by_git_serves_another_repository() {
    let registry = Registry::open();
    let git = Scratch::new();
    let author = Scratch::new();
    let oci = format!("{}/packs", registry.host);
    let url = git.path().display();
    author.copy("examples/composed", "");
    sh(
        git.copy("examples/composed/packs/common", "").path(),
        "git init -q && git add -A && git commit -qm first && git tag v1.0.0",
    );
    let push = |name: &str| {
        author.opless(&["pack", "push", &format!("packs/{name}"), &format!("oci://{oci}/{name}")])
    };
    let user = project(&format!("{{oci: '{oci}/java', version: ^1}}"));
    user.write("web.yaml", author.read("resources/shop.yaml"));
    let expected = author
        .opless(&[
            "render",
            "resources/shop.yaml",
            "--packs",
            "packs/java",
            "--packs",
            "packs/app",
            "--packs",
            "packs/common",
        ])
        .success()
        .stdout;

    for name in ["common", "app", "java"] {
        push(name).success();
    }
    fails(&user, GET, "java 1.0.0 uses the pack `app`, which the project does not have");
    set_packs(
        &user,
        &["java", "app", "common"]
            .map(|name| format!("{{oci: '{oci}/{name}', version: ^1}}"))
            .join(", "),
    );
    user.opless(GET).success();
    assert_eq!(user.opless(&["render", "--strict"]).success().stdout, expected);

    sh(author.path(), "rm -r packs/app packs/common packs/edge opless.yaml");
    edit(&author, "packs/java/pack.yaml", "1.0.0", "1.1.0");
    edit(
        &author,
        "packs/java/pack.yaml",
        "{name: app, ",
        &format!("{{name: app, oci: '{oci}/app', "),
    );
    edit(
        &author,
        "packs/java/pack.yaml",
        "{name: common, ",
        &format!("{{name: common, git: 'file://{url}', "),
    );
    push("java").success();
    set_packs(&user, &format!("{{oci: '{oci}/java', version: ^1.1}}"));
    user.opless(GET).success();
    assert_eq!(copies(&user), ["app@1.0.0", "common@1.0.0", "java@1.1.0"]);
    drop((registry, git));
    assert_eq!(user.opless(&["render", "--strict"]).success().stdout, expected);
}

#[test]
#[ignore = "needs docker-registry"]
fn the_same_files_give_the_same_digest_and_others_are_refused() {
    let registry = Registry::open();
    let other = Registry::open();
    let source = Scratch::new();
    let first = registry.publish("1.0.0").stdout;
    pack(&source, "app", "1.0.0", "");
    source.write("app/schema.yaml", "type: object\r\n").write("app/fixtures/a/b.yaml", WEB);
    sh(source.path(), "git init -q app");
    sh(source.path(), "chmod 700 app/pack.yaml && touch -t 200101010000 app/pack.yaml");
    let elsewhere = source.opless(&["pack", "push", "app", &other.address()]).success().stdout;
    assert_eq!(elsewhere.replace(&other.host, &registry.host), first);

    let push = ["pack", "push", "app", &registry.address()];
    assert_eq!(source.opless(&push).success().says("published already").stdout, first);
    append(&source, "app/schema.yaml", "description: changed\n");
    fails(&source, &push, "already has 1.0.0, with other content");
    assert_eq!(registry.publish("1.0.0").stdout, first);
    edit(&source, "app/pack.yaml", "version: 1.0.0\n", "");
    fails(&source, &push, "has no version");
    source.write("app/parts/map.yaml.j2", "{{ 1 +");
    fails(&source, &push, "map.yaml.j2:1");
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn oras_pulls_what_opless_pushed_and_opless_gets_what_oras_mirrored() {
    let registry = Registry::open();
    let mirror = Registry::open();
    let work = Scratch::new();
    let address = registry.publish("1.0.0").stdout;
    let [from, to] = [&registry, &mirror].map(|it| format!("{}/packs/app", it.host));
    sh(
        work.path(),
        &format!(
            "oras pull --plain-http {} && mkdir out && tar -xf app-1.0.0.tar -C out",
            address.trim()
        ),
    );
    pack(&work, "app", "1.0.0", "");
    sh(work.path(), "diff -r app out");

    sh(work.path(), &format!("oras cp --from-plain-http --to-plain-http {from}:1.0.0 {to}:1.0.0"));
    let [direct, mirrored] = [&registry, &mirror].map(Registry::project);
    direct.opless(GET).success();
    drop(registry);
    mirrored.opless(GET).success();
    assert_eq!(mirrored.read("opless.lock"), direct.read("opless.lock").replace(&from, &to));
    assert_eq!(rendered_version(&mirrored), "1.0.0");

    sh(work.path(), &format!("oras push --plain-http {to}:1.1.0 app/pack.yaml"));
    fails(&mirrored, &["pack", "update"], "it is another kind of artifact");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs docker-registry, oras and openssl"]
fn a_login_comes_from_dockers_config_or_its_helper_over_tls_and_shows_nowhere() {
    let folder = Scratch::new();
    let docker = Scratch::new();
    sh(
        folder.write("users", HTPASSWD).path(),
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout \
         key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext \
         basicConstraints=critical,CA:FALSE",
    );
    let certificate = folder.path().join("cert.pem");
    let settings = [
        ("REGISTRY_AUTH", "htpasswd"),
        ("REGISTRY_AUTH_HTPASSWD_REALM", "test"),
        ("REGISTRY_AUTH_HTPASSWD_PATH", "users"),
        ("REGISTRY_HTTP_TLS_CERTIFICATE", "cert.pem"),
        ("REGISTRY_HTTP_TLS_KEY", "key.pem"),
    ];
    let registry = Registry::start(folder, &settings);
    let project = registry.project();
    let host = &registry.host;
    pack(&docker, "app", "1.0.0", "");
    let run = |folder: &Scratch, args: &[&str]| {
        let path = format!("{}:{}", docker.path().display(), std::env::var("PATH").unwrap());
        let mut opless = command(folder.path());
        opless
            .env("DOCKER_CONFIG", docker.path())
            .env("SSL_CERT_FILE", &certificate)
            .env("PATH", path);
        let run = Run::of(opless.args(args).arg("--plain-http=false"));
        assert!(!format!("{run:?}").contains("sesame"), "{run:?}");
        run
    };
    let push = ["pack", "push", "app", &registry.address()];
    run(&docker, &push).exits(2).says("refuses access to packs/app").says("docker login");
    docker.write(
        "config.json",
        json!({"auths": {host: {"username": "me", "password": "sesame"}}}).to_string(),
    );
    run(&docker, &push).exits(2).says("login for it is wrong");
    run(&project, GET).exits(2).says("login for it is wrong");

    let login = format!(
        "oras login --plain-http=false --registry-config config.json --ca-file {}",
        certificate.display()
    );
    sh(docker.write("config.json", "{}").path(), &format!("{login} -u me -p {PASSWORD} {host}"));
    run(&docker, &push).success();

    let helper = |script: &str| {
        sh(
            docker
                .write("docker-credential-test", format!("#!/bin/sh\ncat >/dev/null\n{script}"))
                .path(),
            "chmod +x docker-*",
        );
    };
    docker.write("config.json", json!({"credHelpers": {host: "test"}}).to_string());
    helper(&format!("echo {PASSWORD}; exit 1"));
    run(&project, GET).exits(2).says("credential helper gave no login");
    helper(&format!("echo '{}'", json!({"Username": "me", "Secret": PASSWORD})));
    run(&project, GET).success();
    assert!(
        rendered_version(&project) == "1.0.0" && !project.read("opless.lock").contains("sesame")
    );
    fails(&project, &["pack", "update", "--plain-http=false"], "certificate");
}

#[cfg(unix)]
#[test]
#[ignore = "needs docker-registry"]
fn only_what_a_pack_uses_is_published_with_its_readme_and_licence() {
    let registry = Registry::open();
    let source = Scratch::new();
    pack(&source, "app", "1.0.0", "");
    let strays =
        ["app/tls.key", "app/kubeconfig.yaml", "app/old.yaml.j2", "outside.txt", "other/b.j2"];
    for file in strays.into_iter().chain(["app/license.key", "app/README.md", "app/LICENSE-MIT"]) {
        source.write(file, "a: b\n");
    }
    source.write(".gitignore", "old.*\n");
    let links = "ln -s ../outside.txt app/NOTICE && ln -s ../outside.txt app/a.j2 \
                 && ln -s ../other app/more";
    sh(source.path(), &format!("git init -q && {links}")).success();
    let packed = |run: Run| -> Vec<String> {
        run.stderr.lines().filter_map(|line| Some(line.strip_prefix("packed ")?.into())).collect()
    };
    let run = source.opless(&["pack", "push", "app", &registry.address()]).success();
    let run = run.says("app/old.yaml.j2 is not published, since git ignores it");
    let run = run.says("app/a.j2 is not published, since it is a link out of the pack");
    let expected = ["LICENSE-MIT", "README.md", "pack.yaml", "parts/map.yaml.j2", "schema.yaml"];
    assert_eq!(packed(run), expected);
    let project = registry.project();
    project.opless(GET).success();
    assert_eq!(crate::support::files(project.path().join("opless-packs")).len(), expected.len());

    source.write(".gitignore", "schema.yaml\n");
    let push = ["pack", "push", "app", &registry.address()];
    fails(&source, &push, "not among the pack's published files");

    source
        .write(
            "lib/pack.yaml",
            "{apiVersion: opless.dev/v1, kind: Pack, name: lib, version: 1.0.0}",
        )
        .write("lib/port.yaml", "$defs: {port: {type: integer}}")
        .write("lib/key.json", r#"{"type": "service_account", "private_key": "a"}"#);
    let address = format!("oci://{}/packs/lib", registry.host);
    let run = source.opless(&["pack", "push", "lib", &address]).success();
    assert_eq!(packed(run), ["pack.yaml", "port.yaml"]);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs docker-registry and openssl"]
fn a_certificate_that_is_refused_is_explained_and_no_reason_to_drop_tls() {
    let folder = Scratch::new();
    sh(
        folder.path(),
        "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
         $new -keyout ca.key -out ca.pem -subj /CN=authority
         own='-subj /CN=test -addext subjectAltName=IP:127.0.0.1'
         $new $own -keyout self.key -out self.pem -addext basicConstraints=CA:TRUE
         $new $own -keyout signed.key -out signed.pem -addext basicConstraints=CA:FALSE \
           -CA ca.pem -CAkey ca.key",
    );
    let file = |name: &str| folder.path().join(name).display().to_string();
    for (own, trusted, text) in [
        ("self", "self.pem", "its certificate is that of an authority (`CA:TRUE`)"),
        ("signed", "self.pem", "from an authority that this system does not trust"),
        ("signed", "ca.pem", "has no repository"),
    ] {
        let settings = [
            ("REGISTRY_HTTP_TLS_CERTIFICATE", &*file(&format!("{own}.pem"))),
            ("REGISTRY_HTTP_TLS_KEY", &*file(&format!("{own}.key"))),
        ];
        let registry = Registry::start(Scratch::new(), &settings);
        let project = registry.project();
        let mut opless = command(project.path());
        opless.env("SSL_CERT_FILE", file(trusted)).args(GET).arg("--plain-http=false");
        let said = Run::of(&mut opless).exits(2).says(text).stderr;
        assert!(!said.contains("--plain-http") && !said.contains("tried"), "{said}");
    }
}
