//! Takes entries out of the ledger. It is the only way out for a manifest that is not free, and
//! that did not leave with a fact.

pub mod base;
mod show;

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::words::shell_word;
use opless_engine::key::ObjectKey;
use opless_engine::ledger::{Hold, Ledger, LedgerEntry, Protection};
use opless_engine::project::Project;
use opless_engine::project::units::title;
use opless_engine::removal::{LostLayer, Removal, RemovalStage};
use opless_engine::render::{Manifest, Rendering};
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::plural::guess_plural;
use rustc_hash::FxHashSet;

pub use show::{json, text};

use super::next_step::NextStep;
use super::object_name::ObjectName;

/// Which entries to take out.
pub enum PruneScope<'a> {
    /// Those that a render lists, but for the protected ones.
    Unprotected,
    All,
    Named(&'a [String]),
}

/// What to do while a replacement may be on its way.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Unstated,
    Now,
    Later,
}

pub struct Pruning {
    /// The project's ledger without them.
    pub ledger: Ledger,
    pub taken: Vec<Removal>,
    /// Those that `--later` holds.
    pub held: Vec<Removal>,
    pub layers: Vec<LostLayer>,
    /// How many stay because they are protected.
    pub protected: usize,
}

impl Pruning {
    pub fn new(project: &Project, rendering: &Rendering) -> Pruning {
        let mut ledger = (*project.ledger).clone();
        ledger.pages.extend(rendering.settlement.ledger.pages.clone());
        Pruning { ledger, taken: Vec::new(), held: Vec::new(), layers: Vec::new(), protected: 0 }
    }

    pub fn choose(
        &mut self,
        project: &Project,
        rendering: &Rendering,
        scope: &PruneScope,
        timing: Timing,
        next: &NextStep,
    ) -> Result<(), Diagnostic> {
        let settlement = &rendering.settlement;
        let listed = settlement.removals.iter().filter(|removal| {
            removal.awaits_prune()
                || (timing == Timing::Now && removal.stage == RemovalStage::HeldUntilFinished)
        });
        let chosen: Vec<Removal> = match scope {
            PruneScope::Named(names) => pick(names, &unrendered(rendering))?,
            PruneScope::Unprotected | PruneScope::All => listed.cloned().collect(),
        };
        let is_named = matches!(scope, PruneScope::Named(_));
        if !is_named {
            chosen.iter().try_for_each(|removal| require_no_move(removal, project, next))?;
            settlement.lost_layers.iter().for_each(|layer| self.drop_layer(layer));
        }
        let is_bare = matches!(scope, PruneScope::Unprotected);
        let mut awaited_in = BTreeMap::new();
        for removal in chosen {
            let cluster = &removal.key.cluster;
            let awaited =
                awaited_in.entry(cluster.clone()).or_insert_with(|| awaited(rendering, cluster));
            match awaited.first() {
                Some(_) if timing == Timing::Later => self.hold(removal, awaited.clone()),
                _ if is_bare && removal.is_protected() => self.protected += 1,
                Some(resource) if !is_named && timing == Timing::Unstated => {
                    let command = if is_bare { "prune" } else { "prune --all" };
                    return Err(replacement_on_its_way(resource, &removal, command, next));
                }
                _ => self.take(removal, rendering),
            }
        }
        Ok(())
    }

    fn drop_layer(&mut self, layer: &LostLayer) {
        self.ledger.pages.entry(layer.cluster.clone()).or_default().layers.remove(&layer.path);
        self.layers.push(layer.clone());
    }

    fn hold(&mut self, removal: Removal, awaited: BTreeSet<ObjectKey>) {
        let page = self.ledger.pages.entry(removal.key.cluster.clone()).or_default();
        if let Some(entry) = page.entries.get_mut(&removal.key.id) {
            entry.hold = Some(Hold::UntilFinished(awaited));
        }
        self.held.push(removal);
    }

    fn take(&mut self, removal: Removal, rendering: &Rendering) {
        let page = self.ledger.pages.entry(removal.key.cluster.clone()).or_default();
        if let Some(entry) = page.remove(&removal.key.id)
            && (entry.protection == Protection::Protected || its_template_waits(&entry, rendering))
        {
            page.note_pruned(&removal.key.id, &entry);
        }
        self.taken.push(removal);
    }

    /// An error if `after`, which was rendered with the pruned ledger, would undo or misuse it.
    pub fn check(&self, project: &Project, after: &Rendering) -> Result<(), Diagnostic> {
        for Removal { key, .. } in &self.taken {
            let name = project.name_of(key);
            if after.settlement.ledger.entry(key).is_some() {
                let error =
                    Diagnostic::error(format!("{name} comes from an inner resource that is held"));
                return Err(
                    error.hint("delete it with a patch, or name every manifest of that resource")
                );
            }
            if !project.of(&key.cluster).settings.removal.has_markers
                && let Some(user) = user_of(key, after)
            {
                let error = Diagnostic::error(format!(
                    "{} still needs {name}, and would be deleted with it",
                    user.key.id
                ));
                return Err(error.hint(
                    "declare it again; or if another project manages it now, turn \
                         `removal.markers` on first",
                ));
            }
        }
        Ok(())
    }
}

/// The resources that have never finished, that wait, and that may give `cluster` a manifest.
pub fn awaited(rendering: &Rendering, cluster: &str) -> BTreeSet<ObjectKey> {
    let waits = rendering.waits.iter().filter(|wait| wait.holds() && wait.reaches(cluster));
    let new = waits.filter(|wait| !rendering.settlement.has_finished_before(wait));
    new.map(|wait| wait.maker.resource.clone()).collect()
}

