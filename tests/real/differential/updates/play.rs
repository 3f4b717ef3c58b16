//! Makes seeded updates to objects of one kind, and applies each to a real API server.

use crate::differential::judge::{Answer, Judge, path};
use crate::support::mutate::{Mutator, places};
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};

/// How many node ports each Service has to itself.
const PORTS: usize = 4;
const DRY_RUN: &str = "&dryRun=All";

pub struct Played {
    pub old: Value,
    pub new: Value,
    /// The live object, once `old` is applied.
    pub before: Value,
    /// The live object once `new` is applied, or why the server refuses that.
    pub after: Result<Value, String>,
    /// Whether applying `old` a second time changes `before`, or is refused. `drift` is right to
    /// report that. It happens, for example, to a `{}` that the first apply dropped.
    pub is_before_unsettled: bool,
    /// The same for `new` and `after`.
    pub is_after_unsettled: bool,
}

/// How many manifests or updates were left out, for each reason.
pub type LeftOut = BTreeMap<&'static str, usize>;

/// A manifest that the server takes as a new object, and what it would store.
#[derive(Clone)]
struct Valid {
    manifest: Value,
    stored: Value,
}

pub struct Player<'a> {
    judge: &'a Judge,
    rng: Rng,
    mutator: Mutator,
    /// Each has an `object`, and may have `changes`.
    entries: Vec<Value>,
    /// For each entry, the valid versions of its object that were found so far.
    versions: Vec<Vec<Valid>>,
    /// Of the update that is being made.
    number: usize,
    /// Manifests that the server takes, and that are not played.
    pub left_out: LeftOut,
}

