//! Plays random histories against a cluster that prunes, through each way out.
//!
//! Safe: nothing that is wanted leaves with exit 0, and each manifest is the model's. Live: after a full `observe` the
//! render succeeds, and all has shipped that can. `OPLESS_MODEL_BINARY` names another opless to play them against, with
//! no key that the first release lacks.

mod cluster;
mod repo;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use self::cluster::Cluster;
use self::repo::{App, Id, Need, Repo, Wanted, id};
use crate::support::{self, Run, Scratch};

const NAMES: [&str; 3] = ["shop", "shop-two", "cart"];
const EVENTS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Folder,
    Stdout,
    Argocd,
    Function,
}

/// How often each outcome was met, to show that the histories reach them all.
type Tally = BTreeMap<&'static str, usize>;

struct History {
    rng: Rng,
    way: Way,
    folder: Scratch,
    repo: Repo,
    commits: Vec<Repo>,
    cluster: Cluster,
    /// A snapshot that knows no resource.
    first_snapshot: String,
    /// The manifests whose last value is surely known, with that value.
    remembered: BTreeMap<Id, String>,
    log: Vec<String>,
    tally: Tally,
}

fn other_binary() -> Option<std::ffi::OsString> {
    std::env::var_os("OPLESS_MODEL_BINARY")
}

impl History {
    fn start(seed: u64) -> History {
        let way = [Way::Folder, Way::Stdout, Way::Argocd, Way::Function][seed as usize % 4];
        let repo = Repo {
            apps: BTreeMap::new(),
            plain: BTreeSet::new(),
            replicas_patch: None,
            group: "example.com",
            kind: "App",
            revision: 0,
            reads_type: false,
            uses_new_keys: !(seed / 4).is_multiple_of(4) && other_binary().is_none(),
            has_folder: way == Way::Folder,
            layer: ((seed / 4) % 2 == 1 && other_binary().is_none()).then_some(["prod", "env=prod"]),
        };
        let mut history = History {
            rng: Rng::with_seed(seed),
            way,
            folder: Scratch::new(),
            repo,
            commits: Vec::new(),
            cluster: Cluster::default(),
            first_snapshot: String::new(),
            remembered: BTreeMap::new(),
            log: vec![format!("seed {seed}, through {way:?}")],
            tally: Tally::new(),
        };
        history.observe(&|_| true);
        history.first_snapshot = history.folder.read("observed.yaml");
        history.repo.apps.insert("shop", App { image: 1, is_public: true, queues: [1].into() });
        history.repo.apps.extend(history.rng.bool().then(|| ("cart", App::default())));
        history.repo.plain.extend(history.rng.bool().then_some("shop-two"));
        history.settle();
        for (name, need) in NAMES.into_iter().flat_map(|name| [(name, Need::Address), (name, Need::ClusterIp)]) {
            history.cluster.set_fact(name, need, true);
        }
        history.settle();
        history
    }

    fn opless(&self, args: &[&str], stdin: &str) -> Run {
        let mut command = other_binary().map_or_else(|| support::command("."), Command::new);
        Run::with_stdin(command.current_dir(self.folder.path()).env("RAYON_NUM_THREADS", "1").args(args), stdin)
    }

    fn observe(&mut self, wants: &dyn Fn(&Value) -> bool) {
        self.repo.write(&self.folder);
        let run = self.opless(&["observe", "--from", "-"], &self.cluster.dump(wants));
        self.require(run.code == 0, || format!("observe failed: {run:?}"));
    }

    /// A full observe, and a sync that must then succeed.
    fn settle(&mut self) {
        self.log.push("observe".to_owned());
        self.observe(&|_| true);
        self.sync(true);
    }

    #[track_caller]
    fn require(&self, holds: bool, what: impl Fn() -> String) {
        assert!(holds, "{}\n{}\n{:?}\n{}", what(), self.log.join("\n"), self.repo, self.folder.read("observed.yaml"));
    }

