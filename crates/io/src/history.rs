//! What a project gave before: in earlier commits, and in its output folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_engine::key::ObjectKey;
use opless_engine::ledger::read::{self, PageName};
use opless_engine::ledger::{Ledger, Page};
use opless_engine::project::units::ROOT;
use opless_engine::project::{Project, UnitScope};
use opless_engine::removal::RemovalStage;
use opless_engine::render::past::{self, CopyKey, LastOutput};
use opless_engine::render::{Manifest, Options, Past, Rendering};
use smol_str::SmolStr;

use super::checkout::Checkout;
use super::files::Files;
use super::git::Repository;
use super::ledger::LedgerFolder;
use super::request::Request;

/// The most commits that one search looks at, and the most that it renders.
const COMMITS: usize = 5000;
const RENDERS: usize = 20;
/// The most merges whose branches it looks at.
const MERGES: usize = 5;

type Keys = BTreeSet<CopyKey>;
type Outputs = BTreeMap<CopyKey, LastOutput>;

pub struct History<'a> {
    request: &'a Request,
    project: &'a Project,
    files: &'a Files,
    /// What was searched for, since `observe` asks more than once.
    answers: Mutex<BTreeMap<CopyKey, Option<LastOutput>>>,
}

/// A project as one commit has it.
struct Revision {
    project: Project,
    rendering: Rendering,
}

impl Past for History<'_> {
    fn last_outputs(&self, wanted: &Keys) -> Outputs {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let new: Keys = wanted.iter().filter(|key| !answers.contains_key(key)).cloned().collect();
        if !new.is_empty() && self.request.reads_history() {
            // A commit in which one unit is broken may still have given another its last output.
            let mut by_unit = BTreeMap::<&str, Keys>::new();
            for key in &new {
                by_unit.entry(unit_of(&self.project.ledger, key)).or_default().insert(key.clone());
            }
            let mut found =
                Outputs::from_iter(by_unit.into_values().flat_map(|it| self.search(it)));
            answers.extend(new.into_iter().map(|key| (key.clone(), found.remove(&key))));
        }
        wanted.iter().filter_map(|key| Some((key.clone(), answers.get(key)?.clone()?))).collect()
    }

    fn written(&self, key: &ObjectKey) -> Result<Option<Node>, Diagnostic> {
        let unit = self.project.ledger.entry(key).map_or(ROOT, |entry| &entry.unit);
        self.request
            .folder(self.project, self.files)
            .map_or(Ok(None), |folder| folder.manifest(key, unit))
    }

    fn has_uncommitted_edits(&self) -> bool {
        self.repository().is_some_and(|repository| repository.has_edits())
    }
}

