//! A git repository, the clusters that sync it, and the commands that its people and its observer
//! run.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::judge::{Commit, Judge, Output};
use super::packs::{Id, id};
use super::repo::{CLUSTERS, Repo};
use crate::support::integrations::tool;
use crate::support::{self, Run, Scratch, units};

/// How often each outcome was met, to show that the histories reach them all.
pub type Tally = BTreeMap<&'static str, usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Folder,
    Stream,
    Plugin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Person,
    Observer,
}

/// A commit on main.
pub struct Landed {
    pub repo: Repo,
    /// Whether it has no slip.
    pub is_sound: bool,
    /// What it gives each cluster, unless that is refused.
    outputs: [Option<Output>; 2],
    /// What may leave each cluster with it.
    departures: [BTreeSet<Id>; 2],
    /// What `prune` listed in it, and in the commit that it reverts.
    pub pruned: [BTreeSet<Id>; 2],
    pub undone: [BTreeSet<Id>; 2],
}

pub struct History {
    pub rng: Rng,
    pub way: Way,
    pub folder: Scratch,
    pub dumps: Scratch,
    pub repo: Repo,
    pub main: Vec<Landed>,
    pub clusters: [Cluster; 2],
    pub judges: [Judge; 2],
    /// What `prune` has listed for the next commit.
    pub pruned: [BTreeSet<Id>; 2],
    pub has_slip: bool,
    /// As in [`Commit`], for the next commit.
    pub may_go_back: bool,
    pub log: Vec<String>,
    pub tally: Tally,
}

impl History {
    pub fn new(seed: u64, way: Way, repo: Repo) -> History {
        let history = History {
            rng: Rng::with_seed(seed),
            way,
            folder: Scratch::new(),
            dumps: Scratch::new(),
            repo,
            main: Vec::new(),
            clusters: Default::default(),
            judges: Default::default(),
            pruned: Default::default(),
            has_slip: false,
            may_go_back: false,
            log: vec![format!("seed {seed}, through {way:?}")],
            tally: Tally::new(),
        };
        history.git(&["init", "-q", "-b", "main", "--template="]).success();
        history
    }

    #[track_caller]
    pub fn require(&self, holds: bool, what: impl Fn() -> String) {
        if !holds {
            let kept = tempfile::Builder::new().prefix("opless-history-").tempdir().unwrap().keep();
            Run::of(tool("cp", self.folder.path()).arg("-R").arg(".").arg(&kept));
            panic!(
                "{}\n{}\n{:?}\nThe repo is in {kept:?}.",
                what(),
                self.log.join("\n"),
                self.repo
            );
        }
    }

    pub fn count(&mut self, outcome: &'static str) {
        *self.tally.entry(outcome).or_default() += 1;
    }

    pub fn git(&self, args: &[&str]) -> Run {
        Run::of(tool("git", self.folder.path()).args(args))
    }

    fn command(&self) -> std::process::Command {
        let mut command = support::command(self.folder.path());
        command.env("RAYON_NUM_THREADS", "1");
        command
    }

    pub fn opless(&self, args: &[&str]) -> Run {
        Run::of(self.command().args(args))
    }

    /// Runs what a person runs before a commit. False if opless refuses.
    pub fn record(&self) -> bool {
        match self.way {
            Way::Folder => self.opless(&["render"]).code == 0,
            Way::Stream => {
                CLUSTERS.map(|it| self.opless(&["render", "--cluster", it]).code) == [0, 0]
            }
            Way::Plugin => self.opless(&["check", "--fix"]).code < 2,
        }
    }

    pub fn prune(&mut self, flags: &[&str]) {
        self.log.push(format!("  prune {flags:?}"));
        let run = self.opless(&[&["prune", "--format", "json"], flags].concat());
        self.require(run.code == 0, || format!("not live: {run:?}"));
        for removed in run.json()["removed"].as_array().unwrap() {
            self.pruned[usize::from(removed["cluster"] == "eu")].insert(id(removed));
        }
    }