impl Player<'_> {
    pub fn new<'a>(
        judge: &'a Judge,
        seed: u64,
        entries: Vec<Value>,
        donors: &[Value],
    ) -> Player<'a> {
        Player {
            judge,
            rng: Rng::with_seed(seed),
            mutator: Mutator::new(seed, donors.to_vec()),
            versions: vec![Vec::new(); entries.len()],
            entries,
            number: 0,
            left_out: LeftOut::new(),
        }
    }

    /// `count` updates, no two alike. Each listed change is among them.
    pub fn play(&mut self, count: usize) -> Vec<Played> {
        let mut listed = Vec::new();
        for entry in &self.entries {
            for change in entry["changes"].as_array().into_iter().flatten() {
                listed.push((entry["object"].clone(), patched(&entry["object"], change)));
            }
        }
        let mut seen = BTreeSet::new();
        let mut played = Vec::new();
        for _ in 0..count * 30 {
            self.number = played.len();
            let pair = match listed.pop() {
                Some((old, new)) => self.valid(&old).zip(self.valid(&new)),
                None if played.len() >= count => break,
                None => self.random_pair(),
            };
            if let Some((old, new)) = pair
                && old.manifest != new.manifest
                && seen
                    .insert(format!("{}{}", old.manifest, new.manifest).replace(&self.name(), ""))
            {
                played.push(self.apply_both(old.manifest, new.manifest));
            }
        }
        played
    }

    /// One side is a version that was valid before, and the other is an edit of it.
    fn random_pair(&mut self) -> Option<(Valid, Valid)> {
        let index = self.rng.usize(..self.entries.len());
        let entry = self.entries[index].clone();
        if self.versions[index].is_empty() {
            let first =
                self.valid(&entry["object"]).unwrap_or_else(|| panic!("not valid: {entry}"));
            self.versions[index].push(first);
        }
        let mut old = self.rng.choice(&self.versions[index])?.clone();
        old.manifest = self.placed(&old.manifest)?;
        let mut new = self.edited(&old, &entry)?;
        if self.rng.u8(..4) == 0 {
            new = self.edited(&new, &entry).unwrap_or(new);
        }
        self.versions[index].push(new.clone());
        Some(if self.rng.bool() { (old, new) } else { (new, old) })
    }

    fn edited(&mut self, from: &Valid, entry: &Value) -> Option<Valid> {
        let edited = match self.rng.u8(..10) {
            0..=1 => patched(&from.manifest, self.rng.choice(entry["changes"].as_array()?)?),
            2..=3 => self.with_a_default(from)?,
            4..=5 => self.mutator.with_a_zero(&from.manifest),
            _ => self.mutator.vary(&from.manifest),
        };
        let is_same_kind =
            ["apiVersion", "kind"].iter().all(|key| edited[key] == from.manifest[key]);
        if edited == from.manifest || !is_same_kind {
            return None;
        }
        self.valid(&edited)
    }

    /// States one value as the server stores it, unless the cluster chose that value.
    fn with_a_default(&mut self, from: &Valid) -> Option<Value> {
        const ASSIGNED: [&str; 6] =
            ["clusterIP", "ipFamilies", "odePort", "controller-uid", "job-name", "/tolerations"];
        let is_default = |pointer: &String| {
            let value = from.stored.pointer(pointer).unwrap();
            let parent = pointer.rsplit_once('/').unwrap().0;
            from.manifest.pointer(parent).is_some_and(Value::is_object)
                && from.manifest.pointer(pointer) != Some(value)
                && !ASSIGNED.iter().any(|word| format!("{pointer}{value}").contains(word))
        };
        let pointer = self
            .rng
            .choice(places(&from.stored).into_iter().filter(is_default).collect::<Vec<_>>())?;
        let (parent, key) = pointer.rsplit_once('/')?;
        let mut manifest = from.manifest.clone();
        manifest.pointer_mut(parent)?[key.replace("~1", "/")] =
            from.stored.pointer(&pointer)?.clone();
        Some(manifest)
    }

    fn name(&self) -> String {
        format!(
            "{}-{}x",
            self.entries[0]["object"]["kind"].as_str().unwrap().to_lowercase(),
            self.number
        )
    }

    /// `object`, with a name and node ports that no other update has.
    fn placed(&self, object: &Value) -> Option<Value> {
        let mut object = object.clone();
        let kind = object["kind"].as_str()?.to_owned();
        let mut metadata = object["metadata"].as_object().cloned().unwrap_or_default();
        metadata.retain(|key, _| key == "labels" || key == "annotations");
        object["metadata"] = metadata.into();
        object.as_object_mut()?.remove("status");

        let mut name = self.name();
        if let "APIService" | "CustomResourceDefinition" = &*kind {
            let spec = object["spec"].as_object_mut()?;
            let group = format!("{name}.example.com");
            let first = spec
                .get("version")
                .or(spec.get("names").map(|names| &names["plural"]))?
                .as_str()?;
            name = format!("{first}.{group}");
            spec.insert("group".into(), group.into());
        }
        object["metadata"]["name"] = name.into();
        let row = format!("\t{}\t{kind}\t", object["apiVersion"].as_str()?);
        let line =
            crate::differential::judge::TABLES[0].lines().find(|line| line.contains(&row))?;
        if line.contains("\tNamespaced\t") {
            // These two kinds would limit the other objects of their namespace.
            let is_limit = kind == "LimitRange" || kind == "ResourceQuota";
            object["metadata"]["namespace"] =
                if is_limit { "kube-public" } else { "default" }.into();
        }
        if kind == "Service" {
            self.place_node_ports(&mut object);
        }
        Some(object)
    }

    fn place_node_ports(&self, service: &mut Value) {
        for pointer in places(service).iter().filter(|pointer| pointer.ends_with("odePort")) {
            let port = service.pointer_mut(pointer).unwrap();
            // A dry run takes a negative port, which a real write then refuses.
            if let Some(number @ 1..) = port.as_i64().map(i64::unsigned_abs) {
                *port = (30_000 + self.number * PORTS + number as usize % PORTS).into();
            }
        }
    }

    fn valid(&mut self, object: &Value) -> Option<Valid> {
        let manifest = self.placed(object)?;
        let answer = self.apply(&manifest, DRY_RUN);
        if answer.refusal.is_some() {
            return None;
        }
        if let Some(reason) = why_not_played(&manifest, &answer.object) {
            *self.left_out.entry(reason).or_default() += 1;
            return None;
        }
        // Flux's rewrite can hide a bad value in `data` behind the same key in `stringData`.
        if manifest.get("stringData").is_some() && self.send(&manifest, DRY_RUN).refusal.is_some() {
            return None;
        }
        Some(Valid { manifest, stored: answer.object })
    }

    fn apply(&self, manifest: &Value, more: &str) -> Answer {
        self.send(&as_flux_sends(manifest), more)
    }

    fn send(&self, manifest: &Value, more: &str) -> Answer {
        let address =
            format!("{}?fieldManager=sync&force=true&fieldValidation=Strict{more}", path(manifest));
        self.judge.send("PATCH", &address, &manifest.to_string())
    }

    fn apply_both(&self, old: Value, new: Value) -> Played {
        let created = self.apply(&old, "");
        assert_eq!(created.refusal, None, "{old}");
        let before = self.settled(created.object);
        let is_before_unsettled = self.would_change(&before, &old);
        let updated = self.apply(&new, "");
        let after = updated.refusal.map_or(Ok(updated.object), Err);
        let is_after_unsettled = after.as_ref().is_ok_and(|after| self.would_change(after, &new));
        if old["kind"] == "Service" {
            // That frees its addresses.
            self.judge.send("DELETE", &path(&old), "");
        }
        Played { old, new, before, after, is_before_unsettled, is_after_unsettled }
    }

    fn would_change(&self, live: &Value, manifest: &Value) -> bool {
        let answer = self.apply(manifest, DRY_RUN);
        answer.refusal.is_some() || content(&answer.object) != content(live)
    }

    /// `live` as it soon is in a real cluster, where a claim is bound and a CRD is established.
    fn settled(&self, mut live: Value) -> Value {
        if live["kind"] == "PersistentVolumeClaim" {
            let size = &live["spec"]["resources"]["requests"]["storage"];
            let status = json!({"phase": "Bound", "capacity": {"storage": size}});
            let body = json!({"apiVersion": "v1", "kind": live["kind"], "status": status});
            let address = format!("{}/status?fieldManager=binder", path(&live));
            live = self.judge.send("PATCH", &address, &body.to_string()).object;
            assert_eq!(live["status"]["phase"], "Bound", "{live}");
        }
        let is_established = |crd: &Value| {
            let conditions = crd["status"]["conditions"].as_array();
            conditions
                .into_iter()
                .flatten()
                .any(|it| it["type"] == "Established" && it["status"] == "True")
        };
        let deadline = Instant::now() + Duration::from_secs(120);
        while live["kind"] == "CustomResourceDefinition" && !is_established(&live) {
            assert!(Instant::now() < deadline, "{live}");
            thread::sleep(Duration::from_millis(20));
            live = self.judge.send("GET", &path(&live), "").object;
        }
        live
    }
}