/// An error if the manifest may now be in a unit that cannot be read. That would be a move.
fn require_no_move(
    Removal { key, .. }: &Removal,
    project: &Project,
    next: &NextStep,
) -> Result<(), Diagnostic> {
    let units = &project.settings.units;
    let mut broken = project.errors_of_units.keys();
    let Some(unit) =
        broken.find(|id| units.get(**id).is_none_or(|it| it.may_use(&key.id.namespace)))
    else {
        return Ok(());
    };
    let message = format!(
        "{} may have moved to {}, which cannot be read",
        project.name_of(key),
        title(units.name(*unit))
    );
    let by_name = next.command(&format!("prune {}", argument(&key.id)));
    Err(Diagnostic::error(message)
        .hint("correct that unit first; `opless check` shows its errors")
        .hint(format!("if the object is to be deleted, name it: {by_name}")))
}

fn replacement_on_its_way(
    resource: &ObjectKey,
    removal: &Removal,
    command: &str,
    next: &NextStep,
) -> Diagnostic {
    let new = &resource.id;
    let old = &removal.key.id;
    let later = next.command(&format!("{command} --later"));
    let now = next.command(&format!("{command} --now"));
    Diagnostic::error(format!("{new} has never finished, and may be about to replace {old}"))
        .hint(format!("to hold what would be removed until it has finished, run {later}"))
        .hint(format!("to remove it at once, run {now}"))
}

fn its_template_waits(entry: &LedgerEntry, rendering: &Rendering) -> bool {
    let Some(maker) = &entry.maker else { return false };
    rendering.waits.iter().any(|wait| wait.holds() && wait.maker.leads_to(maker))
}

/// Every entry that no template gives now: those that await `prune`, and those that are held.
fn unrendered(rendering: &Rendering) -> Vec<Removal> {
    let settlement = &rendering.settlement;
    let mut all: Vec<Removal> =
        settlement.removals.iter().filter(|it| it.stage != RemovalStage::Freed).cloned().collect();
    let known: FxHashSet<ObjectKey> = all.iter().map(|removal| removal.key.clone()).collect();
    let held =
        rendering.manifests.iter().filter(|it| it.held.is_some() && !known.contains(&it.key));
    all.extend(held.map(|manifest| Removal {
        key: manifest.key.clone(),
        stage: RemovalStage::HeldUntilFinished,
        protection: manifest.protection,
        reason: "it was held".to_owned(),
    }));
    all
}

/// Those of `candidates` that `names` mean. Where a name fits what awaits `prune` in one cluster,
/// what only waits in another stays.
fn pick(names: &[String], candidates: &[Removal]) -> Result<Vec<Removal>, Diagnostic> {
    let mut picked = BTreeMap::new();
    for text in names {
        let name = ObjectName::parse(text)
            .map_err(|error| error.hint("a path must exist, and comes before the names"))?;
        let mut found: Vec<&Removal> =
            candidates.iter().filter(|removal| name.matches(&removal.key.id)).collect();
        if found.iter().any(|removal| removal.awaits_prune()) {
            found.retain(|removal| removal.awaits_prune());
        }
        // No name can state the core group, so it comes first, as in kubectl.
        if found.iter().any(|removal| removal.key.id.group.is_empty()) {
            found.retain(|removal| removal.key.id.group.is_empty());
        }
        let ids: BTreeSet<&ObjectId> = found.iter().map(|removal| &removal.key.id).collect();
        if ids.is_empty() {
            let known: Vec<String> =
                candidates.iter().map(|removal| argument(&removal.key.id)).collect();
            let error = Diagnostic::error(format!("there is no {} to take out", quote(text)));
            let hint =
                "what is still rendered stays; take it out of its resource or its file first";
            return Err(error
                .maybe_hint(suggest(text, known.iter().map(String::as_str)))
                .hint(hint));
        } else if ids.len() > 1 {
            let all: Vec<String> = ids.iter().map(|id| id.to_string()).collect();
            let error = Diagnostic::error(format!("{} may be {}", quote(text), all.join(" or ")));
            return Err(error.hint("write KIND/NAMESPACE/NAME, or KIND.GROUP/NAME"));
        }
        picked.extend(found.into_iter().map(|removal| (removal.key.clone(), removal.clone())));
    }
    Ok(picked.into_values().collect())
}

/// `id` as an argument of `opless prune`.
pub fn argument(id: &ObjectId) -> String {
    shell_word(&ObjectName::of(id)).into_owned()
}

/// A manifest that a server deletes along with `key`, if that is a Namespace or a CRD.
fn user_of<'r>(key: &ObjectKey, rendering: &'r Rendering) -> Option<&'r Manifest> {
    let mut here = rendering.of_cluster(&key.cluster).iter();
    match (key.id.group.as_str(), key.id.kind.as_str()) {
        ("", "Namespace") => here.find(|manifest| manifest.key.id.namespace == key.id.name),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            let (plural, group) = key.id.name.split_once('.')?;
            // The CRD's text is gone, and its kind with it. A plural may be irregular, so a kind
            // that starts it counts too, unless that kind has another CRD here.
            let has_other_crd = |kind: &str| {
                let name = format!("{}.{group}", guess_plural(kind));
                let all = rendering.of_cluster(&key.cluster);
                all.iter().any(|it| it.key.id.kind == key.id.kind && it.key.id.name == name)
            };
            let is_its = |kind: &str| {
                guess_plural(kind) == plural
                    || (plural.starts_with(&kind.to_ascii_lowercase()) && !has_other_crd(kind))
            };
            here.find(|manifest| manifest.key.id.group == group && is_its(&manifest.key.id.kind))
        }
        _ => None,
    }
}
