//! Projects that the releases before the ledger wrote; `stored/*/write` shows how.
//!
//! In `first`, the shop runs in `local`. In `east` it has lost its address, so its Deployment is
//! held. In `west` it never had one. In `fleet`, the cluster `eu` has a last known fact, a held Pod
//! with a patch, and a claim.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::support::integrations::{edit, refuses};
use crate::support::{Run, Scratch, files, find, objects};

const RELEASES: [(&str, &[&str]); 2] =
    [("first", &["east", "local", "west"]), ("fleet", &["dev", "eu"])];
const MARKERS: [&str; 3] = [
    "kustomize.toolkit.fluxcd.io/prune",
    "argocd.argoproj.io/sync-options",
    "argocd.argoproj.io/compare-options",
];

/// The stored project, with old times on its files so that any write shows.
fn stored(release: &str) -> Scratch {
    let project = Scratch::new();
    let folder = format!("tests/offline/released/stored/{release}");
    project.copy(format!("{folder}/project"), "").copy(format!("{folder}/dumps"), "dumps");
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    for file in files(project.path()) {
        File::options().write(true).open(file).unwrap().set_modified(long_ago).unwrap();
    }
    project
}

fn upgraded(release: &str) -> Scratch {
    let project = stored(release);
    project.opless(&["upgrade"]).success();
    project
}

/// The text and the time of each file.
fn state(project: &Scratch) -> BTreeMap<PathBuf, (String, SystemTime)> {
    let entry = |file: PathBuf| {
        (file.clone(), (project.read(&file), fs::metadata(&file).unwrap().modified().unwrap()))
    };
    files(project.path()).into_iter().map(entry).collect()
}

fn sorted(mut manifests: Vec<Value>) -> Vec<Value> {
    manifests
        .sort_by_key(|manifest| format!("{}/{}", manifest["kind"], manifest["metadata"]["name"]));
    manifests
}

fn in_folder(project: &Scratch, cluster: &str) -> Vec<Value> {
    let mut all = files(project.path().join("rendered").join(cluster));
    all.retain(|file| {
        !file.ends_with("kustomization.yaml") && file.extension().is_some_and(|it| it == "yaml")
    });
    sorted(all.iter().flat_map(|file| objects(&project.read(file))).collect())
}

fn stream(project: &Scratch, cluster: &str) -> Run {
    project.opless(&["render", "-o", "-", "--cluster", cluster])
}

#[track_caller]
fn streamed(project: &Scratch, cluster: &str) -> Vec<Value> {
    sorted(stream(project, cluster).success().objects())
}

/// `manifests` without the markers, which must be on those that hold data and on no other.
#[track_caller]
fn without_markers(mut manifests: Vec<Value>) -> Vec<Value> {
    for manifest in &mut manifests {
        if manifest["kind"] == "PersistentVolumeClaim" || manifest["kind"] == "Namespace" {
            let metadata = manifest["metadata"].as_object_mut().unwrap();
            let annotations = metadata["annotations"].as_object_mut().unwrap();
            assert!(MARKERS.iter().all(|key| annotations.remove(*key).is_some()));
            metadata.retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
        }
    }
    manifests
}

#[test]
fn commands_that_read_give_the_same_manifests_and_touch_no_file() {
    for (release, clusters) in RELEASES {
        let project = stored(release);
        let before = state(&project);
        project.opless(&["check"]).success().says("opless upgrade");
        project.opless(&["status"]).success();
        for cluster in clusters {
            assert_eq!(streamed(&project, cluster), in_folder(&project, cluster), "{cluster}");
        }
        assert_eq!(state(&project), before, "{release}");
    }
}

#[test]
fn commands_that_write_name_upgrade() {
    for (release, clusters) in RELEASES {
        let project = stored(release);
        let before = state(&project);
        let observe = ["observe", "--cluster", clusters[0], "--from", "-"];
        for args in [&["render"][..], &["check", "--fix"], &["prune"], &observe] {
            refuses(
                project.opless_with(args, "{apiVersion: v1, kind: List, items: []}"),
                "run `opless upgrade`",
            );
        }
        assert_eq!(state(&project), before, "{release}");
    }
}

