//! Every removal has a reason, and a fact that lapses does not stop a rendering.

mod chains;
mod flags;
mod guards;
mod inputs;
mod last_known;
mod model;
mod packs;
mod sharing;
mod waits;

use serde_json::Value;

use crate::support::cluster::list;
use crate::support::shop::{self, applied, service};
use crate::support::{Run, Scratch};

const ADDRESS: &str = "203.0.113.7";

/// The shop with these further settings, rendered into `out` while its Service has an address.
fn in_folder(settings: &str) -> Scratch {
    let project = shop::project();
    configure(&project, settings);
    project.write("observed.yaml", service("shop", Some(ADDRESS)).to_string());
    project.opless(&["render"]).success();
    project
}

fn configure(project: &Scratch, settings: &str) {
    shop::configure(project, &format!("observed: [observed.yaml]\npacks: [pack]\noutput: out\n{settings}"));
}

fn lose_address(project: &Scratch) {
    project.write("observed.yaml", service("shop", None).to_string());
}

#[track_caller]
fn observe(project: &Scratch, live: &[Value], flags: &[&str]) -> Run {
    project.opless_with(&[&["observe", "--from", "-"], flags].concat(), list(live)).success()
}

/// What the project prints, as it is in a cluster after a sync, with `address` on each Service.
fn synced(project: &Scratch, address: Option<&str>) -> Vec<Value> {
    let live = |manifest: &Value| {
        let mut live = applied(manifest);
        if manifest["kind"] == "Service" {
            live["status"] = service("", address)["status"].clone();
        }
        live
    };
    project.opless(&["render", "-o", "-"]).success().objects().iter().map(live).collect()
}

/// Each printed manifest as `KIND/NAME`.
#[track_caller]
fn printed(project: &Scratch) -> Vec<String> {
    let name = |it: &Value| format!("{}/{}", it["kind"].as_str().unwrap(), it["metadata"]["name"].as_str().unwrap());
    project.opless(&["render", "-o", "-"]).success().objects().iter().map(name).collect()
}

fn replace(project: &Scratch, file: &str, from: &str, to: &str) {
    let text = project.read(file);
    assert!(text.contains(from), "{file} lacks {from}");
    project.write(file, text.replace(from, to));
}

fn remove(project: &Scratch, file: &str) {
    std::fs::remove_file(project.path().join(file)).unwrap();
}

fn generate(project: &Scratch, parameters: &str) -> Run {
    Run::of(
        crate::support::command(project.path()).args(["argocd", "generate"]).env("ARGOCD_APP_PARAMETERS", parameters),
    )
}
