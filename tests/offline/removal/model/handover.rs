//! A move between sync objects, while each of them syncs when it likes, and life goes on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::history::{Author, History};
use super::packs::{Id, id};
use super::repo::CLUSTERS;
use crate::support::cluster::list;
use crate::support::units::{applied, having, is_marked};

const ROOT: &str = "root";

/// What one commit gives each sync object of a cluster.
type Given = BTreeMap<String, Vec<Value>>;

/// The sync objects of one cluster, and what they have applied.
#[derive(Default)]
struct SyncTool {
    /// Each with what it last synced.
    synced: Given,
    /// Each with the sync object that applied it last.
    live: BTreeMap<Id, (String, Value)>,
}

impl SyncTool {
    fn at(given: &Given) -> SyncTool {
        let mut tool = SyncTool::default();
        for (owner, manifests) in given {
            tool.apply(owner, manifests.clone());
        }
        tool
    }

    /// Gives what it prunes.
    fn apply(&mut self, owner: &str, manifests: Vec<Value>) -> Vec<Id> {
        let ids: BTreeSet<Id> = manifests.iter().map(id).collect();
        self.live.extend(manifests.iter().map(|it| (id(it), (owner.to_owned(), it.clone()))));
        let before = self.synced.insert(owner.to_owned(), manifests).unwrap_or_default();
        let mut pruned = Vec::from_iter(before.iter().map(id).filter(|id| !ids.contains(id)));
        pruned.retain(|id| {
            self.live.get(id).is_some_and(|(last, it)| last == owner && !is_marked(it))
        });
        self.live.retain(|id, _| !pruned.contains(id));
        pruned
    }

    /// Syncs one sync object to `head`. The root also creates and deletes the others.
    fn sync(&mut self, owner: &str, head: &Given) -> Vec<Id> {
        let Some(manifests) = head.get(owner) else { return Vec::new() };
        let mut pruned = self.apply(owner, manifests.clone());
        if owner == ROOT {
            for gone in
                Vec::from_iter(self.synced.keys().filter(|it| !head.contains_key(*it)).cloned())
            {
                pruned.extend(self.apply(&gone, Vec::new()));
                self.synced.remove(&gone);
            }
            head.keys().for_each(|new| _ = self.synced.entry(new.clone()).or_default());
        }
        pruned
    }

    /// A dump knows only the kinds of which it has an object.
    fn dump(&self) -> String {
        let kinds = [
            ("v1", "Service"),
            ("v1", "ConfigMap"),
            ("v1", "PersistentVolumeClaim"),
            ("apps/v1", "Deployment"),
        ];
        let metadata = json!({"name": "other", "namespace": "default"});
        let others = kinds.map(
            |(version, kind)| json!({"apiVersion": version, "kind": kind, "metadata": metadata}),
        );
        let live = self.live.values().map(|(owner, manifest)| applied(manifest, owner));
        let syncs = self.synced.iter().flat_map(|(owner, all)| having(owner, all.iter()));
        list(&Vec::from_iter(live.chain(syncs).chain(others)))
    }
}

impl History {
    fn given(&self) -> [Given; 2] {
        CLUSTERS.map(|cluster| {
            let given = self.by_owner(cluster);
            self.require(given.is_ok(), || format!("not live: {given:?}"));
            given.into_iter().flatten().collect()
        })
    }

    /// Changes the layout, and runs `handover` until it has nothing left to do.
    pub fn hand_over(&mut self) {
        let mut tools = self.given().map(|given| SyncTool::at(&given));
        self.change_layout();
        let mut head = None;
        for round in 0.. {
            self.require(round < 60, || "not live: the handover never ends".to_owned());
            let mut arguments = vec!["handover".to_owned(), "--format=json".to_owned()];
            for (cluster, tool) in CLUSTERS.iter().zip(&tools) {
                self.dumps.write(cluster, tool.dump());
                arguments.push(format!(
                    "--from={cluster}={}",
                    self.dumps.path().join(cluster).display()
                ));
            }
            let run = self.opless(&Vec::from_iter(arguments.iter().map(String::as_str)));
            self.require(run.code < 2, || format!("not live: {run:?}"));
            self.log.push(format!("  handover: {}", run.stderr.lines().count()));
            if run.code == 1 {
                self.count("handover waits");
            }
            if round == 0 || !run.stderr.is_empty() {
                self.land_step();
                head = Some(self.given());
            }
            if run.json()["steps"] == json!([]) {
                break;
            }
            for (tool, head) in tools.iter_mut().zip(head.iter().flatten()) {
                self.sync_some(tool, head);
            }
        }
    }

    fn change_layout(&mut self) {
        let app = self.pick(&["shop", "cart"]);
        let (choice, index) = (self.rng.u32(..4), self.rng.usize(..2));
        let units = self.repo.units.as_mut().unwrap();
        let change = match choice {
            0 => {
                units.names[index] += "x";
                "unit renamed"
            }
            1 | 2 if choice == 1 || !units.has_source => {
                units.has_source ^= true;
                if units.has_source { "sync on" } else { "sync off" }
            }
            _ => {
                if units.homes.remove(app) != Some(index) {
                    units.homes.insert(app, index);
                }
                "app moves"
            }
        };
        self.log.push(format!("{change}: {units:?}"));
        self.count(change);
        self.repo.write(&self.folder);
    }

    /// Commits a step. Sometimes an edit or new facts follow, before anything has synced.
    fn land_step(&mut self) {
        let run = self.opless(&["check", "--base", "HEAD"]);
        self.require(run.code == 0, || format!("not live: {run:?}"));
        self.commit();
        self.land(Author::Person);
        match self.rng.u32(..6) {
            0 => self.facts_change_and_land(),
            1 => {
                let app = self.pick(&["shop", "cart"]);
                self.change("queue", app);
                self.land(Author::Person);
            }
            _ => {}
        }
    }

    /// In any order, each sync object takes the newest commit, or applies its old one again.
    fn sync_some(&mut self, tool: &mut SyncTool, head: &Given) {
        let mut owners = Vec::from_iter(tool.synced.keys().cloned());
        self.rng.shuffle(&mut owners);
        for owner in owners {
            let Some(old) = tool.synced.get(&owner).cloned() else { continue };
            let pruned = if self.rng.u32(..4) == 0 {
                tool.apply(&owner, old)
            } else {
                tool.sync(&owner, head)
            };
            let lost = head.values().flatten().map(id).find(|id| pruned.contains(id));
            self.require(lost.is_none(), || {
                format!("not safe: {owner} deletes {lost:?} on its way")
            });
        }
    }
}