#[test]
fn upgrade_adds_the_markers_and_changes_no_manifest_besides() {
    for (release, clusters) in RELEASES {
        let old = stored(release);
        let project = upgraded(release);
        for cluster in clusters {
            assert_eq!(
                without_markers(in_folder(&project, cluster)),
                in_folder(&old, cluster),
                "{cluster}"
            );
            assert_eq!(streamed(&project, cluster), in_folder(&project, cluster), "{cluster}");
        }
        let after = state(&project);
        for (file, (text, _)) in &after {
            let old_words = ["inventory", "pickedBy", "requireObserved", "allow:", "\nheld:"];
            assert!(old_words.iter().all(|word| !text.contains(word)), "{file:?}");
            assert!(
                !file.to_string_lossy().contains(".unpatched")
                    && !file.to_string_lossy().contains(".opless/")
            );
        }
        assert!(project.read("opless.yaml").contains("requires: {opless: \">=0.3\"}"));
        for command in ["upgrade", "check", "render"] {
            project.opless(&[command]).success();
        }
        assert_eq!(state(&project), after, "{release}");
    }
}

#[test]
fn the_snapshots_alone_are_enough() {
    let old = stored("first");
    let project = stored("first");
    fs::remove_dir_all(project.path().join("rendered")).unwrap();
    edit(&project, "opless.yaml", "output: rendered", "");
    let plugin = |cluster: &str| {
        let mut command = crate::support::command(project.path());
        command
            .args(["argocd", "generate"])
            .env("ARGOCD_ENV_CLUSTER", cluster)
            .env("ARGOCD_ENV_SHOW_WAITS", "false");
        sorted(Run::of(&mut command).success().objects())
    };
    for cluster in RELEASES[0].1 {
        assert_eq!(plugin(cluster), in_folder(&old, cluster), "{cluster}");
    }
    project.opless(&["upgrade"]).success();
    for cluster in RELEASES[0].1 {
        assert_eq!(without_markers(plugin(cluster)), in_folder(&old, cluster), "{cluster}");
    }
}

#[test]
fn what_only_the_inventory_lists_is_not_lost() {
    let project = stored("first");
    fs::remove_dir_all(project.path().join("rendered")).unwrap();
    let text = project.read("observed/east.yaml");
    project
        .write("observed/east.yaml", format!("{}held: []\n", text.split_once("held:").unwrap().0));
    refuses(stream(&project, "east"), "Deployment retail/shop");
}

#[test]
fn a_leftover_allow_disarms_nothing_afterwards() {
    let project = upgraded("fleet");
    project.write("prod/data.yaml", "[]");
    refuses(project.opless(&["render"]), "PersistentVolumeClaim default/data (protected) in eu");
}

#[test]
fn a_patch_leaves_a_manifest_that_was_held_before_the_upgrade() {
    let project = upgraded("fleet");
    assert_eq!(find(&streamed(&project, "eu"), "Pod", "shop")["spec"]["hostname"], "patched");
    edit(&project, "opless.yaml", "{hostname: patched}", "{}");
    assert_eq!(find(&streamed(&project, "eu"), "Pod", "shop")["spec"]["hostname"], Value::Null);
}

#[test]
fn a_hold_lasts_while_the_fact_is_missing_and_then_ends() {
    for (release, cluster, lapsed, whole) in
        [("first", "east", "east", "east-before"), ("fleet", "eu", "lapsed", "whole")]
    {
        let project = upgraded(release);
        let before = streamed(&project, cluster);
        for (dump, is_held) in [(lapsed, true), (whole, false)] {
            project
                .opless(&["observe", "--cluster", cluster, "--from", &format!("dumps/{dump}.yaml")])
                .success();
            let run = stream(&project, cluster).success();
            assert_eq!(run.stderr.contains("is held"), is_held, "{run:?}");
            assert_eq!(sorted(run.objects()), before, "{release} with {dump}");
        }
    }
}