/// `live`, less what changes with each write.
pub fn content(live: &Value) -> Value {
    let mut live = live.clone();
    live["status"] = Value::Null;
    for key in ["generation", "managedFields", "resourceVersion"] {
        live["metadata"][key] = Value::Null;
    }
    live
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(map) => map.values().any(has_null),
        _ => value.is_null(),
    }
}

/// Flux moves a Secret's `stringData` to `data`, since a server would never remove a key of it.
fn as_flux_sends(manifest: &Value) -> Value {
    use base64::Engine;
    let mut sent = manifest.clone();
    if let Some(Value::Object(plain)) = manifest.get("stringData")
        && manifest.get("data").is_none_or(Value::is_object)
        && plain.values().all(Value::is_string)
    {
        sent.as_object_mut().unwrap().remove("stringData");
        for (key, text) in plain {
            sent["data"][key] =
                base64::prelude::BASE64_STANDARD.encode(text.as_str().unwrap()).into();
        }
    }
    sent
}

fn why_not_played(written: &Value, stored: &Value) -> Option<&'static str> {
    if written["globalDefault"] == true {
        Some("manifests of a default PriorityClass, of which a cluster has only one")
    } else if has_null(written) {
        Some("manifests with a null, which opless drops or refuses before it compares")
    } else if loses_a_gated_field(written, stored) {
        Some("manifests with a field behind a closed feature gate")
    } else {
        None
    }
}

/// Whether the server discards a field because its feature gate is closed. Which gates are open
/// differs between clusters, so opless takes a change to such a field for a change.
fn loses_a_gated_field(written: &Value, stored: &Value) -> bool {
    const GATED: [&str; 12] = [
        "clusterTrustBundle",
        "fileKeyRef",
        "hostnameOverride",
        "maxUnavailable",
        "nodeAllocatableUpdatePeriodSeconds",
        "podCertificate",
        "preferredHolder",
        "restartPolicy",
        "restartPolicyRules",
        "stopSignal",
        "strategy",
        "tolerance",
    ];
    places(written).iter().any(|pointer| {
        let key = pointer.rsplit('/').next().unwrap();
        let is_image_volume = key == "image" && written.pointer(pointer).unwrap().is_object();
        (GATED.contains(&key) || is_image_volume) && stored.pointer(pointer).is_none()
    })
}

/// `object` after a JSON merge patch.
fn patched(object: &Value, patch: &Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, patch);
    object
}