impl<'a> History<'a> {
    pub fn new(request: &'a Request, project: &'a Project, files: &'a Files) -> History<'a> {
        History { request, project, files, answers: Mutex::default() }
    }

    fn repository(&self) -> Option<Repository> {
        Repository::holding(self.project.settings.paths().first()?).ok()
    }

    /// Each of `wanted` as the last first-parent commit gave it; or else, as for a manifest that a
    /// merge brings, as a commit of the merged branch did.
    fn search(&self, wanted: Keys) -> Outputs {
        let Some(repository) = self.repository() else { return Outputs::new() };
        let (mut found, never_given) = self.search_line(&repository, "HEAD", wanted);
        let merges = repository.commits(&["--first-parent", "--merges", "HEAD"], MERGES);
        let branches = merges.iter().map(|merge| format!("{merge}^2"));
        for branch in repository.commit("MERGE_HEAD").into_iter().chain(branches) {
            let is_left =
                |key: &&CopyKey| !found.contains_key(key) && self.lists(&repository, &branch, key);
            let left: Keys = never_given.iter().filter(is_left).cloned().collect();
            if !left.is_empty() {
                found.append(&mut self.search_line(&repository, &branch, left).0);
            }
        }
        // Their values were written in files that are gone now.
        let origin = self.files.sources.add("an earlier commit", Role::Output, "").start;
        for output in found.values_mut() {
            output.document = Node::from_json(&output.document.to_json(), origin);
            output.images =
                output.images.as_ref().map(|images| Node::from_json(&images.to_json(), origin));
        }
        found
    }

    /// Searches `start` and its first parents. Also gives those of `wanted` that they never gave.
    fn search_line(
        &self,
        repository: &Repository,
        start: &str,
        mut wanted: Keys,
    ) -> (Outputs, Keys) {
        let mut found = Outputs::new();
        let mut never_given = Keys::new();
        let mut renders = 0;
        for commit in repository.commits(&["--first-parent", start], COMMITS) {
            if wanted.iter().all(|key| self.holds_without_copy(repository, &commit, key)) {
                continue;
            }
            renders += 1;
            if let Some(revision) = self.revision(repository, &commit, &wanted) {
                found.append(&mut revision.outputs(&wanted, |_| true));
                wanted.retain(|key| !found.contains_key(key));
                never_given.extend(wanted.extract_if(.., |key| !revision.may_have_had(key)));
            }
            if wanted.is_empty() || renders == RENDERS {
                break;
            }
        }
        (found, never_given)
    }

    /// The ledger's file that has `key` today, as it is in `commit`.
    fn page_in(&self, repository: &Repository, commit: &str, key: &CopyKey) -> Option<Page> {
        let name = PageName::new(&key.0, unit_of(&self.project.ledger, key));
        let path = LedgerFolder::of(&self.project.settings, self.files)?.path(&name);
        read::page(&repository.text_in(commit, &path)?, Origin::NONE, &name).ok()
    }

    fn lists(&self, repository: &Repository, commit: &str, key: &CopyKey) -> bool {
        self.page_in(repository, commit, key).is_some_and(|page| page.lists(&key.1))
    }

    /// Whether the ledger of `commit` says that it holds `key`, and may not keep its content. A
    /// hold can last for many commits, and this is much quicker than rendering each.
    fn holds_without_copy(&self, repository: &Repository, commit: &str, key: &CopyKey) -> bool {
        let page = self.page_in(repository, commit, key);
        page.is_some_and(|page| page.copies.get(&key.1).is_some_and(|copy| copy.document.is_none()))
    }

    /// The clusters of `wanted` as `commit` renders them; `None` if it does not.
    fn revision(&self, repository: &Repository, commit: &str, wanted: &Keys) -> Option<Revision> {
        let checkout = Checkout::new(repository, commit).ok()?;
        let paths: Vec<PathBuf> = checkout.paths(&self.project.settings.paths()).ok()?;
        if paths.is_empty() {
            return None;
        }
        let sources = Arc::new(self.files.sources.sharing_passwords());
        let files = checkout.files(&Files { sources, ..Files::default() });
        let request = Request {
            overrides: checkout.overrides(&self.request.overrides),
            options: Options { allow_empty: true, ..Options::default() },
            ..Request::of_base()
        };
        let mut settings = request.settings(&paths, &files).ok()?;
        settings.narrow_to(wanted.iter().map(|(cluster, _)| cluster.clone()).collect());
        if !settings.units.is_empty() {
            // That commit's own ledger says which units had them then.
            settings.run.units = Some(UnitScope::default());
            let (ledger, _) = super::ledger::load(&settings, false, &files).ok()?;
            let units = wanted.iter().map(|key| unit_of(&ledger, key).into());
            let is_listed =
                |(cluster, id): &CopyKey| ledger.pages.get(cluster).is_some_and(|it| it.lists(id));
            settings.run.units = wanted.iter().all(is_listed).then(|| UnitScope::of(units));
        }
        let project = request.open(settings, &files).ok()?;
        let rendering = request.rendering(&project, &files).ok()?;
        Some(Revision { project, rendering })
    }

    /// Those of `copies` that were made after `base`, whose outputs are `in_base`: a commit since
    /// then gave them, on a branch that started from what `base` gives.
    pub fn made_since(&self, base: &str, copies: &Outputs, in_base: &Outputs) -> Keys {
        let mut newer = BTreeSet::new();
        let Some(repository) = copies.first_key_value().and_then(|_| self.repository()) else {
            return newer;
        };
        let Some(base) = repository.commit(base) else { return newer };
        let wanted: Keys = copies.keys().cloned().collect();
        let merged = repository.commit("MERGE_HEAD").unwrap_or_else(|| "HEAD".to_owned());
        for commit in repository.commits(&["HEAD", &merged, &format!("^{base}")], RENDERS) {
            let Some(revision) = self.revision(&repository, &commit, &wanted) else { continue };
            // What a commit only holds, it has not made.
            let mut given = revision.outputs(&wanted, |manifest| manifest.held.is_none());
            given.retain(|key, output| copies[key].is_same_as(output));
            let fork = given.first_key_value().and_then(|_| repository.merge_base(&base, &commit));
            if let Some(fork) = fork.and_then(|fork| self.revision(&repository, &fork, &wanted)) {
                let at_fork = fork.outputs(&wanted, |_| true);
                let is_unchanged = |key: &CopyKey| {
                    at_fork.get(key).is_some_and(|old| old.is_same_as(&in_base[key]))
                };
                newer.extend(given.into_keys().filter(is_unchanged));
            }
            if newer.len() == wanted.len() {
                break;
            }
        }
        newer
    }
}

/// The unit that has the manifest or inner resource `key`, or one that came through it.
fn unit_of<'a>(ledger: &'a Ledger, (cluster, id): &CopyKey) -> &'a str {
    let entry = ledger.pages.get(cluster).and_then(|page| page.entry_for(id));
    entry.map_or(ROOT, |entry| &entry.unit)
}

impl Revision {
    /// Those of `wanted` that it gave. A cluster whose output was refused was given nothing.
    fn outputs(&self, wanted: &Keys, takes: impl Fn(&Manifest) -> bool) -> Outputs {
        let settlement = &self.rendering.settlement;
        // `Lost` does not count: this render read no history, and the real one may have.
        let listed =
            settlement.removals.iter().filter(|removal| removal.stage == RemovalStage::Listed);
        let layers = settlement.lost_layers.iter().map(|layer| &layer.cluster);
        let refused: BTreeSet<&SmolStr> =
            listed.map(|removal| &removal.key.cluster).chain(layers).collect();
        let given = self
            .rendering
            .manifests
            .iter()
            .filter(|it| !refused.contains(&it.key.cluster) && takes(it));
        past::last_outputs(&self.project, &self.rendering.resources, given, wanted)
    }

    /// False if its ledger shows that no commit before it gave `key` either.
    fn may_have_had(&self, (cluster, id): &CopyKey) -> bool {
        self.project.ledger.pages.get(cluster).is_none_or(|page| page.lists(id))
    }
}
