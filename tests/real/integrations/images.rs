//! Both images of `deploy/Dockerfile`, built and run by buildah, which needs root for that.
//!
//! Nothing is pulled: debootstrap makes the base, and ready binaries take the place of the stages
//! that compile.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::cluster::Cluster;
use crate::support::integrations::*;
use crate::support::{OPLESS, Run, Scratch, example, find, objects, program, repo};

/// buildah's storage, with the base in it.
struct Store(Scratch);

/// A container, and its image's configuration.
struct Container<'a> {
    store: &'a Store,
    name: String,
    config: Value,
}

impl Store {
    fn new() -> Store {
        let store = Store(Scratch::new());
        store.0.copy(OPLESS, "binary/opless").write("logins.json", "{}");
        for name in ["helm", "kustomize"] {
            store.0.copy(program(name).get_program(), format!("binary/{name}"));
        }
        let dockerfile = shipped("deploy/Dockerfile");
        let suite =
            dockerfile.split("BASE=debian:").nth(1).and_then(|tag| tag.split('-').next()).unwrap();
        let container = store.say(&["from", "scratch"]);
        let root = store.say(&["mount", &container]);
        Run::of(tool("debootstrap", &root).args(["--variant=minbase", suite, &root])).success();
        // As in the slim base, and fewer files to copy for each layer.
        sh(
            &root,
            "rm -rf var/cache/apt/archives/*.deb var/lib/apt/lists/*_* usr/share/doc/* \
             usr/share/locale/*",
        );
        store.say(&["commit", "--rm", &container, "base"]);
        store
    }

    fn buildah(&self) -> Command {
        let mut buildah = tool("buildah", repo());
        let path = |name| self.0.path().join(name);
        buildah.env("BUILDAH_ISOLATION", "chroot").env("REGISTRY_AUTH_FILE", path("logins.json"));
        buildah
            .arg("--storage-driver=vfs")
            .arg("--root")
            .arg(path("root"))
            .arg("--runroot")
            .arg(path("run"));
        buildah
    }

    #[track_caller]
    fn say(&self, args: &[&str]) -> String {
        Run::of(self.buildah().args(args)).success().stdout.trim().to_owned()
    }

    fn build(&self, target: &str) -> Container<'_> {
        let binary = format!("--build-context=build={}", self.0.path().join("binary").display());
        let tools = binary.replace("=build=", "=tools=");
        let flags = [
            "--pull-never",
            "--file=deploy/Dockerfile",
            "--build-arg=BASE=localhost/base",
            &binary,
            &tools,
        ];
        self.say(&[&["build"], &flags[..], &["--target", target, "--tag", target, "."]].concat());
        let config =
            document(&self.say(&["inspect", "--type=image", target]))["OCIv1"]["config"].clone();
        Container { store: self, name: self.say(&["from", "--pull-never", target]), config }
    }
}

impl Container<'_> {
    /// Runs `command` as the image's user, with `flags` for buildah.
    fn run(&self, flags: &[String], command: &[&str]) -> Run {
        Run::of(self.store.buildah().arg("run").args(flags).args([&self.name, "--"]).args(command))
    }

    /// Asserts that its user, who has no home, can render a chart and a kustomization.
    fn assert_renders_charts(&self) {
        let project = example("chart-pack");
        edit(&project, "opless.yaml", "[resources]", "[{kustomize: resources}]");
        project.write("resources/kustomization.yaml", "resources: [news.yaml]");
        let flags = [volume(project.path(), "/tmp/chart", self.user())];
        let rendered = self.run(&flags, &["opless", "render", "/tmp/chart"]).success().objects();
        find(&rendered, "Deployment", "news");
    }

    fn user(&self) -> u64 {
        self.run(&[], &["id", "-u"]).success().stdout.trim().parse().unwrap()
    }
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

/// The flag that mounts `folder` at `path`, after giving it to `user`.
fn volume(folder: &Path, path: &str, user: u64) -> String {
    sh(folder, &format!("chown -R {user} ."));
    format!("--volume={}:{path}", folder.display())
}

