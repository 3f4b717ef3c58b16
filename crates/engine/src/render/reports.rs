//! What `status` says of a resource besides its manifests: the lines of `report`, and that nothing
//! reads it.

use std::collections::BTreeSet;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use rustc_hash::FxHashMap;

use super::{Expansion, Prepared, Resource};
use crate::key::ObjectKey;
use crate::project::Project;
use crate::template::StatusLine;

impl Resource {
    /// What templates reported of it and of its inner resources, sorted.
    pub fn reports(&self) -> &[String] {
        &self.provenance.reports
    }

    /// Whether it has no templates, and no lookup found it.
    pub fn is_unread(&self) -> bool {
        self.provenance.is_unread
    }
}

/// Gives each line to the resource that it is about. That of an inner resource goes to the user's,
/// and that of any other object to the one that reported it.
pub fn deliver(project: &Project, prepared: &mut Prepared, expansion: &mut Expansion) {
    if expansion.status_lines.is_empty() {
        return;
    }
    let inner = expansion.given.resources.iter();
    let outer: FxHashMap<ObjectKey, usize> = inner.map(|(index, it)| (it.key(), *index)).collect();
    let mut lines = BTreeSet::new();
    for (reporter, StatusLine { about, mut text }) in expansion.status_lines.drain(..) {
        project.sources.passwords.hide(&mut text);
        lines.insert(match prepared.find(&about) {
            Some(index) => (index, text),
            None => (*outer.get(&about).unwrap_or(&reporter), format!("{}: {text}", about.id)),
        });
    }
    for (index, text) in lines {
        prepared.resources[index].provenance.reports.push(text);
    }
}

/// Marks each resource with no templates that no lookup found, and gives a warning for each.
pub fn mark_unread(
    project: &Project,
    prepared: &mut Prepared,
    expansion: &Expansion,
) -> Diagnostics {
    // A glimpse has not run the templates of other units.
    if project.settings.is_glimpse() {
        return Vec::new();
    }
    let unfinished = unfinished_packs(project, prepared, expansion);
    let is_unread = |resource: &Resource| {
        let may_read = |pack: &usize| {
            let survey = project.packs[*pack].survey(&project.sources);
            survey.is_none_or(|survey| survey.reads.may_look_up(&resource.id.kind))
        };
        resource.is_only_for_lookups(project)
            && !resource.was_read()
            && project.settings.is_selected(&resource.cluster)
            && project.settings.selects(resource.unit)
            && !unfinished.iter().any(may_read)
    };
    let read = expansion.inner_index.keys_read();
    let mut warnings = Vec::new();
    for resource in prepared.resources.iter_mut().filter(|resource| is_unread(resource)) {
        resource.provenance.is_unread = true;
        warnings.push(warning(project, resource));
    }
    for (index, inner) in &expansion.given.resources {
        if !read.contains(&inner.key()) && is_unread(inner) {
            let line = format!("{}: nothing reads it", inner.id);
            prepared.resources[*index].provenance.reports.push(line);
            warnings.push(warning(project, inner));
        }
    }
    warnings
}

/// The packs of which a template stopped early, and so may not have come to its lookup.
fn unfinished_packs(project: &Project, prepared: &Prepared, expansion: &Expansion) -> Vec<usize> {
    let waiting = expansion.waits.iter().filter(|wait| wait.holds()).map(|wait| wait.resource);
    let resources = waiting.chain(expansion.failed.iter().copied());
    let packs: BTreeSet<usize> = resources.map(|index| prepared.resources[index].pack).collect();
    packs.into_iter().flat_map(|pack| project.with_used(pack)).collect()
}

fn warning(project: &Project, resource: &Resource) -> Diagnostic {
    let message = format!("{} has no effect, since nothing reads it", resource.title());
    let hint = format!(
        "the pack `{}` renders nothing for this kind, so another resource must name or select it",
        project.packs[resource.pack].name
    );
    let warning = Diagnostic::warning(message).at(resource.origin()).hint(hint);
    project.settings.in_cluster(warning, &resource.cluster)
}
