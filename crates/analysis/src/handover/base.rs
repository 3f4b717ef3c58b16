//! Compares the ledger with that of another revision, to find a move that skips a step. A squash,
//! a merge or a revert can make one of three commits.

use opless_data::diagnostic::{Diagnostic, Diagnostics, count, quote};
use opless_engine::ledger::{Ledger, LedgerEntry, Page, Protection};
use opless_engine::project::Project;
use opless_engine::render::Rendering;
use opless_engine::render::units::SyncSide;
use opless_kubernetes::sync::Tool;
use smol_str::SmolStr;

use super::route;

/// An error for each cluster in which a manifest changes its sync object, and lacks the markers
/// before or after.
pub fn skipped_steps(base: &Ledger, name: &str, project: &Project, new: &Rendering) -> Diagnostics {
    let mut errors = Vec::new();
    for (cluster, page) in &new.settlement.ledger.pages {
        let Some(old) = earlier_page(base, cluster, page, project)
            .filter(|old| !(old.units.is_empty() && page.units.is_empty()))
        else {
            continue;
        };
        let has_markers = project.of(cluster).settings.removal.has_markers;
        let mut skipped = page.entries.iter().filter_map(|(id, entry)| {
            let before = old.entries.get(id)?;
            let [from, to] = [side_of(old, before), side_of(page, entry)];
            let is_judged = [&from, &to].iter().any(|it| project.settings.selects_named(&it.unit));
            let tools = [&from, &to].map(|it| Tool::of_sync_object(&it.object.as_ref()?.id));
            let keeps_its_tool = tools[0].zip(tools[1]).is_none_or(|(old, new)| old == new);
            let is_marked = |entry: &LedgerEntry| {
                entry.step.is_some()
                    || (has_markers && keeps_its_tool && entry.protection == Protection::Protected)
            };
            let at_once = page.moves_at_once.get(&to.unit) > old.moves_at_once.get(&to.unit);
            let is_safe =
                from.object == to.object || at_once || (is_marked(before) && is_marked(entry));
            (is_judged && !is_safe).then(|| format!("{id}: {}", route(&from, &to)))
        });
        let Some(first) = skipped.next() else { continue };
        let manifests = count(skipped.count() + 1, "manifest");
        let message = format!(
            "the change from {} skips a step of `opless handover`, and may delete {manifests}",
            quote(name)
        );
        let error = Diagnostic::error(message)
            .hint(format!("such as {first}"))
            .hint("merge each step by itself, and let it sync before the next")
            .hint("to undo a move, keep the ledger and the output as they are, move your files back, and hand over again");
        errors.push(project.settings.in_cluster(error, cluster));
    }
    errors
}

/// The page that `base` has for `cluster`, which may have had another name then.
fn earlier_page<'a>(
    base: &'a Ledger,
    cluster: &str,
    page: &Page,
    project: &Project,
) -> Option<&'a Page> {
    let is_renamed = |(name, old): &(&SmolStr, &Page)| {
        let mut own = old.entries.iter().filter(|(_, entry)| entry.synced_cluster().is_none());
        !project.describes(name)
            && !project.ledger.pages.contains_key(*name)
            && own.all(|(id, _)| page.entries.contains_key(id))
    };
    base.pages.get(cluster).or_else(|| Some(base.pages.iter().find(is_renamed)?.1))
}

fn side_of(page: &Page, entry: &LedgerEntry) -> SyncSide {
    SyncSide { unit: entry.unit.clone(), object: page.sync_object_of(&entry.unit).cloned() }
}