    /// As the observer's script: of one cluster, or of all. False if `observe` fails.
    pub fn observe(&mut self, only: Option<usize>) -> bool {
        self.log.push(format!("  observe {:?}", only.map(|index| CLUSTERS[index])));
        let mut command = self.command();
        command.arg("observe").args(only.map(|index| format!("--cluster={}", CLUSTERS[index])));
        for index in only.map_or(0..2, |index| index..index + 1) {
            let name = CLUSTERS[index];
            self.dumps.write(name, self.clusters[index].dump(&self.repo.namespace(name)));
            command.arg(format!("--from={name}={}", self.dumps.path().join(name).display()));
        }
        let run = Run::of(&mut command);
        self.require(run.code == 0 || self.has_slip, || format!("not live: {run:?}"));
        if run.code == 0 && self.way == Way::Folder {
            self.record();
        }
        run.code == 0
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]).success();
        self.git(&["commit", "-q", "--allow-empty", "-m", self.log.last().unwrap()]).success();
    }

    /// What each sync object of `cluster` is given.
    pub fn by_owner(&self, cluster: &str) -> Result<Vec<(String, Vec<Value>)>, Run> {
        let is_notice = |it: &Value| it["metadata"]["labels"].get("opless.dev/waiting").is_some();
        units::by_owner(|child| {
            let mut manifests = self.given_to(cluster, child)?;
            manifests.retain(|manifest| !is_notice(manifest));
            Ok(manifests)
        })
    }

    /// To the root, or to the sync object `child`.
    fn given_to(&self, cluster: &str, child: Option<&Value>) -> Result<Vec<Value>, Run> {
        let unit = child.map(units::unit_of);
        let run = match self.way {
            Way::Folder => {
                let root = format!("out/{cluster}");
                return Ok(units::build(
                    &self.folder,
                    child.and_then(units::path_of).unwrap_or(&root),
                ));
            }
            Way::Stream => {
                let mut render = self.command();
                render.args(["render", "--locked", "--cluster", cluster]);
                Run::of(render.args(unit.map(|unit| format!("--unit={unit}"))))
            }
            Way::Plugin => {
                let own = [("cluster", cluster)].into_iter().chain(unit.map(|it| ("unit", it)));
                let parameters: Value =
                    own.map(|(name, it)| json!({"name": name, "string": it})).collect();
                let mut plugin = self.command();
                Run::of(
                    plugin
                        .args(["argocd", "generate"])
                        .env("ARGOCD_APP_PARAMETERS", parameters.to_string()),
                )
            }
        };
        // The plugin fails for a unit in which all waits. That syncs nothing, which is no worse.
        let all_waits = unit.is_some() && run.stderr.contains("would get waits");
        if run.code == 0 || all_waits { Ok(run.objects()) } else { Err(run) }
    }

    fn output(&self, cluster: &str) -> Result<Output, Run> {
        let manifests = self.by_owner(cluster)?.into_iter().flat_map(|(_, manifests)| manifests);
        let mut output = Output::new();
        for manifest in manifests {
            let twice = output.insert(id(&manifest), manifest);
            self.require(twice.is_none(), || format!("not safe: two sync objects have {twice:?}"));
        }
        Ok(output)
    }

    /// The files as they are now, for the cluster of this index.
    pub fn view(&self, index: usize, author: Author) -> Commit<'_> {
        let text = std::fs::read_to_string(
            self.folder.path().join(format!("observed/{}.yaml", CLUSTERS[index])),
        );
        Commit {
            repo: &self.repo,
            cluster: CLUSTERS[index],
            snapshot: text.map_or(Value::Null, |text| support::objects(&text).remove(0)),
            pruned: &self.pruned[index],
            is_by_a_person: author == Author::Person || self.has_slip,
            may_go_back: self.may_go_back || self.has_slip,
        }
    }

    /// Tells the judges what the files give now, though they may never be synced.
    pub fn remember(&mut self) {
        let mut judges = std::mem::take(&mut self.judges);
        for (index, judge) in judges.iter_mut().enumerate() {
            judge.remember(&self.view(index, Author::Person));
        }
        self.judges = judges;
    }

    /// Judges the commit that is checked out, as the newest of main.
    pub fn land(&mut self, author: Author) {
        let mut landed = Landed {
            repo: self.repo.clone(),
            is_sound: !self.has_slip,
            outputs: [None, None],
            departures: Default::default(),
            pruned: self.pruned.clone(),
            undone: Default::default(),
        };
        for (index, cluster) in CLUSTERS.into_iter().enumerate() {
            let output = match self.output(cluster) {
                Ok(output) => output,
                Err(run) => {
                    self.require(self.has_slip && run.code == 2 && run.stdout.is_empty(), || {
                        format!("not live: {run:?}")
                    });
                    self.count("refused");
                    continue;
                }
            };
            let mut judge = std::mem::take(&mut self.judges[index]);
            landed.departures[index] =
                judge.last.keys().filter(|id| !output.contains_key(*id)).cloned().collect();
            landed.outputs[index] = Some(output.clone());
            let verdict = judge.judge(&self.view(index, author), output);
            self.require(verdict.is_ok(), || format!("in {cluster}: {verdict:?}"));
            verdict.into_iter().flatten().for_each(|outcome| self.count(outcome));
            self.judges[index] = judge;
        }
        self.main.push(landed);
        self.pruned = Default::default();
        self.may_go_back = false;
    }

    /// Brings a cluster to a commit, past any in between. A commit that is refused changes nothing.
    pub fn sync(&mut self, index: usize, number: usize) {
        let Some(output) = self.main[number].outputs[index].clone() else {
            return self.clusters[index].refuse(number);
        };
        let cluster = &self.clusters[index];
        let since = &self.main[cluster.synced..=number];
        for id in cluster.given.keys().filter(|id| !output.contains_key(*id)) {
            let was_judged = since.iter().any(|commit| commit.departures[index].contains(id));
            self.require(was_judged, || format!("not safe: the sync prunes {id}"));
        }
        if since.len() > 2 {
            self.count("sync skips a commit");
        }
        let before = self.clusters[index].objects();
        self.clusters[index].sync(number, output);
        let cluster = &self.clusters[index];
        let after = cluster.objects();
        for claim in before.keys().filter(|id| id.starts_with("PersistentVolumeClaim")) {
            self.require(after.contains_key(claim), || format!("not safe: {claim} is deleted"));
        }
        if after.len() > cluster.given.len() {
            self.count("a marker keeps it");
        }
    }

    pub fn wanted(&self) -> [BTreeMap<Id, Option<Value>>; 2] {
        [0, 1].map(|index| self.view(index, Author::Person).wanted())
    }
}
