//! What becomes of the units that are read and not selected. They may give the selected ones a
//! schema, a policy or an answer, and their own faults stop nothing.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use rustc_hash::FxHashMap;

use super::UnitLayout;
use crate::project::Project;
use crate::render::{Expansion, Manifest, Owner, Prepared, Rendering, cross_checks};

/// For a template of a selected unit that stopped with no error of its own.
pub fn unanswered(project: &Project, prepared: &Prepared, expansion: &Expansion) -> Diagnostics {
    let mut failed = expansion.failed.iter().map(|index| &prepared.resources[*index]);
    let Some(resource) = failed.find(|resource| project.settings.selects(resource.unit)) else {
        return Vec::new();
    };
    let message = format!("{} looks up what a unit with errors may declare", resource.id);
    let error = Diagnostic::error(message).at(resource.origin());
    let error = error
        .hint("`opless check` shows them; with `namespaces`, a unit stops no lookup elsewhere");
    prepared.errors_of_other_units.iter().cloned().chain([error]).collect()
}

/// Takes out each manifest that a selected unit gives too. That is the other unit's fault if the
/// ledger has it in a selected one. Otherwise it is an error.
pub fn drop_twins(
    project: &Project,
    prepared: &Prepared,
    expansion: &mut Expansion,
) -> Diagnostics {
    let settings = &project.settings;
    let (own, mut others): (Vec<Manifest>, Vec<Manifest>) =
        expansion.manifests.drain(..).partition(|manifest| settings.selects(manifest.unit));
    let by_key: FxHashMap<_, _> = own.iter().map(|manifest| (&manifest.key, manifest)).collect();
    let mut errors = Vec::new();
    others.retain(|other| {
        let twin = if other.key.id.name.is_empty() { None } else { by_key.get(&other.key) };
        let entry = project.ledger.entry(&other.key);
        if let Some(twin) = twin
            && !entry.is_some_and(|entry| settings.selects_named(&entry.unit))
        {
            errors.push(cross_checks::given_twice(other, twin, &prepared.resources, project));
        }
        twin.is_none()
    });
    expansion.manifests = own;
    expansion.manifests.append(&mut others);
    errors
}

/// Keeps the manifests in the selected units' folders. The others may still judge those.
pub fn set_aside(project: &Project, layout: &UnitLayout, expansion: &mut Expansion) {
    let settings = &project.settings;
    if settings.run.units.is_some() {
        let is_other = |manifest: &mut Manifest| !settings.selects_named(layout.unit_of(manifest));
        expansion.of_other_units = expansion.manifests.extract_if(.., is_other).collect();
        expansion.of_other_units.sort_by(|a, b| a.key.cluster.cmp(&b.key.cluster));
    }
}

/// Takes the other units' resources out, with their waits and lookups, so that no report has them.
pub fn drop_resources(project: &Project, rendering: &mut Rendering) {
    let Rendering { resources, manifests, waits, lookups, .. } = rendering;
    let mut stays = Vec::from_iter(resources.iter().map(|it| project.settings.selects(it.unit)));
    manifests.iter().filter_map(Manifest::resource).for_each(|index| stays[index] = true);
    let mut next = 0..;
    let indexes = Vec::from_iter(stays.iter().map(|stays| stays.then(|| next.next()).flatten()));
    let renumber = |index: &mut usize| indexes[*index].map(|new| *index = new).is_some();
    for manifest in manifests {
        if let Owner::Template { resource, .. } | Owner::HeldFor { resource } = &mut manifest.owner
        {
            renumber(resource);
        }
    }
    waits.retain_mut(|wait| renumber(&mut wait.resource));
    lookups.retain_mut(|(resource, _)| renumber(resource));
    let mut stays = stays.into_iter();
    resources.retain(|_| stays.next() == Some(true));
}
