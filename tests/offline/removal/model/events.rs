//! What happens in a history.

use super::cluster::Facts;
use super::history::{Author, History, Landed};
use super::packs::id;
use super::repo::{APPS, App, SLIPS};

const APP_EDITS: [&str; 7] =
    ["image", "image", "queue", "public", "storage", "add or delete", "replace"];
const PROJECT_EDITS: [&str; 4] = ["patch", "pin", "pack", "layer"];

impl History {
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    pub fn event(&mut self) {
        match self.rng.u32(..12) {
            0..4 => self.facts_change_and_land(),
            4..8 => self.meant_change(),
            8 | 9 => self.slip(),
            10 => self.merge(),
            _ => self.revert(),
        }
        for index in 0..2 {
            let number = self.rng.usize(self.clusters[index].synced..self.main.len() + 2);
            self.sync(index, number.min(self.main.len() - 1));
        }
    }

    /// Changes some facts, and observes. False if that fails.
    fn facts_change(&mut self) -> bool {
        let only = self.pick(&[None, Some(0), Some(1)]);
        for _ in 0..3 {
            let index = only.unwrap_or(self.rng.usize(..2));
            let app = self.pick(&APPS);
            let address = format!("10.0.{}.{}", self.main.len(), self.rng.u8(..));
            let member = self.rng.u64(1..4);
            let facts = self.clusters[index].facts.entry(app).or_default();
            match self.rng.u32(..6) {
                0 | 1 => facts.address = facts.address.take().xor(Some(address)),
                2 => facts.address = Some(address),
                3 => facts.has_database ^= true,
                4 => _ = facts.pool.remove(&member) || facts.pool.insert(member),
                _ => facts.pool = if facts.pool.is_empty() { [member].into() } else { [].into() },
            }
            self.log.push(format!("facts of {app} in cluster {index}: {facts:?}"));
        }
        self.observe(only)
    }

    pub fn facts_change_and_land(&mut self) {
        if self.facts_change() {
            self.commit();
            self.land(Author::Observer);
        }
    }

    fn edit(&mut self, edit: &'static str, name: &'static str) {
        let number = self.rng.u32(1..3);
        self.log.push(format!("{edit}: {name} {number}"));
        let repo = &mut self.repo;
        match (edit, repo.apps.get_mut(name)) {
            ("patch", _) => repo.patch = repo.patch.xor(Some(number)),
            ("pin", _) => repo.sidecar_pin = repo.sidecar_pin.xor(Some(number)),
            ("pack", _) => repo.revision += 1,
            ("layer", _) => repo.dev_is_prod ^= true,
            (_, None) => {
                _ = repo
                    .apps
                    .insert(name, App { image: 1, is_chained: number == 1, ..App::default() })
            }
            ("add or delete", Some(_)) => _ = repo.apps.remove(name),
            ("replace", Some(app)) => app.is_chained ^= true,
            ("image", Some(app)) => app.image += 1,
            ("queue", Some(app)) => _ = app.queues.remove(&number) || app.queues.insert(number),
            ("public", Some(app)) => app.is_public ^= true,
            ("storage", Some(app)) => app.has_storage ^= true,
            _ => unreachable!("{edit}"),
        }
        self.repo.write(&self.folder);
    }

    /// Records the files, with one `prune` if opless asks for it. That may happen only if
    /// `may_remove`.
    fn record_or_prune(&mut self, may_remove: bool) {
        if self.record() {
            return;
        }
        self.require(may_remove, || format!("not live: {:?}", self.opless(&["check"])));
        let status = self.opless(&["status", "--format", "json"]);
        self.require(status.code == 0, || format!("{status:?}"));
        let mut wanted = self.wanted();
        let listed = status.json()["removed"].as_array().unwrap().clone();
        // While its pool is missing, any member may be wanted, but not one that had already left.
        for held in listed.iter().filter(|it| it["stage"] == "held") {
            let wanted = &mut wanted[usize::from(held["cluster"] == "eu")];
            wanted.retain(|name, content| *name != id(held) || content.is_some());
        }
        let is_wanted = |it: &serde_json::Value| {
            wanted[usize::from(it["cluster"] == "eu")].contains_key(&id(it))
        };
        // The person reads the list.
        let is_replaced = listed.iter().any(is_wanted);
        self.prune(if is_replaced { &["--all", "--later"] } else { &["--all", "--now"] });
        self.count(if is_replaced { "prune --later" } else { "prune" });
        for (pruned, wanted) in self.pruned.iter().zip(&wanted) {
            self.require(pruned.iter().all(|id| !wanted.contains_key(id)), || {
                format!("not safe: pruned {pruned:?}")
            });
        }
    }

    /// Makes an edit that is meant, and records it. True if it may need a `prune`.
    pub fn change(&mut self, edit: &'static str, name: &'static str) -> bool {
        let before = self.wanted();
        let was_prod = self.repo.dev_is_prod;
        self.edit(edit, name);
        let after = self.wanted();
        let removes = before
            .iter()
            .zip(&after)
            .any(|(before, after)| before.keys().any(|id| !after.contains_key(id)));
        // A resource that takes another's place while it waits needs `prune --later`.
        let may_remove = removes || edit == "replace" || (was_prod && !self.repo.dev_is_prod);
        self.record_or_prune(may_remove);
        self.commit();
        may_remove
    }