    fn render(&self) -> Result<Vec<Value>, Run> {
        let list = json!({"kind": "ResourceList", "functionConfig": self.repo.project(), "items": []});
        let run = match self.way {
            Way::Folder | Way::Stdout => self.opless(&["render"], ""),
            Way::Argocd => self.opless(&["argocd", "generate"], ""),
            Way::Function => self.opless(&["fn"], &list.to_string()),
        };
        let mut manifests = match self.way {
            _ if run.code != 0 => return Err(run),
            Way::Folder => {
                let index = support::objects(&self.folder.read("out/local/kustomization.yaml")).remove(0);
                let read =
                    |path: &Value| support::objects(&self.folder.read(format!("out/local/{}", path.as_str().unwrap())));
                index["resources"].as_array().unwrap().iter().flat_map(read).collect()
            }
            Way::Function => run.objects()[0]["items"].as_array().unwrap().clone(),
            _ => run.objects(),
        };
        manifests.retain(|manifest| manifest["metadata"]["labels"]["opless.dev/waiting"].is_null());
        Ok(manifests)
    }

    fn sync(&mut self, is_observed: bool) {
        self.repo.write(&self.folder);
        self.commits.push(self.repo.clone());
        let manifests = match self.render() {
            Ok(manifests) => manifests,
            Err(run) => {
                self.require(!is_observed && run.code == 2 && run.stdout.is_empty(), || format!("not live: {run:?}"));
                self.log.push("refused".to_owned());
                return *self.tally.entry("refused").or_default() += 1;
            }
        };
        let (wanted, output) =
            (self.repo.wanted(), manifests.iter().map(|it| (id(it), it)).collect::<BTreeMap<_, _>>());
        for id in self.cluster.objects.keys().filter(|id| !output.contains_key(*id)) {
            self.require(!wanted.contains_key(id), || format!("not safe: {id} is wanted, and was pruned"));
            *self.tally.entry("removed").or_default() += 1;
            self.remembered.remove(id);
        }
        for id in output.keys() {
            self.require(wanted.contains_key(id), || format!("not live: {id} is not wanted, and stays"));
        }
        for (id, wanted) in &wanted {
            let outcome = self.judge(id, wanted, output.get(id).copied(), is_observed);
            *self.tally.entry(outcome).or_default() += 1;
        }
        self.cluster.sync(manifests);
    }

