//! `check --base`, `diff` and `drift` against server-side apply, on seeded updates of each kind
//! that packs commonly render.

mod outages;
mod play;

use super::judge::Judge;
use crate::support::cluster::list;
use crate::support::mutate::places;
use crate::support::{Scratch, objects};
use play::{LeftOut, Played, Player, content};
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

fn play(judge: &Judge) -> (Vec<Played>, LeftOut) {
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
        let mut player = Player::new(judge, super::seed(), entries, &donors);
        (player.play(updates_of(&kind)), player.left_out)
    };
    let (played, counts): (Vec<_>, Vec<_>) = by_kind.into_par_iter().map(of_kind).unzip();
    let mut left_out = LeftOut::new();
    for (reason, count) in counts.into_iter().flatten() {
        *left_out.entry(reason).or_default() += count;
    }
    (played.into_iter().flatten().collect(), left_out)
}

impl Played {
    fn name(&self) -> &str {
        self.old["metadata"]["name"].as_str().unwrap()
    }

    /// Whether the server stores something else than before, if it takes the update.
    fn is_change(&self) -> Option<bool> {
        self.after.as_ref().ok().map(|after| content(after) != content(&self.before))
    }

    /// The server takes such an update, and opless refuses it on purpose.
    fn loses_pods(&self) -> bool {
        let replicas = |object: &Value| object["spec"]["replicas"].as_u64();
        replicas(&self.new).is_none()
            && self.after.as_ref().is_ok_and(|after| replicas(after) < replicas(&self.before))
    }

    /// Whether opless may refuse `old` as a new object, though the server took it.
    fn justifies_error_in_old(&self, error: &Value) -> bool {
        self.is_before_unsettled || is_altered(&self.old, &self.before, error)
    }

    fn justifies_error_in_new(&self, error: &Value) -> bool {
        let Ok(after) = &self.after else { return true };
        self.is_after_unsettled || is_altered(&self.new, after, error)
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

/// Whether the server silently stored something else in the field that `error` is about, as it does
/// with a number that overflows.
fn is_altered(manifest: &Value, live: &Value, error: &Value) -> bool {
    let field = error["field"].as_str().unwrap_or_default();
    let pointer = format!("/{}", field.replace(['.', '['], "/").replace(']', ""));
    match (manifest.pointer(&pointer), live.pointer(&pointer)) {
        (Some(Value::Number(written)), Some(Value::Number(stored))) => written != stored,
        (written, stored) => written.is_some() && stored.is_none(),
    }
}

/// The first error that `opless check ARGS` reports about each object, by its name.
fn refused(scratch: &Scratch, args: &[&str]) -> BTreeMap<String, Value> {
    let report = scratch.opless(&[&["check", "--format", "json"], args].concat()).json();
    assert!(!report.to_string().contains("is not judged"), "{report}");
    let mut errors = BTreeMap::new();
    for said in report["diagnostics"].as_array().unwrap() {
        if said["severity"] == "error" {
            let object = said["object"].as_str().unwrap_or_else(|| panic!("{said}"));
            let name = object.rsplit([' ', '/']).next().unwrap();
            errors.entry(name.to_owned()).or_insert_with(|| said.clone());
        }
    }
    errors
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

/// Takes out the updates that cannot be judged as a change to one object.
fn leave_out(played: &mut Vec<Played>, left_out: &mut LeftOut, tally: &mut Tally) {
    let scratch = Scratch::new();
    write_files(&scratch, played);
    let of_old = refused(&scratch, &["old.json"]);
    let of_new = refused(&scratch, &["new.json"]);
    played.retain(|update| {
        let new_name = update.new["metadata"]["name"].as_str().unwrap();
        let in_old = of_old.get(update.name());
        let in_new = of_new.get(new_name);
        let reason = if new_name != update.name() {
            "updates that rename a CRD or an APIService"
        } else if let Some(error) = in_old.or(in_new) {
            println!("refused outright: {new_name}: {}", error["message"]);
            let is_justified = in_old.is_none_or(|error| update.justifies_error_in_old(error))
                && in_new.is_none_or(|error| update.justifies_error_in_new(error));
            tally.add("check of a new object", update, true, is_justified);
            "updates with a manifest that opless refuses outright"
        } else {
            return true;
        };
        *left_out.entry(reason).or_default() += 1;
        false
    });
}

#[derive(Default)]
struct Tally {
    false_alarms: usize,
    misses: BTreeMap<&'static str, usize>,
}

impl Tally {
    fn add(&mut self, what: &'static str, update: &Played, is_said: bool, is_so: bool) {
        if is_said && !is_so {
            println!("false alarm of {what}: {}", update.describe());
            self.false_alarms += 1;
        } else if is_so && !is_said {
            println!("missed by {what}: {}", update.describe());
            *self.misses.entry(what).or_default() += 1;
        }
    }
}

fn compare(played: &[Played], tally: &mut Tally) {
    let scratch = Scratch::new();
    write_files(&scratch, played);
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

    for update in played {
        let name = update.name();
        let is_refused = update.after.is_err();
        let is_change = update.is_change().unwrap_or(true);
        let mut add = |what, is_said, is_so| tally.add(what, update, is_said, is_so);
        add("check", by_check.contains_key(name), is_refused || update.loses_pods());
        add("diff's mark", marked.contains(name), is_refused);
        add("diff", in_diff.contains(name), is_change);
        add("drift", in_drift.contains(name), is_change);
        add("drift of a new object", drifts_at_first.contains(name), update.is_before_unsettled);
        if !is_refused {
            add("drift after the update", drifts_at_last.contains(name), update.is_after_unsettled);
        }
    }
}

#[test]
#[ignore = "needs real programs"]
fn updates_get_the_verdict_of_the_server() {
    let judge = Judge::start();
    judge.cluster.apply(list(&objects(CLASSES)));
    let (mut played, mut left_out) = play(&judge);
    drop(judge);

    let mut tally = Tally::default();
    leave_out(&mut played, &mut left_out, &mut tally);
    compare(&played, &mut tally);

    let count = |test: fn(&Played) -> bool| played.iter().filter(|update| test(update)).count();
    let kinds: BTreeSet<_> = played.iter().map(|update| update.old["kind"].as_str()).collect();
    let refusals = count(|update| update.after.is_err());
    let alike = count(|update| update.is_change() == Some(false));
    let unsettled = count(|update| update.is_before_unsettled || update.is_after_unsettled);
    println!(
        "{} updates of {} kinds: {refusals} refused, {alike} stored alike, {unsettled} unsettled",
        played.len(),
        kinds.len()
    );
    println!("{} false alarms; missed: {:?}", tally.false_alarms, tally.misses);
    println!("left out: {left_out:#?}");
    assert!(played.len() >= 2000 && kinds.len() >= 35 && refusals >= 200 && alike >= 200);
    assert_eq!(tally.false_alarms, 0);
    assert!(tally.misses.values().all(|missed| missed * 100 <= played.len()));
}
