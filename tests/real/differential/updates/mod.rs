//! `check --base`, `diff` and `drift` against server-side apply, on seeded updates of each kind
//! that packs commonly render.

mod outages;
mod play;

use super::judge::Judge;
use super::mutate::places;
use crate::support::cluster::list;
use crate::support::{Scratch, objects};
use play::{Played, Player};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const CLASSES: &str = "
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}, provisioner: a, allowVolumeExpansion: true}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: b}, provisioner: b, allowVolumeExpansion: true}";

fn updates_of(kind: &str) -> usize {
    match kind {
        "Deployment" | "Service" => 250,
        "Job" | "StatefulSet" => 160,
        "CronJob" | "DaemonSet" | "PersistentVolumeClaim" | "Pod" => 90,
        "Namespace" => 10,
        _ => 35,
    }
}

fn play(judge: &Judge) -> Vec<Played> {
    let mut entries = objects(include_str!("kinds.yaml"));
    entries.extend(
        objects(include_str!("../seeds.yaml")).into_iter().map(|object| json!({"object": object})),
    );
    let donors: Vec<Value> = entries.iter().map(|entry| entry["object"].clone()).collect();
    let mut by_kind = BTreeMap::<String, Vec<Value>>::new();
    for entry in entries {
        by_kind
            .entry(entry["object"]["kind"].as_str().unwrap().to_owned())
            .or_default()
            .push(entry);
    }
    let of_kind = |(kind, entries): (String, _)| {
        Player::new(judge, super::seed(), entries, &donors).play(updates_of(&kind))
    };
    by_kind.into_par_iter().flat_map(of_kind).collect()
}

impl Played {
    fn name(&self) -> &str {
        self.old["metadata"]["name"].as_str().unwrap()
    }

    /// Whether the server stores something else than before, if it takes the update.
    fn is_change(&self) -> Option<bool> {
        let content = |live: &Value| {
            let mut live = live.clone();
            live["status"] = Value::Null;
            for key in ["generation", "managedFields", "resourceVersion"] {
                live["metadata"][key] = Value::Null;
            }
            live
        };
        self.after.as_ref().ok().map(|after| content(after) != content(&self.before))
    }

    /// The server takes such an update, and opless refuses it on purpose.
    fn loses_pods(&self) -> bool {
        let replicas = |object: &Value| object["spec"]["replicas"].as_u64();
        replicas(&self.new).is_none()
            && self.after.as_ref().is_ok_and(|after| replicas(after) < replicas(&self.before))
    }

    fn describe(&self) -> String {
        let only_in = |a: &Value, b: &Value| {
            let mut pointers = places(a);
            pointers.retain(|at| {
                a.pointer(at) != b.pointer(at) && places(a.pointer(at).unwrap()).is_empty()
            });
            pointers
                .iter()
                .map(|at| format!("{at}={}", a.pointer(at).unwrap()))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let answer = self.after.as_ref().err().map_or("accepts", String::as_str);
        let from = only_in(&self.old, &self.new);
        let to = only_in(&self.new, &self.old);
        format!("{}\n  from: {from}\n  to: {to}\n  the server: {answer:.300}", self.name())
    }
}

/// The objects about which `opless check ARGS` reports an error.
fn refused(scratch: &Scratch, args: &[&str]) -> BTreeSet<String> {
    let report = scratch.opless(&[&["check", "--format", "json"], args].concat()).json();
    assert!(!report.to_string().contains("is not judged"), "{report}");
    let errors =
        report["diagnostics"].as_array().unwrap().iter().filter(|said| said["severity"] == "error");
    let object =
        |said: &Value| said["object"].as_str().unwrap_or_else(|| panic!("{said}")).to_owned();
    errors.map(|said| object(said).rsplit([' ', '/']).next().unwrap().to_owned()).collect()
}

fn names(listed: &Value, is_wanted: impl Fn(&Value) -> bool) -> BTreeSet<String> {
    let wanted = listed.as_array().unwrap().iter().filter(|object| is_wanted(object));
    wanted.map(|object| object["name"].as_str().unwrap().to_owned()).collect()
}

fn write_files(scratch: &Scratch, played: &[Played]) {
    let write = |file: &str, side: fn(&Played) -> &Value| {
        scratch.write(file, list(&played.iter().map(side).cloned().collect::<Vec<_>>()));
    };
    write("old.json", |update| &update.old);
    write("new.json", |update| &update.new);
    write("before.json", |update| &update.before);
    write("after.json", |update| update.after.as_ref().unwrap_or(&update.before));
}

#[test]
#[ignore = "needs real programs"]
fn updates_get_the_verdict_of_the_server() {
    let judge = Judge::start();
    judge.cluster.apply(list(&objects(CLASSES)));
    let mut played = play(&judge);
    drop(judge);

    // What opless refuses even as a new object is the subject of the other tests.
    let scratch = Scratch::new();
    write_files(&scratch, &played);
    let invalid = &refused(&scratch, &["old.json"]) | &refused(&scratch, &["new.json"]);
    played.retain(|update| {
        !invalid.contains(update.name())
            && update.old["metadata"]["name"] == update.new["metadata"]["name"]
    });
    write_files(&scratch, &played);

    let by_check = refused(&scratch, &["new.json", "--base", "old.json"]);
    let diff =
        scratch.opless(&["diff", "new.json", "--base", "old.json", "--format", "json"]).json();
    let in_diff = names(&diff["objects"], |_| true);
    let marked = names(&diff["objects"], |object| object["immutable"] == true);
    let drift = |manifests: &str, dump: &str| {
        let report =
            scratch.opless(&["drift", manifests, "--from", dump, "--format", "json"]).json();
        names(&report["drift"], |_| true)
    };
    let in_drift = drift("new.json", "before.json");
    let drifts_at_first = drift("old.json", "before.json");
    let drifts_at_last = drift("new.json", "after.json");

    let mut false_alarms = 0;
    let mut misses = BTreeMap::<&str, usize>::new();
    for update in &played {
        let name = update.name();
        let is_refused = update.after.is_err();
        let is_change = update.is_change().unwrap_or(true);
        for (what, said, is_so) in [
            ("check", by_check.contains(name), is_refused || update.loses_pods()),
            ("diff's mark", marked.contains(name), is_refused),
            ("diff", in_diff.contains(name), is_change),
            ("drift", in_drift.contains(name), is_change),
            ("drift of a new object", drifts_at_first.contains(name), false),
            ("drift after the update", drifts_at_last.contains(name) && !is_refused, false),
        ] {
            if said && !is_so {
                println!("false alarm of {what}: {}", update.describe());
                false_alarms += 1;
            } else if is_so && !said {
                println!("missed by {what}: {}", update.describe());
                *misses.entry(what).or_default() += 1;
            }
        }
    }

    let kinds: BTreeSet<_> = played.iter().map(|update| update.old["kind"].as_str()).collect();
    let refusals = played.iter().filter(|update| update.after.is_err()).count();
    let alike = played.iter().filter(|update| update.is_change() == Some(false)).count();
    println!(
        "{} updates of {} kinds: {refusals} refused, {alike} stored alike",
        played.len(),
        kinds.len()
    );
    println!(
        "{false_alarms} false alarms; missed: {misses:?}; left out as invalid: {}",
        invalid.len()
    );
    assert!(played.len() >= 2000 && kinds.len() >= 35 && refusals >= 200 && alike >= 200);
    assert_eq!(false_alarms, 0);
    assert!(misses.values().all(|missed| missed * 100 <= played.len()));
}
