//! Compares the ledger with that of another revision. Git can change it behind opless's back, as a
//! revert or a merge does.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::words::shell_word;
use opless_engine::key::ObjectKey;
use opless_engine::ledger::{Ledger, Page, Protection};
use opless_engine::project::Project;
use opless_engine::removal::{Removal, RemovalStage, protection};
use opless_engine::render::Rendering;
use opless_engine::render::past::{self, CopyKey, LastOutput};

use super::{Pruning, argument, its_template_waits, pick};
use crate::next_step::NextStep;

/// The entries of `base` that are gone with no line from `prune`, and that are protected or whose
/// template waits. `is_judged` takes the clusters to look at.
pub fn departed(
    base: &Ledger,
    project: &Project,
    new: &Rendering,
    is_judged: &dyn Fn(&str) -> bool,
) -> Vec<Removal> {
    let mut departed = Vec::new();
    for (cluster, old) in base.pages.iter().filter(|(cluster, _)| is_judged(cluster)) {
        let page = new.settlement.ledger.pages.get(cluster);
        if page.is_none() && !project.describes(cluster) && is_renamed(old, base, project) {
            continue;
        }
        for (id, entry) in
            old.entries.iter().filter(|(_, it)| project.settings.selects_named(&it.unit))
        {
            let was_pruned =
                page.and_then(|page| page.pruned.get(id)).is_some_and(|life| *life >= entry.life);
            if was_pruned || page.is_some_and(|page| page.entries.contains_key(id)) {
                continue;
            }
            let own = project.of(cluster).unit(project.settings.units.id(&entry.unit));
            let protection = protection::of_entry(&own.settings.removal, cluster, id, entry);
            let reason = match protection {
                Protection::Protected => "it is protected",
                _ if its_template_waits(entry, new) => "its template waits",
                _ => continue,
            };
            let key = ObjectKey::new(cluster, id);
            departed.push(Removal {
                key,
                stage: RemovalStage::Listed,
                protection,
                reason: reason.to_owned(),
            });
        }
    }
    departed
}

/// Whether the file of `old` now has a cluster's name that `base` did not know.
fn is_renamed(old: &Page, base: &Ledger, project: &Project) -> bool {
    let mut new = project.ledger.pages.iter().filter(|(name, _)| !base.pages.contains_key(*name));
    new.any(|(_, page)| old.entries.keys().all(|id| page.entries.contains_key(id)))
}

pub fn departure_error(
    removal: &Removal,
    base: &str,
    project: &Project,
    next: &NextStep,
) -> Diagnostic {
    let name = project.name_of(&removal.key);
    let message = format!(
        "{name} is in the ledger of {}, and has left without `opless prune`; {}",
        quote(base),
        removal.reason
    );
    let prune =
        next.command(&format!("prune --base {} {}", shell_word(base), argument(&removal.key.id)));
    Diagnostic::error(message)
        .hint(
            "a revert or a merge may have taken it out: bring back its resource or its fact, \
             and its line in the ledger",
        )
        .hint(format!("if it is meant to go, run {prune}"))
}

impl Pruning {
    /// Writes the line of a removal for those of `departed` that `names` mean; with no names, for
    /// all.
    pub fn confirm(
        &mut self,
        base: &Ledger,
        departed: Vec<Removal>,
        names: &[String],
    ) -> Result<(), Diagnostic> {
        for removal in if names.is_empty() { departed } else { pick(names, &departed)? } {
            let page = self.ledger.pages.entry(removal.key.cluster.clone()).or_default();
            base.entry(&removal.key).inspect(|entry| page.note_pruned(&removal.key.id, entry));
            self.taken.push(removal);
        }
        Ok(())
    }
}

/// The copies of `new` that differ from what the base gave, and what it gave in their place.
pub fn differing_copies(
    (old_project, old): (&Project, &Rendering),
    (project, new): (&Project, &Rendering),
) -> [BTreeMap<CopyKey, LastOutput>; 2] {
    let mut copies = BTreeMap::new();
    for (cluster, page) in &new.settlement.ledger.pages {
        // A copy that is not stored yet was just taken from the last commit.
        let is_stored = |id| {
            project.ledger.pages.get(cluster).is_some_and(|stored| stored.copies.contains_key(id))
        };
        let stored = page.copies.iter().filter(|(id, _)| is_stored(id));
        copies.extend(stored.filter_map(|(id, copy)| {
            Some(((cluster.clone(), id.clone()), LastOutput::of_copy(copy)?))
        }));
    }
    let wanted: BTreeSet<CopyKey> = copies.keys().cloned().collect();
    let mut in_base =
        past::last_outputs(old_project, &old.resources, old.manifests.iter(), &wanted);
    in_base.retain(|key, output| !copies[key].is_same_as(output));
    copies.retain(|key, _| in_base.contains_key(key));
    [copies, in_base]
}

pub fn old_copy_error(
    (cluster, id): &CopyKey,
    base: &str,
    project: &Project,
    next: &NextStep,
) -> Diagnostic {
    let name = project.name_of(&ObjectKey::new(cluster, &id.id));
    let fix = next.command(&format!("check --fix --base {}", shell_word(base)));
    Diagnostic::error(format!(
        "the ledger holds {name} in an older form than {} gave it",
        quote(base)
    ))
    .hint(format!("to hold what the base gave, run {fix}"))
}
