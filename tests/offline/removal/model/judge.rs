//! Judges what each commit gives one cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::cluster::Facts;
use super::packs::{self, Id, app_of, content};
use super::repo::{App, Repo};

pub type Output = BTreeMap<Id, Value>;

/// What the judge knows of a commit.
pub struct Commit<'a> {
    pub repo: &'a Repo,
    pub cluster: &'a str,
    pub snapshot: Value,
    /// What a `prune` in it listed.
    pub pruned: &'a BTreeSet<Id>,
    pub is_by_a_person: bool,
    /// Whether its files have a slip, or undo a commit that replaced one resource with another. It
    /// may then give what any earlier commit gave.
    pub may_go_back: bool,
}

#[derive(Default)]
pub struct Judge {
    /// The last output that was not refused.
    pub last: Output,
    /// Each content that a template has given, on any branch.
    given: BTreeMap<Id, Vec<Value>>,
    /// The same for the specs that a Site has given its App, and for addresses.
    specs: BTreeMap<&'static str, Vec<App>>,
    addresses: BTreeSet<String>,
    /// What was held or unwanted when a person committed. Only these may stay until a `prune`.
    pub may_linger: BTreeSet<Id>,
    /// The Sites that have waited since a person's commit. Their held Apps may give what the edit
    /// does not.
    outdated: BTreeSet<&'static str>,
}

impl Commit<'_> {
    fn facts(&self, app: &str) -> Facts {
        Facts::in_snapshot(&self.snapshot, app)
    }

    fn site_waits(&self, name: &str) -> bool {
        self.repo.apps.get(name).is_some_and(|app| app.is_chained && !self.facts(name).has_database)
    }

    fn waits(&self, name: &str) -> bool {
        let facts = self.facts(name);
        self.site_waits(name) || facts.address.is_none() || facts.pool.is_empty()
    }

    /// What the cluster should have, each with its content if no wait keeps that from being known.
    pub fn wanted(&self) -> BTreeMap<Id, Option<Value>> {
        let plain = ["keep", "common"]
            .into_iter()
            .chain(self.repo.is_prod(self.cluster).then_some("audit"));
        let mut all: BTreeMap<_, _> =
            plain.map(|name| (format!("ConfigMap/{name}"), Some(Value::Null))).collect();
        for (name, app) in self.repo.apps_of(self.cluster) {
            let mut own = packs::wanted(name, app, self.repo.revision, &self.facts(name));
            if self.site_waits(name) {
                own.values_mut().for_each(|content| *content = None);
            }
            all.append(&mut own);
        }
        all
    }
}

impl Judge {
    /// Notes what the templates of a commit give, whether or not it is synced.
    pub fn remember(&mut self, commit: &Commit) {
        for (id, content) in commit.wanted() {
            self.given.entry(id).or_default().extend(content);
        }
        for (name, app) in commit.repo.apps_of(commit.cluster) {
            self.addresses.extend(commit.facts(name).address);
            if !commit.site_waits(name) {
                self.specs.entry(name).or_default().push(app.clone());
            }
        }
    }