    fn meant_change(&mut self) {
        let edit =
            if self.rng.u32(..4) == 0 { self.pick(&PROJECT_EDITS) } else { self.pick(&APP_EDITS) };
        let name = self.pick(&APPS);
        self.change(edit, name);
        self.land(Author::Person);
    }

    /// A slip reaches main, with or without a hook. The observer may commit before it is put right.
    fn slip(&mut self) {
        let slip = self.pick(&SLIPS);
        let name = self.pick(&APPS);
        self.log.push(format!("slip, {slip}: {name}"));
        self.repo.slip(slip, name, &self.folder, &mut self.rng);
        self.has_slip = true;
        if self.rng.bool() {
            self.record();
        }
        self.commit();
        self.land(Author::Person);
        if self.rng.bool() {
            self.facts_change_and_land();
        }
        self.log.push("the slip is put right".to_owned());
        self.has_slip = false;
        self.repo.write(&self.folder);
        self.record_or_prune(false);
        self.commit();
        self.land(Author::Person);
    }

    /// A branch edits one app, while main gets new facts or an edit of another.
    fn merge(&mut self) {
        let edit = self.pick(&APP_EDITS);
        let other_edit = self.pick(&APP_EDITS);
        let first = self.rng.usize(..3);
        let name = APPS[first];
        let on_main = self.repo.clone();
        self.log.push("on a branch".to_owned());
        self.git(&["checkout", "-q", "-B", "branch"]).success();
        let may_remove = self.change(edit, name);
        self.remember();
        let app = self.repo.apps.remove(name);
        let pruned = std::mem::take(&mut self.pruned);

        self.log.push("on main".to_owned());
        self.git(&["checkout", "-q", "main"]).success();
        self.repo = on_main;
        if self.rng.bool() {
            self.facts_change_and_land();
        } else {
            self.change(other_edit, APPS[(first + 1) % 3]);
            self.land(Author::Person);
        }

        self.log.push("merge".to_owned());
        self.repo.apps.remove(name);
        self.repo.apps.extend(app.map(|app| (name, app)));
        self.pruned = pruned;
        if self.git(&["merge", "-q", "--no-ff", "--no-commit", "branch"]).code != 0 {
            self.opless(&["resolve"]);
            self.count("conflict");
        }
        self.record_or_prune(may_remove);
        self.pass_check_of_base();
        self.commit();
        self.land(Author::Person);
    }

    fn revert(&mut self) {
        let [.., before, last] = &self.main[..] else { return };
        if !before.is_sound {
            return;
        }
        let is_chained =
            |landed: &Landed| landed.repo.apps.values().map(|app| app.is_chained).collect();
        let chains: [Vec<bool>; 2] = [before, last].map(is_chained);
        self.may_go_back = chains[0] != chains[1];
        self.repo = before.repo.clone();
        // To revert a revert brings back the first commit, with its `prune`.
        self.pruned = last.undone.clone();
        let undone = last.pruned.clone();
        self.log.push("revert".to_owned());
        self.git(&["revert", "--no-commit", "-m", "1", "HEAD"]).success();
        self.pass_check_of_base();
        self.commit();
        self.land(Author::Person);
        self.main.last_mut().unwrap().undone = undone;
    }

    /// Does what `check --base` asks for.
    fn pass_check_of_base(&mut self) {
        if self.opless(&["check", "--base", "HEAD"]).code == 0 {
            return;
        }
        self.count("check --base refuses");
        if self.opless(&["check", "--fix", "--base", "HEAD"]).code == 2 {
            self.prune(&["--base", "HEAD", "--all"]);
            self.opless(&["check", "--fix", "--base", "HEAD"]);
        }
        let run = self.opless(&["check", "--base", "HEAD"]);
        self.require(run.code == 0, || format!("not live: {run:?}"));
    }

    /// Every fact is there, and the clusters catch up. All that is wanted must then be rendered.
    pub fn settle(&mut self) {
        self.log.push("every fact is there".to_owned());
        let facts =
            Facts { address: Some("10.1.0.1".to_owned()), has_database: true, pool: [1, 2].into() };
        for cluster in &mut self.clusters {
            cluster.facts = APPS.map(|app| (app, facts.clone())).into();
        }
        // A Site gives its Service in one round, and sees the address in the next.
        for round in 0.. {
            (0..2).for_each(|index| self.sync(index, self.main.len() - 1));
            self.observe(None);
            self.commit();
            self.land(Author::Observer);
            if self.wanted().iter().flatten().all(|(_, content)| content.is_some()) {
                break;
            }
            self.require(round == 0, || format!("not live: {:?}", self.wanted()));
        }
    }

    /// After [`History::settle`], one `prune` takes out what was removed during a wait.
    pub fn clean_up(&mut self) {
        let is_clean = |history: &History| {
            let mut sides = history.judges.iter().zip(history.wanted());
            sides.all(|(judge, wanted)| judge.last.keys().eq(wanted.keys()))
        };
        if !is_clean(self) {
            self.prune(&["--all"]);
            self.count("prune after a wait");
            self.commit();
            self.land(Author::Person);
        }
        self.require(is_clean(self), || "not live: something that is not wanted stays".to_owned());
    }
}