    fn judge(&mut self, id: &Id, wanted: &Wanted, output: Option<&Value>, is_observed: bool) -> &'static str {
        let today = self.cluster.fact(wanted.app, wanted.need).map(str::to_owned);
        let last = self.remembered.get(id).filter(|_| self.repo.uses_new_keys && wanted.need == Need::Address).cloned();
        if let Some(fact) = today.clone().or(last).filter(|_| is_observed || wanted.need == Need::Nothing) {
            self.require(output == Some(&wanted.with(&fact)), || format!("not live: {id} with {fact} is {output:?}"));
            self.remembered.extend((wanted.need == Need::Address).then(|| (id.clone(), fact)));
            return if today.is_some() { "rendered" } else { "last known" };
        }
        let Some(output) = output else { return "waits" };
        let facts = self.cluster.service(wanted.app).map_or(&[][..], |service| &service.facts);
        let is_gate_shut = is_observed && wanted.need == Need::ClusterIp;
        if !is_gate_shut && facts.iter().any(|fact| *output == wanted.with(fact)) {
            return "from an old fact";
        }
        // Held: what was last synced, marked as the waiting resource's. A patch that is there must have reached it.
        let mut held = self.cluster.objects.get(id).map_or(Value::Null, |object| object.manifest.clone());
        let rendered = wanted.with("");
        held["metadata"] = rendered["metadata"].clone();
        if let Some(replicas) = rendered["spec"].get("replicas").or(output["spec"].get("replicas")) {
            held["spec"]["replicas"] = replicas.clone();
        } else if let Some(spec) = held.get_mut("spec").and_then(Value::as_object_mut) {
            spec.remove("replicas");
        }
        self.require(*output == held, || format!("not safe: {id} is {output}, and was {held}"));
        "held"
    }

    fn event(&mut self) {
        let (name, number) = (NAMES[self.rng.usize(..3)], self.rng.u32(1..4));
        let event = self.rng.choice([
            "address lapses",
            "address lapses",
            "address lapses",
            "address is given",
            "address is given",
            "gate shuts",
            "gate opens",
            "image",
            "image",
            "switch",
            "queue",
            "add or delete",
            "add or delete",
            "plain",
            "rename",
            "patch",
            "pack text",
            "pack reads more",
            "one kind",
            "one namespace",
            "older checkout",
            "revert",
            "mistyped label",
            "mistyped selector",
        ]);
        let event = event.unwrap();
        // Without a folder, a manifest is protected from the first observe after it was synced. And a resource that is
        // added again is told from the deleted one only if an observe came between.
        let starts_a_wait = ["pack reads more", "older checkout", "mistyped label", "mistyped selector"]
            .contains(&event)
            || (["rename", "add or delete"].contains(&event) && !self.repo.uses_new_keys);
        if (starts_a_wait && self.way != Way::Folder) || (event == "add or delete" && !self.repo.plain.contains(name)) {
            self.settle();
        }
        self.log.push(format!("{event}: {name} {number}"));
        let app = self.repo.apps.get_mut(name);
        match event {
            "address lapses" | "address is given" => {
                self.cluster.set_fact(name, Need::Address, event != "address lapses")
            }
            "gate shuts" | "gate opens" => self.cluster.set_fact(name, Need::ClusterIp, event == "gate opens"),
            "image" => app.into_iter().for_each(|app| app.image += 1),
            "switch" => app.into_iter().for_each(|app| app.is_public ^= true),
            "queue" => app.into_iter().for_each(|app| _ = app.queues.remove(&number) || app.queues.insert(number)),
            "add or delete" if app.is_some() => _ = self.repo.apps.remove(name),
            "add or delete" => {
                self.repo.plain.remove(name);
                self.repo.apps.insert(name, App::default());
            }
            "plain" if app.is_none() => _ = self.repo.plain.remove(name) || self.repo.plain.insert(name),
            "rename" if number == 1 => {
                self.repo.group = if self.repo.group == "acme.io" { "example.com" } else { "acme.io" }
            }
            "rename" => self.repo.kind = if self.repo.kind == "App" { "Site" } else { "App" },
            "patch" => self.repo.replicas_patch = self.repo.replicas_patch.xor(Some(number)),
            "pack text" => self.repo.revision += 1,
            "pack reads more" => self.repo.reads_type ^= true,
            "one kind" => self.observe(&|object| object["kind"] == "Service"),
            "one namespace" => self.observe(&|object| object["metadata"]["namespace"] == "retail"),
            "older checkout" => {
                let older = self.commits[self.rng.usize(..self.commits.len())].clone();
                let newest = std::mem::replace(&mut self.repo, older);
                self.observe(&|_| true);
                self.repo = newest;
            }
            "mistyped label" | "mistyped selector" if self.repo.layer.is_some() => {
                let slip = if event == "mistyped label" { ["prdo", "env=prod"] } else { ["prod", "env=prod,spare"] };
                let meant = self.repo.layer.replace(slip);
                if self.rng.bool() {
                    self.observe(&|_| true);
                    self.remembered.clear();
                }
                self.sync(false);
                self.commits.pop();
                self.repo.layer = meant;
            }
            "revert" if self.repo.uses_new_keys => _ = self.folder.write("observed.yaml", &self.first_snapshot),
            _ => {}
        }
        if ["rename", "pack reads more", "one kind", "one namespace", "older checkout", "revert"].contains(&event) {
            self.remembered.clear();
        }
        if self.rng.bool() { self.settle() } else { self.sync(false) }
    }
}

fn play(seeds: std::ops::Range<u64>) {
    let half = |rest: u64| {
        let mut tally = Tally::new();
        for seed in seeds.clone().filter(|seed| seed / 16 % 2 == rest) {
            let mut history = History::start(seed);
            (0..EVENTS).for_each(|_| history.event());
            history.settle();
            history.tally.into_iter().for_each(|(outcome, count)| *tally.entry(outcome).or_default() += count);
        }
        tally
    };
    let halves =
        std::thread::scope(|scope| [0, 1].map(|rest| scope.spawn(move || half(rest))).map(|it| it.join().unwrap()));
    println!("{halves:?}");
    for outcome in ["rendered", "last known", "held", "waits", "removed", "refused"] {
        if outcome == "last known" && other_binary().is_some() {
            continue;
        }
        let count: usize = halves.iter().filter_map(|tally| tally.get(outcome)).sum();
        assert!(count * 10 >= seeds.clone().count(), "only {count} times {outcome}");
    }
}

#[test]
fn a_few_histories_are_safe_and_live() {
    play(0..32);
}

#[test]
fn a_label_that_was_observed_with_a_slip_and_then_corrected_blocks_no_later_removal() {
    let mut history = History::start(567);
    (0..EVENTS).for_each(|_| history.event());
    history.settle();
    assert!(history.log.iter().any(|line| line.starts_with("mistyped label")) && history.tally["removed"] > 0);
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_histories_are_safe_and_live() {
    play(32..1032);
}