    /// Gives the outcome for each manifest, or what is wrong.
    pub fn judge(&mut self, commit: &Commit, output: Output) -> Result<Vec<&'static str>, String> {
        self.remember(commit);
        let wanted = commit.wanted();
        let mut outcomes = Vec::new();
        for id in self.last.keys().filter(|id| !output.contains_key(*id)) {
            if wanted.contains_key(id) && !commit.pruned.contains(id) {
                return Err(format!("not safe: {id} is wanted, and has left"));
            } else if id.starts_with("PersistentVolumeClaim") && !commit.pruned.contains(id) {
                return Err(format!("not safe: {id} has left with no prune"));
            }
            outcomes.push(if commit.pruned.contains(id) {
                "pruned"
            } else {
                "left with a fact or a revert"
            });
        }
        let is_missing =
            |(id, content): &(&Id, &Option<Value>)| content.is_some() && !output.contains_key(*id);
        if let Some((id, _)) = wanted.iter().find(is_missing).filter(|_| !commit.may_go_back) {
            return Err(format!("not live: {id} is missing"));
        }
        self.note_lingering(commit, &output, &wanted);
        for (id, manifest) in &output {
            outcomes.push(self.judge_manifest(commit, id, manifest, wanted.get(id))?);
            self.given.entry(id.clone()).or_default().push(content(manifest));
        }
        self.last = output;
        Ok(outcomes)
    }

    fn note_lingering(
        &mut self,
        commit: &Commit,
        output: &Output,
        wanted: &BTreeMap<Id, Option<Value>>,
    ) {
        let is_settled = |id: &Id| wanted.contains_key(id) && !commit.waits(app_of(id));
        self.may_linger.retain(|id| output.contains_key(id) && !is_settled(id));
        if commit.is_by_a_person {
            self.may_linger.extend(output.keys().filter(|id| !is_settled(id)).cloned());
            self.outdated.extend(commit.repo.apps.keys());
        }
        self.outdated.retain(|name| commit.site_waits(name));
        let outdated = output.keys().filter(|id| self.outdated.contains(app_of(id)));
        self.may_linger.extend(outdated.cloned());
    }

    fn judge_manifest(
        &self,
        commit: &Commit,
        id: &Id,
        manifest: &Value,
        wanted: Option<&Option<Value>>,
    ) -> Result<&'static str, String> {
        let actual = content(manifest);
        let last = self.last.get(id).map(content);
        let was_given = self.given.get(id).is_some_and(|given| given.contains(&actual));
        if !commit.may_go_back {
            check_edits(commit.repo, manifest)?;
        }
        if wanted.is_none() && !self.may_linger.contains(id) && !commit.site_waits(app_of(id)) {
            return Err(format!("not live: {id} is not wanted, and stays"));
        }
        match wanted {
            Some(Some(content)) if actual == *content => Ok("rendered"),
            _ if commit.may_go_back && was_given => Ok("as before"),
            Some(Some(content)) => Err(format!("not live: {id} is {actual}, and not {content}")),
            _ if last.as_ref() == Some(&actual) => Ok("held"),
            _ if last.is_none() && was_given => Ok("held from another commit"),
            _ => self
                .by_what_stands_in(commit, id, &actual)
                .ok_or(format!("not safe: {id} is {actual}, was {last:?}")),
        }
    }

    /// Whether `actual` comes from a held App or a last known address, with today's pack.
    fn by_what_stands_in(&self, commit: &Commit, id: &Id, actual: &Value) -> Option<&'static str> {
        let name = app_of(id);
        let facts = commit.facts(name);
        let gives = |app: &App, facts: &Facts| {
            packs::wanted(name, app, commit.repo.revision, facts).get(id)
                == Some(&Some(actual.clone()))
        };
        let mut specs = vec![commit.repo.apps.get(name)?];
        if commit.site_waits(name) {
            let last_image = self.last.get(&format!("Service/{name}")).map(content);
            let is_last = |app: &&App| {
                commit.may_go_back || last_image.as_ref().is_none_or(|it| *it == app.image)
            };
            specs = self.specs.get(name)?.iter().filter(is_last).collect();
            if specs.iter().any(|app| gives(app, &facts)) {
                return Some("from a held App");
            }
        }
        let mut earlier =
            self.addresses.iter().map(|it| Facts { address: Some(it.clone()), ..facts.clone() });
        let may_stand_in = commit.repo.keeps_last_known && facts.address.is_none();
        (may_stand_in && earlier.any(|facts| specs.iter().any(|app| gives(app, &facts))))
            .then_some("last known")
    }
}

/// Today's patch, pin and markers are on every manifest, held or not.
fn check_edits(repo: &Repo, manifest: &Value) -> Result<(), String> {
    let spec = &manifest["spec"];
    let is_right = match manifest["kind"].as_str().unwrap() {
        "Deployment" => {
            let sidecar = format!("sidecar:{}", repo.sidecar_pin.unwrap_or(0));
            spec["minReadySeconds"] == json!(repo.patch)
                && spec["template"]["spec"]["containers"][1]["image"] == sidecar
        }
        "PersistentVolumeClaim" => crate::support::units::is_marked(manifest),
        _ => true,
    };
    if is_right {
        Ok(())
    } else {
        Err(format!("not live: a patch, a pin or a marker is wrong in {manifest}"))
    }
}
