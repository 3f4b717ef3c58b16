//! Nothing leaves the output unless the ledger lets it go, and a fact that lapses stops nothing.

mod chains;
mod clusters;
mod facts;
mod git;
mod holds;
mod inputs;
mod last_known;
mod model;
mod packs;
mod protection;
mod prune;
mod sharing;
mod ways_out;

use serde_json::Value;

use crate::support::cluster::list;
use crate::support::integrations::{append, edit, init, names, refuses, sh};
use crate::support::shop::{self, service};
use crate::support::{Run, Scratch, find};

const ADDRESS: &str = "203.0.113.7";
const LEDGER: &str = "opless-ledger/local.txt";
const SHOP: [&str; 2] = ["Service/shop", "Deployment/shop"];
const SWITCHED_OFF: &str = "{exposeOnly: true}";
const CLAIM: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: retail}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
";

/// The shop with these further settings, rendered into `out` while its Service has an address.
fn in_folder(settings: &str) -> Scratch {
    let project = shop::project();
    configure(&project, settings);
    see(&project, Some(ADDRESS));
    project.opless(&["render"]).success();
    project
}

fn configure(project: &Scratch, settings: &str) {
    shop::configure(
        project,
        &format!("observed: [observed.yaml]\npacks: [pack]\noutput: out\n{settings}"),
    );
}

/// Observes a cluster in which the shop's Service has this address.
#[track_caller]
fn see(project: &Scratch, address: Option<&str>) -> Run {
    observe(project, &[service("shop", address)], &[])
}

#[track_caller]
fn observe(project: &Scratch, live: &[Value], flags: &[&str]) -> Run {
    project.opless_with(&[&["observe", "--from", "-"], flags].concat(), list(live)).success()
}

#[track_caller]
fn rendered(project: &Scratch) -> Vec<Value> {
    project.opless(&["render", "-o", "-"]).success().objects()
}

/// Asserts that the output folder, the stream and the plugin each have these as `KIND/NAME`.
#[track_caller]
fn gives(project: &Scratch, expected: &[&str]) {
    project.opless(&["render", "-o", "out"]).success();
    let streamed = rendered(project);
    assert_eq!(names(&streamed), expected);
    let mut generated = generate(project, "").success().objects();
    generated.retain(|manifest| manifest["metadata"]["labels"]["opless.dev/waiting"].is_null());
    assert_eq!(generated, streamed);

    let mut files = crate::support::files(project.path().join("out/local"));
    files.retain(|file| !file.ends_with("kustomization.yaml"));
    assert_eq!(files.len(), streamed.len());
    for file in files {
        assert!(streamed.contains(&crate::support::objects(&project.read(&file))[0]), "{file:?}");
    }
}

/// Asserts that every way out fails with `text`, and that no file changes.
#[track_caller]
fn is_refused(project: &Scratch, text: &str) {
    let before = all_files(project);
    let has_folder = project.read("opless.yaml").contains("output:");
    let to_folder = if has_folder { &["render"][..] } else { &["render", "-o", "out"] };
    for args in [to_folder, &["render", "-o", "-"], &["check", "--fix"], &["argocd", "generate"]] {
        refuses(project.opless(args), text);
    }
    assert_eq!(all_files(project), before);
}

fn all_files(project: &Scratch) -> Vec<(std::path::PathBuf, String)> {
    let mut files = crate::support::files(project.path());
    files.retain(|file| !file.starts_with(project.path().join(".git")));
    files.into_iter().map(|file| (file.clone(), project.read(file))).collect()
}

fn remove(project: &Scratch, file: &str) {
    std::fs::remove_file(project.path().join(file)).unwrap();
}

fn commit(project: &Scratch) {
    sh(project.path(), "git add -A && git commit -q -m next");
}

fn generate(project: &Scratch, parameters: &str) -> Run {
    let mut command = crate::support::command(project.path());
    Run::of(command.args(["argocd", "generate"]).env("ARGOCD_APP_PARAMETERS", parameters))
}

fn config_map(name: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: retail}}\n")
}

/// The first container of the shop's Deployment.
#[track_caller]
fn container(project: &Scratch) -> Value {
    find(&rendered(project), "Deployment", "shop")["spec"]["template"]["spec"]["containers"][0]
        .clone()
}

fn set_spec(project: &Scratch, spec: &str) {
    project.write("resources/shop.yaml", shop::app("shop", spec));
}