fn the_sidecar_generates(store: &Store) {
    let sidecar = store.build("argocd");
    sidecar.assert_renders_charts();
    let checkout = project("apps/shop");
    let container =
        &document(&shipped("deploy/argocd/helm-values.yaml"))["repoServer"]["extraContainers"][0];
    assert_eq!(container["securityContext"]["runAsUser"], sidecar.user());
    assert_eq!(container["command"], sidecar.config["Entrypoint"]);

    let plugin = document(
        &sidecar.run(&[], &["cat", "/home/argocd/cmp-server/config/plugin.yaml"]).success().stdout,
    );
    let flags = [
        volume(checkout.path(), "/tmp/r4nd0m", sidecar.user()),
        "--workingdir=/tmp/r4nd0m/apps/shop".to_owned(),
        "--env=ARGOCD_APP_SOURCE_PATH=apps/shop".to_owned(),
    ];
    let generated = sidecar.run(&flags, &words(&plugin["spec"]["generate"]["command"])).success();
    assert_eq!(generated.stdout, checkout.opless(&["render", "apps/shop"]).success().stdout);
}

fn the_observer_commits_as_its_pods_account(store: &Store) {
    let observer = store.build("observer");
    observer.assert_renders_charts();
    let checkout = project("apps/shop");
    let user = observer.user();
    let watcher = document(&shipped("deploy/observer/watcher.yaml"));
    assert_eq!(watcher["spec"]["template"]["spec"]["securityContext"]["runAsUser"], user);
    // ssh refuses to run as a user that has no name. This only prints its settings.
    assert!(
        observer.run(&[], &["ssh", "-G", "127.0.0.1"]).success().stdout.contains("user opless")
    );

    // Git signs with these.
    observer.run(&[], &["sh", "-ec", "type gpg; type gpg-agent; type ssh-keygen"]).success();

    let cluster = Cluster::start();
    let account = Scratch::new();
    cluster.apply(shipped("deploy/observer/base.yaml"));
    cluster.apply(checkout.opless(&["observe", "apps/shop", "--rbac"]).success().stdout);
    let token =
        cluster.kubectl(&["create", "token", "opless-observer", "-n", "opless"]).success().stdout;
    account
        .write("token", token.trim())
        .write("namespace", "opless")
        .copy(cluster.certificate_authority(), "ca.crt");
    sh(
        checkout.path(),
        "rm -r apps/shop/observed.yaml apps/shop/opless-ledger; echo 'output: rendered' >> \
         apps/shop/opless.yaml",
    );
    let origin = Origin::of(&checkout);

    let base = objects(&shipped("deploy/observer/base.yaml"));
    let settings = find(&base, "ConfigMap", "opless-observer")["data"].as_object().unwrap().iter();
    let mut flags: Vec<String> =
        settings.map(|(name, value)| format!("--env={name}={}", value.as_str().unwrap())).collect();
    flags.extend([
        "--env=OPLESS_REPOSITORY=file:///srv/origin.git".to_owned(),
        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1".to_owned(),
        format!(
            "--env=KUBERNETES_SERVICE_PORT={}",
            cluster.server_url().rsplit(':').next().unwrap()
        ),
        volume(origin.0.path(), "/srv", user),
        // /var/run is a link to /run.
        volume(account.path(), "/run/secrets/kubernetes.io/serviceaccount", user),
    ]);
    observer.run(&flags, &words(&observer.config["Entrypoint"])).success().says("pushed");

    // git reads no repository of another user.
    sh(origin.0.path(), "chown -R $(id -u) .");
    assert_eq!(origin.authors(), ["test", "opless"]);
    assert!(origin.file("apps/shop/observed.yaml").contains("clusterId"));
    assert!(
        origin.file("apps/shop/rendered/local/retail/service_shop.yaml").contains("LoadBalancer")
    );
}

#[cfg(all(target_os = "linux", feature = "cluster"))]
fn the_observer_runs_in_a_pod(store: &Store) {
    let watcher = document(&shipped("deploy/observer/watcher.yaml"));
    let name = watcher["spec"]["template"]["spec"]["containers"][0]["image"].as_str().unwrap();
    let archive = store.0.path().join("observer.tar");
    store.say(&["push", "observer", &format!("docker-archive:{}:{name}", archive.display())]);
    crate::pods::observer::follows_the_cluster(&archive);
}

#[test]
#[ignore = "needs real programs"]
fn each_image_does_its_work_as_its_own_user() {
    let store = Store::new();
    the_sidecar_generates(&store);
    the_observer_commits_as_its_pods_account(&store);
    #[cfg(all(target_os = "linux", feature = "cluster"))]
    the_observer_runs_in_a_pod(&store);
}
