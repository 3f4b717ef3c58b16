//! An output folder and snapshots that the released binary wrote; `stored/write` shows how.
//!
//! The shop runs in `local`. In `east` it has lost its address, so its Deployment is held. In `west` it never had one.

use crate::support::{Run, Scratch, files, find, objects};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const CLUSTERS: [&str; 3] = ["east", "local", "west"];

/// The stored project, with old times on its files so that any write shows.
fn stored() -> Scratch {
    let project = Scratch::new();
    project.copy("tests/offline/released/stored/project", "").copy("tests/offline/released/stored/dumps", "dumps");
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    for file in files(project.path()) {
        File::options().write(true).open(file).unwrap().set_modified(long_ago).unwrap();
    }
    project
}

/// The text and the time of each file under `folder`.
fn state(project: &Scratch, folder: &str) -> BTreeMap<PathBuf, (String, SystemTime)> {
    let entry = |file: PathBuf| (file.clone(), (project.read(&file), fs::metadata(&file).unwrap().modified().unwrap()));
    files(project.path().join(folder)).into_iter().map(entry).collect()
}

#[track_caller]
fn without_warning(project: &Scratch, args: &[&str]) -> Run {
    let run = project.opless(args).success();
    assert!(!run.stderr.contains("warning"), "{run:?}");
    run
}

fn snapshot(project: &Scratch, cluster: &str) -> Value {
    objects(&project.read(format!("observed/{cluster}.yaml"))).remove(0)
}

fn observe(project: &Scratch, east: &str) {
    let east = format!("--from=east=dumps/{east}.yaml");
    without_warning(project, &["observe", "--from=local=dumps/local.yaml", &east, "--from=west=dumps/west.yaml"]);
}

/// Removes the output folder, and asserts that the snapshots alone give each manifest that it had.
#[track_caller]
fn assert_snapshots_are_enough(project: &Scratch) {
    let release = stored();
    fs::remove_dir_all(project.path().join("rendered")).unwrap();
    for (cluster, count) in CLUSTERS.into_iter().zip([4, 4, 2]) {
        let rendered = without_warning(project, &["render", "-o", "-", "--cluster", cluster]).objects();
        assert_eq!(rendered.len(), count, "{cluster}");
        for (file, (text, _)) in state(&release, &format!("rendered/{cluster}")) {
            let is_rendered = || rendered.contains(&objects(&text)[0]);
            assert!(file.ends_with("kustomization.yaml") || is_rendered(), "{cluster} lacks\n{text}");
        }
    }
}

#[test]
fn check_passes_and_neither_it_nor_render_touches_a_file() {
    let project = stored();
    let before = state(&project, "");
    for command in ["check", "render"] {
        without_warning(&project, &[command]).says("Deployment retail/shop in cluster east is held");
        assert_eq!(state(&project, ""), before, "{command}");
    }
}

#[test]
fn a_manifest_is_held_from_the_snapshot() {
    let project = stored();
    find(snapshot(&project, "east")["held"].as_array().unwrap(), "Deployment", "shop");
    assert_snapshots_are_enough(&project);
}

#[test]
fn the_inventory_stops_a_render_that_would_lose_a_manifest() {
    let project = stored();
    fs::remove_dir_all(project.path().join("rendered")).unwrap();
    let text = project.read("observed/east.yaml");
    project.write("observed/east.yaml", format!("{}held: []\n", text.split_once("held:").unwrap().0));
    let run = project.opless(&["render", "-o", "-", "--cluster", "east"]).exits(2).says("Deployment retail/shop");
    assert_eq!(run.stdout, "");
}

#[test]
fn observing_the_same_clusters_again_loses_nothing() {
    let (release, project) = (stored(), stored());
    let folder = state(&project, "rendered");
    observe(&project, "east");
    for cluster in CLUSTERS {
        let (old, new) = (snapshot(&release, cluster), snapshot(&project, cluster));
        for (source, entries) in old["inventory"].as_object().unwrap() {
            let kept = new["inventory"][source].as_array().unwrap();
            assert!(entries.as_array().unwrap().iter().all(|entry| kept.contains(entry)), "{cluster}: {new:#}");
        }
    }
    let observed = state(&project, "observed");
    observe(&project, "east");
    assert_eq!(state(&project, "observed"), observed);

    without_warning(&project, &["render"]);
    assert_eq!(state(&project, "rendered"), folder);
    assert_snapshots_are_enough(&project);
}

#[test]
fn the_hold_ends_when_the_address_is_back() {
    let project = stored();
    observe(&project, "east-before");
    let run = without_warning(&project, &["check"]);
    assert!(!run.stderr.contains("held"), "{run:?}");
    assert_snapshots_are_enough(&project);
}
